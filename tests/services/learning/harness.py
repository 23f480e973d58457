"""An agent on a virtual clock, whose jobs go through the real runners to a model on loopback."""

import asyncio
from contextlib import aclosing
from dataclasses import replace

from tests.support.bench import Bench
from volition import Agent
from volition.simulation.stubs import parse_stubs
from volition.simulation.world import World
from volition_contracts.ring.intake import Observe
from volition_services.goal.jobs.review import review
from volition_services.intention.jobs.improvising import improvise
from volition_services.perception.jobs.extraction.runner import extract
from volition_shared.base.clock import parse_span
from volition_shared.kernel.tables import as_documents
from volition_shared.llm.client import ModelClient

RUNNERS = {"extract": extract, "improvise": improvise, "review": review}


class Trial:
    def __init__(self, definition, model=None, *, world=None, stubs=None):
        self.world = world or World(recording=True)
        self.decisions = []
        self.model, self.stubs = model, stubs
        self.bench = Bench(**model.settings) if model else None
        if model:
            self.world.answerers.update(dict.fromkeys(RUNNERS, self._run))
        self.deploy(definition)

    def deploy(self, definition, name="a"):
        agent = Agent.from_dict({"agent": "a"} | definition)
        stubs = parse_stubs(self.stubs, {*agent.definition.actions, *(self.stubs or ())})
        self.world.deploy(name, replace(agent._deployment(), model=bool(self.model)), stubs)
        return self._keep(self.world.run())

    def send(self, body, to="a"):
        self.world.send(to, body)
        return self._keep(self.world.run())

    def observe(self, *observations, to="a"):
        return self.send(Observe(list(observations)), to)

    def tell(self, facts, to="a", **keys):
        named = [(*name.rsplit(".", 1), value) for name, value in facts.items()]
        listed = [dict(zip(("subject", "predicate", "value"), it, strict=True)) for it in named]
        return self.observe({"facts": listed, **keys}, to=to)

    def wait(self, duration):
        return self._keep(self.world.run(parse_span(duration).after(self.world.now)))

    def of(self, kind):
        return [decision for decision in self.decisions if decision.type == kind]

    def belief(self, name):
        return self.world.belief("a", *name.rsplit(".", 1))

    def stored(self, service="learning"):
        """The documents written since it was last asked, by collection."""
        found = {}
        for write in list(as_documents(self.world.core(service).changes().writes)):
            found.setdefault(write.collection, []).append(write.doc)
        return found

    def _keep(self, decisions):
        self.decisions += decisions
        assert not [it.data.summary for it in decisions if it.data.reason == "internal"]
        return decisions

    def _run(self, job):
        async def run():
            async with aclosing(ModelClient(self.bench.around)) as adviser:
                return await RUNNERS[job.kind](self.bench.around, adviser, job)

        done = asyncio.run(run())
        while self.bench.letters:
            self.world.post(job.agent, self.bench.letters.pop(0).body)
        return done


def step(action, **arguments):
    return {"action": action, "arguments": [{"name": k, "value": v} for k, v in arguments.items()]}


def proposal(*steps):
    return {"description": "Mend it", "steps": list(steps), "verify_minutes": 5}
