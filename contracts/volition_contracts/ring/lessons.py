"""What learning and review send round the ring."""

from dataclasses import dataclass
from typing import Literal, TypeAlias


@dataclass(slots=True)
class Posterior:
    """The Beta posterior of a plan's success in one context, for `learned` selection."""

    plan: str
    context: str
    alpha: float
    beta: float
    kind: Literal["posterior"] = "posterior"


Lesson: TypeAlias = Posterior
