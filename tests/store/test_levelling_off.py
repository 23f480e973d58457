"""Ninety days of the real services, on a clock that the test puts forward."""

import json
import time
from collections import Counter
from functools import partial

import httpx
import pytest

from tests.store.midway import fact, watchman
from tests.support import rig
from tests.support.rig import until
from volition.runtime import start
from volition_shared.clock import DAY
from volition_shared.host import write_behind
from volition_shared.retention import LOGS, retain
from volition_shared.settings import Settings
from volition_shared.store.protocol import SavedDocument

pytestmark = pytest.mark.servers
send, logged = partial(rig.send, tenant="default"), partial(rig.logged, tenant="default")


async def sizes(store):
    """Characters in each collection."""
    found = Counter()
    async for item in store.snapshot():
        if isinstance(item, SavedDocument):
            found[item.write.collection] += len(json.dumps(item.write))
    return found


@pytest.mark.timeout(400)
async def test_storage_levels_off_under_a_weeks_retention_and_a_live_goal_is_still_explained(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(write_behind, "BUSY", 0.01)
    day, measured, deleted = 0, {}, Counter()

    def now():
        return time.time_ns() // 1000 + day * DAY

    async def logs(kind):
        async def today():
            where = {"type": kind, "subject": "host:flaky"}
            last = await store.find("decisions", "default", "a", where=where, limit=1, reverse=True)
            return last and last[0].doc["at"] >= began + day * DAY

        await until(today, f"{kind} on day {day}")

    settings, began = Settings(data=tmp_path, port=0, partitions=1), now()
    async with start(settings, deploys=watchman(3600), now=now) as runtime:
        store = runtime.site.store
        await send(runtime, {"id": "first-sign", **fact("dead", "up", False)})
        [live] = await until(lambda: logged(runtime, "goal.activated"))
        while day < 90:
            readings = [{"id": f"{day}-{n}", **fact(f"web{n % 4}", "cpu", n)} for n in range(32)]
            await send(runtime, *readings, fact("web0", "cpu", "no number"))
            await send(runtime, fact("flaky", "up", False))
            await logs("action.requested")
            await send(runtime, fact("flaky", "up", True), fact("dead", "up", False))
            await logs("intention.succeeded")
            day += 1
            if day % 15 == 0:
                deleted += await retain(store, now(), "7d", lag=0.2)
                await store.sweep(now())
                measured[day] = await sizes(store)

        assert deleted.keys() >= set(LOGS) - {"receipts"}
        assert measured[90].total() < 1.05 * measured[30].total(), measured[90] - measured[30]
        async with httpx.AsyncClient(base_url=f"{runtime.url}/v1/agents/a") as client:
            why = (await client.get(f"/decisions/{live['id']}/why")).json()
        assert why["complete"]
        assert "first-sign" in [origin.get("observation_id") for origin in why["origins"]]
