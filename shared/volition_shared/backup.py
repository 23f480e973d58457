"""A whole store as one file, which any store can take in.

The file is gzipped JSON Lines: a header, one line for each thing saved, and an end mark.
"""

import gzip
import json
import os
import tempfile
import zlib
from base64 import b64decode, b64encode
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import aclosing
from pathlib import Path

from volition_contracts.names import Json
from volition_shared.core import Write
from volition_shared.store.format import FORMAT, refuse_newer
from volition_shared.store.opening import RESTORING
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
    handle, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with open(handle, "wb") as file:
            with gzip.GzipFile("", "wb", 3, file) as lines:
                lines.write(_line({_MARK: FORMAT}))
                async with aclosing(store.snapshot()) as items:
                    async for item in items:
                        row = _as_row(item)
                        counts[row[0]] += 1
                        lines.write(_line(row))
                lines.write(_line(["end"]))
            file.flush()
            os.fsync(handle)
        if not counts:
            raise BackupError(f"{place} holds nothing to back up; is it the right one?")
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)
    return counts


def _read(path: Path) -> Iterator[Saved]:
    try:
        with gzip.open(path) as lines:
            header = json.loads(lines.readline(1000))
            refuse_newer(header[_MARK], FORMAT, str(path))
            if header[_MARK] < FORMAT:
                raise BackupError(
                    f"{path} is in format {header[_MARK]}; restore it with the release that made "
                    "it, and this one will then upgrade the store"
                )
            for line in lines:
                row = unpack(json.loads(line))
                # Reading on to the end makes gzip test its checksum.
                if row == ["end"] and not lines.read(1):
                    return
                yield _from_row(row)
            raise EOFError
    except (gzip.BadGzipFile, zlib.error, EOFError, ValueError, LookupError, TypeError):
        raise BackupError(f"{path} is not a Volition backup, or is damaged") from None


def verify(path: Path) -> Counter[str]:
    """Read it through, and give what it holds."""
    return Counter(_as_row(item)[0] for item in _read(path))


async def restore(store: Store, path: Path, place: str) -> None:
    """Into an empty store, from a file that has been verified."""
    async with aclosing(store.snapshot()) as items:
        empty = await anext(items, None) is None
    if not (empty and await store.swap(*RESTORING, 0, {})):
        raise BackupError(f"{place} already holds data; restore into a new folder or database")
    checkpoints: dict[Lane, Checkpoint] = {}
    waiting: defaultdict[Lane, list[SavedDocument]] = defaultdict(list)

    async def write(lane: Lane) -> None:
        saved = waiting.pop(lane, [])
        state, logs = ([item.write for item in saved if item.log == log] for log in (False, True))
        await store.write_behind(lane, checkpoints[lane], state, logs, [])

    for item in _read(path):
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
            case SavedRegister(space, tenant, key, doc):
                await store.swap(space, tenant, key, 0, doc)
    for lane in checkpoints:
        await write(lane)
    await store.swap(*RESTORING, 1, None)
