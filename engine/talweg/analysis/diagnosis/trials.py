"""Short runs on the side, as evidence. Their length is set by work, never by the clock."""

import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from talweg.analysis.diagnosis.blind import blind_error
from talweg.analysis.evaluation.baselines import linear_design
from talweg.data import Dataset
from talweg.errors import TalwegError
from talweg.network import Graph, Plan
from talweg.network.kinds import Dense, Kind, Sigmoid
from talweg.network.kinds.activations import ReLU, Tanh
from talweg.progress import Progress, no_progress
from talweg.training import Design, Model, Run, Snapshot, TrainingSettings
from talweg.training.optimizers import OPTIMIZERS, Stochastic
from talweg.training.recipes.defaults import plain_trunk
from talweg.training.recipes.forecast_recipe import forecast_graph, forecast_training
from talweg.training.recipes.sequence_recipe import sequence_trunk
from talweg.training.rows import member_data
from talweg.training.schedule import Schedule
from talweg.values import Array

_CALL = 50_000  # the multiplications that take as long as one node's NumPy calls in a step
_LINE_SEARCH = 3  # passes over the rows, in a step that makes one
_ROWS, _FEWEST_ROWS, _HELD_ROWS = 2000, 128, 1000
_LEAST_STEPS, _LEAST_STEPS_WORK = 100, 6e9  # a trial takes so many steps, within that much work
_YARDSTICK_STEPS, _YARDSTICK_EPOCHS, _YARDSTICK_WORK = 1500, 400, 4e9
_SEQUENCES_WORK = 1.2e11  # for their yardstick, since a long memory takes many steps to learn
_LINEAR_EPOCHS = 30
_REMEMBERED = 48
LARGE = 200_000  # weights, from which trials take too much memory to be kept side by side


class Errors(NamedTuple):
    """The error on the training rows and on the validation rows."""

    train: float
    validation: float  # NaN without such rows


