"""The stack's store: MongoDB, with a collection of readable documents for each kind of record."""

import re
import secrets
import time
from collections.abc import AsyncGenerator, AsyncIterator, Mapping, Sequence
from typing import Self

from pymongo import UpdateMany
from pymongo.errors import DuplicateKeyError

from volition_contracts.names import Json, Micros
from volition_shared.base.clock import HOUR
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
from volition_shared.store.mongo.database import (
    INDEXES,
    Database,
    Row,
    answering,
    between,
    patiently,
)
from volition_shared.store.mongo.journal import Journal
from volition_shared.store.mongo.writing import Writer
from volition_shared.store.protocol import (
    PAGE,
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
from volition_shared.store.values import field_name, pack, unpack

_ALIVE: Row = {"_deleted": {"$exists": False}}
_SNAPSHOTS = "snapshots"
"""The journal is not trimmed while this space has a register."""
_LONGEST_SNAPSHOT = 6 * HOUR


class MongoStore:
    def __init__(self, database: Database) -> None:
        self._db = database
        self._journal = Journal(database)
        self._writer = Writer(database)

    @classmethod
    async def open(cls, url: str, database: str, up_to: int | None = None) -> Self:
        return cls(await Database.open(url, database, up_to))

    async def append(self, entries: Sequence[SavedEntry]) -> int:
        with answering():
            return await self._journal.append(entries)

    def entries(self, lane: Lane, after: int) -> AsyncIterator[tuple[int, bytes]]:
        return self._journal.entries(lane, after)

    async def trim(self, lane: Lane, below: int) -> None:
        if not await self.registers(_SNAPSHOTS, None):
            with answering():
                await self._journal.trim(lane, below)

    async def checkpoint(self, lane: Lane) -> Checkpoint | None:
        with answering():
            row = await self._db["lanes"].find_one({"_id": lane_id(lane)})
        return Checkpoint(int(row["number"]), row["note"]) if row and "number" in row else None

    async def write_behind(
        self,
        lane: Lane,
        checkpoint: Checkpoint,
        writes: Sequence[Write],
        logs: Sequence[Write],
        removed: Sequence[tuple[str, str, str]],
    ) -> bool:
        with answering():
            return await self._writer.write_behind(lane, checkpoint, writes, logs, removed)

    async def _as_write(self, collection: str, row: Row) -> Write:
        return Write(collection, *split_id(row["_id"]), await self._db.decode(row))

    async def load(self, lane: Lane, collections: Sequence[str]) -> AsyncIterator[list[Write]]:
        mine = {"lane": lane_id(lane), "collection": {"$in": list(collections)}}
        with answering():
            await self._writer.remove_again(mine)
            for collection in collections:
                query = {"_lane": lane_id(lane)} | _ALIVE
                async with self._db[collection].find(query, batch_size=PAGE) as rows:
                    while page := await rows.to_list(PAGE):
                        yield [await self._as_write(collection, row) for row in page]

    async def reassign(
        self, collection: str, tenant: str, agent: str, partitions: Mapping[str, int], number: int
    ) -> None:
        own = between(*starting_with(scope(tenant, agent)))
        changes = [
            UpdateMany(
                own | {"_lane": {"$regex": f"^{lane.service}/", "$ne": lane_id(lane)}},
                {"$set": {"_lane": lane_id(lane), "_number": number}},
            )
            for lane in map(Lane._make, partitions.items())
        ]
        with answering(), patiently():
            await self._db[collection].bulk_write(changes, ordered=False)

    async def get(self, collection: str, tenant: str, agent: str, key: str) -> Write | None:
        with answering():
            row = await self._db[collection].find_one({"_id": make_id(tenant, agent, key)})
            return await self._as_write(collection, row) if row and "_deleted" not in row else None

    async def get_many(
        self, collection: str, tenant: str, agent: str, keys: Sequence[str]
    ) -> list[Write]:
        query = {"_id": {"$in": [make_id(tenant, agent, key) for key in keys]}} | _ALIVE
        with answering():
            rows = await self._db[collection].find(query).sort("_id").to_list(None)
            return [await self._as_write(collection, row) for row in rows]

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
        query = between(*search_range(tenant, agent, prefix, after, reverse)) | _ALIVE
        if prefix and agent is None:
            query["_id"]["$regex"] = "^[^ ]* [^ ]* " + re.escape(id_in("", prefix))
        for name, value in (where or {}).items():
            query[field_name(name)] = {"$eq": pack(value), "$not": {"$type": "array"}}
        if limit <= 0:
            return []
        rows = self._db[collection].find(
            query,
            sort=[("_id", -1 if reverse else 1)],
            limit=min(limit, 2**31 - 1),
            batch_size=min(limit + 1, 10_000),
            hint=INDEXES.get(indexed_field(collection, where) or "", [("_id", 1)]),
        )
        with answering():
            return [await self._as_write(collection, row) for row in await rows.to_list(None)]

    async def count(
        self, collection: str, tenant: str, agent: str | None, by: str | None = None
    ) -> dict[Json, int]:
        pipeline: list[Row] = [
            {"$match": between(*search_range(tenant, agent, "", None, False)) | _ALIVE},
            {"$group": {"_id": f"${field_name(by)}" if by else None, "count": {"$sum": 1}}},
        ]
        with answering():
            groups = await self._db.aggregate(collection, pipeline)
        return {unpack(group["_id"]): int(group["count"]) for group in groups}

    async def weigh(self, collection: str, tenant: str, agent: str, since: Micros) -> Weight:
        def of_log(value: Json, otherwise: Json = None) -> Row:
            return {"$cond": ["$_log", value, otherwise]}

        sizes = {
            "size": {"$bsonSize": "$$ROOT"},
            "entries": of_log({"$ifNull": ["$count", 1]}, 1),
            "oldest": of_log({"$ifNull": ["$oldest", "$at"]}),
            "newest": of_log("$newest"),
        }
        part = {
            "$divide": [{"$subtract": ["$newest", since]}, {"$subtract": ["$newest", "$oldest"]}]
        }
        across = {"$cond": [{"$gte": ["$newest", since]}, part, 0]}
        share = {"$cond": [{"$gte": ["$oldest", since]}, 1, across]}
        sums = {
            "entries": {"$sum": "$entries"},
            "size": {"$sum": "$size"},
            "recent": {"$sum": {"$multiply": ["$size", share]}},
            "oldest": {"$min": "$oldest"},
        }
        own = between(*starting_with(scope(tenant, agent))) | _ALIVE
        pipeline: list[Row] = [{"$match": own}, {"$project": sizes}, {"$group": {"_id": 0} | sums}]
        with answering(), patiently():
            groups = await self._db.aggregate(collection, pipeline)
        return Weight(*(unpack(groups[0][name]) for name in sums)) if groups else Weight()

    async def collections(self) -> list[str]:
        with answering():
            return await self._db.document_collections()

    async def rewrite(self, write: Write) -> None:
        with answering():
            changed = {"$set": pack(write.doc)}
            await self._db[write.collection].update_one({"_id": make_id(*write[1:4])}, changed)

    async def tenants(self, collection: str | None = None) -> list[str]:
        found = set()
        with answering():
            for name in [collection] if collection else await self.collections():
                start = ""
                while row := await self._db[name].find_one(
                    {"_id": {"$gte": start}} | _ALIVE, {"_id": 1}, sort=[("_id", 1)]
                ):
                    found.add(tenant := split_id(row["_id"])[0])
                    start = starting_with(scope(tenant))[1]
        return sorted(found)

    async def expire(self, collection: str, tenant: str, agent: str, keys: Sequence[str]) -> None:
        with answering():
            for start in range(0, len(keys), 1000):
                ids = [make_id(tenant, agent, key) for key in keys[start : start + 1000]]
                await self._db[collection].delete_many({"_id": {"$in": ids}})

    async def _versioned(self, row: Row) -> Versioned:
        return Versioned(int(row["_version"]), await self._db.decode(row))

    async def read(self, space: str, tenant: str, key: str) -> Versioned | None:
        with answering():
            row = await self._db["registers"].find_one({"_id": make_id(space, tenant, key)})
            return await self._versioned(row) if row else None

    async def swap(
        self, space: str, tenant: str, key: str, version: int, doc: dict[str, Json] | None
    ) -> bool:
        if doc is None and not version:
            return await self.read(space, tenant, key) is None
        registers = self._db["registers"]
        expected = {"_id": make_id(space, tenant, key), "_version": version}
        with answering():
            if doc is None:
                return bool((await registers.delete_one(expected)).deleted_count)
            marks = expected | {"_version": version + 1, "_tenant": scope(tenant)}
            row, parts = self._db.encode(marks, doc)
            await self._db.keep_parts("registers", parts)
            if version:
                return bool((await registers.replace_one(expected, row)).matched_count)
            try:
                await registers.insert_one(row)
            except DuplicateKeyError:
                return False
            return True

    async def registers(
        self, space: str, tenant: str | None, prefix: str = ""
    ) -> list[tuple[str, str, Versioned]]:
        query = between(*search_range(space, tenant, prefix, None, False))
        with answering():
            return [
                (owner, key, await self._versioned(row))
                for row in await self._db["registers"].find(query).sort("_id").to_list(None)
                for _, owner, key in [split_id(row["_id"])]
                if key.startswith(prefix)
            ]

    async def sweep(self, now: Micros) -> None:
        with answering():
            await self._db.delete("registers", {"expires": {"$lt": now}})
            await self._db.age_out("journal", now)
            await self._writer.sweep(now)
            await self._db.sweep_parts(now)

    async def erase(self, tenant: str, agent: str | None, space: str | None = None) -> None:
        query: Row = {"_tenant": scope(tenant)}
        if agent is not None:
            query["agent"] = {"$eq": pack(agent)}
        if space is not None:
            query |= between(*starting_with(scope(space, tenant)))
        with answering():
            await self._db.delete("registers", query)

    async def snapshot(self) -> AsyncGenerator[Saved, None]:
        """The documents may be ahead of their checkpoints, but not of the journal that follows."""
        hold = (_SNAPSHOTS, "*", secrets.token_hex(8))
        await self.swap(*hold, 0, {"expires": time.time_ns() // 1000 + _LONGEST_SNAPSHOT})
        try:
            with answering():
                async for item in self._everything():
                    yield item
        finally:
            held = await self.swap(*hold, 1, None)
        if not held:
            raise StoreUnavailableError("the copy took too long, and the journal has moved on")

    async def _everything(self) -> AsyncIterator[Saved]:
        for row in await self._db["lanes"].find({"number": {"$exists": True}}).to_list(None):
            checkpoint = Checkpoint(int(row["number"]), row["note"])
            yield SavedCheckpoint(parse_lane(row["_id"]), checkpoint)
        for collection in await self._db.document_collections():
            # In order of id, which is the order in which a merge moves rows between blocks.
            async for row in self._db[collection].find(_ALIVE).sort("_id"):
                write = await self._as_write(collection, row)
                yield SavedDocument(parse_lane(row["_lane"]), write, "_log" in row)
        async for entry in self._journal.up_to_now():
            yield entry
        # Last, so that every effect which the journal asks for and which has begun has its claim.
        async for row in self._db["registers"].find():
            space, tenant, key = split_id(row["_id"])
            if space != _SNAPSHOTS:
                yield SavedRegister(space, tenant, key, await self._db.decode(row))

    async def ping(self) -> None:
        with answering():
            await self._db.ping()

    async def close(self) -> None:
        await self._db.close()
