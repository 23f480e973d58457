"""What one observation costs in the cores, and how that grows."""

import gc
import random
import time
import tracemalloc
from collections.abc import Callable
from typing import Any, NamedTuple

from benchmarks.workload import AGENT, DECISIONS, MOST, NAMES, ONE_IN, readings
from volition import Agent, Simulation

TIMED = 3_000


class Size(NamedTuple):
    entities: int = 200
    agents: int = 1
    goals: int = 2
    history: int = 2_000


def simulation_rate() -> float:
    first, *others = (Agent.from_dict(AGENT | {"agent": name}) for name in NAMES)
    sim = Simulation(first, others=others)
    given = [(reading.agent, reading.observation) for reading in readings(MOST)]
    decided, began = 0, time.perf_counter()
    for agent, observation in given:
        decided += len(sim.observe(observation, agent=agent))
    seconds = time.perf_counter() - began
    assert decided == MOST // ONE_IN * len(DECISIONS)
    return MOST / seconds


def microseconds_at(sizes: list[Size], repeats: int) -> list[list[float]]:
    return _timed_in_turns([_grown(size) for size in sizes], repeats)


def bytes_at(size: Size) -> int:
    gc.collect()
    tracemalloc.start()
    kept = _grown(size)
    gc.collect()
    used = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    del kept
    return used


def microseconds_under_a_sum(counts: list[int], repeats: int) -> list[list[float]]:
    return _timed_in_turns([_summing(count) for count in counts], repeats)


def _summing(entities: int) -> Callable[[], object]:
    beliefs = {"deal.value": "number", "all.total": {"derive": "sum(d.value for d in every.deal)"}}
    goals = {"covered": {"maintain": "all.total > 0"}}
    sim = Simulation(Agent.from_dict({"agent": "a", "beliefs": beliefs, "goals": goals}))
    _fill(sim, "deal", entities, ["value"])
    dice = random.Random(1)
    return lambda: sim.observe(_fact(f"deal:{dice.randrange(entities)}", "value", dice.random()))


def seconds_for_an_idle_year(entities: int) -> float:
    """It takes in the entities too. Each one's goal wakes after 90 days, and acts once."""
    silent = {"each": "host", "avoid": "age(host.cpu) > days(90)"}
    began = time.perf_counter()
    sim = Simulation(Agent.from_dict(AGENT | {"goals": {"cpu_ok": silent}}))
    _fill(sim, "host", entities, ["cpu"])
    assert len(sim.advance("365d")) == entities * len(DECISIONS)
    return time.perf_counter() - began


def _grown(size: Size) -> Callable[[], object]:
    """Each goal reads a predicate of its own. One reading in twenty is a breach, and heals."""
    names = [f"p{number}" for number in range(size.goals)]
    definition = {
        "beliefs": {f"host.{name}": "number" for name in names},
        "goals": {name: {"each": "host", "maintain": f"host.{name} <= 0.95"} for name in names},
        "plans": {name: {"goal": name, "steps": [{"do": "page"}]} for name in names},
        "actions": {"page": {}},
    }
    first, *others = (Agent.from_dict(definition | {"agent": f"a{n}"}) for n in range(size.agents))
    sim, dice = Simulation(first, others=others), random.Random(1)
    for number in range(size.agents):
        _fill(sim, "host", size.entities, names, f"a{number}")

    def observe() -> None:
        subject, agent = f"host:{dice.randrange(size.entities)}", f"a{dice.randrange(size.agents)}"
        name, value = dice.choice(names), dice.random()
        for each in (value, 0) if value > 0.95 else (value,):
            sim.observe(_fact(subject, name, each), agent=agent)

    for _ in range(size.history):
        observe()
    return observe


def _fill(
    sim: Simulation, kind: str, count: int, names: list[str], agent: str | None = None
) -> None:
    facts = [_fact(f"{kind}:{number}", name, 0.5) for number in range(count) for name in names]
    sim.observe(facts, agent=agent)


def _fact(subject: str, predicate: str, value: float) -> dict[str, Any]:
    return {"facts": [{"subject": subject, "predicate": predicate, "value": value}]}


def _timed_in_turns(cases: list[Callable[[], object]], repeats: int) -> list[list[float]]:
    """For each case, its samples. A slow spell of the machine falls on all alike."""
    rounds = [[_timed(case) for case in cases] for _ in range(repeats)]
    return [list(samples) for samples in zip(*rounds, strict=True)]


def _timed(observe: Callable[[], object]) -> float:
    gc.collect()
    began = time.perf_counter()
    for _ in range(TIMED):
        observe()
    return (time.perf_counter() - began) / TIMED * 1e6
