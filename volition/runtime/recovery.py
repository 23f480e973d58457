"""What `start-over` and `rewind` do. Each gives the sentence that says so."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import AsyncExitStack, suppress

from volition.cli.terminal import FAILED, stopping_on
from volition.runtime.system import wall_clock
from volition_shared.base.clock import SECOND, spell
from volition_shared.base.settings import Settings
from volition_shared.bus.nats import routing, streams
from volition_shared.bus.nats.jetstream import connected_once
from volition_shared.host.cluster import pairing
from volition_shared.host.journal.context import OUTAGES
from volition_shared.host.journal.log import furthest
from volition_shared.host.worker import rewinding
from volition_shared.store.opening import open_store, place_of
from volition_shared.store.protocol import StoreRefusedError
from volition_shared.store.sqlite.file import FILE_NAME

PATIENCE = 15.0


def run(work: Callable[[Settings], Coroutine[None, None, str]], settings: Settings) -> str:
    with stopping_on(*OUTAGES, status=FAILED), stopping_on(StoreRefusedError):
        return asyncio.run(work(settings.in_effect()))


async def start_over(settings: Settings) -> str:
    if not (settings.nats_url and settings.mongo_url):
        raise StoreRefusedError(
            "`start-over` is for the stack: give --nats and --mongo, or set VOLITION_NATS_URL and "
            "VOLITION_MONGO_URL. Embedded, give `run` a new --data folder."
        )
    async with AsyncExitStack() as stack:
        store = await open_store(settings)
        stack.push_async_callback(store.close)
        connection = await stack.enter_async_context(connected_once(settings, "volition"))
        last, held = await streams.end_of_intake(connection, settings.prefix)
        layout = pairing.layout_for(settings, routes=routing.can_route(connection))
        await pairing.start_over(store, settings, layout, last)
    return (
        f"Database {settings.database} starts with no agents, and skips the {held:,} messages "
        f"that the intake under {settings.prefix} holds. Start Volition, and deploy them."
    )


async def rewind(settings: Settings) -> str:
    place = place_of(settings)
    if not (settings.mongo_url or (settings.data / FILE_NAME).is_file()):
        raise StoreRefusedError(f"there is no store in {place}; give --data or --mongo")
    store = await open_store(settings, exclusive=False)
    try:
        wrong = (await furthest(store)).clock
        if not rewinding.is_ahead(wrong, wall_clock()):
            return f"The clock of {place} is not ahead of this machine's, so it stays as it is."
        by = spell((wrong - wall_clock()) // SECOND * SECOND)
        await rewinding.request(store, wrong)
        with suppress(TimeoutError):
            async with asyncio.timeout(PATIENCE):
                while (await furthest(store)).clock >= wrong:
                    await asyncio.sleep(0.2)
                return f"The clock of {place} is set back by {by}."
    finally:
        await store.close()
    again = " If it runs now, correct the time on NATS's machines, and ask again."
    return (
        f"The clock of {place} is still {by} ahead, and will be set back when Volition next "
        f"starts.{again if settings.mongo_url else ''}"
    )
