"""The runs of one log of one agent, and the ways to go through them."""

import asyncio
from bisect import bisect_left, bisect_right
from collections.abc import AsyncGenerator, AsyncIterator, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from volition_shared.kernel.protocol import Write
from volition_shared.kernel.tables import Row, Table
from volition_shared.store.blocks.block import END, LAST_RUN, Block, level_prefix
from volition_shared.store.protocol import Store, find_all

_AT_A_TIME = 8


class Span(NamedTuple):
    """The keys from `low` up to, and without, `high`."""

    low: str
    high: str

    def meets(self, block: Block) -> bool:
        return block.first < self.high and block.last >= self.low


@dataclass(frozen=True, slots=True)
class Runs:
    store: Store
    table: Table
    tenant: str
    agent: str

    def as_write(self, block: Block) -> Write:
        return Write(self.table.blocks, self.tenant, self.agent, block.key, block.doc)

    async def delete(self, keys: list[str]) -> None:
        await self.store.expire(self.table.blocks, self.tenant, self.agent, keys)

    async def page(self, prefix: str, after: str, limit: int, reverse: bool = False) -> list[Block]:
        where, edge = (self.table.blocks, self.tenant, self.agent), (self.agent, after)
        found = await self.store.find(
            *where, prefix=prefix, after=edge, limit=limit, reverse=reverse
        )
        return list(map(Block.read, found))

    async def fresh(self) -> list[Block]:
        """Those of level 0, each of which is a whole run."""
        where = self.table.blocks, self.tenant, self.agent
        found = find_all(self.store, *where, prefix=level_prefix(0))
        return [Block.read(write) async for write in found]

    async def each(self, prefix: str = "") -> AsyncIterator[Block | str]:
        """In order: a run of one block as that block, and any other by its name."""
        if not prefix:
            for block in await self.fresh():
                yield block
        after = level_prefix(1)
        while page := await self.page(prefix, after, 2):
            run = page[0].run
            yield run if len(page) > 1 and page[1].run == run else page[0]
            if len(page) == 1 or run == LAST_RUN:
                return
            after = run + END

    async def blocks(self, run: Block | str) -> AsyncIterator[Block]:
        if isinstance(run, Block):
            yield run
            return
        after = run
        while page := await self.page(run, after, _AT_A_TIME):
            for block in page:
                yield block
            after = page[-1].key

    async def window(self, span: Span, each: int, reverse: bool) -> tuple[list[Row], Span]:
        """All rows from one end of the span, and how far that is, reading `each` blocks a run."""
        found: list[Block] = []
        async for run in self.each():
            if isinstance(run, Block):
                found.append(run)
            else:
                blocks, span = await (self._back if reverse else self._forth)(run, span, each)
                found += blocks
        rows, key = [], self.table.key
        for block in filter(span.meets, found):
            held = block.shared_rows()
            rows += held[
                bisect_left(held, span.low, key=key) : bisect_left(held, span.high, key=key)
            ]
            await asyncio.sleep(0)
        return sorted(rows, reverse=reverse), span

    async def rows(self, span: Span, reverse: bool) -> AsyncGenerator[list[Row], None]:
        """All in the span, a window at a time."""
        each = 1
        while span.low < span.high:
            rows, seen = await self.window(span, each, reverse)
            yield rows
            each = 2 * each if seen.low == seen.high else min(2 * each, _AT_A_TIME)
            span = Span(span.low, seen.low) if reverse else Span(seen.high, span.high)

    async def _forth(self, run: str, span: Span, count: int) -> tuple[list[Block], Span]:
        page = await self.page(run, run + span.low, count + 1)
        if len(page) > count:
            span = Span(span.low, max(span.low, min(span.high, page[-1].first)))
        return page[:count], span

    async def _back(self, run: str, span: Span, count: int) -> tuple[list[Block], Span]:
        across = await self.page(run, run + span.high, 2)
        if run != LAST_RUN and across and across[0].first < span.low:
            return across, span
        page = await self.page(run, run + span.high, count + 1, reverse=True)
        if len(page) > count:
            span = Span(min(span.high, max(span.low, page[-1].last + "\x00")), span.high)
        return across + page[:count], span


async def merged(sources: Iterable[AsyncIterator[Block]]) -> AsyncIterator[list[Row]]:
    """The rows of several runs, in order and without repeats, about a block at a time."""
    held: dict[AsyncIterator[Block], list[Row]] = {source: [] for source in sources}
    while True:
        for source in [source for source, rows in held.items() if not rows]:
            if (block := await anext(source, None)) is None:
                del held[source]
            else:
                held[source] = block.rows()
                await asyncio.sleep(0)
        if not held:
            return
        edge, taken = min(rows[-1] for rows in held.values()), []
        for rows in held.values():
            count = bisect_right(rows, edge)
            taken += rows[:count]
            del rows[:count]
        taken.sort()
        yield list(dict.fromkeys(taken))
