"""Columns of words: categories, dates and free text."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from talweg.data.columns import is_free_text, label_column
from talweg.data.inference.grid import spread_sample
from talweg.data.inference.texts import MANY, lengths, picked
from talweg.data.notes import Routine
from talweg.data.options import CellKind
from talweg.data.parsing.dates import date_order
from talweg.data.parsing.missing import ALWAYS_MISSING, MISSING_AMONG_NUMBERS
from talweg.data.parsing.text import folded
from talweg.data.table import Column
from talweg.values import Array
from talweg.wording import counted, listed

_ANSWERS = {"yes", "no", "y", "n", "true", "false", "t", "f", "male", "female", "m", "ok"}
_DIGITS = re.compile(r"([0-9]{1,18})")


def usual_markers(texts: Sequence[str], writes_na: bool) -> frozenset[str]:
    """The texts that mean missing in a column of labels.

    NA counts among yes/no answers, or where the file's numbers use it so, but not among codes.
    """
    if len(texts) > MANY or "NA" not in texts or set(texts) <= {"NA", ""}:
        return ALWAYS_MISSING
    others = [text for text in spread_sample(texts) if folded(text) not in {"na", *ALWAYS_MISSING}]
    answers = all(folded(text) in _ANSWERS for text in others)
    codes = all(text.isupper() and 2 <= len(text) <= 5 for text in others)
    return ALWAYS_MISSING | {"na"} if answers or (writes_na and not codes) else ALWAYS_MISSING


def read_labels(
    name: str,
    positions: Array,
    texts: Sequence[str],
    kind: CellKind | None,
    markers: frozenset[str],
    merge_case: bool,
) -> tuple[Column, list[str]]:
    """Builds a column of labels, with notes. `positions` are (rows,) indexes into `texts`."""
    notes: list[str] = []
    counts = cache(lambda: np.bincount(positions, minlength=len(texts)))  # seldom needed
    absent = lengths(texts) <= max(map(len, markers))
    absent[absent] = [text.casefold() in markers for text in picked(texts, np.flatnonzero(absent))]
    present = np.flatnonzero(~absent)
    if gaps := [texts[i] for i in np.flatnonzero(absent).tolist() if texts[i]]:
        cells = counted(int(counts()[absent].sum()), "cell")
        note = Routine.about(name, f"took {listed(gaps)} as missing", cells)
        has_strays = kind == "date" and not {*map(folded, gaps)} <= MISSING_AMONG_NUMBERS
        notes.append(str(note) if has_strays else note)  # which is then no longer routine
    elif merge_case and len(texts) < MANY and "NA" in texts:
        topic = 'took "NA" as a category, which the reading option "missing" can change'
        notes.append(Routine.about(name, topic))
    spelling = np.arange(len(texts))  # the text that stands for each
    is_long_text = len(texts) > MANY and is_free_text(len(texts), len(positions))
    keys = [] if is_long_text or kind == "date" else list(map(str.casefold, texts))
    if merge_case and len(set(keys)) < len(keys):
        spelling[present] = _commonest_spellings(keys, present.tolist(), counts())
    stands = spelling[present] == present
    kept = present[stands]
    filled = int(counts()[present].sum()) if absent.any() else len(positions)
    if kind == "category" or not (is_free_text(len(kept), filled) or kind == "date"):
        kept = np.array(sorted(kept, key=lambda i: _natural_order(texts[i])), np.intp)
    if respelled := [texts[i] for i in present[~stands]]:
        notes.append(
            Routine.about(
                name, "gave each category its most common letter case", listed(respelled, 3)
            )
        )
    codes = np.full(len(texts), -1, np.int32)
    codes[kept] = np.arange(len(kept))
    as_they_are = np.array_equal(kept, np.arange(len(texts)))
    labels = texts if as_they_are else picked(texts, kept)
    column = label_column(name, codes[spelling].take(positions), labels, kind)
    # Among many dates, a sample tells whether any starts with its day or its month.
    is_year_first = len(labels) >= MANY and all(t[:4].isdigit() for t in spread_sample(labels))
    notation = date_order(labels) if kind == "date" and not is_year_first else ""
    return replace(column, notation=notation, variants=tuple(respelled), gaps=tuple(gaps)), notes


def _commonest_spellings(keys: list[str], present: list[int], counts: Array) -> list[int]:
    """For each text, the index of its commonest spelling, so that Male and male are one category.

    Nothing is merged if there are symbols such as a and A, or Aa and AA, where case matters.
    """
    commonest: dict[str, int] = {}
    for i in present:
        best = commonest.setdefault(keys[i], i)
        if best != i:
            if len(keys[i]) <= 2 and keys[i] not in _ANSWERS:
                return present
            commonest[keys[i]] = i if counts[i] > counts[best] else best
    return [commonest[keys[i]] for i in present]


def _natural_order(text: str) -> tuple[list[str | int], str]:
    """A sort key that puts "class 2" before "class 10"."""
    parts = _DIGITS.split(text.casefold())
    return [int(part) if odd % 2 else part for odd, part in enumerate(parts)], text
