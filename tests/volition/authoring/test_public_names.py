"""What users may rely on. A name or an argument that is added here can never be taken back."""

import inspect

import pytest

import volition
import volition_contracts
from volition import Agent, AgentError, Client, ClientError, Runtime, Simulation

EXPORTS = {
    volition: "Agent AgentError Client ClientError Decision Fact Observation Runtime Simulation "
    "action function",
    volition_contracts: "ActionSpec BeliefSpec BeliefUsed Decision DecisionData Definition Fact "
    "GoalSpec Observation PassedOver PlanSpec SourceSpec TypedDecision WorkerResult narrow",
}
MEMBERS = {
    Agent: [
        "__init__(definition, *, folder)",
        "from_file(path)",
        "from_dict(data, *, folder)",
        "name",
        "warnings",
        "to_dict()",
        "save(path)",
    ],
    AgentError: [
        "problems",
    ],
    Simulation: [
        "__init__(agent, start, seed, *, params, stubs, others, policy)",
        "now",
        "observe(observation, *, agent)",
        "import_file(content, name, *, type, agent)",
        "assign(goal, subject, args, *, agent)",
        "advance(duration)",
        "belief(subject, predicate, *, agent)",
        "beliefs(*, agent)",
    ],
    Client: [
        "__init__(url, api_key, *, by, timeout)",
        "trailing_lists",
        "close()",
        "observe(agent, observations, *, wait)",
        "import_file(agent, content, name, *, type, encoding, again)",
        "import_files(agent, files, *, encoding, again)",
        "tell(agent, subject, predicate, value, *, confidence, remove, spelling)",
        "decisions(agent, *, type, cursor, follow, **filters)",
        "latest(agent, count, **filters)",
        "worker(agent, handlers, *, concurrency)",
        "deploy(agent, *, name, params)",
        "preview(agent, *, name, params)",
        "impact(agent, goal)",
        "authorize(agent, connection, redirect_uri)",
        "connect(agent, connection, ticket, redirected_to)",
        "usage(agent)",
        "versions(agent)",
        "rollback(agent, version)",
        "audit(agent, **filters)",
        "agents()",
        "agent(agent)",
        "pause(agent)",
        "resume(agent)",
        "nudge(agent)",
        "remove(agent)",
        "remove_tenant(tenant)",
        "assign(agent, goal, subject, *, args, additions)",
        "abandon(agent, goal, subject)",
        "run_plan(agent, plan, subject, *, args, dry_run)",
        "approve(agent, key, *, edits, note)",
        "reject(agent, key, *, note)",
        "answer(agent, key, answer, *, note)",
        "resolve(agent, key, *, ok, result, error)",
        "outcome(key, agent)",
        "beliefs(agent, **filters)",
        "history(agent, **filters)",
        "goals(agent, **filters)",
        "intentions(agent, **filters)",
        "plans(agent)",
        "actions(agent, **filters)",
        "approvals(agent, *, person)",
        "questions(agent, *, person)",
        "answers(agent)",
        "overview(agent)",
        "entities(agent, **filters)",
        "entity(agent, key_or_name)",
        "dead_letters(agent)",
        "resend(agent, letter, mended)",
        "recall(agent, text, **filters)",
        "export(agent, *, since, until)",
        "why(decision, agent)",
        "why_not(agent, goal, subject)",
        "reset(agent, plan)",
        "promises(agent, **filters)",
        "release(agent, key, *, note)",
        "policy()",
        "apply_policy(policy)",
        "remove_policy()",
        "halt(reason)",
        "lift_halt()",
        "members(name, member)",
        "change_list(name, *, add, remove, for_, until)",
        "keys()",
        "create_key(name, scopes, *, person)",
        "revoke_key(key_id)",
    ],
    Runtime: [
        "__init__(data, *, nats, mongo, port, tenant, by, **settings)",
        "app",
        "url",
        "close()",
        "deploy(agent, *, name, params, actions)",
    ],
    ClientError: [
        "__init__(message, status)",
        "passing",
    ],
}


def spelt(name, member):
    """Such as `save(path)`, without annotations or the values of defaults."""
    if not callable(member):
        return name
    arguments = [
        each.replace(annotation=each.empty, default=each.empty)
        for each in inspect.signature(member).parameters.values()
        if each.name != "self"
    ]
    return f"{name}{inspect.Signature(arguments)}"


@pytest.mark.parametrize("package", EXPORTS, ids=lambda package: package.__name__)
def test_a_package_exports_just_what_is_promised(package):
    assert sorted(package.__all__) == sorted(EXPORTS[package].split())
    assert all(getattr(package, name) for name in package.__all__)


@pytest.mark.parametrize("kind", MEMBERS, ids=lambda kind: kind.__name__)
def test_a_class_offers_just_what_is_promised(kind):
    names = [name for name in vars(kind) if name == "__init__" or not name.startswith("_")]
    assert sorted(spelt(name, getattr(kind, name)) for name in names) == sorted(MEMBERS[kind])
