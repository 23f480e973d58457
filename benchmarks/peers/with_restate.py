"""Restate's server, with a virtual object for each host, and a durable step on a breach."""

import asyncio
import sys

import aiohttp
import restate
import uvloop
from hypercorn.asyncio import serve
from hypercorn.config import Config

from benchmarks.peers.wire import Wire
from benchmarks.workload import LIMIT

wire = Wire()
host = restate.VirtualObject("host")


@host.handler()
async def observe(context: restate.ObjectContext, value: float) -> None:
    before = await context.get("cpu", type_hint=float)
    context.set("cpu", value)
    if value > LIMIT and not (before and before > LIMIT):
        agent, _, subject = context.key().partition(".")
        await context.run_typed("page", wire.decide, agent=agent, subject=subject)


async def main() -> None:
    ingress, admin, own = sys.argv[6:9]
    await wire.open()
    config = Config()
    config.bind, config.loglevel = [own], "ERROR"
    config.h2_max_concurrent_streams = config.keep_alive_max_requests = 2**31 - 1
    serving = asyncio.create_task(serve(restate.app([host]), config))
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as http:

        async def handle(agent: str, subject: str, value: float) -> bool:
            path = f"host/{agent}.{subject}/observe"
            async with http.post(f"http://{ingress}/{path}", json=value) as reply:
                reply.raise_for_status()
            return False

        while not serving.done():
            await asyncio.sleep(0.2)
            endpoint = {"uri": f"http://{own}"}
            async with http.post(f"http://{admin}/deployments", json=endpoint) as reply:
                if reply.ok:
                    break
        # Its partitions take some seconds to start, and each host's key goes to one of them.
        await asyncio.gather(*(handle("warm", f"up{number}", 0.0) for number in range(200)))
        await wire.serve(handle, wire.width)


if __name__ == "__main__":
    uvloop.run(main())
