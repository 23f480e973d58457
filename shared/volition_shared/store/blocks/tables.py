"""The logs that are kept in blocks, and their documents as rows."""

from collections.abc import Callable
from operator import itemgetter
from typing import NamedTuple, TypeAlias

import msgspec

from volition_contracts.names import Json, Micros
from volition_contracts.ring.records import SEPARATOR, input_id, sortable, sortable_time

Row: TypeAlias = tuple[str, Micros, int, Micros, int, bytes]
"""Its series, time and number, by which rows sort as their keys do; when it was recorded; the
number of its cause; and the rest of its document, as one line of JSON."""
AT = itemgetter(3)

LONGEST_ROW = 1024 * 1024
_INPUT_PREFIX = input_id(0).rstrip("0")
_INPUT_FIELDS = ("kind", "body", "because", "sender", "sent", "sequel")
_FACT_FIELDS = ("value", "effect", "confidence", "trust")
_of_input, _of_fact = itemgetter(*_INPUT_FIELDS), itemgetter(*_FACT_FIELDS)
_encode, _decode = msgspec.json.encode, msgspec.json.decode


class Table(NamedTuple):
    collection: str
    row: Callable[[str, dict[str, Json]], Row | None]
    """Of a key and a document. `None` for one that would not come back as it is."""
    key: Callable[[Row], str]
    doc: Callable[[Row], dict[str, Json]]

    @property
    def blocks(self) -> str:
        return f"{self.collection}_blocks"


def _line(values: list[Json]) -> bytes:
    text = _encode(values)
    if len(text) > LONGEST_ROW or _decode(text) != values:
        raise ValueError("JSON cannot hold it")
    return text


def _number_of(id_: str) -> int:
    if input_id(number := int(id_[3:])) != id_ or not 0 <= number < 10**12:
        raise ValueError("it is no input's id")
    return number


_UNFIT = (KeyError, TypeError, ValueError, RecursionError)


def _input_row(key: str, doc: dict[str, Json]) -> Row | None:
    try:
        if len(doc) == 8 and doc["id"] == key and type(at := doc["at"]) is int:
            return _INPUT_PREFIX, 0, _number_of(key), at, 0, _line([*_of_input(doc)])
    except _UNFIT:
        pass
    return None


def _input_doc(row: Row) -> dict[str, Json]:
    rest = zip(_INPUT_FIELDS, _decode(row[5]), strict=True)
    return {"id": input_id(row[2]), "at": row[3], **dict(rest)}


def _fact_row(key: str, doc: dict[str, Json]) -> Row | None:
    try:
        rest = [*_of_fact(doc)] if len(doc) == 9 else [*_of_fact(doc), doc["inputs"]]
        series = f"{doc['subject']}{SEPARATOR}{doc['predicate']}{SEPARATOR}"
        time, at = doc["time"], doc["at"]
        row = series, time, int(key[-12:]), at, _number_of(doc["cause"]), _line(rest)
        named = series.count(SEPARATOR) == 2 and series.encode() and _fact_key(row) == key
    except _UNFIT:
        return None
    return row if named and len(doc) <= 10 and type(time) is type(at) is int else None


def _fact_key(row: Row) -> str:
    return f"{row[0]}{sortable_time(row[1])}{SEPARATOR}{sortable(row[2])}"


def _fact_doc(row: Row) -> dict[str, Json]:
    subject, predicate, _ = row[0].split(SEPARATOR)
    doc = {"subject": subject, "predicate": predicate, "at": row[3], "time": row[1]}
    doc.update(zip((*_FACT_FIELDS, "inputs"), _decode(row[5]), strict=False))
    doc["cause"] = input_id(row[4])
    return doc


TABLES = {
    "inputs": Table("inputs", _input_row, lambda row: input_id(row[2]), _input_doc),
    "history": Table("history", _fact_row, _fact_key, _fact_doc),
}
