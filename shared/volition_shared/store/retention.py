"""Deleting the logs' documents by age, except the causes of what is still live."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Iterable, Iterator
from typing import TypeAlias

from volition_contracts.names import Json, Micros
from volition_contracts.ring.records import join_key
from volition_shared.base.clock import parse_span
from volition_shared.kernel.protocol import Write
from volition_shared.kernel.tables import TABLES
from volition_shared.store.blocks.store import BlockStore
from volition_shared.store.protocol import Store, find_all

IN_ORDER_OF_TIME = ("inputs", "decisions", "episodes", "dead_letters")
LOGS = (*IN_ORDER_OF_TIME, "history", "past_goals", "past_intentions", "past_actions", "receipts")
"""The audit log and the versions of definitions are not among them: they are kept for good."""
KNOWLEDGE = ("agents", "beliefs", "entities")
WORK = (
    "goal_vigils",
    "goal_occasions",
    "goals",
    "intention_inbox",
    "intention_pursuits",
    "intentions",
    "actions",
    "promises",
    "breakers",
    "experiment_cases",
)
"""The documents of these two groups are live, and keep their causes. Work moves from left to
right, so that reading in this order misses none."""
LONGEST_CHAIN = 1_000
"""As far as `why` goes. A belief that is worked out from its last value has a chain with no end."""

_VALUES = ("new", "agreed", "replaced")
_READINGS = ("observation", "inference")
_NEVER = -(2**62)
_PAGE = 500
_PAST_ALL_KEYS = "\U0010ffff"

Cause: TypeAlias = tuple[str, str]
"""An agent, and the id of one of its inputs or decisions."""


async def retain(
    store: Store,
    now: Micros,
    retention: str | None,
    readings: str | None = None,
    *,
    lag: float = 5.0,
) -> Counter[str]:
    """Delete what is older than `retention`, and count it by collection. `None` is for ever.

    `readings` takes its place for history, and for those inputs that are facts.
    It is safe beside running services, and safe to cut short. `lag` is the seconds left for a goal
    to be stored that began from a belief which has since changed.
    """
    cutoff, of_readings = (
        now - parse_span(span).nominal if span else _NEVER
        for span in (retention, readings or retention)
    )
    cutoffs = dict.fromkeys(LOGS, cutoff) | {"history": of_readings}
    cutoffs["inputs"] = max(cutoff, of_readings)
    store = BlockStore.over(store)

    def goes(old: Write, kept: set[Cause]) -> bool:
        if old.collection not in ("inputs", "decisions"):
            return True
        doc = _doc(old)
        due = doc["at"] < (of_readings if doc.get("kind") in _READINGS else cutoff)
        return due and (old.agent, doc["id"]) not in kept

    tenants = await store.tenants()
    evidence = {tenant: await _named_in(store, tenant, KNOWLEDGE) for tenant in tenants}
    await asyncio.sleep(lag)
    deleted: Counter[str] = Counter()
    for tenant in tenants:
        named = evidence.pop(tenant) | await _named_in(store, tenant, WORK)
        named |= await _latest_of_live_goals(store, tenant, cutoff, now)
        kept = await _with_causes(store, tenant, named)
        for collection, before in cutoffs.items():
            async for agent, page in _expired(store, collection, tenant, before, now):
                if keys := [old.key for old in page if goes(old, kept)]:
                    await store.expire(collection, tenant, agent, keys, before)
                    deleted[collection] += len(keys)
    return deleted


async def _expired(
    store: BlockStore, collection: str, tenant: str, cutoff: Micros, now: Micros
) -> AsyncIterator[tuple[str, list[Write]]]:
    sources = [_older(store.plain, collection, tenant, cutoff, now)]
    if collection in TABLES:
        sources.append(store.older(collection, tenant, cutoff, now))
    for older in sources if cutoff != _NEVER else ():
        async for page in _superseded(older) if collection == "history" else older:
            yield page


async def _superseded(
    older: AsyncIterator[tuple[str, list[Write]]],
) -> AsyncIterator[tuple[str, list[Write]]]:
    """All but each belief's value at the cut-off, with which an export begins."""
    standing: dict[tuple[str, str, str], Write] = {}
    async for agent, page in older:
        gone: list[Write] = []
        for write in page:
            doc = _doc(write)
            belief = agent, doc["subject"], doc["predicate"]
            if doc["effect"] not in ("late", "doubted"):
                gone += filter(None, [standing.get(belief)])
                standing = {belief: write} if doc["effect"] in _VALUES else {}
            if doc["effect"] not in _VALUES:
                gone.append(write)
        yield agent, gone


