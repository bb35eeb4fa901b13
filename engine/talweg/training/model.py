"""A trained network with its preprocessing: tables in, answers out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from talweg.data import Encoder
from talweg.network import Plan
from talweg.network.plan import Weight
from talweg.progress import Progress, no_progress
from talweg.runtime.program import outputs
from talweg.training.predictor import Prediction, Predictor
from talweg.values import Array


@dataclass(frozen=True, eq=False)
class Model(Predictor):
    """One network at some weights."""

    plan: Plan
    encoder: Encoder
    weights: Array
    # By target, the classes' real shares, where training weighted them to be equal.
    priors: Mapping[str, Sequence[float]] = field(default_factory=dict)

    @property
    def cost(self) -> int:
        return self.plan.size

    @cached_property
    def _doubles(self) -> Array:
        return self.weights.astype(np.float64, copy=False)

    def weight(self, which: Weight) -> float:
        """The value of one weight."""
        return float(self.plan.layers[which.node].of(self.weights)[which.row, which.unit])

    def with_weights(self, values: Mapping[Weight, float]) -> "Model":
        """The model with some weights set by hand."""
        weights = self.weights.copy()
        for which, value in values.items():
            self.plan.layers[which.node].of(weights)[which.row, which.unit] = value
        return replace(self, weights=weights)

    def answers(self, inputs: Array, progress: Progress = no_progress) -> list[Prediction]:
        answers = []
        values = outputs(self.plan, self._doubles, inputs, progress)
        for head, h in zip(self.plan.heads, values, strict=True):
            for index, name in enumerate(head.targets):
                code = self.encoder.target(name)
                if head.classes:
                    shares = head.probabilities(h).T
                    if name in self.priors:  # Bayes's rule undoes the weighting
                        shares *= self.priors[name]
                        shares /= shares.sum(1, keepdims=True)
                    answer = Prediction(code, head.decide(h), shares)
                else:
                    amounts = np.clip(code.amounts(h[index]), code.floor, code.ceiling)
                    answer = Prediction(code, amounts, None)
                answers.append(answer)
        return answers
