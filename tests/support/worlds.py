"""Simulations that behave like a real host: frames, restarts from stored state, slow feedback."""

import json
import random

from volition.simulation.world import World
from volition_contracts.ring.frame import Frame
from volition_shared.base.clock import SECOND
from volition_shared.host.journal.encoding import encode_made
from volition_shared.kernel.protocol import Output, Write
from volition_shared.kernel.tables import as_documents


class RestartingWorld(World):
    """Cuts each hop into frames, sends them as JSON, and restarts cores between any two."""

    def __init__(self, seed, share=0.2):
        super().__init__(recording=True)
        self.dice, self.share = random.Random(seed), share
        self.stored = [{} for _ in self.ring]
        self.restarts = 0

    def pass_on(self, core, moments):
        index, whole = self.ring.index(core), Output()
        while True:
            size = self.dice.randint(1, 3)
            cut, moments = moments[:size], moments[size:]
            clock = cut[-1].at if moments else self.now + 1
            sent = encode_made(vars(Frame(number=0, clock=clock, moments=cut)))
            for moment in Frame.model_validate_json(sent).moments:
                self.ring[index].handle(moment)
            self.ring[index].advance(clock)
            output = self.ring[index].drain()
            for part in ("moments", "decisions", "letters", "jobs"):
                getattr(whole, part).extend(getattr(output, part))
            self.store(index)
            if cut and self.dice.random() < self.share:
                self.restart(index, clock)
            if not moments:
                return whole

    def store(self, index):
        core, stored = self.ring[index], self.stored[index]
        for write in list(as_documents(core.changes().writes)):
            if write.doc is None:
                stored.pop(write[:4], None)
            elif write.collection in core.state:
                stored[write[:4]] = encode_made(write.doc)

    def restart(self, index, clock):
        docs = [Write(*key, json.loads(doc)) for key, doc in self.stored[index].items()]
        self.dice.shuffle(docs)
        self.ring[index] = type(self.ring[index])(self.programs)
        self.ring[index].restore(docs, clock)
        self.beliefs_core = self.ring[0]
        self.restarts += 1


class LaggingWorld(World):
    """Feedback takes a while, but keeps its order, as it does on a real ring."""

    def __init__(self, seed):
        super().__init__()
        self.dice, self.last = random.Random(seed), 0

    def post(self, agent, body, delay=0):
        if not delay:
            lag = self.dice.choice([1, 1, SECOND, 20 * SECOND, 90 * SECOND])
            self.last = max(self.last + 1, self.now + lag)
            delay = self.last - self.now
        super().post(agent, body, delay)


class Unattended(World):
    """Nobody carries out actions or answers approvals."""

    def __init__(self):
        super().__init__()
        self.jobs, self.published = [], []

    def pass_on(self, core, moments):
        output = super().pass_on(core, moments)
        self.jobs += [job for job in output.jobs if job.kind == "action"]
        self.published += [d for d in output.decisions if d.type == "action.requested"]
        output.jobs, output.decisions = [], []
        return output
