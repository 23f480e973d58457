"""What `repartition` does."""

import asyncio
from collections.abc import Callable
from contextlib import AsyncExitStack
from importlib import import_module

from volition.runtime.system import rewinder, wall_clock
from volition_contracts.names import Json
from volition_shared.base.clock import SECOND, parse_span
from volition_shared.base.encryption import Cipher
from volition_shared.base.errors import UnavailableError
from volition_shared.base.settings import Settings
from volition_shared.bus.local import LocalBus
from volition_shared.bus.nats.jetstream import NatsBus
from volition_shared.bus.protocol import Bus
from volition_shared.host.cluster import leases, pairing, repartitioning
from volition_shared.host.cluster.draining import drain
from volition_shared.host.journal.commits import Commits
from volition_shared.host.journal.context import HostContext
from volition_shared.host.journal.lanes import LAYOUT, Layout, amend, read_layout
from volition_shared.host.journal.log import furthest
from volition_shared.kernel.protocol import RING
from volition_shared.language.program.cache import Programs
from volition_shared.store.format import REPARTITIONING
from volition_shared.store.opening import open_store, place_of
from volition_shared.store.protocol import Store, StoreRefusedError
from volition_shared.store.sqlite.file import FILE_NAME

_CONNECT_WITHIN = 10.0


async def repartition(count: int, say: Callable[[str], None], settings: Settings) -> str:
    place = place_of(settings)
    if bool(settings.nats_url) != bool(settings.mongo_url):
        raise StoreRefusedError("the stack needs both --nats and --mongo")
    if not (settings.mongo_url or (settings.data / FILE_NAME).is_file()):
        raise StoreRefusedError(f"there is no store in {place}; give --data, or --nats and --mongo")
    settings = settings.model_copy(update={"partitions": count})
    async with AsyncExitStack() as stack:
        store = await open_store(settings, repartitioning=True)
        stack.push_async_callback(store.close)
        if not await store.read(*LAYOUT):
            raise StoreRefusedError(f"Volition has never run on {place}; set VOLITION_PARTITIONS")
        if (unfinished := await store.read(*REPARTITIONING)) and unfinished.doc:
            say("Finishing the change that was cut short")
            await repartitioning.carry_out(store, unfinished.doc, say)
        await amend(store, REPARTITIONING, lambda _: {}, create=True)
        try:
            planned = await _plan(stack, store, settings, say)
        except BaseException:
            await _unlock(store)
            raise
        if planned is not None:
            await amend(store, REPARTITIONING, lambda _: planned)
            await repartitioning.carry_out(store, planned, say)
        await _unlock(store)
        layout = await read_layout(store)
    readers = "a reader of the intake for each" if layout.spread else "one reader of the intake"
    return (
        f"The store in {place} {'now' if planned else 'already'} has {layout.partitions} "
        f"partition{'s' * (layout.partitions > 1)}, and {readers}."
    )


async def _plan(
    stack: AsyncExitStack, store: Store, settings: Settings, say: Callable[[str], None]
) -> dict[str, Json] | None:
    """`None` if there is nothing to change."""
    lease = parse_span(settings.lease).nominal / SECOND
    if settings.mongo_url and await leases.any_alive(store, lease):
        raise StoreRefusedError(f"Volition is running on {place_of(settings)}; stop every process")
    old, (bus, new) = await read_layout(store), await _connect(stack, store, settings)
    if old == new:
        return None
    commits = Commits(store)
    stack.push_async_callback(commits.close)
    cipher, programs = Cipher(settings), Programs(settings)
    host = HostContext(
        store, bus, old, wall_clock, commits, cipher=cipher, programs=programs, rewinders=rewinder
    )
    say("Taking in what waits in the intake")
    services = [import_module(f"volition_services.{name}.app").SERVICE for name in RING]
    return await repartitioning.plan(store, old, new, await drain(host, services))


async def _connect(stack: AsyncExitStack, store: Store, settings: Settings) -> tuple[Bus, Layout]:
    if not settings.nats_url:
        local = await LocalBus.open(store, wall_clock, (await furthest(store)).position)
        return local, Layout(settings.partitions)
    try:
        bus = NatsBus(settings, "volition repartition")
    except ValueError as error:
        raise StoreRefusedError(str(error)) from None
    running = asyncio.create_task(bus.run())
    stack.push_async_callback(asyncio.wait, [running])
    stack.callback(running.cancel)
    try:
        await asyncio.wait_for(bus.connected.wait(), _CONNECT_WITHIN)
    except TimeoutError:
        raise UnavailableError("; ".join(await bus.faults())) from None
    wanted = pairing.layout_for(settings, routes=bus.routes)
    await pairing.pair(store, settings, bus.used, lambda: wanted)
    return bus, wanted


async def _unlock(store: Store) -> None:
    if found := await store.read(*REPARTITIONING):
        await store.swap(*REPARTITIONING, found.version, None)
