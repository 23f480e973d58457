"""One agent's or tenant's work holds up no other, and is decided just as if it had."""

import asyncio
import json
import os
import random
from copy import deepcopy
from hashlib import sha256

import pytest

from tests.support.generated import FleetGenerator, Generator
from tests.support.rig import logged, send, until
from tests.support.stack import reading, watcher
from volition import Agent
from volition.runtime.system import start
from volition.simulation.world import DEFAULT_START
from volition_contracts.ring.commands import Control
from volition_contracts.ring.intake import Letter, Observe
from volition_shared.base.clock import HOUR, SECOND
from volition_shared.base.settings import Settings
from volition_shared.host.fairness import scheduler, turn
from volition_shared.host.journal import log
from volition_shared.host.journal.fault_points import FaultPoint
from volition_shared.host.worker import chunks
from volition_shared.kernel.protocol import RING

SEEDS = range(int(os.environ.get("VOLITION_TEST_SEEDS", "3")))
AGENTS = [("t", "a"), ("t", "b"), ("t", "c"), ("u", "a")]
END = DEFAULT_START + 3 * HOUR


def script(seed):
    """Letters with their times. Feedback comes only after them all, so it cannot change them."""
    letters = []
    for place, address in enumerate(AGENTS):
        generator = (FleetGenerator if place % 2 else Generator)(10 * seed + place)
        deploys = [Agent.from_dict(generator.agent())._deployment() for _ in range(3)]
        imported = Observe([*(generator.observation() for _ in range(40)), "not one"], digest="d")
        extra = [(600, imported), (900, deploys[1]), (1500, Control("remove")), (1501, deploys[2])]
        timed = [(0, deploys[0]), *generator.inputs(60), *extra[: 4 if place == 2 else 2]]
        letters += [(DEFAULT_START + at * SECOND, Letter(*address, body)) for at, body in timed]
    letters += [(END, Letter(*address, Observe(["the end"]))) for address in AGENTS]
    return sorted((it for it in letters if it[0] <= END), key=lambda it: it[0])


async def decided_from(letters, folder, **options):
    settings, clock = Settings(data=folder, partitions=1), [DEFAULT_START]
    async with start(settings, [], http=False, now=lambda: clock[0]) as runtime:
        for clock[0], letter in letters:
            await runtime.context.port.submit([deepcopy(letter)])
    clock[0] = END + SECOND
    async with start(settings, RING, http=False, now=lambda: clock[0], **options) as runtime:

        async def up_to_the_end(address):
            found = await runtime.host.store.find("decisions", *address, limit=10**6)
            ends = [it.doc["number"] for it in found if it.doc["at"] >= END and not it.doc["goal"]]
            return ends and [it.doc["decision"] for it in found if it.doc["at"] < END]

        return [await until(lambda it=it: up_to_the_end(it), f"the end of {it}") for it in AGENTS]


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
async def test_agents_decide_alike_however_they_are_deferred_suspended_and_reloaded(
    seed, tmp_path, monkeypatch
):
    monkeypatch.setattr(chunks, "_ITEMS", 7)
    plainly = await decided_from(script(seed), tmp_path / "plain", shortcuts=False)
    dice, seen = random.Random(seed), set()
    run, defer = turn.Turn.run, scheduler.Scheduler.defer

    async def noting_run(self, leave=None):
        seen.add("ended" if (ended := await run(self, leave)) else "suspended")
        return ended

    def sometimes_fail(service, point):
        if point in (FaultPoint.BEFORE_COMMIT, FaultPoint.AFTER_COMMIT) and dice.random() < 0.02:
            raise ConnectionError("injected")

    monkeypatch.setattr(turn.Turn, "run", noting_run)
    monkeypatch.setattr(
        scheduler.Scheduler, "defer", lambda *it: seen.add("deferred") or defer(*it)
    )
    monkeypatch.setattr(turn, "LONGEST", 0)
    monkeypatch.setattr(turn, "LONGEST_BEHIND", 0)
    monkeypatch.setattr(scheduler, "SHORT_SHARE", 0.0002)
    monkeypatch.setattr(scheduler, "SLICE", 0.002)
    fairly = await decided_from(script(seed), tmp_path / "fair", reach=sometimes_fail)
    assert fairly == plainly
    assert seen == {"ended", "suspended", "deferred"}


def alone(settings):
    """With one partition, agents share every lane."""
    return settings.model_copy(update={"partitions": 1})


async def acts(runtime, agent, tenant="t", count=1):
    async def enough():
        return len(await logged(runtime, "action.requested", agent, tenant)) >= count

    await until(enough, f"an action of {agent}")


