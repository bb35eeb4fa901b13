"""Examines the current run in the background."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject, Signal

from talweg.analysis.diagnosis import Diagnoser, Diagnosis, ExperimentResult, Finding, Fix
from talweg.files import KeptRun
from talweg.training import Snapshot
from talweg_app.controllers.training import Trainer
from talweg_app.document.document import Document
from talweg_app.workers import Worker

FIX_TIP = "Make this change and train. Undo takes it back, and this run stays."
_MOST_WAYS, _COLORS = 2, 7  # the last of the runs' colors is gray, which here means no help


class DiagnosisController(QObject):
    changed = Signal()  # the findings, or whether experiments are under way
    results_changed = Signal()

    def __init__(self, document: Document, trainer: Trainer) -> None:
        super().__init__(document)
        self._document, self._trainer = document, trainer
        self.diagnosis = Diagnosis()  # of the current run
        self._is_watched = False
        self._worker = Worker("diagnosis", self)
        self._diagnoser = Diagnoser()  # used on the worker's thread only
        self._examined: Snapshot | None = None
        self._judged: Snapshot | None = None  # what the diagnosis on show is about
        self._was_live = False
        of_the_page = document.turned, document.lesson_changed
        for signal in (
            document.runs_changed,
            document.design_changed,
            trainer.changed,
            *of_the_page,
        ):
            signal.connect(self._follow)
        self._follow()

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.diagnosis.findings

    @property
    def ways(self) -> tuple[tuple[int, KeptRun], ...]:
        """While the experiments are on show, the best of those that kept the weights."""
        if not (self._is_watched and self.diagnosis.is_final):
            return ()
        helpful = (r for r in self.results if r.helps)
        ways = ((self.color_place(r), KeptRun(r.fix.title, r.run)) for r in helpful if r.run)
        return tuple(ways)[:_MOST_WAYS]

    @property
    def results(self) -> list[ExperimentResult]:
        """The verdict, the user's own, and then the best. While they run, the order holds still."""
        results = list(self.diagnosis.results)
        if self.diagnosis.is_final:
            results.sort(
                key=lambda r: (not self.is_verdict(r), r.experiment.kind != "own", r.error)
            )
        return results

    def is_verdict(self, result: ExperimentResult) -> bool:
        return any(finding.fix == result.fix for finding in self.findings[:1])

    def color_place(self, result: ExperimentResult) -> int:
        """An experiment's place among the runs' colors. The first is left to the run itself."""
        return (1 + self.results.index(result)) % _COLORS

    def watch(self, is_watched: bool) -> None:
        self._is_watched = is_watched
        self.changed.emit()

    def adopt(self, result: ExperimentResult) -> None:
        """Trains what was tried, without any edit that the user has made since the run."""
        if run := self._document.snapshot:
            self.apply(replace(result.fix, applied_to=lambda _: result.fix.applied_to(run.design)))

    def apply(self, fix: Fix) -> None:
        """Makes an undoable edit and trains. The run that stalled stays in the list."""
        document, trainer = self._document, self._trainer
        trainer.stop()  # or the edit would retune it
        run, fork = document.snapshot, trainer.moment.fork
        document.edit(fix.title, fix.applied_to(document.design))
        goes_on = (resumable := trainer.resumable) is not None and not resumable.ending
        if run and fix.start == "same weights":
            trainer.start_from(
                run.model(run.last), f"from epoch {run.epoch:,}", fix.fork_from(run, fork)
            )
        elif goes_on and fix.start == "same run":
            trainer.train()
        else:
            trainer.restart()

    def run_experiments(self) -> None:
        """Runs them although the run has not stalled."""
        if (run := self._document.snapshot) and (dataset := self._document.data.dataset):
            job = partial(self._diagnoser.examine, run, dataset, always=True)
            self._worker.request(job, self._show)

    def try_own(self) -> None:
        """Adds the network and the settings, as the user has edited them, to the experiments."""
        job = partial(self._diagnoser.try_own, self._document.design)
        self._worker.request(job, self._show, self._document.refuse, rest=0)

    def _follow(self) -> None:
        dataset, live = self._document.data.dataset, self._trainer.running
        page = self._document.page
        is_wanted = dataset is not None and (page is None or page.advises)
        snapshot, before = self._document.snapshot if is_wanted else None, self._examined
        if snapshot is before and live == self._was_live:
            return
        self._examined, self._was_live = snapshot, live
        if not (snapshot and before and _goes_on(before, snapshot)):
            self._worker.cancel()
            self._show(Diagnosis())
        elif self.findings and self._judged and _has_halved(self._judged, snapshot):
            self._show(Diagnosis())  # at full speed, the next diagnosis may be many seconds away
        if snapshot and dataset:
            job = partial(self._diagnoser.examine, snapshot, dataset)
            rest = None if snapshot.ending else 1.5 * self._trainer.moment.live_rest * live
            self._worker.request(job, partial(self._show, judged=snapshot), rest=rest)

    def _show(self, new: Diagnosis, judged: Snapshot | None = None) -> None:
        old = self.diagnosis
        self.diagnosis, self._judged = new, judged
        if new.results != old.results or new.is_final != old.is_final:
            self.results_changed.emit()
        if (new.findings, new.is_final) != (old.findings, old.is_final):
            self.changed.emit()


def _has_halved(before: Snapshot, now: Snapshot) -> bool:
    return bool(0 < 2 * now.history["train_loss"][-1] < before.history["train_loss"][-1])


def _goes_on(before: Snapshot, now: Snapshot) -> bool:
    """Whether the earlier findings may stay on show until the new ones arrive."""
    same_run = before.is_same_run(now)
    return before is now or (same_run and not before.ending and before.changes == now.changes)
