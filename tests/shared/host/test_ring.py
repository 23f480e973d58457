"""The host loop when nothing fails."""

import asyncio
import math

import pytest

from tests.support.rig import abouts, logged, published, relaying, send, until
from volition_contracts.ring.commands import Control
from volition_contracts.ring.feedback import JobDone
from volition_contracts.ring.intake import Letter, Observe
from volition_shared.base.errors import UnavailableError
from volition_shared.host.journal.encoding import decode
from volition_shared.host.journal.lanes import Layout, partition_of
from volition_shared.host.journal.log import committed
from volition_shared.host.worker.chunks import wrap
from volition_shared.kernel.protocol import Question, UnanswerableError


async def test_inputs_feedback_and_jobs_each_go_round_once_and_in_order(settings):
    async with relaying(settings) as runtime:
        for start in range(0, 300, 20):
            for agent in "abc":
                items = [{"n": n, "lap": True, "job": True} for n in range(start + 1, start + 21)]
                await send(runtime, *items, agent=agent)
        for agent in "abc":
            numbers = list(range(1, 301))
            assert await abouts(runtime, "goal.activated", 300, agent=agent) == numbers
            assert await abouts(runtime, "action.requested", 300, agent=agent) == numbers
            assert sorted(await abouts(runtime, "action.succeeded", 300, agent=agent)) == numbers


def test_an_agents_partition_never_changes():
    assert [partition_of("default", name, 1024) for name in ("oncall", "sales")] == [395, 757]


async def test_the_number_of_partitions_is_that_of_the_first_start(embedded, caplog):
    async with relaying(embedded):
        pass
    async with relaying(embedded.model_copy(update={"partitions": 7})) as runtime:
        assert runtime.host.layout.partitions == 2
    assert "ignoring the setting 7" in caplog.text


async def test_timers_fire_in_order_with_no_input_and_are_stamped_with_their_due_time(settings):
    async with relaying(settings) as runtime:
        items = [{"n": 1, "after": 400_000}, {"n": 2, "after": 200_000}]
        await runtime.context.port.submit([Letter("t", "a", Observe(items))])
        assert await abouts(runtime, "goal.overdue", 2) == [2, 1]
        began = (await logged(runtime, "goal.activated"))[0]["at"]
        fired = [each["at"] - began for each in await logged(runtime, "goal.overdue")]
        assert fired == [200_000, 400_000]


async def test_a_tick_reaches_only_the_partition_and_services_that_need_it(embedded):
    async with relaying(embedded) as runtime:
        await send(runtime, {"n": 1, "after": 100_000}, {"n": 2, "after": 3_600_000_000})
        await abouts(runtime, "goal.overdue", 1)

        async def numbers():
            return {
                lane: (await committed(runtime.host.store, lane)).number for lane in Layout(2).lanes
            }

        other = 1 - partition_of("t", "a", 2)
        before = await numbers()
        assert not any(
            n for lane, n in before.items() if lane[1] == other and lane[0] != "perception"
        )

        async def rests():
            first = await numbers()
            await asyncio.sleep(1)
            return first == await numbers()

        await until(rests, "an idle ring to stop committing")


@pytest.mark.slow
async def test_what_no_message_can_hold_goes_round_whole(settings):
    huge = "é" * 1_500_000
    async with relaying(settings) as runtime:
        await send(runtime, {"n": huge, "lap": True, "job": True}, {"n": 2, "lap": True})
        assert await abouts(runtime, "action.requested", 2) == [huge, 2]
        assert await abouts(runtime, "action.succeeded", 1) == [huge]
    if settings.nats_url:
        first = (await published(settings.nats_url, settings.prefix))[0]
        assert first["data"] == {"summary": "goal.activated", "because": [], "truncated": True}


def test_a_large_request_goes_in_numbered_parts_with_an_end_mark():
    items = [{"n": n} for n in range(500)]
    whole = Observe(items, [f"f:{n}" for n in range(500)], digest="d")
    parts = [decode(each.payload)["body"] for each in wrap(Letter("t", "a", whole), 2000)]
    assert [part["part"] for part in parts] == list(range(len(parts)))
    assert [part["more"] for part in parts] == [True] * (len(parts) - 1) + [False]
    assert {(part["batch"], part["digest"]) for part in parts} == {(parts[0]["batch"], "d")}
    assert [item for part in parts for item in part["items"]] == items
    assert [origin for part in parts for origin in part["origins"]] == whole.origins


