"""Each run's errors on all rows, and the linear model to set them beside."""

from collections.abc import Iterator
from functools import partial
from weakref import WeakKeyDictionary

from PySide6.QtCore import QObject, Signal

from talweg.analysis.baselines import linear_baseline, linear_design
from talweg.analysis.metrics import kept_errors
from talweg.data import Dataset
from talweg.pulse import Pulse
from talweg.training import Design, Snapshot
from talweg_app.document.document import Document
from talweg_app.document.trainer import Trainer
from talweg_app.workers import Lane

_Scored = tuple[Snapshot, dict[str, float], bool]  # and whether it is the baseline


class Scoreboard(QObject):
    changed = Signal()

    def __init__(self, document: Document, trainer: Trainer) -> None:
        super().__init__(document)
        self._document, self._trainer = document, trainer
        self.errors: WeakKeyDictionary[Snapshot, dict[str, float]] = WeakKeyDictionary()
        self.baseline: Snapshot | None = None
        self._baseline_for: tuple[Dataset, Design] | None = None
        self._asked: object = None
        self._lane = Lane("scores", self)

    def update(self) -> None:
        """Works out what is lacking for the present data. A run in training waits its turn."""
        document, dataset = self._document, self._document.data.dataset
        runs = [run.snapshot for run in document.project.runs]
        runs = [run for run in runs if run.design.data_key == document.design.data_key]
        if dataset is None or not runs:
            self._lane.cancel()
            self.baseline = self._baseline_for = self._asked = None
            return
        design = (document.snapshot or runs[-1]).design
        wanted = dataset, linear_design(design, dataset)
        if wanted != self._baseline_for:
            self.baseline, self._baseline_for = None, wanted
        settled = [r for r in runs if not (self._trainer.running and r is document.snapshot)]
        if (asked := (wanted, settled)) != self._asked:
            self._asked = asked
            lacking = [run for run in settled if run not in self.errors]
            job = partial(_scored, lacking, None if self.baseline else design, dataset)
            self._lane.request(job, self._keep)

    def _keep(self, scored: _Scored) -> None:
        snapshot, self.errors[snapshot], is_baseline = scored
        if is_baseline:
            self.baseline = snapshot
        self.changed.emit()


def _scored(
    runs: list[Snapshot], baseline_of: Design | None, dataset: Dataset, pulse: Pulse
) -> Iterator[_Scored]:
    for run in runs:
        yield run, kept_errors(run, dataset, pulse), False
    if baseline_of:
        baseline = linear_baseline(baseline_of, dataset, pulse)
        yield baseline, kept_errors(baseline, dataset, pulse), True
