"""The simulation's host: five cores, one tenant, a virtual clock, and feedback in no time."""

import heapq
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import groupby
from typing import Any, TypeAlias, cast

from volition.simulation.advice import Advice
from volition.simulation.stubs import StandIns, Stub
from volition_contracts.decision import Decision
from volition_contracts.definition.policy import PolicySpec
from volition_contracts.names import DEFAULT_TENANT, Json, Micros, Trust
from volition_contracts.ring.commands import Deploy
from volition_contracts.ring.events import Belief, Decided
from volition_contracts.ring.frame import Moment
from volition_contracts.ring.intake import Body
from volition_contracts.ring.records.audit import WHOLE_TENANT
from volition_contracts.ring.records.thinking import THINK
from volition_contracts.ring.tenant import ApplyPolicy, Clearance, LockRequest, Turn
from volition_services.belief.core.dispatch import BeliefCore
from volition_services.goal.core.dispatch import GoalCore
from volition_services.intention.core.dispatch import IntentionCore
from volition_services.learning.core.dispatch import LearningCore
from volition_services.perception.core.dispatch import PerceptionCore
from volition_shared.base.clock import to_datetime, to_micros
from volition_shared.base.confidence import confidence_at
from volition_shared.kernel.mind import Partition
from volition_shared.kernel.protocol import RING, WITHHELD, Core, Job, Output, Question, ServiceName
from volition_shared.language.expressions.values import as_json
from volition_shared.language.program.cache import Programs
from volition_shared.language.program.policy import text_of

DEFAULT_START = to_micros(datetime.fromisoformat("2026-01-05T09:00:00Z"))

Answerer: TypeAlias = Callable[[Job], Body | None]
"""Does a job at once; with `None` it stays open."""


@dataclass(frozen=True, slots=True)
class KnownBelief:
    """A belief at one time. Where it is unknown, all but its name is `None`."""

    subject: str
    predicate: str
    value: Json = None
    confidence: float | None = None
    trust: Trust | None = None
    time: datetime | None = None


