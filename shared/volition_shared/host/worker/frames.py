"""The input of a lane after perception: frames, from the service before it."""

import asyncio
from collections import deque
from collections.abc import Hashable
from typing import cast

from pydantic import TypeAdapter

from volition_contracts.ring.frame import Frame, Moment
from volition_shared.base.clock import MILLISECOND
from volition_shared.bus.protocol import Message
from volition_shared.host.journal.commits import Commit
from volition_shared.host.journal.context import HostContext
from volition_shared.host.journal.encoding import decode, decode_as, encode_made
from volition_shared.host.journal.entry import Handed, LanePosition, Packet, SenderOffset, keyed
from volition_shared.host.journal.lanes import label
from volition_shared.host.journal.log import STEP_BYTES, refill
from volition_shared.host.recovery.isolation import Isolation
from volition_shared.host.worker import rewinding
from volition_shared.host.worker.outputs import Fed
from volition_shared.host.worker.quarantine import Quarantine
from volition_shared.host.worker.receiving import Receiver, Taken
from volition_shared.kernel.protocol import Output, Releasing, RingCore
from volition_shared.store.protocol import Lane
from volition_shared.telemetry import traces

_FRAME = TypeAdapter(Frame)
_MOMENT = TypeAdapter(Moment)
_MOMENTS = TypeAdapter(list[Moment])
_BUFFER_BYTES = 4 * STEP_BYTES
RECENT = 200 * MILLISECOND
"""That nothing waited behind a frame says nothing of the present once the frame is older."""


class RingReceiver(Receiver):
    """Buffers the frames that it hears, up to a limit. The rest it reads from the journal."""

    def __init__(
        self, host: HostContext, lane: Lane, isolation: Isolation, quarantine: Quarantine
    ) -> None:
        super().__init__(host, lane, isolation, quarantine)
        self._core = core = cast(RingCore, isolation.core)
        self._releasing = core if isinstance(core, Releasing) and host.programs.shortcuts else None
        self._sender = host.layout.before(lane)
        self._buffer: deque[Handed] = deque()
        self._buffered = 0
        self._announced = self._taken = 0
        self._arrived = asyncio.Event()

    def hear(self, message: Message) -> None:
        if not (packet := Packet.of(message.headers, message.payload)):
            return
        self._announced = max(self._announced, packet.number)
        if packet.number > self._taken:
            self.accept(Handed(packet))

    def accept(self, handed: Handed) -> bool:
        if kept := bool(handed.packet.payload) and self._buffered < _BUFFER_BYTES:
            self._buffer.append(handed)
            self._buffered += len(handed.packet.payload)
        self._arrived.set()
        return kept

    async def wait(self) -> None:
        await self._arrived.wait()

    async def poll(self) -> None:
        """Frames come by themselves."""

    @property
    def has_input(self) -> bool:
        return self._arrived.is_set()

    async def take(self, cursor: LanePosition) -> Taken | None:
        self._arrived.clear()
        sender, taken, last = label(self._sender), Taken(), None
        handed = await self._next(cursor.heard.get(sender, SenderOffset()))
        fed = taken.fed
        for place, (packet, ready, commit) in enumerate(handed):
            frame = ready or self._frame(packet)
            if frame.clock < cursor.clock:
                if not (place or self.scheduler.has_work):
                    await self._set_back(cursor, frame, commit)
                # The clock is set back between two steps, once nothing has the wrong time.
                self._buffer.extendleft(reversed(handed[place:]))
                self._buffered += sum(len(each.packet.payload) for each in handed[place:])
                break
            if commit:
                fed.after.append(commit)
            number, last = packet.number, packet
            taken.inputs += [((number, index), it) for index, it in enumerate(frame.moments)]
            cursor.clock, cursor.upstream, fed.idle = frame.clock, keyed(frame.behind), frame.idle
            taken.held.update(cursor.upstream)
            fed.earliest = fed.earliest or frame.clock
            fed.traces = (fed.traces + frame.traces)[: traces.MOST]
            fed.wakes[self._lane.partition] = max([packet.wake, *fed.wakes.values()])
        if last:
            cursor.heard[sender] = SenderOffset(last.number, last.entry)
            self._taken, fed.count = last.number, len(taken.inputs)
        if (handed and self._buffer) or (last and self._announced > last.number):
            self._arrived.set()
        return taken if last else None

    def give(self, key: Hashable, moment: Moment) -> None:
        suspects = self._quarantine.suspects
        if suspects and key in suspects:
            # If a timer was at fault, it has raised again, and no input is lost to it.
            self._quarantine.report(key, moment.tenant, moment.agent, moment.at, moment)
            moment.events.clear()
        try:
            self._core.handle(moment)
        except Exception as error:
            if key in suspects:
                raise
            raise self._quarantine.blame(key, error) from error

    def finish(self, cursor: LanePosition, fed: Fed) -> None:
        if self.has_input:
            fed.idle = None
        if self._releasing is None or (idle := fed.idle) is None:
            return
        reader = label(self._host.layout.reader(self._lane.partition))
        recent = abs(self._host.now() - cursor.clock) < RECENT
        if recent and idle.heard == cursor.sent.get(reader, 0):
            governed, behind = set(idle.governed), self.scheduler.behind
            with self._isolation.shortcut():
                self._releasing.take_receipts(
                    cursor.clock - 1, lambda address: address[0] in governed or address in behind
                )

    def keep_own(self, cursor: LanePosition, output: Output) -> None:
        """All of them must."""

    def _encode(self, moments: list[Moment]) -> bytes:
        return encode_made(moments)

    def _decode(self, text: bytes) -> list[Moment]:
        try:
            return decode_as(_MOMENTS, text)
        except ValueError:
            plain = decode(text)
        return [
            next(
                iter(
                    self._quarantine.sift(_MOMENT, [it], it["at"], f"deferred {it['at']} {place}")
                ),
                Moment(it["tenant"], it["agent"], it["at"], [], it["more"]),
            )
            for place, it in enumerate(plain)
        ]

    async def _set_back(self, cursor: LanePosition, frame: Frame, commit: Commit | None) -> None:
        """For a frame whose clock is behind the lane's. The lane takes it once it has reloaded."""
        if commit:
            await commit.done()
        now = min([frame.clock, *(moment.at for moment in frame.moments[:1])])
        await rewinding.set_back(self._host, self._lane, self._isolation, cursor, now)

    def _frame(self, packet: Packet) -> Frame:
        try:
            return decode_as(_FRAME, packet.payload)
        except ValueError:
            plain = decode(packet.payload)
        frame = Frame.model_validate(plain | {"moments": []})
        key = f"frame {packet.number}"
        frame.moments = self._quarantine.sift(_MOMENT, plain["moments"], frame.clock, key)
        return frame

    async def _next(self, heard: SenderOffset) -> list[Handed]:
        taken: list[Handed] = []
        wanted, size = heard.number + 1, 0
        while self._buffer and self._buffer[0].packet.number <= wanted and size < STEP_BYTES:
            packet, _, commit = handed = self._buffer.popleft()
            self._buffered -= len(packet.payload)
            if packet.number == wanted and not (commit and commit.error):
                taken.append(handed)
                wanted, size = wanted + 1, size + len(packet.payload)
        if taken or self._announced < wanted:
            return taken
        store = self._host.store
        return [*map(Handed, await refill(store, self._sender, self._lane, heard, self._announced))]
