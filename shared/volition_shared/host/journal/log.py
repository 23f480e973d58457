"""The rules for a lane's log.

1. One entry holds a step's input position, its changes and its exact outputs. Its number is
   unique, so of two owners only one commits. After any doubt, an owner reloads.
2. An entry is published before the next is made, and checkpointed only once it is published.
   So at most the last entry needs publishing again, and only if the checkpoint is behind it.
3. State is the documents, with the after-images past the checkpoint laid over them.
4. The journal is the only lasting copy of a frame or of feedback. A receiver that finds a gap
   in their numbers reads the sender's journal, no further than the sender has announced.
5. Entries are trimmed only below the checkpoint, and below what any receiver still lacks.
6. A receiver in the same process may take a frame that is still being committed. Its own entry
   is then written behind the sender's, or not at all, so it publishes nothing on a lost frame.
   An entry with decisions is published first, so that even a crash keeps causes before effects.
"""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import TypeAlias

from volition_shared.host.journal.commits import Commit
from volition_shared.host.journal.context import HostContext
from volition_shared.host.journal.entry import Entry, Handed, LanePosition, Packet, SenderOffset
from volition_shared.host.journal.fault_points import FaultPoint
from volition_shared.host.journal.lanes import LAYOUT, label, labelled, read_layout
from volition_shared.kernel.protocol import Core, Write
from volition_shared.store.protocol import FencedError, Lane, SavedEntry, Store

STEP_BYTES = 2 * 1024 * 1024
"""A step takes no more input once it has this much."""
LARGE = 5_000
"""So many documents are restored on a thread, so that leases and health checks go on meanwhile."""

Key: TypeAlias = tuple[str, str, str, str]


@dataclass(slots=True)
class Recovered:
    cursor: LanePosition
    checkpointed: LanePosition
    tail: list[Entry]
    """The entries past the checkpoint."""


async def recover(store: Store, lane: Lane, core: Core) -> Recovered:
    """Fill a new core with the lane's committed state."""
    recovered, docs, count = await read_state(
        store, lane, core.state, getattr(core, "preload", list)
    )
    if count < LARGE:
        core.restore(docs, recovered.cursor.clock)
    else:
        await asyncio.to_thread(core.restore, docs, recovered.cursor.clock)
    return recovered


async def read_state(
    store: Store,
    lane: Lane,
    collections: Sequence[str],
    preload: Callable[[list[Write]], list[Write]] = list,
) -> tuple[Recovered, list[Write], int]:
    """With the documents that `preload` has given back, and the number of all."""
    checkpointed = LanePosition.at(await store.checkpoint(lane))
    tail: list[Entry] = []
    async for number, text in store.entries(lane, checkpointed.number):
        if number != checkpointed.number + len(tail) + 1:
            raise FencedError(f"{label(lane)} was trimmed by another owner while it was read")
        tail.append(Entry.parse(number, text))
    # Or perception would read the intake from its start, and all its actions would be repeated.
    if not (checkpointed.number or tail or await store.read(*LAYOUT)):
        raise FencedError("the store has been emptied")
    newer: dict[Key, Write] = {}
    state, gone = set(collections), set[tuple[str, str]]()
    for entry in tail:
        if removed := set(entry.changes.removed):
            gone |= removed
            newer = {key: write for key, write in newer.items() if key[1:3] not in removed}
        newer.update((w[:4], w) for w in entry.changes.writes if w.collection in state)
    docs, count = preload([it for it in newer.values() if it.doc is not None]), len(newer)
    async for page in store.load(lane, collections):
        count += len(page)
        if tail:
            page = [it for it in page if it[:4] not in newer and it[1:3] not in gone]
        docs += preload(page)
    cursor = LanePosition.parse(tail[-1].cursor if tail else checkpointed.dump())
    # An owner that is still at work may have written documents that are ahead of that tail.
    if await anext(store.entries(lane, cursor.number), None) is not None:
        raise FencedError(f"{label(lane)} was written by another owner while it was read")
    return Recovered(cursor, checkpointed, tail), docs, count


async def commit(
    host: HostContext,
    lane: Lane,
    entry: Entry,
    leased: Callable[[], bool],
    after: Sequence[Commit] = (),
) -> int:
    """Gives the entry's size. Raises `FencedError` if another owner has taken over."""
    text = entry.dump()
    host.reach(lane.service, FaultPoint.BEFORE_COMMIT)
    writing = host.commits.submit(SavedEntry(lane, entry.number, text), after)
    if not (entry.decisions or entry.changes.removed):
        hand_on(host, entry, writing)
    await writing.done()
    if not leased():
        # A successor may have gone far past this entry, which must then not be published late.
        checkpoint = await host.store.checkpoint(lane)
        if checkpoint and checkpoint.number >= entry.number:
            raise FencedError(f"{label(lane)} has another owner")
    host.reach(lane.service, FaultPoint.AFTER_COMMIT)
    return len(text)


def hand_on(host: HostContext, entry: Entry, writing: Commit | None = None) -> None:
    """Give the entry's frames, once, to those of their receivers that run in this process."""
    while entry.frames:
        receiver, frame = entry.frames.popitem()
        neighbour = host.neighbours.get(receiver)
        if neighbour and neighbour.take(Handed(entry.packets[receiver], frame, writing)):
            entry.taken[receiver] = neighbour


async def refill(
    store: Store, sender: Lane, receiver: Lane, heard: SenderOffset, through: int
) -> list[Packet]:
    """The packets that follow `heard`, up to number `through` or one step's worth."""
    packets: list[Packet] = []
    size = 0
    async for number, text in store.entries(sender, heard.entry):
        packet = Entry.parse(number, text, with_changes=False).packets.get(label(receiver))
        if packet and heard.number < packet.number <= through:
            packets.append(packet)
            size += len(packet.payload)
        if packet and (packet.number >= through or size >= STEP_BYTES):
            break
    if packets and packets[0].number != heard.number + 1:
        raise FencedError(
            f"the journal of {label(sender)} no longer holds packet {heard.number + 1} "
            f"for {label(receiver)}"
        )
    return packets


async def lacking(store: Store, sent: dict[str, int], sender: Lane) -> dict[str, SenderOffset]:
    """The receivers whose checkpoints do not yet cover all that was sent to them."""
    behind = {}
    for receiver, number in sent.items():
        theirs = LanePosition.at(await store.checkpoint(labelled(receiver)))
        heard = theirs.heard.get(label(sender), SenderOffset())
        if heard.number < number:
            behind[receiver] = heard
    return behind


async def trim(
    host: HostContext, lane: Lane, checkpointed: int, behind: dict[str, SenderOffset]
) -> None:
    """The checkpoint's own entry stays, so that a reader can tell a trimmed tail from none."""
    below = min([checkpointed, *(heard.entry + 1 for heard in behind.values())])
    host.reach(lane.service, FaultPoint.BEFORE_TRIM)
    await host.store.trim(lane, below)


async def committed(store: Store, lane: Lane) -> LanePosition:
    """Where a lane stands, without loading it."""
    cursor = LanePosition.at(await store.checkpoint(lane))
    async for number, text in store.entries(lane, cursor.number):
        cursor = LanePosition.parse(Entry.parse(number, text, with_changes=False).cursor)
    return cursor


async def furthest(store: Store) -> LanePosition:
    """Of perception's lanes, the latest clock and the furthest position in the intake."""
    cursors = [await committed(store, lane) for lane in (await read_layout(store)).readers]
    places = (it.position for it in cursors if it.position)
    position = max(places, key=attrgetter("order"), default=None)
    return LanePosition(clock=max(it.clock for it in cursors), position=position)
