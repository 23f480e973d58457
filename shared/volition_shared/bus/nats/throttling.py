"""Keeps one tenant's flood over NATS from filling the intake, which would shut the others out.

JetStream limits each subject, and a tenant has one for each of its agents. So while a tenant holds
more than one subject may, the stream listens to the other tenants by name, and not to that one.
"""

import logging
from collections import Counter
from collections.abc import Awaitable, Callable

from volition_contracts.names import Json
from volition_shared.bus import subjects
from volition_shared.bus.nats import streams
from volition_shared.bus.nats.connection import NatsConnection

log = logging.getLogger(__name__)

_THROTTLED = "Volition has closed this stream to a tenant that floods it, and will open it again."
"""As the stream's description, it tells our changes to its subjects from an operator's."""


async def throttle_tenants(
    connection: NatsConnection, prefix: str, tenants: Callable[[], Awaitable[list[str]]]
) -> None:
    name, stem = streams.intake_name(prefix), f"{prefix}.{subjects.OBSERVATION}."
    info = await connection.call(f"STREAM.INFO.{name}")
    config, share = info["config"], int(info["config"]["max_msgs_per_subject"])
    throttled, listening = config.get("description") == _THROTTLED, config["subjects"]
    if not throttled and not (f"{stem}>" in listening and 0 < share <= info["state"]["messages"]):
        return
    routed = f"{prefix}.{subjects.PART}.*.*.{subjects.OBSERVATION}."
    held = await _held(connection, name, stem) + await _held(connection, name, routed)
    known = await tenants()

    def floods(tenant: str) -> bool:
        closed = throttled and f"{stem}{tenant}.>" not in listening
        return held[tenant] >= (share // 2 if closed else share)

    flooding = sorted(filter(floods, held))
    others = [f"{stem}{tenant}.>" for tenant in known if tenant not in flooding]
    closing = bool(flooding and others)
    wanted = [each for each in listening if not each.startswith(stem)]
    wanted += others if closing else [f"{stem}>"]
    if set(wanted) == set(listening):
        return

    async def listen_to(chosen: list[str], description: str) -> None:
        changes: dict[str, Json] = {"subjects": chosen, "description": description}
        await connection.call(f"STREAM.UPDATE.{name}", config | changes)

    # In two steps: a message that matched both an old and a new subject would be stored twice.
    await listen_to([each for each in wanted if each in listening], _THROTTLED)
    await listen_to(wanted, _THROTTLED if closing else "")
    if closing:
        log.warning("NATS refuses the observations of %s, until fewer wait", ", ".join(flooding))
    else:
        log.info("NATS takes every tenant's observations again")


async def _held(connection: NatsConnection, stream: str, stem: str) -> Counter[str]:
    """How many messages the stream holds of each tenant."""
    held: Counter[str] = Counter()
    query: dict[str, Json] = {"subjects_filter": f"{stem}>", "offset": 0}
    while True:
        page = await connection.call(f"STREAM.INFO.{stream}", query)
        counts = page["state"].get("subjects") or {}
        for subject, count in counts.items():
            held[subject.split(".")[stem.count(".")]] += count
        query["offset"] += len(counts)
        if not counts or query["offset"] >= page.get("total", 0):
            return held
