"""Trimming the intake, below what every reader has handled and every service has caught up with."""

from operator import attrgetter

from volition_shared.base.clock import MINUTE
from volition_shared.bus import subjects
from volition_shared.bus.protocol import Message, Position
from volition_shared.host.journal.context import HostContext
from volition_shared.host.journal.entry import LanePosition
from volition_shared.kernel.protocol import RING

_MOST_LAG = 1_000
"""A reader that has had no message for so many, or for a minute, is sent one."""


async def trim_intake(host: HostContext, own: Position) -> None:
    """For one of perception's lanes, whose checkpoint has reached `own`."""
    store, layout = host.store, host.layout
    readers = layout.readers if layout.spread else []
    places = [LanePosition.at(await store.checkpoint(lane)).resume for lane in readers]
    least = min(filter(None, [own, *places]), key=attrgetter("order"))
    lags = own.sequence - least.sequence > _MOST_LAG or own.nanos - least.nanos > MINUTE * 1000
    if lags or not all(places):
        await host.bus.store([Message(subjects.PROBE, b"")])
    if all(places):
        # While a flood is deferred it goes on counting against its sender's share of the intake.
        lasts = [LanePosition.at(await store.checkpoint(it)) for it in layout.lanes_of(RING[-1])]
        await host.bus.trim(
            least, min((at for it in lasts for at in it.behind.values()), default=None)
        )
