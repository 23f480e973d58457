"""Saying how far an agent has got with a large import."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from volition.cli.terminal import warn
from volition.client import Client, ClientError

EVERY = 2.0


@asynccontextmanager
async def showing_progress(client: Client, agent: str) -> AsyncIterator[None]:
    watching = asyncio.create_task(_watch(client, agent))
    try:
        yield
    finally:
        watching.cancel()


async def _watch(client: Client, agent: str) -> None:
    said = None
    with suppress(ClientError):  # A key may be allowed to observe, and not to read.
        while True:
            await asyncio.sleep(EVERY)
            if (found := (await client.agent(agent)).importing) and found != said:
                warn(f"{found.taken:,} of {found.rows:,} rows taken in")
            said = found
