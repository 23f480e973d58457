"""Real `volition` processes, which a test can stop, kill, freeze and start again."""

import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Self

from tests.support.servers import wait_until

_READY = re.compile(r"Volition is ready(?: at (\S+))?")


class Volition:
    """`Volition("run", file, "--data", folder)`. If it needs a port, it gets `--port 0`.

    It runs in a folder of its own. Every method blocks.
    """

    def __init__(
        self, *arguments: object, env: Mapping[str, str] | None = None, python: str = sys.executable
    ) -> None:
        self._python = python
        self.arguments = [str(argument) for argument in arguments]
        self.env = dict(env or {})
        listens = self.arguments[0] == "run" or "gateway" in self.arguments
        if listens and "--port" not in self.arguments and "VOLITION_PORT" not in self.env:
            self.arguments += ["--port", "0"]
        self.url = ""
        self._folder = tempfile.TemporaryDirectory(prefix="volition-")
        self._log = Path(self._folder.name) / "output"
        self._log.touch()
        self._began = 0
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def log(self) -> str:
        """All that it has written, across its restarts."""
        return self._log.read_text(errors="replace")

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    @property
    def pid(self) -> int:
        assert self._process
        return self._process.pid

    def start(self) -> Self:
        """It does not wait, so that several can start at once."""
        assert not self.running
        self._began = len(self.log)
        with self._log.open("ab") as log:
            self._process = subprocess.Popen(
                [self._python, "-c", "from volition.cli import main; main()", *self.arguments],
                env=os.environ | self.env,
                cwd=self._folder.name,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        return self

    def ready(self) -> bool:
        running = self.running
        if found := _READY.search(self.log, self._began):
            self.url = found[1] or ""
        elif not running:
            raise RuntimeError(f"volition {' '.join(self.arguments)} ended:\n{self.log[-4000:]}")
        return bool(found)

    def wait_ready(self) -> Self:
        try:
            wait_until(self.ready, f"volition {' '.join(self.arguments)} to be ready", 120)
        except TimeoutError as error:
            raise TimeoutError(f"{error}:\n{self.log[-4000:]}") from None
        return self

    def wait(self, seconds: float = 90) -> int:
        assert self._process
        return self._process.wait(seconds)

    def stop(self) -> int:
        """SIGTERM. Gives the exit status."""
        self.thaw()
        self._signal(signal.SIGTERM)
        return self.wait()

    def kill(self) -> None:
        self._signal(signal.SIGKILL)
        if self._process:
            self._process.wait()

    def freeze(self) -> None:
        self._signal(signal.SIGSTOP)

    def thaw(self) -> None:
        self._signal(signal.SIGCONT)

    def _signal(self, number: int) -> None:
        if self._process:
            self._process.send_signal(number)

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self.kill()
        if failure:
            print(f"--- volition {' '.join(self.arguments)}\n{self.log[-6000:]}")
        self._folder.cleanup()
