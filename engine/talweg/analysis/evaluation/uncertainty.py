"""How far a score can be trusted: its interval, and a test between two models."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from talweg.analysis.evaluation.metrics import confusion, scores, token_totals
from talweg.training.predictor import Prediction, Threshold, positive_classes
from talweg.values import Array

Pairs = dict[str, tuple[float, float]]
"""A pair of numbers for each score's name: an interval, or a mean and standard deviation."""

_Z = 1.96  # for 95%
_RESAMPLES = 200
_MOST_VALUES, _FEWEST_ROWS = 8000, 1000  # in a resample; the values are rows times classes
_FEWEST_UNITS = 5


def intervals(answer: Prediction, truth: Array, shares: Array, units: Array) -> Pairs:
    """The 95% confidence interval of each score. `units` has each row's sampling unit."""
    if (count := int(units.max()) + 1) < _FEWEST_UNITS:
        return {}
    if answer.code.tokens:
        totals = token_totals(answer, truth).items()
        return {name: _ratio_interval(*own, units, name != "nats") for name, own in totals}
    pairs = _bootstrapped(answer, truth, shares, units)
    if not answer.classes:
        misses = np.abs(answer.values - truth)
        for name, power in (("mae", 1), ("rmse", 2)):
            if name in pairs and count <= _FEWEST_ROWS:
                high = _studentized_top(misses**power, units) ** (1 / power)
                pairs[name] = pairs[name][0], max(pairs[name][1], high)
        return pairs
    # No resample can show a mistake that these rows happen to lack, so each share leaves room.
    sizes = [len(np.unique(units[truth == label])) for label in range(len(shares))]
    rarer = max(1, min(sizes) if len(sizes) == 2 else sum(sizes))
    for name in pairs.keys() - {"cost"}:
        room = _wilson(0, count if name == "accuracy" else rarer)[1] / (1 + (name == "auc"))
        pairs[name] = max(0, min(pairs[name][0], 1 - room)), min(1, max(pairs[name][1], room))
    if count == len(truth):
        pairs |= count_intervals(confusion(answer, truth), shares, answer.cut)
    return pairs


def count_intervals(counts: Array, shares: Array, cut: Threshold | None) -> Pairs:
    """The 95% intervals that follow from a confusion matrix, if the rows are independent."""
    rows, label = int(counts.sum()), positive_classes(shares)[0]
    pairs = {"accuracy": _wilson(counts.trace() / rows, rows)}
    if len(shares) == 2 and (sought := counts[label].sum()):
        pairs["recall"] = _wilson(counts[label, label] / sought, sought)
    if cut and cut.costs:  # one more row in each cell leaves room for a mistake that none made
        total, padded = float((counts * cut.prices).sum()), (counts + 1) / (rows + 4)
        variance = (padded * cut.prices**2).sum() - (padded * cut.prices).sum() ** 2
        half = _Z * math.sqrt(rows * variance)
        pairs["cost"] = max(0, total - half), total + half
    return pairs


