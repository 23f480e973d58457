"""The MongoDB database: the connection, the format, and values too large for one document.

This is the only module that imports Motor. The store uses only what PyMongo's `AsyncMongoClient`
also has; there, `aggregate` and `close` are awaited.
"""

import asyncio
import secrets
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, Self, TypeAlias

import bson
import pymongo
from bson.raw_bson import RawBSONDocument
from motor.motor_asyncio import AsyncIOMotorClient, AsyncIOMotorCollection
from pymongo import WriteConcern
from pymongo.errors import BulkWriteError, OperationFailure, PyMongoError

from volition_contracts.names import Json, Micros
from volition_shared.base.clock import DAY
from volition_shared.store.format import RESTORING, steps_after
from volition_shared.store.keys import make_id
from volition_shared.store.protocol import StoreRefusedError, StoreUnavailableError
from volition_shared.store.values import pack, pack_briefly, unpack

Row: TypeAlias = dict[str, Any]
Collection: TypeAlias = AsyncIOMotorCollection[Any]

OWN_COLLECTIONS = frozenset({"format", "journal", "lanes", "parts", "registers", "removals"})
LARGEST = 8 * 1024 * 1024
"""Anything larger goes in parts."""
GRACE = DAY
"""How long a frozen writer may sleep in the middle of a write, and still do no harm."""
INDEXES = {"id": [("id", 1)], "subject": [("subject", 1), ("_id", 1)]}
"""Of `decisions`."""
_LONGEST_SCAN = 3_600
_NOT_ALLOWED = (13, 18)
_DUPLICATE = 11000


@contextmanager
def answering() -> Iterator[None]:
    try:
        yield
    except PyMongoError as error:
        # The driver goes on to describe every server, or to quote the documents that it sent.
        reason = str(error).partition(", Timeout: ")[0].partition(", full error: ")[0]
        raise StoreUnavailableError(f"MongoDB: {reason}") from error


def patiently() -> AbstractContextManager[None]:
    """For a command that goes through a whole collection."""
    return pymongo.timeout(_LONGEST_SCAN)


def only_duplicates(error: BulkWriteError) -> bool:
    """Whether the rest of the write has landed as durably as was asked."""
    codes = {failure["code"] for failure in error.details["writeErrors"]}
    return codes == {_DUPLICATE} and not error.details["writeConcernErrors"]


def between(low: str, high: str) -> Row:
    return {"_id": {"$gte": low, "$lt": high}}


