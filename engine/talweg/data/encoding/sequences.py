"""Sequences as inputs: their steps one after another, and then their length."""

from collections.abc import Iterator, Sequence
from typing import Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from talweg.data import limits
from talweg.data.encoding.base import Batch, Encoding, Fitting, TableSlice, X, missing_note
from talweg.data.encoding.scaling import center_and_scale, is_blurred_by_floats
from talweg.data.reading import SequenceLayout
from talweg.data.settings import DataSettings, is_sequence
from talweg.data.table import Column
from talweg.errors import DataError
from talweg.formulas import helpers, sequences, terms
from talweg.formulas.terms import Term
from talweg.values import Array
from talweg.wording import counted, listed, quoted

_MOST_MEASURED = 5_000_000  # values


class OfSequences(Encoding):
    """What the encodings of sequences have in common."""

    layout: SequenceLayout

    is_one_value = False

    @property
    def units(self) -> int:
        """How many values each step is to the network."""
        raise NotImplementedError

    @property
    def width(self) -> int:
        return self.values_in_cell + 1

    @property
    def feature_names(self) -> tuple[str, ...]:
        names = self.layout.channels or (self.column,)
        steps = range(1, self.layout.steps + 1)
        return *(f"{name} at step {step}" for step in steps for name in names), "length"

    def typical_inputs(self) -> Array:
        return np.append(np.zeros(self.values_in_cell), self.layout.steps)

    def typical_cell(self) -> Array:
        return np.full(self.values_in_cell, np.nan)

    def cell(self, column: Column, row: int) -> Array:
        return np.asarray(column.values[row])

    def _to_length(self, values: Array, each: int) -> Array:
        """Flat sequences, with NaN past their ends, cut or padded to the training length."""
        longest = int(helpers.sequence_lengths(values, each).max(initial=1))
        if longest > self.layout.steps:
            raise DataError(
                f"A sequence in {quoted(self.column)} has {longest:,} steps, and the network was "
                f"built for at most {self.layout.steps:,}. Shorten it, or train on longer ones."
            )
        fitted = np.full((len(values), self.values_in_cell), np.nan)
        fitted[:, : longest * each] = values[:, : longest * each]
        return fitted


