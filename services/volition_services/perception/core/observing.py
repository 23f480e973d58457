"""Takes observations in: checks them, skips repeats, maps them, and rejects what it must."""

from collections.abc import Sequence

from volition_contracts.names import Json
from volition_contracts.ring.events import Observed
from volition_contracts.ring.intake import Observe
from volition_services.perception.core import snapshots
from volition_services.perception.core.agent import IDS, AgentEntry
from volition_services.perception.core.extraction import tasks
from volition_services.perception.core.origins import of_item, of_mapped, of_named
from volition_services.perception.core.reception import Reception
from volition_services.perception.core.repeats import fingerprint
from volition_services.perception.core.state import PerceptionState
from volition_shared.base.pausing import pausing
from volition_shared.ingest.mapping.claims import conform
from volition_shared.ingest.mapping.mapper import Mapped, Mapper
from volition_shared.ingest.observations.envelope import read_checked
from volition_shared.ingest.observations.numbers import plain_numbers
from volition_shared.ingest.observations.payloads import ObservationError, as_text, checked, parse
from volition_shared.kernel.faults import AgentFault
from volition_shared.language.expressions.scope import Scope

_TEXT = (str, bytes)


def take_items(
    state: PerceptionState,
    agent: AgentEntry,
    request: Observe,
    reception: Reception,
    items: Sequence[Json],
    origins: Sequence[str] | None,
    first: int,
) -> None:
    """Some of the request's, from its item number `first` on."""
    stamp, only = request.stamp, request.only
    for index, item in enumerate(pausing(items)):
        reception.item = of_item(stamp, first + index)
        if only:
            reception.only = only.get(first + index)
        origin = origins[index] if origins and index < len(origins) else None
        take_item(state, agent, item, origin, reception)


def take_numbers(state: PerceptionState, agent: AgentEntry, item: Json, origin: str) -> bool:
    """The short way, for an observation that needs nothing converted. Gives whether it is one."""
    try:
        item = parse(item) if type(item) is bytes and item[:9] == b'{"facts":' else item
    except ObservationError:
        return False
    if (program := agent.program) is None or (claims := plain_numbers(item)) is None:
        return False
    for claim in claims:
        if (claim.subject.partition(":")[0], claim.predicate) in program.not_plain_numbers:
            return False
    observed = Observed(state.record(agent, "observation", item), state.now, claims)
    state.emit(agent, [observed], origin)
    return True


def take_item(
    state: PerceptionState,
    agent: AgentEntry,
    item: Json,
    origin: str | None,
    reception: Reception,
    again: bool = False,
) -> None:
    """A fault of ours while the item is only being read costs no other item of its request."""
    tally, unchanged = reception.tally, True
    try:
        mapper = agent.mapper(state.programs)
        body = checked(parse(item) if isinstance(item, _TEXT) else item)
        sent = read_checked(body, state.now, mapper.program.zone, mapper.locales)
        key = None if sent.id is None else fingerprint(f"{len(sent.source)} {sent.source}{sent.id}")
        if key and reception.only is not None:
            key = fingerprint(f"{key} {reception.only}")
        if key and agent.ids.has(key, state.now):
            tally.repeated += 1
            return
        if key:
            reception.item = of_named(agent.ids, key, body)
        if sent.type is None:
            conform(sent.facts, mapper.program, mapper.locale)
            unchanged = False
            sent.cause = state.record(agent, "observation", body)
            state.emit(agent, [sent], reception.item)
            tally.accepted += 1
        else:
            scope = Scope(state.now, agent.params, {})
            try:
                tabular = bool(body.get("tabular"))
                made = mapper.map(
                    sent, scope, reception.budget, tabular=tabular, only=reception.only
                )
            finally:
                if scope.faults:
                    unchanged = False
                    _report_faults(state, agent, scope)
            unchanged = False
            if len(made) > 1:
                # The record of each item repeats all that is around the data.
                reception.budget.spend(len(made) * len(as_text(body | {"data": None})))
            if not made:
                # No mapping wants it, but another definition might, in a replay.
                state.record(agent, "observation", body, counted=False)
                tally.accepted += 1
            if faults := _accept(state, agent, mapper, sent, made, key, body, reception):
                reception.reject(faults, body, origin)
                return
        if key:
            state.touch(agent, IDS, *agent.ids.add(key, state.now))
    except ObservationError as rejection:
        reception.reject([rejection], item, origin)
    except Exception as error:
        if not unchanged:
            raise
        fault = AgentFault("perception", agent.address, state.now, error)
        if again:
            reception.reject([ObservationError("internal", f"the {fault}")], item, origin)
            return
        if fault.place not in reception.faults:
            reception.faults.append(fault.place)
            state.report(fault, "An observation is read again, and is a dead letter if that fails")
        take_item(state, agent, item, origin, reception, again=True)


def _accept(
    state: PerceptionState,
    agent: AgentEntry,
    mapper: Mapper,
    sent: Observed,
    made: list[Mapped],
    key: str | None,
    body: dict[str, Json],
    reception: Reception,
) -> list[ObservationError]:
    """Gives the faults. With none the id is used up; else the items taken are remembered."""
    tally = reception.tally
    faults = [mapped.rejection for mapped in made if mapped.rejection]
    earlier, listing = tally.accepted, sent.type if sent.type in mapper.snapshots else None
    for mapped in made:
        place = key and fingerprint(f"{key} {mapped.index} {mapped.split}")
        # Two sources may both number their rows from 1.
        named = mapped.id and fingerprint(repr((sent.source, sent.type, mapped.split, mapped.id)))
        if mapped.rejection:
            continue
        seen = any(mark and agent.ids.has(mark, state.now) for mark in (named, place))
        if seen and (listing is None or snapshots.is_listed(agent, listing, mapped.events)):
            tally.repeated += 1
            continue
        if listing is not None:
            snapshots.note(state, agent, mapper.program, listing, mapped.events)
        name = of_mapped(agent.ids, named or place, reception.item, mapped)
        _pass_on(state, agent, mapped, body, name, sequel=tally.accepted > earlier)
        tally.accepted += 1
        if remembered := named or (place if faults else None):
            state.touch(agent, IDS, *agent.ids.add(remembered, state.now))
    return faults


def _pass_on(
    state: PerceptionState,
    agent: AgentEntry,
    mapped: Mapped,
    body: dict[str, Json],
    name: str,
    sequel: bool,
) -> None:
    changed = {"data": mapped.events[0].data} if mapped.split else {}
    if mapped.id is not None:
        changed["id"] = mapped.id
    sent = {key: body.get(key) for key in changed} if changed and not sequel else None
    cause = state.record(agent, "observation", body | changed, sent=sent, sequel=sequel)
    for event in mapped.events:
        event.cause = cause
    state.emit(agent, [*mapped.events], name)
    if mapped.to_extract:
        tasks.start(state, agent, mapped)


def _report_faults(state: PerceptionState, agent: AgentEntry, scope: Scope) -> None:
    for where, message in scope.faults or ():
        if where not in agent.counts.faults:
            agent.counts.faults.append(where)
            summary = f"In {where}, {message}; it counts as unknown."
            state.decide(agent.address, "error", summary, [], reason="expression", where=where)
