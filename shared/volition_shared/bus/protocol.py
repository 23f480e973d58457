"""What every bus can do."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager
from typing import NamedTuple, Protocol, TypeAlias

from volition_contracts.names import Micros

Headers: TypeAlias = dict[str, str] | None

LOCAL = "local"
"""What the embedded intake has for a time of creation."""
TAKEN_AT_ONCE = 4000
"""Under a backlog, a larger step writes a belief once for more of its changes."""


class Message(NamedTuple):
    subject: str
    payload: bytes
    headers: Headers = None


class Position(NamedTuple):
    """A place in the intake. A sequence alone means nothing once a stream has lost data."""

    created: str
    sequence: int
    nanos: int

    @property
    def order(self) -> int:
        """Greater for a later message. NATS may reuse a sequence, and a local clock go back."""
        return self.sequence * 1000 if self.created == LOCAL else self.nanos


class Stored(NamedTuple):
    """A message of the intake."""

    subject: str
    payload: bytes
    headers: Headers
    position: Position

    @property
    def time(self) -> Micros:
        return self.position.nanos // 1000


class Share(NamedTuple):
    """A reader that needs only one partition's messages. It may still be given others."""

    partition: int
    partitions: int


class Reader(Protocol):
    """The intake, in order and without gaps, with a bounded buffer."""

    @property
    def head(self) -> int:
        """The last sequence that was stored when this reader opened."""

    @property
    def waiting(self) -> bool:
        """Whether `take` has something at once."""

    @property
    def drained(self) -> bool:
        """Whether the intake had nothing more for it when it gave the last message."""

    async def take(self, *, wait: bool = True) -> list[Stored]:
        """Whatever is waiting; with `wait`, once something is. Raises `UnavailableError`."""


Listener: TypeAlias = Callable[[Message], None]
Responder: TypeAlias = Callable[[bytes], Awaitable[bytes]]


class Bus(Protocol):
    """Methods that need the server raise `UnavailableError` within seconds when it is away."""

    @property
    def max_payload(self) -> int:
        """The most that one message may hold, with room left for its headers."""

    @property
    def connected(self) -> asyncio.Event: ...

    @property
    def connections(self) -> int:
        """How often it has connected. Whatever was on its way may be lost when this changes."""

    async def store(self, messages: Sequence[Message]) -> None:
        """Return once the intake, or the stream of decisions, holds them all, in order."""

    def read(
        self, after: Position | None, share: Share | None = None
    ) -> AbstractAsyncContextManager[Reader]: ...

    async def waiting(self, after: Position | None) -> int:
        """How many messages the intake holds past a position."""

    async def trim(self, handled: Position, unless_from: Micros | None = None) -> None:
        """The intake need no longer keep what lies before this, unless it is from that time on."""

    async def throttle_tenants(self, tenants: Callable[[], Awaitable[list[str]]]) -> None:
        """Refuse what a tenant publishes while it has more than its share of the intake."""

    async def send(self, message: Message) -> None:
        """Reach whoever listens now. It may be lost, so this never raises."""

    def listen(self, subject: str, listener: Listener) -> AbstractAsyncContextManager[None]: ...

    async def request(self, subject: str, payload: bytes) -> bytes: ...

    def respond(self, subject: str, responder: Responder) -> AbstractAsyncContextManager[None]: ...

    async def faults(self) -> list[str]: ...