async def test_an_agent_acts_while_another_is_in_the_middle_of_an_expression(settings, tmp_path):
    gate, code = tmp_path / "gate", tmp_path / "slow.py"
    code.write_text(
        "import pathlib, time, volition\n"
        "@volition.function\n"
        "def slowly(value):\n"
        f"    while value > 90 and not pathlib.Path({str(gate)!r}).exists():\n"
        "        time.sleep(0.01)\n"
        "    return value\n"
    )
    definition = json.loads(watcher()._deployment().definition) | {"python": "slow.py"}
    definition["goals"]["cpu_ok"]["maintain"] = "slowly(host.cpu) <= 90"
    (tmp_path / "slow.yaml").write_text(json.dumps(definition))
    deploys = {"slow": Agent.from_file(tmp_path / "slow.yaml"), "a": watcher()}
    deploys = {name: agent._deployment() for name, agent in deploys.items()}
    async with start(alone(settings), RING, deploys=deploys, tenant="t", http=False) as runtime:
        await send(runtime, reading("x", 95), reading("y", 96), agent="slow")
        await send(runtime, reading("x", 95))
        await acts(runtime, "a")
        assert not await logged(runtime, "goal.activated", "slow")
        assert not await logged(runtime, "error", "slow")
        gate.touch()
        await acts(runtime, "slow", count=2)
        assert [it["subject"] for it in await logged(runtime, "goal.activated", "slow")] == [
            "host:x",
            "host:y",
        ]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["import", "flood"])
async def test_an_agent_acts_before_the_work_that_came_ahead_of_it_is_done(settings, kind):
    readings = [reading(f"h{number}", 10) for number in range(12_000)] + [reading("last", 99)]
    settings, tenant = alone(settings), "t" if kind == "import" else "u"
    size = len(readings) if kind == "import" else 10
    ahead = [Observe(readings[at : at + size]) for at in range(0, len(readings), size)]
    for owner, name in (("t", "a"), (tenant, "big")):
        deploys = {name: watcher()._deployment()}
        async with start(settings, RING, deploys=deploys, tenant=owner, http=False):
            pass
    async with start(settings, [], http=False) as runtime:
        await runtime.context.port.submit([Letter(tenant, "big", it) for it in ahead])
        await send(runtime, reading("x", 95))
    async with start(settings, RING, http=False) as runtime:
        await acts(runtime, "a")
        assert not await logged(runtime, "goal.activated", "big", tenant)
        await acts(runtime, "big", tenant)
        store = runtime.host.store

        async def all_written():
            return await store.count("beliefs", tenant, "big") == {None: len(readings)}

        async def none_left():
            return not any([await store.count(f"{it}_deferred", tenant, "big") for it in RING])

        await until(all_written)
        await until(none_left)


async def test_an_import_alone_in_its_lanes_is_deferred_and_committed_part_by_part(
    tmp_path, monkeypatch
):
    """Each part is suspended, and a step would have the time for them all."""
    written, commit = [], log.commit

    async def noting_commit(host, lane, entry, *rest):
        written.extend(entry.changes.writes)
        return await commit(host, lane, entry, *rest)

    monkeypatch.setattr(log, "commit", noting_commit)
    monkeypatch.setattr(chunks, "_ITEMS", 50)
    for name in ("LONGEST", "LONGEST_BEHIND"):
        monkeypatch.setattr(turn, name, 0)
    for name, seconds in {"SHORT_SHARE": 1e-6, "LONG_SHARE": 1e-6, "SLICE": 60}.items():
        monkeypatch.setattr(scheduler, name, seconds)
    rows = [reading(f"h{number}", 99 if number == 299 else 10) for number in range(300)]
    settings, deploys = Settings(data=tmp_path, partitions=1), {"a": watcher()._deployment()}
    async with start(settings, RING, deploys=deploys, tenant="t", http=False) as runtime:
        await runtime.context.port.submit([Letter("t", "a", Observe(rows))])
        await acts(runtime, "a")
    progress = [it.doc for it in written if (it.collection, it.key) == ("intake_counts", "import")]
    assert {doc["taken"] for doc in progress if doc} >= {100, 150, 200, 250}
    assert "belief_deferred" in {it.collection for it in written}


@pytest.mark.slow
async def test_an_import_is_one_instant_through_restarts_and_shows_how_far_it_is(settings):
    """Halfway, the total is far above its limit."""
    agent = Agent.from_dict(
        {
            "agent": "a",
            "beliefs": {"host.cpu": "number"},
            "goals": {"level": {"maintain": "sum(h.cpu for h in every.host) < 10"}},
        }
    )
    rows = [reading(f"h{number}", 1 if number < 4_000 else -1) for number in range(8_000)]
    deploys, shown = {"a": agent._deployment(), "b": watcher()._deployment()}, set()
    settings = alone(settings)
    async with start(settings, RING, deploys=deploys, tenant="t", http=False):
        pass
    async with start(settings, [], http=False) as runtime:
        imported = Observe([*rows, "not one"], receipt="r", digest=sha256(b"").hexdigest())
        await runtime.context.port.submit([Letter("t", "a", imported)])
        await send(runtime, "the end")
    for pause in (0.02, 0.1, 0.2):
        async with start(settings, RING, http=False) as runtime:
            await asyncio.sleep(pause)
        async with start(settings, [], http=False) as runtime:
            found = await runtime.host.store.get("intake_counts", "t", "a", "import")
            shown |= {(found.doc["total"], found.doc["taken"] < 8_001)} if found else set()
    async with start(settings, RING, http=False) as runtime:

        async def ended():
            return len(await logged(runtime, "observation.rejected")) == 2

        await until(ended)
        receipt = await until(lambda: runtime.host.store.get("receipts", "t", "a", "r"))
        assert (receipt.doc["accepted"], receipt.doc["rejected"]) == (8_000, 1)
        assert not await logged(runtime, "goal.activated")
    assert shown == {(8_001, True)}
