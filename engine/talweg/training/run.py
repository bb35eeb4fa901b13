"""A run: an iterator over epochs, with explicit state."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Literal

import numpy as np

from talweg.compute.parallel import OneBlasThread, Task, run_all
from talweg.data import Dataset
from talweg.data.dataset import TrainingData
from talweg.errors import DataError, FileError, SettingsError
from talweg.network import Plan
from talweg.network.checks import MAX_WEIGHTS
from talweg.network.losses import Typed
from talweg.platforms import work_clock
from talweg.progress import Canceled, Progress, no_progress
from talweg.runtime.program import batch_rows
from talweg.training.continuing.limits import can_follow
from talweg.training.design import Design
from talweg.training.history import Change, Checkpoint, Checkpoints, HistoryRow, HistoryWriter
from talweg.training.members import folds_for, fresh_weights, members_of, why_not_finite
from talweg.training.model import Model
from talweg.training.optimizers import OPTIMIZERS
from talweg.training.optimizers.line_search import Bracket
from talweg.training.predictor import Threshold
from talweg.training.rows import was_trained_on
from talweg.training.schedule import Schedule
from talweg.training.settings import LIMITS, RETUNABLE, TrainingSettings
from talweg.training.snapshot import Ending, Halt, ResumeState, Snapshot, ending_of
from talweg.training.stack import Stack, Stacks
from talweg.values import Array
from talweg.wording import counted

_WORK_AT_A_TIME = 20_000_000  # weights times rows, for each stack between two calls of `progress`
_STEPS_AT_A_TIME = 16
_WORTH_A_CORE = 1_000_000  # weights times rows, in one step
_BLOWN_UP = 1e8  # times the initial error: finite still, but beyond recovery


def refusal(plan: Plan, settings: TrainingSettings) -> str:
    """Why these settings make no sense for this network, or ""."""
    # A plan does not refuse this itself, so that a larger ensemble in a file still predicts.
    if (total := settings.count * plan.weight_count) > MAX_WEIGHTS:
        return (
            f"The {settings.count} members have {total:,} weights in all, and the limit is "
            f"{MAX_WEIGHTS:,}. Use at most {counted(MAX_WEIGHTS // plan.weight_count, 'member')}, "
            "or give the layers fewer units."
        )
    if settings.epochs == 0:  # such a run only measures its weights, which any network allows
        return ""
    if not plan.trainable:
        return "Every layer is frozen, so there is nothing to train."
    for head in plan.heads:
        is_open = plan.graph[head.source].op.bounds[1] == math.inf
        if is_open and isinstance(head.loss, Typed) and head.loss.is_unbounded():
            return (
                "The loss keeps falling as h moves away from y, so training would run away. "
                "Make it least where h equals y, with abs or a square."
            )
    return OPTIMIZERS[settings.optimizer].refusal(plan)


def require_trainable(plan: Plan, settings: TrainingSettings) -> None:
    """Raises any `refusal` as a SettingsError."""
    if reason := refusal(plan, settings):
        raise SettingsError(reason)


class Run(Iterator[int]):
    """A training run, as an iterator: each `next` trains one epoch and returns its number.

    A run belongs to one thread at a time.
    `progress` is called between batches. If it raises `Canceled`, the run stays whole and carries
    on from the same batch, so pausing and saving never change the numbers.

    Weights are (members, size), and the members' `Stacks` run side by side.
    """

    def __init__(
        self,
        design: Design,
        dataset: TrainingData,
        start: Array | None = None,
        progress: Progress = no_progress,
        *,
        variants: Sequence[TrainingSettings] = (),
        folds: Array | Literal["deal"] | None = "deal",
    ) -> None:
        """Starts from the given weights, or from the graph's initial ones.

        `variants` are the members' own settings, where they differ in more than their seeds.
        """
        self.design, self.dataset, settings = design, dataset, design.training
        self.plan = plan = design.plan(dataset.encoder)
        require_trainable(plan, settings)
        self._progress, self._count = progress, settings.count
        self._remaining: Array | None = None  # (members, rows)
        self._halt: Halt | None = None
        self._changes: list[Change] = []
        self._history = HistoryWriter(self._count)
        self._seconds = 0.0
        self._threshold: Threshold | None = None
        self.diverged: list[int] = []  # the members that halted it
        self._priors = {
            code.column: tuple(dataset.class_shares(code.column).clip(1e-12).tolist())
            for code in dataset.encoder.targets
            if settings.balance_classes and code.classes
        }
        self._folds = folds_for(design, dataset) if isinstance(folds, str) else folds
        self._members = members = members_of(plan, dataset, settings, self._folds, variants)
        self._rows = max(len(member.train) for member in members)
        self._has_validation = len(members[0].validation) > 0
        self.schedule = Schedule(settings, self._rows, self.plan.weight_count)
        with OneBlasThread(), np.errstate(all="ignore"):
            if start is None:
                start = fresh_weights(plan, dataset, [member.settings.seed for member in members])
            start = np.broadcast_to(start, (self._count, plan.size))
            self._stacks = Stacks(plan, members, start, self.schedule, progress)
            self._last = self._best = Checkpoint(0, start)
            self._best_epochs, self._least = [0] * self._count, [math.inf] * self._count
            self._blown_up = math.inf
            if not self._record(0):
                raise SettingsError(why_not_finite(plan, start[0], dataset.train))
        self._checkpoints = Checkpoints((self._last,))
        self._blown_up = _BLOWN_UP * max(self._history.last[1], 1)

    @classmethod
    def resume(
        cls, snapshot: Snapshot, dataset: Dataset, progress: Progress = no_progress
    ) -> "Run":
        """The run that a snapshot was taken from, ready for its next step."""
        if not was_trained_on(snapshot, dataset):
            raise DataError("This is not the data that the run was trained on.")
        # A model alone keeps no rows.
        folds = snapshot.folds if snapshot.split else folds_for(snapshot.design, dataset)
        run = cls(snapshot.design, dataset, snapshot.start.weights, progress, folds=folds)
        resume_state, fresh = snapshot.resume_state, run._stacks.state(copy=False)
        saved = resume_state.optimizer or ({} if snapshot.epoch else fresh)
        forms = [{k: (v.shape, v.dtype) for k, v in state.items()} for state in (fresh, saved)]
        if forms[0] != forms[1]:
            raise FileError("The saved state of the optimizer does not fit the network.")
        run._stacks.restore(resume_state.weights, saved)
        run._remaining = resume_state.remaining
        for member, state in zip(run._members, resume_state.randoms, strict=True):
            member.random.bit_generator.state = dict(state)
        run._checkpoints = Checkpoints(snapshot.checkpoints, resume_state.checkpoint_spacing)
        run._last, run._best, run._halt = snapshot.last, snapshot.best, snapshot.halt
        run._changes, run._priors = list(snapshot.changes), dict(snapshot.priors)
        run._best_epochs, run._least = list(snapshot.best_epochs), snapshot.least_errors
        run._threshold = snapshot.threshold
        run._history = HistoryWriter(run._count)
        run._history.restore(snapshot.history, snapshot.best_epochs)
        run._seconds = float(snapshot.history["seconds"][-1])
        passes = int(snapshot.history["passes"][-1])
        run._stacks.first.objective.extra_passes = passes - snapshot.epoch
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
        if before is None or not can_follow(before, design):
            return cls(design, dataset, progress=progress)
        run = cls.resume(before, dataset, progress)
        run.retune(design.training)
        return run

    @classmethod
    def branching(
        cls, design: Design, dataset: Dataset, model: Model, progress: Progress = no_progress
    ) -> "Run":
        """A new run that starts from a model's weights, in the layers that still fit."""
        plan, settings = design.plan(dataset.encoder), design.training
        require_trainable(plan, settings)  # before the weights take their memory
        folds = folds_for(design, dataset)
        if model.count != settings.count and (model.count > 1 or folds is not None):
            raise SettingsError(
                f"These weights come from {counted(model.count, 'member')}, so the new run needs "
                "as many. Otherwise it would be validated on rows that the weights were trained "
                "on."
            )
        with OneBlasThread():
            seeds = [settings.of_member(index).seed for index in range(settings.count)]
            start = fresh_weights(plan, dataset, seeds, model)
        return cls(design, dataset, start, progress, folds=folds)

    @property
    def epoch(self) -> int:
        """How many epochs are complete."""
        return self._last.epoch

    @property
    def weights(self) -> Array:
        """The weights as they are now, in mid-epoch too. This may be the live array."""
        return self._stacks.weights(copy=False)

    @property
    def best_epochs(self) -> Sequence[int]:
        """For each member, the epoch with the least validation error so far."""
        return self._best_epochs

    @property
    def position(self) -> tuple[int, int]:
        """The epoch, and how many rows of the next are done. It grows with every step."""
        return self.epoch, 0 if self._remaining is None else self._rows - self._remaining.shape[1]

    @property
    def ending(self) -> Ending | None:
        """Why the run has ended, or None if it can go on."""
        best_epoch = self._best.epoch if self._stops_early else None
        return ending_of(self._halt, self._last.epoch, best_epoch, self.schedule)

    def __next__(self) -> int:
        if self.ending:
            raise StopIteration
        self._seconds -= work_clock()  # this thread's time leaves out pauses and pacing
        try:
            with OneBlasThread(), np.errstate(all="ignore"):
                self._visit_rows()
                sound = self._record(self.epoch + 1, work_clock())
        except Canceled:
            if np.isfinite(self.weights).all():
                raise
            sound = False
        finally:
            self._seconds += work_clock()
        self._remaining = None
        if not sound:
            self._stacks.restore(self._last.weights, {})
            self._halt = "diverged"
            raise StopIteration
        self._checkpoints.offer(self._last)
        if self._stacks.first.optimizer.converged:
            self._halt = "converged"
        return self.epoch

    def finish(self) -> Snapshot:
        """Trains to the end."""
        for _ in self:
            pass
        return self.snapshot()

    def take_one_step(self) -> Bracket | None:
        """Takes one step, in a run that is then thrown away.

        Returns the line search's bracket, if it made one.
        """
        size, rate = self.schedule.batch_at(self.epoch), self.schedule.rate_at(self.epoch)
        with OneBlasThread(), np.errstate(all="ignore"):
            self._stacks.first.visit(self._rows_to_visit()[self._stacks.spans[0]], size, [rate])
        return self._stacks.first.optimizer.searched

    def retune(self, settings: TrainingSettings) -> None:
        """Changes the learning rate, the weight decay or the limits, from the next step on."""
        changed = self.design.training.differences(settings)
        if fixed := [name for name in changed if name not in RETUNABLE + LIMITS]:
            title = TrainingSettings.model_fields[fixed[0]].title
            raise SettingsError(f"{title} cannot change in the middle of a run. Start a new one.")
        require_trainable(self.plan, settings)
        before = self._tuned()
        self.design = self.design.replace(training=settings)
        self.schedule = Schedule(settings, self._rows, self.plan.weight_count)
        for name, new in self._tuned().items():
            old = before[name]
            for earlier in [c for c in self._changes if (c.epoch, c.setting) == (self.epoch, name)]:
                old = earlier.old  # several changes within an epoch make one mark
                self._changes.remove(earlier)
            if new != old:
                self._changes.append(Change(epoch=self.epoch, setting=name, old=old, new=new))
        for stack in self._stacks.each if "weight_decay" in changed else ():
            stack.set_decay([settings])
            stack.optimizer.objective_changed()

    def snapshot(self, *, last: bool = False) -> Snapshot:
        """A copy of the run's state, to be taken between calls of `next`.

        The `last` one takes over the weights and the optimizer's state, and so ends the run.
        """
        return Snapshot(
            design=self.design,
            encoder=self.dataset.encoder,
            split=self.dataset.split,
            priors=self._priors,
            plan=self.plan,
            train_rows=self._rows,
            train_sample=max(len(member.measured) for member in self._members),
            history=self._history.freeze(),
            changes=tuple(self._changes),
            checkpoints=tuple(self._checkpoints.kept),
            best=self._best,
            last=self._last,
            halt=self._halt,
            resume_state=ResumeState(
                weights=self._stacks.weights(copy=not last),
                remaining=self._remaining,
                optimizer=self._stacks.state(copy=not last),
                randoms=tuple(member.random.bit_generator.state for member in self._members),
                checkpoint_spacing=self._checkpoints.spacing,
            ),
            best_epochs=tuple(self._best_epochs),
            folds=self._folds,
            threshold=self._threshold,
        )

    @property
    def _stops_early(self) -> bool:
        return self.design.training.early_stopping and self._has_validation

    def _tuned(self) -> dict[str, float]:
        decay = self.design.training.weight_decay
        return {"learning_rate": self.schedule.learning_rate, "weight_decay": decay}

    def _rows_to_visit(self) -> Array:
        """The rows that this epoch has yet to visit, (members, rows).

        A member with fewer rows than the others visits some twice.
        """
        if self._remaining is not None:
            return self._remaining
        is_whole = self.schedule.batch_at(self.epoch) == self._rows
        order = np.empty((self._count, self._rows), np.intp)
        for own, member in zip(order, self._members, strict=True):
            rows = member.train.rows
            own[:] = rows if len(rows) == self._rows else np.resize(rows, self._rows)
            if not is_whole:
                member.random.shuffle(own)
        return order

    def _visit_rows(self) -> None:
        size, progress = self.schedule.batch_at(self.epoch), self._progress
        self._remaining = rows = self._rows_to_visit()
        rates = self.schedule.rates(self.epoch, math.ceil(self._rows / size))
        rates = rates[math.ceil((self._rows - rows.shape[1]) / size) :]
        if self._count == 1:  # the plain loop, since every call counts for a tiny network
            step, own = self._stacks.first.optimizer.step, rows[0]
            for start, rate in zip(range(0, len(own), size), rates, strict=True):
                progress()
                step(own[start : start + size], rate)
                self._remaining = rows[:, start + size :]
            return
        stride = max(1, _WORK_AT_A_TIME // (self.plan.work * size))
        if (
            len(self._stacks.each) <= 1
        ):  # it calls `progress` within a long step, which must be whole
            stride = min(stride, _STEPS_AT_A_TIME) if size <= batch_rows(self.plan) else 1
        awake = self._awake()
        for done in range(0, len(rates), stride):
            progress()
            some, own_rates = rows[:, done * size :], rates[done : done + stride]
            self._for_all([partial(s.visit, some[span], size, own_rates) for s, span in awake])
            self._remaining = some[:, stride * size :]

    def _awake(self) -> list[tuple[Stack, slice]]:
        """The stacks that still train. One stops once all its members have run out of patience."""
        return [
            (stack, span)
            for stack, span in zip(self._stacks.each, self._stacks.spans, strict=True)
            if not self._stops_early
            or self.epoch < self.schedule.early_stop_epoch(max(self._best_epochs[span]))
        ]

    def _for_all(self, tasks: Sequence[Task]) -> None:
        """Runs the tasks across the cores, or in turn if steps are small.

        Small steps would spend their time waiting for the interpreter's lock.
        """
        if self.plan.work * self.schedule.batch_size >= _WORTH_A_CORE:
            run_all(tasks)
        else:
            for task in tasks:
                task()

    def _record(self, epoch: int, clock: float = 0) -> bool:
        """Measures the weights and keeps them, unless they have diverged."""
        measures = self._stacks.measure()
        weights = self._stacks.results()
        finite = np.isfinite(weights).all(1).reshape(-1).tolist()
        self.diverged = [
            index
            for index, (train, validation, _, _) in enumerate(measures)
            if not (train < self._blown_up and finite[index])
            or (self._has_validation and not math.isfinite(validation))
        ]
        if self.diverged:
            return False
        self._last = Checkpoint(epoch, weights)
        # Without validation rows the error is NaN, and the last epoch is always the best.
        improved = [i for i, own in enumerate(measures) if not own[1] >= self._least[i]]
        for index in improved:
            self._best_epochs[index], self._least[index] = epoch, measures[index][1]
        if len(improved) == self._count:
            self._best = self._last
        elif improved:
            self._best = Checkpoint(epoch, self._best.weights.copy())
            self._best.weights[improved] = weights[improved]
        effort = self._seconds + clock, epoch + self._stacks.first.objective.extra_passes
        row: HistoryRow = epoch, *measures[0], *effort
        if len(measures) > 1:
            means = (sum(each) / self._count for each in zip(*measures, strict=True))
            row = epoch, *means, *effort, *chain.from_iterable(measures)
        self._history.append(row, improved)
        return True


def untrained(
    design: Design, dataset: Dataset, model: Model, progress: Progress = no_progress
) -> Snapshot:
    """A run at epoch 0 from a model's weights, even of a network that cannot be trained."""
    if refusal(design.plan(dataset.encoder), design.training):
        design = design.replace(training=design.training.replace(epochs=0))
    return Run.branching(design, dataset, model, progress).snapshot()
