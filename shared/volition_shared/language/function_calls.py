"""Calling an agent's Python from a core, which must not wait for it for ever.

Each file has one thread, which loads it and makes its calls one at a time, so a connection that
the file opens is used where it was opened. A call that passes its time limit is given up, and a
new thread takes over. While a caller waits, the event loop goes on if the caller's task has a
greenback portal: leases are renewed, requests are answered and other lanes work.
"""

import asyncio
import ctypes
import logging
import os
import sys
import threading
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from queue import SimpleQueue
from typing import Any

from volition_shared.base.clock import SECOND, parse_span
from volition_shared.base.pausing import ON_PAUSE

log = logging.getLogger(__name__)

SETTING = "VOLITION_FUNCTION_TIMEOUT"
REMEMBERED = 600.0
"""For how many seconds a call that was given up counts, or for as long as it still runs."""
MOST_FOR_AN_AGENT = 32
MOST_FOR_A_FILE = 256
"""Calls that were given up and still count. Past these, further calls are refused."""
_SHORTEST_LIMIT = 0.05
_TURN = 0.02
"""How long calls may keep the event loop before it gets a turn."""


class OverdueError(Exception):
    """A call was given up, or was not made. The message follows the function's name."""


class RaisedError(Exception):
    """It names the cause, which may be one such as `SystemExit` that must not reach a core."""


@dataclass(slots=True, eq=False)
class _Call:
    function: Callable[..., Any]
    args: tuple[Any, ...]
    named: dict[str, Any]
    owner: object
    """Stands for the agent."""
    patience: int
    """How many times the usual limit it has."""
    ended: threading.Lock = field(default_factory=threading.Lock)
    began: float = 0.0
    result: Any = None
    error: BaseException | None = None


@dataclass(frozen=True, slots=True)
class _Overrun:
    call: _Call
    thread: threading.Thread
    at: float
    message: str


