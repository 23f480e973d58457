"""`via: python`: a function of the agent's own file.

It never runs on the services' event loop, so one that blocks cannot stall the ring. A plain
function gets a thread of its own. Async functions share one loop, as their clients expect.
"""

import asyncio
import inspect
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import suppress
from copy import deepcopy
from functools import cache, partial

from volition_contracts.names import Json
from volition_services.intention.transports.call import Call, FailedError, RefusedError
from volition_shared import user_code
from volition_shared.problems import unknown_name

KEY_PARAMETER = "idempotency_key"


async def perform(call: Call) -> object:
    if call.deploy.python is None:
        raise RefusedError("`via: python` needs the agent's `python` file")
    call.allowed.python(call.deploy.python)
    actions = (await asyncio.to_thread(user_code.load, call.deploy.python)).actions
    if call.action not in actions:
        raise RefusedError(unknown_name("@volition.action", call.action, actions))
    work = _bind(actions[call.action], call)
    await call.begin()
    ended: Future[object] = Future()
    # A daemon, so that a function which never returns does not keep the process from ending.
    threading.Thread(target=_run, args=(work, ended, _loop()), daemon=True).start()
    call.running = asyncio.wrap_future(ended)
    return await asyncio.shield(call.running)


def _bind(function: Callable[..., object], call: Call) -> Callable[[], object]:
    signature = inspect.signature(function)
    keywords: dict[str, Json] = deepcopy(call.args)
    if KEY_PARAMETER in signature.parameters:
        keywords.setdefault(KEY_PARAMETER, call.key)
    try:
        signature.bind(**keywords)
    except TypeError as error:
        raise RefusedError(f"the step's arguments do not fit {call.action}: {error}") from None
    return partial(function, **keywords)


def _run(
    work: Callable[[], object], ended: Future[object], loop: asyncio.AbstractEventLoop
) -> None:
    ended.set_running_or_notify_cancel()
    try:
        result = work()
        if inspect.isawaitable(result):
            result = asyncio.run_coroutine_threadsafe(_finish(result), loop).result()
        ended.set_result(result)
    except BaseException as error:
        ended.set_exception(FailedError(f"{type(error).__name__}: {error}".rstrip(": ")))


async def _finish(work: Awaitable[object]) -> object:
    return await work


@cache
def _loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()

    def serve() -> None:
        while True:
            # A function that calls `sys.exit` fails, but that also stops its loop.
            with suppress(SystemExit, KeyboardInterrupt):
                loop.run_forever()

    threading.Thread(target=serve, name="python actions", daemon=True).start()
    return loop
