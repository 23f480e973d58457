"""How much one request may grow by being split."""

from dataclasses import dataclass

from volition_contracts.limits import REQUEST_SPLIT_BYTES
from volition_shared.ingest.observations.payloads import ObservationError

ITEM_BYTES = 256
"""What an item of a `split` counts for, besides what it holds."""


@dataclass(slots=True)
class SplitBudget:
    left: int = REQUEST_SPLIT_BYTES

    def spend(self, size: int) -> None:
        """What a rejected observation spent stays spent, which bounds the work as well."""
        self.left -= size
        if self.left < 0:
            limit = f"the limit of {REQUEST_SPLIT_BYTES // 2**20} MiB"
            raise ObservationError("too_large", f"`split` makes more of its request than {limit}")
