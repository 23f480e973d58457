"""The two logs that every reading adds to, as rows: a core makes those, and a store packs them.

A row stands for one document. A core hands over all of an agent's new rows as one `Write`, with no
key, and falls back on a plain document for what no row can hold.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from operator import itemgetter
from typing import NamedTuple, TypeAlias

import msgspec

from volition_contracts.names import Json, Micros
from volition_contracts.ring.records import SEPARATOR, input_id, sortable, sortable_time
from volition_shared.kernel.protocol import Write

Row: TypeAlias = tuple[str, Micros, int, Micros, int, str]
"""Its series, time and number, by which rows sort as their keys do; when it was recorded; the
number of its cause; and the rest of its document, as one line of JSON."""
AT = itemgetter(3)

LONGEST_ROW = 1024 * 1024
INPUTS_SERIES = input_id(0).rstrip("0")
INPUT_FIELDS = ("kind", "body", "because", "sender", "sent", "sequel")
FACT_FIELDS = ("value", "effect", "confidence", "trust", "inputs")
"""Those of each log that are in a row's line. Only a derived value has `inputs`."""
UNFIT = (LookupError, TypeError, ValueError, RecursionError)
_encode, _decode = msgspec.json.encode, msgspec.json.decode


class Table(NamedTuple):
    collection: str
    unchecked_row: Callable[[str, dict[str, Json]], Row]
    key: Callable[[Row], str]
    doc: Callable[[Row], dict[str, Json]]

    @property
    def blocks(self) -> str:
        return f"{self.collection}_blocks"

    def row(self, key: str, doc: dict[str, Json]) -> Row | None:
        """`None` for a document that would not come back as it is."""
        with suppress(*UNFIT):
            row = self.unchecked_row(key, doc)
            whole = row[0].encode() and {type(number) for number in row[1:5]} == {int}
            if whole and self.key(row) == key and self.doc(row) == doc:
                return row
        return None

    def write(self, tenant: str, agent: str, row: Row) -> Write:
        return Write(self.collection, tenant, agent, self.key(row), self.doc(row))


def line(values: tuple[Json, ...]) -> str:
    """Raises one of `UNFIT`."""
    if len(text := _encode(values)) > LONGEST_ROW:
        raise ValueError("it is too long for a row")
    return text.decode()


def rows_write(collection: str, tenant: str, agent: str, rows: list[Row]) -> Write:
    return Write(collection, tenant, agent, "", {"rows": rows})


def rows_in(write: Write) -> list[Row] | None:
    """`None` for a plain document. From a journal, each row comes back as a list."""
    if write.key or write.collection not in TABLES or not write.doc:
        return None
    return list(map(tuple, write.doc["rows"]))


def as_documents(writes: Iterable[Write]) -> Iterator[Write]:
    for write in writes:
        if (rows := rows_in(write)) is None:
            yield write
        else:
            yield from (TABLES[write.collection].write(*write[1:3], row) for row in rows)


def _input_row(key: str, doc: dict[str, Json]) -> Row:
    return INPUTS_SERIES, 0, int(key[3:]), doc["at"], 0, line(itemgetter(*INPUT_FIELDS)(doc))


def _input_doc(row: Row) -> dict[str, Json]:
    rest = zip(INPUT_FIELDS, _decode(row[5]), strict=True)
    return {"id": input_id(row[2]), "at": row[3], **dict(rest)}


def _fact_row(key: str, doc: dict[str, Json]) -> Row:
    series = f"{doc['subject']}{SEPARATOR}{doc['predicate']}{SEPARATOR}"
    rest = line(tuple(doc[name] for name in FACT_FIELDS if name in doc))
    return series, doc["time"], int(key[-12:]), doc["at"], int(doc["cause"][3:]), rest


def _fact_key(row: Row) -> str:
    return f"{row[0]}{sortable_time(row[1])}{SEPARATOR}{sortable(row[2])}"


def _fact_doc(row: Row) -> dict[str, Json]:
    subject, predicate, _ = row[0].split(SEPARATOR)
    doc = {"subject": subject, "predicate": predicate, "at": row[3], "time": row[1]}
    doc.update(zip(FACT_FIELDS, _decode(row[5]), strict=False))
    doc["cause"] = input_id(row[4])
    return doc


TABLES = {
    "inputs": Table("inputs", _input_row, lambda row: input_id(row[2]), _input_doc),
    "history": Table("history", _fact_row, _fact_key, _fact_doc),
}
