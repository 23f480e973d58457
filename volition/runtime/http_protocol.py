"""HTTP on httptools, which is quick, with two things that it lacks by itself."""

from typing import Any

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MOST_HEADER_BYTES = 64 * 1024


class Protocol(HttpToolsProtocol):
    """It limits headers and trailers, and keeps the body of a request that asks to upgrade."""

    def __init__(self, *arguments: Any, **named: Any) -> None:
        super().__init__(*arguments, **named)
        self.parser = _Parser(self)
        self._unfinished = 0
        """The bytes that have come since the last part of a request that was whole."""

    def data_received(self, data: bytes) -> None:
        self._unfinished += len(data)
        super().data_received(data)
        if self._unfinished > MOST_HEADER_BYTES and not self.transport.is_closing():
            self.send_400_response(f"The headers are past {MOST_HEADER_BYTES // 1024} KiB.")

    def on_headers_complete(self) -> None:
        self._unfinished = 0
        if not self.parser.should_upgrade():
            super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._unfinished = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._unfinished = 0
        if not self.parser.should_upgrade():
            super().on_message_complete()


class _Parser(httptools.HttpRequestParser):
    """Java's client, and `curl --http2`, ask for HTTP/2 with each POST. The parser would take the
    body for the start of that, so it is given the request again without the question."""

    def __init__(self, protocol: Protocol) -> None:
        super().__init__(protocol)
        self.set_dangerous_leniencies(lenient_data_after_close=True)
        self._protocol = protocol

    def feed_data(self, data: Any) -> None:
        while True:
            try:
                return super().feed_data(data)
            except httptools.HttpParserUpgrade as upgrade:
                data = self._head() + data[upgrade.args[0] :]

    def _head(self) -> bytes:
        given = self._protocol.headers
        if len(headers := [it for it in given if it[0] != b"upgrade"]) == len(given):
            raise httptools.HttpParserError("there are no tunnels here")
        version = f"HTTP/{self.get_http_version()}".encode()
        first = b" ".join([self.get_method(), self._protocol.url, version])
        return b"\r\n".join([first, *map(b": ".join, headers), b"", b""])
