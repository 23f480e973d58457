"""The busiest route, `POST …/observations` with no query, without FastAPI's routing and wiring.

It calls the route's own function, with what FastAPI would have given it.
"""

import re

from fastapi import Request, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from volition_contracts.names import NAME_PATTERN
from volition_services.gateway.http import problems
from volition_services.gateway.http.routes import observations
from volition_services.gateway.http.routing import agent_of

_PATH = re.compile(f"/v1/agents/({NAME_PATTERN.strip('^$')})/observations")
[_ROUTE] = [it for it in observations.router.routes if getattr(it, "name", "") == "observe"]


class DirectObservations:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        plain = scope.get("method") == "POST" and not scope["query_string"]
        if not (found := plain and _PATH.fullmatch(scope["path"])):
            return await self._app(scope, receive, send)
        scope["route"], request = _ROUTE, Request(scope, receive)
        try:
            receipt = await observations.observe(
                await agent_of(request, found[1], "observe"), request
            )
            response = Response(receipt.model_dump_json(), 202, media_type="application/json")
        except problems.EXPECTED as error:
            response = await problems.answer(request, error)
        return await response(scope, receive, send)
