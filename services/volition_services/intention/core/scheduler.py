"""Follows each live goal from plan to plan, and reports to the goal service."""

import heapq
from typing import Literal

from volition_contracts.names import Json
from volition_contracts.ring.events import GoalEnded, GoalStarted, GoalSteered
from volition_contracts.ring.feedback import Report
from volition_contracts.ring.records import StepAnswer
from volition_services.intention.core import loops, promises, selection
from volition_services.intention.core.actions import holds, table
from volition_services.intention.core.improvising import improviser
from volition_services.intention.core.interpreter import cursors, execution, locking
from volition_services.intention.core.interpreter.ending import stop_with_goal
from volition_services.intention.core.records import ADOPTED_GOALS, AdoptedGoal, Ending
from volition_services.intention.core.state import Intention, IntentionState
from volition_shared.base.pausing import pause
from volition_shared.kernel.mind import Stored, load
from volition_shared.kernel.mind.groups import leave
from volition_shared.kernel.mind.wording import about

_WATCHER = "pursuit"
"""Part of timers' keys, which are stored when a timer is set aside."""
_Search = Literal["started", "finished", "exhausted", "held", "ready", "released", "refused"]


def start(mind: IntentionState, event: GoalStarted) -> None:
    adopted = AdoptedGoal(
        event.activation,
        event.goal,
        event.subject,
        event.priority,
        mind.next_number(),
        event.cause,
        event.cause,
        mind.counters.heard,
        event.args,
        event.event,
        token=event.parent,
        only=event.plan,
        why=event.why,
        grounds=event.grounds,
        goal_rank=event.rank,
    )
    adopted.trail, adopted.looping = loops.follow(event)
    if adopted.trail is not None and adopted.looping:
        goal = about(adopted.goal, adopted.subject)
        summary = f"Goal {goal} gets no plan, to stop a loop: {loops.in_words(adopted.trail)}."
        details = {"reason": "step_limit", "goal": adopted.goal}
        adopted.last = mind.decide("error", event.subject, summary, [event.cause], **details).id
    if event.parent is not None:
        asker = mind.waiting_on(event.parent)
        adopted.withdrawn = asker is None
        if asker is not None:
            parent = asker[0].adopted
            adopted.parent, adopted.depth = parent.activation, parent.depth + 1
            adopted.goal_rank = parent.goal_rank if event.rank is None else event.rank
    _index(mind, adopted)
    mind.goal_changed(adopted)


def steer(mind: IntentionState, event: GoalSteered) -> None:
    adopted = mind.goals[event.activation]
    before, adopted.priority = adopted.rank, event.priority
    if event.rank is not None or adopted.parent is None:
        adopted.goal_rank = event.rank
    if adopted.rank != before and (intention := mind.intentions.get(adopted.activation)):
        locking.withdraw_request(intention)  # It asks again, in its new turn.
    match event.change:
        case "suspend" | "resume":
            adopted.suspended = event.change == "suspend"
        case "unwanted" | "wanted":
            adopted.unwanted = event.change == "unwanted"
            adopted.released = False
        case "go" | "restart" if adopted.state != "running":
            if event.change == "restart":
                adopted.tried, adopted.options, adopted.notes = {}, {}, {}
                adopted.trail, adopted.looping = None, False
            adopted.state, adopted.since = "choosing", mind.counters.heard
    table.requeue(mind, adopted)
    mind.goal_changed(adopted)


def end(mind: IntentionState, event: GoalEnded) -> None:
    ending = Ending(event.met, event.cause, event.reason, event.keeps_place)
    adopted = mind.goals.get(event.activation)
    if adopted is None:
        _answer_parent(mind, event.parent, ending)
        return
    adopted.ending = ending
    _index(mind, adopted)
    if intention := mind.intentions.get(adopted.activation):
        stop_with_goal(intention, ending)
    mind.goal_changed(adopted)


def attend(mind: IntentionState) -> None:
    """Take every goal that was woken as far as it can go, highest priority first."""
    while mind.agenda:
        pause()
        activation = heapq.heappop(mind.agenda)[-1]
        mind.woken.discard(activation)
        adopted = mind.goals.get(activation)
        if adopted is None:
            continue
        if adopted.woken:
            adopted.woken = False
            mind.save_goal(adopted)
        mind.locks.leave(activation)
        while _advance(mind, adopted):
            pass
        if activation in mind.goals:
            watch(mind, adopted)
    mind.unnoted.clear()


def watch(mind: IntentionState, adopted: AdoptedGoal, *, quietly: bool = False) -> None:
    if intention := mind.intentions.get(adopted.activation):
        scope = execution.watched(intention)
    else:
        scope = mind.scope(adopted.subject, adopted.names)
        if adopted.state == "stuck" and adopted.ending is None:
            selection.any_applicable(mind, adopted, scope)
        elif adopted.state == "choosing":
            scope.reads.append((("closing", adopted.goal), adopted.subject))
    (mind.watches.keep if quietly else mind.watch)((_WATCHER, adopted.activation), scope)


def wake_stale(mind: IntentionState) -> None:
    for kind, activation in mind.watches.take():
        if kind == promises.WATCHER:
            mind.promises_due.setdefault(activation, False)
            continue
        mind.wake(activation)
        if (intention := mind.intentions.get(activation)) and intention.plan.awaits:
            cursors.listen(intention)


def index_again(mind: IntentionState) -> None:
    """Goals have been renamed."""
    mind.closing.clear()
    for adopted in list(mind.goals.values()):
        _index(mind, adopted)


