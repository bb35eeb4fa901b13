"""A checked graph, laid out over one flat vector of weights."""

import math
from dataclasses import dataclass
from functools import cached_property
from graphlib import TopologicalSorter
from itertools import accumulate, islice, pairwise, starmap
from typing import NamedTuple

import numpy as np

from talweg.errors import GraphError
from talweg.network.axes import PictureShape, SequenceShape
from talweg.network.checks import check
from talweg.network.graph import Graph
from talweg.network.heads import DataShape
from talweg.network.kinds import Activation, Input, Neurons, OnPictures, Weighted
from talweg.network.kinds.base import Parameter
from talweg.values import Array

_WORK_A_VALUE = 16  # moving one value of a map takes as long as this many multiplications


@dataclass(frozen=True)
class LayerWeights:
    """Where one node's parameters lie in the flat vector.

    Those that train make one matrix, with a column for each unit and the biases in its first row.
    """

    op: Weighted
    parameters: tuple[Parameter, ...]
    start: int
    shape: tuple[int, int]
    statistics: int  # where its running statistics start

    @property
    def stop(self) -> int:
        """Where its matrix ends in the flat vector."""
        return self.start + math.prod(self.shape)

    def of(self, weights: Array) -> Array:
        """A view of this layer's matrix in the flat weights, over any leading axes."""
        return weights[..., self.start : self.stop].reshape(*weights.shape[:-1], *self.shape)

    def named(self, weights: Array) -> dict[str, Array]:
        """A view for each parameter, over any leading axes."""
        views, starts = {}, {True: self.start, False: self.statistics}
        for each in self.parameters:
            start = starts[each.trains]
            stop = starts[each.trains] = start + math.prod(each.shape)
            views[each.name] = weights[..., start:stop].reshape(*weights.shape[:-1], *each.shape)
        return views

    def statistics_of(self, weights: Array) -> dict[str, Array]:
        """A view for each of the parameters that do not train."""
        views = self.named(weights)
        return {each.name: views[each.name] for each in self.parameters if not each.trains}


class Weight(NamedTuple):
    """One entry of a layer's matrix."""

    node: int
    row: int  # 0 for the bias
    unit: int


