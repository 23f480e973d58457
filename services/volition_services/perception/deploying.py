"""Starts, changes and removes agents."""

import json
from dataclasses import replace

from pydantic import ValidationError

from volition_contracts.definition import Definition
from volition_contracts.names import Json
from volition_contracts.ring.commands import Adopt, Assign, Control, Deploy
from volition_services.perception import polls, schedules
from volition_services.perception.agent import AGENTS, Agent, digest
from volition_services.perception.desk import Address, Desk, fields_of
from volition_shared.observations import as_text
from volition_shared.problems import DefinitionError, Problem, unknown_name
from volition_shared.program import Program

_ADOPTABLE = ("beliefs", "goals", "plans", "actions")


def deploy(desk: Desk, address: Address, command: Deploy) -> None:
    agent = desk.agents.get(address)
    base = None
    if agent is not None and agent.base == command.definition:
        base, command = agent.base, _extended(command, agent.base, agent.deploy.definition)
    try:
        program = desk.programs.get(command, address[0])
    except DefinitionError as error:
        _refuse(desk, address, "The definition was not deployed", error)
        return
    if agent is None:
        life = digest(address, desk.now, command.seed)
        agent = desk.agents[address] = Agent(*address, replace(command, life=life), desk.now)
    elif _essence(command) == _essence(agent.deploy):
        return
    agent.base = base
    version = _version(command)
    body = {"kind": "deploy", "version": version, "params": command.params, "by": command.by}
    _install(desk, agent, replace(command, cause=desk.record(agent, "command", body)), program)


def adopt(desk: Desk, agent: Agent, command: Adopt) -> None:
    current, base = agent.deploy, agent.base or agent.deploy.definition
    try:
        merged = _extended(replace(current, by=command.by), base, _merge(agent, command.additions))
        program = desk.programs.get(merged, agent.tenant)
        if command.goal not in program.goals:
            raise DefinitionError([Problem((), unknown_name("goal", command.goal, program.goals))])
    except DefinitionError as error:
        _refuse(desk, (agent.tenant, agent.name), f"Goal {command.goal} was not adopted", error)
        return
    cause = desk.record(agent, "command", fields_of(command))
    if merged.definition != current.definition:
        agent.base = base
        _install(desk, agent, replace(merged, cause=cause), program)
    assign = Assign(command.goal, command.subject, command.args, by=command.by, cause=cause)
    desk.emit(agent, [assign])


def control(desk: Desk, agent: Agent, command: Control) -> None:
    desk.emit(agent, [replace(command, cause=desk.record(agent, "command", fields_of(command)))])
    if command.verb == "remove":
        desk.remove(agent)
    elif command.verb != "nudge":
        agent.paused = command.verb == "pause"
        desk.touch(agent, AGENTS, "agent")


def _install(desk: Desk, agent: Agent, command: Deploy, program: Program) -> None:
    command = replace(command, version=_version(command), life=agent.deploy.life)
    agent.redeploy(command, desk.now)
    desk.touch(agent, AGENTS, "agent")
    desk.emit(agent, [command])
    schedules.plan(desk, agent, program)
    polls.plan(desk, agent, program)


def _extended(command: Deploy, base: str, definition: str) -> Deploy:
    own, whole = (json.loads(text).get("actions") or {} for text in (base, definition))
    return replace(command, definition=definition, added_actions=sorted(whole.keys() - own.keys()))


def _merge(agent: Agent, additions: dict[str, dict[str, Json]]) -> str:
    """What was adopted before may be replaced. What the agent's own file says may not."""
    own = json.loads(agent.base or agent.deploy.definition)
    before, merged = json.loads(agent.deploy.definition), json.loads(agent.deploy.definition)
    problems = []
    for section, entries in additions.items():
        if section not in _ADOPTABLE:
            problems.append(Problem((section,), unknown_name("section", section, _ADOPTABLE)))
            continue
        for name, entry in entries.items():
            if name not in (own.get(section) or {}):
                merged[section] = {**(merged.get(section) or {}), name: entry}
            elif not _same(section, own[section][name], entry):
                problems.append(Problem((section, name), "the agent's file already defines this"))
    if problems:
        raise DefinitionError(problems)
    return agent.deploy.definition if merged == before else json.dumps(merged)


def _same(section: str, one: Json, other: Json) -> bool:
    """However each is spelt: `number` is `{type: number}`."""
    try:
        both = Definition.model_validate({"agent": "a", section: {"one": one, "other": other}})
    except ValidationError:
        return False
    entries = getattr(both, section)
    return bool(entries["one"].model_dump() == entries["other"].model_dump())


def _version(command: Deploy) -> str:
    params = json.dumps(command.params, sort_keys=True, default=str)
    return digest(command.definition, params, command.python and command.python.sha256)[:12]


def _essence(command: Deploy) -> Deploy:
    return replace(command, version=_version(command), life="", by=None, cause="")


def _refuse(desk: Desk, address: Address, what: str, error: DefinitionError) -> None:
    problems = [as_text(str(problem)) for problem in error.problems]
    summary = f"{what}: {problems[0] if problems else error}"
    desk.decide(address, "error", summary, [], reason="invalid_definition", problems=problems[:100])
