"""One evaluation: what it can see, and its record of what it depended on."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from datetime import UTC, tzinfo
from typing import Any, Protocol, TypeAlias

from volition_contracts.limits import EXPRESSION_COST
from volition_contracts.names import Json, Micros
from volition_contracts.ring.events import Belief, Reading
from volition_shared.base.clock import MILLISECOND
from volition_shared.base.pausing import pause
from volition_shared.language.expressions.index import BeliefIndex
from volition_shared.language.expressions.values import FAULTS, UNKNOWN, CostError

Evaluate: TypeAlias = Callable[["Scope"], Any]
Dependency: TypeAlias = tuple[Any, Hashable]
"""A subject and predicate; a kind and `None` for its entities; an `Aggregate` and a group; or a
column of the index and a value."""

LONG = 256
"""Text is copied, hashed or matched with its like at this many characters to an operation."""
TABULAR = "tabular row"
"""It is among a scope's `names` while a mapping reads a row of a table."""
IS_LISTED = "is listed"
"""Among a policy's `names`: a function of a list's name and a value."""
_JOINT_COST = 2 * EXPRESSION_COST
_COSTLY = 500
_LONGEST_CAUSE = 1_000


@dataclass(frozen=True, slots=True, eq=False)
class Aggregate:
    """An aggregate over the entities of a kind, which can be kept up one member at a time."""

    label: str
    """Names it within its program."""
    place: tuple[str, str]
    function: str
    kind: str
    variable: str
    group: Evaluate | None
    """The member's side of an `==` that ties it to whoever reads the aggregate."""
    passes: Evaluate
    value: Evaluate


class Tallies(Protocol):
    def read(self, tally: Aggregate, group: Hashable, scope: "Scope") -> Any: ...


class BeliefBase:
    """The beliefs that one service can see of one agent."""

    __slots__ = ("beliefs", "entities", "index", "readings", "zone")

    def __init__(self) -> None:
        self.zone: tzinfo = UTC
        """The agent's, for a time that is written without one."""
        self.beliefs: dict[tuple[str, str], Belief] = {}
        self.entities: dict[str, dict[str, str]] = {}
        """By kind, from its first entity on: subjects, each with the input that made it."""
        self.readings: dict[tuple[str, str], list[Reading]] = {}
        """In order of time."""
        self.index: BeliefIndex | None = None


_NOTHING = BeliefBase()


class Scope:
    __slots__ = (
        "belief_base",
        "cost",
        "faults",
        "joint_cost",
        "kind",
        "locals",
        "names",
        "now",
        "params",
        "place",
        "polls",
        "reads",
        "subject",
        "tallies",
        "wake",
    )

    def __init__(
        self,
        now: Micros,
        params: Mapping[str, Json],
        names: Mapping[str, Any],
        belief_base: BeliefBase = _NOTHING,
        subject: str | None = None,
        tallies: Tallies | None = None,
    ) -> None:
        self.now = now
        self.params = params
        self.names = names
        self.belief_base = belief_base
        self.subject = subject
        self.kind = subject.partition(":")[0] if subject else None
        self.tallies = tallies
        self.locals: dict[str, Any] = {}
        self.cost = 0
        self.joint_cost = 0
        """Of all the expressions of one template, or of one explanation."""
        self.place = ("", "")
        """Where the expression being evaluated stands in the file, and its text."""
        self.reads: list[Dependency] = []
        self.wake: Micros | None = None
        """The earliest time at which a result may change with no new fact."""
        self.polls = False
        """Time changes a result in a way that cannot be foreseen."""
        self.faults: list[tuple[str, str]] | None = None
        """Where in the file, and what went wrong."""

    @property
    def owner(self) -> object:
        """An object that no other agent's scopes have. A source sees no beliefs."""
        return self.params if self.belief_base is _NOTHING else self.belief_base

    def wake_at(self, time: Micros) -> None:
        """Whole milliseconds, so that rounding cannot make the time depend on when one asks."""
        due = -(-max(time, self.now + 1) // MILLISECOND) * MILLISECOND
        if self.wake is None or due < self.wake:
            self.wake = due

    def spend(self, cost: int) -> None:
        self.cost += cost
        if self.cost > _COSTLY:
            if self.cost > EXPRESSION_COST:
                self.cost = EXPRESSION_COST
                raise CostError(f"it is past the limit of {EXPRESSION_COST:,} operations")
            pause()

    def count(self, cost: int) -> None:
        """For work that follows an evaluation, which it is too late to refuse."""
        self.cost += cost

    def settle(self, cost: int = 0) -> None:
        """Add what the last expression spent, and `cost`, to the joint cost."""
        self.joint_cost += self.cost + cost
        self.cost = 0
        if self.joint_cost > _JOINT_COST:
            raise CostError(f"together they are past the limit of {_JOINT_COST:,} operations")

    def fault(self, error: Exception) -> Any:
        """Note the first fault of each expression, and give the unknown that it counts as.

        The limit of operations is noted in place of any fault before it.
        """
        (where, text), faults = self.place, self.faults or []
        cause = "a number is too large" if isinstance(error, OverflowError) else str(error)
        cause = cause[:_LONGEST_CAUSE]
        self.cost += len(cause) // 2 + len(faults) // 4
        if isinstance(error, CostError):
            faults = [fault for fault in faults if fault[0] != where]
        if all(where != noted for noted, _ in faults):
            self.faults = [*faults, (where, f"`{text}`: {cause}")]
        return UNKNOWN

    def recover(self, error: Exception) -> Any:
        """A fault after which the evaluation goes on, if it has operations left."""
        self.fault(error)
        self.spend(0)
        return UNKNOWN


def contained(evaluate: Evaluate) -> Evaluate:
    """A fault in this part makes only this part unknown."""

    def attempt(scope: Scope) -> Any:
        try:
            return evaluate(scope)
        except FAULTS as error:
            return scope.recover(error)

    return attempt
