"""One request while it is taken in: its tally, and the bounds on what it may turn into."""

import json

from volition_contracts.limits import REQUEST_REJECTIONS
from volition_contracts.names import Json
from volition_contracts.ring.intake import ReceiptRecord
from volition_contracts.ring.records import DeadLetter
from volition_services.perception.core.progress import FileProgress
from volition_services.perception.core.state import Address, PerceptionState
from volition_shared.ingest.mapping.budget import SplitBudget
from volition_shared.ingest.mapping.mapper import Place
from volition_shared.ingest.observations.payloads import ObservationError, as_text

_MOST_PROBLEMS = 100
_BUNDLE_CHARACTERS = 128 * 1024


class Reception:
    """Past a number of rejections, the rest share one decision, and dead letters that are lists."""

    def __init__(
        self,
        state: PerceptionState,
        address: Address,
        progress: FileProgress | None = None,
        budget: SplitBudget | None = None,
    ) -> None:
        """With `progress` it goes on from an earlier slice, and keeps that up."""
        self.item = ""
        """The origin of the item in hand, for its moments."""
        self.only: list[Place] | None = None
        """Those of its parts that are due, if not all are."""
        self._progress = progress = progress or FileProgress(ReceiptRecord(state.now))
        self.faults, self.tally = progress.faults, progress.tally
        self.budget = budget or SplitBudget()
        self._state, self._address = state, address
        self._bundle: list[str] = []
        self._size = 0
        self._head: tuple[ObservationError, str | None] | None = None
        """Why the bundle's first member was rejected, and where it came from."""

    def reject(self, faults: list[ObservationError], payload: Json, origin: str | None) -> None:
        """One dead letter serves all of a payload's faults: a copy for each could be gigabytes."""
        tally, more = self.tally, len(faults) - 1
        room = REQUEST_REJECTIONS - tally.rejected
        tally.rejected += len(faults)
        if room <= 0:
            self._hold(faults[0], payload, origin)
            return
        reason = f"{faults[0]}; and {more:,} more" if more else str(faults[0])
        kept = self._state.dead_letter(self._address, reason, payload, origin)
        for fault in faults[:room]:
            self._announce(fault, kept)
        if len(faults) > room:
            self._progress.unannounced = kept.id

    def flush(self) -> None:
        if self._bundle:
            self._dead_letter()

    def close(self) -> ReceiptRecord:
        self.flush()
        if (first := self._progress.unannounced) is not None:
            more = self.tally.rejected - REQUEST_REJECTIONS
            summary = (
                f"Past the limit of {REQUEST_REJECTIONS:,} rejections in one request, {more:,} "
                f"more were rejected; they are kept in the dead letters from {first} on."
            )
            details = {"reason": "too_many", "count": more, "dead_letter": first}
            self._state.decide(self._address, "observation.rejected", summary, [], **details)
        return self.tally

    def _announce(self, fault: ObservationError, kept: DeadLetter) -> None:
        reason = as_text(str(fault))
        what = "A worker's result" if fault.code == "invalid_result" else "An observation"
        where = f" at {kept.origin}" if kept.origin else ""
        self._state.decide(
            self._address,
            "observation.rejected",
            f"{what}{where} was rejected: {reason}.",
            [],
            reason=fault.code,
            detail=reason,
            origin=kept.origin,
            dead_letter=kept.id,
        )
        if len(self.tally.problems) < _MOST_PROBLEMS:
            self.tally.problems.append({"id": kept.id, "origin": kept.origin, "reason": reason})

    def _hold(self, fault: ObservationError, payload: Json, origin: str | None) -> None:
        text = as_text(payload)
        if isinstance(payload, str | bytes) or text.startswith("("):
            text = json.dumps(text, ensure_ascii=False)
        if self._bundle and self._size + len(text) > _BUNDLE_CHARACTERS:
            self._dead_letter()
        self._head = self._head or (fault, origin)
        self._bundle.append(text)
        self._size += len(text) + 1

    def _dead_letter(self) -> None:
        assert self._head is not None
        fault, origin = self._head
        reason = f"a list of {len(self._bundle):,} that were rejected; the first because {fault}"
        letter = self._state.dead_letter(
            self._address, reason, f"[{','.join(self._bundle)}]", origin
        )
        self._progress.unannounced = self._progress.unannounced or letter.id
        self._bundle, self._size, self._head = [], 0, None
