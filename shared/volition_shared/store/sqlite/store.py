"""The embedded store: one SQLite file, with a thread that writes and another that reads."""

import asyncio
import json
import sqlite3
from collections.abc import AsyncGenerator, AsyncIterator, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import Any, Self, TypeAlias

import msgspec

from volition_contracts.names import Json, Micros
from volition_shared.kernel.protocol import Write
from volition_shared.store.keys import (
    id_in,
    lane_id,
    make_id,
    parse_lane,
    scope,
    search_range,
    split_id,
    starting_with,
)
from volition_shared.store.protocol import (
    Checkpoint,
    Lane,
    Saved,
    SavedCheckpoint,
    SavedDocument,
    SavedEntry,
    SavedRegister,
    StoreUnavailableError,
    Versioned,
    Weight,
    indexed_field,
)
from volition_shared.store.sqlite.file import FILE_NAME, Session, field, prepare, transaction
from volition_shared.store.sqlite.mark import PROGRESS, move_mark
from volition_shared.store.values import field_name, pack, pack_briefly, unpack

_PAGE = 1000
_A_STATEMENT = 500
_A_TRANSACTION = 256 * 1024
"""So many bytes of documents take about as long as a commit's own sync."""
_KEY = "substr(id, instr(id, ' ') + instr(substr(id, instr(id, ' ') + 1), ' ') + 1)"
_INSERT = """
    INSERT INTO documents SELECT json_extract(value, '$[0]'), json_extract(value, '$[1]'),
        ?2, ?3, ?4, json_extract(value, '$[2]') FROM json_each(?1) WHERE true
    ON CONFLICT (collection, id) DO UPDATE
    SET lane = excluded.lane, number = excluded.number, doc = excluded.doc
    WHERE number < excluded.number AND NOT excluded.log"""
_DELETE = """
    DELETE FROM documents WHERE number < ?2 AND (collection, id) IN
    (SELECT json_extract(value, '$[0]'), json_extract(value, '$[1]') FROM json_each(?1))"""
_REMOVE = """
    DELETE FROM documents WHERE rowid IN (
        SELECT rowid FROM documents WHERE collection = ?1 AND id >= ?2 AND id < ?3
        AND number < ?4 AND lane = ?5 LIMIT 5000
    ) AND NOT EXISTS (SELECT 1 FROM lanes WHERE lane = ?5 AND number > ?4)"""
_MOVE = """
    INSERT INTO lanes (lane, number, note) VALUES (?1, ?2, ?3)
    ON CONFLICT (lane) DO UPDATE SET number = ?2, note = ?3"""
_WEIGH = """
    SELECT coalesce(sum(entries), 0), coalesce(sum(size), 0), total(size * CASE
        WHEN oldest >= ?4 THEN 1 WHEN newest >= ?4 THEN 1.0 * (newest - ?4) / (newest - oldest)
    END), min(oldest) FROM (
        SELECT length(id) + length(CAST(doc AS BLOB)) AS size,
            CASE WHEN log THEN coalesce(json_extract(doc, '$.count'), 1) ELSE 1 END AS entries,
            CASE WHEN log THEN coalesce(json_extract(doc, '$.oldest'), json_extract(doc, '$.at'))
            END AS oldest, CASE WHEN log THEN json_extract(doc, '$.newest') END AS newest
        FROM documents WHERE collection = ?1 AND id >= ?2 AND id < ?3 LIMIT -1
    )"""

_Step: TypeAlias = tuple[str, tuple[str, *tuple[object, ...]]]


def _steps(
    lane: str, number: int, writes: Sequence[Write], logs: Sequence[Write]
) -> Iterator[_Step]:
    latest = {write[:4]: write for write in writes}.values()
    for rows in _batches(write for write in latest if write.doc is None):
        yield _DELETE, (rows, number)
    for log, some in ((False, latest), (True, logs)):
        for rows in _batches(write for write in some if write.doc is not None):
            yield _INSERT, (rows, lane, number, log)


def _appending(count: int) -> str:
    """One statement, whose values are the lane, number and text of each entry."""
    keys = ", ".join(f"({n}, ?{3 * n + 1}, ?{3 * n + 2})" for n in range(count))
    texts = " ".join(f"WHEN {n} THEN ?{3 * n + 3}" for n in range(count))
    return f"""
        INSERT INTO journal WITH given (place, lane, number) AS (VALUES {keys})
        SELECT lane, number, CASE place {texts} END FROM given WHERE place < (
            SELECT coalesce(min(place), {count}) FROM given AS it
            WHERE EXISTS (SELECT 1 FROM journal WHERE lane = it.lane AND number = it.number)
            OR EXISTS (SELECT 1 FROM lanes WHERE lane = it.lane AND floor > it.number)
            OR EXISTS (
                SELECT 1 FROM given WHERE lane = it.lane AND number = it.number AND place < it.place
            )
        )"""


