"""The SQLite file: its tables, its lock, and connections that work off the event loop."""

import asyncio
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypeVar

from volition_shared.store.format import steps_after
from volition_shared.store.protocol import StoreRefusedError, StoreUnavailableError
from volition_shared.store.sqlite.damage import advice, examine, holds_nothing, is_damage
from volition_shared.store.sqlite.mark import BEING_MADE, make_mark, progress, start_counting

FILE_NAME = "volition.db"
_BUSY_SECONDS = 8

T = TypeVar("T")


def field(name: str) -> str:
    """SQL for a field as JSON text, in which `true` is not `1`. Only two paths or more give it."""
    return f"json_extract(doc, '$.{name}', '$.{name}')"


def _create(db: sqlite3.Connection) -> None:
    for statement in (
        "CREATE TABLE journal (lane TEXT, number INTEGER, entry BLOB, UNIQUE (lane, number))",
        """CREATE TABLE lanes (
            lane TEXT PRIMARY KEY, number INTEGER, note BLOB, floor INTEGER NOT NULL DEFAULT 0
        )""",
        """CREATE TABLE documents (
            collection TEXT, id TEXT, lane TEXT, number INTEGER, log INTEGER, doc TEXT
        )""",
        "CREATE UNIQUE INDEX documents_by_key ON documents (collection, id)",
        f"""CREATE INDEX decisions_by_id ON documents ({field("id")}, id)
            WHERE collection = 'decisions'""",
        "CREATE TABLE registers (id TEXT PRIMARY KEY, version INTEGER, expires INTEGER, doc TEXT)",
        "CREATE INDEX registers_by_expiry ON registers (expires) WHERE expires IS NOT NULL",
    ):
        db.execute(statement)


def _to_format_2(db: sqlite3.Connection) -> None:
    """Otherwise it adds collections, and fields that have defaults. Lanes make the blocks."""
    db.execute(
        f"""CREATE INDEX IF NOT EXISTS decisions_by_subject ON documents ({field("subject")}, id)
        WHERE collection = 'decisions'"""
    )


MIGRATIONS: list[Callable[[sqlite3.Connection], None]] = [_create, _to_format_2]
"""Those that a file needs run in one transaction, with the change of its format."""


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield


def connect(path: Path) -> sqlite3.Connection:
    db = sqlite3.connect(path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False)
    try:
        db.execute("PRAGMA synchronous = FULL")
        db.execute("PRAGMA cache_size = -8000")
        db.execute("PRAGMA journal_size_limit = 67108864")
    except BaseException:
        db.close()
        raise
    return db


def _lock(folder: Path) -> sqlite3.Connection:
    """SQLite's own lock, which works on every system and ends with its process."""
    holder = sqlite3.connect(
        folder / "volition.lock", timeout=1, isolation_level=None, check_same_thread=False
    )
    try:
        holder.execute("PRAGMA journal_mode = MEMORY")
        holder.execute("BEGIN EXCLUSIVE")
    except sqlite3.OperationalError as error:
        holder.close()
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        raise StoreRefusedError(
            f"another Volition is running on {folder}; stop it, or give --data another folder"
        ) from None
    return holder


def _format(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def _use_write_ahead_log(db: sqlite3.Connection) -> None:
    # SQLite does not wait for this lock, which two processes may want as they make a new file.
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            db.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def prepare(folder: Path, exclusive: bool, up_to: int | None) -> sqlite3.Connection | None:
    """Make, check or upgrade the file. Gives what holds the folder's lock, if that was needed."""
    path, lock, steps = folder / FILE_NAME, None, MIGRATIONS[:up_to]
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = _lock(folder) if exclusive else None
        restoring = up_to is not None
        made = not (restoring and holds_nothing(path)) and examine(path, len(steps), _BUSY_SECONDS)
        if not made:
            make_mark(folder, BEING_MADE)
        with closing(connect(path)) as db:
            if steps_after(found := _format(db), steps, str(path)):
                if found and not lock:
                    # An older release may still be running on it.
                    _lock(folder).close()
                _use_write_ahead_log(db)
                with transaction(db):
                    for version, step in steps_after(_format(db), steps, str(path)):
                        step(db)
                        db.execute(f"PRAGMA user_version = {version}")
            if not progress(db):
                with transaction(db):
                    start_counting(db)
            # A command may run as another user, whose mark the runtime could not write.
            if exclusive or not made:
                make_mark(folder, progress(db))
    except BaseException as error:
        if lock:
            lock.close()
        if isinstance(error, OSError | sqlite3.Error):
            reason = getattr(error, "strerror", None) or error
            raise StoreRefusedError(f"cannot keep data in {path}: {reason}") from error
        raise
    return lock


class Session:
    """A connection and the one thread that uses it.

    SQLite gives up Python's lock at every row, and a busy event loop takes milliseconds to hand
    it back. So callers move many rows as one JSON value, in one statement.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._db: sqlite3.Connection | None = None
        self._thread = ThreadPoolExecutor(1, "sqlite")
        self._closed = False
        self.damage: str | None = None
        """What to tell the operator, once SQLite has come upon a damaged page."""

    async def run(self, work: Callable[[sqlite3.Connection], T]) -> T:
        self._check_open()
        return await asyncio.get_running_loop().run_in_executor(self._thread, self._do, work)

    def _check_open(self) -> None:
        if self._closed:
            raise StoreUnavailableError(f"{self._path} has been closed")

    def _do(self, work: Callable[[sqlite3.Connection], T]) -> T:
        try:
            self._db = self._db or connect(self._path)
            return work(self._db)
        except sqlite3.DatabaseError as error:
            if is_damage(error):
                self.damage = advice(self._path, error)
                raise StoreUnavailableError(self.damage) from error
            raise StoreUnavailableError(f"{self._path}: {error}") from error

    async def rows(self, sql: str, values: Sequence[object] = ()) -> list[Any]:
        return await self.run(lambda db: db.execute(sql, values).fetchall())

    def row(self, sql: str, values: Sequence[object]) -> Any:
        """A look-up by key, in the caller's thread: waking another costs more than the look-up.

        Under a write-ahead log a reader waits for no writer. Use the session for nothing else.
        """
        self._check_open()
        found = self._do(lambda db: db.execute(sql, values).fetchall())
        return found[0] if found else None

    async def change(self, sql: str, values: Sequence[object] = ()) -> int:
        """Commits, and gives the number of rows changed."""
        return await self.run(lambda db: db.execute(sql, values).rowcount)

    def _disconnect(self) -> None:
        if self._db:
            self._db.close()

    async def close(self) -> None:
        if not self._closed:
            self._closed = True
            closed = self._thread.submit(self._disconnect)
            self._thread.shutdown(wait=False)
            await asyncio.shield(asyncio.wrap_future(closed))
