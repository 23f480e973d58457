"""The `sources` section."""

from typing import Literal

from pydantic import Field

from volition_contracts.definition.fields import (
    SECRET_PATTERN,
    Expression,
    Spec,
    Texts,
    Zone,
)
from volition_contracts.definition.polls import PollSpec
from volition_contracts.names import Json, Trust


class WebhookSpec(Spec):
    """Take only deliveries that their sender has signed."""

    secret: str = Field(pattern=SECRET_PATTERN)
    """The name of the shared secret, which is read from `VOLITION_SECRET_<NAME>`."""
    signature: Literal["github"] = "github"


class ExtractSpec(Spec):
    """Have the model read text. It can write only the listed beliefs, as `inferred`."""

    beliefs: Texts = Field(min_length=1)
    from_: str = Field(alias="from")
    instructions: str | None = None


class SourceSpec(Spec):
    """Maps observations of one type to facts."""

    when: Expression | None = None
    split: Expression | None = None
    """A list; one observation for each `item`."""
    id: Json = None
    time: Json = None
    subject: str | None = None
    facts: dict[str, Json] = Field(default_factory=dict)
    trust: Trust | None = None
    priority: int | str | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    decimal_mark: Literal[".", ","] | None = None
    """Settles whether `1,234` and `1.234` are whole numbers."""
    timezone: Zone | None = None
    extract: ExtractSpec | None = None
    poll: PollSpec | None = None
    webhook: WebhookSpec | None = None