def _text(packed: Json) -> str:
    return msgspec.json.encode(packed).decode()


def _batches(writes: Iterable[Write]) -> Iterator[str]:
    rest = iter(writes)
    while some := list(islice(rest, _A_STATEMENT)):
        yield _text(
            [
                (collection, id_in(scope(tenant, agent), key), doc and pack_briefly(doc))
                for collection, tenant, agent, key, doc in some
            ]
        )


async def _select(session: Session, columns: str, rest: str, values: Sequence[object]) -> list[Any]:
    """Each row as a list of `columns`, which start with `id`, and then its document."""
    row = f"rtrim(json_array({columns}), ']') || ',' || doc || ']'"
    sql = f"SELECT group_concat({row}) FROM (SELECT * FROM {rest})"
    [(text,)] = await session.rows(sql, values)
    rows: list[Any] = msgspec.json.decode(f"[{text or ''}]")
    if text and '"_as"' in text:
        rows = [[*row[:-1], unpack(row[-1])] for row in rows]
    return sorted(rows, key=itemgetter(0))


async def _pages(
    session: Session, columns: str, rest: str, values: Sequence[object]
) -> AsyncIterator[list[Any]]:
    """The next is read while the caller works on this one."""
    rest = f"{rest} AND id > ? ORDER BY id LIMIT {_PAGE}"
    reading = asyncio.ensure_future(_select(session, columns, rest, [*values, ""]))
    try:
        while page := await reading:
            reading = asyncio.ensure_future(_select(session, columns, rest, [*values, page[-1][0]]))
            await asyncio.sleep(0)
            yield page
    finally:
        reading.cancel()


async def _entries(session: Session, lane: str, after: int) -> AsyncIterator[tuple[int, bytes]]:
    sql = "SELECT number, entry FROM journal WHERE lane = ? AND number > ? ORDER BY number LIMIT 32"
    while page := await session.rows(sql, (lane, after)):
        for row in page:
            yield row
        after = page[-1][0]


