"""Decides whose input a lane's core gets next.

Input is taken in its order until an agent, or its tenant, has had its share of a step. The rest of
that agent's is then deferred: it is stored with the step, and worked off in slices. An input that
takes long by itself is suspended where it pauses, and the lane commits for the others meanwhile.

Either way the agent is then *behind*. It keeps its order and its clock readings, and frames tell
the later services to hold its timers. So it decides just as it would have, only later.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Container, Hashable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Protocol, TypeAlias

from volition_contracts.names import Micros
from volition_contracts.ring.frame import Event, Moment
from volition_contracts.ring.records.audit import WHOLE_TENANT
from volition_shared.host.fairness.queue import Codec, Doc, Queue
from volition_shared.host.fairness.turn import Turn
from volition_shared.host.recovery.isolation import Isolation
from volition_shared.kernel.faults import Address
from volition_shared.kernel.mind.groups import leave
from volition_shared.kernel.protocol import Changes, Preemptible, Write

SHORT_SHARE, LONG_SHARE = 0.005, 0.1
"""Seconds in a step. The short one is for a tenant among others, and for an agent that is behind
already. It is also the least for which deferred input is worked on, or one input is waited for."""
SLICE = 0.05
"""The most that a step spends on deferred input."""
MOST_BYTES = 64 * 1024 * 1024
"""With this much deferred, as it is stored, the lane takes no new input."""

Input: TypeAlias = tuple[Hashable, Moment]
"""With a key that names it, should it have to be left out. For perception, the moment's one event
is what the intake held."""
Behind: TypeAlias = dict[Address, Micros]
"""Each agent's own clock."""
_Given: TypeAlias = list[tuple[Moment, list[Event]]]


class Feeder(Protocol):
    def give(self, key: Hashable, moment: Moment) -> bool | None:
        """Hand it to the core. True asks for the same again."""

    @property
    def has_input(self) -> bool: ...

    def has_room(self, address: Address) -> bool:
        """Whether the next service, as far as is known, keeps up with this agent."""


@dataclass(slots=True)
class _Account:
    """Of one agent in one step."""

    spent: float = 0.0
    given: _Given = field(default_factory=list)
    direct: int = 0
    """How many of those came straight from the lane's input."""


