"""Goals in; intentions, approvals and actions out."""

from collections.abc import Callable
from typing import cast

from volition_contracts.names import Json, Micros
from volition_contracts.ring.commands import Answer, Control, Deploy, Release, Reset, Resolve
from volition_contracts.ring.events import (
    Belief,
    Entity,
    GoalEnded,
    GoalStarted,
    GoalSteered,
    Observed,
    Reading,
    Refresh,
)
from volition_contracts.ring.feedback import JobDone, Receipt, Report, StepAnswered
from volition_contracts.ring.frame import Event, Moment
from volition_contracts.ring.intake import Letter
from volition_contracts.ring.lessons import Posterior
from volition_contracts.ring.records import IntentionRecord, StepAnswer, join_key
from volition_contracts.ring.records.thinking import THINK
from volition_contracts.ring.tenant import DigestChanged, DigestEnded, Offer, Relinquish, RollCall
from volition_services.intention.core import (
    breakers,
    explanation,
    inbox,
    notices,
    promises,
    renaming,
    scheduler,
)
from volition_services.intention.core.actions import (
    approvals,
    attempts,
    digests,
    release,
    rulings,
    standing,
    table,
)
from volition_services.intention.core.improvising import IMPROVISE, improviser
from volition_services.intention.core.interpreter import clocks, ending, locking, thinking
from volition_services.intention.core.interpreter.context import arm
from volition_services.intention.core.locks import BELIEVING, own_locks
from volition_services.intention.core.records import (
    ACTIONS,
    BREAKERS,
    COLLECTIONS,
    COUNTERS,
    INTENTIONS,
    LEADS,
    NOTICES,
    PAST_ACTIONS,
    PAST_INTENTIONS,
    POSTERIORS,
    PROCEDURES,
    PROMISES,
    VERSIONS,
    IntentionCounters,
    ProgramVersion,
)
from volition_services.intention.core.state import Intention, IntentionState
from volition_shared.kernel.faults import Address
from volition_shared.kernel.mind import Partition, Stored, load
from volition_shared.kernel.mind.copies import copies
from volition_shared.kernel.mind.timers import TimerKey
from volition_shared.kernel.mind.watches import WAKE
from volition_shared.kernel.protocol import Job, Question


