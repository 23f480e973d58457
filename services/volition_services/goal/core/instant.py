"""Several observations in one instant count whole: nothing rests on the state between two of them.

What would start, end or change halfway is marked on its record, so that a restart finds it, and is
judged once the last observation is in.
"""

from volition_contracts.ring.records import GoalRecord
from volition_services.goal.core import activation, admission, instances
from volition_services.goal.core.conditions import is_met, is_wanted
from volition_services.goal.core.state import GoalState
from volition_shared.base.pausing import pausing


def note_change(state: GoalState, record: GoalRecord) -> None:
    """It is still evaluated, so that it knows the last observation to bear on it."""
    goal, scope = state.program.goals[record.goal], state.scope_of(record)
    if goal.plain and record.goal_kind:
        is_met(goal, scope)
    else:
        instances.evaluate(state, record, scope)
    state.watches.keep(("live", record.id), scope)
    if not record.gone:
        touch(state, record)


def touch(state: GoalState, record: GoalRecord, *, gone: bool = False) -> None:
    """An import may remove an entity and bring it back."""
    record.touched, record.gone = state.cause, gone
    state.unjudged[record.id] = record
    state.save_goal(record)


def close(state: GoalState) -> None:
    """Ends go in the order of the observations behind them, and starts in the order made."""
    live = state.instances.live
    state.partial = False
    records, state.unjudged = state.unjudged.values(), {}
    for record in pausing(sorted(records, key=lambda it: (it.touched or "", it.number))):
        if (record.touched is not None or record.provisional) and record.id in live:
            state.cause, record.touched = record.touched or "", None
            _judge(state, record)
            record.provisional = False
    state.cause = ""
    for record in pausing(sorted(records, key=lambda it: it.number)):
        if record.status == "pending":
            admission.admit(state, record)
    postponed, state.activation_states.postponed = state.activation_states.postponed, {}
    for key in pausing(sorted(postponed, key=str)):
        activation.take_up(state, *key)


def restore(state: GoalState) -> None:
    for record in state.instances.live.values():
        if record.touched is not None or record.status == "pending":
            state.unjudged[record.id] = record
    states = state.activation_states
    states.postponed = {key: None for key, it in states.items() if it.postponed}


def _judge(state: GoalState, record: GoalRecord) -> None:
    goal = state.program.goals[record.goal]
    if record.gone:
        instances.end(state, record, "abandoned", "entity_removed", [state.cause])
        state.activation_states.forget(record.goal, record.subject)
        return
    if record.status == "pending" and goal.watches and not (record.assigned or record.token):
        scope = state.scope_of(record)
        if is_wanted(goal, scope):
            causes = dict.fromkeys(filter(None, [record.because[0], state.cause]))
            record.because, beliefs = state.grounds(scope, *causes)
            record.beliefs, record.baseline = [used.model_dump() for used in beliefs], None
        elif record.provisional:
            instances.end(state, record, "abandoned", "trigger", record.because)
            return
    instances.examine(state, record)
