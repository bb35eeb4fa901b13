"""Choosing the threshold between two classes, on rows that the model did not train on."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from talweg.analysis.evaluation.metrics import Calibration, calibration
from talweg.analysis.evaluation.ranking import Ranking
from talweg.analysis.evaluation.scorecard import Scorecard
from talweg.data import TargetEncoding
from talweg.errors import SettingsError
from talweg.training import Model
from talweg.training.predictor import Threshold
from talweg.values import Array
from talweg.wording import quoted

Curve = Literal["precision", "roc"]


def _required(model: Model) -> TargetEncoding:
    if (code := model.two_classes) is None:
        raise SettingsError(
            "A threshold decides between two classes, and this model has no such target."
        )
    return code


def threshold_at(model: Model, card: Scorecard | None, chance: float) -> Threshold:
    """A threshold at this probability of the positive class (see `positive_classes`)."""
    code = _required(model)
    is_first = card is not None and card.sought.get(code.column) == code.classes[0]
    usual = Threshold(target=code.column, label=0 if is_first else 1, chance=0)
    return (usual if card else model.threshold_for(code.column) or usual).replace(
        chance=chance, costs=None
    )


def cut_of(model: Model) -> Threshold | None:
    """The threshold that it answers by, unless it simply gives the likelier class."""
    return model.threshold_for(code.column) if (code := model.two_classes) else None


def threshold_words(model: Model) -> str:
    """A sentence on the model's threshold, or "" if it has none."""
    if (cut := cut_of(model)) is None:
        return ""
    label = quoted(model.encoder.target(cut.target).classes[cut.label])
    why = "" if model.threshold else ", as the classes are balanced"
    if cut.costs:
        why = ", as a miss costs {:,.12g} and a false alarm {:,.12g}".format(*cut.costs)
    return f"The model answers {label} when its probability is at least {cut.chance:.4g}{why}."


class CutOutcome(NamedTuple):
    """The confusion matrix and rates that one threshold gives on the held-out rows."""

    chance: float
    counts: Array  # by (true class, predicted class)
    precision: float
    recall: float
    false_alarms: float  # the share of the other class

    def place(self, curve: Curve) -> tuple[float, float]:
        """The threshold's point on the ROC curve or on the precision-recall curve."""
        return (self.false_alarms, self.recall) if curve == "roc" else (self.recall, self.precision)


@dataclass(frozen=True, eq=False)
class ThresholdCurve:
    """The possible thresholds, and what each does on the held-out rows."""

    usual: Threshold
    code: TargetEncoding
    ranking: Ranking

    @classmethod
    def of(cls, model: Model, card: Scorecard) -> "ThresholdCurve":
        """Builds them from a scorecard. Raises SettingsError unless both classes are held out."""
        code = _required(model)
        if not (card.held_out and (ranking := card.held_out.ranking()).is_mixed):
            raise SettingsError(
                "A threshold is chosen on validation rows, which must hold both classes."
            )
        return cls(threshold_at(model, card, 0.5), code, ranking)

    @property
    def label(self) -> int:
        """The index of the positive class."""
        return self.usual.label

    @cached_property
    def calibration(self) -> Calibration:
        """The calibration of the positive class's probabilities."""
        return calibration(self.ranking)

    def threshold(self, chance: float) -> Threshold:
        """The `Threshold` at this probability, as a model stores it."""
        return self.usual.replace(chance=chance)

    def at(self, chance: float) -> CutOutcome:
        """The outcome of predicting the positive class from this probability up."""
        passing = self.ranking.passing(chance)
        precision = passing[0] / passing.sum() if passing.any() else 1
        rates = (passing / self.ranking.totals).tolist()
        return CutOutcome(chance, self.ranking.counts(chance, self.label), float(precision), *rates)

    def curve(self, curve: Curve) -> Array:
        """(points, 2): recall and precision, or the rates of false and of true positives."""
        hits, alarms = self.ranking.passing(self._chances)
        recall, false_alarms = hits / self.ranking.totals[0], alarms / self.ranking.totals[1]
        precision = np.where(hits + alarms, hits / (hits + alarms).clip(1), 1)
        return np.column_stack((false_alarms, recall) if curve == "roc" else (recall, precision))

    def nearest(self, curve: Curve, place: tuple[float, float]) -> float:
        """The threshold whose point on a curve is nearest to `place`."""
        return float(self._chances[np.linalg.norm(self.curve(curve) - place, axis=1).argmin()])

    def cheapest(self, miss: float, false_alarm: float) -> Threshold:
        """The threshold at which the mistakes cost least."""
        if not (0 < miss < math.inf and 0 < false_alarm < math.inf):
            raise SettingsError("Give both costs as numbers above 0.")
        chance = self.ranking.cheapest(miss, false_alarm)
        return self.usual.replace(chance=chance, costs=(float(miss), float(false_alarm)))

    @cached_property
    def _chances(self) -> Array:
        return np.append(1.0, self.ranking.corners)