class IntentionMind(IntentionState):
    service = "intention"
    state = (*copies("intention"), *COLLECTIONS, PROCEDURES, LEADS, NOTICES, BREAKERS, PROMISES)
    logs = (PAST_INTENTIONS, PAST_ACTIONS)
    tallied = (INTENTIONS, ACTIONS)

    def hear(self, event: Event) -> bool:
        match event:
            case Belief():
                self.set_belief(event)
            case GoalStarted():
                scheduler.start(self, event)
            case Receipt():
                release.take_receipt(self, event)
            case GoalEnded():
                scheduler.end(self, event)
            case GoalSteered():
                scheduler.steer(self, event)
            case Refresh():
                self.refresh(event)
            case Reading():
                self.add_reading(event)
            case Entity():
                self.set_entity(event)
                promises.note_entity(self, event.subject)
            case Observed():
                if self.goals and event.type in self.subscriptions.types:
                    inbox.add(self, event)
                return event.text is not None
            case StepAnswered():
                self._take_step_answer(event)
            case Answer():
                release.take_answer(self, event)
            case Resolve():
                attempts.take_result(self, event)
            case Posterior():
                self.posteriors[event.plan, event.context] = event
                self.save(POSTERIORS, join_key(event.plan, event.context), event)
            case Deploy():
                self._redeploy(event)
            case Control(verb="remove") if self.counters.known_to_tenant:
                self.ask_tenant(Relinquish(self.agent))
            case Control():
                self.wake_all()
            case Offer():
                self._take_offer(event)
            case DigestChanged():
                digests.follow(self, event)
            case RollCall():
                digests.answer_roll_call(self, event, ending.drop_if_unguarded)
            case DigestEnded():
                digests.end_items(self, event)
            case Reset():
                breakers.reset(self, event)
            case Release():
                promises.release(self, event)
            case _:
                improviser.hear(self, event)
                return True
        return False

    def think(self, moment: Moment) -> None:
        if moment.inputs != self.counters.inputs:
            self.counters.inputs = moment.inputs or self.counters.inputs
            self.reset_steps()
        scheduler.wake_stale(self)
        if moment.more:
            self.note_woken()

    def fire(self, key: TimerKey) -> None:
        match key:
            case ("step", id_, number):
                intention = self.by_intention[id_]
                cursor = next(cursor for cursor in intention.record.cursors if cursor.id == number)
                cursor.due, cursor.answer = None, cursor.answer or {"timeout": True}
                self.wake(intention.adopted.activation)
            case ("plan", id_):
                self.out_of_time.append(self.by_intention[id_])
            case ("action", action):
                release.time_passed(self, self.actions[action])
            case (table.FOLLOW_UP, action):
                record = self.actions[action]
                approvals.follow_up(self, record, release.inquiry_of(record))
            case (notices.JOB, action):
                notices.time_passed(self, action)
            case (breakers.TIMER, plan):
                breakers.reset(self, Reset(plan))
            case (promises.WATCHER, id_):
                self.promises_due[id_] = True
            case ("quota", name):
                self.limits.expire(name)
            case (word, activation) if word == IMPROVISE:
                improviser.release(self, activation)
            case (word, *watcher) if word == WAKE:
                self.watches.wake(tuple(watcher))
                scheduler.wake_stale(self)

    def settle(self) -> None:
        scheduler.attend(self)
        while self.out_of_time:
            ending.run_out(self.out_of_time.pop(0))
            scheduler.attend(self)
        if self.actions:
            while release.release_next(self, ending.drop_if_unguarded):
                scheduler.attend(self)
            release.dispatch(self)
            scheduler.attend(self)
        if self.promises_due:
            promises.judge(self)

    def finish(self, job: Job, done: JobDone) -> None:
        if job.kind == "action":
            attempts.take_outcome(self, job.payload["key"], done)
        elif job.kind == "reserve":
            release.take_reservation(self, job.payload["key"], done)
        elif job.kind == notices.JOB:
            notices.finish(self, job, done)
        elif job.kind == THINK:
            thinking.finish(self, done)
        else:
            improviser.finish(self, job, done)

    def restore(self, stored: Stored) -> None:
        for doc in stored[COUNTERS].values():
            self.counters = load(IntentionCounters, doc)
        for deploy in (load(Deploy, doc) for doc in stored[VERSIONS].values()):
            program = self.partition.programs.accepted(deploy, self.tenant)
            params = program.definition.params | deploy.params
            self.versions.setdefault(deploy.version, ProgramVersion(deploy, program, params))
        for posterior in (load(Posterior, doc) for doc in stored[POSTERIORS].values()):
            self.posteriors[posterior.plan, posterior.context] = posterior
        improviser.restore(self, stored)
        scheduler.restore(self, stored)
        for _, doc in sorted(stored[INTENTIONS].items()):
            record = load(IntentionRecord, doc)
            intention = Intention(self, self.goals[record.activation], record)
            clocks.arm(intention)
            for cursor in record.cursors:
                arm(intention, cursor)
            if record.locked:
                self.locks.hold(own_locks(record), record.id)
        if self.counters.believing is not None:
            self.locks.hold([BELIEVING], "")
        inbox.restore(self, stored)
        self.limits.restore(stored)
        release.restore(self, stored)
        notices.restore(self, stored)
        breakers.restore(self, stored)
        promises.restore(self, stored)

    def watch_again(self) -> None:
        for adopted in self.goals.values():
            scheduler.watch(self, adopted, quietly=True)
        promises.watch_again(self)

    def answer(self, question: Question) -> Json:
        match question.topic:
            case "why-not":
                return explanation.why_not(self, question)
            case "dry-run":
                with self.assuming(question):
                    return explanation.dry_run(self, question)
            case "action":
                return standing.of_open_action(self, question)
            case "prospects":
                return standing.prospects(self, question)
        return super().answer(question)

    def _take_offer(self, offer: Offer) -> None:
        for token in offer.tokens:
            if (record := self.actions.get(token)) is not None:
                rulings.hear_offer(self, record)
            else:
                locking.hear_grant(self, token)

    def _take_step_answer(self, event: StepAnswered) -> None:
        if event.token == self.counters.believing:
            self.counters.believing = None
            self.save_counters()
            self.locks.release([BELIEVING], "")
        answer = StepAnswer(ok=event.ok, reason=event.reason, detail=event.detail)
        self.answer_step(event.token, {**answer, "result": event.result})

    def _redeploy(self, deploy: Deploy) -> None:
        self.redeploy().types.update(self.program.awaited)
        self.versions[deploy.version] = ProgramVersion(deploy, self.program, self.params)
        self.follow_renames()
        if self.renames:
            renaming.rename(self)
        in_use = {intention.record.version for intention in self.intentions.values()}
        in_use |= {record.version for record in self.actions.values()}
        in_use |= {promise.version for promise in self.promises.values()}
        breakers.follow_definition(self)
        promises.look_again(self)
        for version, old in list(self.versions.items()):
            kept = version in in_use
            self.save(VERSIONS, version, old.deploy if kept else None)
            if not kept and version != deploy.version:
                del self.versions[version]
        for adopted in (it for it in self.goals.values() if it.looping):
            adopted.trail, adopted.looping = None, False
            self.save_goal(adopted)
        if self.program.limits_places:
            table.follow_limits(self)
        table.judge_again(self)
        self.wake_all()


class IntentionCore(Partition[IntentionMind]):
    mind = IntentionMind

    def take_receipts(self, now: Micros, unless: Callable[[Address], bool]) -> None:
        """Not for an agent that has sent more than news of a plan's start, which may bear on it."""
        letters = self.output.letters
        bodies = ((self.senders.of(it), it.body) for it in letters if type(it.body) is not Receipt)
        busy = {who for who, it in bodies if not (type(it) is Report and it.state == "started")}
        taken, left = list[Letter](), list[Letter]()
        for letter in letters:
            address = letter.tenant, letter.agent
            at_once = type(letter.body) is Receipt and address not in busy and not unless(address)
            (taken if at_once else left).append(letter)
        letters[:] = left
        for letter in taken:
            if mind := self.minds.get((letter.tenant, letter.agent)):
                receipt = cast(Receipt, letter.body)
                self.handle(
                    Moment(mind.tenant, mind.agent, now, [receipt], False, mind.counters.inputs)
                )
