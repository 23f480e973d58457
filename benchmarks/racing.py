"""Volition beside the durable peers and the bare hops."""

import argparse
import sys
import time
from collections import defaultdict
from statistics import median, quantiles

import uvloop

from benchmarks import load, report, systems
from benchmarks.report import row
from benchmarks.workload import DECISIONS, MOST, ONE_IN
from tests.support.servers import wait_until

PEERS = {
    "LangGraph, MongoDB": ("with_langgraph", (2, 4, 8, 16)),
    "DBOS, SQLite": ("with_dbos", (1, 2, 4)),
    "Temporal, SQLite": ("with_temporal", (8, 32, 128)),
}
"""Each one's module, and the widths of which it gets the fastest."""
PEER_OBSERVATIONS, TRIAL_OBSERVATIONS = 2_000, 400
PACED_RATE, PACED_SECONDS = 100, 25
WARM_UP = 25
"""Breaches that are left out of the delays: the first five seconds' worth."""

HOPS, STACK, SERVICES = "Three bare hops", "Volition, stack", "Volition, five processes"
WRITTEN = "Volition, stack, until its documents are written"
SINGLY, BATCHED = "Volition, embedded, 1 a request", "Volition, embedded, 100 a request"


def throughput(options: argparse.Namespace) -> None:
    widths = {name: fastest_width(*peer, options.repeats) for name, peer in PEERS.items()}
    rates: dict[str, list[float]] = defaultdict(list)
    # In turns, so that a slow spell of the machine falls on all alike.
    for _ in range(options.repeats):
        for name, (module, _) in PEERS.items():
            rates[name].append(over_nats(module, PEER_OBSERVATIONS, widths[name]))
        rates[HOPS].append(over_nats("hops", MOST))
        for name, rate in zip((STACK, WRITTEN), decided_and_written(), strict=True):
            rates[name].append(rate)
        rates[SERVICES].append(over_nats("services", MOST))
        rates[SINGLY].append(embedded(MOST // 4, 1))
        rates[BATCHED].append(embedded(MOST, 100))
    for name, width in widths.items():
        row(f"{name}, {width} at once: observations a second", rates[name])
    row(f"{HOPS}: observations a second", rates[HOPS])
    fastest = max(PEERS, key=lambda name: median(rates[name]))
    row(f"{STACK}, against {fastest}", rates[STACK], rates[fastest], least=10)
    row(f"{STACK}, against the bare hops", rates[STACK], rates[HOPS], least=0.35)
    for name in (WRITTEN, SERVICES):
        row(f"{name}, against {fastest}", rates[name], rates[fastest])
    for name in (SINGLY, BATCHED):
        row(f"{name}, against DBOS", rates[name], rates["DBOS, SQLite"], least=30)
    if options.plot:
        report.plot(rates, options.plot)


def delays(system: str, python: str) -> tuple[float, float]:
    """The median and the p99, in milliseconds, from an observation to its action."""
    with systems.running(system, python=python) as live:
        paced = load.over_nats(live.nats_url, PACED_RATE * PACED_SECONDS, PACED_RATE)
        taken = [1000 * seconds for seconds in uvloop.run(paced)[1][WARM_UP:]]
    return median(taken), quantiles(taken, n=100, method="inclusive")[-1]


def fastest_width(
    module: str, widths: tuple[int, ...], repeats: int, count: int = TRIAL_OBSERVATIONS
) -> int:
    trials: dict[int, list[float]] = defaultdict(list)
    for width in widths * repeats:
        trials[width].append(over_nats(module, count, width))
    return max(widths, key=lambda width: median(trials[width]))


def over_nats(system: str, count: int, width: int = 1) -> float:
    with systems.running(system, width) as live:
        return uvloop.run(load.over_nats(live.nats_url, count))[0]


def embedded(count: int, batch: int, python: str = sys.executable) -> float:
    with systems.running("embedded", python=python) as live:
        return uvloop.run(load.over_http(live.http_url, count, batch))


def decided_and_written(python: str = sys.executable) -> tuple[float, float]:
    """The second rate counts the documents that are written behind the last decision."""
    wanted = {"inputs": MOST, "history": MOST, "decisions": MOST // ONE_IN * len(DECISIONS)}
    with systems.running("stack", python=python) as live:
        rate, _ = uvloop.run(load.over_nats(live.nats_url, MOST))
        return rate, until_written(live, rate, wanted)


def until_written(live: systems.Running, rate: float, wanted: dict[str, int]) -> float:
    """The rate of a run that has just ended, once its collections hold so many."""
    decided = time.perf_counter() - load.AFTERMATH
    for name, count in wanted.items():
        wait_until(lambda n=name, c=count: systems.stored(live.mongo_url, n) >= c, name, 120)
    return wanted["inputs"] / (wanted["inputs"] / rate + time.perf_counter() - decided)
