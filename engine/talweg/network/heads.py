"""Output heads: for classes, numbers, a forecast, the input rebuilt, and a token at each step."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np

from talweg.compute.tape import Tape
from talweg.errors import GraphError
from talweg.network import losses
from talweg.network.axes import PictureShape, SequenceShape, Shape, at_one_step
from talweg.network.graph import Graph
from talweg.network.kinds import Kind, Output
from talweg.network.kinds.inputs import Place
from talweg.network.steps import Steps
from talweg.values import THE_INPUT, Array

_SAMPLED_VALUES = 1 << 21


class Batch(NamedTuple):
    """What a head can take a batch's targets from."""

    gather: Callable[[Array], None]  # arranges for the batch's answers to be copied into a buffer
    inputs: Array
    steps: Steps | None
    smoothing: float


@dataclass(frozen=True)
class DataShape:
    """All that a graph needs to know about its data."""

    inputs: int
    classes: Mapping[str, int]  # for each target column; 0 for a number
    default_target: str  # for an Output that names none
    columns: tuple[Place, ...] = ()  # without them, the inputs are one array
    picture: PictureShape | None = None  # the shape of a row, if rows are pictures
    # For each target that has a token at every step, how many different tokens there are.
    tokens: Mapping[str, int] = field(default_factory=dict)
    predicts_next: bool = False  # whether that token is the input's next one
    horizon: int = 0  # for a forecast, how many periods ahead

    @property
    def sequence(self) -> Place | None:
        """Where the rows' sequence lies, if they have one."""
        return next((place for place in self.columns if place.sequence), None)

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
    low: float  # the target of the units of the wrong classes: 0 or -1
    loss: losses.Loss
    weight: float

    rebuilds: ClassVar[bool] = False  # whether its target is the input
    is_compound: ClassVar[bool] = (
        False  # whether a row's answer is more than a cell for each target
    )
    is_sequence: ClassVar[bool] = False  # whether it answers at each step

    @classmethod
    def width_for(cls, targets: tuple[str, ...], shape: DataShape) -> int:
        """How many values must reach the Output."""
        return len(targets)

    @property
    def columns(self) -> tuple[str, ...]:
        """The names of the targets that are columns of the table."""
        return self.targets

    def answers(self, inputs: Any, columns: Mapping[str, Array]) -> Array:
        """The right answers for some encoded rows, with the rows on the last axis."""
        return np.stack([columns[name] for name in self.targets])

    def wanted(self, answers: Array, inputs: Any) -> Array:
        """The targets y, (width, rows), that stand for those answers."""
        return answers

    def record_targets(self, tape: Tape, batch: Batch, out: Array) -> Array | None:
        """Records how a batch's targets reach `out`, (width, ...). Gives its labels, if any."""
        batch.gather(out)
        return None

    def label_weights(self, answers: Array, rows: Array, balanced: Array | None) -> Array | None:
        """How much each label counts in the error of these rows, or None if all count once."""
        return balanced

    def labels_of(self, answers: Array) -> Array:
        """The places in `label_weights` that some answers have, in the order of `compared`."""
        return answers.ravel()

    def record_known(self, tape: Tape, h: Array, y: Array) -> Array:
        """The targets that the loss is to see. Where one is unknown, it is the output itself."""
        return y

    def compared(self, values: Array) -> Array:
        """A model's flat outputs for some rows, as the loss takes them: (width, columns)."""
        return values

    def miss_counter(self, h: Array, y: Array, answers: Array, rows: Array) -> Callable[[], Any]:
        """Returns a function that sums each member's misclassified rows or squared residuals."""

        def squared_residuals() -> Any:
            residuals = (h - y).reshape(*h.shape[:-2], -1)
            return np.vecdot(residuals, residuals).astype(np.float64)

        return squared_residuals

    def misses_at_zero(self, answers: Array, rows: Array) -> float:
        """The total of misses at which the score of these rows, accuracy or R², is zero."""
        return len(rows) * float(answers[:, rows].var(1, np.float64).sum())


class RegressionHead(Head):
    """A regression head, which predicts one or more numbers."""


class ForecastHead(Head):
    """A head that predicts each period of a horizon. A target is NaN where it is not known.

    That is at a gap in the series, and past the last period that its part of the split may see.
    """

    is_compound = True

    @classmethod
    def width_for(cls, targets: tuple[str, ...], shape: DataShape) -> int:
        return shape.horizon

    def answers(self, inputs: Any, columns: Mapping[str, Array]) -> Array:
        return np.ascontiguousarray(columns[self.targets[0]].T)

    def record_targets(self, tape: Tape, batch: Batch, out: Array) -> Array:
        batch.gather(out)
        return np.zeros(out.shape[1:], np.intp)

    def label_weights(self, answers: Array, rows: Array, balanced: Array | None) -> Array:
        """One weight for all, which makes the error a mean over the known targets."""
        return np.array([len(rows) / max(1, int(np.isfinite(answers[:, rows]).sum()))])

    def labels_of(self, answers: Array) -> Array:
        return np.zeros(answers.shape[-1], np.intp)

    def record_known(self, tape: Tape, h: Array, y: Array) -> Array:
        known = tape.buffer(h)  # these two calls pass over NaN
        tape(np.fmax, h, y, out=known)
        tape(np.fmin, known, y, out=known)
        return known

    def miss_counter(self, h: Array, y: Array, answers: Array, rows: Array) -> Callable[[], Any]:
        return lambda: np.fmax((h - y) ** 2, 0).sum((-2, -1), np.float64)

    def misses_at_zero(self, answers: Array, rows: Array) -> float:
        return float(np.nansum(answers[:, rows] ** 2, dtype=np.float64))


