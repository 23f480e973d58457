"""Inputs and history in blocks read just as plain documents do, whatever is merged meanwhile."""

import asyncio
import json
import logging
import random
from contextlib import suppress
from types import SimpleNamespace

import pytest

from tests.support.memory_store import MemoryStore
from volition_contracts.ring.records import input_id, join_key, sortable, sortable_time
from volition_shared.base.clock import DAY, SECOND
from volition_shared.kernel.protocol import Write
from volition_shared.kernel.tables import TABLES
from volition_shared.store.blocks import block, compaction, migration
from volition_shared.store.blocks.compaction import Compactor
from volition_shared.store.blocks.runs import Runs
from volition_shared.store.blocks.store import BlockStore
from volition_shared.store.protocol import Checkpoint, Lane, find_all
from volition_shared.store.retention import retain

LANE, AT = Lane("belief", 0), Checkpoint(1, b"")


def entry(number, subject, at, time=None, value=1, agent="a", predicate="cpu", effect="replaced"):
    time = at if time is None else time
    doc = {"subject": subject, "predicate": predicate, "at": at, "time": time, "value": value}
    doc |= {"effect": effect, "confidence": 0.7, "trust": "observed", "cause": input_id(number)}
    key = join_key(subject, predicate, sortable_time(time), sortable(number))
    return Write("history", "t", agent, key, doc)


def an_input(number, at, body, agent="a", kind="observation"):
    doc = {"id": input_id(number), "at": at, "kind": kind, "body": body, "because": []}
    doc |= {"sender": None, "sent": None, "sequel": False}
    return Write("inputs", "t", agent, doc["id"], doc)


class Writer:
    """As a lane: each write is followed by the merges that it makes due."""

    def __init__(self, store):
        self.store = BlockStore.over(store)
        self.compactor = Compactor(self.store.plain)

    async def put(self, logs):
        assert await self.store.write_behind(LANE, AT, [], logs, [])

    async def write(self, logs, put=None):
        await self.put(logs)
        self.compactor.note(logs)
        for log in list(self.compactor.due):
            await self.compactor.compact(log, put or self.put)


@pytest.fixture
def small(monkeypatch):
    """So that a few hundred entries fill every level."""
    for name, value in {"FRESH_RUNS": 3, "FRESH_ROWS": 16, "FAN_IN": 2, "SETTLED": 5}.items():
        monkeypatch.setattr(compaction, name, value)
    monkeypatch.setattr(compaction, "_A_WRITE", 2)
    for module in (block, compaction):
        monkeypatch.setattr(module, "ROWS", 6)
    dice = random.Random(1)
    seeded = SimpleNamespace(token_hex=lambda size: dice.randbytes(size).hex())
    monkeypatch.setattr(block, "secrets", seeded)


def batches(dice, count):
    number, subjects = 0, ["host:a", "host:a", "host:ab", "host:é", "site"]
    odd = [None, "a\nb", {"$k": [1.5]}, 10**30, "\ud800", float("inf")]
    for _ in range(count):
        logs = []
        for _ in range(dice.choice([1, 2, 5, 15])):
            number += 1
            at, agent = number * DAY // 10, dice.choice("aaab")
            subject = dice.choice([*subjects, f"host:once{number}"])
            time = dice.randrange(at) if dice.random() < 0.1 else at
            value = dice.choice(odd) if dice.random() < 0.1 else number
            effect = dice.choice(["replaced"] * 5 + ["late", "retracted"])
            logs.append(
                entry(number, subject, at, time, value, agent, dice.choice(["c", "cpu"]), effect)
            )
            logs.append(an_input(number, at, value, agent, dice.choice(["observation", "command"])))
        yield logs


async def assert_alike(store, model, dice, questions):
    for collection in TABLES:
        everything = await model.find(collection, "t", None, limit=10**6)
        assert [it async for it in find_all(store, collection, "t")] == everything
        for _ in range(questions):
            near = dice.choice(everything)
            asked = {
                "prefix": near.key[: dice.choice([0, 0, 4, 7, 9, len(near.key)])],
                "after": dice.choice([None, near[2:4], (near.agent, near.key[:-14])]),
                "where": dice.choice([None, None, {"predicate": "cpu"}, {"kind": "command"}]),
                "limit": dice.choice([1, 3, 20, 500]),
                "reverse": dice.random() < 0.5,
            }
            where = collection, "t", dice.choice([near.agent, near.agent, None])
            assert await store.find(*where, **asked) == await model.find(*where, **asked), asked
        keys = [it.key for it in dice.sample(everything, min(9, len(everything)))] + ["in-", "zz"]
        wanted = await model.get_many(collection, "t", "a", keys)
        assert await store.get_many(collection, "t", "a", keys) == wanted


async def test_every_search_gives_what_plain_documents_give(store, small):
    dice, model, writer = random.Random(1), MemoryStore(), Writer(store)

    async def killed_sometimes(blocks):
        await writer.put(blocks)
        if dice.random() < 0.1:
            raise ConnectionError

    for number, logs in enumerate(batches(dice, 50)):
        await model.write_behind(LANE, AT, [], logs, [])
        if dice.random() < 0.1:
            await writer.put(logs[::2])
        with suppress(ConnectionError):
            await writer.write(logs, killed_sometimes)
        if number % 16 == 1:
            await assert_alike(writer.store, model, dice, 12)
    runs = {it.key[:2] for it in await store.find("history_blocks", "t", "a", limit=10**6)}
    assert "se" in runs
    assert len(runs) > 2


