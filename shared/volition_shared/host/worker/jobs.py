"""Running a service's slow work, and sending each result to the intake."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import greenback

from volition_contracts.ring.feedback import JobDone
from volition_contracts.ring.intake import Body, Letter
from volition_shared.base.secrets import redact
from volition_shared.host.journal.context import HostContext, retry
from volition_shared.host.journal.fault_points import FaultPoint
from volition_shared.host.journal.lanes import PERCEPTION
from volition_shared.host.worker.chunks import wrap
from volition_shared.kernel.protocol import Job
from volition_shared.service.protocol import JobRunners
from volition_shared.telemetry import metrics
from volition_shared.telemetry.steps import working

log = logging.getLogger(__name__)

AT_ONCE = 64
"""For each kind and tenant, unless the service says otherwise."""
_SPARE = 16
_TENANTS_AT_ONCE = 4
_END_WITHIN = 2.0


@dataclass(slots=True)
class _Run:
    job: Job
    wanted: Callable[[], bool]
    trace: str | None
    begun: bool = False


class Jobs:
    """A job belongs to the process, not to a lane: a handover does not cut it off."""

    def __init__(self, host: HostContext, service: str, work: JobRunners) -> None:
        self._host = host
        self._service = service
        self.work = work
        self._runs: dict[asyncio.Task[None], _Run] = {}
        self._places: dict[str, dict[str | None, asyncio.Semaphore]] = defaultdict(dict)
        self._spare: dict[tuple[str, str], asyncio.Semaphore] = defaultdict(
            partial(asyncio.Semaphore, _SPARE)
        )

    def start(
        self, jobs: Iterable[Job], wanted: Callable[[], bool], trace: str | None = None
    ) -> None:
        """`wanted` is asked once a job has its place; a lane that has been given up says no."""
        for job in jobs:
            run = _Run(job, wanted, trace)
            task = asyncio.create_task(self._run(run))
            self._runs[task] = run
            task.add_done_callback(self._runs.pop)

    def resume(self, jobs: Iterable[Job], wanted: Callable[[], bool]) -> None:
        """Start those of a core's open jobs that are not under way here."""
        known = {run.job.id for run in self._runs.values() if run.begun or run.wanted()}
        self.start((job for job in jobs if job.id not in known), wanted)

    async def forget(self, agents: list[tuple[str, str]]) -> None:
        """End the jobs of agents that have been removed, and erase what they stored."""
        if not agents:
            return
        ending = [t for t, run in self._runs.items() if (run.job.tenant, run.job.agent) in agents]
        for task in ending:
            task.cancel()
        if ending:
            await asyncio.wait(ending, timeout=_END_WITHIN)
        store, own = self._host.store, self.work.erase
        if erase := store.erase if self._service == PERCEPTION.service else own:
            for agent in agents:
                await retry(partial(erase, *agent), "erase an agent")

    async def drain(self, seconds: float) -> None:
        """Let those that have begun finish, for a while; one that is cut off may end as unknown."""
        try:
            if begun := [task for task, run in self._runs.items() if run.begun]:
                await asyncio.wait(begun, timeout=seconds)
        finally:
            for task in self._runs:
                task.cancel()
        await asyncio.gather(*self._runs, return_exceptions=True)

    async def _run(self, run: _Run) -> None:
        job, bus = run.job, self._host.bus
        async with self._tenant_place(job), self._place(job.kind, None):
            if not run.wanted():
                return
            run.begun = True
            with working(job, run.trace):
                letter = Letter(job.tenant, job.agent, await self._result(job))
            self._host.reach(self._service, FaultPoint.BEFORE_JOB_RESULT)
            messages = partial(wrap, letter, bus.max_payload, spread=self._host.layout.spread)
            await retry(lambda: bus.store(list(messages())), "send a job's result")

    def _tenant_place(self, job: Job) -> asyncio.Semaphore:
        """A few spare places keep an agent going while others' slow jobs hold all the rest."""
        usual = self._place(job.kind, job.tenant)
        if not usual.locked() or job.kind in self.work.limits:
            return usual
        spare = self._spare[job.kind, job.tenant]
        if spare.locked():
            return usual
        whose = job.kind, job.tenant, job.agent
        busy = any(
            it.begun and (it.job.kind, it.job.tenant, it.job.agent) == whose
            for it in self._runs.values()
        )
        return usual if busy else spare

    def _place(self, kind: str, tenant: str | None) -> asyncio.Semaphore:
        places = self._places[kind]
        if tenant not in places:
            limit = self.work.limits.get(kind, AT_ONCE)
            places[tenant] = asyncio.Semaphore(limit * (_TENANTS_AT_ONCE if tenant is None else 1))
        return places[tenant]

    async def _result(self, job: Job) -> Body:
        if not (runner := self.work.runners.get(job.kind)):
            return JobDone(job.id, "refused", error=f"nothing here runs a job of kind {job.kind}")
        try:
            # Through the portal, a wait for an agent's Python lets the event loop go on.
            attempt = partial(greenback.with_portal_run, runner, job)
            return await retry(attempt, f"run a job of kind {job.kind}")
        except Exception as error:
            metrics.ERRORS.labels(self._service, "job").inc()
            log.exception("a job of kind %s failed unexpectedly", job.kind)
            return JobDone(job.id, "cut_off", error=redact(f"{type(error).__name__}: {error}"))
