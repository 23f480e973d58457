"""A moment in: its decisions are logged, and its outcomes become episodes and statistics."""

from volition_contracts.decision import Decision
from volition_contracts.names import Json
from volition_contracts.ring.commands import Deploy
from volition_contracts.ring.events import Decided, Observed, Outcome, Trail
from volition_contracts.ring.feedback import JobDone, OwnDecision
from volition_contracts.ring.frame import Event, Moment
from volition_contracts.ring.lessons import BudgetSpent, Pooled
from volition_contracts.ring.records import DecisionRecord, join_key, sortable
from volition_contracts.ring.records.experiments import EXPERIMENTS
from volition_contracts.ring.records.memory import PlanRecord, episode_id
from volition_services.learning.core import episodes, renaming, sharing
from volition_services.learning.core.experiments import CASE, CASES, SUBJECTS
from volition_services.learning.core.reflection import REFLECT, Reflection
from volition_services.learning.core.state import RATES, LearningCounters, LearningState
from volition_services.learning.core.statistics import RecentSuccess, add_outcome, counts
from volition_shared.base.clock import DAY, to_iso
from volition_shared.base.pausing import pausing
from volition_shared.kernel.mind import Partition, PartitionState, Stored, dump, load
from volition_shared.kernel.mind.observations import decision_as_event
from volition_shared.kernel.mind.timers import TimerKey
from volition_shared.kernel.procedures import Improvised
from volition_shared.kernel.protocol import Job, Question


class LearningMind(LearningState):
    state = ("plans", RATES, "procedures", "patterns", EXPERIMENTS, CASES, SUBJECTS)
    logs = ("decisions", "episodes")

    def __init__(self, partition: PartitionState, tenant: str, agent: str, deploy: Deploy) -> None:
        super().__init__(partition, tenant, agent, deploy)
        self.reflection = Reflection(self)
        self._trail: Trail | None = None

    def take(self, moment: Moment) -> bool:
        wanted = super().take(moment)
        self._log_decisions(moment)
        return wanted

    def pass_by(self, moment: Moment) -> None:
        super().pass_by(moment)
        self._log_decisions(moment)

    def _log_decisions(self, moment: Moment) -> None:
        for event in pausing(moment.events):
            if type(event) is Decided:
                self._log_decision(event.decision)
                if event.decision.type in self.program.own_decisions:
                    self.send(OwnDecision(decision_as_event(event.decision), self._trail))
        self._trail = None
        self.save("learning_heads", "ledger", self.counters)

    def hear(self, event: Event) -> bool:
        match event:
            case Outcome():
                self._learn(event)
            case Observed() if episodes.is_memorable(event):
                episode = episodes.of_observation(self._next_episode(), self.now, event)
                self.log("episodes", episode.id, episode)
            case Trail():
                self._trail = event
            case BudgetSpent():
                self._report_budget(event)
            case Pooled():
                sharing.take(self, event)
            case Deploy():
                self.follow_renames()
                renaming.rename(self)
                self.experiments.deployed()
                self.reflection.deployed()
                sharing.deployed(self)
                for key in sorted({*self.plans, *self.membership.others}):
                    self.send_posterior(key)
        return False

    def think(self, moment: Moment) -> None:
        if self.experiments:
            self.experiments.follow(self.heard)

    def answer(self, question: Question) -> Json:
        if question.topic == "impact":
            return [dump(it) for _, it in sorted(self.experiments.items())]
        return super().answer(question)

    def fire(self, key: TimerKey) -> None:
        if key[0] == REFLECT:
            self.reflection.reflect()
        elif key[0] == CASE:
            experiment = self.experiments.count(key[1])
            self.reflection.outcome(experiment.cause)
            for plan in (it for it in sorted(experiment.plans) if f"plan:{it}" in self.rates):
                self.tell_rate(f"plan:{plan}", "effectiveness")
        else:
            sharing.give(self)

    def finish(self, job: Job, done: JobDone) -> None:
        if job.kind == REFLECT:
            self.reflection.finish(job, done)

    def settle(self) -> None:
        if not self.counters.untold:
            return
        untold, self.counters.untold = sorted(self.counters.untold), {}
        for key in untold:
            self.send_posterior(key)
        for plan in dict.fromkeys(self.plans[key].plan for key in untold):
            self.tell_rate(f"plan:{plan}", "effectiveness")
        for goal in dict.fromkeys(self.plans[key].goal for key in untold):
            self.reflection.follow(goal)
        sharing.changed(self)

    def restore(self, stored: Stored) -> None:
        self.counters = load(LearningCounters, stored["learning_heads"]["ledger"])
        self.plans = {key: load(PlanRecord, doc) for key, doc in stored["plans"].items()}
        self.rates = {key: load(RecentSuccess, doc) for key, doc in stored[RATES].items()}
        self.procedures.restore(stored)
        self.experiments.restore(stored)
        self.reflection.restore(stored)
        sharing.restore(self, stored)

    def _log_decision(self, decision: Decision) -> None:
        number = self.counters.decisions = self.counters.decisions + 1
        if self.recording:
            about = (decision.id, decision.type, decision.subject, decision.data.goal)
            record = DecisionRecord(number, self.now, *about, decision)
            self.log("decisions", sortable(number), record)
        if decision.type == "review.completed":
            episode = episodes.of_review(self._next_episode(), self.now, decision)
            self.log("episodes", episode.id, episode)

    def _next_episode(self) -> str:
        self.counters.episodes += 1
        return episode_id(self.counters.episodes)

    def _learn(self, outcome: Outcome) -> None:
        episode = self._next_episode()
        if self.recording:
            said = self._summary_of(outcome.cause)
            told = episodes.of_outcome(episode, self.now, outcome, self.program, said)
            self.log("episodes", episode, told)
        key = join_key(outcome.goal, outcome.plan, outcome.context)
        if key not in self.plans:
            self.plans[key] = PlanRecord(outcome.goal, outcome.plan, outcome.context)
        add_outcome(self.plans[key], outcome, episode, self.now)
        self.save("plans", key, self.plans[key])
        if not counts(outcome):
            return
        self.counters.untold[key] = None
        for subject in (f"plan:{outcome.plan}", f"goal:{outcome.goal}"):
            recent = self.rates.setdefault(subject, RecentSuccess())
            recent.add(outcome.status == "succeeded", outcome.cause)
            self.save(RATES, subject, recent)
        if outcome.improvised is not None:
            tried = load(Improvised, outcome.improvised)
            self.procedures.remember(tried, outcome.status == "succeeded")
        self.reflection.outcome(outcome.cause)

    def _summary_of(self, decision: str) -> str:
        """It comes just before its outcome, unless the plan had steps to run after it."""
        for event in self._passing[:-4:-1]:
            if type(event) is Decided and event.decision.id == decision:
                return event.decision.data.summary
        return ""

    def _report_budget(self, spent: BudgetSpent) -> None:
        told, llm = self.counters.budget_told, self.program.definition.llm
        if llm is None or (told is not None and self.now < told + DAY):
            return
        self.counters.budget_told = self.now
        budget = llm.budget.model_dump(exclude_none=True)
        amounts = " and ".join(f"{count} {unit}" for unit, count in budget.items())
        self.decide(
            "budget.exhausted",
            None,
            f"The model's budget of {amounts} a day is spent until {to_iso(spent.until)}.",
            spent.because or [self.deploy.cause],
            reason="budget",
            use=spent.use,
            budget=budget,
            until=to_iso(spent.until),
        )


class LearningCore(Partition[LearningMind]):
    mind = LearningMind
