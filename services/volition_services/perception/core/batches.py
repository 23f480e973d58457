"""A request too large for one message comes in parts, which wait here for the last.

It is then taken in a part at a time, with a commit between them, and is still one instant.
"""

from dataclasses import replace

from volition_contracts.ring.intake import Observe
from volition_contracts.ring.records import IMPORT, join_key, sortable
from volition_services.perception.core import polls, receiving
from volition_services.perception.core.agent import COUNTS, PARTS, AgentEntry, BatchPart
from volition_services.perception.core.progress import Progress
from volition_services.perception.core.state import PerceptionState
from volition_shared.base.clock import MINUTE
from volition_shared.ingest.observations.payloads import ObservationError

_PATIENCE = 10 * MINUTE
_INCOMPLETE = "it came in a request of several parts, and not all of them arrived"


def take(state: PerceptionState, agent: AgentEntry, part: Observe, *, sliced: bool) -> bool:
    """Gives whether the request's last part is to be given again, for the next slice."""
    batch = part.batch or ""
    if part.more:
        key = join_key(batch, sortable(part.part))
        agent.parts[key] = BatchPart.of(state.now + _PATIENCE, part)
        state.wake(agent, PARTS, key)
        return False
    earlier = [agent.parts[key] for key in _keys(agent, batch)]
    if [each.number for each in earlier] != list(range(part.part)):
        _refuse(state, agent, batch, [part])
        return False
    if part.job and not polls.is_open(agent, part.job):
        _release(state, agent, batch)
        return False
    request = replace(part, unreadable=_unreadable([*earlier, part]))
    progress = agent.progress
    if progress is None or progress.batch != batch:
        total = sum(each.count for each in earlier) + len(part.items)
        progress = agent.progress = receiving.begin(state, agent, request, total)
    state.touch(agent, COUNTS, IMPORT)
    state.strays = progress.strays
    while progress.parts < len(earlier):
        _take_part(state, agent, request, progress, earlier[progress.parts].read())
        if sliced:
            progress.strays, progress.open = state.strays, state.leave_open(agent) or progress.open
            return True
    _take_part(state, agent, request, progress, part)
    receiving.finish(state, agent, request, progress)
    if part.job:
        polls.conclude(state, agent, request)
    _release(state, agent, batch)
    return False


def expire(state: PerceptionState, agent: AgentEntry, key: str) -> None:
    _refuse(state, agent, key.rpartition(join_key("", ""))[0], [])


def _take_part(
    state: PerceptionState, agent: AgentEntry, request: Observe, progress: Progress, part: Observe
) -> None:
    receiving.take_slice(state, agent, request, progress, part.items, part.origins)
    progress.parts += 1


def _refuse(state: PerceptionState, agent: AgentEntry, batch: str, last: list[Observe]) -> None:
    """All that has not been taken in."""
    done = agent.progress.parts if agent.progress and agent.progress.batch == batch else 0
    parts = [agent.parts[key].read() for key in _keys(agent, batch)[done:]] + last
    named = all(each.origins is not None for each in parts)
    request = Observe(
        [item for each in parts for item in each.items],
        [origin for each in parts for origin in each.origins or ()] if named else None,
        _unreadable([*parts]),
        receipt=last[0].receipt if last else None,
    )
    receiving.refuse(state, agent.address, request, ObservationError("incomplete", _INCOMPLETE))
    _release(state, agent, batch)


def _keys(agent: AgentEntry, batch: str) -> list[str]:
    prefix = join_key(batch, "")
    return sorted(key for key in agent.parts if key.startswith(prefix))


def _release(state: PerceptionState, agent: AgentEntry, batch: str) -> None:
    for key in _keys(agent, batch):
        del agent.parts[key]
        state.touch(agent, PARTS, key)
    if (progress := agent.progress) and progress.batch == batch:
        agent.progress = None
        state.touch(agent, COUNTS, IMPORT)
        if progress.open:
            state.close_instant(agent)


def _unreadable(parts: list[BatchPart | Observe]) -> list[tuple[str, str, str]]:
    """A sender may repeat them in every part."""
    rows = ((origin, reason, text) for each in parts for origin, reason, text in each.unreadable)
    return list(dict.fromkeys(rows))
