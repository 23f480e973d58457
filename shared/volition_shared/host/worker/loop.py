"""The host loop: for one lane, take input, commit, publish, acknowledge."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from operator import attrgetter
from time import monotonic
from typing import Protocol, cast

import greenback
from pydantic import TypeAdapter

from volition_contracts.names import Json
from volition_shared.base.clock import SECOND
from volition_shared.base.errors import UnavailableError
from volition_shared.bus import subjects
from volition_shared.bus.protocol import Message, Share
from volition_shared.host.fairness.turn import Turn
from volition_shared.host.journal import log as journal
from volition_shared.host.journal.context import OUTAGES, HostContext
from volition_shared.host.journal.encoding import decode_as, encode
from volition_shared.host.journal.entry import LanePosition, Neighbour
from volition_shared.host.journal.lanes import label, stage
from volition_shared.host.journal.write_behind import UNWRITTEN, WriteBehind
from volition_shared.host.recovery.isolation import Isolation
from volition_shared.host.worker.frames import RingReceiver
from volition_shared.host.worker.intake import IntakeReceiver
from volition_shared.host.worker.jobs import Jobs
from volition_shared.host.worker.outputs import Fed, seal
from volition_shared.host.worker.publisher import Publisher
from volition_shared.host.worker.quarantine import Quarantine
from volition_shared.host.worker.receiving import Receiver, Taken
from volition_shared.host.worker.ticks import TickRequester
from volition_shared.kernel.faults import RESEND
from volition_shared.kernel.protocol import Changes, Core, Job, Output, Question, UnanswerableError
from volition_shared.store.protocol import Lane
from volition_shared.telemetry.steps import Step

log = logging.getLogger(__name__)

_QUESTION = TypeAdapter(Question)
_LOOK_AGAIN = 0.01
"""The pause when there is deferred input, but no room for what it would make."""


class WorkerContext(Protocol):
    """What a lane's supervisor keeps from one worker to the next."""

    host: HostContext
    lane: Lane
    jobs: Jobs
    leased: Callable[[], bool]
    quarantine: Quarantine
    stopping: bool

    def wanted(self) -> bool: ...

    def loaded(self) -> None: ...


