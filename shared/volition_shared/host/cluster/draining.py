"""Running every lane with no slow work, until all have handled the intake up to one message."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from time import monotonic
from typing import Any

from volition_shared.bus import subjects
from volition_shared.bus.protocol import Bus, Message, Position, Reader, Share, Stored
from volition_shared.host.journal.context import HostContext
from volition_shared.host.journal.entry import LanePosition, lacks
from volition_shared.host.journal.lanes import stage
from volition_shared.host.journal.log import committed
from volition_shared.host.worker.jobs import Jobs
from volition_shared.host.worker.supervisor import LaneSupervisor
from volition_shared.kernel.protocol import Core
from volition_shared.service.protocol import JobRunners, Service
from volition_shared.store.protocol import Lane, StoreRefusedError

PATIENCE = 120.0
"""For how many seconds a lane may fail before it is given up."""


class _UpToBarrier:
    """A bus whose readers get nothing that was stored after a message of our own."""

    def __init__(self, bus: Bus) -> None:
        self.barrier = Message(subjects.PROBE, secrets.token_bytes(16))
        self.position: Position | None = None
        self._bus = bus

    def __getattr__(self, name: str) -> Any:
        return getattr(self._bus, name)

    @asynccontextmanager
    async def read(
        self, after: Position | None, share: Share | None = None
    ) -> AsyncIterator[Reader]:
        async with self._bus.read(after, share) as reader:
            yield _Reader(reader, self)

    def admits(self, stored: Stored) -> bool:
        if self.position is None and stored.payload == self.barrier.payload:
            self.position = stored.position
        return self.position is None or stored.position.order <= self.position.order


class _Reader:
    waiting = drained = False

    def __init__(self, reader: Reader, bus: _UpToBarrier) -> None:
        self.head, self._reader, self._bus = reader.head, reader, bus

    async def take(self, *, wait: bool = True) -> list[Stored]:
        while True:
            taken = list(filter(self._bus.admits, await self._reader.take(wait=wait)))
            if taken or not wait:
                return taken


class _WithoutJobs(LaneSupervisor):
    def wanted(self) -> bool:
        """They stay open, for whoever runs the lane next."""
        return False


async def drain(host: HostContext, services: Sequence[Service[Core]]) -> dict[Lane, LanePosition]:
    """Gives where each lane then stands. Only feedback is still on its way."""
    bus = _UpToBarrier(host.bus)
    await bus.store([bus.barrier])
    host = replace(host, bus=bus)
    running = [
        _WithoutJobs(host, lane, partial(it.core, host.programs), jobs, lambda: True)
        for it in services
        for jobs in [Jobs(host, it.name, JobRunners())]
        for lane in host.layout.lanes_of(it.name)
    ]
    try:
        healthy = monotonic()
        while not await _is_drained(host, bus, running):
            if not (faults := [it.fault for it in running if it.fault and it.tried]):
                healthy = monotonic()
            elif monotonic() - healthy > PATIENCE:
                raise StoreRefusedError(f"nothing has been changed, since {faults[0]}")
            await asyncio.sleep(0.1)
    finally:
        for supervisor in running:
            supervisor.stop()
        await asyncio.wait([it.task for it in running])
    cursors = {lane: await committed(host.store, lane) for lane in host.layout.lanes}
    for lane, cursor in cursors.items():
        written = LanePosition.at(await host.store.checkpoint(lane))
        if written.number != cursor.number or _lacks_frames(host, lane, cursors):
            raise StoreRefusedError("nothing has been changed, since a lane did not come to rest")
    return cursors


async def _is_drained(host: HostContext, bus: _UpToBarrier, running: list[_WithoutJobs]) -> bool:
    if bus.position is None or any(it.fault or it.deferred for it in running):
        return False
    cursors = {lane: await committed(host.store, lane) for lane in host.layout.lanes}
    return all(cursors[lane].position == bus.position for lane in host.layout.readers) and not any(
        cursor.behind or _lacks_frames(host, lane, cursors) for lane, cursor in cursors.items()
    )


def _lacks_frames(host: HostContext, lane: Lane, cursors: dict[Lane, LanePosition]) -> bool:
    return bool(stage(lane)) and lacks(lane, host.layout.before(lane), cursors)
