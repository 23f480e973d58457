"""When each source is polled, where its next poll starts, and how healthy it is.

A source has one job open at most. The answer's observations and its cursor count in one instant,
and only for the open job: so a poll that ran twice counts once, and one that was lost runs again.
"""

from dataclasses import asdict
from typing import TypedDict

from volition_contracts.definition.polls import PollSpec
from volition_contracts.names import Json, Micros
from volition_contracts.ring.events import Claim, Observed
from volition_contracts.ring.feedback import JobDone
from volition_contracts.ring.intake import Observe
from volition_services.perception.core import snapshots
from volition_services.perception.core.agent import COUNTS, CURSORS, POLLS, AgentEntry, Poll, digest
from volition_services.perception.core.receiving import observe
from volition_services.perception.core.state import PerceptionState
from volition_shared.base.clock import HOUR, MINUTE, SECOND, parse_span, to_iso
from volition_shared.ingest.mapping.claims import conform
from volition_shared.ingest.observations.payloads import ObservationError
from volition_shared.kernel.protocol import Job
from volition_shared.language.program.program import Program
from volition_shared.language.source_specs import snapshot_spec

JOB = "poll"
_LONGEST_BACKOFF = 15 * MINUTE
_JITTER = 0.1


class PollPayload(TypedDict):
    source: str
    poll: dict[str, Json]
    since: Micros
    cursor: dict[str, Json] | None
    held: bool
    """Its last snapshot removed nothing, so it must list its subjects even if none has changed."""
    deploy: dict[str, Json]


def plan(state: PerceptionState, agent: AgentEntry, program: Program) -> None:
    """After a deploy. A poll of the same place keeps its cursor, whatever else has changed."""
    before, agent.polls = agent.polls, {}
    for source, mappings in program.sources.items():
        for spec in (mapping.spec.poll for mapping in mappings if mapping.spec.poll):
            plain = spec.model_dump(mode="json")
            place = [plain[spec.kind].get(name) for name in spec.chosen.place]
            # A source that becomes a snapshot reads all its rows again, to learn what it has said.
            listing = ["snapshot"] if snapshot_spec(program.definition, source) else []
            key = digest(source, spec.kind, place, *listing)
            old = before.get(key)
            if old is not None and PollSpec.model_validate(old.spec) == spec:
                agent.polls[key] = old
                continue
            soon = min(SECOND, round(parse_span(spec.every).nominal * _JITTER))
            due = state.now + round(soon * _chance(agent, key))
            since, failures = (old.since, old.failures) if old else (state.now, 0)
            agent.polls[key] = Poll(source, plain, since, due, failures=failures)
            state.wake(agent, POLLS, key)
    for key in sorted(before.keys() - agent.polls.keys()):
        agent.cursors.pop(key, None)
        state.touch(agent, POLLS, key)
        state.touch(agent, CURSORS, key)


def start(state: PerceptionState, agent: AgentEntry, key: str) -> None:
    poll = agent.polls[key]
    agent.counts.jobs += 1
    poll.job = f"{JOB}-{digest(agent.tenant, agent.name, agent.deploy.life)}-{agent.counts.jobs}"
    poll.due, poll.started = None, state.now
    state.touch(agent, POLLS, key)
    state.touch(agent, COUNTS, "counts")
    state.output.jobs.append(job_of(agent, key))


def job_of(agent: AgentEntry, key: str) -> Job:
    poll = agent.polls[key]
    payload: PollPayload = {
        "source": poll.source,
        "poll": poll.spec,
        "since": poll.since,
        "cursor": agent.cursors.get(key),
        "held": snapshots.is_held(agent, poll.source) is not None,
        "deploy": asdict(agent.deploy),
    }
    return Job(poll.job or "", JOB, agent.tenant, agent.name, poll.started, dict(payload))


def is_poll(job: str) -> bool:
    return job.startswith(f"{JOB}-")


def is_open(agent: AgentEntry, job: str | None) -> bool:
    return _open(agent, job) is not None


def succeeded(state: PerceptionState, agent: AgentEntry, answer: Observe) -> None:
    if is_open(agent, answer.job):
        observe(state, agent, answer)
        conclude(state, agent, answer)


