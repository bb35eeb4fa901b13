"""Short runs on the side, as evidence. Their length is set by work, never by the clock."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from talweg.analysis.evaluation.baselines import linear_design
from talweg.data import Dataset, Part
from talweg.errors import TalwegError
from talweg.network import Graph, Plan
from talweg.network.kinds import Dense, Input, Kind, Sigmoid, Softmax
from talweg.network.kinds.activations import ReLU, Tanh
from talweg.network.templates import chain
from talweg.progress import Progress
from talweg.training import Design, Model, Run, Snapshot, TrainingSettings
from talweg.training.optimizers import OPTIMIZERS, Stochastic
from talweg.training.schedule import Schedule
from talweg.values import Array

_WORK = 4_000_000_000  # multiplications in one trial
_FEWEST_STEPS, _MOST_STEPS, _MOST_EPOCHS = 15, 1500, 400
_ROWS, _LINEAR_EPOCHS = 2000, 30
_LINE_SEARCH = 12  # the cost of a step with one, in plain steps
_REMEMBERED = 64


class Errors(NamedTuple):
    """The error on the training rows and on the validation rows."""

    train: float
    validation: float  # NaN without such rows


@dataclass(frozen=True, eq=False)
class Trial:
    """A short run's training errors, by the steps taken."""

    steps: Array
    errors: Array  # training errors; a trial that diverged ends in infinity

    def after(self, steps: float = math.inf) -> float:
        """The error after at most that many steps, with the noise of single epochs evened out."""
        reached = self.errors[self.steps <= max(steps, self.steps[0])]
        if not np.isfinite(self.errors[-1]):
            return math.inf
        return float(np.median(reached[-min(5, 1 + len(reached) // 10) :]))


def sound_training(settings: TrainingSettings, plan: Plan) -> TrainingSettings:
    """Settings that get most networks a long way in few steps."""
    rate = 0.003 if plan.size > 20_000 else 0.01
    return TrainingSettings(learning_rate=rate, balance_classes=settings.balance_classes)


class Trials:
    """For one data set. Trials from initial weights are remembered, since they never change."""

    def __init__(self, dataset: Dataset, *, scaled: bool) -> None:
        """`scaled` says whether the data set's inputs are. If not, a design may ask for it."""
        self.dataset, self._scaled = dataset, scaled
        self._order = np.random.default_rng(0).permutation(len(dataset.train))
        self._tried: dict[Design, Trial] = {}
        self._yardsticks: dict[Design, Errors] = {}

    def of(self, design: Design, progress: Progress) -> Trial:
        """A fresh start of a design."""
        if design not in self._tried:
            if len(self._tried) >= _REMEMBERED:
                self._tried.clear()
            self._tried[design] = self._run(design, None, progress)
        return self._tried[design]

    def onward(self, snapshot: Snapshot, progress: Progress) -> Trial:
        """What more of the same would bring."""
        return self._run(snapshot.design, snapshot.last.vector, progress)

    def yardstick(self, snapshot: Snapshot, progress: Progress) -> Errors:
        """What a standard network reaches on these rows, scaled, before it overfits."""
        design = snapshot.design.replace(graph=_standard_graph(snapshot.plan))
        plan = design.plan(self.dataset.encoder)
        training, data = sound_training(snapshot.settings, plan), design.data
        design = design.replace(training=training, data=data.replace(scale_inputs=True))
        if design not in self._yardsticks:
            self._yardsticks[design] = self._measure_yardstick(design, progress)
        return self._yardsticks[design]

    def linear(self, snapshot: Snapshot, progress: Progress) -> Model | None:
        """The linear baseline, from a sample of the rows. None if it cannot be trained."""
        dataset = replace(self.dataset, train=_some(self.dataset.train, self._order))
        dataset = replace(dataset, validation=_some(dataset.train, self._order[:0]))
        design = linear_design(snapshot.design, dataset)
        size = design.plan(dataset.encoder).size * len(dataset.train)
        epochs = min(_LINEAR_EPOCHS, max(_FEWEST_STEPS, _WORK // (_LINE_SEARCH * size)))
        design = design.replace(training=design.training.replace(epochs=epochs))
        try:
            return Run(design, dataset, progress=progress).finish().model()
        except TalwegError:
            return None

    def _measure_yardstick(self, design: Design, progress: Progress) -> Errors:
        dataset, order = self.dataset, self._order
        if len(dataset.validation):
            held = _some(dataset.validation, np.arange(len(dataset.validation)))
        elif len(order) >= 50:
            cut = len(order) // 5
            held, order = _some(dataset.train, order[:cut]), order[cut:]
        else:
            held = dataset.train
        train = _some(dataset.train, order)
        try:
            run = self._start(design, train, held, None, progress)
        except TalwegError:  # targets so large that the error overflows
            return Errors(math.inf, math.inf)
        done = run.finish()
        reached, validated = (
            done.history.at(done.best.epoch, name) for name in ("train_loss", "validation_loss")
        )
        if len(train) < len(order):  # a sample is easier to fit than all the rows
            reached = max(reached, validated)
        return Errors(reached, validated if len(dataset.validation) else math.nan)

    def _run(self, design: Design, start: Array | None, progress: Progress) -> Trial:
        everything, order = self.dataset.train, self._order
        rows, size = _ROWS, design.plan(self.dataset.encoder).work
        if Schedule(design.training, len(order)).batch_size > 256:
            affordable = _WORK // (_FEWEST_STEPS * 3 * size * _dearness(design.training))
            rows = min(rows, max(128, affordable))
        # A trial on a sample is judged on other training rows, which it cannot have memorized.
        sampled = len(order) > 1.5 * rows
        train = _some(everything, order[:rows]) if sampled else everything
        held = _some(everything, order[rows : rows + 1000] if sampled else order[:0])
        try:
            run = self._start(design, train, held, start, progress)
        except TalwegError:
            return Trial(np.zeros(1), np.full(1, math.inf))
        done = run.finish()
        steps = done.history["epoch"] * math.ceil(len(train) / run.schedule.batch_size)
        errors = done.history["validation_loss" if sampled else "train_loss"].copy()
        if done.halt == "diverged":
            errors[-1] = math.inf
        return Trial(steps, errors)

    def _start(
        self, design: Design, train: Part, held: Part, start: Array | None, progress: Progress
    ) -> Run:
        settings, rows = design.training, len(self.dataset.train)
        schedule, size = Schedule(settings, rows), design.plan(self.dataset.encoder).work
        batch = min(schedule.batch_size, len(train))
        affordable = _WORK // (size * (3 * batch + 130) * _dearness(settings))
        steps = min(max(affordable, _FEWEST_STEPS), _MOST_STEPS // _dearness(settings))
        short = settings.replace(
            learning_rate=schedule.learning_rate,
            batch_size=batch,
            weight_decay=settings.weight_decay * len(train) / rows,  # the same λ / N
            epochs=min(math.ceil(steps / math.ceil(len(train) / batch)), _MOST_EPOCHS),
            early_stopping=False,
            schedule="constant",
            members=1,
        )
        if design.data.scale_inputs and not self._scaled:
            train, held = _standardized(train, held, together=self.dataset.encoder.has_pixels)
        dataset = replace(self.dataset, train=train, validation=held)
        return Run(design.replace(training=short), dataset, start, progress)


def _dearness(settings: TrainingSettings) -> int:
    return 1 if issubclass(OPTIMIZERS[settings.optimizer], Stochastic) else _LINE_SEARCH


def _some(part: Part, rows: Array) -> Part:
    if len(rows) > 1.5 * _ROWS:
        rows = np.random.default_rng(0).choice(rows, _ROWS, replace=False)
    return part.on(np.sort(rows))


def _standardized(train: Part, held: Part, *, together: bool) -> tuple[Part, Part]:
    values, axis = train.inputs[:, 1:].astype(np.float64), None if together else 0
    center, spread = values.mean(axis), values.std(axis)

    def scaled(part: Part) -> Part:
        inputs = np.array(part.inputs)
        inputs[:, 1:] = (inputs[:, 1:] - center) / np.where(spread > 0, spread, np.inf)
        return Part(part.rows, inputs, part.targets)

    return scaled(train), scaled(held)


def _standard_graph(plan: Plan) -> Graph:
    """Two ReLU layers, then each Output with the same loss and coding, so that errors compare."""
    hidden = Dense(units=48, initial="glorot"), ReLU()
    neck: list[Kind] = []
    if plan.rebuilds:  # an autoencoder is narrow on purpose
        neck = [Dense(units=min(48, *(plan.widths[i] for i in plan.layers)))]
    graph = chain([Input(), *hidden, *neck, *hidden])
    trunk = graph.nodes[-1].id
    for head in plan.heads:
        last, source = plan.graph[head.source].op, trunk
        ending: list[Kind] = []
        if head.classes and isinstance(last, Softmax):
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
