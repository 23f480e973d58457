"""What a lane keeps for an agent that has faulted, and its stored form.

An entry of `<service>_backlog` waits for its turn. One of `<service>_set_aside` has had it, and
is listed among the dead letters.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, Self

from pydantic import TypeAdapter

from volition_contracts.names import Json, Micros
from volition_contracts.ring.frame import Moment
from volition_contracts.ring.intake import Letter, Published
from volition_shared.host.journal.encoding import decode_as, encode
from volition_shared.host.recovery import precedence
from volition_shared.host.recovery.precedence import Topic
from volition_shared.kernel.faults import Address, quoted
from volition_shared.kernel.mind.timers import TimerKey
from volition_shared.kernel.protocol import RING

_MOMENT = TypeAdapter(Moment)
_LETTER = TypeAdapter(Letter)


@dataclass(slots=True)
class Pending:
    """An input, or timers, that a service has not taken in."""

    service: str
    number: int
    """Orders an agent's entries."""
    moment: Moment
    """In perception, its one event is what the intake held."""
    timers: list[TimerKey] = field(default_factory=list)
    reason: str = ""
    automatic: bool = True
    """Whether it is tried again without a person asking."""
    waiting: bool = False
    """It did not fail, but must not overtake one that did."""

    @property
    def id(self) -> str:
        return f"dl-{self.number:016d}-{self.service}"

    @property
    def at(self) -> Micros:
        return self.moment.at

    def document(self) -> dict[str, Json]:
        doc = {
            "id": self.id,
            "at": self.at,
            "number": self.number,
            "input": stored_input(self.service, self.moment),
            "timers": [list(key) for key in self.timers],
            "automatic": self.automatic,
            "waiting": self.waiting,
        }
        if self.reason:
            payload = quoted(self.timers or self.moment.events)
            doc |= {"reason": self.reason, "origin": self.service, "payload": payload}
        return doc

    @classmethod
    def of(cls, service: str, address: Address, doc: dict[str, Json]) -> Self:
        """Raises `ValueError`."""
        moment = read_input(doc["input"], address, doc["at"])
        timers = [tuple(key) for key in doc["timers"]]
        flags = doc["automatic"], doc["waiting"]
        return cls(service, doc["number"], moment, timers, doc.get("reason", ""), *flags)


def stored_input(service: str, moment: Moment) -> list[Json]:
    """As text, because it is not yet known to be anything that a store can hold."""
    if service != RING[0] or not moment.events:
        return ["moment", encode(moment).decode()]
    body: Any = moment.events[0]
    if isinstance(body, Published):
        return [body.channel, body.payload.decode("latin-1"), body.stamp]
    return ["letter", encode(Letter(moment.tenant, moment.agent, body)).decode()]


def read_input(stored: list[Json], address: Address, at: Micros) -> Moment:
    """Raises `ValueError`."""
    form, text, *stamp = stored
    if form == "moment":
        return decode_as(_MOMENT, text.encode())
    body: Any = (
        decode_as(_LETTER, text.encode()).body
        if form == "letter"
        else Published(form, text.encode("latin-1"), *stamp)
    )
    return Moment(*address, at, [body])


class SetAside:
    """One agent's entries that are to be tried again, indexed by what their events are about."""

    def __init__(self) -> None:
        self.entries: dict[int, Pending] = {}
        self._about: dict[Topic, set[int]] = defaultdict(set)

    def add(self, entry: Pending) -> None:
        self.entries[entry.number] = entry
        for event in entry.moment.events:
            for topic in precedence.topics(event):
                self._about[topic].add(entry.number)

    def remove(self, entry: Pending) -> None:
        self.entries.pop(entry.number, None)
        for event in entry.moment.events:
            for topic in precedence.topics(event):
                self._about[topic].discard(entry.number)
                if not self._about[topic]:
                    del self._about[topic]

    def earlier(self, entry: Pending, topics: set[Topic]) -> list[Pending]:
        """Those before `entry` that are about any of these topics, oldest first."""
        numbers = {number for topic in topics for number in self._about.get(topic, ())}
        return [self.entries[number] for number in sorted(numbers) if number < entry.number]

    def timers(self) -> dict[TimerKey, Micros]:
        """Each timer that is set aside, and when it last failed."""
        ordered = sorted(self.entries.values(), key=lambda entry: entry.at)
        return {key: entry.at for entry in ordered for key in entry.timers}
