"""A checked graph, laid out over one flat vector of weights."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from talweg.errors import GraphError
from talweg.network.checks import check
from talweg.network.graph import Graph
from talweg.network.kinds import Activation, Dense
from talweg.network.shapes import DataShape
from talweg.values import Array


@dataclass(frozen=True)
class LayerWeights:
    """Where one Dense node's matrix, (1 + fan-in, units), lies in the flat vector."""

    op: Dense
    start: int
    shape: tuple[int, int]

    @property
    def stop(self) -> int:
        return self.start + math.prod(self.shape)

    def of(self, weights: Array) -> Array:
        """This layer's view of flat weights, over any leading axes."""
        return weights[..., self.start : self.stop].reshape(*weights.shape[:-1], *self.shape)


class Weight(NamedTuple):
    """One entry of a Dense node's matrix."""

    node: int
    row: int  # 0 for the bias
    unit: int


class Plan:
    """Immutable, and shared freely between threads.

    Trainable layers come first in the flat vector, so that an optimizer needs only a prefix.
    """

    def __init__(self, graph: Graph, shape: DataShape) -> None:
        report = check(graph, shape)
        if reason := report.refusal(graph):
            raise GraphError(reason)
        self.graph = graph
        self.shape = shape
        # Sorted afresh, so that loose nodes cannot change the order and with it the numbers.
        self.nodes = graph.extract(graph.live).ordered
        self.widths = report.widths
        self.heads = tuple(report.heads[node_id] for node_id in graph.outputs)
        dense = {node.id: node.op for node in self.nodes if isinstance(node.op, Dense)}
        layers: dict[int, LayerWeights] = {}
        self.size = self.trainable = 0
        for node_id, op in sorted(dense.items(), key=lambda item: item[1].frozen):
            layers[node_id] = LayerWeights(op, self.size, report.weight_shapes[node_id])
            self.size = layers[node_id].stop
            self.trainable = self.trainable if op.frozen else self.size
        self.layers = {node_id: layers[node_id] for node_id in dense}

    @cached_property
    def layout(self) -> frozenset[object]:
        """Equal for plans in which the same weights compute the same function."""
        spans = {i: (layer.start, layer.shape) for i, layer in self.layers.items()}
        return frozenset((n.id, spans.get(n.id, n.op), n.inputs) for n in self.nodes)

    def index_of(self, weight: Weight) -> int | None:
        """Its place in the flat vector, if this plan has it."""
        layer = self.layers.get(weight.node)
        if layer and 0 <= weight.row < layer.shape[0] and 0 <= weight.unit < layer.shape[1]:
            return layer.start + weight.row * layer.shape[1] + weight.unit
        return None

    def name_of(self, weight: Weight) -> str:
        what = f"w{weight.row},{weight.unit + 1}" if weight.row else f"bias {weight.unit + 1}"
        return f"{self.graph.labels[weight.node]}: {what}"

    def activation_after(self, node_id: int) -> Activation | None:
        """The first activation that a layer's signal meets before any other layer."""
        graph = self.graph
        while following := [i for i in graph.consumers[node_id] if i in graph.live]:
            node_id = following[0]
            if isinstance(op := graph[node_id].op, Activation | Dense):
                return op if isinstance(op, Activation) else None
        return None

    def initial_weights(self, seed: int) -> Array:
        """Float64. Each layer has its own stream, so that editing one leaves the others alone."""
        weights = np.zeros(self.size)
        for index, (node_id, layer) in enumerate(self.layers.items()):
            random = np.random.default_rng([seed, 0, index])
            matrix, rule = layer.of(weights), layer.op.initial
            if rule == "auto":
                activation = self.activation_after(node_id)
                rule = activation.suited_initial if activation else "lecun"
            fan_in, fan_out = len(matrix) - 1, matrix.shape[1]
            variances = {"lecun": 1 / fan_in, "glorot": 2 / (fan_in + fan_out), "he": 2 / fan_in}
            if rule in variances:
                matrix[1:] = random.normal(0, math.sqrt(variances[rule]), (fan_in, fan_out))
            elif rule == "normal":
                matrix[:] = random.normal(0, layer.op.spread, matrix.shape)
            elif rule == "typed":
                matrix[:] = layer.op.typed
        return weights

    def weights_from(self, other: "Plan", weights: Array, seed: int) -> Array:
        """Another plan's weights for each layer that kept its size, and initial ones elsewhere."""
        carried = self.initial_weights(seed)
        for node_id in self.shared_layers(other):
            self.layers[node_id].of(carried)[:] = other.layers[node_id].of(weights)
        return carried

    def shared_layers(self, other: "Plan") -> list[int]:
        return [
            node_id
            for node_id, layer in self.layers.items()
            if node_id in other.layers and other.layers[node_id].shape == layer.shape
        ]

    def bias_mask(self) -> Array:
        is_bias = np.zeros(self.size, bool)
        for layer in self.layers.values():
            layer.of(is_bias)[0] = True
        return is_bias
