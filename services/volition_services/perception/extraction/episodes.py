"""Observations that say something in words are remembered as episodes."""

from volition_contracts.names import Json, Micros
from volition_contracts.ring.events import Observed
from volition_shared.lessons import ADVISERS, Episode

_FEWEST_WORDS = 3
_LONGEST = 4_000
_DEEPEST = 4


def episode_of(observed: Observed, at: Micros) -> Episode | None:
    """It runs for every observation, and most hold only numbers and names."""
    texts: dict[str, None] = {}
    if observed.data is not None:
        _gather(observed.data, texts, _DEEPEST)
    for fact in observed.facts:
        if type(fact.value) is str:
            _gather(fact.value, texts, 0)
    if not texts or observed.source in ADVISERS:
        return None
    subject = observed.subject or (observed.facts[0].subject if observed.facts else None)
    text = " ".join(texts)[:_LONGEST]
    return Episode(observed.cause, at, "observation", text, observed.cause, subject)


def _gather(value: Json, texts: dict[str, None], depth: int) -> None:
    if type(value) is str:
        if _is_prose(value):
            texts[" ".join(value[:_LONGEST].split())] = None
    elif depth and type(value) in (dict, list):
        for item in value.values() if type(value) is dict else value:
            _gather(item, texts, depth - 1)


def _is_prose(text: str) -> bool:
    if len(text) < 10:
        return False
    if " " not in text:
        # Chinese, Japanese and Thai put no spaces between words.
        return not text.isascii() and sum(c >= "\u0e00" for c in text[:100]) >= 8
    return sum(word[0].isalpha() for word in text[:200].split()) >= _FEWEST_WORDS
