"""Overload gives refusals and lag, and one tenant's flood stays its own."""

import nats
import pytest

from tests.support.rig import abouts, plain_client, relaying, send, until
from volition_contracts.ring.commands import Control
from volition_contracts.ring.intake import Letter
from volition_shared.base.errors import OverloadedError, UnavailableError
from volition_shared.bus.local import LocalBus
from volition_shared.bus.nats import streams
from volition_shared.host.worker import frames, intake


async def accepted(runtime, *items, **whose):
    try:
        await send(runtime, *items, **whose)
    except OverloadedError:
        return False
    return True


async def test_a_flood_is_refused_for_its_tenant_alone_until_the_ring_catches_up(settings):
    settings = settings.model_copy(update={"intake_limit": 50})
    async with relaying(settings, "perception", "belief") as runtime:
        await send(runtime, *({"n": n} for n in range(50)))
        with pytest.raises(OverloadedError, match="50 or more observations waiting"):
            await send(runtime, {"n": 50})
        assert await accepted(runtime, {"n": 1}, tenant="quiet")
        await runtime.context.port.submit([Letter("t", "a", Control("pause"))])
    async with relaying(settings) as runtime:
        await send(runtime, *({"n": n} for n in range(50, 100)))
        await until(lambda: accepted(runtime, {"n": 100}))
        assert await abouts(runtime, "goal.activated", 101) == list(range(101))


async def test_in_a_crowd_the_room_that_is_left_is_for_tenants_that_have_used_none(embedded):
    async with relaying(embedded.model_copy(update={"intake_limit": 100}), "perception") as runtime:
        for tenant in "abcde":
            await send(runtime, *({"n": n} for n in range(80)), tenant=tenant)
        with pytest.raises(OverloadedError, match="all tenants together"):
            await send(runtime, {"n": 80}, tenant="a")
        assert await accepted(runtime, {"n": 1}, tenant="quiet")


async def test_the_limit_holds_while_a_service_far_down_the_ring_is_away(embedded):
    async with relaying(
        embedded.model_copy(update={"intake_limit": 5}), "perception", "belief"
    ) as runtime:
        await send(runtime, *({"n": n} for n in range(5)))
        await until(lambda: runtime.host.store.get("belief_tally", "t", "a", "inputs"))
        await runtime.context.port._backlog._look()
        assert not await accepted(runtime, {"n": 5})


async def test_large_observations_count_for_more(embedded):
    async with relaying(embedded.model_copy(update={"intake_limit": 50}), "perception") as runtime:
        await send(runtime, {"n": "x" * 60_000})
        assert not await accepted(runtime, {"n": 1})


@pytest.mark.servers
async def test_a_flood_over_nats_to_many_agents_shuts_out_only_its_own_tenant(stack, monkeypatch):
    async with relaying(stack) as runtime, plain_client(stack.nats_url) as client:
        stream, name = client.jetstream(timeout=30), streams.intake_name(stack.prefix)
        config = (await stream.stream_info(name)).config
        await stream.update_stream(config, max_msgs_per_subject=40, max_msgs=200)

        async def stored(tenant, agent="a", payload=b'{"n": 1}'):
            try:
                return await stream.publish(f"{stack.prefix}.obs.{tenant}.{agent}", payload)
            except (nats.js.errors.NoStreamResponseError, nats.js.errors.ServiceUnavailableError):
                return None

        async def closed():
            return not await stored("loud")

        await send(runtime, {"n": 1}, tenant="quiet")
        await abouts(runtime, "goal.activated", 1, tenant="quiet")
        for agent in range(40):
            assert await stored("loud", agent)
        await until(closed)
        assert not any([await stored("loud", agent) for agent in range(200)])
        await until(lambda: stored("quiet"))

        monkeypatch.setattr(streams, "KEPT", 0)
        await send(runtime, {"n": 2}, tenant="quiet")
        await until(lambda: stored("new"))
        assert await stored("loud")
        now = (await stream.stream_info(name)).config
        assert (set(now.subjects), now.max_msgs) == (set(config.subjects), 200)


@pytest.mark.servers
async def test_a_lone_tenant_may_fill_the_intake_and_nothing_stored_is_pushed_out(stack):
    async with relaying(stack, "belief") as runtime, plain_client(stack.nats_url) as client:
        stream, name = client.jetstream(timeout=30), streams.intake_name(stack.prefix)
        config = (await stream.stream_info(name)).config
        await stream.update_stream(config, max_msgs_per_subject=2, max_msgs=3)

        async def only_one():
            return ["t"]

        for agent, refusal in (("a", "per subject exceeded"), ("b", "maximum messages exceeded")):
            with pytest.raises(nats.js.errors.ServiceUnavailableError, match=refusal):
                for _ in range(3):
                    await stream.publish(f"{stack.prefix}.obs.t.{agent}", b"{}")
            await runtime.host.bus.throttle_tenants(only_one)
        state = (await stream.stream_info(name)).state
        assert (state.first_seq, state.messages) == (1, 3)


async def test_an_intake_that_refuses_feedback_does_not_hold_up_the_ring(embedded, monkeypatch):
    store, full = LocalBus.store, True

    async def refusing(bus, messages):
        if full and messages[0].subject.startswith("feedback"):
            raise UnavailableError("maximum messages exceeded")
        await store(bus, messages)

    monkeypatch.setattr(LocalBus, "store", refusing)
    async with relaying(embedded) as runtime:
        for number in range(50):
            await send(runtime, {"n": number, "lap": True})
        await abouts(runtime, "goal.activated", 50)
        full = False
        assert await abouts(runtime, "action.requested", 50) == list(range(50))


async def test_frames_past_the_buffer_are_read_from_the_journal_in_steps(embedded, monkeypatch):
    monkeypatch.setattr(frames, "_BUFFER_BYTES", 0)
    monkeypatch.setattr(frames, "STEP_BYTES", 300)
    monkeypatch.setattr(intake, "STEP_BYTES", 300)
    monkeypatch.setattr("volition_shared.host.journal.log.STEP_BYTES", 300)
    async with relaying(embedded) as runtime:
        await send(runtime, *({"n": n, "lap": True} for n in range(30)))
        assert await abouts(runtime, "action.requested", 30) == list(range(30))
