"""Optimizers that compare errors over all rows, in float64. One step is an epoch."""

import numpy as np

from talweg.network import Plan
from talweg.training.optimizers.base import Optimizer
from talweg.training.optimizers.line_search import Probe, bracket, narrow
from talweg.values import Array


class FullBatch(Optimizer):
    """An optimizer that takes one step on all rows, and checks that the error falls."""

    uses = frozenset({"weight_decay"})

    @classmethod
    def refusal(cls, plan: Plan) -> str:
        for node in plan.nodes:
            if node.op.unsteadiness:
                return (
                    f"{cls.title} compares the error at several points, but "
                    f"{plan.graph.labels[node.id]} {node.op.unsteadiness}. "
                    "Remove it, or choose Adam or gradient descent."
                )
        return ""

    def step(self, batch: Array, rate: float) -> None:
        self.update(self.objective.full_gradient(), rate)

    def update(self, gradient: Array, rate: float) -> None:
        """Moves the weights, given the gradient there. It may ask for the error elsewhere."""
        raise NotImplementedError

    def objective_changed(self) -> None:
        self.restart()

    def search(self, direction: Array, guess: float) -> float:
        """The rate that gives the least error along a direction, or 0 if none lowers it."""
        weights = self.objective.weights

        def error(rate: float) -> float:
            return self.objective.error(weights + rate * direction)

        if (around := bracket(error, error(0), guess)) is None:
            return 0
        best = narrow(error, around).rate
        low, middle, high = (Probe(trial.rate / best, trial.error) for trial in around)
        self.searched = low, middle, high
        return best


class VariableRate(FullBatch):
    """Tries w − η g. If the error falls it keeps the step and η *= α, otherwise η *= β."""

    name = "variable_rate"
    title = "Variable learning rate"
    uses = FullBatch.uses | {"learning_rate", "rate_growth", "rate_shrink"}

    def start(self) -> dict[str, Array]:
        return {"factor": np.ones(())}  # η over the learning rate in the settings

    def update(self, gradient: Array, rate: float) -> None:
        weights, factor = self.objective.weights, self.state["factor"]
        trial = weights - rate * factor * gradient
        self.converged = np.array_equal(trial, weights)
        if self.objective.error(trial) < self.objective.error(weights):
            weights[:] = trial
            factor *= self.options["rate_growth"]
        else:
            factor *= self.options["rate_shrink"]


class SteepestDescent(FullBatch):
    """Goes to the least error along −g."""

    name = "steepest_descent"
    title = "Steepest descent"

    def start(self) -> dict[str, Array]:
        return {"rate": np.full((), self.default_rate)}  # the last one, as the next first guess

    def update(self, gradient: Array, rate: float) -> None:
        direction = -gradient
        rate = self.search(direction, float(self.state["rate"]))
        self.converged = not rate
        if rate:
            self.objective.weights += rate * direction
            self.state["rate"][()] = rate


class ConjugateGradients(FullBatch):
    """Searches along −g + μ d, with μ = max(0, g·(g − g₋) / g₋·g₋) (Polak and Ribière, 1969).

    It restarts along −g whenever that direction does not lead downhill.
    """

    name = "conjugate_gradients"
    title = "Conjugate gradients"

    def start(self) -> dict[str, Array]:
        zeros = np.zeros_like(self.objective.weights)
        return {"rate": np.full((), self.default_rate), "gradient": zeros, "direction": zeros + 0}

    def update(self, gradient: Array, rate: float) -> None:
        before = self.state["gradient"]
        norm, guess = float(before @ before), float(self.state["rate"])
        mu = max(0.0, float(gradient @ (gradient - before)) / norm) if norm else 0.0
        direction = mu * self.state["direction"] - gradient
        rate = self.search(direction, guess) if direction @ gradient < 0 else 0
        if not rate and mu:
            direction = -gradient
            rate = self.search(direction, guess)
        self.converged = not rate
        if rate:
            self.objective.weights += rate * direction
            self.state.update(rate=np.array(rate), gradient=gradient, direction=direction)


class LBFGS(FullBatch):
    """Newton's step, with the curvature estimated from the last few steps (Nocedal, 1980)."""

    name = "lbfgs"
    title = "L-BFGS"
    memory = 10

    def start(self) -> dict[str, Array]:
        size = len(self.objective.weights)
        return {
            "steps": np.zeros((self.memory, size)),  # s, the newest first; unused rows are zero
            "changes": np.zeros((self.memory, size)),  # y, the gradient's change over each
            "step": np.zeros(size),
            "gradient": np.zeros(size),
        }

    def update(self, gradient: Array, rate: float) -> None:
        steps, changes = self.state["steps"], self.state["changes"]
        s, y = self.state["step"], gradient - self.state["gradient"]
        if s @ y > 1e-10 * (y @ y):  # other pairs would make the estimate indefinite
            steps, changes = np.vstack([s, steps[:-1]]), np.vstack([y, changes[:-1]])
        direction = _newton_direction(gradient, steps, changes)
        rate = self._full_step_or_search(direction, gradient)
        if not rate:
            steps, changes, direction = np.zeros_like(steps), np.zeros_like(steps), -gradient
            rate = self.search(direction, self.default_rate)
        self.converged = not rate
        if rate:
            self.objective.weights += rate * direction
            self.state.update(
                steps=steps, changes=changes, step=rate * direction, gradient=gradient
            )

    def _full_step_or_search(self, direction: Array, gradient: Array) -> float:
        weights, promised = self.objective.weights, -float(direction @ gradient)
        if not promised > 0:
            return 0
        gained = self.objective.error(weights) - self.objective.error(weights + direction)
        # Goldstein's conditions: on a parabola, the best step gains half of what the slope says.
        return 1 if 0.01 < gained / promised < 0.95 else self.search(direction, 1)


def _newton_direction(gradient: Array, steps: Array, changes: Array) -> Array:
    """The quasi-Newton direction, by the two-loop recursion of L-BFGS."""
    pairs = [(s, y, sy) for s, y in zip(steps, changes, strict=True) if (sy := s @ y) > 0]
    direction, alphas = -gradient, []
    for s, y, sy in pairs:
        alphas.append(s @ direction / sy)
        direction -= alphas[-1] * y
    if pairs:
        _, y, sy = pairs[0]
        direction *= sy / (y @ y)
    for (s, y, sy), alpha in zip(reversed(pairs), reversed(alphas), strict=True):
        direction += (alpha - y @ direction / sy) * s
    return direction
