"""Changed beliefs and requests in; goals that start, change and end out."""

from collections.abc import Callable
from typing import Any

from volition_contracts.decision import Decision
from volition_contracts.names import Json
from volition_contracts.ring.commands import Abandon, Answer, Assign, Control, Deploy
from volition_contracts.ring.events import (
    Belief,
    Entity,
    Observed,
    Reading,
    Refresh,
    Scheduled,
    Trail,
)
from volition_contracts.ring.feedback import JobDone, OwnDecision, Pursue, Report, Withdraw
from volition_contracts.ring.frame import Event, Moment
from volition_contracts.ring.records import GoalRecord
from volition_services.goal.core import (
    activation,
    admission,
    instances,
    instant,
    pending_starts,
    ranking,
    requests,
)
from volition_services.goal.core.activation_states import ACTIVATION_STATES, TRIGGER
from volition_services.goal.core.explanation import why_not
from volition_services.goal.core.pending_starts import PENDING_STARTS
from volition_services.goal.core.places import KEPT_PLACES
from volition_services.goal.core.review.proposals import ACTIONS
from volition_services.goal.core.review.reviewing import Review
from volition_services.goal.core.state import GOALS, PAST_GOALS, GoalState
from volition_shared.base.pausing import pausing
from volition_shared.kernel.mind import Partition, PartitionState, Stored, load
from volition_shared.kernel.mind.copies import copies
from volition_shared.kernel.mind.timers import TimerKey
from volition_shared.kernel.mind.watches import WAKE
from volition_shared.kernel.protocol import Job, Question
from volition_shared.language.expressions.values import kind_of

_REQUESTS: dict[type[Event], Callable[[GoalState, Any], None]] = {
    Observed: pending_starts.observe,
    Scheduled: pending_starts.schedule,
    OwnDecision: pending_starts.hear_decision,
    Report: requests.report,
    Pursue: requests.pursue,
    Withdraw: requests.withdraw,
    Assign: requests.assign,
    Abandon: requests.abandon,
}


