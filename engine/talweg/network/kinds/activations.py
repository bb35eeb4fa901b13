"""Activations: each is one term θ(s), from which its slope, its text and its exports follow."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from talweg.compute.tape import Tape
from talweg.errors import GraphError
from talweg.formulas import terms
from talweg.formulas.calculus import derivative
from talweg.formulas.recording import Recorder
from talweg.formulas.terms import Term, Value
from talweg.formulas.text import text_of
from talweg.network.axes import Shape
from talweg.network.kinds.base import Gradients, Kind, Layout, Ports, Rule, Slope
from talweg.network.losses import SigmoidCrossEntropy, SoftmaxCrossEntropy
from talweg.values import Array

_S = Term("s")


class Activation(Kind):
    """x = θ(s), unit by unit."""

    section = "Activations"
    layout: ClassVar[Layout] = "any"
    suited_initial = "lecun"
    is_activation = True

    def term(self, s: Term) -> Term:
        """The formula θ(s) as a term. Any other name in it is one of the `letters`."""
        raise NotImplementedError

    @property
    def letters(self) -> Mapping[str, float]:
        """Its learned parameters, if it has any, with their initial values."""
        return {}

    @property
    def formula(self) -> str:  # type: ignore[override]
        return f"θ(s) = {text_of(self.term(_S))}"

    @property
    def derivative(self) -> str:  # type: ignore[override]
        return f"θ′(s) = {text_of(derivative(self.term(_S), 's'))}"

    def forward_rule(self, count: int) -> Rule:
        return Rule("{theta}({0})")

    def backward_rule(self, index: int, count: int) -> Rule:
        return Rule("{slope} ⊗ {gradient}", with_numbers=True)

    def export(self, *inputs: Term) -> Term:
        return self.term(inputs[0])

    def forward(self, tape: Tape, ports: Ports) -> None:
        letters = {name: value[..., None] for name, value in ports.parameters.items()}
        ports.kept.append(recorder := Recorder(ports.output, {"s": ports.inputs[0], **letters}))
        recorder.record(tape, self.term(_S), ports.output)

    def backward(self, tape: Tape, ports: Ports, gradients: Gradients) -> None:
        (recorder,), term = ports.kept, self.term(_S)
        for name, total in gradients.parameters.items():
            slopes, parts = recorder.record(tape, derivative(term, name)), tape.buffer(ports.output)
            tape(np.multiply, slopes, gradients.output, out=parts)
            tape.steps.append(partial(np.add.reduce, parts, (-2, -1), None, total[..., None], True))
        if (delta := gradients.inputs[0]) is not None:
            slopes = recorder.record(tape, derivative(term, "s"))
            tape(np.multiply, slopes, gradients.output, out=delta)

    def local_slopes(
        self, tape: Tape, inputs: Sequence[Array], output: Array
    ) -> list[Slope] | None:
        if self.letters:
            return None
        return [Recorder(output, {"s": inputs[0]}).record(tape, derivative(self.term(_S), "s"))]

    def curve(self, signals: Array, letters: Mapping[str, Array] | None = None) -> Array:
        """The value θ(s) at each signal.

        Learned parameters have their initial values, unless `letters` gives them.
        """
        return self._evaluated(self.term(_S), signals, letters)

    def slopes(self, signals: Array, letters: Mapping[str, Array] | None = None) -> Array:
        """The derivative θ′(s) at each signal. It takes the same arguments as `curve`."""
        return self._evaluated(derivative(self.term(_S), "s"), signals, letters)

    def _evaluated(self, term: Value, signals: Array, letters: Mapping[str, Array] | None) -> Array:
        given = {name: np.array(start) for name, start in self.letters.items()} | {
            **(letters or {})
        }
        tape, values = Tape(np.float64), np.empty(signals.shape)
        with np.errstate(all="ignore"):
            Recorder(values, {"s": signals, **given}).record(tape, term, values)
            tape.play()
        return values


class TunedActivation(Activation):
    """One that many networks use, with its calls written by hand: they are fewer, and in place."""

    def apply(self, tape: Tape, s: Array, x: Array) -> None:
        """Records x = θ(s), for buffers of one shape."""
        raise NotImplementedError

    def slope(self, tape: Tape, s: Array, x: Array, out: Array) -> None:
        """Records θ′(s), given also x = θ(s)."""
        raise NotImplementedError

    def forward(self, tape: Tape, ports: Ports) -> None:
        self.apply(tape, ports.inputs[0], ports.output)

    def backward(self, tape: Tape, ports: Ports, gradients: Gradients) -> None:
        if (delta := gradients.inputs[0]) is not None:
            self.slope(tape, ports.inputs[0], ports.output, delta)
            tape(np.multiply, delta, gradients.output, out=delta)

    def local_slopes(
        self, tape: Tape, inputs: Sequence[Array], output: Array
    ) -> list[Slope] | None:
        if self.mixes_units:
            return None
        self.slope(tape, inputs[0], output, slopes := tape.buffer(output))
        return [slopes]

    def curve(self, signals: Array, letters: Mapping[str, Array] | None = None) -> Array:
        return _played(lambda tape, out: self.apply(tape, signals, out), signals)

    def slopes(self, signals: Array, letters: Mapping[str, Array] | None = None) -> Array:
        return _played(
            lambda tape, out: self.slope(tape, signals, self.curve(signals), out), signals
        )


def _played(record: Callable[[Tape, Array], None], like: Array) -> Array:
    record(tape := Tape(np.float64), values := np.empty(like.shape))
    with np.errstate(all="ignore"):
        tape.play()
    return values


class Tanh(TunedActivation):
    """A smooth step from −1 to 1."""

    kind: Literal["tanh"] = "tanh"

    title = "tanh"
    formula = "θ(s) = tanh s"
    bounds = (-1, 1)
    suited_initial = "glorot"

    def apply(self, tape: Tape, s: Array, x: Array) -> None:
        tape(np.tanh, s, out=x)

    def slope(self, tape: Tape, s: Array, x: Array, out: Array) -> None:
        tape(np.multiply, x, x, out=out)
        tape(np.subtract, 1, out, out=out)

    def term(self, s: Term) -> Term:
        return terms.tanh(s)

    def torch_module(self, given: Shape, shape: Shape) -> str:
        return "nn.Tanh()"


class ReLU(TunedActivation):
    """Passes positive signals and blocks negative ones."""

    kind: Literal["relu"] = "relu"

    title = "ReLU"
    formula = "θ(s) = max(0, s)"
    derivative = "θ′(s) = 1 if s > 0, else 0"
    bounds = (0, math.inf)
    suited_initial = "he"

    def apply(self, tape: Tape, s: Array, x: Array) -> None:
        tape(np.maximum, s, 0, out=x)

    def slope(self, tape: Tape, s: Array, x: Array, out: Array) -> None:
        if x.size < 2048:  # slower for each value, but quicker to start
            tape(np.sign, x, out=out)
        else:
            tape(np.greater, x, 0, out=out)

    def term(self, s: Term) -> Term:
        return terms.maximum(s, 0)

    def torch_module(self, given: Shape, shape: Shape) -> str:
        return "nn.ReLU()"


class Sigmoid(TunedActivation):
    """A smooth step from 0 to 1, which can stand for a probability."""

    kind: Literal["sigmoid"] = "sigmoid"

    title = "Sigmoid"
    formula = "θ(s) = 1 / (1 + exp(−s))"
    bounds = (0, 1)
    suited_initial = "glorot"
    cross_entropy = SigmoidCrossEntropy

    def apply(self, tape: Tape, s: Array, x: Array) -> None:
        tape(np.negative, s, out=x)
        tape(np.exp, x, out=x)  # an overflow gives 1 / inf = 0, which is right
        tape(np.add, x, 1, out=x)
        tape(np.divide, 1, x, out=x)

    def slope(self, tape: Tape, s: Array, x: Array, out: Array) -> None:
        tape(np.subtract, 1, x, out=out)
        tape(np.multiply, out, x, out=out)

    def term(self, s: Term) -> Term:
        return 1 / (1 + terms.exp(-s))

    def torch_module(self, given: Shape, shape: Shape) -> str:
        return "nn.Sigmoid()"


class Softmax(TunedActivation):
    """Turns a layer's signals into probabilities that add up to 1."""

    kind: Literal["softmax"] = "softmax"

    title = "Softmax"
    formula = "θ(s)ᵢ = exp(sᵢ) / Σⱼ exp(sⱼ)"
    derivative = ""
    layout = "flat"
    bounds = (0, 1)
    mixes_units = True
    cross_entropy = SoftmaxCrossEntropy

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        if inputs[0] == (1,):
            raise GraphError(
                "Softmax on one unit always gives 1. Use Sigmoid for two classes, or no activation "
                "for a number."
            )
        return inputs[0]

    def apply(self, tape: Tape, s: Array, x: Array) -> None:
        tape(np.subtract, s, tape.over_units(np.maximum, s), out=x)
        tape(np.exp, x, out=x)
        tape(np.divide, x, tape.over_units(np.add, x), out=x)

    def backward(self, tape: Tape, ports: Ports, gradients: Gradients) -> None:
        if (delta := gradients.inputs[0]) is not None:  # x (g − Σ x g)
            tape(np.multiply, ports.output, gradients.output, out=delta)
            tape(np.subtract, gradients.output, tape.over_units(np.add, delta), out=delta)
            tape(np.multiply, delta, ports.output, out=delta)

    def backward_rule(self, index: int, count: int) -> Rule:
        return Rule("{output} ⊗ ({gradient} − {output_row} {gradient})")

    def slope(self, tape: Tape, s: Array, x: Array, out: Array) -> None:
        """Records the derivative of each unit's probability with respect to its own signal."""
        Sigmoid().slope(tape, s, x, out)

    def curve(self, signals: Array, letters: Mapping[str, Array] | None = None) -> Array:
        """One unit's probability, beside a second unit whose signal is 0."""
        first: Array = super().curve(np.stack([signals, np.zeros_like(signals)]))[0]
        return first

    def term(self, s: Term) -> Term:
        return terms.softmax(s)


