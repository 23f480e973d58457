"""When a goal starts by itself: on its condition, after `for` and outside its `cooldown`."""

from volition_services.goal.core import admission, instances
from volition_services.goal.core.activation_states import ActivationState, trigger_of
from volition_services.goal.core.conditions import is_dropped, is_wanted
from volition_services.goal.core.state import GoalState
from volition_shared.base.pausing import pausing
from volition_shared.kernel.mind.observations import as_event
from volition_shared.kernel.mind.watches import Watcher
from volition_shared.language.expressions.scope import Scope
from volition_shared.language.expressions.values import kind_of
from volition_shared.language.program.goals import Goal

_NO_ARGS: dict[str, object] = {"args": {}}


def watchers(state: GoalState, entity: str | None = None) -> list[Watcher]:
    """Of one entity's goals, or of all."""
    found: list[Watcher] = []
    for goal in state.program.goals.values():
        each = goal.spec.each
        if not goal.watches:
            continue
        if entity is not None:
            subjects = [entity] if each == kind_of(entity) else []
        else:
            subjects = sorted(state.belief_base.entities.get(each, ())) if each else [""]
        found += [trigger_of(goal, subject) for subject in pausing(subjects)]
    return found


def examine(
    state: GoalState, name: str, subject: str | None, *, timers_fired: bool = False
) -> None:
    """Start the goal if it is due. One due just now waits for the instant's observations."""
    goal = state.program.goals[name]
    entry = state.activation_states.get((name, subject))
    scope, wants, dropped = evaluate(state, goal, subject)
    if state.partial and _must_wait(state, goal, entry, wants, scope):
        state.watches.keep(trigger_of(goal, subject), scope)
        state.activation_states.postpone(entry or ActivationState(name, subject))
        return
    state.watch(trigger_of(goal, subject), scope)
    if entry is None and not wants and (wants is None or goal.kind != "achieve"):
        return
    entry = entry or ActivationState(name, subject)
    before = (entry.wanting, entry.completed, entry.spent)
    if wants is False:
        entry.spent = False
        entry.completed |= goal.kind == "achieve"
    if wants and state.instances.own(name, subject) is not None:
        entry.spent = True
    if not wants or entry.spent:
        entry.wanting, entry.held_until, entry.held_by, entry.event = False, None, [], None
    elif not entry.wanting:
        _begin_hold(state, goal, entry, scope)
    due = entry.due
    ripe = due is None or due < state.now or (due == state.now and timers_fired)
    if entry.wanting and ripe and not dropped and not state.head.paused:
        _start(state, goal, entry, scope)
    elif before == (entry.wanting, entry.completed, entry.spent):
        if not ripe:
            state.activation_states.arm(entry)
        return
    state.activation_states.keep(entry)
    if goal.kind is not None and _rests(state, goal, subject):
        state.watches.keep(trigger_of(goal, subject), state.glance())
    if entry.completed != before[1]:
        admission.reconsider(state, goal.awaited_by, subject)


def take_up(state: GoalState, name: str, subject: str | None) -> None:
    """The instant for which it was postponed is whole."""
    entry = state.activation_states.get((name, subject))
    if entry is None:
        return
    goal, entry.postponed = state.program.goals[name], False
    state.activation_states.keep(entry)
    if goal.spec.each and subject not in state.belief_base.entities.get(goal.spec.each, ()):
        state.activation_states.forget(name, subject)
        # What waited for its cooldown has no more to wait for.
        state.freed[name, subject] = None
    state.activation_states.wake(goal, subject)


def evaluate(
    state: GoalState, goal: Goal, subject: str | None, scope: Scope | None = None
) -> tuple[Scope, bool | None, bool]:
    """Whether it wants attention (`None`: it cannot tell, or must not), and is dropped."""
    scope = scope or state.scope(subject, _NO_ARGS)
    if goal.condition is not None and _rests(state, goal, subject):
        return scope, None, False
    wants = is_wanted(goal, scope)
    return scope, wants, bool(wants) and is_dropped(goal, scope)


def _rests(state: GoalState, goal: Goal, subject: str | None) -> bool:
    """While it is live the instance watches the condition, and an achievement comes once."""
    if state.instances.own(goal.name, subject) is not None:
        return True
    entry = state.activation_states.get((goal.name, subject)) if goal.kind == "achieve" else None
    return entry is not None and entry.completed


def _must_wait(
    state: GoalState, goal: Goal, entry: ActivationState | None, wants: bool | None, scope: Scope
) -> bool:
    """Halfway through an instant, whether this verdict would do what cannot be taken back."""
    if scope.faults or (wants is False and goal.kind == "achieve"):
        return True
    if entry is None:
        return False
    if wants:
        return entry.wanting and (entry.due is None or entry.due < state.now)
    return entry.spent or (entry.wanting and not _is_one_reading(state, scope))


def _is_one_reading(state: GoalState, scope: Scope) -> bool:
    """What one observation says was so. A total, or what several said, may be half updated."""
    causes = set[str | None]()
    for subject, predicate in scope.reads:
        if not (isinstance(subject, str) and isinstance(predicate, str)):
            return False
        declared = state.program.beliefs.get((kind_of(subject), predicate))
        if declared is not None and declared.is_total:
            return False
        belief = state.belief_base.beliefs.get((subject, predicate))
        if belief is None:
            causes.add(None)
        else:
            causes.update(belief.evidence if belief.derived else belief.evidence[-1:])
    return len(causes) == 1


def _begin_hold(state: GoalState, goal: Goal, entry: ActivationState, scope: Scope) -> None:
    entry.wanting, entry.order = True, state.next_number()
    entry.origin = state.new_origin(goal.name, entry.subject)
    if goal.hold is not None:
        entry.held_until = state.after(goal.hold)
    elif state.deploying:
        # Facts that come in the same instant as the definition count as there from the start.
        entry.held_until = state.now
    entry.held_by = [state.cause] if state.cause else []
    entry.event = None if state.observed is None else as_event(state.observed)


def _start(state: GoalState, goal: Goal, entry: ActivationState, scope: Scope) -> None:
    grounds = state.grounds(scope, *entry.held_by)
    entry.wanting, entry.held_until, entry.held_by, entry.cools_until = False, None, [], None
    event, entry.event, entry.spent = entry.event, None, goal.kind is None
    provisional = state.partial and not _is_one_reading(state, scope)
    instances.create(
        state,
        goal,
        entry.subject,
        *grounds,
        origin=entry.origin,
        event=event,
        provisional=provisional,
        trail=state.trail,
    )
