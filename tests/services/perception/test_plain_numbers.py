"""The short way for plain numbers takes nothing that the long way would not, and takes it alike."""

from hypothesis import given, settings
from hypothesis import strategies as st

from volition import Agent
from volition.simulation.world import World
from volition_contracts.ring.intake import Observe
from volition_shared.ingest.observations.numbers import plain_numbers
from volition_shared.kernel.tables import as_documents
from volition_shared.language.program.cache import Programs

BELIEFS = {
    "host.n": "number",
    "host.t": "text",
    "host.s": "set",
    "host.r": {"ref": "host"},
    "host.d": {"each": "host", "derive": "host.n"},
}
DEPLOY = Agent.from_dict({"agent": "a", "beliefs": BELIEFS})._deployment()
ODD = st.text(" :h\t\x00\xa0é\ud800", max_size=4) | st.none() | st.integers() | st.just(["a"])
FACT = st.fixed_dictionaries(
    {
        "subject": st.sampled_from(["host:a", "host", "host:", ":a", "host:a:", "x:y"]) | ODD,
        "predicate": st.sampled_from("nnntsrdu") | ODD,
        "value": st.integers(0, 9) | st.floats() | st.integers() | st.booleans() | st.just("5"),
    },
    optional={"confidence": st.just(0.5)},
)


def taken(item, shortcuts):
    world = World(programs=Programs(shortcuts=shortcuts))
    world.deploy("a", DEPLOY)
    world.send("a", Observe([{"type": "first"}, item]))
    decisions = world.run()
    return decisions, [
        list(as_documents(it.changes().writes)) for it in (world.perception, world.ring[0])
    ]


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.lists(FACT, max_size=2))
def test_both_ways_store_and_decide_the_same(facts):
    assert repr(taken({"facts": facts}, True)) == repr(taken({"facts": facts}, False))


def test_a_metric_takes_the_short_way():
    [claim] = plain_numbers({"facts": [{"subject": "host:a", "predicate": "cpu", "value": 1.5}]})
    assert (claim.subject, claim.predicate, claim.value) == ("host:a", "cpu", 1.5)
