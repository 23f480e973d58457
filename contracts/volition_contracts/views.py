"""What the HTTP API answers. `requests` has what it takes."""

from datetime import datetime
from typing import Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from volition_contracts.decision import BeliefUsed, Decision, PassedOver
from volition_contracts.names import ActionState, Category, Json, Trust, ValueType
from volition_contracts.requests import Scope
from volition_contracts.usage import ImportProgress

ItemT = TypeVar("ItemT")


class View(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True, defer_build=True)


class Problem(View):
    """An error, as `application/problem+json`."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str


class Page(View, Generic[ItemT]):
    items: list[ItemT]
    next: str | None
    """The cursor of the next page. A filtered page may be short, or empty, and still have one."""
    trails: bool = False
    """On a first page: the agent has decided more than the store shows yet. Ask again shortly."""


class DecisionPage(Page[Decision]):
    position: str
    """A cursor from which to ask for later decisions, even when this is the last page."""


class Identity(View):
    tenant: str
    scopes: list[Scope]
    key: str | None
    """The API key's name; `null` on a server that has no keys."""
    person: str | None = None
    """Whose key it is."""


class KeyView(View):
    id: str
    tenant: str
    name: str
    scopes: list[Scope]
    created: datetime
    person: str | None = None


class NewKey(KeyView):
    key: str
    """Shown this once: only its hash is stored."""


class AgentView(View):
    name: str
    description: str | None
    version: str
    deployed: datetime
    paused: bool
    params: dict[str, Json]


class AgentDefinition(AgentView):
    definition: dict[str, Json]
    argument_types: dict[str, dict[str, ValueType]] = Field(default_factory=dict)
    """By goal: those of its arguments that the agent uses as text, or as a number."""
    actions: dict[str, int]
    """Open ones, by status."""


class AgentDetail(AgentDefinition):
    beliefs: int
    """How many are known."""
    goals: dict[str, int]
    """Live ones, by status."""
    intentions: dict[str, int]
    importing: ImportProgress | None = None
    deferred: dict[str, int] = Field(default_factory=dict)
    """By service, how many inputs wait because the agent has had its share of that service."""


class Done(View):
    """A command is stored, and takes effect in its turn."""

    summary: str


class Preview(Done):
    """The decisions that a deploy would give at once. None of them has been made."""

    type: Literal["preview"] = "preview"
    version: str | None
    """The one that runs now; `null` for a new agent."""
    starts: list[Decision]
    stops: list[Decision]
    sends: list[Decision]
    """Actions, and requests to people."""
    errors: list[Decision]
    trails: bool
    """The agent had decided more than was stored."""


class Authorization(View):
    """The first half of a connection's browser flow."""

    url: str
    """For a person to open."""
    ticket: str
    """Hand it back with the provider's answer, within 15 minutes."""


class Rejection(View):
    origin: str | None = None
    reason: str
    id: str | None = None
    """Of its dead letter."""


class Receipt(View):
    """Observations are stored. Those that cannot be taken in become dead letters."""

    received: int
    settled: bool = False
    """The agent has taken them in, so the counts are final. Ask for that with `?wait=true`."""
    repeated: int = 0
    rejected: int = 0
    removed: int = 0
    """How many subjects a source with `snapshot` no longer lists."""
    imported_before: bool = False
    problems: list[Rejection] = Field(default_factory=list)
    """The first 100."""
    warnings: list[str] = Field(default_factory=list)


class BeliefView(View):
    subject: str
    predicate: str
    value: Json
    confidence: float
    """As of now."""
    trust: Trust
    time: datetime
    """Of its last supporting fact."""
    category: Category
    known: bool
    derived: bool
    evidence: list[str]


class HistoryView(View):
    subject: str
    predicate: str
    value: Json
    time: datetime
    received: datetime
    effect: str
    confidence: float | None
    trust: Trust
    cause: str
    accepted: bool = True
    """False for a fact that did not become the value: it came late, or was outweighed."""


class GoalView(View):
    id: str
    goal: str
    subject: str | None
    status: str
    priority: int
    started: datetime
    changed: datetime
    args: dict[str, Json]
    reason: str | None
    deadline: datetime | None
    overdue: bool
    rank: float | None
    current: float | None
    target: float | None
    progress: float | None
    parent: str | None
    decision: str
    """The id to give to `why`."""


class IntentionView(View):
    id: str
    activation: str
    goal: str
    plan: str
    subject: str | None
    status: str
    phase: str
    steps: list[str]
    """Where it stands: one step, or one for each parallel branch."""
    option: Json
    reason: str | None
    started: datetime
    changed: datetime
    due: datetime | None
    version: str
    decision: str


class ResultField(View):
    """A part of an action's result that a later step of its plan reads."""

    name: str
    """As the plan writes it, such as `ticket.id`."""
    path: list[str]
    """The keys that lead to it in the result. None of them means the whole result."""
    needed: bool
    """A step would fail without it."""
    type: ValueType | None = None
    """What the plan uses it as, where that shows."""