class Database:
    def __init__(self, url: str, name: str) -> None:
        self._client: AsyncIOMotorClient[Any] = AsyncIOMotorClient(
            url,
            w="majority",
            journal=True,
            readConcernLevel="majority",
            readPreference="primary",
            serverSelectionTimeoutMS=4000,
            connectTimeoutMS=4000,
            socketTimeoutMS=8000,
            heartbeatFrequencyMS=2000,
            appname="volition",
        )
        self.name = name
        self._database = self._client[name]
        self._collections: dict[str, Collection] = {}

    @classmethod
    async def open(cls, url: str, name: str, up_to: int | None = None) -> Self:
        try:
            database = cls(url, name)
        except (ValueError, PyMongoError, OSError) as error:
            # The driver quotes the part that it cannot read, which may be the password.
            reason = "check it, and percent-encode its password" if "@" in url else error
            raise StoreRefusedError(f"cannot use the MongoDB URL or database: {reason}") from None
        try:
            with answering():
                await database._choose_write_concern()
                await database._migrate(up_to)
        except BaseException as error:
            await database.close()
            cause = error.__cause__
            if isinstance(cause, OperationFailure) and cause.code in _NOT_ALLOWED:
                raise StoreRefusedError(f"{error} Check the user and password.") from None
            raise
        return database

    async def _choose_write_concern(self) -> None:
        """Asked for a majority, a lone MongoDB 8.3 starts to sync its journal but does not wait."""
        server = await self._client.admin.command("hello")
        if "setName" not in server and server.get("msg") != "isdbgrid":
            self._database = self._database.with_options(write_concern=WriteConcern(w=1, j=True))

    async def _migrate(self, up_to: int | None) -> None:
        found = await self["format"].find_one({"_id": "format"}) or {"version": 0}
        steps = steps_after(found["version"], MIGRATIONS[:up_to], f"database {self.name}")
        if steps and await self["registers"].find_one({"_id": make_id(*RESTORING)}):
            return  # The steps would miss what is still to come. `open_store` refuses it.
        for version, step in steps:
            await step(self)
            await self["format"].update_one(
                {"_id": "format"}, {"$max": {"version": version}}, upsert=True
            )

    def __getitem__(self, name: str) -> Collection:
        if name not in self._collections:
            self._collections[name] = self._database[name]
        return self._collections[name]

    async def document_collections(self) -> list[str]:
        names = await self._database.list_collection_names(filter={"type": "collection"})
        return sorted(name for name in names if name not in OWN_COLLECTIONS and "." not in name)

    async def aggregate(self, collection: str, pipeline: list[Row]) -> list[Row]:
        return await self[collection].aggregate(pipeline).to_list(None)

    async def delete(self, collection: str, query: Row) -> None:
        """In steps, since one long deletion would outlast the socket's patience."""
        while rows := await self[collection].find(query, {"_id": 1}).limit(2000).to_list(None):
            ids = {"_id": {"$in": [row["_id"] for row in rows]}}
            await self[collection].delete_many({"$and": [ids, query]})

    async def age_out(self, collection: str, now: Micros) -> None:
        """Delete what was marked `_deleted: 0` a grace period ago, going by earlier calls."""
        await self.delete(collection, {"_deleted": {"$gt": 0, "$lt": now - GRACE}})
        await self[collection].update_many({"_deleted": 0}, {"$set": {"_deleted": now}})

    def encode(self, marks: Row, doc: dict[str, Json]) -> tuple[RawBSONDocument, list[Row]]:
        """A document with the store's own fields, and the parts that must be stored before it."""
        packed = pack_briefly(doc)
        for name in packed:
            if name[:1] == "_":
                simple = {key: pack(value) for key, value in doc.items() if _is_field(key, value)}
                packed = simple | {"_whole": packed}
                break
        data = bson.encode(marks | packed)
        if len(data) <= LARGEST:
            return RawBSONDocument(data), []
        token, parts = cut(data, marks["_id"])
        simple = {key: value for key, value in packed.items() if _is_field(key, value)}
        return RawBSONDocument(bson.encode(marks | simple | {"_parts": token})), parts

    async def decode(self, row: Row) -> dict[str, Json]:
        if "_parts" in row:
            row = bson.decode(await self.joined(row["_parts"]))
        fields = row.get("_whole") or {key: value for key, value in row.items() if key[:1] != "_"}
        doc: dict[str, Json] = unpack(fields)
        return doc

    async def keep_parts(self, collection: str, parts: list[Row]) -> None:
        for part in parts:
            await self["parts"].insert_one(part | {"collection": collection})

    async def joined(self, token: str) -> bytes:
        query = between(f"{token} ", f"{token}!")
        parts = await self["parts"].find(query).sort("_id").to_list(None)
        if not parts or len(parts) != parts[0]["count"]:
            raise StoreUnavailableError("a large value was deleted while it was being read")
        return b"".join(part["data"] for part in parts)

    async def sweep_parts(self, now: Micros) -> None:
        async for part in self["parts"].find({}, {"data": 0}):
            owner = {"_id": part["owner"], "_parts": part["_id"].partition(" ")[0]}
            if await self[part["collection"]].find_one(owner, {"_id": 1}):
                await self["parts"].update_one({"_id": part["_id"]}, {"$unset": {"_deleted": 1}})
            elif "_deleted" not in part:
                await self["parts"].update_one({"_id": part["_id"]}, {"$set": {"_deleted": 0}})
        await self.age_out("parts", now)

    async def ping(self) -> None:
        await self._database.command("ping")

    async def close(self) -> None:
        # It tells the server, and so blocks for seconds when that is away.
        await asyncio.to_thread(self._client.close)


def _is_field(name: object, value: Json) -> bool:
    """Whether a query could test it, so that it stays in view when the rest is put away."""
    if not (isinstance(name, str) and name.isidentifier() and name[0] != "_"):
        return False
    if isinstance(value, str):
        return len(value) <= 4096
    return value is None or isinstance(value, int | float)


def cut(data: bytes, owner: str) -> tuple[str, list[Row]]:
    """Each writer's parts have a token of their own, so two writers never mix theirs."""
    token, starts = secrets.token_hex(12), range(0, len(data), LARGEST)
    return token, [
        {
            "_id": f"{token} {index:06d}",
            "owner": owner,
            "count": len(starts),
            "data": data[start : start + LARGEST],
        }
        for index, start in enumerate(starts)
    ]


async def _create(database: Database) -> None:
    await database["decisions"].create_index(INDEXES["id"])
    await database["registers"].create_index("expires", sparse=True)


async def _to_format_2(database: Database) -> None:
    """Otherwise it adds collections, and fields that have defaults. Lanes make the blocks."""
    with patiently():
        await database["decisions"].create_index(INDEXES["subject"])


MIGRATIONS: list[Callable[[Database], Awaitable[None]]] = [_create, _to_format_2]
"""A step may be cut short, or run on two replicas at once, so it must be safe to repeat."""
