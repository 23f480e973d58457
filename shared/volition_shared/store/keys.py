"""Any text as a key that a database can hold. Order and prefixes are kept."""

import re
from functools import lru_cache, partial

from volition_shared.store.protocol import Lane

_UNFIT_IN_KEY = re.compile("[\x00\x01\ud7ff-\udfff]")
_UNFIT_IN_NAME = re.compile("[\x00-!\ud7ff-\udfff]")
_ESCAPED_IN_KEY = re.compile("([\x01\ud7ff])(.)")
_ESCAPED_IN_NAME = re.compile("([!\ud7ff])(.)")
_LAST = 0x10FFFF


def _escape(low_mark: str, found: re.Match[str]) -> str:
    character = found[0]
    if character < "\ud7ff":
        return low_mark + chr(ord(character) + 0x30)
    return "\ud7ff" + chr(ord(character) - 0xD7FF + 0x100)


def _unescape(found: re.Match[str]) -> str:
    return chr(ord(found[2]) + (0xD7FF - 0x100 if found[1] == "\ud7ff" else -0x30))


@lru_cache(maxsize=4096)
def scope(*names: str) -> str:
    """What the ids under these names start with. A space sorts below all that a name can hold."""
    return "".join([_UNFIT_IN_NAME.sub(partial(_escape, "!"), name) + " " for name in names])


def id_in(scope: str, key: str) -> str:
    if ("\x00" in key or "\x01" in key or not key.isascii()) and _UNFIT_IN_KEY.search(key):
        key = _UNFIT_IN_KEY.sub(partial(_escape, "\x01"), key)
    return scope + key


def make_id(outer: str, inner: str, key: str) -> str:
    """Of tenant, agent and key for a document; of space, tenant and key for a register."""
    return id_in(scope(outer, inner), key)


def split_id(text: str) -> tuple[str, str, str]:
    outer, inner, key = text.split(" ", 2)
    if "!" not in text and "\x01" not in text and "\ud7ff" not in text:
        return outer, inner, key
    return (
        _ESCAPED_IN_NAME.sub(_unescape, outer),
        _ESCAPED_IN_NAME.sub(_unescape, inner),
        _ESCAPED_IN_KEY.sub(_unescape, key),
    )


def starting_with(prefix: str) -> tuple[str, str]:
    """The ids from the first up to, and without, the second. `prefix` starts with a scope."""
    stem = prefix.rstrip(chr(_LAST))
    return prefix, stem[:-1] + chr(ord(stem[-1]) + 1)


def search_range(
    tenant: str, agent: str | None, prefix: str, after: tuple[str, str] | None, reverse: bool
) -> tuple[str, str]:
    """The ids that `find` looks at. Across agents, the caller still has to test the prefix."""
    low, high = starting_with(scope(tenant) if agent is None else make_id(tenant, agent, prefix))
    if after is None:
        return low, high
    edge = make_id(tenant, *after)
    return (low, min(high, edge)) if reverse else (max(low, edge + "\x01"), high)


def lane_id(lane: Lane) -> str:
    return f"{lane.service}/{lane.partition}"


def parse_lane(text: str) -> Lane:
    service, _, partition = text.rpartition("/")
    return Lane(service, int(partition))
