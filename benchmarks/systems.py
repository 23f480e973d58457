"""Starts each system that is measured, on servers of its own, and stops it again."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from benchmarks.workload import AGENT, NAMES
from tests.support.processes import Volition
from tests.support.servers import (
    LOOPBACK,
    REPOSITORY,
    MongoServer,
    NatsServer,
    Server,
    program,
)

PEERS = REPOSITORY / ".venv-peers"
PREFIX = "bench"
_PEER_ENVIRONMENT = os.environ | {"PYTHONPATH": str(REPOSITORY), "LANGSMITH_TRACING": "false"}


class Running(NamedTuple):
    nats_url: str
    http_url: str = ""


class TemporalServer(Server):
    def command(self) -> list[str]:
        where = ["--ip", LOOPBACK, "--port", str(self.port)]
        store = ["--db-filename", str(self.folder / "temporal.db")]
        return [program("temporal"), "server", "start-dev", "--headless", *where, *store]


def install_peers() -> None:
    wanted, installed = REPOSITORY / "benchmarks/peers/requirements.txt", PEERS / "requirements.txt"
    if not installed.exists() or installed.read_text() != wanted.read_text():
        print(f"Installing the peers into {PEERS.name}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", PEERS], check=True)
        subprocess.run([PEERS / "bin/pip", "install", "-qq", "-r", wanted], check=True)
        installed.write_text(wanted.read_text())


def start_peer(module: str, *arguments: object) -> subprocess.Popen[str]:
    command = [PEERS / "bin/python", "-m", f"benchmarks.peers.{module}", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=_PEER_ENVIRONMENT)


def agent_files(folder: Path) -> list[Path]:
    for name in NAMES:
        (folder / f"{name}.yaml").write_text(json.dumps(AGENT | {"agent": name}))
    return [folder / f"{name}.yaml" for name in NAMES]


@contextmanager
def running(system: str) -> Iterator[Running]:
    """`stack`, `embedded`, or a module of `peers`."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="volition-bench-")))
        if system == "embedded":
            process = Volition("run", *agent_files(folder), "--data", folder / "data")
            yield Running("", stack.enter_context(process).wait_ready().url)
            return
        nats = stack.enter_context(NatsServer(folder / "nats"))
        mongo_url = "none"
        if system in ("stack", "hops", "with_langgraph"):
            mongo_url = stack.enter_context(MongoServer(folder / "mongo")).url
        if system == "stack":
            servers = ("--nats", nats.url, "--mongo", mongo_url)
            process = Volition(
                "run", *agent_files(folder), *servers, env={"VOLITION_PREFIX": PREFIX}
            )
            yield Running(nats.url, stack.enter_context(process).wait_ready().url)
            return
        more = []
        if system == "with_temporal":
            more = [f"{LOOPBACK}:{stack.enter_context(TemporalServer(folder / 'temporal')).port}"]
        peer = stack.enter_context(start_peer(system, nats.url, PREFIX, mongo_url, folder, *more))
        stack.callback(peer.kill)
        if not any(line.strip() == "ready" for line in peer.stdout or ()):
            raise RuntimeError(f"{system} did not start")
        yield Running(nats.url)
