"""The working tree beside the last release: speed, disk, memory and fairness."""

import argparse
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from statistics import median

import uvloop

from benchmarks import disk, importing, load, racing, release, systems
from benchmarks.release import BOTH, PRESENT, RELEASE
from benchmarks.report import row
from benchmarks.workload import MOST

IN_LISTS, LIST = 100_000, 100
_RESTATE_WIDTHS = (32, 128, 512)
_SPEEDS = {
    "Stack, a burst: observations a second": 1.7,
    "The same, until its history is written": 2,
    "Stack, routine readings in lists of 100, until their history is written": 5,
    "Embedded, one observation a request": 3,
    "Embedded, a hundred": 2,
    "Simulation": 1.8,
}
"""Each with its target, as a multiple of the release's."""


def _beside(measure: str, old: list[float], new: list[float], **target: float) -> None:
    row(f"{measure}: release", old)
    row("Now", new, old, **target)


def speed(options: argparse.Namespace) -> None:
    width = racing.fastest_width("with_restate", _RESTATE_WIDTHS, 1, racing.PEER_OBSERVATIONS)
    rates: dict[str, list[tuple[float, ...]]] = defaultdict(list)
    restate = []
    for _ in range(options.repeats):
        restate.append(racing.over_nats("with_restate", 2 * racing.PEER_OBSERVATIONS, width))
        for python in BOTH:
            embedded = racing.embedded(MOST // 4, 1, python), racing.embedded(MOST, 100, python)
            rest = _in_lists(python), *embedded, release.simulation_rate(python)
            rates[python].append((*racing.decided_and_written(python), *rest))
    old, new = ([list(it) for it in zip(*rates[python], strict=True)] for python in BOTH)
    for (measure, least), *both in zip(_SPEEDS.items(), old, new, strict=True):
        _beside(measure, *both, least=least)
    row(f"Restate, {width} at once: observations a second", restate)
    row("Stack, a burst, against Restate", new[0], restate, least=8)


def _in_lists(python: str) -> float:
    with systems.running("stack", python=python) as live:
        rate = uvloop.run(load.in_lists(live.nats_url, IN_LISTS, LIST))
        return racing.until_written(live, rate, {"inputs": IN_LISTS, "history": IN_LISTS})


def delay(options: argparse.Namespace) -> None:
    runs = [("hops", PRESENT), *product(("stack", "services"), BOTH)]
    turns = [[racing.delays(*run) for run in runs] for _ in range(options.repeats)]
    for name, place in (("median", 0), ("p99", 1)):
        hops, old, new, old_five, five = (
            [it[place] for it in own] for own in zip(*turns, strict=True)
        )
        row(f"Three bare hops: observation to action, {name} ms", hops)
        row("Stack, one process: release", old, hops)
        row("Now", new, hops, most=2)
        _beside("Five processes", old_five, five, most=1 / 3)


def storage(_: argparse.Namespace) -> None:
    """The four runs for size go at once, since each mostly waits."""
    runs = list(product(("embedded", "stack"), BOTH))
    with ThreadPoolExecutor(len(runs)) as pool:
        found = dict(
            zip(runs, pool.map(lambda it: disk.bytes_for_a_reading(*it), runs), strict=True)
        )
    for system, store in (("embedded", "SQLite"), ("stack", "MongoDB")):
        row(f"{store}, bytes for a routine reading: release", [found[system, RELEASE]])
        row("Now", [found[system, PRESENT]], most=40)
        row("Readings that retention deletes in a second", [disk.expired_a_second(system)])


def imports(_: argparse.Namespace) -> None:
    old, new = (importing.measure(python, 100_000) for python in BOTH)
    for measure, field, most in (
        ("100,000 entities of 5 facts, resident MiB after their import", "resident", 1 / 3),
        ("The same after a restart", "restarted", 1 / 3),
        ("Peak MiB in the import", "peak", 1 / 4),
        ("Restart, seconds", "restart_seconds", 1 / 3),
    ):
        _beside(measure, [getattr(old, field)], [getattr(new, field)], most=most)
    _beside("The import, seconds", [old.seconds], [new.seconds])
    for version, found in (("release", old), ("now", new)):
        most = 20 if found is new else None
        row(f"A neighbour's action over HTTP, usually, ms: {version}", found.usual)
        for during, delays in (("import", found.importing), ("redeploy", found.redeploying)):
            row(f"During the {during}", delays, found.usual)
            row("The slowest of those", [max(delays)], [median(found.usual)], most=most)
    for version, found, python in (("release", old, RELEASE), ("now", new, PRESENT)):
        few = [importing.measure(python, 1_000).reading]
        row(f"`GET /v1/agents/NAME` at 1,000 entities, ms: {version}", few)
        row("At 100,000", [found.reading], few, most=2 if found is new else None)
