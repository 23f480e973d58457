"""Facts in, changed beliefs out."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, cast

from pydantic_core import to_json

from volition_contracts.limits import SET_BYTES
from volition_contracts.names import Json, Micros, Trust
from volition_contracts.ring.browsing import EntityQuery
from volition_contracts.ring.commands import Assign, Deploy
from volition_contracts.ring.events import Belief, Claim, Entity, Observed, Reading, Surprise
from volition_contracts.ring.feedback import StepAnswered
from volition_contracts.ring.frame import Event, Moment
from volition_contracts.ring.records import SEPARATOR, Effect, join_key, sortable, sortable_time
from volition_services.belief.core import derivation
from volition_services.belief.core.attaching import Attached
from volition_services.belief.core.baselines import BASELINES, Baseline
from volition_services.belief.core.browsing import EntityTables
from volition_services.belief.core.predicates import Predicates
from volition_services.belief.core.retractions import RETRACTIONS, Retractions
from volition_services.belief.core.revision import UNDECLARED, agree, decay_of, lapses, revise
from volition_services.belief.core.totals import Totals
from volition_services.belief.core.withholding import Withholding
from volition_shared.base.confidence import confidence_at
from volition_shared.base.conversion.values import convert
from volition_shared.base.pausing import pausing
from volition_shared.kernel import protocol
from volition_shared.kernel.mind import Partition, PartitionState, Reasoner, Stored, dump, load
from volition_shared.kernel.mind.copies import copies
from volition_shared.kernel.mind.observations import is_pressing, prose
from volition_shared.kernel.mind.timers import TimerKey
from volition_shared.kernel.mind.watches import WAKE
from volition_shared.kernel.protocol import Question
from volition_shared.kernel.tables import FACT_FIELDS, UNFIT, Row, line, rows_write
from volition_shared.language.expressions.scope import Dependency
from volition_shared.language.expressions.values import as_text, kind_of
from volition_shared.language.program.beliefs import Declared, declared_name

_CHANGES = ("new", "replaced", "retracted")
"""A review hears of these even where the belief is not declared."""
_READINGS = ("new", "agreed", "replaced", "derived")


class BeliefMind(Reasoner):
    service = "belief"
    state = (*copies("belief"), RETRACTIONS, BASELINES)
    logs = ("history",)
    weighs = True

    def __init__(self, partition: PartitionState, tenant: str, agent: str, deploy: Deploy) -> None:
        super().__init__(partition, tenant, agent, deploy)
        self._predicates = Predicates()
        self._retractions = Retractions(self.save)
        self._totals = Totals(self.save)
        self._baselines: dict[str, Baseline] = {}
        self._tables = EntityTables(self, self._predicates)
        self._partial = False
        """The instant has several moments, and they are not all in."""
        self._core = cast(BeliefCore, partition)
        self._withholding = Withholding(self)
        self._attached = Attached()
        self._rows: list[Row] = []
        """Of history, among what is `logged`."""
        self._unknown: set[str] = set()
        """The keys of the stored beliefs that are not known."""

    def hear(self, event: Event) -> bool:
        if type(event) is Observed:
            return self._observe(event)
        if type(event) is Deploy:
            self._redeploy(event)
        elif type(event) is Assign:
            self._withholding.note(event)
        return True

    def counts(self) -> dict[str, Json]:
        record: Any
        for (collection, key), record in self.unsaved.items():
            if collection == "beliefs":
                (self._unknown.add if record and not record.known else self._unknown.discard)(key)
        return {"beliefs": len(self.belief_base.beliefs) - len(self._unknown)}

    def think(self, moment: Moment) -> None:
        if self.program.derived:
            self._partial = moment.more or self.head.mid_instant
            derivation.derive_all(self, self._put)
            self._partial = False
        if self._totals and not moment.more:
            self._settle_totals()
        self.cause = ""

    def fire(self, key: TimerKey) -> None:
        if key[0] == WAKE:
            self.watches.wake(key[1:])
            return
        old = self.belief_base.beliefs[key[1], key[2]]
        self._put(replace(old, known=False), old, self._declared(old.subject, key[2]), "lapsed")

    def settle(self) -> None:
        if self.program.derived:
            derivation.derive_all(self, self._put)

    def restore(self, stored: Stored) -> None:
        self._retractions.restore(stored)
        self._totals.restore(stored)
        self._baselines = {key: load(Baseline, doc) for key, doc in stored[BASELINES].items()}
        lapsing = any(declared.lapses for declared in self.program.beliefs.values())
        for key, belief in self.belief_base.beliefs.items():
            if not belief.known:
                self._unknown.add(join_key(*key))
            if not belief.derived:
                self._index(belief)
                if lapsing:
                    self._arm(belief, self._declared(*key))
        self._withholding.restore(stored)
        self.sift = self._withholding.sift if self._withholding.predicates else None

    def watch_again(self) -> None:
        for watcher in derivation.watchers(self):
            self.watches.keep(watcher, derivation.evaluate(self, watcher)[1])

    def answer(self, question: Question) -> Json:
        match question.topic:
            case "entities":
                return dump(self._tables.read(load(EntityQuery, question.details), question.at))
            case "named":
                return self._tables.named(question.details["name"], question.at)
            case "columns":
                return self._tables.columns(question.details["kind"])
            case protocol.WITHHELD:
                return list(map(dump, self._withholding.current(question.details["subject"])))
        return super().answer(question)

    def _put(
        self,
        new: Belief,
        old: Belief | None,
        declared: Declared,
        effect: Effect | None,
        reads: Sequence[Dependency] = (),
    ) -> None:
        name, subscribed = (new.subject.partition(":")[0], new.predicate), self.subscriptions
        scored = name in subscribed.scored
        if scored:
            read = effect in _READINGS and not (self._partial and declared.is_total)
            new.surprise = self._score(new) if read else old.surprise if old else None
        self.set_belief(new)
        if self._tables.orders:
            self._tables.follow(new.subject, new.predicate)
        if (listener := self._core.listener) is not None:
            listener(self.agent, self.now, new)
        if name in subscribed.beliefs or (self.program.reviews and effect in _CHANGES):
            self._passing.append(new)
            if old is not None and self.sift is not None:
                self._withholding.replaced.append(old)
        if declared.lapses and not new.derived:
            self._arm(new, declared)
        if effect in ("derived", "lapsed"):
            shown = new.value if new.known else None
            self._record(new, self.now, shown, effect, new.trust, new.evidence[-1], reads)
        if self._partial and declared.is_total:
            windowed = declared_name(new.subject, new.predicate) in self.subscriptions.reach
            if windowed or scored or declared.spec.publish:
                self._totals.note(new, old)
        elif declared.spec.publish or effect == "derived":
            self._follow(new, old, declared)

    def _score(self, belief: Belief) -> Surprise | None:
        if not belief.known or type(belief.value) not in (int, float):
            return None
        key = join_key(belief.subject, belief.predicate)
        baseline = self._baselines.setdefault(key, Baseline())
        self.save(BASELINES, key, baseline)
        return baseline.take(belief.value, belief.time)

    def _note_reading(self, subject: str, predicate: str, time: Micros, value: Json) -> None:
        subscribed = self.subscriptions
        if declared_name(subject, predicate) in subscribed.reach:
            reading = Reading(subject, predicate, time, value, self.next_number())
            self.add_reading(reading)
            if (kind_of(subject), predicate) in subscribed.beliefs:
                self.emit(reading)

    def _follow(self, new: Belief, old: Belief | None, declared: Declared) -> None:
        """Tell its window, if it is derived, and those to whom it is published."""
        if new.derived and new.known and not (old and old.known and agree(old.value, new.value)):
            self._note_reading(new.subject, new.predicate, self.now, new.value)
        if declared.spec.publish:
            self._publish(new, old, declared)

    def _settle_totals(self) -> None:
        """A window that this moves may be read by other derived beliefs."""
        for it in self._totals.take():
            if (new := self.belief_base.beliefs.get((it.subject, it.predicate))) is not None:
                declared = self._declared(it.subject, it.predicate)
                changed = it.before is None or not agree(it.before.value, new.value)
                if changed and (declared.kind, it.predicate) in self.subscriptions.scored:
                    self.set_belief(new := replace(new, surprise=self._score(new)))
                    self.emit(new)
                self._follow(new, it.before, declared)
        derivation.derive_all(self, self._put)

    def _observe(self, observed: Observed) -> bool:
        self.cause, subscribed = observed.cause, self.subscriptions
        uncertain: dict[str, None] = {}
        declarations, beliefs = self.program.beliefs, self.belief_base.beliefs
        wordy, evidence = observed.data is not None, [observed.cause]
        for claim in observed.facts:
            subject, predicate, value = claim.subject, claim.predicate, claim.value
            declared = declarations.get((subject.partition(":")[0], predicate), UNDECLARED)
            old = beliefs.get((subject, predicate))
            if old is None or not old.known or declared.spec.type == "set":
                left = self._heed_deletions(claim, observed, old, declared)
                if left is None:
                    continue
                claim = left
            weighed = observed
            if old is not None and old.time > observed.time and self._is_a_step():
                # A sender's clock may run ahead of ours, and the next step must still see this.
                weighed = replace(observed, time=old.time)
            new, effect = revise(old, claim, weighed, declared, self.now, evidence)
            if declared.spec.type == "set" and not claim.remove and self._overflows(new):
                continue
            wordy = wordy or type(value) is str
            if subscribed.reach and value is not None and not claim.remove and (new or old):
                self._note_reading(subject, predicate, observed.time, value)
            if new is not None:
                if declared.lapses:
                    due = lapses(new, declared, self.program.zone)
                    new.known = new.known and (due is None or due >= self.now)
                self._put(new, old, declared, effect)
                if old is None or old.value is None or new.value is None:
                    self._index(new)
                    self._retractions.supersede(claim, new.time)
                    uncertain[subject] = None
            if self.recording and (belief := new or old):
                self._record(belief, observed.time, value, effect, observed.trust, observed.cause)
        for subject in uncertain:
            if ":" in subject:
                self._count_entity(subject)
        if wordy:
            observed.text = prose(observed)
        reviewed = self.program.reviews and is_pressing(observed)
        needed = self.program.keeps_events or observed.type in subscribed.types
        return reviewed or needed or observed.text is not None

    def _heed_deletions(
        self, claim: Claim, observed: Observed, old: Belief | None, declared: Declared
    ) -> Claim | None:
        """What is left of a fact for revision, once deletions with no belief have had their say."""
        time, retractions = observed.time, self._retractions
        adds = declared.spec.type == "set" and not claim.remove
        left = retractions.what_stands(claim, time, self.now, adds=adds)
        if left is not claim and self._is_a_step():
            left = claim
        if left is not None:
            if not (claim.remove or claim.value is None) or (old is not None and old.known):
                return left
            if claim.remove or old is None:
                retractions.note(claim, time, self.now)
            if old is not None:
                return left
        effect: Effect = "late" if left is None else "retracted"
        self._record(old or claim, time, claim.value, effect, observed.trust, observed.cause)
        return None

    def _overflows(self, grown: Belief | None) -> bool:
        if grown is None or len(to_json(grown.value)) <= SET_BYTES:
            return False
        summary = (
            f"A fact was left out, since it would take the set {grown.subject}.{grown.predicate} "
            f"past the limit of {SET_BYTES // 2**20} MiB."
        )
        self.decide("error", grown.subject, summary, [self.cause], reason="too_large")
        return True

    def _is_a_step(self) -> bool:
        """The facts of a `believe` step come in one moment with its answer."""
        return any(type(event) is StepAnswered for event in self.heard)

    def _count_entity(self, subject: str) -> None:
        exists = any(self._predicates[subject].values())
        if exists == (subject in self.belief_base.entities.get(kind_of(subject), ())):
            return
        for predicate in () if exists else sorted(self._predicates[subject]):
            if (retracted := self.belief_base.beliefs.get((subject, predicate))) is not None:
                self._retractions.note(Claim(subject, predicate, None), retracted.time, self.now)
        entity = Entity(subject, exists, self.cause)
        self.set_entity(entity)
        self._tables.follow(subject)
        if kind_of(subject) in self.subscriptions.kinds:
            self.emit(entity)
        for watcher in derivation.watchers(self, subject):
            (self.watches.wake if exists else self.watches.forget)(watcher)
        for predicate in () if exists else self._predicates.pop(subject):
            self.drop_belief(subject, predicate)
        for kind, predicate in () if exists else sorted(self.subscriptions.scored):
            if (
                kind == kind_of(subject)
                and (key := join_key(subject, predicate)) in self._baselines
            ):
                del self._baselines[key]
                self.save(BASELINES, key, None)

    def _redeploy(self, deploy: Deploy) -> None:
        """Bring each belief in line with its new declaration, and attach what others lack."""
        self.cause = deploy.cause
        self._tables.orders.clear()
        program, subscribed, stale = self.program, self.redeploy(), self._withholding.redeploy()
        self.sift = self._withholding.sift if self._withholding.predicates else None
        subscribed.widen(program.goal_uses)
        subscribed.widen(program.plan_uses)
        subscribed.kinds.update(goal.spec.each for goal in program.goals.values() if goal.spec.each)
        subscribed.types |= {*program.started_on, *program.awaited}
        if program.reviews:
            subscribed.beliefs.update(program.beliefs)
            subscribed.kinds.update(program.vocabulary.kinds)
        if not self.partition.programs.shortcuts:
            self._attached = Attached()
        missing = self._attached.missing(program, subscribed)
        base = self.belief_base
        for subject, predicates in self._by_subject():
            for key in ((subject, predicate) for predicate in predicates):
                belief, name = base.beliefs[key], (kind_of(subject), key[1])
                conformed = self._conform(belief)
                if changed := conformed != belief:
                    self.set_belief(conformed)
                attached = name in subscribed.beliefs
                if attached and (changed or name in missing or subject in stale):
                    self.emit(conformed)
                if key not in base.readings and conformed.known:
                    self._note_reading(*key, belief.time, conformed.value)
                elif attached:
                    self._passing += base.readings.get(key, ())
        for kind in sorted(filter(missing.__contains__, base.entities)):
            for subject in pausing(sorted(base.entities[kind])):
                self.emit(Entity(subject, True, base.entities[kind][subject]))
        for watcher in derivation.watchers(self):
            self.watches.wake(watcher)

    def _by_subject(self) -> Iterator[tuple[str, list[str]]]:
        """All beliefs, in order. One sort of them all could not pause."""
        predicates: dict[str, list[str]] = {}
        for subject, predicate in pausing(self.belief_base.beliefs):
            predicates.setdefault(subject, []).append(predicate)
        return ((it, sorted(predicates.pop(it))) for it in pausing(sorted(predicates)))

    def _conform(self, belief: Belief) -> Belief:
        declared = self._declared(belief.subject, belief.predicate)
        spec = declared.spec
        if belief.derived or spec.derive is not None:
            self.timers.set(("lapse", belief.subject, belief.predicate), None)
            still = belief.derived and spec.derive and bool(spec.each) == (":" in belief.subject)
            return belief if still else replace(belief, known=False)
        decay = decay_of(declared, belief.trust)
        value, known = belief.value, belief.known
        try:
            if spec.type is not None and value is not None:
                value = convert(value, spec.type, self.program.zone, None)
        except ValueError:
            known = False
        terms = decay, declared.half_life, spec.category, known
        same = terms == (belief.decay, belief.half_life, belief.category, belief.known)
        if not same or value != belief.value:
            belief = replace(belief, value=value)
            belief.decay, belief.half_life, belief.category, belief.known = terms
        self._arm(belief, declared)
        return belief

    def _declared(self, subject: str, predicate: str) -> Declared:
        return self.program.beliefs.get((subject.partition(":")[0], predicate), UNDECLARED)

    def _index(self, belief: Belief) -> None:
        if ":" in belief.subject:
            self._predicates.note(belief.subject, belief.predicate, belief.value is not None)

    def _arm(self, belief: Belief, declared: Declared) -> None:
        due = lapses(belief, declared, self.program.zone) if belief.known else None
        self.timers.set(("lapse", belief.subject, belief.predicate), due)

    def _record(
        self,
        about: Belief | Claim,
        time: Micros,
        value: Json,
        effect: Effect,
        trust: Trust,
        cause: str,
        reads: Sequence[Dependency] = (),
    ) -> None:
        if self.recording:
            subject, predicate, head = about.subject, about.predicate, self.head
            level = (
                confidence_at(about, self.now) if type(about) is Belief and about.known else None
            )
            rest: tuple[Json, ...] = value, effect, level, trust
            if reads:
                rest += (derivation.inputs_of(self, reads),)
            head.logged += 1
            if not self.logged:
                self._rows = []
                self.logged.append(rows_write("history", self.tenant, self.agent, self._rows))
            try:
                series = f"{subject}{SEPARATOR}{predicate}{SEPARATOR}"
                self._rows.append((series, time, head.logged, self.now, int(cause[3:]), line(rest)))
            except UNFIT:
                named = {"subject": subject, "predicate": predicate, "at": self.now, "time": time}
                doc = named | dict(zip(FACT_FIELDS, rest, strict=False)) | {"cause": cause}
                key = join_key(subject, predicate, sortable_time(time), sortable(head.logged))
                self.log("history", key, doc)

    def _publish(self, new: Belief, old: Belief | None, declared: Declared) -> None:
        before = old.value if old is not None and old.known else None
        after = new.value if new.known else None
        if not agree(before, after, declared.spec.tolerance):
            self.decide(
                "belief.changed",
                new.subject,
                f"{new.subject}.{new.predicate} is now {as_text(after)[:200]}.",
                new.evidence[-1:],
                predicate=new.predicate,
                value=after,
                previous=before,
                confidence=confidence_at(new, self.now) if new.known else None,
            )


class BeliefCore(Partition[BeliefMind]):
    mind = BeliefMind
    listener: Callable[[str, Micros, Belief], None] | None = None
    """Hears of every change, with its agent and time. A simulation draws its report from it."""
