"""A target column as class positions or amounts, and the reasons it may not serve."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from talweg.data import limits
from talweg.data.columns import is_free_text, label_column
from talweg.data.encoding.conversion import as_positions
from talweg.data.encoding.scaling import center_and_scale, scaled
from talweg.data.encoding.sequences import token_numbers
from talweg.data.parsing.labels import UNSEEN
from talweg.data.reading import Task
from talweg.data.settings import DataSettings
from talweg.data.table import Column
from talweg.errors import DataError
from talweg.values import Array, Value
from talweg.wording import listed, quoted


class TargetEncoding(Value):
    """Encodes a target as an index into `classes`, or else as (value - center) / scale."""

    column: str
    classes: tuple[str, ...] = ()
    against_rest: bool = False  # the first of two classes stands for every label but the second
    center: float = 0.0
    scale: PositiveFloat = 1.0
    floor: float | None = None  # no amount is predicted below it
    ceiling: float | None = None  # no amount is predicted above it
    class_type: Literal["", "text"] = ""  # "text" where "1" was given as a string, and stays one
    tokens: tuple[str, ...] = ()  # for a target with a token at each step, which counts from 1
    is_next: bool = False  # whether that token is the input's next one
    horizon: int = Field(default=0, ge=0, le=1000)  # for a forecast, the periods in one answer

    def amounts(self, outputs: Array) -> Array:
        """Converts scaled outputs back to the target's own units."""
        return np.asarray(outputs.astype(np.float64) * self.scale + self.center)

    def decoded(self, values: Array) -> Array:
        """Class indexes or tokens as the user spelled them. Amounts stay as they are."""
        if self.tokens:
            letters = np.array(["", *self.tokens], object)[values]
            return np.array(list(map("".join, letters)), object)
        return np.array(self.classes, object)[values] if self.classes else values

    @property
    def unit_names(self) -> tuple[str, ...]:
        """What each of the outputs stands for, if it has several."""
        return self.classes or self.tokens or tuple(f"{n + 1} ahead" for n in range(self.horizon))

    @property
    def task(self) -> Task:
        """Whether the target holds classes or amounts."""
        return "classify" if self.classes or self.tokens else "regress"

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(self.classes) == 1 or len(set(self.classes)) < len(self.classes):
            raise ValueError(f"The classes of {self.column} are too few or repeated")
        if self.against_rest and len(self.classes) != 2:
            raise ValueError(f"One class of {self.column} against the rest makes two classes")
        return self


@dataclass(frozen=True, eq=False)
class Target:
    """A target column: class indexes or amounts, (rows,)."""

    name: str
    values: Array  # (rows,) positions in `classes`, -1 where missing; or amounts, NaN there
    classes: tuple[str, ...] = ()
    against_rest: bool = False
    is_text: bool = False  # whether classes such as "1" were given as strings
    tokens: Column | None = None  # if it has one at each step. Its `values` are then the lengths

    @property
    def present(self) -> Array:
        """For each row, whether it has a target."""
        return self.values >= 0 if self.classes else ~np.isnan(self.values)

    def fit(self, rows: Array, settings: DataSettings) -> TargetEncoding:
        """The encoding, learned from these rows."""
        code = TargetEncoding(
            column=self.name, classes=self.classes, against_rest=self.against_rest
        )
        if self.classes:
            return code.replace(class_type="text" if self.is_text else "")
        if self.tokens:
            is_next = bool(self.tokens.sequence and self.tokens.sequence.text)
            return code.replace(tokens=tuple(self.tokens.labels), is_next=is_next)
        amounts = self.values[rows]
        center, spread = center_and_scale(amounts)
        if settings.scale_targets:
            code = code.replace(center=center, scale=spread)
        low, high = float(amounts.min()), float(amounts.max())
        if settings.any_sign or low < 0 < high:
            return code
        # Amounts that crowd toward zero without reaching it, as prices do, keep their distance.
        edge = min(low, high, key=abs)
        edge = edge if abs(edge) < spread / 10 else 0.0
        return code.replace(floor=edge) if high > 0 else code.replace(ceiling=edge)

    def encode(self, code: TargetEncoding, rows: Array, steps: int = 0) -> Array:
        """Class indexes or scaled amounts, (rows,), or the numbers of tokens, (rows, steps)."""
        if self.tokens:
            numbers = np.append(token_numbers(self.tokens.labels, code.tokens), np.int16(0))
            found = numbers[self.tokens.values[rows, :steps]]
            return np.pad(found, [(0, 0), (0, steps - found.shape[1])])
        if self.classes:
            return self.values[rows].astype(np.int64)
        return scaled(self.name, self.values[rows], code.center, code.scale).astype(np.float32)


