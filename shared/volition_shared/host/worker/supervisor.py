"""Keeping one lane running, through whatever goes wrong."""

import asyncio
import logging
from collections.abc import Callable
from time import monotonic
from typing import cast

import greenback

from volition_shared.host.journal import log as journal
from volition_shared.host.journal.context import OUTAGES, HostContext
from volition_shared.host.journal.lanes import label
from volition_shared.host.recovery.isolation import Isolation
from volition_shared.host.worker.jobs import Jobs
from volition_shared.host.worker.loop import LaneWorker
from volition_shared.host.worker.quarantine import PoisonError, Quarantine
from volition_shared.kernel.protocol import Core
from volition_shared.store.protocol import FencedError, Lane
from volition_shared.telemetry import metrics

log = logging.getLogger(__name__)

HELD_UP_AFTER = 30.0


class LaneSupervisor:
    """Runs a lane until it is stopped. Whatever goes wrong, it forgets its memory and reloads."""

    def __init__(
        self,
        host: HostContext,
        lane: Lane,
        new_core: Callable[[], Core],
        jobs: Jobs,
        leased: Callable[[], bool],
    ) -> None:
        self.host = host
        self.lane = lane
        self.jobs = jobs
        self.leased = leased
        self.quarantine = Quarantine(lane.service)
        self.stopping = False
        self.tried = False
        self.fault: str | None = f"{label(lane)} is loading"
        self._new_core = new_core
        self._worker: LaneWorker | None = None
        # Through the portal, a core that waits for an agent's Python lets the event loop go on.
        self.task = asyncio.create_task(greenback.with_portal_run(self._run), name=label(lane))

    def stop(self) -> None:
        """End once the step in hand is published, and the documents are up to date."""
        self.stopping = True
        if self._worker and not self.fault:
            self._worker.interrupt()
        else:
            self.task.cancel()

    @property
    def cores(self) -> list[Core]:
        """The lane's own, and one for each agent that runs apart after a fault."""
        return self._worker.isolation.cores if self._worker and not self.fault else []

    @property
    def deferred(self) -> int:
        return self._worker.deferred if self._worker and not self.fault else 0

    @property
    def complaint(self) -> str | None:
        """Why it is not ready. A server can answer a ping and still refuse every write."""
        began = self._worker.step_began if self._worker else None
        if began is not None and monotonic() - began > HELD_UP_AFTER:
            return f"{label(self.lane)} has been held up for {monotonic() - began:.0f} s"
        return self.fault

    def loaded(self) -> None:
        self.fault, self.tried = None, True

    def wanted(self) -> bool:
        return not self.stopping

    async def reconnected(self) -> None:
        if self._worker and not self.fault:
            await self._worker.resync()

    async def _run(self) -> None:
        pause = 0.0
        while not self.stopping:
            try:
                isolation = Isolation(self.lane.service, self.host.store, self._new_core)
                recovered = await journal.recover(self.host.store, self.lane, cast(Core, isolation))
                self._worker = LaneWorker(self, isolation, recovered)
                await self._worker.run()
            except Exception as raised:
                error = _first(raised)
                metrics.ERRORS.labels(self.lane.service, "reload").inc()
                fault = f"{label(self.lane)}: {error}"
                if fault != self.fault:
                    expected = isinstance(error, (*OUTAGES, FencedError))
                    log.warning("%s; reloading", fault, exc_info=None if expected else error)
                progressed = isinstance(error, PoisonError) or (self._worker and self._worker.steps)
                pause = 0.0 if progressed else min(2 * pause or 0.05, 2.0)
                self.fault, self._worker, self.tried = fault, None, True
                await asyncio.sleep(pause)
                await self.host.bus.connected.wait()


def _first(error: BaseException) -> BaseException:
    return _first(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
