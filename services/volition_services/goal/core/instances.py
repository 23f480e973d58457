"""Live goals: making them, keeping them current, and ending them."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from volition_contracts.decision import BeliefUsed
from volition_contracts.names import Json, Micros
from volition_contracts.ring.events import GoalEnded
from volition_contracts.ring.feedback import StepAnswered
from volition_contracts.ring.records import GoalRecord, GoalStatus
from volition_services.goal.core import admission, announcements, priority
from volition_services.goal.core.conditions import is_dropped, is_met
from volition_services.goal.core.index import args_key
from volition_services.goal.core.state import GOALS, PAST_GOALS, GoalState
from volition_shared.language.expressions.scope import Scope
from volition_shared.language.expressions.values import UNKNOWN, as_text
from volition_shared.language.program.goals import Goal


class GoalEvaluation(NamedTuple):
    """What a live goal's expressions say now."""

    met: bool
    unwanted: str | None
    suspended: bool
    deadline: Micros | None
    overdue: bool
    priority: int
    rank: float | None
    measure: tuple[float | None, float | None]
    group: str | None


def create(
    state: GoalState,
    goal: Goal,
    subject: str | None,
    because: list[str],
    beliefs: Sequence[BeliefUsed] = (),
    *,
    origin: str = "",
    marks: str = "",
    **fields: Any,
) -> None:
    origin = origin or state.new_origin(goal.name, subject, args_key(fields.get("args")))
    number = state.next_number()
    record = GoalRecord(
        f"g{number:09d}-{origin}{marks}",
        goal.name,
        subject,
        "pending",
        fields.pop("priority", 5),
        state.now,
        state.now,
        number,
        "",
        because,
        beliefs=[used.model_dump() for used in beliefs],
        goal_kind=None if fields.get("plan") else goal.kind,
        **fields,
    )
    state.instances.add(record)
    examine(state, record)
    if record.id in state.instances.live:
        if state.partial:
            state.unjudged[record.id] = record  # It stays `pending` until the instant is whole.
        else:
            admission.admit(state, record)


def evaluate(
    state: GoalState, record: GoalRecord, scope: Scope, *, timers_fired: bool = False
) -> GoalEvaluation:
    goal = state.program.goals[record.goal]
    met = record.goal_kind is not None and is_met(goal, scope)
    unwanted = "drop" if is_dropped(goal, scope) else None
    if goal.when is not None and unwanted is None:
        if record.goal_kind is not None:
            unwanted = "when" if goal.when.truth(scope) is False else None
        elif goal.triggered and "blocked" in (record.status, record.resume_as):
            unwanted = None if goal.when.truth(scope) else "trigger"
    deadline = priority.deadline_of(goal, record.started, state.program.zone, scope)
    overdue = deadline is not None and (
        deadline < state.now or (deadline == state.now and (timers_fired or record.overdue))
    )
    given = record.priority if record.token is not None else record.fixed_priority
    return GoalEvaluation(
        met,
        unwanted,
        goal.suspend is not None and goal.suspend.truth(scope) is True,
        deadline,
        overdue,
        given or priority.priority_of(goal, deadline, overdue, scope),
        priority.rank_of(goal, scope),
        priority.measure(goal, scope),
        None if goal.places_per is None else _group(goal.places_per.value(scope)),
    )


def _group(value: Json) -> str:
    """Those for which it is unknown are one group."""
    return json.dumps(None if value is UNKNOWN else as_text(value))


def examine(state: GoalState, record: GoalRecord, *, timers_fired: bool = False) -> None:
    goal, scope = state.program.goals[record.goal], state.scope_of(record)
    evaluation = evaluate(state, record, scope, timers_fired=timers_fired)
    state.watch(("live", record.id), scope)
    priority.note_progress(goal, record, evaluation.measure, evaluation.met)
    if evaluation.met:
        end(state, record, _met_status(goal), None, *state.grounds(scope, *_moved_by(state)))
        return
    obeys = goal.spec.commitment == "open_minded" or not record.begun
    if evaluation.unwanted and (obeys or evaluation.unwanted == "trigger"):
        grounds = state.grounds(scope, *_moved_by(state))
        end(state, record, "abandoned", evaluation.unwanted, *grounds)
        return
    if bool(evaluation.unwanted) != bool(record.unwanted):
        state.steer(record, "unwanted" if evaluation.unwanted else "wanted")
    record.unwanted, record.deadline = evaluation.unwanted, evaluation.deadline
    if evaluation.overdue and not record.overdue and record.status != "pending":
        announcements.overdue(state, record)
    record.overdue = evaluation.overdue and record.status != "pending"
    if evaluation.priority != record.priority:
        previous = record.priority
        _set_priority(state, record, evaluation.priority)
        if record.status != "pending":
            announcements.reprioritised(state, record, previous, scope)
    admission.update(state, record, evaluation.rank, evaluation.suspended, evaluation.group)
    state.save_goal(record)


