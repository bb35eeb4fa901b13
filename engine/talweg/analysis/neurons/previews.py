"""A small picture of each node's state, and the gradient on each wire, for the canvas."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import singledispatchmethod

import numpy as np

from talweg.analysis.drawing import log_height
from talweg.analysis.evaluation.predictions import scene_of
from talweg.analysis.health.layer_statistics import Monitor
from talweg.analysis.images import shades, signed_shades
from talweg.analysis.neurons.diagram import responses_of, weight_pictures
from talweg.analysis.trace.notation import Pictures
from talweg.compute.parallel import OneBlasThread
from talweg.data import Dataset
from talweg.network import Wire
from talweg.network.kinds import Activation, Input, Kind, Output, Weighted
from talweg.progress import Progress
from talweg.training import Snapshot
from talweg.training.history import Checkpoint
from talweg.values import Array

_ROWS, _MAP_SIDE, _MOST_TILES, _HEAT_SIDE, _POINTS = 200, 14, 8, 40, 40
_DECADES = 3  # a gradient this many powers of ten below the strongest counts as vanished
_WORTH_SAYING = 0.25  # of an activation's values or units


@dataclass(frozen=True, eq=False)
class NodePreview:
    """The small picture on one node.

    Shades run from 0 to 1, with zero at ½, and lines from 0 to 1 across and up a box.
    """

    tiles: Array | None = None  # (count, height, width): units' maps or pictures, or the weights
    bars: Array | None = None  # (bins,)
    lines: tuple[tuple[str, Array], ...] = ()  # (points, 2), each named for its meaning
    words: str = ""
    trouble: float = 0  # the share of its values or units that are flat or dead, if worth saying

    @property
    def is_unwell(self) -> bool:
        """Whether the trouble is grave."""
        return self.trouble >= 2 * _WORTH_SAYING


@dataclass(frozen=True, eq=False)
class GraphPreview:
    """The previews of all nodes, and the gradient on each wire, at one checkpoint."""

    nodes: dict[int, NodePreview]
    strengths: dict[Wire, float]  # from 0 for a gradient that has vanished to 1 for the strongest

    def with_maps(self, maps: Mapping[int, Pictures]) -> "GraphPreview":
        """The same, with another row's feature maps. An activation keeps its histogram."""
        own = {
            node: NodePreview(tiles=pictures.shades)
            for node, pictures in maps.items()
            if node not in self.nodes or self.nodes[node].bars is None
        }
        return GraphPreview(self.nodes | own, self.strengths)

    def of_card(self, members: Sequence[int]) -> NodePreview | None:
        """The preview of some running nodes: that of the worst trouble, or of the last layer."""
        own = [self.nodes[i] for i in members if i in self.nodes]
        return max(reversed(own), key=lambda each: (each.trouble, each.bars is None), default=None)


