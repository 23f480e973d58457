"""Overload gives refusals and lag, and one tenant's flood stays its own."""

import pytest

from tests.support.rig import abouts, relaying, send, until
from volition_contracts.ring.commands import Control
from volition_contracts.ring.intake import Letter
from volition_shared.bus.local import LocalBus
from volition_shared.host import inlets
from volition_shared.service import OverloadedError, UnavailableError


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
        await runtime.surroundings.port.submit([Letter("t", "a", Control("pause"))])
    async with relaying(settings) as runtime:
        await send(runtime, *({"n": n} for n in range(50, 100)))
        await until(lambda: accepted(runtime, {"n": 100}))
        assert await abouts(runtime, "goal.activated", 101) == list(range(101))


async def test_the_limit_holds_while_a_service_far_down_the_ring_is_away(embedded):
    async with relaying(
        embedded.model_copy(update={"intake_limit": 5}), "perception", "belief"
    ) as runtime:
        await send(runtime, *({"n": n} for n in range(5)))
        await until(lambda: runtime.site.store.get("belief_tally", "t", "a", "inputs"))
        await runtime.surroundings.port._backlog._look()
        assert not await accepted(runtime, {"n": 5})


async def test_large_observations_count_for_more(embedded):
    async with relaying(embedded.model_copy(update={"intake_limit": 50}), "perception") as runtime:
        await send(runtime, {"n": "x" * 60_000})
        assert not await accepted(runtime, {"n": 1})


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
    monkeypatch.setattr(inlets, "_BUFFER_BYTES", 0)
    monkeypatch.setattr(inlets, "STEP_BYTES", 300)
    monkeypatch.setattr("volition_shared.host.log.STEP_BYTES", 300)
    async with relaying(embedded) as runtime:
        await send(runtime, *({"n": n, "lap": True} for n in range(30)))
        assert await abouts(runtime, "action.requested", 30) == list(range(30))
