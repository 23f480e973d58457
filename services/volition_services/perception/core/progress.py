"""How far a large request has been taken in. It is stored with each slice."""

from dataclasses import dataclass, field

from volition_contracts.ring.intake import ReceiptRecord
from volition_shared.ingest.mapping.budget import SplitBudget


@dataclass(slots=True)
class FileProgress:
    tally: ReceiptRecord
    faults: list[str] = field(default_factory=list)
    """The places in our own code whose fault has been reported."""
    unannounced: str | None = None
    """The first dead letter with a rejection that has no decision of its own."""


@dataclass(slots=True)
class Progress:
    batch: str
    total: int
    tally: ReceiptRecord
    repeats: list[str]
    """The sources whose snapshot is the same as their last."""
    sizes: list[int]
    """How many subjects each snapshot's source had before."""
    budget: SplitBudget = field(default_factory=SplitBudget)
    parts: int = 0
    taken: int = 0
    files: int = 0
    rows: int = 0
    """These four count what is done: parts, items, files, and those files' unreadable rows."""
    file_start: int = 0
    file: FileProgress | None = None
    strays: int = 0
    open: bool = False
    """The later services have had a moment of it, and wait for the last."""

    def next_file(self, rows: int) -> None:
        self.files += 1
        self.rows += rows
        self.file_start, self.file = self.taken, None
