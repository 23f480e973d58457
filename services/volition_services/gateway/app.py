"""The gateway as an ASGI application."""

from functools import cache
from importlib import import_module
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.responses import HTMLResponse

from volition_contracts.views import Health
from volition_services.gateway import console
from volition_services.gateway.auth.keys import Keys
from volition_services.gateway.commands.previewing import Previewer
from volition_services.gateway.errors import ApiError
from volition_services.gateway.http import monitoring, problems, reference, routes
from volition_services.gateway.http.access import is_loopback
from volition_services.gateway.http.crowding import BodyLimiter
from volition_services.gateway.http.direct import DirectObservations
from volition_services.gateway.http.edge import Edge
from volition_services.gateway.tenant import Timeouts
from volition_shared.service.protocol import JobContext

_ROUTES = (
    "observations decisions beliefs entities goals plans actions promises agents policy "
    "impact connections audit records tenants links slack"
)
_NOTHING_LOADS = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'"}


class BindingError(ValueError):
    """The settings would open a server with no API keys to the network."""


async def check_binding(context: JobContext) -> None:
    settings = context.settings
    if is_loopback(settings.host) or settings.published_on_loopback:
        return
    if not await Keys(context.store).required():
        raise BindingError(
            f"with no API keys Volition listens on loopback only, not on {settings.host}; "
            "make one first, with `volition keys create`"
        )


def create_app(
    context: JobContext, timeouts: Timeouts | None = None, previewer: Previewer | None = None
) -> FastAPI:
    """Set `state.closing` when shutdown begins, so that open streams end."""
    app = FastAPI(
        title="Volition",
        version=version("volition"),
        description="Publish observations, read decisions, and manage agents.",
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.context = context
    app.state.keys = Keys(context.store)
    app.state.timeouts = timeouts or Timeouts()
    app.state.closing = False
    app.state.previewer = previewer
    app.state.limiter = limiter = BodyLimiter()
    app.add_middleware(DirectObservations)
    app.add_middleware(Edge, keys=app.state.keys, limiter=limiter, settings=context.settings)
    problems.install(app)
    for name in _ROUTES.split():
        app.include_router(import_module(f"{routes.__name__}.{name}").router)
    app.openapi = cache(lambda: reference.document(app))  # type: ignore[method-assign]

    @app.get("/healthz", tags=["health"])
    async def health() -> Health:
        """The process is alive."""
        return Health()

    @app.get("/readyz", tags=["health"])
    async def readiness() -> Health:
        """The agents that were given to `run` take input, and no server is away."""
        if faults := await context.port.faults():
            raise ApiError(503, "; ".join(faults))
        return Health()

    @app.get("/docs", include_in_schema=False)
    async def docs() -> HTMLResponse:
        return HTMLResponse(reference.page(app.openapi()), headers=_NOTHING_LOADS)

    monitoring.install(app)
    console.mount(app)
    return app
