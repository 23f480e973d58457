"""Recorded input, as the lines of a replay file."""

from collections.abc import AsyncIterator
from dataclasses import replace

from volition_contracts.names import Json, Micros
from volition_contracts.ring.records import InputRecord
from volition_contracts.ring.records.memory import ADVISERS
from volition_services.gateway.queries.paging import Listing
from volition_services.gateway.queries.snapshot import snapshot
from volition_services.gateway.tenant import Deployed, parse
from volition_shared.base.clock import parse_span, to_iso
from volition_shared.kernel.secret_results import shown
from volition_shared.llm.calls import exported_call, recorded_calls


async def recorded_input(
    agent: Deployed, since: Micros | None, until: Micros | None
) -> AsyncIterator[dict[str, Json]]:
    """The inputs in order of arrival, then the model's answers, with which a replay needs none.

    Where it does not begin with the agent's first input, it begins with a snapshot.
    """
    system = agent.tenant.system
    if retention := system.settings.reading_retention or system.settings.retention:
        kept_from = system.now() - parse_span(retention).nominal
        since = kept_from if since is None else max(since, kept_from)
    if since is not None and (until is None or since <= until):
        async for line in snapshot(agent, since):
            yield line

    def within(at: Micros) -> bool:
        return (since is None or at >= since) and (until is None or at <= until)

    tenant = agent.tenant
    async for document in Listing(tenant, ["inputs"], agent.name).documents():
        record = parse(InputRecord, document.doc)
        if until is not None and record.at > until:
            break
        if within(record.at) and (said := _line(record)):
            yield said | {"received": to_iso(record.at)}
    for call in await recorded_calls(tenant.system.store, tenant.name, agent.name):
        if within(call.at):
            yield exported_call(replace(call, result=shown(call.job, call.result)))


def _line(record: InputRecord) -> dict[str, Json] | None:
    """`None` for what a replay makes again by itself."""
    match record.kind, record.body:
        case "observation", dict(body) if body.get("source") not in ADVISERS:
            whole = body | (record.sent or {})
            return None if record.sequel else {k: v for k, v in whole.items() if v is not None}
        case "command", dict(body) if body.get("by") not in ADVISERS:
            return {"command": body}
    return None
