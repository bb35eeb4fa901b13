"""Layers that suit a network to a table: embeddings, and a learned scale for each input.

They follow Gorishniy, Rubachev and Babenko (2022), and RealMLP (Holzmüller and others, 2024).
"""

import math
from collections.abc import Collection, Sequence
from functools import partial
from itertools import accumulate
from typing import Literal, Self

import numpy as np
from pydantic import Field

from talweg.compute.tape import Tape, aligned
from talweg.errors import GraphError
from talweg.formulas import terms
from talweg.formulas.terms import Term
from talweg.network.axes import ListShape, Shape
from talweg.network.kinds.base import Gradients, Parameter, Ports, Weighted
from talweg.network.kinds.inputs import Place, Reader
from talweg.values import Array

_REACH = 3  # values are softly clipped to this many interquartile ranges
_RAMP = 0.25  # each ramp rises from minus this to plus this


class NumberEmbedding(Weighted):
    """Spells each number out as several, so that the next layer can follow jumps and bends."""

    kind: Literal["number_embedding"] = "number_embedding"
    bins: int = Field(
        default=8,
        ge=0,
        le=128,
        title="Bins",
        description="Ramps that each rise across an equal share of the training rows.",
    )
    waves: int = Field(
        default=3,
        ge=1,
        le=128,
        title="Periodic",
        description="Sine waves of each number, whose frequencies and phases are learned.",
    )

    title = "Numbers"
    on_sequences = "never"
    section = "Tables"
    recipe = "table"
    formula = "x = [z; ramps of z; sin(frequencies · z + phases)], z = s centered and bounded"
    keeps_width = False
    calibrates = True

    @property
    def caption(self) -> str:
        return f"{self.bins} bins, {self.waves} waves"

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        return ListShape((1 + self.bins + self.waves) * math.prod(inputs[0]))

    def parameters(self, given: Shape) -> tuple[Parameter, ...]:
        units = math.prod(given)
        ramps = ("slopes", "offsets") if self.bins else ()
        return (
            Parameter("phases", (self.waves, units), pace=4),
            Parameter("frequencies", (self.waves, units), pace=12),
            Parameter("medians", (units,), trains=False),
            Parameter("factors", (units,), 1, trains=False),
            *(Parameter(name, (self.bins, units), trains=False) for name in ramps),
        )

    def initialize(self, matrix: Array, random: np.random.Generator, suited: str) -> None:
        phases, frequencies = matrix[: self.waves], matrix[self.waves :]
        phases[:] = random.uniform(-np.pi, np.pi, phases.shape)
        frequencies[:] = random.normal(0, 1, phases.shape)

    def origins(self, inputs: Sequence[Array]) -> Array:
        return np.tile(inputs[0], 1 + self.bins + self.waves)

    def calibrate(self, parameters: dict[str, Array], values: Array) -> None:
        low, first, median, third, high = np.quantile(values, [0, 0.25, 0.5, 0.75, 1], 1)
        spread = np.where(third - first > 1e-4 * (high - low), third - first, (high - low) / 2)
        parameters["medians"][:], parameters["factors"][:] = median, 1 / np.where(spread, spread, 1)
        u = (values - median[:, None]) * parameters["factors"][0, :, None]
        for unit, z in enumerate(u / np.sqrt(1 + (u / _REACH) ** 2) if self.bins else ()):
            # Each member of an ensemble has edges of its own, which evens out their corners.
            count, ordered = len(parameters["slopes"]), np.sort(z)
            for member in range(count):
                edges = _edges(ordered, self.bins, (member + 0.5) / count - 0.5)
                slopes = 2 * _RAMP / np.diff(edges)
                own = member, slice(len(slopes)), unit
                parameters["slopes"][own] = slopes
                parameters["offsets"][own] = -slopes * edges[:-1] - _RAMP

    def forward(self, tape: Tape, ports: Ports) -> None:
        own = {name: values[..., None] for name, values in ports.parameters.items()}
        z, ramps, waves = self._parts(ports.output)
        u, root, angles = z[..., 0, :, :], tape.buffer(z[..., 0, :, :]), tape.buffer(waves)
        tape(np.subtract, ports.inputs[0], own["medians"], out=u)
        tape(np.multiply, u, own["factors"], out=u)
        tape(np.multiply, u, u, out=root)
        tape(np.multiply, root, _REACH**-2, out=root)
        tape(np.add, root, 1, out=root)
        tape(np.sqrt, root, out=root)
        tape(np.divide, u, root, out=u)
        biased = aligned((*u.shape[:-1], 2, u.shape[-1]), tape.dtype, 1)
        tape.copy(u, out=biased[..., 1, :])
        if self.bins:
            _affine(tape, biased, own["offsets"], own["slopes"], out=ramps)
            ends = (np.array(sign * _RAMP, tape.dtype) for sign in (-1, 1))
            tape.steps.append(partial(ramps.clip, *ends, ramps))
        _affine(tape, biased, own["phases"], own["frequencies"], out=angles)
        tape(np.sin, angles, out=waves)
        ports.kept += root, angles

    def backward(self, tape: Tape, ports: Ports, gradients: Gradients) -> None:
        (root, angles), own = ports.kept, gradients.parameters
        (z, ramps, _), (of_z, of_ramps, of_waves) = map(
            self._parts, (ports.output, gradients.output)
        )
        turned, ones = tape.buffer(angles), np.ones(z.shape[-1], tape.dtype)
        tape(np.cos, angles, out=turned)
        tape(np.multiply, turned, of_waves, out=turned)
        if own:
            tape(np.matmul, turned, ones, out=own["phases"])
            tape(np.vecdot, turned, z, out=own["frequencies"])
        if (delta := gradients.inputs[0]) is None:
            return
        weights = {name: values[..., None] for name, values in ports.parameters.items()}
        shares = tape.buffer(gradients.output)
        plain, by_ramps, by_waves = self._parts(shares)
        tape.copy(of_z, out=plain)
        tape(np.multiply, turned, weights["frequencies"], out=by_waves)
        if self.bins:
            tape(np.abs, ramps, out=by_ramps)
            tape(np.less, by_ramps, _RAMP, out=by_ramps)
            tape(np.multiply, by_ramps, weights["slopes"], out=by_ramps)
            tape(np.multiply, by_ramps, of_ramps, out=by_ramps)
        stacked = shares.reshape(*delta.shape[:-2], -1, *delta.shape[-2:])
        tape.steps.append(partial(np.add.reduce, stacked, -3, None, delta))
        for _ in range(3):
            tape(np.divide, delta, root, out=delta)
        tape(np.multiply, delta, weights["factors"], out=delta)

    def export(self, *inputs: Term) -> Term:
        u = (inputs[0] - Term("medians")) * Term("factors")
        z = terms.unsqueeze(u / terms.sqrt(1 + u * u / _REACH**2), [1])
        ramps = terms.maximum(z * Term("slopes") + Term("offsets"), -_RAMP)
        waves = terms.sin(z * Term("frequencies") + Term("phases"))
        parts = (z, terms.minimum(ramps, _RAMP), waves) if self.bins else (z, waves)
        return terms.flatten(terms.concatenate(*parts))

    def _parts(self, values: Array) -> list[Array]:
        """Views of the numbers, their ramps and their waves, each (..., count, units, rows)."""
        count = 1 + self.bins + self.waves
        stacked = values.reshape(*values.shape[:-2], count, -1, values.shape[-1])
        return np.split(stacked, [1, 1 + self.bins], -3)


