"""The values of expressions: JSON's, times, and unknown. Durations are numbers of seconds."""

import json
import math
from datetime import UTC, date, datetime, tzinfo
from enum import Enum
from typing import Any, Final

from volition_contracts.limits import OBSERVATION_BYTES, OBSERVATION_DEPTH
from volition_contracts.names import Json

LARGEST = 4 * OBSERVATION_BYTES
"""The most characters and members that a value may hold."""


class _Unknown(Enum):
    UNKNOWN = "unknown"

    def __repr__(self) -> str:
        return "unknown"


UNKNOWN: Final = _Unknown.UNKNOWN


class FaultError(Exception):
    """An expression cannot be evaluated. It counts as unknown, and is reported."""


class CostError(Exception):
    """An evaluation has used up its operations. Unlike a fault, it ends the whole expression."""


FAULTS = (FaultError, ArithmeticError, TypeError, ValueError, RecursionError)


def kind_of(subject: str) -> str:
    return subject.partition(":")[0]


def key_of(subject: str) -> str:
    return subject.partition(":")[2]


def describe(value: Any) -> str:
    """A value in a few words, for a fault's message."""
    names = {str: "the text", bool: "the bool", list: "the list", dict: "the mapping"}
    text = repr(value) if isinstance(value, str) else as_text(value)
    shown = text if len(text) <= 40 else f"{text[:37]}..."
    return f"{names[type(value)]} {shown}" if type(value) in names else shown


def as_time(value: Any, zone: tzinfo = UTC) -> datetime:
    if isinstance(value, str):
        try:
            value = datetime.fromisoformat(value)
        except ValueError:
            raise FaultError(f"{describe(value)} is not a time") from None
    if not isinstance(value, datetime):
        raise FaultError(f"{describe(value)} is not a time")
    return value if value.tzinfo else value.replace(tzinfo=zone).astimezone(UTC)


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if value is UNKNOWN or value is None:
        return "unknown"
    if isinstance(value, float):
        return f"{value:.15g}"
    plain = as_json(value)
    return plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)


def as_json(value: Any) -> Json:
    """A copy that JSON can hold: times become text, and unknown members become null."""
    if type(value) is str and len(value) < LARGEST and value.isascii():
        return value
    room = LARGEST

    def copy(item: Any, depth: int) -> Json:
        nonlocal room
        room -= len(item) + 1 if isinstance(item, str) else 1
        if room < 0 or depth > 2 * OBSERVATION_DEPTH:
            raise FaultError(f"the result is past the limit of {LARGEST:,} characters, or too deep")
        if item is UNKNOWN or item is None:
            return None
        if isinstance(item, str):
            return item if item.isascii() else item.encode(errors="replace").decode()
        if isinstance(item, int | float):
            return finite(item)
        if isinstance(item, datetime):
            return as_time(item).astimezone(UTC).isoformat().replace("+00:00", "Z")
        if isinstance(item, date):
            return item.isoformat()
        if isinstance(item, list | tuple):
            return [copy(member, depth + 1) for member in item]
        if isinstance(item, dict):
            return {as_text(copy(k, depth + 1)): copy(v, depth + 1) for k, v in item.items()}
        raise FaultError(f"a {type(item).__name__} is not a value that JSON can hold")

    return copy(value, 0)


def finite(number: float) -> float:
    if abs(number) > 1e308 or math.isnan(number):
        raise FaultError("the result is not a finite number")
    return number
