"""A run's vitals as series over its checkpoints, ready to draw."""

from dataclasses import dataclass

import numpy as np

from talweg.analysis.stability import Stability, stability_at
from talweg.analysis.vitals import Monitor, Signals
from talweg.data import Dataset
from talweg.pulse import Pulse, unwatched
from talweg.training import Snapshot
from talweg.training.checkpoints import Checkpoint
from talweg.values import Array

_MEASURES = ("gradient", "saturated", "dead")


@dataclass(frozen=True, eq=False)
class Health:
    snapshot: Snapshot
    rows: int  # in the sample
    epochs: Array
    series: dict[str, dict[int, Array]]  # by measure, then by node; one value for each epoch
    epoch: int  # of the signals
    signals: dict[int, Signals]


class HealthWatch:
    """Follows whichever run it is shown, and repeats no work. It belongs to one thread."""

    def __init__(self) -> None:
        self._monitor: Monitor | None = None
        self._stability: tuple[Array, object, Stability | None] | None = None

    def health(
        self, snapshot: Snapshot, dataset: Dataset, point: Checkpoint, pulse: Pulse = unwatched
    ) -> Health:
        if self._monitor is None or not self._monitor.watches(snapshot, dataset):
            self._monitor = Monitor(snapshot, dataset)
        vitals = self._monitor.over(snapshot.path, pulse)
        series = {
            name: {
                node: np.array([getattr(each, name)[node] for each in vitals])
                for node in getattr(vitals[0], name)
            }
            for name in _MEASURES
        }
        epochs, signals = np.array([each.epoch for each in vitals]), self._monitor.signals(point)
        return Health(snapshot, self._monitor.rows, epochs, series, point.epoch, signals)

    def stability(
        self, snapshot: Snapshot, dataset: Dataset, point: Checkpoint, pulse: Pulse = unwatched
    ) -> Stability | None:
        known = self._stability
        if known is None or known[0] is not point.weights or known[1] != snapshot.design:
            found = stability_at(snapshot, dataset, point, pulse)
            known = self._stability = point.weights, snapshot.design, found
        return known[2]
