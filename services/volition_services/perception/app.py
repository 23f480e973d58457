"""The perception service: its core, and the runners that fetch for it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from volition_services.perception import polls
from volition_services.perception.core import PerceptionCore
from volition_services.perception.pollers.runner import PollRunner
from volition_shared.secrets import redact_logs
from volition_shared.service import Service, SlowWork, Surroundings


@asynccontextmanager
async def slow_work(around: Surroundings) -> AsyncIterator[SlowWork]:
    redact_logs()
    yield SlowWork(runners={polls.JOB: PollRunner(around)})


SERVICE = Service("perception", PerceptionCore, slow_work)