def _doc(write: Write) -> dict[str, Json]:
    return write.doc or {}


def _causes(doc: dict[str, Json]) -> Iterator[str]:
    """Of a live document, an input, or a decision's data."""
    for part in (doc, doc.get("deploy") or {}, *(doc.get("beliefs") or ())):
        yield from filter(None, (part.get("cause"), part.get("last")))
        for field in ("because", "evidence", "held_by"):
            yield from part.get(field) or ()


async def _named_in(store: Store, tenant: str, collections: Iterable[str]) -> set[Cause]:
    return {
        (write.agent, cause)
        for collection in collections
        async for write in find_all(store, collection, tenant)
        for cause in _causes(_doc(write))
    }


async def _latest_of_live_goals(
    store: Store, tenant: str, cutoff: Micros, now: Micros
) -> set[Cause]:
    """Of each type, the last old decision about each live goal, such as why it is blocked."""
    live = {(write.agent, write.key) async for write in find_all(store, "goals", tenant)}
    latest = {}
    if live and cutoff != _NEVER:
        async for agent, page in _older(store, "decisions", tenant, cutoff, now):
            for doc in map(_doc, page):
                activation = doc["decision"]["data"].get("activation")
                if (agent, activation) in live:
                    latest[agent, activation, doc["type"]] = (agent, doc["id"])
    return set(latest.values())


async def _with_causes(store: Store, tenant: str, named: set[Cause]) -> set[Cause]:
    kept, newest = set(named), named
    for _ in range(LONGEST_CHAIN):
        newest = {cause async for cause in _one_step_back(store, tenant, newest)} - kept
        if not newest:
            break
        kept |= newest
    return kept


async def _one_step_back(store: Store, tenant: str, effects: set[Cause]) -> AsyncIterator[Cause]:
    inputs: dict[str, list[str]] = {}
    for agent, id_ in effects:
        if id_.startswith("in-"):
            inputs.setdefault(agent, []).append(id_)
            continue
        for write in await store.find("decisions", tenant, agent, where={"id": id_}, limit=1):
            data = _doc(write)["decision"]["data"]
            for cause in _causes({"because": data["because"], "beliefs": data.get("beliefs")}):
                yield agent, cause
    for agent, ids in inputs.items():
        ids.sort()
        for start in range(0, len(ids), _PAGE):
            for write in await store.get_many("inputs", tenant, agent, ids[start : start + _PAGE]):
                for cause in _causes(_doc(write)):
                    yield _doc(write).get("sender") or agent, cause


async def _older(
    store: Store, collection: str, tenant: str, cutoff: Micros, now: Micros
) -> AsyncIterator[tuple[str, list[Write]]]:
    """Old documents, some of one agent at a time. It leaps over runs that must all be young."""
    after, limit = None, 16
    while page := await store.find(collection, tenant, None, after=after, limit=limit):
        old: dict[str, list[Write]] = {}
        for write in page:
            if _doc(write)["at"] < cutoff:
                old.setdefault(write.agent, []).append(write)
        for item in old.items():
            yield item
        last = page[-1]
        # What a wrong clock has dated ahead says nothing of those after it.
        if _doc(last)["at"] > now or (run := _young_run(last, cutoff)) is None:
            after, limit = (last.agent, last.key), min(limit * 4, _PAGE)
        else:
            after, limit = (last.agent, run + _PAST_ALL_KEYS), 16


def _young_run(write: Write, cutoff: Micros) -> str | None:
    """A prefix of keys under which nothing after this document is old."""
    doc = _doc(write)
    if doc["at"] < cutoff:
        return None
    if write.collection in IN_ORDER_OF_TIME:
        return ""
    # One belief's history is in order of the facts' own times, and a fact may come late.
    if write.collection == "history" and doc["time"] >= cutoff:
        return join_key(doc["subject"], doc["predicate"], "")
    return None
