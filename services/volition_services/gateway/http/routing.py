"""What routes ask for in their signatures: a caller with some scope, or one of its agents."""

from collections.abc import Callable, Coroutine
from datetime import datetime
from typing import Annotated, Any

import greenback
from fastapi import APIRouter, Depends, Path, Query, Request, Response
from fastapi.dependencies.models import Dependant
from fastapi.routing import APIRoute
from pydantic import BeforeValidator

from volition_contracts.names import NAME_PATTERN
from volition_contracts.requests import Scope
from volition_services.gateway.errors import ApiError
from volition_services.gateway.http.access import identify
from volition_services.gateway.queries.paging import BATCH, Window
from volition_services.gateway.tenant import Deployed, Tenant
from volition_shared.base.problems import unknown_name

ONE_LINE = r"^[^\x00-\x1f\x7f]*$"


def _iso(text: str | None) -> datetime | None:
    """Pydantic would read `2026` as seconds since 1970."""
    try:
        return None if text is None else datetime.fromisoformat(text.upper())
    except ValueError:
        raise ValueError("write a time like 2026-01-05T09:00:00Z, and its + as %2B") from None


AgentName = Annotated[str, Path(pattern=NAME_PATTERN)]
Key = Annotated[str, Path(max_length=300, pattern=ONE_LINE)]
Filter = Annotated[str | None, Query(max_length=2_000, pattern=ONE_LINE)]

Time = Annotated[datetime | None, BeforeValidator(_iso), Query()]
By = Annotated[
    str | None,
    Query(max_length=200, pattern=ONE_LINE, description="Who asks, for the audit log."),
]
Wait = Annotated[bool, Query(description="Answer once the agent has taken the input in.")]


async def tenant_of(request: Request, scope: Scope | None = None) -> Tenant:
    state = request.app.state
    caller = await identify(request, state.keys, state.context.settings)
    if scope is not None:
        caller.require(scope)
    return Tenant(state.context, caller, state.timeouts)


def _tenant_with(scope: Scope | None) -> Any:
    async def identified(request: Request) -> Tenant:
        return await tenant_of(request, scope)

    return Depends(identified)


async def agent_of(request: Request, name: str, scope: Scope) -> Deployed:
    found = await (await tenant_of(request, scope)).agent(name)
    if found.record.deploy.python is not None:
        await greenback.ensure_portal()  # So that loading its file holds up no other request.
    return found


def _agent_with(scope: Scope) -> Any:
    async def deployed(agent: AgentName, request: Request) -> Deployed:
        return await agent_of(request, agent, scope)

    return Depends(deployed)


AnyTenant = Annotated[Tenant, _tenant_with(None)]
TenantToRead = Annotated[Tenant, _tenant_with("read")]
TenantToManage = Annotated[Tenant, _tenant_with("admin")]
AgentToRead = Annotated[Deployed, _agent_with("read")]
AgentToInform = Annotated[Deployed, _agent_with("observe")]
AgentToAnswer = Annotated[Deployed, _agent_with("approve")]
AgentToManage = Annotated[Deployed, _agent_with("admin")]


def _query_names(dependant: Dependant) -> set[str]:
    own = {field.alias for field in dependant.query_params}
    return own.union(*map(_query_names, dependant.dependencies))


class _StrictRoute(APIRoute):
    """Refuses an unknown query parameter: ignored, `?dryrun=true` would run the plan."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        known = _query_names(self.dependant)

        async def handle_strictly(request: Request) -> Response:
            for name in request.query_params:
                if name not in known:
                    raise ApiError(422, unknown_name("query parameter", name[:100], known))
            return await handle(request)

        return handle_strictly


def router_for(tag: str) -> APIRouter:
    return APIRouter(prefix="/v1", tags=[tag], route_class=_StrictRoute)


async def _window(
    cursor: Annotated[str | None, Query(description="The `next` of the page before.")] = None,
    limit: Annotated[int, Query(ge=1, le=BATCH)] = 100,
) -> Window:
    return Window(cursor or None, limit)


Paged = Annotated[Window, Depends(_window)]
