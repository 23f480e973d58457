"""Applies an agent's source mappings and belief declarations to an observation."""

from volition_shared.sources.claims import conform
from volition_shared.sources.mapper import Mapped, Mapper, mapper_of
from volition_shared.sources.timing import Timing

__all__ = ["Mapped", "Mapper", "Timing", "conform", "mapper_of"]
