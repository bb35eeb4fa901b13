"""The error over any number of rows, and its gradient, a chunk of rows at a time.

Both classes read the given weights in place, and belong to one thread. Callers silence NumPy's
overflow warnings, since they judge divergence from the results.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from talweg.network import Plan
from talweg.progress import Canceled, Progress, no_progress
from talweg.runtime.examples import Examples
from talweg.runtime.parallel import OneBlasThread, Task, both, first_part
from talweg.runtime.program import Program, chunk_rows
from talweg.runtime.tape import Tape, aligned
from talweg.values import Array

_FAR_AHEAD = 0x9E3779B97F4A7C15F39CC0605CEDC835  # the stride of PCG64's own `jumped`


class _Measuring(NamedTuple):
    program: Program
    load: Callable[[Array], None]
    errors: list[Array]


class _Tally:
    """Sums over some rows, on one core."""

    def __init__(
        self, plan: Plan, weights: Array, examples: Examples, rows: Array, progress: Progress
    ) -> None:
        self.error = self.missed = 0.0  # the wrong classes, or the squared residuals
        self._heads, self._progress = plan.heads, progress
        self._chunks: list[tuple[_Measuring, Array, Array]] = []
        size = chunk_rows(plan)
        by_size: dict[int, _Measuring] = {}
        for some in (rows[start : start + size] for start in range(0, len(rows), size)):
            if len(some) not in by_size:
                program = Program(plan, weights, len(some))
                load = program.loader(examples)
                errors = program.record_errors(program.forward)
                by_size[len(some)] = _Measuring(program, load, errors)
                load(some)
            self._chunks.append((by_size[len(some)], some, examples.answers[0][..., some]))
        self._stays_loaded = len(by_size) == len(self._chunks)

    def count(self, score: bool) -> None:
        self.error = self.missed = 0.0
        first = self._heads[0]
        for (program, load, errors), rows, answers in self._chunks:
            if not self._stays_loaded:
                self._progress()
                load(rows)
            program.forward.play()
            for head, error in zip(self._heads, errors, strict=True):
                self.error += head.weight * float(np.add.reduce(error, None, np.float64))
            h = program.values[first.source]
            if score and first.classes:
                self.missed += np.count_nonzero(first.decide(h) != answers)
            elif score:
                residuals = h - answers
                self.missed += float(np.vdot(residuals, residuals))


class Evaluator:
    """E, the mean of e with dropout off, and the score of the first Output."""

    def __init__(
        self, plan: Plan, weights: Array, examples: Examples, progress: Progress = no_progress
    ) -> None:
        self._count = len(examples)
        cut = first_part(self._count, self._count * plan.size)
        self._first, self._second = (
            _Tally(plan, weights, examples, rows, progress)
            for rows in np.split(examples.rows, [cut])
        )
        self._shared = cut < self._count
        self._out_of = float(len(examples))  # the rows, or for R² their sum of squares
        if len(examples) and not plan.heads[0].classes:
            self._out_of *= examples.answers[0][:, examples.rows].var(1, np.float64).sum()

    def measure(self, *, score: bool = True) -> tuple[float, float]:
        """E, and the accuracy or R². Either is NaN where it has no meaning."""
        first, second = self._first, self._second
        if self._shared:
            both(partial(first.count, score), partial(second.count, score))
        else:
            first.count(score)
        return (
            (first.error + second.error) / self._count if self._count else np.nan,
            1 - (first.missed + second.missed) / self._out_of if score and self._out_of else np.nan,
        )


def error_at(
    plan: Plan, weights: Array, examples: Examples, progress: Progress = no_progress
) -> float:
    """E at some weights, exactly as a run reports it."""
    with OneBlasThread(), np.errstate(all="ignore"):
        return Evaluator(plan, weights, examples, progress).measure(score=False)[0]


class _Share:
    """Backpropagation over some of a batch's rows, on one core."""

    def __init__(
        self, plan: Plan, weights: Array, examples: Examples, random: np.random.Generator | None
    ) -> None:
        self.gradient, self.random = aligned(weights.shape, weights.dtype), random
        self._plan, self._weights, self._examples = plan, weights, examples
        self._compiled: dict[tuple[int, int], tuple[Callable[[Array], None], list[Task]]] = {}

    def differentiate(self, rows: Array, divisor: int) -> None:
        key = len(rows), divisor
        load, steps = self._compiled.get(key) or self._compile(*key)
        load(rows)
        for step in steps:
            step()

    def _compile(self, rows: int, divisor: int) -> tuple[Callable[[Array], None], list[Task]]:
        if len(self._compiled) >= 4:  # a growing batch size leaves old programs behind
            self._compiled.clear()
        program = Program(self._plan, self._weights, rows, self.random)
        load, tape = program.loader(self._examples), Tape(program.dtype)
        program.record_backward(tape, program.record_loss_gradients(tape, divisor), self.gradient)
        self._compiled[rows, divisor] = load, program.forward.steps + tape.steps
        return self._compiled[rows, divisor]


class Differentiator:
    """Writes the gradient of the mean error over a batch into `gradient`."""

    def __init__(
        self,
        plan: Plan,
        weights: Array,
        examples: Examples,
        random: np.random.Generator | None = None,
        progress: Progress = no_progress,
    ) -> None:
        self._first = _Share(plan, weights, examples, random)
        self._second = _Share(plan, weights, examples, random and np.random.default_rng(0))
        self.gradient, self.second_part = self._first.gradient, self._second.gradient
        self._progress, self._chunk = progress, chunk_rows(plan)
        self._work_a_row = 2 * plan.size

    def __call__(self, batch: Array) -> None:
        if self.in_parts(batch):
            self.gradient += self.second_part

    def in_parts(self, batch: Array) -> bool:
        """Whether two cores shared the rows, so that `second_part` is still to be added."""
        if (count := len(batch)) <= self._chunk:
            return self._differentiate(batch, count)
        total, random = np.zeros_like(self.gradient), self._first.random
        random_before = random.bit_generator.state if random else {}
        try:
            for start in range(0, count, self._chunk):
                self._progress()
                if self._differentiate(batch[start : start + self._chunk], count):
                    total += self.second_part
                total += self.gradient
        except Canceled:
            if random:  # the batch will start again, and must drop the same values
                random.bit_generator.state = random_before
            raise
        self.gradient[:] = total
        return False

    def _differentiate(self, rows: Array, divisor: int) -> bool:
        first, second, count = self._first, self._second, len(rows)
        cut = first_part(count, count * self._work_a_row)
        if cut == count:
            first.differentiate(rows, divisor)
            return False
        if first.random and second.random:  # far ahead in the same stream, so there is one state
            second.random.bit_generator.state = first.random.bit_generator.state
            second.random.bit_generator.advance(_FAR_AHEAD)  # type: ignore[attr-defined]
        both(
            partial(first.differentiate, rows[:cut], divisor),
            partial(second.differentiate, rows[cut:], divisor),
        )
        return True
