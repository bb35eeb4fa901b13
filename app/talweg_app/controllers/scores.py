"""Works out each run's scores once it rests, and the linear model to set them beside."""

from collections.abc import Iterable, Iterator
from functools import partial

from PySide6.QtCore import QObject, Signal

from talweg.analysis.evaluation.baselines import linear_baseline, linear_design
from talweg.analysis.evaluation.scorecard import Scorecard, scorecard
from talweg.data import Dataset
from talweg.files import KeptRun
from talweg.progress import Progress
from talweg.training import Design, Snapshot
from talweg_app.controllers.training import Trainer
from talweg_app.document.document import Document
from talweg_app.workers import Worker


class ScoresController(QObject):
    changed = Signal()

    def __init__(self, document: Document, trainer: Trainer) -> None:
        super().__init__(document)
        self._document, self._trainer = document, trainer
        self.baseline: KeptRun | None = None
        self._baseline_for: tuple[Dataset, Design] | None = None
        self._asked: object = None
        self._scoring, self._fitting = Worker("scores", self), Worker("linear model", self)
        for signal in (document.runs_changed, document.design_changed, trainer.changed):
            signal.connect(self._score)

    def want_baseline(self) -> None:
        """For the model if that is of the present data, and else for the newest run that is."""
        project, dataset = self._document.project, self._document.data.dataset
        runs = self._on_present_data([*project.runs, *filter(None, [project.chosen_run])])
        wanted = (
            (dataset, linear_design(runs[-1].snapshot.design, dataset))
            if dataset and runs
            else None
        )
        if wanted != self._baseline_for:
            self.baseline, self._baseline_for = None, wanted
            self._fitting.cancel()
            if dataset and runs:
                self._fitting.request(
                    partial(_baseline, runs[-1].snapshot.design, dataset), self._keep_baseline
                )

    def _on_present_data(self, runs: Iterable[KeptRun]) -> list[KeptRun]:
        key = self._document.design.data_key
        return [run for run in runs if run.snapshot.design.data_key == key]

    def _score(self) -> None:
        document, dataset = self._document, self._document.data.dataset
        training = document.snapshot if self._trainer.running else None
        lacking = [
            run
            for run in document.project.runs
            if run.scores is None and run.snapshot is not training
        ]
        snapshots = [run.snapshot for run in self._on_present_data(lacking)]
        if dataset and snapshots and (dataset, snapshots) != self._asked:
            self._asked = dataset, snapshots
            self._scoring.request(partial(_scored, snapshots, dataset), self._keep, rest=0)

    def _keep(self, scored: tuple[Snapshot, Scorecard]) -> None:
        self._document.keep_scores(*scored)
        self.changed.emit()

    def _keep_baseline(self, baseline: KeptRun) -> None:
        self.baseline = baseline
        self.changed.emit()


def _scored(
    runs: list[Snapshot], dataset: Dataset, progress: Progress
) -> Iterator[tuple[Snapshot, Scorecard]]:
    for run in runs:
        yield run, scorecard(run, dataset, progress)


def _baseline(design: Design, dataset: Dataset, progress: Progress) -> KeptRun:
    snapshot = linear_baseline(design, dataset, progress)
    return KeptRun("Linear model", snapshot, scores=scorecard(snapshot, dataset, progress))
