"""One evaluation: what it can see, and its record of what it depended on."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from datetime import UTC, tzinfo
from typing import Any, Protocol, TypeAlias

from volition_contracts.limits import EXPRESSION_COST
from volition_contracts.names import Json, Micros
from volition_contracts.ring.events import Belief, Reading
from volition_shared.clock import MILLISECOND
from volition_shared.expressions.values import UNKNOWN, CostError

Evaluate: TypeAlias = Callable[["Scope"], Any]
Dependency: TypeAlias = tuple[Any, Hashable]
"""A subject and predicate; a kind and `None` for its entities; or a `Tally` and a group."""


@dataclass(frozen=True, slots=True, eq=False)
class Tally:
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
    def read(self, tally: Tally, group: Hashable, scope: "Scope") -> Any: ...


class Sight:
    """The beliefs that one service can see of one agent."""

    __slots__ = ("beliefs", "entities", "readings", "zone")

    def __init__(self) -> None:
        self.zone: tzinfo = UTC
        """The agent's, for a time that is written without one."""
        self.beliefs: dict[tuple[str, str], Belief] = {}
        self.entities: dict[str, dict[str, str]] = {}
        """By kind, from its first entity on: subjects, each with the input that made it."""
        self.readings: dict[tuple[str, str], list[Reading]] = {}
        """In order of time."""


_NOTHING = Sight()


class Scope:
    __slots__ = (
        "cost",
        "faults",
        "kind",
        "locals",
        "names",
        "now",
        "params",
        "place",
        "polls",
        "reads",
        "sight",
        "subject",
        "tallies",
        "wake",
    )

    def __init__(
        self,
        now: Micros,
        params: Mapping[str, Json],
        names: Mapping[str, Any],
        sight: Sight = _NOTHING,
        subject: str | None = None,
        tallies: Tallies | None = None,
    ) -> None:
        self.now = now
        self.params = params
        self.names = names
        self.sight = sight
        self.subject = subject
        self.kind = subject.partition(":")[0] if subject else None
        self.tallies = tallies
        self.locals: dict[str, Any] = {}
        self.cost = 0
        self.place = ("", "")
        """Where the expression being evaluated stands in the file, and its text."""
        self.reads: list[Dependency] = []
        self.wake: Micros | None = None
        """The earliest time at which a result may change with no new fact."""
        self.polls = False
        """Time changes a result in a way that cannot be foreseen."""
        self.faults: list[tuple[str, str]] | None = None
        """Where in the file, and what went wrong."""

    def wake_at(self, time: Micros) -> None:
        """Whole milliseconds, so that rounding cannot make the time depend on when one asks."""
        due = -(-max(time, self.now + 1) // MILLISECOND) * MILLISECOND
        if self.wake is None or due < self.wake:
            self.wake = due

    def spend(self, cost: int) -> None:
        self.cost += cost
        if self.cost > EXPRESSION_COST:
            raise CostError(f"it is past the limit of {EXPRESSION_COST:,} operations")

    def fault(self, error: Exception) -> Any:
        """Note the first fault of each expression, and give the unknown that it counts as."""
        where, text = self.place
        if all(where != noted for noted, _ in self.faults or ()):
            cause = "a number is too large" if isinstance(error, OverflowError) else str(error)
            self.faults = [*(self.faults or ()), (where, f"`{text}`: {cause}")]
        return UNKNOWN
