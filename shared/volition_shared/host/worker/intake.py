"""Perception's input: the intake, of which a lane takes the messages for its own agents."""

import asyncio
import json
import logging
from collections import deque
from collections.abc import Hashable
from time import monotonic
from typing import Any, cast

from pydantic import TypeAdapter

from volition_contracts.ring.commands import Control
from volition_contracts.ring.feedback import Receipt
from volition_contracts.ring.frame import Idle, Moment
from volition_contracts.ring.intake import Body, Letter, Observe, Published
from volition_contracts.ring.records.audit import WHOLE_TENANT
from volition_contracts.ring.tenant import ApplyPolicy, Halt
from volition_shared.bus import subjects
from volition_shared.bus.protocol import Reader, Stored
from volition_shared.host.fairness.turn import LONGEST
from volition_shared.host.journal.context import HostContext
from volition_shared.host.journal.encoding import decode, decode_as
from volition_shared.host.journal.entry import LanePosition, Packet, SenderOffset
from volition_shared.host.journal.lanes import label, stage
from volition_shared.host.journal.log import STEP_BYTES, refill
from volition_shared.host.recovery.isolation import Isolation
from volition_shared.host.recovery.set_aside import read_input, stored_input
from volition_shared.host.worker import rewinding
from volition_shared.host.worker.chunks import ChunkAssembler
from volition_shared.host.worker.outputs import Fed
from volition_shared.host.worker.quarantine import Quarantine
from volition_shared.host.worker.receiving import Receiver, Taken
from volition_shared.host.worker.worker_results import encrypted_message
from volition_shared.kernel.faults import Address
from volition_shared.kernel.protocol import IntakeCore, Output, Sharded
from volition_shared.store.protocol import Lane
from volition_shared.telemetry import traces

log = logging.getLogger(__name__)

_LETTER = TypeAdapter(Letter)
_LETTERS = TypeAdapter(list[Letter])
_MOST_GOVERNED = 100
"""With more such tenants, their names would make each frame large."""


