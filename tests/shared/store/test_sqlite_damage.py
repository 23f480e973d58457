"""A damaged SQLite store is refused and left as it is. A sound one is never refused."""

import asyncio
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import httpx
import pytest
from typer.testing import CliRunner

from tests.shared.store import released
from tests.support.processes import Volition
from tests.support.servers import REPOSITORY
from volition.cli import build
from volition_shared.base.settings import Settings
from volition_shared.host import backup
from volition_shared.store.opening import open_store
from volition_shared.store.protocol import (
    Lane,
    StoreRefusedError,
    StoreUnavailableError,
    append_one,
)
from volition_shared.store.sqlite import damage as sqlite_damage

pytestmark = pytest.mark.servers

FILE, LOG, INDEX, MARK = "volition.db", "volition.db-wal", "volition.db-shm", "volition.mark"
LANE = Lane("belief", 0)
ENTRIES = 60

# Most entries are in the file, the rest are in the log, and the last commit is an action's claim.
CRASH = f"""
import asyncio, os, pathlib, signal, sys
from volition_shared.store.protocol import Lane, append_one
from volition_shared.store.sqlite.store import SqliteStore

async def main():
    for numbers in (range(1, 51), range(51, {ENTRIES} + 1)):
        store = await SqliteStore.open(pathlib.Path(sys.argv[1]))
        for number in numbers:
            await append_one(store, Lane("belief", 0), number, b"x" * 10_000)
        if number < {ENTRIES}:
            await store.close()
    await store.swap("claims", "t", "k", 0, {{}})
    os.kill(os.getpid(), signal.SIGKILL)

asyncio.run(main())
"""


@pytest.fixture(scope="module")
def crashed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("crashed")
    assert subprocess.run([sys.executable, "-c", CRASH, folder]).returncode == -signal.SIGKILL
    return folder


@pytest.fixture
def data(crashed, tmp_path):
    return shutil.copytree(crashed, tmp_path / "a #1 100% odd?folder")


def cut(name, to):
    return lambda data: os.truncate(data / name, to((data / name).stat().st_size))


def delete(*names):
    return lambda data: [(data / name).unlink() for name in names]


def overwrite(name, where):
    def damage(data):
        with open(data / name, "r+b") as file:
            file.seek(where((data / name).stat().st_size))
            file.write(b"\xff" * 40_000)

    return damage


def half(size):
    return size // 2


def held(data):
    """The index of the log is only a cache, which SQLite makes again."""
    files = {name: data / name for name in (FILE, LOG, MARK)}
    return {name: path.read_bytes() if path.exists() else b"" for name, path in files.items()}


async def entries(data):
    store = await open_store(Settings(data=data))
    try:
        return len([entry async for entry in store.entries(LANE, 0)])
    finally:
        await store.close()


async def assert_refused(data, reason):
    before = held(data)
    for exclusive in (True, False, True):
        with pytest.raises(StoreRefusedError, match=f"damaged.*{reason}.*volition restore"):
            await open_store(Settings(data=data), exclusive=exclusive)
    assert held(data) == before


OF_THE_FILE = {
    "empty": (cut(FILE, lambda _: 0), "it is empty"),
    "deleted": (delete(FILE), "it is missing"),
    "halved": (cut(FILE, half), "cut short"),
    "a page short": (cut(FILE, lambda size: size - 4097), "cut short"),
}
OF_THE_LOG = {
    "log halved": (cut(LOG, half), "lacks its last"),
    "log without its last claim": (cut(LOG, lambda size: size - 1), "lacks its last"),
    "log empty": (cut(LOG, lambda _: 0), "lacks its last"),
    "log overwritten": (overwrite(LOG, half), "lacks its last"),
    "log deleted": (delete(LOG, INDEX), "lacks its last"),
    "all deleted": (delete(FILE, LOG, INDEX), "it is missing"),
}


@pytest.mark.parametrize("kind", OF_THE_FILE | OF_THE_LOG)
async def test_damage_is_refused_and_left_alone_without_reading_every_page(data, kind, monkeypatch):
    monkeypatch.setattr(sqlite_damage, "READ_WHOLE_UP_TO", 0)
    damage, reason = (OF_THE_FILE | OF_THE_LOG)[kind]
    damage(data)
    await assert_refused(data, reason)


@pytest.mark.parametrize("kind", OF_THE_FILE)
async def test_damage_to_the_file_is_told_without_a_mark(data, kind):
    damage, reason = OF_THE_FILE[kind]
    damage(data)
    delete(MARK)(data)
    await assert_refused(data, reason)


@pytest.mark.parametrize("damage", [cut(FILE, half), cut(FILE, lambda _: 1), overwrite(FILE, half)])
async def test_so_is_damage_after_a_clean_stop(data, damage):
    await entries(data)
    damage(data)
    await assert_refused(data, "")


async def test_a_young_store_that_was_all_in_its_log_does_not_start_as_new(tmp_path):
    with closing(sqlite3.connect(tmp_path / FILE)) as db:
        db.execute("PRAGMA journal_mode = WAL")
    await assert_refused(tmp_path, "no tables")


