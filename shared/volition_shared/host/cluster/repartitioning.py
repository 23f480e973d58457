"""Giving a drained store another layout.

All that is to be written is first worked out and stored in one register, which keeps anybody else
from opening the store. Each step from there on is safe to repeat.
"""

from collections import defaultdict
from collections.abc import Callable
from operator import attrgetter

from pydantic import TypeAdapter

from volition_contracts.names import Json
from volition_contracts.ring.intake import Letter
from volition_contracts.ring.records.audit import WHOLE_TENANT
from volition_contracts.ring.records.tenant import POLICY
from volition_shared.host.journal.encoding import decode_as, encode
from volition_shared.host.journal.entry import Entry, LanePosition, Packet, SenderOffset
from volition_shared.host.journal.lanes import LAYOUT, Layout, amend, label, labelled, stage
from volition_shared.host.journal.log import committed, refill
from volition_shared.host.worker.outputs import by_reader
from volition_shared.kernel.protocol import RING, Changes
from volition_shared.store.blocks.store import BlockStore
from volition_shared.store.protocol import Checkpoint, Lane, SavedEntry, Store, agents_in, find_all

_LETTERS = TypeAdapter(list[Letter])


async def plan(
    store: Store, old: Layout, new: Layout, cursors: dict[Lane, LanePosition]
) -> dict[str, Json]:
    """One entry for each new lane, numbered above all that any lane has ever written."""
    known = {lane: await committed(store, lane) for lane in new.lanes} | cursors
    last = max(cursor.number for cursor in known.values())
    readers = [cursors[lane] for lane in old.readers]
    clock = max(cursor.clock for cursor in readers)
    fresh = {lane: LanePosition(last + 1, clock) for lane in new.lanes}
    for lane, cursor in fresh.items():
        for receiver, number in known[lane].sent.items():
            # The numbers go on, since the intake may still hold feedback that has the old ones.
            if (to := labelled(receiver)) in fresh and (not stage(to) or new.before(to) == lane):
                cursor.sent[receiver] = number
                fresh[to].heard[label(lane)] = SenderOffset(number, last)
    packets: dict[Lane, dict[str, Packet]] = defaultdict(dict)
    for receiver, letters in by_reader(new, await _unheard(store, old, cursors)).items():
        cursor = fresh[lane := labelled(receiver)]
        cursor.sent[receiver] = number = cursor.sent.get(receiver, 0) + 1
        packets[lane][receiver] = Packet(number, last + 1, 0, encode(letters))
    resume = min((it.resume for it in readers if it.resume), key=attrgetter("order"), default=None)
    governed = await _governed(store)
    for lane in new.readers:
        fresh[lane].position = readers[0].position
        fresh[lane].resume = resume if all(it.resume for it in readers) else None
        foreign = (it for it in governed if new.lane_of(lane.service, it, WHOLE_TENANT) != lane)
        fresh[lane].governed = {tenant: governed[tenant] for tenant in foreign}
    entries = {
        label(lane): Entry(last + 1, cursor.dump(), Changes(), [], packets[lane]).dump().decode()
        for lane, cursor in fresh.items()
    }
    return {"layout": new.doc, "last": last, "entries": entries, "lanes": list(map(label, known))}


async def carry_out(store: Store, planned: dict[str, Json], say: Callable[[str], None]) -> Layout:
    store, layout, last = (
        BlockStore.over(store).plain,
        Layout.of(planned["layout"]),
        planned["last"],
    )
    collections = await store.collections()
    for done, collection in enumerate(collections, 1):
        say(f"Moving {collection} ({done} of {len(collections)})")
        for tenant in await store.tenants(collection):
            for agent in await agents_in(store, collection, tenant):
                lanes = dict(layout.lane_of(service, tenant, agent) for service in RING)
                await store.reassign(collection, tenant, agent, lanes, last)
    for name, text in planned["entries"].items():
        entry = Entry.parse(last + 1, text.encode())
        await store.append([SavedEntry(labelled(name), entry.number, text.encode())])
        await store.write_behind(labelled(name), Checkpoint(entry.number, entry.cursor), [], [], [])
    for name in planned["lanes"]:
        await store.trim(labelled(name), last + 1)
    await amend(store, LAYOUT, lambda _: layout.doc)
    return layout


async def _unheard(store: Store, layout: Layout, cursors: dict[Lane, LanePosition]) -> list[Letter]:
    """The feedback that perception has not had, each sender's in its order."""
    letters: list[Letter] = []
    for sender, cursor in cursors.items():
        for reader in layout.readers:
            heard = cursors[reader].heard.get(label(sender), SenderOffset())
            sent = cursor.sent.get(label(reader), 0)
            while heard.number < sent and (
                some := await refill(store, sender, reader, heard, sent)
            ):
                letters += [it for packet in some for it in decode_as(_LETTERS, packet.payload)]
                heard = SenderOffset(some[-1].number, some[-1].entry)
    return letters


async def _governed(store: Store) -> dict[str, list[str]]:
    governed = {}
    for tenant in await store.tenants(POLICY):
        async for *_, doc in find_all(store, POLICY, tenant):
            fields = (("halt", "halt"), ("policy", "text"))
            if holding := [name for name, field in fields if doc and doc[field] is not None]:
                governed[tenant] = holding
    return governed
