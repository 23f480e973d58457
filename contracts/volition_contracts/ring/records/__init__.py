"""The stored documents that the gateway, and operators, read. A log's documents never change.

| Collection                     | Owner      | Key                            | Document          |
|--------------------------------|------------|--------------------------------|-------------------|
| `agents`                       | perception | `agent`                        | `StoredAgent`     |
| log `inputs`                   | perception | its id                         | `InputRecord`     |
| log `dead_letters`             | perception | its id                         | `DeadLetter`      |
| `beliefs`                      | belief     | `join_key(subject, predicate)` | `Belief`          |
| log `history`                  | belief     | the same, time and a number    | `HistoryEntry`    |
| `goals`, log `past_goals`      | goal       | the activation's id            | `GoalRecord`      |
| `intentions`, log of `past_…`  | intention  | the intention's id             | `IntentionRecord` |
| `actions`                      | intention  | the action's key               | `ActionRecord`    |
| `promises`, `breakers`         | intention  | its id; the plan               | `PromiseRecord`…  |
| log `past_actions`             | intention  | the action's key               | `ActionStanding`  |
| log `decisions`                | learning   | `sortable(number)`             | `DecisionRecord`  |
"""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from typing_extensions import TypedDict

from volition_contracts.names import ActionState, Json, Micros, Trust, ValueType
from volition_contracts.ring.events import Trail
from volition_contracts.ring.records.people import GivenAnswer, Inquiry
from volition_contracts.ring.records.thinking import Thinking
from volition_contracts.ring.tenant import Ruling

SEPARATOR = "\x1f"
"""Joins the parts of a key. No subject or predicate holds a control character."""
COUNTS = "counts"
"""The key of the document in `<service>_heads` that counts an agent's beliefs, goals and so on."""
IMPORT = "import"
"""The key in `intake_counts` of the request that is being taken in: its `total`, and `taken`."""
_YEAR_ONE = 62_135_596_800_000_000

Effect: TypeAlias = Literal[
    "new", "agreed", "replaced", "doubted", "late", "retracted", "lapsed", "derived"
]
ListedGoalStatus: TypeAlias = Literal[
    "deferred",
    "active",
    "in_progress",
    "suspended",
    "blocked",
    "held_out",
    "satisfied",
    "completed",
    "abandoned",
    "failed",
]
GoalStatus: TypeAlias = Literal["pending", ListedGoalStatus]
IntentionStatus: TypeAlias = Literal["running", "verifying", "succeeded", "failed", "dropped"]
ActionStatus: TypeAlias = Literal[
    "asking",
    "approval",
    "question",
    "batched",
    "queued",
    "deferred",
    "releasing",
    "running",
    "backoff",
    "unknown",
]


def join_key(*parts: str) -> str:
    return SEPARATOR.join(parts)


def sortable(number: int) -> str:
    """A number as text that sorts as the number does."""
    return f"{number:012d}"


def sortable_time(time: Micros) -> str:
    """The same for a time, also for one before 1970."""
    return f"{time + _YEAR_ONE:018d}"


def input_id(number: int) -> str:
    """The id of an agent's nth input. No decision's id starts like this."""
    return f"in-{number:012d}"


@dataclass(slots=True)
class InputRecord:
    """Something that entered at the intake, and that a decision can name as its cause."""

    id: str
    at: Micros
    kind: Literal["observation", "command", "schedule", "inference"]
    """An `inference` is made inside: by a step, another agent, a model or learning."""
    body: Json
    """An observation as it was sent, or the command's fields."""
    because: list[str] = field(default_factory=list)
    sender: str | None = None
    """The other agent whose decision `because` names, if there is one."""
    sent: dict[str, Json] | None = None
    """The keys that a source changed in `body`, as they were sent."""
    sequel: bool = False
    """A further item of a `split`. The first has the whole payload, in `sent`."""


@dataclass(slots=True)
class DeadLetter:
    id: str
    at: Micros
    reason: str
    payload: str
    """The observation as text, whole, so that it can be mended and sent again."""
    origin: str | None = None


@dataclass(slots=True)
class HistoryEntry:
    """A fact, or another change of a belief, and what came of it."""

    subject: str
    predicate: str
    at: Micros
    time: Micros
    value: Json
    effect: Effect
    confidence: float | None
    trust: Trust
    cause: str


@dataclass(slots=True)
class DerivedEntry(HistoryEntry):
    inputs: list[tuple[str, str, Json]] = field(default_factory=list)
    """The subject, predicate and value of the beliefs that it read."""


