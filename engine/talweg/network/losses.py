"""Losses: the error e of one row, beside its derivative.

Outputs h, signals s and targets y are (..., width, rows). A fused loss is differentiated with
respect to the signals of the activation before it, which is both faster and stable.
"""

from typing import ClassVar, Literal

import numpy as np

from talweg.compute.tape import Tape
from talweg.formulas.calculus import derivative
from talweg.formulas.parser import parsed
from talweg.formulas.recording import Recorder
from talweg.formulas.text import text_of
from talweg.values import Array

LossName = Literal["auto", "squared", "absolute", "cross_entropy", "hinge", "formula"]
LOSS_TITLES = {
    "auto": "Automatic",
    "squared": "Squared error",
    "absolute": "Absolute error",
    "cross_entropy": "Cross-entropy",
    "hinge": "Hinge",
    "formula": "Formula",
}


class Loss:
    """The error of one row, and its derivative."""

    name: ClassVar[LossName]
    formula: str
    derivative: str
    fused: ClassVar[bool] = False

    @property
    def title(self) -> str:
        """Its name in the inspector."""
        return LOSS_TITLES[self.name]

    def coding(self, width: int, low: float) -> object:
        """A key that is equal for outputs on which the same predictions have the same loss."""
        return type(self), width, low

    def signals(self, h: Array) -> Array:
        """Signals that would give these outputs, for a fused loss."""
        return h

    def errors(self, tape: Tape, h: Array, s: Array, y: Array) -> Array:
        """Records e for each row, and returns its (..., 1, rows) buffer."""
        terms = tape.buffer(h)
        self.terms(tape, h, s, y, terms)
        return tape.over_units(np.add, terms)

    def terms(self, tape: Tape, h: Array, s: Array, y: Array, out: Array) -> None:
        """Records each output's part of e."""
        raise NotImplementedError

    def gradient(self, tape: Tape, h: Array, y: Array, out: Array) -> float:
        """Records de/dh (de/ds if fused) up to a constant factor, and returns that factor."""
        raise NotImplementedError


class Squared(Loss):
    """The sum of squared differences, with no factor ½."""

    name = "squared"
    formula = "e = Σ (h − y)²"
    derivative = "2 (h − y)"

    def terms(self, tape: Tape, h: Array, s: Array, y: Array, out: Array) -> None:
        tape(np.subtract, h, y, out=out)
        tape(np.multiply, out, out, out=out)

    def gradient(self, tape: Tape, h: Array, y: Array, out: Array) -> float:
        tape(np.subtract, h, y, out=out)
        return 2


class Absolute(Loss):
    """The sum of absolute differences."""

    name = "absolute"
    formula = "e = Σ |h − y|"
    derivative = "sign(h − y)"

    def terms(self, tape: Tape, h: Array, s: Array, y: Array, out: Array) -> None:
        tape(np.subtract, h, y, out=out)
        tape(np.abs, out, out=out)

    def gradient(self, tape: Tape, h: Array, y: Array, out: Array) -> float:
        tape(np.subtract, h, y, out=out)
        tape(np.sign, out, out=out)
        return 1


class Hinge(Loss):
    """The margin loss of a support vector machine, for targets of ±1."""

    name = "hinge"
    formula = "e = Σ max(0, 1 − y h)"
    derivative = "−y if y h < 1, else 0"

    def terms(self, tape: Tape, h: Array, s: Array, y: Array, out: Array) -> None:
        tape(np.multiply, h, y, out=out)
        tape(np.subtract, 1, out, out=out)
        tape(np.maximum, out, 0, out=out)

    def gradient(self, tape: Tape, h: Array, y: Array, out: Array) -> float:
        tape(np.multiply, h, y, out=out)
        tape(np.less, out, 1, out=out)
        tape(np.multiply, out, y, out=out)
        return -1


