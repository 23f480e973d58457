"""What every peer shares: observations from JetStream, and decisions to it."""

import asyncio
import json
import sys
from collections.abc import Awaitable, Callable
from zlib import crc32

import nats
from nats.aio.msg import Msg

from benchmarks.workload import DECISIONS, fact_of

Handler = Callable[[str, str, float], Awaitable[bool]]
"""Takes an agent, a subject and a value, and gives whether that started a breach."""


class Wire:
    """The command line gives the NATS URL, the prefix, the MongoDB URL, a folder and a width."""

    def __init__(self) -> None:
        self.nats_url, self.prefix, self.mongo_url, self.folder = sys.argv[1:5]
        self.width = int(sys.argv[5])
        """How many observations a peer works on at once."""

    async def open(self, *streams: str) -> "Wire":
        self.stream = (await nats.connect(self.nats_url)).jetstream()
        for name in ("obs", "decision", *streams):
            subjects = [f"{self.prefix}.{name}.>"]
            await self.stream.add_stream(name=f"{self.prefix}_{name}", subjects=subjects)
        return self

    async def listen(self, name: str) -> asyncio.Queue[Msg]:
        waiting: asyncio.Queue[Msg] = asyncio.Queue()
        await self.stream.subscribe(
            f"{self.prefix}.{name}.>", cb=waiting.put, ordered_consumer=True
        )
        return waiting

    async def decide(self, agent: str, subject: str) -> None:
        stored = [
            await self.stream.publish_async(
                f"{self.prefix}.decision.default.{agent}.{kind}",
                json.dumps({"type": kind, "agent": agent, "subject": subject}).encode(),
            )
            for kind in DECISIONS
        ]
        await asyncio.gather(*stored)

    async def serve(self, handle: Handler, lanes: int) -> None:
        """So many observations at once, with each host's in order."""
        queues: list[asyncio.Queue[tuple[str, str, float]]] = [
            asyncio.Queue() for _ in range(lanes)
        ]

        async def work(queue: asyncio.Queue[tuple[str, str, float]]) -> None:
            while True:
                agent, subject, value = await queue.get()
                if await handle(agent, subject, value):
                    await self.decide(agent, subject)

        waiting = await self.listen("obs")
        async with asyncio.TaskGroup() as group:
            for queue in queues:
                group.create_task(work(queue))
            print("ready", flush=True)
            while True:
                message = await waiting.get()
                agent, (subject, value) = message.subject.rpartition(".")[2], fact_of(message.data)
                queues[crc32(f"{agent}{subject}".encode()) % lanes].put_nowait(
                    (agent, subject, value)
                )
