"""`volition repartition`, between runs of agents that are in the middle of things."""

import asyncio
from functools import partial

import pytest

from tests.support.gateway import command
from tests.support.rig import logged, send, until
from tests.support.stack import environment, reading, watcher
from volition.runtime.repartitioning import repartition
from volition.runtime.system import start
from volition.runtime.web import StartError
from volition_contracts.ring.commands import Control
from volition_contracts.ring.intake import Letter
from volition_contracts.ring.records.audit import WHOLE_TENANT
from volition_contracts.ring.tenant import Halt
from volition_shared.host.cluster import repartitioning
from volition_shared.kernel.protocol import RING

NAMES = [f"w{number}" for number in range(5)]


def running(settings, services=RING, **options):
    return start(settings, services, http=False, tenant="t", **options)


async def tell_all(runtime, host, cpu):
    for name in NAMES:
        await send(runtime, reading(host, cpu), agent=name)


async def hosts_restarted(runtime, wanted):
    for name in NAMES:

        async def enough(name=name):
            found = await logged(runtime, "action.succeeded", name)
            return len(found) >= len(wanted) and sorted(it["subject"][5:] for it in found)

        assert await until(enough, f"{wanted} of {name}") == sorted(wanted)


async def changed_to(count, settings):
    ran = await asyncio.to_thread(partial(command, "repartition", count, env=environment(settings)))
    return ran.status, ran.err


async def test_agents_go_on_with_their_timers_input_and_history(settings):
    deploys = dict.fromkeys(NAMES, watcher(**{"for": "1s"})._deployment())
    async with running(settings, deploys=deploys) as runtime:
        await tell_all(runtime, "done", 95)
        await hosts_restarted(runtime, ["done"])
    wanted = ["done"]
    for count in (5, 1, 3):
        async with running(settings, RING[:3]) as runtime:
            await tell_all(runtime, f"journalled{count}", 95)
            await asyncio.sleep(1.5)
            await tell_all(runtime, f"held{count}", 95)
        async with running(settings, []) as runtime:
            await tell_all(runtime, f"untaken{count}", 95)
        status, said = await changed_to(count, settings)
        assert (status, f"now has {count} partition" in said) == (0, True), said
        wanted += [f"{state}{count}" for state in ("journalled", "held", "untaken")]
        async with running(settings) as runtime:
            assert runtime.host.layout.partitions == count
            await hosts_restarted(runtime, wanted)
    async with running(settings) as runtime:
        store = runtime.host.store
        assert await store.count("history", "t", None) == {None: len(NAMES) * len(wanted)}
        await runtime.context.port.submit([Letter("t", it, Control("remove")) for it in NAMES])

        async def all_gone():
            found = [await store.find(it, "t", None) for it in await store.collections()]
            return {it.agent for some in found for it in some} == {WHOLE_TENANT}

        await until(all_gone)
    assert "already has 3" in (await changed_to(3, settings))[1]


async def test_a_halt_still_holds_afterwards(settings):
    async with running(settings, deploys=dict.fromkeys(NAMES, watcher()._deployment())) as runtime:
        await runtime.context.port.submit([Letter("t", WHOLE_TENANT, Halt(True))])
    assert (await changed_to(4, settings))[0] == 0
    async with running(settings) as runtime:
        await tell_all(runtime, "x", 95)
        for name in NAMES:
            await until(lambda it=name: logged(runtime, "action.deferred", it))
            assert not await logged(runtime, "action.requested", name)


async def test_one_that_is_cut_short_keeps_volition_out_until_it_is_run_again(
    settings, monkeypatch
):
    async with running(settings, deploys=dict.fromkeys(NAMES, watcher()._deployment())) as runtime:
        pass
    async with running(settings, []) as runtime:
        await tell_all(runtime, "x", 95)

    def killed_halfway(said):
        if said.startswith("Moving goals"):
            raise ConnectionError

    with pytest.raises(ConnectionError):
        await repartition(3, killed_halfway, settings)
    with pytest.raises(StartError, match="run it again"):
        async with running(settings):
            pass
    monkeypatch.setattr(repartitioning, "plan", None)
    await repartition(3, print, settings)
    async with running(settings) as runtime:
        await hosts_restarted(runtime, ["x"])


async def test_it_refuses_while_volition_runs_and_leaves_the_store_open(settings):
    settings = settings.model_copy(update={"lease": "1s"})
    async with running(settings):
        status, said = await changed_to(3, settings)
    assert (status, "is running on" in said) == (2, True), said
    async with running(settings) as runtime:
        assert runtime.host.layout.partitions == 2
