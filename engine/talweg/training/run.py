"""A run: an iterator over epochs, with explicit state."""

import math
import time
from collections.abc import Iterator

import numpy as np

from talweg.data import Dataset
from talweg.errors import DataError, FileError, SettingsError
from talweg.network import Plan
from talweg.network.initialization import carried_weights, initial_weights
from talweg.progress import Canceled, Progress, no_progress
from talweg.runtime.examples import Examples
from talweg.runtime.objective import Evaluator, Objective
from talweg.runtime.parallel import OneBlasThread
from talweg.runtime.tape import aligned
from talweg.training.design import Design
from talweg.training.history import Change, Checkpoint, Checkpoints, HistoryWriter
from talweg.training.model import Model
from talweg.training.optimizers import OPTIMIZERS, Stochastic
from talweg.training.optimizers.line_search import Bracket
from talweg.training.schedule import Schedule
from talweg.training.settings import LIMITS, RETUNABLE, TrainingSettings
from talweg.training.snapshot import Ending, Halt, ResumeState, Snapshot, ending_of
from talweg.values import Array

_SAMPLE_ABOVE, _SAMPLE = 10_000, 1000
_BLOWN_UP = 1e8  # times the initial error: finite still, but beyond recovery


def refusal(plan: Plan, settings: TrainingSettings) -> str:
    """Why these settings make no sense for this network, or ""."""
    if settings.epochs == 0:  # such a run only measures its weights, which any network allows
        return ""
    if not plan.trainable:
        return "Every layer is frozen, so there is nothing to train."
    return OPTIMIZERS[settings.optimizer].refusal(plan)


def _require_trainable(plan: Plan, settings: TrainingSettings) -> None:
    if reason := refusal(plan, settings):
        raise SettingsError(reason)


