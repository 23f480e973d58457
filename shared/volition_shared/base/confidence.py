"""Confidence decays continuously, so it is computed when it is read."""

import math
from collections.abc import Iterable
from functools import lru_cache, partial

from volition_contracts.names import Micros
from volition_contracts.ring.events import Belief, Curve
from volition_shared.base.clock import DAY

_rounded = lru_cache(maxsize=64)(partial(round, ndigits=6))


def curves(belief: Belief) -> list[Curve]:
    return [(belief.confidence, belief.rated, belief.decay, belief.half_life), *(belief.also or ())]


def level(curve: Curve, now: Micros) -> float:
    confidence, rated, decay, half_life = curve
    elapsed = now - rated if now > rated else 0
    if half_life:
        return confidence * math.exp2(-elapsed / half_life)
    left = confidence - decay * elapsed / DAY
    return left if left > 0 else 0.0


def confidence_at(belief: Belief, now: Micros) -> float:
    """Rounded to six places."""
    if now <= belief.rated and not belief.also:  # As for each fact, when it is recorded.
        return float(_rounded(belief.confidence))
    lowest = level((belief.confidence, belief.rated, belief.decay, belief.half_life), now)
    for curve in belief.also or ():
        lowest = min(lowest, level(curve, now))
    return round(lowest, 6)


def strength(curve: Curve) -> float:
    """Orders curves that decay alike. Their order is the same at any time."""
    confidence, rated, decay, half_life = curve
    if half_life:
        return math.log2(confidence) + rated / half_life if confidence > 0 else -math.inf
    return confidence + decay * rated / DAY


def weakest(among: Iterable[Curve]) -> list[Curve]:
    """One curve for each rate of decay: together they give the minimum of all, at any time."""
    lowest: dict[tuple[float, int], tuple[float, Curve]] = {}
    for curve in among:
        rate, ranked = (curve[2], curve[3] or 0), (strength(curve), curve)
        if rate not in lowest or ranked < lowest[rate]:
            lowest[rate] = ranked
    return [lowest[rate][1] for rate in sorted(lowest)]
