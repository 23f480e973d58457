"""One agent, as one service knows it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any, ClassVar, TypeAlias

from volition_contracts.decision import Decision, DecisionData, DecisionType
from volition_contracts.names import Json, Micros
from volition_contracts.ring.commands import Control, Deploy
from volition_contracts.ring.events import Decided
from volition_contracts.ring.feedback import JobDone
from volition_contracts.ring.frame import Event, Moment
from volition_contracts.ring.intake import Body, Letter
from volition_contracts.ring.records import COUNTS
from volition_shared.base.clock import TimeSpan
from volition_shared.base.pausing import pause, pausing
from volition_shared.kernel.decisions import decision_of
from volition_shared.kernel.faults import Address
from volition_shared.kernel.mind.copies import Loaded
from volition_shared.kernel.mind.documents import dump, load
from volition_shared.kernel.mind.origins import decision_id, derive
from volition_shared.kernel.mind.renames import Renames
from volition_shared.kernel.mind.tally import Tally
from volition_shared.kernel.mind.timers import NEVER, TimerKey, Timers
from volition_shared.kernel.protocol import (
    Job,
    Output,
    Question,
    Senders,
    ServiceName,
    UnanswerableError,
    Write,
)
from volition_shared.language.program.cache import Programs

_OWN = frozenset({Deploy, Control, JobDone})
"""The events that every mind handles alike."""

Stored: TypeAlias = Mapping[str, Mapping[str, dict[str, Json]]]
"""One agent's documents, by collection and key. A collection with none is empty, not missing."""


@dataclass(slots=True)
class Head:
    """The little that changes with every moment."""

    now: Micros = 0
    count: int = 0
    logged: int = 0
    """Numbers log entries. It is apart from `count`, so that ids do not depend on logging."""
    paused: bool = False
    owes_end: bool = False
    """Part of an instant was passed on, so its last moment must be too."""
    mid_instant: bool = False
    faults: list[str] = field(default_factory=list)
    """Those already reported under this definition."""
    nameless: tuple[Micros, int] = (0, 0)
    """The last time at which a moment without an origin began something, and how many did."""
    withheld: bool = False
    """A moment of the present instant has been kept from the later services."""
    rewinds: int = 0
    """How often the clock has been set back. A time that comes again is a new origin."""


class PartitionState:
    """What the minds of one partition share."""

    def __init__(self, programs: Programs) -> None:
        self.programs = programs
        self.output = Output()
        self.senders = Senders()
        self.loaded: dict[Address, Loaded] = {}
        """What has been read of each agent, until it is restored."""


