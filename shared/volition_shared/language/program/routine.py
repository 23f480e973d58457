"""Which beliefs matter to goals and plans only while one of their entity's goals is unmet."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from volition_shared.language.expressions.compiler import Uses
from volition_shared.language.expressions.expression import Expression
from volition_shared.language.expressions.scope import Scope
from volition_shared.language.expressions.vocabulary import BeliefName
from volition_shared.language.program.goals import Goal
from volition_shared.language.program.plans import Plan


@dataclass(slots=True)
class Routine:
    """An entity is *at rest* while all of `tests` hold for it. None of `goals` is then live for
    it, nor any of their plans, and so nothing reads its `beliefs`."""

    goals: set[str] = field(default_factory=set)
    tests: dict[str, list[tuple[Expression, bool]]] = field(default_factory=dict)
    """By kind: conditions, each with the truth that it has at rest."""
    beliefs: set[BeliefName] = field(default_factory=set)
    others: set[BeliefName] = field(default_factory=set)
    """Those that may be read at any time."""

    def is_at_rest(self, scope: Scope) -> bool:
        for condition, wanted in self.tests[scope.kind or ""]:
            if condition.truth(scope) is not wanted:
                return False
        return not (scope.faults or scope.polls) and scope.wake is None


def find_routine(
    goals: Iterable[Goal], plans: Mapping[str, list[Plan]], uses: Mapping[str, Uses], rest: Uses
) -> Routine:
    """`uses` are of each goal with its plans, and `rest` is all else that those services read."""
    routine = Routine(others=set(rest.beliefs))
    for goal in goals:
        own, tests = uses[goal.name], _tests(goal)
        promises = any(step.kind == "promise" for it in plans[goal.name] for step in it.code)
        if not tests or goal.cleans_up or promises:
            routine.others |= own.beliefs
            continue
        routine.goals.add(goal.name)
        routine.tests.setdefault(goal.spec.each or "", []).extend(tests)
        routine.beliefs |= own.beliefs
        routine.others |= own.foreign
    routine.beliefs -= routine.others
    return routine


def _tests(goal: Goal) -> list[tuple[Expression, bool]]:
    """None, unless the entity's own beliefs alone say whether the goal is met."""
    if not (goal.kind in ("maintain", "avoid") and goal.spec.each and goal.condition):
        return []
    tests = [(goal.condition, goal.kind == "maintain")]
    tests += [(goal.recover, True)] if goal.recover else []
    for uses in (condition.uses for condition, _ in tests):
        if uses.foreign or uses.kinds or uses.windows or uses.paths or uses.time or uses.calls:
            return []
    return tests