def read_target(column: Column, task: Task) -> Target:
    """A column as classes or as amounts. Raises DataError if it cannot be a target."""
    name = quoted(column.name)
    if column.has_tokens:
        if task == "regress":
            raise DataError(
                f"The target {name} holds characters, so it cannot be predicted as a number."
            )
        if column.sequence and column.sequence.text and column.name != "next":
            raise DataError("The target of a text is always “next”, its next character.")
        if len(column.labels) < 2:
            raise DataError(
                f"The target {name} has only one character, so there is nothing to learn."
            )
        return Target(column.name, (column.values >= 0).sum(1, float), tokens=column)
    if column.kind in ("array", "date"):
        raise DataError(f"Column {name} holds {column.kind}s. Choose another target.")
    if column.missing == len(column.values):
        raise DataError(f"The target {name} is empty. Choose another target.")
    if task == "regress" and column.kind != "number":
        raise DataError(
            f"The target {name} holds words such as {listed(column.labels[:3])}, so it cannot be "
            'predicted as a number. Classify it, or make it a number with the option "kinds".'
        )
    if task == "regress" and column.unused_reason != "constant":
        return Target(column.name, column.values)
    codes, labels = column.categories()
    if len(labels) == 1:
        raise DataError(
            f"The target {name} is always {quoted(labels[0])}, so there is nothing to learn. "
            "It needs at least two classes or values."
        )
    if len(labels) > limits.CLASSES or column.kind == "text":
        advice = "Predict it as a number" if column.kind == "number" else "Choose another target"
        raise DataError(
            f"The target {name} has {len(labels):,} different values in {len(codes):,} rows: too "
            f"many for classes, which must repeat and number {limits.CLASSES:,} at most. {advice}."
        )
    return Target(column.name, codes, labels, is_text=column.is_typed_text)


def class_notes(column: Column, target: Target) -> list[str]:
    """Notes on classes that have too few rows to be learned."""
    rows = len(column.values) - column.missing
    if column.kind == "number" and is_free_text(len(target.classes), rows):
        return [
            f"The target {quoted(column.name)} has {len(target.classes):,} classes in {rows:,} "
            'rows, so it looks like a quantity. Predict it as a number, with the task "regress".'
        ]
    counts = np.bincount(target.values[target.present]) if target.classes and rows >= 10 else ()
    lone = [name for name, count in zip(target.classes, counts, strict=False) if count == 1]
    if not lone:
        return []
    return [
        f"The target {quoted(column.name)} has only one row of {listed(lone, 10)}: too few to "
        "learn or to test. If that is a spelling mistake, correct it."
    ]


def read_against_rest(column: Column, label: str) -> Target:
    """A one-vs-rest target of two classes: all the other labels, then this label."""
    if (whole := read_target(column, "classify")).tokens:
        raise DataError(
            f"{quoted(column.name)} has a token at each step, and no class to single out."
        )
    typed = label_column(column.name, np.zeros(1), [label])
    position = int(as_positions(typed, whole.classes, frozenset())[0])
    if position < 0:
        raise DataError(
            f"The target {quoted(column.name)} has no class {quoted(label)} to set against the "
            f"rest. Choose one of {listed(whole.classes, 20)}."
        )
    label = whole.classes[position]
    values = np.where(whole.present, whole.values == position, -1)
    return Target(column.name, values, (f"not {label}", label), against_rest=True)


def read_known_target(column: Column, code: TargetEncoding) -> Target:
    """A column read as a target, with the classes of a network that is already trained."""
    if code.tokens:
        if not column.has_tokens:
            raise DataError(f"The target {quoted(code.column)} must hold a token for each step.")
        return replace(read_target(column, "classify"), name=code.column)
    if not code.classes:
        return Target(code.column, read_target(column, "regress").values)
    if code.against_rest:
        values = read_against_rest(column, code.classes[1]).values
        return Target(code.column, values, code.classes, against_rest=True)
    positions = as_positions(column, code.classes, frozenset())
    if (positions == UNSEEN).any():
        codes, labels = column.categories()
        unseen = listed(labels[position] for position in np.unique(codes[positions == UNSEEN]))
        raise DataError(
            f"The target {quoted(code.column)} has classes that the network was not built for: "
            f"{unseen}. Train it again from the start."
        )
    return Target(code.column, positions, code.classes)
