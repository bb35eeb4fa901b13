"""A separate test file: read as its table was, and set below it. It changes no column's kind."""

from dataclasses import replace

import numpy as np

from talweg.data import limits
from talweg.data.columns import label_column, number_column
from talweg.data.encoding.base import ENCODINGS, Encoding
from talweg.data.encoding.categories import CategoryEncoding
from talweg.data.encoding.conversion import as_numbers
from talweg.data.encoding.encoder import Encoder
from talweg.data.names import find_name
from talweg.data.options import ReadOptions
from talweg.data.parsing.dates import turned_around
from talweg.data.parsing.labels import UNSEEN, label_positions
from talweg.data.parsing.missing import missing_labels
from talweg.data.parsing.text import folded
from talweg.data.table import Column, Table
from talweg.errors import DataError
from talweg.progress import Progress
from talweg.wording import counted, listed, quoted


def inherited(own: ReadOptions, main: ReadOptions) -> ReadOptions:
    """A test file's options, with the main file's for how values are written but not for layout."""
    shared = ("encoding", "decimal", "day_first", "missing", "markers")
    return own.replace(**{n: getattr(main, n) for n in shared if getattr(own, n) is None})


def pattern_of(table: Table) -> Encoder:
    """Tells the reader which columns to expect, as a trained network does. It encodes nothing."""
    codes: list[Encoding] = []
    parsing = "notation", "unit", "markers", "missing_sorts"
    for column in table.columns:
        if column.kind in ("number", "date"):
            code = ENCODINGS[column.kind].model_validate({"column": column.name})
            codes.append(code.replace(**{name: getattr(column, name) for name in parsing}))
        elif column.kind != "array":
            labels = column.labels if column.kind == "category" else ()
            codes.append(CategoryEncoding.model_construct(column=column.name, labels=labels))
    return Encoder.model_construct(inputs=tuple(codes), targets=(), columns=table.names)


def joined(table: Table, test: Table, progress: Progress) -> Table:
    """One table of training rows and a test file's rows, which come last."""
    if table.test_start is not None:
        raise DataError(f"{table.title} has test rows of its own, so it takes no test file.")
    limits.check_limit((table.rows + test.rows) * len(table.columns), limits.CELLS, "cells")
    matches = _matches(table, test)
    markers = missing_labels(table.missing_markers)
    columns, notes = list[Column](), list(test.notes)
    for column, below in zip(table.columns, matches, strict=True):
        progress(len(columns) / len(matches))
        if column.kind == "array":
            columns.append(_joined_arrays(column, below, test.title))
        elif column.kind == "number":
            columns.append(_joined_numbers(column, below, test.rows))
        else:
            below = below or label_column(column.name, np.full(test.rows, -1), ())
            columns.append(_joined_labels(column, below, markers, notes))
    if spare := [column.name for column in set(test.columns) - set(matches)]:
        notes.append(f"Skipped {listed(sorted(spare))}, which {table.title} does not have.")
    return replace(
        table,
        columns=tuple(columns),
        notes=(*table.notes, *(f"{test.title}: {note}" for note in notes)),
        test_start=table.rows,
        test_sha256=test.sha256,
        readings=table.readings + test.readings,
        test_lacks=tuple(n for n, below in zip(table.names, matches, strict=True) if not below),
    )


def _matches(table: Table, test: Table) -> list[Column | None]:
    """The test file's column for each of the table's: by name, or without names by position."""
    if not (table.has_header and test.has_header):
        if len(table.columns) != len(test.columns):
            raise DataError(
                f"{test.title} has {counted(len(test.columns), 'column')} and {table.title} has "
                f"{len(table.columns):,}. Without headers, both need the same columns in the same "
                "order."
            )
        return list(test.columns)
    by_name = dict(zip(test.names, test.columns, strict=True))
    spare = list(by_name.keys() - set(table.names))
    for name in set(table.names) - by_name.keys():
        if (position := find_name(name, spare)) is not None:
            by_name[name] = by_name[spare[position]]
    matches = [by_name.get(name) for name in table.names]
    if not any(matches):
        raise DataError(
            f"{test.title} has none of the columns of {table.title}. It has {listed(test.names)}."
        )
    return matches


def _joined_arrays(column: Column, below: Column | None, title: str) -> Column:
    if below is None or below.values.shape[1:] != column.values.shape[1:]:
        raise DataError(
            f"In {title}, {quoted(column.name)} must hold {column.values.shape[1]:,} numbers a row."
        )
    limits.check_limit(column.values.size + below.values.size, limits.CELLS, "cells")
    values = np.concatenate([column.values, below.values])
    return replace(column, values=values, missing=column.missing + below.missing)


def _joined_numbers(column: Column, below: Column | None, rows: int) -> Column:
    more = as_numbers(below, "number") if below else np.full(rows, np.nan)
    whole = number_column(column.name, np.concatenate([column.values, more]))
    return replace(column, values=whole.values, missing=whole.missing, mean=whole.mean)


def _joined_labels(
    column: Column, below: Column, markers: frozenset[str], notes: list[str]
) -> Column:
    codes, labels = below.categories()
    if {column.notation, below.notation} == {"day first", "month first"}:
        labels = tuple(map(turned_around, labels))

    def find(texts: list[str]) -> list[int]:
        return label_positions(texts, column.labels, markers)

    places, known = find(list(labels)), list(column.labels)
    strangers = [index for index, place in enumerate(places) if place == UNSEEN]
    dotted, added = [], dict[str, int]()
    for index, place in zip(
        strangers, find([labels[i].rstrip(".") for i in strangers]), strict=True
    ):
        if place >= 0:
            dotted.append(labels[index])
        else:
            place = added.setdefault(folded(labels[index]), len(known))
            known += [labels[index]] if place == len(known) else []
        places[index] = place
    if dotted:
        notes.append(
            f"Column {quoted(column.name)}: read {listed(dotted)} without the final period."
        )
    values = np.concatenate([column.values, np.array([*places, -1], np.int32)[codes]])
    return replace(
        column,
        values=values,
        labels=tuple(known),
        missing=int((values < 0).sum()),
        notation=column.notation or below.notation,
    )
