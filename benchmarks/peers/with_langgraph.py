"""LangGraph: a thread for each host, and one MongoDB checkpoint for each observation."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypedDict

import uvloop
from langgraph.checkpoint.mongodb import MongoDBSaver
from langgraph.graph import END, START, StateGraph
from pymongo import MongoClient

from benchmarks.peers.wire import Wire
from benchmarks.workload import LIMIT


class Host(TypedDict, total=False):
    cpu: float
    live: bool
    acts: bool


def goal(host: Host) -> Host:
    breach = host["cpu"] > LIMIT
    return {"live": breach, "acts": breach and not host.get("live")}


async def main() -> None:
    wire = await Wire().open()
    builder = StateGraph(Host)
    builder.add_node("goal", goal)
    builder.add_node("intention", lambda _: {"acts": True})
    builder.add_edge(START, "goal")
    builder.add_conditional_edges("goal", lambda host: "intention" if host["acts"] else END)
    saver = MongoDBSaver(MongoClient(wire.mongo_url, w=1, journal=True), db_name=wire.prefix)
    graph, pool = builder.compile(checkpointer=saver), ThreadPoolExecutor(wire.width)

    def invoke(thread: str, value: float) -> Any:
        # "exit" is its fastest durable mode: one checkpoint when the run ends.
        return graph.invoke(
            {"cpu": value}, {"configurable": {"thread_id": thread}}, durability="exit"
        )

    async def handle(agent: str, subject: str, value: float) -> bool:
        loop = asyncio.get_running_loop()
        return (await loop.run_in_executor(pool, invoke, f"{agent}/{subject}", value))["acts"]

    await wire.serve(handle, wire.width)


if __name__ == "__main__":
    uvloop.run(main())
