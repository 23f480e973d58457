"""`tail`: the past decisions of one agent or of all, and then each new one."""

import asyncio
import sys
from collections.abc import Mapping
from contextlib import aclosing

from volition.cli.timeline import Timeline, json_line
from volition.client import Client, ClientError
from volition_contracts.decision import Decision
from volition_contracts.names import Json


class Tail:
    def __init__(
        self,
        agent: str | None,
        filters: Mapping[str, Json],
        past: int | None,
        follow: bool,
        as_json: bool,
    ) -> None:
        """`past` is how many earlier decisions to show; `None` shows them all."""
        self._agent = agent
        self._filters = filters
        self._past = past
        self._follow = follow
        self._timeline = None if as_json else Timeline(agents=agent is None, ids=True)

    async def run(self, client: Client) -> None:
        names = [self._agent] if self._agent else [agent.name for agent in await client.agents()]
        earlier: list[Decision] = []
        cursors: dict[str, str | None] = {}
        for name in names:
            if self._past is None:
                stream = client.decisions(name, follow=False, **self._filters)
                earlier += [decision async for decision in stream]
                cursors[name] = stream.cursor
            else:
                found, cursors[name] = await client.latest(name, self._past, **self._filters)
                earlier += found
        if len(names) > 1:
            earlier.sort(key=lambda decision: decision.time)
        for decision in earlier[-(self._past or 0) :]:
            self._show(decision)
        if self._follow and self._agent:
            await self._follow_one(client, self._agent, cursors[self._agent])
        elif self._follow:
            await self._follow_all(client, cursors)

    async def _follow_one(self, client: Client, name: str, cursor: str | None) -> None:
        async with aclosing(client.decisions(name, cursor=cursor, **self._filters)) as stream:
            async for decision in stream:
                self._show(decision)

    async def _follow_all(self, client: Client, cursors: dict[str, str | None]) -> None:
        """Agents come and go meanwhile."""
        followed: dict[str, asyncio.Task[None]] = {}
        while True:
            try:
                for agent in await client.agents():
                    if agent.name not in followed:
                        follow = self._follow_one(client, agent.name, cursors.pop(agent.name, None))
                        followed[agent.name] = asyncio.create_task(follow)
                for name in [name for name, task in followed.items() if task.done()]:
                    followed.pop(name).result()
            except ClientError as error:
                if not error.passing and error.status != 404:
                    raise
            await asyncio.sleep(1)

    def _show(self, decision: Decision) -> None:
        if self._timeline is None:
            print(json_line(decision))
        else:
            self._timeline.show(decision)
        sys.stdout.flush()
