"""Whatever the intake holds in, moments out."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, Self

from volition_contracts.names import DEFAULT_TENANT, NAME_PATTERN, Json, Micros
from volition_contracts.ring.commands import (
    Abandon,
    Adopt,
    Answer,
    Assign,
    Command,
    Control,
    Deploy,
    Release,
    Reset,
    Resolve,
)
from volition_contracts.ring.feedback import Believe, JobDone, OwnDecision, Pursue, Receipt
from volition_contracts.ring.intake import Body, Confirm, Observe, Published, ReceiptRecord
from volition_contracts.ring.records.audit import WHOLE_TENANT
from volition_contracts.ring.tenant import DigestEnded, TenantRequest
from volition_services.perception.core import (
    batches,
    deploying,
    origins,
    polls,
    relaying,
    schedules,
    tenant_entry,
)
from volition_services.perception.core.agent import AGENTS, POLLS, SCHEDULES, STATE, AgentEntry
from volition_services.perception.core.extraction import tasks
from volition_services.perception.core.receiving import observe, observe_plainly, refuse
from volition_services.perception.core.reception import Reception
from volition_services.perception.core.state import (
    LOGS,
    RECEIPTS,
    Address,
    Entry,
    PerceptionState,
    fields_of,
)
from volition_services.perception.core.tenant import requests
from volition_services.perception.core.tenant_entry import TenantEntry
from volition_shared.base.conversion.quoting import quote
from volition_shared.ingest.observations.payloads import ObservationError, parse
from volition_shared.kernel.faults import AgentFault, quoted
from volition_shared.kernel.protocol import Changes, Job, Output, Question, UnanswerableError, Write
from volition_shared.language.program.cache import Programs

MISADDRESSED = "_misaddressed"
"""Stands for an agent's name in a dead letter whose address holds none."""
_NAME = re.compile(NAME_PATTERN)


