"""Publishes the workload from this process, and times it up to the last decision received."""

import asyncio
import json
import time
from collections import Counter

import nats
from nats.aio.msg import Msg

from benchmarks.systems import PREFIX
from benchmarks.workload import DECISIONS, NAMES, ONE_IN, Reading, readings, routine_lists
from volition import Client

PATIENCE = 600
CONNECTIONS = 40
AFTERMATH = 0.2
"""The seconds left for a decision too many to show."""


class Tally:
    def __init__(self, count: int) -> None:
        self.wanted = dict.fromkeys(DECISIONS, count // ONE_IN)
        self.seen: Counter[str] = Counter()
        self.acted: dict[tuple[str, str], float] = {}
        self.ended = 0.0
        self._done = asyncio.Event()

    def add(self, kind: str, agent: str, subject: str) -> None:
        self.seen[kind] += 1
        self.ended = time.perf_counter()
        if kind == "action.requested":
            self.acted[agent, subject] = self.ended
        if self.seen.total() >= sum(self.wanted.values()):
            self._done.set()

    async def complete(self) -> None:
        await asyncio.wait_for(self._done.wait(), PATIENCE)
        await asyncio.sleep(AFTERMATH)
        if self.seen != self.wanted or len(self.acted) != self.wanted["action.requested"]:
            raise AssertionError(f"wanted the decisions {self.wanted}, and got {self.seen}")


async def over_nats(url: str, count: int, rate: float | None = None) -> tuple[float, list[float]]:
    """Observations a second, and each breach's seconds to its action. No `rate` is flat out."""
    connection, tally = await nats.connect(url), Tally(count)

    async def hear(message: Msg) -> None:
        decision = json.loads(message.data)
        tally.add(decision["type"], decision["agent"], decision["subject"])

    await connection.subscribe(f"{PREFIX}.decision.>", cb=hear)
    await connection.flush()
    given = [(reading, json.dumps(reading.observation).encode()) for reading in readings(count)]
    sent, began = {}, time.perf_counter()
    for number, (reading, payload) in enumerate(given):
        if rate:
            await asyncio.sleep(began + number / rate - time.perf_counter())
        if reading.breaches:
            sent[reading.agent, reading.subject] = time.perf_counter()
        await connection.publish(f"{PREFIX}.obs.default.{reading.agent}", payload)
        if number % 500 == 499:
            await connection.flush(PATIENCE)
    await tally.complete()
    await connection.close()
    return count / (tally.ended - began), [tally.acted[host] - sent[host] for host in sent]


async def in_lists(url: str, count: int, size: int) -> float:
    """Routine readings a second. Each agent's last breaches, to show that it is through."""
    connection, tally = await nats.connect(url), Tally(len(NAMES) * ONE_IN)

    async def hear(message: Msg) -> None:
        decision = json.loads(message.data)
        tally.add(decision["type"], decision["agent"], decision["subject"])

    await connection.subscribe(f"{PREFIX}.decision.>", cb=hear)
    await connection.flush()
    given = [(agent, json.dumps(items).encode()) for agent, items in routine_lists(count, size)]
    began = time.perf_counter()
    for agent, payload in given:
        await connection.publish(f"{PREFIX}.obs.default.{agent}", payload)
    await tally.complete()
    await connection.close()
    return count / (tally.ended - began)


async def over_http(url: str, count: int, batch: int) -> float:
    """Observations a second, in requests of `batch`. Each host's readings keep their order."""
    tally, lanes = Tally(count), CONNECTIONS // len(NAMES) if batch == 1 else 1
    shares: dict[tuple[str, int], list[Reading]] = {}
    for reading in readings(count):
        shares.setdefault((reading.agent, int(reading.subject[6:]) % lanes), []).append(reading)
    address = url.removeprefix("http://")

    def request(agent: str, part: list[Reading]) -> bytes:
        body = json.dumps([reading.observation for reading in part])
        return (
            f"POST /v1/agents/{agent}/observations HTTP/1.1\r\nHost: {address}\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}"
        ).encode()

    async def post(requests: list[bytes]) -> None:
        """On a bare socket, since an HTTP client would take more of the machine than the server."""
        reader, writer = await asyncio.open_connection(*address.split(":"))
        for each in requests:
            writer.write(each)
            head = (await reader.readuntil(b"\r\n\r\n")).lower()
            assert head.startswith(b"http/1.1 202"), head
            await reader.readexactly(int(head.split(b"content-length:")[1].split()[0]))
        writer.close()

    async def follow(client: Client, agent: str) -> None:
        async for decision in client.decisions(agent):
            tally.add(decision.type, agent, decision.subject or "")

    prepared = [
        [request(agent, share[start : start + batch]) for start in range(0, len(share), batch)]
        for (agent, _), share in shares.items()
    ]
    async with Client(url) as client:
        followers = [asyncio.create_task(follow(client, agent)) for agent in NAMES]
        await asyncio.sleep(0.5)
        began = time.perf_counter()
        await asyncio.gather(*map(post, prepared))
        await tally.complete()
        for follower in followers:
            follower.cancel()
        await asyncio.wait(followers)
    return count / (tally.ended - began)
