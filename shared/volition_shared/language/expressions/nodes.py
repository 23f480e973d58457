"""A compiled part of an expression, and how beliefs are read."""

from bisect import bisect_right
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from volition_contracts.ring.events import Belief
from volition_shared.base.clock import DAY, SECOND
from volition_shared.base.confidence import curves, level
from volition_shared.language.expressions.drift import Drifting, frozen
from volition_shared.language.expressions.functions import number
from volition_shared.language.expressions.scope import Evaluate, Scope
from volition_shared.language.expressions.values import UNKNOWN
from volition_shared.language.expressions.vocabulary import BeliefName

OUTSIDE = "<outside>"
"""In `Node.uses`: it reads the entity, the arguments or a name of whoever evaluates it."""

_TIME = attrgetter("time")


@dataclass(frozen=True, slots=True)
class BeliefPlace:
    subject: Evaluate
    predicate: str
    names: tuple[BeliefName, ...]
    """The declarations that it may turn out to be."""

    def find(self, scope: Scope) -> Belief | None:
        subject = self.subject(scope)
        if subject is UNKNOWN:
            return None
        key = (subject, self.predicate)
        scope.reads.append(key)
        return scope.belief_base.beliefs.get(key)


@dataclass(frozen=True, slots=True)
class Node:
    evaluate: Evaluate
    uses: frozenset[str] = frozenset()
    """The loop variables that it reads, and `OUTSIDE`."""
    drifts: bool = False
    """Its value may be `Drifting`."""
    entity: Evaluate | None = None
    """Where it stands for an entity, that entity's subject."""
    kind: str | None = None
    """The entity's kind, if that is known before it runs."""
    belief: BeliefPlace | None = None
    every: str | None = None
    keys_of: str | None = None
    """Where it is a list of entities' keys, their kind."""
    path: tuple[str, ...] | None = None
    """Where it is a name with fields, such as `("data", "host")`."""
    own: bool = False
    """It stands for the entity that the goal, plan or belief is for."""

    def still(self) -> Evaluate:
        """Evaluate to a plain value."""
        evaluate = self.evaluate
        return (lambda scope: frozen(evaluate(scope), scope)) if self.drifts else evaluate


def age(place: BeliefPlace, scope: Scope) -> Any:
    belief = place.find(scope)
    if belief is None or not belief.known:
        return UNKNOWN
    return Drifting((scope.now - belief.time) / SECOND, 1.0)


def confidence(place: BeliefPlace, scope: Scope) -> Any:
    belief = place.find(scope)
    if belief is None or not belief.known:
        return UNKNOWN
    lowest = min(curves(belief), key=lambda curve: level(curve, scope.now))
    value, (start, rated, decay, half_life) = round(level(lowest, scope.now), 12), lowest
    scope.polls |= bool(belief.also)
    if half_life:
        return Drifting(value, half_life=half_life / SECOND)
    if not decay or not value:
        return value
    scope.wake_at(rated + round(start / decay * DAY))
    return Drifting(value, -decay * SECOND / DAY)


def unusual(place: BeliefPlace, scope: Scope) -> Any:
    belief = place.find(scope)
    return belief.surprise.score if belief and belief.known and belief.surprise else UNKNOWN


def window(place: BeliefPlace, length: Any, offset: Any, scope: Scope) -> Any:
    found = readings_in(place, length, offset, scope)
    return found if found is UNKNOWN else [reading.value for reading in found]


def readings_in(place: BeliefPlace, length: Any, offset: Any, scope: Scope) -> Any:
    belief = place.find(scope)
    if belief is None or length is UNKNOWN or offset is UNKNOWN:
        return UNKNOWN
    length, offset = round(number(length) * SECOND), round(number(offset) * SECOND)
    readings = scope.belief_base.readings.get((belief.subject, belief.predicate), [])
    first = bisect_right(readings, scope.now - offset - length, key=_TIME)
    end = bisect_right(readings, scope.now - offset, key=_TIME) if offset else len(readings)
    if first < end:
        scope.wake_at(readings[first].time + offset + length)
    if end < len(readings):
        scope.wake_at(readings[end].time + offset)
    scope.spend((end - first) // 16)
    return readings[first:end]


def entities(kind: str, scope: Scope) -> Any:
    """The subjects of a kind, sorted; unknown until the first."""
    scope.reads.append((kind, None))
    subjects = scope.belief_base.entities.get(kind)
    if subjects is None:
        return UNKNOWN
    scope.spend(len(subjects) // 4)
    return sorted(subjects)
