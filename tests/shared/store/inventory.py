"""What a store can hold, going by the code, and what one does hold."""

from importlib import import_module

from volition_shared.kernel.protocol import RING
from volition_shared.language.program.cache import Programs
from volition_shared.store.protocol import SavedDocument, SavedRegister

NEVER_WRITTEN = {("belief", "belief_jobs")}
"""Every mind has a collection of jobs, but the belief service starts none."""
SPACES = {
    "volition_services/gateway/auth/keys.py": {"access", "api_keys"},
    "volition_services/gateway/commands/answers.py": {"answers"},
    "volition_services/gateway/commands/replies.py": {"answers"},
    "volition_services/intention/jobs/transports/claims.py": {"claims"},
    "volition_services/learning/jobs/pools.py": {"pools"},
    "volition_shared/host/journal/lanes.py": {"layout"},
    "volition_shared/llm/calls.py": {"model_calls"},
    "volition_shared/service/connections/grants.py": {"grants"},
    "volition_shared/service/links.py": {"links"},
    "volition_shared/service/reservations.py": {"reservations"},
    "volition_shared/host/cluster/leases.py": set(),  # A lease ends with its holder.
    "volition_shared/host/backup.py": set(),  # A store that has its mark cannot be opened.
    "volition/runtime/repartitioning.py": set(),  # The same.
}
"""The lasting spaces of registers, by each module outside the store that writes any."""


def declared():
    """Service and collection, or `registers` and a space."""
    found = {("registers", space) for spaces in SPACES.values() for space in spaces}
    for name in RING:
        core = import_module(f"volition_services.{name}.app").SERVICE.core(Programs())
        found |= {(name, collection) for collection in (*core.state, *core.logs)}
    return found - NEVER_WRITTEN


def held(items):
    """The same, of a snapshot."""
    documents = (it for it in items if isinstance(it, SavedDocument))
    return {(it.lane.service, it.write.collection.removesuffix("_blocks")) for it in documents} | {
        ("registers", it.space) for it in items if isinstance(it, SavedRegister)
    }
