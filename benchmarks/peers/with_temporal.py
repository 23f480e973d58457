"""Temporal's server on a database file: a workflow for each agent, a signal for each reading."""

import sys
from datetime import timedelta

import uvloop
from temporalio import activity, workflow
from temporalio.client import Client
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from benchmarks.peers.wire import Wire
from benchmarks.workload import LIMIT, NAMES


@workflow.defn
class Watch:
    def __init__(self) -> None:
        self.live: set[str] = set()

    @workflow.run
    async def run(self) -> None:
        await workflow.wait_condition(lambda: False)

    @workflow.signal
    async def observe(self, subject: str, value: float) -> None:
        starts = value > LIMIT and subject not in self.live
        (self.live.add if value > LIMIT else self.live.discard)(subject)
        if starts:
            await workflow.execute_local_activity(
                "page",
                args=[workflow.info().workflow_id, subject],
                start_to_close_timeout=timedelta(minutes=1),
            )


async def main() -> None:
    wire, client = await Wire().open(), await Client.connect(sys.argv[6])

    @activity.defn
    async def page(agent: str, subject: str) -> None:
        await wire.decide(agent, subject)

    async def handle(agent: str, subject: str, value: float) -> bool:
        await handles[agent].signal(Watch.observe, args=[subject, value])
        return False

    runner = UnsandboxedWorkflowRunner()
    async with Worker(
        client, task_queue="q", workflows=[Watch], activities=[page], workflow_runner=runner
    ):
        handles = {
            name: await client.start_workflow(Watch.run, id=name, task_queue="q") for name in NAMES
        }
        await wire.serve(handle, wire.width)


if __name__ == "__main__":
    uvloop.run(main())
