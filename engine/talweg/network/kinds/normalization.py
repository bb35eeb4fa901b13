"""Layers that bring values to mean 0 and variance 1, then scale and shift them by learned amounts.

x = γ z + β, where z = (s − mean) / √(variance + ε). γ is `weights`, and β is `biases`. They differ
in what they average over: one row's units, or one unit's rows.
"""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import Field

from talweg.compute.tape import Tape
from talweg.errors import GraphError
from talweg.formulas import terms
from talweg.formulas.terms import Term
from talweg.network.axes import PictureShape, Shape
from talweg.network.kinds.base import Gradients, Parameter, Ports, Span, Weighted
from talweg.values import Array

EPSILON, _MOMENTUM = 1e-5, 0.1  # as in PyTorch


def _scale_and_shift(units: int) -> tuple[Parameter, ...]:
    return Parameter("biases", (units,)), Parameter("weights", (units,), start=1)


def _inverse_root(tape: Tape, variance: Array, epsilon: float = EPSILON) -> Array:
    tape(np.add, variance, epsilon, out=(factor := np.empty(variance.shape, tape.dtype)))
    tape(np.sqrt, factor, out=factor)
    tape(np.divide, 1, factor, out=factor)
    return factor


def _scaled(centered: Term, variance: Term, epsilon: float = EPSILON) -> Term:
    return centered / terms.sqrt(variance + epsilon) * Term("weights") + Term("biases")


def _mean_of_units(tape: Tape, values: Array) -> Array:
    out, count = tape.buffer(values[..., :1, :]), values.shape[-2]
    tape.product(np.full((1, count), 1 / count, tape.dtype), values, out=out)
    return out


class LayerNorm(Weighted):
    """Standardizes each row over its units, which steadies a deep network.

    Ba, Kiros and Hinton, 2016.
    """

    kind: Literal["layer_norm"] = "layer_norm"
    epsilon: float = Field(default=EPSILON, gt=0, exclude=True)  # a pretrained network has its own

    title = "Layer norm"
    formula = "x = weights ⊗ z + biases, where z = (s − mean) / √(variance + ε) over the units"
    derivative = (
        "That is (d − mean d − z mean(d ⊗ z)) / √(variance + ε), where d = weights ⊗ the gradient."
    )

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        if inputs[0] == (1,):
            raise GraphError(
                "Layer norm on one unit gives the same value for every row. Put it after a wider "
                "layer, or use Batch norm."
            )
        return inputs[0]

    def reach(self, span: Span) -> None:
        return None

    def parameters(self, given: Shape) -> tuple[Parameter, ...]:
        return _scale_and_shift(math.prod(given))

    def forward(self, tape: Tape, ports: Ports) -> None:
        s, x, own = ports.inputs[0], ports.output, ports.parameters
        tape(np.subtract, s, _mean_of_units(tape, s), out=(z := tape.buffer(x)))
        tape(np.multiply, z, z, out=x)
        factor = _inverse_root(tape, _mean_of_units(tape, x), self.epsilon)
        tape(np.multiply, z, factor, out=z)
        tape(np.multiply, z, own["weights"][..., None], out=x)
        tape(np.add, x, own["biases"][..., None], out=x)
        ports.kept += z, factor

    def backward(self, tape: Tape, ports: Ports, gradients: Gradients) -> None:
        (z, factor), g = ports.kept, gradients.output
        if own := gradients.parameters:
            tape(np.vecdot, g, z, out=own["weights"])
            tape(np.matmul, g, np.ones(g.shape[-1], tape.dtype), out=own["biases"])
        if (delta := gradients.inputs[0]) is not None:
            tape(np.multiply, g, ports.parameters["weights"][..., None], out=delta)
            tape(np.multiply, delta, z, out=(product := tape.buffer(g)))
            tape(np.multiply, z, _mean_of_units(tape, product), out=product)
            tape(np.subtract, delta, _mean_of_units(tape, delta), out=delta)
            tape(np.subtract, delta, product, out=delta)
            tape(np.multiply, delta, factor, out=delta)

    def export(self, *inputs: Term) -> Term:
        centered = inputs[0] - terms.mean(inputs[0])
        return _scaled(centered, terms.mean(centered * centered), self.epsilon)

    def torch_module(self, given: Shape, shape: Shape) -> str:
        own = "" if self.epsilon == EPSILON else f", eps={self.epsilon}"
        return f"nn.LayerNorm({math.prod(shape)}{own})"


