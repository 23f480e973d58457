"""From what a core says to the bytes that are committed and then sent."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from volition_contracts.decision import Decision, DecisionData
from volition_contracts.names import NAME_PATTERN, Micros
from volition_contracts.ring.frame import Frame, Idle, Moment
from volition_contracts.ring.intake import Letter
from volition_shared.bus import subjects
from volition_shared.bus.protocol import Message
from volition_shared.host.journal.commits import Commit
from volition_shared.host.journal.encoding import encode, encode_made
from volition_shared.host.journal.entry import Entry, LanePosition, Packet, SenderOffset, listed
from volition_shared.host.journal.lanes import Layout, label, partition_of, stage
from volition_shared.kernel.faults import Address
from volition_shared.kernel.protocol import RING, Changes, Output
from volition_shared.store.protocol import Lane
from volition_shared.telemetry import traces

_NAME = re.compile(NAME_PATTERN)
_KEPT_WHEN_CUT = ("goal", "activation", "plan", "intention", "action", "key", "priority")


@dataclass(slots=True)
class Fed:
    """What a step's input leaves to be passed on, besides the core's output."""

    wakes: dict[int, int] = field(default_factory=dict)
    """By partition, the furthest stage that asked for the clock."""
    traces: list[str] = field(default_factory=list)
    count: int = 0
    earliest: int = 0
    """The clock reading of its first input."""
    after: list[Commit] = field(default_factory=list)
    """Of the frames that it took before they were committed."""
    idle: Idle | None = None
    behind: dict[Address, Micros] = field(default_factory=dict)


def seal(
    lane: Lane,
    layout: Layout,
    cursor: LanePosition,
    fed: Fed,
    output: Output,
    changes: Changes,
    limit: int,
) -> Entry:
    """The next entry. It moves `cursor` past itself."""
    cursor.number += 1
    packets: dict[str, Packet] = {}
    frames: dict[str, Frame] = {}

    def number_for(receiver: str) -> int:
        cursor.sent[receiver] = cursor.sent.get(receiver, 0) + 1
        return cursor.sent[receiver]

    changed, cursor.behind = cursor.behind.keys() ^ fed.behind.keys(), fed.behind
    for partition, moments in _routed(lane, layout, fed, output.moments, changed).items():
        receiver, idle = label(Lane(RING[stage(lane) + 1], partition)), fed.idle
        if idle and not stage(lane):
            heard = cursor.heard.get(f"intention.{partition}", SenderOffset())
            idle = Idle(heard.number, idle.governed)
        frame: dict[str, Any] = {
            "version": 1,
            "number": number_for(receiver),
            "clock": cursor.clock,
            "moments": moments,
            "traces": fed.traces,
            "behind": [
                it for it in listed(fed.behind) if layout.partition_of(*it[:2]) == partition
            ],
            "idle": idle,
        }
        frames[receiver] = Frame.model_construct(**frame)
        wake = fed.wakes.get(partition, 0)
        packets[receiver] = Packet(frame["number"], cursor.number, wake, encode_made(frame))
    for receiver, letters in by_reader(layout, output.letters).items():
        trace = traces.fed_back(fed.traces)
        packets[receiver] = Packet(number_for(receiver), cursor.number, 0, encode(letters), trace)
    decisions = [_public(decision, limit) for decision in output.decisions]
    return Entry(cursor.number, cursor.dump(), changes, decisions, packets, frames)


def by_reader(layout: Layout, letters: list[Letter]) -> dict[str, list[Letter]]:
    routed: dict[str, list[Letter]] = defaultdict(list)
    for letter in letters:
        routed[label(layout.lane_of(RING[0], letter.tenant, letter.agent))].append(letter)
    return routed


def _routed(
    lane: Lane, layout: Layout, fed: Fed, moments: list[Moment], changed: set[Address]
) -> dict[int, list[Moment]]:
    """A frame with no moments is sent only as far as a service that asked for the clock, or to say
    that an agent has fallen behind or caught up."""
    routed: dict[int, list[Moment]] = defaultdict(list)
    if lane.service == RING[-1]:
        return routed
    if len(own := layout.partitions_of(lane)) > 1:
        partitions = layout.partitions
        for moment in moments:
            routed[partition_of(moment.tenant, moment.agent, partitions)].append(moment)
    elif moments:
        routed[own[0]] = moments
    woken = [partition for partition, wake in fed.wakes.items() if wake > stage(lane)]
    for partition in (*woken, *(layout.partition_of(*address) for address in changed)):
        routed.setdefault(partition, [])
    return routed


def _public(decision: Decision, limit: int) -> Message:
    tenant, agent = (
        name if _NAME.fullmatch(name) else "~" for name in (decision.tenant, decision.agent)
    )
    attempt = (decision.data.model_extra or {}).get("attempt")
    identity = decision.id if attempt is None else f"{decision.id}.{attempt}"
    if (decision.data.model_extra or {}).get("via") == "worker":
        # After a restore the request is made again and awaits a result, so it must not be dropped.
        identity += f".{decision.time.timestamp()}"
    payload = encode(decision)
    if len(payload) > limit:
        payload = encode(_cut(decision))
    return Message(
        f"{subjects.DECISION}.{tenant}.{agent}.{decision.type}",
        payload,
        {"Nats-Msg-Id": identity, "Content-Type": "application/cloudevents+json"},
    )


def _cut(decision: Decision) -> Decision:
    """What fits into one message. The store, and so the HTTP API, has the whole."""
    data = decision.data
    kept = {name: getattr(data, name) for name in _KEPT_WHEN_CUT}
    short = DecisionData.model_construct(
        summary=data.summary[:1000], because=data.because[:100], truncated=True, **kept
    )
    subject = decision.subject and decision.subject[:1000]
    return decision.model_copy(update={"data": short, "subject": subject})
