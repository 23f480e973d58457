"""Volition beside the durable peers and the bare hops: throughput, and delay."""

import argparse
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
    widths = {name: _fastest_width(*peer, options.repeats) for name, peer in PEERS.items()}
    rates: dict[str, list[float]] = defaultdict(list)
    # In turns, so that a slow spell of the machine falls on all alike.
    for _ in range(options.repeats):
        for name, (module, _) in PEERS.items():
            rates[name].append(_over_nats(module, PEER_OBSERVATIONS, widths[name]))
        rates[HOPS].append(_over_nats("hops", MOST))
        for name, rate in zip((STACK, WRITTEN), _decided_and_written(), strict=True):
            rates[name].append(rate)
        rates[SERVICES].append(_over_nats("services", MOST))
        rates[SINGLY].append(_embedded(MOST // 4, 1))
        rates[BATCHED].append(_embedded(MOST, 100))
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


def delay(options: argparse.Namespace) -> None:
    delays: dict[str, list[list[float]]] = {"hops": [], "stack": [], "services": []}
    for _ in range(options.repeats):
        for system, runs in delays.items():
            with systems.running(system) as live:
                paced = load.over_nats(live.nats_url, PACED_RATE * PACED_SECONDS, PACED_RATE)
                runs.append([1000 * seconds for seconds in uvloop.run(paced)[1][WARM_UP:]])
    for name, percentile in (("median", 50), ("p99", 99)):
        hops, stack, services = (
            [quantiles(run, n=100, method="inclusive")[percentile - 1] for run in runs]
            for runs in delays.values()
        )
        row(f"{HOPS}: observation to action, {name} ms", hops)
        row(f"{STACK}: the same", stack, hops, most=3)
        row(f"{SERVICES}: the same", services, hops)


def _fastest_width(module: str, widths: tuple[int, ...], repeats: int) -> int:
    trials: dict[int, list[float]] = defaultdict(list)
    for width in widths * repeats:
        trials[width].append(_over_nats(module, TRIAL_OBSERVATIONS, width))
    return max(widths, key=lambda width: median(trials[width]))


def _over_nats(system: str, count: int, width: int = 1) -> float:
    with systems.running(system, width) as live:
        return uvloop.run(load.over_nats(live.nats_url, count))[0]


def _embedded(count: int, batch: int) -> float:
    with systems.running("embedded") as live:
        return uvloop.run(load.over_http(live.http_url, count, batch))


def _decided_and_written() -> tuple[float, float]:
    """The second rate counts the documents that are written behind the last decision."""
    wanted = {"inputs": MOST, "history": MOST, "decisions": MOST // ONE_IN * len(DECISIONS)}
    with systems.running("stack") as live:
        rate, _ = uvloop.run(load.over_nats(live.nats_url, MOST))
        decided = time.perf_counter() - load.AFTERMATH
        for name, count in wanted.items():
            wait_until(lambda n=name, c=count: systems.stored(live.mongo_url, n) >= c, name, 120)
        return rate, MOST / (MOST / rate + time.perf_counter() - decided)
