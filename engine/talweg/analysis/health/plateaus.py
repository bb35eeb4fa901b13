"""Stretches of a run in which the training error hardly falls."""

import numpy as np

from talweg.training.history import History

_LEAST_FALL = 0.02
_MOST_RISE = 0.25  # a share above the least error; beyond it the error is unstable, not flat
_SHORTEST = 15  # epochs
_SHORTEST_SHARE = 0.2  # of the epochs before it: a long run is expected to slow down


def plateaus(history: History) -> list[tuple[int, int]]:
    """The first and last epoch of each stretch where the error stays near its least so far."""
    epochs, errors = history["epoch"], history["train_loss"]
    least = np.minimum.accumulate(errors)
    ends = np.searchsorted(-least, -least * (1 - _LEAST_FALL), side="right") - 1
    long_enough = epochs[ends] - epochs >= np.maximum(_SHORTEST, _SHORTEST_SHARE * epochs)
    jumps = np.cumsum(errors > least * (1 + _MOST_RISE))
    calm = jumps[ends] == jumps
    starts = np.flatnonzero(long_enough & calm & (errors <= least * (1 + _MOST_RISE)) & (least > 0))
    if not len(starts):
        return []
    ends = ends[starts]  # they never decrease, so overlaps are between neighbors
    opens = np.r_[True, starts[1:] > ends[:-1]]
    closes = np.r_[opens[1:], True]
    return [
        (int(a), int(b)) for a, b in zip(epochs[starts[opens]], epochs[ends[closes]], strict=True)
    ]
