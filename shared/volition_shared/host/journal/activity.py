"""How busy a process is with deciding, so that the work behind the journal can give way."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager
from time import monotonic

LONGEST_TURN = 0.5
"""Then the next goes on beside it, so that a lane whose writes fail holds up no other."""


class Activity:
    def __init__(self) -> None:
        self._turn = asyncio.Lock()
        self._steps = 0
        self._rested = 0.0

    @contextmanager
    def step(self) -> Iterator[None]:
        self._steps += 1
        try:
            yield
        finally:
            self._steps -= 1
            self._rested = monotonic()

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        """For work that can wait. All lanes' at once would hold up the next decision."""
        await self._turn.acquire()
        with ExitStack() as held:
            held.callback(self._turn.release)
            held.callback(asyncio.get_running_loop().call_later(LONGEST_TURN, held.close).cancel)
            yield

    async def lull(self, quiet: float, longest: float) -> None:
        """Wait until the process has had nothing to decide for `quiet` seconds, or time is up."""
        latest = monotonic() + longest
        while (left := min(quiet - self.quiet_for, latest - monotonic())) > 0:
            await asyncio.sleep(left)

    @property
    def quiet_for(self) -> float:
        """The seconds since any lane was last in a step."""
        return 0.0 if self._steps else monotonic() - self._rested
