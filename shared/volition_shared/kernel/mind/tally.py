"""How many of an agent's documents have each status, so that nobody has to count them."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from volition_contracts.names import Json


class Tally:
    """Of one collection."""

    __slots__ = ("_values", "counts")

    def __init__(self, docs: Mapping[str, Mapping[str, Json]]) -> None:
        self._values = {key: doc["status"] for key, doc in docs.items()}
        self.counts = Counter(self._values.values())

    def note(self, key: str, record: Any) -> None:
        """A record that is being stored, or `None` for one that is being deleted."""
        if (old := self._values.pop(key, None)) is not None:
            self.counts[old] -= 1
        if record is not None:
            self._values[key] = new = record.status
            self.counts[new] += 1
