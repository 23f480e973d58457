"""Has NATS route the intake by partition, so that each reader is sent only its own agents' input.

The stream's subject transform puts a partition before each subject that names an agent, and a
reader's consumer filters on that. It needs NATS 2.10. Nothing depends on it but speed: a reader
also gets whatever was stored without it, or under another number of partitions, and skips the rest.
"""

from volition_contracts.names import Json
from volition_shared.bus import subjects
from volition_shared.bus.nats.connection import NatsConnection
from volition_shared.bus.protocol import Share

_COUNTS = "volition.partitions"
"""In the stream's metadata: every number of partitions under which it has stored messages."""


def can_route(connection: NatsConnection) -> bool:
    version = connection.client.connected_server_version
    return (version.major, version.minor) >= (2, 10)


async def arrange(
    connection: NatsConnection, prefix: str, config: dict[str, Json], share: Share | None
) -> list[str]:
    """Set the transform of the stream with this `config`. Gives the reader's filters, if any."""
    stem, transform = f"{prefix}.{subjects.PART}", config.get("subject_transform")
    if not can_route(connection) or (transform and not transform["dest"].startswith(f"{stem}.")):
        return []  # An operator's own transform stays.
    metadata = config.get("metadata") or {}
    counts, wanted = set(metadata.get(_COUNTS, "").split()), None
    if share is not None:
        counts.add(count := str(share.partitions))
        whole = ".".join(f"{{{{wildcard({place})}}}}" for place in (1, 2, 3))
        dest = f"{stem}.{count}.{{{{partition({count},2,3)}}}}.{whole}"
        wanted = {"src": f"{prefix}.*.*.*", "dest": dest}
    if wanted != transform:
        noted = metadata | {_COUNTS: " ".join(sorted(counts))}
        changes = {"subject_transform": wanted, "metadata": noted}
        await connection.call(f"STREAM.UPDATE.{config['name']}", config | changes)
    if share is None:
        return []
    numbered = (subjects.FEEDBACK, subjects.TICK)
    return [
        f"{stem}.{share.partitions}.{share.partition}.>",
        *(f"{stem}.{other}.>" for other in sorted(counts - {str(share.partitions)})),
        *(f"{prefix}.{kind}.*.*.{share.partition}" for kind in numbered),
        *(f"{prefix}.{kind}.>" for kind in subjects.INTAKE if kind not in numbered),
        *(f"{prefix}.{it}" for it in (subjects.OBSERVATION, subjects.RESULT, f"{subjects.TICK}.*")),
    ]


def unrouted(subject: str) -> str:
    """Of a stored message, after the prefix: as it was published."""
    return subject.split(".", 3)[-1] if subject.startswith(f"{subjects.PART}.") else subject
