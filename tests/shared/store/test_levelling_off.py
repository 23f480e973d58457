"""Ninety days of the real services and their own upkeep, on a clock that the test puts forward."""

import asyncio
import sqlite3
from collections import Counter
from contextlib import closing
from functools import partial

import bson
import pytest
from pymongo import MongoClient

from tests.shared.store.clock import Clock
from tests.shared.store.office import advise, believe
from tests.support.model import ScriptedModel
from tests.support.rig import logged, until
from volition import Agent, Client
from volition.runtime.system import start
from volition_services.belief.core import revision
from volition_services.perception.core import repeats
from volition_shared.base.clock import DAY
from volition_shared.host.cluster import upkeep
from volition_shared.host.journal import write_behind
from volition_shared.host.journal.entry import LanePosition
from volition_shared.host.journal.lanes import Layout
from volition_shared.host.journal.log import lacking
from volition_shared.host.worker import publisher
from volition_shared.store.retention import LOGS, retain
from volition_shared.store.sqlite.file import FILE_NAME

pytestmark = pytest.mark.servers

LOAD = "sum(window(host.cpu, days(1)))"
WHO = {"host": "{{ host.key }}"}
FLEET = {
    "agent": "a",
    "beliefs": {
        "host.cpu": "number",
        "host.up": "bool",
        "host.load": {"each": "host", "derive": LOAD},
        "site.up": "bool",
    },
    "goals": {
        "up": {"each": "host", "maintain": "host.up", "cooldown": "1h", "select": "learned"},
        "calm": {"each": "host", "maintain": f"{LOAD} < 1", "for": "1h"},
        "seen": {"each": "host", "achieve": "known(host.cpu)"},
        "open": {"each": "site", "maintain": "site.up"},
    },
    "plans": {
        "restart": {
            "goal": "up",
            "verify": "1h",
            "steps": [
                {"do": "restart", "with": WHO},
                {"do": "page", "with": WHO | {"load": f"{{{{ {LOAD} }}}}"}},
                {"do": "draft"},
                {"wait_for": "beat"},
            ],
        }
    },
    "actions": {
        "restart": {"approval": True, "cooldown": {"for": "1h", "per": "host"}},
        "page": {"cooldown": {"for": "1h", "per": "host", "scope": "tenant"}},
        "draft": {"via": "llm", "prompt": "Say sorry."},
    },
    "llm": {"budget": {"calls": 100}},
    "learning": {"share": True},
}
SETTLED, LAST = 3, 6
"""Rounds, 15 days apart. In the first few, what expires has yet to balance what is new."""


def rows(settings):
    """Of each row in the database, tombstones too: its place, size, and `count` if it has one."""
    if not settings.mongo_url:
        with closing(sqlite3.connect(settings.data / FILE_NAME)) as db:
            return db.execute(
                """SELECT collection, length(id || doc), json_extract(doc, '$.count') FROM documents
                UNION ALL SELECT 'journal', length(entry), NULL FROM journal
                UNION ALL SELECT 'lanes', coalesce(length(note), 0), NULL FROM lanes
                UNION ALL SELECT substr(id, 1, instr(id, ' ') - 1), length(id || doc), NULL
                FROM registers"""
            ).fetchall()
    with MongoClient(settings.mongo_url) as client:
        database = client[settings.database]
        return [
            (place, len(bson.encode(row)), row.get("count"))
            for name in database.list_collection_names()
            for row in database[name].find()
            for place in [row["_id"].split()[0] if name == "registers" else name]
        ]


def measure(settings):
    found = Counter()
    for place, size, count in rows(settings):
        # Chance decides what a lane's last entry holds, and which rows share a block.
        if place.endswith("_blocks"):
            assert count > 0
            found[place, "rows"] += count
        else:
            found[place, "rows"] += 1
            found[place, "bytes"] += 0 if place == "journal" else size
    return found


async def is_trimmed(runtime):
    """Nothing is under way, and each lane's journal is down to its last entry."""
    store = runtime.host.store
    for lane in Layout(1).lanes:
        cursor = LanePosition.at(await store.checkpoint(lane))
        numbers = [number async for number, _ in store.entries(lane, 0)]
        if numbers != [cursor.number] or await lacking(store, cursor.sent, lane):
            return False
    return not any(core.open_jobs() for it in runtime.replicas.values() for core in it.cores)


