"""Crashes, lost messages and stale owners: one test for each way in which a plain log fails."""

import asyncio
from collections import Counter

import pytest
from pymongo.errors import BulkWriteError

from tests.support.memory_store import MemoryStore
from tests.support.relay import Relay
from tests.support.rig import abouts, published, relaying, send, until
from volition.runtime.system import wall_clock
from volition_contracts.ring.feedback import JobDone
from volition_contracts.ring.intake import Letter, Observe
from volition_shared.base.errors import UnavailableError
from volition_shared.bus.local import INTAKE, LocalBus
from volition_shared.bus.protocol import Message
from volition_shared.host.journal import log, write_behind
from volition_shared.host.journal.commits import Commits
from volition_shared.host.journal.context import HostContext
from volition_shared.host.journal.entry import Entry, LanePosition
from volition_shared.host.journal.fault_points import FaultPoint
from volition_shared.host.journal.lanes import PERCEPTION, Layout, partition_of
from volition_shared.host.worker import supervisor as owner
from volition_shared.host.worker.chunks import wrap
from volition_shared.kernel.protocol import RING, Changes, Write
from volition_shared.store.mongo import writing as mongo_writing
from volition_shared.store.opening import open_store
from volition_shared.store.protocol import (
    Checkpoint,
    FencedError,
    Lane,
    StoreUnavailableError,
    append_one,
)

KINDS = ("goal.activated", "action.requested", "action.succeeded")


async def send_all(runtime, numbers):
    await send(runtime, *({"n": n, "lap": True, "job": True} for n in numbers))


async def assert_each_once(runtime, count):
    expected = list(range(1, count + 1))
    assert await abouts(runtime, "goal.activated", count) == expected
    assert await abouts(runtime, "action.requested", count) == expected
    assert sorted(await abouts(runtime, "action.succeeded", count)) == expected


async def journal(runtime, lane):
    return [number async for number, _ in runtime.host.store.entries(lane, 0)]


@pytest.mark.parametrize("point", [p for p in FaultPoint if p != FaultPoint.BEFORE_JOB_RESULT])
async def test_losing_all_memory_at_a_fault_point_loses_and_repeats_nothing(settings, point):
    passed = Counter()

    def reach(service, here):
        if here == point:
            passed[service] += 1
            if passed[service] in (1, 3):
                raise StoreUnavailableError(f"crash at {here}")

    async with relaying(settings, reach=reach) as runtime:
        for first in (1, 4, 7):
            await send_all(runtime, range(first, first + 3))
            await abouts(runtime, "goal.activated", first + 2)
        await until(lambda: passed["intention"] > 1, "the point to be passed again")
        await assert_each_once(runtime, 9)
    if settings.nats_url:
        heard = await published(settings.nats_url, settings.prefix)
        assert sorted(each["id"] for each in heard) == sorted(
            f"t-a-{kind}-{n}" for kind in KINDS for n in range(1, 10)
        )


async def test_a_committed_entry_is_published_unchanged_before_any_new_input(embedded):
    heard, crashes = [], [FaultPoint.AFTER_DECISIONS, FaultPoint.AFTER_COMMIT]

    def reach(service, point):
        if service == "goal" and crashes and point == crashes[-1]:
            raise StoreUnavailableError(crashes.pop())

    async with (
        relaying(embedded, reach=reach) as runtime,
        runtime.host.bus.listen("decision.>", heard.append),
    ):
        await send(runtime, {"n": 1})
        await until(lambda: len(crashes) < 2)
        await send(runtime, {"n": 2})
        await abouts(runtime, "goal.activated", 2)
    assert len(heard) == 3
    assert heard[0] == heard[1] != heard[2]


async def test_a_clean_restart_publishes_nothing_again(embedded, monkeypatch):
    async with relaying(embedded) as runtime:
        await send_all(runtime, [1])
        await assert_each_once(runtime, 1)
    stored, store = [], LocalBus.store

    async def watched(bus, messages):
        stored.extend(m.headers["Nats-Msg-Id"] for m in messages if m.subject.startswith("decis"))
        await store(bus, messages)

    monkeypatch.setattr(LocalBus, "store", watched)
    async with relaying(embedded) as runtime:
        await send(runtime, {"n": 2})
        await abouts(runtime, "goal.activated", 2)
    assert stored == ["t-a-goal.activated-2"]


async def test_a_frame_waits_for_its_decisions_so_that_causes_come_first(embedded, monkeypatch):
    refused, heard, store = [], [], LocalBus.store

    async def refusing(bus, messages):
        if messages[0].subject.endswith("goal.activated") and len(refused) < 4:
            refused.append(1)
            raise UnavailableError("not now")
        await store(bus, messages)

    monkeypatch.setattr(LocalBus, "store", refusing)
    async with relaying(embedded) as runtime, runtime.host.bus.listen("decision.>", heard.append):
        await send(runtime, {"n": 1, "lap": True})
        await until(lambda: len(heard) == 2)
    assert [each.subject for each in heard] == [f"decision.t.a.{kind}" for kind in KINDS[:2]]


