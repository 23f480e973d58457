"""A user's view of one agent in a real process: the HTTP API and the command line."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import httpx

from tests.support.processes import Volition
from tests.support.servers import PATIENCE, wait_until


def agent_file(folder: Path, definition: dict[str, Any]) -> Path:
    path = folder / f"{definition['agent']}.yaml"
    path.write_text(json.dumps(definition, indent=1))
    return path


def one_step(name: str, action: dict[str, Any]) -> dict[str, Any]:
    """An agent that does `act` with `n` for each observation of the type `go`."""
    return {
        "agent": name,
        "goals": {"work": {"on": "go"}},
        "plans": {
            "p": {"goal": "work", "steps": [{"do": "act", "with": {"n": "{{ event.data.n }}"}}]}
        },
        "actions": {"act": action},
    }


class Watched:
    def __init__(self, process: Volition, agent: str) -> None:
        self._process = process
        self._agent = agent

    def request(self, method: str, path: str, **options: Any) -> httpx.Response:
        url = f"{self._process.url}/v1/agents/{self._agent}/{path}"
        return httpx.request(method, url, timeout=PATIENCE, verify=False, **options)

    def observe(self, type: str, **data: Any) -> None:
        self.request("POST", "observations", json={"type": type, "data": data}).raise_for_status()

    def decisions(self, type: str = "") -> list[dict[str, Any]]:
        """Those whose type starts so."""
        page = self.request("GET", "decisions", params={"limit": 1000}).raise_for_status().json()
        return [decision for decision in page["items"] if decision["type"].startswith(type)]

    def types(self, *families: str) -> list[str]:
        return [d["type"] for d in self.decisions() if d["type"].startswith(families)]

    def wait_for(self, type: str, nth: int = 1) -> dict[str, Any]:
        """The `data` of that decision."""
        try:
            return wait_until(lambda: self.decisions(type)[nth - 1 :], type, 60)[0]["data"]
        except TimeoutError as error:
            story = "\n".join(f"{d['type']}: {d['data']['summary']}" for d in self.decisions())
            raise TimeoutError(f"{error}, after:\n{story}") from None

    def command(self, *words: str) -> None:
        main = [sys.executable, "-c", "from volition.cli import main; main()"]
        subprocess.run([*main, *words, "--url", self._process.url], check=True, timeout=PATIENCE)


def crash_and_restart(process: Volition) -> None:
    process.kill()
    process.start().wait_ready()