@pytest.mark.parametrize("seed", range(8))
async def test_retention_leaves_what_it_leaves_of_plain_documents(small, seed):
    dice, model, writer = random.Random(seed), MemoryStore(), Writer(MemoryStore())
    for logs in batches(dice, 40):
        # A belief's last value is told apart only among entries that are stored alike.
        logs = [it for it in logs if TABLES[it.collection].row(it.key, it.doc)]
        await model.write_behind(LANE, AT, [], logs, [])
        await writer.write(logs)
    for days in (20, 9):
        deleted = [await retain(it, 25 * DAY, f"{days}d", lag=0) for it in (writer.store, model)]
        assert deleted[0] == deleted[1] != {}
        await assert_alike(writer.store, model, dice, 5)


async def test_readings_can_be_kept_for_less_time_than_decisions_or_for_more(store):
    decision = {"id": "d", "at": 0, "type": "x", "decision": {"data": {"because": []}}}
    for tenant, spans, left in [
        ("short", ("30d", "1d"), {"command", "x"}),
        ("only", (None, "1d"), {"command", "x"}),
        ("long", ("1d", "30d"), {"observation", "retracted"}),
    ]:
        logs = [an_input(1, 0, {}), an_input(2, 0, {}, kind="command")]
        logs += [
            entry(1, "host:a", 0, effect="retracted"),
            Write("decisions", "t", "a", "1", decision),
        ]
        logs = [it._replace(tenant=tenant) for it in logs]
        await Writer(store).put(logs)
        await retain(store, 10 * DAY, *spans, lag=0)
        kept = [it.doc for it in logs if await BlockStore.over(store).get(*it[:4])]
        assert {it.get("kind") or it.get("type") or it["effect"] for it in kept} == left


@pytest.mark.parametrize("seed", range(5))
async def test_a_reader_misses_nothing_while_two_owners_merge(small, monkeypatch, seed):
    dice, plain, written = random.Random(seed), MemoryStore(), []
    find = plain.find
    # With two, their copies of one run would by themselves make the next merge due, without end.
    monkeypatch.setattr(compaction, "FAN_IN", 3)

    async def slowly(*where, **options):
        for _ in range(dice.choice([0, 1, 30])):
            await asyncio.sleep(0)
        return await find(*where, **options)

    monkeypatch.setattr(plain, "find", slowly)
    owners, stream = [Writer(plain), Writer(plain)], batches(dice, 60)

    async def work(owner):
        for logs in stream:
            await owner.put(logs)
            written.extend(it for it in logs if it[:3] == ("history", "t", "a"))
            await owner.write(logs[:1])

    working = asyncio.gather(*map(work, owners))
    while not working.done():
        known, reverse = {it.key for it in written}, dice.random() < 0.5
        found = await owners[0].store.find("history", "t", "a", limit=10**6, reverse=reverse)
        assert known <= {it.key for it in found}
    await working


async def test_a_routine_reading_takes_under_forty_bytes_in_both_logs_together():
    dice, writer, count = random.Random(1), Writer(MemoryStore()), 0
    for _ in range(100):
        logs = []
        for count in range(count + 1, count + 151):  # noqa: B020 - it goes on from the last batch
            at, value = count * 10_000 + dice.randrange(9_000), round(dice.uniform(0, 89), 2)
            subject, name = f"host:h{count // 5 % 1_000}", f"metric{count % 5}"
            fact = {"subject": subject, "predicate": name, "value": value}
            logs += [entry(count, subject, at, None, value, predicate=name)]
            logs += [an_input(count, at, {"facts": [fact]})]
        await writer.write(logs)
    held = [await writer.store.find(it.blocks, "t", "a", limit=10**6) for it in TABLES.values()]
    assert len(json.dumps(held)) / count < 40


async def test_an_upgrade_that_is_cut_short_loses_nothing_and_says_how_far_it_is(
    store, monkeypatch, caplog
):
    monkeypatch.setattr(migration, "PAGE", 10)
    caplog.set_level(logging.INFO)
    writer = Writer(store)
    plain, old = writer.store.plain, [entry(n, f"host:{n % 3}", n * SECOND) for n in range(45)]
    old.append(entry(45, "host:0", 0, value=float("inf")))
    await plain.write_behind(LANE, AT, [], old, [])
    runs, calls = Runs(plain, TABLES["history"], "t", "a"), iter([False, True])

    async def killed(blocks):
        await writer.put(blocks)
        if next(calls):
            raise ConnectionError

    with pytest.raises(ConnectionError):
        await migration.seal(runs, killed)
    assert await writer.store.find("history", "t", "a") == sorted(old)
    await migration.seal(runs, writer.put)
    assert await writer.store.find("history", "t", "a") == sorted(old)
    assert await plain.find("history", "t", "a") == old[-1:]
    assert "upgrading the history of t.a: 9 entries so far" in caplog.text