class LeakyReLU(TunedActivation):
    """A ReLU that lets a little through below zero, so that it cannot die."""

    kind: Literal["leaky_relu"] = "leaky_relu"
    leak: float = Field(
        default=0.1, ge=0, le=1, title="Leak", description="The slope for negative signals."
    )

    title = "Leaky ReLU"
    formula = "θ(s) = max(leak · s, s)"
    derivative = "θ′(s) = 1 if s > 0, else leak"
    suited_initial = "he"

    def apply(self, tape: Tape, s: Array, x: Array) -> None:
        tape(np.multiply, s, self.leak, out=x)
        tape(np.maximum, s, x, out=x)

    def slope(self, tape: Tape, s: Array, x: Array, out: Array) -> None:
        tape(np.greater, s, 0, out=out)
        tape(np.maximum, out, self.leak, out=out)

    def term(self, s: Term) -> Term:
        return terms.maximum(s, self.leak * s)

    def torch_module(self, given: Shape, shape: Shape) -> str:
        return f"nn.LeakyReLU({self.leak})"


class ELU(TunedActivation):
    """A smooth ReLU that levels off at −1."""

    kind: Literal["elu"] = "elu"

    title = "ELU"
    formula = "θ(s) = s if s > 0, else exp(s) − 1"
    bounds = (-1, math.inf)
    suited_initial = "he"

    def apply(self, tape: Tape, s: Array, x: Array) -> None:
        tape(np.minimum, s, 0, out=x)
        tape(np.expm1, x, out=x)
        tape(np.maximum, s, x, out=x)

    def slope(self, tape: Tape, s: Array, x: Array, out: Array) -> None:
        tape(np.minimum, x, 0, out=out)
        tape(np.add, out, 1, out=out)

    def term(self, s: Term) -> Term:
        return terms.maximum(s, terms.exp(terms.minimum(s, 0)) - 1)

    def torch_module(self, given: Shape, shape: Shape) -> str:
        return "nn.ELU()"


