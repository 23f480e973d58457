"""Definitions that come through the API, and commands checked against a stored one."""

import json
from dataclasses import replace

from pydantic import ValidationError

from volition_contracts.definition import Definition, GoalSpec, PlanSpec
from volition_contracts.limits import AGENT_FILE_BYTES
from volition_contracts.names import Json
from volition_contracts.requests import AssignRequest, DeployRequest
from volition_contracts.ring.commands import Deploy
from volition_services.gateway.refusals import RefusalError, describe
from volition_services.gateway.tenancy import Deployed, Tenancy
from volition_shared import permissions
from volition_shared.problems import Problem, unknown_name


def admit(request: DeployRequest, tenancy: Tenancy) -> Deploy:
    """A deploy that compiles, and uses nothing that the operator has not allowed."""
    definition = _read(request.definition)
    for name in request.params:
        if name not in definition.params:
            raise RefusalError(422, unknown_name("parameter", name, definition.params))
    if (definition.python is None) != (request.python is None):
        raise RefusalError(
            422,
            "a definition with a `python` file needs `python: {path, sha256}` beside it, and no "
            "other does; the operator allows the file with VOLITION_ALLOW_PYTHON",
        )
    settings = tenancy.system.settings
    deploy = Deploy(
        definition=definition.model_dump_json(exclude_unset=True),
        params=request.params,
        python=request.python,
        seed=request.seed,
        model=settings.model is not None,
        by=tenancy.caller.sign(request.by),
    )
    # Before compiling, which runs the Python file.
    _forbid(permissions.refusals(deploy, tenancy.name, settings))
    tenancy.system.programs.get(deploy)
    return deploy


def admit_additions(request: AssignRequest, agent: Deployed) -> Definition:
    """The definition with the additions. Those gain nothing from the trust in what is there."""
    merged = json.loads(agent.record.deploy.definition)
    before = agent.definition
    for section, entries in (request.additions or {}).items():
        merged[section] = merged.get(section, {}) | entries
    definition = _read(merged)
    for section, entries in (request.additions or {}).items():
        for name in entries.keys() & getattr(before, section).keys():
            if getattr(before, section)[name] != getattr(definition, section)[name]:
                raise RefusalError(
                    409, f"{section}.{name} is declared already; deploy to change it"
                )
    added = {name: spec for name, spec in definition.actions.items() if name not in before.actions}
    system = agent.tenancy.system
    allowed = permissions.Permissions(system.settings, agent.tenancy.name)
    _forbid(permissions.action_refusals(added, allowed))
    text = definition.model_dump_json(exclude_unset=True)
    system.programs.get(replace(agent.record.deploy, definition=text, version=""))
    return definition


def _read(given: dict[str, Json] | str) -> Definition:
    text = given if isinstance(given, str) else json.dumps(given, ensure_ascii=False)
    if len(text.encode()) > AGENT_FILE_BYTES:
        raise RefusalError(413, f"an agent file is limited to {AGENT_FILE_BYTES // 2**20} MiB")
    try:
        return Definition.model_validate(given)
    except ValidationError as error:
        raise RefusalError(422, describe(error.errors())) from None


def _forbid(problems: list[Problem]) -> None:
    if problems:
        raise RefusalError(403, "\n".join(map(str, problems)))


def goals_of(definition: Definition) -> dict[str, GoalSpec | PlanSpec]:
    """A plan with a `trigger` is also a goal of its own name."""
    triggered = {name: plan for name, plan in definition.plans.items() if plan.goal is None}
    return {**triggered, **definition.goals}


def goal_named(definition: Definition, name: str) -> GoalSpec | PlanSpec:
    goals = goals_of(definition)
    if name not in goals:
        raise RefusalError(404, unknown_name("goal", name, goals))
    return goals[name]


def subject_for(name: str, goal: GoalSpec | PlanSpec, subject: str | None) -> str | None:
    """The entity that a person means: for a goal under `each: host`, `web1` is `host:web1`."""
    if goal.each is None:
        return subject
    if not subject:
        raise RefusalError(422, f"{name} is for each {goal.each}: give a subject, {goal.each}:KEY")
    return subject if subject.startswith(f"{goal.each}:") else f"{goal.each}:{subject}"


def check_arguments(name: str, goal: GoalSpec | PlanSpec, args: dict[str, Json]) -> None:
    for given in args:
        if given not in goal.args:
            raise RefusalError(422, f"{name}: {unknown_name('argument', given, goal.args)}")
    if missing := [wanted for wanted in goal.args if wanted not in args]:
        raise RefusalError(422, f"{name} needs the arguments {', '.join(missing)}")
