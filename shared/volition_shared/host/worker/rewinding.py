"""Setting the clock back, after it has been ahead.

The clock never goes back by itself, since it cannot be told which of two times was the wrong one.
An operator asks for it in a register, and the request then enters the intake, whose stamp on it
is the right time. Perception rewrites its documents in an entry of their own, and loads them
again. So does each lane when a frame's clock is behind its own. The first such frame deploys each
agent's definition again, so that everything is judged anew.
"""

import asyncio
import logging
from collections import defaultdict
from contextlib import suppress
from typing import NoReturn

from volition_contracts.names import Micros
from volition_contracts.ring.commands import Deploy
from volition_contracts.ring.frame import Moment
from volition_contracts.ring.intake import Letter
from volition_shared.base.clock import SECOND, spell, to_iso
from volition_shared.bus import subjects
from volition_shared.bus.protocol import Message
from volition_shared.host.journal import log as journal
from volition_shared.host.journal.context import OUTAGES, HostContext
from volition_shared.host.journal.encoding import encode_made
from volition_shared.host.journal.entry import LanePosition
from volition_shared.host.journal.lanes import PERCEPTION, REWIND, amend, label
from volition_shared.host.recovery.isolation import Isolation
from volition_shared.host.recovery.set_aside import Pending
from volition_shared.host.worker.outputs import Fed, seal
from volition_shared.kernel.faults import backlog_of, set_aside_of
from volition_shared.kernel.mind.documents import load
from volition_shared.kernel.protocol import RING, Changes, Output, Write
from volition_shared.service import reservations
from volition_shared.service.rewinding import Doc, RewindContext
from volition_shared.store.protocol import FencedError, Lane, SavedEntry, Store

log = logging.getLogger(__name__)

TOLERANCE = 30 * SECOND
"""Machines' clocks may differ by this much."""
LOOK_EVERY = 1.0


def is_ahead(clock: Micros, now: Micros) -> bool:
    return clock - now > TOLERANCE


def faults(host: HostContext) -> list[str]:
    clock, now = max(host.clocks.values(), default=0), host.now()
    if not is_ahead(clock, now):
        return []
    return [
        f"Volition's clock stands at {to_iso(clock // SECOND * SECOND)}, which is "
        f"{spell((clock - now) // SECOND * SECOND)} ahead of this machine's, so timers wait and "
        "new facts look old. Correct the time here and on NATS's machines; "
        "if it is right, run `volition rewind`"
    ]


async def request(store: Store, clock: Micros) -> None:
    """It names the wrong time, so that it does not count for a later leap."""
    await amend(store, REWIND, lambda _: {"clock": clock}, create=True)


async def watch(host: HostContext) -> None:
    """Say so when the clock is ahead, and pass on a request to set it back."""
    told, passed_on = False, 0
    while True:
        found = faults(host)
        if found and not told:
            log.error("not ready: %s", found[0])
        told = bool(found)
        clock = max(host.clocks.get(label(lane), 0) for lane in host.layout.readers)
        if is_ahead(clock, host.now()):
            with suppress(*OUTAGES):
                asked = await host.store.read(*REWIND)
                new = asked and asked.version != passed_on
                if asked and new and abs(asked.doc["clock"] - clock) <= TOLERANCE:
                    await host.bus.store([Message(subjects.REWIND, b"")])
                    passed_on = asked.version
        await asyncio.sleep(LOOK_EVERY)


async def set_back(
    host: HostContext, lane: Lane, core: Isolation, cursor: LanePosition, now: Micros
) -> NoReturn:
    """Between two steps. It commits an entry that the core knows nothing of, and so raises."""
    await core.flush()
    recovered, writes, _ = await journal.read_state(host.store, lane, core.state)
    if recovered.cursor.number != cursor.number:
        raise FencedError(f"{label(lane)} has another owner")
    agents: dict[tuple[str, str], list[Write]] = defaultdict(list)
    for write in writes:
        agents[write.tenant, write.agent].append(write)
    cursor, fed, output, changes = recovered.cursor, Fed(), Output(), Changes()
    for _, own in sorted(agents.items()):
        changes.writes += await _rewind_agent(host, lane.service, own, now, output)
    cursor.clock = now
    if lane.service == PERCEPTION.service:
        await _rewind_registers(host.store, now)
        cursor.clock += 1
        fed.wakes = dict.fromkeys(host.layout.partitions_of(lane), len(RING) - 1)
    entry = seal(lane, host.layout, cursor, fed, output, changes, host.bus.max_payload)
    await host.commits.submit(SavedEntry(lane, entry.number, entry.dump())).done()
    raise FencedError(f"its clock has been set back to {to_iso(now)}")


async def _rewind_agent(
    host: HostContext, service: str, writes: list[Write], now: Micros, output: Output
) -> list[Write]:
    """Gives the documents that have changed."""
    tenant, agent = writes[0][1:3]
    before = {(it.collection, it.key): encode_made(it.doc) for it in writes}
    docs: dict[str, dict[str, Doc]] = defaultdict(dict)
    for write in writes:
        docs[write.collection][write.key] = write.doc or {}
    context = RewindContext(tenant, agent, now, docs, host.store, host.programs)
    try:
        for doc in (*context.each(backlog_of(service)), *context.each(set_aside_of(service))):
            _rewind_pending(service, context, doc)
        if host.rewinders:
            await host.rewinders(service)(context)
    except OUTAGES:
        raise
    except Exception:
        log.exception("%s could not set back every timer of %s.%s", service, tenant, agent)
    if head := docs[f"{service}_heads"].get("head"):
        head["rewinds"] = head.get("rewinds", 0) + 1
    if record := docs["agents"].get("agent"):
        output.moments.append(Moment(tenant, agent, now, [load(Deploy, record["deploy"])]))
    output.letters += [Letter(tenant, agent, body) for body in context.letters]
    changed = []
    for collection, held in docs.items():
        for place, (key, doc) in enumerate(held.items()):
            context.happened(doc)
            if encode_made(doc) != before.get((collection, key)):
                changed.append(Write(collection, tenant, agent, key, doc))
            if not place % 1000:
                await asyncio.sleep(0)
    return changed


def _rewind_pending(service: str, context: RewindContext, doc: Doc) -> None:
    """Or it would bring the wrong time back when it is tried again."""
    entry = Pending.of(service, (context.tenant, context.agent), doc)
    entry.moment.at = min(entry.at, context.now)
    for event in entry.moment.events:
        for name in ("time", "rated"):
            if getattr(event, name, 0) > context.now:
                setattr(event, name, context.now)
    doc.update(entry.document())


async def _rewind_registers(store: Store, now: Micros) -> None:
    """Tenants' limits and budgets, and what agents share."""

    def uses(doc: Doc) -> Doc:
        return doc | {"uses": [[*use[:2], min(use[2], now), *use[3:]] for use in doc["uses"]]}

    def share(doc: Doc) -> Doc:
        return doc | {"at": min(doc["at"], now)}

    for space, change in ((reservations.SPACE, uses), ("pools", share)):
        for tenant, key, _ in await store.registers(space, None):
            await amend(store, (space, tenant, key), change)
