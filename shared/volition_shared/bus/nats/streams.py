"""The two JetStream streams: their settings, and whether one still holds a position."""

from datetime import UTC, datetime

from volition_contracts.names import Json
from volition_shared.base.clock import parse_span
from volition_shared.base.settings import Settings
from volition_shared.bus import subjects
from volition_shared.bus.nats.connection import JetStreamError, NatsConnection
from volition_shared.bus.protocol import Position

_NANOS = 1_000_000_000
KEPT = 100_000
KEPT_NANOS = 600 * _NANOS
"""How many handled messages the intake keeps at most, and how long, for others who read it."""


def intake_name(prefix: str) -> str:
    return f"{prefix}_intake"


def decisions_name(prefix: str) -> str:
    return f"{prefix}_decisions"


async def declare(connection: NatsConnection, settings: Settings) -> None:
    """Create the streams that are missing. An operator's changes to existing ones stay."""
    for wanted in (_intake(settings), _decisions(settings)):
        name = wanted["name"]
        try:
            config = (await connection.call(f"STREAM.INFO.{name}"))["config"]
        except JetStreamError as error:
            if not error.missing:
                raise
            await connection.call(f"STREAM.CREATE.{name}", wanted)
        else:
            if wanted.get("max_age") and config["max_age"] != wanted["max_age"]:
                ages = {key: wanted[key] for key in ("max_age", "duplicate_window")}
                await connection.call(f"STREAM.UPDATE.{name}", config | ages)


def _intake(settings: Settings) -> dict[str, Json]:
    prefix = settings.prefix
    share = KEPT + 10 * max(settings.intake_limit, 50_000)
    config: dict[str, Json] = {
        "name": intake_name(prefix),
        "subjects": [
            *(f"{prefix}.{kind}.>" for kind in subjects.INTAKE),
            *(f"{prefix}.{kind}" for kind in (subjects.OBSERVATION, subjects.RESULT)),
        ],
        "storage": "file",
        "num_replicas": settings.nats_replicas,
        # A full intake refuses; it never drops what it has acknowledged.
        "discard": "new",
        "discard_new_per_subject": True,
        "max_msgs_per_subject": share,
        "max_msgs": 5 * share,
        # The shortest there is. `Nats-Msg-Id` is compared across all tenants and agents.
        "duplicate_window": _NANOS // 10,
    }
    if settings.live_prefix:
        now = datetime.now(UTC).isoformat()
        config["sources"] = [{"name": intake_name(settings.live_prefix), "opt_start_time": now}]
    return config


def _decisions(settings: Settings) -> dict[str, Json]:
    age = parse_span(settings.retention).nominal * 1000 if settings.retention else 0
    return {
        "name": decisions_name(settings.prefix),
        "subjects": [f"{settings.prefix}.{subjects.DECISION}.>"],
        "storage": "file",
        "num_replicas": settings.nats_replicas,
        "max_age": age,
        "duplicate_window": min(age or 120 * _NANOS, 120 * _NANOS),
    }


async def used(connection: NatsConnection, prefix: str) -> bool:
    """Whether they hold a trace of Volition. Observations and results may come before it does."""
    if (await connection.call(f"STREAM.INFO.{decisions_name(prefix)}"))["state"]["last_seq"]:
        return True
    own = (subjects.LETTER, subjects.OBSERVE, subjects.FEEDBACK)
    for kind in (*own, *(f"{subjects.PART}.*.*.{kind}" for kind in own)):
        query: dict[str, Json] = {"subjects_filter": f"{prefix}.{kind}.>"}
        info = await connection.call(f"STREAM.INFO.{intake_name(prefix)}", query)
        if info["state"].get("subjects"):
            return True
    return False


async def end_of_intake(connection: NatsConnection, prefix: str) -> tuple[Position | None, int]:
    """The position of its last message, and how many it holds."""
    info = await connection.call(f"STREAM.INFO.{intake_name(prefix)}")
    last = info["state"]["last_seq"]
    nanos = await stamp(connection, intake_name(prefix), last) if last else None
    return Position(info["created"], last, nanos) if nanos else None, info["state"]["messages"]


async def stamp(connection: NatsConnection, stream: str, sequence: int) -> int | None:
    """When the message with this sequence was stored, if the stream has one."""
    try:
        answer = await connection.call(f"STREAM.MSG.GET.{stream}", {"seq": sequence})
    except JetStreamError as error:
        if error.missing:
            return None
        raise
    whole, _, fraction = answer["message"]["time"].removesuffix("Z").partition(".")
    seconds = int(datetime.fromisoformat(whole).replace(tzinfo=UTC).timestamp())
    return seconds * _NANOS + int(fraction.ljust(9, "0"))


async def holds(connection: NatsConnection, info: dict[str, Json], position: Position) -> bool:
    """Whether the stream that `info` describes is the one in which this position was taken."""
    if info["created"] != position.created:
        return False
    return await stamp(connection, info["config"]["name"], position.sequence) == position.nanos


def rfc3339(nanos: int) -> str:
    seconds, fraction = divmod(nanos, _NANOS)
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%S}.{fraction:09d}Z"
