"""From the options of `run` and `serve` to a process that runs until it is told to stop."""

import asyncio
import gc
import signal
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from volition.agent import Agent, AgentError
from volition.cli.arguments import is_name, key_texts, param_values
from volition.cli.terminal import FAILED, stop, stopping_on, warn
from volition.policies import load_policy
from volition.runtime.system import EVERYTHING, GATEWAY, Runtime, start
from volition.runtime.web import StartError
from volition_contracts.definition import Definition
from volition_contracts.definition.policy import PolicySpec
from volition_contracts.ring.commands import Deploy
from volition_shared.base.problems import unknown_name
from volition_shared.base.settings import Settings
from volition_shared.base.watchdog import reporting_freezes
from volition_shared.host.worker import rewinding
from volition_shared.language.agentfile import policies
from volition_shared.language.program.policy import Policy
from volition_shared.store.opening import place_of
from volition_shared.store.protocol import StoreRefusedError
from volition_shared.telemetry import logs, traces

_LOADED_BETWEEN_COLLECTIONS = 2_000_000
"""Objects. Nearly all that a start makes is there to stay, so scanning it would be wasted."""


def deployments(files: Sequence[Path], params: Sequence[str], tenant: str) -> dict[str, Deploy]:
    """A parameter goes to each agent that declares it."""
    if not is_name(tenant):
        stop("a tenant's name has 1 to 64 letters, digits, _ and -")
    given = key_texts(list(params), "--param")
    declared: set[str] = set()
    deploys: dict[str, Deploy] = {}
    for file in files:
        with stopping_on(AgentError):
            agent = Agent.from_file(file)
            agent._check_functions()
            if agent.name in deploys:
                stop(f"{file}: another of these files also names its agent {agent.name}")
            for warning in agent.warnings:
                warn(warning)
            own = agent.definition.params
            deploys[agent.name] = agent._deployment(
                param_values({k: v for k, v in given.items() if k in own}, own)
            )
            declared |= own.keys()
    for name in sorted(given.keys() - declared):
        stop(f"--param: {unknown_name('parameter', name, declared)}")
    return deploys


def policy_for(file: Path, deploys: Mapping[str, Deploy]) -> PolicySpec:
    with stopping_on(AgentError):
        spec = load_policy(file)
    agents = {name: Definition.model_validate_json(it.definition) for name, it in deploys.items()}
    for warning in policies.warnings(Policy(spec), agents):
        warn(f"{file}: warning: {warning}")
    return spec


def chosen(services: Sequence[str], settings: Settings) -> list[str]:
    for name in services:
        if name not in EVERYTHING:
            stop(unknown_name("service", name, EVERYTHING))
    if not (settings.nats_url and settings.mongo_url):
        stop(
            "`serve` runs against the stack: give --nats and --mongo, or set VOLITION_NATS_URL and "
            "VOLITION_MONGO_URL. `volition run` needs no server."
        )
    return [name for name in EVERYTHING if name in services]


def run_until_stopped(
    settings: Settings,
    services: Sequence[str],
    deploys: Mapping[str, Deploy],
    tenant: str,
    policy: PolicySpec | None = None,
) -> None:
    logs.configure(settings.log_level, as_json=settings.log_json)
    try:
        with traces.recording(services), asyncio.Runner(loop_factory=_loop_factory()) as runner:
            runner.run(_run(settings, services, deploys, tenant, policy))
    except StartError as error:
        stop(str(error))
    except _BrokenError as error:
        stop(f"Volition has stopped: {error}", FAILED)
    except (asyncio.CancelledError, KeyboardInterrupt):
        warn("Stopped.")


class _BrokenError(Exception):
    pass


async def _run(
    settings: Settings,
    services: Sequence[str],
    deploys: Mapping[str, Deploy],
    tenant: str,
    policy: PolicySpec | None,
) -> None:
    """The first signal drains the process, and a second one kills it."""
    loop, main = asyncio.get_running_loop(), asyncio.current_task()
    assert main
    signals = (signal.SIGINT, signal.SIGTERM)

    def drain() -> None:
        for number in signals:
            loop.remove_signal_handler(number)
            signal.signal(number, signal.SIG_DFL)
        main.cancel()

    with suppress(NotImplementedError):
        for number in signals:
            loop.add_signal_handler(number, drain)
    http = GATEWAY in services or "port" in settings.model_fields_set
    gc.set_threshold(_LOADED_BETWEEN_COLLECTIONS)
    with reporting_freezes():
        async with start(
            settings, services, deploys=deploys, tenant=tenant, policy=policy, http=http
        ) as runtime:
            gc.freeze()
            _tune_collector()
            warn(_greeting(runtime, services, deploys))
            error = await asyncio.shield(runtime.broken)
            raise _BrokenError(str(error) if isinstance(error, StoreRefusedError) else repr(error))


def _greeting(runtime: Runtime, services: Sequence[str], deploys: Mapping[str, Deploy]) -> str:
    settings = runtime.settings
    what = ", ".join(deploys if tuple(services) == EVERYTHING else services) or "no new agent"
    where = f" at {runtime.url}" if runtime.url else ""
    subjects = f", subjects under {settings.prefix}" if settings.nats_url else ""
    shadow = " As a shadow, it carries out nothing." if settings.shadow else ""
    clock = " But its clock is ahead, and /readyz fails." if rewinding.faults(runtime.host) else ""
    place = f"data in {place_of(settings)}{subjects}"
    return f"Volition is ready{where} with {what}; {place}.{shadow}{clock}"


def _tune_collector() -> None:
    """A frame makes thousands of objects that hold no cycles, and scanning them is wasted.

    Each collection stops every agent, so the young ones are kept small and the full one rare. For
    the same reason a thread, such as one that reads a file, soon gives the interpreter back.
    """
    sys.setswitchinterval(0.001)
    gc.set_threshold(50_000, 1, 1_000)


def _loop_factory() -> Callable[[], asyncio.AbstractEventLoop] | None:
    if sys.platform == "win32":
        return None
    import uvloop

    return uvloop.new_event_loop
