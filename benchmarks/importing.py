"""A large import: its memory, the restart after it, and what it does to another agent."""

import json
import random
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import httpx
import psutil

from benchmarks.workload import AGENT
from tests.support.processes import Volition
from tests.support.servers import wait_until

_FACTS = ("name", "arr", "health", "seats", "tier")
_TYPES = ("text", "number", "number", "number", "text")
_AT_RISK = 50
"""One account in so many."""
_PAUSE = 0.1
"""Seconds between two of the neighbour's breaches."""


class Imported(NamedTuple):
    peak: float
    resident: float
    """MiB, once it is idle again."""
    restarted: float
    """The same, after a restart."""
    seconds: float
    restart_seconds: float
    usual: list[float]
    importing: list[float]
    redeploying: list[float]
    """These three are the neighbour's milliseconds from a request to its action."""
    reading: float
    """Milliseconds for `GET /v1/agents/NAME`."""


def _crm(least_health: int) -> dict[str, Any]:
    facts = {name: f"{{{{ data.{name} }}}}" for name in _FACTS}
    return {
        "agent": "crm",
        "beliefs": {f"account.{name}": kind for name, kind in zip(_FACTS, _TYPES, strict=True)},
        "sources": {"rows": {"subject": "account:{{ data.id }}", "facts": facts}},
        "goals": {"well": {"each": "account", "maintain": f"account.health >= {least_health}"}},
        "plans": {"call": {"goal": "well", "steps": [{"do": "call"}], "verify": "7d"}},
        "actions": {"call": {}},
    }


def _table(entities: int) -> str:
    dice = random.Random(1)
    rows = (
        f"{n},F{n},{dice.randrange(10**4)},{n % _AT_RISK},{dice.randrange(99)},{'abc'[n % 3]}\n"
        for n in range(entities)
    )
    return f"id,{','.join(_FACTS)}\n{''.join(rows)}"


def measure(python: str, entities: int) -> Imported:
    """Embedded, with one partition, so that the neighbour shares every lane."""
    with tempfile.TemporaryDirectory(prefix="volition-bench-") as name:
        files = [Path(name, f"{agent}.yaml") for agent in ("crm", "bench")]
        for file, agent in zip(files, (_crm(1), AGENT), strict=True):
            file.write_text(json.dumps(agent))
        data, env = ("--data", Path(name, "data")), {"VOLITION_PARTITIONS": "1"}
        with (
            Volition("run", *files, *data, env=env, python=python) as process,
            httpx.Client(base_url=f"{process.wait_ready().url}/v1/agents/", timeout=900) as http,
            _neighbour(process.url) as beside,
        ):
            usage = psutil.Process(process.pid)

            def worked_through(at_risk: int) -> None:
                def running() -> bool:
                    time.sleep(0.5)
                    last = {"subject": f"account:{entities - _AT_RISK + at_risk - 1}"}
                    return bool(http.get("crm/intentions", params=last).json()["items"])

                wait_until(running, "the last account's plan", 1_200)

            def load() -> None:
                where = "crm/imports?type=rows&filename=a.csv"
                http.post(where, content=table).raise_for_status()
                worked_through(1)

            def redeploy() -> None:
                http.put("crm", json={"definition": _crm(2)}).raise_for_status()
                worked_through(2)

            table, usual = _table(entities), beside(lambda: time.sleep(3))
            began = time.perf_counter()
            importing = beside(load)
            seconds = time.perf_counter() - began
            wait_until(lambda: usage.cpu_percent(1) < 10, "it to be idle", 600)
            peak, resident = _peak(process.pid), usage.memory_info().rss / 2**20
            reading = statistics.median(_timed(lambda: http.get("crm")) for _ in range(9))
            redeploying = beside(redeploy)
            wait_until(lambda: usage.cpu_percent(1) < 10, "it to be idle", 600)
        with Volition("run", *data, python=python) as process:
            restart = _timed(process.wait_ready) / 1000
            restarted = psutil.Process(process.pid).memory_info().rss / 2**20
    delays = usual, importing, redeploying
    return Imported(peak, resident, restarted, seconds, restart, *delays, reading)


@contextmanager
def _neighbour(url: str) -> Iterator[Callable[[Callable[[], None]], list[float]]]:
    """Gives a function that times the neighbour's actions for as long as some work lasts."""
    hosts = count()
    with (
        httpx.Client(base_url=f"{url}/v1/agents/bench/", timeout=900) as http,
        http.stream("GET", "decisions/stream") as stream,
        ThreadPoolExecutor(1) as pool,
    ):
        lines = stream.iter_lines()

        def act() -> None:
            fact = {"subject": f"host:h{next(hosts)}", "predicate": "cpu", "value": 99}
            while (reply := http.post("observations", json={"facts": [fact]})).status_code == 429:
                time.sleep(_PAUSE)
            reply.raise_for_status()
            next(it for it in lines if it.startswith("data:") and '"action.requested"' in it)

        def beside(work: Callable[[], None]) -> list[float]:
            working, delays = pool.submit(work), []
            while not working.done():
                delays.append(_timed(act))
                time.sleep(_PAUSE)
            working.result()
            return delays

        yield beside


def _timed(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - began)


def _peak(pid: int) -> float:
    """Linux keeps the high-water mark."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024
