"""Sharing one service's partitions among its replicas.

Leases only keep owners from getting in each other's way; the journal's fence keeps data safe.
No clocks are compared: a replica is dead to another that sees no beat from it for a whole lease.
"""

import asyncio
import os
import secrets
import socket
from dataclasses import dataclass, field
from time import monotonic
from typing import TypeAlias

from volition_shared.host.journal.lanes import SYSTEM
from volition_shared.store.protocol import Store, StoreUnavailableError, Versioned

RENEWALS = 5
"""In each lease."""


@dataclass(frozen=True, slots=True)
class Sole:
    """For the only process that can open its store."""

    partitions: int
    period: float = 3600.0
    settled: bool = True

    async def renew(self, running: set[int]) -> set[int]:
        return set(range(self.partitions))

    def holds(self, partition: int) -> bool:
        return True

    async def leave(self) -> None:
        pass


@dataclass(slots=True)
class Roster:
    """The register of one service."""

    beats: dict[str, int] = field(default_factory=dict)
    held: dict[str, list[int]] = field(default_factory=dict)

    def drop(self, member: str) -> None:
        self.beats.pop(member, None)
        self.held.pop(member, None)

    def share(self, member: str, partitions: int) -> list[int]:
        """What a member should run: its own first, then free ones, up to an even share."""
        taken = {partition for held in self.held.values() for partition in held}
        free = [partition for partition in range(partitions) if partition not in taken]
        return [*self.held.get(member, ()), *free][: self.quota(member, partitions)]

    def quota(self, member: str, partitions: int) -> int:
        ranking = sorted(self.beats, key=lambda each: (-len(self.held.get(each, ())), each))
        even, extra = divmod(partitions, len(ranking))
        return even + (ranking.index(member) < extra)


class Shared:
    def __init__(self, store: Store, service: str, partitions: int, seconds: float) -> None:
        self.period = seconds / RENEWALS
        """How many seconds to leave between renewals."""
        self.settled = False
        """It has its share, and each other replica has shown that it lives."""
        self._store = store
        self._service = service
        self._partitions = partitions
        self._seconds = seconds
        self._me = f"{socket.gethostname()}-{os.getpid()}-{secrets.token_hex(3)}".replace(".", "-")
        self._held: set[int] = set()
        self._until = 0.0
        self._seen: dict[str, tuple[int, float]] = {}
        self._written: Versioned | None = None
        self._doubted: dict[str, int] | None = None
        """The replicas that were there at its start, each with the beat that it had."""

    def holds(self, partition: int) -> bool:
        return partition in self._held and monotonic() < self._until

    async def renew(self, running: set[int]) -> set[int]:
        """The partitions to run. One that is in `running` is not handed on until it has stopped."""
        try:
            while True:
                began = monotonic()
                version, roster = await self._read()
                self._bury(roster, began)
                roster.beats[self._me] = version + 1
                mine = set(roster.held.get(self._me, ()))
                # A lane that was lost must have stopped before it is taken again.
                share = set(roster.share(self._me, self._partitions)) - (running - mine)
                held = share | (mine & running)
                roster.held[self._me] = sorted(held)
                if await self._write(version, roster):
                    self._held, self._until = held, began + self._seconds
                    self.settled = self.settled or self._has_settled(roster, share)
                    return share
        except StoreUnavailableError:
            # Nobody else can beat either, so the time of an outage counts against no one.
            self._seen.clear()
            raise

    def _has_settled(self, roster: Roster, share: set[int]) -> bool:
        """After a crash, the dead process holds its partitions until its lease has run out."""
        if self._doubted is None:
            self._doubted = {it: beat for it, beat in roster.beats.items() if it != self._me}
        if any(roster.beats.get(member) == beat for member, beat in self._doubted.items()):
            return False
        return len(share) >= roster.quota(self._me, self._partitions)

    def _bury(self, roster: Roster, now: float) -> None:
        """If the roster is out of date, the write that follows fails, and nobody is buried."""
        seen, self._seen = self._seen, {}
        for member, beat in list(roster.beats.items()):
            known, since = seen.get(member, (None, 0.0))
            self._seen[member] = (beat, since if known == beat else monotonic())
            if member != self._me and now - self._seen[member][1] >= self._seconds:
                roster.drop(member)

    async def leave(self) -> None:
        self._held = set()
        while True:
            version, roster = await self._read()
            roster.drop(self._me)
            if await self._write(version, roster):
                return

    async def _read(self) -> tuple[int, Roster]:
        register, self._written = self._written, None
        register = register or await self._store.read("leases", SYSTEM, self._service)
        if not register:
            return 0, Roster()
        return register.version, Roster(dict(register.doc["beats"]), dict(register.doc["held"]))

    async def _write(self, version: int, roster: Roster) -> bool:
        doc = {"beats": roster.beats, "held": roster.held}
        won = await self._store.swap("leases", SYSTEM, self._service, version, doc)
        # A lone replica saves itself the read.
        self._written = Versioned(version + 1, doc) if won and len(roster.beats) == 1 else None
        return won


async def any_alive(store: Store, seconds: float) -> bool:
    """Whether some replica renews a lease of this length. It watches if any is on a roster."""
    before = await store.registers("leases", SYSTEM)
    for _ in range(RENEWALS if any(it.doc["beats"] for *_, it in before) else 0):
        await asyncio.sleep(seconds / RENEWALS)
        if await store.registers("leases", SYSTEM) != before:
            return True
    return False


Leases: TypeAlias = Sole | Shared
