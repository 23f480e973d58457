"""What every store can do."""

from collections.abc import AsyncGenerator, AsyncIterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeAlias

from volition_contracts.names import Json, Micros
from volition_shared.kernel.protocol import Write

PAGE = 1_000


class StoreUnavailableError(Exception):
    """The store did not answer. A write may or may not have happened."""


class StoreRefusedError(Exception):
    """The store cannot be used, and trying again will not help. The message says what to do."""


class FencedError(Exception):
    """Another owner has already written this journal number."""


class Lane(NamedTuple):
    """One service's share of one partition. Perception may have a single lane, 0, for all."""

    service: str
    partition: int


@dataclass(frozen=True, slots=True)
class Checkpoint:
    number: int
    """The lane's documents hold the effects of every entry up to this one."""
    note: bytes
    """The host's own bookkeeping as of that entry."""


@dataclass(frozen=True, slots=True)
class Versioned:
    version: int
    doc: dict[str, Json]


class Weight(NamedTuple):
    """What some documents take, before any index, and before the database compresses them."""

    entries: int = 0
    """A block counts for as many as it holds."""
    size: int = 0
    recent: float = 0
    """The part of `size` that a log has gained since a given time."""
    oldest: Micros | None = None
    """Of a log's entries."""


class SavedCheckpoint(NamedTuple):
    lane: Lane
    checkpoint: Checkpoint


class SavedDocument(NamedTuple):
    lane: Lane
    write: Write
    log: bool


class SavedEntry(NamedTuple):
    lane: Lane
    number: int
    entry: bytes

    def fenced(self) -> FencedError:
        service, partition = self.lane
        return FencedError(f"entry {self.number} of {service}.{partition} is already written")


class SavedRegister(NamedTuple):
    space: str
    tenant: str
    key: str
    doc: dict[str, Json]


Saved: TypeAlias = SavedCheckpoint | SavedDocument | SavedEntry | SavedRegister


class Store(Protocol):
    """A journal, the documents written behind it, and registers for what runs off the ring.

    Any JSON value round-trips, and no user's value acts as an operator. Every method raises
    `StoreUnavailableError` within seconds when the server is away.
    """

    async def append(self, entries: Sequence[SavedEntry]) -> int:
        """Commit entries of any size, whole and durably, and give how many.

        It stops at the first whose number is taken, or has been trimmed. Whatever fails, no entry
        lasts without those before it.
        """

    def entries(self, lane: Lane, after: int) -> AsyncIterator[tuple[int, bytes]]: ...

    async def trim(self, lane: Lane, below: int) -> None: ...

    async def checkpoint(self, lane: Lane) -> Checkpoint | None: ...

    async def write_behind(
        self,
        lane: Lane,
        checkpoint: Checkpoint,
        writes: Sequence[Write],
        logs: Sequence[Write],
        removed: Sequence[tuple[str, str, str]],
    ) -> bool:
        """Bring the documents up to `checkpoint`, and move the checkpoint last, only forwards.

        First this lane's documents of `removed` (collection, tenant, agent) go. Each of `writes`
        lands only over a lower number. `logs` are new documents; a repeat is ignored. If the
        lane's checkpoint is already past this one, nothing happens, and it gives false.
        """

    def load(self, lane: Lane, collections: Sequence[str]) -> AsyncIterator[list[Write]]:
        """The documents that this lane wrote, without tombstones, a page at a time."""

    async def reassign(
        self, collection: str, tenant: str, agent: str, partitions: Mapping[str, int], number: int
    ) -> None:
        """Give an agent's documents to these lanes, by service, as if written at `number`."""

    async def get(self, collection: str, tenant: str, agent: str, key: str) -> Write | None: ...

    async def get_many(
        self, collection: str, tenant: str, agent: str, keys: Sequence[str]
    ) -> list[Write]:
        """Those of a few thousand keys that have a document, in order of key."""

    async def find(
        self,
        collection: str,
        tenant: str,
        agent: str | None,
        *,
        prefix: str = "",
        where: Mapping[str, str | int | bool | None] | None = None,
        after: tuple[str, str] | None = None,
        limit: int = 100,
        reverse: bool = False,
    ) -> list[Write]:
        """Documents in order of agent and key, past `after` (agent, key).

        `where` tests top-level fields for equality; `indexed_field` says which have an index.
        """

    async def count(
        self, collection: str, tenant: str, agent: str | None, by: str | None = None
    ) -> dict[Json, int]:
        """How many documents there are for each value of a top-level field, or under `None`."""

    async def weigh(self, collection: str, tenant: str, agent: str, since: Micros) -> Weight:
        """It reads all of those documents, and so may take minutes."""

    async def collections(self) -> list[str]: ...

    async def tenants(self, collection: str | None = None) -> list[str]:
        """Those that have a document, in this collection or in any, in order."""

    async def rewrite(self, write: Write) -> None:
        """Change a small document of a log, if it is still there. It keeps its fields' names."""

    async def expire(self, collection: str, tenant: str, agent: str, keys: Sequence[str]) -> None:
        """Delete documents of a log."""

    async def read(self, space: str, tenant: str, key: str) -> Versioned | None:
        """A register: a lease, a claim, a reservation, an API key, a recorded model call."""

    async def swap(
        self, space: str, tenant: str, key: str, version: int, doc: dict[str, Json] | None
    ) -> bool:
        """Set or delete a register, atomically and durably, if it is at `version` (0: absent).

        It is then at `version + 1`, or absent.
        A `doc` may have `agent`, to go when that is removed, and `expires`, to go after then.
        """

    async def registers(
        self, space: str, tenant: str | None, prefix: str = ""
    ) -> list[tuple[str, str, Versioned]]:
        """Tenant, key and content of each register whose key starts with `prefix`."""

    async def sweep(self, now: Micros) -> None:
        """Delete expired registers, and tombstones that no stale writer can still need."""

    async def erase(self, tenant: str, agent: str | None, space: str | None = None) -> None:
        """Delete the registers of a removed agent, or of a whole tenant; in one space or all."""

    def snapshot(self) -> AsyncGenerator[Saved, None]:
        """Everything, checkpoints first, as a crash might have left it. Writers need not stop."""

    async def ping(self) -> None: ...

    async def close(self) -> None: ...


def indexed_field(collection: str, where: Mapping[str, object] | None) -> str | None:
    indexed = ("id", "subject") if collection == "decisions" and where else ()
    return next((name for name in indexed if where and where.get(name) is not None), None)


async def find_all(
    store: Store, collection: str, tenant: str, agent: str | None = None, **options: Any
) -> AsyncIterator[Write]:
    """As `Store.find` with these options, page after page. `limit` is for the first page."""
    options = {"limit": PAGE} | options
    while True:
        page = await store.find(collection, tenant, agent, **options)
        for write in page:
            yield write
        if len(page) < options["limit"]:
            return
        options |= {"after": (page[-1].agent, page[-1].key), "limit": PAGE}


async def agents_in(store: Store, collection: str, tenant: str) -> list[str]:
    """Those that have a document there, in order."""
    names: list[str] = []
    after = None
    while found := await store.find(collection, tenant, None, after=after, limit=1):
        names.append(found[0].agent)
        after = names[-1], "\U0010ffff"
    return names


async def append_one(store: Store, lane: Lane, number: int, entry: bytes) -> None:
    if not await store.append([saved := SavedEntry(lane, number, entry)]):
        raise saved.fenced()
