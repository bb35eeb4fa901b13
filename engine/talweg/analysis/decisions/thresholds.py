"""Choosing the cut between two classes, on rows that the predicting weights did not learn from."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from talweg.analysis.evaluation.metrics import Calibration, calibration, sought_classes
from talweg.analysis.evaluation.scorecard import Scorecard
from talweg.data import Dataset, TargetEncoding
from talweg.data.wording import quoted
from talweg.errors import SettingsError
from talweg.progress import Progress, no_progress
from talweg.training import Model, Snapshot
from talweg.training.predictor import Threshold
from talweg.values import Array

_CURVE_POINTS = 400
Curve = Literal["precision", "roc"]


def two_classes(model: Model) -> TargetEncoding | None:
    """Its first target that a threshold can decide."""
    codes = (model.encoder.target(head.targets[0]) for head in model.plan.heads)
    return next((code for code in codes if len(code.classes) == 2), None)


def _required(model: Model) -> TargetEncoding:
    if (code := two_classes(model)) is None:
        raise SettingsError(
            "A threshold decides between two classes, and this model has no such target."
        )
    return code


def threshold_at(model: Model, card: Scorecard | None, chance: float) -> Threshold:
    """For the class that recall is of: the rarer one, or else the second."""
    code = _required(model)
    is_first = card is not None and card.sought.get(code.column) == code.classes[0]
    label: Literal[0, 1] = model.threshold.label if model.threshold else 0 if is_first else 1
    return Threshold(target=code.column, label=label, chance=0).replace(chance=chance)


def threshold_words(model: Model) -> str:
    """A sentence on the model's own cut, or nothing."""
    if (cut := model.threshold) is None:
        return ""
    label = quoted(model.encoder.target(cut.target).classes[cut.label])
    costs = (
        ", as a miss costs {:,.12g} and a false alarm {:,.12g}".format(*cut.costs)
        if cut.costs
        else ""
    )
    return f"The answer is {label} from a probability of {cut.chance:g} up{costs}."


class Outcome(NamedTuple):
    """What one cut does to the held-out rows."""

    chance: float
    counts: Array  # by (true class, predicted class)
    precision: float
    recall: float
    false_alarms: float  # the share of the other class

    def place(self, curve: Curve) -> tuple[float, float]:
        """On one of the two curves."""
        return (self.false_alarms, self.recall) if curve == "roc" else (self.recall, self.precision)


@dataclass(frozen=True, eq=False)
class Cuts:
    """Every way to cut the held-out rows."""

    code: TargetEncoding
    label: Literal[0, 1]
    sought: Array  # the probabilities of the rows that are of that class, rising
    others: Array
    calibration: Calibration

    @classmethod
    def of(cls, run: Snapshot, dataset: Dataset, progress: Progress = no_progress) -> "Cuts":
        """Raises SettingsError unless both classes are among the held-out rows."""
        part, model = run.held_out(dataset)
        truth, shares = (
            part.targets[(code := _required(model)).column],
            dataset.class_shares(code.column),
        )
        if len(np.unique(truth)) < 2:
            raise SettingsError(
                "A threshold is chosen on validation rows, which must hold both classes."
            )
        answer = replace(model, threshold=None).answer(code.column, part.inputs, progress)
        assert answer.probabilities is not None
        label: Literal[0, 1] = 1 if sought_classes(shares)[0] else 0
        chances = answer.probabilities[:, label]
        sides = np.sort(chances[truth == label]), np.sort(chances[truth != label])
        return cls(code, label, *sides, calibration(answer, truth, shares))

    def threshold(self, chance: float) -> Threshold:
        """As a model keeps it."""
        return Threshold(target=self.code.column, label=self.label, chance=0).replace(chance=chance)

    def at(self, chance: float) -> Outcome:
        """With the answer being the sought class from this probability up."""
        hits, alarms = (int(x) for x in self._passing(np.array(chance)))
        counts = np.array([[len(self.others) - alarms, alarms], [len(self.sought) - hits, hits]])
        precision = hits / (hits + alarms) if hits + alarms else 1
        rates = hits / len(self.sought), alarms / len(self.others)
        return Outcome(chance, counts if self.label else counts[::-1, ::-1], precision, *rates)

    def curve(self, curve: Curve) -> Array:
        """(points, 2): recall and precision, or the rates of false and of true positives."""
        return np.array([outcome.place(curve) for outcome in self._outcomes])

    def nearest(self, curve: Curve, place: tuple[float, float]) -> float:
        """The cut whose point on a curve is nearest."""
        return min(self._outcomes, key=lambda each: math.dist(each.place(curve), place)).chance

    def cheapest(self, miss: float, false_alarm: float) -> Threshold:
        """The cut at which the mistakes cost least. Of equals, the nearest to what theory says."""
        if not (0 < miss < math.inf and 0 < false_alarm < math.inf):
            raise SettingsError("Give both costs as numbers above 0.")
        hits, alarms = self._passing(self._chances)
        costs = miss * (len(self.sought) - hits) + false_alarm * alarms
        best = self._chances[costs <= costs.min() * (1 + 1e-12)]
        chance = float(best[np.abs(best - false_alarm / (miss + false_alarm)).argmin()])
        return self.threshold(chance).replace(costs=(float(miss), float(false_alarm)))

    def _passing(self, chances: Array) -> list[Array]:
        return [len(side) - np.searchsorted(side, chances) for side in (self.sought, self.others)]

    @cached_property
    def _chances(self) -> Array:
        """Round numbers, closer together toward both ends."""
        small = np.outer(10.0 ** np.arange(-7, -3), np.arange(10, 100)).ravel()
        return np.unique(np.r_[small, np.arange(1001) / 1000, 1 - small].round(8))

    @cached_property
    def _outcomes(self) -> list[Outcome]:
        along = np.add(*(x / x[0] for x in self._passing(self._chances)))
        places = np.searchsorted(-along, -np.linspace(2, 0, _CURVE_POINTS))
        chances = self._chances[np.unique(places.clip(0, len(along) - 1))]
        return [self.at(chance) for chance in chances.tolist()]