def test_a_letter_keeps_what_perception_must_refuse():
    deep: list = []
    for _ in range(400):
        deep = [deep]
    [message] = wrap(Letter("t", "a", Observe([math.nan, "\ud800", deep])), 100_000)
    nan, surrogate, nested = decode(message.payload)["body"]["items"]
    assert math.isnan(nan) and surrogate == "\ud800" and nested == deep


async def test_a_question_reaches_the_owner_of_the_agent(settings):
    async with relaying(settings, "perception", "belief") as runtime:
        ask = runtime.context.port.ask
        await send(runtime, {}, {})

        async def counted():
            try:
                return await ask("belief", Question("inputs", "t", "a", 0)) == 2
            except UnanswerableError:
                return False

        await until(counted)
        with pytest.raises(UnanswerableError, match="no agent b"):
            await ask("belief", Question("inputs", "t", "b", 0))
        if settings.nats_url:
            with pytest.raises(UnavailableError, match="goal service"):
                await ask("goal", Question("inputs", "t", "a", 0))


@pytest.mark.parametrize("service", ["perception", "goal"])
async def test_an_input_that_breaks_a_core_is_reported_and_those_behind_it_go_on(embedded, service):
    async with relaying(embedded) as runtime:
        await send(runtime, {"n": 1}, {"n": 2, "poison": service}, {"n": 3})
        assert await abouts(runtime, "goal.activated", 2) == [1, 3]
        [error] = await logged(runtime, "error")
        assert "ZeroDivisionError" in error["data"]["detail"]
        assert "poison" in error["data"]["input"]


@pytest.mark.usefixtures("apart")
async def test_a_moment_or_letter_that_breaks_its_contract_is_reported_and_blocks_nothing(embedded):
    async with relaying(embedded) as runtime:
        await send(runtime, {"n": 1}, {"n": 2, "garble": "belief"}, {"n": 3, "lap": True})
        await abouts(runtime, "action.requested", 1)
        assert await abouts(runtime, "goal.activated", 2) == [1, 3]
        details = [each["data"]["detail"] for each in await logged(runtime, "error")]
        assert len(details) == 2 and all("breaks its contract" in each for each in details)


async def test_slow_work_holds_up_neither_the_ring_nor_another_tenant(embedded):
    release, running = asyncio.Event(), []

    async def runner(job):
        running.append(job.tenant)
        if job.tenant == "t":
            await release.wait()
        return JobDone(job.id, "ok", job.payload["n"])

    async with relaying(embedded, runner=runner, at_once=3) as runtime:
        await send(runtime, *({"n": n, "job": True, "lap": True} for n in range(1, 11)))
        await abouts(runtime, "action.requested", 10)
        await send(runtime, {"n": 1, "job": True}, tenant="u")
        await abouts(runtime, "action.succeeded", 1, tenant="u")
        assert running.count("t") == 3
        release.set()
        await abouts(runtime, "action.succeeded", 10)


async def test_a_runner_that_raises_ends_its_job_as_cut_off(embedded):
    async def runner(job):
        raise KeyError("surprise")

    async with relaying(embedded, runner=runner) as runtime:
        await send(runtime, {"n": 1, "job": True})
        assert await abouts(runtime, "action.succeeded", 1) == ["cut_off"]


async def test_a_removed_agent_leaves_no_document_and_no_register(settings):
    async with relaying(settings) as runtime:
        store = runtime.host.store
        for agent in "ab":
            await store.swap("claims", "t", agent, 0, {"agent": agent})
            await send(runtime, {"n": 1}, agent=agent)
            await abouts(runtime, "goal.activated", 1, agent=agent)
        await runtime.context.port.submit([Letter("t", "a", Control("remove"))])

        async def gone():
            names = ("decisions", "perception_tally", "goal_tally")
            return not any([await store.find(name, "t", "a") for name in names])

        await until(gone)
        assert [key for _, key, _ in await store.registers("claims", "t")] == ["b"]
        assert len(await logged(runtime, "goal.activated", agent="b")) == 1