class Trial:
    """A run on the side, which can be taken further. Unless it is on a sample, it has the same
    numbers as the real run of its design would.
    """

    def __init__(self, design: Design, data: Dataset, start: Array | None, unit: float) -> None:
        """Its errors are multiplied by `unit`, which brings them to the stalled run's scale."""
        plan, settings, rows = design.plan(data.encoder), design.training, len(data.train)
        self.limits = schedule = Schedule(settings, rows, plan.weight_count)
        order = _shuffled(rows)
        is_stochastic = issubclass(OPTIMIZERS[settings.optimizer], Stochastic)
        passes = 1 if is_stochastic else _LINE_SEARCH
        wanted = min(_ROWS, max(_FEWEST_ROWS, int(_LEAST_STEPS_WORK / (6 * passes * plan.work))))
        self.rows = wanted if rows > 1.5 * wanted else rows
        self.is_sampled, self._share, self._unit = self.rows < rows, self.rows / rows, unit
        train, held = data.train, data.validation.subsample(_HELD_ROWS)
        if self.is_sampled:  # it is judged on other training rows, which it cannot have memorized
            others = order[wanted : wanted + min(wanted, _HELD_ROWS)]
            train, held = train.on(np.sort(order[:wanted])), train.on(np.sort(others))
        self.is_large = plan.size > LARGE
        self._stops_early = settings.early_stopping and len(held) > 0
        batch = min(schedule.batch_size, self.rows)
        self.steps_an_epoch = steps = math.ceil(self.rows / batch)
        calls = (
            _CALL * (len(plan.nodes) + (plan.calls - len(plan.nodes)) // 2) * (passes * steps + 2)
        )
        self.epoch_work = (3 * passes + 1) * self.rows * plan.work + calls
        endless = settings.replace(
            learning_rate=schedule.learning_rate,
            batch_size=batch,
            weight_decay=settings.weight_decay * self._share,  # the same λ / N
            l1_penalty=settings.l1_penalty * self._share,
            epochs=10**9,
            early_stopping=False,
            # The other schedules stretch over a run's whole length, which a trial does not have.
            schedule="step" if settings.schedule == "step" else "constant",
            step_every=min(10**9, round(settings.step_every / self._share)),
            members=1,
        )
        self._progress: Progress = no_progress
        self._run = Run(
            design.replace(training=endless),
            replace(data, train=train, validation=held),
            start,
            lambda *_: self._progress(),
        )

    def epochs_for(self, work: float) -> int:
        """How many epochs so much work buys. A large network gets more, to get anywhere."""
        fewest = min(_LEAST_STEPS / self.steps_an_epoch, _LEAST_STEPS_WORK / self.epoch_work)
        return max(2, math.ceil(fewest), int(work / self.epoch_work))

    def advance(self, epochs: int, progress: Progress) -> None:
        """Trains until it has so many epochs, or has diverged or converged."""
        self._progress = progress
        while self._run.epoch < epochs and next(self._run, None):
            pass

    def course(self, epochs: int) -> "Course":
        """How it went in its first so many epochs, however far it has been taken since."""
        run = self._run.snapshot()
        history, end = run.history, run.history.index_near(epochs) + 1
        train, held = (
            self._unit * history[f"{part}_loss"][:end] for part in ("train", "validation")
        )
        errors = held if self.is_sampled else train
        best = int(np.argmin(held if self._stops_early else _smoothed(errors)))
        records = np.flatnonzero(held[: best + 1] <= np.minimum.accumulate(held[: best + 1]))
        passes = history["epoch"][:end] * self._share
        has_diverged = run.halt == "diverged" and run.epoch < epochs
        error = errors[best] if self._stops_early else _smoothed(errors)[best]
        return Course(
            passes,
            errors,
            Errors(
                math.inf if has_diverged else float(error),
                math.nan if self.is_sampled else float(held[best]),
            ),
            math.ceil(passes[best]),
            math.ceil(np.diff(passes[records]).max(initial=0)),
            run,
        )


class Course(NamedTuple):
    """A trial's training curve, and the best that it reached."""

    epochs: Array
    errors: Array
    reached: Errors
    best_epoch: int
    longest_wait: int  # for a better validation error, on its way there
    run: Snapshot


def _shuffled(rows: int) -> Array:
    """A fixed order of the rows. Its seed is none that generated data or a split could have."""
    return np.random.default_rng(2**40).permutation(rows)


def _smoothed(errors: Array) -> Array:
    """Each error or the one before it, whichever is greater, so that no lucky epoch counts."""
    return np.maximum(errors, np.r_[errors[0], errors[:-1]])


class Trials:
    """Starts trials on one data set. Those from fresh weights are kept, since they never change."""

    def __init__(self, run: Snapshot, dataset: Dataset) -> None:
        """`run` gives the data's settings and folds. The trials use its first member's rows."""
        self._rows_of = partial(member_data, run, index=0)
        self.dataset, self._settings = self._rows_of(dataset), run.design.data
        self._data = {self._settings: self.dataset}
        self._pretrained = run.design.data_key.pretrained
        self._fresh: dict[Design, Trial] = {}
        self._yardsticks: dict[Design, Errors] = {}

    def start(self, design: Design, weights: Array | None = None) -> Trial:
        """A trial of a design. Raises TalwegError if that cannot be trained."""
        if weights is None and design in self._fresh:
            return self._fresh[design]
        trial = self._new(design, weights)
        if weights is None and len(self._fresh) < _REMEMBERED and not trial.is_large:
            self._fresh[design] = trial
        return trial

    def _new(self, design: Design, weights: Array | None, *, held_out: bool = False) -> Trial:
        """With `held_out`, it validates on a fifth of the training rows if it has no others."""
        if design.data not in self._data:
            key = design.data_key._replace(pretrained=self._pretrained)
            whole = key.prepare(self.dataset.table, split=self.dataset.split)
            self._data[design.data] = self._rows_of(whole)
        data, unit = self._data[design.data], 1.0
        if design.data.scale_targets != self._settings.scale_targets:
            unit = blind_error(design, self.dataset) / blind_error(design, data)
        if held_out and not len(data.validation) and len(data.train) >= 50:
            is_held = _shuffled(len(data.train)) % 5 == 0
            data = replace(data, train=data.train.on(~is_held), validation=data.train.on(is_held))
        return Trial(design, data, weights, unit)

    def forget(self) -> None:
        """Frees the trials that it has kept."""
        self._fresh.clear()

    def yardstick(self, snapshot: Snapshot, progress: Progress) -> Errors:
        """What a standard network reaches on these rows, scaled, before it overfits."""
        design = snapshot.design.replace(graph=_standard_graph(snapshot.plan, self.dataset))
        rate = 0.003 if design.plan(self.dataset.encoder).size > 20_000 else 0.01
        design = design.replace(
            training=TrainingSettings(
                learning_rate=rate,
                balance_classes=snapshot.settings.balance_classes,
                clip_norm=bool(snapshot.plan.steps),
            ),
            data=design.data.replace(scale_inputs=True, scale_targets=True),
        )
        if self.dataset.encoder.horizon:  # longer training would only learn the past by heart
            usual = forecast_training(self.dataset, design.graph)
            rate = (usual.learning_rate or rate) / 2  # the mean over its cycle
            design = design.replace(training=usual.replace(members=1, learning_rate=rate))
        if design not in self._yardsticks:
            self._yardsticks[design] = self._measure_yardstick(design, progress)
        return self._yardsticks[design]

    def _measure_yardstick(self, design: Design, progress: Progress) -> Errors:
        trial = self._new(design, None, held_out=True)
        steps = math.ceil(_YARDSTICK_STEPS / trial.steps_an_epoch)
        has_loop = self.dataset.encoder.sequence and not self.dataset.encoder.horizon
        work = _SEQUENCES_WORK if has_loop else _YARDSTICK_WORK
        epochs = min(steps, design.training.epochs or _YARDSTICK_EPOCHS, trial.epochs_for(work))
        trial.advance(epochs, progress)
        return trial.course(epochs).reached

    def linear(self, snapshot: Snapshot, progress: Progress) -> Model | None:
        """The linear baseline, from a sample of the rows. None if it cannot be trained."""
        train = self.dataset.train.subsample(int(1.5 * _ROWS))
        dataset = replace(self.dataset, train=train, validation=train.on(slice(0)))
        design = linear_design(snapshot.design, dataset)
        size = design.plan(dataset.encoder).size * len(train)
        epochs = int(min(_LINEAR_EPOCHS, max(15, _YARDSTICK_WORK / (12 * size))))
        design = design.replace(training=design.training.replace(epochs=epochs))
        try:
            return Run(design, dataset, progress=progress).finish().model()
        except TalwegError:
            return None


def _standard_graph(plan: Plan, dataset: Dataset) -> Graph:
    """Two ReLU layers or a small GRU, then each Output with the same loss and coding."""
    if dataset.encoder.horizon:
        output = plan.graph.outputs[plan.heads[0].node]
        graph = forecast_graph(dataset, (), None, None, None, None)
        return graph.update(max(graph.outputs), op=output)
    hidden = Dense(units=48, initial="glorot"), ReLU()
    neck: list[Kind] = []
    if plan.rebuilds:  # an autoencoder is narrow on purpose
        neck = [Dense(units=min(48, *(plan.widths[i] for i in plan.layers)))]
    graph, trunk = plain_trunk(dataset, [*hidden, *neck, *hidden])
    if dataset.encoder.sequence:
        graph, trunk = sequence_trunk(dataset, None, (24,), 0)
    for head in plan.heads:
        last, source = plan.graph[head.source].op, trunk
        ending: list[Kind] = []
        if (head.classes or head.is_sequence) and last.mixes_units:
            ending = [last]
        elif head.classes and head.loss.name != "hinge":
            ending = [Tanh() if head.low else Sigmoid()]
        output = plan.graph.outputs[head.node].replace(loss=head.loss.name)
        for op in (
            Dense() if head.rebuilds else Dense(units=head.width, follow_data=False),
            *ending,
            output,
        ):
            graph, source = graph.add(op).connect(source, graph.next_id), graph.next_id
    return graph
