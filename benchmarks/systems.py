"""Starts each system that is measured, on servers of its own, and stops it again."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from pymongo import MongoClient

from benchmarks.workload import AGENT, NAMES
from tests.support.processes import Volition
from tests.support.servers import (
    LOOPBACK,
    REPOSITORY,
    MongoServer,
    NatsServer,
    Server,
    free_port,
    node_library,
    program,
    wait_until,
)
from volition_shared.kernel.protocol import RING

PEERS = REPOSITORY / ".venv-peers"
PREFIX = "bench"
_PEER_ENVIRONMENT = os.environ | {"PYTHONPATH": str(REPOSITORY), "LANGSMITH_TRACING": "false"}


class Running(NamedTuple):
    nats_url: str
    http_url: str = ""
    mongo_url: str = ""
    folder: Path = Path()


class TemporalServer(Server):
    def command(self) -> list[str]:
        where = ["--ip", LOOPBACK, "--port", str(self.port)]
        store = ["--db-filename", str(self.folder / "temporal.db")]
        return [program("temporal"), "server", "start-dev", "--headless", *where, *store]


class RestateServer(Server):
    """With its defaults, under which it syncs its log."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.addresses = [f"{LOOPBACK}:{port}" for port in (self.port, free_port(), free_port())]
        """Of its ingress, of its admin API, and for the service that it is to call."""
        self.environment = {
            "RESTATE_INGRESS__BIND_ADDRESS": self.addresses[0],
            "RESTATE_ADMIN__BIND_ADDRESS": self.addresses[1],
            "RESTATE_BIND_ADDRESS": f"{LOOPBACK}:{free_port()}",
            "RESTATE_DISABLE_TELEMETRY": "true",
            "RESTATE_LOG_FILTER": "warn",
        }

    def command(self) -> list[str]:
        fetched = node_library("restate-server").parent
        [server] = fetched.glob("@restatedev/restate-server-*/bin/restate-server")
        return [str(server), "--base-dir", str(self.folder)]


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


def stored(mongo_url: str, collection: str) -> int:
    """As plain documents, or in blocks."""
    with MongoClient(mongo_url) as client:
        blocks = client.volition[f"{collection}_blocks"].find({}, {"count": 1})
        plain = client.volition[collection].estimated_document_count()
        return plain + sum(block["count"] for block in blocks)


@contextmanager
def running(system: str, width: int = 1, python: str = sys.executable) -> Iterator[Running]:
    """`stack`, `services`, `embedded`, or a module of `peers` with its width."""
    volition = partial(Volition, python=python)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="volition-bench-")))
        if system == "embedded":
            process = volition("run", *agent_files(folder), "--data", folder / "data")
            yield Running("", stack.enter_context(process).wait_ready().url, folder=folder)
            return
        nats = stack.enter_context(NatsServer(folder / "nats"))
        mongo_url = "none"
        if system in ("stack", "services", "hops", "with_langgraph"):
            mongo_url = stack.enter_context(MongoServer(folder / "mongo")).url
        if system in ("stack", "services"):
            servers, env = ("--nats", nats.url, "--mongo", mongo_url), {"VOLITION_PREFIX": PREFIX}
            whole = stack.enter_context(volition("run", *agent_files(folder), *servers, env=env))
            whole.wait_ready()
            if system == "services":
                wait_until(lambda: stored(mongo_url, "learning_heads") >= 3 * len(NAMES), "deploys")
                whole.stop()
                for name in RING:
                    stack.enter_context(volition("serve", name, *servers, env=env)).wait_ready()
            yield Running(nats.url, whole.url, mongo_url)
            return
        more: list[object] = [width]
        if system == "with_temporal":
            more += [f"{LOOPBACK}:{stack.enter_context(TemporalServer(folder / 'temporal')).port}"]
        if system == "with_restate":
            more += stack.enter_context(RestateServer(folder / "restate")).addresses
        peer = stack.enter_context(start_peer(system, nats.url, PREFIX, mongo_url, folder, *more))
        stack.callback(peer.kill)
        if not any(line.strip() == "ready" for line in peer.stdout or ()):
            raise RuntimeError(f"{system} did not start")
        yield Running(nats.url)
