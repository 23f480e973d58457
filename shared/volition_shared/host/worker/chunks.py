"""Letters as messages of the intake: in parts when one message cannot hold them."""

import secrets
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from volition_contracts.names import Micros
from volition_contracts.ring.intake import Letter, Observe
from volition_contracts.ring.records.audit import WHOLE_TENANT
from volition_shared.base.clock import MINUTE
from volition_shared.bus import subjects
from volition_shared.bus.protocol import Message, Position, Stored
from volition_shared.host.journal.encoding import encode

_HEADER = "Volition-Part"
_ABANDONED_AFTER = 5 * MINUTE
_ITEMS = 1000


def wrap(letter: Letter, limit: int, *, spread: bool = False) -> Iterator[Message]:
    """With `spread`, only its agent's reader gets it. What is for a whole tenant goes to all."""
    body = letter.body
    overheard = isinstance(body, Observe) and body.job is None
    subject = f"{subjects.OBSERVE if overheard else subjects.LETTER}.{letter.tenant}"
    if spread and letter.agent != WHOLE_TENANT:
        subject += f".{letter.agent}"
    for payload in _encoded(letter, limit):
        if len(payload) <= limit:
            yield Message(subject, payload)
            continue
        name, starts = secrets.token_hex(8), range(0, len(payload), limit)
        for index, start in enumerate(starts):
            headers = {_HEADER: f"{name} {index} {len(starts)}"}
            yield Message(subject, payload[start : start + limit], headers)


def _encoded(letter: Letter, limit: int) -> Iterator[bytes]:
    """A large `Observe` becomes several, which perception keeps until it has the last."""
    body = letter.body
    if not isinstance(body, Observe) or len(body.items) < 2:
        yield encode(letter)
        return
    sample = body.items[:_ITEMS]
    whole = encode(letter if len(body.items) <= _ITEMS else sample)
    if len(whole) <= limit and len(body.items) <= _ITEMS:
        yield whole
        return
    batch = body.batch or secrets.token_hex(12)
    each = max(1, min(_ITEMS, len(sample) * limit // (2 * len(whole))))
    for part, start in enumerate(range(0, len(body.items), each), body.part):
        last = start + each >= len(body.items)
        piece = replace(
            body,
            items=body.items[start : start + each],
            origins=body.origins and body.origins[start : start + each],
            batch=batch,
            part=part,
            more=body.more or not last,
            unreadable=body.unreadable if last else [],
            cursor=body.cursor if last else None,
            snapshots=body.snapshots if last else [],
            files=body.files if last else [],
        )
        yield encode(replace(letter, body=piece))


@dataclass(slots=True)
class _Chunks:
    before: Position | None
    began: Micros
    parts: list[bytes] = field(default_factory=list)


class ChunkAssembler:
    """The letters of which only some parts have come. The intake keeps those parts meanwhile."""

    def __init__(self) -> None:
        self._open: dict[str, _Chunks] = {}

    def unwrap(self, stored: Stored, before: Position | None) -> bytes | None:
        """A letter's whole text, if this message is its last part."""
        if not stored.headers or _HEADER not in stored.headers:
            return stored.payload
        name, index, count = stored.headers[_HEADER].split()
        if index == "0":
            self._open[name] = _Chunks(before, stored.time)
        chunks = self._open.get(name)
        if not chunks or len(chunks.parts) != int(index):
            return None
        chunks.parts.append(stored.payload)
        return b"".join(self._open.pop(name).parts) if len(chunks.parts) == int(count) else None

    def resume(self, position: Position) -> Position | None:
        """Where a successor must start, to find the parts that have come."""
        oldest = position.nanos // 1000 - _ABANDONED_AFTER
        self._open = {name: chunks for name, chunks in self._open.items() if chunks.began > oldest}
        return next((chunks.before for chunks in self._open.values()), position)
