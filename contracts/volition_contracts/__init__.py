"""Volition's messages and its agent file, as Pydantic models."""

from volition_contracts.decision import BeliefUsed, Decision, DecisionData, PassedOver
from volition_contracts.definition import (
    ActionSpec,
    BeliefSpec,
    Definition,
    GoalSpec,
    PlanSpec,
    SourceSpec,
)
from volition_contracts.observation import Fact, Observation, WorkerResult
from volition_contracts.ring.frame import Frame

__all__ = [
    "ActionSpec",
    "BeliefSpec",
    "BeliefUsed",
    "Decision",
    "DecisionData",
    "Definition",
    "Fact",
    "Frame",
    "GoalSpec",
    "Observation",
    "PassedOver",
    "PlanSpec",
    "SourceSpec",
    "WorkerResult",
]
