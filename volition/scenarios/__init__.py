"""Scenario files: what an agent is shown on a virtual clock, and what it must decide."""

from volition.scenarios.running import Verdict, run_all

__all__ = ["Verdict", "run_all"]