class FileThread:
    def __init__(self, path: str) -> None:
        self._path = path
        self._queue: SimpleQueue[_Call] = SimpleQueue()
        self._changing = threading.Lock()
        self._thread: threading.Thread | None = None
        self._current: _Call | None = None
        self._overruns: list[_Overrun] = []
        self._took: dict[Callable[..., Any], float] = {}
        """By function, how long its latest call took."""
        self._held = 0.0
        self._loop = asyncio.new_event_loop()
        """Never run here. Older code gets one from `get_event_loop`, as on the main thread."""

    def call(
        self,
        function: Callable[..., Any],
        args: tuple[Any, ...],
        named: dict[str, Any],
        owner: object = None,
        patience: int = 1,
    ) -> Any:
        """Raises `OverdueError`, or whatever `function` does, as a `RaisedError`."""
        call, asked = _Call(function, args, named, owner, patience), time.monotonic()
        call.ended.acquire()
        self._queue.put(call)
        if self._thread is None:
            self._start()
        if not call.ended.acquire(timeout=_TURN):
            self._wait(call)
        self._held += time.monotonic() - asked
        if self._held > _TURN:
            self._held = 0.0
            _pause(0)
        if call.error is not None:
            raise call.error
        return call.result

    def _start(self) -> None:
        """A child process inherits none of its parent's threads."""
        with self._changing:
            if self._thread is None or not self._thread.is_alive():
                name = f"functions of {self._path}"
                self._thread = threading.Thread(target=self._serve, name=name, daemon=True)
                self._thread.start()

    def _serve(self) -> None:
        asyncio.set_event_loop(self._loop)
        while True:
            call = self._queue.get()
            if self._overruns and (refusal := self._refusal(call)):
                call.error = OverdueError(refusal)
                call.ended.release()
                continue
            call.began, self._current = time.monotonic(), call
            result = error = None
            try:
                result = call.function(*call.args, **call.named)
            except BaseException as raised:
                error = RaisedError(f"{type(raised).__name__}: {raised}".rstrip(": "))
                error.__cause__ = raised
            with self._changing:
                if self._current is not call:
                    return
                self._current, call.result, call.error = None, result, error
            self._took[call.function] = time.monotonic() - call.began
            call.ended.release()

    def _wait(self, call: _Call) -> None:
        """Whoever waits may give up the call in hand, whose own caller may have gone."""
        limit = _limit()
        while not call.ended.acquire(timeout=0.001):
            self._start()
            _pause(0.002)
            if (current := self._current) is not None:
                allowed = self._allowed(current, limit)
                if time.monotonic() - current.began > allowed:
                    self._give_up(current, allowed)

    def _allowed(self, call: _Call, limit: float) -> float:
        """Each overrun shortens the limit, so that many bad values cost little more than one."""
        earlier = sum(each.call.function is call.function for each in self._overruns)
        usual = 4 * self._took.get(call.function, 0.0)
        return call.patience * min(limit, max(limit / 8**earlier, usual, _SHORTEST_LIMIT))

    def _give_up(self, call: _Call, allowed: float) -> None:
        message = f"did not return within {allowed:.3g} s ({SETTING})"
        with self._changing:
            if self._current is not call or (thread := self._thread) is None:
                return
            self._current = self._thread = None
            self._overruns = [*self._overruns, _Overrun(call, thread, time.monotonic(), message)]
            frame = sys._current_frames().get(thread.ident or 0)
            # A loop would otherwise take its share of the interpreter for ever.
            ctypes.pythonapi.PyThreadState_SetAsyncExc(
                ctypes.c_ulong(thread.ident or 0), ctypes.py_object(SystemExit)
            )
        call.error = OverdueError(message)
        call.ended.release()
        self._start()
        stack = traceback.extract_stack(frame) if frame else []
        own = [each for each in stack if each.filename not in (__file__, threading.__file__)]
        place = "".join(traceback.format_list(own[-10:])).rstrip()
        log.warning("a call into %s %s; it was at:\n%s", self._path, message, place)

    def _refusal(self, call: _Call) -> str | None:
        recent = time.monotonic() - REMEMBERED
        self._overruns = [it for it in self._overruns if it.at > recent or it.thread.is_alive()]
        own = 0
        for each in self._overruns:
            if each.call.function is call.function:
                if (each.call.args, each.call.named) == (call.args, call.named):
                    return each.message
                own += each.call.owner is call.owner
        if own >= MOST_FOR_AN_AGENT:
            return f"was not called, since {own} of this agent's calls did not return"
        if len(self._overruns) >= MOST_FOR_A_FILE:
            return f"was not called, since {len(self._overruns)} calls into its file did not return"
        return None


class FileFunction:
    """A `@volition.function`, with the thread of its file."""

    def __init__(self, function: Callable[..., Any], thread: FileThread) -> None:
        self.__wrapped__ = function
        self.thread = thread

    def __call__(self, *args: Any, **named: Any) -> Any:
        return self.thread.call(self.__wrapped__, args, named)


def in_a_loop() -> bool:
    """Whether the caller's thread is running an event loop."""
    return asyncio._get_running_loop() is not None


def _limit() -> float:
    # Slow to import, and a simulation needs it only once a call is slow.
    from volition_shared.base.settings import Settings

    default = Settings.model_fields["function_timeout"].default
    try:
        return parse_span(os.environ.get(SETTING) or default).nominal / SECOND
    except ValueError as error:
        raise OverdueError(f"cannot be timed: {SETTING}: {error}") from None


def _pause(seconds: float) -> None:
    # Only a host loads it, and without it there is no portal.
    greenback = sys.modules.get("greenback")
    if hook := ON_PAUSE.get():
        hook(seconds)
    elif greenback is not None and greenback.has_portal():
        greenback.await_(asyncio.sleep(seconds))
    elif seconds:
        time.sleep(seconds)
