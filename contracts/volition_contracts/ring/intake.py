"""What the intake holds, and perception reads."""

from dataclasses import dataclass
from typing import Annotated, Literal, TypeAlias

from pydantic import Field

from volition_contracts.names import Json
from volition_contracts.ring.commands import Command
from volition_contracts.ring.feedback import Feedback
from volition_contracts.ring.lessons import Lesson


@dataclass(slots=True)
class Published:
    """A message just as somebody published it, on an `obs` or a `result` subject."""

    channel: Literal["obs", "result"]
    payload: bytes


@dataclass(slots=True)
class Observe:
    """Observations, not yet validated, that are received in one instant."""

    items: list[Json]
    origins: list[str] | None = None
    """Where each item came from, such as `deals.csv:17`, for when it is rejected."""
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
    kind: Literal["observe"] = "observe"


Body: TypeAlias = Observe | Command | Feedback | Lesson


@dataclass(slots=True)
class Letter:
    """Something for one agent, on its way to the intake."""

    tenant: str
    agent: str
    body: Annotated[Body, Field(discriminator="kind")]
