"""A ring core: the minds of one service's agents in one partition."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Generic, TypeVar

from volition_contracts.names import Json, Micros
from volition_contracts.ring.commands import Deploy
from volition_contracts.ring.frame import Moment
from volition_shared.core import Changes, Job, Output, Question, UnanswerableError, Write
from volition_shared.mind.documents import dump, load
from volition_shared.mind.mind import Mind
from volition_shared.mind.timers import NEVER, Timers
from volition_shared.program import Programs

M = TypeVar("M", bound=Mind)


class Partition(Generic[M]):
    mind: type[M]

    def __init__(self, programs: Programs) -> None:
        self.programs = programs
        self.minds: dict[tuple[str, str], M] = {}
        self.output = Output()
        self._heads = f"{self.mind.service}_heads"
        self.agenda = Timers()
        self._changed: dict[tuple[str, str], M] = {}
        self._removed: list[tuple[str, str]] = []

    @property
    def state(self) -> tuple[str, ...]:
        return (self._heads, f"{self.mind.service}_jobs", *self.mind.state)

    @property
    def logs(self) -> tuple[str, ...]:
        return self.mind.logs

    def handle(self, moment: Moment) -> None:
        if self.agenda.soonest < moment.at:
            self.advance(moment.at)
        key = (moment.tenant, moment.agent)
        mind = self.minds.get(key)
        if mind is None:
            deploy = next((event for event in moment.events if type(event) is Deploy), None)
            if deploy is None:
                self.output.moments.append(moment)
                return
            mind = self.minds[key] = self.mind(self, *key, deploy)
        if mind.take(moment):
            self.output.moments.append(moment)
        if mind.removed:
            self._remove(key)
            return
        if mind.recording:
            self._changed[key] = mind
        if mind.scheduled is not None or mind.timers.soonest != NEVER:
            self._schedule(key, mind)

    def advance(self, before: Micros) -> None:
        while self.agenda.soonest < before:
            if (due := self.agenda.next_due()) is None or due >= before:
                return
            key = self.agenda.pop(due)
            assert key is not None
            mind = self.minds[key]
            mind.scheduled = None
            self.handle(Moment(mind.tenant, mind.agent, due, []))

    def next_due(self) -> Micros | None:
        return self.agenda.next_due()

    def drain(self) -> Output:
        output, self.output = self.output, Output()
        return output

    def changes(self) -> Changes:
        changes = Changes(self._removed)
        for (tenant, agent), mind in self._changed.items():
            mind.unsaved[self._heads, "head"] = mind.head
            changes.writes += [
                Write(collection, tenant, agent, key, None if record is None else dump(record))
                for (collection, key), record in mind.unsaved.items()
            ]
            changes.writes += mind.logged
            mind.unsaved, mind.logged = {}, []
        self._changed, self._removed = {}, []
        return changes

    def restore(self, docs: Iterable[Write], clock: Micros) -> None:
        agents: dict[tuple[str, str], dict[str, dict[str, Json]]] = defaultdict(
            lambda: defaultdict(dict)
        )
        for write in docs:
            agents[write.tenant, write.agent][write.collection][write.key] = write.doc
        for key, stored in sorted(agents.items()):
            mind = self.mind(self, *key, load(Deploy, stored[self._heads]["deploy"]))
            self.minds[key] = mind
            mind.recall(stored)
            self._schedule(key, mind)

    def open_jobs(self) -> list[Job]:
        return [job for mind in self.minds.values() for job in mind.jobs.values()]

    def answer(self, question: Question) -> Json:
        mind = self.minds.get((question.tenant, question.agent))
        if mind is None:
            raise UnanswerableError(f"there is no agent {question.agent}")
        return mind.answer(question)

    def _schedule(self, key: tuple[str, str], mind: M) -> None:
        due = mind.timers.next_due()
        if due is not None:
            due = max(due, mind.now)
        if due != mind.scheduled:
            mind.scheduled = due
            self.agenda.set(key, due)

    def _remove(self, key: tuple[str, str]) -> None:
        self.minds.pop(key, None)
        self.agenda.set(key, None)
        self._changed.pop(key, None)
        if self.programs.recording:
            self._removed.append(key)
