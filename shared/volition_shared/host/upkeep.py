"""Clearing the store of what has expired. The replica that runs perception does it for all."""

import asyncio
import logging
from collections.abc import Callable

from volition_shared.host.site import Site
from volition_shared.retention import retain
from volition_shared.store.protocol import StoreUnavailableError

log = logging.getLogger(__name__)

FIRST_AFTER = 15.0
EVERY = 3600.0


async def keep_up(site: Site, retention: str | None, responsible: Callable[[], bool]) -> None:
    pause = FIRST_AFTER
    while True:
        await asyncio.sleep(pause)
        pause = FIRST_AFTER
        if not responsible():
            continue
        try:
            await site.store.sweep(site.now())
            if retention:
                await retain(site.store, site.now(), retention)
        except StoreUnavailableError:
            continue
        except Exception:
            log.exception("could not clear the store of what has expired")
        pause = EVERY
