"""A whole store as one file, which any store can take in.

The file is gzipped JSON Lines: a header, one line for each thing saved, and an end mark, which
says whether the embedded intake held input that perception had not taken.
"""

import gzip
import json
import os
import tempfile
import zlib
from base64 import b64decode, b64encode
from collections import Counter, defaultdict
from collections.abc import Generator, Iterable, Iterator
from contextlib import aclosing
from pathlib import Path
from typing import NamedTuple

from volition_contracts.names import Json, Micros
from volition_shared.base.settings import Settings
from volition_shared.bus.local import INTAKE
from volition_shared.host.journal.entry import Entry, LanePosition
from volition_shared.host.journal.lanes import PERCEPTION, PREFIX
from volition_shared.kernel.protocol import Write
from volition_shared.store.format import FORMAT, RESTORING, NewerFormatError, refuse_newer
from volition_shared.store.opening import open_store, place_of
from volition_shared.store.protocol import (
    Checkpoint,
    Lane,
    Saved,
    SavedCheckpoint,
    SavedDocument,
    SavedEntry,
    SavedRegister,
    Store,
    append_one,
)
from volition_shared.store.values import pack, unpack

_MARK = "volition_backup"
_BATCH = 2000


class BackupError(Exception):
    """A backup cannot be made or restored. The message says why."""


class _Summary(NamedTuple):
    format: int
    counts: Counter[str]
    untaken: bool


class _Intake:
    """How far the embedded intake reaches in a snapshot, and how far perception has read."""

    def __init__(self) -> None:
        self._last: Micros = 0
        self._cursors: dict[Lane, LanePosition] = {}

    def see(self, item: Saved) -> None:
        match item:
            case SavedEntry(lane, number) if lane == INTAKE:
                self._last = max(self._last, number)
            case SavedCheckpoint(lane, checkpoint) if lane.service == PERCEPTION.service:
                self._cursors[lane] = LanePosition.at(checkpoint)
            case SavedEntry(lane, number, text) if lane.service == PERCEPTION.service:
                if number > self._cursors.get(lane, LanePosition()).number:
                    entry = Entry.parse(number, text, with_changes=False)
                    self._cursors[lane] = LanePosition.parse(entry.cursor)

    @property
    def untaken(self) -> bool:
        """An entry of the intake is numbered by the sequence of its last message."""
        places = (it.position.order // 1000 for it in self._cursors.values() if it.position)
        return self._last > min(places, default=0)


def _as_row(item: Saved) -> list[Json]:
    match item:
        case SavedCheckpoint(lane, checkpoint):
            return ["checkpoint", lane, checkpoint.number, b64encode(checkpoint.note).decode()]
        case SavedDocument(lane, write, log):
            return ["document", lane, write, log]
        case SavedEntry(lane, number, entry):
            return ["entry", lane, number, b64encode(entry).decode()]
        case SavedRegister():
            return ["register", *item]


def _from_row(row: Json) -> Saved:
    match row:
        case ["checkpoint", lane, number, note]:
            return SavedCheckpoint(Lane(*lane), Checkpoint(number, b64decode(note)))
        case ["document", lane, write, log]:
            return SavedDocument(Lane(*lane), Write(*write), log)
        case ["entry", lane, number, entry]:
            return SavedEntry(Lane(*lane), number, b64decode(entry))
        case ["register", space, tenant, key, doc]:
            return SavedRegister(space, tenant, key, doc)
    raise ValueError("a line is of no known kind")


def _line(value: Json) -> bytes:
    return json.dumps(pack(value), separators=(",", ":")).encode() + b"\n"


async def back_up(store: Store, path: Path, place: str) -> Counter[str]:
    """The file appears only when it is whole, readable by its owner alone. Gives what it holds."""
    counts: Counter[str] = Counter()
    intake = _Intake()
    handle, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with open(handle, "wb") as file:
            with gzip.GzipFile("", "wb", 3, file) as lines:
                lines.write(_line({_MARK: FORMAT}))
                async with aclosing(store.snapshot()) as items:
                    async for item in items:
                        intake.see(item)
                        row = _as_row(item)
                        counts[row[0]] += 1
                        lines.write(_line(row))
                lines.write(_line(["end", {"untaken": intake.untaken}]))
            file.flush()
            os.fsync(handle)
        if not counts:
            raise BackupError(f"{place} holds nothing to back up; is it the right one?")
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)
    return counts


