"""A perception core with a clock and a store of its own, as a host would drive it."""

import json
from copy import deepcopy
from functools import partial
from typing import Any

from volition_contracts.decision import Decision
from volition_contracts.ring.commands import Deploy
from volition_contracts.ring.events import Observed
from volition_contracts.ring.intake import Observe
from volition_services.perception.core.dispatch import PerceptionCore
from volition_services.perception.jobs.pollers.runner import run_poll
from volition_shared.base.clock import parse_span
from volition_shared.base.conversion.times import read_time
from volition_shared.base.settings import Settings
from volition_shared.kernel.protocol import Job, Output, Write
from volition_shared.kernel.tables import as_documents
from volition_shared.language.program.cache import Programs
from volition_shared.service.protocol import JobContext

START = read_time("2026-01-05T09:00:00Z")


def deployment(**definition: Any) -> Deploy:
    return Deploy(json.dumps({"agent": "a", **definition}), trusted=True)


def fact(subject: str, predicate: str, value: Any, **envelope: Any) -> dict[str, Any]:
    return {"facts": [{"subject": subject, "predicate": predicate, "value": value}], **envelope}


def events(output: Output, kind: type = Observed) -> list[Any]:
    return [event for moment in output.moments for event in moment.events if type(event) is kind]


def facts(output: Output) -> list[tuple[str, str, Any]]:
    return [(it.subject, it.predicate, it.value) for event in events(output) for it in event.facts]


def rejections(output: Output) -> list[Decision]:
    return [decision for decision in output.decisions if decision.type == "observation.rejected"]


class Intake:
    def __init__(self, start: int = START, **definition: Any) -> None:
        self.now = start
        self.programs = Programs()
        self.core = PerceptionCore(self.programs)
        self.docs: dict[tuple[str, str, str, str], Any] = {}
        self.deployed = self.send(deployment(**definition))
        assert not self.deployed.decisions, self.deployed.decisions[0].data.summary

    def send(self, body: Any, agent: str = "a", tenant: str = "default") -> Output:
        self.core.receive(tenant, agent, body, self.now)
        return self.core.drain()

    def observe(self, *items: Any, **keys: Any) -> Output:
        return self.send(Observe(list(items), **keys))

    def leap(self, span: str) -> Output:
        """One tick, as after an outage."""
        self.now += parse_span(span).nominal
        self.core.advance(self.now)
        return self.core.drain()

    def wait(self, span: str) -> Output:
        """A tick for each timer, as while the system runs."""
        self.now += parse_span(span).nominal
        while (due := self.core.next_due()) is not None and due < self.now:
            self.core.advance(due + 1)
        return self.core.drain()

    def stored(self, collection: str, agent: str = "a") -> list[Any]:
        self.commit()
        found = sorted(key for key in self.docs if key[0] == collection and key[2] == agent)
        return [self.docs[key] for key in found]

    def commit(self) -> None:
        changes = self.core.changes()
        changes.writes = list(as_documents(changes.writes))
        self.docs = {key: doc for key, doc in self.docs.items() if key[1:3] not in changes.removed}
        for write in changes.writes:
            assert write.collection in (*self.core.state, *self.core.logs)
            self.docs.pop(write[:4], None)
            if write.doc is not None:
                strict = json.dumps(write.doc, allow_nan=False, ensure_ascii=False).encode()
                self.docs[write[:4]] = json.loads(strict)

    def restart(self) -> None:
        self.commit()
        self.core = PerceptionCore(self.programs)
        state = [Write(*key, doc) for key, doc in self.docs.items() if key[0] in self.core.state]
        self.core.restore(reversed(deepcopy(state)), self.now)


class Polling(Intake):
    """An agent with one polled source, `s`, whose jobs really run."""

    def __init__(
        self,
        poll: dict,
        start: int = START,
        mapping: Any = None,
        store: Any = None,
        definition: Any = None,
        **settings: Any,
    ) -> None:
        sources = {"s": {"poll": poll, **(mapping or {})}}
        super().__init__(start, sources=sources, **(definition or {}))
        around = JobContext(Settings(**settings), store, self.programs, None, lambda: self.now)
        self.runner = partial(run_poll, around)
        self.health: dict[str, Any] = {}

    def next_job(self) -> Job:
        self.now = max(self.now, self.core.next_due() + 1)
        self.core.advance(self.now)
        (job,) = self.core.drain().jobs
        return job

    async def poll(self) -> list[Any]:
        """The payloads that the next poll observes. Each is followed by a restart."""
        self.last = self.send(await self.runner(self.next_job()))
        self.health |= {key: value for about, key, value in facts(self.last) if about == "source:s"}
        self.restart()
        return [event.data for event in events(self.last) if event.type == "s"]
