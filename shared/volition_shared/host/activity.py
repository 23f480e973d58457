"""How busy a process is with deciding, so that the work behind the journal can give way."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic


class Activity:
    def __init__(self) -> None:
        self.turn = asyncio.Lock()
        """Held for work that can wait. All lanes' at once would hold up the next decision."""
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

    @property
    def quiet_for(self) -> float:
        """The seconds since any lane was last in a step."""
        return 0.0 if self._steps else monotonic() - self._rested
