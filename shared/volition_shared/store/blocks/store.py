"""A store whose `inputs` and `history` are written as blocks, and read as documents."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import aclosing
from typing import Any, Self

from volition_contracts.names import Json, Micros
from volition_shared.kernel.protocol import Write
from volition_shared.kernel.tables import TABLES, Row, rows_in
from volition_shared.store.blocks import expiry
from volition_shared.store.blocks.block import END, blocks_of, new_run
from volition_shared.store.blocks.compaction import Log, level_for
from volition_shared.store.blocks.runs import Runs, Span
from volition_shared.store.protocol import Checkpoint, Lane, Store, agents_in, find_all
from volition_shared.store.values import field_name

_A_TURN = 500
"""Rows that are made before the event loop gets a turn."""
_EXPIRED_AT_ONCE = 20_000


class BlockStore:
    """A document that no row can hold stays a plain one, as all were in format 1."""

    def __init__(self, plain: Store) -> None:
        self.plain = plain

    @classmethod
    def over(cls, store: Store) -> Self:
        return store if isinstance(store, cls) else cls(store)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.plain, name)

    async def write_behind(
        self,
        lane: Lane,
        checkpoint: Checkpoint,
        writes: Sequence[Write],
        logs: Sequence[Write],
        removed: Sequence[tuple[str, str, str]],
    ) -> bool:
        with_blocks = [(TABLES[it[0]].blocks, it[1], it[2]) for it in removed if it[0] in TABLES]
        sealed = await self.sealed(logs)
        return await self.plain.write_behind(
            lane, checkpoint, writes, sealed, [*removed, *with_blocks]
        )

    async def sealed(self, logs: Sequence[Write]) -> list[Write]:
        """The same, with a new run in place of each agent's inputs and history."""
        made: list[Write] = []
        rows: dict[Log, list[Row]] = defaultdict(list)
        for count, write in enumerate(logs, 1):
            table = TABLES.get(write.collection)
            if table and (given := rows_in(write)) is not None:
                rows[write[:3]] += given
            elif table and write.doc and (row := table.row(write.key, write.doc)):
                rows[write[:3]].append(row)
            else:
                made.append(write)
            if not count % _A_TURN:
                await asyncio.sleep(0)
        for log, own in rows.items():
            runs, level = self._runs(*log), level_for(len(own))
            run = new_run(level)
            for block in blocks_of(runs.table, run, sorted(own)):
                made.append(runs.as_write(block))
                if level:
                    await asyncio.sleep(0)
        return made

    async def get(self, collection: str, tenant: str, agent: str, key: str) -> Write | None:
        if collection not in TABLES:
            return await self.plain.get(collection, tenant, agent, key)
        return next(iter(await self.get_many(collection, tenant, agent, [key])), None)

    async def get_many(
        self, collection: str, tenant: str, agent: str, keys: Sequence[str]
    ) -> list[Write]:
        plain = await self.plain.get_many(collection, tenant, agent, keys)
        if collection not in TABLES:
            return plain
        runs, found = self._runs(collection, tenant, agent), {it.key: it for it in plain}
        wanted = sorted(set(keys) - found.keys(), reverse=True)
        each = 1
        while wanted:
            rows, seen = await runs.window(Span(wanted[-1], wanted[0] + "\x00"), each, False)
            each = 1 if wanted[-1] < seen.high else 2 * each
            held = {runs.table.key(row): row for row in rows}
            while wanted and wanted[-1] < seen.high:
                if row := held.get(key := wanted.pop()):
                    found[key] = runs.table.write(tenant, agent, row)
        return [found[key] for key in sorted(found)]

    async def find(
        self,
        collection: str,
        tenant: str,
        agent: str | None,
        *,
        prefix: str = "",
        where: Mapping[str, str | int | bool | None] | None = None,
        after: tuple[str, str] | None = None,
        limit: int = 100,
        reverse: bool = False,
    ) -> list[Write]:
        found = await self.plain.find(
            collection,
            tenant,
            agent,
            prefix=prefix,
            where=where,
            after=after,
            limit=limit,
            reverse=reverse,
        )
        if collection not in TABLES or limit <= 0:
            return found
        names = await self._agents(collection, tenant) if agent is None else [agent]
        sealed: list[Write] = []
        for name in names[:: -1 if reverse else 1]:
            span = _span(name, prefix, after, reverse)
            runs = self._runs(collection, tenant, name)
            sealed += await _search(runs, span, where or {}, limit - len(sealed), reverse)
        if not found:
            return sealed
        both = {write[2:4]: write for write in (*sealed, *found)}
        return [both[place] for place in sorted(both, reverse=reverse)[:limit]]

    async def count(
        self, collection: str, tenant: str, agent: str | None, by: str | None = None
    ) -> dict[Json, int]:
        """For a log in blocks it reads everything."""
        if collection not in TABLES:
            return await self.plain.count(collection, tenant, agent, by)
        name, found = by and field_name(by), find_all(self, collection, tenant, agent)
        return dict(Counter([(it.doc or {}).get(name) if name else None async for it in found]))

    async def expire(
        self,
        collection: str,
        tenant: str,
        agent: str,
        keys: Sequence[str],
        before: Micros | None = None,
    ) -> None:
        """With `before`, the documents are all older than that."""
        if collection not in TABLES or await self.plain.find(collection, tenant, agent, limit=1):
            await self.plain.expire(collection, tenant, agent, keys)
        if collection in TABLES and keys:
            await expiry.delete(self._runs(collection, tenant, agent), sorted(keys), before)

    async def older(
        self, collection: str, tenant: str, cutoff: Micros, now: Micros
    ) -> AsyncIterator[tuple[str, list[Write]]]:
        """Of the documents in blocks, some of one agent at a time, in order of key."""
        table = TABLES[collection]
        for agent in await self._agents(collection, tenant):
            page: list[Write] = []
            async for rows in expiry.older(self._runs(collection, tenant, agent), cutoff, now):
                page += [table.write(tenant, agent, row) for row in rows]
                if len(page) >= _EXPIRED_AT_ONCE:
                    yield agent, page
                    page = []
            if page:
                yield agent, page

    def _runs(self, collection: str, tenant: str, agent: str) -> Runs:
        return Runs(self.plain, TABLES[collection], tenant, agent)

    async def _agents(self, collection: str, tenant: str) -> list[str]:
        return await agents_in(self.plain, TABLES[collection].blocks, tenant)


def _span(agent: str, prefix: str, after: tuple[str, str] | None, reverse: bool) -> Span:
    low, high = prefix, prefix + END
    if after is None:
        return Span(low, high)
    edge = after[1] if after[0] == agent else "" if after[0] < agent else END
    return Span(low, min(high, edge)) if reverse else Span(max(low, edge + "\x00"), high)


async def _search(
    runs: Runs, span: Span, where: Mapping[str, Json], limit: int, reverse: bool
) -> list[Write]:
    found: list[Write] = []
    if limit <= 0:
        return found
    async with aclosing(runs.rows(span, reverse)) as windows:
        async for rows in windows:
            for count, row in enumerate(rows, 1):
                write = runs.table.write(runs.tenant, runs.agent, row)
                repeat = found and found[-1].key == write.key
                if not repeat and (not where or _matches(write.doc or {}, where)):
                    found.append(write)
                    if len(found) == limit:
                        return found
                if not count % _A_TURN:
                    await asyncio.sleep(0)
    return found


def _matches(doc: dict[str, Json], where: Mapping[str, Json]) -> bool:
    return all(
        (value := doc.get(name)) == wanted and isinstance(value, bool) == isinstance(wanted, bool)
        for name, wanted in where.items()
    )
