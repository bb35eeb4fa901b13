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
from talweg.formulas.terms import Function, Term
from talweg.network.axes import Shape
from talweg.network.kinds.activations import TunedActivation
from talweg.values import Array

_DEGREE = 16  # for doubles


class GELU(TunedActivation):
    """A smooth ReLU: the signal times the chance that a normal value lies below it."""

    kind: Literal["gelu"] = "gelu"

    title = "GELU"
    derivative = "θ′(s) = Φ(s) + s Φ′(s)"
    formula = "θ(s) = s Φ(s), where Φ is the normal distribution function"
    bounds = (-0.17, math.inf)
    suited_initial = "he"

    def apply(self, tape: Tape, s: Array, x: Array) -> None:
        size, tail = _tail(tape, s, x)  # θ = max(s, 0) − |s| Φ(−|s|)
        tape(np.multiply, tail, size, out=tail)
        tape(np.maximum, s, 0, out=x)
        tape(np.subtract, x, tail, out=x)

    def slope(self, tape: Tape, s: Array, x: Array, out: Array) -> None:
        size, tail = _tail(tape, s, out)  # θ′ = ½ ± (½ − Φ(−|s|) + |s| φ(s))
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


def _tail(tape: Tape, s: Array, bell: Array) -> tuple[Array, Array]:
    """Records |s| and Φ(−|s|) in new buffers, and exp(−s² / 2) in `bell`."""
    size, tail, u = tape.buffer(bell), tape.buffer(bell), bell
    tape(np.abs, s, out=size)
    tape(np.add, size, 4, out=u)
    tape(np.divide, 1, u, out=u)
    *others, highest = _factor(7 if tape.dtype == np.float32 else _DEGREE)
    for position, coefficient in enumerate(reversed(others)):
        tape(np.multiply, u, tail if position else highest, out=tail)
        tape(np.add, tail, coefficient, out=tail)
    tape(np.multiply, s, s, out=bell)
    tape(np.multiply, bell, -0.5, out=bell)
    tape(np.exp, bell, out=bell)
    tape(np.multiply, tail, bell, out=tail)
    return size, tail


@cache
def _factor(degree: int) -> list[float]:
    """The polynomial's coefficients, fitted for a up to 9. Beyond that, the tail is negligible."""

    def exact(u: Array) -> Array:
        return np.array([math.erfc(a / 2**0.5) * math.exp(a * a / 2) / 2 for a in 1 / u - 4])

    fit = np.polynomial.Chebyshev.interpolate(exact, degree, [1 / 13, 1 / 4])
    return list(fit.convert(kind=np.polynomial.Polynomial).coef)


def _normal_term(s: Term) -> Term:
    """The normal distribution function Φ(s) as a term, from the same polynomial.

    ONNX Runtime has no error function for doubles.
    """
    u, (*others, highest) = 1 / (4 + terms.absolute(s)), _factor(_DEGREE)
    factor = reduce(lambda total, c: (total + c) * u, others[:0:-1], highest * u) + others[0]
    return 0.5 + terms.sign(s) * (0.5 - factor * terms.exp(s * s * -0.5))


_NORMAL = Function(
    "np.vectorize(math.erfc, 'd')({0} / -2**0.5) / 2", "torch.special.ndtr({0})", _normal_term
)
