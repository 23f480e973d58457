"""Faults injected into the real cores, once a step has done all of its work."""

from collections import Counter, defaultdict

from volition_contracts.ring.events import Decided
from volition_services.perception.core import polls
from volition_services.perception.core.dispatch import PerceptionCore
from volition_shared.kernel.mind.mind import Head, Mind

HALF = "half a change"


def named(event):
    """Such as `report:finished`, or `belief:cpu`."""
    details = ("state", "change", "verb", "predicate", "goal", "type")
    kind = getattr(event, "kind", "published")
    return ":".join([kind, *(it for name in details if (it := getattr(event, name, None)))])


class Saboteur:
    """A step is a service and what it was given, as in `intention receipt` or `goal timer:hold`."""

    def __init__(self, monkeypatch):
        self.steps = defaultdict(Counter)
        self.rules = {}
        """By agent: given a step and its events, whether it fails."""
        self.struck = Counter()
        take, fire_due, receive, poll = Mind.take, Mind._fire_due, PerceptionCore._take, polls.start

        def taking(mind, moment):
            events = [event for event in moment.events if type(event) is not Decided]
            wanted = take(mind, moment)
            if events:
                self._in_mind(mind, " ".join(map(named, events)), events)
            return wanted

        def firing(mind):
            fire = mind.fire

            def failing(key):
                fire(key)
                self._in_mind(mind, f"timer:{key[0]}", [key])

            mind.fire = failing
            try:
                fire_due(mind)
            finally:
                del mind.fire

        def receiving(core, agent, body):
            again = receive(core, agent, body)
            self._in_perception(core._state, agent, named(body), [body])
            return again

        def polling(state, agent, key):
            poll(state, agent, key)
            self._in_perception(state, agent, "timer:poll", [key])

        monkeypatch.setattr(Mind, "take", taking)
        monkeypatch.setattr(Mind, "_fire_due", firing)
        monkeypatch.setattr(PerceptionCore, "_take", receiving)
        monkeypatch.setattr(polls, "start", polling)

    def lasting(self, agent, step):
        self.rules[agent] = lambda this, _: this.startswith(step)

    def once(self, agent, step):
        self.rules[agent] = lambda this, _: this.startswith(step) and not self.struck[agent]

    def _fails(self, agent, step, events):
        self.steps[agent][step] += 1
        fails = agent in self.rules and self.rules[agent](step, events)
        self.struck[agent] += fails
        return fails

    def _in_mind(self, mind, what, events):
        if self._fails(mind.agent, f"{mind.service} {what}", events):
            mind.save(f"{mind.service}_heads", HALF, Head())
            mind.decide("error", None, HALF, [])
            raise KeyError("injected")

    def _in_perception(self, state, agent, what, events):
        if self._fails(agent.name, f"perception {what}", events):
            state.record(agent, "command", HALF)
            state.decide((agent.tenant, agent.name), "error", HALF, [])
            raise KeyError("injected")
