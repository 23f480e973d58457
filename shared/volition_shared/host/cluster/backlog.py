"""The soft limit: how much each tenant may have waiting before its observations are refused."""

from collections import Counter, defaultdict, deque
from collections.abc import Collection, Mapping
from time import monotonic

from volition_contracts.names import Micros
from volition_shared.base.errors import OverloadedError
from volition_shared.host.journal.context import HostContext
from volition_shared.host.journal.entry import LanePosition, lacks
from volition_shared.host.journal.lanes import stage
from volition_shared.kernel.faults import Address
from volition_shared.kernel.mind.timers import NEVER
from volition_shared.store.protocol import StoreUnavailableError

_LOOK_EVERY = 0.25
_LOOK_ANYWAY = 5.0
_INTAKE_FACTOR = 20


class Backlog:
    """Counts what this process has let in until every service has checkpointed it."""

    def __init__(self, host: HostContext, limit: int) -> None:
        self._host = host
        self._limit = limit
        self._admitted: dict[Address, deque[tuple[Micros, int]]] = defaultdict(deque)
        """By agent, so that one that is held up counts only against itself."""
        self._by_agent: dict[str, Counter[str]] = defaultdict(Counter)
        self._by_tenant: Counter[str] = Counter()
        self._in_intake = 0
        self._looked = monotonic()

    async def admit(self, tenant: str, weights: Mapping[str, int]) -> None:
        """By agent. Raises `OverloadedError`; a request that starts below the limit may pass it."""
        refusal = self._refusal(tenant, weights)
        if monotonic() - self._looked > (_LOOK_EVERY if refusal else _LOOK_ANYWAY):
            await self._look()
            refusal = self._refusal(tenant, weights)
        if refusal:
            raise OverloadedError(refusal)
        for agent, weight in weights.items():
            if weight:
                self._admitted[tenant, agent].append((self._host.now(), weight))
                self._by_agent[tenant][agent] += weight
                self._by_tenant[tenant] += weight

    def _refusal(self, tenant: str, agents: Collection[str]) -> str | None:
        own = self._by_tenant[tenant]
        if own >= self._limit:
            # One agent's import does not shut out the tenant's other agents.
            [(heaviest, weight)] = self._by_agent[tenant].most_common(1)
            own -= 0 if heaviest in agents else weight
        if own >= self._limit:
            return (
                f"this tenant has {self._limit:,} or more observations waiting, which is the limit"
            )
        crowded = (
            self._by_tenant.total() >= 4 * self._limit
            or self._in_intake >= _INTAKE_FACTOR * self._limit
        )
        # In a crowd, whatever room is left is for the tenants that have used next to none.
        if crowded and own > self._limit // 100:
            return "the intake is past its limit for all tenants together"
        return None

    async def _look(self) -> None:
        host, self._looked = self._host, monotonic()
        layout, began = host.layout, host.now()
        try:
            cursors = {it: LanePosition.at(await host.store.checkpoint(it)) for it in layout.lanes}
        except StoreUnavailableError:
            return
        waiting = {it: await host.bus.waiting(cursors[it].position) for it in layout.readers}
        self._in_intake = max(waiting.values())
        taken = {it: cursors[it].clock if count else began for it, count in waiting.items()}
        settled = [taken[layout.reader(partition)] for partition in range(layout.partitions)]
        behind: dict[Address, Micros] = {}
        for lane, cursor in cursors.items():
            behind |= {it: min(at, behind.get(it, at)) for it, at in cursor.behind.items()}
            if stage(lane) and lacks(lane, layout.before(lane), cursors):
                settled[lane.partition] = min(settled[lane.partition], cursor.clock)
        for address, admitted in list(self._admitted.items()):
            until = min(settled[layout.partition_of(*address)], behind.get(address, NEVER))
            while admitted and admitted[0][0] < until:
                self._release(address, admitted.popleft()[1])

    def _release(self, address: Address, weight: int) -> None:
        tenant, agent = address
        self._by_tenant[tenant] -= weight
        self._by_agent[tenant][agent] -= weight
        if not self._admitted[address]:
            del self._admitted[address], self._by_agent[tenant][agent]
        if not self._by_tenant[tenant]:
            del self._by_tenant[tenant], self._by_agent[tenant]