class IntakeReceiver(Receiver):
    """Gives each input a clock reading of its own: when it was stored, or just past the last."""

    def __init__(
        self,
        host: HostContext,
        lane: Lane,
        reader: Reader,
        isolation: Isolation,
        quarantine: Quarantine,
        cursor: LanePosition,
    ) -> None:
        super().__init__(host, lane, isolation, quarantine)
        self._reader = reader
        self._core = cast(IntakeCore, isolation.core)
        self._sharded = self._core if isinstance(self._core, Sharded) else None
        self._waiting: deque[Stored] = deque()
        self._chunks = ChunkAssembler()
        self._senders = {host.layout.address(it, lane): it for it in host.layout.lanes}
        self._previous = cursor.resume
        self._handled = cursor.position if cursor.position != cursor.resume else None
        """Set while it reads again, for their parts, messages that were handled before."""
        isolation.is_away = lambda it: not self._owns(it) or self.scheduler.is_behind(it)

    async def wait(self) -> None:
        if not self._waiting:
            self._waiting.extend(await self._reader.take())

    async def poll(self) -> None:
        if not self._waiting:
            self._waiting.extend(await self._reader.take(wait=False))

    @property
    def has_input(self) -> bool:
        return bool(self._waiting) or self._reader.waiting

    async def take(self, cursor: LanePosition) -> Taken | None:
        taken, size, turn = Taken(), 0, monotonic()
        fed = taken.fed
        while self._waiting and size < STEP_BYTES:
            stored = self._waiting[0]
            subject, payload, headers, position = stored
            kind, _, address = subject.partition(".")
            if self._handled and position.order <= self._handled.order:
                if kind in (subjects.OBSERVE, subjects.LETTER):
                    self._chunks.unwrap(stored, self._previous)
                self._previous = self._waiting.popleft().position
                continue
            self._handled = None
            if subject == subjects.REWIND and rewinding.is_ahead(cursor.clock, stored.time):
                if fed.earliest or self.scheduler.has_work:
                    break
                await rewinding.set_back(
                    self._host, self._lane, self._isolation, cursor, stored.time
                )
            fed.earliest = fed.earliest or stored.time
            size += len(payload)
            if headers and len(fed.traces) < traces.MOST:
                parent = traces.parent_in(headers)
                fed.traces += [parent] if parent and parent not in fed.traces else []
            if kind == subjects.OBSERVATION or kind == subjects.RESULT:
                tenant, _, agent = address.partition(".")
                if kind == subjects.RESULT:
                    payload = encrypted_message(payload, self._host.cipher, tenant, agent)
                body = Published("obs" if kind == subjects.OBSERVATION else "result", payload)
                self._receive(taken, cursor, stored, position, tenant, agent, body)
            elif kind == subjects.FEEDBACK and address in self._senders:
                if not await self._feedback(taken, cursor, stored, self._senders[address]):
                    break
            elif kind == subjects.TICK and (lane := self._senders.get(address)):
                fed.wakes[lane.partition] = max(fed.wakes.get(lane.partition, 0), stage(lane))
                cursor.clock = max(cursor.clock, stored.time + 1)
            elif kind in (subjects.OBSERVE, subjects.LETTER):
                self._letter(taken, cursor, stored)
            cursor.position = self._previous = self._waiting.popleft().position
            fed.count += 1
            if monotonic() - turn > LONGEST:
                await asyncio.sleep(0)
                turn = monotonic()
        if not fed.earliest:
            return None
        cursor.resume = cursor.position and self._chunks.resume(cursor.position)
        return taken

    def give(self, key: Hashable, moment: Moment) -> bool | None:
        body: Any = moment.events[0]
        if self._quarantine.suspects and key in self._quarantine.suspects:
            self._quarantine.report(key, moment.tenant, moment.agent, moment.at, body)
            self._isolation.moments.pop()
            return False
        try:
            return self._core.receive(moment.tenant, moment.agent, body, moment.at)
        except Exception as error:
            raise self._quarantine.blame(key, error) from error

    def finish(self, cursor: LanePosition, fed: Fed) -> None:
        if self._sharded is None or not fed.count or self.has_input or not self._reader.drained:
            return
        if len(governed := [*self._sharded.governed(), *cursor.governed]) <= _MOST_GOVERNED:
            fed.idle = Idle(0, governed)

    def keep_own(self, cursor: LanePosition, output: Output) -> None:
        """What is for an agent that is behind here goes to the end of its queue."""
        letters, output.letters = output.letters, []
        for letter in letters:
            if self._owns((letter.tenant, letter.agent)):
                self.scheduler.defer(
                    self._stamped(cursor, 0, letter.tenant, letter.agent, letter.body)
                )
            else:
                output.letters.append(letter)

    def _owns(self, address: Address) -> bool:
        layout = self._host.layout
        return not layout.spread or layout.partition_of(*address) == self._lane.partition

    def _encode(self, moments: list[Moment]) -> bytes:
        rows = [
            (it.tenant, it.agent, it.at, stored_input(self._lane.service, it)) for it in moments
        ]
        return json.dumps(rows).encode()

    def _decode(self, text: bytes) -> list[Moment]:
        return [read_input(kept, (tenant, agent), at) for tenant, agent, at, kept in decode(text)]

    def _letter(self, taken: Taken, cursor: LanePosition, stored: Stored) -> None:
        try:
            text = self._chunks.unwrap(stored, self._previous)
            letter = None if text is None else decode_as(_LETTER, text)
        except (ValueError, RecursionError):
            log.error("ignored a message on %r that is not a letter", stored.subject)
            return
        if letter:
            key = stored.position
            self._receive(taken, cursor, stored, key, letter.tenant, letter.agent, letter.body)

    async def _feedback(self, taken: Taken, cursor: LanePosition, stored: Stored, by: Lane) -> bool:
        """Whether all that this message stands for has been taken."""
        packet, sender = Packet.of(stored.headers, stored.payload), label(by)
        heard = cursor.heard.get(sender, SenderOffset())
        if not packet or packet.number <= heard.number:
            return True
        # What the intake held at the start may stem from a store that has since been replaced.
        fresh = stored.position.sequence > self._reader.head
        packets = [packet]
        if not (fresh and packet.payload and packet.number == heard.number + 1):
            packets = await refill(self._host.store, by, self._lane, heard, packet.number)
        for each in packets:
            for index, letter in enumerate(self._letters(each, sender, cursor)):
                key = (sender, each.number, index)
                self._receive(taken, cursor, stored, key, letter.tenant, letter.agent, letter.body)
            cursor.heard[sender] = SenderOffset(each.number, each.entry)
        return not packets or packets[-1].number >= packet.number

    def _letters(self, packet: Packet, sender: str, cursor: LanePosition) -> list[Letter]:
        try:
            return decode_as(_LETTERS, packet.payload)
        except ValueError:
            key = f"{sender} {packet.number}"
            return self._quarantine.sift(_LETTER, decode(packet.payload), cursor.clock, key)

    def _receive(
        self,
        taken: Taken,
        cursor: LanePosition,
        stored: Stored,
        key: Hashable,
        tenant: str,
        agent: str,
        body: Body | Published,
    ) -> None:
        owned = self._owns((tenant, agent))
        if not owned and agent == WHOLE_TENANT:
            _follow_governance(cursor.governed, tenant, body)
            # Each lane has written a part of the tenant's audit log, and must erase that.
            owned = isinstance(body, Control)
        if owned:
            if type(body) is Published or type(body) is Observe:
                body.stamp = stored.position.order
            taken.inputs.append((key, self._stamped(cursor, stored.time, tenant, agent, body)))

    def _stamped(
        self, cursor: LanePosition, time: int, tenant: str, agent: str, body: Any
    ) -> Moment:
        at = max(time, cursor.clock)
        cursor.clock = at + 1
        if type(body) is Receipt:
            governed = cursor.governed.get(tenant, ())
            if body.rulings is None:
                body.governed |= bool(governed)
            elif "halt" not in governed:  # Rulings from another lane count from their arrival.
                body.at = at
        return Moment(tenant, agent, at, [body])


def _follow_governance(governed: dict[str, list[str]], tenant: str, body: object) -> None:
    """Every lane reads a tenant's commands, so that none releases an action after a halt."""
    holding = set(governed.pop(tenant, ()))
    match body:
        case ApplyPolicy():
            holding = holding - {"policy"} if body.text is None else holding | {"policy"}
        case Halt():
            holding = holding | {"halt"} if body.on else holding - {"halt"}
        case Control(verb="remove"):
            holding = set()
    if holding:
        governed[tenant] = sorted(holding)
