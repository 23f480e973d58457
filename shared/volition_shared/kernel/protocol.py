"""What a host may ask of a service's core, and what it gets back.

A core is plain synchronous code with no I/O, wall clock or unseeded randomness. The same input
gives the same output, wherever the host cuts it with `drain` and wherever it restarts.
"""

import heapq
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, Literal, NamedTuple, Protocol, Self, TypeAlias, runtime_checkable

from volition_contracts.decision import Decision
from volition_contracts.names import Json, Micros
from volition_contracts.ring.frame import Moment
from volition_contracts.ring.intake import Body, Letter, Published
from volition_shared.kernel.faults import Address, AgentFault

ServiceName: TypeAlias = Literal["perception", "belief", "goal", "intention", "learning"]
RING: tuple[ServiceName, ...] = ("perception", "belief", "goal", "intention", "learning")


class Write(NamedTuple):
    """A document as it now stands, or with `doc` of `None` its tombstone."""

    collection: str
    tenant: str
    agent: str
    key: str
    doc: dict[str, Json] | None


@dataclass(slots=True)
class Job:
    """Slow work for a runner. It stays in its core's state until its `JobDone` comes back."""

    id: str
    """Unique across agents and tenants."""
    kind: str
    tenant: str
    agent: str
    at: Micros
    payload: Mapping[str, Json]
    """Each kind of job has its own keys."""


@dataclass(slots=True)
class Question:
    """A read-only request to the service that owns an agent."""

    topic: str
    tenant: str
    agent: str
    at: Micros
    details: dict[str, Json] = field(default_factory=dict)


WITHHELD = "withheld"
"""A topic for the belief service, with a `subject`. A question about that subject to a later
service has the answer among its `details`, under the same word."""


class UnanswerableError(LookupError):
    """A question names an agent, goal or plan that does not exist. The message says which."""


@dataclass(slots=True)
class Output:
    """What a core has to say since it was last drained."""

    moments: list[Moment] = field(default_factory=list)
    """For the next service, in order of time. Those that hold nothing for it are left out."""
    decisions: list[Decision] = field(default_factory=list)
    """This service's own. A worker's retry repeats an id, with a higher `data.attempt`."""
    letters: list[Letter] = field(default_factory=list)
    """For the intake."""
    jobs: list[Job] = field(default_factory=list)
    """New ones."""

    def add(self, other: "Output") -> None:
        """The moments of each keep their order."""
        if self.moments and other.moments and other.moments[0].at < self.moments[-1].at:
            self.moments = list(heapq.merge(self.moments, other.moments, key=attrgetter("at")))
        else:
            self.moments += other.moments
        self.decisions += other.decisions
        self.letters += other.letters
        self.jobs += other.jobs

    @property
    def parts(self) -> list[list[Any]]:
        return [self.moments, self.decisions, self.letters, self.jobs]

    def withdraw(self, address: Address, senders: "Senders", into: "Output | None" = None) -> None:
        """Take back all that was made for one agent."""
        for place, part in enumerate(self.parts):
            if into is not None:
                into.parts[place] += [it for it in part if senders.of(it) == address]
            part[:] = [it for it in part if senders.of(it) != address]

    def put_back(self, address: Address, senders: "Senders", withdrawn: "Output") -> None:
        """Before what has been made since."""
        for part, own in zip(self.parts, withdrawn.parts, strict=True):
            senders.note_all(own, address)
            part[:0] = own


class Senders(dict[int, tuple[object, Address]]):
    """For what one agent has made under another's address, the agent that made it."""

    def note(self, item: object, sender: Address) -> None:
        self[id(item)] = item, sender

    def note_all(self, items: Iterable[Any], sender: Address) -> None:
        for item in items:
            if (item.tenant, item.agent) != sender:
                self.note(item, sender)

    def of(self, item: Any) -> Address:
        return self[id(item)][1] if id(item) in self else (item.tenant, item.agent)


