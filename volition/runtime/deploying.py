"""Deploying the agents that the operator names on the command line."""

import asyncio
import logging
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from volition_contracts.names import Json
from volition_contracts.ring.commands import Deploy
from volition_contracts.ring.intake import Letter
from volition_shared.host.site import patiently
from volition_shared.mind.documents import load
from volition_shared.model.choice import has_model
from volition_shared.records import AgentRecord
from volition_shared.service import Surroundings

log = logging.getLogger(__name__)


async def deploy(surroundings: Surroundings, tenant: str, deploys: Mapping[str, Deploy]) -> None:
    """Return once the store shows each of them."""
    wanted = {
        name: replace(each, trusted=True, model=has_model(surroundings.settings, each.definition))
        for name, each in deploys.items()
    }
    letters = [Letter(tenant, name, each) for name, each in wanted.items()]
    if letters:
        await patiently(partial(surroundings.port.submit, letters), "deploy")
    for name, each in wanted.items():
        look = partial(surroundings.store.get, "agents", tenant, name, "agent")
        waited = 0
        while not ((found := await patiently(look, "deploy")) and _shows(found.doc, each)):
            await asyncio.sleep(0.02)
            if (waited := waited + 1) == 1000:
                log.warning("perception has not yet taken %s; is it behind, or away?", name)


def _shows(doc: Json, wanted: Deploy) -> bool:
    stored = load(AgentRecord, doc).deploy
    # An agent that has adopted goals keeps the definition that it was given as `base`.
    stored.definition = doc.get("base", stored.definition)
    return all(
        getattr(stored, name) == getattr(wanted, name)
        for name in ("definition", "params", "python", "model", "trusted")
    )
