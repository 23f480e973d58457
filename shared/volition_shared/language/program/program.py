"""Puts the compiled sections together, and works out what each service needs to hear."""

import json
from zoneinfo import ZoneInfo

from volition_contracts.decision import DECISION_TYPES
from volition_contracts.definition import Definition, PlanSpec
from volition_contracts.names import Json
from volition_shared.base.clock import MINUTE
from volition_shared.base.holidays import read_holidays, zone_with
from volition_shared.base.problems import DefinitionError, KeyPath
from volition_shared.language.builder import Builder
from volition_shared.language.expressions.calls import RESERVED_FUNCTIONS
from volition_shared.language.expressions.compiler import Uses
from volition_shared.language.expressions.expression import Expression
from volition_shared.language.expressions.scope import Scope
from volition_shared.language.expressions.values import UNKNOWN
from volition_shared.language.expressions.vocabulary import Vocabulary
from volition_shared.language.program.actions import compile_action
from volition_shared.language.program.beliefs import compile_beliefs, kinds_of, split_name
from volition_shared.language.program.connections import check_connection
from volition_shared.language.program.goals import Goal, compile_goals
from volition_shared.language.program.plans import Plan, compile_plan
from volition_shared.language.program.routine import find_routine
from volition_shared.language.program.sources import compile_sources
from volition_shared.language.user_code import UserCode

_EVENT = ("event",)


class Program:
    """Shared by every agent of one definition, whatever their parameters. It never changes."""

    def __init__(self, builder: Builder, code: UserCode | None) -> None:
        definition = self.definition = builder.definition
        self.text = ""
        self.code = code
        self.vocabulary = builder.vocabulary
        self.reviews = definition.review is not None
        self.zone = _zone(builder)
        cycle = builder.span(("cycle",), definition.cycle)
        self.cycle = cycle.nominal if cycle else MINUTE

        self.sources = compile_sources(builder)
        self.beliefs = compile_beliefs(builder)
        self.derived = [belief for belief in self.beliefs.values() if belief.derive]
        self.not_plain_numbers = {
            name
            for name, spec in self.vocabulary.beliefs.items()
            if spec.type not in ("number", None) or spec.derive or spec.aliases or spec.ref
        }
        """The beliefs that do not take a number as it comes."""
        self.belief_uses = builder.take_uses()
        self.goals = compile_goals(builder)
        self.goal_uses = builder.take_uses()

        self.plans: dict[str, Plan] = {}
        self.keeps_events = False
        """A goal that starts on a condition must remember the observation behind it."""
        watching = any(goal.watches for goal in self.goals.values())
        self.plan_uses = Uses()
        """What the intention service reads, which takes in triggers, for `run-plan`."""
        of_goals = {name: goal.uses() for name, goal in self.goals.items()}
        for name, spec in definition.plans.items():
            plan, uses = compile_plan(builder, name, spec, self.goals), builder.take_uses()
            self.plan_uses.add(uses)
            if plan is not None:
                self.plans[name] = plan
                of_goals[plan.goal].add(uses)
                if watching and _EVENT in uses.paths and not self.goals[plan.goal].spec.on:
                    self.keeps_events = True
        self.actions = {n: compile_action(builder, n, s) for n, s in definition.actions.items()}
        self.contexts = {name: _context(builder, goal) for name, goal in self.goals.items()}
        rest = builder.take_uses()
        for goal in self.goals.values():
            if goal.triggered and goal.when is not None:
                self.plan_uses.add(goal.when.uses)
        thinks = any(step.kind == "think" for plan in self.plans.values() for step in plan.code)
        if thinks or any(goal.spec.improvise for goal in self.goals.values()):
            rest.beliefs.update(self.beliefs)
            rest.kinds.update(self.vocabulary.kinds)
        self.plan_uses.add(rest)

        self.plans_of: dict[str, list[Plan]] = {name: [] for name in self.goals}
        for plan in self.plans.values():
            self.plans_of[plan.goal].append(plan)
        self._mark_clean_ups()
        rest.beliefs.update(self.beliefs if self.reviews else ())
        self.routine = find_routine(self.goals.values(), self.plans_of, of_goals, rest)
        self.limits_places = bool(definition.max_active) or any(
            goal.max_active for goal in definition.goals.values()
        )
        self.asks_people = (
            any(action.approval for action in definition.actions.values())
            or any(step.kind == "ask" for plan in self.plans.values() for step in plan.code)
            or any(goal.improvise for goal in definition.goals.values())
        )
        """By its own file. A policy may ask too, and its rule is then the reason."""
        for name, channel in definition.channels.items():
            if channel.smtp is not None:
                check_connection(builder, ("channels", name, "smtp"), channel.smtp)
        self.awaited = frozenset().union(*(plan.awaits for plan in self.plans.values()))
        """The observation types that `wait_for` steps wait for."""
        self.started_on: dict[str, list[Goal]] = {}
        for goal in self.goals.values():
            if goal.spec.on is not None:
                self.started_on.setdefault(goal.spec.on, []).append(goal)
        own = (kind for kind in DECISION_TYPES if "." in kind and kind not in self.sources)
        self.own_decisions = frozenset(own).intersection(self.started_on)
        """The types of the agent's own decisions that start a goal."""
        self.heard = self.awaited.union(self.sources, self.started_on)
        """The observation types that a source, a goal or a step takes."""

    def context_of(self, goal: str, scope: Scope) -> list[Json]:
        values = (part.value(scope) for part in self.contexts[goal])
        return [
            None if v is UNKNOWN else int(v) if type(v) is float and v == int(v) else v
            for v in values
        ]

    def compile_plan(self, name: str, spec: PlanSpec) -> Plan:
        """One that is not in the definition, checked as if it were. Raises `DefinitionError`."""
        builder = Builder(self.definition, self.vocabulary)
        plan = compile_plan(builder, name, spec, self.goals)
        if plan is None or builder.problems:
            raise DefinitionError(builder.problems)
        return plan

    def _mark_clean_ups(self) -> None:
        askers: dict[str, set[str]] = {}
        for plan in self.plans.values():
            for step in plan.code:
                if step.subgoal is not None:
                    askers.setdefault(step.subgoal, set()).add(plan.goal)
        pending = [it.goal for it in self.plans.values() if it.spec.on_failure or it.spec.finally_]
        while pending:
            if not (goal := self.goals[pending.pop()]).cleans_up:
                goal.cleans_up = True
                pending += askers.get(goal.name, ())


