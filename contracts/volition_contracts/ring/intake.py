"""What the intake holds, and perception reads."""

from dataclasses import dataclass, field
from typing import Annotated, Literal, TypeAlias

from pydantic import Field

from volition_contracts.names import Json, Micros
from volition_contracts.ring.commands import Command
from volition_contracts.ring.feedback import Feedback
from volition_contracts.ring.lessons import Lesson
from volition_contracts.ring.tenant import TenantNews, TenantRequest


@dataclass(slots=True)
class Published:
    """A message just as somebody published it, on an `obs` or a `result` subject."""

    channel: Literal["obs", "result"]
    payload: bytes
    stamp: int = 0
    """Set by the host: its place in the intake."""


@dataclass(slots=True)
class Snapshot:
    """The whole list of a source that has `snapshot`. Rows that have not changed need not come."""

    source: str
    subjects: list[str]
    gap: str | None = None
    """Why the list may not be whole. It then retracts nothing."""
    digest: str | None = None
    """Of the files of an import. They are a repeat only if the list before had the same."""


@dataclass(slots=True)
class Observe:
    """Observations, not yet validated, that are received in one instant."""

    items: list[Json]
    """An item that is text is read as JSON."""
    origins: list[str] | None = None
    """Where each item came from, such as `deals.csv:17`, for when it is rejected."""
    unreadable: list[tuple[str, str, str]] = field(default_factory=list)
    """The origin, reason and text of each row that could not be made into an item."""
    digest: str | None = None
    """Of an imported file. A second import with the same digest changes nothing."""
    batch: str | None = None
    """Names a request too large for one message. Its parts wait for the one without `more`."""
    part: int = 0
    more: bool = False
    job: str | None = None
    """The poll that fetched the items. They count only if it is still open, and they end it."""
    cursor: Json = None
    """Where the next poll starts."""
    receipt: str | None = None
    """The key of the `ReceiptRecord` that perception puts in `receipts` once it has read them."""
    stamp: int = 0
    """Set by the host: its place in the intake."""
    files: list[tuple[int, int, str]] = field(default_factory=list)
    """For several imported together: each one's count of items and of `unreadable`, and digest."""
    snapshots: list[Snapshot] = field(default_factory=list)
    """They count after the items."""
    only: dict[int, list[tuple[str, int]]] = field(default_factory=dict)
    """In a replay, by an item's index: the `split` and index of those of its parts that are due."""
    kind: Literal["observe"] = "observe"


@dataclass(slots=True)
class ReceiptRecord:
    """What became of the items of one request."""

    at: Micros
    accepted: int = 0
    repeated: int = 0
    rejected: int = 0
    imported_before: bool = False
    problems: list[dict[str, str | None]] = field(default_factory=list)
    """The `id`, `origin` and `reason` of the first hundred dead letters."""
    files: list[dict[str, Json]] = field(default_factory=list)
    """For several imported together, the `ReceiptRecord` of each."""
    removed: int = 0
    """How many subjects a snapshot took away."""
    warnings: list[str] = field(default_factory=list)


@dataclass(slots=True)
class Confirm:
    """Asks for an empty `ReceiptRecord`, which shows that earlier commands were taken."""

    receipt: str
    kind: Literal["confirm"] = "confirm"


Body: TypeAlias = Observe | Confirm | Command | Feedback | Lesson | TenantRequest | TenantNews


@dataclass(slots=True)
class Letter:
    """Something for one agent, on its way to the intake."""

    tenant: str
    agent: str
    body: Annotated[Body, Field(discriminator="kind")]
