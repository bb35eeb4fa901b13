"""Predictions ready for use: with row ids, at the chosen threshold, and with intervals."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from talweg.analysis.decisions.thresholds import threshold_words
from talweg.analysis.evaluation.scorecard import Scorecard
from talweg.data import Column, Encoder, Table
from talweg.data.ids import ID, is_id_name
from talweg.data.notes import Routine
from talweg.data.parsing.text import folded, spell_number
from talweg.errors import SettingsError
from talweg.training import Model
from talweg.training.predictor import Predictions
from talweg.values import Array
from talweg.wording import quoted

Keep = Sequence[str]
"""The columns to keep, or one of the words "ids" and "all"."""
_PLAIN_NUMBER = re.compile(r"[-+]?[\d.,]+([eE][-+]?\d+)?")
_DRIFT_WARNING = (
    "The split is by time. If the data drifts, the ranges may hold the true value less often "
    "than stated."
)


class Answers(NamedTuple):
    """The predictions' columns, and then those that were kept."""

    columns: dict[str, Array]
    kept: tuple[str, ...]
    notes: tuple[str, ...]


def with_ranges(found: Predictions, card: Scorecard | None, level: float | None) -> Predictions:
    """The predictions with an interval around each numeric one, if a level is given."""
    if level is None:
        return found
    if all(answer.classes or answer.is_compound for answer in found.answers):
        raise SettingsError("Ranges are for a numeric target, and this model has none.")
    if not (card and card.ranges):
        raise SettingsError("Ranges are worked out from validation rows, and this model had none.")
    answers = [
        replace(each, bounds=card.ranges[each.target].around(each, level))
        if each.target in card.ranges
        else each
        for each in found.answers
    ]
    doubts = range_doubts(card) or ([_DRIFT_WARNING] if card.is_in_time else [])
    return replace(found, answers=answers, notes=(*found.notes, *doubts))


def range_doubts(card: Scorecard) -> list[str]:
    """A warning for each prediction interval that the test rows have shown to be too narrow."""
    why = ", since later rows drift" if card.is_in_time else ""
    return [
        f"The 90% range for {quoted(name)} held for only {each.held:.0%} of the test rows{why}."
        for name, each in card.ranges.items()
        if each.held is not None
    ]


def is_id(encoder: Encoder, name: str) -> bool:
    """Whether a column of this name says which row is which."""
    if name in encoder.number_names:  # a shortcut that saves time on wide tables
        return False
    key = folded(name)
    is_known = key in map(folded, encoder.ids) or is_id_name(name)
    return is_known and key not in map(folded, encoder.used_columns)


def id_names(encoder: Encoder, table: Table) -> list[str]:
    """The names of the table's id columns. For pictures, that is the column of file names."""
    pairs = zip(encoder.names_in(table) or table.names, table.columns, strict=True)
    return [
        c.name
        for name, c in pairs
        if is_id(encoder, name) or (name, c.unused_reason) == ("file", ID)
    ]


def answers_for(
    model: Model,
    found: Predictions,
    table: Table,
    keep: Keep = "ids",
    rows: Array | slice = slice(None),
    reasons: tuple[dict[str, Array], str] | None = None,
) -> Answers:
    """Sets any reasons, and some of a table's columns, after the predictions for these `rows`."""
    keep = id_names(model.encoder, table) if keep == "ids" else keep
    wanted = table.columns if keep == "all" else map(table.column, keep)
    columns, kept = found.columns() | (reasons[0] if reasons else {}), []
    for column in dict.fromkeys(wanted):
        if column.kind != "array" or column.has_tokens:
            kept.append(name := f"{column.name} (input)" if column.name in columns else column.name)
            columns[name] = cells_of(column, rows)
    cut = [Routine(words)] if (words := threshold_words(model)) else []
    return Answers(columns, tuple(kept), (*found.notes, *cut, *(reasons or ())[1:]))


def cells_of(column: Column, rows: Array | slice = slice(None)) -> Array:
    """A column's cells as they were written. Texts become numbers only if nothing is lost."""
    if column.has_tokens:
        return np.array([column.cell(row) for row in np.arange(len(column.values))[rows]], object)
    written = column.written or column
    if len(written.values) != len(column.values):  # a test file's rows have joined it
        written = column
    if written.kind == "number":
        return written.values[rows]
    labels = np.array([*written.labels, ""], object)
    if column.kind == "number":  # cell by cell, so that one word leaves the others numbers
        numbers = np.full(len(labels), np.nan)
        numbers[written.values] = column.values
        is_plain = [bool(_PLAIN_NUMBER.fullmatch(text)) for text in labels] & ~np.isnan(numbers)
        is_plain |= labels == ""
        return (numbers if is_plain.all() else np.where(is_plain, numbers, labels))[
            written.values[rows]
        ]
    try:
        numbers = np.array([float(text or "nan") for text in labels])
    except ValueError:
        return labels[written.values[rows]]
    pairs = zip(labels, numbers.tolist(), strict=True)
    is_exact = all(
        not text or (len(text) < 16 and spell_number(x) == text and x == x) for text, x in pairs
    )
    return (numbers if is_exact else labels)[written.values[rows]]


def amount_format(values: Array, digits: int = 4) -> str:
    """A format with thousands separators that shows `digits` digits of a typical value."""
    sizes = np.abs(values[:1000][np.isfinite(values[:1000])])
    usual = float(np.median(sizes)) if len(sizes) else 0
    return (
        f"z,.{max(0, digits - 1 - math.floor(math.log10(usual)))}f"
        if 1e-4 < usual < 1e15
        else ".4g"
    )


def row_of(encoder: Encoder, table: Table, row: int) -> dict[str, str | Array]:
    """One row's cell for each input, by name: as a person would type it, or as an array."""
    pairs = zip(encoder.inputs, encoder.columns_in(table), strict=True)
    return {code.column: code.cell(column, row) for code, column in pairs}


def row_name(encoder: Encoder, table: Table, row: int) -> str:
    """Which row of which table it is, with its id if it has one."""
    ids = (f" ({name} {table.column(name).cell(row)[:40]})" for name in id_names(encoder, table))
    return f"Row {row + 1:,} of {table.title}{next(ids, '')}"


def order_by(values: Array, *, falling: bool) -> Array:
    """The rows in the order of one column, with its gaps last."""
    if values.dtype.kind in "OU":
        cells = values.tolist()
        ranks = {
            text: rank for rank, text in enumerate(sorted(set(cells) - {""}, key=str.casefold))
        }
        values = np.array([ranks.get(cell, np.nan) for cell in cells], float)
    return np.argsort(-values if falling else values, kind="stable")
