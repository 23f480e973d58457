"""Clearing the store of what has expired. The owner of perception.0 does it for all."""

import asyncio
import logging
import math
from collections.abc import Callable
from time import monotonic_ns

from volition_contracts.names import Micros
from volition_shared.base.clock import DAY, HOUR, SECOND, parse_span
from volition_shared.base.settings import Settings
from volition_shared.host.journal.context import HostContext
from volition_shared.store.protocol import StoreUnavailableError
from volition_shared.store.retention import retain

log = logging.getLogger(__name__)

FIRST_AFTER = 15.0
EVERY = 3600.0


class GuardedClock:
    """A clock that believes a leap ahead only once it has lasted a day, for what deletes by age."""

    def __init__(self, now: Callable[[], Micros]) -> None:
        self._now = now
        self._offset = now() - _steady()
        self._doubted: Micros | None = None

    def __call__(self) -> Micros:
        now, steady = self._now(), _steady()
        if now - steady > self._offset + HOUR:
            self._doubted = steady if self._doubted is None else self._doubted
            if steady - self._doubted < DAY:
                return steady + self._offset
        self._offset, self._doubted = now - steady, None
        return now


def _steady() -> Micros:
    return monotonic_ns() // 1000


async def keep_up(host: HostContext, settings: Settings, responsible: Callable[[], bool]) -> None:
    spans = settings.retention, settings.reading_retention
    shortest = min((parse_span(it).nominal / SECOND for it in spans if it), default=math.inf)
    pause, now = FIRST_AFTER, GuardedClock(host.now)
    while True:
        await asyncio.sleep(pause)
        pause = FIRST_AFTER
        if not responsible():
            continue
        try:
            await host.store.sweep(now())
            if any(spans):
                await retain(host.store, now(), *spans)
        except StoreUnavailableError:
            continue
        except Exception:
            log.exception("could not clear the store of what has expired")
        pause = min(EVERY, max(shortest / 4, FIRST_AFTER))
