"""What perception keeps about one agent, and its stored form."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field

from volition_contracts.names import Json, Micros
from volition_contracts.ring.commands import Deploy
from volition_contracts.ring.intake import Observe
from volition_contracts.ring.records import IMPORT, SEPARATOR
from volition_contracts.ring.records.versions import StoredAgent, fingerprint
from volition_services.perception.core.progress import Progress
from volition_services.perception.core.repeats import Seen
from volition_shared.base.clock import DAY
from volition_shared.base.problems import DefinitionError
from volition_shared.ingest.mapping.mapper import Mapper, mapper_of
from volition_shared.ingest.observations.payloads import ObservationError
from volition_shared.kernel.mind.documents import dump, load
from volition_shared.language.program.cache import Programs
from volition_shared.language.program.program import Program

AGENTS = "agents"
COUNTS = "intake_counts"
IDS = "intake_ids"
IMPORTS = "intake_imports"
SCHEDULES = "intake_schedules"
POLLS = "intake_polls"
CURSORS = "intake_cursors"
PARTS = "intake_parts"
EXTRACTIONS = "intake_readings"
SNAPSHOTS = "intake_snapshots"
STATE = (AGENTS, COUNTS, IDS, IMPORTS, SCHEDULES, POLLS, CURSORS, PARTS, EXTRACTIONS, SNAPSHOTS)


@dataclass(slots=True)
class Counts:
    records: int = 0
    inputs: int = 0
    """Of the records, those from people, sources and schedules."""
    decisions: int = 0
    jobs: int = 0
    faults: list[str] = field(default_factory=list)
    """The places in this version's file whose fault has been reported."""


@dataclass(slots=True)
class Schedule:
    cron: str
    zone: str
    due: Micros | None


@dataclass(slots=True)
class Poll:
    source: str
    spec: dict[str, Json]
    since: Micros
    """When it was first deployed."""
    due: Micros | None
    """`None` while its job is open."""
    job: str | None = None
    started: Micros = 0
    failures: int = 0
    not_before: Micros = 0
    """Until when the server has asked to be left alone."""


@dataclass(slots=True)
class BatchPart:
    """Of a request that is not yet whole."""

    due: Micros
    text: str
    """Its items are not yet known to be anything that a store can hold, and take less room so."""
    number: int
    count: int
    unreadable: list[tuple[str, str, str]]

    @classmethod
    def of(cls, due: Micros, part: Observe) -> "BatchPart":
        kept = {key: getattr(part, key) for key in ("items", "origins", "unreadable", "part")}
        return cls(due, json.dumps(kept), part.part, len(part.items), part.unreadable)

    def read(self) -> Observe:
        return Observe(**json.loads(self.text))


