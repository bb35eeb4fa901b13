"""Work that trains many times over, in the background."""

from functools import partial

from PySide6.QtCore import QObject, Signal

from talweg.analysis.rates import RateTrials, try_rates
from talweg.errors import TalwegError
from talweg_app.document.document import Document
from talweg_app.document.trainer import Trainer
from talweg_app.workers import GivenUp, Lane


class Experiments(QObject):
    changed = Signal()
    began = Signal(str)  # what is being done

    def __init__(self, document: Document, trainer: Trainer) -> None:
        super().__init__(document)
        self._document, self._trainer = document, trainer
        self.lane = Lane("experiment", self)
        self.trials: RateTrials | None = None
        document.replaced.connect(self._forget)

    def find_rate(self) -> None:
        document = self._document
        if dataset := self._trainer.ready(self.find_rate):
            job = partial(try_rates, document.design, dataset)
            self.lane.request(job, self._show_trials, self._failed)
            self.began.emit("Trying learning rates…")

    def use_suggested_rate(self) -> None:
        if self.trials and self.trials.suggestion:
            design = self._document.design
            training = design.training.replace(learning_rate=self.trials.suggestion)
            self._document.edit("Change learning rate", design.replace(training=training))

    def _show_trials(self, trials: RateTrials | None) -> None:
        self.trials = trials
        self.changed.emit()

    def _failed(self, problem: TalwegError) -> None:
        if not isinstance(problem, GivenUp):
            self._document.refused.emit(str(problem))

    def _forget(self) -> None:
        self.lane.cancel()
        self._show_trials(None)
