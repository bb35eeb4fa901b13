"""Encoding numbers and dates, many columns at a time, so that a wide table costs no more a cell."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

import numpy as np

from talweg.data.encoding.conversion import as_numbers
from talweg.data.encoding.encodings import InputEncoding, NumberEncoding
from talweg.data.encoding.outliers import cells_named, far_limits, far_note
from talweg.data.notes import Decision, Routine
from talweg.data.parsing.dates import date_order
from talweg.data.table import Block, Column
from talweg.data.wording import counted, listed, quoted
from talweg.progress import Progress
from talweg.values import Array

_VALUES_AT_ONCE = 1 << 20
_TREATMENT = "filled with the training median"


class NumberWriter:
    """An encoder's numeric inputs, with each of their settings as an array of (inputs, 1)."""

    def __init__(
        self, inputs: Sequence[InputEncoding], slices: Sequence[slice], markers: list[float]
    ) -> None:
        self._indexes = [i for i, code in enumerate(inputs) if isinstance(code, NumberEncoding)]
        self._codes = codes = [code for code in inputs if isinstance(code, NumberEncoding)]
        self._places = np.array([slices[i].start for i in self._indexes], np.intp)
        self._flagged = np.array([code.flags_missing for code in codes], bool)
        self._dated = np.array([bool(code.cycles) for code in codes], bool)
        self._logged = np.array([code.log is not None for code in codes], bool)
        settings = [
            (
                c.center,
                c.scale,
                c.fill,
                c.figures_above or np.inf,
                *(c.fences or (-np.inf, np.inf)),
                *far_limits(c),
            )
            for c in codes
        ]
        self._settings = np.array(settings).T[..., None]
        marked = zip_longest(*([*code.markers, *markers] for code in codes), fillvalue=np.nan)
        self._markers = np.array(list(marked)).reshape(-1, len(codes) or 1, 1)

    def write(
        self,
        columns: Sequence[Any],
        block: Block | None,
        rows: Array,
        inputs: Array,
        notes: list[str],
        progress: Progress,
    ) -> None:
        """`columns` has each input's column or its place in the block. It adds to `notes`."""
        step = max(1, _VALUES_AT_ONCE // max(1, len(rows)))
        for start in range(0, len(self._codes), step):
            progress(start / len(self._codes))
            some = slice(start, start + step)
            codes, given = self._codes[some], [columns[i] for i in self._indexes[some]]
            center, scale, fill, figures, low, high, near, far = self._settings[:, some]
            own = {j: column for j, column in enumerate(given) if type(column) is not int}
            values = np.empty((len(codes), len(rows)))
            if block and len(own) < len(codes):
                places = (
                    [0 if type(place) is not int else place for place in given] if own else given
                )
                values = block.values.take(places, 1).take(rows, 0).T.astype(np.float64)
                values = np.where(np.abs(values) > figures, values / 100, values)
            for j, column in own.items():
                values[j] = as_numbers(column, codes[j].kind, codes[j].notation)[rows]
                notes += _order_note(codes[j], column) if codes[j].kind == "date" else []
            absent = ~np.isfinite(values)
            for markers in self._markers:
                absent |= values == markers[some]
            wild = ((values < low) | (values > high)) & ~absent
            unusable = absent | wild
            beyond = ((values < near) | (values > far)) & ~unusable
            for j in np.flatnonzero((unusable | beyond).any(1)).tolist():
                notes += _gap_notes(codes[j], own.get(j), rows[absent[j]])
                notes += _wild_note(codes[j], values[j, wild[j]], rows[wild[j]])
                notes += far_note(codes[j], int(beyond[j].sum()), values[j, beyond[j].argmax()])
            np.copyto(values, fill, where=unusable)
            with np.errstate(over="ignore"):
                scaled = (values - center) / scale
            # One by one: those on a log scale, and any that is too large, which is then refused.
            for j in np.flatnonzero(self._logged[some] | (np.abs(scaled) > 1e30).any(1)).tolist():
                scaled[j] = codes[j].to_input(values[j])
            inputs[:, self._places[some]] = scaled.T
            inputs[:, self._places[some][self._flagged[some]] + 1] = unusable[self._flagged[some]].T
            for j in np.flatnonzero(self._dated[some]).tolist():
                frequencies, phases = codes[j].waves
                first = self._places[start + j] + 1 + codes[j].flags_missing
                waves = np.sin(scaled[j, :, None] * frequencies + phases)
                inputs[:, first : first + len(phases)] = waves


def missing_note(name: str, count: int, treatment: str) -> list[str]:
    """A routine note on a column's missing cells, if it has any."""
    text = f"Column {quoted(name)}: {counted(count, 'missing cell')}, {treatment}."
    return (
        [Routine(text, f"missing cells {treatment}", f"{quoted(name)} ({count:,})")]
        if count
        else []
    )


def _gap_notes(code: NumberEncoding, column: Column | None, gaps: Array) -> list[str]:
    strays = column.strays if column else {}
    words = [strays[row] for row in gaps.tolist() if row in strays] if strays else []
    notes = missing_note(code.column, len(gaps) - len(words), _TREATMENT)
    if words:
        wanted = f"a number in {quoted(code.unit)}" if code.unit else "a number"
        notes.append(
            f"Column {quoted(code.column)}: {counted(len(words), 'cell')} that "
            f"{'are' if len(words) > 1 else 'is'} not {wanted} ({listed(dict.fromkeys(words))}), "
            f"{_TREATMENT}."
        )
    return notes


def _wild_note(code: NumberEncoding, values: Array, rows: Array) -> list[str]:
    text = f"Column {quoted(code.column)}: {cells_named(values, rows)}, far from all other values"
    return (
        [Decision(f"{text}, {_TREATMENT}.", "Keep such values", keep_outliers=True)]
        if len(rows)
        else []
    )


def _order_note(code: NumberEncoding, column: Column) -> list[str]:
    labels = column.labels if code.notation and not column.notation else ()
    if (
        other := next((t for t in labels if date_order([t]) not in ("", code.notation)), None)
    ) is None:
        return []
    return [
        f"Column {quoted(code.column)}: dates are read {code.notation}, as in training, but "
        f'{quoted(other)} is not. If all are like it, say so with the reading option "day_first".'
    ]
