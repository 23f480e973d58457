"""What one commit holds: how far the input was read, the changed state, and the exact outputs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from volition_contracts.names import Micros
from volition_contracts.ring.frame import Frame
from volition_shared.bus.protocol import Headers, Message, Position
from volition_shared.host.journal.commits import Commit
from volition_shared.host.journal.encoding import decode, encode, encode_made
from volition_shared.host.journal.lanes import label
from volition_shared.kernel.faults import Address
from volition_shared.kernel.protocol import Changes, Write
from volition_shared.store.protocol import Checkpoint, Lane
from volition_shared.telemetry import traces

_HEADER = "Volition-Packet"


def listed(clocks: dict[Address, Micros]) -> list[tuple[str, str, Micros]]:
    return [(*address, clock) for address, clock in clocks.items()]


def keyed(clocks: list[tuple[str, str, Micros]]) -> dict[Address, Micros]:
    return {(tenant, agent): clock for tenant, agent, clock in clocks}


class SenderOffset(NamedTuple):
    """The last packet taken from one sender, and the entry of its journal that holds it."""

    number: int = 0
    entry: int = 0


@dataclass(slots=True)
class LanePosition:
    """Where a lane stands after an entry. Other lanes are named by their labels."""

    number: int = 0
    clock: Micros = 0
    """Everything earlier has been handled."""
    sent: dict[str, int] = field(default_factory=dict)
    heard: dict[str, SenderOffset] = field(default_factory=dict)
    position: Position | None = None
    """For perception, the last message of the intake that it has read."""
    resume: Position | None = None
    """The same, unless some letter still lacks parts: then the place before its first."""
    behind: dict[Address, Micros] = field(default_factory=dict)
    """The agents whose own clocks are behind the lane's."""
    upstream: dict[Address, Micros] = field(default_factory=dict)
    """The same, as the service before this one last said."""
    governed: dict[str, list[str]] = field(default_factory=dict)
    """For perception, of tenants whose state another lane has: whether `policy` or `halt` holds."""

    def dump(self) -> bytes:
        fields = [self.number, self.clock, self.sent, self.heard, self.position, self.resume]
        if self.behind or self.upstream or self.governed:
            fields += [listed(self.behind), listed(self.upstream), self.governed]
        return encode(fields)

    @classmethod
    def parse(cls, text: bytes) -> Self:
        number, clock, sent, heard, *rest = decode(text)
        position, resume = (Position(*place) if place else None for place in rest[:2])
        behind, upstream, governed = rest[2:] or ([], [], {})
        heard = {sender: SenderOffset(*mark) for sender, mark in heard.items()}
        return cls(
            number, clock, sent, heard, position, resume, keyed(behind), keyed(upstream), governed
        )

    @classmethod
    def at(cls, checkpoint: Checkpoint | None) -> Self:
        return cls.parse(checkpoint.note) if checkpoint else cls()


def lacks(lane: Lane, sender: Lane, cursors: Mapping[Lane, LanePosition]) -> bool:
    """Whether the sender has sent the lane more than that has taken."""
    heard = cursors[lane].heard.get(label(sender), SenderOffset())
    return heard.number < cursors[sender].sent.get(label(lane), 0)


class Packet(NamedTuple):
    """A frame for the next service, or letters for perception.

    One without a payload is a notice: the sender's journal holds the packets up to this number.
    """

    number: int
    """Gapless for each sender and receiver."""
    entry: int = 0
    wake: int = 0
    """The furthest stage of the ring that waits for this frame's clock."""
    payload: bytes = b""
    trace: str = ""
    """For letters, which have no frame to carry one. It is not stored."""

    def message(self, subject: str, limit: int) -> Message:
        payload = self.payload if len(self.payload) <= limit else b""
        headers = {_HEADER: f"{self.number} {self.entry} {self.wake}"}
        if self.trace:
            headers[traces.HEADER] = self.trace
        return Message(subject, payload, headers)

    @classmethod
    def of(cls, headers: Headers, payload: bytes) -> Self | None:
        try:
            number, entry, wake = map(int, (headers or {})[_HEADER].split())
        except (KeyError, ValueError):
            return None
        return cls(number, entry, wake, payload)


class Handed(NamedTuple):
    """A packet as a lane gets it. From its own process it comes with its frame, already read."""

    packet: Packet
    frame: Frame | None = None
    commit: Commit | None = None
    """Of the entry that holds it, if that may not be written yet."""


class Neighbour(NamedTuple):
    """A lane's worker in this process, until it reloads."""

    take: Callable[[Handed], bool]
    """Gives whether it had room."""
    leased: Callable[[], bool]
    waiting: Callable[[Address], int]
    """How many of an agent's inputs it has deferred."""


@dataclass(slots=True)
class Entry:
    """Stored as JSON Lines: the cursor, an index, the changes, then each output as it is sent."""

    number: int
    cursor: bytes
    changes: Changes
    decisions: list[Message]
    packets: dict[str, Packet]
    """By receiver."""
    frames: dict[str, Frame] = field(default_factory=dict)
    """What those packets spell, in an entry that has just been made."""
    taken: dict[str, Neighbour] = field(default_factory=dict)
    """The receivers that have been handed their frames."""

    def dump(self) -> bytes:
        index = [
            [(receiver, packet.number, packet.wake) for receiver, packet in self.packets.items()],
            [(message.subject, message.headers) for message in self.decisions],
        ]
        return b"\n".join(
            [
                self.cursor,
                encode(index),
                encode_made([self.changes.removed, self.changes.writes]),
                *(packet.payload for packet in self.packets.values()),
                *(message.payload for message in self.decisions),
            ]
        )

    @classmethod
    def parse(cls, number: int, text: bytes, *, with_changes: bool = True) -> Self:
        cursor, index, changed, *payloads = text.split(b"\n")
        packets, decisions = decode(index)
        removed, writes = decode(changed) if with_changes else ([], [])
        rest = iter(payloads)
        sent = {to: Packet(count, number, wake, next(rest)) for to, count, wake in packets}
        return cls(
            number,
            cursor,
            Changes([(tenant, agent) for tenant, agent in removed], [Write(*w) for w in writes]),
            [Message(subject, next(rest), headers) for subject, headers in decisions],
            sent,
        )