class Gaussian(Activation):
    """A bump that answers only to signals near zero."""

    kind: Literal["gaussian"] = "gaussian"

    title = "Gaussian"
    bounds = (0, 1)

    def term(self, s: Term) -> Term:
        return terms.exp(-terms.power(s, 2))


class Sine(Activation):
    """A wave, which suits targets that repeat."""

    kind: Literal["sine"] = "sine"

    title = "Sine"
    bounds = (-1, 1)

    def term(self, s: Term) -> Term:
        return terms.sin(s)


class Linear(Activation):
    """Passes the signal on unchanged."""

    kind: Literal["linear"] = "linear"

    title = "Linear"
    is_linear = True

    def term(self, s: Term) -> Term:
        return s


class HardThreshold(Activation):
    """Flat on both sides of its jump, so that no gradient passes."""

    passes_gradient = False


class Sign(HardThreshold):
    """The perceptron's hard decision: −1 or +1. It passes no gradient."""

    kind: Literal["sign"] = "sign"

    title = "Sign"
    formula = "θ(s) = +1 if s > 0, else −1"
    bounds = (-1, 1)

    def term(self, s: Term) -> Term:
        return 2 * Step().term(s) - 1


class Step(HardThreshold):
    """A hard decision: 0 or 1. It passes no gradient."""

    kind: Literal["step"] = "step"

    title = "Step"
    formula = "θ(s) = 1 if s > 0, else 0"
    bounds = (0, 1)

    def term(self, s: Term) -> Term:
        return terms.maximum(terms.sign(s), 0)
