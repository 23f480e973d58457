"""The perception service."""

from volition_services.perception.core import PerceptionCore
from volition_shared.service import Service

SERVICE = Service("perception", PerceptionCore)
