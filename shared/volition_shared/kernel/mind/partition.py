"""A ring core: the minds of one service's agents in one partition."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from itertools import groupby
from operator import itemgetter
from typing import Generic, Self, TypeVar

from volition_contracts.names import Json, Micros
from volition_contracts.ring.commands import Control, Deploy
from volition_contracts.ring.events import Decided
from volition_contracts.ring.frame import Moment
from volition_shared.base.pausing import pausing
from volition_shared.kernel.faults import Address, AgentFault, internal_error
from volition_shared.kernel.mind.copies import Loaded, copies
from volition_shared.kernel.mind.documents import dump, load
from volition_shared.kernel.mind.mind import Mind, PartitionState
from volition_shared.kernel.mind.timers import NEVER, TimerKey, Timers
from volition_shared.kernel.protocol import Changes, Job, Output, Question, UnanswerableError, Write
from volition_shared.language.program.cache import Programs

M = TypeVar("M", bound=Mind)


class Partition(PartitionState, Generic[M]):
    mind: type[M]

    def __init__(self, programs: Programs) -> None:
        super().__init__(programs)
        self.minds: dict[Address, M] = {}
        self.on_fault: Callable[[AgentFault], None] | None = None
        self._isolated: set[Address] = set()
        self._faults = 0
        self._heads = f"{self.mind.service}_heads"
        self.state = (self._heads, f"{self.mind.service}_jobs", *self.mind.state)
        self.logs = self.mind.logs
        self.agenda = Timers()
        self._changed: dict[Address, M] = {}
        self._removed: list[Address] = []
        self.serving: Address = ("", "")
        self._held: set[Address] = set()
        self._suspended: dict[Address, tuple[Output, list[Address]]] = {}
        self._tenants: Counter[str] = Counter()

    def handle(self, moment: Moment) -> None:
        if self.agenda.soonest < moment.at:
            self.advance(moment.at)
        key = (moment.tenant, moment.agent)
        if key in self._held:
            self.advance_held(key, moment.at)
        self.serving, mind = key, self.minds.get(key)
        try:
            if mind is None:
                if key in self._isolated:
                    return
                deploy = next((event for event in moment.events if type(event) is Deploy), None)
                if deploy is None:
                    self.output.moments.append(moment)
                    return
                mind = self._admit(self.mind(self, *key, deploy))
            if mind.take(moment):
                self.output.moments.append(moment)
        except Exception as error:
            if self.on_fault:
                self._give_up(key, moment.at, error)
                return
            self._go_on(moment, error)
            if mind is None:
                return
        if mind.removed:
            self._remove(key)
            return
        if mind.recording:
            self._changed[key] = mind
        if mind.scheduled is not None or mind.timers.soonest != NEVER:
            self._schedule(key, mind)

    def advance(self, before: Micros) -> None:
        while self.agenda.soonest < before:
            if (due := self.agenda.next_due()) is None or due >= before:
                return
            key = self.agenda.pop(due)
            assert key is not None
            mind = self.minds[key]
            mind.scheduled = None
            self.handle(Moment(mind.tenant, mind.agent, due, []))

    def next_due(self) -> Micros | None:
        return self.agenda.next_due()

    def drain(self) -> Output:
        output, self.output = self.output, Output()
        if self.senders:
            self.senders.clear()
        return output

    def changes(self) -> Changes:
        writes: list[Write] = []
        for (tenant, agent), mind in list(self._changed.items()):
            try:
                mind.save_heads()
                writes += [
                    Write(collection, tenant, agent, key, None if record is None else dump(record))
                    for (collection, key), record in pausing(mind.unsaved.items())
                ]
            except Exception as error:
                self._give_up((tenant, agent), mind.now, error)
                continue
            writes += mind.logged
            mind.unsaved, mind.logged = {}, []
        changes = Changes(self._removed, writes)
        self._changed, self._removed = {}, []
        return changes

    def preload(self, page: list[Write]) -> list[Write]:
        """Before `restore`, take what it can of some documents, and give back the others."""
        left, (beliefs, entities, _) = [], copies(self.mind.service)
        for address, writes in groupby(page, itemgetter(1, 2)):
            loaded = self.loaded.get(address) or self.loaded.setdefault(address, Loaded())
            for write in writes:
                try:
                    if write.collection == beliefs:
                        loaded.add_belief(write.doc or {})
                    elif write.collection == entities:
                        loaded.add_entity(write.key, write.doc or {})
                    else:
                        left.append(write)
                except (ValueError, TypeError, KeyError):
                    left.append(write)  # `restore` keeps the fault to its agent.
        return left

    def restore(self, docs: Iterable[Write], clock: Micros) -> None:
        agents: dict[Address, dict[str, dict[str, Json]]] = defaultdict(lambda: defaultdict(dict))
        for write in docs:
            agents[write.tenant, write.agent][write.collection][write.key] = write.doc
        for key, stored in sorted(agents.items()):
            try:
                mind = self._admit(
                    self.mind(self, *key, load(Deploy, stored[self._heads]["deploy"]))
                )
                mind.recall(stored)
            except Exception as error:
                self._give_up(key, clock, error)
            else:
                self._schedule(key, mind)
        self.loaded.clear()

    def open_jobs(self) -> list[Job]:
        return [job for mind in self.minds.values() for job in mind.jobs.values()]

    def answer(self, question: Question) -> Json:
        mind = self.minds.get((question.tenant, question.agent))
        if mind is None:
            raise UnanswerableError(f"there is no agent {question.agent}")
        return mind.answer(question)

    def isolate(self, address: Address) -> None:
        self._isolated.add(address)
        self._remove(address)
        self._removed = [key for key in self._removed if key != address]
        self.output.withdraw(address, self.senders)

    def rejoin(self, address: Address, apart: Self) -> None:
        self._isolated.remove(address)
        if mind := apart.minds.get(address):
            self._admit(mind)
            mind.partition, mind.scheduled, mind.held = self, None, {}
            self._schedule(address, mind)

    def due_timers(self, address: Address, at: Micros) -> list[TimerKey]:
        timers = self.minds[address].timers
        return [key for key in timers.keys() if timers.due(key) <= at]  # noqa: SIM118 - not a dict

    def hold_timers(self, address: Address, held: Mapping[TimerKey, Micros]) -> None:
        if mind := self.minds.get(address):
            mind.held = held
            for key, until in held.items():
                if mind.timers.due(key) <= until:
                    mind.timers.set(key, None)
            self._schedule(address, mind)

    def catch_up(self, address: Address, now: Micros) -> None:
        mind = self.minds[address]
        mind.look_again()
        mind.scheduled = None
        self.agenda.set(address, None)
        self.handle(Moment(*address, now, []))

    def sharers(self) -> tuple[int, int]:
        return len(self.minds), len(self._tenants)

    def hold(self, address: Address) -> None:
        self._held.add(address)
        self._reschedule(address)

    def release(self, address: Address) -> None:
        self._held.discard(address)
        self._reschedule(address)

    def advance_held(self, address: Address, before: Micros) -> None:
        while (mind := self.minds.get(address)) and mind.timers.soonest < before:
            if (due := mind.timers.next_due()) is None or (due := max(due, mind.now)) >= before:
                return
            self.handle(Moment(*address, due, []))

    def suspend(self, address: Address) -> None:
        output, removed = self._suspended.setdefault(address, (Output(), []))
        self.output.withdraw(address, self.senders, output)
        self._changed.pop(address, None)
        if address in self._removed:
            self._removed = [key for key in self._removed if key != address]
            removed.append(address)

    def resume(self, address: Address) -> None:
        self.serving = address

    def complete(self, address: Address) -> None:
        output, removed = self._suspended.pop(address)
        if address not in self._isolated:
            self.output.put_back(address, self.senders, output)
            self._removed += removed

    def pass_by(self, moment: Moment, *, settle: bool) -> None:
        """Send on a moment unheard. With `settle`, an instant that it ends is settled as usual."""
        address = moment.tenant, moment.agent
        mind = self._changed[address] = self.minds[address]
        ends = settle and mind.head.mid_instant and not moment.more
        moment.more |= ends
        mind.pass_by(moment)
        self.output.moments.append(moment)
        if ends:
            self.handle(Moment(*address, moment.at, []))

    def _give_up(self, address: Address, at: Micros, error: Exception) -> None:
        if self.on_fault is None:
            raise error
        mind = self.minds.get(address)
        self.isolate(address)
        timer = mind.firing if mind else None
        self.on_fault(AgentFault(self.mind.service, address, at, error, timer))

    def _go_on(self, moment: Moment, error: Exception) -> None:
        """Where there is no store to go back to, as in a simulation."""
        address = moment.tenant, moment.agent
        fault = AgentFault(self.mind.service, address, moment.at, error)
        fault.log()
        heard = moment.events
        if mind := self.minds.get(address):
            heard, passed = list(mind.heard), {id(event) for event in moment.events}
            unheard = (it for it in heard if id(it) not in passed)
            moment.events += [it for it in unheard if type(it) in (Decided, Deploy, Control)]
            if not (heard or mind.firing):
                # Whichever it was, it must not be due again at once.
                for key in self.due_timers(address, moment.at):
                    mind.timers.set(key, None)
            elif mind.firing and mind.timers.due(mind.firing) <= moment.at:
                mind.timers.set(mind.firing, None)
            mind.heard, mind.firing = (), None
            mind.head.owes_end = mind.head.mid_instant = moment.more
        self._faults += 1
        inputs = [event for event in heard if type(event) is not Decided]
        about = fault.service, address, moment.at, self._faults, f"The {fault}.", inputs
        decision = internal_error(*about, detail=fault.detail)
        self.output.decisions.append(decision)
        moment.events.append(Decided(decision))
        self.output.moments.append(moment)

    def _schedule(self, key: Address, mind: M) -> None:
        due = None if key in self._held else mind.timers.next_due()
        if due is not None:
            due = max(due, mind.now)
        if due != mind.scheduled:
            mind.scheduled = due
            self.agenda.set(key, due)

    def _reschedule(self, key: Address) -> None:
        if mind := self.minds.get(key):
            self._schedule(key, mind)

    def _admit(self, mind: M) -> M:
        self.minds[mind.tenant, mind.agent] = mind
        self._tenants[mind.tenant] += 1
        return mind

    def _remove(self, key: Address) -> None:
        if self.minds.pop(key, None):
            self._tenants -= Counter([key[0]])
        self.agenda.set(key, None)
        self._changed.pop(key, None)
        if self.programs.recording:
            self._removed.append(key)
