"""Every action of the language's scenarios, traced on a simulation's own documents."""

from tests.services.reasoning.test_scenarios import FILES
from volition.scenarios.preparing import prepare
from volition.simulation.world import World
from volition_contracts.ring.records import InputRecord
from volition_services.gateway.queries.why import explain
from volition_services.gateway.tenant import parse
from volition_shared.kernel.tables import as_documents
from volition_shared.language.agentfile.reading import read_documents


def play(scenario):
    script = prepare(scenario, {})
    world, made = World(script.calendar.start, recording=True), []
    for name, player in script.players.items():
        world.deploy(name, player.deploy, player.stubs)
    for time, heard in script.instants.items():
        made += world.move_to(time)
        for name, requests in heard.items():
            for request in requests:
                world.send(name, request)
    made += world.run(script.until)
    record = {(decision.agent, decision.id): decision for decision in made}
    for write in list(as_documents(world.core("perception").changes().writes)):
        if write.collection == "inputs":
            record[write.agent, write.key] = parse(InputRecord, write.doc)

    async def lookup(agent, cause):
        return record.get((agent, cause))

    return made, lookup


async def trace_actions(files):
    """Check the explanation of each action, and count them."""
    traced = 0
    for file in files:
        for scenario in read_documents(file):
            made, lookup = play(scenario)
            for action in (decision for decision in made if decision.type.startswith("action.")):
                found = await explain(action.agent, action.id, lookup)
                ends = {origin.kind for origin in found.origins}
                case = scenario.value["name"], action.data.summary
                assert found.complete, case
                assert ends, case
                assert ends <= {"observation", "schedule", "command"}, case
                traced += 1
    return traced


async def test_why_of_every_action_ends_at_an_observation_a_schedule_or_a_command():
    assert await trace_actions(FILES) > 37
