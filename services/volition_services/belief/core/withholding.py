"""A reading that leaves its entity at rest goes no further than this service.

The later services then have an old copy of that entity, from a time when it was at rest too, and
so they judge it alike. Before anything else about it is passed on, a `Refresh` brings that copy up
to date. Without that, a condition on two beliefs would be judged on one that is stale.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto

from volition_contracts.ring.commands import Assign, Deploy
from volition_contracts.ring.events import Belief, Entity, Refresh
from volition_contracts.ring.feedback import Pursue
from volition_contracts.ring.frame import Event, Moment
from volition_contracts.ring.records import input_id
from volition_shared.base.pausing import pausing
from volition_shared.kernel.mind import Reasoner, Stored, load
from volition_shared.language.expressions.vocabulary import BeliefName

_HEADS, _KEY = "belief_heads", "routine"
_UNTESTED = 7


@dataclass(slots=True)
class Exceptions:
    """They only grow, since an intention goes on under the definition with which it began."""

    goals: set[str] = field(default_factory=set)
    """Those that ended at rest, under the last definition."""
    beliefs: set[BeliefName] = field(default_factory=set)
    """Those that are always passed on."""
    subjects: set[str] = field(default_factory=set)
    """The same: a plan has been run for them by hand, which no condition ends."""


class _Copy(Enum):
    """How an entity stands in the later services. After a restart that is not known."""

    BUSY = auto()
    AT_REST = auto()
    STALE = auto()


class Withholding:
    def __init__(self, mind: Reasoner) -> None:
        self.predicates: dict[str, list[str]] = {}
        """By kind, of the beliefs that may be withheld."""
        self.replaced: list[Belief] = []
        """What the present moment's changes have taken the place of."""
        self._mind = mind
        self._exceptions = Exceptions()
        self._copies: dict[str, _Copy] = {}
        self._untested: dict[str, int] = {}
        """Of busy entities, how many more readings are passed on before the next test."""
        self._stirred: dict[str, None] = {}
        """Passed on in this instant. A goal is judged at its end, so they do not rest till then."""

    def restore(self, stored: Stored) -> None:
        mind = self._mind
        if doc := stored[_HEADS].get(_KEY):
            self._exceptions = load(Exceptions, doc)
        elif mind.deploy.cause != input_id(1):  # Format 1 does not say what earlier versions read.
            self._exceptions.beliefs |= mind.subscriptions.beliefs
        self._follow_definition()

    def redeploy(self) -> set[str]:
        """Before the subscriptions widen. Gives the entities whose copies are stale."""
        mind = self._mind
        if self._exceptions.goals - mind.program.routine.goals:
            self._exceptions.beliefs |= mind.subscriptions.beliefs
        self._follow_definition()
        mind.save(_HEADS, _KEY, self._exceptions)
        stale = {subject for subject, copy in self._copies.items() if copy is _Copy.STALE}
        self._copies, self._untested = {}, {}
        return stale

    def _follow_definition(self) -> None:
        mind, exceptions = self._mind, self._exceptions
        routine = mind.program.routine
        exceptions.goals = set(routine.goals)
        exceptions.beliefs |= routine.others
        self.predicates = {}
        if mind.partition.programs.shortcuts:
            for kind, predicate in sorted(routine.beliefs - exceptions.beliefs):
                self.predicates.setdefault(kind, []).append(predicate)

    def sift(self, moment: Moment) -> None:
        """Take the moment's events out, or else put before them what has been withheld."""
        events, head = moment.events, self._mind.head
        if (
            len(events) == 1
            and type(only := events[0]) is Belief
            and self._stays_busy(only.subject)
        ):
            self._mark_instant(moment)
        elif events and self._withhold(events):
            events.clear()
            head.withheld = True
        elif events:
            self._pass_on(moment)
        self.replaced.clear()
        if not moment.more:
            head.withheld = False
            if self._stirred:
                self._settle()

    def current(self, named: str | None) -> list[Belief]:
        """What a later service may lack of this entity, which may be named by its key alone."""
        beliefs = self._mind.belief_base.beliefs
        keys = (key for subject in self._entities(named) for key in self._keys(subject))
        return [beliefs[key] for key in keys if key in beliefs]

    def _stays_busy(self, subject: str) -> bool:
        """To pass a reading on is never wrong, so one that is not at rest is seldom tested."""
        if left := self._untested.get(subject):
            self._untested[subject] = left - 1
        return bool(left)

    def _withhold(self, events: list[Event]) -> bool:
        copies, subjects = self._copies, []
        for event in events:
            if type(event) is not Belief or copies.get(event.subject, _Copy.BUSY) is _Copy.BUSY:
                return False
            if event.predicate not in self.predicates[event.subject.partition(":")[0]]:
                return False
            if event.subject not in subjects:
                subjects.append(event.subject)
        for subject in subjects:
            if not self._is_at_rest(subject):
                return False
        for subject in subjects:
            copies[subject] = _Copy.STALE
        return True

    def _pass_on(self, moment: Moment) -> None:
        stale = []
        if any(type(event) is Deploy for event in moment.events):
            return  # It has all that is stale attached.
        for event in moment.events:
            for subject in self._touched_by(event):
                new = type(event) is Entity or not self._is_entity(subject)
                if not new and self._copies.get(subject, _Copy.STALE) is _Copy.STALE:
                    stale.append(subject)
                self._copies[subject], self._stirred[subject] = _Copy.BUSY, None
        if stale and (beliefs := self._before(stale, moment.events)):
            moment.events.insert(0, Refresh(beliefs))
        self._mark_instant(moment)

    def _mark_instant(self, moment: Moment) -> None:
        mind = self._mind
        if mind.head.withheld and not (moment.more or mind.head.owes_end):
            # Or the later services would take it for an instant by itself.
            opening = Moment(mind.tenant, mind.agent, moment.at, [], True, moment.inputs)
            mind.partition.output.moments.append(opening)

    def _touched_by(self, event: Event) -> Iterator[str]:
        if type(event) is Belief or type(event) is Entity:
            kind, colon, _ = event.subject.partition(":")
            if colon and kind in self.predicates:
                yield event.subject
        elif type(event) is Assign or type(event) is Pursue:
            yield from self._entities(event.subject)

    def note(self, command: Assign) -> None:
        goal = self._mind.program.goals.get(command.goal)
        if command.plan is not None and command.subject and goal and goal.spec.each:
            subject = command.subject
            self._exceptions.subjects.add(
                subject if ":" in subject else f"{goal.spec.each}:{subject}"
            )
            self._mind.save(_HEADS, _KEY, self._exceptions)

    def _before(self, subjects: list[str], events: list[Event]) -> list[Belief]:
        """Their beliefs as they stood when the moment began."""
        beliefs = self._mind.belief_base.beliefs
        changed = {(it.subject, it.predicate) for it in events if type(it) is Belief}
        replaced = {(it.subject, it.predicate): it for it in reversed(self.replaced)}
        keys = (key for subject in subjects for key in self._keys(subject))
        found = ((replaced if key in changed else beliefs).get(key) for key in keys)
        return [belief for belief in found if belief is not None]

    def _settle(self) -> None:
        stirred, self._stirred = self._stirred, {}
        for subject in pausing(stirred):
            self._untested.pop(subject, None)
            if not self._is_entity(subject):
                self._copies.pop(subject, None)
            elif subject not in self._exceptions.subjects and self._is_at_rest(subject):
                self._copies[subject] = _Copy.AT_REST
            else:
                self._untested[subject] = _UNTESTED

    def _is_at_rest(self, subject: str) -> bool:
        return self._mind.program.routine.is_at_rest(self._mind.glance(subject))

    def _is_entity(self, subject: str) -> bool:
        kind = subject.partition(":")[0]
        return kind in self.predicates and subject in self._mind.belief_base.entities.get(kind, ())

    def _entities(self, named: str | None) -> list[str]:
        if not named:
            return []
        subjects = [named] if ":" in named else [f"{kind}:{named}" for kind in self.predicates]
        return list(filter(self._is_entity, subjects))

    def _keys(self, subject: str) -> list[tuple[str, str]]:
        return [(subject, it) for it in self.predicates[subject.partition(":")[0]]]
