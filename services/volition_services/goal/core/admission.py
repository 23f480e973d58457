"""Which goals may go on: `max_active`, `rank`, `inhibits`, `after` and `suspend`.

Places are given at the end of an instant. Nothing here is stored; it follows from the records.
"""

from collections.abc import Iterable

from volition_contracts.ring.events import GoalStarted
from volition_contracts.ring.records import GoalRecord
from volition_services.goal.core import announcements, holdout
from volition_services.goal.core.lifecycle import PLACED
from volition_services.goal.core.places import limits_of
from volition_services.goal.core.priority import rank_of
from volition_services.goal.core.queues import turn_of
from volition_services.goal.core.state import GoalState
from volition_shared.base.pausing import pausing


def admit(state: GoalState, record: GoalRecord) -> None:
    """A new goal that nothing could hold back is active at once."""
    goal = state.program.goals[record.goal]
    reconsider(state, (*goal.spec.inhibits, *goal.awaited_by), record.subject)
    limited = goal.spec.max_active or state.program.definition.max_active
    if not (limited or goal.inhibited_by or goal.spec.after or obstacle(state, record)):
        _activate(state, record)
    state.unsettled.add(record.id)


def update(
    state: GoalState, record: GoalRecord, rank: float | None, suspended: bool, group: str | None
) -> None:
    if group != record.group:
        state.places.regroup(record, group)
        state.unsettled.add(record.id)
    if rank != record.rank:
        record.rank = rank
        state.steer(record, "priority")
        state.unsettled.add(record.id)
    if suspended != bool(record.suspending):
        state.unsettled.add(record.id)
    record.suspending = suspended


def reconsider(state: GoalState, names: Iterable[str], subject: str | None) -> None:
    for name in names:
        state.unsettled.update(record.id for record in state.instances.of(name, subject))


def settle(state: GoalState) -> None:
    if not (state.unsettled or (state.places.opened and state.queues)):
        return
    live, seen = state.instances.live, []
    while state.unsettled or _give_a_place(state):
        batch, state.unsettled = sorted(state.unsettled), set()
        for record in (live[key] for key in pausing(batch)):
            _sort_out(state, record)
            seen.append(record)
    state.places.opened = False
    for record in seen:
        if record.status == "pending":
            _defer(state, record, "max_active")


def obstacle(state: GoalState, record: GoalRecord) -> tuple[str, list[GoalRecord]] | None:
    """Why it may not go on, places apart, and the goals that are in its way."""
    goal, parent = state.program.goals[record.goal], state.instances.live.get(record.parent or "")
    if not record.cleanup and record.plan is None:
        for name in goal.inhibited_by:
            if other := _any_live(state, name, record):
                return "inhibited", [other]
    if not record.begun:
        if state.head.paused:
            return "paused", []
        if record.not_before is not None:
            return "cooldown", []
        if record.plan is None and not all(_done(state, n, record) for n in goal.spec.after):
            return "after", []
    if parent is not None and parent.status == "suspended" and not record.cleanup:
        return "parent", [parent]
    return ("suspend", []) if record.suspending else None


def restore(state: GoalState) -> None:
    for record in state.instances.live.values():
        if state.head.mid_instant:
            state.unsettled.add(record.id)
        elif _wants_place(record) and obstacle(state, record) is None:
            _queue_up(state, record)


def _sort_out(state: GoalState, record: GoalRecord) -> None:
    state.queues.leave(record.id)
    if record.status == "held_out":
        if holdout.group_of(state, record) == "held_out":
            return
        state.move(record, "deferred", "max_active")
    found = obstacle(state, record)
    if found is None:
        kept = record.id in state.places.kept and not state.head.paused
        if _wants_place(record) and kept:
            _place(state, record)
        elif _wants_place(record):
            _queue_up(state, record)
        elif record.status == "suspended":
            _resume(state, record)
        return
    reason, others = found
    if not record.begun and reason not in ("suspend", "parent"):
        _defer(state, record, reason)
    elif record.status != "suspended":
        if not record.begun:
            _activate(state, record)
        if record.begun:
            _suspend(state, record, reason, others)


def _queue_up(state: GoalState, record: GoalRecord) -> None:
    state.queues.join(record.id, limits_of(record), turn_of(record))


