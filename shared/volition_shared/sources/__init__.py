"""Applies an agent's source mappings and belief declarations to an observation."""

from volition_shared.sources.claims import conform
from volition_shared.sources.mapper import Mapped, Mapper, mapper_of, time_of

__all__ = ["Mapped", "Mapper", "conform", "mapper_of", "time_of"]
