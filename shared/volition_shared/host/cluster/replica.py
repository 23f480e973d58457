"""One service in one process: the lanes that it holds, and its slow work."""

import asyncio
import logging
from contextlib import suppress
from functools import partial

from volition_shared.host.cluster.leases import RENEWALS, Leases
from volition_shared.host.journal.context import HostContext
from volition_shared.host.journal.lanes import label
from volition_shared.host.worker.jobs import Jobs
from volition_shared.host.worker.supervisor import LaneSupervisor
from volition_shared.kernel.protocol import Core
from volition_shared.language.program.cache import Programs
from volition_shared.service.protocol import JobRunners, Service
from volition_shared.store.protocol import Lane, StoreUnavailableError

log = logging.getLogger(__name__)

STOP_WITHIN = 4.0
"""Seconds for a lane to finish its step. One that is cut off is recovered like any crash."""


class Replica:
    def __init__(
        self,
        host: HostContext,
        service: Service[Core],
        programs: Programs,
        work: JobRunners,
        leases: Leases,
    ) -> None:
        self.name = service.name
        self.jobs = Jobs(host, service.name, work)
        self._host = host
        self._new_core = partial(service.core, programs)
        self._leases = leases
        self._supervisors: dict[int, LaneSupervisor] = {}
        self._fault: str | None = f"{service.name} has not yet joined its replicas"
        self._joined = False
        self._changed = asyncio.Event()

    def _running(self) -> list[LaneSupervisor]:
        return [supervisor for supervisor in self._supervisors.values() if not supervisor.stopping]

    @property
    def partitions(self) -> set[int]:
        return {supervisor.lane.partition for supervisor in self._running()}

    @property
    def cores(self) -> list[Core]:
        return [core for supervisor in self._running() for core in supervisor.cores]

    @property
    def deferred(self) -> int:
        """How many inputs wait in its lanes because their agents are behind."""
        return sum(supervisor.deferred for supervisor in self._running())

    @property
    def working(self) -> int:
        """How many of its lanes have loaded."""
        return sum(bool(supervisor.cores) for supervisor in self._running())

    @property
    def loading(self) -> bool:
        """Until each of its first lanes has either loaded, or failed to."""
        return not (self._joined and all(it.tried for it in self._supervisors.values()))

    def faults(self) -> list[str]:
        lanes = [supervisor.complaint for supervisor in self._running()]
        work = [f"{self.name} {fault}" for fault in self.jobs.work.faults()]
        return [fault for fault in (self._fault, *lanes, *work) if fault]

    async def run(self) -> None:
        connections = self._host.bus.connections
        reconnecting: set[asyncio.Task[None]] = set()
        cut_off = 0
        while True:
            cut_off = 0 if self._host.bus.connected.is_set() else cut_off + 1
            if cut_off > RENEWALS:
                log.warning("%s gives up its partitions until it can reach NATS", self.name)
                await self.leave()
                await self._host.bus.connected.wait()
            self._changed.clear()
            try:
                self._follow(await self._leases.renew(set(self._supervisors)))
                self._joined = self._leases.settled
                self._fault = None if self._joined else f"{self.name} waits for its partitions"
            except StoreUnavailableError as error:
                self._fault = f"{self.name} cannot renew its leases: {error}"
            if connections != self._host.bus.connections:
                connections = self._host.bus.connections
                for supervisor in self._supervisors.values():
                    task = asyncio.create_task(supervisor.reconnected())
                    reconnecting.add(task)
                    task.add_done_callback(reconnecting.discard)
            with suppress(TimeoutError):
                async with asyncio.timeout(self._leases.period):
                    await self._changed.wait()

    def _follow(self, share: set[int]) -> None:
        for partition in self.partitions - share:
            log.info("handing over %s", label(self._supervisors[partition].lane))
            self._stop(self._supervisors[partition])
        for partition in sorted(share - self._supervisors.keys()):
            lane, leased = Lane(self.name, partition), partial(self._leases.holds, partition)
            log.debug("taking %s", label(lane))
            supervisor = LaneSupervisor(self._host, lane, self._new_core, self.jobs, leased)
            supervisor.task.add_done_callback(partial(self._ended, partition))
            self._supervisors[partition] = supervisor

    def _stop(self, supervisor: LaneSupervisor) -> None:
        supervisor.stop()
        deadline = asyncio.get_running_loop().call_later(STOP_WITHIN, supervisor.task.cancel)
        supervisor.task.add_done_callback(lambda _: deadline.cancel())

    def _ended(self, partition: int, _: asyncio.Task[None]) -> None:
        del self._supervisors[partition]
        self._changed.set()

    async def leave(self) -> None:
        """Stop the lanes, and free them for other replicas."""
        for partition in self.partitions:
            self._stop(self._supervisors[partition])
        if tasks := [supervisor.task for supervisor in self._supervisors.values()]:
            await asyncio.wait(tasks)
        with suppress(StoreUnavailableError, TimeoutError):
            async with asyncio.timeout(2):
                await self._leases.leave()
