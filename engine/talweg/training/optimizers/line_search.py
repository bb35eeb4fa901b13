"""Finding the least error along a line."""

import math
from collections.abc import Callable
from typing import NamedTuple

_GOLDEN = (3 - math.sqrt(5)) / 2
_MOST_RESIZES = 60
_MOST_NARROWINGS = 12
_TOLERANCE = 0.01


class Probe(NamedTuple):
    """The error at one rate along a line."""

    rate: float
    error: float


Bracket = tuple[Probe, Probe, Probe]
"""η₁ < η₂ < η₃, with the error at η₂ below that at η₁ and not above that at η₃."""


def bracket(error: Callable[[float], float], start: float, guess: float) -> Bracket | None:
    """Brackets a minimum, given the error at 0. None if no step lowers the error."""
    low, middle = Probe(0, start), Probe(guess, error(guess))
    if middle.error >= start:
        for _ in range(_MOST_RESIZES):
            high, middle = middle, Probe(middle.rate / 2, error(middle.rate / 2))
            if middle.error < start:
                return low, middle, high
        return None
    for _ in range(_MOST_RESIZES):
        high = Probe(2 * middle.rate, error(2 * middle.rate))
        if high.error >= middle.error:
            break
        low, middle = middle, high
    return low, middle, high


def narrow(error: Callable[[float], float], around: Bracket) -> Probe:
    """The best point in a bracket: by parabolas, and golden sections where those do not help."""
    low, middle, high = around
    for attempt in range(_MOST_NARROWINGS):
        rate = _vertex(low, middle, high)
        # Trying η₂ again would teach nothing, so a vertex that lands on it is never used.
        on_middle = abs(rate - middle.rate) < _TOLERANCE * middle.rate
        if on_middle and attempt:
            break
        if on_middle or not low.rate < rate < high.rate:
            far = max(low.rate, high.rate, key=lambda end: abs(end - middle.rate))
            rate = middle.rate + _GOLDEN * (far - middle.rate)
        trial = Probe(rate, error(rate))
        if trial.error < middle.error:
            low, high = (low, middle) if rate < middle.rate else (middle, high)
            middle = trial
        else:
            low, high = (trial, high) if rate < middle.rate else (low, trial)
    return middle


def _vertex(low: Probe, middle: Probe, high: Probe) -> float:
    """Where the parabola through three points turns; NaN if there is none."""
    left, right = middle.rate - low.rate, middle.rate - high.rate
    p, q = left * (middle.error - high.error), right * (middle.error - low.error)
    return middle.rate - (left * p - right * q) / (2 * (p - q)) if p != q else math.nan
