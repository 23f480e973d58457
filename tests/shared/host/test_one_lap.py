"""An action waits for its receipt only if something else is waiting."""

import asyncio

import pytest

from tests.support.rig import logged, send, until
from tests.support.stack import reading, watcher
from volition.runtime.system import start
from volition_contracts.ring.feedback import Receipt
from volition_contracts.ring.intake import Letter
from volition_contracts.ring.records.audit import WHOLE_TENANT
from volition_contracts.ring.tenant import Halt
from volition_services.perception.core.dispatch import PerceptionCore
from volition_shared.base.clock import HOUR
from volition_shared.host.worker import frames
from volition_shared.kernel.protocol import RING

WATCHING = {"deploys": {"a": watcher()._deployment()}, "tenant": "t", "http": False}


@pytest.fixture
def receipts(monkeypatch):
    """Those that have gone round. A slow machine is not taken for an outage."""
    seen, receive = [], PerceptionCore.receive

    def noting(core, tenant, agent, body, at):
        seen.extend([body] * isinstance(body, Receipt))
        return receive(core, tenant, agent, body, at)

    monkeypatch.setattr(PerceptionCore, "receive", noting)
    monkeypatch.setattr(frames, "RECENT", HOUR)
    return seen


async def told(runtime, kind, count=1):
    async def enough():
        found = await logged(runtime, kind)
        return found if len(found) >= count else None

    return await until(enough, f"{count} of {kind}")


async def test_an_action_takes_one_lap_and_is_the_same_as_with_two(settings, receipts):
    stories = []
    for shortcuts in (True, False):
        own = {name: f"{getattr(settings, name)}{shortcuts}" for name in ("prefix", "database")}
        own = settings.model_copy(update=own | {"data": settings.data / str(shortcuts)})
        async with start(own, RING, shortcuts=shortcuts, **WATCHING) as runtime:
            for number, host in enumerate("xyz", 1):
                await asyncio.sleep(0.3)
                await send(runtime, reading(host, 95))
                await told(runtime, "action.succeeded", number)
            found = await runtime.host.store.find("decisions", "t", "a", limit=100)
        stories.append([(it.doc["type"], it.doc["decision"]["data"]["summary"]) for it in found])
        assert len(receipts) == (0 if shortcuts else 3)
    assert stories[0] == stories[1]


@pytest.mark.parametrize("away", RING[:4])
async def test_a_breach_that_healed_while_a_service_was_away_causes_no_action(
    settings, receipts, away
):
    async with start(settings, RING, **WATCHING):
        pass
    async with start(settings, [it for it in RING if it != away], http=False) as runtime:
        for cpu in (95, 10):
            await send(runtime, reading("x", cpu))
            await asyncio.sleep(0.2)
    async with start(settings, RING, http=False) as runtime:
        await told(runtime, "goal.satisfied")
        await send(runtime, reading("y", 95))
        assert [it["subject"] for it in await told(runtime, "action.succeeded")] == ["host:y"]


async def test_an_old_frame_proves_nothing_though_nothing_came_behind_it(embedded, monkeypatch):
    """The cure waits in the intake, where the intention service cannot see it."""
    async with start(embedded, RING, **WATCHING):
        pass
    async with start(embedded, RING[:3], http=False) as runtime:
        await send(runtime, reading("x", 95))
        await until(lambda: runtime.host.store.find("goals", "t", "a"))
    await asyncio.sleep(frames.RECENT / 1e6)
    async with start(embedded, RING[2:], http=False) as runtime:
        await send(runtime, reading("x", 10))
        await told(runtime, "intention.started")
    async with start(embedded, RING, http=False) as runtime:
        await told(runtime, "goal.satisfied")
        assert not await logged(runtime, "action.requested")


async def test_a_halt_holds_an_action_whichever_reader_has_its_agent(settings, receipts):
    names = ["a", "b", "c", "d"]
    deploys = dict.fromkeys(names, watcher()._deployment())
    async with start(settings, RING, **WATCHING | {"deploys": deploys}) as runtime:

        async def each_has(kind):
            return all([await logged(runtime, kind, name) for name in names])

        await runtime.context.port.submit([Letter("t", WHOLE_TENANT, Halt(True))])
        for name in names:
            await asyncio.sleep(0.1)
            await send(runtime, reading("x", 95), agent=name)
        await until(lambda: each_has("action.deferred"))
        assert not any([await logged(runtime, "action.requested", name) for name in names])
        await runtime.context.port.submit([Letter("t", WHOLE_TENANT, Halt(False))])
        await until(lambda: each_has("action.succeeded"))
