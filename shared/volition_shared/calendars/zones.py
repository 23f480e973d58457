"""Gives each of a calendar's time zones a name that means one thing.

The parser keeps custom zones in a cache for the whole process, by name. Outlook gives different
zones the same name, so one calendar would otherwise shift another's times.
"""

import hashlib
import re
from datetime import datetime, timedelta
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from icalendar.timezone.windows_to_olson import WINDOWS_TO_OLSON

_DEFINITION = re.compile(r"^BEGIN:VTIMEZONE\n.*?^END:VTIMEZONE\n", re.M | re.S | re.I)
_NAME = re.compile(r"^TZID[^:\n]*:(.*)$", re.M | re.I)
_USE = re.compile(
    r"^((?:DTSTART|DTEND|EXDATE|RDATE|RECURRENCE-ID)(?:;[^:;\n]+)*?;TZID=)"
    r'"?([^"\n]+?)"?((?:;[A-Z-]+=[^:;\n]+)*:\d{8}[^"\n]*)"?$',
    re.M | re.I,
)
_DISPLAYED = re.compile(r"\((?:UTC|GMT)(?:([+-])(\d\d)[:.](\d\d))?\) ?(.*)")
UNKNOWN = "X-UNKNOWN-ZONE"
"""The property that marks an event whose zone could not be found."""


def settle_zones(text: str) -> str:
    """`text` is unfolded, with plain line ends."""
    custom: dict[str, str] = {}
    definitions = []
    for definition in _DEFINITION.findall(text):
        named = _NAME.search(definition)
        name = re.sub(r"\\(.)", r"\1", named[1]).strip('" ') if named else ""
        if name and _standard(name) is None:
            custom[name] = f"Custom-{hashlib.sha256(definition.encode()).hexdigest()[:16]}"
            definitions.append(_NAME.sub(f"TZID:{custom[name]}", definition))

    def rename(use: re.Match[str]) -> str:
        name = use[2].strip()
        if known := _standard(name) or custom.get(name) or _displayed(name):
            return f"{use[1]}{known}{use[3]}"
        return f"{use[1]}UTC{use[3]}\n{UNKNOWN}:{name}"

    head, _, rest = _USE.sub(rename, _DEFINITION.sub("", text)).partition("\n")
    return f"{head}\n{''.join(definitions)}{rest}"


@cache
def _zones() -> dict[str, str]:
    return {name.lower(): name for name in sorted(available_timezones())}


def _standard(name: str) -> str | None:
    """An IANA or Windows name, which some programs put behind a path of their own."""
    parts = name.lower().split("/")
    tails = ("/".join(parts[start:]) for start in range(len(parts)))
    found = next((_zones()[tail] for tail in tails if tail in _zones()), None)
    return found or WINDOWS_TO_OLSON.get(name)


def _displayed(name: str) -> str | None:
    """A name from the Windows menu, such as `(UTC+10:00) Canberra, Melbourne, Sydney`."""
    found = _DISPLAYED.fullmatch(name)
    if found is None:
        return None
    sign, hours, minutes, places = found.groups()
    offset = timedelta(hours=int(hours or 0), minutes=int(minutes or 0))
    region = re.sub(r"(?: Time)?(?: \(.*\))?$", "", places, count=1)
    cities = {city.strip().replace(" ", "_").lower() for city in re.split("[,:]", places)}
    candidates = [
        "UTC" if region == "Coordinated Universal" else None,
        WINDOWS_TO_OLSON.get(f"{region} Standard Time"),
        *(zone for key, zone in _zones().items() if key.rpartition("/")[2] in cities),
    ]
    wanted = -offset if sign == "-" else offset
    return next((zone for zone in candidates if zone and wanted in _offsets(zone)), None)


def _offsets(name: str) -> list[timedelta | None]:
    return [datetime(2024, month, 1, tzinfo=ZoneInfo(name)).utcoffset() for month in (1, 7)]