class Previewer:
    """Makes the canvas's previews for whichever run it is given. It belongs to one thread."""

    def __init__(self) -> None:
        self._monitor: Monitor | None = None

    def of(
        self, snapshot: Snapshot, dataset: Dataset, point: Checkpoint, progress: Progress
    ) -> GraphPreview:
        """What each node and wire of the canvas shows at one checkpoint."""
        if self._monitor is None or not self._monitor.watches(snapshot, dataset):
            self._monitor, self._scene = Monitor(snapshot, dataset, _ROWS), scene_of(dataset)
        self._snapshot, self._point, model = snapshot, point, snapshot.model(point)
        flows = self._monitor.flows(point)
        progress()
        self._statistics, self._signals = self._monitor.at(point), self._monitor.signals(point)
        with OneBlasThread(), np.errstate(all="ignore"):
            self._maps = responses_of(model, self._scene, _MAP_SIDE) if self._scene else {}
            nodes = {node.id: self._preview(node.op, node.id) for node in snapshot.plan.nodes}
        if not (snapshot.settings.needs_gradient and snapshot.schedule.epochs):
            flows = {}  # no gradient trains this network
        # Where no gradient is left at all, every wire is as weak as can be.
        top = max((flow for flow in flows.values() if flow < math.inf), default=0)
        strengths = {
            wire: max(0, 1 + math.log10(flow / top) / _DECADES) if 0 < flow <= top else 0
            for wire, flow in flows.items()
        }
        return GraphPreview({i: each for i, each in nodes.items() if each}, strengths)

    @singledispatchmethod
    def _preview(self, op: Kind, node: int) -> NodePreview | None:
        """A preview of a node's feature maps, or of its units' responses to one or two inputs."""
        assert self._monitor
        if shape := self._snapshot.plan.maps.get(node):  # the first row's feature maps
            own = self._monitor.values(node)[:, 0].reshape(shape)[:_MOST_TILES]
            return NodePreview(tiles=signed_shades(own)) if min(shape.sides) > 1 else None
        if node in self._snapshot.plan.sequences:  # the first row's units, over its steps
            values = self._monitor.first_row(node)
            units, steps = (slice(None, None, 1 + size // _HEAT_SIDE) for size in values.shape)
            return NodePreview(signed_shades(values[units, steps])[None])
        if (maps := self._maps.get(node)) is None:
            return None
        if maps.ndim == 3:
            return NodePreview(tiles=maps[:_MOST_TILES, ::-1])
        return NodePreview(lines=tuple(("unit", _line(each)) for each in maps[:_MOST_TILES]))

    @_preview.register
    def _(self, op: Weighted, node: int) -> NodePreview | None:
        plan = self._snapshot.plan
        if node in plan.maps:
            return self._preview(Input(), node)
        if node in self._maps:  # a neuron's output says more than its signal
            after = plan.graph[plan.graph.consumers[node][0]]
            return self._preview(
                Input(),
                after.id if after.op.is_activation and after.id in self._maps else node,
            )
        matrix = plan.layers[node].of(self._point.vector)
        if (pictures := weight_pictures(plan, self._point.vector, node, 2)) is not None:
            return NodePreview(pictures)
        rows, units = (slice(None, None, 1 + size // _HEAT_SIDE) for size in matrix.shape)
        return NodePreview(signed_shades(matrix[rows, units])[None])

    @_preview.register
    def _(self, op: Activation, node: int) -> NodePreview | None:
        signals, found = self._signals[node], self._statistics
        share, state = max(
            (found.saturated.get(node, 0), "flat"), (found.dead.get(node, 0), "dead")
        )
        learned = self._snapshot.plan.parameters_of(node, self._point.vector)
        letters = ", ".join(f"{name} = {value[0]:.2g}" for name, value in learned.items())
        return NodePreview(
            bars=signals.shares.reshape(-1, 2).sum(1) / signals.shares.reshape(-1, 2).sum(1).max(),
            lines=(("curve", _line(shades(signals.curve[::3]))),),
            words=f"{share:.0%} {state}" if share >= _WORTH_SAYING else letters,
            trouble=share if share >= _WORTH_SAYING else 0,
        )

    @_preview.register
    def _(self, op: Output, node: int) -> NodePreview | None:
        snapshot, history = self._snapshot, self._snapshot.history
        parts = ["train", "validation"] if snapshot.has_validation else ["train"]
        some = np.linspace(0, last := history.index_near(self._point.epoch), _POINTS).astype(int)
        heights = shades(log_height(np.array([history[f"{p}_loss"][some] for p in parts])))
        error, whose = (
            history["train_loss"][last],
            "total" if len(snapshot.plan.heads) > 1 else "error",
        )
        return NodePreview(
            lines=tuple(zip(parts, map(_line, heights), strict=True)), words=f"{whose} {error:.3g}"
        )


def _line(heights: Array) -> Array:
    return np.column_stack([np.arange(len(heights)) / (len(heights) - 1), heights])
