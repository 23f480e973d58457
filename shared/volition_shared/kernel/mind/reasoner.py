"""A mind that evaluates expressions, over its own copy of the beliefs."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from operator import attrgetter
from typing import Any, ClassVar

from volition_contracts.decision import BeliefUsed, Unusual
from volition_contracts.ring.commands import Deploy
from volition_contracts.ring.events import Belief, Entity, Reading, Refresh
from volition_contracts.ring.records import join_key, sortable
from volition_shared.base.clock import MILLISECOND
from volition_shared.base.confidence import confidence_at
from volition_shared.kernel.mind.copies import Loaded, copies
from volition_shared.kernel.mind.documents import load
from volition_shared.kernel.mind.mind import Mind, PartitionState, Stored
from volition_shared.kernel.mind.subscriptions import Subscriptions
from volition_shared.kernel.mind.watches import WAKE, Watcher, Watches
from volition_shared.kernel.protocol import WITHHELD, Question
from volition_shared.language.expressions.index import BeliefIndex
from volition_shared.language.expressions.scope import BeliefBase, Scope
from volition_shared.language.expressions.values import kind_of
from volition_shared.language.program.beliefs import declared_name

NO_NAMES: Mapping[str, Any] = {}
_BELIEFS_SHOWN = 20
_TIME = attrgetter("time")
_ORDER = attrgetter("time", "number")


@dataclass(slots=True)
class ReasonerHead:
    """What changes only with a deploy, or with the first entity of a kind."""

    needs: Subscriptions = field(default_factory=Subscriptions)
    """Of the services after this one."""
    kinds_seen: list[str] = field(default_factory=list)


class Reasoner(Mind):
    """It keeps the copy, and tracks which conditions each change touches."""

    weighs: ClassVar[bool] = False
    """Whether aggregates track their members' confidence."""

    def __init__(self, partition: PartitionState, tenant: str, agent: str, deploy: Deploy) -> None:
        super().__init__(partition, tenant, agent, deploy)
        self.belief_base = BeliefBase()
        self.belief_base.zone = self.program.zone
        if not self.weighs:  # A confidence rests on every belief that a loop would have tested.
            self.belief_base.index = BeliefIndex(self.belief_base.beliefs)
        self.subscriptions = Subscriptions()
        self.cause = ""
        """The input behind the present moment, if there is one."""
        self._beliefs, self._entities, self._readings = copies(self.service)
        self.watches = self._new_watches()

    def watch_again(self) -> None:
        """After a restart, evaluate each watched condition and `keep` it; decide nothing."""

    def look_again(self) -> None:
        self.watches.wake_all()

    def scope(self, subject: str | None = None, names: Mapping[str, Any] = NO_NAMES) -> Scope:
        """For a condition that will be watched. Its aggregates are kept up from then on."""
        return Scope(self.now, self.params, names, self.belief_base, subject, self.watches)

    def glance(self, subject: str | None = None, names: Mapping[str, Any] = NO_NAMES) -> Scope:
        """For an evaluation that leaves no trace."""
        return Scope(self.now, self.params, names, self.belief_base, subject)

    def watch(self, watcher: Watcher, scope: Scope) -> None:
        self.watches.keep(watcher, scope)
        if scope.faults:
            self.report_faults(scope)

    def report_faults(self, scope: Scope) -> None:
        """Publish an `error`, once for each place and definition."""
        for where, message in scope.faults or ():
            if where not in self.head.faults:
                because, beliefs = self.grounds(scope)
                summary = f"{where}: {message}; it counts as unknown."
                self.head.faults.append(where)
                details = {"reason": "expression", "beliefs": beliefs, "where": where}
                self.decide("error", scope.subject, summary, because, **details)

    def grounds(self, scope: Scope, *others: str) -> tuple[list[str], list[BeliefUsed]]:
        """The inputs behind what the scope read, never none, and those beliefs as they stand."""
        because, used = list(others), []
        for subject, predicate in dict.fromkeys(scope.reads):
            if isinstance(subject, str) and isinstance(predicate, str):
                used.append(self._used(subject, predicate))
                because += used[-1].because[-1:]
                if len(used) == _BELIEFS_SHOWN:
                    break
        return list(dict.fromkeys(because)) or [self.cause or self.deploy.cause], used

    def redeploy(self) -> Subscriptions:
        """Forget what was watched under the old definition. Gives what is to be widened."""
        for key in self.timers.keys():  # noqa: SIM118 - not a dict
            if key[0] == WAKE:
                self.timers.set(key, None)
        self.watches, self.belief_base.zone = self._new_watches(), self.program.zone
        program = self.program
        for uses in (program.belief_uses, program.goal_uses, program.plan_uses):
            self.subscriptions.deepen(uses, self.glance())
        self._save_head()
        return self.subscriptions

    def set_belief(self, belief: Belief) -> None:
        key = (belief.subject, belief.predicate)
        if (index := self.belief_base.index) and index.columns:
            for changed in index.replace(key, belief):
                self.watches.touch(changed)
        self.belief_base.beliefs[key] = belief
        self.watches.touch(key)
        if self.recording:
            self.unsaved[self._beliefs, join_key(*key)] = belief

    def refresh(self, withheld: Refresh) -> None:
        for belief in withheld.beliefs:
            held = self.belief_base.beliefs.get((belief.subject, belief.predicate))
            # One that was set aside after a fault may come later than a newer belief.
            if held is None or (held != belief and held.time <= belief.time):
                self.set_belief(belief)

    @contextmanager
    def assuming(self, question: Question) -> Iterator[None]:
        """While it answers, its copy has the beliefs that the question says were withheld."""
        beliefs = self.belief_base.beliefs
        given = (load(Belief, doc) for doc in question.details.get(WITHHELD, ()))
        newer = {(it.subject, it.predicate): it for it in given}
        older = {key: beliefs[key] for key in newer if key in beliefs}
        beliefs.update(newer)
        try:
            yield
        finally:
            for key in newer.keys() - older.keys():
                del beliefs[key]
            beliefs.update(older)

    def drop_belief(self, subject: str, predicate: str) -> None:
        key = (subject, predicate)
        index = self.belief_base.index
        for changed in index.replace(key, None) if index else ():
            self.watches.touch(changed)
        if self.belief_base.beliefs.pop(key, None) is not None:
            self.watches.touch(key)
            self.save(self._beliefs, join_key(*key), None)
        for reading in self.belief_base.readings.pop(key, ()):
            self.save(self._readings, sortable(reading.number), None)

    def set_entity(self, entity: Entity) -> None:
        kind = kind_of(entity.subject)
        if kind not in self.belief_base.entities:
            self.belief_base.entities[kind] = {}
            self._save_head()
        if entity.exists:
            self.belief_base.entities[kind][entity.subject] = entity.cause
        else:
            self.belief_base.entities[kind].pop(entity.subject, None)
            for name in sorted({*self.program.beliefs, *self.subscriptions.beliefs}):
                if name[0] == kind:
                    self.drop_belief(entity.subject, name[1])
        self.save(self._entities, entity.subject, entity if entity.exists else None)
        self.watches.touch_entity(kind, entity.subject)

    def add_reading(self, reading: Reading) -> None:
        """Readings that no window can reach any more go when the next one comes."""
        key = (reading.subject, reading.predicate)
        readings = self.belief_base.readings.setdefault(key, [])
        place = bisect_left(readings, _ORDER(reading), key=_ORDER)
        if place == len(readings) or readings[place].number != reading.number:
            readings.insert(place, reading)
            self.save(self._readings, sortable(reading.number), reading)
        reach = self.subscriptions.reach.get(declared_name(*key), 0)
        passed = bisect_right(readings, self.now - reach, key=_TIME)
        for old in readings[:passed]:
            self.save(self._readings, sortable(old.number), None)
        del readings[:passed]
        self.watches.touch(key)

    def recall(self, stored: Stored) -> None:
        head = load(ReasonerHead, stored[f"{self.service}_heads"]["outlook"])
        self.subscriptions = head.needs
        belief_base = self.belief_base
        loaded = self.partition.loaded.pop((self.tenant, self.agent), None) or Loaded()
        for subject, doc in stored[self._entities].items():
            loaded.add_entity(subject, doc)
        for doc in stored[self._beliefs].values():
            loaded.add_belief(doc)
        belief_base.entities.update({kind: {} for kind in head.kinds_seen} | loaded.entities)
        belief_base.beliefs.update(loaded.beliefs)
        readings = (load(Reading, doc) for doc in stored[self._readings].values())
        for reading in sorted(readings, key=_ORDER):
            key = (reading.subject, reading.predicate)
            belief_base.readings.setdefault(key, []).append(reading)
        super().recall(stored)
        # Wakes are rounded up to a millisecond. Looking from just before finds one still to come.
        self.now = (self.head.now - 1) // MILLISECOND * MILLISECOND - 1
        self.watch_again()
        self.now = self.head.now

    def _used(self, subject: str, predicate: str) -> BeliefUsed:
        belief = self.belief_base.beliefs.get((subject, predicate))
        if belief is None or not belief.known:
            evidence = belief.evidence[-1:] if belief else []
            return BeliefUsed(subject=subject, predicate=predicate, because=evidence)
        return BeliefUsed(
            subject=subject,
            predicate=predicate,
            value=belief.value,
            confidence=confidence_at(belief, self.now),
            because=belief.evidence,
            unusual=Unusual(**asdict(belief.surprise)) if belief.surprise else None,
        )

    def _new_watches(self) -> Watches:
        return Watches(self.belief_base, self.timers, self.scope, self.program.cycle, self.weighs)

    def _save_head(self) -> None:
        head = ReasonerHead(self.subscriptions, list(self.belief_base.entities))
        self.save(f"{self.service}_heads", "outlook", head)