class Scheduler:
    def __init__(
        self, isolation: Isolation, feeder: Feeder, codec: Codec, *, shortcuts: bool = True
    ) -> None:
        self.behind: Behind = {}
        """As of the last step."""
        self.progressed = False
        """The last step has changed something, and so must be committed."""
        self._isolation, self._feeder, self._codec = isolation, feeder, codec
        self._core = isolation.core
        self._fair = self._core if isinstance(self._core, Preemptible) else None
        self._preempts = shortcuts
        self._queues: dict[Address, Queue] = {}
        self._rota: dict[str, dict[str, None]] = {}
        """By tenant, those that have a queue. Whoever has had a turn goes to the end."""
        self._suspended: dict[Address, tuple[Turn, _Given]] = {}
        self._held: set[Address] = set()
        self._line: deque[Input] = deque()
        self._accounts: dict[Address, _Account] = defaultdict(_Account)
        self._tenants: dict[str, float] = defaultdict(float)
        self._agents_share = self._tenants_share = False
        self._clock: Micros = 0

    def restore(self, clock: Micros, upstream: Behind, behind: Behind) -> None:
        stored: dict[Address, dict[str, Doc]] = defaultdict(dict)
        for write in self._isolation.take_deferred():
            stored[write.tenant, write.agent][write.key] = write.doc or {}
        for address, docs in sorted(stored.items()):
            self._queue(address).restore(docs)
        self._hold(upstream)
        self._clock, self.behind = clock, behind

    def close(self) -> None:
        for turn, _ in self._suspended.values():
            turn.abandon()

    def waiting(self, address: Address | None = None) -> int:
        """How many inputs of this agent, or of all, the core has still to finish."""
        if address is None:
            return sum(map(self.waiting, self._queues))
        return len(self._queues.get(address, ())) + (address in self._suspended)

    def is_behind(self, address: Address) -> bool:
        return address in self._queues

    @property
    def has_work(self) -> bool:
        return bool(self._queues)

    @property
    def can_work(self) -> bool:
        return self._next() is not None

    @property
    def full(self) -> bool:
        return sum(queue.size for queue in self._queues.values()) > MOST_BYTES

    def defer(self, moment: Moment) -> None:
        self._queue((moment.tenant, moment.agent)).append(moment)

    async def step(
        self,
        inputs: Iterable[Input],
        clock: Micros,
        held: Iterable[Address],
        upstream: Behind,
        *,
        working: bool,
    ) -> None:
        """`held` were behind in the service before at some time in these inputs, and `upstream`
        still are. Without `working`, nothing that is deferred gets a turn."""
        self._hold(held)
        self._line.extend(inputs)
        self.progressed = bool(self._line)
        if self._fair is not None and self._preempts:
            self._agents_share, self._tenants_share = (it > 1 for it in self._fair.sharers())
        spent = 0.0
        while self._line:
            spent += await self._run(self._take_new)
        if working:
            await self._work_off(spent / 2)
        if self._held or ((due := self._core.next_due()) is not None and due < clock):
            suspended = None
            while suspended != (suspended := len(self._suspended)):
                await self._run(partial(self._advance, clock, upstream))
        self._core.advance(clock)
        self.behind = {address: self._clock_of(address, upstream) for address in self._held}
        self._clock = clock

    def collect(self, changes: Changes) -> None:
        """Add what has changed in the queues, to a commit that has all the core's changes."""
        collection, erased = self._isolation.deferred, set(changes.removed)
        for address, queue in list(self._queues.items()):
            finished = address not in self._suspended
            for key, doc in queue.changes(committing=finished, erased=address in erased):
                changes.writes.append(Write(collection, *address, key, doc))
            if not self.waiting(address):
                del self._queues[address]
                leave(self._rota, address[0], address[1])
        self._accounts.clear()
        self._tenants.clear()

    def _take_new(self, turn: Turn) -> None:
        line, core, accounts, tenants = self._line, self._core, self._accounts, self._tenants
        queues, give, recorded = self._queues, self._feeder.give, self._isolation.moments
        while line:
            key, moment = line[0]
            core.advance(moment.at)
            if turn.suspended:
                return
            line.popleft()
            address = moment.tenant, moment.agent
            account = accounts[address]
            spent = tenants[moment.tenant] if self._tenants_share else account.spent
            if address in queues or (spent > SHORT_SHARE and self._has_had(address, spent)):
                self.defer(moment)
                turn.lap()
                continue
            given = moment, moment.events
            account.given.append(given)
            account.direct += 1
            recorded.append(given)
            again = give(key, moment)
            if turn.suspended:
                queues[address].advance(-1 if again else 0)
                return
            if again:
                account.direct -= 1
                self.defer(moment)
            took = turn.lap()
            account.spent += took
            tenants[moment.tenant] += took

    def _has_had(self, address: Address, spent: float) -> bool:
        """Whether that is its share, given that it is more than the short one."""
        short = self._tenants_share or address in self._held
        return (short or spent > LONG_SHARE) and self._may_fall_behind(address)

    def _may_fall_behind(self, address: Address) -> bool:
        """What a tenant's agents share never does, since a halt must not wait.

        One that is behind upstream does even when it is alone here. Or its import would be taken
        in huge steps, which fill the memory, and whose commits hold up the other lanes.
        """
        shares = self._agents_share or (self._preempts and address in self._held)
        return shares and address[1] != WHOLE_TENANT

    async def _work_off(self, least: float) -> None:
        """An agent that ends a suspended input rests until the commit. Were it suspended again
        first, none of its work could be committed, and that would pile up into one huge entry."""
        spent, resting = 0.0, set[Address]()
        while spent < max(SLICE, least) and (address := self._next(resting)):
            rota = self._rota[address[0]] = self._rota.pop(address[0])
            rota[address[1]] = rota.pop(address[1])
            if address in self._suspended:
                spent += await self._resume(address)
                if address not in self._suspended:
                    resting.add(address)
            else:
                self.progressed = True
                spent += await self._run(partial(self._take_deferred, address))
            if spent >= least and self._feeder.has_input:
                return

    def _next(self, resting: Container[Address] = ()) -> Address | None:
        rota = ((tenant, agent) for tenant, agents in self._rota.items() for agent in agents)
        ready = (it for it in rota if self.waiting(it) and it not in resting)
        return next(filter(self._feeder.has_room, ready), None)

    def _take_deferred(self, address: Address, turn: Turn) -> None:
        queue, account = self._queues[address], self._accounts[address]
        while queue and turn.spent < SHORT_SHARE and not turn.suspended:
            place, kept = queue.first()
            # The core reuses a moment, and this one may still have to be stored.
            moment = Moment(*address, kept.at, kept.events, kept.more, kept.inputs, kept.origin)
            if not account.given or account.given[-1][1] is not kept.events:
                account.given.append((moment, kept.events))
                self._isolation.moments.append(account.given[-1])
            if not self._feeder.give((address, place), moment):
                queue.advance()
            if not turn.suspended:
                turn.lap()

    def _advance(self, clock: Micros, upstream: Behind, turn: Turn) -> None:
        for address in [it for it in self._held if it not in self._suspended]:
            assert self._fair is not None
            if self._queues.get(address) or address in upstream:
                self._fair.advance_held(address, self._clock_of(address, upstream))
                if turn.suspended:
                    return
            else:
                self._held.remove(address)
                self._fair.release(address)
        self._core.advance(clock)

    def _clock_of(self, address: Address, upstream: Behind) -> Micros:
        if address in self._suspended:
            return self.behind.get(address, self._clock)
        queue = self._queues.get(address)
        return queue.first()[1].at if queue else upstream[address]

    async def _run(self, work: Callable[[Turn], object]) -> float:
        """Gives the seconds that it has spent."""
        turn = Turn(work, behind=bool(self._held))
        if not await turn.run(self._others_wait):
            assert self._fair is not None
            address = self._fair.serving
            account = self._accounts.pop(address, _Account())
            direct = [replace(it, events=events) for it, events in account.given[: account.direct]]
            self._queue(address).keep_given(direct)
            self._suspended[address] = turn, account.given
            self._isolation.suspend(address)
            self._fair.suspend(address)
        return turn.spent

    def _others_wait(self, seconds: float) -> bool:
        if seconds < SHORT_SHARE or self._fair is None:
            return False
        serving = self._fair.serving
        others = len(self._accounts.keys() | self._queues.keys() | {serving}) > 1
        urgent = others or bool(self._line) or self._feeder.has_input or seconds > LONG_SHARE
        return urgent and self._may_fall_behind(serving)

    async def _resume(self, address: Address) -> float:
        assert self._fair is not None
        turn, given = self._suspended[address]
        before = turn.spent
        self._fair.resume(address)
        if await turn.run(lambda seconds: seconds > SHORT_SHARE):
            del self._suspended[address]
            self._fair.complete(address)
            self._isolation.complete(address, given)
            self._accounts[address].given[:0] = given
            self.progressed = True
        else:
            self._fair.suspend(address)
        return turn.spent - before

    def _queue(self, address: Address) -> Queue:
        if address not in self._queues:
            self._queues[address] = Queue(self._codec)
            self._rota.setdefault(address[0], {})[address[1]] = None
        self._hold([address])
        return self._queues[address]

    def _hold(self, addresses: Iterable[Address]) -> None:
        for address in addresses:
            if self._fair is not None and address not in self._held:
                self._held.add(address)
                self._fair.hold(address)
