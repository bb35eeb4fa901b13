"""A long table, with a row for each step, as a table with a row for each sequence."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from talweg.data import limits
from talweg.data.columns import label_column, number_column, sequence_column
from talweg.data.encoding.conversion import as_numbers
from talweg.data.encoding.encoder import Encoder
from talweg.data.guards.drift import times_of
from talweg.data.ids import ID
from talweg.data.notes import Routine
from talweg.data.options import ReadOptions
from talweg.data.reading import SequenceLayout
from talweg.data.table import Column, Table
from talweg.errors import DataError
from talweg.values import Array
from talweg.wording import counted, listed, quoted

NAME = "sequence"
_MOST_SLIPS = 0.05  # of the sequences


def as_asked(table: Table, options: ReadOptions) -> Table:
    """A table to learn from, gathered into sequences if its reading options say so."""
    if options.order and not options.sequence_id:
        raise DataError(
            'The reading option "order" needs "sequence_id", which tells sequences apart.'
        )
    if not options.sequence_id:
        return table
    _refuse_slips(table, table.column(options.sequence_id))
    return gathered(table, options.sequence_id, options.order)


def _refuse_slips(table: Table, key: Column) -> None:
    """Refuses a label that changes within a few sequences. As a channel it would be a leak."""
    owners, firsts = _owners(table, key)
    for column in (each for each in table.columns if each.kind != "array"):
        known = _first_known(column, owners, len(firsts))
        odd = np.flatnonzero((column.values != known[owners]) & _is_known(column))
        is_label = len(np.unique(known, equal_nan=True)) > 1
        if is_label and 0 < len(np.unique(owners[odd])) <= _MOST_SLIPS * len(firsts):
            raise DataError(
                f"{quoted(column.name)} stays the same within nearly every sequence, but changes "
                f"in {key.name} {quoted(key.cell(int(odd[0])))}. Mend that, or remove the column."
            )


def as_trained(table: Table, encoder: Encoder) -> Table:
    """A table to predict on, gathered into sequences if the training table was."""
    layout = encoder.sequence.layout if encoder.sequence else None
    if layout is None or layout.id is None or any(c.kind == "array" for c in table.columns):
        return table
    return gathered(table, layout.id, layout.order, layout.channels)


def gathered(table: Table, id: str, order: str | None, channels: Sequence[str] = ()) -> Table:
    """One row for each id, in the order of their first rows.

    The `channels`, by default the numbers that change within a sequence, become one column of
    sequences. A column that is the same all through each sequence stays, as a label does.
    """
    key, clock = table.column(id), table.column(order) if order else None
    owners, firsts = _owners(table, key)
    rows, steps = _in_order(table, owners, key, clock)
    others = [c for c in table.columns if c is not clock and c.kind != "array"]
    steady = [c for c in others if _is_steady(c, owners, len(firsts))]
    moving = [c for c in others if c not in steady and c.kind == "number" and not c.unused_reason]
    if not (values := [table.column(name) for name in channels] or moving):
        raise DataError(f"No column of numbers changes within one {quoted(key.name)}.")
    limits.check_steps(longest := int(steps.max()) + 1)
    limits.check_limit(len(firsts) * longest * len(values), limits.CELLS, "cells")
    block = np.full((len(firsts), longest, len(values)), np.nan)
    block[owners[rows], steps] = np.column_stack([as_numbers(c, "number")[rows] for c in values])
    names = tuple(channels) or tuple(column.name for column in values)
    layout = SequenceLayout(
        steps=longest, channels=names, id=key.name, order=clock.name if clock else None
    )
    kept = [_at(column, owners, len(firsts)) for column in steady if column not in values]
    kept = [replace(c, unused_reason=ID) if c.name == key.name else c for c in kept]
    if any(column.name == NAME for column in kept if column.name != key.name):
        raise DataError(f"Rename the column {quoted(NAME)}: the gathered steps get that name.")
    name = NAME if key.name != NAME else "steps"
    notes = [Routine(f"Gathered {counted(len(firsts), 'sequence')} of {listed(names)}.")]
    if left := [c.name for c in others if c not in (*steady, *values) and not channels]:
        notes.append(
            Routine(f"Left out {listed(left)}: only numbers can change within a sequence.")
        )
    start = None if table.test_start is None else int(np.searchsorted(firsts, table.test_start))
    columns = sequence_column(name, block, layout), *kept
    return replace(
        table,
        columns=columns,
        notes=(*table.notes, *notes),
        test_start=start,
        lines=None,
        has_header=True,
    )


def _owners(table: Table, key: Column) -> tuple[Array, Array]:
    """Each row's sequence, numbered by first appearance, and each sequence's first row."""
    if key.kind == "array" or key.missing:
        raise DataError(f"Every row needs a value for {quoted(key.name)}, the id of its sequence.")
    codes = key.categories()[0].astype(np.int64)
    if table.test_start is not None:  # a test file may number its sequences from 1 again
        codes[table.test_start :] += codes.max() + 1
    firsts, owners = np.unique(codes, return_index=True, return_inverse=True)[1:]
    return np.argsort(np.argsort(firsts))[owners], np.sort(firsts)


def _in_order(
    table: Table, owners: Array, key: Column, clock: Column | None
) -> tuple[Array, Array]:
    """The rows sorted by sequence and time, and the step that each of those is."""
    if clock and (clock.kind not in ("number", "date") or clock.missing):
        raise DataError(
            f"To order the steps, {quoted(clock.name)} needs a number or a date in every row."
        )
    times = np.arange(table.rows) if clock is None else times_of(clock)
    rows = np.lexsort((times, owners))
    is_tied = (np.diff(owners[rows]) == 0) & (np.diff(times[rows]) == 0)
    if clock and is_tied.any():
        row = int(rows[is_tied.argmax()])
        raise DataError(
            f"{key.name} {quoted(key.cell(row))} has two rows at {clock.name} "
            f"{quoted(clock.cell(row))}, so their order is unknown."
        )
    return rows, np.arange(table.rows) - np.searchsorted(owners[rows], owners[rows])


def _is_steady(column: Column, owners: Array, count: int) -> bool:
    """Whether no sequence has two different values. A label may be in one row only."""
    is_known = _is_known(column)
    return bool((column.values == _first_known(column, owners, count)[owners])[is_known].all())


def _is_known(column: Column) -> Array:
    return ~np.isnan(column.values) if column.kind == "number" else column.values >= 0


def _first_known(column: Column, owners: Array, count: int) -> Array:
    found = np.full(count, np.nan if column.kind == "number" else -1, column.values.dtype)
    rows = np.flatnonzero(_is_known(column))[::-1]
    found[owners[rows]] = column.values[rows]
    return found


def _at(column: Column, owners: Array, count: int) -> Column:
    """A steady column with one cell for each sequence, judged afresh."""
    values = _first_known(column, owners, count)
    if column.kind == "number":
        return replace(number_column(column.name, values), spellings=column.spellings)
    new = label_column(
        column.name, values, column.labels, "date" if column.kind == "date" else None
    )
    return replace(new, notation=column.notation, is_typed_text=column.is_typed_text)
