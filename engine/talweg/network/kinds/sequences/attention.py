"""Multi-head self-attention (Vaswani and others, 2017)."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field

from talweg.compute.tape import Tape, aligned
from talweg.errors import GraphError
from talweg.formulas import sequences
from talweg.formulas.terms import Term
from talweg.network.axes import Shape
from talweg.network.kinds.base import Gradients, Parameter, Ports, Weighted
from talweg.network.kinds.sequences.base import AcrossSteps
from talweg.network.steps import Steps
from talweg.values import Array
from talweg.wording import counted

_MAPS = "query", "key", "value", "output"
_FAR_BELOW = -1e30  # a score that no key can have


class Attended(NamedTuple):
    """What a forward pass keeps. The last three axes are (heads, rows, ...) in all but `mixed`."""

    queries: Array  # (..., heads, rows, size, steps), already divided by √size
    keys: Array
    values: Array
    weights: Array  # (..., heads, rows, keys, queries)
    mixed: Array  # (..., 1 + units, columns), under a row of ones


class Attention(AcrossSteps, Weighted):
    """Lets each step gather from the steps that matter to it, by matching a query to their keys."""

    kind: Literal["attention"] = "attention"
    heads: int = Field(
        default=4,
        ge=1,
        le=64,
        title="Heads",
        description="Each head attends in its own way, with an equal share of the units.",
    )

    title = "Attention"
    formula = "x = softmax(queries · keys / √size) · values for each head, and then a Dense"
    size_field = "heads"
    fixed_settings = "heads", "causal"

    @property
    def caption(self) -> str:
        return counted(self.heads, "head") + ", causal" * bool(self.causal)

    @property
    def is_layer(self) -> bool:
        return False

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        shape = self.sequence(inputs[0])
        if shape.units % self.heads:
            raise GraphError(
                f"Its {self.heads} heads cannot share {counted(shape.units, 'unit')} equally. "
                f"Change the heads, or give the layer before it a multiple of {self.heads}."
            )
        return shape

    def extra_values(self, shape: Shape) -> int:
        steps, units = self.sequence(shape)
        return steps * (4 * units + self.heads * steps)

    def parameters(self, given: Shape) -> tuple[Parameter, ...]:
        units = given.units
        return tuple(
            each
            for name in _MAPS
            for each in (
                Parameter(f"{name}_biases", (units,)),
                Parameter(f"{name}_weights", (units, units), decays=True),
            )
        )

    def initialize(self, matrix: Array, random: np.random.Generator, suited: str) -> None:
        weights = _by_map(matrix)[:, 1:]
        weights[:] = random.normal(0, math.sqrt(1 / (2 * matrix.shape[1])), weights.shape)

    def forward(self, tape: Tape, ports: Ports) -> None:
        steps, maps, out = ports.sequence, _by_map(ports.weights), ports.output
        *members, units, columns = out.shape
        found = aligned((*members, 3, units, columns), tape.dtype)
        tape.product(maps[..., :3, :, :].mT, ports.biased_inputs[0][..., None, :, :], out=found)
        queries, keys, values = (self._by_head(steps, x) for x in np.moveaxis(found, -3, 0))
        tape(np.multiply, found[..., 0, :, :], self._scale(units), out=found[..., 0, :, :])

        # With the keys as the first axis, the softmax works on long rows.
        scores = aligned((*members, steps.count, self.heads * columns), tape.dtype)
        tape(np.matmul, keys.mT, queries, out=(weights := self._by_key(steps, scores)))
        by_head = scores.reshape(*members, steps.count, self.heads, steps.rows, steps.count)
        tape(np.add, by_head, self._hiding(tape, steps), out=by_head)
        tape(np.subtract, scores, tape.over_units(np.maximum, scores), out=scores)
        tape(np.exp, scores, out=scores)
        tape(np.divide, 1, totals := tape.over_units(np.add, scores), out=totals)
        tape(np.multiply, scores, totals, out=scores)

        mixed = aligned((*members, 1 + units, columns), tape.dtype, 1)
        tape(np.matmul, values, weights, out=self._by_head(steps, mixed[..., 1:, :]))
        tape.product(maps[..., 3, :, :].mT, mixed, out=out)
        ports.kept += Attended(queries, keys, values, weights, mixed), scores

    def backward(self, tape: Tape, ports: Ports, gradients: Gradients) -> None:
        steps, maps, given = ports.sequence, _by_map(ports.weights), gradients.output
        (queries, keys, values, weights, mixed), scores = ports.kept
        tape.product(maps[..., 3, 1:, :], given, out=(spare := tape.buffer(given)))
        of_mixed, of_scores = self._by_head(steps, spare), tape.buffer(scores)
        of_found = aligned((*given.shape[:-2], 3, *given.shape[-2:]), tape.dtype)
        of_queries, of_keys, of_values = (
            self._by_head(steps, x) for x in np.moveaxis(of_found, -3, 0)
        )
        tape(np.matmul, of_mixed, weights.mT, out=of_values)
        tape(np.matmul, values.mT, of_mixed, out=(of_weights := self._by_key(steps, of_scores)))

        along = tape.buffer(scores[..., 0, :])  # the softmax's derivative is w (g − Σ w g)
        tape.steps.append(partial(np.einsum, "...kq,...kq->...q", scores, of_scores, out=along))
        tape(np.subtract, of_scores, along[..., None, :], out=of_scores)
        tape(np.multiply, of_scores, scores, out=of_scores)
        tape(np.matmul, keys, of_weights, out=of_queries)
        tape(np.matmul, queries, of_weights.mT, out=of_keys)
        first = of_found[..., 0, :, :]
        tape(np.multiply, first, self._scale(given.shape[-2]), out=first)

        if gradients.weights is not None:
            of_maps, inputs = _by_map(gradients.weights), ports.biased_inputs[0][..., None, :, :]
            tape.product(inputs, of_found.mT, out=of_maps[..., :3, :, :])
            tape.product(mixed, given.mT, out=of_maps[..., 3, :, :])
        if (delta := gradients.inputs[0]) is not None:
            tape.product(maps[..., 0, 1:, :], first, out=delta)
            for index in (1, 2):
                tape.product(maps[..., index, 1:, :], of_found[..., index, :, :], out=spare)
                tape(np.add, delta, spare, out=delta)

    def _scale(self, units: int) -> float:
        return 1 / math.sqrt(units // self.heads)

    def _by_head(self, steps: Steps, values: Array) -> Array:
        """A view of (..., units, columns) as (..., heads, rows, size, steps)."""
        split = values.reshape(*values.shape[:-2], self.heads, -1, steps.columns, copy=False)
        return steps.by_row(split).swapaxes(-3, -2)

    def _by_key(self, steps: Steps, scores: Array) -> Array:
        """A view of the scores as (..., heads, rows, keys, queries)."""
        split = scores.reshape(*scores.shape[:-1], self.heads, steps.rows, steps.count)
        return np.moveaxis(split, -4, -2)

    def _hiding(self, tape: Tape, steps: Steps) -> Array:
        """What is added to the scores to hide some keys, (..., keys, 1, rows, queries)."""
        shape = steps.count, 1, steps.rows, steps.count
        if self.causal:  # which hides the padding too, since that comes last
            is_later = np.tri(steps.count, k=-1)[:, None, None, :]
            return aligned(shape, tape.dtype, _FAR_BELOW * is_later)
        hiding = aligned((*steps.mask.shape[:-2], *shape), tape.dtype)
        tape(np.subtract, 1, steps.as_list(steps.mask)[..., None], out=hiding)
        tape(np.multiply, hiding, _FAR_BELOW, out=hiding)
        return hiding

    def export(self, *inputs: Term) -> Term:
        def mapped(x: Term, name: str) -> Term:
            return x @ Term(f"{name}_weights") + Term(f"{name}_biases")

        steps, units = inputs[0].shape
        attend = sequences.attention(steps, units, self.heads, causal=bool(self.causal))
        mixed = attend(*(mapped(inputs[0], name) for name in _MAPS[:3]), sequences.MASK)
        return mapped(mixed, "output")


def _by_map(matrix: Array) -> Array:
    """A view of the weights as (..., 4, 1 + units, units), for the four maps in turn."""
    return matrix.reshape(*matrix.shape[:-2], len(_MAPS), -1, matrix.shape[-1], copy=False)
