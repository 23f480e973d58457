"""Compiled goals. A `trigger` plan gives one too."""

import re
from dataclasses import dataclass, field, fields, replace
from datetime import UTC, datetime

from cronsim import CronSim, CronSimError

from volition_contracts.definition import Definition, GoalSpec
from volition_contracts.definition.fields import DURATION_PATTERN
from volition_contracts.definition.goals import GoalKind, PlacesSpec
from volition_shared.base.clock import TimeSpan
from volition_shared.base.cron import plain_cron
from volition_shared.base.problems import KeyPath
from volition_shared.language.builder import Builder
from volition_shared.language.expressions.compiler import Uses
from volition_shared.language.expressions.expression import Expression, Measure
from volition_shared.language.expressions.vocabulary import ANY_KIND, Vocabulary
from volition_shared.language.program.steps import steps_of


@dataclass(slots=True)
class Goal:
    name: str
    order: int
    spec: GoalSpec
    kind: GoalKind | None
    triggered: bool
    """It stands for a `trigger` plan."""
    vocabulary: Vocabulary
    """Of its plans."""
    condition: Expression | None
    """For `query`, that the belief is known."""
    measure: Measure | None
    recover: Expression | None
    when: Expression | None
    drop: Expression | None
    suspend: Expression | None
    rank: Expression | None
    importance: Expression | None
    deadline: TimeSpan | Expression | None
    hold: TimeSpan | None
    cooldown: TimeSpan | None
    retry_after: TimeSpan | None
    places: int | None
    places_per: Expression | None
    inhibited_by: list[str] = field(default_factory=list)
    awaited_by: list[str] = field(default_factory=list)
    cleans_up: bool = False
    """A plan of it, or of a subgoal, has steps that run after the plan has ended."""
    watches: bool = field(init=False)
    """It starts by itself, on a condition."""
    plain: bool = field(init=False)
    """While it is live, nothing but being met can change it."""

    def __post_init__(self) -> None:
        spec = self.spec
        self.watches = bool(self.kind or self.when) and not (spec.manual or spec.on or spec.cron)
        others = (self.when, self.drop, self.suspend, self.rank, self.importance, self.deadline)
        self.plain = not (any(others) or self.places_per)

    def uses(self) -> Uses:
        """Of its own expressions, without those of its plans."""
        uses = Uses()
        for part in (getattr(self, it.name) for it in fields(self)):
            if isinstance(part, Expression):
                uses.add(part.uses)
        return uses


def goal_specs(definition: Definition) -> dict[str, GoalSpec]:
    specs = dict(definition.goals)
    for name, plan in definition.plans.items():
        if plan.trigger is not None and name not in specs:
            keys = {"when": plan.trigger, "each": plan.each, "for": plan.for_, "args": plan.args}
            same = {"description": plan.description, "renamed_from": plan.renamed_from}
            specs[name] = GoalSpec.model_validate(keys | same)
    return specs


def compile_goals(builder: Builder) -> dict[str, Goal]:
    definition, specs = builder.definition, goal_specs(builder.definition)
    subgoals = {step.subgoal for step in steps_of(definition)}
    goals = {
        name: _compile(builder, name, order, spec, spec.manual or name in subgoals)
        for order, (name, spec) in enumerate(specs.items())
    }
    for key in ("inhibits", "after"):
        needs: dict[str, list[str]] = {}
        for name, spec in specs.items():
            needs[name] = [
                other
                for n, other in enumerate(getattr(spec, key))
                if builder.declared(("goals", name, key, n), "goal", other, specs)
            ]
            for other in (goals[other] for other in needs[name]):
                (other.inhibited_by if key == "inhibits" else other.awaited_by).append(name)
                if spec.each and other.spec.each and spec.each != other.spec.each:
                    message = f"{name} and {other.name} are for different kinds of entity"
                    builder.refuse(("goals", name, key), message)
        builder.ordered("goals", key, needs)
    return goals


def _compile(builder: Builder, name: str, order: int, spec: GoalSpec, asked: bool) -> Goal:
    triggered = name not in builder.definition.goals
    path: KeyPath = ("plans" if triggered else "goals", name)
    if spec.each is not None:
        builder.declared((*path, "each"), "kind", spec.each, builder.vocabulary.kinds)
    if not (asked or spec.kind or spec.when or spec.on or spec.cron):
        starters = "achieve, maintain, avoid, query, when, on, cron or manual"
        builder.refuse(path, f"nothing starts this goal; give it one of {starters}", in_key=True)
    if spec.holdout is not None:
        builder.span((*path, "holdout", "within"), spec.holdout.within)
    if spec.cron is not None:
        check_cron(builder, (*path, "cron"), spec.cron)
    names = replace(
        builder.vocabulary,
        each=spec.each or (ANY_KIND if asked else None),
        names=("args", "event") if spec.on or asked else ("args",),
        args=spec.args,
    )

    def expression(key: str, text: str | None) -> Expression | None:
        return builder.optional((*path, key), text, names)

    kind, places = spec.kind, spec.max_active
    condition = _condition(builder, path, spec, names)
    deadline: TimeSpan | Expression | None
    if spec.deadline is not None and re.fullmatch(DURATION_PATTERN, spec.deadline):
        deadline = builder.span((*path, "deadline"), spec.deadline)
    elif spec.deadline is not None and re.fullmatch(r"\d{4}-\d\d-\d\d([T ].*)?", spec.deadline):
        deadline = expression("deadline", repr(spec.deadline))
    else:
        deadline = expression("deadline", spec.deadline)
    return Goal(
        name,
        order,
        spec,
        kind,
        triggered,
        names if spec.cron else replace(names, names=("args", "event")),
        condition,
        condition.measure() if condition else None,
        expression("recover", spec.recover),
        expression("trigger" if triggered else "when", spec.when),
        expression("drop", spec.drop),
        expression("suspend", spec.suspend),
        expression("rank", spec.rank),
        expression("importance", None if spec.importance is None else str(spec.importance)),
        deadline,
        builder.span((*path, "for"), spec.for_),
        builder.span((*path, "cooldown"), spec.cooldown),
        builder.span((*path, "retry_after"), spec.retry_after),
        places.count if isinstance(places, PlacesSpec) else places,
        builder.optional((*path, "max_active", "per"), getattr(places, "per", None), names),
    )


def _condition(
    builder: Builder, path: KeyPath, spec: GoalSpec, names: Vocabulary
) -> Expression | None:
    if spec.kind is None:
        return None
    known_problems = len(builder.problems)
    condition = builder.expression((*path, spec.kind), getattr(spec, spec.kind), names)
    if spec.kind != "query" or len(builder.problems) > known_problems:
        return condition
    if not condition.uses.beliefs:
        builder.refuse((*path, "query"), "`query` takes a belief, such as rival.price")
    return builder.expression((*path, "query"), f"known({spec.query})", names)


def check_cron(builder: Builder, path: KeyPath, text: str) -> None:
    try:
        next(CronSim(plain_cron(text), datetime(2000, 1, 1, tzinfo=UTC)))
    except (CronSimError, StopIteration) as error:
        reason = str(error).lower() or "it never fires"
        builder.refuse(path, f"{text!r} is not a schedule ({reason}); write it like '30 9 * * 1-5'")
