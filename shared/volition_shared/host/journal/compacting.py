"""A lane's work on the blocks that it has written: merging them, and upgrading format 1."""

import asyncio
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from functools import partial

from volition_shared.host.journal.context import HostContext, retry
from volition_shared.kernel.faults import Address
from volition_shared.kernel.protocol import Write
from volition_shared.kernel.tables import TABLES
from volition_shared.store.blocks.compaction import Compactor, Log, Put
from volition_shared.store.blocks.migration import seal
from volition_shared.store.blocks.runs import Runs
from volition_shared.store.blocks.store import BlockStore
from volition_shared.store.protocol import Lane, agents_in

_QUIET, _LONGEST_WAIT = 0.5, 10.0
"""Merging waits for a lull, so that it does not slow a burst."""


class _RemovedError(Exception):
    """The agent has gone, and its readings must not come back under a namesake."""


class Compaction:
    def __init__(
        self,
        host: HostContext,
        lane: Lane,
        logs: Collection[str],
        writing: asyncio.Lock,
        put: Put,
    ) -> None:
        """`writing` is held by whoever writes the lane's documents, and for a call of `put`."""
        self._host, self._lane, self._writing, self._put = host, lane, writing, put
        self._tables = [TABLES[name] for name in logs if name in TABLES]
        self._store = BlockStore.over(host.store).plain
        self._compactor = Compactor(self._store)
        self._wanted = asyncio.Event()
        self._in_hand: dict[object, Address] = {}

    def note(self, logs: list[Write], removed: Collection[Address]) -> None:
        """Of what has just been written."""
        for address in removed:
            self._compactor.forget(*address)
            self._in_hand = {work: it for work, it in self._in_hand.items() if it != address}
        if self._tables:
            self._compactor.note(logs)
        if self._compactor.due:
            self._wanted.set()

    async def merge(self) -> None:
        while True:
            await self._wanted.wait()
            await self._host.activity.lull(_QUIET, _LONGEST_WAIT)
            self._wanted.clear()
            while log := next(iter(self._compactor.due), None):
                await self._work_on(log, partial(self._compactor.compact, log))

    async def upgrade(self) -> None:
        for table in self._tables:
            for log in await retry(partial(self._plain, table.collection), "upgrade the store"):
                await self._work_on(log, partial(seal, Runs(self._store, table, *log[1:])))

    async def _plain(self, collection: str) -> list[Log]:
        return [
            (collection, tenant, agent)
            for tenant in await self._store.tenants(collection)
            for agent in await agents_in(self._store, collection, tenant)
            if self._host.layout.lane_of(self._lane.service, tenant, agent) == self._lane
        ]

    async def _work_on(self, log: Log, work: Callable[[Put], Awaitable[None]]) -> None:
        async def put(blocks: list[Write]) -> None:
            async with self._writing:
                if work not in self._in_hand:
                    raise _RemovedError
                await retry(partial(self._put, blocks), "merge blocks")

        self._in_hand[work] = log[1:]
        with suppress(_RemovedError):
            await retry(partial(work, put), "merge blocks")
        self._in_hand.pop(work, None)
