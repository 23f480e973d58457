"""Errors, as `application/problem+json`."""

import logging
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic_core import ErrorDetails
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.routing import Match

from volition_contracts.views import Problem
from volition_services.gateway.errors import RETRY, ApiError
from volition_shared.base.errors import OverloadedError, UnavailableError
from volition_shared.base.problems import DefinitionError
from volition_shared.kernel.protocol import UnanswerableError
from volition_shared.store.protocol import StoreUnavailableError

MEDIA_TYPE = "application/problem+json"
EXPECTED = (
    ApiError,
    HTTPException,
    RequestValidationError,
    ClientDisconnect,
    DefinitionError,
    UnanswerableError,
    OverloadedError,
    UnavailableError,
    StoreUnavailableError,
)
_LONGEST_DETAIL = 8_000
_LONGEST_MENDED_PATH = 500

log = logging.getLogger(__name__)


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    text = detail[:_LONGEST_DETAIL].encode(errors="backslashreplace").decode()
    body = Problem(title=HTTPStatus(status).phrase, status=status, detail=text)
    return Response(body.model_dump_json(), status, headers, MEDIA_TYPE)


def _describe(errors: Sequence[ErrorDetails]) -> str:
    """Pydantic's errors as text. The input is left out, since it may be huge or private."""
    lines = []
    for error in errors[:10]:
        place = ".".join(str(part) for part in error["loc"] if part != "body")
        message = error["msg"].removeprefix("Value error, ")
        if error["type"] == "extra_forbidden":
            message = "unknown key"
        elif error["type"] == "model_attributes_type":
            message = "the body must be a JSON object, sent as application/json"
        lines.append(f"{place or 'body'}: {message}")
    return "; ".join(lines)


def _methods(request: Request) -> list[str]:
    """Starlette names only those of the first route that has the path."""
    return [
        method
        for method in ("GET", "HEAD", "POST", "PUT", "DELETE")
        if any(
            route.matches({**request.scope, "method": method})[0] is Match.FULL
            for route in request.app.routes
        )
    ]


def _nearest_path(request: Request) -> str | None:
    """A route that is spelt much like the path, with the caller's own names in its blanks."""
    path = request.scope["path"]
    if len(path) > _LONGEST_MENDED_PATH:
        return None
    given = [part for part in path.split("/") if part]
    routes = set()
    for template in (*request.app.openapi()["paths"], "/docs", "/openapi.json"):
        wanted = template.split("/")[1:]
        for parts in (given, ["v1", *given]):
            if len(parts) == len(wanted):
                filled = [p if w.startswith("{") else w for p, w in zip(parts, wanted, strict=True)]
                pairs = zip(parts, filled, strict=True)
                if all(get_close_matches(part, [word], cutoff=0.5) for part, word in pairs):
                    routes.add("/" + "/".join(filled))
    return next(iter(get_close_matches("/" + "/".join(given), routes, n=1, cutoff=0)), None)


def _no_route(request: Request) -> str:
    path, nearest = request.scope["path"], _nearest_path(request)
    if nearest is None:
        return f"there is no route {path}; /docs lists them all"
    if nearest == path.rstrip("/"):
        return f"there is no route {path}; leave out the slash at its end"
    return f"there is no route {path}; did you mean {nearest}?"


async def answer(request: Request, error: Exception) -> Response:
    match error:
        case HTTPException(status_code=405):
            allowed = ", ".join(_methods(request))
            return problem(405, f"this path takes {allowed}", {"Allow": allowed})
        case HTTPException(status_code=404):
            return problem(404, _no_route(request))
        case ApiError() | HTTPException():
            return problem(error.status_code, error.detail, error.headers)
        case RequestValidationError():
            errors = list(error.errors())
            if errors[0]["type"] == "json_invalid":
                return problem(400, f"the body is not JSON: {errors[0]['ctx']['error']}")
            return problem(422, _describe(errors))
        case ClientDisconnect():
            return problem(400, "the body broke off")
        case DefinitionError():
            return problem(422, str(error))
        case UnanswerableError():
            return problem(404, str(error))
        case OverloadedError():
            return problem(429, str(error) or "the intake is full; try again shortly", RETRY)
        case UnavailableError():
            return problem(503, str(error) or "a service did not answer", RETRY)
        case StoreUnavailableError():
            # The driver's message may name hosts that are the operator's business alone.
            log.warning("the store did not answer: %s", error)
            return problem(503, "the store did not answer; try again shortly", RETRY)
    return problem(500, "the gateway failed; its log says why")


def install(app: FastAPI) -> None:
    for kind in (*EXPECTED, Exception):
        app.add_exception_handler(kind, answer)
