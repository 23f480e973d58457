"""Which lanes there are, which one an agent belongs to, and who sends to whom."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from hashlib import blake2b
from typing import Self

from volition_contracts.names import Json
from volition_shared.kernel.protocol import RING
from volition_shared.store.protocol import Lane, Store

log = logging.getLogger(__name__)

PERCEPTION = Lane("perception", 0)
"""The lane of perception that every store has."""
SYSTEM = ""
"""The tenant of the host's own registers."""
LAYOUT = ("layout", SYSTEM, "partitions")
"""The register that a store has from its first start on."""
PREFIX = ("layout", SYSTEM, "prefix")
"""The register that names the NATS streams with which a store last worked."""
REWIND = ("layout", SYSTEM, "rewind")
"""The register with the last request to set the clock back."""


@lru_cache(maxsize=65_536)
def partition_of(tenant: str, agent: str, partitions: int, spread: bool = False) -> int:
    """Stored data depends on this: it can never change. With `spread`, it is NATS's own."""
    if not spread:
        digest = blake2b(f"{tenant}.{agent}".encode(errors="replace"), digest_size=8).digest()
        return int.from_bytes(digest) % partitions
    fnv_1a = 0x811C9DC5
    for byte in f"{tenant}{agent}".encode(errors="replace"):
        fnv_1a = (fnv_1a ^ byte) * 0x01000193 & 0xFFFFFFFF
    return fnv_1a % partitions


@dataclass(frozen=True, slots=True)
class Layout:
    """A store's, from its first start until `volition repartition`."""

    partitions: int
    spread: bool = False
    """Perception has a lane for each partition, and not one for all."""

    @classmethod
    def of(cls, doc: dict[str, Json]) -> Self:
        return cls(doc["count"], doc.get("spread", False))

    @property
    def doc(self) -> dict[str, Json]:
        return {"count": self.partitions, "spread": self.spread}

    def partition_of(self, tenant: str, agent: str) -> int:
        return partition_of(tenant, agent, self.partitions, self.spread)

    def lane_of(self, service: str, tenant: str, agent: str) -> Lane:
        partition = partition_of(tenant, agent, self.partitions, self.spread)
        return self.reader(partition) if service == PERCEPTION.service else Lane(service, partition)

    def reader(self, partition: int) -> Lane:
        """Perception's lane for a partition."""
        return Lane(PERCEPTION.service, partition) if self.spread else PERCEPTION

    def partitions_of(self, lane: Lane) -> Sequence[int]:
        return [lane.partition] if self.spread or stage(lane) else range(self.partitions)

    def lanes_of(self, service: str) -> list[Lane]:
        count = self.partitions if self.spread or service != PERCEPTION.service else 1
        return [Lane(service, partition) for partition in range(count)]

    @property
    def readers(self) -> list[Lane]:
        return self.lanes_of(PERCEPTION.service)

    @property
    def lanes(self) -> list[Lane]:
        return [lane for service in RING for lane in self.lanes_of(service)]

    def before(self, lane: Lane) -> Lane:
        """The lane from which a lane of the ring gets its frames."""
        if stage(lane) == 1:
            return self.reader(lane.partition)
        return Lane(RING[stage(lane) - 1], lane.partition)

    def address(self, sender: Lane, reader: Lane) -> str:
        """The end of the subject of a lane's feedback or tick."""
        return f"{label(sender)}.{reader.partition}" if self.spread else label(sender)


def label(lane: Lane) -> str:
    return f"{lane.service}.{lane.partition}"


def labelled(text: str) -> Lane:
    service, _, partition = text.partition(".")
    return Lane(service, int(partition))


def stage(lane: Lane) -> int:
    """How far along the ring it is; 0 for perception."""
    return RING.index(lane.service)


async def fix_layout(store: Store, wanted: Layout, *, asked: bool) -> Layout:
    """`wanted` counts only at a store's first start."""
    while not (found := await store.read(*LAYOUT)):
        await store.swap(*LAYOUT, 0, wanted.doc)
    layout = Layout.of(found.doc)
    if asked and layout.partitions != wanted.partitions:
        log.warning(
            "this store has %d partitions; ignoring the setting %d (see `volition repartition`)",
            layout.partitions,
            wanted.partitions,
        )
    return layout


async def read_layout(store: Store) -> Layout:
    found = await store.read(*LAYOUT)
    return Layout.of(found.doc) if found else Layout(1)


async def amend(
    store: Store,
    register: tuple[str, str, str],
    change: Callable[[dict[str, Json]], dict[str, Json]],
    *,
    create: bool = False,
) -> None:
    """Change a register, whoever else does at the same time."""
    while (found := await store.read(*register)) or create:
        version, doc = (found.version, found.doc) if found else (0, {})
        if await store.swap(*register, version, change(doc)):
            return
