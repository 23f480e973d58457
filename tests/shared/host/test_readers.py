"""The intake, spread over several readers."""

import json
from contextlib import AsyncExitStack

import pytest

from tests.support.rig import abouts, logged, plain_client, relaying, send, until
from tests.support.servers import CURRENT_NATS, NatsServer
from tests.support.stack import reading
from volition import Agent
from volition.runtime.system import start
from volition_shared.base.settings import Settings
from volition_shared.bus.nats import streams
from volition_shared.host.journal.lanes import Layout, fix_layout, partition_of
from volition_shared.host.worker import trimming
from volition_shared.kernel.protocol import RING
from volition_shared.store.opening import open_store

NAMES = [f"agent-{number}" for number in range(8)]


@pytest.fixture
def current(tmp_path, mongo_url, unique):
    with NatsServer(tmp_path / "nats", name=CURRENT_NATS) as server:
        yield Settings(nats_url=server.url, mongo_url=mongo_url, database=unique, lease="2s")


async def spread(settings):
    """As a store that comes from a current NATS is, wherever it is restored."""
    store = await open_store(settings)
    await fix_layout(store, Layout(3, spread=True), asked=False)
    await store.close()
    return settings


def test_the_partition_of_a_spread_store_never_changes():
    assert [partition_of("default", it, 1024, True) for it in ("oncall", "sales")] == [135, 362]


@pytest.mark.servers
async def test_nats_routes_each_agent_to_its_reader_and_replicas_share_those(current):
    async with AsyncExitStack() as stack:
        client = await stack.enter_async_context(plain_client(current.nats_url))
        first, second = [await stack.enter_async_context(relaying(current)) for _ in range(2)]
        await until(
            lambda: all(len(it.replicas["perception"].partitions) == 2 for it in (first, second))
        )
        for number in range(3):
            for name in NAMES:
                payload = json.dumps({"n": number, "lap": True}).encode()
                await client.jetstream().publish(f"volition.obs.t.{name}", payload)
        for name in NAMES:
            assert await abouts(first, "action.requested", 3, agent=name) == [0, 1, 2]
        info = await client.jetstream().stream_info("volition_intake", "volition.part.>")
        assert set(info.state.subjects) == {
            f"volition.part.4.{first.host.layout.partition_of('t', name)}.obs.t.{name}"
            for name in NAMES
        }


@pytest.mark.servers
async def test_a_reader_with_no_input_does_not_keep_the_intake_from_being_trimmed(
    current, monkeypatch
):
    monkeypatch.setattr(streams, "KEPT", 5)
    monkeypatch.setattr(trimming, "_MOST_LAG", 20)
    async with relaying(current) as runtime:
        await send(runtime, *({"n": number} for number in range(100)))
        await abouts(runtime, "goal.activated", 100)

        async def trimmed():
            return await runtime.host.bus.waiting(None) < 30

        await until(trimmed)


async def test_agents_of_different_readers_tell_and_delegate_on_any_bus(settings):
    boss = {
        "agent": "boss",
        "beliefs": {"host.cpu": "number"},
        "goals": {"ok": {"each": "host", "maintain": "host.cpu <= 90"}},
        "plans": {
            "ask": {
                "goal": "ok",
                "steps": [
                    *({"tell": name, "facts": {"site.busy": True}} for name in NAMES[:3]),
                    *({"delegate": name, "goal": "help"} for name in NAMES[:3]),
                    {"do": "done"},
                ],
            }
        },
        "actions": {"done": {}},
    }
    helper = {
        "agent": "helper",
        "beliefs": {"site.busy": "bool"},
        "goals": {"help": {"manual": True}},
        "plans": {"go": {"goal": "help", "guard": "site.busy", "steps": [{"do": "help"}]}},
        "actions": {"help": {}},
    }
    agents = {"a": boss} | dict.fromkeys(NAMES[:3], helper)
    deploys = {name: Agent.from_dict(it)._deployment() for name, it in agents.items()}
    options = {"deploys": deploys, "tenant": "t", "http": False}
    async with start(await spread(settings), RING, **options) as runtime:
        assert len({runtime.host.layout.partition_of("t", name) for name in agents}) > 1
        await send(runtime, reading("x", 95))
        assert len(await until(lambda: logged(runtime, "action.succeeded"))) == 1
        for name in NAMES[:3]:
            assert len(await until(lambda it=name: logged(runtime, "action.succeeded", it))) == 1
