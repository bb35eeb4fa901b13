"""Deciding whether a column of texts holds numbers, and reading them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from talweg.data.columns import number_column
from talweg.data.inference.grid import Cells, spread_sample
from talweg.data.inference.units import bare_among_percentages, currencies, unit_of
from talweg.data.notes import Ambiguous, Interpretation, Routine
from talweg.data.parsing.missing import MISSING_AMONG_NUMBERS
from talweg.data.parsing.numbers import (
    HOURS,
    LAPS,
    currency_of,
    decimal_mark,
    first_ambiguous,
    is_number,
    marker_numbers,
    parse_numbers,
)
from talweg.data.parsing.text import folded
from talweg.data.reading import Notation
from talweg.data.table import Column
from talweg.values import Array
from talweg.wording import counted, listed, quoted

_MOST_SPELLINGS = 1_000


def find_unit(name: str, cells: Cells, markers: frozenset[str]) -> str:
    """The unit of a column that is read for the first time."""
    texts = cells.texts or ()
    if unit := unit_of(name, cells.tally(markers), spread_sample(texts)):
        return unit
    example, are_figures = bare_among_percentages(texts)
    if example:
        return "%" if are_figures else ""
    return signs[0] if len(signs := currencies(texts)) == 1 else ""


def unit_notes(name: str, texts: Sequence[str], unit: str) -> list[str]:
    """Notes on how a column's units, currencies and percent signs were read."""
    if unit in (HOURS, LAPS):
        return [Routine.about(name, "read durations in hours")]
    if unit not in ("", "%", currency_of(unit)):
        if bare := [text for text in texts if text[-1:].isdigit() and is_number(text)]:
            return [
                f"Column {quoted(name)}: assumed the unit {quoted(unit)} for {listed(bare)} too."
            ]
        return [Routine.about(name, "read the numbers without their unit", quoted(unit))]
    if example := bare_among_percentages(texts)[0]:
        meaning = f"{example}%, and the column in percent" if unit == "%" else "a fraction of 1"
        return [
            f"Column {quoted(name)} mixes percentages and bare numbers: read {quoted(example)} as "
            f"{meaning}. If that is wrong, write them all alike."
        ]
    if not unit and len(signs := currencies(texts)) > 1:
        return [f"Column {quoted(name)}: took amounts in {listed(signs)} as one currency."]
    return []


def read_numbers(
    name: str, texts: Sequence[str], stated: Notation, likely: Notation, separator: str
) -> tuple[Array, Notation, list[str]]:
    """The number for each of the texts, the decimal mark, and notes.

    The mark is the `stated` one, else the column's own, else the `likely` one.
    """
    notes = []
    mark = stated or decimal_mark(spread_sample(texts))
    if not mark and (example := first_ambiguous(texts)):
        mark = decimal_mark(texts) or likely or _guess_mark(name, example, texts, separator)
        meaning = "a decimal fraction" if mark in example else "thousands"
        if "," in (mark, *example):
            notes.append(f"Column {quoted(name)}: read {quoted(example)} as {meaning}.")
    return parse_numbers(texts, mark), mark, notes


def _guess_mark(name: str, example: str, texts: Sequence[str], separator: str) -> Notation:
    if "." in example and separator != ";":
        return "."
    # Decimals would not come in exactly three places or none.
    small = sum(text.isdigit() and 0 < len(text.lstrip("0")) <= 3 for text in texts)
    if small >= 2 and len(texts) - small >= 4:
        return "." if "," in example else ","
    raise doubt_about(name, example)


def doubt_about(name: str, example: str) -> Ambiguous:
    """The refusal of a number that either decimal mark could explain."""
    own, other = ".," if "." in example else ",."
    return Ambiguous(
        f"In column {quoted(name)}, {quoted(example)} could be a decimal fraction or a number in "
        'the thousands. Say which mark is the decimal one with the reading option "decimal".',
        [
            Interpretation(f"{example} is a decimal fraction", "decimal", own),
            Interpretation(f"{example} is {example.replace(own, '')}", "decimal", other),
        ],
    )


def finish_numbers(
    name: str, cells: Cells, numbers: Array, mark: Notation, markers: frozenset[str], is_input: bool
) -> tuple[Column, list[str]]:
    """Builds a column from parsed numbers, with notes on the cells that became missing.

    `numbers` has one for each of the cells' texts or, without texts, for each row. The words in an
    input to predict on are kept, for the encoder to report.
    """
    notes = []
    if infinite := int(np.isinf(numbers).sum()):
        notes.append(f"Column {quoted(name)}: {counted(infinite, 'infinite value')}, now missing.")
        numbers = np.where(np.isinf(numbers), np.nan, numbers)
    if cells.texts is None and len(markers) == 1:
        return number_column(name, numbers, mark), notes
    texts = list(cells.texts or ())
    unread = np.flatnonzero(np.isnan(numbers[: len(texts)])).tolist()
    words, strays = [position for position in unread if texts[position]], {}
    if is_input and words:
        gaps = MISSING_AMONG_NUMBERS | markers
        rows = np.isin(cells.values, [i for i in words if folded(texts[i]) not in gaps])
        strays = {row: cells.text_at(row) for row in np.flatnonzero(rows).tolist()}
    elif words:
        count = counted(int(np.isin(cells.values, words).sum()), "cell")
        examples = listed(texts[position] for position in words)
        note = f"Column {quoted(name)}: {count} without a number ({examples}), now missing."
        is_usual = all(folded(texts[i]) in MISSING_AMONG_NUMBERS | markers for i in words)
        topic = "cells without a number are missing"
        notes.append(Routine(note, topic, f"{quoted(name)} ({count})") if is_usual else note)
    read = (text for text, x in zip(texts[:100_000], numbers, strict=False) if x == x)
    if bound := next((text for text in read if text[:1] in ("<", "≤", ">", "≥")), ""):
        rule = "half its limit" if bound[0] in "<≤" else "its limit"
        notes.append(f"Column {quoted(name)}: read a bound such as {quoted(bound)} as {rule}.")
    if len(markers) > 1 and (marked := marker_numbers(markers, mark)):
        numbers = np.where(np.isin(numbers, marked), np.nan, numbers)
    if not texts:
        return number_column(name, numbers, mark), notes
    column = replace(number_column(name, numbers[cells.values], mark), strays=strays)
    if len(texts) > _MOST_SPELLINGS:
        return column, notes
    commonest_last = np.argsort(-np.bincount(cells.values), kind="stable")[::-1]
    spellings = {float(numbers[i]): texts[i] for i in commonest_last if not np.isnan(numbers[i])}
    return replace(column, spellings=spellings), notes