@dataclass(slots=True)
class GoalRecord:
    """One activation of a goal."""

    id: str
    goal: str
    subject: str | None
    status: GoalStatus
    """`pending` lasts only until the end of the instant."""
    priority: int
    started: Micros
    at: Micros
    """When its status last changed."""
    number: int
    """Orders activations by age."""
    cause: str
    """The id of the decision that announced it."""
    because: list[str]
    args: dict[str, Json] = field(default_factory=dict)
    event: Json = None
    reason: str | None = None
    deadline: Micros | None = None
    overdue: bool = False
    rank: float | None = None
    current: float | None = None
    target: float | None = None
    baseline: float | None = None
    progress: float | None = None
    parent: str | None = None
    token: str | None = None
    """Of the step that waits for this subgoal."""
    cleanup: bool = False
    askers: dict[str, str] = field(default_factory=dict)
    """Tokens of the steps that delegated it, each with its agent."""
    assigned: bool = False
    plan: str | None = None
    """Set when it stands for one run of one plan."""
    begun: bool = False
    """The intention service knows of it."""
    resume_as: GoalStatus | None = None
    """What a suspended goal goes back to."""
    waking: Literal["go", "restart"] | None = None
    """A blocked goal that could go on, and waits for a place."""
    announced_block: bool = False
    unwanted: str | None = None
    not_before: Micros | None = None
    retry_at: Micros | None = None
    fixed_priority: int | None = None
    """Set by a review."""
    goal_kind: str | None = None
    """`None` for one that ends when a plan finishes."""
    recursive: bool = False
    """An ancestor is the same goal, and holds the place for both."""
    beliefs: list[Json] = field(default_factory=list)
    """Those behind it, until it is announced."""
    trail: Trail | None = None
    """Of the plans that started it, until it has its place."""
    acting: bool = False
    """An action of its own or of a subgoal is under way. Kept up only under a `max_active`."""
    touched: str | None = None
    """The last input to bear on it, in an instant that is not yet whole."""
    provisional: bool = False
    """It began halfway through an instant, and counts only if it is still wanted at the end."""
    gone: bool = False
    """Its entity was removed in an instant that is not yet whole."""
    group: str | None = None
    """The value of its `max_active`'s `per`, as JSON text."""
    suspending: bool | None = None
    """Its own `suspend`, as last judged. Format 1 does not say."""


class StepAnswer(TypedDict, total=False):
    """What a step waited for: `timeout` alone, or else `ok` with any of the others."""

    timeout: bool
    ok: bool
    reason: str | None
    detail: str | None
    result: Json
    secret: Json
    """The result, encrypted, where `result` has `[secret]`."""
    cause: str


@dataclass(slots=True)
class Teammate:
    agent: str
    token: str
    answer: StepAnswer | None = None


@dataclass(slots=True)
class Lock:
    name: str
    count: int = 1
    shared: bool = False
    """With the tenant's other agents."""


@dataclass(slots=True)
class Cursor:
    """Where one line of a plan's steps has got to."""

    id: int
    step: int | None
    """An index into the compiled plan; `None` past the end."""
    since: int
    """`wait_for` looks at observations numbered above this."""
    began: int
    parent: int | None = None
    """The cursor at the `parallel` step that this is a branch of."""
    waiting: bool = False
    token: str | None = None
    """What it waits for: an action's key, or the token of a request."""
    asked: str | None = None
    """The agent to which it delegated."""
    due: Micros | None = None
    answer: StepAnswer | None = None
    """What it waited for has come, and is taken up at the end of the instant."""
    label: str = ""
    """The step in words, such as `do restart`."""
    names: dict[str, Json] | None = None
    """In one round of a `for_each`: its item, and its steps' results."""
    round: str = ""
    """Which round it is in, of each loop around it."""
    rounds: int = 0
    """At a loop: how many have begun."""
    items: list[Json] = field(default_factory=list)
    """At a `for_each`: those still to come."""
    team: list[Teammate] = field(default_factory=list)
    """At a `delegate` to several."""
    thinking: Thinking | None = None