async def one_round(client, number):
    """Hosts and an agent that were never seen before come, cause work, and go."""
    observe, host = partial(client.observe, "a"), f"host:{number}-0"
    await client.deploy(Agent.from_dict({"agent": f"passing-{number}"}))
    await client.remove(f"passing-{number}")
    beats = [
        believe(f"host:{number}-{n % 4}", "cpu", 1, id=f"{number}-{n}", type="beat")
        for n in range(64)
    ]
    await observe(
        [*beats, believe(host, "cpu", "no number"), believe(host, "up", False)], wait=True
    )
    [asked] = await until(lambda: client.approvals("a"), "an approval")
    await client.approve("a", asked.key)

    def decided(kind, **data):
        async def look():
            found, _ = await client.latest("a", 10, type=kind, subject=host)
            return any(data.items() <= dict(it.data).items() for it in found)

        return until(look, f"{kind} in round {number}")

    await decided("action.succeeded", action="draft")
    await observe([believe(host, "up", True), believe("site:dead", "up", False)])
    await decided("intention.succeeded")
    gone = [believe(f"host:{number}-{n}", name, None) for n in range(4) for name in ("cpu", "up")]
    await observe(gone, wait=True)


async def test_storage_levels_off_under_a_weeks_retention_and_a_live_goal_is_still_explained(
    running, monkeypatch
):
    deleted, an_hour_later, done = Counter(), asyncio.Event(), asyncio.Event()

    async def retain_and_wait(store, now, *retentions):
        deleted.update(await retain(store, now, *retentions, lag=0))
        done.set()
        await an_hour_later.wait()
        an_hour_later.clear()

    async def at_rest():
        """Upkeep has been round once more, since all work ended."""

        await until(partial(is_trimmed, runtime), "the journal to be trimmed", 30)
        await until(done.is_set, "upkeep", 30)
        done.clear()
        an_hour_later.set()
        await until(done.is_set, "upkeep", 30)

    monkeypatch.setattr(upkeep, "retain", retain_and_wait)
    monkeypatch.setattr(upkeep, "FIRST_AFTER", 0.01)
    monkeypatch.setattr(upkeep, "EVERY", 0)
    monkeypatch.setattr(publisher, "TIDY_EVERY", 0.1)
    monkeypatch.setattr(write_behind, "BUSY", 0.01)
    # A belief keeps the causes of its evidence, which would take more rounds to fill up.
    monkeypatch.setattr(revision, "EVIDENCE_KEPT", 2)
    # So would the 10,000 ids that stay past their time.
    monkeypatch.setattr(repeats, "OUTLASTING", 0)
    clock, measured = Clock(running, monkeypatch), {}
    # These days do pass. A clock that only leaps would not be believed.
    monkeypatch.setattr(upkeep, "_steady", clock)
    with ScriptedModel(advise) as model:
        chosen = model.settings | {"port": 0, "partitions": 1, "retention": "7d", "lease": "1m"}
        settings, deploys = running.model_copy(update=chosen), Agent.from_dict(FLEET)._deployment()
        async with (
            start(settings, deploys={"a": deploys}, now=clock) as runtime,
            Client(runtime.url) as client,
        ):
            await client.observe("a", believe("site:dead", "up", False, id="first-sign"))
            [live] = await until(lambda: logged(runtime, "goal.activated", tenant="default"))
            await at_rest()
            for number in range(1, LAST + 1):
                clock.set(clock() + 15 * DAY)
                await one_round(client, number)
                await at_rest()
                measured[number] = measure(settings)
            why = await client.why(live["id"], "a")

    assert deleted.keys() == set(LOGS)
    before, after = measured[SETTLED], measured[LAST]
    assert {"claims", "answers", "model_calls", "reservations", "pools"} < {it for it, _ in after}
    # Counters gain digits, and short lists fill up.
    slack = {"rows": 0, "bytes": 60}
    grown = {key: (before[key], n) for key, n in after.items() if n > before[key] + slack[key[1]]}
    # The audit log is kept for good: each round deploys one agent, and removes it.
    assert grown.keys() == {("audit", "rows"), ("audit", "bytes")}
    assert after["audit", "rows"] == 1 + 2 * LAST
    assert why.complete and "first-sign" in why.model_dump_json()
