"""A trained network with its preprocessing: tables in, answers out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from talweg.data import Encoder, Table
from talweg.network import Plan
from talweg.network.plan import Weight
from talweg.progress import Progress, no_progress
from talweg.runtime.program import outputs
from talweg.values import Array


@dataclass(frozen=True)
class Prediction:
    """What the network says about one target, for each row."""

    target: str
    classes: tuple[str, ...]  # empty for a number
    values: Array  # class indexes, or numbers in the target's units
    probabilities: Array | None  # (rows, classes)

    @property
    def spelled(self) -> Array:
        """The classes as the user spelled them, or the numbers."""
        return np.array(self.classes, object)[self.values] if self.classes else self.values


@dataclass(frozen=True)
class Predictions:
    answers: list[Prediction]
    notes: tuple[str, ...]  # missing cells and unseen categories, counted

    def columns(self) -> dict[str, Array]:
        """The first target's columns go by plain names; any others' carry their target's."""
        columns = {}
        for index, answer in enumerate(self.answers):
            suffix = f"_{answer.target}" if index else ""
            columns[f"prediction{suffix}"] = answer.spelled
            if answer.probabilities is not None:
                for name, shares in zip(answer.classes, answer.probabilities.T, strict=True):
                    columns[f"probability{suffix}_{name}"] = shares
        return columns


@dataclass(frozen=True, eq=False)
class Model:
    plan: Plan
    encoder: Encoder
    weights: Array
    # By target, the classes' real shares, where training weighted them to be equal.
    priors: Mapping[str, Sequence[float]] = field(default_factory=dict)

    def weight(self, which: Weight) -> float:
        return float(self.plan.layers[which.node].of(self.weights)[which.row, which.unit])

    def with_weights(self, values: Mapping[Weight, float]) -> "Model":
        weights = self.weights.copy()
        for which, value in values.items():
            self.plan.layers[which.node].of(weights)[which.row, which.unit] = value
        return replace(self, weights=weights)

    def predict_table(self, table: Table, progress: Progress = no_progress) -> Predictions:
        encoded = self.encoder.encode(table, progress=progress)
        return Predictions(self.answers(encoded.inputs, progress), tuple(encoded.notes))

    def answer(self, target: str, inputs: Array, progress: Progress = no_progress) -> Prediction:
        return next(each for each in self.answers(inputs, progress) if each.target == target)

    def answers(self, inputs: Array, progress: Progress = no_progress) -> list[Prediction]:
        """One for each target, from encoded inputs of (rows, 1 + width)."""
        answers = []
        values = outputs(self.plan, self.weights, inputs, progress)
        for head, h in zip(self.plan.heads, values, strict=True):
            for index, name in enumerate(head.targets):
                code = self.encoder.target(name)
                if head.classes:
                    shares = head.probabilities(h).T
                    if name in self.priors:  # Bayes's rule undoes the weighting
                        shares *= self.priors[name]
                        shares /= shares.sum(1, keepdims=True)
                    answer = Prediction(name, code.classes, head.decide(h), shares)
                else:
                    amounts = np.clip(code.amounts(h[index]), code.floor, code.ceiling)
                    answer = Prediction(name, (), amounts, None)
                answers.append(answer)
        return answers
