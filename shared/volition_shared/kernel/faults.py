"""A fault in a core's own code: whose it is, and how it is told."""

import json
import logging
import traceback
from collections.abc import Sequence
from dataclasses import dataclass, fields, is_dataclass
from hashlib import blake2b
from typing import Any, TypeAlias

from volition_contracts.decision import Decision, DecisionData
from volition_contracts.names import Json, Micros
from volition_contracts.ring.intake import Published
from volition_shared.base.secrets import redact
from volition_shared.kernel.decisions import decision_of

log = logging.getLogger(__name__)

Address: TypeAlias = tuple[str, str]
"""A tenant and an agent."""

RESEND = "resend"
"""The topic of the question that has a service try again what it set aside."""
_WITHHELD = "(withheld)"


def backlog_of(service: str) -> str:
    """The collection of inputs that wait while their agent is recovered."""
    return f"{service}_backlog"


def deferred_of(service: str) -> str:
    """The collection of inputs that wait because their agent has had its share of a lane."""
    return f"{service}_deferred"


def set_aside_of(service: str) -> str:
    """The collection of inputs and timers on which a service has failed."""
    return f"{service}_set_aside"


@dataclass(slots=True)
class AgentFault:
    """A core raised while it worked for one agent, whose memory may now be half changed."""

    service: str
    address: Address
    at: Micros
    error: Exception
    timer: tuple[Any, ...] | None = None
    """The one that was firing."""

    @property
    def place(self) -> str:
        *_, (frame, line) = traceback.walk_tb(self.error.__traceback__)
        return f"{frame.f_code.co_name}:{line}"

    @property
    def detail(self) -> str:
        return _storable(f"{type(self.error).__name__}: {self.error}")[:1000]

    def __str__(self) -> str:
        return f"{self.service} service failed in {self.place} ({self.detail[:200]})"

    def log(self, *, with_traceback: bool = True) -> None:
        error = self.error if with_traceback else None
        log.error("%s.%s: the %s", *self.address, self, exc_info=error)


def internal_error(
    service: str,
    address: Address,
    at: Micros,
    number: int,
    summary: str,
    events: Sequence[object] = (),
    **details: Json,
) -> Decision:
    """Its id comes from `number`, not from the agent's own count, which stays as it was."""
    seed = ascii((service, address, at, number)).encode()
    causes = (getattr(event, "cause", None) or getattr(event, "because", None) for event in events)
    if events:
        details["input"] = quoted(events)[:10_000]
    details["service"] = service
    data = DecisionData(
        summary=summary,
        because=list(dict.fromkeys(it for it in causes if isinstance(it, str)))[:20],
        reason="internal",
        **details,
    )
    return decision_of(*address, blake2b(seed, digest_size=12).hexdigest(), "error", at, data)


def quoted(events: Sequence[object]) -> str:
    """For people to read. What an action returned is left out, since it may be a secret."""
    try:
        return _storable(json.dumps(events, default=_shown, ensure_ascii=False))
    except (ValueError, TypeError, RecursionError):
        return f"({len(events)} events that cannot be written as JSON)"


def _shown(value: object) -> Json:
    if isinstance(value, Published):
        return value.payload.decode(errors="replace") if value.channel == "obs" else _WITHHELD
    if not is_dataclass(value):
        return str(value)
    shown = {field.name: getattr(value, field.name) for field in fields(value)}
    return shown if shown.get("result") is None else shown | {"result": _WITHHELD}


def _storable(text: str) -> str:
    return str(redact(text.encode(errors="backslashreplace").decode()))
