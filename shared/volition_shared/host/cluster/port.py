"""The way into a running system, for the gateway and for slow work."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from volition_contracts.names import Json
from volition_contracts.ring.commands import Deploy
from volition_contracts.ring.intake import Letter, Observe
from volition_contracts.ring.records.audit import WHOLE_TENANT
from volition_shared.base.errors import UnavailableError
from volition_shared.base.retry import keep_trying
from volition_shared.base.settings import Settings
from volition_shared.bus import subjects
from volition_shared.bus.protocol import Message
from volition_shared.host.cluster.backlog import Backlog
from volition_shared.host.journal.context import HostContext
from volition_shared.host.journal.encoding import decode, encode
from volition_shared.host.journal.entry import LanePosition, SenderOffset
from volition_shared.host.journal.lanes import label, stage
from volition_shared.host.journal.write_behind import UNWRITTEN
from volition_shared.host.worker.chunks import wrap
from volition_shared.kernel.protocol import Question, ServiceName, UnanswerableError
from volition_shared.store.protocol import Lane, StoreUnavailableError
from volition_shared.telemetry import traces

_BYTES_PER_OBSERVATION = 1024
"""A larger one counts as several against the soft limit, so that the limit bounds memory too."""
_PARTS_AT_ONCE = 2
_HANDOVER = 3.0
_QUICK = 0.5
"""A list does not wait longer to learn whether it trails."""


class HostPort:
    def __init__(
        self, host: HostContext, settings: Settings, faults: Callable[[], list[str]]
    ) -> None:
        self._host = host
        self._shadow = settings.shadow
        self._own_faults = faults
        self._backlog = Backlog(host, settings.intake_limit)

    async def submit(self, letters: Sequence[Letter]) -> None:
        bus = self._host.bus
        messages: list[Message] = []
        weights: dict[str, Counter[str]] = defaultdict(Counter)
        for letter in letters:
            if self._shadow and isinstance(letter.body, Deploy):
                actions = list(decode(letter.body.definition.encode()).get("actions") or ())
                letter = replace(letter, body=replace(letter.body, stubbed=actions))
            wrapping = wrap(letter, bus.max_payload, spread=self._host.layout.spread)
            wrapped = [next(wrapping)]
            for message in wrapping:
                wrapped.append(message)
                await asyncio.sleep(0)
            messages += wrapped
            if isinstance(letter.body, Observe):
                size = sum(len(message.payload) for message in wrapped)
                weights[letter.tenant][letter.agent] += max(
                    len(letter.body.items), size // _BYTES_PER_OBSERVATION
                )
        if not bus.connected.is_set():
            raise UnavailableError("NATS is away")
        for tenant, by_agent in weights.items():
            await self._backlog.admit(tenant, by_agent)
        if messages and (parent := traces.current.get()):
            headers = (messages[-1].headers or {}) | {traces.HEADER: parent}
            messages[-1] = messages[-1]._replace(headers=headers)
        # A large request's parts go a few at a time, so that others can come between them.
        at_once = _PARTS_AT_ONCE if len(letters) == 1 else max(len(messages), 1)
        for start in range(0, len(messages), at_once):
            await bus.store(messages[start : start + at_once])

    async def check_room(self, tenant: str, agent: str) -> None:
        await self._backlog.admit(tenant, {agent: 0})

    async def ask(self, service: ServiceName, question: Question) -> Json:
        lane = self._host.layout.lane_of(service, question.tenant, question.agent)
        try:
            reply = await keep_trying(
                lambda: self._host.bus.request(f"{subjects.ASK}.{label(lane)}", encode(question)),
                lambda error: isinstance(error, UnavailableError),
                pauses=(0.1, 0.1),
                within=_HANDOVER,
            )
        except UnavailableError as error:
            raise UnavailableError(f"the {service} service does not answer") from error
        match decode(reply):
            case {"answer": answer}:
                return answer
            case {"unanswerable": why}:
                raise UnanswerableError(why)
            case other:
                raise UnavailableError(other["unavailable"])

    async def trails(
        self, service: ServiceName, tenant: str, agent: str | None, collections: Sequence[str]
    ) -> bool:
        host = self._host
        own = agent and agent != WHOLE_TENANT
        lanes = (
            [host.layout.lane_of(service, tenant, agent or "")]
            if own
            else host.layout.lanes_of(service)
        )
        details = {"collections": list(collections)}
        question = encode(Question(UNWRITTEN, tenant, agent or "", host.now(), details))

        async def lane_trails(lane: Lane) -> bool:
            with suppress(UnavailableError, TimeoutError):
                async with asyncio.timeout(_QUICK):
                    reply = await host.bus.request(f"{subjects.ASK}.{label(lane)}", question)
                return bool(decode(reply).get("answer"))
            return await self._has_work_left(lane)

        return any(await asyncio.gather(*map(lane_trails, lanes)))

    async def _has_work_left(self, lane: Lane) -> bool:
        """With its owner away or busy, only the store can tell, and for all its agents at once."""
        store = self._host.store
        own = LanePosition.at(await store.checkpoint(lane))
        if stage(lane):
            sender = self._host.layout.before(lane)
            sent = LanePosition.at(await store.checkpoint(sender)).sent.get(label(lane), 0)
            if sent > own.heard.get(label(sender), SenderOffset()).number:
                return True
        return bool(own.behind) or await anext(store.entries(lane, own.number), None) is not None

    async def faults(self) -> list[str]:
        of_bus, of_store = await asyncio.gather(self._host.bus.faults(), self._store_faults())
        return [*of_bus, *of_store, *self._own_faults()]

    async def _store_faults(self) -> list[str]:
        try:
            async with asyncio.timeout(2):
                await self._host.store.ping()
        except (StoreUnavailableError, TimeoutError) as error:
            return [f"the store does not answer: {str(error) or 'timed out'}"]
        return []
