"""The job that every system does. It uses the standard library alone, so peers can import it.

Ten agents watch 100 hosts each. Every twentieth reading puts one more host into breach, which must
give four decisions. A host then stays in breach: Volition rightly skips an action whose cause has
already healed, and the systems' work must be the same.
"""

import json
import random
from collections.abc import Iterator
from typing import Any, NamedTuple

AGENTS, HOSTS, ONE_IN, LIMIT = 10, 100, 20, 90
MOST = AGENTS * HOSTS * ONE_IN
DECISIONS = ("goal.activated", "intention.started", "action.requested", "action.succeeded")
AGENT = {
    "agent": "bench",
    "beliefs": {"host.cpu": "number"},
    "goals": {"cpu_ok": {"each": "host", "maintain": f"host.cpu <= {LIMIT}"}},
    "plans": {
        "page": {"goal": "cpu_ok", "steps": [{"do": "page", "with": {"host": "{{ host.key }}"}}]}
    },
    "actions": {"page": {}},
}
NAMES = [f"a{number}" for number in range(AGENTS)]


class Reading(NamedTuple):
    agent: str
    subject: str
    value: float
    breaches: bool

    @property
    def observation(self) -> dict[str, Any]:
        return {"facts": [{"subject": self.subject, "predicate": "cpu", "value": self.value}]}


def readings(count: int) -> Iterator[Reading]:
    assert count <= MOST
    dice = random.Random(1)
    hosts = [(agent, f"host:h{number}") for number in range(HOSTS) for agent in NAMES]
    healthy, breached = dice.sample(hosts, len(hosts)), set()
    for number in range(1, count + 1):
        breaches = number % ONE_IN == 0
        host = healthy.pop() if breaches else hosts[number % len(hosts)]
        if breaches:
            breached.add(host)
        value = dice.uniform(91, 100) if host in breached else dice.uniform(0, 89)
        yield Reading(*host, round(value, 2), breaches)


def routine_lists(count: int, size: int) -> Iterator[tuple[str, list[dict[str, Any]]]]:
    """Each with its agent. Only an agent's very last reading is a breach."""
    dice, rounds = random.Random(1), count // size // AGENTS
    for number in range(rounds):
        for agent in NAMES:
            values = [round(dice.uniform(0, 89), 2) for _ in range(size)]
            values[-1] = LIMIT + 1 if number == rounds - 1 else values[-1]
            hosts = (f"host:h{place % HOSTS}" for place in range(number * size, 2**62))
            pairs = zip(hosts, values, strict=False)
            yield agent, [Reading(agent, *pair, False).observation for pair in pairs]


def fact_of(payload: bytes) -> tuple[str, float]:
    (fact,) = json.loads(payload)["facts"]
    return fact["subject"], fact["value"]
