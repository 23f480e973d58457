"""Request bodies as observations, and what became of those."""

import asyncio
import base64
import json
import secrets
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import NoReturn
from urllib.parse import unquote
from zoneinfo import ZoneInfo

from volition_contracts import limits
from volition_contracts.names import Json
from volition_contracts.requests import flaw
from volition_contracts.ring.intake import Observe, ReceiptRecord
from volition_contracts.views import Receipt, Rejection
from volition_services.gateway.errors import ApiError
from volition_services.gateway.queries.presenting import view_of
from volition_services.gateway.tenant import Deployed, eventually, parse
from volition_shared.ingest.observations.envelope import read_observation
from volition_shared.ingest.observations.numbers import plain_numbers
from volition_shared.ingest.observations.payloads import ObservationError, checked

OR_RAISE_IT = "or have the operator raise VOLITION_REQUEST_ROWS"
_MOST_PROBLEMS = 100
_TOO_DEEP = f"an observation is limited to {limits.OBSERVATION_DEPTH} levels of nesting"
_LINES = ("application/x-ndjson", "application/jsonl", "application/jsonlines")


def media_type(headers: Mapping[str, str]) -> str:
    return headers.get("content-type", "").partition(";")[0].strip().lower()


def read_items(headers: Mapping[str, str], body: bytes, most: int) -> list[Json]:
    """A lone observation past a limit is refused. In a list it must not hold up the others."""
    kind = media_type(headers)
    if "ce-specversion" in headers and not kind.startswith("application/cloudevents"):
        sent = _binary_event(headers, body)
    elif kind in _LINES:
        lines = body.splitlines()
        _check_count(sum(1 for line in lines if line.strip()), most)
        return [_json(line, f"line {n}") for n, line in enumerate(lines, 1) if line.strip()]
    else:
        sent = _json(body, "the body")
    if isinstance(sent, list):
        _check_count(len(sent), most)
        return sent
    check_limits(sent)
    return [sent]


def _check_count(members: int, most: int) -> None:
    if members > most:
        limit = f"a request is limited to {most:,} observations"
        raise ApiError(413, f"{limit}; send them in several, {OR_RAISE_IT}")


def check_limits(item: Json) -> None:
    try:
        checked(item)
    except ObservationError as error:
        if error.limit:  # Any other fault is told in the receipt.
            raise ApiError(413, f"an observation is limited to {error.limit}") from None
    facts = item.get("facts") if isinstance(item, dict) else None
    if isinstance(facts, list) and len(facts) > limits.OBSERVATION_FACTS:
        raise ApiError(413, f"an observation is limited to {limits.OBSERVATION_FACTS:,} facts")


