"""The perceptron learning algorithm, with a pocket (Rosenblatt, 1958; Gallant, 1990)."""

from functools import cached_property

import numpy as np

from talweg.network import Plan
from talweg.network.heads import ClassificationHead
from talweg.network.kinds import Dense, HardThreshold, Input, Output
from talweg.training.optimizers.base import Optimizer
from talweg.values import Array

# Judging weights takes a pass over all rows. Past this many, not every update is judged,
# so that an epoch's time stays in proportion to its rows.
_ROWS_JUDGED_EVERY_UPDATE = 1000


class Perceptron(Optimizer):
    """On a misclassified row, w += y x. The run's weights are the pocket: the best seen."""

    name = "perceptron"
    title = "Perceptron"

    @classmethod
    def refusal(cls, plan: Plan) -> str:
        wanted = Input, Dense, HardThreshold, Output
        ops = [node.op for node in plan.nodes]
        if len(ops) != len(wanted) or not all(map(isinstance, ops, wanted)):
            return (
                "The perceptron rule trains one layer only: Input, Dense, then Sign or Step, "
                "and Output. Build that, or choose another optimizer."
            )
        if plan.heads[0].classes != 2:
            return (
                "The perceptron rule tells two classes apart. Set one class against the rest, "
                "or choose another optimizer."
            )
        return ""

    @classmethod
    def fixed_batch(cls, rows: int) -> int:
        return 1

    def start(self) -> dict[str, Array]:
        return {
            "weights": self.objective.weights.copy(),
            "pocket_error": np.full((), self.objective.error(self.objective.weights)),
            "updates": np.zeros((), np.int64),
        }

    @cached_property
    def _signs(self) -> Array:
        """The target y = ±1 of each unit for each class, (units, 2)."""
        head = self.objective.plan.heads[0]
        assert isinstance(head, ClassificationHead)
        return np.where(head.codebook() == 1, 1.0, -1.0)

    def step(self, batch: Array, rate: float) -> None:
        examples, state = self.objective.examples, self.state
        x, y = examples.inputs[batch[0]], self._signs[:, examples.answers[0][batch[0]]]
        wrong = (x @ state["weights"].reshape(len(x), -1) > 0) != (y > 0)
        if wrong.any():
            weights = state["weights"] + np.outer(x, y * wrong).ravel()
            judged = state["updates"] % (1 + len(examples) // _ROWS_JUDGED_EVERY_UPDATE) == 0
            if judged:
                self._judge(weights)
            state["weights"][:] = weights
            state["updates"] += 1
        elif batch[0] == examples.rows[0]:  # once an epoch, in case the updates have ceased
            self._judge(state["weights"])
        self.converged = not state["pocket_error"]

    def _judge(self, weights: Array) -> None:
        if (error := self.objective.error(weights)) < self.state["pocket_error"]:
            self.objective.weights[:] = weights
            self.state["pocket_error"][()] = error
