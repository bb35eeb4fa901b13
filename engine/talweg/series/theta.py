"""The Theta method (Assimakopoulos and Nikolopoulos, 2000), for many windows at once.

It takes the season out, smooths what is left exponentially, and adds a damped linear trend. Arrays
are (periods, windows), with NaN where a value is unknown. The exports carry this code, and the ONNX
export traces it, so it keeps to the few operations that `onnx_tracing.py` knows.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

SMOOTHING_RATES = (0.05, 0.12, 0.22, 0.35, 0.5, 0.7, 0.99)
TREND_SHARE = 0.7  # of the fitted slope. It is 1 − 1/θ, and the original θ = 2 gives a half
SEASON_DECAY = 0.85  # each earlier season counts this much less
TINY = 1e-12


def theta(values: Any, inputs: Sequence[Any], season: int, horizon: int) -> Any:
    """The line through each window's last level, with its season: (periods + horizon, windows).

    The last `horizon` rows are the forecast. The effect of the `inputs`, which are known for those
    periods too, is found by regression. Season and inputs multiply if all values are above zero.
    """
    past, steps = len(values), np.arange(len(values) + horizon, dtype=float)[:, None]
    known, y = known_in(values), zero_if_unknown(values)
    size = total(np.abs(y)) / np.maximum(total(known), 1) + 1e-300
    y = y / size
    multiplies = np.where(total(np.where(y > 0, 0.0, known)) > 0, 0.0, 1.0)
    z = np.where(multiplies > 0, np.log(np.maximum(y, TINY)), y) * known
    pattern = season_and_effects(z, known, inputs, season, steps)
    factors, terms = np.exp(pattern * multiplies), pattern * (1 - multiplies)
    plain = (y - terms[:past]) / factors[:past]
    slope = TREND_SHARE * slope_of(plain, known, steps[:past])
    level = smoothed_level(plain - slope * steps[:past], known)
    return ((level + slope * steps) * factors + terms) * size


def known_in(values: Any) -> Any:
    """1 where a value is known, and 0 elsewhere."""
    return np.where(np.abs(values) < np.inf, 1.0, 0.0)


def zero_if_unknown(values: Any) -> Any:
    """The values, with 0 in place of each NaN."""
    return np.where(np.abs(values) < np.inf, values, 0.0)


def total(values: Any) -> Any:
    """The sum over the periods, (1, windows)."""
    return np.ones((1, len(values))) @ values


def slope_of(values: Any, known: Any, steps: Any) -> Any:
    """The slope of each window's least-squares line, (1, windows)."""
    centered = (steps - steps.T @ known / np.maximum(total(known), 1)) * known
    return total(centered * values) / np.maximum(total(centered * centered), TINY)


def season_and_effects(z: Any, known: Any, inputs: Sequence[Any], season: int, steps: Any) -> Any:
    """What the season and the inputs add at each step. Each shrinks by its share of noise."""
    past, span = len(z), season if season > 1 else 5
    nearby = np.clip(span / 2 + 0.5 - np.abs(steps[:past] - steps[:past].T), 0, 1)
    phases = 1.0 * (steps % season == np.arange(season))
    recency = (phases[:past] * SEASON_DECAY ** ((past - 1 - steps[:past]) // season)).T
    neighbors, seen = (np.maximum(each @ known, TINY) for each in (nearby, recency))

    def decomposed(x: Any) -> tuple[Any, Any]:
        """The seasonal indexes, and what they and a moving average leave over."""
        x = (x - slope_of(x, known, steps[:past]) * steps[:past]) * known
        around_trend = (x - nearby @ x / neighbors) * known
        first = phases[:past] @ (recency @ around_trend / seen) * known
        around_trend = around_trend + nearby @ first / neighbors * known
        indexes = recency @ around_trend / seen
        indexes = indexes - total(indexes) / season
        return indexes, around_trend - phases[:past] @ indexes * known

    indexes, rest = decomposed(z)
    spare = total(known) * (1 - 1 / span) - season  # the degrees of freedom
    effects: Any = 0.0
    for x in inputs:
        own_indexes, own = decomposed(x[:past])
        variation = total(own * own) + 0.01
        weight = total(own * rest) / variation
        left = rest - weight * own
        noise = total(left * left) / np.maximum(spare, 1) / variation
        weight = weight * np.maximum(1 - 2 * noise / (weight * weight + TINY), 0)
        indexes, rest = indexes - weight * own_indexes, rest - weight * own
        effects = effects + weight * (x - total(x[:past] * known) / np.maximum(total(known), 1))
    noise = total(rest * rest) / np.maximum(spare, 1) * total(recency**2 @ known / (seen * seen))
    trusted = np.maximum(1 - noise / (total(indexes * indexes) + TINY), 0)
    return phases @ (indexes * np.where(spare > 1, trusted, 0.0)) + effects


def smoothed_level(values: Any, known: Any) -> Any:
    """The last level of exponential smoothing: a mean over the rates, by their likelihood."""
    counts = np.tri(len(values)) @ known
    opening, counted = known / np.maximum(counts, 1), np.where(counts > 1, known, 0.0)
    rates = np.array(SMOOTHING_RATES)[:, None]
    levels = squares = rates * 0 * known[:1]
    for now in (slice(t, t + 1) for t in range(len(values))):
        errors = values[now] - levels
        squares = squares + errors * errors * counted[now]
        levels = levels + errors * np.maximum(rates * known[now], opening[now])
    logs = np.log(squares + TINY)
    likelihoods = np.exp((logs.min(0, keepdims=True) - logs) * total(known) / 2)
    return total(likelihoods * levels) / total(likelihoods)
