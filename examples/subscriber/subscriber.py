"""A FastStream application that acts on an agent's decisions.

    export VOLITION_NATS_URL=nats://127.0.0.1:4222 VOLITION_MONGO_URL=mongodb://127.0.0.1
    volition run examples/subscriber/agent.yaml
    python examples/subscriber/subscriber.py
    volition tell watchman site.up false

Its consumer is durable, so it gets what was decided while it was away. After a crash a decision
can come again, with the same `id`.
"""

import asyncio
import os

from faststream import AckPolicy, FastStream
from faststream.nats import JStream, NatsBroker, PullSub

from volition import Decision

PREFIX = os.environ.get("VOLITION_PREFIX", "volition")

broker = NatsBroker(os.environ.get("VOLITION_NATS_URL", "nats://127.0.0.1:4222"))


@broker.subscriber(
    f"{PREFIX}.decision.default.watchman.>",
    # Without `declare=False`, FastStream would overwrite the settings of Volition's stream.
    stream=JStream(f"{PREFIX}_decisions", declare=False),
    durable="pager",
    # One at a time keeps them in order.
    pull_sub=PullSub(batch_size=1),
    # By default one exception would drop the decision for good.
    ack_policy=AckPolicy.NACK_ON_ERROR,
    no_reply=True,
)
async def on_decision(decision: Decision) -> None:
    match decision.type, decision.data.action, decision.data.args:
        case "action.requested", "page", {"text": text}:
            print(f"PAGE: {text}", flush=True)
        case "goal.satisfied", _, _:
            print(f"ALL CLEAR: {decision.data.summary}", flush=True)


if __name__ == "__main__":
    asyncio.run(FastStream(broker).run())
