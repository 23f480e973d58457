"""The Compose file, as far as it can be tried without a Docker engine."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack

import httpx
import pytest

from tests.support.gateway import Live
from tests.support.processes import Volition
from tests.support.servers import (
    REPOSITORY,
    MongoServer,
    NatsServer,
    free_port,
    program,
    wait_until,
)
from volition_shared.core import RING
from volition_shared.settings import Settings

pytestmark = pytest.mark.servers
OURS = (*RING, "gateway")


@pytest.fixture(scope="module")
def services(tmp_path_factory):
    """As Compose itself reads them, away from any `.env` of the developer's."""
    folder = tmp_path_factory.mktemp("compose")
    shutil.copy(REPOSITORY / "docker-compose.yml", folder)
    (folder / ".env").write_text("VOLITION_RETENTION=7d\n")
    compose = program("docker-compose", "docker")
    words = [compose, "compose"] if compose.endswith("docker") else [compose]
    config = subprocess.check_output([*words, "config", "--format", "json"], cwd=folder)
    return json.loads(config)["services"]


def test_every_service_is_pinned_checked_and_published_on_loopback_only(services):
    assert services.keys() == {*OURS, "nats", "mongo", "qdrant"}
    for service in services.values():
        assert re.search(r":v?\d+\.\d+\.\d+", service["image"])
        assert service["healthcheck"]["test"]
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", ()))
    for server in ("nats", "mongo", "qdrant"):
        assert [volume["type"] for volume in services[server]["volumes"]] == ["volume"]


def test_our_services_share_one_image_that_is_not_root_and_see_the_same_agents(services):
    assert len({services[name]["image"] for name in OURS}) == 1
    dockerfile = (REPOSITORY / services["gateway"]["build"]["dockerfile"]).read_text()
    assert int(re.findall(r"^USER (\d+)", dockerfile, re.MULTILINE)[-1]) > 0
    for name in OURS:
        assert {v["target"]: v.get("read_only") for v in services[name]["volumes"]}["/agents"]
        variables = services[name]["environment"]
        assert variables["VOLITION_RETENTION"] == "7d"
        named = {variable.removeprefix("VOLITION_").lower() for variable in variables}
        assert named <= {*Settings.model_fields, "url"}


def test_the_files_own_commands_and_environment_run_the_example_agent(
    services, tmp_path, qdrant_url
):
    """Only addresses and folders change, as a container's network and volumes would map them."""
    local = {"/data": str(tmp_path / "nats/data"), "8222": str(free_port())}
    nats_options = [local.get(word, word) for word in services["nats"]["command"]]
    with ExitStack() as stack:
        nats = stack.enter_context(NatsServer(tmp_path / "nats", nats_options))
        mongo = stack.enter_context(MongoServer(tmp_path / "mongo", services["mongo"]["command"]))
        processes = {}
        for name in OURS:
            port = free_port()
            local = {
                "nats://nats:4222": nats.url,
                "mongodb://mongo:27017": mongo.url,
                "http://qdrant:6333": qdrant_url or "",
                "http://127.0.0.1:8710": f"http://127.0.0.1:{port}",
                "0.0.0.0": "127.0.0.1",
                "8710": str(port),
                "/data": str(tmp_path / name),
            }
            given = services[name]["environment"]
            env = {key: local.get(value, value) for key, value in given.items()}
            assert {value for value in given.values() if "//" in value} <= local.keys()
            executable, *arguments = services[name]["command"]
            assert executable == "volition"
            processes[name] = Volition(*arguments, env=env)

        def healthy(name):
            form, python, *arguments = services[name]["healthcheck"]["test"]
            assert (form, python) == ("CMD", "python")
            check = [sys.executable, *arguments]
            return not subprocess.run(
                check, env=processes[name].env, capture_output=True
            ).returncode

        assert not healthy("gateway")
        for process in processes.values():
            stack.enter_context(process)
        for name, process in processes.items():
            process.wait_ready()
            wait_until(lambda name=name: healthy(name), f"{name} to pass its health check")

        gateway = os.environ | processes["gateway"].env
        volition = shutil.which("volition", path=os.path.dirname(sys.executable))
        for words in (
            ["deploy", REPOSITORY / "infra/agents/example.yaml"],
            ["tell", "example", "host:web1.cpu", "95"],
        ):
            subprocess.run([volition, *words], env=gateway, check=True)

        def requested():
            items = httpx.get(f"{gateway['VOLITION_URL']}/v1/agents/example/decisions").json()
            return [it["data"] for it in items["items"] if it["type"] == "action.requested"]

        assert wait_until(requested, "an action")[0]["args"] == {"host": "web1"}
        # The other containers' file systems are read-only.
        assert {name for name in OURS if (tmp_path / name).exists()} <= {"learning"}


# What `exec` does, with no engine: the command gets only the variables that `--env` names.
COMPOSE_EXEC = """
import os, sys
url, agents, verb, *words = sys.argv[1:]
if verb == "exec":
    at = words.index("gateway")
    env = {name: os.environ[name] for flag, name in zip(words, words[1:at]) if flag == "--env"}
    command = [word.replace("/agents", agents) for word in words[at + 1 :]]
    program = os.path.join(os.path.dirname(sys.executable), command[0])
    os.execve(program, command, env | {"VOLITION_URL": url})
"""


def test_make_up_deploys_with_the_callers_key_and_does_not_print_it(tmp_path):
    (tmp_path / "compose.py").write_text(COMPOSE_EXEC)
    with Live(Settings(data=tmp_path / "data", port=0)) as live:
        key = live.key("default")
        compose = f"{sys.executable} {tmp_path / 'compose.py'} {live.url} infra/agents"
        made = subprocess.run(
            [program("make"), "up", f"COMPOSE={compose}"],
            cwd=REPOSITORY,
            env=os.environ | {"VOLITION_API_KEY": key},
            capture_output=True,
            text=True,
        )
        assert made.returncode == 0, made.stderr
        assert key not in made.stdout + made.stderr
        assert live.client(key).get("/v1/agents/example").status_code == 200