def _give_a_place(state: GoalState) -> bool:
    open_ = [limits for limits in state.queues if all(map(state.places.has_room, limits))]
    if not open_ or state.head.paused:
        return False
    for limits in open_:
        _rank_again(state, limits)
    record = state.instances.live[min(state.queues[limits][0] for limits in open_)[-1]]
    state.queues.leave(record.id)
    _place(state, record)
    return True


def _place(state: GoalState, record: GoalRecord) -> None:
    if not record.begun:
        _activate(state, record)
        return
    if record.status == "suspended":
        _resume(state, record)
    if record.waking is not None:
        change, record.waking, record.retry_at = record.waking, None, None
        state.move(record, "active")
        state.steer(record, change)


def _rank_again(state: GoalState, limits: tuple[str, ...]) -> None:
    """A rank that reads time is not watched; it is worked out when a place is to be given."""
    queue = state.queues[limits]
    goal = state.program.goals[state.instances.live[queue[0][-1]].goal]
    if goal.rank is None or not goal.rank.uses.time or len(queue) < 2:
        return
    if state.ranked_at.get(limits) != state.now:
        state.ranked_at[limits] = state.now
        for record in [state.instances.live[turn[-1]] for turn in queue]:
            state.queues.leave(record.id)
            record.rank = rank_of(state.program.goals[record.goal], state.scope_of(record))
            state.save_goal(record)
            _queue_up(state, record)


def _activate(state: GoalState, record: GoalRecord) -> None:
    """One that is held out has waited its turn as any other, and leaves its place to the next."""
    if (group := holdout.group_of(state, record)) == "held_out":
        state.move(record, "held_out")
        announcements.activated(state, record, group)
        announcements.held_out(state, record)
        return
    record.begun = True
    state.move(record, "active")
    grounds, asks = record.beliefs, state.program.asks_people
    why = announcements.activated(state, record, group)
    state.emit(
        GoalStarted(
            record.id,
            record.goal,
            record.subject,
            record.priority,
            record.cause,
            record.args,
            record.event,
            record.token,
            record.plan,
            record.trail,
            why if asks else "",
            grounds if asks else [],
            record.rank,
        )
    )
    record.trail = None


def _defer(state: GoalState, record: GoalRecord, reason: str) -> None:
    if record.status == "pending":
        state.move(record, "deferred", reason)
        announcements.deferred(state, record)


def _suspend(state: GoalState, record: GoalRecord, reason: str, others: list[GoalRecord]) -> None:
    record.resume_as = record.status
    state.move(record, "suspended", reason)
    state.steer(record, "suspend")
    if reason != "parent":
        scope, condition = state.scope_of(record), state.program.goals[record.goal].suspend
        if condition is not None and reason == "suspend":
            condition.truth(scope)
        causes = [other.cause or other.because[0] for other in others]
        announcements.suspended(state, record, causes, scope)
    state.unsettled.update(child.id for child in state.instances.children(record))


def _resume(state: GoalState, record: GoalRecord) -> None:
    status, record.resume_as, inherited = record.resume_as, None, record.reason == "parent"
    state.move(record, status or "active")
    state.steer(record, "resume")
    if not inherited:
        announcements.resumed(state, record)
    state.unsettled.update(child.id for child in state.instances.children(record))


def _any_live(state: GoalState, name: str, record: GoalRecord) -> GoalRecord | None:
    """The oldest that bears on this one. A goal does not hold back its own subgoals."""
    lineage = {ancestor.id for ancestor in state.instances.ancestors(record)}
    return next((r for r in state.instances.of(name, record.subject) if r.id not in lineage), None)


def _done(state: GoalState, name: str, record: GoalRecord) -> bool:
    """A standing goal is done whenever it is at rest; any other, once it has completed."""
    goal = state.program.goals[name]
    if _any_live(state, name, record):
        return False
    if goal.kind in ("maintain", "avoid", "query") and goal.watches:
        return True
    subjects: list[str | None] = [None]
    if goal.spec.each:
        known = state.belief_base.entities.get(goal.spec.each, {})
        subjects = [record.subject] if record.subject else [*known]
    entries = [state.activation_states.get((name, subject)) for subject in subjects]
    return bool(entries) and all(entry is not None and entry.completed for entry in entries)


def _wants_place(record: GoalRecord) -> bool:
    if "blocked" in (record.status, record.resume_as):
        return record.waking is not None
    return record.status not in (*PLACED, "held_out")
