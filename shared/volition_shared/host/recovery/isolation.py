"""Keeping a fault in a core to the agent that met it.

The core forgets that agent, with all that it had said and changed since the last commit, and goes
on for the others. The agent's inputs since that commit, and those that follow, go to a `Recovery`,
which gets a share of the lane's time.
"""

import asyncio
import logging
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from time import monotonic
from typing import cast

from volition_contracts.names import Json, Micros
from volition_contracts.ring.frame import Event, Moment
from volition_shared.base.clock import SECOND
from volition_shared.base.errors import UnavailableError
from volition_shared.host.journal.encoding import encode_made
from volition_shared.host.recovery.agent import Recovery
from volition_shared.host.recovery.sandbox import Documents, Sandbox
from volition_shared.host.recovery.set_aside import Pending
from volition_shared.kernel.faults import Address, AgentFault, backlog_of, deferred_of, set_aside_of
from volition_shared.kernel.mind import Partition
from volition_shared.kernel.protocol import (
    Changes,
    Core,
    Isolable,
    Job,
    Output,
    Question,
    Sharded,
    UnanswerableError,
    Write,
)
from volition_shared.store.protocol import Store, find_all

log = logging.getLogger(__name__)

_FIRST_SLICE, _SLICE = 0.2, 0.02
"""The most seconds that go to agents that have faulted: in a step that loads one, and in others."""
_SHARE = 0.5
"""They earn this much for each second in which the lane is free for the others."""
_RESEND_WITHIN = 10.0