class AgentEntry(StoredAgent):
    def __init__(self, tenant: str, name: str, deploy: Deploy, deployed: Micros) -> None:
        super().__init__(deploy, deployed, given="")
        self.tenant = tenant
        self.name = name
        self.address = tenant, name
        self.counts = Counts()
        self.ids = Seen(100_000, 7 * DAY)
        self.imports = Seen(10_000, None)
        self.schedules: dict[str, Schedule] = {}
        self.polls: dict[str, Poll] = {}
        self.cursors: dict[str, Json] = {}
        self.parts: dict[str, BatchPart] = {}
        self.progress: Progress | None = None
        self.extractions: dict[str, dict[str, Json]] = {}
        """The open `extract` jobs, by id."""
        self.snapshots: dict[str, dict[str, dict[str, Json]]] = {}
        """By source and subject, as `snapshots.py` keeps them."""
        self.params: dict[str, Json] = {}
        self.program: Program | None = None
        """Once `mapper` has been asked for."""
        self._mapper: Mapper | None = None

    @classmethod
    def from_record(cls, tenant: str, name: str, doc: dict[str, Json]) -> "AgentEntry":
        agent = cls(tenant, name, load(Deploy, doc["deploy"]), doc["deployed"])
        agent.paused, agent.base = doc["paused"], doc.get("base")
        agent.revision, agent.audited = doc.get("revision", 0), doc.get("audited")
        agent.given = doc.get("given")
        if "given" not in doc and agent.deploy.trusted:  # In format 1, only `run` gave those.
            agent.given = fingerprint(agent.deploy, agent.base)
        return agent

    def redeploy(self, deploy: Deploy, at: Micros) -> None:
        self.deploy, self.deployed, self._mapper, self.program = deploy, at, None, None
        self.counts.faults = []

    def mapper(self, programs: Programs) -> Mapper:
        """Compiled on first need, so that an idle agent adds nothing to a restart."""
        if self._mapper is None:
            try:
                program = programs.accepted(self.deploy, self.tenant)
            except DefinitionError as error:
                raise ObservationError(
                    "broken_agent", f"the agent cannot be loaded: {error}"
                ) from None
            self._mapper, self.program = mapper_of(program), program
            self.params = program.definition.params | self.deploy.params
        return self._mapper

    def document(self, collection: str, key: str) -> dict[str, Json] | None:
        if collection == AGENTS:
            # These are the fields of `StoredAgent` alone.
            return {name: value for name, value in asdict(self).items() if value or name != "base"}
        if collection == COUNTS:
            kept = self.progress if key == IMPORT else self.counts
            return None if kept is None else dump(kept)
        if collection in (IDS, IMPORTS):
            return (self.ids if collection == IDS else self.imports).page(key)
        if collection == CURSORS:
            return {"cursor": self.cursors[key]} if key in self.cursors else None
        if collection == EXTRACTIONS:
            return self.extractions.get(key)
        if collection == SNAPSHOTS:
            source, _, subject = key.rpartition(SEPARATOR)
            said = self.snapshots.get(source, {}).get(subject)
            return None if said is None else {"said": said}
        if collection == PARTS:
            part = self.parts.get(key)
            return None if part is None else {"due": part.due, "observe": part.text}
        found = (self.schedules if collection == SCHEDULES else self.polls).get(key)
        return None if found is None else asdict(found)

    def load(self, collection: str, key: str, doc: dict[str, Json]) -> None:
        if collection == COUNTS and key == IMPORT:
            self.progress = load(Progress, doc)
        elif collection == COUNTS:
            self.counts = Counts(**{**doc, "faults": list(doc["faults"])})
        elif collection in (IDS, IMPORTS):
            (self.ids if collection == IDS else self.imports).load(key, doc)
        elif collection == SCHEDULES:
            self.schedules[key] = Schedule(**doc)
        elif collection == POLLS:
            self.polls[key] = Poll(**doc)
        elif collection == CURSORS:
            self.cursors[key] = doc["cursor"]
        elif collection == EXTRACTIONS:
            self.extractions[key] = doc
        elif collection == SNAPSHOTS:
            source, _, subject = key.rpartition(SEPARATOR)
            self.snapshots.setdefault(source, {})[subject] = doc["said"]
        elif collection == PARTS:
            self.parts[key] = BatchPart.of(doc["due"], Observe(**json.loads(doc["observe"])))

    def due(self, collection: str, key: str) -> Micros | None:
        found = self.timed()[collection].get(key)
        return None if found is None else found.due

    def timers(self) -> Iterator[tuple[Micros, str, str]]:
        for collection, table in self.timed().items():
            for key, timed in table.items():
                if timed.due is not None:
                    yield timed.due, collection, key

    def timed(self) -> dict[str, dict[str, Schedule] | dict[str, Poll] | dict[str, BatchPart]]:
        return {SCHEDULES: self.schedules, POLLS: self.polls, PARTS: self.parts}


def digest(*parts: object, size: int = 8) -> str:
    text = "\x1f".join(map(str, parts))
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=size).hexdigest()