class Plan:
    """A graph that can run. Immutable, and shared freely between threads.

    The flat vector holds the trainable layers, so that an optimizer needs only a prefix, then the
    frozen ones, and then the running statistics. Layers that share weights lie at the place of
    their owner, and each keeps statistics of its own.
    """

    def __init__(self, graph: Graph, shape: DataShape) -> None:
        report = check(graph, shape)
        if reason := report.refusal():
            raise GraphError(reason)
        self.drawn = graph  # with its groups
        self.graph = graph = report.graph
        self.owners = {i: owner for i, owner in graph.owners.items() if report.parameters[i]}
        self.shape = shape
        # Sorted afresh, so that loose nodes cannot change the order and with it the numbers.
        self.stages = tuple(
            tuple(graph[i].copied(op=report.ops[i]) for i in stage)
            for stage in _stages(graph.without(graph.by_id.keys() - graph.live))
        )
        self.nodes = tuple(node for stage in self.stages for node in stage)
        self.loops = tuple(stage for stage in self.stages if stage[0].op.is_delay)
        self.readers = {i: op for i, op in report.readers.items() if i in graph.live}
        self.shapes, self.widths = report.shapes, report.widths
        self.units = {i: shape.units for i, shape in self.shapes.items()}  # a map counts as one
        self.maps = {i: x for i, x in self.shapes.items() if isinstance(x, PictureShape)}
        self.sequences = {i: x for i, x in self.shapes.items() if isinstance(x, SequenceShape)}
        self.steps = max((x.steps for i, x in self.sequences.items() if i in graph.live), default=0)
        self.heads = tuple(report.heads[node_id] for node_id in graph.outputs)
        self.targets = tuple(name for head in self.heads for name in head.targets)
        self.columns = tuple(name for head in self.heads for name in head.columns)
        self.rebuilds = any(head.rebuilds for head in self.heads)  # as an autoencoder does
        self.is_compound = any(head.is_compound for head in self.heads)
        ops = {node.id: node.op for node in self.nodes if isinstance(node.op, Weighted)}
        ops = {i: op for i, op in ops.items() if report.parameters[i]}
        order = sorted((i for i in ops if i not in self.owners), key=lambda i: ops[i].frozen)
        *starts, tail = accumulate(map(report.weight_count, order), initial=0)
        placed = dict(zip(order, starts, strict=True))
        self.trainable = sum(report.weight_count(i) for i in order if not ops[i].frozen)
        self.weight_count = tail  # trainable and frozen, without the running statistics
        self.statistics, self.size = slice(tail, None), tail
        self.layers: dict[int, LayerWeights] = {}
        for i, op in ops.items():
            own, start = report.parameters[i], placed[self.owners.get(i, i)]
            self.layers[i] = LayerWeights(op, own, start, report.matrix_shape(i), self.size)
            self.size += sum(math.prod(each.shape) for each in own if not each.trains)
        self.owned = {i: layer for i, layer in self.layers.items() if i not in self.owners}
        self.neurons = {i: op for i, op in ops.items() if isinstance(op, Neurons)}
        self.activations = {n.id: n.op for n in self.nodes if isinstance(n.op, Activation)}
        self.inputs = {i: op for i, op in self.readers.items() if isinstance(op, Input)}
        # The number of values for one row.
        self.values = sum(
            self.widths[n.id] + n.op.extra_values(self.shapes[n.id]) for n in self.nodes
        )
        self.is_spatial = not self.steps and any(isinstance(n.op, OnPictures) for n in self.nodes)
        self.has_large_rows = self.is_spatial or self.steps > 0
        # How many times a forward pass runs a node.
        self.calls = len(self.nodes) + self.steps * sum(map(len, self.loops))
        # About how many multiplications a row takes. Weights act at every pixel, or every step.
        self.work = self.size + sum(map(report.weight_count, self.owners))
        self.work += sum(
            report.weight_count(i) * (self.widths[i] // self.units[i] - 1)
            for i in self.layers
            if i in self.neurons or i in self.sequences
        )
        self.work += _WORK_A_VALUE * self.values if self.has_large_rows else 0

    @cached_property
    def layout(self) -> frozenset[object]:
        """A key that is equal for plans in which the same weights compute the same function."""
        spans = {
            i: (
                op.formula,
                op.kind,
                layer.start,
                layer.shape,
                *(getattr(op, name) for name in op.fixed_settings),
            )
            for i, layer in self.layers.items()
            for op in [layer.op]
        }
        return frozenset((n.id, spans.get(n.id, n.op), n.inputs) for n in self.nodes)

    def parameters_of(self, node_id: int, weights: Array) -> dict[str, Array]:
        """A view for each of a node's parameters, of which it may have none."""
        return self.layers[node_id].named(weights) if node_id in self.layers else {}

    def index_of(self, weight: Weight) -> int | None:
        """A weight's index in the flat vector, or None if this plan lacks it."""
        layer = self.layers.get(weight.node)
        if layer and 0 <= weight.row < layer.shape[0] and 0 <= weight.unit < layer.shape[1]:
            return layer.start + weight.row * layer.shape[1] + weight.unit
        return None

    def name_of(self, weight: Weight) -> str:
        """A weight's name, as in "Dense 1: w2,3", "Dense 1: bias 3" or "Layer norm: weights 3"."""
        what = f"w{weight.row}," if weight.row else "bias "
        if weight.node not in self.neurons:
            own = self.layers[weight.node].parameters
            names = (
                f"{each.name} {row + 1}," if len(each.shape) > 1 else f"{each.name} "
                for each in own
                for row in range(math.prod(each.shape[:-1]))
            )
            what = next(islice(names, weight.row, None))
        return f"{self.graph.labels[weight.node]}: {what}{weight.unit + 1}"

    @cached_property
    def spans(self) -> list[tuple[Parameter, slice]]:
        """Each parameter that trains, and where it lies in the flat vector."""
        found: list[tuple[Parameter, slice]] = []
        for layer in self.owned.values():
            own = [each for each in layer.parameters if each.trains and not layer.op.frozen]
            edges = accumulate((math.prod(each.shape) for each in own), initial=layer.start)
            found += zip(own, starmap(slice, pairwise(edges)), strict=True)
        return found

    def decay_mask(self, *, biases: bool = False) -> Array:
        """For each trainable weight, whether weight decay acts on it."""
        decays = np.zeros(self.size, bool)
        for node_id, layer in self.layers.items():
            views = layer.named(decays)
            for each in layer.parameters:
                views[each.name][...] = each.decays or (biases and node_id in self.neurons)
        return decays[: self.trainable]


def _stages(graph: Graph) -> list[tuple[int, ...]]:
    """The nodes in the order in which they run: each alone, or a whole loop with a State first."""
    order = [node.id for node in graph.ordered]
    if not graph.loops:
        return [(node_id,) for node_id in order]
    stages: dict[int, tuple[int, ...]] = {i: (i,) for i in order}
    for loop in graph.loops:
        members = sorted((i for i in order if i in loop), key=lambda i: not graph[i].op.is_delay)
        stages |= dict.fromkeys(loop, tuple(members))
    needs = {
        stage: [stages[s] for i in stage for s in graph[i].inputs if s not in stage]
        for stage in dict.fromkeys(stages.values())
    }
    return list(TopologicalSorter(needs).static_order())
