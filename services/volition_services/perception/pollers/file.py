"""`poll: {file: …}`: the new rows of a file, or of the files that match a pattern."""

import time
from fnmatch import fnmatchcase
from pathlib import Path

from volition_contracts.names import Json
from volition_contracts.ring.intake import Observe
from volition_services.perception.pollers.attempt import Attempt, PollError
from volition_services.perception.pollers.rows import MOST_ROWS, digest_of, new_rows, rows_kept
from volition_shared.inputs import InputError

_MOST_FILES = 1_000
_LARGEST = 64 << 20
_QUIET_SECONDS = 0.3


def poll(attempt: Attempt) -> Observe:
    assert attempt.spec.file is not None
    pattern = Path(attempt.spec.file.path).expanduser()
    several = any(sign in pattern.name for sign in "*?")
    before: dict[str, Json] = {} if attempt.spec.repeat else attempt.cursor
    known = {record.get("digest"): record for record in before.values()}
    origins: list[str] = []
    found, records, room = Observe([], origins), {}, MOST_ROWS
    for path in _matches(attempt, pattern) if several else [pattern]:
        content, settled = read_file(attempt, path)
        # A file that was only renamed is known by its content.
        old = known.get(digest_of(content)) or before.get(path.name, {})
        try:
            if settled:
                rows = new_rows(attempt, content, path.name, old, room=room)
            else:
                rows = _while_written(attempt, content, path.name, old, room)
        except InputError as error:
            if not several:
                raise
            refused = [(path.name, str(error), "")]
            rows = Observe([], [], refused, cursor=old | {"digest": digest_of(content)})
        found.items += rows.items
        origins += rows.origins or ()
        found.unreadable += rows.unreadable
        records[path.name] = rows.cursor
        room -= rows_kept(rows.cursor)
    found.cursor = {} if attempt.spec.repeat else records
    return found


def read_file(attempt: Attempt, path: Path) -> tuple[bytes, bool]:
    """Its content, and whether its writer seems to have finished."""
    attempt.allowed.path(path)
    try:
        status = path.stat()
        if not path.is_file():
            raise PollError(f"{path} is not a file")
        if status.st_size > _LARGEST:
            raise PollError(f"{path} is past the limit of {_LARGEST >> 20} MiB")
        content = path.read_bytes()
        time.sleep(min(_QUIET_SECONDS, max(0, status.st_mtime + _QUIET_SECONDS - time.time())))
        after = path.stat()
    except OSError as error:
        raise PollError(f"cannot read {path}: {error.strerror}") from None
    return content, (after.st_mtime_ns, after.st_size) == (status.st_mtime_ns, len(content))


def _matches(attempt: Attempt, pattern: Path) -> list[Path]:
    """Hidden files, and Office's lock files, are not data."""
    attempt.allowed.path(pattern.parent)
    try:
        paths = sorted(pattern.parent.iterdir())
    except OSError as error:
        raise PollError(f"cannot read {pattern.parent}: {error.strerror}") from None
    paths = [it for it in paths if fnmatchcase(it.name, pattern.name) and it.name[0] not in ".~"]
    if len(paths) > _MOST_FILES:
        raise PollError(f"more than {_MOST_FILES:,} files match {pattern}; move old ones away")
    return [path for path in paths if path.is_file()]


def _while_written(
    attempt: Attempt, content: bytes, name: str, old: dict[str, Json], room: int
) -> Observe:
    """A log never rests, so whole lines that were added are taken. Anything else waits."""
    unchanged = Observe([], [], cursor=old)
    try:
        rows = new_rows(attempt, content[: content.rfind(b"\n") + 1], name, old, room=room)
    except InputError:
        return unchanged
    count, had = (record.get("rows", [0])[0] for record in (rows.cursor, old))
    return rows if count == had + len(rows.items) and rows.items else unchanged
