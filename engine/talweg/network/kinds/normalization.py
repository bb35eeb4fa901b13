"""Layers that bring values to mean 0 and variance 1, then scale and shift them by learned amounts.

They differ in what they average over: one row's units, or one unit's rows.
"""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np

from talweg.errors import GraphError
from talweg.network.kinds import terms
from talweg.network.kinds.base import Gradients, Parameter, Ports, Shape, Weighted
from talweg.network.kinds.terms import Term
from talweg.runtime.tape import Tape
from talweg.values import Array

_EPSILON, _MOMENTUM = 1e-5, 0.1  # as in PyTorch
_UNITS, _ROWS = -2, -1  # axes


class Normalization(Weighted):
    """x = γ z + β, where z = (s − mean) / √(variance + ε). γ is `weights`, and β is `biases`."""

    def parameters(self, given: Shape) -> tuple[Parameter, ...]:
        units = (math.prod(given),)
        return Parameter("biases", units), Parameter("weights", units, start=1)

    def axis(self, ports: Ports) -> int | None:
        """What it averages over, or None where it uses running statistics."""
        raise NotImplementedError

    def forward(self, tape: Tape, ports: Ports) -> None:
        s, x, axis = ports.inputs[0], ports.output, self.axis(ports)
        own = {name: values[..., None] for name, values in ports.parameters.items()}
        mean = _mean(tape, s, axis) if axis else own["running_mean"]
        tape(np.subtract, s, mean, out=(z := tape.buffer(x)))
        if axis:
            tape(np.multiply, z, z, out=x)
        variance = _mean(tape, x, axis) if axis else own["running_var"]
        tape(np.add, variance, _EPSILON, out=(factor := tape.buffer(variance)))
        tape(np.sqrt, factor, out=factor)
        tape(np.divide, 1, factor, out=factor)
        tape(np.multiply, z, factor, out=z)
        tape(np.multiply, z, own["weights"], out=x)
        tape(np.add, x, own["biases"], out=x)
        ports.kept += z, factor, mean, variance

    def backward(self, tape: Tape, ports: Ports, gradients: Gradients) -> None:
        (z, factor, *_), g, axis = ports.kept, gradients.output, self.axis(ports)
        product, ones = tape.buffer(g), np.ones(g.shape[-1], tape.dtype)
        if own := gradients.parameters:
            tape(np.multiply, g, z, out=product)
            tape(np.matmul, product, ones, out=own["weights"])
            tape(np.matmul, g, ones, out=own["biases"])
        if (delta := gradients.inputs[0]) is None:
            return
        tape(np.multiply, g, ports.parameters["weights"][..., None], out=delta)
        if axis:  # the mean and the variance depend on the input too
            tape(np.multiply, delta, z, out=product)
            tape(np.multiply, z, _mean(tape, product, axis), out=product)
            tape(np.subtract, delta, _mean(tape, delta, axis), out=delta)
            tape(np.subtract, delta, product, out=delta)
        tape(np.multiply, delta, factor, out=delta)

    def scaled(self, centered: Term, variance: Term) -> Term:
        """The exported output, from values that are centered already."""
        return centered / terms.sqrt(variance + _EPSILON) * Term("weights") + Term("biases")


def _mean(tape: Tape, values: Array, axis: int) -> Array:
    """Records the mean along an axis in a new buffer, where that axis has length 1."""
    out, count = tape.buffer(values.take([0], axis)), values.shape[axis]
    shares = np.full((count, 1), 1 / count, tape.dtype)
    tape.product(*((values, shares) if axis == _ROWS else (shares.T, values)), out=out)
    return out


class LayerNorm(Normalization):
    """Standardizes each row over its units, which steadies a deep network.

    Ba, Kiros and Hinton, 2016.
    """

    kind: Literal["layer_norm"] = "layer_norm"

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

    def axis(self, ports: Ports) -> int | None:
        return _UNITS

    def export(self, *inputs: Term) -> Term:
        centered = inputs[0] - terms.mean(inputs[0])
        return self.scaled(centered, terms.mean(centered * centered))

    def torch_module(self, fan_in: int, width: int) -> str:
        return f"nn.LayerNorm({width})"


class BatchNorm(Normalization):
    """Standardizes each unit over the batch, and by running averages when predicting.

    Ioffe and Szegedy, 2015. A frozen one, or a batch of one row, uses the running averages too.
    """

    kind: Literal["batch_norm"] = "batch_norm"

    title = "Batch norm"
    formula = "x = weights ⊗ (s − mean) / √(variance + ε) + biases, unit by unit"
    derivative = "For one row, that is weights ⊗ the gradient / √(running variance + ε)."
    is_linear = True

    @property
    def unsteadiness(self) -> str:
        return "" if self.frozen else "changes its running averages at every step"

    def parameters(self, given: Shape) -> tuple[Parameter, ...]:
        units = (math.prod(given),)
        mean = Parameter("running_mean", units, trains=False)
        return *super().parameters(given), mean, Parameter("running_var", units, 1, trains=False)

    def axis(self, ports: Ports) -> int | None:
        learns = ports.mode != "predicting" and not self.frozen
        return _ROWS if learns and ports.output.shape[-1] > 1 else None

    def backward(self, tape: Tape, ports: Ports, gradients: Gradients) -> None:
        super().backward(tape, ports, gradients)
        if not gradients.parameters:
            return
        rows, learns = ports.output.shape[-1], ports.mode == "training" and self.axis(ports)
        unbiased = {"running_mean": 1, "running_var": rows / max(1, rows - 1)}
        for (name, factor), found in zip(unbiased.items(), ports.kept[2:], strict=True):
            change = gradients.parameters[name]
            tape(np.multiply, found[..., 0], factor, out=change)
            tape(np.subtract, change, ports.parameters[name], out=change)
            tape(np.multiply, change, _MOMENTUM * gradients.share if learns else 0, out=change)

    def export(self, *inputs: Term) -> Term:
        return self.scaled(inputs[0] - Term("running_mean"), Term("running_var"))

    def torch_module(self, fan_in: int, width: int) -> str:
        return f"nn.BatchNorm1d({width})"