@dataclass(slots=True)
class Changes:
    """How a core's stored state has changed since it was last asked."""

    removed: list[tuple[str, str]] = field(default_factory=list)
    """Tenants and agents whose documents in this service's collections all go, before `writes`."""
    writes: list[Write] = field(default_factory=list)


class Core(Protocol):
    @property
    def state(self) -> tuple[str, ...]:
        """The collections that `restore` needs."""

    @property
    def logs(self) -> tuple[str, ...]:
        """The collections that it writes and never reads. Their documents have an `at`."""

    def restore(self, docs: Iterable[Write], clock: Micros) -> None:
        """Fill a new core from its `state` documents, in any order, as they stood at `clock`."""

    def advance(self, before: Micros) -> None:
        """Fire the timers that are due earlier than `before`, each stamped with its due time."""

    def next_due(self) -> Micros | None: ...

    def drain(self) -> Output: ...

    def changes(self) -> Changes: ...

    def open_jobs(self) -> list[Job]: ...

    def answer(self, question: Question) -> Json:
        """Raises `UnanswerableError`."""


class RingCore(Core, Protocol):
    """Belief, goal, intention or learning, for one partition."""

    def handle(self, moment: Moment) -> None:
        """Fire earlier timers, then take the moment in. The core may reuse `moment`."""


class IntakeCore(Core, Protocol):
    """Perception, for one partition or for all. The host routes its moments."""

    def receive(self, tenant: str, agent: str, body: Body | Published, at: Micros) -> bool | None:
        """Fire earlier timers, then take in one instant. For one agent, `at` never goes back.

        True asks to be given the same again, for the next slice of a large request.
        """


@runtime_checkable
class Isolable(Core, Protocol):
    """A core that can let go of one agent, so that a fault costs the others nothing."""

    on_fault: Callable[[AgentFault], None] | None
    """Told of each fault, once its agent is isolated. Without it nothing can be undone, so the
    core publishes an `error`, and goes on with what was half done."""

    def isolate(self, address: Address) -> None:
        """Forget the agent, and all of its that is not yet handed over. Ignore its input."""

    def rejoin(self, address: Address, apart: Self) -> None:
        """Take the agent back from a core that has nothing left to hand over."""

    def due_timers(self, address: Address, at: Micros) -> list[tuple[Any, ...]]: ...

    def hold_timers(self, address: Address, held: Mapping[tuple[Any, ...], Micros]) -> None:
        """Skip each of these timers, unless it is set for later than the time given."""

    def catch_up(self, address: Address, now: Micros) -> None:
        """Fire the agent's overdue timers as of `now`."""


@runtime_checkable
class Preemptible(Core, Protocol):
    """A core in which one agent can fall behind the others, and even stop in mid-input."""

    @property
    def serving(self) -> Address:
        """The agent whose input or timer is in hand."""

    def sharers(self) -> tuple[int, int]:
        """How many agents it has, and how many tenants."""

    def hold(self, address: Address) -> None:
        """From now on its timers fire only before its own input, or by `advance_held`."""

    def release(self, address: Address) -> None: ...

    def advance_held(self, address: Address, before: Micros) -> None: ...

    def suspend(self, address: Address) -> None:
        """It has paused, and others go on. Keep back all that was made for it since `changes`."""

    def resume(self, address: Address) -> None:
        """It is about to go on from its pause."""

    def complete(self, address: Address) -> None:
        """It has come to the end of that input. What was kept back is handed over as usual."""


@runtime_checkable
class Sharded(Protocol):
    """Perception, which may have only some of a tenant's agents at hand."""

    is_away: Callable[[Address], bool] | None
    """Set by a host. What such an agent is to be told becomes a letter. Only a core that has
    this, and is not alone with one agent, takes a request in slices."""

    def governed(self) -> list[str]:
        """Of the tenants whose state it has, those whose actions may need a clearance."""


@runtime_checkable
class Releasing(Protocol):
    """Intention, whose actions wait for their receipts."""

    def take_receipts(self, now: Micros, unless: Callable[[Address], bool]) -> None:
        """Nothing waits anywhere, so those just sent for need not go round."""