class SequenceEncoding(OfSequences):
    """Sequences of numbers. Each channel has one scale for all its steps."""

    kind: Literal["steps"] = "steps"
    center: tuple[float, ...]
    scale: tuple[PositiveFloat, ...]
    fill: tuple[float, ...]
    has_unequal_lengths: bool = False

    meaning = "Each row's steps one after another, unscaled, with NaN past its end."

    @classmethod
    def takes(cls, column: Column, settings: DataSettings) -> bool:
        return is_sequence(column, settings) and not column.has_tokens

    @classmethod
    def fit(cls, columns: Sequence[Column], fitting: Fitting) -> Iterator[Self]:
        for column in columns:
            layout = column.sequence or _layout_of_array(column)
            rows = fitting.rows[:: 1 + len(fitting.rows) * column.values.shape[1] // _MOST_MEASURED]
            values = column.values[rows].reshape(-1, len(layout.channels)).astype(np.float64)
            known = (each[np.isfinite(each)] for each in values.T)
            means, spreads = zip(
                *(center_and_scale(x) if len(x) else (0, 1) for x in known), strict=True
            )
            is_ragged = bool(np.isnan(column.values[rows, -len(means) :]).all(1).any())
            is_scaled = fitting.settings.scale_inputs
            yield cls(
                column=column.name,
                layout=layout,
                center=means if is_scaled else (0,) * len(means),
                scale=spreads if is_scaled else (1,) * len(means),
                fill=means,
                has_unequal_lengths=is_ragged,
            )

    @classmethod
    def read(cls, batch: Batch[Self], cells: TableSlice) -> Iterator[Array]:
        (code,), (column,) = batch.codes, cells.columns
        is_array, gaps = column.kind == "array" and not column.has_tokens, 0
        if not is_array or _values_a_step(column, code.units) != code.units:
            each = counted(code.units, "value")
            raise DataError(f"Column {quoted(code.column)} must hold sequences of {each} a step.")
        for rows in cells.pieces(code.width):
            values = code._to_length(column.values[rows].astype(np.float64), code.units)
            filled = code.units * helpers.sequence_lengths(values, code.units).sum()
            gaps += int(filled - np.isfinite(values).sum())
            yield values
        cells.notes[code.column] = missing_note(code.column, gaps, "filled with the training mean")

    @classmethod
    def term(cls, batch: Batch[Self]) -> Term:
        steps, units = batch.codes[0].layout.steps, batch.codes[0].units
        fill, center, scale = (
            sequences.tiled(steps)(batch.each(name)[0]) for name in ("fill", "center", "scale")
        )
        scaled = (terms.fill_gaps(X, fill) - center) / scale
        return terms.concatenate(scaled, sequences.lengths(steps, units)(X))

    def reader(self) -> dict[str, object]:
        return {"steps": self.layout.steps, "channels": self.layout.channels}

    @property
    def units(self) -> int:
        return len(self.center)

    @property
    def values_in_cell(self) -> int:
        return self.layout.steps * self.units

    @property
    def needs_doubles(self) -> bool:
        return is_blurred_by_floats(self.center, self.scale)

    def levels_of(self, inputs: Array) -> Array:
        means = inputs[:, :-1].reshape(len(inputs), -1, self.units).sum(1) / inputs[:, -1:]
        # Of several channels, the distance from the usual, in which opposite shifts do not cancel.
        return np.asarray(means[:, 0] if self.units == 1 else np.linalg.norm(means, axis=1))

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (
            not 0
            < len(self.layout.channels)
            == len(self.center)
            == len(self.scale)
            == len(self.fill)
        ):
            raise ValueError(f"The scaling of {self.column} does not match its channels")
        return self


class TokensEncoding(OfSequences):
    """Sequences of characters. Each becomes its place among them, from 1, or 0 if it is new."""

    kind: Literal["tokens"] = "tokens"
    tokens: tuple[str, ...] = Field(min_length=1, max_length=limits.TOKENS)

    meaning = "Each token's place, from 0, in the metadata's \"tokens\", with NaN past the end."
    directions = "shorter", "longer"

    @classmethod
    def takes(cls, column: Column, settings: DataSettings) -> bool:
        return column.has_tokens

    @classmethod
    def fit(cls, columns: Sequence[Column], fitting: Fitting) -> Iterator[Self]:
        for column in columns:
            assert column.sequence
            yield cls(column=column.name, layout=column.sequence, tokens=tuple(column.labels))

    @classmethod
    def read(cls, batch: Batch[Self], cells: TableSlice) -> Iterator[Array]:
        (code,), (column,) = batch.codes, cells.columns
        if not column.has_tokens:
            raise DataError(f"Column {quoted(code.column)} must hold text.")
        places = np.r_[token_numbers(column.labels, code.tokens) - 1, np.nan]
        for rows in cells.pieces(code.width):
            yield code._to_length(places[column.values[rows]], 1)
        if new := [label for label in column.labels if label not in code.tokens]:
            cells.notes[code.column] = [f"Training never saw the characters {listed(new)}."]

    @classmethod
    def term(cls, batch: Batch[Self]) -> Term:
        length = sequences.lengths(batch.codes[0].layout.steps, 1)(X)
        return terms.concatenate(terms.fill_gaps(X + 1, 0), length)

    def reader(self) -> dict[str, object]:
        start = "\n" if self.layout.text == "lines" else None
        return {"steps": self.layout.steps, "tokens": self.tokens, "start": start}

    @property
    def units(self) -> int:
        return len(self.tokens)

    @property
    def values_in_cell(self) -> int:
        return self.layout.steps

    def levels_of(self, inputs: Array) -> Array:
        return inputs[:, -1]


def token_numbers(labels: Sequence[str], tokens: Sequence[str]) -> Array:
    """Each label's place among the tokens, from 1, or 0 if it is not among them."""
    numbers = {token: number for number, token in enumerate(tokens, 1)}
    return np.array([numbers.get(label, 0) for label in labels], np.int16)


def _values_a_step(column: Column, usual: int) -> int:
    if column.sequence:
        return len(column.sequence.channels)
    if column.image_shape:
        return column.image_shape[-1]
    return usual if column.values.shape[1] % usual == 0 else 1


def _layout_of_array(column: Column) -> SequenceLayout:
    if len(shape := column.image_shape or (column.values.shape[1], 1)) != 2:
        raise DataError(
            f"Sequences need an array of (rows, steps, values), and {quoted(column.name)} has "
            f"{len(shape) + 1} axes."
        )
    limits.check_steps(shape[0])
    return SequenceLayout(steps=shape[0], channels=tuple(f"value {n + 1}" for n in range(shape[1])))
