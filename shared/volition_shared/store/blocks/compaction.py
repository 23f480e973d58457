"""Merging runs, so that a reader has few to visit, and a belief's readings lie together."""

from bisect import bisect_right
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from itertools import groupby
from operator import itemgetter
from typing import TypeAlias

from volition_shared.kernel.protocol import Write
from volition_shared.kernel.tables import TABLES, Row
from volition_shared.store.blocks.block import (
    END,
    LAST_RUN,
    ROWS,
    Block,
    blocks_of,
    level_prefix,
    new_run,
)
from volition_shared.store.blocks.runs import Runs, merged
from volition_shared.store.protocol import Store

FRESH_RUNS, FRESH_ROWS = 32, 4 * ROWS
"""Level 0 is merged once it has either."""
FAN_IN = 8
"""Any other is merged once it has this many runs."""
SETTLED = 250
"""With this many rows in one merge, a series gets blocks of its own, in the last run."""
_A_WRITE = 24

Log: TypeAlias = tuple[str, str, str]
"""A collection, a tenant and an agent."""
Put: TypeAlias = Callable[[list[Write]], Awaitable[None]]
"""Stores blocks durably, or raises."""


def level_for(rows: int) -> int:
    """Of a new run of this size."""
    level, most = 0, ROWS
    while rows > most:
        level, most = level + 1, FRESH_ROWS * FAN_IN ** (level + 1)
    return level


class Compactor:
    """It learns from one lane's writes which logs may have runs to merge."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._runs: dict[Log, int] = {}
        self._rows: Counter[Log] = Counter()
        self.due: dict[Log, int] = {}
        """Each with the highest level that it has been given a run in."""

    def note(self, logs: Iterable[Write]) -> None:
        added: Counter[Log] = Counter()
        for write in (it for it in logs if it.collection in TABLES):
            added[write[:3]] += len(write.doc["rows"]) if write.doc and not write.key else 1
        for log, rows in added.items():
            # What an earlier owner left is not known, so the first write counts as enough.
            self._runs[log] = self._runs.get(log, FRESH_RUNS) + 1
            self._rows[log] += rows
            level = level_for(rows)
            if level or self._runs[log] >= FRESH_RUNS or self._rows[log] >= FRESH_ROWS:
                self.due[log] = max(level, self.due.get(log, 0))

    def forget(self, tenant: str, agent: str) -> None:
        for log in ((name, tenant, agent) for name in TABLES):
            for known in (self._runs, self._rows, self.due):
                known.pop(log, None)

    async def compact(self, log: Log, put: Put) -> None:
        highest = self.due.pop(log, 0)
        runs = Runs(self._store, TABLES[log[0]], *log[1:])
        self._runs[log] = self._rows[log] = 0
        fresh = await runs.fresh()
        if (rows := sum(it.rows_held for it in fresh)) >= FRESH_ROWS or len(fresh) >= FRESH_RUNS:
            await merge(runs, fresh, 1, put)
            highest = max(highest, 1)
        elif log in self._runs:
            self._runs[log] += len(fresh)
            self._rows[log] += rows
        level = 1
        while level <= highest:
            if len(sources := [it async for it in runs.each(level_prefix(level))]) >= FAN_IN:
                await merge(runs, sources, level + 1, put)
                highest = max(highest, level + 1)
            level += 1


async def merge(runs: Runs, sources: Iterable[Block | str], level: int, put: Put) -> None:
    """Into a new run of a higher `level`, and into the last."""
    copied: list[str] = []

    async def noting(source: Block | str) -> AsyncIterator[Block]:
        async for block in runs.blocks(source):
            copied.append(block.key)
            yield block

    output = Output(runs, level, put)
    async for rows in merged(map(noting, sources)):
        await output.add(rows)
    await output.close()
    await runs.delete(copied)


class Output:
    """Takes rows in order. A long series goes to the last run, and the others to a new one."""

    def __init__(self, runs: Runs, level: int, put: Put) -> None:
        self._runs, self._run, self._put = runs, new_run(level), put
        self._series: list[Row] = []
        """Of the series in hand."""
        self._settled_to: str | None = None
        self._mixed: list[Row] = []
        self._blocks: list[Block] = []

    async def add(self, rows: list[Row]) -> None:
        for name, own in groupby(rows, itemgetter(0)):
            if self._series and self._series[0][0] != name:
                await self._place(len(self._series))
                self._settled_to = None
            self._series += own
            if len(self._series) >= 2 * ROWS:
                await self._place(len(self._series) // ROWS * ROWS - ROWS)

    async def close(self) -> None:
        await self._place(len(self._series))
        self._blocks += blocks_of(self._runs.table, self._run, self._mixed)
        await self._write()

    async def _place(self, count: int) -> None:
        rows, self._series, table = self._series[:count], self._series[count:], self._runs.table
        late = count
        if count >= SETTLED:
            if self._settled_to is None:
                own = LAST_RUN + rows[0][0]
                found = await self._runs.page(own, own + END, 1, reverse=True)
                self._settled_to = found[0].last if found else ""
            # The last run's blocks must not overlap, so a fact that came late stays out of it.
            late = bisect_right(rows, self._settled_to, key=table.key)
            self._blocks += blocks_of(table, LAST_RUN, rows[late:])
        self._mixed += rows[:late]
        if (whole := len(self._mixed) // ROWS * ROWS) > 0:
            self._blocks += blocks_of(table, self._run, self._mixed[:whole])
            del self._mixed[:whole]
        if len(self._blocks) >= _A_WRITE:
            await self._write()

    async def _write(self) -> None:
        blocks, self._blocks = self._blocks, []
        if blocks:
            await self._put(list(map(self._runs.as_write, blocks)))
