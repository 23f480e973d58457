"""Who clears the store of what has expired, and what `VOLITION_RETENTION` does to NATS."""

import asyncio
from contextlib import asynccontextmanager
from functools import partial
from types import SimpleNamespace

import pytest

from tests.support.memory_store import MemoryStore
from tests.support.rig import plain_client, until
from volition.runtime.system import start
from volition_shared.base.clock import DAY
from volition_shared.base.settings import Settings
from volition_shared.host.cluster import upkeep
from volition_shared.kernel.protocol import Write
from volition_shared.store.protocol import Checkpoint, Lane, StoreUnavailableError
from volition_shared.store.retention import retain

LOGGED, CLAIM = Write("receipts", "t", "a", "old", {"at": 0}), ("claims", "t", "old")


@pytest.fixture
async def stale(monkeypatch):
    """A store with an old document and an expired register."""
    monkeypatch.setattr(upkeep, "FIRST_AFTER", 0)
    monkeypatch.setattr(upkeep, "retain", partial(retain, lag=0))
    store = MemoryStore()
    await store.write_behind(Lane("perception", 0), Checkpoint(1, b""), [], [LOGGED], [])
    await store.swap(*CLAIM, 0, {"expires": DAY})
    return store


@asynccontextmanager
async def keeping_up(store, retention, responsible=lambda: True):
    host = SimpleNamespace(store=store, now=lambda: 8 * DAY)
    task = asyncio.create_task(upkeep.keep_up(host, Settings(retention=retention), responsible))
    try:
        yield
    finally:
        task.cancel()


async def left(store):
    """Whether the document is there, and whether the register is."""
    return bool(await store.get(*LOGGED[:4])), bool(await store.read(*CLAIM))


async def cleared(store):
    return await left(store) == (False, False)


async def test_with_no_retention_only_expired_registers_go(stale, monkeypatch):
    monkeypatch.setattr(upkeep, "EVERY", 0)
    turns = []
    async with keeping_up(stale, None, lambda: turns.append(None) or True):
        await until(lambda: len(turns) > 1, "a whole pass", 10)
    assert await left(stale) == (True, False)


async def test_a_standby_deletes_nothing_until_it_takes_over(stale):
    turns, held = [], set()
    async with keeping_up(stale, "7d", lambda: turns.append(None) or bool(held)):
        await until(lambda: len(turns) > 1, "a turn", 10)
        assert await left(stale) == (True, True)
        held.add(0)
        await until(partial(cleared, stale), "upkeep", 10)


@pytest.mark.parametrize(("error", "every"), [(StoreUnavailableError, 3600), (KeyError, 0)])
async def test_it_tries_again_soon_after_an_outage_and_outlives_any_other_failure(
    stale, monkeypatch, error, every
):
    monkeypatch.setattr(upkeep, "EVERY", every)
    sweep = stale.sweep

    async def fail_once(_):
        stale.sweep = sweep
        raise error

    stale.sweep = fail_once
    async with keeping_up(stale, "7d"):
        await until(partial(cleared, stale), "upkeep", 10)


@pytest.mark.servers
async def test_the_stream_of_decisions_follows_the_setting(
    nats_url, mongo_url, unique, monkeypatch
):
    for retention, seconds in (("7d", 7 * 86_400), ("1m", 60)):
        monkeypatch.setenv("VOLITION_RETENTION", retention)
        settings = Settings(nats_url=nats_url, mongo_url=mongo_url, prefix=unique, database=unique)
        async with start(settings, [], http=False), plain_client(nats_url) as client:
            info = await client.jetstream().stream_info(f"{unique}_decisions")
            intake = await client.jetstream().stream_info(f"{unique}_intake")
        assert (info.config.max_age, intake.config.max_age) == (seconds, 0)