def conclude(state: PerceptionState, agent: AgentEntry, answer: Observe) -> None:
    """Once its observations are in. A `cursor` of `None` leaves the old one.

    Its `wake` asks for a poll sooner than usual, its `error` says why only a part was read, and its
    `received` is filled in with the time that the observations got.
    """
    key = _open(agent, answer.job)
    if key is None:
        return
    poll = agent.polls[key]
    wake = None
    if (cursor := answer.cursor) is not None:
        if isinstance(cursor, dict):
            wake = cursor.get("wake")
            cursor = cursor | {"received": state.now} if "received" in cursor else cursor
        agent.cursors[key] = cursor
        state.touch(agent, CURSORS, key)
    error = cursor.get("error") if isinstance(cursor := agent.cursors.get(key), dict) else None
    if error := error or snapshots.is_held(agent, poll.source):
        due = _back_off(state, agent, key, error)
    else:
        health: dict[str, Json] = {"healthy": True, "last_success": to_iso(state.now)}
        _tell(state, agent, poll, health | ({"error": None} if poll.failures else {}))
        poll.failures = 0
        due = _after(state, agent, key, _every(poll))
    poll.job, poll.due = None, min(due, max(wake, state.now)) if isinstance(wake, int) else due
    state.wake(agent, POLLS, key)


def failed(state: PerceptionState, agent: AgentEntry, answer: JobDone) -> None:
    key = _open(agent, answer.job)
    if key is None:
        return
    poll = agent.polls[key]
    due = _back_off(state, agent, key, answer.error or answer.outcome)
    poll.not_before = state.now + min(answer.retry_after or 0, 24 * HOUR)
    poll.job, poll.due = None, max(due, poll.not_before)
    state.wake(agent, POLLS, key)


def hasten(state: PerceptionState, agent: AgentEntry) -> None:
    """Those that have failed try again now, unless their server has asked for a pause."""
    for key, poll in sorted(agent.polls.items()):
        if poll.failures and poll.due is not None:
            poll.due = min(poll.due, max(state.now, poll.not_before))
            state.wake(agent, POLLS, key)


def _back_off(state: PerceptionState, agent: AgentEntry, key: str, error: str) -> Micros:
    """Counts a failure, and gives the time of the next poll."""
    poll = agent.polls[key]
    poll.failures += 1
    _tell(state, agent, poll, {"healthy": False, "error": error})
    every = _every(poll)
    backoff = min(min(every, MINUTE) << min(poll.failures, 30), max(every, _LONGEST_BACKOFF))
    return _after(state, agent, key, backoff)


def _open(agent: AgentEntry, job: str | None) -> str | None:
    return next((key for key, poll in agent.polls.items() if job and poll.job == job), None)


def _every(poll: Poll) -> Micros:
    return parse_span(poll.spec["every"]).nominal


def _after(state: PerceptionState, agent: AgentEntry, key: str, wait: Micros) -> Micros:
    return state.now + round(wait * (1 + _JITTER * (2 * _chance(agent, key) - 1)))


def _chance(agent: AgentEntry, key: str) -> float:
    """From 0 to 1, so that agents of one file do not all call at once."""
    drawn = digest(agent.deploy.seed, agent.tenant, agent.name, key, agent.counts.jobs)
    return int(drawn, 16) / 2**64


def _tell(state: PerceptionState, agent: AgentEntry, poll: Poll, health: dict[str, Json]) -> None:
    subject = f"source:{poll.source}"
    claims = [Claim(subject, predicate, value) for predicate, value in health.items()]
    try:
        mapper = agent.mapper(state.programs)
        conform(claims, mapper.program, mapper.locale)
    except ObservationError as rejection:
        if subject not in agent.counts.faults:
            agent.counts.faults.append(subject)
            summary = f"The health of source {poll.source} cannot be kept: {rejection}."
            state.decide(agent.address, "error", summary, [], reason=rejection.code)
        return
    facts = [{"subject": subject, "predicate": key, "value": it} for key, it in health.items()]
    cause = state.record(agent, "observation", {"source": JOB, "facts": facts}, counted=False)
    state.emit(agent, [Observed(cause, state.now, claims, subject=subject, source=JOB)])
