"""A quick store with no files or threads. It passes the same tests as the real ones."""

from collections import Counter, defaultdict
from collections.abc import AsyncGenerator, AsyncIterator, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from sortedcontainers import SortedDict

from volition_contracts.names import Json, Micros
from volition_shared.kernel.protocol import Write
from volition_shared.store.keys import make_id, search_range, split_id
from volition_shared.store.protocol import (
    Checkpoint,
    Lane,
    Saved,
    SavedCheckpoint,
    SavedDocument,
    SavedEntry,
    SavedRegister,
    Versioned,
)
from volition_shared.store.values import field_name, pack, unpack


class _Row(NamedTuple):
    lane: Lane
    number: int
    log: bool
    doc: dict[str, Json]


def _same(left: Json, right: Json) -> bool:
    return bool(left == right) and isinstance(left, bool) == isinstance(right, bool)


class MemoryStore:
    """No method yields while it writes, so a stale writer is simply turned away."""

    def __init__(self) -> None:
        self._journal: defaultdict[Lane, SortedDict[int, bytes]] = defaultdict(SortedDict)
        self._floors: dict[Lane, int] = {}
        self._checkpoints: dict[Lane, Checkpoint] = {}
        self._rows: defaultdict[str, SortedDict[str, _Row]] = defaultdict(SortedDict)
        self._registers: dict[tuple[str, str, str], Versioned] = {}

    async def append(self, entries: Sequence[SavedEntry]) -> int:
        for place, (lane, number, entry) in enumerate(entries):
            if number in self._journal[lane] or number < self._floors.get(lane, 0):
                return place
            self._journal[lane][number] = entry
        return len(entries)

    async def entries(self, lane: Lane, after: int) -> AsyncIterator[tuple[int, bytes]]:
        journal = self._journal[lane]
        for item in [(number, journal[number]) for number in journal.irange(after + 1)]:
            yield item

    async def trim(self, lane: Lane, below: int) -> None:
        self._floors[lane] = max(below, self._floors.get(lane, 0))
        for number in list(self._journal[lane].irange(None, below - 1)):
            del self._journal[lane][number]

    async def checkpoint(self, lane: Lane) -> Checkpoint | None:
        return self._checkpoints.get(lane)

    async def write_behind(
        self,
        lane: Lane,
        checkpoint: Checkpoint,
        writes: Sequence[Write],
        logs: Sequence[Write],
        removed: Sequence[tuple[str, str, str]],
    ) -> bool:
        number = checkpoint.number
        if self._checkpoints.get(lane, checkpoint).number > number:
            return False
        for collection, tenant, agent in removed:
            for id_, row in list(self._scan(collection, tenant, agent)):
                if row.number < number and row.lane == lane:
                    del self._rows[collection][id_]
        for (collection, *place), doc in {write[:4]: write.doc for write in writes}.items():
            rows, id_ = self._rows[collection], make_id(*place)
            if id_ in rows and rows[id_].number >= number:
                continue
            if doc is None:
                rows.pop(id_, None)
            else:
                rows[id_] = _Row(lane, number, False, pack(doc))
        for collection, tenant, agent, key, doc in logs:
            if doc is not None:
                row = _Row(lane, number, True, pack(doc))
                self._rows[collection].setdefault(make_id(tenant, agent, key), row)
        self._checkpoints[lane] = checkpoint
        return True

    async def load(self, lane: Lane, collections: Sequence[str]) -> AsyncIterator[list[Write]]:
        for collection in collections:
            for id_, row in list(self._rows[collection].items()):
                if row.lane == lane:
                    yield [Write(collection, *split_id(id_), unpack(row.doc))]

    async def rewrite(self, write: Write) -> None:
        rows, id_ = self._rows[write.collection], make_id(*write[1:4])
        if id_ in rows:
            rows[id_] = rows[id_]._replace(doc=pack(write.doc))

    async def get(self, collection: str, tenant: str, agent: str, key: str) -> Write | None:
        row = self._rows[collection].get(make_id(tenant, agent, key))
        return None if row is None else Write(collection, tenant, agent, key, unpack(row.doc))

    def _scan(
        self,
        collection: str,
        tenant: str,
        agent: str | None,
        prefix: str = "",
        after: tuple[str, str] | None = None,
        reverse: bool = False,
    ) -> Iterator[tuple[str, _Row]]:
        rows = self._rows[collection]
        low, high = search_range(tenant, agent, prefix, after, reverse)
        for id_ in rows.irange(low, high, (True, False), reverse):
            if not prefix or split_id(id_)[2].startswith(prefix):
                yield id_, rows[id_]

    async def get_many(
        self, collection: str, tenant: str, agent: str, keys: Sequence[str]
    ) -> list[Write]:
        found = [await self.get(collection, tenant, agent, key) for key in sorted(set(keys))]
        return [write for write in found if write]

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
        tests = [(field_name(name), pack(value)) for name, value in (where or {}).items()]
        found = (
            Write(collection, *split_id(id_), unpack(row.doc))
            for id_, row in self._scan(collection, tenant, agent, prefix, after, reverse)
            if all(_same(row.doc.get(name), value) for name, value in tests)
        )
        return list(islice(found, max(limit, 0)))

    async def count(
        self, collection: str, tenant: str, agent: str | None, by: str | None = None
    ) -> dict[Json, int]:
        field = by and field_name(by)
        rows = self._scan(collection, tenant, agent)
        return dict(Counter(unpack(row.doc.get(field)) if field else None for _, row in rows))

    async def tenants(self, collection: str | None = None) -> list[str]:
        held = [self._rows[collection]] if collection else self._rows.values()
        firsts = {id_.partition(" ")[0]: id_ for rows in held for id_ in rows}
        return sorted(split_id(id_)[0] for id_ in firsts.values())

    async def expire(self, collection: str, tenant: str, agent: str, keys: Sequence[str]) -> None:
        for key in keys:
            self._rows[collection].pop(make_id(tenant, agent, key), None)

    async def read(self, space: str, tenant: str, key: str) -> Versioned | None:
        held = self._registers.get((space, tenant, key))
        return held and Versioned(held.version, unpack(held.doc))

    async def swap(
        self, space: str, tenant: str, key: str, version: int, doc: dict[str, Json] | None
    ) -> bool:
        held = self._registers.get((space, tenant, key))
        if version != (held.version if held else 0):
            return False
        if doc is None:
            self._registers.pop((space, tenant, key), None)
        else:
            self._registers[space, tenant, key] = Versioned(version + 1, pack(doc))
        return True

    async def registers(
        self, space: str, tenant: str | None, prefix: str = ""
    ) -> list[tuple[str, str, Versioned]]:
        return sorted(
            (owner, key, Versioned(held.version, unpack(held.doc)))
            for (found_in, owner, key), held in self._registers.items()
            if found_in == space and tenant in (None, owner) and key.startswith(prefix)
        )

    async def sweep(self, now: Micros) -> None:
        for place, held in list(self._registers.items()):
            if isinstance(expires := held.doc.get("expires"), int | float) and expires < now:
                del self._registers[place]

    async def erase(self, tenant: str, agent: str | None, space: str | None = None) -> None:
        for place, held in list(self._registers.items()):
            its = agent is None or held.doc.get("agent") == pack(agent)
            if its and place[1] == tenant and space in (None, place[0]):
                del self._registers[place]

    async def snapshot(self) -> AsyncGenerator[Saved, None]:
        saved: list[Saved] = [SavedCheckpoint(*item) for item in self._checkpoints.items()]
        for collection, rows in self._rows.items():
            saved += [
                SavedDocument(row.lane, Write(collection, *split_id(id_), unpack(row.doc)), row.log)
                for id_, row in rows.items()
            ]
        for lane, journal in self._journal.items():
            saved += [SavedEntry(lane, *item) for item in journal.items()]
        saved += [SavedRegister(*at, unpack(held.doc)) for at, held in self._registers.items()]
        for item in saved:
            yield item

    async def ping(self) -> None:
        pass

    async def close(self) -> None:
        pass
