"""What a host needs to run a service, and what it lends to slow work and to the gateway."""

from collections.abc import Awaitable, Callable, Hashable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import Any, Generic, Protocol, TypeAlias, TypeVar

from volition_contracts.names import Json, Micros
from volition_contracts.ring.intake import Body, Letter
from volition_shared.base.settings import Settings
from volition_shared.kernel.protocol import Core, Job, Question, ServiceName
from volition_shared.language.program.cache import Programs
from volition_shared.service.callables import Callables
from volition_shared.store.protocol import Store

CoreT = TypeVar("CoreT", bound=Core, covariant=True)


class Port(Protocol):
    """The way into a running system."""

    async def submit(self, letters: Sequence[Letter]) -> None:
        """Return once the intake has stored them, in order. A large `Observe` goes in parts.

        Raises `UnavailableError`, or `OverloadedError` for observations past the soft limit.
        """

    async def check_room(self, tenant: str, agent: str) -> None:
        """Raises `OverloadedError` if `submit` would now refuse observations for this agent."""

    async def ask(self, service: ServiceName, question: Question) -> Json:
        """Raises `UnanswerableError` or `UnavailableError`."""

    async def trails(
        self, service: ServiceName, tenant: str, agent: str | None, collections: Sequence[str]
    ) -> bool:
        """Whether the service has decided more than these documents show yet."""

    async def faults(self) -> list[str]:
        """Why this process is not ready; empty when it is."""


@dataclass(frozen=True, slots=True)
class JobContext:
    settings: Settings
    store: Store
    programs: Programs
    port: Port
    now: Callable[[], Micros]
    cache: dict[Hashable, Any] = field(default_factory=dict, compare=False, repr=False)
    """What jobs keep in this process for later ones. To lose it costs only work."""
    callables: Callables | None = None
    """Only in a `volition.Runtime`."""


Runner: TypeAlias = Callable[[Job], Awaitable[Body]]
"""Does one job within a timeout of its own, and gives what the host then sends to the intake.

The same job may start again after a restart, or on two replicas at once. A runner that raises
`StoreUnavailableError` or `UnavailableError` is called again later.
"""


@dataclass(frozen=True, slots=True)
class JobRunners:
    runners: Mapping[str, Runner] = field(default_factory=dict)
    """By `Job.kind`."""
    answers: Mapping[str, Callable[[Question], Awaitable[Json]]] = field(default_factory=dict)
    """By `Question.topic`, for questions that need I/O. The core answers the others."""
    faults: Callable[[], list[str]] = list
    """Why it is not ready. Each reads on from the service's name: "cannot use Qdrant"."""
    limits: Mapping[str, int] = field(default_factory=dict)
    """By `Job.kind`, how many of one tenant's jobs run at once, where the default does not suit."""
    erase: Callable[[str, str], Awaitable[None]] | None = None
    """Deletes what its runners have stored for an agent of a tenant, when it hears of the removal.

    Perception erases everything, but a service that lags may store more afterwards. By then the
    name may be a new agent's in other services, so each must touch only what is its own.
    """


@dataclass(frozen=True, slots=True)
class Service(Generic[CoreT]):
    """Each service's `app.py` has one, as `SERVICE`."""

    name: ServiceName
    core: Callable[[Programs], CoreT]
    job_runners: Callable[[JobContext], AbstractAsyncContextManager[JobRunners]] | None = None
