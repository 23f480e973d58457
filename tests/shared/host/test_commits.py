"""Lanes of one process share a write, and none gets ahead of its causes."""

import asyncio
import math

import pytest

from tests.support.memory_store import MemoryStore
from tests.support.rig import abouts, relaying, send, until
from volition.runtime import system
from volition_shared.bus.local import INTAKE
from volition_shared.host.cluster.leases import Sole
from volition_shared.host.fairness import turn
from volition_shared.host.journal.commits import Commits
from volition_shared.host.worker import intake
from volition_shared.host.worker.loop import LaneWorker
from volition_shared.store.protocol import (
    FencedError,
    Lane,
    SavedEntry,
    StoreUnavailableError,
    append_one,
)

BELIEF, GOAL, INTENTION = (Lane(name, 0) for name in ("belief", "goal", "intention"))
OTHER = Lane("belief", 1)


async def numbers(store, lane):
    return [number async for number, _ in store.entries(lane, 0)]


def watch(store, before=lambda services: None):
    """The services of each write of the ring's lanes. `before` may make one fail."""
    writes, append = [], store.append

    async def watched(entries):
        if entries[0].lane != INTAKE:
            writes.append([entry.lane.service for entry in entries])
            before(writes[-1])
        return await append(entries)

    store.append = watched
    return writes


async def test_a_fenced_entry_takes_its_effects_with_it_and_no_others():
    store = MemoryStore()
    await append_one(store, BELIEF, 1, b"another owner's")
    commits = Commits(store)
    cause = commits.submit(SavedEntry(BELIEF, 1, b""))
    effect = commits.submit(SavedEntry(GOAL, 1, b""), [cause])
    further = commits.submit(SavedEntry(INTENTION, 1, b""), [effect])
    await commits.submit(SavedEntry(OTHER, 1, b"")).done()
    late = commits.submit(SavedEntry(GOAL, 1, b""), [cause])
    for commit in (cause, effect, further, late):
        with pytest.raises(FencedError):
            await commit.done()
    assert [await numbers(store, lane) for lane in (GOAL, INTENTION, OTHER)] == [[], [], [1]]


async def test_a_commit_lets_go_of_its_entry_once_that_is_written():
    commit = Commits(MemoryStore()).submit(SavedEntry(BELIEF, 1, b"large"))
    await commit.done()
    assert commit.entry.entry == b""


async def test_an_effect_is_not_written_behind_a_write_that_then_fails():
    store, begun, fail = MemoryStore(), asyncio.Event(), asyncio.Event()
    append, commits = store.append, Commits(store)

    async def failing(_):
        store.append = append
        begun.set()
        await fail.wait()
        raise StoreUnavailableError("away")

    store.append = failing
    cause = commits.submit(SavedEntry(BELIEF, 1, b""))
    await begun.wait()
    effect = commits.submit(SavedEntry(GOAL, 1, b""), [cause])
    fail.set()
    with pytest.raises(FencedError, match=r"belief\.0 could not commit"):
        await effect.done()
    assert await numbers(store, GOAL) == []


async def test_a_write_reaches_as_far_as_the_first_service_that_decides(settings, monkeypatch):
    # On a busy machine a step would pause midway, and miss the write.
    monkeypatch.setattr(turn, "LONGEST", math.inf)
    monkeypatch.setattr(intake, "LONGEST", math.inf)
    shared = [["perception", "belief", "goal"], ["intention", "learning"]]
    async with relaying(settings) as runtime:
        writes = watch(runtime.host.store)
        # A lane that is busy just then, as when it has only just started, misses the write too.
        for number in range(1, 6):
            writes.clear()
            await send(runtime, {"n": number})
            await abouts(runtime, "goal.activated", number)
            if (lap := list(writes)) == shared:
                break
    assert lap == shared


async def test_nothing_is_published_on_a_frame_whose_write_failed(embedded):
    heard, heard_at_each_try = [], []

    def failing(services):
        if "goal" in services:
            heard_at_each_try.append(len(heard))
            if len(heard_at_each_try) < 3:
                raise StoreUnavailableError("away")

    async with relaying(embedded) as runtime, runtime.host.bus.listen("decision.>", heard.append):
        watch(runtime.host.store, failing)
        await send(runtime, {"n": 1})
        assert await abouts(runtime, "goal.activated", 1) == [1]
    assert (heard_at_each_try, len(heard)) == ([0, 0, 0], 1)


@pytest.mark.servers
async def test_a_successor_learns_of_a_frame_that_a_lapsed_neighbour_took(stack, monkeypatch):
    class Lapsed(Sole):
        def holds(self, partition):
            return False

    async def unasked(_):
        """A successor's own hail would come before the frame, and so be no help."""

    stepped, step = set(), LaneWorker._step

    async def watched(worker, receiver):
        stepped.add((worker._host.store, worker._lane))
        await step(worker, receiver)

    monkeypatch.setattr(LaneWorker, "resync", unasked)
    monkeypatch.setattr(LaneWorker, "_step", watched)
    monkeypatch.setattr(system, "Shared", lambda store, name, count, _: Lapsed(count))
    async with relaying(stack) as stale, relaying(stack, "belief") as successor:
        lane = successor.host.layout.lane_of("belief", "t", "a")
        await send(stale, {"n": 1})
        await until(lambda: (successor.host.store, lane) in stepped, "the frame", 30)
        assert await abouts(stale, "goal.activated", 1) == [1]
