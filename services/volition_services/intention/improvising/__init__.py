"""Improvised plans: where the intention core calls for one."""

from __future__ import annotations

from typing import TYPE_CHECKING

from volition_contracts.definition import PlanSpec
from volition_contracts.names import Json
from volition_contracts.ring.feedback import JobDone
from volition_contracts.ring.frame import Event
from volition_services.intention.selection import Candidate
from volition_services.intention.state import Pursuit
from volition_shared.core import Job
from volition_shared.mind import Stored
from volition_shared.program import Program
from volition_shared.program.plans import Plan
from volition_shared.records import IntentionRecord

if TYPE_CHECKING:
    from volition_services.intention.core import IntentionMind


class Improviser:
    state: tuple[str, ...] = ()

    def __init__(self, mind: IntentionMind) -> None:
        self._mind = mind

    def propose(self, pursuit: Pursuit, context: str) -> Candidate | None:
        """No written plan is left. Called again at each `mind.pursuits.wake`, while it thinks."""
        return None

    def is_thinking(self, pursuit: Pursuit) -> bool:
        return False

    def compile(self, program: Program, improvised: Json) -> Plan:
        return program.compile_plan(improvised["name"], PlanSpec.model_validate(improvised["plan"]))

    def needs_approval(self, record: IntentionRecord) -> bool:
        """Whether every action of this intention, and of its subgoals, waits for a person."""
        return False

    def note_end(self, pursuit: Pursuit, record: IntentionRecord) -> None:
        """Any intention has ended."""

    def forget(self, pursuit: Pursuit) -> None:
        """Its goal has ended."""

    def hear(self, event: Event) -> None:
        """Events that the core has no use for itself."""

    def finish(self, job: Job, done: JobDone) -> None:
        """Jobs other than `action` and `reserve`."""

    def restore(self, stored: Stored) -> None:
        """Before the intentions are restored."""