class Typed(Loss):
    """The sum, over the outputs, of the user's own formula in h and y."""

    name = "formula"

    def __init__(self, text: str) -> None:
        self._text, self.term = text, parsed(text, "hy")
        self._slope = derivative(self.term, "h")
        self.formula, self.derivative = f"e = Σ ({text})", text_of(self._slope)

    def __reduce__(self) -> tuple[object, ...]:
        """joblib copies a plan to other processes, and a term's functions cannot be copied."""
        return Typed, (self._text,)

    def coding(self, width: int, low: float) -> object:
        return text_of(self.term), width, low

    def is_unbounded(self) -> bool:
        """Whether it keeps falling as h moves far from y, as when an abs is forgotten."""
        h = np.array([[-1e3, -1e2, -10, 0.5, 10, 1e2, 1e3]])
        tape, errors = Tape(np.float64), np.empty(h.shape)
        self.terms(tape, h, h, np.full(h.shape, 0.5), errors)
        with np.errstate(all="ignore"):
            tape.play()
        return any(side[0] < side[1] - 1 < side[2] - 2 for side in (errors[0], errors[0, ::-1]))

    def best_constant_error(self, y: Array) -> float:
        """Estimates the least mean loss that a constant prediction reaches.

        `y` is (width, rows).
        """
        y = y[:, :: 1 + y.size // 20_000]
        ends = np.linspace(y.min(1), y.max(1), 21)
        h = np.vstack([ends, np.quantile(y, np.linspace(0, 1, 21), 1)])[..., None]
        tape, errors = Tape(np.float64), np.empty((len(h), *y.shape))
        self.terms(tape, h, h, y, errors)
        with np.errstate(all="ignore"):
            tape.play()
            return float(np.nan_to_num(errors.mean(2), nan=np.inf).min(0).sum())

    def terms(self, tape: Tape, h: Array, s: Array, y: Array, out: Array) -> None:
        Recorder(out, {"h": h, "y": y}).record(tape, self.term, out)

    def gradient(self, tape: Tape, h: Array, y: Array, out: Array) -> float:
        Recorder(out, {"h": h, "y": y}).record(tape, self._slope, out)
        return 1


class CrossEntropy(Loss):
    """A cross-entropy loss, which is fused with the activation before it."""

    name = "cross_entropy"
    derivative = "h − y"
    fused = True

    def gradient(self, tape: Tape, h: Array, y: Array, out: Array) -> float:
        tape(np.subtract, h, y, out=out)
        return 1


class SoftmaxCrossEntropy(CrossEntropy):
    """Cross-entropy over one of several classes."""

    formula = "e = −Σ y ln h"

    def coding(self, width: int, low: float) -> object:
        return SigmoidCrossEntropy().coding(1, low) if width == 2 else super().coding(width, low)

    def signals(self, h: Array) -> Array:
        return np.asarray(np.log(h.clip(1e-300)))

    def errors(self, tape: Tape, h: Array, s: Array, y: Array) -> Array:
        # The largest output is 1 / Σ exp(s − max s), at least 1 / width, so its log is safe.
        below_top = tape.buffer(s)
        tape(np.subtract, tape.over_units(np.maximum, s), s, out=below_top)
        tape(np.multiply, below_top, y, out=below_top)
        errors, top = tape.over_units(np.add, below_top), tape.over_units(np.maximum, h)
        tape(np.log, top, out=top)
        tape(np.subtract, errors, top, out=errors)
        return errors


class SigmoidCrossEntropy(CrossEntropy):
    """Cross-entropy for each output on its own."""

    formula = "e = −Σ [y ln h + (1 − y) ln(1 − h)]"

    def signals(self, h: Array) -> Array:
        return np.asarray(np.log(h.clip(1e-300)) - np.log((1 - h).clip(1e-16)))

    def terms(self, tape: Tape, h: Array, s: Array, y: Array, out: Array) -> None:
        # max(s, 0) − y s + ln(1 + exp(−|s|)) never overflows.
        part = tape.buffer(out)
        tape(np.maximum, s, 0, out=out)
        tape(np.multiply, s, y, out=part)
        tape(np.subtract, out, part, out=out)
        tape(np.copysign, s, -1, out=part)
        tape(np.exp, part, out=part)
        tape(np.log1p, part, out=part)
        tape(np.add, out, part, out=out)