@pytest.mark.parametrize("fate", ["lost", "repeated", "all lost"])
@pytest.mark.usefixtures("apart")
@pytest.mark.slow
async def test_frames_and_feedback_arrive_once_whatever_the_bus_does(embedded, monkeypatch, fate):
    count, send_on, store = Counter(), LocalBus.send, LocalBus.store

    def copies(message):
        if not message.subject.startswith(("ring", "feedback")) or not message.payload:
            return [message]
        count[message.subject] += 1
        times = {"lost": count[message.subject] % 2, "repeated": 2, "all lost": 0}[fate]
        return [message] * times

    async def unreliable_send(bus, message):
        for each in copies(message):
            await send_on(bus, each)

    async def unreliable_store(bus, messages):
        await store(bus, [each for message in messages for each in copies(message)])

    monkeypatch.setattr(LocalBus, "send", unreliable_send)
    monkeypatch.setattr(LocalBus, "store", unreliable_store)
    async with relaying(embedded) as runtime:
        for number in range(1, 21):
            await send_all(runtime, [number])
        await assert_each_once(runtime, 20)


async def test_a_commit_that_seems_to_fail_but_landed_is_not_made_twice(settings):
    async with relaying(settings) as runtime:
        append, calls = runtime.host.store.append, Counter()

        async def doubtful(entries):
            written, lane = await append(entries), entries[-1].lane
            calls[lane] += 1
            if lane != INTAKE and calls[lane] % 2:
                raise StoreUnavailableError("the answer was lost")
            return written

        runtime.host.store.append = doubtful
        for number in range(1, 6):
            await send_all(runtime, [number])
        await assert_each_once(runtime, 5)


def entry(number, *writes, removed=()):
    return Entry(
        number, LanePosition(number, number).dump(), Changes([*removed], [*writes]), [], {}
    )


async def test_torn_documents_are_mended_from_the_journals_after_images():
    store, lane = MemoryStore(), Lane("goal", 0)

    def tally(agent, n):
        return Write("goal_tally", "t", agent, "inputs", n and {"n": n})

    timer = Write("goal_timers", "t", "a", "1", {"due": 5, "n": 1})
    first = entry(1, tally("a", 1), tally("b", 1), tally("c", 1), timer)
    second = entry(2, tally("a", 2), tally("b", 2), timer._replace(doc=None), removed=[("t", "c")])
    for each in (first, second):
        await append_one(store, lane, each.number, each.dump())
    torn = [*first.changes.writes, tally("a", 2)]
    await store.write_behind(lane, Checkpoint(1, first.cursor), torn, [], [])
    core = Relay("goal")
    recovered = await log.recover(store, lane, core)
    assert recovered.cursor.number == 2
    assert core._docs["goal_tally"] == {("t", agent, "inputs"): {"n": 2} for agent in "ab"}
    assert core.next_due() is None


async def test_an_owner_whose_lease_may_have_lapsed_reads_the_checkpoint_before_publishing():
    store, lane = MemoryStore(), Lane("goal", 0)
    host = HostContext(
        store, await LocalBus.open(store, wall_clock, None), Layout(1), wall_clock, Commits(store)
    )
    await log.commit(host, lane, entry(1), lambda: False)
    await store.write_behind(lane, Checkpoint(9, entry(9).cursor), [], [], [])
    with pytest.raises(FencedError, match="another owner"):
        await log.commit(host, lane, entry(2), lambda: False)


@pytest.mark.servers
async def test_two_owners_of_every_lane_at_once_lose_and_repeat_nothing(stack, monkeypatch):
    from volition.runtime import system

    monkeypatch.setattr(system, "Shared", lambda store, name, count, _: system.Sole(count))
    async with relaying(stack) as one, relaying(stack) as two:
        for number in range(1, 16):
            await send_all(one if number % 2 else two, [number])
        await assert_each_once(one, 15)
    assert len(await published(stack.nats_url, stack.prefix)) == 45


async def test_a_letter_whose_parts_straddle_a_restart_arrives_whole_and_once(settings):
    parts = list(wrap(Letter("t", "a", Observe([{"n": "x" * 500}])), 200))
    assert len(parts) > 2
    async with relaying(settings) as runtime:
        await runtime.host.bus.store(parts[:-1])
        await send(runtime, {"n": 1})
        await abouts(runtime, "goal.activated", 1)
    async with relaying(settings) as runtime:
        await runtime.host.bus.store(parts[-1:])
        await send(runtime, {"n": 2})
        assert await abouts(runtime, "goal.activated", 3) == [1, "x" * 500, 2]