@dataclass(slots=True)
class IntentionRecord:
    """A commitment to one plan, for one activation."""

    id: str
    activation: str
    goal: str
    plan: str
    subject: str | None
    status: IntentionStatus
    version: str
    started: Micros
    at: Micros
    cause: str
    """The id of its `intention.started`, and then of the decision that ended it."""
    candidate: str
    context: str
    option: Json = None
    reason: str | None = None
    phase: Literal["steps", "on_failure", "finally"] = "steps"
    cursors: list[Cursor] = field(default_factory=list)
    results: dict[str, Json] = field(default_factory=dict)
    actions: list[str] = field(default_factory=list)
    """Those that it and its subgoals have requested."""
    heard: list[int] = field(default_factory=list)
    """The observations that its `wait_for` steps have taken."""
    because: list[str] = field(default_factory=list)
    """The latest results and observations that later steps may have drawn on."""
    tokens: int = 0
    lock: str | None = None
    locked: bool = False
    time_left: Micros | None = None
    """Of `expected`, or of `verify`, while that clock is stopped."""
    due: Micros | None = None
    improvised: Json = None
    began_as: str | None = None
    """The plan's name in `version`, if it has been renamed since."""
    secret_results: dict[str, Json] = field(default_factory=dict)
    """Encrypted, until it ends. `results` has `[secret]` under the same names."""
    locks: list[Lock] = field(default_factory=list)
    """Where these are given, `lock` only names them."""
    ticket: str | None = None
    """Under which it has asked the tenant for those that are shared."""
    granted: bool = False


@dataclass(slots=True)
class BreakerRecord:
    plan: str
    failures: list[Micros] = field(default_factory=list)
    tripped: Micros | None = None
    until: Micros | None = None
    cause: str = ""


@dataclass(slots=True)
class PromiseRecord:
    """One that is still open."""

    id: str
    name: str
    to: str | None
    subject: str | None
    that: str
    at: Micros
    due: Micros
    goal: str
    plan: str
    activation: str
    version: str
    step: int
    names: dict[str, Json]
    """What its conditions may read of the plan that made it."""
    entity: bool = False
    """Its subject was an entity then."""
    cause: str = ""


@dataclass(slots=True)
class ResultField:
    """A part of an action's result that a later step reads."""

    name: str
    path: list[str]
    needed: bool
    """A step would fail for want of it."""
    type: ValueType | None = None


@dataclass(slots=True)
class ActionStanding:
    """Where an action stands. It is stored when one ends that waited for a person or a limit."""

    key: str
    action: str
    state: ActionState
    at: Micros
    cause: str
    """The id of the latest decision about it, or of the one that ended its plan."""
    reason: str | None = None
    detail: str | None = None
    by: str | None = None
    """Who rejected or resolved it."""
    until: Micros | None = None
    reads: list[ResultField] = field(default_factory=list)
    answers: list[GivenAnswer] = field(default_factory=list)
    approvers: list[str] | None = None
    quorum: int = 1


@dataclass(slots=True)
class ActionRecord:
    """An action that has not ended, or the question of an `ask` step.

    Those in `approval`, `question` and `unknown` wait for a person.
    """

    key: str
    action: str
    args: dict[str, Json]
    status: ActionStatus
    goal: str
    plan: str
    subject: str | None
    activation: str
    intention: str
    version: str
    priority: int
    number: int
    at: Micros
    """When it began to wait for a place."""
    cause: str
    """The id of the latest decision about it."""
    beliefs: list[Json] = field(default_factory=list)
    because: list[str] = field(default_factory=list)
    goal_args: dict[str, Json] = field(default_factory=dict)
    due: Micros | None = None
    attempt: int = 0
    deferred: str | None = None
    """Why it was deferred, once that has been published."""
    recheck: bool = False
    """It has waited for approval or a limit, so the guard is tested again."""
    wanted: bool = True
    returned: bool = False
    """Its receipt is back, and is acted on at the end of the instant."""
    reserved: bool = False
    secret_args: Json = None
    """A `SecretArguments`, where `args` has `[secret]` in place of a secret result."""
    request: Json = None
    """For a worker, the published request, to repeat on a retry."""
    places: list[str] = field(default_factory=list)
    """The activations whose places it holds while it is under way."""
    locks: list[str] = field(default_factory=list)
    """Those that it holds because it has outlived its step."""
    reads: list[ResultField] | None = None
    """Set when its outcome becomes unknown."""
    inquiry: Inquiry | None = None
    rank: float | None = None
    lock_owners: list[str] = field(default_factory=list)
    """The intention in whose name it holds each of `locks`."""
    cleared: Micros | None = None
    """When its receipt came back. It may run only then."""
    behind: str | None = None
    """The limit or cooldown, for one value of an argument, in whose queue it waits."""
    claimed: bool = False
    """The tenant has been asked, and may hold something for it."""
    awaits: Ruling | None = None
    """Why it waits for the tenant's offer."""
    approved_by: list[str | None] = field(default_factory=list)
    digest: str | None = None
    """Set if it is a digest, which belongs to no intention."""
    revision: int = 0
    tags: list[str] = field(default_factory=list)
    """Of a digest's items."""


@dataclass(slots=True)
class DecisionRecord:
    """A decision, numbered without gaps in the order in which its agent made it."""

    number: int
    at: Micros
    id: str
    type: str
    subject: str | None
    goal: str | None
    decision: Json
