"""One block: its rows as compressed columns, and its place in a run."""

import secrets
from base64 import b64decode, b64encode
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate
from operator import add, sub
from typing import NamedTuple, Self

import msgspec
import zstandard

from volition_contracts.names import Json, Micros
from volition_contracts.ring.records import SEPARATOR
from volition_shared.kernel.protocol import Write
from volition_shared.kernel.tables import AT, LONGEST_ROW, Row, Table

ROWS = 1_000
"""In a block, at most."""
LAST_RUN = f"settled{SEPARATOR}"
END = "\U0010ffff"
"""It sorts after every key."""


class Block(NamedTuple):
    """A block's key is its run, the key of its last row, and a token that tells it from a twin."""

    key: str
    first: str
    rows_held: int
    oldest: Micros
    newest: Micros
    data: str

    @classmethod
    def read(cls, write: Write) -> Self:
        doc = write.doc or {}
        return cls(write.key, doc["first"], doc["count"], doc["oldest"], doc["newest"], doc["data"])

    @classmethod
    def of(cls, table: Table, run: str, rows: Sequence[Row]) -> Self:
        key = f"{run}{table.key(rows[-1])}{SEPARATOR}{secrets.token_hex(4)}"
        times = list(map(AT, rows))
        return cls(key, table.key(rows[0]), len(rows), min(times), max(times), _packed(rows))

    @property
    def doc(self) -> dict[str, Json]:
        times = {"oldest": self.oldest, "newest": self.newest}
        return {"first": self.first, "count": self.rows_held, **times, "data": self.data}

    @property
    def run(self) -> str:
        return self.key[: self.key.index(SEPARATOR) + 1]

    @property
    def last(self) -> str:
        """No row's key is greater."""
        return self.key[self.key.index(SEPARATOR) + 1 : self.key.rindex(SEPARATOR)]

    def rows(self) -> list[Row]:
        return _unpacked(self.data)

    def shared_rows(self) -> list[Row]:
        """For a reader, who is likely to ask for the next page too, and changes nothing."""
        return _recently_unpacked(self.data)


def level_prefix(level: int) -> str:
    return f"{level:02d}"


def new_run(level: int) -> str:
    """What the keys of its blocks start with. Runs sort by level."""
    return f"{level_prefix(level)}{secrets.token_hex(6)}{SEPARATOR}"


def blocks_of(table: Table, run: str, rows: Sequence[Row]) -> Iterator[Block]:
    """Sorted rows, in as few blocks as the limits allow, of like size."""
    by_size = sum([len(row[5]) for row in rows]) // LONGEST_ROW + 1
    count = min(max(-(-len(rows) // ROWS), by_size), len(rows))
    for place in range(count):
        part = rows[place * len(rows) // count : (place + 1) * len(rows) // count]
        yield from blocks_of(table, run, part) if count > 1 else [Block.of(table, run, part)]


def _packed(rows: Sequence[Row]) -> str:
    series, times, numbers, ats, causes, lines = zip(*rows, strict=True)
    ages = list(map(sub, ats, times))
    steps = [list(map(sub, column, (0, *column))) for column in (times, numbers, ages, causes)]
    text = msgspec.json.encode([series, *steps]) + "\n".join(["", *lines]).encode()
    return b64encode(zstandard.compress(text, 3)).decode()


def _unpacked(data: str) -> list[Row]:
    head, *lines = zstandard.decompress(b64decode(data)).decode().split("\n")
    series, *steps = msgspec.json.decode(head)
    times, numbers, ages, causes = (list(accumulate(column)) for column in steps)
    return list(zip(series, times, numbers, map(add, times, ages), causes, lines, strict=True))


_recently_unpacked = lru_cache(maxsize=48)(_unpacked)
