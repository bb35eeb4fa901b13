"""The error over any number of rows, and its gradient, a chunk of rows at a time.

Both classes read the given weights in place, and belong to one thread. Callers silence NumPy's
overflow warnings, since they judge divergence from the results.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from talweg.cores import OneBlasThread, Step
from talweg.network import Plan
from talweg.network.tape import Tape
from talweg.pulse import Cancelled, Pulse, unwatched
from talweg.training.examples import Examples
from talweg.training.program import Program, chunk_rows
from talweg.values import Array


class _Measuring(NamedTuple):
    program: Program
    load: Callable[[Array], None]
    errors: list[Array]


class Evaluator:
    """E, the mean of e with dropout off, and the score of the first Output."""

    def __init__(
        self, plan: Plan, weights: Array, examples: Examples, pulse: Pulse = unwatched
    ) -> None:
        self._heads, self._count, self._pulse = plan.heads, len(examples), pulse
        self._chunks: list[tuple[_Measuring, Array, Array]] = []
        size = chunk_rows(plan)
        by_size: dict[int, _Measuring] = {}
        for start in range(0, len(examples), size):
            rows = examples.rows[start : start + size]
            if len(rows) not in by_size:
                program = Program(plan, weights, len(rows))
                load = program.loader(examples)
                by_size[len(rows)] = _Measuring(
                    program, load, program.record_errors(program.forward)
                )
                load(rows)
            self._chunks.append((by_size[len(rows)], rows, examples.answers[0][..., rows]))
        self._stays_loaded = len(by_size) == len(self._chunks)
        self._out_of = float(len(examples))  # the rows, or for R² their sum of squares
        if len(examples) and not plan.heads[0].classes:
            self._out_of *= examples.answers[0][:, examples.rows].var(1, np.float64).sum()

    def measure(self, *, score: bool = True) -> tuple[float, float]:
        """E, and the accuracy or R². Either is NaN where it has no meaning."""
        total = missed = 0.0
        first = self._heads[0]
        for (program, load, errors), rows, answers in self._chunks:
            if not self._stays_loaded:
                self._pulse()
                load(rows)
            program.forward.play()
            for head, error in zip(self._heads, errors, strict=True):
                total += head.weight * float(np.add.reduce(error, None, np.float64))
            if score and first.classes:
                missed += np.count_nonzero(first.decide(program.values[first.source]) != answers)
            elif score:
                residuals = program.values[first.source] - answers
                missed += float(np.vdot(residuals, residuals))
        return (
            total / self._count if self._count else np.nan,
            1 - missed / self._out_of if score and self._out_of else np.nan,
        )


def error_at(plan: Plan, weights: Array, examples: Examples, pulse: Pulse = unwatched) -> float:
    """E at some weights, exactly as a run reports it."""
    with OneBlasThread(), np.errstate(all="ignore"):
        return Evaluator(plan, weights, examples, pulse).measure(score=False)[0]


class Differentiator:
    """Writes the gradient of the mean error over a batch into `gradient`."""

    def __init__(
        self,
        plan: Plan,
        weights: Array,
        examples: Examples,
        random: np.random.Generator | None = None,
        pulse: Pulse = unwatched,
    ) -> None:
        self.gradient = np.zeros_like(weights)
        self._plan, self._weights, self._examples = plan, weights, examples
        self._random, self._pulse = random, pulse
        self._chunk = chunk_rows(plan)
        self._compiled: dict[tuple[int, int], tuple[Callable[[Array], None], list[Step]]] = {}

    def __call__(self, batch: Array) -> None:
        if (count := len(batch)) <= self._chunk:
            self._differentiate(batch, count)
            return
        total = np.zeros_like(self.gradient)
        random_before = self._random.bit_generator.state if self._random else {}
        try:
            for start in range(0, count, self._chunk):
                self._pulse()
                self._differentiate(batch[start : start + self._chunk], count)
                total += self.gradient
        except Cancelled:
            if self._random:  # the batch will start again, and must drop the same values
                self._random.bit_generator.state = random_before
            raise
        self.gradient[:] = total

    def _differentiate(self, rows: Array, divisor: int) -> None:
        key = len(rows), divisor
        load, steps = self._compiled.get(key) or self._compile(*key)
        load(rows)
        for step in steps:
            step()

    def _compile(self, rows: int, divisor: int) -> tuple[Callable[[Array], None], list[Step]]:
        if len(self._compiled) >= 4:  # a growing batch size leaves old programs behind
            self._compiled.clear()
        program = Program(self._plan, self._weights, rows, self._random)
        load, do = program.loader(self._examples), Tape(program.dtype)
        program.record_backward(do, program.record_loss_gradients(do, divisor), self.gradient)
        self._compiled[rows, divisor] = load, program.forward.steps + do.steps
        return self._compiled[rows, divisor]
