"""Optimizers that step after each batch. They work in float32, in place."""

import math
from functools import cached_property, partial

import numpy as np

from talweg.runtime.parallel import VECTOR, Task, both, first_part
from talweg.runtime.tape import Tape, aligned
from talweg.training.optimizers.base import Optimizer
from talweg.values import Array

_PIECE = 1 << 16  # weights updated at a time, so that all their arrays stay in the cache
_WORK_A_WEIGHT = 130  # an update takes as long as this many multiplications in a product
_FLUSH_EVERY = 128
_NEGLIGIBLE = 1e-25

_BATCH_SETTINGS = frozenset({"learning_rate", "batches", "schedule", "weight_decay"})


class Stochastic(Optimizer):
    dtype = np.float32

    def step(self, batch: Array, rate: float) -> None:
        in_two = self.objective.differentiate.in_parts(batch)
        count = self.state["steps"][()] = int(self.state["steps"]) + 1
        self.set_factors(rate, count)
        for step in self._updates.get(in_two) or self._compile(in_two):
            step()
        if count % _FLUSH_EVERY == 0:
            # Averages and decayed weights of inputs that are mostly zero sink into subnormal
            # numbers, which many processors handle a hundred times more slowly.
            decayed = [] if self.objective.decay is None else [self.objective.weights]
            for values in (*self.state.values(), *decayed):
                if values.ndim:
                    np.multiply(values, np.abs(values) > _NEGLIGIBLE, values)

    def objective_changed(self) -> None:
        self._updates.clear()

    def zeroed(self, *names: str) -> dict[str, Array]:
        """A state of no steps, with a running sum for each weight under each name."""
        weights = self.objective.weights
        sums = {name: aligned(weights.shape, weights.dtype) for name in names}
        return {"steps": np.zeros((), np.int64), **sums}

    def set_factors(self, rate: float, count: int) -> None:
        """Sets `factors`, the numbers in the recorded update that change from step to step."""
        raise NotImplementedError

    def record(self, tape: Tape, w: Array, g: Array, piece: slice) -> None:
        """Records the update of one piece of the weights. It may overwrite g."""
        raise NotImplementedError

    @cached_property
    def factors(self) -> tuple[Array, Array]:
        dtype = self.objective.weights.dtype
        return np.zeros((), dtype), np.zeros((), dtype)

    @cached_property
    def _updates(self) -> dict[bool, list[Task]]:
        return {}

    def _compile(self, in_two: bool) -> list[Task]:
        size = len(self.objective.weights)
        cut = first_part(size, size * _WORK_A_WEIGHT)
        first = self._recorded(0, cut, in_two)
        self._updates[in_two] = first.steps
        if cut < size:
            second = self._recorded(cut, size, in_two)
            self._updates[in_two] = [partial(both, first.play, second.play)]
        return self._updates[in_two]

    def _recorded(self, start: int, stop: int, in_two: bool) -> Tape:
        objective, tape = self.objective, Tape(self.objective.weights.dtype)
        size = VECTOR * math.ceil((stop - start) / math.ceil((stop - start) / _PIECE) / VECTOR)
        spare = aligned((size,), tape.dtype)
        for first in range(start, stop, size):
            piece = slice(first, min(first + size, stop))
            w, g = objective.weights[piece], objective.gradient[piece]
            if in_two:  # added here, while the piece is in the cache
                tape(np.add, g, objective.differentiate.second_part[piece], out=g)
            if objective.decay is not None:
                tape(np.multiply, w, objective.decay[piece], out=spare[: len(w)])
                tape(np.add, g, spare[: len(w)], out=g)
            self.record(tape, w, g, piece)
        return tape


class Adam(Stochastic):
    """w −= η m̂ / (√v̂ + ε), from running means of g and g² (Kingma and Ba, 2015).

    The sums are kept without their factors 1 − β, which fold into two scalars.
    """

    name = "adam"
    title = "Adam"
    uses = _BATCH_SETTINGS
    default_rate = 0.002
    beta1, beta2, epsilon = 0.9, 0.999, 1e-8

    def start(self) -> dict[str, Array]:
        return self.zeroed("mean", "square")

    def set_factors(self, rate: float, count: int) -> None:
        mean_factor = (1 - self.beta1) / (1 - self.beta1**count)
        root_factor = math.sqrt((1 - self.beta2) / (1 - self.beta2**count))
        self.factors[0][()] = rate * mean_factor / root_factor
        self.factors[1][()] = self.epsilon / root_factor

    def record(self, tape: Tape, w: Array, g: Array, piece: slice) -> None:
        m, v = self.state["mean"][piece], self.state["square"][piece]
        rate, epsilon = self.factors
        tape(np.multiply, m, self.beta1, out=m)
        tape(np.add, m, g, out=m)
        tape(np.multiply, g, g, out=g)
        tape(np.multiply, v, self.beta2, out=v)
        tape(np.add, v, g, out=v)
        tape(np.sqrt, v, out=g)
        tape(np.add, g, epsilon, out=g)
        tape(np.divide, m, g, out=g)
        tape(np.multiply, g, rate, out=g)
        tape(np.subtract, w, g, out=w)


class GradientDescent(Stochastic):
    """v = μ v + g, then w −= η v (Polyak, 1964). With μ = 0 it is plain w −= η g."""

    name = "gradient_descent"
    title = "Gradient descent"
    uses = _BATCH_SETTINGS | {"momentum"}
    default_rate = 0.02

    def start(self) -> dict[str, Array]:
        return self.zeroed("velocity")

    def set_factors(self, rate: float, count: int) -> None:
        self.factors[0][()] = rate

    def record(self, tape: Tape, w: Array, g: Array, piece: slice) -> None:
        v = g
        if momentum := self.options["momentum"]:
            v = self.state["velocity"][piece]
            tape(np.multiply, v, momentum, out=v)
            tape(np.add, v, g, out=v)
        tape(np.multiply, v, self.factors[0], out=g)
        tape(np.subtract, w, g, out=w)
