"""The Gaussian error linear unit (Hendrycks and Gimpel, 2016), in its exact form.

NumPy has no error function. The normal distribution's tail beyond a ≥ 0 is exp(−a² / 2) times a
smooth factor, which a polynomial in 1 / (4 + a) matches to the precision in use.
"""

import math
from functools import cache, reduce
from typing import Literal

import numpy as np

from talweg.compute.tape import Tape
from talweg.formulas import terms
from talweg.formulas.helpers import normal_cdf, tail_factor
from talweg.formulas.terms import Function, Term
from talweg.network.axes import Shape
from talweg.network.kinds.activations import TunedActivation
from talweg.values import Array

_DEGREE = 16  # for doubles
_SQUARINGS = 4
_CACHED_VALUES = 60_000  # so few stay in the processor's cache through all the calls


class GELU(TunedActivation):
    """A smooth ReLU: the signal times the chance that a normal value lies below it."""

    kind: Literal["gelu"] = "gelu"

    title = "GELU"
    derivative = "θ′(s) = Φ(s) + s Φ′(s)"
    formula = "θ(s) = s Φ(s), where Φ is the normal distribution function"
    bounds = (-0.17, math.inf)
    suited_initial = "he"

    def apply(self, tape: Tape, s: Array, x: Array) -> None:
        s = np.broadcast_to(s, x.shape)  # the networks of a stack share the data's own rows
        step = max(1, _CACHED_VALUES * len(x) // x.size) if x.ndim == 2 else len(x)
        spare = tape.buffer(x[:step]), tape.buffer(x[:step])
        for start in range(0, len(x), step):  # θ = max(s, 0) − |s| Φ(−|s|)
            own, out = s[start : start + step], x[start : start + step]
            size, tail = (each[: len(out)] for each in spare)
            if tape.dtype == np.float32:
                tape(np.abs, own, out=size)
                _record_polynomial(tape, _root_of_tail(), size, tail)
                for _ in range(_SQUARINGS):
                    tape(np.square, tail, out=tail)
                tape(np.divide, size, tail, out=tail)
            else:
                _record_tail(tape, own, size, tail, out)
                tape(np.multiply, tail, size, out=tail)
            tape(np.maximum, own, 0, out=out)
            tape(np.subtract, out, tail, out=out)

    def slope(self, tape: Tape, s: Array, x: Array, out: Array) -> None:
        size, tail = tape.buffer(out), tape.buffer(out)
        _record_tail(tape, s, size, tail, out)  # θ′ = ½ ± (½ − Φ(−|s|) + |s| φ(s))
        tape(np.multiply, out, size, out=out)
        tape(np.multiply, out, 1 / math.sqrt(2 * math.pi), out=out)
        tape(np.subtract, out, tail, out=out)
        tape(np.add, out, 0.5, out=out)
        tape(np.copysign, out, s, out=out)
        tape(np.add, out, 0.5, out=out)

    def term(self, s: Term) -> Term:
        return s * _NORMAL(s)

    def torch_module(self, given: Shape, shape: Shape) -> str:
        return "nn.GELU()"


def _record_polynomial(tape: Tape, coefficients: list[float], x: Array, out: Array) -> None:
    *others, highest = coefficients
    for position, coefficient in enumerate(reversed(others)):
        tape(np.multiply, x, out if position else highest, out=out)
        tape(np.add, out, coefficient, out=out)


@cache
def _root_of_tail() -> list[float]:
    """A polynomial whose 16th power is 1 / Φ(−a), as in Abramowitz and Stegun's 7.1.28.

    It needs no exponential, which makes a pretrained network's pass a twentieth faster.
    """
    a = np.linspace(0, 6, 500)
    tail = normal_cdf(-a, _DEGREE)
    root = tail ** (-1 / 2**_SQUARINGS)
    return list(np.polynomial.polynomial.polyfit(a, root, 6, w=(0.1 + a) * tail / root))


def _record_tail(tape: Tape, s: Array, size: Array, tail: Array, bell: Array) -> None:
    """Records |s| in `size`, Φ(−|s|) in `tail`, and exp(−s² / 2) in `bell`."""
    u = bell
    tape(np.abs, s, out=size)
    tape(np.add, size, 4, out=u)
    tape(np.divide, 1, u, out=u)
    _record_polynomial(tape, tail_factor(7 if tape.dtype == np.float32 else _DEGREE), u, tail)
    tape(np.multiply, s, s, out=bell)
    tape(np.multiply, bell, -0.5, out=bell)
    tape(np.exp, bell, out=bell)
    tape(np.multiply, tail, bell, out=tail)


def _normal_term(s: Term) -> Term:
    """The normal distribution function Φ(s) as a term, from the same polynomial.

    ONNX Runtime has no error function for doubles.
    """
    u, (*others, highest) = 1 / (4 + terms.absolute(s)), tail_factor(_DEGREE)
    factor = reduce(lambda total, c: (total + c) * u, others[:0:-1], highest * u) + others[0]
    return 0.5 + terms.sign(s) * (0.5 - factor * terms.exp(s * s * -0.5))


_NORMAL = Function(f"normal_cdf({{0}}, {_DEGREE})", "torch.special.ndtr({0})", _normal_term)