def follow(state: GoalState, record: GoalRecord) -> None:
    """A belief that it reads has changed. Most goals have only their condition to look at."""
    goal = state.program.goals[record.goal]
    if goal.plain and record.goal_kind and record.fixed_priority is None and not state.deploying:
        scope = state.scope_of(record)
        if not is_met(goal, scope):
            priority.note_progress(goal, record, priority.measure(goal, scope))
            state.watch(("live", record.id), scope)
            state.save(GOALS, record.id, record)
            return
    examine(state, record)


def end(
    state: GoalState,
    record: GoalRecord,
    status: GoalStatus,
    reason: str | None,
    because: list[str],
    beliefs: Sequence[BeliefUsed] = (),
    **details: Json,
) -> None:
    _end_met_children(state, record)
    announced = record.status != "pending"
    state.move(record, status, reason)
    state.instances.remove(record)
    state.save(GOALS, record.id, None)
    state.timers.set(("live", record.id), None)
    state.watches.forget(("live", record.id))
    state.queues.leave(record.id)
    state.unsettled.discard(record.id)
    cause = because[0]
    if announced:
        cause = announcements.ended(state, record, because, beliefs, details)
        state.log(PAST_GOALS, record.id, record)
    met = status in ("satisfied", "completed")
    if record.begun or record.token:
        why, kept = details.get("failure") or reason, record.id in state.places.kept
        state.emit(GoalEnded(record.id, met, cause, why, record.token, kept))
    for token, agent in record.askers.items():
        state.send(_answer(state.agent, record, token, details), agent)
    for child in state.instances.children(record):
        end(state, child, "abandoned", "parent_ended", [cause])
    if (goal := state.program.goals.get(record.goal)) is not None:
        state.activation_states.note_end(goal, record)
        admission.reconsider(state, (*goal.spec.inhibits, *goal.awaited_by), record.subject)
        state.freed[goal.name, record.subject] = None


def _end_met_children(state: GoalState, record: GoalRecord) -> None:
    """A subgoal that the same fact meets is met, not abandoned along with its parent."""
    for child in state.instances.children(record):
        goal, scope = state.program.goals.get(child.goal), state.scope_of(child)
        if goal is not None and child.goal_kind and is_met(goal, scope):
            end(state, child, _met_status(goal), None, *state.grounds(scope))


def _set_priority(state: GoalState, record: GoalRecord, level: int) -> None:
    record.priority = level
    state.steer(record, "priority")
    for child in state.instances.children(record):
        _set_priority(state, child, level)
        state.unsettled.add(child.id)
        state.save_goal(child)
    state.unsettled.add(record.id)


def _answer(agent: str, record: GoalRecord, token: str, details: dict[str, Json]) -> StepAnswered:
    """For a step that delegated the goal."""
    outcome = {"agent": agent, "goal": record.goal, "status": record.status}
    if record.status in ("satisfied", "completed"):
        return StepAnswered(token, True, result=outcome | {"result": details.get("result", {})})
    if record.reason == "refused":
        return StepAnswered(token, False, "refused", f"{agent} refused: {details['detail']}")
    why = details.get("failure") or record.reason
    detail = f"{agent}'s goal {record.goal} is {record.status} ({why})"
    return StepAnswered(token, False, "subgoal_failed", detail)


def _met_status(goal: Goal) -> GoalStatus:
    return "satisfied" if goal.kind in ("maintain", "avoid") else "completed"


def _moved_by(state: GoalState) -> list[str]:
    return [state.cause] if state.cause else []
