"""What a service adds to a moment, for the services after it. Nobody changes one once it is out."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from volition_contracts.decision import Decision
from volition_contracts.names import Category, Json, Micros, Trust

Curve: TypeAlias = tuple[float, Micros, float, Micros | None]
"""A confidence, when it was set, its loss a day, and its half-life."""


@dataclass(slots=True)
class Claim:
    """A fact whose value has its declared type and its usual spelling. `None` retracts.

    For a `set`, the value is a list of the members to add, or to take out.
    """

    subject: str
    predicate: str
    value: Json
    confidence: float | None = None
    remove: bool = False


@dataclass(slots=True)
class Observed:
    """An accepted observation, from perception."""

    cause: str
    """The id of its input record."""
    time: Micros
    facts: list[Claim]
    type: str | None = None
    subject: str | None = None
    trust: Trust = "observed"
    priority: int = 5
    data: Json = None
    id: str | None = None
    source: str = ""
    text: str | None = None
    """The prose in it, if any, for episodic memory. The belief service fills it in."""
    kind: Literal["observed"] = "observed"


@dataclass(slots=True)
class Scheduled:
    """A goal's `cron` came due, from perception."""

    goal: str
    cause: str
    kind: Literal["scheduled"] = "scheduled"


@dataclass(slots=True)
class Surprise:
    """How a reading compares with those before it."""

    score: float
    low: float
    high: float
    """The usual range for it."""
    aspect: str
    """What about it was the furthest from the usual."""


@dataclass(slots=True)
class Belief:
    """A belief as it now stands. It is also the stored form."""

    subject: str
    predicate: str
    value: Json
    """`None` once it is retracted."""
    confidence: float
    """As of `rated`; it decays from there."""
    trust: Trust
    time: Micros
    """Of its last supporting fact."""
    rated: Micros
    evidence: list[str]
    """The input ids of the latest supporting observations, newest last."""
    decay: float = 0.0
    half_life: Micros | None = None
    category: Category = "state"
    known: bool = True
    """False once it has expired, fallen below `min_confidence` or been retracted."""
    derived: bool = False
    also: list[Curve] | None = None
    """A derived belief is as weak as its weakest input. These inputs decay at other rates."""
    kind: Literal["belief"] = "belief"
    surprise: Surprise | None = None
    """Of its latest reading, if some `unusual` reads it."""


@dataclass(slots=True)
class Refresh:
    """Beliefs whose changes were withheld, as they stood before this moment. They cause nothing."""

    beliefs: list[Belief]
    kind: Literal["refresh"] = "refresh"


@dataclass(slots=True)
class Reading:
    """One reading of a belief that some `window` reads."""

    subject: str
    predicate: str
    time: Micros
    value: Json
    number: int
    """Orders readings of equal time."""
    kind: Literal["reading"] = "reading"


@dataclass(slots=True)
class Entity:
    """An entity came into being, or all its facts were retracted."""

    subject: str
    exists: bool
    cause: str
    kind: Literal["entity"] = "entity"


@dataclass(slots=True)
class Trail:
    """How plans have led to one another with no wait, so that a loop can be told."""

    goals: int
    """How many have started in a row."""
    at: Micros
    facts: dict[str, str]
    """A digest of the latest value that they gave each belief."""
    mark: str = ""
    """A digest of an earlier state. To come to it again is to go round."""
    kind: Literal["trail"] = "trail"


@dataclass(slots=True)
class GoalStarted:
    """An activation has its place, and needs a plan."""

    activation: str
    goal: str
    subject: str | None
    priority: int
    cause: str
    args: dict[str, Json] = field(default_factory=dict)
    event: Json = None
    parent: str | None = None
    """For a subgoal, the token of the step that waits for it."""
    plan: str | None = None
    """Run just this plan, once."""
    trail: Trail | None = None
    why: str = ""
    """This and the beliefs behind it come only for an agent that may ask a person."""
    grounds: list[Json] = field(default_factory=list)
    rank: float | None = None
    kind: Literal["goal_started"] = "goal_started"


Steering = Literal["suspend", "resume", "go", "restart", "unwanted", "wanted", "priority"]


@dataclass(slots=True)
class GoalSteered:
    """A live activation changed in a way that bears on its plan.

    `go`: a blocked goal has a place again. `restart`: the same, with every plan untried.
    `unwanted`: it is to be let go as soon as no plan is running; `wanted` takes that back.
    """

    activation: str
    change: Steering
    priority: int
    kind: Literal["goal_steered"] = "goal_steered"
    rank: float | None = None


@dataclass(slots=True)
class GoalEnded:
    activation: str
    met: bool
    cause: str
    reason: str | None = None
    parent: str | None = None
    keeps_place: bool = False
    """Its place stays taken until the intention service reports that it is `closed`."""
    kind: Literal["goal_ended"] = "goal_ended"


@dataclass(slots=True)
class Outcome:
    """How an intention ended, for the learning service."""

    intention: str
    goal: str
    plan: str
    subject: str | None
    status: Literal["succeeded", "failed", "dropped"]
    reason: str | None
    context: str
    """The values of the goal's `context` when the plan was chosen, as JSON text."""
    started: Micros
    cause: str
    """The id of the decision that ended it."""
    actions: list[str] = field(default_factory=list)
    improvised: Json = None
    """The plan itself, if it is not one of the definition's."""
    kind: Literal["outcome"] = "outcome"


@dataclass(slots=True)
class Decided:
    """A published decision. It travels on, so that the last service can log them in order."""

    decision: Decision
    kind: Literal["decided"] = "decided"


ServiceEvent: TypeAlias = (
    Observed
    | Scheduled
    | Belief
    | Refresh
    | Reading
    | Entity
    | Trail
    | GoalStarted
    | GoalSteered
    | GoalEnded
    | Outcome
    | Decided
)
