"""Asking for a goal or a plan, calling one off, and asking why one does not move."""

import asyncio
from functools import partial

from volition_contracts.requests import (
    AbandonRequest,
    AssignRequest,
    CommandRequest,
    RunPlanRequest,
)
from volition_contracts.ring.commands import Abandon, Adopt, Assign, Reset
from volition_contracts.ring.records import BreakerRecord, DecisionRecord
from volition_contracts.views import Done, PlanRun, WhyNot
from volition_services.gateway.commands.admission import admit_additions
from volition_services.gateway.commands.definitions import check_arguments, goal_named, subject_for
from volition_services.gateway.errors import ApiError
from volition_services.gateway.tenant import Deployed, eventually, parse, read_definition
from volition_shared.base.clock import to_iso
from volition_shared.base.problems import unknown_name
from volition_shared.language.program.goals import goal_specs

_LATEST = 500
_OUTDATING = ("goal.activated", "goal.satisfied", "action.requested")


async def assign(agent: Deployed, request: AssignRequest) -> Done:
    definition = agent.definition
    if request.additions:
        definition = await asyncio.to_thread(admit_additions, request, agent)
    goal = goal_named(definition, request.goal)
    subject = subject_for(request.goal, goal, request.subject)
    check_arguments(request.goal, goal, request.args)
    by = agent.tenant.caller.sign(request.by)
    if request.additions:
        additions = {str(section): entries for section, entries in request.additions.items()}
        await agent.send(Adopt(request.goal, additions, subject, request.args, by))
        await agent.tenant.once(
            agent.name,
            lambda now: (
                now is None or request.goal in goal_specs(read_definition(now.deploy.definition))
            ),
        )
    else:
        await agent.send(Assign(request.goal, subject, request.args, by=by))
    return Done(summary=f"Assigned {request.goal}{f' for {subject}' if subject else ''}.")


async def abandon(agent: Deployed, goal: str, request: AbandonRequest | None) -> Done:
    request = request or AbandonRequest.model_validate({})
    tenant, subject = agent.tenant, request.subject
    if await tenant.get("goals", agent.name, goal) is None:
        spec = goal_named(agent.definition, goal)
        subject = subject and subject_for(goal, spec, subject)
        where = {"goal": goal} | ({"subject": subject} if subject else {})
        live = partial(tenant.find, "goals", agent.name, where=where, limit=1)
        if not await eventually(live, tenant.timeouts.lag):
            raise ApiError(409, f"{goal} is not live{f' for {subject}' if subject else ''}")
    await agent.send(Abandon(goal, subject, tenant.caller.sign(request.by)))
    return Done(summary=f"Abandoned {goal}{f' for {subject}' if subject else ''}.")


async def why_not(agent: Deployed, goal: str, subject: str | None) -> WhyNot:
    subject = subject_for(goal, goal_named(agent.definition, goal), subject)
    answer = await agent.ask_about(subject, "goal", "why-not", goal=goal)
    if answer.get("activation"):
        closer = await agent.ask("intention", "why-not", activation=answer["activation"])
        answer |= {
            "summary": " ".join(filter(None, [answer["summary"], closer.get("summary")])),
            "state": closer.get("state") or answer["state"],
            "until": closer.get("until") or answer.get("until"),
            "plans": closer.get("plans") or [],
            "rule": closer.get("rule"),
        }
    verdict = WhyNot.model_validate(answer | {"goal": goal, "subject": subject})
    if verdict.rule is None and (last := await _last_forbidden(agent, verdict)) is not None:
        verdict.summary += f" At {to_iso(last.at)}, {last.decision['data']['summary']}"
        verdict.rule = last.decision["data"]["rule"]
    return verdict


async def _last_forbidden(agent: Deployed, verdict: WhyNot) -> DecisionRecord | None:
    """Of its latest activation, unless an action has run since, or the goal has been met."""
    where = {"subject": verdict.subject} if verdict.subject else None
    latest = await agent.tenant.find(
        "decisions", agent.name, where=where, limit=_LATEST, reverse=True
    )
    for record in (parse(DecisionRecord, found.doc) for found in latest):
        if record.goal == verdict.goal and record.type == "action.forbidden":
            return record
        if record.goal == verdict.goal and record.type in _OUTDATING:
            break
    return None


async def run_plan(agent: Deployed, plan: str, request: RunPlanRequest) -> PlanRun:
    caller = agent.tenant.caller
    if not request.dry_run:
        caller.require("admin")
    plans = agent.definition.plans
    if plan not in plans:
        raise ApiError(404, unknown_name("plan", plan, plans))
    name = plans[plan].goal or plan
    goal = goal_named(agent.definition, name)
    subject = subject_for(plan, goal, request.subject)
    check_arguments(plan, goal, request.args)
    verdict = PlanRun.model_validate(
        await agent.ask_about(subject, "intention", "dry-run", plan=plan, args=request.args)
    )
    if verdict.would_run and not request.dry_run:
        await agent.send(Assign(name, subject, request.args, plan, caller.sign(request.by)))
        verdict.started = True
    return verdict


async def reset_plan(agent: Deployed, plan: str, request: CommandRequest | None) -> Done:
    tenant, plans = agent.tenant, agent.definition.plans
    if plan not in plans:
        raise ApiError(404, unknown_name("plan", plan, plans))

    async def tripped() -> bool:
        breaker = await tenant.read(BreakerRecord, "breakers", agent.name, plan)
        return breaker is not None and breaker.tripped is not None

    if plans[plan].breaker is None:
        raise ApiError(409, f"{plan} has no breaker")
    if not await eventually(tripped, tenant.timeouts.lag):
        raise ApiError(409, f"the breaker of {plan} has not tripped")
    await agent.send(Reset(plan, tenant.caller.sign(request.by if request else None)))
    return Done(summary=f"Reset {plan}. It may be chosen again.")