def _not_json(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not a JSON number")


def _json(text: bytes, what: str) -> Json:
    try:
        return json.loads(text, parse_constant=_not_json)
    except RecursionError:
        raise ApiError(413, _TOO_DEEP) from None
    except ValueError as error:
        raise ApiError(400, f"{what} is not JSON: {error}") from None


def _binary_event(headers: Mapping[str, str], body: bytes) -> dict[str, Json]:
    event: dict[str, Json] = {
        name[3:]: unquote(value) for name, value in headers.items() if name.startswith("ce-")
    }
    if kind := media_type(headers):
        event["datacontenttype"] = headers["content-type"]
    if not body:
        return event
    if kind.endswith(("/json", "+json")):
        return event | {"data": _json(body, "the body")}
    try:
        return event | {"data": body.decode()}
    except UnicodeDecodeError:
        return event | {"data_base64": base64.b64encode(body).decode()}


def _fit_to_travel(item: Json) -> Json:
    """What a letter cannot hold goes as JSON text, and so still becomes a dead letter."""
    try:
        return json.dumps(item) if flaw(item, 2 * limits.OBSERVATION_DEPTH) else item
    except RecursionError:
        raise ApiError(413, _TOO_DEEP) from None


def _foresee(observe: Observe, agent: Deployed) -> Receipt:
    """The rejections that show without the agent's mappings and types.

    It also makes those items fit to travel. One that is accepted is so already.
    """
    now, definition = agent.tenant.system.now(), agent.definition
    zone, sources = ZoneInfo(definition.timezone), definition.sources
    problems = [Rejection(origin=at, reason=why) for at, why, _ in observe.unreadable]
    rejected, items = len(problems), observe.items
    for index, item in enumerate(items):
        if plain_numbers(item):
            continue
        if (
            sources
            and isinstance(item, dict)
            and "time" in item
            and str(item.get("type")) in sources
        ):
            # Its source says how its times are written.
            item = items[index] = _fit_to_travel(item)
            item = item | {"time": None} if isinstance(item, dict) else item
        try:
            read_observation(item, now, zone)
        except ObservationError as error:
            rejected, items[index] = rejected + 1, _fit_to_travel(items[index])
            if len(problems) < _MOST_PROBLEMS:
                origin = observe.origins[index] if observe.origins else f"item {index + 1}"
                problems.append(Rejection(origin=origin, reason=str(error)))
    received = len(items) + len(observe.unreadable)
    return Receipt(received=received, rejected=rejected, problems=problems[:_MOST_PROBLEMS])


async def deliver(agent: Deployed, observe: Observe, wait: bool) -> Receipt:
    """Store the observations. If perception is slow to answer, the receipt is not `settled`."""
    receipt = await _prepare(agent, observe)
    if not (receipt.received or observe.snapshots):
        return Receipt(received=0, settled=True)
    tally = await _store(agent, observe, wait)
    return receipt if tally is None else _settled(receipt, tally)


async def deliver_together(agent: Deployed, files: list[Observe], wait: bool) -> list[Receipt]:
    """The same for several files, which are one instant, with a receipt for each."""
    whole, receipts, unreadable = Observe([]), [], dict[tuple[str, str, str], None]()
    for file in files:
        receipts.append(await _prepare(agent, file))
        whole.items += file.items
        whole.snapshots += file.snapshots
        before = len(unreadable)
        unreadable.update(dict.fromkeys(file.unreadable))
        whole.files.append((len(file.items), len(unreadable) - before, file.digest or ""))
    whole.origins = [origin for file in files for origin in file.origins or ()]
    whole.unreadable = list(unreadable)
    if (tally := await _store(agent, whole, wait)) is None:
        return receipts
    if not tally.files:  # It was refused whole, as when the agent has just been removed.
        refused = (replace(tally, rejected=it.received) for it in receipts)
        return list(map(_settled, receipts, refused))
    settled = list(map(_settled, receipts, (parse(ReceiptRecord, doc) for doc in tally.files)))
    if listing := [at for at, file in enumerate(files) if file.snapshots]:
        settled[listing[-1]].removed, settled[listing[-1]].warnings = tally.removed, tally.warnings
    return settled


async def _prepare(agent: Deployed, observe: Observe) -> Receipt:
    if len(observe.items) > 1_000:
        return await asyncio.to_thread(_foresee, observe, agent)
    return _foresee(observe, agent)


async def _store(agent: Deployed, observe: Observe, wait: bool) -> ReceiptRecord | None:
    if not wait:
        await agent.send(observe)
        return None
    observe.receipt = key = secrets.token_hex(12)
    if observe.origins is None and len(observe.items) > 1:
        observe.origins = [f"item {n}" for n in range(1, len(observe.items) + 1)]
    await agent.send(observe)
    tenant = agent.tenant
    tally = partial(tenant.read, ReceiptRecord, "receipts", agent.name, key)
    return await eventually(tally, tenant.timeouts.effect)


def _settled(foreseen: Receipt, tally: ReceiptRecord) -> Receipt:
    return view_of(Receipt, tally, received=foreseen.received, settled=True)
