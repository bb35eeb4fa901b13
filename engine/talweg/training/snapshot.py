"""A run at one moment: what panels draw, what a file holds, and what a run resumes from."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean
from typing import Any, Literal

import numpy as np

from talweg.data import Dataset, Encoder, Part
from talweg.data.split import TRAIN, VALIDATION, Split
from talweg.data.table import Table
from talweg.network import Plan
from talweg.progress import Progress, no_progress
from talweg.runtime.examples import Examples
from talweg.training.design import Design
from talweg.training.history import Change, Checkpoint, History
from talweg.training.model import Model
from talweg.training.predictor import Threshold
from talweg.training.schedule import Schedule
from talweg.training.settings import LIMITS, RETUNABLE, TrainingSettings
from talweg.values import Array

_MOST_HELD_OUT = 50_000

Halt = Literal["diverged", "converged"]
Ending = Literal["diverged", "converged", "patience", "epochs"]


def ending_of(
    halt: Halt | None, epoch: int, best_epoch: int | None, schedule: Schedule
) -> Ending | None:
    """Why a run cannot go on, if so. `best_epoch` is None without early stopping."""
    if halt:
        return halt
    if best_epoch is not None and epoch >= schedule.last_awaited(best_epoch):
        return "patience"
    return "epochs" if epoch >= schedule.epochs else None


@dataclass(frozen=True, eq=False)
class ResumeState:
    """What only resuming needs."""

    weights: Array  # part of the way through the next epoch
    remaining: Array | None  # the rows that this epoch has yet to visit; None between epochs
    optimizer: Mapping[str, Array]
    randoms: tuple[Mapping[str, Any], ...]  # one for each member
    checkpoint_spacing: float


@dataclass(frozen=True, eq=False)
class Snapshot:
    """Immutable, and shared freely between threads.

    In an ensemble, weights are (members, size) and the history is the members' mean. `member`
    gives an ordinary snapshot, for whatever looks inside one network.
    """

    design: Design
    encoder: Encoder
    split: Split | None  # None where only the design's settings say how the rows were dealt
    priors: Mapping[str, tuple[float, ...]]  # see `Model`
    plan: Plan
    train_rows: int
    train_sample: int  # the rows behind each training error; fewer than all on large data
    history: History
    changes: tuple[Change, ...]
    checkpoints: tuple[Checkpoint, ...]
    best: Checkpoint  # the least validation error; the last epoch without validation rows
    last: Checkpoint
    halt: Halt | None
    resume_state: ResumeState
    best_epochs: tuple[int, ...]  # each member's. `best` has those weights, and the latest epoch
    folds: Array | None = None  # see `deal_folds`
    threshold: Threshold | None = None  # the user's own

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
        state, last = self.resume_state, self.last.members[index]
        best = self.best.members[index]
        if (epoch := self.best_epochs[index]) != best.epoch:
            best = Checkpoint(epoch, best.weights)
        usual = self.settings.of_member(index)
        if self.ending != "patience":  # it waits for the others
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
                weights=state.weights[index],
                remaining=None if state.remaining is None else state.remaining[index],
                optimizer={k: v[index, ...] for k, v in state.optimizer.items()},
                randoms=(state.randoms[index],),
            ),
            best_epochs=(epoch,),
            folds=None,
        )
        return own if settings else self._members.setdefault(index, own)

    @cached_property
    def _members(self) -> dict[int, "Snapshot"]:
        return {}

    def member_data(self, dataset: Dataset, index: int) -> Dataset:
        """The data with one member's own training and validation rows."""
        if self.folds is None:
            return dataset
        train, held = (np.flatnonzero(self.folds[index] == part) for part in (TRAIN, VALIDATION))
        return replace(dataset, train=dataset.pool.on(train), validation=dataset.pool.on(held))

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
        """Those settings, made definite for its rows."""
        return Schedule(self.settings, self.train_rows)

    @property
    def has_validation(self) -> bool:
        """Whether any rows validate it."""
        return not math.isnan(self.history["validation_loss"][0])

    @property
    def stops_early(self) -> bool:
        """Whether early stopping is on, and has rows to go by."""
        return self.settings.early_stopping and self.has_validation

    @property
    def ending(self) -> Ending | None:
        """Why it cannot go on, if so."""
        best_epoch = self.best.epoch if self.stops_early else None
        return ending_of(self.halt, self.epoch, best_epoch, self.schedule)

    @property
    def finished(self) -> bool:
        """Whether it came to a proper end."""
        return self.ending not in (None, "diverged")

    @property
    def kept(self) -> Checkpoint:
        """The weights that predict, however the run ended."""
        return self.best if self.stops_early else self.last

    @property
    def kept_error(self) -> float:
        """By which runs are ranked: the kept weights' error on the validation rows, if any."""
        return self.error_when_kept("validation" if self.has_validation else "train")

    def error_when_kept(self, part: str) -> float:
        """The kept weights' error on one part, from the history: the members' mean."""
        epochs = self.best_epochs if self.stops_early else (self.epoch,) * self.count
        return fmean(self._errors_at(epochs, part))

    def _errors_at(self, epochs: Sequence[int], part: str) -> list[float]:
        own = map(self.history.of_member, range(self.count)) if self.count > 1 else [self.history]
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

    def was_trained_on(self, dataset: Dataset) -> bool:
        """Whether the data has this run's rows, split and encoding."""
        same_rows = self.split is None or self.split.is_like(dataset.split)
        as_many = self.count > 1 or len(dataset.train) == self.train_rows
        pooled = self.folds is None or self.folds.shape[1] == len(dataset.pool)
        return same_rows and as_many and pooled and dataset.encoder == self.encoder

    def shares_rows(self, other: "Snapshot") -> bool:
        """Whether both were trained, validated and tested on the same rows."""
        own, others = self.design.data_key, other.design.data_key
        if not (self.split and other.split):
            return own == others
        same_targets = self._targets == other._targets
        return (
            own.source == others.source
            and same_targets
            and np.array_equal(self.split.parts, other.split.parts)
        )

    def shares_measure(self, other: "Snapshot") -> bool:
        """Whether an error means the same in both: the same losses, codings and class weights."""
        return self._measure == other._measure

    @cached_property
    def _targets(self) -> object:
        return [(code.column, code.classes) for code in self.encoder.targets]

    @cached_property
    def _measure(self) -> object:
        heads = self.plan.heads
        losses = [(h.targets, h.loss.name, h.weight, h.loss.coding(h.width, h.low)) for h in heads]
        balanced = self.settings.balance_classes and any(head.classes for head in heads)
        return losses, balanced, [code.scale for code in self.encoder.targets]

    def shares_surface(self, other: "Snapshot") -> bool:
        """Whether both runs move over the same error surface."""
        same_data = self.design.data_key == other.design.data_key
        return same_data and self.plan.layout == other.plan.layout

    @property
    def start(self) -> Array:
        """The initial weights. Every snapshot of one run holds this very array."""
        return self.checkpoints[0].weights

    def is_same_run(self, other: "Snapshot | None") -> bool:
        """Whether both are of one run, at any two epochs."""
        return other is not None and self.start is other.start

    def model(self, checkpoint: Checkpoint | None = None) -> Model:
        """The network at a checkpoint, or else at the weights that predict."""
        weights = (checkpoint or self.kept).weights
        return Model(self.plan, self.encoder, weights, self.priors, threshold=self.threshold)

    def model_for(self, dataset: Dataset, part: str) -> Model:
        """The model to score on a part. A validation row goes to the members that held it out."""
        if self.folds is None or part != "validation":
            return self.model()
        return replace(self.model(), voters=self.folds[:, len(dataset.train) :] == VALIDATION)

    def held_out(self, dataset: Dataset) -> tuple[Part, Model]:
        """Rows that are not the test's, and a model in which none is answered by who learned it.

        With folds they are nearly all the rows, and otherwise the validation rows.
        """
        if self.folds is None:
            return dataset.validation.spread(_MOST_HELD_OUT), self.model()
        rows = np.flatnonzero((voters := self.folds == VALIDATION).any(0))
        rows = rows[:: math.ceil(len(rows) / _MOST_HELD_OUT)]
        return dataset.pool.on(rows), replace(self.model(), voters=voters[:, rows])

    def alone(self) -> "Snapshot":
        """The kept weights as a run of no epochs: all that predicting needs, and no more."""
        start, row = Checkpoint(0, self.kept.weights), self.history.index_near(self.kept.epoch)
        resuming = replace(self.resume_state, weights=start.weights, remaining=None, optimizer={})
        history = History(self.history.rows[[row]])
        for clock in ("epoch", "seconds", "passes"):
            history[clock][:] = 0
        return replace(
            self,
            split=None,
            history=history,
            changes=(),
            checkpoints=(start,),
            best=start,
            last=start,
            halt=None,
            resume_state=resuming,
            best_epochs=(0,) * self.count,
            folds=None,
        )

    def limited_by(self, settings: TrainingSettings) -> "Snapshot":
        """The same run, with its limits taken from other settings."""
        limited = self.settings.replace(**{name: getattr(settings, name) for name in LIMITS})
        if limited == self.settings:
            return self
        return replace(self, design=self.design.replace(training=limited))

    def extended(self, settings: TrainingSettings) -> TrainingSettings:
        """Those settings, with whichever limits this run has reached made twice as wide."""
        waited = self.epoch - self.best.epoch
        if self.stops_early and self.epoch >= self.schedule.last_awaited(self.best.epoch):
            settings = settings.replace(patience=2 * waited)
        if self.epoch >= self.schedule.epochs:
            settings = settings.replace(epochs=max(2 * self.epoch, 100))
        return settings

    def can_follow(self, design: Design) -> bool:
        """Whether this run can carry on under that design, or a new one has to start."""
        free = LIMITS if self.limited_by(design.training).ending else LIMITS + RETUNABLE
        return (
            design.graph.structure_key == self.design.graph.structure_key
            and design.data_key == self.design.data_key
            and set(self.settings.differences(design.training)) <= set(free)
        )
