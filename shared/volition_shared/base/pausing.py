"""The places in long work at which a host may do something else, and come back later.

A pause changes nothing that the work can see. With no host, as in a simulation, it does nothing.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

ON_PAUSE: ContextVar[Callable[[float], None] | None] = ContextVar("on_pause", default=None)
"""It is given the seconds for which the work has nothing to do."""
_BETWEEN_PAUSES = 16


def pause() -> None:
    if hook := ON_PAUSE.get():
        hook(0)


def pausing(items: Collection[T]) -> Iterable[T]:
    """The same items, with pauses between them if they are many."""
    return items if len(items) <= _BETWEEN_PAUSES else _with_pauses(items)


def _with_pauses(items: Iterable[T]) -> Iterator[T]:
    for count, item in enumerate(items):
        if not count % _BETWEEN_PAUSES:
            pause()
        yield item