async def test_stray_messages_on_the_systems_own_subjects_change_nothing(settings):
    async with relaying(settings) as runtime:
        subjects = ("letter.t", "observe.t", "tick.goal.99", "tick.x", "feedback.goal.0")
        await runtime.host.bus.store([Message(each, b'{"seq": 1}') for each in subjects])
        await runtime.host.bus.send(Message("ring.goal.0", b"{}"))
        await send_all(runtime, [1])
        await assert_each_once(runtime, 1)


async def test_a_job_that_a_restart_cut_off_is_found_again(settings, monkeypatch):
    monkeypatch.setattr("volition.runtime.system.JOBS_FINISH_WITHIN", 0)
    begun = asyncio.Event()

    async def hanging(job):
        begun.set()
        await asyncio.Event().wait()

    async with relaying(settings, runner=hanging) as runtime:
        await send_all(runtime, [1])
        await begun.wait()
    async with relaying(settings) as runtime:
        await assert_each_once(runtime, 1)


async def test_a_job_that_is_running_may_finish_while_its_process_drains(settings):
    begun = asyncio.Event()

    async def slow(job):
        begun.set()
        await until(lambda: not runtime.replicas["intention"].partitions)
        return JobDone(job.id, "ok", "finished while draining")

    async with relaying(settings, runner=slow) as runtime:
        await send(runtime, {"n": 1, "job": True})
        await begun.wait()
    async with relaying(settings) as runtime:
        assert await abouts(runtime, "action.succeeded", 1) == ["finished while draining"]


async def test_the_journal_is_trimmed_but_never_past_what_a_receiver_lacks(embedded):
    partition = partition_of("t", "a", 2)
    async with relaying(embedded, *RING[:3]) as runtime:
        for number in range(1, 6):
            await send_all(runtime, [number])

            async def committed(number=number):
                return (
                    await log.committed(runtime.host.store, Lane("goal", partition))
                ).number >= number

            await until(committed)

        async def trimmed(*lanes):
            return all([len(await journal(runtime, lane)) <= 1 for lane in lanes])

        await until(lambda: trimmed(PERCEPTION, INTAKE, Lane("belief", partition)))
        assert await journal(runtime, Lane("goal", partition)) == [1, 2, 3, 4, 5]
    async with relaying(embedded) as runtime:
        await assert_each_once(runtime, 5)
        await until(lambda: trimmed(*Layout(2).lanes))


async def test_a_lane_stops_taking_input_while_its_documents_cannot_be_written(
    embedded, monkeypatch
):
    monkeypatch.setattr(write_behind, "MOST_BYTES", 100)
    monkeypatch.setattr(owner, "HELD_UP_AFTER", 0)
    async with relaying(embedded) as runtime:
        store, tries = runtime.host.store, []
        working, broken = store.write_behind, True

        async def failing(lane, *rest):
            tries.append(lane)
            if broken:
                raise StoreUnavailableError("full")
            await working(lane, *rest)

        store.write_behind = failing
        await send(runtime, {"n": 1})
        await until(lambda: tries.count(PERCEPTION))
        await send(runtime, {"n": 2})
        await until(lambda: tries.count(PERCEPTION) > 3)
        assert await journal(runtime, PERCEPTION) == [1]
        assert "perception.0 has been held up" in " ".join(await runtime.faults())
        broken = False
        assert await abouts(runtime, "goal.activated", 2) == [1, 2]


@pytest.mark.servers
async def test_writing_behind_again_does_not_send_mongodb_what_it_already_holds(stack, monkeypatch):
    refused, ignoring = [], mongo_writing._ignoring_duplicates

    async def counted(bulk):
        async def watched():
            try:
                await bulk
            except BulkWriteError as error:
                refused.extend(error.details["writeErrors"])
                raise

        await ignoring(watched())

    monkeypatch.setattr(mongo_writing, "_ignoring_duplicates", counted)
    store, lane = await open_store(stack), Lane("goal", 0)
    try:
        for count in (300, 305):
            docs, logs = (
                [Write(name, "t", "a", str(n), {"at": n}) for n in range(count)]
                for name in ("goals", "past_goals")
            )
            await store.write_behind(lane, Checkpoint(1, b""), docs, logs, [])
        assert not refused
        for name in ("goals", "past_goals"):
            assert await store.count(name, "t", "a") == {None: 305}
    finally:
        await store.close()


@pytest.mark.slow
async def test_a_lane_whose_documents_cannot_be_written_holds_up_no_others(embedded):
    async with relaying(embedded) as runtime:
        store = runtime.host.store
        working = store.write_behind

        async def failing(lane, *rest):
            if lane.service == "belief":
                raise StoreUnavailableError("refused")
            await working(lane, *rest)

        store.write_behind = failing
        for number in (1, 2):
            await send(runtime, {"n": number})
            assert len(await abouts(runtime, "goal.activated", number)) == number
        store.write_behind = working
