"""Asking the intake for the time, when a lane has a timer due."""

import asyncio
from contextlib import suppress

from volition_contracts.names import Micros
from volition_shared.base.clock import MILLISECOND, SECOND
from volition_shared.bus import subjects
from volition_shared.bus.protocol import Message
from volition_shared.host.journal.context import OUTAGES, HostContext
from volition_shared.host.journal.lanes import label
from volition_shared.store.protocol import Lane

_GRACE = 5 * MILLISECOND
_LEAST_GAP = 0.05
_FIRST_RETRY, _LAST_RETRY = 0.25, 4.0


class TickRequester:
    def __init__(self, host: HostContext, lane: Lane) -> None:
        self._host = host
        self._label = label(lane)
        address = host.layout.address(lane, host.layout.reader(lane.partition))
        self._tick = Message(f"{subjects.TICK}.{address}", b"")
        self._due: Micros | None = None
        self._clock: Micros = 0
        self._awaited: Micros | None = None
        """When the tick was sent that has not come round yet."""
        self._changed = asyncio.Event()

    def set(self, due: Micros | None, clock: Micros) -> None:
        answered = self._awaited is not None and clock >= self._awaited
        if answered or (self._awaited is None and due != self._due):
            self._changed.set()
        self._due, self._clock = due, clock
        self._host.clocks[self._label] = clock

    async def run(self) -> None:
        try:
            await self._request_when_due()
        finally:
            self._host.clocks.pop(self._label, None)

    async def _request_when_due(self) -> None:
        retry = _FIRST_RETRY
        while True:
            now = self._host.now()
            if self._due is None:
                await self._pause(None)
            elif now < self._due + _GRACE:
                # The wall clock can jump, as when a laptop wakes.
                await self._pause(min((self._due + _GRACE - now) / SECOND, 2.0))
            else:
                self._awaited, due = now, self._due
                with suppress(*OUTAGES):
                    await self._host.bus.store([self._tick])
                await asyncio.sleep(_LEAST_GAP)
                if self._clock < now:
                    await self._pause(retry)
                self._awaited = None
                heard = self._clock >= now or self._due != due
                retry = _FIRST_RETRY if heard else min(2 * retry, _LAST_RETRY)

    async def _pause(self, seconds: float | None) -> None:
        self._changed.clear()
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._changed.wait()
