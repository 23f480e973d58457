"""How much an agent holds, and how far it has got with an import."""

from datetime import datetime

from pydantic import BaseModel, ConfigDict


class _View(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class ImportProgress(_View):
    """A large request that perception is taking in."""

    rows: int
    taken: int


class UsagePart(_View):
    part: str
    """`inputs`, `history`, `decisions`, `records` (the other logs) or `state`."""
    entries: int
    bytes: int
    bytes_a_day: int
    """What it has gained in the last day, before retention. A younger agent's is scaled up."""
    oldest: datetime | None


class Usage(_View):
    """Sizes are those of the documents, without the database's indexes or its own compression."""

    agent: str
    bytes: int
    bytes_a_day: int
    parts: list[UsagePart]
    upgrading: int
    """How many inputs and entries of history are still plain documents, and not in blocks."""
