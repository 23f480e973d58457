"""Publishing what a lane has committed, and seeing that it arrives."""

import asyncio
from collections import defaultdict, deque
from contextlib import suppress
from functools import partial

from volition_shared.bus import subjects
from volition_shared.bus.protocol import Message
from volition_shared.host.journal import log
from volition_shared.host.journal.context import OUTAGES, HostContext, retry
from volition_shared.host.journal.entry import Entry, Packet
from volition_shared.host.journal.fault_points import FaultPoint
from volition_shared.host.journal.lanes import PERCEPTION, labelled, stage
from volition_shared.host.journal.write_behind import WriteBehind
from volition_shared.host.worker.trimming import trim_intake
from volition_shared.store.protocol import Lane

TIDY_EVERY = 4.0
_INTAKE_TIDY_EVERY = 60.0


class Publisher:
    def __init__(self, host: HostContext, lane: Lane, published: dict[str, int]) -> None:
        self._host = host
        self._lane = lane
        self._published = dict(published)
        # The newest few are enough: perception reads what it missed from the journal.
        self._feedback: dict[Lane, deque[Packet]] = defaultdict(partial(deque, maxlen=32))
        self._has_feedback = asyncio.Event()
        self._resync_wanted = asyncio.Event()

    async def publish(self, entry: Entry) -> None:
        """Decisions go first, so that a subscriber sees a cause before its effects."""
        host, lane = self._host, self._lane
        if entry.decisions:
            await retry(partial(host.bus.store, entry.decisions), "publish decisions")
        host.reach(lane.service, FaultPoint.AFTER_DECISIONS)
        log.hand_on(host, entry)
        for receiver, packet in entry.packets.items():
            self._published[receiver] = packet.number
            # A neighbour that has reloaded no longer has the frame. One whose lease has lapsed may
            # have a successor, which would never learn that the lane has moved on without it.
            taker = entry.taken.get(receiver)
            if not (taker and taker is host.neighbours.get(receiver) and taker.leased()):
                await self._send(receiver, packet)
        host.reach(lane.service, FaultPoint.AFTER_FRAMES)

    async def _send(self, receiver: str, packet: Packet) -> None:
        bus = self._host.bus
        if stage(reader := labelled(receiver)):
            await bus.send(packet.message(f"{subjects.RING}.{receiver}", bus.max_payload))
            return
        if len(packet.payload) > bus.max_payload:
            packet = Packet(packet.number)
        self._feedback[reader].append(packet)
        self._has_feedback.set()

    def resync(self, _: Message | None = None) -> None:
        """Something may have been lost on its way: tell the receivers how far they should be."""
        self._resync_wanted.set()

    async def announce(self) -> None:
        while True:
            await self._resync_wanted.wait()
            self._resync_wanted.clear()
            for receiver in list(self._published):
                await self._send(receiver, Packet(self._published[receiver]))

    async def feed_back(self) -> None:
        """Apart from the lane's loop, so that a full intake does not hold up the ring."""
        while True:
            await self._has_feedback.wait()
            self._has_feedback.clear()
            self._host.reach(self._lane.service, FaultPoint.BEFORE_FEEDBACK)
            await retry(self._store_feedback, "send feedback")

    async def _store_feedback(self) -> None:
        bus, waiting = self._host.bus, dict(self._feedback)
        self._feedback.clear()
        messages = [
            packet.message(f"{subjects.FEEDBACK}.{address}", bus.max_payload)
            for reader, packets in waiting.items()
            for address in [self._host.layout.address(self._lane, reader)]
            for packet in packets
        ]
        try:
            await bus.store(messages)
        except OUTAGES:
            for reader in waiting.keys() - self._feedback.keys():
                self._feedback[reader].append(waiting[reader][-1])
            raise

    async def throttle_tenants(self) -> None:
        """Apart from tidying, which a flood puts off for many seconds."""
        while self._lane == PERCEPTION:
            await asyncio.sleep(TIDY_EVERY / 2)
            with suppress(*OUTAGES):
                await self._host.bus.throttle_tenants(self._host.store.tenants)

    async def tidy(self, writer: WriteBehind) -> None:
        """Trim, and remind receivers that lag. It rests once they all have everything."""
        last: dict[str, tuple[int, int]] = {}
        while True:
            await asyncio.sleep(TIDY_EVERY)
            writer.moved.clear()
            checkpointed = writer.checkpointed
            try:
                async with self._host.activity.turn():
                    behind = await log.lacking(self._host.store, checkpointed.sent, self._lane)
                    await log.trim(self._host, self._lane, checkpointed.number, behind)
                if checkpointed.resume:
                    await trim_intake(self._host, checkpointed.resume)
            except OUTAGES:
                continue
            stands = {to: (heard.number, self._published[to]) for to, heard in behind.items()}
            for receiver, _ in stands.items() & last.items():
                await self._send(receiver, Packet(self._published[receiver]))
            last = stands
            if not behind:
                with suppress(TimeoutError):
                    async with asyncio.timeout(_INTAKE_TIDY_EVERY if checkpointed.resume else None):
                        await writer.moved.wait()
