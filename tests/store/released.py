"""Stores as each format's release wrote them, table by table, for later releases to open.

`python -m tests.store.released` saves those of the current format.
"""

import asyncio
import gzip
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from bson import json_util
from pymongo import IndexModel, MongoClient

from tests.store import midway
from tests.support.rig import logged, send, until
from tests.support.servers import MongoServer, NatsServer
from volition.runtime import start
from volition_shared.settings import Settings
from volition_shared.store.format import FORMAT
from volition_shared.store.protocol import Lane
from volition_shared.store.sqlite_file import FILE_NAME

FOLDER = Path(__file__).with_name("formats")
SECONDS = 20
"""Long enough to save a store, and soon over, since the stack's clock cannot be put forward."""
HOT_HOSTS = ("hot", "journalled")


def saved_as(version, settings):
    return FOLDER / f"{version}-{'mongo.json' if settings.mongo_url else 'sqlite.sql'}.gz"


def dump(settings):
    if not settings.mongo_url:
        with closing(sqlite3.connect(settings.data / FILE_NAME)) as db:
            [version] = db.execute("PRAGMA user_version").fetchone()
            pragmas = ["PRAGMA journal_mode = WAL;", f"PRAGMA user_version = {version};"]
            return "\n".join([*pragmas, *db.iterdump()])
    with MongoClient(settings.mongo_url) as client:
        database = client[settings.database]
        collections = {
            name: {
                "indexes": list(database[name].list_indexes()),
                # A lease names the machine that held it.
                "documents": list(database[name].find({"_id": {"$not": {"$regex": "^leases "}}})),
            }
            for name in sorted(database.list_collection_names())
        }
    return json_util.dumps(collections, json_options=json_util.CANONICAL_JSON_OPTIONS)


def put_back(version, settings):
    text = gzip.decompress(saved_as(version, settings).read_bytes()).decode()
    if not settings.mongo_url:
        settings.data.mkdir()
        with closing(sqlite3.connect(settings.data / FILE_NAME)) as db:
            db.executescript(text)
        return
    with MongoClient(settings.mongo_url) as client:
        for name, saved in json_util.loads(text).items():
            collection = client[settings.database][name]
            collection.create_indexes(
                [IndexModel(list(index.pop("key").items()), **index) for index in saved["indexes"]]
            )
            if saved["documents"]:
                collection.insert_many(saved["documents"])


async def save(settings):
    """One host's `for` is in the documents, and another's only in the journal's tail."""
    async with start(settings, deploys=midway.watchman(SECONDS), tenant="t", http=False) as runtime:
        store, saved = runtime.site.store, asyncio.Event()
        write_behind = store.write_behind

        async def once_saved(*arguments):
            await saved.wait()
            await write_behind(*arguments)

        async def journalled():
            entries = store.entries(Lane("goal", 0), 0)
            return [entry async for _, entry in entries if b"host:journalled" in entry]

        await midway.begin(runtime)
        store.write_behind = once_saved
        try:
            await send(runtime, midway.fact("journalled", "cpu", 95))
            await until(journalled, "the goal service to commit")
            await asyncio.sleep(1)
            text = dump(settings)
        finally:
            saved.set()
        assert "no_effect" not in text and not await logged(runtime, "intention.failed")
    FOLDER.mkdir(exist_ok=True)
    saved_as(FORMAT, settings).write_bytes(gzip.compress(text.encode(), mtime=0))


def main():
    with (
        tempfile.TemporaryDirectory() as scratch,
        NatsServer(Path(scratch, "nats")) as nats,
        MongoServer(Path(scratch, "mongo")) as mongo,
    ):
        for nats_url, mongo_url in [(None, None), (nats.url, mongo.url)]:
            data = Path(scratch, "data")
            settings = Settings(data=data, nats_url=nats_url, mongo_url=mongo_url, partitions=1)
            asyncio.run(save(settings))
            print(saved_as(FORMAT, settings))


if __name__ == "__main__":
    main()
