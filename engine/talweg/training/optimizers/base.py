"""What every optimizer defines, and what it works on."""

from functools import cached_property
from typing import ClassVar

import numpy as np

from talweg.network import Plan
from talweg.progress import Progress
from talweg.runtime.examples import Examples
from talweg.runtime.objective import Differentiator, Evaluator
from talweg.training.optimizers.line_search import Bracket
from talweg.values import Array

OPTIMIZERS: dict[str, type["Optimizer"]] = {}
"""Every optimizer by its name in files. Defining one registers it."""


class Objective:
    """E_aug = E_in + (λ / N) Σ w², as a function of the trainable weights."""

    def __init__(
        self,
        plan: Plan,
        weights: Array,
        examples: Examples,
        random: np.random.Generator | None,
        progress: Progress,
    ) -> None:
        self.plan, self.examples, self._progress = plan, examples, progress
        self._all_weights = weights
        self.weights = weights[: plan.trainable]
        self.differentiate = Differentiator(plan, weights, examples, random, progress)
        self.gradient = self.differentiate.gradient[: plan.trainable]
        self.decay: Array | None = None  # 2 λ / N for each weight that decays
        self.extra_passes = 0  # over all rows, beyond the one that every epoch makes

    def set_decay(self, strength: float, *, biases: bool) -> None:
        self.decay = None
        if strength:
            decays = biases | ~self.plan.bias_mask()[: self.plan.trainable]
            self.decay = (decays * (2 * strength / len(self.examples))).astype(self.weights.dtype)

    def full_gradient(self) -> Array:
        """A new array: the gradient of E_aug over all rows, at the current weights."""
        self.differentiate(self.examples.rows)
        return self.gradient + (0 if self.decay is None else self.decay * self.weights)

    def error(self, weights: Array) -> float:
        """E_aug at other weights; infinite where it overflows."""
        self._progress()
        self.extra_passes += 1
        trial, evaluator = self._trial
        trial[: len(weights)] = weights
        error = evaluator.measure(score=False)[0]
        if self.decay is not None:
            error += float(self.decay @ (weights * weights)) / 2
        return error if np.isfinite(error) else np.inf

    @cached_property
    def _trial(self) -> tuple[Array, Evaluator]:
        weights = self._all_weights.copy()
        return weights, Evaluator(self.plan, weights, self.examples, self._progress)


class Optimizer:
    """State plus an update.

    All that must outlive a pause is in `state`, changed in place. A step changes nothing until
    it can no longer be canceled, so that one that was canceled can simply be taken again.
    """

    name: ClassVar[str]
    title: ClassVar[str]
    uses: ClassVar[frozenset[str]] = frozenset()  # which of the optional settings apply
    default_rate: ClassVar[float] = 0.1
    dtype: ClassVar[type[np.floating]] = np.float64
    searched: Bracket | None = None  # by the last line search, in multiples of the rate it chose

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            OPTIMIZERS[cls.name] = cls

    def __init__(self, objective: Objective, options: dict[str, float]) -> None:
        self.objective = objective
        self.options = options
        self.restart()

    def restart(self) -> None:
        self.state: dict[str, Array] = {**self.start(), "converged": np.zeros((), np.int64)}

    @property
    def converged(self) -> bool:
        """Whether no further step can lower the error."""
        return bool(self.state["converged"])

    @converged.setter
    def converged(self, value: bool) -> None:
        self.state["converged"][()] = value

    @classmethod
    def refusal(cls, plan: Plan) -> str:
        """Why this optimizer cannot train this network, or ""."""
        return ""

    @classmethod
    def fixed_batch(cls, rows: int) -> int:
        """The rows in a step, for an optimizer that leaves no choice."""
        return rows

    def start(self) -> dict[str, Array]:
        return {}

    def step(self, batch: Array, rate: float) -> None:
        raise NotImplementedError

    def objective_changed(self) -> None:
        """Forgets whatever was learned about the error under another weight decay."""
