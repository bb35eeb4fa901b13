"""Optimizers that step after each batch. They work in float32, in place."""

import math
from functools import cached_property, partial

import numpy as np

from talweg.cores import Step, both
from talweg.network.tape import Tape
from talweg.training.optimizers.base import Optimizer
from talweg.values import Array

_PIECE = 1 << 15  # weights updated at a time, so that all their arrays stay in the cache
_FLUSH_EVERY = 128
_NEGLIGIBLE = 1e-25

_BATCH_SETTINGS = frozenset({"learning_rate", "batches", "schedule", "weight_decay"})


class Stochastic(Optimizer):
    dtype = np.float32

    def step(self, batch: Array, rate: float) -> None:
        self.landscape.differentiate(batch)
        count = self.state["steps"][()] = int(self.state["steps"]) + 1
        self.set_factors(rate, count)
        for step in self._update:
            step()
        if count % _FLUSH_EVERY == 0:
            # Averages over inputs that are mostly zero decay into subnormal numbers, which
            # many processors handle a hundred times more slowly.
            for average in self.state.values():
                if average.ndim:
                    np.multiply(average, np.abs(average) > _NEGLIGIBLE, average)

    def landscape_changed(self) -> None:
        vars(self).pop("_update", None)

    def set_factors(self, rate: float, count: int) -> None:
        """Sets `factors`, the numbers in the recorded update that change from step to step."""
        raise NotImplementedError

    def record(self, do: Tape, w: Array, g: Array, piece: slice) -> None:
        """Records the update of one piece of the weights. It may overwrite g."""
        raise NotImplementedError

    @cached_property
    def factors(self) -> tuple[Array, Array]:
        dtype = self.landscape.weights.dtype
        return np.zeros((), dtype), np.zeros((), dtype)

    @cached_property
    def _update(self) -> list[Step]:
        weights, gradient = self.landscape.weights, self.landscape.gradient
        pieces = 1 if len(weights) <= _PIECE else 2 * math.ceil(len(weights) / _PIECE / 2)
        size = math.ceil(len(weights) / pieces)
        halves = Tape(weights.dtype), Tape(weights.dtype)
        spares = [np.empty(size, weights.dtype) for _ in halves]
        for index in range(pieces):
            half, piece = 2 * index // pieces, slice(index * size, (index + 1) * size)
            do, w, g = halves[half], weights[piece], gradient[piece]
            if self.landscape.decay is not None:
                pull = spares[half][: len(w)]
                do(np.multiply, w, self.landscape.decay[piece], out=pull)
                do(np.add, g, pull, out=g)
            self.record(do, w, g, piece)
        return halves[0].steps if pieces == 1 else [partial(both, halves[0].play, halves[1].play)]


class Adam(Stochastic):
    """w −= η m̂ / (√v̂ + ε), from running means of g and g² (Kingma and Ba, 2015).

    The sums are kept without their factors 1 − β, which fold into two scalars.
    """

    name = "adam"
    title = "Adam"
    uses = _BATCH_SETTINGS
    default_rate = 0.003
    beta1, beta2, epsilon = 0.9, 0.999, 1e-8

    def start(self) -> dict[str, Array]:
        zeros = partial(np.zeros_like, self.landscape.weights)
        return {"steps": np.zeros((), np.int64), "mean": zeros(), "square": zeros()}

    def set_factors(self, rate: float, count: int) -> None:
        mean_factor = (1 - self.beta1) / (1 - self.beta1**count)
        root_factor = math.sqrt((1 - self.beta2) / (1 - self.beta2**count))
        self.factors[0][()] = rate * mean_factor / root_factor
        self.factors[1][()] = self.epsilon / root_factor

    def record(self, do: Tape, w: Array, g: Array, piece: slice) -> None:
        m, v = self.state["mean"][piece], self.state["square"][piece]
        rate, epsilon = self.factors
        do(np.multiply, m, self.beta1, out=m)
        do(np.add, m, g, out=m)
        do(np.multiply, g, g, out=g)
        do(np.multiply, v, self.beta2, out=v)
        do(np.add, v, g, out=v)
        do(np.sqrt, v, out=g)
        do(np.add, g, epsilon, out=g)
        do(np.divide, m, g, out=g)
        do(np.multiply, g, rate, out=g)
        do(np.subtract, w, g, out=w)


class GradientDescent(Stochastic):
    """v = μ v + g, then w −= η v (Polyak, 1964). With μ = 0 it is plain w −= η g."""

    name = "gradient_descent"
    title = "Gradient descent"
    uses = _BATCH_SETTINGS | {"momentum"}
    default_rate = 0.02

    def start(self) -> dict[str, Array]:
        return {"steps": np.zeros((), np.int64), "velocity": np.zeros_like(self.landscape.weights)}

    def set_factors(self, rate: float, count: int) -> None:
        self.factors[0][()] = rate

    def record(self, do: Tape, w: Array, g: Array, piece: slice) -> None:
        v = g
        if momentum := self.options["momentum"]:
            v = self.state["velocity"][piece]
            do(np.multiply, v, momentum, out=v)
            do(np.add, v, g, out=v)
        do(np.multiply, v, self.factors[0], out=g)
        do(np.subtract, w, g, out=w)
