"""python-agentspeak, in memory. It prints its observations a second.

A reading is an event and is not kept as a belief, which is the fastest way that it has.
"""

import time
from collections.abc import Iterator
from typing import Any

import agentspeak
from agentspeak import runtime, stdlib

from benchmarks.workload import LIMIT, MOST, NAMES, ONE_IN, readings

SOURCE = f"""
+!reading(H, V) : V > {LIMIT} & not live(H) <- +live(H); !cpu_ok(H).
+!reading(H, V).
+!cpu_ok(H) <- .page(H).
"""


def main() -> None:
    actions, paged = agentspeak.Actions(stdlib.actions), []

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
