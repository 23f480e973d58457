"""The bus of one process. Its intake is a lane of the store's journal."""

import asyncio
import json
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from itertools import dropwhile
from operator import attrgetter
from typing import Self

from volition_contracts.names import Micros
from volition_shared.base.errors import UnavailableError
from volition_shared.bus import subjects
from volition_shared.bus.protocol import (
    LOCAL,
    TAKEN_AT_ONCE,
    Listener,
    Message,
    Position,
    Responder,
    Share,
    Stored,
)
from volition_shared.store.protocol import Lane, Store, StoreUnavailableError, append_one

INTAKE = Lane("intake", 0)


class LocalBus:
    """A message's sequence is its time, so that no restart can use a sequence twice.

    Only a rewind takes the time back, and sequences then count on from where they were.

    The reader sees a message while it is still being written: if it commits what a crash then
    takes from the intake, the sender has had no acknowledgement, and may only be in doubt.
    """

    max_payload = 1024 * 1024
    connections = 1

    def __init__(self, store: Store, now: Callable[[], Micros]) -> None:
        self.connected = asyncio.Event()
        self.connected.set()
        self._store = store
        self._now = now
        self._last = 0
        self._time: Micros = 0
        self._messages: deque[Stored] = deque()
        self._readers: list[_Reader] = []
        self._writing = asyncio.Lock()
        self._unwritten: list[Stored] = []
        self._next_write: asyncio.Task[None] | None = None
        self._listeners: dict[str, list[Listener]] = {}
        self._responders: dict[str, Responder] = {}

    @classmethod
    async def open(cls, store: Store, now: Callable[[], Micros], after: Position | None) -> Self:
        """`after` is the furthest position that has been committed; new messages lie past it.

        After a restore it may be one of NATS's, of which only the time means anything here.
        """
        bus = cls(store, now)
        async for _, entry in store.entries(INTAKE, 0):
            bus._messages.extend(_unpack(entry))
        places = [bus._messages[-1].position] if bus._messages else []
        if last := max(filter(None, (*places, after)), key=attrgetter("order"), default=None):
            bus._last, bus._time = last.order // 1000, last.nanos // 1000
        return bus

    async def store(self, messages: Sequence[Message]) -> None:
        lasting = []
        for message in messages:
            kind = message.subject.partition(".")[0]
            if kind == subjects.DECISION:
                await self.send(message)
                continue
            rewinds, now = message.subject == subjects.REWIND, self._now()
            self._time = now if rewinds else max(self._time + 1, now)
            self._last = max(self._last + 1, self._time)
            stored = Stored(*message, _position(self._last, self._time))
            self._messages.append(stored)
            for reader in self._readers:
                reader.offer(stored)
            if rewinds or kind not in subjects.SENT_AGAIN:
                lasting.append(stored)
        if not lasting:
            return
        self._unwritten += lasting
        if self._next_write is None:
            self._next_write = asyncio.create_task(self._write())
        try:
            await asyncio.shield(self._next_write)
        except StoreUnavailableError as error:
            raise UnavailableError(f"the intake cannot be written: {error}") from error

    async def _write(self) -> None:
        """All that came while the last write was under way goes to the disk together."""
        async with self._writing:
            messages, self._unwritten, self._next_write = self._unwritten, [], None
            await append_one(self._store, INTAKE, messages[-1].position.sequence, _pack(messages))

    @asynccontextmanager
    async def read(
        self, after: Position | None, share: Share | None = None
    ) -> AsyncIterator["_Reader"]:
        reader = _Reader(self._past(after), self._last)
        self._readers.append(reader)
        try:
            yield reader
        finally:
            self._readers.remove(reader)

    async def waiting(self, after: Position | None) -> int:
        return len(self._past(after))

    def _past(self, after: Position | None) -> deque[Stored]:
        handled = after.order if after else 0
        return deque(dropwhile(lambda stored: stored.position.order <= handled, self._messages))

    async def trim(self, handled: Position, unless_from: Micros | None = None) -> None:
        """It has no limits for which deferred input would have to count."""
        while self._messages and self._messages[0].position.order <= handled.order:
            self._messages.popleft()
        async with self._writing:
            await self._store.trim(INTAKE, handled.sequence + 1)

    async def throttle_tenants(self, tenants: Callable[[], Awaitable[list[str]]]) -> None:
        """All input comes through a port, which has limits of its own."""

    async def send(self, message: Message) -> None:
        for subject in (message.subject, message.subject.partition(".")[0] + ".>"):
            for listener in self._listeners.get(subject, ()):
                listener(message)

    @asynccontextmanager
    async def listen(self, subject: str, listener: Listener) -> AsyncIterator[None]:
        self._listeners.setdefault(subject, []).append(listener)
        try:
            yield
        finally:
            self._listeners[subject].remove(listener)

    async def request(self, subject: str, payload: bytes) -> bytes:
        if subject not in self._responders:
            raise UnavailableError(f"nobody answers on {subject}")
        return await self._responders[subject](payload)

    @asynccontextmanager
    async def respond(self, subject: str, responder: Responder) -> AsyncIterator[None]:
        self._responders[subject] = responder
        try:
            yield
        finally:
            del self._responders[subject]

    async def faults(self) -> list[str]:
        return []


class _Reader:
    drained = True

    def __init__(self, waiting: deque[Stored], head: int) -> None:
        self.head = head
        self._waiting = waiting
        self._arrived = asyncio.Event()

    def offer(self, stored: Stored) -> None:
        self._waiting.append(stored)
        self._arrived.set()

    @property
    def waiting(self) -> bool:
        return bool(self._waiting)

    async def take(self, *, wait: bool = True) -> list[Stored]:
        while wait and not self._waiting:
            self._arrived.clear()
            await self._arrived.wait()
        return [self._waiting.popleft() for _ in range(min(len(self._waiting), TAKEN_AT_ONCE))]


def _position(sequence: int, time: Micros | None = None) -> Position:
    """Format 1 stored no time apart from the sequence."""
    return Position(LOCAL, sequence, (time or sequence) * 1000)


def _pack(messages: list[Stored]) -> bytes:
    index = [
        (it.subject, it.headers, it.position.sequence, len(it.payload), it.time) for it in messages
    ]
    return b"".join([json.dumps(index).encode(), b"\n", *(each.payload for each in messages)])


def _unpack(entry: bytes) -> list[Stored]:
    start = entry.index(b"\n") + 1
    messages = []
    for subject, headers, sequence, size, *time in json.loads(entry[:start]):
        messages.append(
            Stored(subject, entry[start : start + size], headers, _position(sequence, *time))
        )
        start += size
    return messages
