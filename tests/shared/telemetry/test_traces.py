"""Spans, as a collector on loopback receives them from real processes."""

import asyncio
import json
import subprocess
import sys

import httpx
import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.support.gateway import Remote, eventually
from tests.support.processes import Volition
from tests.support.receiver import Receiver
from tests.support.rig import plain_client
from tests.support.stack import environment, looking_in, reading, watcher
from volition_shared.kernel.protocol import RING
from volition_shared.telemetry import traces
from volition_shared.telemetry.spans import split

pytestmark = pytest.mark.servers

TRACE, CALLER = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
PARENT = f"00-{TRACE}-{CALLER}-01"


def exporting_to(collector):
    return {"OTEL_EXPORTER_OTLP_ENDPOINT": collector.url, "OTEL_BSP_SCHEDULE_DELAY": "100"}


def spans_at(collector):
    batches = [ExportTraceServiceRequest.FromString(each.body) for each in list(collector.requests)]
    resources = [resource for batch in batches for resource in batch.resource_spans]
    return [
        span for resource in resources for scope in resource.scope_spans for span in scope.spans
    ]


def lineages(collector):
    """For each span of the trace, the names from the caller down to it, once all have come."""
    spans = {s.span_id.hex(): s for s in spans_at(collector) if s.trace_id.hex() == TRACE}

    def names(id_):
        if id_ not in spans:
            return () if id_ == CALLER else ("?",)
        return (*names(spans[id_].parent_span_id.hex()), spans[id_].name)

    return {names(id_) for id_ in spans}


def test_a_request_is_followed_round_the_ring_to_its_action(tmp_path):
    with (
        Receiver() as collector,
        Receiver() as target,
        Volition(
            "run",
            "--data",
            tmp_path,
            env=exporting_to(collector) | {"VOLITION_ALLOW_HOSTS": "127.0.0.1"},
        ) as process,
        httpx.Client(base_url=process.wait_ready().url, timeout=90, trust_env=False) as http,
    ):
        agent = Remote(http, "watcher")
        definition = watcher(action={"via": "http", "url": target.url})._deployment().definition
        assert http.put(agent.path, json={"definition": json.loads(definition)}).is_success
        unsampled = f"00-{'a' * 32}-{CALLER}-00"
        for parent, host, cpu in (("junk", "a", 1), (unsampled, "b", 1), (PARENT, "hidden", 99)):
            sent = agent.post(
                "observations?wait=true", reading(host, cpu), headers={"traceparent": parent}
            )
            assert sent.status_code == 202
        request = "POST /v1/agents/{agent}/observations"
        wanted = {(request, *RING), (request, *RING[:4], "job action")}
        eventually(lambda: wanted <= lineages(collector), "the spans")
        (decision,) = agent.decided("action.requested")
        assert process.stop() == 0
    exported = b"".join(each.body for each in collector.requests)
    assert decision["id"].encode() in exported
    assert b"hidden" not in exported
    assert [span.name for span in spans_at(collector)].count(request) == 2


async def test_a_nats_header_is_continued_from_process_to_process(stack):
    with Receiver() as collector:
        env = environment(stack) | exporting_to(collector)
        with (
            Volition("serve", *RING[:2], "--port", "0", env=env) as first,
            Volition("serve", *RING[2:], env=env) as second,
        ):
            for process in (first, second):
                await asyncio.to_thread(process.wait_ready)
            async with looking_in(stack, watcher()), plain_client(stack.nats_url) as client:
                subject, payload = (
                    f"{stack.prefix}.obs.default.watcher",
                    json.dumps(reading("a", 99)),
                )
                await client.jetstream().publish(
                    subject, payload.encode(), headers={"traceparent": PARENT}
                )
                await asyncio.to_thread(
                    eventually, lambda: RING in lineages(collector), "the spans"
                )
            exported = httpx.get(f"{first.url}/metrics", timeout=60, trust_env=False).text
    assert 'volition_frame_seconds_count{service="belief"}' in exported
    assert 'service="goal"' not in exported


def test_a_trace_takes_two_laps_and_no_third():
    second = traces.parent_in({"traceparent": traces.fed_back([PARENT])})
    assert split(second)[0] == PARENT
    assert traces.fed_back([second]) == ""


def test_with_tracing_off_the_sdk_is_never_imported():
    script = (
        "import sys, volition.runtime.command, volition_services.gateway.app\n"
        "from volition_shared.telemetry import traces\n"
        "with traces.recording(['goal']):\n"
        "    print(traces.recorder, 'opentelemetry.sdk' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "None False\n"
