"""The floor: three durable hops with no reasoning, and one journal write for each frame."""

import asyncio
import itertools
import json
from collections.abc import Awaitable, Callable
from typing import Any

import uvloop
from motor.motor_asyncio import AsyncIOMotorClient
from nats.aio.msg import Msg

from benchmarks.peers.wire import Wire
from benchmarks.workload import LIMIT, fact_of

FRAME = 2_000


async def main() -> None:
    wire = await Wire().open("second", "third")
    journal = AsyncIOMotorClient(wire.mongo_url, w=1, journal=True)[wire.prefix].journal
    breached: set[tuple[str, str]] = set()

    async def hop(
        name: str, waiting: asyncio.Queue[Msg], onward: Callable[..., Awaitable[Any]]
    ) -> None:
        for number in itertools.count():
            frame: list[Any] = []
            while not frame or (not waiting.empty() and len(frame) < FRAME):
                message = await waiting.get()
                if name == "obs":
                    frame.append((message.subject.rpartition(".")[2], *fact_of(message.data)))
                else:
                    frame += json.loads(message.data)
            body = json.dumps(frame).encode()
            await journal.insert_one({"_id": f"{name}/{number}", "frame": body})
            await onward(frame, body)

    def to(name: str) -> Callable[..., Awaitable[Any]]:
        return lambda _, body: wire.stream.publish(f"{wire.prefix}.{name}.0", body)

    async def decide(frame: list[Any], _: bytes) -> None:
        new = {(agent, subject) for agent, subject, value in frame if value > LIMIT} - breached
        breached.update(new)
        await asyncio.gather(*(wire.decide(*host) for host in new))

    await journal.insert_one({"_id": "start"})
    route = {"obs": to("second"), "second": to("third"), "third": decide}
    hops = [hop(name, await wire.listen(name), onward) for name, onward in route.items()]
    print("ready", flush=True)
    await asyncio.gather(*hops)


if __name__ == "__main__":
    uvloop.run(main())
