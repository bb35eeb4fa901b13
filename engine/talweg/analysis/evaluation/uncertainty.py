"""How far a score can be trusted: its interval, its spread over folds, and a test between runs."""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from talweg.analysis.evaluation.metrics import judged, scores, sought_classes, truth_of
from talweg.analysis.evaluation.remembered import remembered
from talweg.data import Dataset, Part
from talweg.data.split import VALIDATION
from talweg.progress import Progress, no_progress
from talweg.training import Snapshot
from talweg.training.predictor import Prediction
from talweg.values import Array

Pairs = dict[str, tuple[float, float]]
"""By score."""

_Z = 1.96  # for 95%
_RESAMPLES = 200
_MOST_VALUES, _FEWEST_ROWS = 8000, 1000  # in a resample; the values are rows times classes
_FEWEST_UNITS = 5


def _units(dataset: Dataset, part: Part) -> Array:
    """(rows,) numbers from 0. The rows of one group are one witness."""
    if dataset.split.kind != "group":
        return np.arange(len(part))
    return np.unique(dataset.split.fingerprints[0, part.rows], return_inverse=True)[1]


def intervals(answer: Prediction, dataset: Dataset, part: Part) -> Pairs:
    """As `bootstrapped`, on a part of the split."""
    shares = dataset.class_shares(answer.target)
    return bootstrapped(answer, truth_of(answer.code, part), shares, _units(dataset, part))


def bootstrapped(answer: Prediction, truth: Array, shares: Array, units: Array) -> Pairs:
    """The 95% interval of each score over other rows like these, by the bootstrap.

    A large part is resampled at a smaller size, and the deviations shrunk to suit its own.
    """
    if (count := int(units.max()) + 1) < _FEWEST_UNITS:
        return {}
    random = np.random.default_rng(0)
    rows = max(_FEWEST_ROWS, _MOST_VALUES // max(1, len(shares)))
    drawn = min(count, max(_FEWEST_UNITS, rows * count // len(truth)))
    order, sizes = np.argsort(units, kind="stable"), np.bincount(units)
    whole, found = scores(answer, truth, shares), []
    for _ in range(_RESAMPLES):
        own = sizes[chosen := random.integers(count, size=drawn)]
        ends = sizes.cumsum()[chosen] if count < len(truth) else chosen + 1
        some = order[np.repeat(ends - own.cumsum(), own) + np.arange(own.sum())]
        found.append(list(scores(answer.on(some), truth[some], shares).values()))
    pairs = {}
    for (name, value), others in zip(whole.items(), np.array(found, float).T, strict=True):
        if value is not None and len(others := others[np.isfinite(others)]) > _RESAMPLES / 2:
            spread = (np.quantile(others, [0.025, 0.975]) - value) * math.sqrt(drawn / count)
            pairs[name] = min(value, value + spread[0]), max(value, value + spread[1])
    if (right := whole.get("accuracy")) is not None and count == len(truth):
        pairs["accuracy"] = _wilson(right, count)  # which is not empty where every row is right
        if len(shares) == 2 and (recall := whole.get("recall")) is not None:
            pairs["recall"] = _wilson(recall, int((truth == sought_classes(shares)[0]).sum()))
    return pairs


def _wilson(share: float, rows: int) -> tuple[float, float]:
    middle = (share + _Z**2 / (2 * rows)) / (1 + _Z**2 / rows)
    half = _Z * math.sqrt(share * (1 - share) / rows + (_Z / rows / 2) ** 2) / (1 + _Z**2 / rows)
    return max(0, middle - half), min(1, middle + half)


def cross_validation(
    snapshot: Snapshot, dataset: Dataset, progress: Progress = no_progress
) -> dict[str, Pairs]:
    """By target: the mean and standard deviation of each member's scores on its own fold."""
    found: dict[str, dict[str, list[float]]] = {}
    folds = () if snapshot.folds is None else snapshot.folds
    members = snapshot.model().quick.members
    for index, (member, parts) in enumerate(zip(members, folds, strict=False)):
        held = judged(dataset.pool.on(parts == VALIDATION), snapshot.plan)
        work = partial(member.outputs, held.inputs, progress)
        for answer in member.decoded(remembered(snapshot.kept, dataset, index, work, progress)):
            truth = truth_of(answer.code, held)
            for name, value in scores(answer, truth, dataset.class_shares(answer.target)).items():
                if value is not None and math.isfinite(value):
                    found.setdefault(answer.target, {}).setdefault(name, []).append(value)
    return {
        target: {
            name: (float(np.mean(x)), float(np.std(x, ddof=1))) for name, x in own.items() if x[1:]
        }
        for target, own in found.items()
    }


class Gap(NamedTuple):
    """How much more squared error one run has than another, as a share of the other's."""

    size: float
    margin: float  # of 95%

    @property
    def is_clear(self) -> bool:
        """Whether the rows can tell the two apart."""
        return abs(self.size) > self.margin

    def words(self, first: str, second: str, rows: str = "the validation rows") -> str:
        """A sentence about the two."""
        amount = f"{abs(self.size):.0%} ± {self.margin:.0%}"
        if not self.is_clear:
            return (
                f"{first} and {second} cannot be told apart: their squared errors on "
                f"{rows} differ by {amount}."
            )
        way = "more" if self.size > 0 else "less"
        return f"{first} has {amount} {way} squared error than {second} on {rows}."


def gap_between(
    first: Snapshot, second: Snapshot, dataset: Dataset, progress: Progress = no_progress
) -> Gap | None:
    """Row by row, for the first target. None unless both were validated on this data's rows."""
    part = dataset.validation
    if not (len(part) and first.was_trained_on(dataset) and second.was_trained_on(dataset)):
        return None
    if first.plan.heads[0].rebuilds or first.plan.heads[0].targets != second.plan.heads[0].targets:
        return None
    target, units, errors = first.plan.heads[0].targets[0], _units(dataset, part), []
    for run in (first, second):
        answer = run.model_for(dataset, "validation").answer(target, part.inputs, progress)
        errors.append(answer.squared_errors(truth_of(answer.code, part)))
    return gap_of(errors, units)


def gap_of(errors: Sequence[Array], units: Array) -> Gap | None:
    """From the squared errors of two models on each row, and each row's witness."""
    gaps, whole = errors[0] - errors[1], float(errors[1].sum())
    totals = np.bincount(units, gaps - gaps.mean())
    if len(totals) < _FEWEST_UNITS or not whole:
        return None
    noise = math.sqrt(float(totals @ totals) * len(totals) / (len(totals) - 1))
    return Gap(float(gaps.sum()) / whole, _Z * noise / whole)
