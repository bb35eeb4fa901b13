"""The encoding of a column of categories: one-hot, or numbered if there are many."""

from collections.abc import Callable, Iterator, Sequence
from typing import Literal, Self

import numpy as np
from pydantic import NonNegativeInt, model_validator

from talweg.data import limits
from talweg.data.encoding.base import Batch, Encoding, Fitting, TableSlice, X, missing_note
from talweg.data.encoding.conversion import as_positions
from talweg.data.parsing.labels import MISSING, UNSEEN, label_positions
from talweg.data.parsing.missing import missing_labels
from talweg.data.settings import DataSettings
from talweg.data.table import Column
from talweg.errors import DataError
from talweg.formulas import terms
from talweg.formulas.terms import Term
from talweg.values import Array
from talweg.wording import counted, listed, quoted

_MOST_ONE_HOT = 64


class CategoryEncoding(Encoding):
    """One input for each label, which is 1 where the cell has it. A new label leaves them all 0.

    Many labels are `indexed`: one input counts them from 1, and the network spreads or embeds it.
    """

    kind: Literal["category"] = "category"
    labels: tuple[str, ...]
    flags_missing: bool = False  # one more input, 1 where the cell is missing
    spellings: tuple[str, ...] = ()  # other ways in which training wrote the labels
    indexed: bool = False
    commonest: NonNegativeInt = 0  # among the labels

    column_kinds = "category", "text"
    meaning = "A category, or an empty string if it is missing."

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (
            self.commonest >= max(1, self.categories)
            or self.categories <= self.indexed
            or len(set(self.labels)) < len(self.labels)
        ):
            raise ValueError(f"The categories of {self.column} are absent or repeated")
        return self

    @classmethod
    def takes(cls, column: Column, settings: DataSettings) -> bool:
        return super().takes(column, settings) and not column.is_prose

    @classmethod
    def fit(cls, columns: Sequence[Column], fitting: Fitting) -> Iterator[Self]:
        for column in columns:
            counts = np.bincount(column.values[fitting.rows] + 1, minlength=len(column.labels) + 1)
            seen = np.flatnonzero(counts[1:])
            if len(seen) > limits.CATEGORIES:
                raise DataError(
                    f"Column {quoted(column.name)} has more than {limits.CATEGORIES:,} categories, "
                    "which is Talweg's limit. Leave it out, or group its values."
                )
            labels = sorted(column.labels[position] for position in seen.tolist())
            places = zip(column.variants, label_positions(column.variants, labels, ()), strict=True)
            yield cls(
                column=column.name,
                labels=tuple(labels),
                flags_missing=bool(counts[0]),
                spellings=tuple(text for text, place in places if place >= 0),
                indexed=len(labels) > _MOST_ONE_HOT,
                commonest=labels.index(column.labels[int(counts[1:].argmax())]) if labels else 0,
            )

    @classmethod
    def read(cls, batch: Batch[Self], cells: TableSlice) -> Iterator[Array]:
        """Gives each cell's place among the labels: one past the last if missing, or UNSEEN."""
        (code,), (column,), rows = batch.codes, cells.columns, cells.rows
        positions = as_positions(column, code.labels, missing_labels(batch.markers))[rows]
        absent, unseen = positions == MISSING, positions == UNSEEN
        treatment = "taken as a category" if code.flags_missing else "left blank"
        notes = cells.notes[code.column] = missing_note(code.column, int(absent.sum()), treatment)
        if unseen.any():
            codes, labels = column.categories()
            examples = listed(labels[position] for position in np.unique(codes[rows[unseen]]))
            notes.append(
                f"Column {quoted(code.column)}: {counted(int(unseen.sum()), 'cell')} with a "
                f"category that training never saw ({examples}). The network gets no category "
                "there."
            )
        positions[absent] = len(code.labels)
        for piece in cells._replace(rows=positions).pieces(code.width):
            yield piece[:, None].astype(np.float64)

    @classmethod
    def term(cls, batch: Batch[Self]) -> Term:
        (code,), number = batch.codes, X + 1
        if not code.indexed:
            return terms.one_hot(number, code.categories)
        return terms.where(terms.less(X, code.categories), terms.maximum(number, 0), 0)

    def reader(self) -> dict[str, object]:
        return {"labels": self.labels}

    @property
    def choices(self) -> tuple[str, ...]:
        return self.labels

    @property
    def categories(self) -> int:
        return len(self.labels) + self.flags_missing

    @property
    def width(self) -> int:
        return 1 if self.indexed else self.categories

    @property
    def feature_names(self) -> tuple[str, ...]:
        names = (*(f"{self.column} = {label}" for label in self.labels), f"{self.column} missing")
        return (self.column,) if self.indexed else names[: self.width]

    def levels_of(self, inputs: Array) -> Array:
        return (inputs[:, 0] if self.indexed else inputs @ np.arange(1, self.width + 1)) - 1

    def at_levels(self, levels: Array) -> Array:
        return Batch([self], None).term.at(levels[:, None]).astype(float)

    def blurred(self, inputs: Array, blur: Callable[[Array], Array]) -> Array:
        return inputs

    def typical_inputs(self) -> Array:
        return self.at_levels(np.array([self.commonest])).ravel()

    def typical_cell(self) -> str:
        return (*self.labels, "")[self.commonest]
