"""The sigmoid-weighted linear unit, or swish (Elfwing, Uchibe and Doya, 2018)."""

import math
from typing import Literal

import numpy as np

from talweg.compute.tape import Tape
from talweg.formulas.terms import Term
from talweg.network.axes import Shape
from talweg.network.kinds.activations import Sigmoid, TunedActivation
from talweg.values import Array


class SiLU(TunedActivation):
    """A smooth ReLU: the signal times its own sigmoid."""

    kind: Literal["silu"] = "silu"

    title = "SiLU"
    formula = "θ(s) = s / (1 + exp(−s))"
    bounds = (-0.2785, math.inf)
    suited_initial = "he"

    def apply(self, tape: Tape, s: Array, x: Array) -> None:
        tape(np.negative, s, out=x)
        tape(np.exp, x, out=x)  # an overflow gives s / inf = 0, which is right
        tape(np.add, x, 1, out=x)
        tape(np.divide, s, x, out=x)

    def slope(self, tape: Tape, s: Array, x: Array, out: Array) -> None:
        sigmoid = tape.buffer(out)  # θ′ = σ + x (1 − σ)
        Sigmoid().apply(tape, s, sigmoid)
        tape(np.subtract, 1, sigmoid, out=out)
        tape(np.multiply, out, x, out=out)
        tape(np.add, out, sigmoid, out=out)

    def term(self, s: Term) -> Term:
        return s * Sigmoid().term(s)

    def torch_module(self, given: Shape, shape: Shape) -> str:
        return "nn.SiLU()"