class ActionOutcome(Done):
    """What has come of an action that a person was asked about."""

    agent: str
    key: str
    action: str
    state: ActionState
    """`approval`, `question` and `unknown` wait for a person, and `pending` is not yet known.
    `withdrawn` was no longer needed before it was answered, and `dropped` after it was approved.
    `referred` was approved, and a rule of the policy now asks others under another key."""
    reason: str | None = None
    """Why it waits, is deferred or did not run, such as `paused`, `hours` or `guard`."""
    until: datetime | None = None
    """When its approval expires, or when it is next tried."""
    ended: datetime | None = None
    decision: str | None = None
    """The id to give to `why`."""


class ActionView(View):
    """An action that has not ended. Those in `approval` and `unknown` wait for a person."""

    agent: str
    key: str
    action: str
    args: dict[str, Json]
    status: str
    goal: str
    plan: str
    subject: str | None
    priority: int
    attempt: int
    since: datetime
    due: datetime | None
    """When its approval expires, or when it is next tried."""
    decision: str
    reads: list[ResultField] = Field(default_factory=list)
    """While its outcome is unknown: what the plan will read of its result."""


class PlanContext(View):
    context: str
    """The values of the goal's `context`, as JSON text."""
    successes: int
    failures: int


class PlanView(View):
    name: str
    goal: str
    description: str | None = None
    learned: bool = False
    """It came from experience, and is not in the agent's file."""
    definition: dict[str, Json]
    successes: int = 0
    failures: int = 0
    dropped: int = 0
    success_rate: float | None = None
    failure_modes: dict[str, int] = Field(default_factory=dict)
    contexts: list[PlanContext] = Field(default_factory=list)
    lift: float | None = None
    """Under a holdout: the share met of those that began with it, less that of the held out."""
    tripped: datetime | None = None
    """When its breaker tripped. It is not chosen until it is reset."""
    resets: datetime | None = None
    """When that happens by itself."""


class PromiseView(View):
    """A promise that is still open."""

    key: str
    name: str
    to: str | None
    subject: str | None
    that: str
    made: datetime
    due: datetime
    goal: str
    plan: str
    decision: str
    """The id to give to `why`."""


class EpisodeView(View):
    id: str
    time: datetime
    kind: str
    text: str
    cause: str
    subject: str | None = None
    goal: str | None = None
    plan: str | None = None
    outcome: str | None = None
    reason: str | None = None
    score: float | None = None
    """How near it is in meaning."""


class DeadLetterView(View):
    agent: str
    id: str
    received: datetime
    reason: str
    origin: str | None
    payload: str


class Part(View):
    text: str
    value: Json = None
    duration: str | None = None
    """Where the value is a length of time in seconds: that, as in `1h30m`."""


class Clause(View):
    key: str
    """Where it stands in the file, such as `maintain` or `guard`."""
    text: str
    value: Json = None
    holds: bool | None = None
    parts: list[Part] = Field(default_factory=list)


class PlanVerdict(View):
    plan: str
    option: Json = None
    reason: str | None = None
    clauses: list[Clause] = Field(default_factory=list)


class WhyNot(View):
    goal: str
    subject: str | None
    summary: str
    state: str
    until: datetime | None = None
    activation: str | None = None
    clauses: list[Clause] = Field(default_factory=list)
    plans: list[PlanVerdict] = Field(default_factory=list)
    rule: str | None = None
    """Of the policy, if that holds its action back or has forbidden its last one."""


class PlanRun(View):
    would_run: bool
    started: bool = False
    summary: str
    clauses: list[Clause] = Field(default_factory=list)


class Cause(View):
    """A decision or an input, and what caused it in turn."""

    id: str
    agent: str
    kind: Literal["decision", "observation", "command", "schedule", "inference", "expired"]
    summary: str
    type: str | None = None
    time: datetime | None = None
    subject: str | None = None
    goal: str | None = None
    plan: str | None = None
    action: str | None = None
    version: str | None = None
    """Of the definition."""
    beliefs: list[BeliefUsed] = Field(default_factory=list)
    """With the values and confidence of that time."""
    passed_over: list[PassedOver] = Field(default_factory=list)
    observation_id: str | None = None
    """The id that its sender gave it."""
    source: str | None = None
    body: Json = None
    """An input as it was sent, unless that is long."""
    causes: list["Cause"] = Field(default_factory=list)
    repeat: bool = False
    """It stands elsewhere in the tree, with its causes."""
    more: bool = False
    """Some of its causes are left out for size. Ask `why` of its id."""


class Explanation(View):
    tree: Cause
    origins: list[Cause]
    """The observations, schedules and commands at which the tree ends."""
    complete: bool
    """Nothing was left out for size, and nothing has expired."""


class Health(View):
    status: Literal["ok"] = "ok"