class PerceptionCore:
    state = (*STATE, *tenant_entry.STATE)
    logs = LOGS

    def __init__(self, programs: Programs) -> None:
        self._state = PerceptionState(programs)
        self.on_fault: Callable[[AgentFault], None] | None = None
        self._isolated: set[Address] = set()
        self._sharers = 0, 0
        self._apart = False
        """It has one agent alone, after a fault, and so cannot see what governs that."""

    def restore(self, docs: Iterable[Write], clock: Micros) -> None:
        state = self._state
        state.now = clock
        for write in sorted(docs, key=lambda it: (it.collection != AGENTS, it.key)):
            address = write.tenant, write.agent
            if write.doc is None:
                continue
            try:
                if write.collection == AGENTS:
                    state.agents[address] = AgentEntry.from_record(*address, write.doc)
                elif write.agent == WHOLE_TENANT and address not in self._isolated:
                    self._tenant(address).load(write.collection, write.key, write.doc)
                elif address in state.agents:
                    state.agents[address].load(write.collection, write.key, write.doc)
            except Exception as error:
                self._give_up(address, error)
        for agent in state.agents.values():
            state.admit(agent)
        for tenant in state.tenants.values():
            state.admit(tenant)

    def receive(self, tenant: str, agent: str, body: Body | Published, at: Micros) -> bool:
        state, address = self._state, (tenant, agent)
        if state.timers:
            self.advance(at)
        if address in state.behind:
            self.advance_held(address, at)
        state.begin(at)
        state.serving = address
        try:
            if (known := state.agents.get(address)) is not None:
                return self._take(known, body)
            if address not in self._isolated:
                self._take_stray(address, body)
        except Exception as error:
            if self.on_fault and (_valid(address) == address or address in state.tenants):
                self._give_up(address, error)
                return False
            fault = AgentFault("perception", _valid(address), at, error)
            letter = state.dead_letter(fault.address, f"the {fault}", quoted([body]), None)
            state.report(fault, "An input became a dead letter", dead_letter=letter.id)
        return False

    def advance(self, before: Micros, at: Micros | None = None) -> None:
        """Each timer is stamped with its due time, unless there is an `at`."""
        state, instant = self._state, None
        while state.timers and (timer := state.pop_timer(before)):
            due, agent, collection, key = timer
            if (at or due) != instant:
                state.begin(instant := at or due)
            self._fire(agent, collection, key, before)

    def advance_held(self, address: Address, before: Micros) -> None:
        state, instant = self._state, None
        while (agent := state.entry(address)) and (timer := min(agent.timers(), default=None)):
            due, collection, key = timer
            if due >= before:
                return
            if due != instant:
                state.begin(instant := due)
            self._fire(agent, collection, key, before)

    def _fire(self, agent: Entry, collection: str, key: str, before: Micros) -> None:
        state = self._state
        state.serving = agent.address
        try:
            if isinstance(agent, TenantEntry):
                requests.fire(state, agent, collection, key)
            elif collection == SCHEDULES:
                schedules.fire(state, agent, key, before)
            elif collection == POLLS:
                polls.start(state, agent, key)
            else:
                batches.expire(state, agent, key)
        except Exception as error:
            if self.on_fault:
                self._give_up(state.serving, error, (collection, key))
                return
            if isinstance(agent, TenantEntry):
                agent.timed()[collection][key].due = None
            else:
                agent.timed()[collection].pop(key, None)
            state.touch(agent, collection, key)
            fault = AgentFault("perception", state.serving, state.now, error)
            state.report(fault, f"The timer of {key} is off until the next deploy")

    def next_due(self) -> Micros | None:
        return self._state.next_due()

    def drain(self) -> Output:
        return self._state.drain()

    def changes(self) -> Changes:
        return self._state.changes(self._give_up)

    def isolate(self, address: Address) -> None:
        self._isolated.add(address)
        self._state.withdraw(address)

    def rejoin(self, address: Address, apart: Self) -> None:
        self._isolated.remove(address)
        if agent := apart._state.entry(address):
            self._state.admit(agent)

    def due_timers(self, address: Address, at: Micros) -> list[tuple[Any, ...]]:
        timers = entry.timers() if (entry := self._state.entry(address)) else ()
        return [timer[1:] for timer in timers if timer[0] <= at]

    def hold_timers(self, address: Address, held: Mapping[tuple[Any, ...], Micros]) -> None:
        self._state.held, self._apart = held, True

    def catch_up(self, address: Address, now: Micros) -> None:
        self.advance(now + 1, now)

    @property
    def is_away(self) -> Callable[[Address], bool] | None:
        return self._state.is_away

    @is_away.setter
    def is_away(self, test: Callable[[Address], bool] | None) -> None:
        self._state.is_away = test

    def governed(self) -> list[str]:
        apart = [tenant for tenant, agent in self._isolated if agent == WHOLE_TENANT]
        return apart + [it.tenant for it in self._state.tenants.values() if it.governs]

    @property
    def serving(self) -> Address:
        return self._state.serving

    def sharers(self) -> tuple[int, int]:
        agents = self._state.agents
        if len(agents) != self._sharers[0]:
            self._sharers = len(agents), len({tenant for tenant, _ in agents})
        return self._sharers

    def hold(self, address: Address) -> None:
        self._state.behind.add(address)

    def release(self, address: Address) -> None:
        self._state.behind.discard(address)
        if agent := self._state.entry(address):
            self._state.admit(agent)

    def suspend(self, address: Address) -> None:
        self._state.suspend(address)

    def resume(self, address: Address) -> None:
        self._state.resume(address)

    def complete(self, address: Address) -> None:
        self._state.complete(address, keep=address not in self._isolated)

    def refuse(self, tenant: str, agent: str, body: object, at: Micros, reason: str) -> str | None:
        """Make dead letters of a request's observations, if it has any. Gives the first's id."""
        if isinstance(body, Published) and body.channel == "obs":
            body = Observe(_items(body.payload))
        if not isinstance(body, Observe):
            return None
        state = self._state
        state.begin(at)
        state.serving = tenant, agent
        tally = refuse(state, state.serving, body, ObservationError("internal", reason))
        return tally.problems[0]["id"] if tally.problems else None

    def open_jobs(self) -> list[Job]:
        return [
            polls.job_of(agent, key)
            for _, agent in sorted(self._state.agents.items())
            for key, poll in sorted(agent.polls.items())
            if poll.job is not None
        ] + [
            tasks.job_of(agent, key)
            for _, agent in sorted(self._state.agents.items())
            for key in sorted(agent.extractions)
        ]

    def answer(self, question: Question) -> Json:
        raise UnanswerableError(f"perception answers no question about {question.topic}")

    def _give_up(
        self, address: Address, error: Exception, timer: tuple[str, str] | None = None
    ) -> None:
        if self.on_fault is None:
            raise error
        self.isolate(address)
        self.on_fault(AgentFault("perception", address, self._state.now, error, timer))

    def _tenant(self, address: Address) -> TenantEntry:
        if address not in self._state.tenants:
            self._state.tenants[address] = TenantEntry(address[0])
        return self._state.tenants[address]

    def _is_governed(self, tenant: str) -> bool:
        address = tenant, WHOLE_TENANT
        known = self._state.tenants.get(address)
        return self._apart or address in self._isolated or (known is not None and known.governs)

    def _take(self, agent: AgentEntry, body: Body | Published) -> bool:
        state = self._state
        if type(body) is Published and body.channel == "obs":
            observe_plainly(state, agent, _items(body.payload), body.stamp)
        elif type(body) is not Observe:
            self._take_other(agent, body)
        elif body.batch is None:
            (polls.succeeded if body.job else observe)(state, agent, body)
        else:
            sliced = state.is_away is not None and not self._apart
            return batches.take(state, agent, body, sliced=sliced)
        return False

    def _take_other(self, agent: AgentEntry, body: Body | Published) -> None:
        state = self._state
        match body:
            case Receipt():
                governed = body.rulings is None and self._is_governed(agent.tenant)
                state.emit(agent, [replace(body, governed=True) if governed else body])
            case Published():
                relaying.worker_result(state, agent, body.payload)
            case Believe():
                relaying.believe(state, agent, body)
            case Pursue() if body.sender not in (None, agent.name):
                relaying.delegated(state, agent, body)
            case JobDone() if polls.is_poll(body.job):
                polls.failed(state, agent, body)
            case JobDone() if tasks.is_extraction(body.job):
                tasks.finish(state, agent, body)
            case Pursue():
                state.emit(agent, [body], origins.of_step(body))
            case OwnDecision():
                state.emit(agent, [body], body.event["id"])
            case Deploy():
                deploying.deploy(state, agent.address, body)
            case Confirm():
                state.log(RECEIPTS, agent.address, body.receipt, ReceiptRecord(state.now))
            case Adopt():
                deploying.adopt(state, agent, body)
            case Control():
                deploying.control(state, agent, body)
            case Assign() | Abandon() | Answer() | Resolve() | Reset() | Release():
                cause = state.record(agent, "command", fields_of(body))
                state.emit(agent, [replace(body, cause=cause)])
            case DigestEnded():
                state.emit(agent, [body])
            case _ if not isinstance(body, Observe | TenantRequest):
                state.emit(agent, [body])

    def _take_stray(self, address: Address, body: Body | Published) -> None:
        """Feedback for an agent that is gone is dropped. What people sent is kept."""
        state, valid = self._state, _valid(address)
        reason = f"there is no agent {address[1]} in tenant {address[0]}"
        if valid != address:
            reason = f"its address {quote('.'.join(address))} is not <tenant>.<agent>"
        rejection = ObservationError("unknown_agent", reason)
        match body:
            case Deploy() if valid == address:
                deploying.deploy(state, address, body)
            case Control(verb="remove") if address[1] == WHOLE_TENANT:
                state.forget(address)
                state.erase(address)
            case _ if address[1] == WHOLE_TENANT and isinstance(body, TenantRequest):
                requests.take(state, self._tenant(address), body)
            case Published():
                origin = "result" if body.channel == "result" else None
                Reception(state, valid).reject([rejection], body.payload, origin)
            case Observe(job=None):
                refuse(state, valid, body, rejection)
            case Confirm():
                state.log(RECEIPTS, valid, body.receipt, ReceiptRecord(state.now))
            case Believe() | Pursue():
                relaying.nobody_there(state, address, body)
            case _ if isinstance(body, Command):
                summary = f"The command {body.kind} was not carried out: {reason}."
                state.decide(valid, "error", summary, [], reason="unknown_agent")


def _items(payload: bytes) -> list[Json]:
    """A list is several observations. Anything else is one, however it turns out."""
    if payload.lstrip()[:1] != b"[":
        return [payload]
    try:
        items: list[Json] = parse(payload)
    except ObservationError:
        return [payload]
    return items


def _valid(address: Address) -> Address:
    tenant, agent = address
    if not _NAME.fullmatch(tenant):
        return DEFAULT_TENANT, MISADDRESSED
    return address if _NAME.fullmatch(agent) else (tenant, MISADDRESSED)
