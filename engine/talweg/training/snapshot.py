"""A run at one moment: what panels draw, what a file holds, and what a run resumes from."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean
from typing import Any, Literal

from talweg.data import Dataset, Encoder
from talweg.data.split import Split
from talweg.data.table import Table
from talweg.network import Plan
from talweg.progress import Progress, no_progress
from talweg.runtime.examples import Examples
from talweg.training.design import Design
from talweg.training.history import Change, Checkpoint, History
from talweg.training.model import Model
from talweg.training.predictor import Threshold
from talweg.training.schedule import Schedule
from talweg.training.settings import TrainingSettings
from talweg.values import Array

Halt = Literal["diverged", "converged"]
Ending = Literal["diverged", "converged", "patience", "epochs"]


def ending_of(
    halt: Halt | None, epoch: int, best_epoch: int | None, schedule: Schedule
) -> Ending | None:
    """Why a run has ended, or None if it can go on. `best_epoch` is None without early stopping."""
    if halt:
        return halt
    if best_epoch is not None and epoch >= schedule.early_stop_epoch(best_epoch):
        return "patience"
    return "epochs" if epoch >= schedule.epochs else None


@dataclass(frozen=True, eq=False)
class ResumeState:
    """What only resuming needs. Every array has the members on its first axis."""

    weights: Array  # part of the way through the next epoch
    remaining: Array | None  # the rows that this epoch has yet to visit; None between epochs
    optimizer: Mapping[str, Array]
    randoms: tuple[Mapping[str, Any], ...]  # one for each member
    checkpoint_spacing: float


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A run's model, its history, and what resuming needs. Threads share it, as it never changes.

    An ensemble's history is its members' mean. `member` gives a snapshot of one member, for
    whatever looks inside a single network.
    """

    # The model
    design: Design
    encoder: Encoder
    plan: Plan
    priors: Mapping[str, tuple[float, ...]]  # see `Model`
    threshold: Threshold | None  # the user's own
    best: Checkpoint  # the weights of the least validation error, or the last if none validate
    last: Checkpoint
    # Its history
    history: History
    changes: tuple[Change, ...]
    checkpoints: tuple[Checkpoint, ...]
    # Each member's best epoch; `best` has those weights, under the latest of these epochs.
    best_epochs: tuple[int, ...]
    train_sample: int  # the rows behind each training error; fewer than all on large data
    halt: Halt | None
    # What resuming needs
    split: Split | None  # None where only the design's settings say how the rows were dealt
    folds: Array | None  # see `assign_folds`
    train_rows: int
    resume_state: ResumeState

    @property
    def count(self) -> int:
        """How many members it has."""
        return len(self.best_epochs)

    @property
    def least_errors(self) -> list[float]:
        """Each member's validation error at its best epoch."""
        return self._errors_at(self.best_epochs, "validation")

    def member(self, index: int, settings: TrainingSettings | None = None) -> "Snapshot":
        """One member as a run of its own. With folds, it goes with `member_data`."""
        if self.count == 1:
            return self
        if settings is None and index in self._members:
            return self._members[index]
        state, last, one = self.resume_state, self.last.members[index], slice(index, index + 1)
        best = self.best.members[index]
        if (epoch := self.best_epochs[index]) != best.epoch:
            best = Checkpoint(epoch, best.weights)
        usual = self.settings.of_member(index)
        if self.ending != "patience":  # a member that has stopped waits for the others
            usual = usual.replace(patience=10**9)
        own = replace(
            self,
            design=self.design.replace(training=settings or usual),
            history=self.history.of_member(index),
            checkpoints=tuple(point.members[index] for point in self.checkpoints),
            best=last if epoch == last.epoch else best,
            last=last,
            resume_state=replace(
                state,
                weights=state.weights[one],
                remaining=None if state.remaining is None else state.remaining[one],
                optimizer={k: v[one] for k, v in state.optimizer.items()},
                randoms=state.randoms[one],
            ),
            best_epochs=(epoch,),
            folds=None,
        )
        return own if settings else self._members.setdefault(index, own)

    @cached_property
    def _members(self) -> dict[int, "Snapshot"]:
        return {}

    @property
    def epoch(self) -> int:
        """How many epochs are complete."""
        return self.last.epoch

    @property
    def settings(self) -> TrainingSettings:
        """The settings that it now trains under."""
        return self.design.training

    @cached_property
    def schedule(self) -> Schedule:
        """The schedule that the settings give for this number of training rows."""
        return Schedule(self.settings, self.train_rows, self.plan.weight_count)

    @property
    def has_validation(self) -> bool:
        """Whether the run has validation rows."""
        return not math.isnan(self.history["validation_loss"][0])

    @property
    def has_typed_loss(self) -> bool:
        """Whether its first target has a loss of the user's own, such as that of a quantile."""
        return self.plan.graph.outputs[self.plan.heads[0].node].loss == "formula"

    @property
    def stops_early(self) -> bool:
        """Whether early stopping is on, and has rows to go by."""
        return self.settings.early_stopping and self.has_validation

    @property
    def ending(self) -> Ending | None:
        """Why the run has ended, or None if it can go on."""
        best_epoch = self.best.epoch if self.stops_early else None
        return ending_of(self.halt, self.epoch, best_epoch, self.schedule)

    @property
    def finished(self) -> bool:
        """Whether the run has ended without diverging."""
        return self.ending not in (None, "diverged")

    @property
    def kept(self) -> Checkpoint:
        """The weights used to predict: the best with early stopping, and otherwise the last."""
        return self.best if self.stops_early else self.last

    @property
    def kept_error(self) -> float:
        """The error that ranks runs: the kept weights' validation error, or else training error."""
        return self.error_when_kept("validation" if self.has_validation else "train")

    def error_when_kept(self, part: str) -> float:
        """The kept weights' error on one part, from the history: the members' mean."""
        epochs = self.best_epochs if self.stops_early else (self.epoch,) * self.count
        return fmean(self._errors_at(epochs, part))

    def _errors_at(self, epochs: Sequence[int], part: str) -> list[float]:
        own = map(self.history.of_member, range(self.count))
        return [each.at(e, f"{part}_loss") for each, e in zip(own, epochs, strict=True)]

    @cached_property
    def path(self) -> tuple[Checkpoint, ...]:
        """The checkpoints in order, always with the first, the best and the last."""
        by_epoch = {point.epoch: point for point in (*self.checkpoints, self.best, self.last)}
        return tuple(by_epoch[epoch] for epoch in sorted(by_epoch))

    def checkpoint_near(self, epoch: float) -> Checkpoint:
        """The checkpoint on its `path` that is nearest an epoch."""
        return min(self.path, key=lambda point: abs(point.epoch - epoch))

    def examples(self, dataset: Dataset, part: str = "train") -> Examples:
        """One part of the data, weighted as this run weights it."""
        balanced = self.settings.balance_classes
        return Examples.of(self.plan, dataset, getattr(dataset, part), balanced=balanced)

    def dataset(self, table: Table, progress: Progress = no_progress) -> Dataset:
        """The run's table, split and encoded as the run had it."""
        return self.design.data_key.prepare(table, progress, self.encoder, self.split)

    @property
    def start(self) -> Checkpoint:
        """The initial weights. Every snapshot of one run holds this very object."""
        return self.checkpoints[0]

    def is_same_run(self, other: "Snapshot | None") -> bool:
        """Whether both snapshots come from the same run, at any two epochs."""
        return other is not None and self.start is other.start

    def model(self, checkpoint: Checkpoint | None = None) -> Model:
        """The network at a checkpoint, or else at the weights that predict."""
        weights = (checkpoint or self.kept).weights
        return Model(self.plan, self.encoder, weights, self.priors, threshold=self.threshold)
