"""Reading the intake in order, through a consumer that lasts as long as its reader."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from time import monotonic

from nats.aio.msg import Msg
from nats.errors import Error as NatsError

from volition_contracts.names import Json
from volition_shared.base.errors import UnavailableError
from volition_shared.base.settings import Settings
from volition_shared.bus import subjects
from volition_shared.bus.nats import routing, streams
from volition_shared.bus.nats.connection import NatsConnection
from volition_shared.bus.protocol import TAKEN_AT_ONCE, Position, Share, Stored

log = logging.getLogger(__name__)

_BATCH_BYTES = 8 * 1024 * 1024
_EXPIRY = 3
_RENEWED_AFTER = 1.5
"""With the second between two turns of `watch`, it is less than `_EXPIRY`."""
_EXPIRED, _PULL_ENDS = "408", ("404", "409")


class Consumer:
    """A pull is always open while someone takes, and its messages come as they are stored.

    It is renewed before it expires, because nats-server 2.9 drops one that expires just as a
    message comes, and does not say so.
    Nothing is acknowledged to NATS: the journal holds the position.
    """

    def __init__(
        self, connection: NatsConnection, settings: Settings, info: dict[str, Json]
    ) -> None:
        self.head: int = info["state"]["last_seq"]
        self.inbox = connection.client.new_inbox()
        self.name = ""
        self.drained = False
        self._connection = connection
        self._created: str = info["created"]
        self._own = f"{settings.prefix}."
        self._live = f"{settings.live_prefix}."
        self._waiting: list[Stored] = []
        self._delivered = 0
        self._owed = 0
        self._asked = 0.0
        self._heard = 0
        self._fault: str | None = None
        self._changed = asyncio.Event()
        limit = max(_BATCH_BYTES, 2 * connection.client.max_payload)
        pull = {"batch": TAKEN_AT_ONCE, "max_bytes": limit, "expires": _EXPIRY * 1_000_000_000}
        self._pull = json.dumps(pull).encode()

    @property
    def waiting(self) -> bool:
        return bool(self._waiting)

    async def take(self, *, wait: bool = True) -> list[Stored]:
        while not self._waiting:
            if self._fault:
                raise UnavailableError(self._fault)
            await self._ask()
            if not wait:
                break
            if not self._waiting and not self._fault:
                self._changed.clear()
                await self._changed.wait()
        await self._ask()
        taken, self._waiting = self._waiting, []
        return taken

    async def _ask(self) -> None:
        if self._owed and monotonic() - self._asked < _RENEWED_AFTER:
            return
        self._owed, self._asked = TAKEN_AT_ONCE, monotonic()
        try:
            await self._connection.client.publish(
                f"$JS.API.CONSUMER.MSG.NEXT.{self.name}", self._pull, self.inbox
            )
        except NatsError as error:
            self._fail(f"cannot read the intake: {error}")

    async def deliver(self, message: Msg) -> None:
        self._heard += 1
        self._changed.set()
        if self._fault:
            return
        if not message.reply:
            status = message.headers or {}
            if status.get("Status") == _EXPIRED:
                return
            if status.get("Status") not in _PULL_ENDS or "Deleted" in str(status):
                self._fail(f"the intake's consumer is gone: {status}")
            self._owed = 0
            return
        # The reply subject has one of two layouts.
        tokens = message.reply.split(".")
        sequence, delivery, nanos, pending = tokens[5:9] if len(tokens) == 9 else tokens[7:11]
        self.drained = pending == "0"
        if int(delivery) != self._delivered + 1:
            self._fail("a message of the intake was lost on its way here")
            return
        self._delivered += 1
        self._owed = max(self._owed - 1, 0)
        position = Position(self._created, int(sequence), int(nanos))
        self._waiting.append(
            Stored(self._local(message.subject), message.data, message.headers, position)
        )

    def _local(self, subject: str) -> str:
        if subject.startswith(self._own):
            return routing.unrouted(subject[len(self._own) :])
        subject = routing.unrouted(subject.removeprefix(self._live))
        return subject if subject.partition(".")[0] in subjects.OVERHEARD else ""

    async def watch(self) -> None:
        """Pulls end by themselves in `_EXPIRY`, so a long silence means that the consumer is lost.

        Turns are counted, not seconds, so that a busy event loop is not taken for silence.
        """
        silent, heard = 0, self._heard
        while silent < 2 * _EXPIRY:
            with suppress(TimeoutError):
                async with asyncio.timeout(1):
                    await self._connection.closed.wait()
                self._fail("the connection to NATS was lost")
                return
            pulling = self._owed and monotonic() - self._asked < _EXPIRY
            silent = silent + 1 if pulling and heard == self._heard else 0
            heard = self._heard
            self._changed.set()
        self._fail("the intake's consumer has fallen silent")

    def _fail(self, why: str) -> None:
        self._fault = self._fault or why
        self._changed.set()


@asynccontextmanager
async def consume(
    connection: NatsConnection, settings: Settings, after: Position | None, share: Share | None
) -> AsyncIterator[Consumer]:
    stream = streams.intake_name(settings.prefix)
    info = await connection.call(f"STREAM.INFO.{stream}")
    start: dict[str, Json] = {"deliver_policy": "all"}
    if after and not await streams.holds(connection, info, after):
        time = streams.rfc3339(after.nanos + 1)
        log.warning(
            "the intake no longer holds message %d; resuming by time, at %s", after[1], time
        )
        start = {"deliver_policy": "by_start_time", "opt_start_time": time}
    elif after:
        start = {"deliver_policy": "by_start_sequence", "opt_start_seq": after.sequence + 1}
    config = start | {
        "ack_policy": "none",
        "mem_storage": True,
        "num_replicas": 1,
        "inactive_threshold": 60_000_000_000,
    }
    if filters := await routing.arrange(connection, settings.prefix, info["config"], share):
        config["filter_subjects"] = filters
    consumer = Consumer(connection, settings, info)
    made = await connection.call(
        f"CONSUMER.CREATE.{stream}", {"stream_name": stream, "config": config}
    )
    consumer.name = f"{stream}.{made['name']}"
    try:
        subscription = await connection.client.subscribe(consumer.inbox, cb=consumer.deliver)
    except NatsError as error:
        raise UnavailableError(f"cannot read the intake: {error}") from error
    watching = asyncio.create_task(consumer.watch())
    try:
        yield consumer
    finally:
        watching.cancel()
        with suppress(NatsError):
            await subscription.unsubscribe()
            await connection.client.publish(
                f"$JS.API.CONSUMER.DELETE.{consumer.name}", reply=consumer.inbox
            )
