"""A worker that needs nothing but a NATS client. Any language can do the same.

    export VOLITION_NATS_URL=nats://127.0.0.1:4222 VOLITION_MONGO_URL=mongodb://127.0.0.1
    volition run examples/worker/agent.yaml
    python examples/worker/worker.py
    echo '{"type": "upload", "data": {"width": 4000, "height": 3000}}' > upload.jsonl
    volition observe thumbnails upload.jsonl

Copies of it share the work. A request can come again, with the same `key`: a worker whose effect
must not be repeated remembers the keys that it has done.
"""

import asyncio
import json
import os

import nats

URL = os.environ.get("VOLITION_NATS_URL", "nats://127.0.0.1:4222")
PREFIX = os.environ.get("VOLITION_PREFIX", "volition")
AGENT = "default.thumbnails"


def resize(width: int, height: int) -> dict[str, int]:
    scale = 200 / max(width, height)
    return {"width": round(width * scale), "height": round(height * scale)}


ACTIONS = {"resize": resize}


async def main() -> None:
    connection = await nats.connect(URL, max_reconnect_attempts=-1)
    stream = connection.jetstream()
    requests = await stream.pull_subscribe(
        f"{PREFIX}.decision.{AGENT}.action.requested", durable="thumbnail_workers"
    )
    while True:
        try:
            [message] = await requests.fetch(1)
        except TimeoutError:
            continue
        request = json.loads(message.data)["data"]
        if action := ACTIONS.get(request["action"]):
            try:
                answer = {"ok": True, "result": action(**request["args"])}
            except Exception as error:
                answer = {"ok": False, "error": str(error)}
            answer["key"] = request["key"]
            # The result is stored before the request is acknowledged, so a crash loses neither.
            await stream.publish(f"{PREFIX}.result.{AGENT}", json.dumps(answer).encode())
        await message.ack()


if __name__ == "__main__":
    asyncio.run(main())
