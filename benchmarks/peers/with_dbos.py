"""DBOS on SQLite: a workflow for each observation, with one step, and one more on a breach."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import uvloop
from dbos import DBOS

from benchmarks.peers.wire import Wire
from benchmarks.workload import LIMIT

live: set[str] = set()


@DBOS.step()
def goal(host: str, value: float) -> bool:
    starts = value > LIMIT and host not in live
    (live.add if value > LIMIT else live.discard)(host)
    return starts


@DBOS.step()
def intention(host: str) -> str:
    return f"page {host}"


@DBOS.workflow()
def observe(host: str, value: float) -> bool:
    return goal(host, value) and bool(intention(host))


async def serve(wire: Wire) -> None:
    pool, loop = ThreadPoolExecutor(wire.width), asyncio.get_running_loop()

    async def handle(agent: str, subject: str, value: float) -> bool:
        return await loop.run_in_executor(pool, observe, f"{agent}/{subject}", value)

    await (await wire.open()).serve(handle, wire.width + 1)


if __name__ == "__main__":
    wire = Wire()
    url = f"sqlite:///{wire.folder}/dbos.sqlite"
    DBOS(config={"name": "bench", "system_database_url": url, "log_level": "ERROR"})
    DBOS.launch()
    uvloop.run(serve(wire))
