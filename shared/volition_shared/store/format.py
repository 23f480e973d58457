"""The version of what is stored: the layout, the documents and the journal's entries.

To change any of them, raise `FORMAT` and add one step to the `MIGRATIONS` of each store.
"""

from collections.abc import Sequence
from typing import TypeVar

from volition_shared.store.protocol import StoreRefusedError

FORMAT = 2
RESTORING = ("restores", "*", "unfinished")
"""The register that exists from the start of a restore to its end."""
REPARTITIONING = ("layout", "", "unfinished")
"""The same for a change of the number of partitions. It holds all that is still to be done."""

Step = TypeVar("Step")


class NewerFormatError(StoreRefusedError):
    pass


def refuse_newer(found: int, known: int, place: str) -> None:
    if found > known:
        raise NewerFormatError(
            f"{place} was written by a newer Volition, in format {found}, and this one reads up to "
            f"format {known}. Upgrade Volition, or restore a backup from before the upgrade."
        )


def steps_after(found: int, steps: Sequence[Step], place: str) -> list[tuple[int, Step]]:
    """The steps that a store still needs, each with the format it gives. An empty one is at 0."""
    refuse_newer(found, len(steps), place)
    return list(enumerate(steps, start=1))[found:]
