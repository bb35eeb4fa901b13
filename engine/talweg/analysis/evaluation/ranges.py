"""A range around each predicted amount, by conformal prediction (Lei and others, 2018)."""

import math
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from talweg.errors import SettingsError
from talweg.training.predictor import Prediction
from talweg.values import Array, Value

_ROWS_A_KNOT, _MOST_KNOTS = 60, 8
_MOST_KEPT = 500  # misses


class ConformalIntervals(Value):
    """How far a model missed rows that it had not learned from."""

    knots: tuple[float, ...] = Field(min_length=1)  # predictions, rising
    spreads: tuple[float, ...]  # the usual miss at each
    misses: tuple[float, ...] = Field(min_length=1)  # in those spreads, rising, at even ranks
    rows: int = Field(ge=1)
    held: float | None = None  # the share of the test rows within the 90% range, if clearly fewer

    @model_validator(mode="after")
    def _paired(self) -> Self:
        if len(self.knots) != len(self.spreads):
            raise ValueError("The knots of a range and their spreads differ in number")
        return self

    @classmethod
    def of(cls, said: Array, truth: Array) -> Self:
        """Fits the intervals to the predictions for held-out rows and their true values."""
        order, sizes = np.argsort(said, kind="stable"), np.abs(truth - said)
        bins = np.array_split(order, min(max(len(said) // _ROWS_A_KNOT, 1), _MOST_KNOTS))
        knots, spreads = (np.array([x[own].mean() for own in bins]) for x in (said, sizes))
        spreads = spreads.clip(0.05 * sizes.mean() or 1e-300)
        if knots[-1] > knots[0] and spreads[-1] > spreads[0]:  # the widening goes on past the end
            slope, far = (spreads[-1] - spreads[0]) / (knots[-1] - knots[0]), 4 * np.ptp(said)
            knots, spreads = (
                np.r_[knots, knots[-1] + far],
                np.r_[spreads, spreads[-1] + slope * far],
            )
        misses = np.sort(sizes / np.interp(said, knots, spreads))
        count = min(len(misses), _MOST_KEPT)
        kept = misses[-(-np.arange(1, count + 1) * len(misses) // count) - 1]
        return cls(
            knots=knots.tolist(),
            spreads=spreads.tolist(),
            misses=tuple(float(f"{x:.5g}") for x in kept),
            rows=len(said),
        )

    def tested(self, answer: Prediction, truth: Array) -> Self:
        """A copy with `held` set, if the 90% interval covers clearly too few of the test rows."""
        if self.rows < 10:
            return self
        lower, upper = self.around(answer, 0.9)
        share = float(np.mean((lower <= truth) & (truth <= upper)))
        by_chance = 0.9 * math.sqrt(1 / len(truth) + 1 / self.rows)  # three standard errors
        return self.replace(held=share) if share < 0.9 - max(0.05, by_chance) else self

    def around(self, answer: Prediction, level: float) -> tuple[Array, Array]:
        """The lower and upper ends of each prediction's interval, with a coverage of `level`."""
        if not 0 < level < 1:
            raise SettingsError(
                f"An interval is a share between 0 and 1, such as 0.9, not {level:g}."
            )
        if (rank := math.ceil(level * (self.rows + 1) - 1e-9)) > self.rows:
            raise SettingsError(
                f"With {self.rows:,} held-out rows, a range can cover at most "
                f"{math.floor(1000 * self.rows / (self.rows + 1)) / 1000:g}."
            )
        miss = self.misses[-(-rank * len(self.misses) // self.rows) - 1]
        half, code = miss * np.interp(answer.values, self.knots, self.spreads), answer.code
        lower, upper = (np.clip(answer.values + x, code.floor, code.ceiling) for x in (-half, half))
        return lower, upper
