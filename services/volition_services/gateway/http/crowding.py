"""Bounds on the memory that requests take, however many come at once."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, nullcontext

from fastapi import Request

from volition_contracts.limits import HTTP_BODY_BYTES, OBSERVATION_BYTES
from volition_services.gateway.errors import RETRY, ApiError
from volition_services.gateway.tenant import Deployed

SMALL = OBSERVATION_BYTES
"""A body of up to this many bytes never waits for others, and is never refused for them."""
FOR_ONE_KEY = 4 * HTTP_BODY_BYTES
FOR_ALL = 4 * FOR_ONE_KEY


class BodyLimiter:
    def __init__(self) -> None:
        self._held: Counter[str | None] = Counter()
        self._turns: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    @contextmanager
    def holding(self, key: str | None) -> Iterator[Callable[[int], None]]:
        """Gives a function to call with the size of a request's body as it grows.

        Only bytes that have come count, so a stalled upload takes no room from others.
        """
        counted = 0

        def hold(size: int) -> None:
            nonlocal counted
            if size <= SMALL:
                return
            self._held[key] += size - counted
            counted = size
            if self._held[key] > FOR_ONE_KEY or self._held.total() > FOR_ALL:
                release()  # At once, or all that are under way would be refused together.
                why = "too many large bodies are being sent at once; try again shortly"
                raise ApiError(429, why, RETRY)

        def release() -> None:
            nonlocal counted
            if counted:
                self._held -= Counter({key: counted})
                counted = 0

        try:
            yield hold
        finally:
            release()

    @asynccontextmanager
    async def observations(self, agent: Deployed, request: Request) -> AsyncIterator[bytes]:
        """The body, if the intake has room, since parsing takes seconds and ten times its size.

        A tenant's large ones take turns, so that each counts against the next.
        """
        body, tenant = await request.body(), agent.tenant
        async with self._turns[tenant.name] if len(body) > SMALL else nullcontext():
            await tenant.system.port.check_room(tenant.name, agent.name)
            yield body
