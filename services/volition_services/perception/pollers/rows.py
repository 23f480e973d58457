"""Tells which rows of a document are new, from a record of it that fits in a cursor."""

import base64
import hashlib
import json
from collections import Counter
from collections.abc import Sequence

from volition_contracts.names import Json
from volition_contracts.ring.intake import Observe
from volition_services.perception.pollers.attempt import Attempt
from volition_shared.inputs import read_input

MOST_ROWS = 30_000
"""A cursor travels in one message. Past this many rows, it can tell only what was appended."""
_WIDTH = 8


def new_rows(
    attempt: Attempt,
    content: bytes,
    name: str,
    before: dict[str, Json],
    *,
    media_type: str | None = None,
    room: int = MOST_ROWS,
) -> Observe:
    """Its `cursor` is the record to give as `before` next time. Raises `InputError`."""
    digest = digest_of(content)
    # A writer that replaces a file empties it first.
    if digest == before.get("digest") or not content.strip():
        return Observe([], [], cursor=before)
    read = read_input(
        content, name, media_type=media_type, program=attempt.program, source=attempt.source
    )
    fresh, rows = _compare(read.items, before.get("rows"), room)
    spoilt, refused = _compare([it[1:] for it in read.unreadable], before.get("refused"), 100)
    return Observe(
        [read.items[index] for index in fresh],
        [read.origins[index] for index in fresh],
        [(it.origin, it.reason, it.text) for it in (read.unreadable[index] for index in spoilt)],
        cursor={"digest": digest, "rows": rows} | ({"refused": refused} if read.unreadable else {}),
    )


def digest_of(content: bytes) -> str:
    return hashlib.blake2b(content, digest_size=9).hexdigest()


def rows_kept(record: dict[str, Json]) -> int:
    return len(record["rows"][2]) // _WIDTH if "rows" in record else 0


def _compare(rows: Sequence[Json], before: Json, room: int) -> tuple[list[int], Json]:
    """A record is how many rows there were, a digest of them all, and if they fit one of each."""
    marks = [_mark(row) for row in rows]
    whole = "".join(marks)
    record = [len(marks), digest_of(whole.encode()), whole if len(marks) <= room else ""]
    count, digest, each = before or (0, "", "")
    if digest_of(whole[: count * _WIDTH].encode()) == digest:
        return list(range(count, len(marks))), record
    old = Counter(each[start : start + _WIDTH] for start in range(0, len(each), _WIDTH))
    fresh = []
    for index, mark in enumerate(marks):
        old[mark] -= 1
        if old[mark] < 0:
            fresh.append(index)
    return fresh, record


def _mark(row: Json) -> str:
    text = json.dumps(row, sort_keys=True).encode()
    return base64.b64encode(hashlib.blake2b(text, digest_size=6).digest()).decode()
