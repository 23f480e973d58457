"""The agent file, as typed values."""

from volition_contracts.definition.actions import ActionSpec
from volition_contracts.definition.agent import Definition
from volition_contracts.definition.beliefs import BeliefSpec
from volition_contracts.definition.goals import GoalSpec
from volition_contracts.definition.plans import PlanSpec, Step
from volition_contracts.definition.sources import SourceSpec

__all__ = ["ActionSpec", "BeliefSpec", "Definition", "GoalSpec", "PlanSpec", "SourceSpec", "Step"]
