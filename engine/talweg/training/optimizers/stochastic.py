"""Optimizers that step after each batch. They work in float32, in place."""

import math
from typing import ClassVar

import numpy as np

from talweg.runtime.stepper import Stepper
from talweg.runtime.tape import Tape, aligned
from talweg.training.optimizers.base import Optimizer
from talweg.values import Array

_FLUSH_EVERY = 128
_NEGLIGIBLE = 1e-25

_BATCH_SETTINGS = frozenset({"learning_rate", "batches", "schedule", "weight_decay"})


class Stochastic(Optimizer):
    """Its subclasses are update rules: they see the weights, a gradient and their own sums."""

    dtype = np.float32
    sums: ClassVar[tuple[str, ...]]  # the state: for each weight, a running sum under each name

    def start(self) -> dict[str, Array]:
        weights = self.objective.weights
        self.factors = np.zeros((), weights.dtype), np.zeros((), weights.dtype)
        self.objective_changed()
        sums = {name: aligned(weights.shape, weights.dtype) for name in self.sums}
        return {"steps": np.zeros((), np.int64), **sums}

    def step(self, batch: Array, rate: float) -> None:
        count = int(self.state["steps"]) + 1
        self.set_factors(rate, count)
        self._stepper(batch)
        self.state["steps"][()] = count
        if count % _FLUSH_EVERY == 0:
            # Averages and decayed weights of inputs that are mostly zero sink into subnormal
            # numbers, which many processors handle a hundred times more slowly.
            decayed = [] if self.objective.decay is None else [self.objective.weights]
            for values in (*self.state.values(), *decayed):
                if values.ndim:
                    np.multiply(values, np.abs(values) > _NEGLIGIBLE, values)

    def objective_changed(self) -> None:
        self._stepper = Stepper(self.objective, self.update)

    def set_factors(self, rate: float, count: int) -> None:
        """Sets `factors`, the numbers in the recorded update that change from step to step."""
        raise NotImplementedError

    def update(self, tape: Tape, w: Array, g: Array, piece: slice) -> None:
        """Records the update of one piece of the weights. It may overwrite g."""
        raise NotImplementedError


class Adam(Stochastic):
    """w −= η m̂ / (√v̂ + ε), from running means of g and g² (Kingma and Ba, 2015).

    The sums are kept without their factors 1 − β, which fold into two scalars.
    """

    name = "adam"
    title = "Adam"
    uses = _BATCH_SETTINGS
    default_rate = 0.002
    beta1, beta2, epsilon = 0.9, 0.999, 1e-8
    sums = "mean", "square"

    def set_factors(self, rate: float, count: int) -> None:
        mean_factor = (1 - self.beta1) / (1 - self.beta1**count)
        root_factor = math.sqrt((1 - self.beta2) / (1 - self.beta2**count))
        self.factors[0][()] = rate * mean_factor / root_factor
        self.factors[1][()] = self.epsilon / root_factor

    def update(self, tape: Tape, w: Array, g: Array, piece: slice) -> None:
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
    sums = ("velocity",)

    def set_factors(self, rate: float, count: int) -> None:
        self.factors[0][()] = rate

    def update(self, tape: Tape, w: Array, g: Array, piece: slice) -> None:
        v = g
        if momentum := self.options["momentum"]:
            v = self.state["velocity"][piece]
            tape(np.multiply, v, momentum, out=v)
            tape(np.add, v, g, out=v)
        tape(np.multiply, v, self.factors[0], out=g)
        tape(np.subtract, w, g, out=w)