def _bootstrapped(answer: Prediction, truth: Array, shares: Array, units: Array) -> Pairs:
    """Bootstrap intervals. A large part is resampled at a smaller size, and the spread rescaled."""
    random, count = np.random.default_rng(0), int(units.max()) + 1
    rows = max(_FEWEST_ROWS, _MOST_VALUES // max(1, len(shares)))
    drawn = min(count, max(_FEWEST_UNITS, rows * count // len(truth)))
    order, sizes = np.argsort(units, kind="stable"), np.bincount(units)
    whole, found, ends = scores(answer, truth, shares), [], sizes.cumsum()
    for _ in range(_RESAMPLES):
        own = sizes[chosen := random.integers(count, size=drawn)]
        some = order[np.repeat(ends[chosen] - own.cumsum(), own) + np.arange(own.sum())]
        resampled = scores(answer.on(some), truth[some], shares)
        if cost := resampled.get("cost"):
            resampled["cost"] = cost * len(truth) / len(some)
        found.append(list(resampled.values()))
    # The bootstrap is too narrow for few units. This is about the ratio of Student's t to z.
    widening = math.sqrt(drawn / (count - 1)) * (1 + 1.3 / (count - 2))
    pairs = {}
    for (name, value), others in zip(whole.items(), np.array(found, float).T, strict=True):
        if value is not None and len(others := others[np.isfinite(others)]) > _RESAMPLES / 2:
            low, high = (np.quantile(others, [0.025, 0.975]) - value) * widening
            if name == "average_precision":  # which few rows overstate, and resamples still more
                low = min(low, -high)
            elif name == "r2":  # which few rows understate
                high = min(max(high, -low), 1 - value)
            least = -math.inf if name == "r2" else 0
            pairs[name] = max(least, value + min(0, low)), value + max(0, high)
    return pairs


def _ratio_interval(
    tops: Array, bottoms: Array, units: Array, is_share: bool
) -> tuple[float, float]:
    """The interval of a ratio of two sums, by the delta method. The tokens of a row are alike."""
    ratio = float(tops.sum() / bottoms.sum())
    residuals = np.bincount(units, tops - ratio * bottoms)
    half = _Z * math.sqrt(residuals.var(ddof=1) * len(residuals)) / float(bottoms.sum())
    if not is_share:
        return max(0, ratio - half), ratio + half
    room = _wilson(0, len(residuals))[1]  # for a mistake that these rows happen to lack
    return max(0, min(ratio - half, 1 - room)), min(1, max(ratio + half, room))


def _studentized_top(errors: Array, units: Array) -> float:
    """The upper bound of the mean error by the bootstrap-t, which allows for a few large errors."""
    totals, sizes = np.bincount(units, errors), np.bincount(units)
    drawn = np.random.default_rng(0).integers(len(sizes), size=(_RESAMPLES, len(sizes)))
    drawn = np.vstack([np.arange(len(sizes)), drawn])
    with np.errstate(all="ignore"):
        means = totals[drawn].sum(1) / sizes[drawn].sum(1)
        spreads = (totals[drawn] - means[:, None] * sizes[drawn]).std(1)
        steps = np.nan_to_num((means[0] - means[1:]) / spreads[1:], posinf=0, neginf=0)
        top = float(means[0] + np.quantile(steps, 0.975) * spreads[0])
    return top if 0 < top < math.inf else 0


def _wilson(share: float, rows: int) -> tuple[float, float]:
    middle = (share + _Z**2 / (2 * rows)) / (1 + _Z**2 / rows)
    half = _Z * math.sqrt(share * (1 - share) / rows + (_Z / rows / 2) ** 2) / (1 + _Z**2 / rows)
    return round(float(middle - half), 12) + 0, round(float(middle + half), 12)


class Gap(NamedTuple):
    """How much more error one run has than another, as a share of the other's."""

    size: float
    margin: float  # half the width of the 95% confidence interval
    measure: str

    @property
    def is_clear(self) -> bool:
        """Whether the rows can tell the two apart."""
        return abs(self.size) > self.margin

    def words(self, first: str, second: str, rows: str = "the validation rows") -> str:
        """A sentence on which of the two has less error, or that they cannot be told apart."""
        amount = f"{abs(self.size):.0%} ± {self.margin:.0%}"
        if not self.is_clear:
            return (
                f"{first} and {second} cannot be told apart: their {self.measure}s on "
                f"{rows} differ by {amount}."
            )
        if self.size - self.margin < -1:  # no run can have over 100% less
            amount = f"at least {-self.size - self.margin:.0%}"
        way = "more" if self.size > 0 else "less"
        return f"{first} has {amount} {way} {self.measure} than {second} on {rows}."


def gap_of(errors: Sequence[Array], units: Array, measure: str) -> Gap | None:
    """The paired difference of two models' errors on each row. `units` has each row's group."""
    gaps, whole = errors[0] - errors[1], float(errors[1].sum())
    totals = np.bincount(units, gaps - gaps.mean())
    if len(totals) < _FEWEST_UNITS or not whole:
        return None
    noise = math.sqrt(float(totals @ totals) * len(totals) / (len(totals) - 1))
    return Gap(float(gaps.sum()) / whole, _Z * noise / whole, measure)
