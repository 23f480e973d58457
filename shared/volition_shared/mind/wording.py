"""Pieces of the sentences in decisions."""

from collections.abc import Sequence

from volition_contracts.decision import BeliefUsed
from volition_contracts.names import Json
from volition_shared.expressions import as_text

_QUOTED = 3
_LONGEST = 60


def about(name: str, subject: str | None) -> str:
    return f"{name} for {subject}" if subject else name


def brief(value: Json, longest: int = _LONGEST) -> str:
    text = f"{value:.6g}" if isinstance(value, float) and abs(value) < 1e5 else as_text(value)
    text = " ".join(text[: 2 * longest].split())
    return text if len(text) <= longest else f"{text[: longest - 3]}..."


def quoting(beliefs: Sequence[BeliefUsed], subject: str | None) -> str:
    """Such as ` (cpu is 95)`. Beliefs about anything but `subject` are named in full."""
    shown = [
        f"{'' if used.subject == subject else f'{used.subject}.'}{used.predicate} is "
        + brief(used.value)
        for used in beliefs[:_QUOTED]
    ]
    return f" ({', '.join(shown)})" if shown else ""


def clauses_in_words(clauses: Sequence[dict[str, Json]], wanted: bool | None = None) -> str:
    """Such as `host.cpu > 90 is false (host.cpu is 20)`; with `wanted`, only those that are not."""
    sentences = []
    for clause in clauses:
        if wanted is None or clause["holds"] is not wanted:
            parts = ", ".join(
                f"{part['text']} is {brief(part['value'])}" for part in clause["parts"]
            )
            sentences.append(
                f"{clause['text']} is {brief(clause['holds'])}{parts and f' ({parts})'}"
            )
    return "; ".join(sentences)
