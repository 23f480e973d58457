"""A process is ready when it can work, and says why not."""

import asyncio
import subprocess
import threading

import httpx
import pytest

from tests.support.relay import Relay
from tests.support.rig import abouts, plain_client, relaying, send, until
from tests.support.servers import NatsServer, free_port, program
from volition.runtime.system import start
from volition_shared.base.errors import UnavailableError
from volition_shared.bus.nats import connection, jetstream
from volition_shared.host.cluster.leases import Shared
from volition_shared.host.journal import log
from volition_shared.service.protocol import Service
from volition_shared.store.opening import open_store

pytestmark = pytest.mark.servers


@pytest.mark.parametrize("service", ["perception", "goal"])
async def test_after_a_crash_it_is_ready_only_with_the_dead_process_s_partitions(stack, service):
    stack = stack.model_copy(update={"lease": "1s"})
    async with relaying(stack, service) as first:
        lanes = len(first.host.layout.lanes_of(service))
    store = await open_store(stack)
    await Shared(store, service, lanes, 1.0).renew(set())
    await store.close()
    async with relaying(stack, service) as runtime:
        assert len(runtime.replicas[service].cores) == lanes


async def test_while_a_large_partition_loads_it_lives_and_is_not_ready(embedded, monkeypatch):
    async with relaying(embedded) as runtime:
        await send(runtime, {"n": 1})
        await abouts(runtime, "goal.activated", 1)
    monkeypatch.setattr(log, "LARGE", 1)
    began, may_end = threading.Event(), threading.Event()

    class Slow(Relay):
        def restore(self, docs, clock):
            if docs := list(docs):
                began.set()
                assert may_end.wait(20)
            super().restore(docs, clock)

    settings = embedded.model_copy(update={"port": free_port()})

    async def check():
        await until(began.is_set)
        async with httpx.AsyncClient(base_url=f"http://127.0.0.1:{settings.port}") as client:
            answers = await client.get("/healthz"), await client.get("/readyz")
        may_end.set()
        return answers

    checking = asyncio.create_task(check())
    async with start(settings, [Service("goal", lambda _: Slow("goal"))]):
        assert may_end.is_set()
    health, readiness = await checking
    assert (health.status_code, readiness.status_code) == (200, 503)
    assert "is loading" in readiness.text


class SmallDisk(NatsServer):
    """Its data is on a file system of 2 MiB, which only it can see."""

    def command(self):
        self.data.mkdir(exist_ok=True)
        mount = [program("unshare"), "-rm", "sh", "-c", 'mount -t tmpfs -o size=2m t "$0" && "$@"']
        if subprocess.run([*mount, self.data, "true"], capture_output=True, check=False).returncode:
            pytest.skip("NOT TESTED: this machine lets no process mount a file system of its own")
        mount[-1] = mount[-1].replace("&& ", "&& exec ")
        return [*mount, str(self.data), *super().command()]


async def fill(server, prefix):
    async with plain_client(server.url) as client:
        with pytest.raises(Exception, match="nats"):
            for _ in range(100):
                await client.jetstream().publish(f"{prefix}.tick.filler", b"x" * 50_000, 1)


async def assert_names_the_disk(runtime):
    async def named():
        return "disk is full" in " ".join(await runtime.faults())

    await until(named, "readiness to name the disk")
    with pytest.raises(UnavailableError, match="disk is full"):
        await send(runtime, {"n": "x" * 50_000})


async def test_a_storage_limit_is_named_until_there_is_room(stack, tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(jetstream, "PROBE_AFTER", 0.1)
    (tmp_path / "nats.conf").write_text("jetstream { max_file_store: 300K }")
    with NatsServer(tmp_path, ["-c", str(tmp_path / "nats.conf")]) as server:
        settings = stack.model_copy(update={"nats_url": server.url})
        async with relaying(settings) as runtime:
            await fill(server, stack.prefix)
            await assert_names_the_disk(runtime)
        caplog.clear()
        async with relaying(settings) as runtime:
            assert "disk is full" in caplog.text
            await assert_names_the_disk(runtime)
            async with plain_client(server.url) as client:
                await client.jetstream().purge_stream(f"{stack.prefix}_intake")
            assert await runtime.faults() == []


async def test_a_full_disk_is_named(stack, tmp_path, monkeypatch):
    monkeypatch.setattr(jetstream, "PROBE_AFTER", 0.1)
    with SmallDisk(tmp_path) as server:
        async with relaying(stack.model_copy(update={"nats_url": server.url})) as runtime:
            monkeypatch.setattr(connection, "TIMEOUT", 0.5)
            await fill(server, stack.prefix)
            await assert_names_the_disk(runtime)
