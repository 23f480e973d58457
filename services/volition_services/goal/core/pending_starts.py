"""Goals that start `on` an observation or a decision, or by `cron`. Each waits its turn."""

from collections import deque

from volition_contracts.names import Json
from volition_contracts.ring.events import Observed, Scheduled, Trail
from volition_contracts.ring.feedback import OwnDecision
from volition_contracts.ring.records import sortable
from volition_services.goal.core import instances
from volition_services.goal.core.conditions import is_dropped
from volition_services.goal.core.own_decisions import marks_for
from volition_services.goal.core.state import GoalState, PendingStart
from volition_shared.base.pausing import pausing
from volition_shared.kernel.mind import Stored, load
from volition_shared.kernel.mind.observations import as_event
from volition_shared.language.expressions.values import kind_of
from volition_shared.language.program.goals import Goal

PENDING_STARTS = "goal_occasions"
START = "occasion"
"""The word of their timers. Those due together fire in order, so its spelling counts."""


def observe(state: GoalState, observed: Observed) -> None:
    for goal in state.program.started_on.get(observed.type or "", ()):
        named = [observed.subject] if observed.subject else [f.subject for f in observed.facts]
        for subject in _subjects(goal, named):
            _offer(state, goal, subject, observed.cause, as_event(observed))


def hear_decision(state: GoalState, own: OwnDecision) -> None:
    program, event = state.program, own.event
    if event["type"] not in program.own_decisions:
        return
    for goal in program.started_on[event["type"]]:
        if (marks := marks_for(goal, event["data"].get("activation"))) is not None:
            for subject in _subjects(goal, [event.get("subject", "")]):
                _offer(state, goal, subject, event["id"], event, marks, own.trail)


def schedule(state: GoalState, scheduled: Scheduled) -> None:
    """A schedule that finds its goal live, or already waiting, is not owed another run."""
    goal = state.program.goals[scheduled.goal]
    each = goal.spec.each
    for subject in pausing(sorted(state.belief_base.entities.get(each, ()))) if each else (None,):
        busy = (
            state.instances.own(goal.name, subject) or (goal.name, subject) in state.pending_starts
        )
        if not busy:
            _offer(state, goal, subject, scheduled.cause, None)


def serve(state: GoalState, name: str, subject: str | None) -> None:
    """Start the next in line, if nothing stands in its way."""
    queue = state.pending_starts.get((name, subject))
    if queue is None or state.head.paused or state.instances.own(name, subject) is not None:
        return
    cools_until = state.activation_states.cools_until(name, subject)
    state.timers.set((START, name, subject or ""), cools_until)
    goal = state.program.goals[name]
    while queue and cools_until is None:
        start = queue.popleft()
        state.save(PENDING_STARTS, sortable(start.number), None)
        scope = state.scope(subject, {"args": {}, "event": start.event})
        if not is_dropped(goal, scope):
            if goal.when is not None:
                goal.when.truth(scope)  # Only to name the beliefs that it reads.
            instances.create(
                state,
                goal,
                subject,
                *state.grounds(scope, start.cause),
                marks=start.marks,
                event=start.event,
                trail=start.trail,
                origin=start.origin,
            )
            break
    if not queue:
        state.pending_starts.pop((name, subject), None)


def forget(state: GoalState, name: str, subject: str | None) -> None:
    for start in state.pending_starts.pop((name, subject), ()):
        state.save(PENDING_STARTS, sortable(start.number), None)
    state.timers.set((START, name, subject or ""), None)


def rename(state: GoalState) -> None:
    for name, subject in [key for key in state.pending_starts if key[0] in state.renames.goals]:
        key = state.renames.goal(name), subject
        both = [*state.pending_starts[name, subject], *state.pending_starts.get(key, ())]
        forget(state, name, subject)
        state.pending_starts[key] = deque(sorted(both, key=lambda it: it.number))
        for start in both:
            start.goal = state.renames.goal(name)
            state.save(PENDING_STARTS, sortable(start.number), start)


def restore(state: GoalState, stored: Stored) -> None:
    for _, doc in sorted(stored[PENDING_STARTS].items()):
        start = load(PendingStart, doc)
        state.pending_starts.setdefault((start.goal, start.subject), deque()).append(start)
    for name, subject in state.pending_starts:
        due = state.activation_states.cools_until(name, subject)
        state.timers.set((START, name, subject or ""), due)


def _offer(
    state: GoalState,
    goal: Goal,
    subject: str | None,
    cause: str,
    event: Json,
    marks: str = "",
    trail: Trail | None = None,
) -> None:
    scope = state.scope(subject, {"args": {}, "event": event})
    passes = goal.when is None or goal.when.truth(scope) is True
    passes = passes and not is_dropped(goal, scope)
    state.report_faults(scope)
    if passes:
        origin = state.new_origin(goal.name, subject)
        start = PendingStart(
            state.next_number(), goal.name, subject, cause, event, origin, marks, trail
        )
        state.pending_starts.setdefault((goal.name, subject), deque()).append(start)
        state.save(PENDING_STARTS, sortable(start.number), start)
        serve(state, goal.name, subject)


def _subjects(goal: Goal, named: list[str]) -> list[str | None]:
    if goal.spec.each is None:
        return [None]
    return [s for s in dict.fromkeys(named) if ":" in s and kind_of(s) == goal.spec.each]