async def test_damage_that_is_met_later_stops_commits_and_readiness(data, monkeypatch):
    monkeypatch.setattr(sqlite_damage, "READ_WHOLE_UP_TO", 0)
    overwrite(FILE, half)(data)
    store = await open_store(Settings(data=data))
    for attempt in (
        lambda: backup.back_up(store, data / "backup.gz", "it"),
        lambda: anext(store.entries(LANE, 10)),
        lambda: append_one(store, LANE, ENTRIES + 1, b"x"),
        store.ping,
    ):
        with pytest.raises(StoreUnavailableError, match="volition restore"):
            await attempt()
    await store.close()


@pytest.mark.parametrize(
    "change",
    [delete(), delete(INDEX), delete(MARK), cut(MARK, half), overwrite(MARK, lambda _: 17)],
)
async def test_a_killed_store_opens_whole_whatever_became_of_its_mark(data, change):
    change(data)
    assert [await entries(data), await entries(data)] == [ENTRIES, ENTRIES]


async def test_so_does_a_copy_of_the_file_alone_and_one_that_was_vacuumed(data, tmp_path):
    await entries(data)
    shutil.copy(data / FILE, tmp_path)
    with closing(sqlite3.connect(data / FILE)) as db:
        db.execute("VACUUM")
    assert [await entries(tmp_path), await entries(data)] == [ENTRIES, ENTRIES]


async def test_a_released_store_gets_its_mark_from_a_runtime_and_not_from_a_command(tmp_path):
    settings = Settings(data=tmp_path / "data")
    released.put_back(1, settings)
    for exclusive in (False, True):
        await (await open_store(settings, exclusive=exclusive)).close()
        assert (settings.data / MARK).exists() == exclusive


# A child is killed before each statement of a first start in turn, until one gets through.
FIRST_STARTS = """
import itertools, os, pathlib, signal, sqlite3, sys
from volition_shared.store.sqlite import file as sqlite_file

def connect(*given, real=sqlite3.connect, steps=itertools.count(), **named):
    db = real(*given, **named)
    db.set_trace_callback(lambda _: next(steps) == last and os.kill(os.getpid(), signal.SIGKILL))
    return db

sqlite3.connect = connect
for last in itertools.count():
    if not os.fork():
        sqlite_file.prepare(pathlib.Path(sys.argv[1], str(last)), True, None)
        os._exit(0)
    if os.wait()[1] != signal.SIGKILL:
        break
"""


async def test_a_kill_at_any_step_of_the_first_start_is_no_damage(tmp_path):
    subprocess.run([sys.executable, "-c", FIRST_STARTS, tmp_path], check=True)
    found = [await entries(folder) for folder in tmp_path.iterdir()]
    assert len(found) > 20
    assert not any(found)


async def test_commands_open_a_store_while_it_is_made_and_while_it_grows(tmp_path):
    settings = Settings(data=tmp_path)

    async def runtime():
        store = await open_store(settings)
        for number in range(1, 60):
            await append_one(store, LANE, number, b"x" * 200_000)
        await store.close()

    async def command():
        while not running.done():
            await (await open_store(settings, exclusive=False)).close()

    running = asyncio.create_task(runtime())
    await asyncio.gather(running, command(), command())
    assert await entries(tmp_path) == 59


async def test_without_its_mark_a_store_goes_on_from_what_is_left(data):
    cut(LOG, half)(data)
    with pytest.raises(StoreRefusedError, match=f"delete .*{MARK}"):
        await entries(data)
    delete(MARK)(data)
    assert 50 < await entries(data) < ENTRIES


def volition(*words):
    result = CliRunner().invoke(build(), list(map(str, words)), catch_exceptions=False)
    return result.exit_code, " ".join(result.stderr.split())


def test_a_backup_is_restored_in_place_of_deleted_files_but_never_over_damaged_ones(data, tmp_path):
    assert volition("backup", tmp_path / "saved.gz", "--data", data)[0] == 0
    cut(FILE, half)(data)
    before = held(data)
    assert "damaged" in volition("restore", tmp_path / "saved.gz", "--data", data)[1]
    assert held(data) == before
    delete(FILE)(data)
    assert volition("restore", tmp_path / "saved.gz", "--data", data)[0] == 0
    assert asyncio.run(entries(data)) == ENTRIES


def test_backup_knows_the_mark_as_part_of_the_store(data, tmp_path):
    assert "part of the store" in volition("backup", data / MARK, "--data", data, "--force")[1]
    delete(FILE)(data)
    assert "volition restore" in volition("backup", tmp_path / "saved.gz", "--data", data)[1]


def test_run_backup_and_keys_refuse_a_cut_log_and_their_advice_works(tmp_path):
    data, saved, new = tmp_path / "data", tmp_path / "saved.gz", tmp_path / "new"
    with Volition("run", REPOSITORY / "infra/agents/example.yaml", "--data", data) as first:
        first.wait_ready()
        assert volition("backup", saved, "--data", data)[0] == 0
        first.kill()
        # Its second half may hold only documents, which the journal would make again.
        cut(LOG, lambda size: size // 8)(data)
        good = saved.read_bytes()
        assert first.start().wait() == 2
        assert "volition restore FILE --data NEW" in " ".join(first.log.split())
        assert "Traceback" not in first.log
    for words in (["backup", saved, "--force"], ["keys", "create"], ["keys", "list"]):
        status, said = volition(*words, "--data", data)
        assert status and "volition restore" in said
    assert saved.read_bytes() == good
    assert volition("restore", saved, "--data", new)[0] == 0
    with Volition("run", "--data", new) as second:
        assert httpx.get(f"{second.wait_ready().url}/v1/agents/example").status_code == 200
