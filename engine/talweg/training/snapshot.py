"""A run at one moment: what panels draw, what a file holds, and what a run resumes from."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

from talweg.data import Dataset, Encoder
from talweg.network import Plan
from talweg.training.checkpoints import Checkpoint
from talweg.training.design import Design
from talweg.training.examples import Examples
from talweg.training.history import Change, History
from talweg.training.model import Model
from talweg.training.schedule import Schedule
from talweg.training.settings import LIMITS, RETUNABLE, TrainingSettings
from talweg.values import Array

Halt = Literal["diverged", "converged"]
Ending = Literal["diverged", "converged", "patience", "epochs"]


def ending_of(
    halt: Halt | None, epoch: int, best_epoch: int | None, schedule: Schedule
) -> Ending | None:
    """Why a run cannot go on, if so. `best_epoch` is None without early stopping."""
    if halt:
        return halt
    if best_epoch is not None and epoch - best_epoch >= schedule.patience:
        return "patience"
    return "epochs" if epoch >= schedule.epochs else None


@dataclass(frozen=True, eq=False)
class Midstream:
    """What only resuming needs."""

    weights: Array  # part of the way through the next epoch
    remaining: Array | None  # the rows that this epoch has yet to visit; None between epochs
    optimizer: Mapping[str, Array]
    random: Mapping[str, Any]
    trail_spacing: float


@dataclass(frozen=True, eq=False)
class Snapshot:
    """Immutable, and shared freely between threads."""

    design: Design
    encoder: Encoder
    plan: Plan
    train_rows: int
    train_sample: int  # the rows behind each training error; fewer than all on large data
    history: History
    changes: tuple[Change, ...]
    trail: tuple[Checkpoint, ...]
    best: Checkpoint  # the least validation error; the last epoch without validation rows
    last: Checkpoint
    halt: Halt | None
    midstream: Midstream

    @property
    def epoch(self) -> int:
        return self.last.epoch

    @property
    def settings(self) -> TrainingSettings:
        return self.design.training

    @cached_property
    def schedule(self) -> Schedule:
        return Schedule(self.settings, self.train_rows)

    @property
    def has_validation(self) -> bool:
        return not math.isnan(self.history["validation_loss"][0])

    @property
    def stops_early(self) -> bool:
        return self.settings.early_stopping and self.has_validation

    @property
    def ending(self) -> Ending | None:
        best_epoch = self.best.epoch if self.stops_early else None
        return ending_of(self.halt, self.epoch, best_epoch, self.schedule)

    @property
    def kept(self) -> Checkpoint:
        """The weights that predict, however the run ended."""
        return self.best if self.stops_early else self.last

    @property
    def kept_error(self) -> float:
        """By which the kept weights were chosen: the validation error, or the training error."""
        part = "validation" if self.stops_early else "train"
        return self.history.at(self.kept.epoch, f"{part}_loss")

    @cached_property
    def path(self) -> tuple[Checkpoint, ...]:
        """The checkpoints in order, always with the first, the best and the last."""
        by_epoch = {point.epoch: point for point in (*self.trail, self.best, self.last)}
        return tuple(by_epoch[epoch] for epoch in sorted(by_epoch))

    def checkpoint_near(self, epoch: float) -> Checkpoint:
        return min(self.path, key=lambda point: abs(point.epoch - epoch))

    def examples(self, dataset: Dataset, part: str = "train") -> Examples:
        """One part of the data, weighted as this run weights it."""
        balanced = self.settings.balance_classes
        return Examples.of(self.plan, dataset, getattr(dataset, part), balanced=balanced)

    def shares_surface(self, other: "Snapshot") -> bool:
        """Whether both runs move over the same error surface."""
        same_data = self.design.data_key == other.design.data_key
        return same_data and self.plan.layout == other.plan.layout

    def model(self, checkpoint: Checkpoint | None = None) -> Model:
        return Model(self.plan, self.encoder, (checkpoint or self.kept).weights)

    def limited_by(self, settings: TrainingSettings) -> "Snapshot":
        """The same run, with its limits taken from other settings."""
        limited = self.settings.replace(**{name: getattr(settings, name) for name in LIMITS})
        if limited == self.settings:
            return self
        return replace(self, design=self.design.replace(training=limited))

    def extended(self, settings: TrainingSettings) -> TrainingSettings:
        """Those settings, with whichever limits this run has reached made twice as wide."""
        waited = self.epoch - self.best.epoch
        if self.stops_early and waited >= self.schedule.patience:
            settings = settings.replace(patience=2 * waited)
        if self.epoch >= self.schedule.epochs:
            settings = settings.replace(epochs=max(2 * self.epoch, 100))
        return settings

    def can_follow(self, design: Design) -> bool:
        """Whether this run can carry on under that design, or a new one has to start."""
        free = LIMITS if self.limited_by(design.training).ending else LIMITS + RETUNABLE
        return (
            design.graph.essence == self.design.graph.essence
            and design.data_key == self.design.data_key
            and set(self.settings.differences(design.training)) <= set(free)
        )

    def summary(self, *, brief: bool = False) -> str:
        """Where the run stands and, unless `brief`, which weights it kept."""
        if not (self.epoch or self.halt):
            return "No epoch has been trained from these weights."
        kept = f"Kept the weights of epoch {self.kept.epoch:,}"
        if self.stops_early:
            error = self.history.at(self.best.epoch, "validation_loss")
            kept += f", with the least validation error, {error:.4g}"
        reasons = {
            None: f"Paused at epoch {self.epoch:,}.",
            "epochs": f"Reached the limit of {self.epoch:,} epochs.",
            "converged": f"Converged at epoch {self.epoch:,}: no step lowers the error.",
            "patience": f"Stopped early at epoch {self.epoch:,}, after "
            f"{self.epoch - self.best.epoch:,} epochs without a better validation error.",
            "diverged": f"Diverged in epoch {self.epoch + 1:,}. {self._divergence_advice()}",
        }
        return reasons[self.ending] + f" {kept}." * (not brief)

    def _divergence_advice(self) -> str:
        rate, settings = self.schedule.learning_rate, self.settings
        if not settings.applies("learning_rate"):
            return "The initial weights are likely too large."
        # Decay alone multiplies w by 1 − 2ηλ/N in each step of gradient descent.
        if settings.optimizer != "adam" and rate * settings.weight_decay > self.train_rows:
            return f"The weight decay, {settings.weight_decay:g}, is too strong for this rate."
        advice = f"The learning rate, {rate:g}, is likely too large: try {rate / 10:g}"
        return advice + ("." if self.design.data.scale_inputs else ", or scale the inputs.")
