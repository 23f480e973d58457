"""Whether MongoDB holds the store that has worked with NATS's streams.

An empty store would read the intake from its start, and carry out every action again. A process
writes the store's layout before it publishes anything, so whoever sees a trace of Volition, and
after that sees no layout, knows that the layout was lost. Processes may thus start at once.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress

from volition_shared.base.settings import Settings
from volition_shared.bus.protocol import Position
from volition_shared.host.journal.entry import Entry, LanePosition
from volition_shared.host.journal.lanes import LAYOUT, PREFIX, Layout, amend, fix_layout
from volition_shared.kernel.protocol import Changes
from volition_shared.store.protocol import (
    SavedRegister,
    Store,
    StoreRefusedError,
    StoreUnavailableError,
    append_one,
)

LOOK_EVERY = 1.0
_API_KEYS = ("api_keys", "access")
"""The registers that `volition keys` writes, which it may do before the first start."""


async def pair(
    store: Store,
    settings: Settings,
    used: Callable[[], Awaitable[bool]],
    wanted: Callable[[], Layout],
) -> None:
    """Raises `StoreRefusedError`, and then has written nothing. `used` asks NATS for a trace."""
    paired = await store.read(*PREFIX)
    if not await store.read(*LAYOUT):
        remains, traces = await _holds_anything(store), await used()
        if (remains or traces) and not await store.read(*LAYOUT):
            raise StoreRefusedError(_emptied(settings) if remains else _empty(settings))
    elif paired and paired.doc["prefix"] != settings.prefix and await used():
        paired = await store.read(*PREFIX)
        if paired and paired.doc["prefix"] != settings.prefix:
            raise StoreRefusedError(_foreign(settings, paired.doc["prefix"]))
    await fix_layout(store, wanted(), asked=False)
    if not paired or paired.doc["prefix"] != settings.prefix:
        await amend(store, PREFIX, lambda _: {"prefix": settings.prefix}, create=True)


def layout_for(settings: Settings, *, routes: bool) -> Layout:
    """For a new store, on a NATS that `routes` by partition or does not. A shadow's cannot."""
    return Layout(settings.partitions, routes and settings.partitions > 1 and not settings.shadow)


async def watch(store: Store, settings: Settings) -> None:
    """Raises `StoreRefusedError` once the store has been emptied, or repartitioned."""
    first = None
    while True:
        with suppress(StoreUnavailableError):
            if not (layout := await store.read(*LAYOUT)):
                raise StoreRefusedError(_emptied(settings))
            if (first := first or layout).doc != layout.doc:
                raise StoreRefusedError("the store has been repartitioned; start this again")
        await asyncio.sleep(LOOK_EVERY)


async def start_over(
    store: Store, settings: Settings, layout: Layout, last: Position | None
) -> None:
    """Make an empty store one that has read the intake up to `last`, and knows of no agent."""
    if await _holds_anything(store):
        raise StoreRefusedError(
            f"database {settings.database} holds data; starting over needs an empty one"
        )
    cursor = LanePosition(1, position=last, resume=last)
    # The layout comes last, so that no process starts on a store that lacks its position.
    for lane in layout.readers:
        await append_one(store, lane, 1, Entry(1, cursor.dump(), Changes(), [], {}).dump())
    await fix_layout(store, layout, asked=False)


async def _holds_anything(store: Store) -> bool:
    async with aclosing(store.snapshot()) as items:
        async for item in items:
            if not (isinstance(item, SavedRegister) and item.space in _API_KEYS):
                return True
    return False


def _empty(settings: Settings) -> str:
    return (
        f"MongoDB's database {settings.database} is empty, but Volition has already worked with "
        f"the NATS streams under {settings.prefix}. It would carry out past actions again. "
        "Choose one:\n"
        "- If the data is elsewhere, correct VOLITION_MONGO_URL or VOLITION_DATABASE.\n"
        f"{_choices(settings)}\n"
        "- For a second system on this NATS, give it a VOLITION_PREFIX of its own."
    )


def _emptied(settings: Settings) -> str:
    return (
        f"MongoDB's database {settings.database} was emptied while Volition ran, and what it holds "
        "now is incomplete. If MongoDB has only come up on the wrong disk, give it the right one. "
        "Otherwise stop every process, drop the database or name a new one in VOLITION_DATABASE, "
        f"and choose one:\n{_choices(settings)}"
    )


def _foreign(settings: Settings, prefix: str) -> str:
    return (
        f"MongoDB's database {settings.database} has worked with the NATS streams under {prefix}, "
        f"and those under {settings.prefix} have been used with another, or before. Correct "
        "VOLITION_DATABASE or VOLITION_PREFIX; to move this database, choose an unused prefix."
    )


def _choices(settings: Settings) -> str:
    shadow = "VOLITION_SHADOW=true " if settings.shadow else ""
    return (
        f"- To go on from a backup, run `{shadow}volition restore FILE`.\n"
        f"- To begin with no agents, skipping what NATS holds, run `{shadow}volition start-over`."
    )
