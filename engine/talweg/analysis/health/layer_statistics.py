"""How each layer is doing along a run, measured on a fixed sample of the training rows."""

import math
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from talweg.analysis.drawing import drawable
from talweg.analysis.health.stability import Stability, stability_at
from talweg.analysis.health.through_time import ReachBack
from talweg.compute.parallel import OneBlasThread
from talweg.compute.tape import Tape
from talweg.data import Dataset
from talweg.network import Wire
from talweg.network.kinds import Activation
from talweg.progress import Progress, no_progress
from talweg.runtime.program import Program, chunk_rows, rows_for
from talweg.training import Snapshot
from talweg.training.history import Checkpoint
from talweg.values import Array

_ROWS = 500
_FLAT = 0.1  # a slope below this share of the steepest is saturated; for tanh, beyond ±0.95
_OFF = 0.01  # a unit with a smaller slope counts as off; for GELU, below −3
_BINS, _MOST_COUNTED = 48, 200_000
_EDGES, _ALONG = np.linspace(-1, 1, _BINS + 1), np.linspace(-1, 1, 121)
_LEAST_REACH = 4.0  # the least half-width of a histogram, so that the curve's whole bend shows


@dataclass(frozen=True)
class LayerStatistics:
    """Gradient and activation statistics by node. A node is absent where one has no meaning."""

    epoch: int
    gradient: dict[int, float]  # trainable layers: the norm of dE/dW
    sensitivity: dict[int, float]  # trainable layers: the norm of δ, over rows and units
    saturated: dict[int, float]  # the share of values, over rows and units, in a flat tail
    dead: dict[int, float]  # the share of units that are off on every row


@dataclass(frozen=True, eq=False)
class Signals:
    """A histogram of one activation's inputs, and its curve over the same range."""

    edges: Array  # (bins + 1,); the outer bins also hold whatever lies beyond them
    shares: Array  # the share of the values in each bin, (bins,)
    along: Array
    curve: Array


@cache
def _can_die(op: Activation) -> bool:
    """Whether an activation is zero on one side and unbounded on the other, as ReLU is."""
    return op.bounds[1] == math.inf and abs(op.curve(np.array([-40.0]))[0]) < 1e-9


@cache
def _flat_slope(op: Activation) -> float:
    """The slope below which an activation is saturated, or 0 if it has no tail that levels off."""
    if op.mixes_units or _can_die(op) or op.bounds[0] == -math.inf:
        return 0
    return _FLAT * float(np.abs(op.slopes(np.linspace(-2, 2, 401))).max())