class World:
    """`send` and `deploy` gather an instant's input; `run` takes it in, with all that follows."""

    def __init__(
        self,
        start: Micros = DEFAULT_START,
        *,
        recording: bool = False,
        answerers: Mapping[str, Answerer] | None = None,
        on_belief: Callable[[str, Micros, Belief], None] | None = None,
        model_calls: Iterable[Json] = (),
        tenant: str = DEFAULT_TENANT,
        programs: Programs | None = None,
    ) -> None:
        """With `recording`, `core(service).changes()` gives the documents that a store would hold.

        `on_belief` hears of each change of any belief, with its agent and the time.
        `model_calls` are those of an export, which stand in for the model.
        """
        self.now, self.tenant = start, tenant
        self.programs = programs or Programs(recording=recording)
        self.perception = PerceptionCore(self.programs)
        self.beliefs_core = BeliefCore(self.programs)
        self.beliefs_core.listener = on_belief
        self.ring: list[Partition[Any]] = [
            self.beliefs_core,
            GoalCore(self.programs),
            IntentionCore(self.programs),
            LearningCore(self.programs),
        ]
        self._stand_ins = StandIns()
        self._advice = Advice(model_calls)
        self.answerers = {
            "reserve": self._stand_ins.reserve,
            "notice": StandIns.deliver,
            **(answerers or {}),
        }
        self._instant: list[tuple[str, Body]] = []
        self._feedback: deque[tuple[str, Body]] = deque()
        self._requests: deque[tuple[str, Body]] = deque()
        """For the tenant. They wait until all agents have had their say, so that none is first."""
        self._later: list[tuple[Micros, int, str, Body]] = []
        self._posted = 0
        self._decisions: list[Decision] = []

    def core(self, service: ServiceName) -> Core:
        return self.perception if service == "perception" else self.ring[RING.index(service) - 1]

    def deploy(self, agent: str, deploy: Deploy, stubs: Mapping[str, Stub] | None = None) -> None:
        """No action really runs. Raises `DefinitionError`."""
        program, stubs = self.programs.get(deploy), stubs or {}
        actions = program.definition.actions
        stubbed = [name for name, spec in actions.items() if spec.via != "event" or name in stubs]
        self._stand_ins.stubs[agent], self._stand_ins.zones[agent] = stubs, program.zone
        params = program.definition.params | deploy.params
        self._stand_ins.deployed[agent] = program.definition, params
        self.send(agent, replace(deploy, stubbed=stubbed, trusted=True))

    def apply(self, policy: PolicySpec) -> None:
        self.send(WHOLE_TENANT, ApplyPolicy(text_of(policy)))

    def send(self, agent: str, body: Body) -> None:
        self._instant.append((agent, body))

    def move_to(self, time: Micros) -> list[Decision]:
        """Run all that comes before `time`. What is due just then waits for its input."""
        while self.now < time:
            self._run_instant()
            self.now = min(self._next_due(time), time)
        return self._take_decisions()

    def run(self, until: Micros | None = None) -> list[Decision]:
        """Run all that is due by `until`, or by now."""
        earlier = [] if until is None else self.move_to(until)
        self._run_instant()
        return earlier + self._take_decisions() if earlier else self._take_decisions()

    def belief(self, agent: str, subject: str, predicate: str) -> KnownBelief:
        found = self._held(agent).get((subject, predicate))
        if found is None or not found.known:
            return KnownBelief(subject, predicate)
        level, time = confidence_at(found, self.now), to_datetime(found.time)
        return KnownBelief(subject, predicate, as_json(found.value), level, found.trust, time)

    def beliefs(self, agent: str) -> list[KnownBelief]:
        """Those that are known, in order of subject and predicate."""
        known = sorted(key for key, belief in self._held(agent).items() if belief.known)
        return [self.belief(agent, *key) for key in known]

    def ask(self, service: ServiceName, topic: str, agent: str, **details: Json) -> Json:
        """Raises `UnanswerableError`."""
        if service in ("goal", "intention") and (subject := details.get("subject")):
            details[WITHHELD] = self.ask("belief", WITHHELD, agent, subject=subject)
        return self.core(service).answer(Question(topic, self.tenant, agent, self.now, details))

    def post(self, agent: str, body: Body, delay: Micros = 0) -> None:
        """Feedback, which comes as an instant of its own."""
        if delay:
            self._posted += 1
            heapq.heappush(self._later, (self.now + delay, self._posted, agent, body))
        else:
            (self._requests if agent == WHOLE_TENANT else self._feedback).append((agent, body))

    def pass_on(self, core: Partition[Any], moments: list[Moment]) -> Output:
        """One hop of the ring."""
        for moment in moments:
            core.handle(moment)
        if core.agenda.soonest <= self.now:
            core.advance(self.now + 1)
        return core.drain()

    def _held(self, agent: str) -> Mapping[tuple[str, str], Belief]:
        mind = self.beliefs_core.minds.get((self.tenant, agent))
        return mind.belief_base.beliefs if mind else {}

    def _next_due(self, latest: Micros) -> Micros:
        cores: list[Core] = [core for core in self.ring if core.agenda.soonest < latest]
        for core in (self.perception, *cores):
            due = core.next_due()
            if due is not None and due < latest:
                latest = due
        return min(self._later[0][0], latest) if self._later else latest

    def _run_instant(self) -> None:
        letters, self._instant = self._instant, []
        while self._later and self._later[0][0] <= self.now:
            letters.append(heapq.heappop(self._later)[2:])
        if letters or self._next_due(self.now + 1) <= self.now:
            self._lap(letters)
        while self._feedback or self._requests:
            if self._feedback:
                self._lap([self._feedback.popleft()])
            else:
                requests, self._requests = self._requests, deque()
                for letter in _in_turn(requests):
                    self._lap([letter])

    def _lap(self, letters: list[tuple[str, Body]]) -> None:
        for agent, body in letters:
            self.perception.receive(self.tenant, agent, body, self.now)
        self.perception.advance(self.now + 1)
        output = self.perception.drain()
        if len(output.moments) > 1:
            _join(output.moments)
        if output.letters or output.jobs or output.decisions:
            self.carry_out(output)
        for core in self.ring:
            if output.moments or core.agenda.soonest <= self.now:
                output = self.pass_on(core, output.moments)
                if output.letters or output.jobs or output.decisions:
                    self.carry_out(output)
        for moment in output.moments:
            self._decisions += [e.decision for e in moment.events if type(e) is Decided]

    def carry_out(self, output: Output) -> None:
        for letter in output.letters:
            self.post(letter.agent, letter.body)
        for job in output.jobs:
            if job.kind not in self.answerers and (advised := self._advice.answer(job)):
                self._feedback.extend(advised)
            elif job.kind == "action":
                takes, done = self._stand_ins.act(job)
                self.post(job.agent, done, takes)
            elif job.kind == THINK:
                takes, done = self._stand_ins.think(job)
                self.post(job.agent, done, takes)
            elif job.kind in self.answerers and (body := self.answerers[job.kind](job)):
                self.post(job.agent, body)
        for decision in output.decisions:
            if decision.type in ("approval.requested", "question.asked"):
                for takes, answer in self._stand_ins.answers(decision):
                    self.post(decision.agent, answer, takes)

    def _take_decisions(self) -> list[Decision]:
        decisions, self._decisions = self._decisions, []
        return decisions


def _in_turn(letters: Iterable[tuple[str, Body]]) -> Iterator[tuple[str, Body]]:
    """What several agents ask for in one instant goes by priority and rank, as one agent's does."""
    for competes, run in groupby(letters, lambda it: isinstance(it[1], Clearance | LockRequest)):
        bodies = [body for _, body in run]
        if competes and len({getattr(body, "agent", None) for body in bodies}) > 1:
            turns = [pair for body in bodies for pair in _singly(body)]
            bodies = [body for _, body in sorted(turns, key=lambda pair: pair[0].order[:3])]
        yield from ((WHOLE_TENANT, body) for body in bodies)


def _singly(body: Body) -> list[tuple[Turn, Body]]:
    if isinstance(body, Clearance):
        return [(action.turn, Clearance(body.agent, [action])) for action in body.actions]
    return [(cast(LockRequest, body).turn, body)]


def _join(moments: list[Moment]) -> None:
    """Make what one agent received at one time a single instant."""
    followed: set[tuple[str, Micros]] = set()
    for moment in reversed(moments):
        moment.more = (moment.agent, moment.at) in followed
        followed.add((moment.agent, moment.at))
