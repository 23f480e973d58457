"""The commonest observation, a few named numbers, checked in one pass.

It accepts nothing that `payloads.checked` and `envelope.read_checked` would refuse or read in
another way. Whatever it is unsure of, it leaves to those.
"""

from volition_contracts.names import Json
from volition_contracts.ring.events import Claim

_MOST_FACTS = 100
_LONGEST_NAMES = 200


def plain_numbers(item: Json) -> list[Claim] | None:
    """The facts of an observation that has nothing else."""
    if type(item) is not dict or len(item) != 1:
        return None
    facts, claims = item.get("facts"), []
    if type(facts) is not list or not 0 < len(facts) <= _MOST_FACTS:
        return None
    try:
        for fact in facts:
            subject, predicate, value = fact["subject"], fact["predicate"], fact["value"]
            names = subject + predicate
            if not (
                type(fact) is dict
                and len(fact) == 3
                and (type(value) is float or type(value) is int)
                and -1e15 < value < 1e15
                and type(subject) is type(predicate) is str
                and len(names) <= _LONGEST_NAMES
                and names.isprintable()
                and subject[0] not in " :"
                and subject[-1] != ":"
                and predicate[0] != " "
            ):
                return None
            claims.append(Claim(subject, predicate, value))
    except (LookupError, TypeError):
        return None
    return claims
