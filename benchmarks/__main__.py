"""Runs the parts that are named, or all, and prints a Markdown table."""

import argparse
import tempfile
from pathlib import Path

from benchmarks import browsing, experiments, governing, polling, report, resting, scaling, systems
from benchmarks.fleet import delay, imports, speed, storage
from benchmarks.racing import throughput
from benchmarks.release import install_release
from benchmarks.report import row
from benchmarks.scaling import Size
from tests.support.servers import MongoServer, NatsServer


def simulation(options: argparse.Namespace) -> None:
    ours, theirs = [], []
    for _ in range(options.repeats):
        theirs.append(float(systems.start_peer("with_agentspeak").communicate()[0]))
        ours.append(scaling.simulation_rate())
    row("python-agentspeak: observations a second", theirs)
    row("Volition, simulation", ours, theirs, least=0.5)


def growth(options: argparse.Namespace) -> None:
    base = Size()
    sizes = {field: base._replace(**{field: 10 * n}) for field, n in base._asdict().items()}
    memory, *memories = ([scaling.bytes_at(size) / 2**20] for size in (base, *sizes.values()))
    time, *times = scaling.microseconds_at([base, *sizes.values()], options.repeats)
    row("1 agent, 2 goals, 200 entities, 2,000 past observations: µs for one", time)
    row("The same: MiB", memory)
    for field, taken, held in zip(sizes, times, memories, strict=True):
        row(f"10× the {field}: µs", taken, time, most=1.5)
        row(f"10× the {field}: MiB", held, memory, most=10)
    few, many = scaling.microseconds_under_a_sum([1_000, 100_000], options.repeats)
    row("One fact under a sum over 1,000 entities: µs", few)
    row("The same over 100,000", many, few, most=1.5)
    year = [scaling.seconds_for_an_idle_year(10_000)]
    row("A simulated year of 10,000 entities with an `age` condition: seconds", year, most=30)


def rest(options: argparse.Namespace) -> None:
    share, kibibytes = resting.idle_cost(10_000)
    row("10,000 idle agents: % of a core", [share], most=2)
    row("10,000 idle agents: KiB each", [kibibytes], most=50)
    few, many = (resting.restart_seconds(n, options.repeats) for n in (10_000, 1_000_000))
    row("Restart after 10,000 observations: seconds", few)
    row("Restart after 1,000,000", many, few, most=2)
    row("`volition --help`: seconds", [resting.help_seconds() for _ in range(9)], most=0.3)


def sql(_: argparse.Namespace) -> None:
    few, many = (polling.poll_rows(count) for count in (100_000, 1_000_000))
    row("100,000 SQL rows about 1,000 accounts: peak MiB", [few.peak])
    row("1,000,000 rows about the same", [many.peak], [few.peak], most=1.5)
    row("The same: rows a second", [many.rate])


def console(_: argparse.Namespace) -> None:
    with (
        tempfile.TemporaryDirectory() as name,
        NatsServer(Path(name, "nats")) as nats,
        MongoServer(Path(name, "mongo")) as mongo,
    ):
        stack = {"VOLITION_NATS_URL": nats.url, "VOLITION_MONGO_URL": mongo.url}
        for system, env in (("Embedded", {}), ("Stack", stack)):
            few, many = (browsing.browse(count, env) for count in (1_000, 100_000))
            row(f"{system}, a sorted page of 1,000 entities: ms", [few.sorted_page])
            row("The same of 100,000", [many.sorted_page], [few.sorted_page], most=3)
            row("The same, the first time in that order", [many.first_sort])
            row(f"{system}, an entity's page among 1,000: ms", [few.entity_page])
            row("The same among 100,000", [many.entity_page], [few.entity_page], most=3)


def digests(options: argparse.Namespace) -> None:
    turns = [
        list(map(governing.seconds_for_a_year, governing.SELLERS.values()))
        for _ in range(options.repeats)
    ]
    plain, batched, ranked = map(list, zip(*turns, strict=True))
    row("A year's replay of 8,800 deals: seconds", plain)
    row("The same, with a daily `batch` for each of 30 reps", batched, plain, most=2)
    row("The same, with each rep's top five by `sorted` every day", ranked, plain, most=2)


def policy(options: argparse.Namespace) -> None:
    sizes = ((0, 0, 0), (100, 10, 1_000_000), (100, 100, 1_000_000))
    writers = [governing.writer_under(*size) for size in sizes]
    turns = [
        [governing.microseconds_for_an_action(it, turn) for it in writers]
        for turn in range(options.repeats)
    ]
    free, some, every = map(list, zip(*turns, strict=True))
    row("An action with no policy: µs", free)
    row("Under 100 rules, of which 10 cover it, and a list of 1,000,000", some, free, most=2)
    row("The same, with all 100 covering it", every, free, most=2)


def impact(_: argparse.Namespace) -> None:
    for repeats in (0, 0.5):
        for effect in (0, 0.1):
            found = experiments.honesty(experiments.Design(effect, repeats=repeats))
            case = f"Effect {100 * effect:g} points, {repeats:.0%} repeats"
            row(f"{case}: % covered at the end", [100 * found.covered_at_the_end], least=93)
            row("The same: % covered on every day", [100 * found.covered_every_day], least=93)
            row(
                "The same: % ever called helpful",
                [100 * found.ever_called_helpful],
                most=None if effect else 5,
            )
            if not repeats:
                row("The same: width, in fixed-sample intervals", [found.width], most=2)


_BESIDE_THE_RELEASE = (speed, delay, storage, imports)
_OTHERS = (throughput, simulation, growth, rest, sql, console, digests, policy, impact)
_ALL = (*_BESIDE_THE_RELEASE, *_OTHERS)
PARTS = {part.__name__: part for part in _ALL}

if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--plot", type=Path, metavar="FILE.png")
    given = parser.parse_args()
    if unknown := set(given.parts) - set(PARTS):
        parser.error(f"unknown part {unknown.pop()}; choose from {', '.join(PARTS)}")
    if {"speed", "throughput", "delay", "simulation"} & set(given.parts or PARTS):
        systems.install_peers()
    if {it.__name__ for it in _BESIDE_THE_RELEASE} & set(given.parts or PARTS):
        install_release()
    report.header()
    for part in given.parts or PARTS:
        PARTS[part](given)
