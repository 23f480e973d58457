"""What a lane's two kinds of input have in common: the intake for perception, and frames."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass, field

from volition_contracts.ring.frame import Moment
from volition_shared.host.fairness.queue import Codec
from volition_shared.host.fairness.scheduler import Input, Scheduler
from volition_shared.host.journal.context import HostContext
from volition_shared.host.journal.entry import LanePosition
from volition_shared.host.journal.lanes import label, stage
from volition_shared.host.recovery.isolation import Isolation
from volition_shared.host.worker.outputs import Fed
from volition_shared.host.worker.quarantine import Quarantine
from volition_shared.kernel.faults import Address
from volition_shared.kernel.protocol import RING, Output
from volition_shared.store.protocol import Lane

_AHEAD = 2_000
"""Deferred input waits here while the next lane, in this process, has so much of its agent's."""


@dataclass(slots=True)
class Taken:
    """One step's worth of input."""

    fed: Fed = field(default_factory=Fed)
    inputs: list[Input] = field(default_factory=list)
    held: set[Address] = field(default_factory=set)
    """The agents that any of its frames says are behind."""


class Receiver(ABC):
    def __init__(
        self, host: HostContext, lane: Lane, isolation: Isolation, quarantine: Quarantine
    ) -> None:
        self._host = host
        self._lane = lane
        self._isolation = isolation
        self._quarantine = quarantine
        codec = Codec(self._encode, self._decode)
        self.scheduler = Scheduler(isolation, self, codec, shortcuts=host.programs.shortcuts)

    @abstractmethod
    async def wait(self) -> None:
        """Until there may be input. It is safe to cancel."""

    @abstractmethod
    async def poll(self) -> None:
        """In place of `wait`, for a lane that has other work."""

    @property
    @abstractmethod
    def has_input(self) -> bool: ...

    @abstractmethod
    async def take(self, cursor: LanePosition) -> Taken | None:
        """What waits, up to a step's worth. It moves the cursor past that."""

    @abstractmethod
    def give(self, key: Hashable, moment: Moment) -> bool | None: ...

    @abstractmethod
    def finish(self, cursor: LanePosition, fed: Fed) -> None:
        """The core has had the step's input, and has handed nothing over yet."""

    @abstractmethod
    def keep_own(self, cursor: LanePosition, output: Output) -> None:
        """Take out the letters that need not go through the intake."""

    @abstractmethod
    def _encode(self, moments: list[Moment]) -> bytes: ...

    @abstractmethod
    def _decode(self, text: bytes) -> list[Moment]: ...

    def has_room(self, address: Address) -> bool:
        if self._lane.service == RING[-1]:
            return True
        after = self._host.layout.lane_of(RING[stage(self._lane) + 1], *address)
        neighbour = self._host.neighbours.get(label(after))
        return neighbour is None or neighbour.waiting(address) < _AHEAD
