"""The HTTP server. It answers health checks from the start, and hands over to the gateway later."""

import asyncio
import json
import os
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager

import uvicorn
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from volition.runtime.http_protocol import Protocol
from volition_shared.telemetry import metrics


class StartError(Exception):
    """The settings do not allow a start. The message says what to change."""


class Front:
    """The application of a process that has no gateway, or whose gateway has not started yet."""

    def __init__(
        self, faults: Callable[[], Awaitable[list[str]]], names_open: Callable[[], Awaitable[bool]]
    ) -> None:
        self.url = ""
        self.gateway: ASGIApp | None = None
        self._faults = faults
        self._names_open = names_open

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        own = None if self.gateway else await self._answer(scope["path"])
        # The gateway may have started meanwhile, which would turn that answer's 503 into a 404.
        app = self.gateway or own
        assert app is not None
        await app(scope, receive, send)

    async def _answer(self, path: str) -> Response:
        if path == "/healthz":
            return JSONResponse({"status": "ok"})
        if path == "/metrics":
            names = await self._names_open()
            return Response(metrics.exposition(names=names), media_type=metrics.CONTENT_TYPE)
        if faults := await self._faults():
            return problem(503, "Service Unavailable", "; ".join(faults))
        if path == "/readyz":
            return JSONResponse({"status": "ok"})
        return problem(404, "Not Found", "this process runs no gateway")


def problem(status: int, title: str, detail: str) -> Response:
    body = json.dumps({"type": "about:blank", "title": title, "status": status, "detail": detail})
    headers = {"Retry-After": "1"} if status == 503 else None
    return Response(body, status, headers, media_type="application/problem+json")


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """The command decides when to stop, and in what order."""
        yield


class _GuestConfig(uvicorn.Config):
    def configure_logging(self) -> None:
        """uvicorn's loggers are the whole process's, and its host may have a server too."""


def _bind(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else str(error)
        raise StartError(
            f"cannot listen on {host}:{port}: {reason}; give another --port or --host"
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@asynccontextmanager
async def serving(
    front: Front, host: str, port: int, *, as_guest: bool = False
) -> AsyncIterator[None]:
    config = (_GuestConfig if as_guest else uvicorn.Config)(
        front,
        interface="asgi3",
        http=Protocol,
        lifespan="off",
        ws="none",
        log_config=None,
        log_level="error",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=2,
    )
    with _bind(host, port) as listener:
        shown = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(
            host, f"[{host}]" if ":" in host else host
        )
        front.url = f"http://{shown}:{listener.getsockname()[1]}"
        server = _Server(config)
        task = asyncio.create_task(server.serve([listener]))
        try:
            yield
        finally:
            server.should_exit = True
            await task
