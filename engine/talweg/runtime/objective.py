"""The error over any number of rows, and its gradient, a chunk of rows at a time.

The classes read the given weights in place, and belong to one thread. Callers silence NumPy's
overflow warnings, since they judge divergence from the results.
"""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from talweg.compute.parallel import OneBlasThread, Task, cut, run_all
from talweg.compute.tape import Tape, aligned
from talweg.network import Plan
from talweg.network.kinds.base import Mode
from talweg.progress import Canceled, Progress, no_progress
from talweg.runtime.examples import Examples
from talweg.runtime.program import Program, batch_rows, chunk_rows
from talweg.values import Array

_LEAST_TRAINED, _LEAST_MEASURED = 128, 1024  # rows in each of more than two parts
_LEAST_PICTURES = 32
# The least multiplications for a node's turn in each part of a batch: of two parts, and of more.
_WORK_A_CALL, _MOST_SEQUENCE_PARTS = (200_000, 4_000_000), 8
_FAR_AHEAD = 0x9E3779B97F4A7C15F39CC0605CEDC835  # the stride of PCG64's own `jumped`

Figure = Any  # a number, or for a stack (members,)


class _Measuring(NamedTuple):
    program: Program
    load: Callable[[Array], None]
    errors: list[Array]


class _Tally:
    """Sums over some rows, on one core."""

    def __init__(
        self,
        plan: Plan,
        weights: Array,
        examples: Examples,
        rows: Array,
        progress: Progress,
        mode: Mode,
    ) -> None:
        self.error: Figure = 0.0
        self.missed: Figure = 0.0  # the wrong classes, or the squared residuals
        self._axes = None if weights.ndim == 1 else (-2, -1)
        self._heads, self._progress = plan.heads, progress
        self._chunks: list[tuple[_Measuring, Array, Callable[[], Figure]]] = []
        most = chunk_rows(plan)
        size = max(min(16, most), most * plan.size // weights.size * (1 + weights.ndim) // 2)
        # A few leftover rows do not get a chunk of their own.
        size += size // 4 * (len(rows) <= size + size // 4)
        by_size: dict[int, _Measuring] = {}
        for some in (rows[start : start + size] for start in range(0, len(rows), size)):
            if len(some) not in by_size:
                program = Program(plan, weights, len(some), mode)
                load = program.loader(examples)
                errors = program.record_errors(program.forward)
                by_size[len(some)] = _Measuring(program, load, errors)
                load(some)
            own = by_size[len(some)]
            first, program = self._heads[0], own.program
            h, y = program.values[first.source], program.targets[0]
            self._chunks.append((own, some, first.miss_counter(h, y, examples.answers[0], some)))
        self._stays_loaded = len(by_size) == len(self._chunks)

    def count(self, score: bool) -> None:
        self.error = self.missed = 0.0
        for (program, load, errors), rows, misses in self._chunks:
            if not self._stays_loaded:
                self._progress()
                load(rows)
            program.forward.play()
            for head, error in zip(self._heads, errors, strict=True):
                self.error += head.weight * np.add.reduce(error, self._axes, np.float64)
            if score:
                self.missed += misses()


class Evaluator:
    """Measures the mean error E and the first Output's score, for each member of a stack."""

    def __init__(
        self,
        plan: Plan,
        weights: Array,
        examples: Examples,
        progress: Progress = no_progress,
        mode: Mode = "predicting",
        *,
        on_cores: bool = True,
    ) -> None:
        self._count = len(examples)
        least = max(_LEAST_MEASURED, self._count // 8) if plan.steps else _LEAST_MEASURED
        self._parts = [
            _Tally(plan, weights, examples, examples.rows[part], progress, mode)
            for part in cut(self._count, on_cores * self._count * plan.work, least)
        ]
        head, answers = plan.heads[0], examples.answers[0]
        self._out_of = head.misses_at_zero(answers, examples.rows) if len(examples) else 0

    def measure(self, *, score: bool = True) -> tuple[Figure, Figure]:
        """The mean error E, and the accuracy or R². Either is NaN where it has no meaning."""
        if len(self._parts) > 1:
            run_all([partial(part.count, score) for part in self._parts])
        else:
            self._parts[0].count(score)
        error: Figure = 0.0
        missed: Figure = 0.0
        for part in self._parts:
            error, missed = error + part.error, missed + part.missed
        return (
            error / self._count if self._count else np.nan,
            1 - missed / self._out_of if score and self._out_of else np.nan,
        )


def error_at(
    plan: Plan,
    weights: Array,
    examples: Examples,
    progress: Progress = no_progress,
    mode: Mode = "predicting",
) -> float:
    """E at some weights, exactly as a run reports it."""
    with OneBlasThread(), np.errstate(all="ignore"):
        return float(Evaluator(plan, weights, examples, progress, mode).measure(score=False)[0])


def error_of_outputs(
    plan: Plan, outputs: Sequence[Array], examples: Examples, signals: Sequence[Array] = ()
) -> float:
    """The mean error from the values at each Output, (width, rows).

    An ensemble's mean has no `signals`.
    """
    total, tape = 0.0, Tape(np.float64)
    for index, (head, h) in enumerate(zip(plan.heads, outputs, strict=True)):
        y, h = examples.answers[index], head.compared(h)
        weights = head.label_weights(y, examples.rows, examples.class_weights[index])
        s = head.compared(signals[index]) if signals else head.loss.signals(h)
        wanted = head.record_known(tape, h, head.wanted(y, examples.inputs))
        errors = head.loss.errors(tape, h, s, wanted)
        with np.errstate(all="ignore"):
            tape.play()
        if weights is not None:  # padding has no weight, and may have no error either
            errors = errors[:, (own := weights[head.labels_of(y)]) > 0] * own[own > 0]
        total += head.weight * float(errors.sum() / len(examples))
    return total


class _Share:
    """Backpropagation over some of a batch's rows, on one core."""

    def __init__(
        self,
        plan: Plan,
        weights: Array,
        examples: Examples,
        mode: Mode,
        randoms: Sequence[np.random.Generator],
    ) -> None:
        self.gradient, self.randoms = aligned(weights.shape, weights.dtype), randoms
        self._program, self._examples = partial(Program, plan, weights, mode=mode), examples
        self._compiled: dict[tuple[int, int], tuple[Callable[[Array], None], list[Task]]] = {}

    def differentiate(self, rows: Array, divisor: int) -> None:
        key = rows.shape[-1], divisor
        load, steps = self._compiled.get(key) or self._compile(*key)
        load(rows)
        for step in steps:
            step()

    def _compile(self, rows: int, divisor: int) -> tuple[Callable[[Array], None], list[Task]]:
        if len(self._compiled) >= 4:  # a growing batch size leaves old programs behind
            self._compiled.clear()
        program = self._program(rows, randoms=self.randoms)
        load, tape = program.loader(self._examples), Tape(program.dtype)
        seeds = program.record_loss_gradients(tape, divisor)
        program.record_backward(tape, seeds, self.gradient, share=rows / divisor)
        self._compiled[rows, divisor] = load, program.forward.steps + tape.steps
        return self._compiled[rows, divisor]


class Differentiator:
    """Writes the gradient of the mean error over a batch into `gradient`, (..., size).

    In the place of the running statistics, it writes the change that the batch asks for. In
    training, a stack takes a batch and one of the `randoms` for each member.
    """

    def __init__(
        self,
        plan: Plan,
        weights: Array,
        examples: Examples,
        mode: Mode = "steady",
        randoms: Sequence[np.random.Generator] = (),
        progress: Progress = no_progress,
    ) -> None:
        self._new_share = partial(_Share, plan, weights, examples, mode)
        self.shares = [self._new_share(randoms)]
        self.gradient = self.shares[0].gradient
        self._plan, self._progress, self._chunk = plan, progress, batch_rows(plan)
        self._work_a_row = 2 * plan.work if weights.ndim == 1 else 0  # a stack is small
        self._least = _LEAST_PICTURES if plan.is_spatial else _LEAST_TRAINED
        self._draws = mode == "training" and any(node.op.unsteadiness for node in plan.nodes)

    def __call__(self, batch: Array) -> None:
        for share in self.shares[1 : self.in_parts(batch)]:
            self.gradient += share.gradient

    def in_parts(self, batch: Array) -> int:
        """Computes the gradient in parts, in the first few `shares`, and returns how many."""
        if (count := batch.shape[-1]) <= self._chunk:
            return self._differentiate(batch, count)
        total = np.zeros_like(self.gradient)
        before = {random: random.bit_generator.state for random in self.shares[0].randoms}
        try:
            for start in range(0, count, self._chunk):
                self._progress()
                parts = self._differentiate(batch[..., start : start + self._chunk], count)
                for share in reversed(self.shares[:parts]):
                    total += share.gradient
        except Canceled:  # the batch will start again, and must drop the same values
            for random, state in before.items():
                random.bit_generator.state = state
            raise
        self.gradient[:] = total
        return 1

    def _parts(self, rows: int) -> tuple[slice, ...]:
        """How a batch is shared among the cores."""
        plan, work = self._plan, rows * self._work_a_row
        if not plan.steps:
            return cut(rows, work, self._least)
        # Cores that make many short calls only wait for each other to let go of the interpreter.
        count, turns = 1, work / plan.calls
        while (
            rows >= 4 * count
            and count < _MOST_SEQUENCE_PARTS
            and turns >= 2 * count * _WORK_A_CALL[count > 1]
        ):
            count *= 2
        return tuple(slice(rows * n // count, rows * (n + 1) // count) for n in range(count))

    def _differentiate(self, rows: Array, divisor: int) -> int:
        parts = self._parts(len(rows))
        if len(parts) == 1:
            self.shares[0].differentiate(rows, divisor)
            return 1
        while len(self.shares) < len(parts):
            self.shares.append(self._new_share([np.random.default_rng(0)]))
        for before, share in pairwise(self.shares[: len(parts)] if self._draws else ()):
            # Far ahead in the same stream, so that there is one state to save.
            share.randoms[0].bit_generator.state = before.randoms[0].bit_generator.state
            share.randoms[0].bit_generator.advance(_FAR_AHEAD)  # type: ignore[attr-defined]
        shared = zip(self.shares, parts, strict=False)
        run_all([partial(share.differentiate, rows[part], divisor) for share, part in shared])
        return len(parts)


class Objective:
    """E_aug = E_in + (λ / N) Σ w² + (λ₁ / N) Σ |w|, as a function of the trainable weights."""

    def __init__(
        self,
        plan: Plan,
        weights: Array,
        examples: Examples,
        mode: Mode = "steady",
        randoms: Sequence[np.random.Generator] = (),
        progress: Progress = no_progress,
    ) -> None:
        self.plan, self.examples, self._progress = plan, examples, progress
        self.all_weights = weights
        self.weights = weights[..., : plan.trainable]
        self.differentiate = Differentiator(plan, weights, examples, mode, randoms, progress)
        self.gradient = self.differentiate.gradient[..., : plan.trainable]
        self.decay: Array | None = None  # 2 λ / N for each weight that decays
        self.l1: Array | None = None  # λ₁ / N for the same weights
        self.extra_passes = 0  # over all rows, beyond the one that every epoch makes

    def set_decay(self, strength: float | Array, *, biases: bool, l1: float = 0) -> None:
        """Sets λ, which for a stack may be (members, 1), λ₁, and whether the biases count."""

        def for_each_weight(factor: float | Array) -> Array | None:
            if not np.any(factor):
                return None
            decays = self.plan.decay_mask(biases=biases)
            return np.asarray(decays * (factor / len(self.examples)), self.weights.dtype)

        self.decay, self.l1 = for_each_weight(2 * strength), for_each_weight(l1)

    def full_gradient(self) -> Array:
        """A new array: the gradient of E_aug over all rows, at the current weights."""
        self.differentiate(self.examples.rows)
        gradient = self.gradient + (0 if self.decay is None else self.decay * self.weights)
        return gradient if self.l1 is None else gradient + self.l1 * np.sign(self.weights)

    def error(self, weights: Array) -> float:
        """The regularized error E_aug at other weights, or infinity where it overflows."""
        self._progress()
        self.extra_passes += 1
        trial, evaluator = self._trial
        trial[: len(weights)] = weights
        error = float(evaluator.measure(score=False)[0])
        if self.decay is not None:
            error += float(self.decay @ (weights * weights)) / 2
        if self.l1 is not None:
            error += float(self.l1 @ np.abs(weights))
        return error if np.isfinite(error) else np.inf

    @cached_property
    def _trial(self) -> tuple[Array, Evaluator]:
        weights = self.all_weights.copy()
        return weights, Evaluator(self.plan, weights, self.examples, self._progress, "steady")
