"""Starting and stopping the parts of one process, in order."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from importlib import import_module

from starlette.routing import Route

from volition.runtime.census import census
from volition.runtime.deploying import deploy
from volition.runtime.governing import govern
from volition.runtime.web import Front, StartError, serving
from volition_contracts.definition.policy import PolicySpec
from volition_contracts.names import DEFAULT_TENANT, Micros
from volition_contracts.ring.commands import Deploy
from volition_shared.base.clock import SECOND, parse_span
from volition_shared.base.encryption import Cipher
from volition_shared.base.secrets import redact_logs
from volition_shared.base.settings import Settings
from volition_shared.bus.local import LocalBus
from volition_shared.bus.protocol import Bus
from volition_shared.host.cluster import pairing
from volition_shared.host.cluster.leases import Leases, Shared, Sole
from volition_shared.host.cluster.port import HostPort
from volition_shared.host.cluster.replica import Replica
from volition_shared.host.cluster.upkeep import keep_up
from volition_shared.host.journal import fault_points
from volition_shared.host.journal.commits import Commits
from volition_shared.host.journal.context import HostContext, retry
from volition_shared.host.journal.lanes import PERCEPTION, Layout, fix_layout
from volition_shared.host.journal.log import furthest
from volition_shared.host.worker import rewinding
from volition_shared.kernel.protocol import RING, Core
from volition_shared.language.program.cache import Programs
from volition_shared.service.callables import Callables
from volition_shared.service.protocol import JobContext, JobRunners, Service
from volition_shared.service.rewinding import Rewinder
from volition_shared.store.opening import open_store
from volition_shared.store.protocol import Store, StoreRefusedError
from volition_shared.telemetry import metrics

log = logging.getLogger(__name__)

GATEWAY = "gateway"
EVERYTHING = (*RING, GATEWAY)
JOBS_FINISH_WITHIN = 8.0


def wall_clock() -> Micros:
    return time.time_ns() // 1000


class Runtime:
    host: HostContext
    context: JobContext

    def __init__(self, settings: Settings, callables: Callables | None = None) -> None:
        self.settings = settings
        self._callables = callables
        self.replicas: dict[str, Replica] = {}
        self.front = Front(self.faults, self._names_open)
        self.broken: asyncio.Future[BaseException] = asyncio.get_running_loop().create_future()
        """Set if a part ends that should run for ever."""
        self._stage: str | None = "opening the store"
        self._stack = AsyncExitStack()

    @property
    def url(self) -> str:
        return self.front.url

    async def faults(self) -> list[str]:
        if self._stage and not hasattr(self, "context"):
            return [self._stage]
        return await self.context.port.faults()

    async def _names_open(self) -> bool:
        """Only perception counts observations, so no other process has names to show."""
        if PERCEPTION.service not in self.replicas:
            return False
        from volition_services.gateway.auth.keys import Keys

        return await Keys(self.host.store).names_are_open()

    def _own_faults(self) -> list[str]:
        faults = [fault for replica in self.replicas.values() for fault in replica.faults()]
        faults += rewinding.faults(self.host)
        return [self._stage, *faults] if self._stage else faults

    def _spawn(self, work: Coroutine[None, None, None]) -> None:
        task = asyncio.create_task(work)

        def ended(_: object) -> None:
            if not task.cancelled() and (error := task.exception()) and not self.broken.done():
                if not isinstance(error, StoreRefusedError):
                    log.critical("a part of the runtime has failed", exc_info=error)
                self.broken.set_result(error)

        async def end() -> None:
            task.cancel()
            await asyncio.wait([task])

        task.add_done_callback(ended)
        self._stack.push_async_callback(end)

    async def _connect(
        self, name: str, now: Callable[[], Micros], reach: fault_points.Reach, shortcuts: bool
    ) -> None:
        settings = self.settings
        try:
            store = await retry(partial(open_store, settings), "open the store")
        except StoreRefusedError as error:
            raise StartError(str(error)) from None
        self._stack.push_async_callback(store.close)
        bus = await self._bus(name, store, now)
        asked = "partitions" in settings.model_fields_set
        fix = partial(fix_layout, store, Layout(settings.partitions), asked=asked)
        layout = await retry(fix, "open the store")
        self._stage = "starting"
        commits = Commits(store)
        self._stack.push_async_callback(commits.close)
        programs = Programs(settings, shortcuts=shortcuts)
        self.host = HostContext(
            store,
            bus,
            layout,
            now,
            commits,
            reach,
            Cipher(settings),
            programs=programs,
            rewinders=rewinder,
        )
        port = HostPort(self.host, settings, self._own_faults)
        self.context = JobContext(settings, store, programs, port, now, callables=self._callables)

    async def _bus(self, name: str, store: Store, now: Callable[[], Micros]) -> Bus:
        if not self.settings.nats_url:
            return await LocalBus.open(store, now, (await furthest(store)).position)
        from volition_shared.bus.nats.jetstream import NatsBus

        try:
            bus = NatsBus(self.settings, name)
        except ValueError as error:
            raise StartError(str(error)) from None
        self._spawn(bus.run())

        async def used() -> bool:
            while not bus.connected.is_set():
                self._stage = "; ".join(await bus.faults())
                await self._pause()
            return await bus.used()

        def wanted() -> Layout:
            return pairing.layout_for(self.settings, routes=bus.connected.is_set() and bus.routes)

        try:
            await retry(partial(pairing.pair, store, self.settings, used, wanted), "open the store")
        except StoreRefusedError as error:
            raise StartError(str(error)) from None
        self._spawn(pairing.watch(store, self.settings))
        return bus

    async def _host(self, services: Sequence[Service[Core]]) -> None:
        for service in services:
            work = JobRunners()
            if service.job_runners:
                work = await self._stack.enter_async_context(service.job_runners(self.context))
            self.replicas[service.name] = Replica(
                self.host, service, self.context.programs, work, self._leases(service.name)
            )
        self._stack.push_async_callback(self._drain)
        self._stack.enter_context(metrics.counting(lambda: census(self.replicas, self.host.now())))
        while not self.host.bus.connected.is_set():
            await self._pause()
        for fault in await self.host.bus.faults():
            log.warning("not ready: %s", fault)
        for replica in self.replicas.values():
            self._spawn(replica.run())
        self._spawn(rewinding.watch(self.host))
        if perception := self.replicas.get(PERCEPTION.service):
            self._spawn(keep_up(self.host, self.settings, lambda: 0 in perception.partitions))

    def _leases(self, service: str) -> Leases:
        count = len(self.host.layout.lanes_of(service))
        if not self.settings.mongo_url:
            return Sole(count)
        return Shared(
            self.host.store, service, count, parse_span(self.settings.lease).nominal / SECOND
        )

    async def _drain(self) -> None:
        replicas = self.replicas.values()
        await asyncio.gather(*(replica.leave() for replica in replicas))
        await asyncio.gather(*(replica.jobs.drain(JOBS_FINISH_WITHIN) for replica in replicas))

    async def _pause(self) -> None:
        await asyncio.wait([self.broken], timeout=0.02)
        if self.broken.done() and isinstance(error := self.broken.result(), StoreRefusedError):
            raise StartError(str(error))
        if self.broken.done():
            raise self.broken.result()

    async def _check_binding(self) -> None:
        from volition_services.gateway.app import BindingError, check_binding

        try:
            await retry(partial(check_binding, self.context), "read the API keys")
        except BindingError as error:
            raise StartError(str(error)) from None

    async def _open_gateway(self) -> None:
        from volition.assistant.http import McpEndpoint
        from volition.runtime.previewing import preview
        from volition_services.gateway.app import create_app

        app = create_app(self.context, previewer=preview)
        app.router.routes.append(Route("/mcp", McpEndpoint(app), include_in_schema=False))
        await self._stack.enter_async_context(app.router.lifespan_context(app))
        self._stack.callback(setattr, app.state, "closing", True)
        self.front.gateway = app


@asynccontextmanager
async def start(
    settings: Settings,
    services: Sequence[str | Service[Core]] = EVERYTHING,
    *,
    deploys: Mapping[str, Deploy] | None = None,
    tenant: str = DEFAULT_TENANT,
    policy: PolicySpec | None = None,
    http: bool = True,
    now: Callable[[], Micros] | None = None,
    reach: fault_points.Reach | None = None,
    callables: Callables | None = None,
    shortcuts: bool = True,
) -> AsyncIterator[Runtime]:
    """Run these services until the block ends. It begins once they, and `deploys`, are ready.

    It waits for servers that are away. Raises `StartError` for what waiting will not mend.
    With `callables` it is inside another program, and has a gateway even without `http`.
    """
    if bool(settings.nats_url) != bool(settings.mongo_url):
        raise StartError("the stack needs both --nats and --mongo; give neither to run embedded")
    if callables is None:
        redact_logs()
    names = [each if isinstance(each, str) else each.name for each in services]
    runtime = Runtime(settings.in_effect(), callables)
    async with runtime._stack as stack:
        web = await stack.enter_async_context(AsyncExitStack())
        if http:
            server = serving(runtime.front, settings.host, settings.port, as_guest=bool(callables))
            await web.enter_async_context(server)
        name = f"volition {' '.join(names)}"
        await runtime._connect(name, now or wall_clock, reach or _reach(settings), shortcuts)
        if http and GATEWAY in names:
            await runtime._check_binding()
        await runtime._host([_service(each) for each in services if each != GATEWAY])
        runtime._stage = "deploying"
        await govern(runtime.context, tenant, policy)
        await deploy(runtime.context, tenant, deploys or {})
        while any(replica.loading for replica in runtime.replicas.values()):
            await runtime._pause()
        # Requests end first, while all that they need is still there.
        stack.push_async_callback(web.aclose)
        if (http or callables) and GATEWAY in names:
            await runtime._open_gateway()
        runtime._stage = None
        yield runtime


def _service(service: str | Service[Core]) -> Service[Core]:
    if not isinstance(service, str):
        return service
    found: Service[Core] = import_module(f"volition_services.{service}.app").SERVICE
    return found


def rewinder(service: str) -> Rewinder:
    found: Rewinder = import_module(f"volition_services.{service}.rewinding").rewind
    return found


def _reach(settings: Settings) -> fault_points.Reach:
    try:
        return (
            fault_points.crash_at(settings.crash_at) if settings.crash_at else fault_points.carry_on
        )
    except ValueError:
        points = ", ".join(fault_points.FaultPoint)
        raise StartError(f"VOLITION_CRASH_AT names no fault point; choose from {points}") from None
