"""The `llm`, `review` and `learning` sections."""

from pydantic import Field

from volition_contracts.definition.fields import Period, Spec, Texts


class BudgetSpec(Spec):
    """What the model may use in a day."""

    calls: int | None = Field(default=None, ge=0)
    tokens: int | None = Field(default=None, ge=0)


class LlmSpec(Spec):
    model: str | None = None
    budget: BudgetSpec = Field(default_factory=BudgetSpec)
    may_use: Texts = Field(default_factory=list)
    """The only actions that the model's plans may run."""
    approve: bool = True
    """Whether what the model proposes waits for approval."""


class ReviewSpec(Spec):
    every: Period = "24h"


class LearningSpec(Spec):
    reflect_every: Period = "24h"
    target: float = Field(default=0.8, ge=0, le=1)
    share: bool = False