def context_text(values: list[Json]) -> str:
    return json.dumps(values, ensure_ascii=False) if values else "[]"


def compile_program(definition: Definition, code: UserCode | None = None) -> Program:
    """Raises `DefinitionError`, with every problem that it finds."""
    vocabulary = Vocabulary(
        {split_name(name): spec for name, spec in definition.beliefs.items()},
        kinds_of(definition),
        tuple(definition.params),
        code.functions if code else {},
    )
    builder = Builder(definition, vocabulary)
    program = Program(builder, code)
    for name in vocabulary.functions.keys() & RESERVED_FUNCTIONS:
        builder.refuse(("python",), f"{name} is a built-in function; give yours another name")
    for n, name in enumerate(definition.llm.may_use if definition.llm else ()):
        builder.declared(("llm", "may_use", n), "action", name, definition.actions)
    _check_renames(builder, program)
    if builder.problems:
        raise DefinitionError(builder.problems)
    return program


def _zone(builder: Builder) -> ZoneInfo:
    days_off = []
    for n, text in enumerate(builder.definition.holidays):
        try:
            days_off.append(read_holidays(text))
        except ValueError as error:
            builder.refuse(("holidays", n), str(error))
    return zone_with(builder.definition.timezone, days_off)


def _check_renames(builder: Builder, program: Program) -> None:
    goals = {name: goal.spec for name, goal in program.goals.items()}
    refused = set[KeyPath]()
    for what, specs in (("goal", goals), ("plan", builder.definition.plans)):
        claimed: dict[str, str] = {}
        for name, old in ((n, it.renamed_from) for n, it in specs.items() if it.renamed_from):
            own = what == "goal" and name in builder.definition.goals
            path, rival = ("goals" if own else "plans", name, "renamed_from"), claimed.get(old)
            claimed[old] = name
            if path not in refused and (old in specs or rival):
                refused.add(path)
                why = (
                    f"{rival} is renamed from it too" if rival else f"there is still such a {what}"
                )
                builder.refuse(path, f"{name} cannot take the place of {old}: {why}")


def _context(builder: Builder, goal: Goal) -> list[Expression]:
    return [
        builder.expression(("goals", goal.name, "context", n), text, goal.vocabulary)
        for n, text in enumerate(goal.spec.context)
    ]
