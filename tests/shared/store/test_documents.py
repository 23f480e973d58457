"""What documents do, in every store."""

import json
import random
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import reduce

import pytest

from volition_shared.kernel.protocol import Write
from volition_shared.store.protocol import Checkpoint, Lane

LANE = Lane("belief", 0)
AWKWARD = [
    2**63,
    -(2**63) - 1,
    2**40,
    10**400,
    1.0,
    -0.0,
    1e308,
    0.1 + 0.2,
    float("inf"),
    True,
    None,
    "",
    "nul\x00inside",
    "lone \ud800 and a pair apart \ud83d\ude00 \\u0041 é",
    "$set",
    "😀]",
    date(2026, 1, 5),
    datetime(2026, 1, 5, 9, 0, 0, 123456, tzinfo=UTC),
    Decimal("1.10"),
    {"nul\x00": 1, "\udfff": 2},
    {"a.b": 1, "": 2},
    {"$gt": ""},
    {"$ref": "x", "$id": 1},
    {"_as": "integer", "_is": "5"},
    {"z": 1, "a": [[], {}]},
    reduce(lambda inner, _: [inner], range(150), 2**70),
    reduce(lambda inner, _: {"$": inner}, range(70), 1),
]


def doc(key, body=None, agent="a", tenant="t", collection="beliefs"):
    return Write(collection, tenant, agent, key, body)


async def put(store, number, writes=(), logs=(), removed=(), lane=LANE):
    await store.write_behind(lane, Checkpoint(number, b"%d" % number), writes, logs, removed)


async def loaded(store, lane=LANE):
    return sorted([it async for page in store.load(lane, ["beliefs", "goals"]) for it in page])


async def test_every_value_comes_back_as_it_was_with_its_type(store):
    bodies = [{"value": value, "n": 1} for value in AWKWARD]
    bodies += [{}, {"_id": 1, "_deleted": 0, "_parts": "x", "n": 1}, {"$set": {"a": 1}}]
    writes = [doc(f"{index:02d}", body) for index, body in enumerate(bodies)]
    logs = [write._replace(collection="history") for write in writes]
    await put(store, 1, writes, logs)
    assert repr(await loaded(store)) == repr(writes)
    assert repr(await store.find("history", "t", "a")) == repr(logs)
    for write in writes:
        assert repr(await store.get(*write[:4])) == repr(write)
        assert await store.swap("space", "t", write.key, 0, write.doc)
        assert repr((await store.read("space", "t", write.key)).doc) == repr(write.doc)


async def test_a_document_over_16_mib_is_kept_and_can_be_searched_for(store):
    large = doc("k", {"reason": "too large", "payload": "x" * 17 * 2**20})
    await put(store, 1, [large])
    assert await store.find("beliefs", "t", "a", where={"reason": "too large"}) == [large]


async def test_a_stored_document_shares_nothing_with_its_writer_or_reader(store):
    body = {"items": [1]}
    await put(store, 1, [doc("k", body)])
    body["items"].append(2)
    (await store.get("beliefs", "t", "a", "k")).doc["items"].append(3)
    assert await loaded(store) == [doc("k", {"items": [1]})]


async def test_a_lane_loads_its_own_latest_documents_without_the_deleted(store):
    assert await store.checkpoint(LANE) is None
    await put(store, 1, [doc("kept", {"v": 1}), doc("gone", {"v": 1})])
    await put(store, 2, [doc("kept", {"v": 2}), doc("kept", {"v": 3}), doc("gone"), doc("never")])
    await put(store, 1, [doc("k", {}, agent="b")], lane=Lane("belief", 1))
    assert await loaded(store) == [doc("kept", {"v": 3})]
    assert await store.get("beliefs", "t", "a", "gone") is None
    assert await store.get_many("beliefs", "t", "a", ["kept", "gone", "k"]) == await loaded(store)
    assert await store.count("beliefs", "t", "a") == {None: 1}
    assert await store.checkpoint(LANE) == Checkpoint(2, b"2")


async def test_more_documents_than_a_page_are_all_written_and_loaded(store):
    writes = [doc(f"{index:05d}", {"v": index}) for index in range(5100)]
    await put(store, 1, writes)
    assert await loaded(store) == writes


