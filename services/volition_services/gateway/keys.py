"""API keys. A key reads `vk.<tenant>.<id>.<secret>`, and the store holds only its hash."""

import hashlib
import hmac
import re
import secrets
from collections.abc import Sequence

from volition_contracts.names import Json, Micros
from volition_contracts.requests import Scope
from volition_contracts.views import KeyView, NewKey
from volition_shared.clock import to_datetime
from volition_shared.store.protocol import Store

_SPACE = "api_keys"
_FORM = re.compile(r"vk\.([A-Za-z0-9_-]{1,64})\.([0-9a-f]{12})\.[A-Za-z0-9_-]{43}")
# Outlives every key and tenant, so that revoking the last key does not open the server.
_LOCK = ("access", "*", "keys")


def _hash(key: str) -> str:
    # The secret is 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(key.encode()).hexdigest()


def _view(tenant: str, key_id: str, doc: dict[str, Json]) -> KeyView:
    created = to_datetime(doc["created"])
    return KeyView(
        id=key_id, tenant=tenant, name=doc["name"], scopes=doc["scopes"], created=created
    )


class Keys:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._required = False

    async def required(self) -> bool:
        """Whether a key has ever been made."""
        self._required = self._required or await self._store.read(*_LOCK) is not None
        return self._required

    async def create(self, tenant: str, name: str, scopes: Sequence[Scope], now: Micros) -> NewKey:
        await self._store.swap(*_LOCK, 0, {"since": now})
        while True:
            key_id = secrets.token_hex(6)
            key = f"vk.{tenant}.{key_id}.{secrets.token_urlsafe(32)}"
            doc = {"name": name, "scopes": sorted(set(scopes)), "created": now, "hash": _hash(key)}
            if await self._store.swap(_SPACE, tenant, key_id, 0, doc):
                return NewKey(**dict(_view(tenant, key_id, doc)), key=key)

    async def verify(self, key: str) -> KeyView | None:
        if not (parts := _FORM.fullmatch(key)):
            return None
        stored = await self._store.read(_SPACE, parts[1], parts[2])
        if stored is None or not hmac.compare_digest(stored.doc["hash"], _hash(key)):
            return None
        return _view(parts[1], parts[2], stored.doc)

    async def of(self, tenant: str | None) -> list[KeyView]:
        found = await self._store.registers(_SPACE, tenant)
        views = [_view(owner, key_id, stored.doc) for owner, key_id, stored in found]
        return sorted(views, key=lambda view: (view.tenant, view.created))

    async def revoke(self, tenant: str, key_id: str) -> bool:
        stored = await self._store.read(_SPACE, tenant, key_id)
        return stored is not None and await self._store.swap(
            _SPACE, tenant, key_id, stored.version, None
        )
