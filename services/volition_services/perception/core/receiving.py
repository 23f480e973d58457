"""Takes in a request's observations, at once or a slice at a time: its files, and its snapshots."""

from collections.abc import Sequence

from volition_contracts.names import Json
from volition_contracts.ring.intake import Observe, ReceiptRecord, Snapshot
from volition_services.perception.core import snapshots
from volition_services.perception.core.agent import IMPORTS, AgentEntry
from volition_services.perception.core.observing import take_item, take_items, take_numbers
from volition_services.perception.core.origins import of_item, of_retraction
from volition_services.perception.core.progress import FileProgress, Progress
from volition_services.perception.core.reception import Reception
from volition_services.perception.core.repeats import fingerprint
from volition_services.perception.core.state import RECEIPTS, Address, PerceptionState, plain
from volition_shared.base.pausing import pausing
from volition_shared.ingest.observations.payloads import ObservationError


def observe(state: PerceptionState, agent: AgentEntry, request: Observe) -> None:
    whole = request.digest or request.files or request.snapshots or request.unreadable
    if whole or request.receipt is not None or request.origins or request.only:
        progress = begin(state, agent, request, len(request.items))
        take_slice(state, agent, request, progress, request.items, request.origins)
        finish(state, agent, request, progress)
    else:
        observe_plainly(state, agent, request.items, request.stamp)


def observe_plainly(
    state: PerceptionState, agent: AgentEntry, items: list[Json], stamp: int
) -> None:
    """A request that is nothing but its items, as most are. Nobody reads its tally."""
    reception, quickly = None, state.programs.shortcuts
    for index, item in enumerate(pausing(items)):
        origin = of_item(stamp, index)
        if not (quickly and take_numbers(state, agent, item, origin)):
            reception = reception or Reception(state, agent.address)
            reception.item = origin
            take_item(state, agent, item, None, reception)
    if reception:
        reception.close()


def begin(state: PerceptionState, agent: AgentEntry, request: Observe, total: int) -> Progress:
    repeats = [it.source for it in request.snapshots if snapshots.is_repeat(agent, it)]
    sizes = [snapshots.count(agent, it.source) for it in request.snapshots]
    return Progress(request.batch or "", total, ReceiptRecord(state.now), repeats, sizes)


def take_slice(
    state: PerceptionState,
    agent: AgentEntry,
    request: Observe,
    progress: Progress,
    items: Sequence[Json],
    origins: Sequence[str] | None,
) -> None:
    """The request's next `items`, which may end one file and begin another."""
    files = request.files or [(progress.total, len(request.unreadable), request.digest or "")]
    start, end = progress.taken, progress.taken + len(items)
    for count, rows, digest in files[progress.files :]:
        past = progress.file_start + count
        if progress.taken == end < past:
            return
        own = slice(progress.taken - start, min(past, end) - start)
        begins, file = (
            progress.file is None,
            progress.file or FileProgress(ReceiptRecord(state.now)),
        )
        reception = Reception(state, agent.address, file, progress.budget)
        if begins and _is_repeat(state, agent, digest, items[own][:1], progress.repeats):
            file.tally.imported_before, file.tally.repeated = True, count
        elif begins:
            for origin, reason, text in pausing(request.unreadable[progress.rows :][:rows]):
                reception.reject([ObservationError("unreadable", reason)], text, origin)
        if not file.tally.imported_before:
            named = origins and origins[own]
            take_items(state, agent, request, reception, items[own], named, progress.taken)
        progress.taken, progress.file = min(past, end), file
        if past > end:
            reception.flush()
            return
        tally = reception.close()
        # A file of which nothing was taken may come again, once its mapping is mended.
        if digest and tally.accepted:
            state.touch(agent, IMPORTS, *agent.imports.add(fingerprint(digest), state.now))
        if request.files:
            progress.tally.files.append(plain(tally))
        else:
            progress.tally = tally
        progress.next_file(rows)


def finish(state: PerceptionState, agent: AgentEntry, request: Observe, progress: Progress) -> None:
    for snapshot, size in zip(request.snapshots, progress.sizes, strict=True):
        if snapshot.source not in progress.repeats:
            _remove_absent(state, agent, snapshot, size, request.stamp, progress.tally)
    if request.receipt is not None:
        state.log(RECEIPTS, agent.address, request.receipt, progress.tally)


def refuse(
    state: PerceptionState, address: Address, request: Observe, rejection: ObservationError
) -> ReceiptRecord:
    """Reject a whole request, item by item, so that each can be sent again."""
    reception, origins = Reception(state, address), request.origins or ()
    for origin, _, text in request.unreadable:
        reception.reject([rejection], text, origin)
    for index, item in enumerate(pausing(request.items)):
        reception.reject([rejection], item, origins[index] if index < len(origins) else None)
    tally = reception.close()
    if request.receipt is not None and not request.more:
        state.log(RECEIPTS, address, request.receipt, tally)
    return tally


def _is_repeat(
    state: PerceptionState, agent: AgentEntry, digest: str, first: Sequence[Json], lists: list[str]
) -> bool:
    """`lists` are the sources whose snapshot is the same as their last."""
    if any(isinstance(item, dict) and item.get("type") in lists for item in first):
        return True
    return bool(digest) and agent.imports.has(fingerprint(digest), state.now)


def _remove_absent(
    state: PerceptionState,
    agent: AgentEntry,
    snapshot: Snapshot,
    size: int,
    stamp: int,
    tally: ReceiptRecord,
) -> None:
    try:
        program = agent.mapper(state.programs).program
    except ObservationError:
        return  # The rows have been rejected for it.
    retractions, held = snapshots.settle(state, agent, program, snapshot, size)
    tally.removed += len(retractions)
    tally.warnings += [held] if held else []
    reception = Reception(state, agent.address)
    for subject, items in pausing(retractions.items()):
        for index, item in enumerate(items):
            reception.item = of_retraction(stamp, snapshot.source, subject, index)
            take_item(state, agent, item, snapshot.source, reception)
    reception.close()
