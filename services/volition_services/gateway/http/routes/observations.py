"""Input: observations, webhooks, files and facts that a person tells."""

from typing import Annotated

from fastapi import Query, Request, Response
from fastapi.responses import JSONResponse

from volition_contracts.names import DEFAULT_TENANT, NAME_PATTERN
from volition_contracts.requests import ENCODING_PATTERN, ImportRequest, TellRequest
from volition_contracts.ring.intake import Observe
from volition_contracts.views import Receipt
from volition_services.gateway.auth.caller import Caller
from volition_services.gateway.commands import informing, webhooks
from volition_services.gateway.commands.deliveries import deliver, media_type, read_items
from volition_services.gateway.errors import ApiError
from volition_services.gateway.http.access import offered_key
from volition_services.gateway.http.routing import (
    AgentName,
    AgentToInform,
    Filter,
    Key,
    Wait,
    router_for,
    tenant_of,
)
from volition_services.gateway.tenant import Deployed, Tenant
from volition_shared.ingest.webhooks.delivery_ids import identify
from volition_shared.ingest.webhooks.signatures import webhook_of

router = router_for("observations")

_ANY_JSON = {
    "description": "An Observation, a CloudEvent, or a list of them. "
    "A member that is neither becomes a dead letter.",
    "examples": [{"facts": [{"subject": "host:web1", "predicate": "cpu", "value": 93.5}]}],
}
_JSON_TYPES = ("json", "cloudevents+json", "cloudevents-batch+json")
_OBSERVATIONS = {f"application/{kind}": {"schema": _ANY_JSON} for kind in _JSON_TYPES}
_FILES = {"application/json": {"schema": {}}, "text/csv": {"schema": {"type": "string"}}}


@router.post(
    "/agents/{agent}/observations",
    status_code=202,
    openapi_extra={"requestBody": {"required": True, "content": _OBSERVATIONS}},
)
async def observe(agent: AgentToInform, request: Request, wait: Wait = False) -> Receipt:
    """One observation or a list, received in one instant. CloudEvents may be in binary mode too."""
    most = agent.tenant.system.settings.request_rows
    async with request.app.state.limiter.observations(agent, request) as body:
        items = read_items(request.headers, body, most)
        identify(items, request.headers)
        return await deliver(agent, Observe(items), wait)


@router.post(
    "/agents/{agent}/imports",
    status_code=202,
    openapi_extra={"requestBody": {"required": True, "content": _FILES}},
)
async def import_file(
    agent: AgentToInform,
    request: Request,
    type: Filter = None,
    filename: Filter = None,
    encoding: Annotated[str | None, Query(pattern=ENCODING_PATTERN)] = None,
    again: Annotated[bool, Query(description="Even if it has been imported before.")] = False,
    wait: Wait = False,
) -> Receipt:
    """A file of observations or, with `type`, of rows for that source. Twice changes nothing."""
    if type is not None:
        informing.require_source(agent, type)
    async with request.app.state.limiter.observations(agent, request) as body:
        read = await informing.read_file(
            agent, media_type(request.headers), body, type, filename, encoding
        )
        [observe] = await informing.imported(agent, [(type, read)], again=again)
        receipt = await deliver(agent, observe, wait)
    receipt.warnings[:0] = read.warnings
    return receipt


@router.post("/agents/{agent}/imports/together", status_code=202)
async def import_files(
    agent: AgentToInform, sent: ImportRequest, request: Request, wait: Wait = False
) -> list[Receipt]:
    """Several files in one instant, with a receipt for each. If one cannot be read, none counts."""
    async with request.app.state.limiter.observations(agent, request):
        return await informing.import_together(agent, sent, wait)


@router.post("/agents/{agent}/tell", status_code=202)
async def tell(agent: AgentToInform, request: TellRequest, wait: Wait = False) -> Receipt:
    """One fact, with trust `told`."""
    return await informing.tell(agent, request, wait)


@router.post(
    "/agents/{agent}/sources/{type:path}",
    status_code=202,
    response_model=Receipt,
    responses={200: {"description": "The answer to Slack's challenge, or to its command."}},
    openapi_extra={
        "requestBody": {"required": True, "content": _FILES},
        "security": [{"HTTPBearer": []}, {}],
    },
)
async def receive(
    request: Request,
    agent: AgentName,
    type: Key,
    tenant: Annotated[
        str | None, Query(pattern=NAME_PATTERN, description="For a signed webhook with no key.")
    ] = None,
    filename: Filter = None,
    wait: Wait = False,
) -> Receipt | Response:
    """A raw webhook body or a file. A source with a `webhook` takes its signature for a key."""
    target = await _addressee(request, tenant, agent, type)
    webhooks.verify(target, type, request.headers, await request.body())
    webhook = webhook_of(target.definition, type)
    from_slack = webhook is not None and webhook.signature == "slack"
    if (from_slack or webhook is None) and (said := webhooks.slack_challenge(await request.body())):
        return JSONResponse({"challenge": said})
    async with request.app.state.limiter.observations(target, request) as body:
        receipt = await webhooks.receive(target, request.headers, body, type, filename, wait)
    # Slack wants a 200 for a command or a click, and shows its body to the person.
    return Response() if from_slack and not wait and not body.startswith(b"{") else receipt


async def _addressee(request: Request, claimed: str | None, name: str, source: str) -> Deployed:
    state, offered = request.app.state, offered_key(request)
    if not (offered or "").startswith("vk.") and await state.keys.required():
        signer = Caller(claimed or DEFAULT_TENANT, (), "webhook")
        tenant = Tenant(state.context, signer, state.timeouts)
        if (record := await tenant.record(name)) is not None:
            agent = Deployed(tenant, name, record)
            webhook = webhook_of(agent.definition, source)
            if webhook is not None and (not offered or webhook.signature == "bearer"):
                return agent
    tenant = await tenant_of(request, "observe")
    if claimed not in (None, tenant.name):
        raise ApiError(403, f"this caller belongs to the tenant {tenant.name}")
    agent = await tenant.agent(name)
    informing.require_source(agent, source)
    return agent
