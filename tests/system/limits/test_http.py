"""The HTTP server itself, and the short way for observations, on bare sockets."""

import json
import socket
from contextlib import suppress

import pytest

from tests.support.gateway import Live, fact
from volition_shared.base.settings import Settings

BODY = json.dumps(fact("host:a", "cpu", 1)).encode()
CHUNKED = b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n" % (len(BODY), BODY)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Live(Settings(data=tmp_path_factory.mktemp("http"), port=0)) as live:
        live.deploy(name="a")
        yield live


def answer_to(server, *pieces):
    host, port = server.url.removeprefix("http://").split(":")
    head = f"POST /v1/agents/a/observations HTTP/1.1\r\nHost: {host}\r\n".encode()
    with socket.create_connection((host, int(port)), 30) as connection:
        with suppress(ConnectionError):
            for piece in (head, *pieces):
                connection.sendall(piece)
        return connection.recv(100)


@pytest.mark.parametrize("start", [b"X-Long: ", CHUNKED + b"X-Trailer: "])
def test_headers_with_no_end_are_refused(server, start):
    with suppress(ConnectionResetError):
        assert answer_to(server, start, *[b"x" * 16_384] * 64).startswith(b"HTTP/1.1 400")
    assert server.http.get("/healthz").is_success


@pytest.mark.parametrize(
    "rest", [b"Content-Length: %d\r\n\r\n%s" % (len(BODY), BODY), CHUNKED + b"\r\n"]
)
def test_a_request_that_asks_for_http_2_keeps_its_body(server, rest):
    asking = b"Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AAEA\r\n"
    assert answer_to(server, asking, rest).startswith(b"HTTP/1.1 202")


@pytest.mark.parametrize(
    ("agent", "body", "headers"),
    [
        ("a", BODY, {}),
        ("a", b"[%s, {}, 5]" % BODY, {}),
        ("a", b"[]", {}),
        ("a", b"{", {}),
        ("a", b'{"type": "x", "data": "%s"}' % (b"x" * 300_000), {}),
        ("a", BODY, {"Origin": "https://elsewhere.example"}),
        ("a", BODY, {"Authorization": "Bearer vk.default.wrong"}),
        ("b", BODY, {}),
    ],
    ids=range(8),
)
def test_the_short_way_answers_as_the_route_does(server, agent, body, headers):
    path = f"/v1/agents/{agent}/observations"
    short, usual = (
        server.http.post(path + query, content=body, headers=headers)
        for query in ("", "?wait=false")
    )
    assert (short.status_code, short.content) == (usual.status_code, usual.content)
    assert dict(short.headers) | {"date": ""} == dict(usual.headers) | {"date": ""}
