"""What the goal service holds for one agent. The rules above it read and change this."""

from collections import deque
from dataclasses import dataclass

from volition_contracts.decision import Decision
from volition_contracts.names import Json, Micros
from volition_contracts.ring.commands import Deploy
from volition_contracts.ring.events import GoalSteered, Observed, Steering, Trail
from volition_contracts.ring.records import GoalRecord, GoalStatus
from volition_services.goal.core import priority
from volition_services.goal.core.activation_states import ActivationStates
from volition_services.goal.core.index import GoalIndex
from volition_services.goal.core.lifecycle import MOVES
from volition_services.goal.core.places import Places
from volition_services.goal.core.queues import PlaceQueues
from volition_shared.kernel.mind import PartitionState, Reasoner
from volition_shared.language.expressions.scope import Scope

GOALS, PAST_GOALS = "goals", "past_goals"


@dataclass(slots=True)
class PendingStart:
    number: int
    goal: str
    subject: str | None
    cause: str
    event: Json
    origin: str = ""
    marks: str = ""
    """For a decision, what the id of its activation is to end in."""
    trail: Trail | None = None


class GoalState(Reasoner):
    service = "goal"

    def __init__(self, partition: PartitionState, tenant: str, agent: str, deploy: Deploy) -> None:
        super().__init__(partition, tenant, agent, deploy)
        self.instances = GoalIndex()
        self.activation_states = ActivationStates(self)
        self.pending_starts: dict[tuple[str, str | None], deque[PendingStart]] = {}
        self.places = Places(self, self.instances.live)
        self.queues = PlaceQueues()
        self.ranked_at: dict[tuple[str, ...], Micros] = {}
        self.unsettled: set[str] = set()
        """Those that admission is to look at again."""
        self.partial = False
        """The instant has several moments, and they are not all in."""
        self.unjudged: dict[str, GoalRecord] = {}
        """Goals that began or changed in such an instant."""
        self.deploying = False
        self.observed: Observed | None = None
        """The one whose facts are being followed, if a plan may read it as `event`."""
        self.trail: Trail | None = None
        """Of the plans behind the present moment, for the goals that it starts."""
        self.freed: dict[tuple[str, str | None], None] = {}
        """Goals and entities whose instance has just ended, so that the next in line may start."""

    def announced(self, record: GoalRecord, decision: Decision) -> None:
        """A hook, for each decision about a goal."""

    def scope_of(self, record: GoalRecord) -> Scope:
        return self.scope(record.subject, {"args": record.args, "event": record.event})

    def move(self, record: GoalRecord, status: GoalStatus, reason: str | None = None) -> None:
        if status not in MOVES.get(record.status, ()):
            raise AssertionError(f"{record.goal} cannot move from {record.status} to {status}")
        self.places.move(record, status)
        record.status, record.reason, record.at = status, reason, self.now
        self.save_goal(record)

    def steer(self, record: GoalRecord, change: Steering) -> None:
        if record.begun:
            self.emit(GoalSteered(record.id, change, record.priority, rank=record.rank))

    def save_goal(self, record: GoalRecord) -> None:
        self.save(GOALS, record.id, record)
        self.arm(record)

    def arm(self, record: GoalRecord) -> None:
        due = priority.next_urgency(record, self.now)
        for other in (record.retry_at, record.not_before):
            if other is not None and (due is None or other < due):
                due = other
        self.timers.set(("live", record.id), due, record.number)
