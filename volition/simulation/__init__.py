"""Agents on a virtual clock: the same cores as a live system, joined by direct calls."""

from volition.simulation.simulation import Simulation
from volition.simulation.stubs import Stub, parse_stubs
from volition.simulation.world import DEFAULT_START, KnownBelief, World

__all__ = ["DEFAULT_START", "KnownBelief", "Simulation", "Stub", "World", "parse_stubs"]
