"""Deploying the agents that the operator names on the command line."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from pydantic import TypeAdapter

from volition_contracts.ring.commands import Deploy
from volition_contracts.ring.intake import Letter
from volition_shared.host.site import patiently
from volition_shared.records import AgentRecord
from volition_shared.service import Surroundings

_RECORD = TypeAdapter(AgentRecord)


async def deploy(surroundings: Surroundings, tenant: str, deploys: Mapping[str, Deploy]) -> None:
    """Return once the store shows each of them."""
    model = surroundings.settings.model is not None
    wanted = {name: replace(each, trusted=True, model=model) for name, each in deploys.items()}
    letters = [Letter(tenant, name, each) for name, each in wanted.items()]
    if letters:
        await patiently(partial(surroundings.port.submit, letters), "deploy")
    for name, each in wanted.items():
        look = partial(surroundings.store.get, "agents", tenant, name, "agent")
        while not ((found := await patiently(look, "deploy")) and _shows(found.doc, each)):
            await asyncio.sleep(0.02)


def _shows(doc: object, wanted: Deploy) -> bool:
    stored = _RECORD.validate_python(doc).deploy
    return all(
        getattr(stored, name) == getattr(wanted, name)
        for name in ("definition", "params", "python", "model", "trusted")
    )
