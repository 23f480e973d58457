"""A core's synchronous work, run so that it can pause, and even be left unfinished for a while."""

import asyncio
from collections.abc import Callable
from contextvars import copy_context
from time import monotonic
from typing import Self

from greenlet import getcurrent, greenlet

from volition_shared.base.pausing import ON_PAUSE

LONGEST, LONGEST_BEHIND = 0.005, 0.001
"""For how many seconds the work keeps the event loop. The second is for a lane in which an agent
is behind, since its neighbours then wait. Used throughout, it would slow a burst."""


class Turn:
    def __init__(self, work: Callable[[Self], object], *, behind: bool) -> None:
        self.suspended = False
        """The lane has gone on without it. The work must then end with the input in hand."""
        self.spent = 0.0
        """Its own seconds, up to the last `lap`."""
        self._behind = behind
        self._began = self._until = self._paused = 0.0
        self._greenlet = greenlet(lambda: self._run(work))
        self._greenlet.gr_context = copy_context()

    def _run(self, work: Callable[[Self], object]) -> None:
        ON_PAUSE.set(self._pause)
        work(self)

    def lap(self) -> float:
        """The work calls it after each input, and gets the seconds that this one took."""
        now = monotonic()
        took, self._began = now - self._began, now
        self.spent += took
        if now > self._until:
            self._switch(None)
        return took

    async def run(self, leave: Callable[[float], bool] | None = None) -> bool:
        """Gives whether the work has ended. `leave` is asked at each pause in mid-input, with the
        seconds that the input has taken in this call. If it says so, the work stays there."""
        self._began = self._paused = monotonic()
        while True:
            now = monotonic()
            self._began += now - self._paused
            self._until = now + (LONGEST_BEHIND if self._behind or self.suspended else LONGEST)
            self._greenlet.parent = getcurrent()
            wait: float | None = self._greenlet.switch()
            self._paused = monotonic()
            if self._greenlet.dead:
                self.spent += self._paused - self._began
                return True
            if wait is not None and leave is not None and leave(self._paused - self._began):
                self.spent += self._paused - self._began
                self.suspended = True
                return False
            await asyncio.sleep(wait or 0)
            self._paused += wait or 0

    def abandon(self) -> None:
        """Its core is being thrown away."""
        self._greenlet.parent = getcurrent()
        self._greenlet.throw()

    def _pause(self, wait: float) -> None:
        if wait or monotonic() > self._until:
            self._switch(wait)

    def _switch(self, wait: float | None) -> None:
        assert self._greenlet.parent is not None
        self._greenlet.parent.switch(wait)
