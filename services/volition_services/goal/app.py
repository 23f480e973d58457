"""The goal service, for a host."""

from volition_services.goal.core import GoalCore
from volition_shared.service import Service

SERVICE = Service("goal", GoalCore)