class LaneWorker:
    """One core's life, from its load to the first doubt."""

    def __init__(
        self, supervisor: WorkerContext, isolation: Isolation, recovered: journal.Recovered
    ) -> None:
        host, lane = supervisor.host, supervisor.lane
        self.steps = 0
        self.step_began: float | None = None
        self.isolation = isolation
        self._supervisor = supervisor
        self._host = host
        self._lane = lane
        self._cursor = recovered.cursor
        self._tail = recovered.tail
        published = LanePosition.parse(self._tail[-2].cursor) if len(self._tail) > 1 else None
        self._publisher = Publisher(host, lane, (published or recovered.checkpointed).sent)
        self._writer = WriteBehind(host, lane, cast(Core, isolation), recovered.checkpointed)
        self._ticks = TickRequester(host, lane)
        isolation.flush, isolation.wake = self._writer.flush, self._schedule_tick
        self._committed = asyncio.Lock()
        """Free only while the core holds nothing but committed state."""
        self._spoiled = False
        self._idle: asyncio.Timeout | None = None
        self._receiver: Receiver | None = None

    @property
    def deferred(self) -> int:
        return self._receiver.scheduler.waiting() if self._receiver else 0

    async def run(self) -> None:
        async with AsyncExitStack() as stack:
            stack.push_async_callback(self.isolation.close)
            receiver = self._receiver = await self._open(stack)
            async with asyncio.TaskGroup() as group:
                chores = [
                    group.create_task(chore)
                    for chore in (
                        self._writer.run(),
                        self._writer.compaction.merge(),
                        self._ticks.run(),
                        self._publisher.announce(),
                        self._publisher.feed_back(),
                        self._publisher.throttle_tenants(),
                        self._publisher.tidy(self._writer),
                    )
                ]
                await self._take_over()
                chores.append(group.create_task(self._upgrade()))
                while await self._wait(receiver):
                    self.step_began = monotonic()
                    with self._host.activity.step():
                        await self._step(receiver)
                    self.step_began = None
                await self._writer.flush()
                for chore in chores:
                    chore.cancel()

    async def _open(self, stack: AsyncExitStack) -> Receiver:
        host, lane, quarantine = self._host, self._lane, self._supervisor.quarantine
        bus, enter = host.bus, stack.enter_async_context
        receiver: Receiver
        cursor, layout = self._cursor, host.layout
        if not stage(lane):
            share = Share(lane.partition, layout.partitions) if layout.spread else None
            reader = await enter(bus.read(cursor.resume, share))
            receiver = IntakeReceiver(host, lane, reader, self.isolation, quarantine, cursor)
        else:
            receiver = ring = RingReceiver(host, lane, self.isolation, quarantine)
            await enter(bus.listen(f"{subjects.RING}.{label(lane)}", ring.hear))
            leased, waiting = self._supervisor.leased, ring.scheduler.waiting
            host.neighbours[label(lane)] = Neighbour(ring.accept, leased, waiting)
            stack.callback(host.neighbours.pop, label(lane))
        receiver.scheduler.restore(cursor.clock, cursor.upstream, cursor.behind)
        stack.callback(receiver.scheduler.close)
        await enter(bus.listen(f"{subjects.RESYNC}.{label(lane)}", self._publisher.resync))
        await enter(bus.respond(f"{subjects.ASK}.{label(lane)}", self._answer))
        return receiver

    async def _take_over(self) -> None:
        if self._tail:
            await self._supervisor.jobs.forget(self._tail[-1].changes.removed)
            await self._publisher.publish(self._tail[-1])
        for entry in self._tail:
            self._writer.add(entry)
        self._tail = []
        self._schedule_tick()
        await self.resync()
        while suspects := self._supervisor.quarantine.agents:
            self.isolation.isolate(suspects.pop())
        self._supervisor.loaded()

    async def _upgrade(self) -> None:
        await self._writer.flush()
        await self._writer.compaction.upgrade()

    async def resync(self) -> None:
        """Ask for, and offer, whatever may have been lost while this lane or the bus was away."""
        self._publisher.resync()
        if stage(self._lane):
            sender = self._host.layout.before(self._lane)
            await self._host.bus.send(Message(f"{subjects.RESYNC}.{label(sender)}", b""))
        async with self._committed:
            if not self._spoiled:
                self._supervisor.jobs.resume(self.isolation.open_jobs(), self._supervisor.wanted)

    def interrupt(self) -> None:
        if self._idle and not self._idle.expired():
            self._idle.reschedule(0)

    async def _wait(self, receiver: Receiver) -> bool:
        if self._supervisor.stopping:
            return False
        if receiver.scheduler.has_work:
            await self._wait_briefly(receiver)
            return True
        try:
            async with asyncio.timeout(None) as self._idle:
                await receiver.wait()
        except TimeoutError:
            return False
        finally:
            self._idle = None
        return True

    async def _wait_briefly(self, receiver: Receiver) -> None:
        scheduler = receiver.scheduler
        if scheduler.can_work and self._writer.has_room():
            await asyncio.sleep(0)
            await receiver.poll()
        elif scheduler.full:
            await asyncio.sleep(_LOOK_AGAIN)
        else:
            with suppress(TimeoutError):
                async with asyncio.timeout(_LOOK_AGAIN):
                    await receiver.wait()

    async def _decide(self, receiver: Receiver) -> tuple[Fed, Output, Changes] | None:
        """Give the core a step's worth of input. `None` if there is nothing to commit."""
        isolation, cursor, scheduler = self.isolation, self._cursor, receiver.scheduler
        new = None if scheduler.full else await receiver.take(cursor)
        if new is None and not scheduler.has_work:
            return None
        taken, late = new or Taken(Fed(earliest=self._host.now())), bool(scheduler.behind)
        working = scheduler.has_work and self._writer.has_room()
        await scheduler.step(
            taken.inputs, cursor.clock, taken.held, cursor.upstream, working=working
        )
        if new is None and not scheduler.progressed:
            return None
        receiver.finish(cursor, taken.fed)
        isolation.take_resent()
        made: list[Changes] = []
        behind = late or bool(scheduler.behind)
        await Turn(lambda _: made.append(isolation.core.changes()), behind=behind).run()
        output = await isolation.collect(made[0], cursor.clock)
        if output.letters:
            receiver.keep_own(cursor, output)
        if late or scheduler.has_work or taken.held:
            output.moments.sort(key=attrgetter("at"))
        scheduler.collect(made[0])
        taken.fed.behind = scheduler.behind
        return taken.fed, output, made[0]

    async def _step(self, receiver: Receiver) -> None:
        supervisor, host = self._supervisor, self._host
        isolation, cursor = self.isolation, self._cursor
        async with self._committed:
            self._spoiled = True
            step = Step(*self._lane)
            if not (decided := await self._decide(receiver)):
                self._spoiled = False
                return
            fed, output, changes = decided
            limit = host.bus.max_payload
            supervisor.quarantine.add_to(output)
            fed.traces = step.follow(fed.traces, output)
            try:
                entry = seal(self._lane, host.layout, cursor, fed, output, changes, limit)
                step.count(output, entry.changes)
                size = await journal.commit(host, self._lane, entry, supervisor.leased, fed.after)
            except (TypeError, ValueError, RuntimeError):
                supervisor.quarantine.blame_agents(output, changes)
                raise
            self._spoiled = False
            step.committed(fed.count, host.now() - fed.earliest, output.decisions)
            await supervisor.jobs.forget(entry.changes.removed)
            await self._publisher.publish(entry)
            jobs = self._surviving(output.jobs, entry.changes.removed)
            supervisor.jobs.start(jobs, supervisor.wanted, next(iter(fed.traces), None))
            if isolation.revived:
                revived, isolation.revived = isolation.revived, []
                supervisor.jobs.resume(revived, supervisor.wanted)
        self.steps += 1
        self._writer.add(entry, size, host.now() - fed.earliest)
        self._schedule_tick()
        if self._writer.full:
            await self._writer.flush()

    def _schedule_tick(self) -> None:
        due, clock = self.isolation.next_due(self._host.now), self._cursor.clock
        if self._cursor.upstream:  # Only a frame tells how far those agents' clocks have got.
            due = min(due or clock + SECOND, clock + SECOND)
        self._ticks.set(due, clock)

    def _surviving(self, jobs: list[Job], removed: list[tuple[str, str]]) -> list[Job]:
        """One step may start an agent's job, remove the agent, and deploy a namesake."""
        if not removed:
            return jobs
        still_open = {job.id for job in self.isolation.open_jobs()}
        return [it for it in jobs if it.id in still_open or (it.tenant, it.agent) not in removed]

    async def _answer(self, text: bytes) -> bytes:
        try:
            question = decode_as(_QUESTION, text)
            if question.topic == RESEND:
                reply = encode({"answer": await self.isolation.resend(question)})
            elif question.topic == UNWRITTEN:
                about = question.tenant, question.agent, question.details["collections"]
                behind = any(
                    tenant == question.tenant and question.agent in ("", agent)
                    for tenant, agent in self._cursor.behind
                )
                reply = encode({"answer": behind or self._writer.holds(*about)})
            elif slowly := self._supervisor.jobs.work.answers.get(question.topic):
                reply = encode({"answer": await slowly(question)})
            else:
                reply = encode({"answer": await self._ask_core(question)})
            if len(reply) > self._host.bus.max_payload:
                raise UnanswerableError("the answer is too large for one message; ask for less")
        except UnanswerableError as error:
            return encode({"unanswerable": str(error)})
        except (*OUTAGES, TimeoutError) as error:
            return encode({"unavailable": str(error) or f"{label(self._lane)} is held up"})
        except Exception:
            log.exception("%s could not answer a question", label(self._lane))
            return encode({"unavailable": f"{label(self._lane)} failed to answer; see its log"})
        return reply

    async def _ask_core(self, question: Question) -> Json:
        async with asyncio.timeout(10):
            while True:
                async with self._committed:
                    if self._spoiled:
                        raise UnavailableError(f"{label(self._lane)} is reloading")
                    if (question.tenant, question.agent) not in self.isolation.suspended:
                        return await greenback.with_portal_run_sync(self.isolation.answer, question)
                await asyncio.sleep(_LOOK_AGAIN)