def read(path: Path) -> Generator[Saved, None, _Summary]:
    counts: Counter[str] = Counter()
    try:
        with gzip.open(path) as lines:
            version = json.loads(lines.readline(1000))[_MARK]
            refuse_newer(version, FORMAT, str(path))
            if version not in range(1, FORMAT + 1):
                raise ValueError("there is no such format")
            for line in lines:
                row = unpack(json.loads(line))
                # Reading on to the end makes gzip test its checksum.
                if row[0] == "end" and not lines.read(1):
                    return _Summary(version, counts, row[1]["untaken"])
                counts[row[0]] += 1
                yield _from_row(row)
            raise EOFError
    except (gzip.BadGzipFile, zlib.error, EOFError, ValueError, LookupError, TypeError):
        raise BackupError(f"{path} is not a Volition backup, or is damaged") from None


def _verify(path: Path) -> _Summary:
    items = read(path)
    try:
        while True:
            next(items)
    except StopIteration as end:
        summary: _Summary = end.value
        return summary


async def restore(settings: Settings, path: Path) -> Counter[str]:
    """Fill a store in the backup's own format, and then migrate it. Gives what the file holds."""
    summary, place = _verify(path), place_of(settings)
    items: Iterator[Saved] = read(path)
    if settings.mongo_url:
        if summary.untaken:
            raise BackupError(
                f"{path} holds input that was acknowledged but not yet taken in, which the stack "
                "cannot read. Let an embedded Volition take it in: run one on the original folder, "
                "or on this backup restored with --data, and send it nothing. Then back that up, "
                "and restore the new file."
            )
        items = (it for it in items if not (isinstance(it, SavedEntry) and it.lane == INTAKE))
    try:
        store = await open_store(settings, up_to=summary.format)
    except NewerFormatError:
        raise BackupError(
            f"{place} is already in a later format than the backup; "
            "restore into a new folder or database"
        ) from None
    try:
        await fill(store, items, place)
    finally:
        await store.close()
    await (await open_store(settings)).close()
    return summary.counts


async def fill(store: Store, saved: Iterable[Saved], place: str) -> None:
    """The store must be empty. It cannot be opened again until this has finished."""
    async with aclosing(store.snapshot()) as items:
        empty = await anext(items, None) is None
    if not (empty and await store.swap(*RESTORING, 0, {})):
        raise BackupError(f"{place} already holds data; restore into a new folder or database")
    checkpoints: dict[Lane, Checkpoint] = {}
    waiting: defaultdict[Lane, list[SavedDocument]] = defaultdict(list)

    async def write(lane: Lane) -> None:
        batch = waiting.pop(lane, [])
        state, logs = ([item.write for item in batch if item.log == log] for log in (False, True))
        await store.write_behind(lane, checkpoints[lane], state, logs, [])

    for item in saved:
        match item:
            case SavedCheckpoint(lane, checkpoint):
                checkpoints[lane] = checkpoint
            # A lane without a checkpoint makes its documents again from its journal.
            case SavedDocument(lane) if lane in checkpoints:
                waiting[lane].append(item)
                if len(waiting[lane]) >= _BATCH:
                    await write(lane)
            case SavedEntry(lane, number, entry):
                await append_one(store, lane, number, entry)
            # A restored store may go on with any streams.
            case SavedRegister(space, tenant, key, doc) if (space, tenant, key) != PREFIX:
                await store.swap(space, tenant, key, 0, doc)
    for lane in checkpoints:
        await write(lane)
    await store.swap(*RESTORING, 1, None)
