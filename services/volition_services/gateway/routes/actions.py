"""Actions that wait for a person or a worker, and the answers of those."""

import json
from dataclasses import asdict
from typing import TypeVar

from volition_contracts.names import Json
from volition_contracts.requests import AnswerRequest, ClaimRequest, ResolveRequest, ResultRequest
from volition_contracts.ring.commands import Answer, Resolve
from volition_contracts.views import ActionView, Done, Page
from volition_services.gateway import presenting
from volition_services.gateway.paging import Listing, Paged
from volition_services.gateway.refusals import RefusalError
from volition_services.gateway.routing import (
    AgentToAnswer,
    AgentToInform,
    AgentToRead,
    Filter,
    Key,
    TenantToRead,
    router_for,
)
from volition_services.gateway.tenancy import Deployed, eventually, parse
from volition_shared.clock import DAY
from volition_shared.core import Write
from volition_shared.problems import unknown_name
from volition_shared.records import ActionRecord, ActionStatus, join_key

router = router_for("actions")

ReplyT = TypeVar("ReplyT", Answer, Resolve)


@router.get("/actions")
async def list_all_actions(
    tenancy: TenantToRead, window: Paged, status: ActionStatus | None = None, key: Filter = None
) -> Page[ActionView]:
    """The open actions of every agent."""
    listing = Listing(tenancy, ["actions"], None, where={"status": status, "key": key})
    return await listing.page(window, presenting.action)


@router.get("/agents/{agent}/actions")
async def list_actions(
    agent: AgentToRead, window: Paged, status: ActionStatus | None = None, key: Filter = None
) -> Page[ActionView]:
    listing = Listing(agent.tenancy, ["actions"], agent.name, where={"status": status, "key": key})
    return await listing.page(window, presenting.action)


@router.get("/approvals")
async def list_all_approvals(tenancy: TenantToRead, window: Paged) -> Page[ActionView]:
    return await list_all_actions(tenancy, window, "approval")


@router.get("/agents/{agent}/approvals")
async def list_approvals(agent: AgentToRead, window: Paged) -> Page[ActionView]:
    return await list_actions(agent, window, "approval")


@router.post("/agents/{agent}/approvals/{key}", status_code=202)
async def answer(agent: AgentToAnswer, key: Key, request: AnswerRequest) -> Done:
    """Grant, with or without edits, or reject. Only the first answer counts; another is a 409."""
    if request.edits and not request.approve:
        raise RefusalError(422, "`edits` go with an approval, not with a rejection")
    by = agent.tenancy.caller.sign(request.by)
    action = await _waiting(agent, key, "approval", "approval")
    for name in request.edits:
        if name not in action.args:
            raise RefusalError(422, unknown_name("argument", name, action.args))
    await _send_first(
        agent, "approval", Answer(key, request.approve, request.edits, request.note, by)
    )
    return Done(summary=f"{'Approved' if request.approve else 'Rejected'} {action.action}.")


@router.post("/agents/{agent}/actions/{key}/resolve", status_code=202)
async def resolve(agent: AgentToAnswer, key: Key, request: ResolveRequest) -> Done:
    """Say how an action ended whose outcome is unknown."""
    action = await _waiting(agent, key, "outcome", "unknown")
    await _send_first(agent, "outcome", _resolution(agent, key, request))
    return Done(summary=f"Resolved {action.action} as {'done' if request.ok else 'failed'}.")


@router.post("/agents/{agent}/actions/{key}/claim")
async def claim(agent: AgentToInform, key: Key, request: ClaimRequest) -> ActionView:
    """Take one attempt of a `via: worker` action. Any other worker, now or later, gets a 409."""
    tenancy = agent.tenancy

    async def requested() -> ActionRecord | None:
        doc = await tenancy.get("actions", agent.name, key)
        current = doc is not None and doc["status"] == "running"
        action = parse(ActionRecord, doc) if current else None
        return action if action and action.attempt >= request.attempt else None

    if (action := await eventually(requested, tenancy.patience.lag)) is None:
        raise RefusalError(404, f"no action with the key {key} is running")
    if action.request is None:
        # Not the definition's `via`: in a shadow nobody is to carry the action out.
        raise RefusalError(409, f"{action.action} was not requested of a worker")
    store = tenancy.system.store
    register = _register(agent, f"attempt {action.attempt}", key)
    if not await store.swap(*register, 0, _entry(agent, worker=request.worker)):
        holder = await store.read(*register)
        if holder is None or holder.doc["worker"] != request.worker:
            raise RefusalError(409, "another worker has taken this attempt")
    return presenting.action(Write("actions", tenancy.name, agent.name, key, asdict(action)))


@router.post("/agents/{agent}/results", status_code=202)
async def report(agent: AgentToInform, request: ResultRequest) -> Done:
    """A worker's result. One for an action that has ended is ignored, so repeating it is safe."""
    if (doc := await agent.tenancy.get("actions", agent.name, request.key)) is not None:
        spec = agent.definition.actions.get(doc["action"])
        if spec is not None and spec.via != "worker" and doc.get("request") is None:
            raise RefusalError(409, f"{doc['action']} is not `via: worker`")
    await agent.send(_resolution(agent, request.key, request))
    return Done(summary="The result is stored.")


def _resolution(agent: Deployed, key: str, request: ResolveRequest) -> Resolve:
    error = request.error
    text = error if error is None or isinstance(error, str) else json.dumps(error)
    return Resolve(key, request.ok, request.result, text, agent.tenancy.caller.sign(request.by))


def _register(agent: Deployed, what: str, key: str) -> tuple[str, str, str]:
    return "answers", agent.tenancy.name, join_key(agent.name, what, key)


def _entry(agent: Deployed, **content: Json) -> dict[str, Json]:
    return {"agent": agent.name, "expires": agent.tenancy.system.now() + 7 * DAY, **content}


def _answered(reply: dict[str, Json]) -> RefusalError:
    verb = "resolved" if "ok" in reply else "approved" if reply["approve"] else "rejected"
    return RefusalError(409, f"this action was already {verb} by {reply['by']}")


async def _waiting(agent: Deployed, key: str, what: str, status: ActionStatus) -> ActionRecord:
    tenancy = agent.tenancy

    async def look() -> ActionRecord | None:
        doc = await tenancy.get("actions", agent.name, key)
        if doc is not None and doc["status"] == status:
            return parse(ActionRecord, doc)
        if first := await tenancy.system.store.read(*_register(agent, what, key)):
            raise _answered(first.doc["reply"])
        return None

    if (action := await eventually(look, tenancy.patience.lag)) is not None:
        return action
    if (doc := await tenancy.get("actions", agent.name, key)) is not None:
        raise RefusalError(409, f"this action waits for no {what}: it is {doc['status']}")
    waiting = await tenancy.find("actions", agent.name, where={"status": status})
    nearest = unknown_name("action key", key, [found.key for found in waiting])
    raise RefusalError(404, f"{nearest} (one that has ended or expired is gone)")


async def _send_first(agent: Deployed, what: str, reply: ReplyT) -> None:
    """The agent obeys only the first reply anyway; the register lets a later caller be told so."""
    system = agent.tenancy.system
    register = _register(agent, what, reply.key)
    doc = _entry(agent, reply=asdict(reply))
    if await system.store.swap(*register, 0, doc):
        return await agent.send(reply)
    first = await system.store.read(*register)
    recorded = doc["reply"] if first is None else first.doc["reply"]
    # Its sender may have failed between the register and the intake.
    await agent.send(parse(type(reply), recorded))
    raise _answered(recorded)
