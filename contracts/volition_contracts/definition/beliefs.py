"""The `beliefs` section."""

from typing import Annotated, Literal, Self, TypeAlias

from pydantic import BeforeValidator, Field, model_validator

from volition_contracts.definition.fields import Expression, Period, Spec
from volition_contracts.names import Category, Json

BeliefType: TypeAlias = Literal["number", "text", "bool", "time", "set", "json"]
_ONLY_FOR_FACTS = ("decay", "half_life", "expires", "min_confidence", "aliases")


class BeliefSpec(Spec):
    """How one `kind.predicate` is typed, revised and forgotten."""

    description: str | None = None
    type: BeliefType | None = None
    """Text is converted to this type. Without it, values are kept as they come."""
    revise: Literal["latest", "evidence"] = "latest"
    tolerance: float = Field(default=0, ge=0)
    """Numbers this close agree."""
    decay: float | None = Field(default=None, ge=0)
    """Confidence lost a day. By default it depends on trust."""
    half_life: Period | None = None
    expires: Period | None = None
    """The belief is unknown from this age."""
    min_confidence: float | None = Field(default=None, ge=0, le=1)
    derive: Expression | None = None
    """An expression in place of facts."""
    each: str | None = None
    """Derive it for each entity of this kind."""
    ref: str | None = None
    """The value is the key of an entity of this kind."""
    aliases: dict[str, Json] = Field(default_factory=dict)
    """Other spellings, each with the value that it stands for."""
    category: Category = "state"
    importance: float = Field(default=0.5, ge=0, le=1)
    publish: bool = False
    """Publish its changes as `belief.changed`."""

    @model_validator(mode="after")
    def _options_agree(self) -> Self:
        if self.decay is not None and self.half_life is not None:
            raise ValueError("give `decay` or `half_life`, not both")
        if self.each is not None and self.derive is None:
            raise ValueError("`each` is only for a belief with `derive`")
        if self.derive is not None:
            given = [name for name in _ONLY_FOR_FACTS if getattr(self, name) not in (None, {})]
            if self.revise != "latest":
                given.append("revise")
            if given:
                raise ValueError(f"`{given[0]}` is not for a derived belief; set it on its inputs")
        return self


def _type_alone(value: object) -> object:
    return {"type": value} if isinstance(value, str) else value


DeclaredBelief: TypeAlias = Annotated[
    BeliefSpec, BeforeValidator(_type_alone, json_schema_input_type=BeliefType | BeliefSpec)
]
