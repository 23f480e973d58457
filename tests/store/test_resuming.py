"""The real services go on from a store that an earlier release, or a restore, has left."""

import asyncio
import time

import pytest
from typer.testing import CliRunner

from tests.store import midway, released
from tests.support.rig import logged, send, until
from volition.cli import build
from volition.runtime import start
from volition_shared.clock import HOUR
from volition_shared.settings import Settings
from volition_shared.store.format import FORMAT


@pytest.fixture
def running(settings, request, unique):
    nats_url = settings.mongo_url and request.getfixturevalue("nats_url")
    return settings.model_copy(update={"nats_url": nats_url, "prefix": unique, "lease": "2s"})


async def volition(command, file, settings):
    place = ["--mongo", settings.mongo_url] if settings.mongo_url else ["--data", settings.data]
    words, env = [command, *map(str, (file, *place))], {"VOLITION_DATABASE": settings.database}
    result = await asyncio.to_thread(CliRunner().invoke, build(), words, env=env)
    assert result.exit_code == 0, result.output


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
async def test_a_released_store_goes_on_from_the_middle_of_a_for_and_a_verify(running, version):
    released.put_back(version, running)
    async with start(running, http=False) as runtime:
        await midway.assert_goes_on(runtime, released.SECONDS, released.HOT_HOSTS)


async def test_a_backup_of_a_running_system_is_enough_to_go_on_from(running, tmp_path):
    file = tmp_path / "backup.gz"
    async with start(running, deploys=midway.watchman(3600), tenant="t", http=False) as runtime:
        await midway.begin(runtime)
        await volition("backup", file, running)

    same_kind = running.model_copy(
        update={"data": tmp_path / "same", "database": f"{running.database}-restored"}
    )
    await volition("restore", file, same_kind)
    async with start(same_kind, http=False) as runtime:
        await send(runtime, midway.fact("down", "up", True))
        [succeeded] = await until(lambda: logged(runtime, "intention.succeeded"))
        [started] = await logged(runtime, "intention.started")
        assert succeeded["data"]["intention"] == started["data"]["intention"]

    embedded = Settings(data=tmp_path / "embedded")
    await volition("restore", file, embedded)
    async with start(embedded, http=False, now=lambda: time.time_ns() // 1000 + 3 * HOUR) as later:
        await midway.assert_goes_on(later, 3600, ["hot"])