async def test_a_stale_writer_neither_overwrites_nor_resurrects_nor_removes(store):
    await put(store, 5, [doc("kept", {"v": 5}), doc("gone")], removed=[("beliefs", "t", "b")])
    stale = [doc("kept", {"v": 4}), doc("gone", {"v": 4}), doc("k", {"v": 4}, agent="b")]
    await put(store, 4, stale, removed=[("beliefs", "t", "a")])
    assert await loaded(store) == [doc("kept", {"v": 5})]
    assert await store.checkpoint(LANE) == Checkpoint(5, b"5")


async def test_a_repeat_in_a_log_is_ignored_and_the_rest_are_kept(store):
    await put(store, 1, logs=[doc("1", {"v": "first"})])
    await put(store, 2, logs=[doc("1", {"v": "again"}), doc("2", {"v": "new"})])
    assert [w.doc["v"] for w in await store.find("beliefs", "t", "a")] == ["first", "new"]
    await store.expire("beliefs", "t", "a", ["1", "absent"])
    assert [w.key for w in await store.find("beliefs", "t", "a")] == ["2"]


async def test_removal_takes_one_agent_and_comes_before_the_writes_even_when_repeated(store):
    others = [doc("k", {}, agent="a-b"), doc("k", {}, tenant="u")]
    await put(store, 1, [doc("old", {}), *others], [doc("log", {})])
    for _ in range(2):
        await put(store, 2, [doc("new", {})], removed=[("beliefs", "t", "a")])
    assert await loaded(store) == [doc("new", {}), *others]


async def test_find_agrees_with_sorting_and_filtering_whatever_the_keys_hold(store):
    chance = random.Random(1)

    def text(longest):
        letters = "a-! .*%\x00\x01\n\x1fé\ud7ff\ud800\udfff\ue000\U0010ffff"
        return "".join(chance.choices(letters, k=chance.randint(0, longest)))

    names = ["a", "a-b", "a b", "a!", "", "\ud800"]
    places = sorted({(chance.choice(names), chance.choice(names), text(3)) for _ in range(1500)})
    await put(store, 1, logs=[Write("history", *place, {}) for place in places])
    assert await store.tenants() == sorted(names)
    for _ in range(200):
        tenant, agent, prefix = chance.choice(names), chance.choice([None, None, *names]), text(1)
        after = chance.choice([None, chance.choice(places)[1:]])
        reverse, limit = chance.random() < 0.5, chance.choice([0, 3, 1000])
        expected = [
            place
            for place in sorted(places, reverse=reverse)
            if place[0] == tenant and agent in (None, place[1]) and place[2].startswith(prefix)
            if after is None or (place[1:] < after if reverse else place[1:] > after)
        ]
        found = await store.find(
            "history", tenant, agent, prefix=prefix, after=after, limit=limit, reverse=reverse
        )
        assert [write[1:4] for write in found] == expected[:limit]


async def test_where_tests_for_the_very_value_which_is_never_an_operator(store):
    values = ["x", "x\x00y", "é\n", "\ud800", "1", 1, True, 0, False, 2**70, None, '["x"]']
    bodies = [{"id": value} for value in [*values, ["x"], [None], {"$ne": 1}]]
    await put(store, 1, logs=[doc(json.dumps(b), b, collection="decisions") for b in bodies])
    for value in [*values, {"$ne": 1}]:
        found = await store.find("decisions", "t", "a", where={"id": value, "absent": None})
        assert repr([write.doc for write in found]) == repr([{"id": value}])
    assert await store.find("decisions", "u", None, where={"id": "x"}) == []
    for name in ("$where", "a.b", "a') OR ('1", "_lane"):
        with pytest.raises(ValueError, match="not the name of a field"):
            await store.find("decisions", "t", "a", where={name: 1})


async def test_count_groups_by_a_field_within_a_tenant(store):
    active = {"status": "active"}
    writes = [doc("1", active), doc("2", {}), doc("3", active, "b"), doc("4", active, tenant="u")]
    await put(store, 1, writes)
    assert await store.count("beliefs", "t", None, "status") == {"active": 2, None: 1}
    assert await store.count("beliefs", "t", "b") == {None: 1}
    assert await store.count("goals", "t", None) == {}
    await put(store, 2, [doc("4", tenant="u")])
    assert await store.tenants() == ["t"]
