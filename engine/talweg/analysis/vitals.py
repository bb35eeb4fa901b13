"""How each layer is doing at a checkpoint, measured on a fixed sample of the training rows."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from talweg.cores import OneBlasThread
from talweg.data import Dataset
from talweg.network.kinds import Activation, Softmax
from talweg.network.tape import Tape
from talweg.pulse import Pulse, unwatched
from talweg.training import Snapshot
from talweg.training.checkpoints import Checkpoint
from talweg.training.program import Program, chunk_rows
from talweg.values import Array

_ROWS = 500
_FLAT = 0.1  # of an activation's steepest slope; for tanh, beyond ±0.95
_BINS = 48
_LEAST_REACH = 4.0  # of a histogram, so that the whole bend of the curve shows


@dataclass(frozen=True)
class Vitals:
    """By node. A node is absent where the figure has no meaning for it."""

    epoch: int
    gradient: dict[int, float]  # trainable Dense: the norm of dE/dW
    sensitivity: dict[int, float]  # trainable Dense: the norm of δ, over rows and units
    saturated: dict[int, float]  # the share of values, over rows and units, in a flat tail
    dead: dict[int, float]  # the share of units that are off on every row


@dataclass(frozen=True, eq=False)
class Signals:
    """What goes into one activation, and its curve over the same range."""

    edges: Array  # (bins + 1,); the outer bins also hold whatever lies beyond them
    shares: Array  # (bins,)
    along: Array
    curve: Array


@cache
def _can_die(op: Activation) -> bool:
    """Whether it is exactly flat on one side only, as ReLU is."""
    return op.passes_gradient and not isinstance(op, Softmax) and not _slopes(op, -np.ones(1))[0]


@cache
def _flat_slope(op: Activation) -> float:
    """The slope below which it counts as saturated, or 0 if it has no tail that levels off."""
    if isinstance(op, Softmax) or _can_die(op) or op.bounds[0] == -math.inf:
        return 0
    return _FLAT * float(_slopes(op, np.linspace(-2, 2, 401)).max())


def _slopes(op: Activation, signals: Array) -> Array:
    do, slopes = Tape(np.float64), np.empty(signals.shape)
    op.slope(do, signals, op.curve(signals), slopes)
    do.play()
    return np.abs(slopes)


class Monitor:
    """Measures the checkpoints of one run, each only once. It belongs to one thread at a time."""

    def __init__(self, snapshot: Snapshot, dataset: Dataset) -> None:
        self._plan = plan = snapshot.plan
        self._start, self._dataset = snapshot.trail[0].weights, dataset
        examples = snapshot.examples(dataset).sample(min(_ROWS, chunk_rows(plan)))
        self.rows = len(examples)
        self._weights, self._gradient = np.zeros((2, plan.size), self._start.dtype)
        self._program = program = Program(plan, self._weights, self.rows)
        program.loader(examples)(examples.rows)
        self._backward = do = Tape(program.dtype)
        seeds = program.record_loss_gradients(do, self.rows)
        self._gradients = program.record_backward(do, seeds, self._gradient)
        self.activations = {n.id: n.op for n in plan.nodes if isinstance(n.op, Activation)}
        # Cross-entropy cancels the slope of the activation before it, so that one cannot stall.
        fused = {head.source for head in plan.heads if head.loss.fused}
        self._can_stall = {i: op for i, op in self.activations.items() if i not in fused}
        self._known: dict[int, tuple[Array, Vitals]] = {}

    def watches(self, snapshot: Snapshot, dataset: Dataset) -> bool:
        same_start = snapshot.trail[0].weights is self._start
        return same_start and dataset is self._dataset and snapshot.plan.layout == self._plan.layout

    def over(self, path: tuple[Checkpoint, ...], pulse: Pulse = unwatched) -> list[Vitals]:
        found = []
        for point in path:
            pulse()
            found.append(self.at(point))
        self._known = {point.epoch: self._known[point.epoch] for point in path}
        return found

    def at(self, point: Checkpoint) -> Vitals:
        known = self._known.get(point.epoch)
        if known is None or known[0] is not point.weights:
            with OneBlasThread(), np.errstate(all="ignore"):
                known = self._known[point.epoch] = point.weights, self._measure(point)
        return known[1]

    def signals(self, point: Checkpoint) -> dict[int, Signals]:
        self._weights[:] = point.weights
        with OneBlasThread(), np.errstate(all="ignore"):
            self._program.forward.play()
        found = {}
        for node_id, op in self.activations.items():
            s = np.nan_to_num(self._program.ports[node_id].inputs[0]).astype(np.float64)
            reach = min(max(_LEAST_REACH, float(np.quantile(np.abs(s), 0.98))), 1e30)
            counts, edges = np.histogram(s.clip(-reach, reach), _BINS, (-reach, reach))
            along = np.linspace(-reach, reach, 401)
            found[node_id] = Signals(edges, counts / s.size, along, op.curve(along))
        return found

    def _measure(self, point: Checkpoint) -> Vitals:
        self._weights[:] = point.weights
        self._program.forward.play()
        self._backward.play()
        vitals = Vitals(point.epoch, {}, {}, {}, {})
        for node_id, layer in self._plan.layers.items():
            if not layer.op.frozen:
                vitals.gradient[node_id] = _norm(layer.of(self._gradient))
                vitals.sensitivity[node_id] = _norm(self._gradients[node_id].output)
        for node_id, op in self._can_stall.items():
            s = self._program.ports[node_id].inputs[0]
            if _can_die(op):
                vitals.dead[node_id] = float((s <= 0).all(1).mean())
            elif flat := _flat_slope(op):  # a Gaussian's top is flat too, but is no tail
                vitals.saturated[node_id] = float(((_slopes(op, s) < flat) & (abs(s) > 1)).mean())
        return vitals


def _norm(values: Array) -> float:
    return float(np.linalg.norm(values.astype(np.float64)))
