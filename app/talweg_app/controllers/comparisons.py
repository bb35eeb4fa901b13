"""Work that trains many times over, in the background."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject, Signal

from talweg.data import Dataset
from talweg.errors import TalwegError
from talweg.files import KeptRun
from talweg.training import Design, Snapshot
from talweg.training.tuning.rate_finder import RateTrials, try_rates
from talweg.training.tuning.search import Budget, Leaderboard, searching
from talweg.training.tuning.variants import Swept, Variant, race, restarts, run_all, skips, sweep
from talweg_app.controllers.training import Trainer
from talweg_app.document.document import Document
from talweg_app.workers import Worker


class Comparisons(QObject):
    trials_changed = Signal()
    board_changed = Signal()
    began = Signal(str, str)  # which comparison it is, and what is being done

    def __init__(self, document: Document, trainer: Trainer) -> None:
        super().__init__(document)
        self._document, self._trainer = document, trainer
        self.worker = Worker("comparison", self)
        self.trials: RateTrials | None = None
        self.leader: Snapshot | None = None
        self.board: Leaderboard | None = None
        self._may_choose = False  # whether the project had no model when these runs began
        self._tried_on = document.design.data_key
        document.replaced.connect(self._forget)
        document.design_changed.connect(self._follow_data)

    def find_rate(self) -> None:
        if dataset := self._trainer.ready(self.find_rate):
            self._tried_on = self._document.design.data_key
            job = partial(try_rates, self._document.design, dataset)
            self.worker.request(job, self._show_trials, self._document.refuse)
            self.began.emit("rates", "Trying learning rates…")

    def use_suggested_rate(self) -> None:
        if self.trials and self.trials.suggestion:
            design = self._document.design
            training = design.training.replace(learning_rate=self.trials.suggestion)
            self._document.edit("Change learning rate", design.replace(training=training))

    def search(self, budget: Budget = Budget()) -> None:  # noqa: B008
        """Starts a search. Its winner then replaces the network, as an edit, and is trained."""
        if dataset := self._trainer.ready(partial(self.search, budget)):
            self._trainer.stop()
            self._show_board(None)
            job = partial(searching, self._document.design, dataset, budget)
            self.worker.request(job, self._show_board, self._end_search)
            self.began.emit("search", "Trying networks…")

    def use_winner(self) -> None:
        """Ends any search, and trains the best network so far."""
        board, document = self.board, self._document
        self.worker.cancel()
        if board and board.leader and board.winner.data_key == document.design.data_key:
            self.board = board._replace(is_final=True)
            winner = {"graph": board.winner.graph, "training": board.winner.training}
            document.put("Use the best network", document.design.replace(**winner))
            self._trainer.restart()
        self.board_changed.emit()

    def _show_board(self, board: Leaderboard | None) -> None:
        self.board = board
        if board and board.is_final:
            self.use_winner()
        self.board_changed.emit()

    def _end_search(self, problem: TalwegError) -> None:
        self._document.refuse(problem)
        self.board_changed.emit()

    def race(self) -> None:
        self._run("race", "Racing the optimizers from the same start…", race)

    def compare_skips(self) -> None:
        self._run("skips", "Training with the skips, and without…", skips)

    def restart_from_seeds(self, count: int) -> None:
        activity = f"Training from {count} seeds…"
        self._run("restarts", activity, lambda design, _: restarts(design, count))

    def sweep(self, setting: Swept) -> None:
        activity = f"Sweeping the {setting.replace('_', ' ')}…"
        self._run("sweep", activity, partial(sweep, setting=setting))

    def _run(
        self,
        kind: str,
        activity: str,
        variants_of: Callable[[Design, Dataset], list[Variant]],
    ) -> None:
        """Starts some comparisons.

        Each run joins the list as it ends, so that canceling loses only the one in progress.
        """
        document = self._document
        if not (dataset := self._trainer.ready(partial(self._run, kind, activity, variants_of))):
            return
        try:
            comparisons = variants_of(document.design, dataset)
        except TalwegError as problem:
            self._document.refuse(problem)
            return
        self._trainer.stop()
        earlier = (
            replace(run, shown=False, swept=None if kind == "sweep" else run.swept)
            for run in document.project.runs
        )
        document.change(runs=tuple(earlier), current=None)
        self.leader, self._may_choose = None, document.project.chosen is None
        self.worker.request(
            partial(run_all, comparisons, dataset), self._keep, self._document.refuse
        )
        self.began.emit(kind, activity)

    def _keep(self, result: tuple[Variant, Snapshot]) -> None:
        """Adds a finished run to the list.

        The best so far becomes the current run, unless the user has turned to another.
        """
        (variant, snapshot), project = result, self._document.project
        run = KeptRun(variant.name, snapshot, shown=variant.swept is None, swept=variant.swept)
        current, chosen = project.current, project.chosen or 0
        leads = snapshot.kept_error < (self.leader.kept_error if self.leader else math.inf)
        # A sweep's least training error is only its most overfitted run.
        leads = leads and (snapshot.has_validation or not variant.swept)
        if leads and project.snapshot is self.leader and not self._trainer.running:
            self._trainer.rewind(None)
            is_ours = self.leader is None or project.runs[chosen].snapshot is self.leader
            self.leader, current = snapshot, len(project.runs)
            chosen = current if self._may_choose and is_ours else chosen
        self._document.change(runs=(*project.runs, run), current=current, chosen=chosen)

    def _show_trials(self, trials: RateTrials | None) -> None:
        self.trials = trials if self._tried_on == self._document.design.data_key else None
        self.trials_changed.emit()

    def _follow_data(self) -> None:
        if self.trials and self._tried_on != self._document.design.data_key:
            self._show_trials(None)

    def _forget(self) -> None:
        self.worker.cancel()
        self.leader = None
        self._show_trials(None)
        self._show_board(None)
