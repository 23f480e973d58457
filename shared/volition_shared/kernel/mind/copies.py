"""Beliefs and entities as they are loaded. They are most of a large agent, so they never wait as
documents, and what many of them have alike is kept once."""

from dataclasses import dataclass, field
from sys import intern
from typing import Any

from volition_contracts.names import Json
from volition_contracts.ring.events import Belief
from volition_shared.kernel.mind.documents import load

_MOST_SHARED = 4_096


def copies(service: str) -> tuple[str, str, str]:
    """The collections for a service's beliefs, entities and readings."""
    prefix = "" if service == "belief" else f"{service}_"
    return f"{prefix}beliefs", f"{prefix}entities", f"{prefix}readings"


@dataclass(slots=True)
class Loaded:
    beliefs: dict[tuple[str, str], Belief] = field(default_factory=dict)
    entities: dict[str, dict[str, str]] = field(default_factory=dict)
    _times: dict[int, int] = field(default_factory=dict)
    _levels: dict[float, float] = field(default_factory=dict)
    _evidence: list[str] = field(default_factory=list)

    def add_belief(self, doc: dict[str, Any]) -> None:
        belief = load(Belief, doc)
        belief.subject, belief.predicate = intern(belief.subject), intern(belief.predicate)
        times, levels = self._times, self._levels
        if len(times) + len(levels) > _MOST_SHARED:
            times.clear()
            levels.clear()
        belief.time = times.setdefault(belief.time, belief.time)
        belief.rated = times.setdefault(belief.rated, belief.rated)
        belief.confidence = levels.setdefault(belief.confidence, belief.confidence)
        belief.decay = levels.setdefault(belief.decay, belief.decay)
        if belief.evidence != self._evidence:
            self._evidence = list(map(intern, belief.evidence))
        belief.evidence = self._evidence
        self.beliefs[belief.subject, belief.predicate] = belief

    def add_entity(self, subject: str, doc: dict[str, Json]) -> None:
        kind = subject.partition(":")[0]
        self.entities.setdefault(kind, {})[intern(subject)] = intern(doc["cause"])
