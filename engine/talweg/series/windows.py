"""Turns a stretch of history into the network's inputs, and its outputs back into amounts.

Each window is normalized by its own past alone, so one network serves series of any size. Like
`theta.py`, this code is carried by the exports.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from talweg.series.theta import TINY, known_in, theta, total, zero_if_unknown

MOST_SCALES = 10  # a normalized value is cut off this far from zero


def encoded_windows(
    histories: Sequence[Any], flags: Sequence[bool], season: int, lookback: int, horizon: int
) -> Any:
    """The encoded rows, (windows, width), from each channel's history, (windows, periods).

    The target comes first. A channel that is known in advance has `horizon` more periods. `flags`
    say which of the other channels are 0 or 1, and so need no normalizing.

    A row holds the window step by step, its length, the known inputs, the Theta forecast, and last
    season's values. Then follow its center, its scale, and 1 if it was never negative.
    """
    values, *others = (each.T for each in histories)
    past, known = len(values), known_in(values)
    others = [normalized(x, known, is_flag) for x, is_flag in zip(others, flags, strict=True)]
    ahead = [x for x in others if len(x) > past]
    fitted = theta(values, ahead, season, horizon)
    filled, recent = np.where(known > 0, values, fitted[:past]), slice(past - lookback, past)
    center = total(filled[past - season :]) / season
    # The usual change from one season to the next is the scale of the errors to expect.
    change = mean_size(filled[season:] - filled[: past - season], known[season:])
    spread = mean_size(filled[recent] - center, known[recent])
    scale = np.maximum(np.maximum(change, spread / 4), np.abs(center) / 10_000)

    def scaled(x: Any) -> Any:
        return (x - center) / np.where(scale > 0, scale, 1.0)

    channels = np.vstack([cut_off(scaled(filled[recent])), *(x[recent] for x in others)])
    by_step = np.arange(len(channels)).reshape(-1, lookback).T.ravel()
    last_season = filled[past - season + np.arange(horizon) % season]
    is_positive = np.where(total(np.where(zero_if_unknown(values) < 0, 1.0, 0.0)) > 0, 0.0, 1.0)
    window = [channels[by_step], 0 * is_positive + lookback, *(x[past:] for x in ahead)]
    forecasts = [scaled(fitted[past:]), scaled(last_season)]
    return np.vstack([*window, *forecasts, center, scale, is_positive]).T


def in_units(outputs: Any, rows: Any, *, any_sign: bool) -> Any:
    """Normalized forecasts, (windows, horizon), as amounts. `rows` are the encoded windows."""
    center, scale, is_positive = (rows.T[place].T for place in np.arange(-3, 0)[:, None])
    amounts = center + scale * outputs
    return amounts if any_sign else np.where(is_positive > 0, np.maximum(amounts, 0), amounts)


def mean_size(values: Any, known: Any) -> Any:
    """The mean absolute value over the known periods, (1, windows)."""
    return total(np.abs(values) * known) / np.maximum(total(known), 1)


def cut_off(values: Any) -> Any:
    """Limits normalized values, so that one wild period cannot drown out the others."""
    return np.minimum(np.maximum(values, -MOST_SCALES), MOST_SCALES)


def normalized(values: Any, has_target: Any, is_flag: bool) -> Any:
    """Another input, by its mean and spread over the window's past.

    It is 0 where it is unknown, and before the target's first value.
    """
    past = len(has_target)
    known = np.where(np.tri(len(values), past) @ has_target > 0, known_in(values), 0.0)
    x = zero_if_unknown(values) * known
    if is_flag:
        return x
    center = total(x[:past]) / np.maximum(total(known[:past]), 1)
    spread = mean_size(x[:past] - center, known[:past]) + np.abs(center) / 100 + TINY
    return cut_off((x - center) / spread) * known