class SqliteStore:
    """Writing behind turns a stale writer away in each transaction: no tombstones are kept."""

    def __init__(self, path: Path, lock: sqlite3.Connection | None) -> None:
        self._path, self._lock = path, lock
        self._writer, self._reader, self._by_key = Session(path), Session(path), Session(path)
        self._scanner = Session(path)
        """For what takes long, so that other reads do not wait for it."""

    @classmethod
    async def open(cls, folder: Path, *, exclusive: bool = True, up_to: int | None = None) -> Self:
        """One process at a time may open a folder as `exclusive`, and any number beside it."""
        folder = folder.absolute()
        return cls(folder / FILE_NAME, await asyncio.to_thread(prepare, folder, exclusive, up_to))

    def _check_undamaged(self) -> None:
        if damage := self._writer.damage or self._reader.damage or self._by_key.damage:
            raise StoreUnavailableError(damage)

    async def _commit(self, sql: str, values: Sequence[object]) -> int:
        """A change of the journal or the registers, after which the mark moves."""
        self._check_undamaged()
        if changed := await self._writer.change(sql, values):
            with suppress(StoreUnavailableError):
                move_mark(self._path.parent, self._by_key.row(PROGRESS, ())[0])
        return changed

    async def append(self, entries: Sequence[SavedEntry]) -> int:
        values = [it for lane, number, entry in entries for it in (lane_id(lane), number, entry)]
        return await self._commit(_appending(len(entries)), values)

    def entries(self, lane: Lane, after: int) -> AsyncIterator[tuple[int, bytes]]:
        return _entries(self._reader, lane_id(lane), after)

    async def trim(self, lane: Lane, below: int) -> None:
        def work(db: sqlite3.Connection) -> None:
            values = (lane_id(lane), below)
            with transaction(db):
                db.execute("DELETE FROM journal WHERE lane = ? AND number < ?", values)
                db.execute(
                    """INSERT INTO lanes (lane, floor) VALUES (?1, ?2)
                    ON CONFLICT (lane) DO UPDATE SET floor = max(floor, ?2)""",
                    values,
                )

        await self._writer.run(work)

    async def checkpoint(self, lane: Lane) -> Checkpoint | None:
        sql = "SELECT number, note FROM lanes WHERE lane = ? AND number IS NOT NULL"
        row = self._by_key.row(sql, (lane_id(lane),))
        return Checkpoint(*row) if row else None

    async def write_behind(
        self,
        lane: Lane,
        checkpoint: Checkpoint,
        writes: Sequence[Write],
        logs: Sequence[Write],
        removed: Sequence[tuple[str, str, str]],
    ) -> bool:
        """A large write is many transactions, so that commits can come between them."""
        name, number = lane_id(lane), checkpoint.number

        def work(steps: list[_Step], db: sqlite3.Connection) -> bool:
            with transaction(db):
                sql = "SELECT 1 FROM lanes WHERE lane = ? AND number > ?"
                if overtaken := db.execute(sql, (name, number)).fetchall():
                    steps = []
                for step in steps:
                    db.execute(*step)
            return not overtaken

        for collection, *agent in removed:
            ids = starting_with(scope(*agent))
            while await self._writer.change(_REMOVE, (collection, *ids, number, name)):
                pass
        steps: list[_Step] = []
        size = 0
        for step in _steps(name, number, writes, logs):
            steps.append(step)
            if (size := size + len(step[1][0])) >= _A_TRANSACTION:
                if not await self._writer.run(partial(work, steps)):
                    return False
                steps, size = [], 0
        steps.append((_MOVE, (name, number, checkpoint.note)))
        return await self._writer.run(partial(work, steps))

    async def load(self, lane: Lane, collections: Sequence[str]) -> AsyncIterator[list[Write]]:
        rest = "documents WHERE collection = ? AND lane = ?"
        for collection in collections:
            async for page in _pages(self._reader, "id", rest, (collection, lane_id(lane))):
                yield [Write(collection, *split_id(id_), doc) for id_, doc in page]

    async def reassign(
        self, collection: str, tenant: str, agent: str, partitions: Mapping[str, int], number: int
    ) -> None:
        sql = """UPDATE documents SET lane = ?1, number = ?2
            WHERE collection = ?3 AND id >= ?4 AND id < ?5 AND lane GLOB ?6 AND lane != ?1"""
        where = collection, *starting_with(scope(tenant, agent))
        for lane in map(Lane._make, partitions.items()):
            await self._writer.change(sql, (lane_id(lane), number, *where, f"{lane.service}/*"))

    async def get(self, collection: str, tenant: str, agent: str, key: str) -> Write | None:
        sql = "SELECT doc FROM documents WHERE collection = ? AND id = ?"
        row = self._by_key.row(sql, (collection, make_id(tenant, agent, key)))
        return Write(collection, tenant, agent, key, unpack(json.loads(row[0]))) if row else None

    async def get_many(
        self, collection: str, tenant: str, agent: str, keys: Sequence[str]
    ) -> list[Write]:
        rest = "documents WHERE collection = ? AND id IN (SELECT value FROM json_each(?))"
        ids = _text([make_id(tenant, agent, key) for key in keys])
        rows = await _select(self._reader, "id", rest, (collection, ids))
        return [Write(collection, *split_id(id_), doc) for id_, doc in rows]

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
        values: list[object] = [*search_range(tenant, agent, prefix, after, reverse)]
        if index := indexed_field(collection, where):
            rest = f"documents INDEXED BY decisions_by_{index} WHERE collection = 'decisions'"
        else:
            rest = "documents WHERE collection = ?"
            values.insert(0, collection)
        rest += " AND id >= ? AND id < ?"
        if prefix and agent is None:
            rest += f" AND instr({_KEY}, ?) = 1"
            values.append(id_in("", prefix))
        for name, value in (where or {}).items():
            rest += f" AND {field(field_name(name))} = json_extract(?, '$', '$')"
            values.append(_text(pack(value)))
        rest += f" ORDER BY id {'DESC' if reverse else 'ASC'} LIMIT ?"
        rows = await _select(self._reader, "id", rest, [*values, max(0, min(limit, 2**62))])
        found = [Write(collection, *split_id(id_), doc) for id_, doc in rows]
        return found[::-1] if reverse else found

    async def count(
        self, collection: str, tenant: str, agent: str | None, by: str | None = None
    ) -> dict[Json, int]:
        sql = f"""SELECT {field(field_name(by)) if by else "'[null]'"}, count(*) FROM documents
            WHERE collection = ? AND id >= ? AND id < ? {"GROUP BY 1" if by else ""}"""
        ids = search_range(tenant, agent, "", None, False)
        rows = await self._reader.rows(sql, (collection, *ids))
        return {unpack(json.loads(value)[0]): count for value, count in rows if count}

    async def _collections(self, session: Session) -> AsyncIterator[str]:
        sql, last = "SELECT min(collection) FROM documents WHERE collection > ?", ""
        while (last := (await session.rows(sql, (last,)))[0][0]) is not None:
            yield last

    async def weigh(self, collection: str, tenant: str, agent: str, since: Micros) -> Weight:
        ids = starting_with(scope(tenant, agent))
        return Weight(*(await self._scanner.rows(_WEIGH, (collection, *ids, since)))[0])

    async def collections(self) -> list[str]:
        return [name async for name in self._collections(self._reader)]

    async def rewrite(self, write: Write) -> None:
        values = _text(pack(write.doc)), write.collection, make_id(*write[1:4])
        sql = "UPDATE documents SET doc = ? WHERE collection = ? AND id = ?"
        await self._writer.change(sql, values)

    async def tenants(self, collection: str | None = None) -> list[str]:
        sql = "SELECT min(id) FROM documents WHERE collection = ? AND id >= ?"
        found = set()
        for name in [collection] if collection else await self.collections():
            start = ""
            while first := (await self._reader.rows(sql, (name, start)))[0][0]:
                found.add(tenant := split_id(first)[0])
                start = starting_with(scope(tenant))[1]
        return sorted(found)

    async def expire(self, collection: str, tenant: str, agent: str, keys: Sequence[str]) -> None:
        for rows in _batches(Write(collection, tenant, agent, key, None) for key in keys):
            await self._writer.change(_DELETE, (rows, 2**63 - 1))

    async def read(self, space: str, tenant: str, key: str) -> Versioned | None:
        sql = "SELECT version, doc FROM registers WHERE id = ?"
        row = self._by_key.row(sql, (make_id(space, tenant, key),))
        return Versioned(row[0], unpack(json.loads(row[1]))) if row else None

    async def swap(
        self, space: str, tenant: str, key: str, version: int, doc: dict[str, Json] | None
    ) -> bool:
        values: list[object] = [make_id(space, tenant, key), version]
        if doc is None and not version:
            return await self.read(space, tenant, key) is None
        if doc is None:
            sql = "DELETE FROM registers WHERE id = ?1 AND version = ?2"
        else:
            packed = pack(doc)
            expires = packed.get("expires")
            values += [expires if isinstance(expires, int | float) else None, _text(packed)]
            sql = "INSERT OR IGNORE INTO registers VALUES (?1, ?2 + 1, ?3, ?4)"
            if version:
                sql = """UPDATE registers SET version = ?2 + 1, expires = ?3, doc = ?4
                    WHERE id = ?1 AND version = ?2"""
        return bool(await self._commit(sql, values))

    async def registers(
        self, space: str, tenant: str | None, prefix: str = ""
    ) -> list[tuple[str, str, Versioned]]:
        ids = search_range(space, tenant, prefix, None, False)
        rows = await _select(self._reader, "id, version", "registers WHERE id >= ? AND id < ?", ids)
        return [
            (owner, key, Versioned(version, doc))
            for id_, version, doc in rows
            for _, owner, key in [split_id(id_)]
            if key.startswith(prefix)
        ]

    async def sweep(self, now: Micros) -> None:
        await self._commit("DELETE FROM registers WHERE expires < ?", (now,))

    async def erase(self, tenant: str, agent: str | None, space: str | None = None) -> None:
        sql = "DELETE FROM registers WHERE instr(substr(id, instr(id, ' ') + 1), ?) = 1"
        values = [scope(tenant)]
        if agent is not None:
            sql += f" AND {field('agent')} = json_extract(?, '$', '$')"
            values.append(_text(pack(agent)))
        if space is not None:
            sql += " AND id >= ? AND id < ?"
            values += starting_with(scope(space, tenant))
        await self._commit(sql, values)

    async def snapshot(self) -> AsyncGenerator[Saved, None]:
        session = Session(self._path)
        try:
            await session.change("BEGIN")
            sql = "SELECT lane, number, note FROM lanes WHERE number IS NOT NULL"
            for lane, number, note in await session.rows(sql):
                yield SavedCheckpoint(parse_lane(lane), Checkpoint(number, note))
            async for name in self._collections(session):
                pages = _pages(session, "id, lane, log", "documents WHERE collection = ?", [name])
                async for page in pages:
                    for id_, lane, log, doc in page:
                        write = Write(name, *split_id(id_), doc)
                        yield SavedDocument(parse_lane(lane), write, bool(log))
            for (lane,) in await session.rows("SELECT DISTINCT lane FROM journal"):
                async for number, entry in _entries(session, lane, -1):
                    yield SavedEntry(parse_lane(lane), number, entry)
            async for page in _pages(session, "id", "registers WHERE true", ()):
                for id_, doc in page:
                    yield SavedRegister(*split_id(id_), doc)
        finally:
            await session.close()

    async def ping(self) -> None:
        self._check_undamaged()
        await self._reader.rows("SELECT 1 FROM lanes LIMIT 1")

    async def close(self) -> None:
        try:
            await self._scanner.close()
            await self._by_key.close()
            await self._reader.close()
            await self._writer.close()
        finally:
            if self._lock:
                self._lock.close()
