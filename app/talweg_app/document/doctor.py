"""Examines the current run in the background."""

from PySide6.QtCore import QObject, Signal

from talweg.analysis.diagnosis import Finding, Fix
from talweg_app.document.document import Document
from talweg_app.document.trainer import Trainer


class Doctor(QObject):
    changed = Signal()

    def __init__(self, document: Document, trainer: Trainer) -> None:
        super().__init__(document)
        self._document, self._trainer = document, trainer
        self.findings: tuple[Finding, ...] = ()  # on the current run, the gravest first

    def apply(self, fix: Fix) -> None:
        self._document.edit(fix.title, fix.applied_to(self._document.design))
        self._trainer.restart()
