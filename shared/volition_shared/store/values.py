"""Any value as one that both BSON and SQLite's JSON can hold, and back.

Only the part that does not fit changes, into `{"_as": kind, "_is": content}`, so the rest of its
document stays readable.
"""

import json
import math
import re
from collections.abc import Iterable
from datetime import date, datetime
from decimal import Decimal

from volition_contracts.names import Json

_DEEPEST = 64
"""MongoDB refuses more than 100 levels."""
_SURROGATE = re.compile("[\ud800-\udfff]")


def pack_briefly(doc: dict[str, Json]) -> Json:
    """For a document that is encoded at once. Most need no change, and so no copy."""
    return doc if _plain_keys(doc) and _fit(doc.values(), 1) else pack(doc)


def _fit(values: Iterable[Json], depth: int) -> bool:
    for value in values:
        kind = type(value)
        if kind is str:
            if value.isascii() or not _SURROGATE.search(value):
                continue
        elif kind is int:
            if -(2**63) <= value < 2**63:
                continue
        elif kind is float:
            if math.isfinite(value):
                continue
        elif value is None or kind is bool:
            continue
        elif kind is dict:
            if depth < _DEEPEST and _plain_keys(value) and _fit(value.values(), depth + 1):
                continue
        elif kind is list and depth < _DEEPEST and _fit(value, depth + 1):
            continue
        return False
    return True


def pack(value: Json, depth: int = 0) -> Json:
    """A copy that shares nothing with `value`."""
    kind = type(value)
    if kind is str:
        if value.isascii() or not _SURROGATE.search(value):
            return value
        return _tagged("text", value.encode("unicode_escape").decode())
    if kind is int:
        # `str` refuses an integer of more than 4,300 digits.
        return value if -(2**63) <= value < 2**63 else _tagged("integer", str(Decimal(value)))
    if value is None or kind is bool:
        return value
    if kind is float:
        return value if math.isfinite(value) else _tagged("float", repr(value))
    if kind is not dict and kind is not list:
        return _pack_rare(value, depth)
    if depth >= _DEEPEST:
        return _tagged("json", json.dumps(pack(value)))
    depth += 1
    if kind is list:
        return [pack(item, depth) for item in value]
    if not _plain_keys(value):
        pairs = [[pack(key), pack(item, depth + 2)] for key, item in value.items()]
        return _tagged("pairs", pairs)
    return {
        key: item if type(item) is str and item.isascii() else pack(item, depth)
        for key, item in value.items()
    }


def _plain_keys(mapping: dict[str, Json]) -> bool:
    try:
        keys = "".join(mapping)
    except TypeError:
        return False
    if "$" in keys or "\x00" in keys or "_as" in mapping:
        return False
    return keys.isascii() or not _SURROGATE.search(keys)


def _pack_rare(value: object, depth: int) -> Json:
    match value:
        case datetime():
            return _tagged("time", value.isoformat())
        case date():
            return _tagged("date", value.isoformat())
        case Decimal():
            return _tagged("decimal", str(value))
        case str():
            return pack(str.__str__(value))
        case int():
            return pack(int(value))
        case float():
            return pack(float(value))
        case list() | tuple():
            return pack(list(value), depth)
        case dict():
            return pack(dict(value), depth)
    raise TypeError(f"a value of type {type(value).__name__} cannot be stored")


def _tagged(kind: str, content: Json) -> Json:
    return {"_as": kind, "_is": content}


def unpack(value: Json) -> Json:
    kind = type(value)
    if kind is dict:
        if "_as" in value:
            return _untag(value["_as"], value["_is"])
        return {key: item if type(item) is str else unpack(item) for key, item in value.items()}
    if kind is list:
        return [unpack(item) for item in value]
    # BSON gives a subclass for integers of 64 bits.
    return int(value) if kind is not bool and isinstance(value, int) else value


def _untag(kind: str, content: Json) -> Json:
    match kind:
        case "text":
            return content.encode().decode("unicode_escape")
        case "integer":
            return int(Decimal(content))
        case "float":
            return float(content)
        case "json":
            return unpack(json.loads(content))
        case "pairs":
            return {unpack(key): unpack(item) for key, item in content}
        case "time":
            return datetime.fromisoformat(content)
        case "date":
            return date.fromisoformat(content)
        case "decimal":
            return Decimal(content)
    raise ValueError(f"a stored value is of the unknown kind {kind!r}")


def field_name(name: str) -> str:
    """A top-level field to test or to count by. It becomes part of a query."""
    if not re.fullmatch("[A-Za-z][A-Za-z0-9_]*", name):
        raise ValueError(f"{name!r} is not the name of a field")
    return name
