"""What only MongoDB has to get right, since it writes behind without a transaction."""

import asyncio
from contextlib import aclosing, asynccontextmanager

import pytest
from pymongo import MongoClient

from volition_shared.base.clock import DAY
from volition_shared.kernel.protocol import Write
from volition_shared.store.mongo.store import MongoStore
from volition_shared.store.mongo.writing import Writer
from volition_shared.store.protocol import Checkpoint, Lane, SavedEntry, append_one

pytestmark = pytest.mark.servers
LANE = Lane("belief", 0)


@pytest.fixture
async def store(mongo_url, unique):
    opened = await MongoStore.open(mongo_url, unique)
    yield opened
    await opened.close()


@pytest.fixture
def database(mongo_url, unique):
    with MongoClient(mongo_url) as client:
        yield client[unique]


def belief(key, doc=None, agent="a"):
    return Write("beliefs", "t", agent, key, doc)


async def put(store, number, writes=(), logs=(), removed=()):
    await store.write_behind(LANE, Checkpoint(number, b""), writes, logs, removed)


@asynccontextmanager
async def frozen_writer(store, number, writes, logs=(), *, dies=False):
    """It has found itself current, and wakes to write when the block ends."""
    asleep, wake, write = asyncio.Event(), asyncio.Event(), Writer._write

    async def slowly(self, collection, some, lane, at, *, log):
        if at == number:
            asleep.set()
            await wake.wait()
        await write(self, collection, some, lane, at, log=log)
        if at == number and dies:
            raise ProcessLookupError

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Writer, "_write", slowly)
        writing = asyncio.create_task(put(store, number, writes, logs))
        await asleep.wait()
        yield
        wake.set()
        [outcome] = await asyncio.gather(writing, return_exceptions=True)
        assert isinstance(outcome, ProcessLookupError) if dies else outcome is None


async def test_a_writer_frozen_in_the_middle_neither_overwrites_nor_resurrects(store):
    stale = [belief("kept", {"v": 4}), belief("gone", {"v": 4}), belief("k", {"v": 4}, "removed")]
    async with frozen_writer(store, 4, stale, [belief("log", {}, "removed")]):
        current = [belief("kept", {"v": 5}), belief("gone")]
        await put(store, 5, current, removed=[("beliefs", "t", "removed")])
    assert await store.find("beliefs", "t", None) == [belief("kept", {"v": 5})]
    assert (await store.checkpoint(LANE)).number == 5


async def test_what_a_stale_writer_puts_back_before_it_dies_is_never_loaded(store):
    async with frozen_writer(store, 4, [belief("k", {})], dies=True):
        await put(store, 5, removed=[("beliefs", "t", "a")])
    assert [page async for page in store.load(LANE, ["beliefs"])] == []


async def test_the_checkpoint_stays_behind_when_a_write_fails(store):
    await put(store, 1)
    async with frozen_writer(store, 2, [belief("k", {})], dies=True):
        pass
    assert (await store.checkpoint(LANE)).number == 1


async def test_tombstones_stubs_and_unused_parts_go_after_a_days_grace(store, database):
    large = {"text": "x" * 9 * 2**20}
    await append_one(store, LANE, 1, b"")
    await store.trim(LANE, 2)
    await put(store, 1, [belief("gone", large), belief("kept", large)])
    await put(store, 2, [belief("gone")], removed=[("goals", "t", "b")])

    def sizes():
        names = ("beliefs", "journal", "removals", "parts")
        return [database[name].count_documents({}) for name in names]

    await store.sweep(10 * DAY)
    await store.sweep(11 * DAY - 1)
    assert sizes() == [2, 1, 1, 4]
    await store.sweep(11 * DAY + 1)
    assert sizes() == [1, 0, 0, 2]
    assert await store.find("beliefs", "t", "a") == [belief("kept", large)]


async def test_an_operator_can_query_a_document_even_if_part_of_it_is_awkward(store, database):
    doc = {"subject": "host:web1", "value": {"load": 0.5, "bytes": 2**64}}
    await put(store, 1, [belief("k", doc)])
    query = {"_id": {"$regex": "^t a "}, "subject": "host:web1", "value.load": {"$lt": 1}}
    assert database.beliefs.find_one(query)["value"]["bytes"]["_is"] == str(2**64)


async def test_a_page_or_a_decision_is_found_without_reading_the_rest(store, database):
    logs = [Write("decisions", "t", "a", f"{n:04d}", {"id": f"d{n}"}) for n in range(1000)]
    await put(store, 1, logs=logs)
    database.command("profile", 2)
    for options, keys in [
        ({"prefix": "050", "reverse": True, "limit": 2}, ["0509", "0508"]),
        ({"after": ("a", "0700"), "limit": 2}, ["0701", "0702"]),
        ({"where": {"id": "d900"}}, ["0900"]),
    ]:
        assert [w.key for w in await store.find("decisions", "t", "a", **options)] == keys
    reads = list(database.system.profile.find({"command.find": "decisions"}))
    assert len(reads) == 3
    assert all(read["keysExamined"] <= 3 and read["docsExamined"] <= 3 for read in reads)


async def test_committing_entries_is_one_journalled_command(store, database):
    lanes = [LANE, Lane("goal", 0)]
    await store.append([SavedEntry(lane, 1, b"") for lane in lanes])
    database.command("profile", 2)
    assert await store.append([SavedEntry(lane, 2, b"") for lane in lanes]) == 2
    [sent] = database.system.profile.find({"appName": "volition"})
    assert sent["command"]["writeConcern"] == {"w": 1, "j": True}


async def test_a_snapshot_reads_effects_before_causes_and_takes_any_lane(store):
    lanes = [Lane(name, 0) for name in ("learning", "goal", "belief", "perception", "intake")]
    await store.append([SavedEntry(lane, 1, b"") for lane in lanes])
    assert [item.lane async for item in store.snapshot()] == lanes


async def test_a_snapshot_holds_the_journal_and_cuts_every_lane_at_one_instant(store):
    lanes = [LANE, Lane("perception", 0)]
    for lane in lanes:
        await append_one(store, lane, 1, b"")
    await put(store, 0)
    async with aclosing(store.snapshot()) as items:
        await anext(items)
        await put(store, 1)
        await store.trim(LANE, 2)
        assert await anext(items) == SavedEntry(LANE, 1, b"")
        for lane in lanes:
            await append_one(store, lane, 2, b"")
        assert [item async for item in items] == [SavedEntry(lanes[1], 1, b"")]
    await store.trim(LANE, 2)
    assert [number async for number, _ in store.entries(LANE, 0)] == [2]
