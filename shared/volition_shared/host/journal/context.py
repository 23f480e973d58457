"""What all the lanes of one process share."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import TypeVar

from volition_contracts.names import Micros
from volition_shared.base.encryption import Cipher
from volition_shared.base.errors import UnavailableError
from volition_shared.base.retry import keep_trying
from volition_shared.bus.protocol import Bus
from volition_shared.host.journal.activity import Activity
from volition_shared.host.journal.commits import Commits
from volition_shared.host.journal.entry import Neighbour
from volition_shared.host.journal.fault_points import Reach, carry_on
from volition_shared.host.journal.lanes import Layout
from volition_shared.language.program.cache import Programs
from volition_shared.service.rewinding import Rewinder
from volition_shared.store.protocol import Store, StoreUnavailableError

log = logging.getLogger(__name__)

T = TypeVar("T")
OUTAGES = (UnavailableError, StoreUnavailableError)


@dataclass(frozen=True, slots=True)
class HostContext:
    store: Store
    bus: Bus
    layout: Layout
    now: Callable[[], Micros]
    commits: Commits
    reach: Reach = carry_on
    cipher: Cipher = field(default_factory=Cipher)
    activity: Activity = field(default_factory=Activity)
    neighbours: dict[str, Neighbour] = field(default_factory=dict)
    """By label, the lanes of this process that take frames."""
    clocks: dict[str, Micros] = field(default_factory=dict)
    """By label, the time that each lane of this process has reached."""
    programs: Programs = field(default_factory=Programs)
    rewinders: Callable[[str], Rewinder] | None = None
    """Finds a service's, by its name."""


async def retry(attempt: Callable[[], Awaitable[T]], what: str) -> T:
    """Repeat something that is safe to repeat, for as long as an outage lasts."""
    try:
        # Nearly every first attempt succeeds, and so spares each commit the cost of tenacity.
        return await attempt()
    except OUTAGES as error:
        log.warning("cannot %s, and will keep trying: %s", what, error)
    await asyncio.sleep(0.05)
    return await keep_trying(attempt, lambda error: isinstance(error, OUTAGES), pauses=(0.1, 1))
