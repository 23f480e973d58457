"""Readings that turn no condition stop at the belief service, and that changes no decision."""

import os
from copy import deepcopy
from itertools import product

import pytest

from tests.support.generated import HOSTS, FleetGenerator, Generator
from tests.support.worlds import RestartingWorld
from volition import Agent
from volition.simulation.stubs import parse_stubs
from volition.simulation.world import DEFAULT_START, World
from volition_contracts.ring.intake import Observe
from volition_shared.base.clock import HOUR, SECOND
from volition_shared.language.program.cache import Programs

SEEDS = range(int(os.environ.get("VOLITION_TEST_SEEDS", "25")))
EITHER = {
    "agent": "a",
    "beliefs": {"host.cpu": "number", "host.mem": "number"},
    "goals": {"ok": {"each": "host", "maintain": "host.cpu <= 90 or host.mem <= 90"}},
    "plans": {"fix": {"goal": "ok", "steps": [{"do": "page", "with": {"cpu": "{{ host.cpu }}"}}]}},
    "actions": {"page": {}},
}


class Counting(World):
    """It counts the moments that reach the goal service."""

    reached = 0

    def pass_on(self, core, moments):
        self.reached += len(moments) * (core is self.ring[1])
        return super().pass_on(core, moments)

    def tell(self, **values):
        facts = [{"subject": "host:a", "predicate": k, "value": v} for k, v in values.items()]
        self.send("a", Observe([{"facts": facts}]))
        return self.run(self.now + SECOND)


def deployed(definition):
    world = Counting()
    world.deploy("a", Agent.from_dict(definition)._deployment())
    world.run()
    return world


def story(world, generator):
    """The decisions, with what `why-not` says along the way."""

    def deploy():
        agent = Agent.from_dict(generator.agent())
        world.deploy("a", agent._deployment(), parse_stubs(stubs, agent.definition.actions))

    told, stubs = [], generator.stubs()
    deploy()
    for number, (seconds, body) in enumerate(generator.inputs()):
        told += world.move_to(DEFAULT_START + seconds * SECOND)
        if number % 60 == 40:
            deploy()
        world.send("a", deepcopy(body))
        if number % 10 == 9:
            told += world.run()
            told += [world.ask("goal", "why-not", "a", goal="g0", subject=it) for it in HOSTS]
    return told + world.run(world.now + HOUR // 2)


@pytest.mark.parametrize("generator", [FleetGenerator, Generator])
@pytest.mark.parametrize("seed", SEEDS)
def test_any_agent_decides_alike_with_and_without_shortcuts(generator, seed):
    plainly = story(World(programs=Programs(recording=False, shortcuts=False)), generator(seed))
    assert story(World(), generator(seed)) == plainly
    if generator is FleetGenerator:
        assert story(RestartingWorld(seed, 0.03), generator(seed)) == plainly


def test_those_agents_do_have_readings_withheld():
    reached = {True: 0, False: 0}
    for seed, shortcuts in product(range(4), reached):
        world = Counting(programs=Programs(recording=False, shortcuts=shortcuts))
        story(world, FleetGenerator(seed))
        reached[shortcuts] += world.reached
    assert reached[True] < 0.95 * reached[False]


def test_a_condition_on_two_beliefs_is_judged_and_quoted_by_the_latest_of_both():
    world = deployed(EITHER)
    world.tell(cpu=10, mem=10)
    before = world.reached
    assert world.tell(cpu=95) == world.tell(cpu=97) == world.tell(mem=20) == []
    assert world.reached == before
    clauses = world.ask("goal", "why-not", "a", goal="ok", subject="a")["clauses"]
    assert [it["parts"][0]["value"] for it in clauses] == [97, 20]

    activated, _, requested, _ = world.tell(mem=99)
    assert {it.predicate: it.value for it in activated.data.beliefs} == {"cpu": 97, "mem": 99}
    assert requested.data.args == {"cpu": 97}


def test_a_new_definition_is_judged_by_readings_that_were_withheld():
    world = deployed(EITHER)
    world.tell(cpu=10, mem=10)
    world.tell(cpu=70)
    stricter = EITHER | {"goals": {"ok": {"each": "host", "maintain": "host.cpu <= 50"}}}
    world.deploy("a", Agent.from_dict(stricter)._deployment())
    assert [it.data.args for it in world.run() if it.type == "action.requested"] == [{"cpu": 70}]


@pytest.mark.parametrize(
    "change",
    [
        {"goals": {"ok": {"each": "host", "maintain": "age(host.cpu) < 60 or host.mem < 1"}}},
        {"goals": {"ok": {"each": "host", "maintain": "max(h.cpu for h in every.host) < 90"}}},
        {"goals": {"ok": {"each": "host", "maintain": "entity('host:a').cpu < 90"}}},
        {"plans": {"fix": EITHER["plans"]["fix"] | {"finally": [{"do": "page"}]}}},
        {"review": {"every": "1d"}},
    ],
)
def test_a_belief_that_may_be_read_at_any_time_is_always_passed_on(change):
    world = deployed(EITHER | change)
    world.tell(cpu=10, mem=10)
    before = world.reached
    world.tell(cpu=11)
    assert world.reached == before + 1
