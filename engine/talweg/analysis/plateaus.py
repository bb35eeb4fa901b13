"""Stretches of a run in which the training error hardly falls."""

import numpy as np

from talweg.training.history import History

_LEAST_FALL = 0.02
_SHORTEST = 15  # epochs
_SHORTEST_SHARE = 0.2  # of the epochs before it: a long run is expected to slow down


def plateaus(history: History) -> list[tuple[int, int]]:
    """The first and last epoch of each stretch where the least error so far falls under 2%."""
    epochs, least = history["epoch"], np.minimum.accumulate(history["train_loss"])
    ends = np.searchsorted(-least, -least * (1 - _LEAST_FALL), side="right") - 1
    long_enough = epochs[ends] - epochs >= np.maximum(_SHORTEST, _SHORTEST_SHARE * epochs)
    starts = np.flatnonzero(long_enough & (least > 0))
    if not len(starts):
        return []
    ends = ends[starts]  # they never decrease, so overlaps are between neighbors
    opens = np.r_[True, starts[1:] > ends[:-1]]
    closes = np.r_[opens[1:], True]
    return [
        (int(a), int(b)) for a, b in zip(epochs[starts[opens]], epochs[ends[closes]], strict=True)
    ]
