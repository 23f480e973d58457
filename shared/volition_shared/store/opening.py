"""Opening the store that the settings name."""

from volition_shared.base.settings import Settings
from volition_shared.store.blocks.store import BlockStore
from volition_shared.store.format import REPARTITIONING, RESTORING
from volition_shared.store.protocol import Store, StoreRefusedError


def place_of(settings: Settings) -> str:
    """Where the data is, in words that hold no password."""
    return f"database {settings.database}" if settings.mongo_url else str(settings.data)


async def open_store(
    settings: Settings,
    *,
    exclusive: bool = True,
    up_to: int | None = None,
    repartitioning: bool = False,
) -> Store:
    """MongoDB if it has a URL, and otherwise SQLite in the data folder, in the current format.

    A runtime opens a folder as `exclusive`; a command that works beside one does not. A restore
    migrates it only `up_to` its backup's format. Raises `StoreRefusedError`, or
    `StoreUnavailableError`, after which it is worth trying again.
    """
    store: Store
    if settings.mongo_url:
        from volition_shared.store.mongo.store import MongoStore

        store = await MongoStore.open(settings.mongo_url, settings.database, up_to)
    else:
        from volition_shared.store.sqlite.store import SqliteStore

        store = await SqliteStore.open(settings.data, exclusive=exclusive, up_to=up_to)
    try:
        if await store.read(*RESTORING):
            raise StoreRefusedError(
                f"a restore into {place_of(settings)} has not finished; "
                "if it was cut short, delete what is there and restore again"
            )
        if not repartitioning and await store.read(*REPARTITIONING):
            raise StoreRefusedError(
                f"`volition repartition` has not finished on {place_of(settings)}; "
                "if it was cut short, run it again"
            )
    except BaseException:
        await store.close()
        raise
    return store if up_to else BlockStore(store)
