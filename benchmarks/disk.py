"""What a routine reading adds to the store, at the lowest rate that counts as a fleet's."""

import random
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from itertools import count, islice
from typing import Any

import httpx
from pymongo import MongoClient

from benchmarks import systems
from benchmarks.workload import NAMES

HOSTS, METRICS = 1_000, ("cpu", "memory", "disk", "load", "requests")
RATE, SECONDS = 100, 120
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
        return (_in_use(live) - before) / (RATE * SECONDS)


def _readings() -> Iterator[dict[str, Any]]:
    dice = random.Random(1)
    for number in count():
        host, metric = divmod(number, len(METRICS))
        fact = {"subject": f"host:h{host % HOSTS}", "predicate": METRICS[metric]}
        yield {"facts": [fact | {"value": round(dice.uniform(0, 89), 2)}]}


def _in_use(live: systems.Running) -> int:
    """The pages of the database, indexes and all, without those that are free for reuse."""
    time.sleep(_SETTLES_IN)
    if not live.mongo_url:
        with closing(sqlite3.connect(live.folder / "data/volition.db")) as db:
            names = ("page_count", "freelist_count", "page_size")
            pages, free, size = (db.execute(f"PRAGMA {it}").fetchone()[0] for it in names)
            return (pages - free) * size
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
