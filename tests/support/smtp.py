"""Mailpit, a real SMTP server that keeps what it is sent."""

import subprocess
from collections.abc import Sequence
from email import message_from_bytes, policy
from email.message import EmailMessage
from pathlib import Path

import httpx

from tests.support.servers import LOOPBACK, Server, free_port, program


class Mailpit(Server):
    def __init__(self, folder: Path, options: Sequence[str] = ()) -> None:
        self._program = program("mailpit")
        super().__init__(folder)
        self._options = options
        self._address = f"{LOOPBACK}:{free_port()}"

    def command(self) -> list[str]:
        return [
            self._program,
            *("--smtp", f"{LOOPBACK}:{self.port}", "--listen", self._address),
            *("--database", str(self.folder / "mail.db")),
            *("--disable-version-check", "--smtp-disable-rdns", *self._options),
        ]

    def answers(self) -> bool:
        try:
            return super().answers() and self._get("info").is_success
        except httpx.TransportError:
            return False

    def mail(self) -> list[EmailMessage]:
        """Oldest first. Mailpit lists in `Bcc` whoever the envelope names and no header does."""
        listed = self._get("messages").json()["messages"]
        return [
            message_from_bytes(self._get(f"message/{m['ID']}/raw").content, policy=policy.default)
            for m in reversed(listed)
        ]

    def empty(self) -> None:
        httpx.delete(f"http://{self._address}/api/v1/messages", verify=False).raise_for_status()

    def _get(self, path: str) -> httpx.Response:
        return httpx.get(f"http://{self._address}/api/v1/{path}", verify=False, timeout=30)


def certificate(folder: Path) -> tuple[Path, Path]:
    """A self-signed certificate for loopback, and its key."""
    public, private = folder / "certificate.pem", folder / "key.pem"
    subprocess.run(
        [
            *(program("openssl"), "req", "-x509", "-nodes", "-days", "2", "-subj", "/CN=test"),
            *("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"),
            *("-addext", f"subjectAltName=IP:{LOOPBACK}", "-keyout", private, "-out", public),
        ],
        check=True,
        capture_output=True,
    )
    return public, private
