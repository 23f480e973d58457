"""Derived beliefs, worked out again when what they read changes."""

import heapq
from collections.abc import Callable, Sequence
from dataclasses import replace

from volition_contracts.names import Json
from volition_contracts.ring.events import Belief
from volition_contracts.ring.records import Effect
from volition_services.belief.core.revision import EVIDENCE_KEPT, WEIGHT, agree
from volition_shared.base.confidence import curves
from volition_shared.base.conversion.quoting import clip
from volition_shared.base.conversion.values import convert
from volition_shared.base.pausing import pause
from volition_shared.kernel.mind import Reasoner
from volition_shared.kernel.mind.watches import Watcher
from volition_shared.language.expressions.scope import Dependency, Scope
from volition_shared.language.expressions.values import UNKNOWN, as_text, kind_of
from volition_shared.language.program.beliefs import Declared

Put = Callable[[Belief, Belief | None, Declared, Effect | None, Sequence[Dependency]], None]
"""Takes in a new belief, given with the old one and with what was read for it."""
_MOST_INPUTS = 20
_LONGEST_INPUT = 200


def watchers(mind: Reasoner, entity: str | None = None) -> list[Watcher]:
    """Of one entity's derived beliefs, or of all. They sort so that inputs come first."""
    found: list[Watcher] = []
    for declared in mind.program.derived:
        if entity is not None:
            subjects = [entity] if declared.spec.each == kind_of(entity) else []
        elif declared.spec.each:
            subjects = list(mind.belief_base.entities.get(declared.kind, ()))
        else:
            subjects = [declared.kind]
        found += [("derive", declared.order, subject, declared.predicate) for subject in subjects]
    return found


def derive_all(mind: Reasoner, put: Put) -> None:
    """In order of dependence, so that none is worked out from a half-changed state."""
    pending = mind.watches.take()
    heapq.heapify(pending)
    while pending:
        pause()
        watcher = heapq.heappop(pending)
        if not pending or pending[0] != watcher:
            _derive(mind, watcher, put)
            for stale in mind.watches.take():
                heapq.heappush(pending, stale)


def evaluate(mind: Reasoner, watcher: Watcher) -> tuple[Declared, Scope, Json]:
    _, _, subject, predicate = watcher
    declared = mind.program.beliefs[kind_of(subject), predicate]
    assert declared.derive is not None
    scope = mind.scope(subject)
    value = declared.derive.value(scope)
    if value is UNKNOWN or value is None:
        return declared, scope, None
    try:
        if declared.spec.type is not None:
            value = convert(value, declared.spec.type, mind.program.zone, None)
    except ValueError as error:
        scope.fault(error)
        value = None
    return declared, scope, value


def inputs_of(mind: Reasoner, reads: Sequence[Dependency]) -> list[list[Json]]:
    """The beliefs that were read by name, which an aggregate's members are not."""
    found = []
    for subject, predicate in dict.fromkeys(reads):
        if isinstance(subject, str) and isinstance(predicate, str):
            belief = mind.belief_base.beliefs.get((subject, predicate))
            value = belief.value if belief is not None and belief.known else None
            if (
                isinstance(value, str | list | dict)
                and len(text := as_text(value)) > _LONGEST_INPUT
            ):
                value = clip(text, _LONGEST_INPUT)
            found.append([subject, predicate, value])
    return found[:_MOST_INPUTS]


def _derive(mind: Reasoner, watcher: Watcher, put: Put) -> None:
    _, _, subject, predicate = watcher
    declared, scope, value = evaluate(mind, watcher)
    mind.watch(watcher, scope)
    old = mind.belief_base.beliefs.get((subject, predicate))
    if value is None:
        if old is not None and old.known:
            cause = [mind.cause] if mind.cause else old.evidence
            put(replace(old, known=False, evidence=cause), old, declared, "lapsed", scope.reads)
        return
    weakest = mind.watches.inputs(scope) or [(1.0, 0, 0.0, None)]
    changed = old is None or not old.known or not agree(old.value, value)
    if old is not None and not changed and curves(old) == weakest:
        return
    named = [(first, second) for first, second in scope.reads if isinstance(second, str)]
    read = [
        belief for key in named if (belief := mind.belief_base.beliefs.get(key)) and belief.known
    ]
    evidence = [belief.evidence[-1] for belief in read[:EVIDENCE_KEPT]]
    time = max((belief.time for belief in read), default=mind.now)
    if len(read) < len(scope.reads) or len(read) > EVIDENCE_KEPT or not read:
        # Too many inputs to name: the evidence is the observations that moved it last.
        evidence = [*(old.evidence if old else ()), *evidence, mind.cause or mind.deploy.cause]
        time = mind.now
    confidence, rated, decay, half_life = weakest[0]
    belief = Belief(
        subject,
        predicate,
        value,
        confidence,
        min((each.trust for each in read), key=WEIGHT.__getitem__, default="observed"),
        time,
        rated,
        list(dict.fromkeys(reversed(evidence)))[:EVIDENCE_KEPT][::-1],
        decay,
        half_life,
        declared.spec.category,
        derived=True,
        also=weakest[1:] or None,
    )
    put(belief, old, declared, "derived" if changed else None, scope.reads)
