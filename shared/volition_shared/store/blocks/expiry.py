"""Finding the old rows of a log, and deleting rows from their blocks."""

import asyncio
from bisect import bisect_right
from collections.abc import AsyncIterator, Sequence

from volition_contracts.names import Micros
from volition_shared.kernel.tables import Row
from volition_shared.store.blocks.block import END, LAST_RUN, Block
from volition_shared.store.blocks.runs import Runs, merged

_AT_A_TIME = 3


async def older(runs: Runs, cutoff: Micros, now: Micros) -> AsyncIterator[list[Row]]:
    """In order of key. One that is being merged may be missed, and is found the next time."""

    async def old_blocks(run: Block | str) -> AsyncIterator[Block]:
        blocks = _starts_of_series(runs, cutoff, now) if run == LAST_RUN else runs.blocks(run)
        async for block in blocks:
            if block.oldest < cutoff:
                yield block

    async for rows in merged([old_blocks(run) async for run in runs.each()]):
        if old := [row for row in rows if row[3] < cutoff]:
            yield old


async def _starts_of_series(runs: Runs, cutoff: Micros, now: Micros) -> AsyncIterator[Block]:
    """A series' blocks were settled in their order, so after a young one it leaps to the next."""
    after = LAST_RUN
    while page := await runs.page(LAST_RUN, after, _AT_A_TIME):
        for block in page:
            yield block
        after = (last := page[-1]).key
        # What a wrong clock has dated ahead says nothing of those after it.
        if cutoff <= last.oldest and last.newest <= now:
            after = LAST_RUN + last.rows()[0][0] + END


async def delete(runs: Runs, keys: Sequence[str], before: Micros | None = None) -> None:
    """`keys` are sorted. With `before`, their rows are all older than that."""
    doomed, emptied = set(keys), []
    async for run in runs.each():
        async for block in _holding(runs, run, keys):
            if before is not None and block.oldest >= before:
                continue
            left = [row for row in block.rows() if runs.table.key(row) not in doomed]
            if not left:
                emptied.append(block.key)
            elif len(left) < block.rows_held:
                # In place, since a reader could pass between a new block and the old one.
                smaller = Block.of(runs.table, block.run, left)._replace(key=block.key)
                await runs.store.rewrite(runs.as_write(smaller))
            await asyncio.sleep(0)
    await runs.delete(emptied)


async def _holding(runs: Runs, run: Block | str, keys: Sequence[str]) -> AsyncIterator[Block]:
    if isinstance(run, Block):
        if run.first <= keys[-1] and run.last >= keys[0]:
            yield run
        return
    after = run + keys[0]
    while page := await runs.page(run, after, _AT_A_TIME):
        for block in page:
            place = bisect_right(keys, block.last)
            if place and keys[place - 1] >= block.first:
                yield block
        if place == len(keys):
            return
        after = max(page[-1].key, run + keys[place])
