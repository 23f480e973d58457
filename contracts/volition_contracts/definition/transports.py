"""Who carries an action out, and the keys that each `via` takes."""

from typing import Literal

from volition_contracts.definition.fields import Spec


class TransportSpec(Spec):
    via: Literal["event", "worker", "python", "http", "email", "mcp", "llm"] = "event"
