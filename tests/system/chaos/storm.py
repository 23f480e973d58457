"""Publishes observations while it kills, freezes and restarts what it has started on loopback."""

import asyncio
import json
import random
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path

from nats.errors import Error as NatsError

from tests.support.processes import Volition
from tests.support.receiver import Receiver
from tests.support.rig import logged, plain_client, published, until
from tests.support.servers import MongoServer, NatsServer
from tests.support.stack import environment, looking_in, reading, watcher
from volition import Agent
from volition.runtime.system import Runtime
from volition_shared.base.settings import Settings
from volition_shared.host.journal.context import retry
from volition_shared.host.journal.entry import LanePosition
from volition_shared.kernel.protocol import RING

AGENTS = [f"w{number}" for number in range(5)]
HOSTS = 20
FAULTS = ("kill", "freeze", "nats", "kill", "mongo", "freeze", "kill", "drain")


@dataclass
class Aftermath:
    agent: Agent
    sent: dict[str, list[dict]]
    faults: Counter = field(default_factory=Counter)
    inputs: dict[str, list[str]] = field(default_factory=dict)
    stored: list[dict] = field(default_factory=list)
    heard: list[dict] = field(default_factory=list)
    begun: list[str] = field(default_factory=list)
    effects: list[dict] = field(default_factory=list)
    logs: str = ""


def rounds(dice: random.Random, observations: int) -> list[list[tuple[str, dict]]]:
    """A round has one reading for each host of each agent, so its own order does not matter.

    A breach holds one value that no other has, which tells an effect done twice. The last
    round brings a new host, whose action shows that everything before it has been handled.
    """
    hot: dict[tuple[str, int], int] = {}
    made = []
    for number in range(observations // (len(AGENTS) * HOSTS)):
        made.append([])
        for place in ((agent, host) for agent in AGENTS for host in range(HOSTS)):
            if dice.random() < 0.06 and not hot.pop(place, None):
                hot[place] = 100 + number
            item = reading(f"h{place[1]}", hot.get(place, 10), id=f"{number}-{place[1]}")
            made[-1].append((place[0], item))
    return [*made, [(agent, reading("last", 99, id="last")) for agent in AGENTS]]


async def storm(
    folder: Path,
    seed: int,
    observations: int,
    faults: int,
    layout: list[str],
    say: Callable[[str], None] = lambda _: None,
) -> Aftermath:
    """`layout` has one item for each process, naming its services."""
    assert {name for names in layout for name in names.split()} == set(RING)
    dice = random.Random(seed)
    batches = rounds(dice, observations)
    with ExitStack() as stack:
        nats = stack.enter_context(NatsServer(folder / "nats"))
        mongo = stack.enter_context(MongoServer(folder / "mongo"))
        receiver = stack.enter_context(Receiver())
        settings = Settings(nats_url=nats.url, mongo_url=mongo.url, lease="3s", partitions=3)
        processes = [
            stack.enter_context(Volition("serve", *names.split(), env=environment(settings)))
            for names in layout
        ]
        agent = watcher(action={"via": "http", "url": receiver.url, "timeout": "5s"})
        sent = {name: [i for batch in batches for to, i in batch if to == name] for name in AGENTS}
        result = Aftermath(agent, sent)
        async with looking_in(settings, **dict.fromkeys(AGENTS, agent)) as runtime:
            for index in range(faults):
                first, past = (at * len(batches) // faults for at in (index, index + 1))
                kind = FAULTS[index % len(FAULTS)]
                victim = {"nats": nats, "mongo": mongo}.get(kind) or dice.choice(processes)
                say(
                    f"{index + 1}/{faults}: {kind} {' '.join(getattr(victim, 'arguments', [])[1:])}"
                )
                if index % 3 == 0:
                    await _let_it_work(runtime)
                await asyncio.gather(
                    publish(nats.url, batches[first:past]),
                    strike(kind, victim, dice.uniform(0.1, 1.0), dice.uniform(0.2, 4.0)),
                )
                result.faults[kind] += 1
            await _collect(runtime, result)
        result.heard = await published(nats.url, settings.prefix)
        result.begun = [each.key for each in receiver.requests]
        # A sender that is killed after its headers leaves a request with no body, and no effect.
        result.effects = [{"key": it.key, **it.json} for it in receiver.requests if it.body]
        result.logs = "\n".join(process.log for process in processes)
        assert all(process.running for process in processes), result.logs
    return result


async def _let_it_work(runtime: Runtime) -> None:
    """So that faults meet a ring that is at work, and not always one that is still recovering."""

    async def caught_up() -> bool:
        await asyncio.sleep(0.2)
        host = runtime.host
        for lane in host.layout.readers:  # One that has had no input of late seems far behind.
            position = LanePosition.at(await host.store.checkpoint(lane)).position
            if await host.bus.waiting(position) < 100:
                return True
        return False

    await until(lambda: retry(caught_up, "look"), "perception to catch up", 180)


async def strike(kind: str, victim: Volition | NatsServer, delay: float, length: float) -> None:
    await asyncio.sleep(delay)
    if kind == "freeze":
        victim.freeze()
        await asyncio.sleep(length)
        victim.thaw()
        return
    await asyncio.to_thread(victim.stop if kind == "drain" else victim.kill)
    await asyncio.to_thread(victim.start)
    if isinstance(victim, Volition):
        await asyncio.to_thread(victim.wait_ready)


async def publish(url: str, batches: list[list[tuple[str, dict]]]) -> None:
    """A round is sent again until all of it is acknowledged. Ids make that safe."""
    async with plain_client(url) as client:
        stream = client.jetstream(timeout=2)
        for batch in batches:
            acknowledged = False
            while not acknowledged:
                with suppress(NatsError):
                    answers = await asyncio.gather(
                        *(
                            stream.publish(f"volition.obs.default.{to}", json.dumps(item).encode())
                            for to, item in batch
                        ),
                        return_exceptions=True,
                    )
                    acknowledged = not any(isinstance(each, Exception) for each in answers)
                await asyncio.sleep(0.15)


async def _collect(runtime: Runtime, result: Aftermath) -> None:
    store = runtime.host.store
    for name in AGENTS:

        async def finished(name: str = name) -> bool:
            await asyncio.sleep(1)
            done = await logged(runtime, "action.succeeded", name, "default")
            done += await logged(runtime, "action.unknown", name, "default")
            return any(each["subject"] == "host:last" for each in done)

        await until(lambda: retry(finished, "look"), f"the last action of {name}", 300)

        async def all_inputs(name: str = name) -> list[str] | None:
            where = {"kind": "observation"}
            found = await store.find("inputs", "default", name, where=where, limit=10**7)
            ids = [each.doc["body"]["id"] for each in found]
            return ids if "last" in ids else None

        result.inputs[name] = await until(all_inputs)
    decisions = await store.find("decisions", "default", None, limit=10**7)
    result.stored = [each.doc["decision"] for each in decisions]
