"""A few simulated servers. They get into trouble, and recover only if the right action comes."""

import random
from dataclasses import dataclass
from datetime import datetime

from volition_contracts.names import Json

_TICKS_BETWEEN_TROUBLES = 14


@dataclass(slots=True)
class _Host:
    usual_cpu: float
    used_gb: float
    size_gb: float = 200
    old_logs_gb: float = 0
    cure: str | None = None
    """The action that would end its high load."""


class Servers:
    def __init__(self) -> None:
        self._chance = random.Random(1)
        self._ticks = 0
        self._hosts = {
            "web1": _Host(38, 80),
            "web2": _Host(45, 92),
            "web3": _Host(31, 120, old_logs_gb=60),
            "db1": _Host(56, 183, old_logs_gb=1),
        }

    def tick(self) -> None:
        if not self._ticks % _TICKS_BETWEEN_TROUBLES:
            turn = self._ticks // _TICKS_BETWEEN_TROUBLES
            host = self._hosts[f"web{(turn + 1) % 3 + 1}"]
            host.cure = "restart_service" if turn % 2 else "add_replica"
        self._ticks += 1
        self._hosts["web3"].old_logs_gb += 0.5

    def carry_out(self, action: str, args: dict[str, Json]) -> None:
        """A person may have edited the arguments into anything."""
        if (host := self._hosts.get(str(args.get("host")))) is None:
            return
        if action == host.cure:
            host.cure = None
        elif action == "delete_old_logs":
            host.old_logs_gb = 0
        elif action == "resize_volume" and isinstance(added := args.get("add_gb"), int | float):
            host.size_gb += min(max(added, 0), 100_000)

    def readings(self, time: datetime) -> list[Json]:
        return [self._reading(name, host, time) for name, host in self._hosts.items()]

    def _reading(self, name: str, host: _Host, time: datetime) -> Json:
        cpu = self._chance.uniform(93, 99) if host.cure else self._chance.gauss(host.usual_cpu, 3)
        values = {
            "cpu": round(cpu, 1),
            "disk": round(min(100 * (host.used_gb + host.old_logs_gb) / host.size_gb, 100)),
            "old_logs_gb": round(host.old_logs_gb),
        }
        facts = [{"subject": f"host:{name}", "predicate": p, "value": v} for p, v in values.items()]
        return {"source": "monitoring", "time": time.isoformat(), "facts": facts}
