"""What each Output compares, and how: its targets, their coding and its loss."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from talweg.errors import GraphError
from talweg.network import losses
from talweg.network.graph import Graph
from talweg.network.kinds import Activation, Kind, Output, Sigmoid, Softmax
from talweg.network.kinds.base import Shape
from talweg.network.kinds.inputs import Place
from talweg.values import THE_INPUT, Array


@dataclass(frozen=True)
class DataShape:
    """All that a graph needs to know about its data."""

    inputs: int
    classes: Mapping[str, int]  # for each target column; 0 for a number
    default_target: str  # for an Output that names none
    columns: tuple[Place, ...] = ()  # without them, the inputs are one array
    picture: Shape | None = None  # (channels, height, width), if that is what a row is

    @property
    def places(self) -> tuple[Place, ...]:
        """Where each column lies in an encoded row."""
        return self.columns or (Place("x", 0, self.inputs),)

    def targets_of(self, output: Output) -> tuple[str, ...]:
        """The columns that an Output predicts."""
        return output.targets or (self.default_target,)


@dataclass(frozen=True)
class Head:
    """An Output resolved against the data: what it compares, and by which loss."""

    node: int
    source: int  # the node whose values h are compared with the targets
    signal: int  # the node at which the loss's gradient enters: before a fused activation
    targets: tuple[str, ...]
    classes: int  # 0 for numbers
    width: int
    low: float  # the target of a unit whose class it is not: 0 or -1
    loss: losses.Loss
    weight: float

    @property
    def rebuilds(self) -> bool:
        """Whether its target is the input, as an autoencoder's is."""
        return self.targets == (THE_INPUT,)

    def codebook(self) -> Array:
        """The wanted outputs for each class, (width, classes)."""
        own = np.eye(self.classes, dtype=bool)[-self.width :]
        return np.where(own, 1.0, self.low)

    def decide(self, h: Array) -> Array:
        """Each row's greatest output, from (..., width, rows), for the curves of training."""
        if self.width == 2:  # many times as fast as `argmax` across so short an axis
            return np.asarray(h[..., 1, :] > h[..., 0, :], np.intp)
        chosen: Array = h.argmax(-2) if self.width > 1 else h[..., 0, :] > (1 + self.low) / 2
        return chosen.astype(np.intp, copy=False)

    def probabilities(self, h: Array) -> Array:
        """(classes, rows). Outputs that are not probabilities are clipped to their targets."""
        scaled = (h - self.low) / (1 - self.low)
        shares = np.clip(scaled, 0, 1, dtype=float)
        if self.width == 1:
            return np.concatenate([1 - shares, shares])
        silent = ~shares.any(0)
        shares[:, silent] = 1
        if (shares != scaled).any():  # clipping makes ties, in which the greatest output still wins
            shares += 1e-13 * (h == h.max(0))
        normalized: Array = shares / shares.sum(0)
        return normalized


def bounds_of(op: Kind) -> tuple[float, float]:
    """The least and the greatest value that a node can give."""
    return op.bounds if isinstance(op, Activation) else (-math.inf, math.inf)


def classes_of(targets: tuple[str, ...], shape: DataShape) -> int:
    """How many classes these targets have, or 0 if they are numbers."""
    if targets == (THE_INPUT,):
        return 0
    for name in targets:
        if name not in shape.classes:
            raise GraphError(f"The data has no target called “{name}”. Choose another.")
        if shape.classes[name] and len(targets) > 1:
            raise GraphError(f"“{name}” holds classes, so it needs an Output of its own.")
    return shape.classes[targets[0]]


def head_of(graph: Graph, node_id: int, width: int, shape: DataShape) -> Head:
    """Resolves a wired Output. Raises GraphError if its width or loss does not suit."""
    output, source = graph.outputs[node_id], graph[graph[node_id].inputs[0]]
    targets = shape.targets_of(output)
    classes = classes_of(targets, shape)
    names = ", ".join(f"“{name}”" for name in targets)
    wanted = shape.inputs if targets == (THE_INPUT,) else classes or len(targets)
    if targets == (THE_INPUT,) and (many := [p.column for p in shape.places if p.is_indexed]):
        raise GraphError(f"“{many[0]}” has too many categories to be rebuilt. Leave it out.")
    if width != wanted and (classes, width) != (2, 1):
        need = f"{classes} classes need {classes}" if classes else f"it needs {wanted:,}"
        values = "1 value" if width == 1 else f"{width} values"
        raise GraphError(
            f"It receives {values}, but to predict {names}, {need}. "
            "End the network with a Dense layer that follows the data."
        )
    loss = _loss(output, source.op, bool(classes), names)
    return Head(
        node=node_id,
        source=source.id,
        signal=source.inputs[0] if loss.fused else source.id,
        targets=targets,
        classes=classes,
        width=width,
        low=0 if bounds_of(source.op)[0] == 0 else -1,
        loss=loss,
        weight=output.weight,
    )


def _loss(output: Output, last: Kind, classify: bool, targets: str) -> losses.Loss:
    name, gives_probabilities = output.loss, isinstance(last, Softmax | Sigmoid)
    if name == "formula":
        return losses.Typed(output.loss_formula)
    if name == "auto":
        name = "cross_entropy" if classify and gives_probabilities else "squared"
    if name in ("squared", "absolute"):
        return losses.Squared() if name == "squared" else losses.Absolute()
    if not classify:
        raise GraphError(
            f"{losses.LOSS_TITLES[name]} is a loss for classes, but {targets} holds numbers. "
            "Choose squared or absolute error."
        )
    if name == "hinge":
        if bounds_of(last)[0] == 0:
            raise GraphError(
                f"Hinge loss needs outputs of both signs, and {last.title} gives none below "
                "zero. Wire the last Dense straight to the Output."
            )
        return losses.Hinge()
    if not gives_probabilities:
        raise GraphError(
            "Cross-entropy needs probabilities. Put Softmax or Sigmoid just before the Output, "
            "or choose squared error."
        )
    softmax = isinstance(last, Softmax)
    return losses.SoftmaxCrossEntropy() if softmax else losses.SigmoidCrossEntropy()
