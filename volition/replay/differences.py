"""How the decisions of two runs over the same input differ."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from typing import Literal, TypeAlias

from volition_contracts.decision import Decision

Kind: TypeAlias = Literal["added", "removed", "moved"]

_IDENTITY = {"goal", "goal_args", "plan", "action", "args", "reason", "origin", "predicate"}
_OUTCOME = {"goal.reprioritised": {"priority"}, "belief.changed": {"value"}}


@dataclass(frozen=True, slots=True)
class Difference:
    kind: Kind
    decision: Decision
    """The other agent's, unless it was removed."""
    was: datetime | None = None
    """When the first agent made a decision that has moved."""


def compare(first: list[Decision], other: list[Decision]) -> list[Difference]:
    """What changes if `other` takes the place of `first`, in order of time.

    Decisions are alike if they say the same about the same thing. Ids and wording do not count.
    """
    groups: defaultdict[str, tuple[list[Decision], list[Decision]]] = defaultdict(lambda: ([], []))
    place: dict[int, int] = {}
    for side, decisions in enumerate((first, other)):
        for decision in decisions:
            groups[_identity(decision)][side].append(decision)
            place[id(decision)] = len(place)
    found = [each for old, new in groups.values() for each in _compare_alike(old, new)]
    return sorted(found, key=lambda each: (each.decision.time, place[id(each.decision)]))


def _identity(decision: Decision) -> str:
    fields = _IDENTITY | _OUTCOME.get(decision.type, set())
    data = decision.data.model_dump(mode="json", include=fields)
    return json.dumps([decision.type, decision.subject, data], sort_keys=True)


def _compare_alike(old: list[Decision], new: list[Decision]) -> Iterator[Difference]:
    """A decision has moved if its counterpart is its neighbour in time. The nearest pair first."""
    merged = sorted(
        [(decision, False) for decision in old] + [(decision, True) for decision in new],
        key=lambda entry: entry[0].time,
    )
    rest = _without_equals(merged)
    gaps = sorted(
        (right[0].time - left[0].time, at)
        for at, (left, right) in enumerate(pairwise(rest))
        if left and right and left[1] != right[1]
    )
    for _, at in gaps:
        left, right = rest[at : at + 2]
        if left and right:
            before, after = (right, left) if left[1] else (left, right)
            yield Difference("moved", after[0], before[0].time)
            rest[at] = rest[at + 1] = None
    for decision, is_new in filter(None, rest):
        yield Difference("added" if is_new else "removed", decision)


def _without_equals(merged: list[tuple[Decision, bool]]) -> list[tuple[Decision, bool] | None]:
    """Pairs at the same time become `None`, so that nothing is matched across them."""
    rest: list[tuple[Decision, bool] | None] = []
    waiting: list[int] = []
    for decision, is_new in merged:
        last = rest[waiting[-1]] if waiting else None
        if last and last[0].time == decision.time and is_new:
            rest[waiting.pop()] = None
            continue
        if not is_new:
            waiting.append(len(rest))
        rest.append((decision, is_new))
    return rest
