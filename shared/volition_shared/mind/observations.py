"""What the services after perception make of an observation, apart from its facts."""

from volition_contracts.names import Json
from volition_contracts.ring.events import Observed
from volition_shared.clock import to_iso

_MOST_TEXT = 4_000
_CLASSES = ("opportunity_", "problem_", "risk_")


def as_event(observed: Observed) -> dict[str, Json]:
    """What `event` is in an expression."""
    event = {
        "id": observed.id,
        "source": observed.source,
        "type": observed.type,
        "time": to_iso(observed.time),
        "subject": observed.subject,
        "trust": observed.trust,
        "priority": observed.priority,
        "data": observed.data,
        "facts": [
            {"subject": fact.subject, "predicate": fact.predicate, "value": fact.value}
            for fact in observed.facts
        ],
    }
    return {key: value for key, value in event.items() if value is not None}


def is_pressing(observed: Observed) -> bool:
    """Whether it asks for a review."""
    return observed.priority >= 8 or (observed.type or "").startswith(_CLASSES)


def prose(observed: Observed) -> str | None:
    """Its texts of three words or more, joined."""
    found: dict[str, None] = {}
    pending = [fact.value for fact in reversed(observed.facts)] + [observed.data]
    room = _MOST_TEXT
    while pending and room > 0:
        value = pending.pop()
        if isinstance(value, str):
            if value.count(" ") >= 2 or (
                len(value) >= 8 and not value.isascii() and " " not in value
            ):
                found[value[:room]] = None
                room -= len(value)
        elif isinstance(value, dict):
            pending += reversed(value.values())
        elif isinstance(value, list):
            pending += reversed(value)
    return "\n".join(found) or None
