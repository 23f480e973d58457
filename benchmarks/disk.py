"""What a routine reading adds to the store, and how fast retention takes it out again."""

import random
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from itertools import count, islice
from typing import Any

import httpx
import uvloop
from pymongo import MongoClient

from benchmarks import systems
from benchmarks.workload import NAMES
from volition_shared.base.clock import DAY
from volition_shared.base.settings import Settings
from volition_shared.store.opening import open_store
from volition_shared.store.retention import retain

HOSTS, METRICS = 1_000, ("cpu", "memory", "disk", "load", "requests")
RATE, SECONDS = 100, 120
"""The lowest rate that counts as a fleet's."""
EXPIRING = 100_000
_SETTLES_IN = 15
"""Seconds, for the last writes, merges and trims."""


def bytes_for_a_reading(system: str, python: str) -> float:
    """After a first round, which makes the beliefs. Each reading is a request of its own."""
    readings = _readings()
    with systems.running(system, python=python) as live, httpx.Client(timeout=60) as http:
        url = f"{live.http_url}/v1/agents/{NAMES[0]}/observations"
        for _ in METRICS:
            http.post(url, json=list(islice(readings, HOSTS))).raise_for_status()
        before, began = _in_use(live), time.perf_counter()
        for number, reading in enumerate(islice(readings, RATE * SECONDS)):
            time.sleep(max(0, began + number / RATE - time.perf_counter()))
            http.post(url, json=reading).raise_for_status()
        added = _in_use(live) - before
        assert added > 0, added
        return added / (RATE * SECONDS)


def expired_a_second(system: str) -> float:
    """Of twice `EXPIRING` readings the older half goes, so every block of history is rewritten."""
    readings, ends = _readings(), []
    with systems.running(system) as live, httpx.Client(timeout=60) as http:
        url = f"{live.http_url}/v1/agents/{NAMES[0]}/observations?wait=true"
        for _ in range(2):
            for _ in range(EXPIRING // 10_000):
                http.post(url, json=list(islice(readings, 10_000))).raise_for_status()
            ends.append(time.time_ns() // 1000)
        time.sleep(_SETTLES_IN)
        settings = Settings(data=live.folder / "data", mongo_url=live.mongo_url or None)
        return uvloop.run(_expire(settings, ends[0]))


async def _expire(settings: Settings, cutoff: int) -> float:
    store = await open_store(settings, exclusive=False)
    began = time.perf_counter()
    deleted = await retain(store, cutoff + DAY, "1d", lag=0)
    taken = time.perf_counter() - began
    await store.close()
    assert min(deleted["inputs"], deleted["history"]) > 0.9 * EXPIRING, deleted
    return deleted["inputs"] / taken


def _readings() -> Iterator[dict[str, Any]]:
    dice = random.Random(1)
    for number in count():
        host, metric = divmod(number, len(METRICS))
        fact = {"subject": f"host:h{host % HOSTS}", "predicate": METRICS[metric]}
        yield {"facts": [fact | {"value": round(dice.uniform(0, 89), 2)}]}


def _in_use(live: systems.Running) -> int:
    """The pages that inputs and history take, indexes and all. The rest does not grow."""
    time.sleep(_SETTLES_IN)
    if not live.mongo_url:
        with (
            closing(sqlite3.connect(live.folder / "data/volition.db")) as db,
            closing(sqlite3.connect(live.folder / "copy.db")) as copy,
        ):
            db.backup(copy)
            before = _free(copy)
            logs = "collection GLOB 'inputs*' OR collection GLOB 'history*'"
            copy.execute(f"DELETE FROM documents WHERE {logs}")
            return _free(copy) - before
    with MongoClient(live.mongo_url) as client:
        for _ in range(2):  # A page is free only once the next checkpoint no longer needs it.
            client.admin.command("fsync")
        logs = client.volition.list_collection_names(
            filter={"name": {"$regex": "^(inputs|history)"}}
        )
        found = [client.volition.command("collStats", name) for name in logs]
    files = [it for own in found for it in (own["wiredTiger"], *own["indexDetails"].values())]
    sizes = [it["block-manager"] for it in files]
    return sum(it["file size in bytes"] - it["file bytes available for reuse"] for it in sizes)


def _free(db: sqlite3.Connection) -> int:
    pages, size = (
        db.execute(f"PRAGMA {it}").fetchone()[0] for it in ("freelist_count", "page_size")
    )
    return pages * size
