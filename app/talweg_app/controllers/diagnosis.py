"""Examines the current run in the background."""

from functools import partial

from PySide6.QtCore import QObject, Signal

from talweg.analysis.diagnosis import Diagnoser, Finding, Fix
from talweg.training import Snapshot
from talweg_app.controllers.training import Trainer
from talweg_app.document.document import Document
from talweg_app.workers import Worker


class DiagnosisController(QObject):
    changed = Signal()

    def __init__(self, document: Document, trainer: Trainer) -> None:
        super().__init__(document)
        self._document, self._trainer = document, trainer
        self.findings: tuple[Finding, ...] = ()  # on the current run, the gravest first
        self._worker = Worker("diagnosis", self)
        self._diagnoser = Diagnoser()  # used on the worker's thread only
        self._examined: Snapshot | None = None
        self._was_live = False
        for signal in (document.runs_changed, document.design_changed, trainer.changed):
            signal.connect(self._follow)
        self._follow()

    def apply(self, fix: Fix) -> None:
        """Makes an undoable edit and trains again. The run that stalled stays in the list."""
        document, trainer = self._document, self._trainer
        ended = document.snapshot is not None and document.snapshot.ending is not None
        before = document.design
        document.edit(fix.title, fix.applied_to(before))
        run = trainer.resumable
        if ended and document.design != before and run and not run.ending:
            trainer.train()  # only its limits were widened
        else:
            trainer.restart()

    def _follow(self) -> None:
        dataset, live = self._document.data.dataset, self._trainer.running
        snapshot, before = self._document.snapshot if dataset else None, self._examined
        if snapshot is before and live == self._was_live:
            return
        self._examined, self._was_live = snapshot, live
        if not (snapshot and before and _goes_on(before, snapshot)):
            self._worker.cancel()
            self._show(())
        if snapshot and dataset:
            job = partial(self._diagnoser.diagnose, snapshot, dataset)
            self._worker.request(job, self._show, rest=1.5 * self._trainer.moment.live_rest * live)

    def _show(self, findings: tuple[Finding, ...]) -> None:
        if findings != self.findings:
            self.findings = findings
            self.changed.emit()


def _goes_on(before: Snapshot, now: Snapshot) -> bool:
    """Whether the earlier findings may stay on show until the new ones arrive."""
    same_run = before.is_same_run(now)
    return before is now or (same_run and not before.ending and before.changes == now.changes)
