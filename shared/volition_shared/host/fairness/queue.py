"""One agent's deferred input, in order, and its documents in `<service>_deferred`."""

from base64 import b64decode, b64encode
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

import zstandard

from volition_contracts.names import Json
from volition_contracts.ring.frame import Moment
from volition_contracts.ring.records import COUNTS, sortable

_PAGE = 500
_UNPACKED = 8
"""So many pages at the front keep their inputs in memory as objects."""

Doc: TypeAlias = dict[str, Json]


@dataclass(frozen=True, slots=True)
class Codec:
    encode: Callable[[list[Moment]], bytes]
    decode: Callable[[bytes], list[Moment]]
    """It gives one for each that was encoded."""


@dataclass(slots=True)
class _Page:
    number: int
    count: int
    data: str
    inputs: list[Moment] | None = None

    @property
    def stored(self) -> tuple[str, Doc]:
        return sortable(self.number), {"inputs": self.count, "data": self.data}


class Queue:
    """An input leaves it only in the commit that holds its effects."""

    def __init__(self, codec: Codec) -> None:
        self.size = 0
        """Of its pages, in bytes."""
        self._codec = codec
        self._pages: deque[_Page] = deque()
        self._unstored: list[Moment] = []
        self._held = 0
        self._done = self._given = 0
        """How many at its front have their effects committed; how many the core has had."""
        self._counts: Doc | None = None

    def __len__(self) -> int:
        """How many the core has not had."""
        return self._held - self._given

    def restore(self, docs: dict[str, Doc]) -> None:
        self._counts = docs.pop(COUNTS)
        self._done = self._given = self._counts["done"]
        for key, doc in sorted(docs.items()):
            self._add_page(_Page(int(key), doc["inputs"], doc["data"]))
            self._held += doc["inputs"]

    def append(self, moment: Moment) -> None:
        self._unstored.append(moment)
        self._held += 1

    def keep_given(self, moments: list[Moment]) -> None:
        """The core has had these, in this step, before anything was deferred."""
        self._unstored[:0] = moments
        self._held += len(moments)
        self._given += len(moments)

    def first(self) -> tuple[tuple[int, int], Moment]:
        """The next for the core, with its place, which is the same after a reload."""
        place = self._given
        for page in self._pages:
            if place < page.count:
                if page.inputs is None:
                    page.inputs = self._codec.decode(zstandard.decompress(b64decode(page.data)))
                return (page.number, place), page.inputs[place]
            place -= page.count
        return (-1, place), self._unstored[place]

    def advance(self, count: int = 1) -> None:
        self._given += count

    def changes(self, *, committing: bool, erased: bool) -> Iterator[tuple[str, Doc | None]]:
        """With `committing`, the effects of all that was given are in the same commit. With
        `erased`, that commit first deletes all of the agent's documents."""
        number = self._pages[-1].number + 1 if self._pages else 0
        if committing:
            while self._pages and self._given >= self._pages[0].count:
                page = self._pages.popleft()
                self._drop(page.count)
                self.size -= len(page.data)
                yield sortable(page.number), None
            if not self._pages:
                del self._unstored[: self._given]
                self._drop(self._given)
            self._done = self._given
        if erased:
            yield from (page.stored for page in self._pages)
        unstored, self._unstored = self._unstored, []
        for start in range(0, len(unstored), _PAGE):
            inputs = unstored[start : start + _PAGE]
            data = b64encode(zstandard.compress(self._codec.encode(inputs), 1)).decode()
            kept = inputs if len(self._pages) < _UNPACKED else None
            self._add_page(page := _Page(number + start // _PAGE, len(inputs), data, kept))
            yield page.stored
        counts = {"done": self._done, "waiting": self._held - self._done} if self._held else None
        if counts != self._counts or (erased and counts):
            yield COUNTS, counts
        self._counts = counts

    def _add_page(self, page: _Page) -> None:
        self._pages.append(page)
        self.size += len(page.data)

    def _drop(self, count: int) -> None:
        self._given -= count
        self._held -= count
