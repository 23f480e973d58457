"""Runs `volition replay` in this process, on files in a folder of the test's own."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from typer.testing import CliRunner, Result

from volition.cli import build

_app = cache(build)


def watcher(condition: str = "host.cpu <= params.limit", **goal: str) -> dict[str, Any]:
    """An agent that pages about a host, from rows of `timestamp` and `value`."""
    return {
        "agent": "oncall",
        "params": {"limit": 90},
        "beliefs": {"host.cpu": "number"},
        "sources": {
            "cpu": {
                "time": "{{ data.timestamp }}",
                "subject": "host:{{ default(data.host, 'web1') }}",
                "facts": {"cpu": "{{ data.value }}"},
            }
        },
        "goals": {"cpu_ok": {"each": "host", "maintain": condition, **goal}},
        "plans": {
            "page": {"goal": "cpu_ok", "steps": [{"do": "page", "with": {"who": "{{ host.key }}"}}]}
        },
        "actions": {"page": {}},
    }


def at(clock: str) -> str:
    return f"2026-01-05T{clock}:00Z"


def reading(clock: str | None, value: Any, host: str = "web1", **keys: Any) -> dict[str, Any]:
    facts = [{"subject": f"host:{host}", "predicate": "cpu", "value": value}]
    return {"facts": facts, **({"time": at(clock)} if clock else {}), **keys}


@dataclass
class Run:
    status: int
    out: str
    err: str

    def lines(self, kind: str | None = None) -> list[dict[str, Any]]:
        every = [json.loads(line) for line in self.out.splitlines()]
        return [line for line in every if kind in (None, line["type"])]

    def clocks(self, kind: str) -> list[str]:
        return [line["time"][11:16] for line in self.lines(kind)]


def write(name: str, content: str | bytes | dict[str, Any] | list[Any]) -> str:
    """Into the working folder. A mapping is written as JSON, and a list as JSON Lines."""
    if isinstance(content, dict | list):
        values = content if isinstance(content, list) else [content]
        content = "".join(json.dumps(value) + "\n" for value in values)
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def replay(agent: dict[str, Any], *arguments: object) -> Run:
    words = ["replay", write("agent.yaml", agent), *map(str, arguments)]
    result: Result = CliRunner().invoke(_app(), words, catch_exceptions=False)
    return Run(result.exit_code, result.stdout, result.stderr)
