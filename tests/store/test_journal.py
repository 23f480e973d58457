"""What the journal does, in every store."""

import asyncio
import random

import pytest

from volition_shared.store.opening import open_store
from volition_shared.store.protocol import FencedError, Lane

LANE = Lane("belief", 1)


async def read(store, after=0, lane=LANE):
    return [item async for item in store.entries(lane, after)]


async def test_entries_come_back_in_order_past_a_number_and_lanes_keep_apart(store):
    for number in range(1, 41):
        await store.append(LANE, number, bytes([number]))
    await store.append(Lane("belief", 10), 1, b"other")
    await store.append(Lane("goal", 1), 1, b"")
    assert await read(store, 3) == [(number, bytes([number])) for number in range(4, 41)]
    assert await read(store, lane=Lane("goal", 1)) == [(1, b"")]


async def test_of_many_owners_one_gets_a_number_and_the_rest_are_fenced(store):
    tries = [store.append(LANE, 1, bytes([owner])) for owner in range(8)]
    outcomes = await asyncio.gather(*tries, return_exceptions=True)
    assert sum(isinstance(outcome, FencedError) for outcome in outcomes) == 7
    assert await read(store) == [(1, bytes([outcomes.index(None)]))]


async def test_an_entry_over_16_mib_is_whole_and_a_fenced_one_leaves_it_alone(store):
    entry = random.Random(0).randbytes(17 * 2**20)
    await store.append(LANE, 1, entry)
    with pytest.raises(FencedError):
        await store.append(LANE, 1, entry[::-1])
    assert await read(store) == [(1, entry)]
    await store.trim(LANE, 2)
    assert await read(store) == []


async def test_a_trimmed_number_still_fences_and_trimming_makes_no_checkpoint(store):
    for number in range(1, 6):
        await store.append(LANE, number, b"kept")
    await store.append(Lane("belief", 10), 1, b"other")
    await store.trim(LANE, 4)
    await store.trim(LANE, 2)
    for number in (1, 3):
        with pytest.raises(FencedError):
            await store.append(LANE, number, b"stale")
    assert await read(store) == [(4, b"kept"), (5, b"kept")]
    assert await read(store, lane=Lane("belief", 10)) == [(1, b"other")]
    assert await store.checkpoint(LANE) is None


async def test_an_owner_that_slept_through_a_handover_and_a_trim_is_fenced(settings):
    old, new = [await open_store(settings, exclusive=False) for _ in range(2)]
    for number in range(1, 7):
        await (old if number < 3 else new).append(LANE, number, b"true")
    await new.trim(LANE, 6)
    with pytest.raises(FencedError):
        await old.append(LANE, 3, b"stale")
    assert await read(old) == [(6, b"true")]
    await old.close()
    await new.close()
