"""Deploying, steering and removing agents."""

import json
from typing import Annotated

from fastapi import Query, Request, Response
from pydantic import ValidationError

from volition_contracts.audit import RollbackRequest, VersionView
from volition_contracts.overview import AgentFile
from volition_contracts.requests import CommandRequest, DeployRequest
from volition_contracts.ring.records.versions import StoredAgent
from volition_contracts.usage import Usage
from volition_contracts.views import AgentDefinition, AgentDetail, AgentView, Done, Page, Preview
from volition_services.gateway.commands import managing, previewing
from volition_services.gateway.http.routing import (
    AgentName,
    AgentToManage,
    AgentToRead,
    By,
    Paged,
    TenantToManage,
    TenantToRead,
    router_for,
)
from volition_services.gateway.queries import holdings, presenting, versions
from volition_services.gateway.queries.paging import Listing
from volition_services.gateway.tenant import parse

router = router_for("agents")

Number = Annotated[int | None, Query(ge=1, lt=10**12, description="A version's number.")]


@router.get("/agents")
async def list_agents(tenant: TenantToRead, window: Paged) -> Page[AgentView]:
    return await Listing(tenant, ["agents"], None).page(
        window, lambda found: presenting.agent(found.agent, parse(StoredAgent, found.doc))
    )


@router.get("/agents/{agent}")
async def read_agent(agent: AgentToRead) -> AgentDetail:
    """The agent's definition, and how much it holds."""
    return AgentDetail(
        **dict(await read_definition(agent)),
        beliefs=await holdings.known_beliefs(agent),
        goals=await holdings.by_status(agent, "goals"),
        intentions=await holdings.by_status(agent, "intentions"),
        importing=await holdings.importing(agent),
        deferred=await holdings.deferred(agent),
    )


@router.get("/agents/{agent}/definition")
async def read_definition(agent: AgentToRead) -> AgentDefinition:
    """The same, of whose counts it has only the open actions."""
    text = agent.record.deploy.definition
    return AgentDefinition(
        **dict(presenting.agent(agent.name, agent.record)),
        definition=json.loads(text),
        argument_types=presenting.argument_types(text),
        actions=await holdings.by_status(agent, "actions"),
    )


@router.get("/agents/{agent}/usage")
async def read_usage(agent: AgentToRead) -> Usage:
    """What the agent holds in the store, and how fast that grows. It reads all of it."""
    return await holdings.usage(agent)


@router.put("/agents/{agent}", responses={201: {"model": AgentView, "description": "It is new."}})
async def deploy(
    agent: AgentName, request: DeployRequest, tenant: TenantToManage, response: Response
) -> AgentView:
    """Start an agent, or give it a new definition. Answers once the agent can be read."""
    view, is_new = await managing.deploy(tenant, agent, request)
    response.status_code = 201 if is_new else 200
    return view


@router.post("/agents/{agent}/preview")
async def preview(
    agent: AgentName, request: DeployRequest, tenant: TenantToManage, http: Request
) -> Preview:
    """What deploying this would start, stop and send at once. It changes nothing."""
    return await previewing.preview(tenant, agent, request, http.app.state.previewer)


@router.get("/agents/{agent}/versions")
async def list_versions(agent: AgentToRead, window: Paged) -> Page[VersionView]:
    """Each definition that the agent has had, oldest first."""
    return await versions.page(agent, window)


@router.get("/agents/{agent}/file")
async def read_file(agent: AgentToRead, number: Number = None, against: Number = None) -> AgentFile:
    """One version as YAML, by default the current one, and how it differs from the one before."""
    return await versions.as_file(agent, number, against)


@router.post("/agents/{agent}/rollback")
async def rollback(agent: AgentToManage, request: RollbackRequest | None = None) -> AgentView:
    """Deploy an earlier version again, with its parameters."""
    return await managing.rollback(agent, request)


@router.delete("/agents/{agent}")
async def remove(agent: AgentToManage, by: By = None) -> Done:
    """Remove the agent, with all its data. Its entries in the audit log stay."""
    await managing.remove_agent(agent.tenant, agent.name, by)
    return Done(summary=f"Removed {agent.name}.")


async def _by(request: Request) -> str | None:
    """Only `by` is read, and no body is refused, so that a webhook of any shape can call these."""
    try:
        return CommandRequest.model_validate_json(await request.body(), extra="ignore").by
    except ValidationError:
        return None


@router.post("/agents/{agent}/pause")
async def pause(agent: AgentToManage, request: Request) -> Done:
    """A paused agent keeps its beliefs current, and starts nothing. A body may give `by`."""
    await managing.control(agent, "pause", await _by(request))
    return Done(summary=f"Paused {agent.name}.")


@router.post("/agents/{agent}/resume")
async def resume(agent: AgentToManage, request: Request) -> Done:
    """Let a paused agent go on. A body may give `by`."""
    await managing.control(agent, "resume", await _by(request))
    return Done(summary=f"Resumed {agent.name}.")


@router.post("/agents/{agent}/nudge", status_code=202)
async def nudge(agent: AgentToManage, request: Request) -> Done:
    """Have the agent reconsider now. A body may give `by`."""
    await managing.control(agent, "nudge", await _by(request))
    return Done(summary=f"Nudged {agent.name}.")