class Isolation:
    """Stands for a lane's core in everything but taking input."""

    def __init__(self, service: str, store: Store, new_core: Callable[[], Core]) -> None:
        self.is_away: Callable[[Address], bool] = lambda _: False
        """For perception: whether what an agent is to be told must go as a letter."""
        self._new_core = cast(Callable[[], Isolable], partial(self._build, new_core))
        self.core = core = self._build(new_core)
        self.deferred = deferred_of(service)
        self.state = (*core.state, self.deferred, backlog_of(service), set_aside_of(service))
        self.logs = core.logs
        self.moments: list[tuple[Moment, list[Event]]] = []
        """Those of this step, each with the events that it came with."""
        self.suspended: set[Address] = set()
        """Agents that have stopped in mid-input. Their memory holds what is not committed."""
        self.revived: list[Job] = []
        """Open jobs of agents that have only now been loaded."""
        self.flush: Callable[[], Awaitable[None]]
        """Brings the store's documents up to the last commit."""
        self.wake: Callable[[], None] = lambda: None
        """Called when `next_due` has changed between steps."""
        self._service = service
        self._store = store
        self._recoveries: dict[Address, Recovery] = {}
        self._unloaded: set[Address] = set()
        self._on_a_shortcut = False
        self._deferred: list[Write] = []
        self._last: dict[Address, int] = {}
        self._credit, self._counted = _FIRST_SLICE, monotonic()
        self._resent: list[tuple[Address, Pending, asyncio.Future[asyncio.Future[str]]]] = []
        if isinstance(core, Isolable):
            core.on_fault = self._note

    def _note(self, fault: AgentFault) -> None:
        recovery = self._recovery(fault.address)
        if self._on_a_shortcut:
            fault.log()
        else:
            recovery.note(fault)

    @contextmanager
    def shortcut(self) -> Iterator[None]:
        """After a fault in here the agent goes the usual way, and reports it if it comes again."""
        self._on_a_shortcut = True
        try:
            yield
        finally:
            self._on_a_shortcut = False

    def _build(self, new_core: Callable[[], Core]) -> Core:
        if isinstance(core := new_core(), Sharded):
            core.is_away = lambda address: self.is_away(address)
        return core

    @property
    def cores(self) -> list[Core]:
        apart = (recovery.sandbox.core for recovery in self._recoveries.values())
        return [self.core, *(core for core in apart if core)]

    def restore(self, docs: Iterable[Write], clock: Micros) -> None:
        own: list[Write] = []
        kept: dict[Address, tuple[list[Pending], list[Pending]]] = defaultdict(lambda: ([], []))
        backlog, set_aside = self.state[-2:]
        for write in docs:
            if write.collection == self.deferred:
                self._deferred.append(write)
            elif write.collection != backlog and write.collection != set_aside:
                own.append(write)
            elif entry := self._read_entry(write):
                address = write.tenant, write.agent
                self._last[address] = max(entry.number, self._last.get(address, 0))
                if entry.automatic:
                    kept[address][write.collection == set_aside].append(entry)
        self.core.restore((it for it in own if it[1:3] not in kept) if kept else own, clock)
        for address, entries in kept.items():
            self.isolate(address).restore(*entries)
        self._unloaded = set(self._recoveries)

    def preload(self, page: list[Write]) -> list[Write]:
        return self.core.preload(page) if isinstance(self.core, Partition) else page

    def take_deferred(self) -> list[Write]:
        """The documents of that collection, which `restore` has kept from the core."""
        deferred, self._deferred = self._deferred, []
        return deferred

    def suspend(self, address: Address) -> None:
        self.suspended.add(address)
        self.moments[:] = [it for it in self.moments if (it[0].tenant, it[0].agent) != address]

    def complete(self, address: Address, given: list[tuple[Moment, list[Event]]]) -> None:
        """Its inputs since its last commit are this step's."""
        self.suspended.remove(address)
        self.moments += given

    def take_resent(self) -> None:
        resent = [it for it in self._resent if it[0] not in self.suspended]
        self._resent = [it for it in self._resent if it[0] in self.suspended]
        for address, entry, asked in resent:
            outcome = self.isolate(address).resend(entry)
            if not asked.done():
                asked.set_result(outcome)

    async def collect(self, changes: Changes, clock: Micros) -> Output:
        """End a step: with the core's `changes`, which it adds to, all that is to be committed."""
        output = self.core.drain()
        if self._recoveries:
            self._divert()
            await self._work(clock)
            self._gather(output, changes)
        self.moments.clear()
        return output

    def next_due(self, now: Callable[[], Micros]) -> Micros | None:
        due = self.core.next_due()
        if not (self._recoveries or self._resent):
            return due
        time = now()
        apart = [it.next_due(time) for it in self._recoveries.values()]
        soonest = time if self._resent else min(filter(None, apart), default=None)
        if soonest is not None and self._credit < 0:
            earned = self._counted - self._credit / _SHARE
            soonest = max(soonest, time + int((earned - monotonic()) * SECOND))
        return min(filter(None, (due, soonest)), default=None)

    def open_jobs(self) -> list[Job]:
        jobs = (job for core in self.cores for job in core.open_jobs())
        return [job for job in jobs if (job.tenant, job.agent) not in self.suspended]

    def answer(self, question: Question) -> Json:
        recovery = self._recoveries.get((question.tenant, question.agent))
        if (core := recovery.sandbox.core if recovery else self.core) is None:
            raise UnavailableError(
                f"the {self._service} service is recovering {question.agent} from a fault"
            )
        return core.answer(question)

    async def resend(self, question: Question) -> str | None:
        """Try a dead letter again. Gives why it is still one, or `None` if that takes long."""
        address, id_ = (question.tenant, question.agent), question.details["id"]
        await self.flush()
        write = await self._store.get(set_aside_of(self._service), *address, id_)
        if not (entry := write and self._read_entry(write)):
            raise UnanswerableError(f"unknown dead letter {id_}")
        asked: asyncio.Future[asyncio.Future[str]] = asyncio.get_running_loop().create_future()
        self._resent.append((address, entry, asked))
        self.wake()
        with suppress(TimeoutError):
            async with asyncio.timeout(_RESEND_WITHIN):
                return await asyncio.shield(await asked)
        return None

    async def close(self) -> None:
        self.wake = lambda: None
        tasks = [task for it in self._recoveries.values() if (task := it.sandbox.loading)]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def isolate(self, address: Address) -> Recovery:
        """Run an agent apart, though its core has reported no fault."""
        if address not in self._recoveries:
            cast(Isolable, self.core).isolate(address)
        return self._recovery(address)

    def _recovery(self, address: Address) -> Recovery:
        if address not in self._recoveries:
            read = partial(self._read_documents, address)
            sandbox = Sandbox(self._service, address, self._new_core, read, lambda: self.wake())
            last = self._last.pop(address, 0)
            self._recoveries[address] = Recovery(self._service, address, sandbox, last)
        return self._recoveries[address]

    def _divert(self) -> None:
        for moment, events in self.moments:
            if recovery := self._recoveries.get((moment.tenant, moment.agent)):
                recovery.add(replace(moment, events=events))

    async def _work(self, clock: Micros) -> None:
        """In turns. A small agent is loaded within the step, so a fault that passes delays none."""
        began = monotonic()
        credit = min(self._credit + (began - self._counted) * _SHARE, _FIRST_SLICE)
        unread = {address for address, it in self._recoveries.items() if it.sandbox.unread}
        deadline = began + (credit if unread else min(credit, _SLICE))
        turns = deque(self._recoveries.items())
        loads: list[tuple[Address, Recovery]] = []
        while (turns or loads) and (left := deadline - monotonic()) > 0:
            if not turns:
                await asyncio.wait(
                    [t for _, it in loads if (t := it.sandbox.loading)], timeout=left
                )
                turns, loads = deque(loads), []
                continue
            address, recovery = turn = turns.popleft()
            if recovery.work(clock):
                self._recoveries[address] = self._recoveries.pop(address)
                turns.append(turn)
                await asyncio.sleep(0)
            elif address in unread and recovery.sandbox.loading:
                unread.remove(address)
                loads.append(turn)
        self._counted = monotonic()
        self._credit = credit - (self._counted - began)

    def _gather(self, output: Output, changes: Changes) -> None:
        for address, recovery in list(self._recoveries.items()):
            recovery.collect(output, changes)
            if (core := recovery.sandbox.core) is None:
                continue
            if address in self._unloaded:
                self._unloaded.remove(address)
                new = {job.id for job in output.jobs}
                self.revived += [job for job in core.open_jobs() if job.id not in new]
            if recovery.healed:
                cast(Isolable, self.core).rejoin(address, core)
                del self._recoveries[address]

    async def _read_documents(self, address: Address) -> Documents:
        await self.flush()
        return {
            (collection, write.key): encode_made(write.doc)
            for collection in self.core.state
            async for write in find_all(self._store, collection, *address)
        }

    def _read_entry(self, write: Write) -> Pending | None:
        try:
            return Pending.of(self._service, (write.tenant, write.agent), write.doc or {})
        except ValueError:
            log.exception("%s.%s: %s cannot be read", write.tenant, write.agent, write.key)
            return None
