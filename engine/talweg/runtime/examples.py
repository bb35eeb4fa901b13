"""Rows of data in the form that a program loads."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from talweg.data import Part
from talweg.data.dataset import TrainingData
from talweg.data.encoding.compact_rows import Inputs
from talweg.network import Plan
from talweg.values import Array


@dataclass(frozen=True)
class Examples:
    """Inputs and answers, and which of their rows take part."""

    inputs: Inputs  # (all rows, 1 + width), shared with the data set
    answers: tuple[Array, ...]  # for each head: class indexes (all rows,) or (width, all rows)
    class_weights: tuple[Array | None, ...]  # for each head
    rows: Array  # which of all rows take part
    smoothing: float = 0  # the share of a class's target that is spread over all the classes

    @classmethod
    def of(
        cls, plan: Plan, dataset: TrainingData, part: Part, *, balanced: bool = False
    ) -> "Examples":
        """The examples of one part of the data.

        With `balanced`, each class of the training rows counts as much as any other.
        """
        shares = {name: dataset.class_shares(name) for name in plan.targets if balanced}
        return cls.weighted(plan, part, shares)

    @classmethod
    def weighted(cls, plan: Plan, part: Part, shares: Mapping[str, Array]) -> "Examples":
        """The examples of one part, with classes weighted inversely to their `shares`."""
        answers, class_weights = [], []
        for head in plan.heads:
            answers.append(head.answers(part.inputs, part.targets))
            weights = None
            if head.classes and (own := shares.get(head.targets[0])) is not None:
                weights = 1 / (np.count_nonzero(own) * np.where(own > 0, own, own[own > 0].min()))
            class_weights.append(weights)
        return cls(part.inputs, tuple(answers), tuple(class_weights), np.arange(len(part)))

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def columns(self) -> Array:
        """A copy of the inputs as (width, all rows)."""
        return np.ascontiguousarray(self.inputs[:, 1:].T)

    def sample(self, most: int) -> "Examples":
        """A sample of at most this many rows, always the same ones."""
        if len(self) <= most:
            return self
        rows = np.sort(np.random.default_rng(0).choice(self.rows, most, replace=False))
        return replace(self, rows=rows)
