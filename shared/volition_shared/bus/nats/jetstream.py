"""The bus of the stack: NATS, with JetStream for the intake and for decisions."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, suppress
from itertools import count
from time import monotonic, time_ns
from typing import TypeAlias
from urllib.parse import urlsplit

from faststream.nats import NatsMessage
from nats.aio.msg import Msg
from nats.errors import Error as NatsError

from volition_contracts.names import Micros
from volition_shared.base.errors import UnavailableError
from volition_shared.base.settings import Settings
from volition_shared.bus import subjects
from volition_shared.bus.nats import routing, streams, throttling
from volition_shared.bus.nats.access import check
from volition_shared.bus.nats.connection import SILENCE, JetStreamError, NatsConnection
from volition_shared.bus.nats.consumer import consume
from volition_shared.bus.protocol import Listener, Message, Position, Reader, Responder, Share

log = logging.getLogger(__name__)

_HEADROOM = 16 * 1024
_ANSWER_WITHIN = 30.0
PROBE_AFTER = 5.0
"""Only a write shows that NATS has room, so a health check makes one if none is this recent."""
_PROBE = Message(subjects.PROBE, b"")

Unsubscribe: TypeAlias = Callable[[], Awaitable[None]]
Subscribe: TypeAlias = Callable[[NatsConnection], Awaitable[Unsubscribe]]


class NatsBus:
    """While `run` runs, it connects again for ever, and renews its subscriptions."""

    def __init__(self, settings: Settings, name: str) -> None:
        """Raises `ValueError` for settings that no server would accept."""
        self.connections = 0
        self.max_payload = 1024 * 1024 - _HEADROOM
        self.connected = asyncio.Event()
        self._settings = settings
        self._name = name
        self._prefix = settings.prefix
        self._intake = streams.intake_name(settings.prefix)
        self._urls = _urls(settings)
        check(self._urls, settings)
        self._current: NatsConnection | None = None
        self._fault = "not yet connected to NATS"
        self._subscriptions: dict[Subscribe, Unsubscribe | None] = {}
        self._subscribing = asyncio.Lock()
        self._proven_until = 0.0

    async def run(self) -> None:
        for attempt in count():
            url = self._urls[attempt % len(self._urls)]
            connection = NatsConnection(url, self._settings, self._name)
            try:
                await self._begin(connection, url)
                await connection.wait_closed()
                fault = "the connection to NATS was lost"
            except (NatsError, OSError, UnavailableError) as error:
                fault = f"cannot use NATS at {_address(url)}: {str(error) or 'no answer'}"
            finally:
                self._current = None
                self.connected.clear()
                await self._end(connection)
            if fault != self._fault and (len(self._urls) == 1 or "cannot" not in self._fault):
                log.warning("%s; trying again", fault)
            self._fault = fault
            await asyncio.sleep(0.5 / len(self._urls))

    async def _begin(self, connection: NatsConnection, url: str) -> None:
        await connection.open()
        await streams.declare(connection, self._settings)
        async with self._subscribing:
            for subscribe in self._subscriptions:
                self._subscriptions[subscribe] = await subscribe(connection)
            self._current = connection
        self.max_payload = min(connection.client.max_payload, 1024 * 1024) - _HEADROOM
        self.connections += 1
        self.connected.set()
        if self.connections > 1:
            log.info("connected to NATS again, at %s", _address(url))
        known = {_address(each) for each in self._urls}
        for peer in connection.client.discovered_servers:
            if (address := _address(peer.geturl())) not in known:
                self._urls.append(address.join(url.rsplit(_address(url), 1)))

    async def _end(self, connection: NatsConnection) -> None:
        async with self._subscribing:
            for subscribe, unsubscribe in self._subscriptions.items():
                self._subscriptions[subscribe] = None
                if unsubscribe:
                    with suppress(NatsError):
                        await unsubscribe()
        await connection.close()

    @property
    def _connection(self) -> NatsConnection:
        if not self._current or self._current.closed.is_set():
            raise UnavailableError(self._fault if not self._current else "NATS is away")
        return self._current

    async def store(self, messages: Sequence[Message]) -> None:
        connection = self._connection
        try:
            await connection.store(self._prefix, messages)
        except UnavailableError as error:
            self._proven_until = 0.0
            if isinstance(error, JetStreamError) and error.missing:
                await streams.declare(connection, self._settings)
            raise
        self._proven_until = monotonic() + PROBE_AFTER

    @property
    def routes(self) -> bool:
        """Whether the server can route the intake by partition. It must be connected."""
        return routing.can_route(self._connection)

    async def used(self) -> bool:
        """Whether some Volition has worked with these streams."""
        return await streams.used(self._connection, self._prefix)

    @asynccontextmanager
    async def read(
        self, after: Position | None, share: Share | None = None
    ) -> AsyncIterator[Reader]:
        await streams.declare(self._connection, self._settings)
        async with consume(self._connection, self._settings, after, share) as consumer:
            yield consumer

    async def waiting(self, after: Position | None) -> int:
        info = await self._connection.call(f"STREAM.INFO.{self._intake}")
        state = info["state"]
        if after and after.created == info["created"] and after.sequence <= state["last_seq"]:
            return int(min(state["last_seq"] - after.sequence, state["messages"]))
        return int(state["messages"])

    async def trim(self, handled: Position, unless_from: Micros | None = None) -> None:
        """Keep the last ten minutes for other readers, and `handled` itself as proof of place."""
        connection = self._connection
        info = await connection.call(f"STREAM.INFO.{self._intake}")
        first = info["state"]["first_seq"]
        if first >= handled.sequence or not await streams.holds(connection, info, handled):
            return
        low, old = max(first, handled.sequence - streams.KEPT), time_ns() - streams.KEPT_NANOS
        low = await self._first_from(old, low, handled.sequence)
        if unless_from is not None:
            low = await self._first_from(unless_from * 1000, first, low)
        if low > first:
            await connection.call(f"STREAM.PURGE.{self._intake}", {"seq": low})

    async def _first_from(self, nanos: int, low: int, high: int) -> int:
        """The sequence of the first message stored since then, within these bounds."""
        probe = low
        while low < high:
            if (await streams.stamp(self._connection, self._intake, probe) or 0) < nanos:
                low = probe + 1
            else:
                high = probe
            probe = (low + high) // 2
        return low

    async def throttle_tenants(self, tenants: Callable[[], Awaitable[list[str]]]) -> None:
        await throttling.throttle_tenants(self._connection, self._prefix, tenants)

    async def send(self, message: Message) -> None:
        with suppress(NatsError, OSError, UnavailableError):
            await self._connection.broker.publish(
                message.payload,
                f"{self._prefix}.{message.subject}",
                headers=dict(message.headers or {}),
                correlation_id="-",
            )

    def listen(self, subject: str, listener: Listener) -> AbstractAsyncContextManager[None]:
        async def hear(message: Msg) -> None:
            local = message.subject.removeprefix(f"{self._prefix}.")
            listener(Message(local, message.data, message.headers))

        async def subscribe(connection: NatsConnection) -> Unsubscribe:
            subscription = await connection.client.subscribe(f"{self._prefix}.{subject}", cb=hear)
            return subscription.unsubscribe

        return self._subscribed(subscribe)

    async def request(self, subject: str, payload: bytes) -> bytes:
        try:
            reply = await self._connection.broker.request(
                payload, f"{self._prefix}.{subject}", timeout=_ANSWER_WITHIN
            )
        except (NatsError, OSError) as error:
            raise UnavailableError(f"nobody answers on {subject}") from error
        return reply.body

    def respond(self, subject: str, responder: Responder) -> AbstractAsyncContextManager[None]:
        async def answer(body: bytes) -> bytes:
            return await responder(body)

        async def undecoded(message: NatsMessage) -> bytes:
            return message.body

        async def subscribe(connection: NatsConnection) -> Unsubscribe:
            subscriber = connection.broker.subscriber(
                f"{self._prefix}.{subject}", max_workers=16, decoder=undecoded, persistent=False
            )
            subscriber(answer)
            await subscriber.start()

            async def unsubscribe() -> None:
                if connection.closed.is_set():
                    # Or it would fail to unsubscribe, and leave its tasks running.
                    subscriber.subscription = None
                await subscriber.stop()

            return unsubscribe

        return self._subscribed(subscribe)

    @asynccontextmanager
    async def _subscribed(self, subscribe: Subscribe) -> AsyncIterator[None]:
        try:
            async with self._subscribing:
                self._subscriptions[subscribe] = None
                with suppress(NatsError, UnavailableError):
                    self._subscriptions[subscribe] = await subscribe(self._connection)
            yield
        finally:
            async with self._subscribing:
                if unsubscribe := self._subscriptions.pop(subscribe, None):
                    with suppress(NatsError):
                        await unsubscribe()

    async def faults(self) -> list[str]:
        try:
            async with asyncio.timeout(2):
                await self.waiting(None)
                if monotonic() >= self._proven_until:
                    await self._probe()
        except (UnavailableError, TimeoutError) as error:
            return [str(error) or f"JetStream did not answer; {SILENCE}"]
        return []

    async def _probe(self) -> None:
        try:
            await self.store([_PROBE])
        except JetStreamError as error:
            # An intake that holds too many messages is overloaded, which passes.
            if error.full:
                raise


@asynccontextmanager
async def connected_once(settings: Settings, name: str) -> AsyncIterator[NatsConnection]:
    """For a command, which does not wait for a server that is away. The streams then exist."""
    urls, fault = _urls(settings), ""
    try:
        check(urls, settings)
    except ValueError as error:
        raise UnavailableError(str(error)) from None
    for url in urls:
        async with AsyncExitStack() as stack:
            connection = NatsConnection(url, settings, name)
            stack.push_async_callback(connection.close)
            try:
                await connection.open()
            except (NatsError, OSError, UnavailableError) as error:
                fault = f"cannot use NATS at {_address(url)}: {str(error) or 'no answer'}"
                continue
            await streams.declare(connection, settings)
            yield connection
            return
    raise UnavailableError(fault)


def _urls(settings: Settings) -> list[str]:
    return [url.strip() for url in (settings.nats_url or "").split(",") if url.strip()]


def _address(url: str) -> str:
    """Host and port, without the credentials."""
    return urlsplit(url if "://" in url else f"//{url}").netloc.rpartition("@")[2]
