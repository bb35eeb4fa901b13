"""How much one column says about another, whatever the shape of their relation."""

import numpy as np

from talweg.values import Array

_MOST_BINS, _ROWS_A_BIN = 100, 5


def ranks(values: Array) -> Array:
    """(n,) the rank of each value. Equal ones share the mean of theirs, and NaN comes last."""
    inverse, counts = np.unique(values, return_inverse=True, return_counts=True)[1:]
    return np.asarray((counts.cumsum() - counts / 2)[inverse])


def bins_of(values: Array, *, ordered: bool) -> Array:
    """Each value's bin, (n,) from 0: one bin per value, or quantile bins for `ordered` values."""
    bins, counts = np.unique(values, return_inverse=True, return_counts=True)[1:]
    if ordered and len(counts) > (most := min(_MOST_BINS, len(values) // _ROWS_A_BIN)):
        bins = np.unique((counts.cumsum() - counts) * most // len(values), return_inverse=True)[1][
            bins
        ]
    return np.asarray(bins)


def explained_share(bins: Array, goals: Array) -> float:
    """The adjusted R² of predicting (n, k) goals by their means in each bin. Chance gives 0."""
    sizes, total = np.bincount(bins), goals.var(0, ddof=1).sum()
    if len(sizes) >= len(bins) or not total:
        return 0.0
    left = sum(((goal - (np.bincount(bins, goal) / sizes)[bins]) ** 2).sum() for goal in goals.T)
    return float(1 - left / (len(bins) - len(sizes)) / total)
