"""python-agentspeak, in memory. It prints its observations a second.

It keeps no beliefs, which is the fastest way that it has: a reading is an event, and since it
scans its belief base, the hosts in breach are held in a Python set.
"""

import time
from collections.abc import Iterator
from typing import Any

import agentspeak
from agentspeak import runtime, stdlib

from benchmarks.workload import LIMIT, MOST, NAMES, ONE_IN, readings

SOURCE = f"""
+!reading(H, V) : V > {LIMIT} & .starts(H) <- !cpu_ok(H).
+!reading(H, V).
+!cpu_ok(H) <- .page(H).
"""


def main() -> None:
    actions, paged = agentspeak.Actions(stdlib.actions), []

    live = set()

    @actions.add(".starts", 1)
    def starts(agent: Any, term: Any, intention: Any) -> Iterator[None]:
        host = (agent.name, agentspeak.grounded(term.args[0], intention.scope))
        if host not in live:
            live.add(host)
            yield

    @actions.add(".page", 1)
    def page(_agent: Any, term: Any, intention: Any) -> Iterator[None]:
        paged.append(agentspeak.grounded(term.args[0], intention.scope))
        yield

    world = runtime.Environment()
    agents = {
        name: world.build_agent(agentspeak.StringSource(name, SOURCE), actions) for name in NAMES
    }
    given = list(readings(MOST))
    began = time.perf_counter()
    for reading in given:
        agent, event = agents[reading.agent], agentspeak.Literal("reading", reading[1:3])
        agent.call(
            agentspeak.Trigger.addition, agentspeak.GoalType.achievement, event, runtime.Intention()
        )
        agent.run()
    seconds = time.perf_counter() - began
    assert len(paged) == MOST // ONE_IN
    print(MOST / seconds)


if __name__ == "__main__":
    main()
