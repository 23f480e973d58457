"""The `sources` section."""

from typing import Literal

from pydantic import Field

from volition_contracts.definition.fields import Expression, Spec, Texts, Zone
from volition_contracts.names import Json, Trust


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
    timezone: Zone | None = None
    extract: ExtractSpec | None = None