class ReconstructionHead(Head):
    """An autoencoder's head, which reconstructs the input."""

    rebuilds = is_compound = True

    @classmethod
    def width_for(cls, targets: tuple[str, ...], shape: DataShape) -> int:
        return shape.inputs

    @property
    def columns(self) -> tuple[str, ...]:
        return ()

    def answers(self, inputs: Any, columns: Mapping[str, Array]) -> Array:
        """A sample of the inputs, which only scales the score. Each batch is its own target."""
        return np.asarray(inputs[:: 1 + inputs.size // _SAMPLED_VALUES, 1:].T)

    def wanted(self, answers: Array, inputs: Any) -> Array:
        return np.asarray(inputs[:, 1:].T)

    def record_targets(self, tape: Tape, batch: Batch, out: Array) -> None:
        tape.copy(np.moveaxis(batch.inputs[..., 1:], -1, 0), out=out)

    def misses_at_zero(self, answers: Array, rows: Array) -> float:
        return len(rows) * float(answers.var(1, np.float64).sum())


class ClassificationHead(Head):
    """A classification head, which predicts one class. Two classes may share one unit."""

    @classmethod
    def width_for(cls, targets: tuple[str, ...], shape: DataShape) -> int:
        return shape.classes[targets[0]]

    def answers(self, inputs: Any, columns: Mapping[str, Array]) -> Array:
        return columns[self.targets[0]]

    def wanted(self, answers: Array, inputs: Any) -> Array:
        return self.codebook()[:, answers]

    def record_targets(self, tape: Tape, batch: Batch, out: Array) -> Array:
        batch.gather(labels := np.empty(out.shape[1:], np.intp))
        wanted = self.codebook()
        wanted += batch.smoothing * (wanted.mean(1, keepdims=True) - wanted)
        tape.steps.append(partial(wanted.astype(tape.dtype).take, labels, -1, out, "clip"))
        return labels

    def miss_counter(self, h: Array, y: Array, answers: Array, rows: Array) -> Callable[[], Any]:
        labels, axis = answers[rows], -1 if h.ndim > 2 else None
        return lambda: np.count_nonzero(self.decide(h) != labels, axis)

    def misses_at_zero(self, answers: Array, rows: Array) -> float:
        return len(rows)

    def codebook(self) -> Array:
        """The wanted outputs for each class, (width, classes)."""
        own = np.eye(self.classes, dtype=bool)[-self.width :]
        return np.where(own, 1.0, self.low)

    def decide(self, h: Array) -> Array:
        """Each row's predicted class, from outputs of (..., width, rows), for training curves."""
        if self.width == 2:  # many times as fast as `argmax` across so short an axis
            return np.asarray(h[..., 1, :] > h[..., 0, :], np.intp)
        chosen: Array = h.argmax(-2) if self.width > 1 else h[..., 0, :] > (1 + self.low) / 2
        return chosen.astype(np.intp, copy=False)

    def probabilities(self, h: Array) -> Array:
        """The class probabilities, (classes, rows).

        Outputs that are not probabilities are clipped to the range of their targets.
        """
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


class TokensHead(Head):
    """A head that chooses a token at each step. Its error is the mean over tokens, not over rows.

    The answers are (steps, rows). They count from 1, and 0 stands for padding.
    """

    is_compound = is_sequence = True

    @classmethod
    def width_for(cls, targets: tuple[str, ...], shape: DataShape) -> int:
        return shape.tokens[targets[0]]

    def answers(self, inputs: Any, columns: Mapping[str, Array]) -> Array:
        return np.ascontiguousarray(columns[self.targets[0]].T)

    def wanted(self, answers: Array, inputs: Any) -> Array:
        return np.asarray(np.arange(1, 1 + self.width)[:, None] == answers.ravel(), float)

    def compared(self, values: Array) -> Array:
        return (
            values.reshape(-1, self.width, values.shape[-1]).swapaxes(0, 1).reshape(self.width, -1)
        )

    def record_targets(self, tape: Tape, batch: Batch, out: Array) -> Array:
        assert batch.steps
        labels = np.empty(out.shape[1:], np.intp)
        by_step = np.moveaxis(batch.steps.by_row(labels), -1, 0)
        batch.gather(gathered := np.empty(by_step.shape, np.intp))
        tape.copy(gathered, out=by_step)
        tokens = np.arange(1, 1 + self.width).reshape(-1, *[1] * labels.ndim)
        tape(np.equal, tokens, labels, out=out)
        if batch.smoothing:
            tape(np.multiply, out, 1 - batch.smoothing, out=out)
            tape(np.add, out, batch.smoothing / self.width, out=out)
        return labels

    def label_weights(self, answers: Array, rows: Array, balanced: Array | None) -> Array:
        rows_a_token = len(rows) / max(1, self.misses_at_zero(answers, rows))
        return rows_a_token * (np.arange(1 + self.width) > 0)

    def miss_counter(self, h: Array, y: Array, answers: Array, rows: Array) -> Callable[[], Any]:
        def wrong_tokens() -> Any:
            chosen = np.take_along_axis(np.broadcast_to(y, h.shape), h.argmax(-2)[..., None, :], -2)
            return tokens - np.count_nonzero(chosen > 0, (-2, -1))

        tokens = self.misses_at_zero(answers, rows)
        return wrong_tokens

    def misses_at_zero(self, answers: Array, rows: Array) -> float:
        return int(np.count_nonzero(answers[:, rows]))


def head_for(targets: tuple[str, ...], shape: DataShape) -> type[Head]:
    """The head that answers these targets. Raises GraphError if none can."""
    if targets == (THE_INPUT,):
        return ReconstructionHead
    for name in targets:
        if name not in shape.classes:
            raise GraphError(f"The data has no target called “{name}”. Choose another.")
        if (shape.classes[name] or name in shape.tokens) and len(targets) > 1:
            raise GraphError(f"“{name}” holds classes, so it needs an Output of its own.")
    if shape.horizon:
        return ForecastHead
    if targets[0] in shape.tokens:
        return TokensHead
    return ClassificationHead if shape.classes[targets[0]] else RegressionHead


def head_of(graph: Graph, node_id: int, given: Shape, shape: DataShape) -> Head:
    """Resolves a wired Output. Raises GraphError if its width or loss does not suit."""
    output, source = graph.outputs[node_id], graph[graph[node_id].inputs[0]]
    targets = shape.targets_of(output)
    head, classes = head_for(targets, shape), shape.classes.get(targets[0], 0)
    names = ", ".join(f"“{name}”" for name in targets)
    wanted, width = head.width_for(targets, shape), math.prod(at_one_step(given))
    if isinstance(given, SequenceShape) != head.is_sequence:
        raise GraphError(
            f"{names} has a token at each step, so it needs a sequence. Take out any Last step, "
            "Step mean or Flatten."
            if head.is_sequence
            else f"It receives {given.description}, but {names} has one value for each row. Put "
            "Last step or Step mean before the last Dense."
        )
    if head.rebuilds and any(place.backbone for place in shape.places):
        raise GraphError("An autoencoder cannot rebuild pretrained features. Delete Pretrained.")
    if head.rebuilds and shape.sequence:
        raise GraphError("An autoencoder cannot rebuild sequences. Choose a target.")
    if head.rebuilds and (many := [p.column for p in shape.places if p.is_indexed]):
        raise GraphError(f"“{many[0]}” has too many categories to be rebuilt. Leave it out.")
    if width != wanted and (classes, width) != (2, 1):
        need = f"{classes} classes need {classes}" if classes else f"it needs {wanted:,}"
        values = "1 value" if width == 1 else f"{width} values"
        raise GraphError(
            f"It receives {values}, but to predict {names}, {need}. End the network with a Dense "
            "layer that has Automatic width."
        )
    loss = _loss(output, source.op, bool(classes) or head.is_sequence, names)
    if head.is_sequence and not isinstance(loss, losses.SoftmaxCrossEntropy):
        raise GraphError("To choose tokens, put Softmax before the Output, and use cross-entropy.")
    if shape.horizon and isinstance(loss, losses.Typed):  # few windows cannot teach a quantile
        raise GraphError(
            "A forecast cannot use a typed loss. Choose squared or absolute error. For an upper "
            "or a lower bound, use the forecast's range."
        )
    return head(
        node=node_id,
        source=source.id,
        signal=source.inputs[0] if loss.fused else source.id,
        targets=targets,
        classes=classes,
        width=width,
        low=0 if source.op.bounds[0] == 0 else -1,
        loss=loss,
        weight=output.weight,
    )


def _loss(output: Output, last: Kind, classify: bool, targets: str) -> losses.Loss:
    name, gives_probabilities = output.loss, last.cross_entropy is not None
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
        if last.bounds[0] == 0:
            raise GraphError(
                f"Hinge loss needs outputs of both signs, and {last.title} gives none below "
                "zero. Wire the last Dense straight to the Output."
            )
        return losses.Hinge()
    if last.cross_entropy is None:
        raise GraphError(
            "Cross-entropy needs probabilities. Put Softmax or Sigmoid just before the Output, "
            "or choose squared error."
        )
    return last.cross_entropy()
