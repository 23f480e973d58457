"""How much an agent holds: its counts, what it is still working through, and its room on disk."""

import asyncio
from collections import Counter
from time import monotonic

from volition_contracts.names import Json
from volition_contracts.ring.records import COUNTS, IMPORT
from volition_contracts.usage import ImportProgress, Usage, UsagePart
from volition_services.gateway.tenant import Deployed
from volition_shared.base.clock import DAY, MINUTE, to_datetime
from volition_shared.kernel.faults import deferred_of
from volition_shared.kernel.protocol import RING
from volition_shared.store.protocol import Weight

_COUNTED_BY = {"goals": ["goal"], "intentions": ["intention"], "actions": ["goal", "intention"]}
_PARTS = {
    "inputs": ("inputs_blocks", "inputs"),
    "history": ("history_blocks", "history"),
    "decisions": ("decisions",),
    "records": (
        *("past_goals", "past_intentions", "past_actions"),
        *("episodes", "dead_letters", "receipts", "versions"),
    ),
}
"""Whatever else there is counts as `state`."""
_REMEMBERED = 10
"""A measurement is given again for so many times as long as it took."""


async def known_beliefs(agent: Deployed) -> int:
    if counts := await agent.tenant.get("belief_heads", agent.name, COUNTS):
        return int(counts["beliefs"])
    return (await _count(agent, "beliefs", "known")).get(True, 0)


async def by_status(agent: Deployed, collection: str) -> dict[str, int]:
    """An agent from format 1 has no counts until it has next had input."""
    total: Counter[str] = Counter()
    for service in _COUNTED_BY[collection]:
        if not (counts := await agent.tenant.get(f"{service}_heads", agent.name, COUNTS)):
            return await _count(agent, collection, "status")
        total.update(counts[collection])
    return dict(total)


async def _count(agent: Deployed, collection: str, by: str) -> dict[Json, int]:
    return await agent.tenant.system.store.count(collection, agent.tenant.name, agent.name, by)


async def importing(agent: Deployed) -> ImportProgress | None:
    doc = await agent.tenant.get("intake_counts", agent.name, IMPORT)
    return ImportProgress(rows=doc["total"], taken=doc["taken"]) if doc else None


async def deferred(agent: Deployed) -> dict[str, int]:
    found = {it: await agent.tenant.get(deferred_of(it), agent.name, COUNTS) for it in RING}
    return {service: doc["waiting"] for service, doc in found.items() if doc}


async def usage(agent: Deployed) -> Usage:
    """It reads all of the agent's documents, so a process measures one agent at a time."""
    cache, name = agent.tenant.system.cache, (Usage, agent.record.deploy.life)
    async with cache.setdefault(Usage, asyncio.Lock()):
        until, known = cache.get(name, (0.0, None))
        if (began := monotonic()) >= until:
            known = await _measure(agent)
            cache[name] = began + _REMEMBERED * (monotonic() - began), known
    measured: Usage = known
    return measured


async def _measure(agent: Deployed) -> Usage:
    system, tenant = agent.tenant.system, agent.tenant.name
    now, present = system.now(), await system.store.collections()
    weights = {it: await system.store.weigh(it, tenant, agent.name, now - DAY) for it in present}
    grouped = {it: [weights.pop(name, Weight()) for name in own] for it, own in _PARTS.items()}
    logs = [weight for own in grouped.values() for weight in own]
    oldest = min((it.oldest for it in logs if it.oldest is not None), default=now)
    days = min(max(now - oldest, MINUTE), DAY) / DAY
    parts = [_part(it, own, days) for it, own in (grouped | {"state": [*weights.values()]}).items()]
    return Usage(
        agent=agent.name,
        bytes=sum(it.bytes for it in parts),
        bytes_a_day=sum(it.bytes_a_day for it in parts),
        parts=parts,
        upgrading=sum(grouped[name][1].entries for name in ("inputs", "history")),
    )


def _part(name: str, weights: list[Weight], days: float) -> UsagePart:
    oldest = min((it.oldest for it in weights if it.oldest is not None), default=None)
    return UsagePart(
        part=name,
        entries=sum(it.entries for it in weights),
        bytes=sum(it.size for it in weights),
        bytes_a_day=round(sum(it.recent for it in weights) / days),
        oldest=None if oldest is None else to_datetime(oldest),
    )
