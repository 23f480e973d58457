"""The agents, their timers, and all that waits to be sent or stored. The core's parts share it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from heapq import heappop, heappush
from typing import Any, Literal

from volition_contracts.decision import DecisionData, DecisionType
from volition_contracts.names import Json, Micros
from volition_contracts.ring.commands import Command, Resolve
from volition_contracts.ring.events import Decided
from volition_contracts.ring.feedback import Feedback
from volition_contracts.ring.frame import Event, Moment
from volition_contracts.ring.intake import Letter
from volition_contracts.ring.records import DeadLetter, InputRecord, input_id
from volition_contracts.ring.records.audit import AUDIT, VERSIONS
from volition_contracts.ring.tenant import TenantNews
from volition_services.perception.core.agent import COUNTS, AgentEntry, digest
from volition_services.perception.core.tenant_entry import TenantEntry
from volition_shared.ingest.observations.payloads import as_text
from volition_shared.kernel.decisions import decision_of
from volition_shared.kernel.faults import AgentFault
from volition_shared.kernel.protocol import Changes, Output, Senders, Write
from volition_shared.kernel.secret_results import shown
from volition_shared.kernel.tables import INPUTS_SERIES, UNFIT, Row, line, rows_write
from volition_shared.language.program.cache import Programs

INPUTS = "inputs"
DEAD_LETTERS = "dead_letters"
RECEIPTS = "receipts"
LOGS = (INPUTS, DEAD_LETTERS, RECEIPTS, AUDIT, VERSIONS)

Address = tuple[str, str]
Entry = AgentEntry | TenantEntry
_LONGEST_SUMMARY = 600


@dataclass(slots=True)
class _Suspended:
    """What an agent had in hand at its pause, and has made since its last commit."""

    now: Micros = 0
    strays: int = 0
    latest: dict[Address, Moment] = field(default_factory=dict)
    output: Output = field(default_factory=Output)
    touched: dict[tuple[Address, str, str], Entry] = field(default_factory=dict)
    logs: list[Write] = field(default_factory=list)
    removed: bool = False


class PerceptionState:
    def __init__(self, programs: Programs) -> None:
        self.programs = programs
        self.agents: dict[Address, AgentEntry] = {}
        self.tenants: dict[Address, TenantEntry] = {}
        self.output = Output()
        self.now: Micros = 0
        self.serving: Address = ("", "")
        """The agent whose input or timer is in hand."""
        self.held: Mapping[tuple[Any, ...], Micros] = {}
        """Timers that have failed, in a state with one agent. They fire only if set for later."""
        self._senders = Senders()
        self._recording = programs.recording
        self.timers: list[tuple[Micros, Address, str, str]] = []
        self._latest: dict[Address, Moment] = {}
        self.strays = 0
        self._touched: dict[tuple[Address, str, str], Entry] = {}
        self._logs: list[Write] = []
        self._rows: dict[Address, list[Row]] = {}
        """Of the inputs, among those logs."""
        self._removed: list[Address] = []
        self.is_away: Callable[[Address], bool] | None = None
        self._written_to: set[Address] = set()
        """Nothing may overtake the letters that these have been sent."""
        self.behind: set[Address] = set()
        """Their timers fire only before their own input."""
        self._suspended: dict[Address, _Suspended] = {}

    def begin(self, at: Micros) -> None:
        """A new instant."""
        self.now, self.strays = at, 0
        self._latest.clear()

    def emit(self, agent: AgentEntry, events: list[Event], origin: str = "") -> None:
        latest, address = self._latest, agent.address
        if address in latest:
            latest[address].more = True
        inputs = agent.counts.inputs
        latest[address] = moment = Moment(*address, self.now, events, False, inputs, origin)
        self.output.moments.append(moment)

    def answer(self, address: Address, answer: Feedback | TenantNews) -> None:
        """For an agent that waits on this one. It may be gone, or be running in another core."""
        letters = self.output.letters
        away = address != self.serving and self.is_away is not None and self.is_away(address)
        if away or address in self._written_to:
            self._written_to.add(address)
            letters.append(Letter(*address, answer))
            self._senders.note(letters[-1], self.serving)
            return
        self._send(address, answer)
        if self._recording:
            self._senders.note(self.output.moments[-1], self.serving)

    def leave_open(self, agent: AgentEntry) -> bool:
        """More of this instant will follow a commit. Gives whether it has had a moment."""
        if latest := self._latest.get(agent.address):
            latest.more = True
        return latest is not None

    def close_instant(self, agent: AgentEntry) -> None:
        if agent.address not in self._latest:
            self.emit(agent, [])

    def _send(self, address: Address, event: Event) -> None:
        if agent := self.agents.get(address):
            self.emit(agent, [event])
            return
        if earlier := self._latest.get(address):
            earlier.more = True
        self._latest[address] = Moment(*address, self.now, [event])
        self.output.moments.append(self._latest[address])

    def record(
        self,
        agent: AgentEntry,
        kind: Literal["observation", "command", "schedule", "inference"],
        body: Json,
        *,
        counted: bool = True,
        because: list[str] | None = None,
        sender: str | None = None,
        sent: dict[str, Json] | None = None,
        sequel: bool = False,
    ) -> str:
        """Gives the input's id."""
        counts = agent.counts
        counts.records += 1
        counts.inputs += counted
        id_ = input_id(counts.records)
        if self._recording:
            if (rows := self._rows.get(agent.address)) is None:
                rows = self._rows[agent.address] = []
                self._logs.append(rows_write(INPUTS, agent.tenant, agent.name, rows))
                self._touched[agent.address, COUNTS, "counts"] = agent
            rest = kind, body, because or [], sender, sent, sequel
            try:
                rows.append((INPUTS_SERIES, 0, counts.records, self.now, 0, line(rest)))
            except UNFIT:
                record = InputRecord(id_, self.now, *rest)
                self._logs.append(Write(INPUTS, agent.tenant, agent.name, id_, plain(record)))
        return id_

    def decide(
        self, address: Address, type_: DecisionType, summary: str, because: list[str], **data: Json
    ) -> None:
        agent = self.agents.get(address)
        if agent is None:
            self.strays += 1
            id_ = digest(address, self.now, self.strays, summary, data, size=10)
        else:
            agent.counts.decisions += 1
            self.touch(agent, COUNTS, "counts")
            id_ = digest(address, agent.deploy.life, "perception", agent.counts.decisions, size=10)
        sentence = " ".join(as_text(summary).split())[:_LONGEST_SUMMARY]
        given = {key: value for key, value in data.items() if value is not None}
        said = DecisionData(summary=sentence, because=because, **given)
        decision = decision_of(*address, id_, type_, self.now, said)
        self.output.decisions.append(decision)
        self._send(address, Decided(decision))

    def report(self, fault: AgentFault, outcome: str, **data: Json) -> None:
        """For a fault that the host is not to undo."""
        fault.log()
        details = {"reason": "internal", "service": fault.service, "detail": fault.detail}
        self.decide(fault.address, "error", f"{outcome}: the {fault}.", [], **details, **data)

    def dead_letter(
        self, address: Address, reason: str, payload: Json, origin: str | None
    ) -> DeadLetter:
        """Keep what could not be taken. Ids sort by time, and need no agent to count them."""
        self.strays += 1
        text = as_text(payload)
        agent = self.agents.get(address)
        unique = digest(text, origin, agent and agent.counts.decisions)[:8]
        id_ = f"dl-{self.now:016d}-{self.strays:07d}-{unique}"
        letter = DeadLetter(id_, self.now, as_text(reason), text, origin and as_text(origin))
        self.log(DEAD_LETTERS, address, id_, letter)
        return letter

    def log(self, collection: str, address: Address, key: str, record: object) -> None:
        if self._recording:
            self._logs.append(Write(collection, *address, key, plain(record)))
            if address != self.serving:
                self._senders.note(self._logs[-1], self.serving)

    def touch(self, agent: Entry, collection: str, *keys: str) -> None:
        if self._recording:
            for key in keys:
                self._touched[agent.address, collection, key] = agent

    def forget(self, address: Address) -> None:
        self.agents.pop(address, None)
        self.tenants.pop(address, None)
        self._latest.pop(address, None)
        self._rows.pop(address, None)
        self._touched = {key: agent for key, agent in self._touched.items() if key[0] != address}

    def erase(self, address: Address) -> None:
        """Delete every document that is filed under this address."""
        if self._recording:
            self._removed.append(address)
            self._logs = [entry for entry in self._logs if entry[1:3] != address]

    def withdraw(self, address: Address) -> None:
        """Forget an agent, and all that was made for it and is not yet handed over."""
        self.forget(address)
        self._withdraw_made(address, None)

    def _withdraw_made(self, address: Address, into: Output | None) -> None:
        self._rows.pop(address, None)
        self._logs = [entry for entry in self._logs if self._senders.of(entry) != address]
        self._removed = [removed for removed in self._removed if removed != address]
        self.output.withdraw(address, self._senders, into)

    def suspend(self, address: Address) -> None:
        kept = self._suspended.setdefault(address, _Suspended())
        kept.now, kept.strays, kept.latest, self._latest = self.now, self.strays, self._latest, {}
        kept.touched |= {key: it for key, it in self._touched.items() if key[0] == address}
        self._touched = {key: it for key, it in self._touched.items() if key[0] != address}
        kept.logs += [entry for entry in self._logs if self._senders.of(entry) == address]
        kept.removed |= address in self._removed
        self._withdraw_made(address, kept.output)

    def resume(self, address: Address) -> None:
        kept = self._suspended[address]
        self.serving, self.now, self.strays = address, kept.now, kept.strays
        self._latest = kept.latest

    def complete(self, address: Address, *, keep: bool) -> None:
        kept = self._suspended.pop(address)
        if keep:
            self.output.put_back(address, self._senders, kept.output)
            self._senders.note_all(kept.logs, address)
            self._touched |= kept.touched
            self._logs[:0] = kept.logs
            self._removed += [address] * kept.removed

    def drain(self) -> Output:
        output, self.output = self.output, Output()
        self._written_to.clear()
        if self._senders:
            self._senders.clear()
        return output

    def changes(self, give_up: Callable[[Address, Exception], None]) -> Changes:
        """`give_up` must `withdraw` an agent whose documents cannot be made."""
        writes: list[Write] = []
        for (address, collection, key), agent in self._touched.items():
            if (address, collection, key) not in self._touched:
                continue
            try:
                doc = agent.document(collection, key)
            except Exception as error:
                give_up(address, error)
                writes = [write for write in writes if write[1:3] != address]
            else:
                writes.append(Write(collection, *address, key, doc))
        changes = Changes(self._removed, writes + self._logs)
        self._touched, self._logs, self._rows, self._removed = {}, [], {}, []
        return changes

    def wake(self, agent: Entry, collection: str, key: str) -> None:
        """Store a schedule, poll or part, and set its timer."""
        self.touch(agent, collection, key)
        if (due := agent.due(collection, key)) is not None:
            heappush(self.timers, (due, agent.address, collection, key))

    def entry(self, address: Address) -> Entry | None:
        return self.agents.get(address) or self.tenants.get(address)

    def admit(self, agent: Entry) -> None:
        if isinstance(agent, TenantEntry):
            self.tenants[agent.address] = agent
        else:
            self.agents[agent.address] = agent
        for due, collection, key in agent.timers():
            heappush(self.timers, (due, agent.address, collection, key))

    def next_due(self) -> Micros | None:
        """Timers are never cancelled: one that no longer matches its state is dropped here."""
        while self.timers:
            due, address, collection, key = self.timers[0]
            agent = self.entry(address)
            held = self.held and due <= self.held.get((collection, key), due - 1)
            if agent and agent.due(collection, key) == due and not (held or address in self.behind):
                return due
            heappop(self.timers)
        return None

    def pop_timer(self, before: Micros) -> tuple[Micros, Entry, str, str] | None:
        if self.timers[0][0] >= before:
            return None
        due = self.next_due()
        if due is None or due >= before:
            return None
        _, address, collection, key = heappop(self.timers)
        return due, self.agents.get(address) or self.tenants[address], collection, key


def plain(record: Any) -> dict[str, Json]:
    """A dataclass whose fields are already JSON."""
    return {name: getattr(record, name) for name in record.__slots__}


def fields_of(command: Command) -> dict[str, Json]:
    """The body of a command's input record."""
    if isinstance(command, Resolve):
        command = replace(command, result=shown(command.key, command.result))
    return {name: value for name, value in plain(command).items() if name != "cause"}
