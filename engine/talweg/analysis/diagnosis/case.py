"""The facts about a run that its diagnosis rests on, each worked out when first needed."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from talweg.analysis.diagnosis.blind import blind_error
from talweg.analysis.diagnosis.trials import Errors, Trials
from talweg.analysis.health.layer_statistics import LayerStatistics, Monitor
from talweg.analysis.health.plateaus import plateaus
from talweg.network.groups.level import full_label
from talweg.progress import Progress
from talweg.training import Model, Snapshot
from talweg.training.design import Design
from talweg.values import Array

MARGIN = 0.07  # of the blind error: a smaller difference is not worth an alarm


@dataclass
class Case:
    """The evidence about one run that a diagnosis weighs. Each piece is found when needed."""

    snapshot: Snapshot
    monitor: Monitor
    trials: Trials
    progress: Progress
    model: Model  # for an ensemble, all of it, while `snapshot` is one member
    design: Design  # likewise

    def label(self, node: int) -> str:
        """The node's name on the canvas, with the groups that it is in."""
        return full_label(self.snapshot.plan.drawn, node)

    @property
    def first(self) -> LayerStatistics:
        """Each layer's statistics at the initial weights."""
        return self.monitor.at(self.snapshot.checkpoints[0])

    @property
    def last(self) -> LayerStatistics:
        """Each layer's statistics at the last epoch."""
        return self.monitor.at(self.snapshot.last)

    @property
    def rate(self) -> float:
        """The learning rate, whether chosen or automatic."""
        return self.snapshot.schedule.learning_rate

    @property
    def steps(self) -> int:
        """How many updates the run has made."""
        return self.snapshot.epoch * self.steps_an_epoch

    @property
    def steps_an_epoch(self) -> int:
        """The batches in one pass over the training rows."""
        return math.ceil(self.snapshot.train_rows / self.snapshot.schedule.batch_size)

    @cached_property
    def tuned_at(self) -> int:
        """The epoch since which the settings have been what they are."""
        return max((change.epoch for change in self.snapshot.changes), default=0)

    @cached_property
    def curve(self) -> Array:
        """The training errors under the present settings."""
        history = self.snapshot.history
        return history["train_loss"][history.index_near(self.tuned_at) :]

    @cached_property
    def kept(self) -> Errors:
        """The training and validation errors of the weights that predict."""
        history, epoch = self.snapshot.history, self.snapshot.kept.epoch
        return Errors(history.at(epoch, "train_loss"), history.at(epoch, "validation_loss"))

    @cached_property
    def blind(self) -> float:
        """The training error of the best answer that ignores the inputs: the scale of errors."""
        return blind_error(self.snapshot.design, self.trials.dataset)

    @cached_property
    def yardstick(self) -> Errors:
        """What a standard network reaches on the same rows."""
        return self.trials.yardstick(self.snapshot, self.progress)

    @cached_property
    def falls_short(self) -> bool:
        """Whether a standard network does clearly better, on validation rows too."""
        if 0 <= self.kept.train < MARGIN * self.blind:  # which spares a healthy run the yardstick
            return False
        train, validation = np.subtract(self.kept, self.yardstick) / self.blind
        lucky = self.kept.train > 2 * self.blind  # a few validation rows can flatter wild weights
        return bool(train > MARGIN and (lucky or not validation <= MARGIN))

    @cached_property
    def has_blown_up(self) -> bool:
        """Whether the error diverged, or has climbed and stays well above where it once was."""
        if self.snapshot.halt == "diverged":
            return True
        curve = self.curve
        recent, least = min(np.median(curve[-max(3, len(curve) // 4) :]), curve[-1]), curve.min()
        was_thrown = curve.max() > 10 * max(curve[0], self.blind) and curve[-1] > self.blind
        has_climbed = recent > max(1.5 * least, least + 0.5 * self.blind)
        return len(curve) > 1 and bool(was_thrown or has_climbed)

    @property
    def error(self) -> float:
        """The error to improve on: at most that of guessing, which is no achievement."""
        return self.blind if self.has_blown_up else min(self.kept.train, self.blind)

    @cached_property
    def plateau(self) -> int | None:
        """The epoch at which the present plateau began."""
        found = plateaus(self.snapshot.history)
        return found[-1][0] if found and found[-1][1] == self.snapshot.epoch else None

    @property
    def opening(self) -> str:
        """How a sentence about a stall begins."""
        if self.snapshot.halt == "diverged":
            return f"Diverged in epoch {self.snapshot.epoch + 1:,}"
        if self.plateau is None:
            when = "The" if self.snapshot.ending else f"At epoch {self.snapshot.epoch:,} the"
            return f"{when} error is still {self.kept.train:.3g}"
        return f"Plateau since epoch {self.plateau:,}" if self.plateau else "Stuck from the start"