class GoalMind(GoalState):
    state = (*copies("goal"), GOALS, ACTIVATION_STATES, PENDING_STARTS, KEPT_PLACES, ACTIONS)
    logs = (PAST_GOALS,)
    tallied = (GOALS, ACTIONS)

    def __init__(self, partition: PartitionState, tenant: str, agent: str, deploy: Deploy) -> None:
        super().__init__(partition, tenant, agent, deploy)
        self.review = Review(self)
        self._later: list[Event] = []

    def take(self, moment: Moment) -> bool:
        self.partial = moment.more or self.head.mid_instant
        return super().take(moment)

    def hear(self, event: Event) -> bool:
        if self.program.reviews or type(event) is Deploy:
            self.review.hear(event)
        subscribed = self.subscriptions
        if type(event) is Belief:
            name = (kind_of(event.subject), event.predicate)
            if name in self.program.beliefs:
                self.set_belief(event)
            if (event.known or event.value is None) and not self.deploying:
                self.cause = event.evidence[-1]
            return name in subscribed.beliefs
        match event:
            case Refresh():
                self.refresh(event)
                self._follow_changes()
                read = subscribed.beliefs
                if kept := [
                    it for it in event.beliefs if (kind_of(it.subject), it.predicate) in read
                ]:
                    self.emit(Refresh(kept))
                return False
            case Reading():
                self.add_reading(event)
                return (kind_of(event.subject), event.predicate) in subscribed.beliefs
            case Entity():
                self._take_entity(event)
                return kind_of(event.subject) in subscribed.kinds
            case Observed():
                self._later.append(event)
                self.observed = event if self.program.keeps_events else None
                return event.text is not None or event.type in subscribed.types
            case _ if type(event) in _REQUESTS:
                self._later.append(event)
                return False
            case Trail():
                self.trail = event
                return "belief.changed" in self.program.own_decisions
            case Answer():
                return not self.review.proposals.answer(event)
            case Deploy():
                self._redeploy(event)
            case Control():
                self._control(event)
        return True

    def think(self, moment: Moment) -> None:
        """Requests come after the moment's facts, since they are judged by them."""
        self._follow_changes()
        self.deploying, self.observed = False, None
        if self._later:
            later, self._later = self._later, []
            for event in later:
                _REQUESTS[type(event)](self, event)
                self._follow_changes()
        if self.partial and not moment.more:
            instant.close(self)
            self._follow_changes()
        self.cause, self.trail = "", None

    def fire(self, key: TimerKey) -> None:
        match key:
            case ("hold", name, subject):
                activation.examine(self, name, subject or None, timers_fired=True)
            case ("cooled", name, subject):
                self.activation_states.end_cooldown(name, subject or None)
            case (pending_starts.START, name, subject):
                pending_starts.serve(self, name, subject or None)
            case ("live", id_):
                self._time_passed(self.instances.live[id_])
            case (word, *watcher) if word == WAKE:
                self.watches.wake(tuple(watcher))
            case _:
                self.review.fire(key)
        self._follow_changes()

    def settle(self) -> None:
        admission.settle(self)

    def announced(self, record: GoalRecord, decision: Decision) -> None:
        self.review.note_decision(record, decision)

    def finish(self, job: Job, done: JobDone) -> None:
        self.review.finish(job, done)

    def restore(self, stored: Stored) -> None:
        self.activation_states.restore(stored)
        for _, doc in sorted(stored[GOALS].items()):
            record = load(GoalRecord, doc)
            self.instances.add(record)
            self.arm(record)
        pending_starts.restore(self, stored)
        self.places.restore(stored)
        for record in self.instances.live.values():
            if record.suspending is None:
                record.suspending = instances.evaluate(
                    self, record, self.scope_of(record)
                ).suspended
        admission.restore(self)
        instant.restore(self)
        self.review.restore(stored)

    def watch_again(self) -> None:
        for watcher in activation.watchers(self):
            goal = self.program.goals[watcher[2]]
            self.watches.keep(watcher, activation.evaluate(self, goal, watcher[3] or None)[0])
        for record in self.instances.live.values():
            scope = self.scope_of(record)
            instances.evaluate(self, record, scope)
            self.watches.keep(("live", record.id), scope)

    def answer(self, question: Question) -> Json:
        match question.topic:
            case "why-not":
                with self.assuming(question):
                    return why_not(self, question)
            case "foremost":
                return ranking.foremost(self, question)
        return super().answer(question)

    def _follow_changes(self) -> None:
        while (stale := self.watches.take()) or self.freed:
            for watcher in pausing(stale):
                if watcher[0] == TRIGGER:
                    activation.examine(self, watcher[2], watcher[3] or None)
                elif (record := self.instances.live.get(watcher[1])) is not None:
                    (instant.note_change if self.partial else instances.follow)(self, record)
            if self.freed:
                freed, self.freed = self.freed, {}
                for name, subject in freed:
                    pending_starts.serve(self, name, subject)

    def _take_entity(self, entity: Entity) -> None:
        self.set_entity(entity)
        self.cause = self.cause if self.deploying else entity.cause
        goals = [g for g in self.program.goals.values() if g.spec.each == kind_of(entity.subject)]
        for goal in goals:
            self._follow_entity(goal.name, entity)
        for watcher in activation.watchers(self, entity.subject):
            (self.watches.wake if entity.exists else self.watches.forget)(watcher)

    def _follow_entity(self, name: str, entity: Entity) -> None:
        subject = entity.subject
        records = [it for it in self.instances.of(name, subject) if it.subject == subject]
        if entity.exists:
            for record in (it for it in records if it.gone):
                instant.touch(self, record)
            return
        pending_starts.forget(self, name, subject)
        for record in records:
            if self.partial:
                instant.touch(self, record, gone=True)
            elif record.id in self.instances.live:
                instances.end(self, record, "abandoned", "entity_removed", [self.cause])
        if self.partial and (entry := self.activation_states.get((name, subject))):
            self.activation_states.postpone(entry)
        else:
            self.activation_states.forget(name, subject)

    def _redeploy(self, deploy: Deploy) -> None:
        self.cause, self.deploying = deploy.cause, True
        subscribed, goals = self.redeploy(), self.program.goals
        subscribed.widen(self.program.plan_uses)
        subscribed.types |= self.program.awaited
        self.follow_renames()
        if self.renames:
            self.instances.rename(self.renames)
            for record in self.instances.live.values():
                self.save_goal(record)
            self.activation_states.rename()
            pending_starts.rename(self)
            self.places.rename()
            instant.restore(self)

        def remains(name: str, subject: str | None) -> bool:
            if name not in goals:
                return False
            each = goals[name].spec.each
            return (
                kind_of(subject or "") == each
                if each
                else subject is None or goals[name].spec.manual
            )

        for record in list(self.instances.live.values()):
            stays = remains(record.goal, record.subject) or (record.token and record.goal in goals)
            same = stays and (
                record.plan or bool(record.goal_kind) == bool(goals[record.goal].kind)
            )
            if not same and record.id in self.instances.live:
                instances.end(self, record, "abandoned", "goal_removed", [deploy.cause])
        for key in sorted({*self.activation_states, *self.pending_starts}, key=str):
            if not remains(*key):
                pending_starts.forget(self, *key)
                self.activation_states.forget(*key)
            elif not goals[key[0]].watches and (entry := self.activation_states.get(key)):
                entry.wanting, entry.held_until = False, None
                self.activation_states.keep(entry)
        self._look_at_everything()

    def _control(self, control: Control) -> None:
        self.cause = control.cause
        if control.verb == "nudge":
            for record in self.instances.live.values():
                requests.start_over(self, record)
        if control.verb in ("resume", "nudge"):
            self._look_at_everything()

    def _look_at_everything(self) -> None:
        for record in self.instances.live.values():
            self.watches.wake(("live", record.id))
            self.unsettled.add(record.id)
        for watcher in pausing(activation.watchers(self)):
            self.watches.wake(watcher)
        self.freed.update(dict.fromkeys(sorted(self.pending_starts, key=str)))

    def _time_passed(self, record: GoalRecord) -> None:
        if record.not_before is not None and record.not_before <= self.now:
            record.not_before = None
            self.unsettled.add(record.id)
        if record.retry_at is not None and record.retry_at <= self.now:
            requests.start_over(self, record)
        if record.status == "pending":
            admission.settle(self)  # It must be announced before it can be overdue.
        instances.examine(self, record, timers_fired=True)


class GoalCore(Partition[GoalMind]):
    mind = GoalMind
