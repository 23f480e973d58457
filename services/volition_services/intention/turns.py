"""Things that one intention has at a time: a `lock`, and the right to `believe`.

Nothing here is stored; it follows from the records.
"""

from collections.abc import Callable

from sortedcontainers import SortedList

from volition_services.intention.state import Pursuit

BELIEVING = "believing"


def lock_turn(lock: str) -> str:
    return f"lock {lock}"


class Turns:
    __slots__ = ("_waiting", "_waits", "_wake", "holders")

    def __init__(self, wake: Callable[[str], None]) -> None:
        self._wake = wake
        self.holders: dict[str, str] = {}
        self._waiting: dict[str, SortedList[tuple[int, int, str]]] = {}
        self._waits: dict[str, dict[str, tuple[int, int, str]]] = {}

    def take(self, name: str, pursuit: Pursuit) -> bool:
        """It is had if it is free, and nobody who comes first is waiting."""
        queue = self._waiting.get(name)
        if name in self.holders or (queue and queue[0] < pursuit.turn):
            return False
        self.holders[name] = pursuit.activation
        return True

    def wait(self, name: str, pursuit: Pursuit) -> None:
        waits = self._waits.setdefault(pursuit.activation, {})
        if name not in waits:
            waits[name] = pursuit.turn
            if name not in self._waiting:
                self._waiting[name] = SortedList()
            self._waiting[name].add(pursuit.turn)
            self._offer(name)

    def leave(self, activation: str) -> None:
        for name, turn in self._waits.pop(activation, {}).items():
            self._waiting[name].remove(turn)
            if not self._waiting[name]:
                del self._waiting[name]
            self._offer(name)

    def release(self, name: str) -> None:
        del self.holders[name]
        self._offer(name)

    def _offer(self, name: str) -> None:
        if name not in self.holders and name in self._waiting:
            self._wake(self._waiting[name][0][-1])
