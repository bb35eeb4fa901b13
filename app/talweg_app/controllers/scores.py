"""Computes each run's scores once it stops, and the baselines to compare them with."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

from PySide6.QtCore import QObject, Signal

from talweg.analysis.evaluation.assessment import Assessment
from talweg.analysis.evaluation.baselines import Baseline, baselines, linear_design
from talweg.analysis.evaluation.scorecard import Scorecard, card_of, scorecard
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
        self.baselines: tuple[Baseline, ...] = ()
        self.baseline: KeptRun | None = None  # the linear one, as a run
        self._baseline_for: tuple[Dataset, Design, bool] | None = None
        self._wants_all = False
        self._asked: object = None  # the data and the runs of the last request for scores
        self._assessment: Assessment | None = None
        self._assessed: object = None  # the runs and the data that the assessment is of
        self.drivers: list[str] = []  # the assessed run's columns, the most important first
        self._scoring, self._fitting = Worker("scores", self), Worker("baselines", self)
        self._fitting.gives_way = True
        for signal in (document.runs_changed, document.design_changed, trainer.changed):
            signal.connect(self._score)

    def assessment(self) -> Assessment | None:
        """The assessment of the model on its data, if that is loaded.

        For a final model, it is that of the run that it repeats.
        """
        document, dataset = self._document, self._document.data.dataset
        if (index := document.project.chosen) is None or dataset is None:
            return None
        own, scored = document.project.runs[index], document.project.scored_run(index)
        # The file of a final model may no longer hold the run whose scores it shows.
        is_orphan = scored is own and own.scores and own.scores.scored_run
        if is_orphan or not document.has_data_of(run := scored.snapshot):
            return None
        if (assessed := (own.snapshot, run, dataset)) != self._assessed:
            run = run if scored is own else replace(run, threshold=own.snapshot.threshold)
            before = self._assessment or Assessment(run, dataset)
            self.drivers = self.drivers if before.run.kept is run.kept else []
            self._assessed, self._assessment = assessed, before.following(run, dataset)
        return self._assessment

    def keep_drivers(self, names: list[str]) -> None:
        if names != self.drivers:
            self.drivers = names
            self.changed.emit()

    def want_baselines(self, *, linear_only: bool = False) -> None:
        """Asks for baselines for the model, or else for the newest run on the present data."""
        project, dataset = self._document.project, self._document.data.dataset
        runs = self._on_present_data([*project.runs, *filter(None, [project.chosen_run])])
        wanted = None
        if dataset and runs:
            last = runs[-1].snapshot
            wanted = dataset, linear_design(last.design, dataset), last.folds is not None
        if wanted != self._baseline_for or not (linear_only or self._wants_all):
            if wanted != self._baseline_for:
                self.baseline, self.baselines = None, ()
            self._baseline_for, self._wants_all = wanted, not linear_only
            self._fitting.cancel()
            if wanted:
                job = partial(_baselines, last.design, wanted[0], wanted[2], linear_only)
                self._fitting.request(job, self._keep_baseline)

    def _on_present_data(self, runs: Iterable[KeptRun]) -> list[KeptRun]:
        return [run for run in runs if self._document.has_data_of(run.snapshot)]

    def _score(self) -> None:
        document, dataset = self._document, self._document.data.dataset
        training = document.snapshot if self._trainer.running else None
        lacking = [
            run
            for run in document.project.runs
            if not run.is_scored and run.snapshot is not training
        ]
        snapshots = [run.snapshot for run in self._on_present_data(lacking)]
        if dataset and snapshots and (dataset, snapshots) != self._asked:
            self._asked = dataset, snapshots
            job = partial(_scored, snapshots, dataset, self.assessment())
            self._scoring.request(job, self._keep, rest=0)

    def _keep(self, scored: tuple[Snapshot, Scorecard]) -> None:
        self._document.keep_scores(*scored)
        self.changed.emit()

    def _keep_baseline(self, found: tuple[Baseline, KeptRun | None]) -> None:
        others = (each for each in self.baselines if each.name != found[0].name)
        self.baselines, self.baseline = (*others, found[0]), found[1] or self.baseline
        self.changed.emit()


def _scored(
    runs: list[Snapshot], dataset: Dataset, known: Assessment | None, progress: Progress
) -> Iterator[tuple[Snapshot, Scorecard]]:
    for run in runs:
        own = known.following(run, dataset) if known else Assessment(run, dataset)
        yield run, card_of(own, progress)


def _baselines(
    design: Design, dataset: Dataset, pooled: bool, linear_only: bool, progress: Progress
) -> Iterator[tuple[Baseline, KeptRun | None]]:
    for each in islice(baselines(design, dataset, pooled, progress), 1 if linear_only else None):
        card = scorecard(each.run, dataset, progress) if each.run else None
        yield each, KeptRun("Linear model", each.run, scores=card) if each.run else None