class Monitor:
    """Measures the checkpoints of one run, each only once. It belongs to one thread at a time."""

    def __init__(self, snapshot: Snapshot, dataset: Dataset, rows: int = _ROWS) -> None:
        self._plan = plan = snapshot.plan
        self._snapshot, self._start, self._dataset = snapshot, snapshot.start, dataset
        examples = snapshot.examples(dataset).sample(
            min(rows, rows_for(plan) if plan.steps else chunk_rows(plan))
        )
        self.rows = len(examples)
        self._weights, self._gradient = np.zeros((2, plan.size), self._start.weights.dtype)
        self._program = program = Program(
            plan, self._weights, self.rows, "steady", opens_loops=True
        )
        program.loader(examples)(examples.rows)
        self._backward = tape = Tape(program.dtype)
        self._seeds = seeds = program.record_loss_gradients(tape, self.rows)
        self._gradients = program.record_backward(tape, seeds, self._gradient)
        # Cross-entropy cancels the slope of the activation before it, so that one cannot stall.
        fused = {head.source for head in plan.heads if head.loss.fused}
        # A gate is meant to be wide open or shut.
        gates = {n.id for loop in plan.loops for n in loop if n.op.bounds == (0, 1)}
        self._can_stall = {i: op for i, op in plan.activations.items() if i not in fused | gates}
        self._known: dict[int, tuple[Array, LayerStatistics]] = {}

    @cached_property
    def reach_back(self) -> ReachBack | None:
        """What follows the gradient through time, if the network reads sequences."""
        has_steps = self._dataset.encoder.sequence is not None
        return ReachBack(self._snapshot, self._dataset) if has_steps else None

    def watches(self, snapshot: Snapshot, dataset: Dataset) -> bool:
        """Whether what it has measured belongs to this run on this data."""
        same_start = snapshot.start is self._start
        return same_start and dataset is self._dataset and snapshot.plan.layout == self._plan.layout

    def over(
        self, path: tuple[Checkpoint, ...], progress: Progress = no_progress
    ) -> list[LayerStatistics]:
        """The statistics at each checkpoint. It forgets those of any other."""
        found = []
        for point in path:
            progress()
            found.append(self.at(point))
        self._known = {point.epoch: self._known[point.epoch] for point in path}
        return found

    def at(self, point: Checkpoint) -> LayerStatistics:
        """Each layer's statistics at one checkpoint, measured once."""
        known = self._known.get(point.epoch)
        if known is None or known[0] is not point.vector:
            with OneBlasThread(), np.errstate(all="ignore"):
                known = self._known[point.epoch] = point.vector, self._measure(point)
        return known[1]

    def signals(self, point: Checkpoint) -> dict[int, Signals]:
        """What reaches each activation at one checkpoint, by node."""
        self._weights[:] = point.vector
        with OneBlasThread(), np.errstate(all="ignore"):
            self._program.forward.play()
        found = {}
        for node_id, op in self._plan.activations.items():
            s = self.values(self._plan.graph[node_id].inputs[0])
            s = np.nan_to_num(s[:: (1 + s.size // _MOST_COUNTED) | 1]).astype(np.float64)
            sizes = np.partition(np.abs(s).ravel(), rank := int(0.98 * (s.size - 1)))
            reach = min(max(_LEAST_REACH, float(sizes[rank])), 1e30)
            bins = ((s / reach + 1) * (_BINS / 2)).clip(0, _BINS - 1).astype(np.intp)
            counts, edges = np.bincount(bins.ravel(), minlength=_BINS), reach * _EDGES
            along = reach * _ALONG
            curve = op.curve(along, self._plan.parameters_of(node_id, self._weights))
            found[node_id] = Signals(edges, counts / s.size, along, drawable(curve))
        return found

    def values(self, node_id: int) -> Array:
        """A node's values, (width, rows), at the checkpoint that was last run.

        A sequence has a column for each real step of each row.
        """
        values, steps = self._program.values[node_id], self._program.steps
        return values[:, steps.mask[0] > 0] if steps and node_id in self._plan.sequences else values

    def first_row(self, node_id: int) -> Array:
        """A sequence's values for one row, (units, steps), at the checkpoint that was last run."""
        steps = self._program.steps
        assert steps
        return steps.by_row(self._program.values[node_id])[:, 0, : int(steps.lengths.flat[0])]

    def flows(self, point: Checkpoint) -> dict[Wire, float]:
        """The norm of the gradient that comes back along each wire, over rows and units."""
        with OneBlasThread(), np.errstate(all="ignore"):
            self._known = {point.epoch: (point.vector, self._measure(point))}
        plan, found = self._plan, dict[Wire, float]()
        for node_id, gradients in self._gradients.items():
            for source, share in zip(plan.graph[node_id].inputs, gradients.inputs, strict=True):
                found[Wire(source, node_id)] = _norm(gradients.output if share is None else share)
        for head, (_, seed) in zip(plan.heads, self._seeds, strict=True):
            found[Wire(head.source, head.node)] = _norm(seed)
            if head.loss.fused:
                found[Wire(head.signal, head.source)] = _norm(seed)
        return found

    def _measure(self, point: Checkpoint) -> LayerStatistics:
        self._weights[:] = point.vector
        self._program.forward.play()
        self._backward.play()
        statistics = LayerStatistics(point.epoch, {}, {}, {}, {})
        for node_id, layer in self._plan.layers.items():
            if not layer.op.frozen:
                statistics.gradient[node_id] = _norm(layer.of(self._gradient))
                statistics.sensitivity[node_id] = _norm(self._gradients[node_id].output)
        for node_id, op in self._can_stall.items():
            s = self.values(self._plan.graph[node_id].inputs[0])
            letters = self._plan.parameters_of(node_id, self._weights)
            if _can_die(op):
                if shape := self._plan.maps.get(node_id):  # a map is one unit
                    s = s.max(1).reshape(shape[0], -1)
                statistics.dead[node_id] = float(
                    (np.abs(op.slopes(s, letters)) < _OFF).all(1).mean()
                )
            elif flat := _flat_slope(op):  # a Gaussian's top is flat too, but is no tail
                statistics.saturated[node_id] = float(
                    ((np.abs(op.slopes(s, letters)) < flat) & (abs(s) > 1)).mean()
                )
        return statistics


def _norm(values: Array) -> float:
    return float(np.linalg.norm(values.astype(np.float64)))


_MEASURES = ("gradient", "saturated", "dead")


@dataclass(frozen=True, eq=False)
class Health:
    """The layer statistics along a run, and the signals at one of its epochs."""

    snapshot: Snapshot
    rows: int  # the number of rows in the sample
    epochs: Array
    series: dict[str, dict[int, Array]]  # by measure, then by node; one value for each epoch
    epoch: int  # the epoch at which the signals were measured
    signals: dict[int, Signals]
    # For sequences, the gradient against the distance back in time, at the start and now.
    reach: tuple[dict[int, Array], dict[int, Array]] | None = None


class HealthWatch:
    """Measures the health of whichever run it is given, with a cache. It belongs to one thread."""

    def __init__(self) -> None:
        self._monitor: Monitor | None = None
        self._stability: tuple[Array, object, Stability | None] | None = None

    def health(
        self,
        snapshot: Snapshot,
        dataset: Dataset,
        point: Checkpoint,
        progress: Progress = no_progress,
    ) -> Health:
        """The layers' statistics over the whole run, and their signals at `point`."""
        if self._monitor is None or not self._monitor.watches(snapshot, dataset):
            self._monitor = Monitor(snapshot, dataset)
        statistics = self._monitor.over(snapshot.path, progress)
        series = {
            name: {
                node: np.array([getattr(each, name)[node] for each in statistics])
                for node in getattr(statistics[0], name)
            }
            for name in _MEASURES
        }
        epochs, signals = (
            np.array([each.epoch for each in statistics]),
            self._monitor.signals(point),
        )
        back = self._monitor.reach_back
        reach = (back.at_start, back.at(point.vector)) if back else None
        return Health(snapshot, self._monitor.rows, epochs, series, point.epoch, signals, reach)

    def stability(
        self,
        snapshot: Snapshot,
        dataset: Dataset,
        point: Checkpoint,
        progress: Progress = no_progress,
    ) -> Stability | None:
        """The curvature at `point`, and the learning rate that it allows."""
        known = self._stability
        if known is None or known[0] is not point.vector or known[1] != snapshot.design:
            found = stability_at(snapshot, dataset, point, progress)
            known = self._stability = point.vector, snapshot.design, found
        return known[2]
