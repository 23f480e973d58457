"""Records to and from the plain documents that a store holds."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import msgspec
from pydantic import TypeAdapter

from volition_contracts.names import Json
from volition_contracts.ring.events import Belief

T = TypeVar("T")
_adapter: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)


def dump(record: object) -> dict[str, Json]:
    """A copy, which shares nothing with the record."""
    doc: dict[str, Json] = (
        msgspec.to_builtins(record)
        if type(record) is Belief and record.also is None  # There is one for nearly every fact.
        else _adapter(type(record)).serializer.to_python(record, mode="json")
    )
    return doc


def load(kind: type[T], doc: dict[str, Json]) -> T:
    if kind is Belief:  # They are most of what a restart loads, and this is twice as fast.
        try:
            return msgspec.convert(doc, kind, strict=False)
        except msgspec.ValidationError as error:
            raise ValueError(f"a stored belief is damaged: {error}") from error
    record: T = _adapter(kind).validate_python(doc)
    return record
