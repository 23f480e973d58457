"""Recorded input, as the lines of a replay file."""

from volition_contracts.names import Json
from volition_shared.clock import to_iso
from volition_shared.records import InputRecord


def exported(record: InputRecord) -> dict[str, Json] | None:
    """`None` for what a replay makes again by itself."""
    received = {"received": to_iso(record.at)}
    match record.kind:
        case "observation" if isinstance(record.body, dict):
            return record.body | received
        case "command":
            return {"command": record.body} | received
    return None
