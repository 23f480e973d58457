"""The learning service: its core, and the memory that it keeps off the ring."""

from volition_services.learning.core import LearningCore
from volition_shared.service import Service

SERVICE = Service("learning", LearningCore)
