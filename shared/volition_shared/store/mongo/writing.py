"""Writing documents behind the journal in MongoDB, without transactions.

A document carries the number of its checkpoint, and a deleted one leaves a tombstone. A removed
agent leaves one mark for each collection, which undoes whatever a stale writer puts back.
"""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Iterable, Sequence
from contextlib import suppress
from typing import Any

from bson.raw_bson import RawBSONDocument
from pymongo import ReplaceOne
from pymongo.errors import BulkWriteError, DuplicateKeyError

from volition_contracts.names import Micros
from volition_shared.kernel.protocol import Write
from volition_shared.store import keys
from volition_shared.store.mongo.database import (
    GRACE,
    OWN_COLLECTIONS,
    Collection,
    Database,
    Row,
    between,
    only_duplicates,
)
from volition_shared.store.protocol import Checkpoint, Lane

_INSERTS, _REPLACEMENTS = 2000, 500
"""In one command. A busy replica set must finish it well within the socket's patience."""
_WORTH_ASKING = 8
_TOMBSTONES = "tombstones"


async def _ignoring_duplicates(bulk: Awaitable[object]) -> None:
    try:
        await bulk
    except BulkWriteError as error:
        if not only_duplicates(error):
            raise


async def _add(target: Collection, rows: dict[str, RawBSONDocument]) -> None:
    """Duplicates cost the server so much that a repeat of them all would time out, for ever."""
    try:
        await target.insert_many(list(rows.values()), ordered=True)
    except BulkWriteError:
        for row in await target.find({"_id": {"$in": list(rows)}}, {"_id": 1}).to_list(None):
            del rows[row["_id"]]
        if rows:
            await _ignoring_duplicates(target.insert_many(list(rows.values()), ordered=False))


async def _put(target: Collection, rows: dict[str, RawBSONDocument], number: int) -> None:
    """Each row lands only over a lower number.

    An insert costs the server a fifteenth of a replacement, so it pays to ask which rows are new.
    """
    if len(rows) >= _WORTH_ASKING:
        found = await target.find({"_id": {"$in": list(rows)}}, {"_number": 1}).to_list(None)
        for row in found:
            if row["_number"] >= number:
                del rows[row["_id"]]
        there = {row["_id"]: rows[row["_id"]] for row in found if row["_id"] in rows}
        # After a duplicate, which is another writer's, all are replaced like the others.
        with suppress(BulkWriteError):
            if new := [row for id_, row in rows.items() if id_ not in there]:
                await target.insert_many(new, ordered=False)
            rows = there
    changes: list[ReplaceOne[Any]] = [
        ReplaceOne({"_id": id_, "_number": {"$lt": number}}, row, upsert=True)
        for id_, row in rows.items()
    ]
    try:
        if changes:
            await target.bulk_write(changes, ordered=False)
    except BulkWriteError:
        # A duplicate is a newer document, or an older one that has only just come.
        await _ignoring_duplicates(target.bulk_write(changes, ordered=False))


def _by_collection(writes: Iterable[Write]) -> Iterable[tuple[str, list[Write]]]:
    grouped = defaultdict(list)
    for write in writes:
        grouped[write.collection].append(write)
    if taken := OWN_COLLECTIONS & grouped.keys():
        raise ValueError(f"the store keeps the collection {min(taken)} for itself")
    return grouped.items()


class Writer:
    def __init__(self, database: Database) -> None:
        self._db = database
        self._indexed: set[str] = set()

    async def write_behind(
        self,
        lane: Lane,
        checkpoint: Checkpoint,
        writes: Sequence[Write],
        logs: Sequence[Write],
        removed: Sequence[tuple[str, str, str]],
    ) -> bool:
        name, number = keys.lane_id(lane), checkpoint.number
        if await self._db["lanes"].find_one({"_id": name, "number": {"$gt": number}}, {"_id": 1}):
            return False
        await _all(*(self._mark_and_remove(*whose, name, number) for whose in set(removed)))
        latest = {write[:4]: write for write in writes}.values()
        await _all(
            *(self._write(*group, name, number, log=False) for group in _by_collection(latest)),
            *(self._write(*group, name, number, log=True) for group in _by_collection(logs)),
        )
        await self.remove_again({"lane": name, "number": {"$gt": number}})
        moved = {"$set": {"number": number, "note": checkpoint.note}}
        behind = {"_id": name, "number": {"$not": {"$gt": number}}}
        try:
            await self._db["lanes"].update_one(behind, moved, upsert=True)
        except DuplicateKeyError:
            # The lane is further on, or its first trim has only just made its row.
            await self._db["lanes"].update_one(behind, moved)
        return True

    async def _write(
        self, collection: str, writes: list[Write], lane: str, number: int, *, log: bool
    ) -> None:
        target = self._db[collection]
        shared: Row = {"_lane": lane, "_number": number} | ({"_log": True} if log else {})
        size = _INSERTS if log else _REPLACEMENTS
        for start in range(0, len(writes), size):
            ids, rows = [], []
            for _, tenant, agent, key, doc in writes[start : start + size]:
                marks = {"_id": keys.id_in(keys.scope(tenant, agent), key), **shared}
                if doc is None:
                    await self._index_tombstones(collection)
                    marks["_deleted"] = 0
                row, parts = self._db.encode(marks, doc or {})
                if parts:
                    await self._db.keep_parts(collection, [part | shared for part in parts])
                ids.append(marks["_id"])
                rows.append(row)
            if log:
                await _add(target, dict(zip(ids, rows, strict=True)))
            else:
                await _put(target, dict(zip(ids, rows, strict=True)), number)

    async def _index_tombstones(self, collection: str) -> None:
        if collection not in self._indexed:
            await self._db[collection].create_index("_deleted", sparse=True, name=_TOMBSTONES)
            self._indexed.add(collection)

    async def _mark_and_remove(
        self, collection: str, tenant: str, agent: str, lane: str, number: int
    ) -> None:
        mark = {"collection": collection, "scope": keys.scope(tenant, agent), "lane": lane}
        await self._db["removals"].update_one(
            {"_id": keys.make_id(tenant, agent, f"{collection} {lane}")},
            {"$set": mark | {"_deleted": 0}, "$max": {"number": number}},
            upsert=True,
        )
        await self._remove(mark | {"number": number})

    async def _remove(self, mark: Row) -> None:
        ids = between(*keys.starting_with(mark["scope"]))
        older = {"_number": {"$lt": mark["number"]}, "_lane": mark["lane"]}
        await self._db.delete(mark["collection"], ids | older)
        await self._db["parts"].delete_many(
            {"collection": mark["collection"], "owner": ids["_id"]} | older
        )

    async def remove_again(self, marks: Row) -> None:
        for mark in await self._db["removals"].find(marks).to_list(None):
            await self._remove(mark)

    async def sweep(self, now: Micros) -> None:
        await self.remove_again({"_deleted": {"$lt": now - GRACE}})
        await self._db.age_out("removals", now)
        for collection in await self._db.document_collections():
            if _TOMBSTONES in await self._db[collection].index_information():
                await self._db.age_out(collection, now)


async def _all(*writes: Awaitable[None]) -> None:
    """None is still under way when a failure is raised."""
    for outcome in await asyncio.gather(*writes, return_exceptions=True):
        if outcome is not None:
            raise outcome
