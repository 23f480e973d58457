"""The short form of facts, `{"host:web1.cpu": 95}`, which scenarios and simulations take."""

from collections.abc import Mapping

from volition_contracts.names import Json

_MAPPINGS = (dict, Mapping)


def spelt_out(observation: Json) -> Json:
    """Anything that is not an observation with such facts stays as it is."""
    facts = observation.get("facts") if isinstance(observation, _MAPPINGS) else None
    if type(facts) is list or not isinstance(facts, Mapping):
        return observation
    parts = ((str(key).rpartition("."), value) for key, value in facts.items())
    listed = [
        {"subject": subject or None, "predicate": predicate, "value": value}
        for (subject, _, predicate), value in parts
    ]
    return {**observation, "facts": listed}
