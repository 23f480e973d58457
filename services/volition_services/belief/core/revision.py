"""What one fact does to one belief."""

import math
from collections.abc import Hashable
from dataclasses import replace
from datetime import tzinfo
from typing import cast

from volition_contracts.definition import BeliefSpec
from volition_contracts.names import Json, Micros, Trust
from volition_contracts.ring.events import Belief, Claim, Observed
from volition_contracts.ring.records import Effect
from volition_shared.base.clock import DAY, LONGEST, MILLISECOND
from volition_shared.base.confidence import level
from volition_shared.language.program.beliefs import Declared

WEIGHT: dict[Trust, float] = {"observed": 1.0, "told": 0.9, "inferred": 0.7, "prior": 0.5}
DECAY: dict[Trust, float] = {"observed": 0.05, "told": 0.03, "inferred": 0.10, "prior": 0.15}
FIRST_CONFIDENCE = 0.7
SUPPORT = 0.2
DOUBT = 0.3
REPLACED_BELOW = 0.3
EVIDENCE_KEPT = 5

UNDECLARED = Declared("", "", BeliefSpec())
_FIRM = ("observed", "told")


def revise(
    old: Belief | None,
    claim: Claim,
    observed: Observed,
    declared: Declared,
    now: Micros,
    evidence: list[str] | None = None,
) -> tuple[Belief | None, Effect]:
    """The belief as it is to stand, or `None` if it stays as it was.

    `evidence` holds just the observation's cause, and is shared among the beliefs that it gives.
    """
    if old is not None and observed.time < old.time:
        return None, "late"
    spec, value, trust = declared.spec, claim.value, observed.trust
    rated = observed.time if observed.time < now else now
    confidence = FIRST_CONFIDENCE if claim.confidence is None else claim.confidence
    evidence = evidence or [observed.cause]
    is_set = spec.type == "set" and value is not None
    effect: Effect = "retracted" if value is None else "replaced"
    if old is None or not old.known:
        if claim.remove or (value is None and old is None):
            return None, "retracted"
        if value is not None:
            value, effect = _merged([], claim) if is_set else value, "new"
    else:
        rated = rated if rated > old.rated else old.rated
        value = _merged(old.value, claim) if is_set else value
        agrees = agree(old.value, value, spec.tolerance)
        # A set's new member contradicts nothing, so it needs no weighing.
        if agrees or (is_set and not claim.remove):
            if agrees:
                confidence, effect = min(_held(old, rated) + SUPPORT * WEIGHT[trust], 1.0), "agreed"
            trust = trust if WEIGHT[trust] > WEIGHT[old.trust] else old.trust
            evidence = old.evidence[1 - EVIDENCE_KEPT :] + evidence
        elif (outranked := trust not in _FIRM and old.trust in _FIRM) or (
            spec.revise == "evidence" and value is not None and not is_set
        ):
            lowered = max(round(_held(old, rated) - DOUBT * WEIGHT[trust], 6), 0.0)
            if outranked or lowered >= REPLACED_BELOW:
                return replace(old, confidence=lowered, rated=rated), "doubted"
    belief = Belief(
        claim.subject,
        claim.predicate,
        value,
        confidence,
        trust,
        observed.time,
        rated,
        evidence,
        decay_of(declared, trust),
        declared.half_life,
        spec.category,
        value is not None,
    )
    return belief, effect


def agree(first: Json, second: Json, tolerance: float = 0) -> bool:
    if type(first) is bool or type(second) is bool:
        return first is second
    if tolerance and isinstance(first, int | float) and isinstance(second, int | float):
        return round(abs(first - second), 12) <= tolerance
    return bool(first == second)


def decay_of(declared: Declared, trust: Trust) -> float:
    if declared.half_life:
        return 0.0
    return DECAY[trust] if declared.spec.decay is None else declared.spec.decay


def lapses(belief: Belief, declared: Declared, zone: tzinfo) -> Micros | None:
    """When it becomes unknown, if no fact comes."""
    expiry = declared.expires.after(belief.time, zone) if declared.expires else None
    floor = declared.spec.min_confidence
    if not floor:
        return expiry
    if round(belief.confidence, 6) < floor:
        return belief.rated - 1
    if belief.half_life:
        lasts = math.log2(belief.confidence / floor) * belief.half_life
    else:
        lasts = (belief.confidence - floor) / belief.decay * DAY if belief.decay else math.inf
    if lasts > LONGEST:
        return expiry
    faded = belief.rated + round(lasts) + MILLISECOND
    return faded if expiry is None else min(expiry, faded)


def _merged(members: list[Json], claim: Claim) -> list[Json]:
    if claim.remove:
        gone = set(map(_identity, claim.value))
        return [kept for kept in members if _identity(kept) not in gone]
    merged = {_identity(member): member for member in members}
    for member in claim.value:
        merged.setdefault(_identity(member), member)
    return list(merged.values())


def _identity(member: Json) -> Hashable:
    """Equal for members that are the same JSON value: 1 is 1.0, and is not `true`."""
    if isinstance(member, dict):
        return frozenset((key, _identity(value)) for key, value in member.items())
    if isinstance(member, list):
        return tuple(map(_identity, member))
    return (bool, member) if type(member) is bool else cast(Hashable, member)


def _held(belief: Belief, at: Micros) -> float:
    return level((belief.confidence, belief.rated, belief.decay, belief.half_life), at)
