"""Bringing the readable documents up to date, behind the journal."""

import asyncio
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from time import monotonic

from volition_contracts.names import Micros
from volition_shared.base.clock import SECOND
from volition_shared.host.journal.compacting import Compaction
from volition_shared.host.journal.context import HostContext, retry
from volition_shared.host.journal.entry import Entry, LanePosition
from volition_shared.host.journal.fault_points import FaultPoint
from volition_shared.host.journal.lanes import label
from volition_shared.host.journal.log import Key
from volition_shared.kernel.protocol import RING, Core, Write
from volition_shared.store.protocol import Checkpoint, FencedError, Lane, StoreUnavailableError

SOON = 0.02
"""The wait when the lane is quiet. It lets a lap of the ring finish first."""
BUSY = 1.5
"""The time between writes under steady load."""
BUSY_FOR_DECISIONS = 0.1
"""The same for the last service, whose documents the API streams. It never gives way."""
BURST = 10
"""How many writes may come quickly before the lane counts as busy."""
_DOCUMENTS_A_WRITE = 200
"""A write of more counts as several."""
LATE, BEHIND = SECOND // 4, 2.0
"""After a step whose input had waited for `LATE`, a lane is catching up for `BEHIND` seconds."""
LONGEST = 10.0
"""The time between writes while it catches up: deciding comes first, and changes coalesce."""
QUIET = 0.2
"""Either wait ends once the process has had nothing to decide for this long."""
MUCH, MOST_BYTES = 4 * 1024 * 1024, 32 * 1024 * 1024
"""With the first waiting to be written, the lane puts off deferred input; with the second, all."""
UNWRITTEN = "unwritten"
"""The topic of the question that `holds` answers."""


@dataclass(slots=True)
class _Batch:
    checkpoint: Checkpoint | None = None
    writes: dict[Key, Write] = field(default_factory=dict)
    logs: list[Write] = field(default_factory=list)
    removed: set[tuple[str, str]] = field(default_factory=set)
    size: int = 0


class WriteBehind:
    def __init__(
        self, host: HostContext, lane: Lane, core: Core, checkpointed: LanePosition
    ) -> None:
        self.checkpointed = checkpointed
        self.moved = asyncio.Event()
        """Set whenever the checkpoint moves."""
        self._host = host
        self._lane = lane
        self._logs = frozenset(core.logs)
        self._collections = (*core.state, *core.logs)
        self._batch = _Batch()
        self._being_written = _Batch()
        self._added = asyncio.Event()
        self._writing = asyncio.Lock()
        self._unwritten = False
        self._catching_up_until = self._written = 0.0
        self._hurry = asyncio.Event()
        self.compaction = Compaction(host, lane, core.logs, self._writing, self._put_blocks)

    def add(self, entry: Entry, size: int = 0, lag: Micros = 0) -> None:
        """Only for an entry that has been published."""
        if lag > LATE:
            self._catching_up_until = monotonic() + BEHIND
        batch = self._batch
        batch.checkpoint = Checkpoint(entry.number, entry.cursor)
        batch.size += size
        if removed := set(entry.changes.removed):
            batch.removed |= removed
            batch.writes = {key: w for key, w in batch.writes.items() if key[1:3] not in removed}
            batch.logs = [write for write in batch.logs if write[1:3] not in removed]
        for write in entry.changes.writes:
            if write.collection in self._logs and write.doc is not None:
                batch.logs.append(write)
            else:
                batch.writes[write[:4]] = write
        self._added.set()

    def holds(self, tenant: str, agent: str, collections: Collection[str]) -> bool:
        """Whether any of these documents are still to be written. An empty `agent` is any."""
        return any(
            write.collection in collections
            and write.tenant == tenant
            and agent in ("", write.agent)
            for batch in (self._batch, self._being_written)
            for write in chain(batch.writes.values(), batch.logs)
        )

    @property
    def full(self) -> bool:
        return self._batch.size > MOST_BYTES

    def has_room(self) -> bool:
        """For work that can wait. If not, the next write no longer gives way."""
        if self._batch.size > MUCH:
            self._hurry.set()
        return self._batch.size <= MUCH

    async def run(self) -> None:
        while self._lane.service == RING[-1]:
            await self._added.wait()
            await asyncio.sleep(max(SOON, self._written + BUSY_FOR_DECISIONS - monotonic()))
            self._written = monotonic()
            await self.flush()
        credit, counted = float(BURST), monotonic()
        while True:
            await self._added.wait()
            now = monotonic()
            credit, counted = max(min(credit + (now - counted) / BUSY, BURST) - 1, -1), now
            await asyncio.sleep(SOON)
            async with self._turn(now - credit * BUSY, now + LONGEST):
                documents = len(self._batch.writes) + len(self._batch.logs)
                credit -= min(documents / _DOCUMENTS_A_WRITE, max(credit, 0))
                await self.flush()

    @asynccontextmanager
    async def _turn(self, due: float, latest: float) -> AsyncIterator[None]:
        activity = self._host.activity

        def left() -> float:
            until = max(due, min(self._catching_up_until, latest))
            return (
                0 if self._hurry.is_set() else min(until - monotonic(), QUIET - activity.quiet_for)
            )

        while True:
            while (seconds := left()) > 0:
                with suppress(TimeoutError):
                    async with asyncio.timeout(seconds):
                        await self._hurry.wait()
            async with activity.turn():
                # The lane may have fallen behind while others had their turns.
                if left() <= 0:
                    yield
                    return

    async def flush(self) -> None:
        async with self._writing:
            if self._unwritten:
                raise StoreUnavailableError("a checkpoint may not pass documents that were lost")
            self._added.clear()
            self._hurry.clear()
            batch, self._batch = self._batch, _Batch()
            if not batch.checkpoint:
                return
            self._unwritten, self._being_written = True, batch
            removed = [(name, *agent) for agent in batch.removed for name in self._collections]
            write = partial(
                self._host.store.write_behind,
                self._lane,
                batch.checkpoint,
                list(batch.writes.values()),
                batch.logs,
                removed,
            )
            self._host.reach(self._lane.service, FaultPoint.BEFORE_CHECKPOINT)
            await retry(write, f"write the documents of {label(self._lane)}")
            self._unwritten, self._being_written = False, _Batch()
            self.checkpointed = LanePosition.at(batch.checkpoint)
            self.moved.set()
            self.compaction.note(batch.logs, batch.removed)

    async def _put_blocks(self, blocks: list[Write]) -> None:
        checkpoint = Checkpoint(self.checkpointed.number, self.checkpointed.dump())
        if not await self._host.store.write_behind(self._lane, checkpoint, [], blocks, []):
            raise FencedError(f"{label(self._lane)} has another owner")