class BatchNorm(Weighted):
    """Standardizes each unit or map over the batch, and by running averages when predicting.

    Ioffe and Szegedy, 2015. A frozen one, or a batch of one row, uses the running averages too.
    """

    kind: Literal["batch_norm"] = "batch_norm"

    title = "Batch norm"
    formula = "x = weights ⊗ (s − mean) / √(variance + ε) + biases, unit by unit"
    derivative = "For one row, that is weights ⊗ the gradient / √(running variance + ε)."
    is_linear = True
    mixes_rows = True
    layout = "shaped"

    @property
    def unsteadiness(self) -> str:
        return "" if self.frozen else "changes its running averages at every step"

    def parameters(self, given: Shape) -> tuple[Parameter, ...]:
        mean = Parameter("running_mean", (given.units,), trains=False)
        variance = Parameter("running_var", (given.units,), 1, trains=False)
        return *_scale_and_shift(given.units), mean, variance

    def forward(self, tape: Tape, ports: Ports) -> None:
        s, x = (_by_unit(each, ports.shape) for each in (ports.inputs[0], ports.output))
        own, count = ports.parameters, _counted(tape, ports, x)
        if not np.may_share_memory(s, ports.inputs[0]):
            tape.copy(ports.inputs[0], out=ports.output)  # the data's own rows lie the other way
            s = x
        mean, variance, centered = own["running_mean"], own["running_var"], tape.buffer(x)
        if learns := self._learns(ports):
            mean, variance = np.empty((2, *x.shape[:-1]), tape.dtype)
            if ports.steps:
                tape(np.vecdot, s, ports.steps.mask, out=mean)
                tape(np.divide, mean, count, out=mean)
            else:
                tape(np.matmul, s, np.full(x.shape[-1], 1 / count, tape.dtype), out=mean)
        tape(np.subtract, s, mean[..., None], out=centered)
        if ports.steps:
            tape(np.multiply, centered, ports.steps.mask, out=centered)
        if learns:
            tape(np.vecdot, centered, centered, out=variance)
            tape(np.divide, variance, count, out=variance)
        factor, gain = _inverse_root(tape, variance), np.empty(x.shape[:-1], tape.dtype)
        tape(np.multiply, factor, own["weights"], out=gain)
        tape(np.multiply, centered, gain[..., None], out=x)
        tape(np.add, x, own["biases"][..., None], out=x)
        ports.kept += centered, factor, gain, count, mean, variance

    def backward(self, tape: Tape, ports: Ports, gradients: Gradients) -> None:
        centered, factor, gain, count, *found = ports.kept
        g = _by_unit(gradients.output, ports.shape)
        total, along = np.empty((2, *gain.shape), tape.dtype)
        tape(np.matmul, g, np.ones(g.shape[-1], tape.dtype), out=total)
        tape(np.vecdot, g, centered, out=along)
        tape(np.multiply, along, factor, out=along)
        if own := gradients.parameters:
            tape.copy(total, out=own["biases"])
            tape.copy(along, out=own["weights"])
            pace = _MOMENTUM * gradients.share * (ports.mode == "training" and self._learns(ports))
            unbiased: dict[str, Array | float] = {
                "running_mean": 1,
                "running_var": _bessel(tape, count),
            }
            for (name, correction), value in zip(unbiased.items(), found, strict=True):
                tape(np.multiply, value, correction, out=own[name])
                tape(np.subtract, own[name], ports.parameters[name], out=own[name])
                tape(np.multiply, own[name], pace, out=own[name])
        if gradients.inputs[0] is None:
            return
        delta = _by_unit(gradients.inputs[0], ports.shape)
        if self._learns(ports):  # the mean and the variance depend on the input too
            tape(np.multiply, along, factor, out=along)
            tape(np.divide, along, count, out=along)
            tape(np.divide, total, count, out=total)
            tape(np.multiply, centered, along[..., None], out=delta)
            tape(np.subtract, g, delta, out=delta)
            tape(np.subtract, delta, total[..., None], out=(g := delta))
        tape(np.multiply, g, gain[..., None], out=delta)
        if ports.steps:
            tape(np.multiply, delta, ports.steps.mask, out=delta)

    def _learns(self, ports: Ports) -> bool:
        """Whether this pass uses the batch's statistics, and not the running averages."""
        return ports.mode != "predicting" and not self.frozen and ports.output.shape[-1] > 1

    def export(self, *inputs: Term) -> Term:
        if isinstance(inputs[0].shape, PictureShape):
            names = "weights", "biases", "running_mean", "running_var"
            return terms.normalize_maps(inputs[0], *map(Term, names))
        return _scaled(inputs[0] - Term("running_mean"), Term("running_var"))

    def torch_module(self, given: Shape, shape: Shape) -> str:
        return f"nn.BatchNorm{2 if isinstance(shape, PictureShape) else 1}d({shape.units})"


def _counted(tape: Tape, ports: Ports, values: Array) -> Array | float:
    """How many values each unit's statistics are taken over. Padding does not count."""
    if ports.steps is None:
        return float(values.shape[-1])
    mask = ports.steps.mask
    tape(np.vecdot, mask, mask, out=(count := np.empty(mask.shape[:-1], tape.dtype)))
    return count


def _bessel(tape: Tape, count: Array | float) -> Array | float:
    """Bessel's correction, n / (n − 1), which makes a sample's variance unbiased."""
    if not isinstance(count, np.ndarray):
        return count / max(1, count - 1)
    tape(np.subtract, count, 1, out=(factor := tape.buffer(count)))
    tape(np.maximum, factor, 1, out=factor)
    tape(np.divide, count, factor, out=factor)
    return factor


def _by_unit(values: Array, shape: Shape) -> Array:
    """The values as (..., units, count).

    A map is one unit, with a value for each of its pixels in each row.
    """
    return values.reshape(*values.shape[:-2], shape.units, -1)
