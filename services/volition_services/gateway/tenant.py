"""One tenant's view of the system. Routes reach the store and the intake only through it."""

import asyncio
import secrets
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, TypeVar

from volition_contracts.definition import Definition
from volition_contracts.names import Json
from volition_contracts.ring.commands import Control
from volition_contracts.ring.intake import Body, Confirm, Letter
from volition_contracts.ring.records.audit import AUDIT, WHOLE_TENANT
from volition_contracts.ring.records.versions import StoredAgent
from volition_services.gateway.auth.caller import Caller
from volition_services.gateway.errors import ApiError
from volition_shared.base.errors import UnavailableError
from volition_shared.base.problems import unknown_name
from volition_shared.kernel.mind import load
from volition_shared.kernel.protocol import WITHHELD, Question, ServiceName, Write
from volition_shared.language.program.program import Program
from volition_shared.service.protocol import JobContext

T = TypeVar("T")

_USUALLY_SHOWS = 2.0
_OWNERS: dict[str, ServiceName] = {
    "beliefs": "belief",
    "history": "belief",
    "goals": "goal",
    "intentions": "intention",
    "actions": "intention",
    "promises": "intention",
    "decisions": "learning",
    "experiments": "learning",
}


def parse(kind: type[T], doc: Json) -> T:
    """A document that a read found, and that therefore is no tombstone, as its record."""
    return load(kind, doc)


@lru_cache(maxsize=64)
def read_definition(text: str) -> Definition:
    return Definition.model_validate_json(text)


async def eventually(look: Callable[[], Awaitable[T]], seconds: float) -> T:
    """Looks until something is found, or time is up. Documents trail the journal a little."""
    deadline = time.monotonic() + seconds
    pause = 0.01
    while not (found := await look()) and time.monotonic() < deadline:
        await asyncio.sleep(pause)
        pause = min(pause * 1.5, 0.2)
    return found


@dataclass(frozen=True, slots=True)
class Timeouts:
    """How many seconds a request waits for the ring."""

    effect: float = 30.0
    """For a stored command to show in the documents."""
    lag: float = 3.0
    """For a document that the caller may have heard of before it was written."""


@dataclass(frozen=True, slots=True)
class Tenant:
    system: JobContext
    caller: Caller
    timeouts: Timeouts

    @property
    def name(self) -> str:
        return self.caller.tenant

    async def get(self, collection: str, agent: str, key: str) -> dict[str, Json] | None:
        found = await self.system.store.get(collection, self.name, agent, key)
        return found.doc if found else None

    async def find(self, collection: str, agent: str | None, **options: Any) -> list[Write]:
        return await self.system.store.find(collection, self.name, agent, **options)

    async def read(self, kind: type[T], collection: str, agent: str, key: str) -> T | None:
        doc = await self.get(collection, agent, key)
        return None if doc is None else load(kind, doc)

    async def trails(self, agent: str | None, collections: Sequence[str]) -> bool:
        """Ask before reading: what is written between the two then only makes it too careful."""
        owner = _OWNERS.get(collections[0].removeprefix("past_"), "perception")
        return await self.system.port.trails(owner, self.name, agent, collections)

    async def send(self, agent: str, body: Body) -> None:
        await self.system.port.submit([Letter(self.name, agent, body)])

    async def record(self, agent: str) -> StoredAgent | None:
        return await self.read(StoredAgent, "agents", agent, "agent")

    async def written(self, collection: str, agent: str, key: str) -> None:
        """Wait for a document that an agent's record names: one batch lands in any order."""
        await eventually(lambda: self.get(collection, agent, key), self.timeouts.lag)

    async def once(
        self, agent: str, ready: Callable[[StoredAgent | None], bool]
    ) -> StoredAgent | None:
        """The agent's record, once a stored command shows in it, and in the audit log."""
        record: StoredAgent | None = None

        async def shown() -> bool:
            nonlocal record
            record = await self.record(agent)
            return ready(record)

        async def taken() -> bool:
            return await shown() or bool(await self.get("receipts", agent, confirm.receipt))

        if not await eventually(shown, min(_USUALLY_SHOWS, self.timeouts.effect)):
            # Another command may have overtaken it, and then the record will never show it.
            confirm = Confirm(secrets.token_hex(12))
            await self.send(agent, confirm)
            await self.await_effect(taken)
            if not (ready(record) or await eventually(shown, self.timeouts.lag)):
                raise ApiError(
                    409,
                    f"the command was taken, but {agent} does not show it: another one came just "
                    "after it, or an `error` decision says why it was refused",
                )
        if record is not None and record.audited:
            await self.written(AUDIT, WHOLE_TENANT, record.audited)
        return record

    async def once_gone(self, agent: str, life: str | None) -> None:
        """Nothing can overtake a removal, so it needs no `Confirm`, whose receipt would stay."""

        async def gone() -> bool:
            record = await self.record(agent)
            return record is None or record.deploy.life != life

        await self.await_effect(gone)
        if life is not None:
            where = {"life": life, "change": "remove"}
            audited = partial(self.find, AUDIT, WHOLE_TENANT, where=where, limit=1, reverse=True)
            await eventually(audited, self.timeouts.lag)

    async def erase_audit_log(self) -> None:
        """Through perception, whose journal would otherwise bring entries back after a crash."""

        async def empty() -> bool:
            return not await self.find(AUDIT, WHOLE_TENANT, limit=1)

        await self.send(WHOLE_TENANT, Control("remove"))
        await self.await_effect(empty)

    async def await_effect(self, shown: Callable[[], Awaitable[bool]]) -> None:
        if not await eventually(shown, self.timeouts.effect):
            late = f"has not taken effect within {self.timeouts.effect:g} s"
            raise ApiError(503, f"the command is stored, but {late}; is perception running?")

    async def agent_names(self) -> list[str]:
        return [found.agent for found in await self.find("agents", None, limit=100_000)]

    async def agent(self, name: str) -> "Deployed":
        if (record := await self.record(name)) is None:
            raise ApiError(404, unknown_name("agent", name, await self.agent_names()))
        return Deployed(self, name, record)


@dataclass(frozen=True, slots=True)
class Deployed:
    """An agent that exists, as it stood when the request came."""

    tenant: Tenant
    name: str
    record: StoredAgent

    @property
    def definition(self) -> Definition:
        """Read without compiling, so that it needs no Python file on this machine."""
        return read_definition(self.record.deploy.definition)

    @property
    def program(self) -> Program:
        return self.tenant.system.programs.accepted(self.record.deploy, self.tenant.name)

    async def send(self, body: Body) -> None:
        await self.tenant.send(self.name, body)

    async def ask(self, service: ServiceName, topic: str, **details: Json) -> Json:
        question = Question(topic, self.tenant.name, self.name, self.tenant.system.now(), details)
        return await self.tenant.system.port.ask(service, question)

    async def ask_about(
        self, subject: str | None, service: ServiceName, topic: str, **details: Json
    ) -> Json:
        """With the readings that the belief service has withheld, unless that is away."""
        with suppress(UnavailableError):
            if subject:
                details[WITHHELD] = await self.ask("belief", WITHHELD, subject=subject)
        return await self.ask(service, topic, subject=subject, **details)
