"""Optimizers that step after each batch. They work in float32, in place."""

import math
from typing import Any, ClassVar

import numpy as np

from talweg.compute.tape import Tape, aligned
from talweg.runtime.stepper import Stepper
from talweg.training.optimizers.base import Optimizer
from talweg.values import Array

_FLUSH_EVERY = 128
_STEP_LENGTH, _LARGEST_RATE = 0.2, 0.02  # for Adam's automatic rate
_NEGLIGIBLE = 1e-25

_REACH = 6  # the weight average spans at most 1 / this of the steps so far
_AVERAGE_EVERY = 4  # steps; decay and averaging would otherwise cost a third of an update

_BATCH_SETTINGS = frozenset(
    {
        *("learning_rate", "batches", "schedule", "warm_up", "weight_decay", "decoupled_decay"),
        *("averaging", "label_smoothing", "members", "clip_norm"),
    }
)


class Stochastic(Optimizer):
    """An optimizer that steps after each batch.

    Its subclasses are update rules, which see a gradient and their own running sums.
    """

    dtype = np.float32
    sums: ClassVar[tuple[str, ...]]  # the state: for each weight, a running sum under each name

    def start(self) -> dict[str, Array]:
        weights = self.objective.weights
        rate = np.zeros(np.shape(self.options["learning_rate"]), weights.dtype)
        self.factors = rate, np.zeros((), weights.dtype)
        self.objective_changed()
        sums = {name: aligned(weights.shape, weights.dtype) for name in self.sums}
        if self.options["averaging"]:
            everything = self.objective.all_weights
            sums["average"] = self.result = aligned(everything.shape, weights.dtype, everything)
            self._spare = np.empty_like(everything)
        self._decaying = [
            (weights[..., own], p.pace) for p, own in self.objective.plan.spans if p.decays
        ]
        # With few steps an epoch, the curves would otherwise fall in stairs.
        is_long = len(self.objective.examples) >= 2 * _AVERAGE_EVERY * self.options["batch_size"]
        self._every = _AVERAGE_EVERY if is_long else 1
        self._tends = bool(self.options["averaging"] or self.options["decoupled_decay"])
        return {"steps": np.zeros((), np.int64), **sums}

    def step(self, batch: Array, rate: Any) -> None:
        count = int(self.state["steps"]) + 1
        self.set_factors(rate, count)
        self._stepper(batch)
        self.state["steps"][()] = count
        if self._tends and count % self._every == 0:
            self._decay_and_average(rate, count)
        if count % _FLUSH_EVERY == 0:
            # Averages and decayed weights of inputs that are mostly zero sink into subnormal
            # numbers, which many processors handle a hundred times more slowly.
            decayed = [] if self.objective.decay is None else [self.objective.weights]
            for values in (*self.state.values(), *decayed):
                if values.ndim:
                    np.multiply(values, np.abs(values) > _NEGLIGIBLE, values)

    def _decay_and_average(self, rate: Any, count: int) -> None:
        """Applies decoupled weight decay and weight averaging, for `_every` steps at once."""
        if decay := self.options["decoupled_decay"]:  # Loshchilov and Hutter, 2019
            kept = np.maximum(0, 1 - rate * decay).astype(self.dtype) ** self._every
            for weights, pace in self._decaying:
                weights *= kept**pace
        if memory := self.options["averaging"]:
            # Early on it reaches back only a part of the way, or it would lag far behind.
            memory = min(memory, count / (count + _REACH))
            np.subtract(self.objective.all_weights, self.result, self._spare)
            self._spare *= 1 - memory**self._every
            self.result += self._spare

    def objective_changed(self) -> None:
        self._stepper = Stepper(self.objective, self.update, self.options["clip_norm"])

    def set_factors(self, rate: Any, count: int) -> None:
        """Sets `factors`, the numbers in the recorded update that change from step to step."""
        raise NotImplementedError

    def update(self, tape: Tape, g: Array, piece: slice) -> None:
        """Records how the gradient of one piece of the weights becomes, in place, its step."""
        raise NotImplementedError


class Adam(Stochastic):
    """w −= η m̂ / (√v̂ + ε), from running means of g and g² (Kingma and Ba, 2015).

    The sums are kept without their factors 1 − β, which fold into two scalars.
    """

    name = "adam"
    title = "Adam"
    uses = _BATCH_SETTINGS | {"beta2"}
    default_rate = 0.002
    beta1, epsilon = 0.9, 1e-8
    sums = "mean", "square"

    @classmethod
    def rate_for(cls, weights: int) -> float:
        """Each weight moves by about the rate, so a step's length grows with √weights."""
        rate = min(max(_STEP_LENGTH / math.sqrt(max(weights, 1)), cls.default_rate), _LARGEST_RATE)
        return float(f"{rate:.1g}")

    def set_factors(self, rate: Any, count: int) -> None:
        mean_factor = (1 - self.beta1) / (1 - self.beta1**count)
        beta2 = self.options["beta2"]
        root_factor = math.sqrt((1 - beta2) / (1 - beta2**count))
        self.factors[0][()] = rate * mean_factor / root_factor
        self.factors[1][()] = self.epsilon / root_factor

    def update(self, tape: Tape, g: Array, piece: slice) -> None:
        m, v = self.state["mean"][..., piece], self.state["square"][..., piece]
        rate, epsilon = self.factors
        tape(np.multiply, m, self.beta1, out=m)
        tape(np.add, m, g, out=m)
        tape(np.multiply, g, g, out=g)
        tape(np.multiply, v, self.options["beta2"], out=v)
        tape(np.add, v, g, out=v)
        tape(np.sqrt, v, out=g)
        tape(np.add, g, epsilon, out=g)
        tape(np.divide, m, g, out=g)
        tape(np.multiply, g, rate, out=g)


class GradientDescent(Stochastic):
    """v = μ v + g, then w −= η v (Polyak, 1964). With μ = 0 it is plain w −= η g."""

    name = "gradient_descent"
    title = "Gradient descent"
    uses = _BATCH_SETTINGS | {"momentum"}
    default_rate = 0.02
    sums = ("velocity",)

    def set_factors(self, rate: Any, count: int) -> None:
        self.factors[0][()] = rate

    def update(self, tape: Tape, g: Array, piece: slice) -> None:
        v = g
        if momentum := self.options["momentum"]:
            v = self.state["velocity"][..., piece]
            tape(np.multiply, v, momentum, out=v)
            tape(np.add, v, g, out=v)
        tape(np.multiply, v, self.factors[0], out=g)