def _affine(tape: Tape, biased: Array, offsets: Array, slopes: Array, *, out: Array) -> None:
    """Records offsets + slopes · z, given [1; z] as (..., units, 2, rows).

    A small product for each unit is up to three times as fast as broadcasting twice.
    """
    *members, count, units, _ = slopes.shape
    pairs = aligned((*members, units, count, 2), tape.dtype)
    for index, values in enumerate((offsets, slopes)):
        tape.copy(values[..., 0].mT, out=pairs[..., index])
    tape(np.matmul, pairs, biased, out=out.swapaxes(-2, -3))


def _edges(ordered: Array, bins: int, shift: float) -> Array:
    """The rising edges of at most `bins` bins, the inner ones moved by `shift` of a bin.

    A value that many rows have takes no more than one edge.
    """
    levels = np.r_[0, (np.arange(1, bins) + shift) / bins, 1]
    distinct, counts = np.unique(ordered.round(4), return_counts=True)
    if len(distinct) <= bins + 1:
        return distinct
    shares = np.minimum(counts, len(ordered) / bins / 2).cumsum()
    return np.unique(
        distinct[np.searchsorted(shares, levels * shares[-1]).clip(0, len(counts) - 1)]
    )


class Embedding(Reader, Weighted):
    """A few learned numbers for each category, in place of an input for each."""

    kind: Literal["embedding"] = "embedding"
    size: int = Field(
        default=8, ge=1, le=1024, title="Size", description="The numbers for each category."
    )

    title = "Embedding"
    section = "Tables"
    recipe = "table"
    formula = "x = the category's row of the table, for each column; 0 for a new category"
    size_field = "size"

    @property
    def caption(self) -> str:
        return ", ".join(self.columns) or "categories"

    def usual(self, places: Sequence[Place], taken: Collection[Place]) -> list[Place]:
        return [p for p in places if p.is_indexed] or [p for p in places if p.categories]

    def bound(self, places: Sequence[Place], taken: Collection[Place] = ()) -> Self:
        bound = super().bound(places)
        if numbers := [place.column for place in bound.places if not place.categories]:
            raise GraphError(f"“{numbers[0]}” holds numbers, and an Embedding takes categories.")
        return bound.model_copy(update={"is_whole": False})

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        return ListShape(len(self.places) * self.size)

    def parameters(self, given: Shape) -> tuple[Parameter, ...]:
        shape = self._starts[-1], self.size
        return (Parameter("table", shape, decays=True, pace=4),)

    def initialize(self, matrix: Array, random: np.random.Generator, suited: str) -> None:
        matrix[:] = random.normal(0, 0.05, matrix.shape)

    def origins(self, inputs: Sequence[Array]) -> Array:
        return np.repeat([place.start for place in self.places], self.size)

    def forward(self, tape: Tape, ports: Ports) -> None:
        data, out = ports.inputs[0], self._by_column(ports.output)
        counting = np.zeros((len(self.places), data.shape[-2]), tape.dtype)
        for own, place in zip(counting, self.places, strict=True):
            own[place.span] = np.arange(1, 1 + place.width)
        found = np.empty((*out.shape[:-3], len(counting), data.shape[-1]), tape.dtype)
        known, rows = tape.buffer(found), np.empty(found.shape, np.intp)
        tape(np.matmul, counting, data, out=found)
        tape(np.sign, found, out=known)
        tape(np.add, found, np.array(self._starts[:-1], tape.dtype)[:, None] - 1, out=found)
        tape(np.multiply, found, known, out=found)
        tape.steps.append(partial(np.copyto, rows, found, "unsafe"))
        looked_up = np.empty((*found.shape, self.size), tape.dtype)
        for member in np.ndindex(found.shape[:-2]):
            table = ports.weights[member]
            tape.steps.append(partial(table.take, rows[member], 0, looked_up[member], "clip"))
        tape(np.multiply, looked_up.mT, known[..., None, :], out=out)
        ports.kept += rows, known

    def backward(self, tape: Tape, ports: Ports, gradients: Gradients) -> None:
        if (table := gradients.weights) is None:
            return
        rows, known = ports.kept
        given = self._by_column(gradients.output)
        shares = np.empty(given.shape, tape.dtype)
        entries = np.empty(shares.shape, np.intp)
        tape(np.multiply, given, known[..., None, :], out=shares)
        tape(np.multiply, rows[..., None, :], np.array(self.size), out=entries)
        tape(np.add, entries, np.arange(self.size)[:, None], out=entries)
        tape.copy(np.zeros(()), out=table)
        for member in np.ndindex(rows.shape[:-2]):  # flat, since only that is fast
            flat = (each[member].reshape(-1) for each in (table, entries, shares))
            tape.steps.append(partial(np.add.at, *flat))

    def export(self, *inputs: Term) -> Term:
        pieces = []
        for place, start in zip(self.places, self._starts, strict=False):
            given = terms.columns(inputs[0], list(place.span))
            if place.is_indexed:
                rows = terms.rows(Term("table"), terms.whole(terms.maximum(given + (start - 1), 0)))
                pieces.append(terms.flatten(rows) * terms.sign(given))
            else:
                own = list(range(start, start + place.categories))
                pieces.append(given @ terms.rows(Term("table"), own))
        return terms.concatenate(*pieces)

    @property
    def _starts(self) -> list[int]:
        """Each column's first row in the embedding table, and then the table's number of rows."""
        return list(accumulate((place.categories for place in self.places), initial=0))

    def _by_column(self, values: Array) -> Array:
        return values.reshape(*values.shape[:-2], -1, self.size, values.shape[-1])


class Scale(Weighted):
    """Multiplies each value by a learned factor, which can mute those that do not matter."""

    kind: Literal["scale"] = "scale"

    title = "Scale"
    section = "Tables"
    recipe = "table"
    formula = "x = scales ⊗ s"
    derivative = "That is scales ⊗ the gradient."
    is_linear = True
    is_linear_in_weights = True

    def parameters(self, given: Shape) -> tuple[Parameter, ...]:
        return (Parameter("scales", (math.prod(given),), 1, decays=True, pace=6),)

    def origins(self, inputs: Sequence[Array]) -> Array:
        return inputs[0]

    def forward(self, tape: Tape, ports: Ports) -> None:
        tape(np.multiply, ports.inputs[0], ports.weights.mT, out=ports.output)

    def backward(self, tape: Tape, ports: Ports, gradients: Gradients) -> None:
        if own := gradients.parameters:
            tape(np.vecdot, gradients.output, ports.inputs[0], out=own["scales"])
        if (delta := gradients.inputs[0]) is not None:
            tape(np.multiply, gradients.output, ports.weights.mT, out=delta)

    def export(self, *inputs: Term) -> Term:
        return inputs[0] * Term("scales")