def restore(mind: IntentionState, stored: Stored) -> None:
    for _, doc in sorted(stored[ADOPTED_GOALS].items()):
        adopted = load(AdoptedGoal, doc)
        _index(mind, adopted)
        if adopted.woken:
            mind.wake(adopted.activation)


def _advance(mind: IntentionState, adopted: AdoptedGoal) -> bool:
    """Whether there may be more to do."""
    if intention := mind.intentions.get(adopted.activation):
        if over := execution.advance(intention):
            _after_plan(intention)
        return over
    if adopted.ending is not None:
        _close(mind, adopted, adopted.ending)
    elif adopted.unwanted and not adopted.released:
        adopted.released = True
        _report(mind, adopted, "released")
    elif adopted.unwanted or adopted.withdrawn or adopted.suspended or mind.head.paused:
        pass
    elif adopted.state == "choosing":
        cleaning = adopted.token is None and (adopted.goal, adopted.subject) in mind.closing
        return not cleaning and _choose(mind, adopted)
    elif adopted.state == "stuck" and _could_go_on(mind, adopted):
        _report(mind, adopted, "ready")
    return False


def _after_plan(intention: Intention) -> None:
    """An intention has ended, and its clean-up is done."""
    mind, adopted, record = intention.mind, intention.adopted, intention.record
    adopted.state, adopted.last, adopted.since = "choosing", record.cause, mind.counters.heard
    for above in mind.lineage(adopted):
        if above.activation == adopted.parent or (above.suspended and above is not adopted):
            mind.wake(above.activation)
    if adopted.ending is not None or adopted.withdrawn:
        adopted.state = "idle"
    elif adopted.refusal is not None:
        _report(mind, adopted, "refused", detail=adopted.refusal)
    elif record.status == "succeeded":
        _report(mind, adopted, "finished", plan=record.plan, result=record.results)
    elif record.status == "failed" or adopted.only:
        adopted.tried[record.candidate] = record.reason or ""
    elif mind.program.goals[adopted.goal].triggered and adopted.token is None:
        _report(mind, adopted, "held")  # The goal service knows whether the trigger holds.
    mind.save_goal(adopted)


def _could_go_on(mind: IntentionState, adopted: AdoptedGoal) -> bool:
    scope = mind.scope(adopted.subject)
    stopped = mind.stalled or adopted.looping
    return not stopped and selection.any_applicable(mind, adopted, scope)


def _choose(mind: IntentionState, adopted: AdoptedGoal) -> bool:
    if adopted.looping or not mind.count_step(adopted):
        _report(mind, adopted, "exhausted", reason="step_limit")
        return False
    scope, goal = mind.scope(adopted.subject), mind.program.goals[adopted.goal]
    context = selection.context_of(mind, adopted, scope)
    choice = selection.choose(mind, adopted, context, scope)
    mind.report_faults(scope)
    if choice.winner is None and goal.spec.improvise and adopted.only is None:
        choice.winner = improviser.propose(mind, adopted, context)
        if choice.winner is None and improviser.is_thinking(adopted):
            mind.save_goal(adopted)
            return False
    if choice.winner is not None:
        adopted.state = "running"
        execution.begin(mind, adopted, choice.winner, choice, context, scope)
        _report(mind, adopted, "started")
        return True
    waits = choice.held and goal.triggered and adopted.token is None and adopted.only is None
    _report(
        mind,
        adopted,
        "held" if waits else "exhausted",
        passed_over=[loser.model_dump() for loser in choice.losers],
        **({"failure": list(adopted.tried.values())[-1]} if adopted.tried else {}),
    )
    return False


def _report(mind: IntentionState, adopted: AdoptedGoal, state: _Search, **details: Json) -> None:
    if state not in ("started", "released"):
        goal = mind.program.goals[adopted.goal]
        standing = goal.kind is not None and adopted.token is None and adopted.only is None
        blocked = state == "held" or (state == "exhausted" and standing)
        adopted.state = "stuck" if blocked else "idle"
    mind.send(Report(adopted.activation, state, adopted.last, details))
    mind.save_goal(adopted)


def _close(mind: IntentionState, adopted: AdoptedGoal, ending: Ending) -> None:
    slot = (adopted.goal, adopted.subject)
    del mind.goals[adopted.activation]
    mind.save(ADOPTED_GOALS, adopted.activation, None)
    mind.watches.forget((_WATCHER, adopted.activation))
    improviser.forget(mind, adopted)
    if ending.keeps_place:
        holds.close(mind, adopted)
    if adopted.token is None:
        leave(mind.closing, slot, adopted.activation)
        mind.watches.touch((("closing", adopted.goal), adopted.subject))
        wake_stale(mind)
    elif adopted.parent is not None:
        leave(mind.subgoals, adopted.parent, adopted.token)
        _answer_parent(mind, adopted.token, ending)


def _answer_parent(mind: IntentionState, token: str | None, ending: Ending) -> None:
    answer = StepAnswer(ok=ending.met, reason="subgoal_failed", detail=ending.reason)
    mind.answer_step(token or "", {**answer, "cause": ending.cause})


def _index(mind: IntentionState, adopted: AdoptedGoal) -> None:
    mind.goals[adopted.activation] = adopted
    if adopted.parent is not None and adopted.token is not None:
        mind.subgoals.setdefault(adopted.parent, {})[adopted.token] = adopted
    if adopted.ending is not None and adopted.token is None:
        mind.closing.setdefault((adopted.goal, adopted.subject), {})[adopted.activation] = None
