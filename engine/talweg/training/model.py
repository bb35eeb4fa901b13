"""A trained network with its preprocessing: tables in, answers out."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from talweg.data import Encoder
from talweg.network import Plan
from talweg.network.plan import Weight
from talweg.progress import Progress, no_progress
from talweg.runtime.program import outputs
from talweg.runtime.swaps import swapped_outputs
from talweg.training.predictor import Prediction, Predictor, Threshold
from talweg.values import Array


@dataclass(frozen=True, eq=False)
class Model(Predictor):
    """One network at some weights, or an ensemble whose members' outputs are averaged."""

    plan: Plan
    encoder: Encoder
    weights: Array  # (size,), or (members, size)
    # By target, the classes' real shares, where training weighted them to be equal.
    priors: Mapping[str, Sequence[float]] = field(default_factory=dict)
    voters: Array | None = None  # (members, rows): who answers each row of one part, if not all
    threshold: Threshold | None = None
    # Whether it works in the precision that it was trained in. In float32 that is twice as fast,
    # but a row's seventh digit then depends on the rows beside it.
    is_quick: bool = False

    @property
    def cost(self) -> int:
        return self.count * self.plan.work

    @property
    def count(self) -> int:
        """How many members it has."""
        return self.weights.size // self.plan.size

    @property
    def members(self) -> list["Model"]:
        """Each as a model of its own."""
        return [replace(self, weights=own) for own in np.atleast_2d(self.weights)]

    @cached_property
    def quick(self) -> "Model":
        """The same model, for pictures and for means over many rows."""
        return replace(self, is_quick=True)

    @cached_property
    def _working(self) -> Array:
        is_kept = self.is_quick or self.plan.is_spatial
        return self.weights if is_kept else self.weights.astype(np.float64, copy=False)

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
        return self.decoded(self.outputs(inputs, progress))

    def outputs(
        self, inputs: Array, progress: Progress = no_progress, nodes: Sequence[int] = ()
    ) -> list[Array]:
        """What reaches each Output, or leaves each of some `nodes`: (width, rows)."""
        if self.voters is None:
            return outputs(self.plan, self._working, inputs, progress, nodes)
        nodes = nodes or [head.source for head in self.plan.heads]
        totals = [np.zeros((self.plan.widths[node], len(inputs))) for node in nodes]
        for weights, own in zip(self._working, self.voters, strict=True):
            found = outputs(self.plan, weights, inputs[own], progress, nodes)
            for total, values in zip(totals, found, strict=True):
                total[:, own] += values
        return [total / self.voters.sum(0) for total in totals]

    def answers_with_swaps(
        self, inputs: Array, donors: Array, spans: Sequence[Array | slice], progress: Progress
    ) -> Iterator[list[Prediction]]:
        """For each span of the inputs, the answers with the `donors`' values there."""
        members = np.atleast_2d(self._working)
        voters = np.ones((len(members), len(inputs)), bool) if self.voters is None else self.voters
        totals = [np.zeros((len(spans), head.width, len(inputs))) for head in self.plan.heads]
        for index, (weights, own) in enumerate(zip(members, voters, strict=True)):
            progress(index / len(members))
            if own.any():
                rows = slice(None) if own.all() else own
                found = swapped_outputs(
                    self.plan, weights, inputs[rows], donors[rows], spans, progress
                )
                for total, values in zip(totals, found, strict=True):
                    total[..., rows] += values
        votes = voters.sum(0)
        return (self.decoded([each / votes for each in own]) for own in zip(*totals, strict=True))

    def on(self, rows: Array) -> "Model":
        """The model for some rows of its part, where who answers depends on the row."""
        return self if self.voters is None else replace(self, voters=self.voters[:, rows])

    def with_member(self, index: int, member: "Model") -> "Model":
        """The ensemble with other weights in one member."""
        weights = self.weights.copy()
        weights[index] = member.weights
        return replace(self, weights=weights)

    def repeated(self, count: int) -> "Model":
        """An ensemble whose members are all this one network."""
        return replace(self, weights=np.tile(self.weights, (count, 1))) if count > 1 else self

    def decoded(self, values: Sequence[Array]) -> list[Prediction]:
        """One for each target, from each head's outputs, (width, rows)."""
        answers = []
        for head, h in zip(self.plan.heads, values, strict=True):
            for index, name in enumerate(head.targets):
                code = self.encoder.target(name)
                if head.rebuilds:
                    answer = Prediction(code, h.T, None, self.encoder.feature_names)
                elif head.classes:
                    shares = head.probabilities(h).T
                    if name in self.priors:  # Bayes's rule undoes the weighting
                        shares *= self.priors[name]
                        shares /= shares.sum(1, keepdims=True)
                    cut = (
                        self.threshold if self.threshold and self.threshold.target == name else None
                    )
                    answer = Prediction(code, cut.decide(shares) if cut else head.decide(h), shares)
                else:
                    amounts = np.clip(code.amounts(h[index]), code.floor, code.ceiling)
                    answer = Prediction(code, amounts, None)
                answers.append(answer)
        return answers