class Mind:
    """A service fills in `hear`, and what it needs of the other hooks.

    For each moment: `hear` for each event, then `think`. At the end of an instant: `fire` for each
    timer that is due, then `settle`.
    """

    service: ClassVar[ServiceName]
    state: ClassVar[tuple[str, ...]] = ()
    """Its own collections, which it fills with `save`."""
    logs: ClassVar[tuple[str, ...]] = ()
    tallied: ClassVar[tuple[str, ...]] = ()
    """Those of `state` whose documents are counted by their `status`."""

    def __init__(self, partition: PartitionState, tenant: str, agent: str, deploy: Deploy) -> None:
        self.partition = partition
        self.tenant = tenant
        self.agent = agent
        self.head = Head()
        self.now: Micros = 0
        self.timers = Timers()
        self.renames = Renames()
        self.jobs: dict[str, Job] = {}
        self.unsaved: dict[tuple[str, str], object] = {}
        self.logged: list[Write] = []
        self.scheduled: Micros | None = None
        self.recording = partition.programs.recording
        self.removed = False
        self.heard: Sequence[Event] = ()
        """The present moment's events, as they came."""
        self.firing: TimerKey | None = None
        self.held: Mapping[TimerKey, Micros] = {}
        """Timers that have failed. Each is skipped, unless it is set for later than this."""
        self.sift: Callable[[Moment], None] | None = None
        """Has the last word on the events that a moment passes on."""
        self._tallies = {name: Tally({}) for name in self.tallied}
        self._counted: dict[str, Json] | None = None
        self._passing: list[Event] = []
        self._origin = ""
        self._begun: dict[str, int] | None = None
        self._adopt(deploy)

    def hear(self, event: Event) -> bool:
        """Take in an event, and say whether a later service needs it.

        Decisions never come here. Deploys and controls are passed on whatever it says.
        """
        return True

    def think(self, moment: Moment) -> None:
        """Draw the consequences of a moment's events, together."""

    def fire(self, key: TimerKey) -> None:
        """A timer has come due."""

    def settle(self) -> None:
        """The instant's observations are in, and its timers have fired."""

    def finish(self, job: Job, done: JobDone) -> None:
        """A job that this service started has ended."""

    def restore(self, stored: Stored) -> None:
        """Rebuild memory, timers included, without deciding anything."""

    def look_again(self) -> None:
        """Changes that time brought may have been missed: examine everything in the next moment."""

    def answer(self, question: Question) -> Json:
        raise UnanswerableError(f"the {self.service} service cannot answer {question.topic}")

    def counts(self) -> dict[str, Json]:
        """For the document `counts`, as it is to stand once `unsaved` is stored."""
        tallies = self._tallies
        for (collection, key), record in self.unsaved.items() if tallies else ():
            if collection in tallies:
                tallies[collection].note(key, record)
        return {name: dict(+tally.counts) for name, tally in tallies.items()}

    def save_heads(self) -> None:
        """Just before `unsaved` is stored."""
        heads = f"{self.service}_heads"
        if (counts := self.counts()) and counts != self._counted:
            self.unsaved[heads, COUNTS] = self._counted = counts
        self.unsaved[heads, "head"] = self.head

    def emit(self, event: Event) -> None:
        self._passing.append(event)

    def send(self, body: Body, agent: str | None = None) -> None:
        letter = Letter(self.tenant, agent or self.agent, body)
        self.partition.output.letters.append(letter)
        if agent:
            self.partition.senders.note(letter, (self.tenant, self.agent))

    def decide(
        self, kind: DecisionType, subject: str | None, summary: str, because: list[str], **data: Any
    ) -> Decision:
        pause()
        data.setdefault("version", self.deploy.version)
        said = DecisionData(summary=summary, because=because, **data)
        counted = self.new_id()
        id_ = decision_id(self.deploy.life, kind, data) or counted
        decision = decision_of(self.tenant, self.agent, id_, kind, self.now, said, subject)
        self.partition.output.decisions.append(decision)
        self._passing.append(Decided(decision))
        return decision

    def next_number(self) -> int:
        self.head.count += 1
        return self.head.count

    def new_id(self) -> str:
        """The same whenever the same inputs are taken in again, and unique across agents."""
        seed = f"{self.deploy.life}/{self.service}/{self.next_number()}/{self.now}"
        return blake2b(seed.encode(), digest_size=10).hexdigest()

    def new_origin(self, *what: object) -> str:
        """For something that this moment begins. Unlike `new_id`, it is alike after a restore."""
        head = self.head
        if not self._origin:
            at, count = head.nameless
            head.nameless = (self.now, count + 1 if at == self.now else 1)
            self._origin = str(head.nameless)
        origin = derive(self.deploy.life, head.rewinds, self._origin, *what)
        begun = self._begun = self._begun or {}
        begun[origin] = begun.get(origin, 0) + 1
        return origin if begun[origin] == 1 else derive(origin, begun[origin])

    def follow_renames(self) -> None:
        """After a deploy, in a service that holds the names of goals or plans."""
        if (renames := self.renames.after_deploy(self.program)) != self.renames:
            self.renames = renames
            self.save(f"{self.service}_heads", "renames", renames)

    def after(self, span: TimeSpan) -> Micros:
        return span.after(self.now, self.program.zone)

    def start(self, kind: str, payload: Mapping[str, Json], job_id: str | None = None) -> Job:
        job = Job(job_id or self.new_id(), kind, self.tenant, self.agent, self.now, payload)
        self.jobs[job.id] = job
        self.save(f"{self.service}_jobs", job.id, job)
        self.partition.output.jobs.append(job)
        return job

    def forget_job(self, job_id: str) -> Job | None:
        """Its result, should one come, is ignored."""
        job = self.jobs.pop(job_id, None)
        if job is not None:
            self.save(f"{self.service}_jobs", job_id, None)
        return job

    def save(self, collection: str, key: str, record: object) -> None:
        """Store the record as it stands when the host next asks. `None` deletes it."""
        if self.recording:
            self.unsaved[collection, key] = record

    def log(self, collection: str, key: str, record: object) -> None:
        if self.recording:
            self.logged.append(Write(collection, self.tenant, self.agent, key, dump(record)))

    def take(self, moment: Moment) -> bool:
        """Replace the moment's events with those to pass on, and say whether to pass it on."""
        head = self.head
        if moment.at > self.now:
            self.now = head.now = moment.at
        else:
            moment.at = self.now
        self._origin, self._begun = moment.origin, None
        heard = self.heard = moment.events
        passing = self._passing = moment.events = []
        for event in heard if len(heard) < 16 else pausing(heard):
            kind = type(event)
            if kind is Decided or (self._take_own if kind in _OWN else self.hear)(event):
                passing.append(event)
        self.think(moment)
        if not moment.more:
            timers = self.timers
            if timers.soonest > moment.at:
                self.settle()
            while timers.soonest <= moment.at:
                self._fire_due()
                self.settle()
        if self.sift is not None:
            self.sift(moment)
        self.heard = ()
        if not (moment.more or head.mid_instant):
            return bool(passing)
        wanted = bool(passing) or (head.owes_end and not moment.more)
        head.owes_end = moment.more and (wanted or head.owes_end)
        head.mid_instant = moment.more
        return wanted

    def pass_by(self, moment: Moment) -> None:
        """Let a moment go on to the next service, unheard."""
        head = self.head
        self.now = head.now = moment.at = max(moment.at, self.now)
        head.owes_end = head.mid_instant = moment.more

    def recall(self, stored: Stored) -> None:
        heads = stored[f"{self.service}_heads"]
        self.head, self.renames = load(Head, heads["head"]), load(Renames, heads.get("renames", {}))
        self.now = self.head.now
        jobs = (load(Job, doc) for doc in stored[f"{self.service}_jobs"].values())
        self.jobs = {job.id: job for job in sorted(jobs, key=lambda job: (job.at, job.id))}
        self._tallies = {name: Tally(stored[name]) for name in self.tallied}
        self.restore(stored)
        self.unsaved.clear()

    def _take_own(self, event: Event) -> bool:
        match event:
            case JobDone():
                job = self.forget_job(event.job)
                if job is not None:
                    self.finish(job, event)
                return job is None
            case Deploy():
                self._adopt(event)
                self.head.faults = []
                self.save(f"{self.service}_heads", "deploy", event)
            case Control(verb="pause" | "resume"):
                self.head.paused = event.verb == "pause"
            case Control(verb="remove"):
                self.removed = True
        # It goes on ahead of whatever this service adds because of it.
        self._passing.append(event)
        self.hear(event)
        return False

    def _adopt(self, deploy: Deploy) -> None:
        self.deploy = deploy
        self.program = self.partition.programs.accepted(deploy, self.tenant)
        defaults = self.program.definition.params
        self.params = defaults | deploy.params if deploy.params else defaults

    def _fire_due(self) -> None:
        timers = self.timers
        while (due := timers.next_due()) is not None and (key := timers.pop(self.now)):
            if not self.held or due > self.held.get(key, -NEVER):
                self.firing = key
                self.fire(key)
                self.firing = None
                pause()
