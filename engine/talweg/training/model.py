"""A trained network with its preprocessing: tables in, answers out."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import DTypeLike

from talweg.compute.parallel import VECTOR, OneBlasThread, map_on_cores
from talweg.data import Encoder, TargetEncoding
from talweg.data.encoding.compact_rows import Inputs
from talweg.network import Plan
from talweg.network.folding import with_scales_folded
from talweg.network.heads import ClassificationHead
from talweg.network.plan import Weight
from talweg.progress import Progress, no_progress
from talweg.runtime.program import chunk_rows, outputs
from talweg.runtime.substitution import mixed_outputs, substituted_outputs
from talweg.training.predictor import Prediction, Predictor, Threshold, positive_classes
from talweg.values import Array

_WORTH_FLOAT32 = 50_000  # multiplications for a row
_BLOCK = 256  # rows; fewer slow a large table down, and more a single row


@dataclass(frozen=True, eq=False)
class Model(Predictor):
    """One network at some weights, or an ensemble whose members' outputs are averaged."""

    plan: Plan
    encoder: Encoder
    weights: Array  # (members, size)
    # By target, the classes' real shares, where training weighted them to be equal.
    priors: Mapping[str, Sequence[float]] = field(default_factory=dict)
    # (members, rows): which members predict each row of one part; None for all.
    voters: Array | None = None
    threshold: Threshold | None = None
    # Whether it works in the precision that it was trained in, on any number of rows at once. In
    # float32 that is fastest, but a row's seventh digit then depends on the rows beside it.
    is_quick: bool = False

    @property
    def cost(self) -> int:
        return self.count * self.plan.work

    @property
    def precision(self) -> DTypeLike:
        return self._working.dtype

    @property
    def count(self) -> int:
        """How many members it has."""
        return len(self.weights)

    @property
    def members(self) -> list["Model"]:
        """Each member as a model of its own."""
        return [replace(self, weights=own[None]) for own in self.weights]

    @property
    def vector(self) -> Array:
        """The flat weights, (size,), of a model that has one member."""
        (vector,) = self.weights
        return np.asarray(vector)

    @cached_property
    def quick(self) -> "Model":
        """The same model in its training precision: faster, for plots and means over many rows."""
        return replace(self, is_quick=True)

    @cached_property
    def _block(self) -> int:
        """How many rows a large ensemble on a table always runs at once, and otherwise 0.

        BLAS rounds differently for each shape of matrix. With one shape, float32 gives a row the
        same answer whichever rows come with it. All else can afford float64, in which
        one row need not fill a block.
        """
        is_flat = not (self.plan.is_spatial or self.plan.steps)
        is_large = (
            self.count > 1 and self.cost >= _WORTH_FLOAT32 and self.weights.dtype == np.float32
        )
        if self.is_quick or not (is_flat and is_large):
            return 0
        return min(_BLOCK, max(4, chunk_rows(self.plan) // VECTOR) * VECTOR)

    @cached_property
    def _working(self) -> Array:
        is_kept = self.is_quick or self.plan.is_spatial or self._block
        return self.weights if is_kept else self.weights.astype(np.float64, copy=False)

    @cached_property
    def _folded(self) -> tuple[Plan, Array]:
        return with_scales_folded(self.plan, self.weights)

    def weight(self, which: Weight) -> float:
        """The value of one weight."""
        return float(self.plan.layers[which.node].of(self.vector)[which.row, which.unit])

    def with_weights(self, values: Mapping[Weight, float]) -> "Model":
        """The model with some weights set by hand."""
        weights = self.weights.copy()
        for which, value in values.items():
            self.plan.layers[which.node].of(weights)[:, which.row, which.unit] = value
        return replace(self, weights=weights)

    def answers(self, inputs: Inputs, progress: Progress = no_progress) -> list[Prediction]:
        return self.decoded(self.outputs(inputs, progress))

    def outputs(
        self, inputs: Inputs, progress: Progress = no_progress, nodes: Sequence[int] = ()
    ) -> list[Array]:
        """What reaches each Output, or leaves each of some `nodes`: (width, rows)."""
        plan, members = self._folded if self._block and not nodes else (self.plan, self._working)
        if self.voters is None:
            return outputs(plan, members, inputs, progress, nodes, self._block)
        nodes = nodes or [head.source for head in plan.heads]
        totals = [np.zeros((plan.widths[node], len(inputs))) for node in nodes]
        for weights, own in zip(members, self.voters, strict=True):
            found = outputs(plan, weights, inputs[own], progress, nodes, self._block)
            for total, values in zip(totals, found, strict=True):
                total[:, own] += values
        return [total / self.voters.sum(0) for total in totals]

    def answers_with_substitutes(
        self, inputs: Array, donors: Array, spans: Sequence[Array | slice], progress: Progress
    ) -> Iterator[list[Prediction]]:
        """For each span of the inputs, the answers with the `donors`' values there."""
        members = self._working
        voters = np.ones((len(members), len(inputs)), bool) if self.voters is None else self.voters
        totals = [np.zeros((len(spans), head.width, len(inputs))) for head in self.plan.heads]
        for index, (weights, own) in enumerate(zip(members, voters, strict=True)):
            progress(index / len(members))
            if own.any():
                rows = slice(None) if own.all() else own
                found = substituted_outputs(
                    self.plan, weights, inputs[rows], donors[rows], spans, progress
                )
                for total, values in zip(totals, found, strict=True):
                    total[..., rows] += values
        votes = voters.sum(0)
        return (self.decoded([each / votes for each in own]) for own in zip(*totals, strict=True))

    def answer_along(
        self,
        rows: Array,
        others: Array,
        owners: Array,
        paths: tuple[Array, Array],
        progress: Progress,
    ) -> Prediction:
        """The first target's predictions along some paths to each row. See `mixed_outputs`."""

        def mixed(weights: Array) -> Array:
            with np.errstate(all="ignore"):
                return mixed_outputs(self.plan, weights, rows, others, owners, paths, progress)

        with OneBlasThread():
            each = map_on_cores(mixed, [*self._working], lambda *_: progress())
        return self.decoded([np.mean(each, 0, float).reshape(self.plan.heads[0].width, -1)])[0]

    def on(self, rows: Array) -> "Model":
        """The model for a subset of its part's rows, where `voters` differ from row to row."""
        return self if self.voters is None else replace(self, voters=self.voters[:, rows])

    def with_member(self, index: int, member: "Model") -> "Model":
        """The ensemble with other weights in one member."""
        weights = self.weights.copy()
        weights[index] = member.vector
        return replace(self, weights=weights)

    def repeated(self, count: int) -> "Model":
        """An ensemble whose members are all this one network."""
        return replace(self, weights=np.tile(self.weights, (count, 1)))

    def decoded(self, values: Sequence[Array]) -> list[Prediction]:
        """A prediction for each target, from the first heads' outputs, (width, rows)."""
        answers = []
        for head, h in zip(self.plan.heads, values, strict=False):
            for index, name in enumerate(head.targets):
                code = self.encoder.target(name)
                if head.rebuilds:
                    answer = Prediction(code, h.T, None, self.encoder.feature_names)
                elif code.horizon:  # normalized, until `in_units` gets each window's scale
                    answer = Prediction(code, h.T, None)
                elif head.is_sequence:
                    answer = Prediction.of_tokens(code, h.T.reshape(h.shape[1], -1, head.width))
                elif isinstance(head, ClassificationHead):
                    answer = self._classified(code, head.probabilities(h).T)
                else:
                    amounts = np.clip(code.amounts(h[index]), code.floor, code.ceiling)
                    answer = Prediction(code, amounts, None)
                answers.append(answer)
        return answers

    @property
    def two_classes(self) -> TargetEncoding | None:
        """The first target that has two classes, to which a threshold can apply, or None."""
        codes = (self.encoder.target(head.targets[0]) for head in self.plan.heads)
        return next((code for code in codes if len(code.classes) == 2), None)

    def threshold_for(self, target: str) -> Threshold | None:
        """The decision threshold of a two-class target, if it has one.

        It is the user's own, or with balanced classes the positive class's share.
        """
        if self.threshold and self.threshold.target == target:
            return self.threshold
        if len(shares := self.priors.get(target, ())) != 2:
            return None
        label = positive_classes(np.array(shares))[0]
        return Threshold(target=target, label=1 if label else 0, chance=shares[label])

    def _classified(self, code: TargetEncoding, weighted: Array) -> Prediction:
        """Predicts the most probable class, relative to its share if classes were balanced.

        A threshold, if there is one, decides instead.
        """
        shares = weighted
        if code.column in self.priors:  # Bayes's rule undoes the weighting
            shares = weighted * self.priors[code.column]
            shares /= shares.sum(1, keepdims=True)
        answer, cut = Prediction(code, weighted.argmax(1), shares), self.threshold_for(code.column)
        return answer.cut_at(cut) if cut else answer