class Run(Iterator[int]):
    """Each `next` trains one epoch and gives its number. A run belongs to one thread at a time.

    `progress` is called between batches. If it raises `Canceled`, the run stays whole and carries
    on from the same batch, so pausing and saving never change the numbers.
    """

    def __init__(
        self,
        design: Design,
        dataset: Dataset,
        start: Array | None = None,
        progress: Progress = no_progress,
    ) -> None:
        """Starts from the given weights, or from the graph's initial ones."""
        self.design, self.dataset, settings = design, dataset, design.training
        self.plan = plan = design.plan(dataset.encoder)
        _require_trainable(plan, settings)
        self._progress = progress
        optimizer = OPTIMIZERS[settings.optimizer]
        start = initial_weights(plan, settings.seed) if start is None else start
        self._random = np.random.default_rng([settings.seed, 1])
        self._remaining: Array | None = None
        self._halt: Halt | None = None
        self._changes: list[Change] = []
        self._history = HistoryWriter()
        self._seconds = 0.0

        balanced = settings.balance_classes
        self._priors = {
            code.column: tuple(dataset.class_shares(code.column).clip(1e-12).tolist())
            for code in dataset.encoder.targets
            if balanced and code.classes
        }
        self._train = train = Examples.of(plan, dataset, dataset.train, balanced=balanced)
        validation = Examples.of(plan, dataset, dataset.validation, balanced=balanced)
        sampled = issubclass(optimizer, Stochastic) and len(train) > _SAMPLE_ABOVE
        self._measured = train.sample(_SAMPLE) if sampled else train
        self._has_validation = len(validation) > 0
        with OneBlasThread(), np.errstate(all="ignore"):
            self.weights = weights = aligned(start.shape, optimizer.dtype, start)
            self._train_error = Evaluator(plan, weights, self._measured, progress)
            self._validation_error = Evaluator(plan, weights, validation, progress)
            self._objective = Objective(plan, weights, train, "training", self._random, progress)
            self._apply(settings)
            self._optimizer = optimizer(self._objective, settings.model_dump())
            self._last = self._best = Checkpoint(0, weights.copy())
            self._blown_up = math.inf
            if not self._record(0):
                raise SettingsError(
                    "The error is already infinite at the initial weights. Use smaller initial "
                    "weights, or scale the inputs."
                )
        self._checkpoints = Checkpoints((self._last,))
        self._blown_up = _BLOWN_UP * max(self._history.last[1], 1)

    @classmethod
    def resume(
        cls, snapshot: Snapshot, dataset: Dataset, progress: Progress = no_progress
    ) -> "Run":
        """The run that a snapshot was taken from, ready for its next step."""
        if not snapshot.was_trained_on(dataset):
            raise DataError("This is not the data that the run was trained on.")
        run = cls(snapshot.design, dataset, snapshot.start, progress)
        resume_state, state = snapshot.resume_state, run._optimizer.state
        saved = resume_state.optimizer or (
            {} if snapshot.epoch else state
        )  # a model alone has none
        if {k: (v.shape, v.dtype) for k, v in state.items()} != {
            k: (v.shape, v.dtype) for k, v in saved.items()
        }:
            raise FileError("The saved state of the optimizer does not fit the network.")
        for name, array in saved.items():
            state[name][...] = array
        run.weights[:] = resume_state.weights
        run._remaining = resume_state.remaining
        run._random.bit_generator.state = dict(resume_state.random)
        run._checkpoints = Checkpoints(snapshot.checkpoints, resume_state.checkpoint_spacing)
        run._last, run._best, run._halt = snapshot.last, snapshot.best, snapshot.halt
        run._changes, run._priors = list(snapshot.changes), dict(snapshot.priors)
        run._history = HistoryWriter()
        run._history.restore(snapshot.history, snapshot.best.epoch)
        run._seconds = float(snapshot.history["seconds"][-1])
        run._objective.extra_passes = int(snapshot.history["passes"][-1]) - snapshot.epoch
        return run

    @classmethod
    def following(
        cls,
        design: Design,
        dataset: Dataset,
        before: Snapshot | None,
        progress: Progress = no_progress,
    ) -> "Run":
        """Goes on from an earlier run where the design allows it, and otherwise starts anew."""
        if before is None or not before.can_follow(design):
            return cls(design, dataset, progress=progress)
        run = cls.resume(before, dataset, progress)
        run.retune(design.training)
        return run

    @classmethod
    def branching(
        cls, design: Design, dataset: Dataset, model: Model, progress: Progress = no_progress
    ) -> "Run":
        """A new run that starts from a model's weights, in the layers that still fit."""
        plan, seed = design.plan(dataset.encoder), design.training.seed
        return cls(
            design, dataset, carried_weights(plan, model.plan, model.weights, seed), progress
        )

    @property
    def epoch(self) -> int:
        """How many epochs are complete."""
        return self._last.epoch

    @property
    def position(self) -> tuple[int, int]:
        """The epoch, and how many rows of the next are done. It grows with every step."""
        return self.epoch, 0 if self._remaining is None else len(self._train) - len(self._remaining)

    @property
    def ending(self) -> Ending | None:
        """Why it cannot go on, if so."""
        stops_early = self.design.training.early_stopping and self._has_validation
        best_epoch = self._best.epoch if stops_early else None
        return ending_of(self._halt, self._last.epoch, best_epoch, self.schedule)

    def __next__(self) -> int:
        if self.ending:
            raise StopIteration
        self._seconds -= time.thread_time()  # this thread's time leaves out pauses and pacing
        try:
            with OneBlasThread(), np.errstate(all="ignore"):
                self._visit_rows()
                sound = self._record(self.epoch + 1, time.thread_time())
        except Canceled:
            if np.isfinite(self.weights).all():
                raise
            sound = False
        finally:
            self._seconds += time.thread_time()
        self._remaining = None
        if not sound:
            self.weights[:] = self._last.weights
            self._halt = "diverged"
            raise StopIteration
        self._checkpoints.offer(self._last)
        if self._optimizer.converged:
            self._halt = "converged"
        return self.epoch

    def finish(self) -> Snapshot:
        """Trains to the end."""
        for _ in self:
            pass
        return self.snapshot()

    def take_one_step(self) -> Bracket | None:
        """For a run that is then thrown away. Gives the line search's bracket, if it made one."""
        with OneBlasThread(), np.errstate(all="ignore"):
            if len(batch := self._rows_to_visit()[: self.schedule.batch_at(self.epoch)]):
                self._optimizer.step(batch, self.schedule.rate_at(self.epoch))
        return self._optimizer.searched

    def retune(self, settings: TrainingSettings) -> None:
        """Changes the learning rate, the weight decay or the limits, from the next step on."""
        changed = self.design.training.differences(settings)
        if fixed := [name for name in changed if name not in RETUNABLE + LIMITS]:
            title = TrainingSettings.model_fields[fixed[0]].title
            raise SettingsError(f"{title} cannot change in the middle of a run. Start a new one.")
        _require_trainable(self.plan, settings)
        before = self._tuned()
        self._apply(settings)
        for name, new in self._tuned().items():
            old = before[name]
            for earlier in [c for c in self._changes if (c.epoch, c.setting) == (self.epoch, name)]:
                old = earlier.old  # several changes within an epoch make one mark
                self._changes.remove(earlier)
            if new != old:
                self._changes.append(Change(epoch=self.epoch, setting=name, old=old, new=new))
        if "weight_decay" in changed:
            self._optimizer.objective_changed()

    def snapshot(self, *, last: bool = False) -> Snapshot:
        """A copy, to take between calls of `next`.

        The `last` one takes over the weights and the optimizer's state, and so ends the run.
        """
        state = self._optimizer.state
        return Snapshot(
            design=self.design,
            encoder=self.dataset.encoder,
            split=self.dataset.split,
            priors=self._priors,
            plan=self.plan,
            train_rows=len(self._train),
            train_sample=len(self._measured),
            history=self._history.freeze(),
            changes=tuple(self._changes),
            checkpoints=tuple(self._checkpoints.kept),
            best=self._best,
            last=self._last,
            halt=self._halt,
            resume_state=ResumeState(
                weights=self.weights if last else self.weights.copy(),
                remaining=self._remaining,
                optimizer=state if last else {name: array.copy() for name, array in state.items()},
                random=self._random.bit_generator.state,
                checkpoint_spacing=self._checkpoints.spacing,
            ),
        )

    def _tuned(self) -> dict[str, float]:
        decay = self.design.training.weight_decay
        return {"learning_rate": self.schedule.learning_rate, "weight_decay": decay}

    def _apply(self, settings: TrainingSettings) -> None:
        before, self.design = self.design.training, self.design.replace(training=settings)
        self.schedule = Schedule(settings, len(self._train))
        if self._objective.decay is None or settings.weight_decay != before.weight_decay:
            decay = settings.weight_decay if settings.applies("weight_decay") else 0
            self._objective.set_decay(decay, biases=settings.decay_biases)

    def _rows_to_visit(self) -> Array:
        if self._remaining is not None:
            return self._remaining
        rows = self._train.rows
        whole = self.schedule.batch_at(self.epoch) == len(rows)
        return rows if whole else self._random.permutation(len(rows))

    def _visit_rows(self) -> None:
        size, rate = self.schedule.batch_at(self.epoch), self.schedule.rate_at(self.epoch)
        self._remaining = self._rows_to_visit()
        step, progress = self._optimizer.step, self._progress
        while len(rows := self._remaining):
            progress()
            step(rows[:size], rate)
            self._remaining = rows[size:]

    def _record(self, epoch: int, clock: float = 0) -> bool:
        """Measures the weights and keeps them, unless they have diverged."""
        train_loss, train_score = self._train_error.measure()
        validation_loss, validation_score = self._validation_error.measure()
        if not (train_loss < self._blown_up and np.isfinite(self.weights).all()):
            return False
        if self._has_validation and not math.isfinite(validation_loss):
            return False
        self._last = Checkpoint(epoch, self.weights.copy())
        is_best = not (epoch and validation_loss >= self._history.best[2])  # NaN: always the last
        if is_best:
            self._best = self._last
        scores = train_score, validation_score
        effort = self._seconds + clock, epoch + self._objective.extra_passes
        self._history.append(
            (epoch, train_loss, validation_loss, *scores, *effort), is_best=is_best
        )
        return True


def untrained(
    design: Design, dataset: Dataset, model: Model, progress: Progress = no_progress
) -> Snapshot:
    """A run at epoch 0 from a model's weights, even of a network that cannot be trained."""
    if refusal(design.plan(dataset.encoder), design.training):
        design = design.replace(training=design.training.replace(epochs=0))
    return Run.branching(design, dataset, model, progress).snapshot()
