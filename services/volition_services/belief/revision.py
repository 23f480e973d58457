"""What one fact does to one belief."""

import math
from dataclasses import replace
from datetime import tzinfo

from volition_contracts.definition import BeliefSpec
from volition_contracts.names import Json, Micros, Trust
from volition_contracts.ring.events import Belief, Claim, Observed
from volition_shared.clock import DAY, LONGEST, MILLISECOND
from volition_shared.confidence import level
from volition_shared.program.beliefs import Declared
from volition_shared.records import Effect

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
    old: Belief | None, claim: Claim, observed: Observed, declared: Declared, now: Micros
) -> tuple[Belief | None, Effect]:
    """The belief as it is to stand, or `None` if it stays as it was."""
    if old is not None and observed.time < old.time:
        return None, "late"
    spec, value, trust = declared.spec, claim.value, observed.trust
    rated = min(observed.time, now)
    first = FIRST_CONFIDENCE if claim.confidence is None else claim.confidence
    if old is None or not old.known:
        if value is None or claim.remove:
            gone = old is not None and value is None
            return _supported(
                claim, None, 0, trust, [], observed, declared, rated
            ) if gone else None, "retracted"
        value = _merged([], claim) if spec.type == "set" else value
        return _supported(claim, value, first, trust, [], observed, declared, rated), "new"

    rated = max(rated, old.rated)
    held = level((old.confidence, old.rated, old.decay, old.half_life), rated)
    higher = trust if WEIGHT[trust] > WEIGHT[old.trust] else old.trust
    is_set = spec.type == "set" and value is not None
    if is_set:
        value = _merged(old.value, claim)
    if agree(old.value, value, spec.tolerance):
        raised = min(held + SUPPORT * WEIGHT[trust], 1.0)
        return _supported(
            claim, value, raised, higher, old.evidence, observed, declared, rated
        ), "agreed"
    if is_set and not claim.remove:
        # A new member contradicts nothing, so it needs no weighing.
        return _supported(
            claim, value, first, higher, old.evidence, observed, declared, rated
        ), "replaced"

    lowered = max(round(held - DOUBT * WEIGHT[trust], 6), 0.0)
    outranked = old.trust in _FIRM and trust not in _FIRM
    outweighed = spec.revise == "evidence" and lowered >= REPLACED_BELOW
    if outranked or (outweighed and value is not None and not is_set):
        return replace(old, confidence=lowered, rated=rated), "doubted"
    new = _supported(claim, value, first, trust, [], observed, declared, rated)
    return new, "replaced" if new.known else "retracted"


def agree(first: Json, second: Json, tolerance: float = 0) -> bool:
    if isinstance(first, bool) or isinstance(second, bool):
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
        return [kept for kept in members if not any(agree(kept, gone) for gone in claim.value)]
    merged = list(members)
    for member in claim.value:
        if not any(agree(member, known) for known in merged):
            merged.append(member)
    return merged


def _supported(
    claim: Claim,
    value: Json,
    confidence: float,
    trust: Trust,
    evidence: list[str],
    observed: Observed,
    declared: Declared,
    rated: Micros,
) -> Belief:
    return Belief(
        claim.subject,
        claim.predicate,
        value,
        confidence,
        trust,
        observed.time,
        rated,
        [*evidence[1 - EVIDENCE_KEPT :], observed.cause],
        decay_of(declared, trust),
        declared.half_life,
        declared.spec.category,
        value is not None,
    )
