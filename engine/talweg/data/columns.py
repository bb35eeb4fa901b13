"""Building a column: its summary, whether it is used by default, and the task it suggests."""

import re
from collections.abc import Sequence
from functools import cache, partial

import numpy as np

from talweg.data import limits
from talweg.data.ids import (
    ID,
    IDENTIFIER,
    REPEATING_ID,
    ROW_NUMBER,
    id_reason,
    is_about_people,
    is_id_name,
)
from talweg.data.parsing.text import spell_number
from talweg.data.prose import are_sentences, reason_against
from talweg.data.reading import Notation, SequenceLayout, Task, TextKind
from talweg.data.table import MANY_CATEGORIES, Column, ColumnKind
from talweg.values import Array

_DATE_NAME = re.compile(r"(?i:(^|[\W_])date($|[\W_]))|[a-z]Date$")
_MOST_SHORT_LISTS = 20  # labels; so few are a list to choose from, however seldom each occurs
_SERIAL = re.compile(r"[\w./#-]*\d[\w./#-]*")  # such as P-00146
_CLASS_NAME = re.compile(r"(?i)(^|[\W_])(class|label|category|type|digit|cluster)($|[\W_])")


def number_column(name: str, values: Array, notation: Notation = "") -> Column:
    """A column of numbers. It takes over `values`: (rows,) float64, NaN if missing, no infinity."""
    absent = np.isnan(values)
    missing = int(np.count_nonzero(absent))
    present = values[~absent] if missing else values
    column = partial(Column, name, "number", values, missing=missing, notation=notation)
    if not len(present):
        return column(unused_reason="empty", task="regress")
    low, high = float(present.min()), float(present.max())
    mean = float((present / len(present)).sum()) if high - low > 1e300 else _mean(present, low)
    column = partial(column, span=(low, high), mean=mean)
    if low == high:  # a mark in some rows and blanks in the rest are two values
        return column(unused_reason="" if missing >= 5 else "constant")
    if not (low.is_integer() and (present == np.rint(present)).all()):
        two_values = len(present) > 2 and present[0] in (low, high)
        two_values = two_values and bool(((present == low) | (present == high)).all())
        return column(task="classify" if two_values else "regress")
    if high - low < 2 * len(present):  # counting is faster than sorting
        counts = (counts := np.bincount((present - low).astype(np.intp)))[counts > 0]
    else:
        counts = np.unique(present, return_counts=True)[1]
    reason = _numbering(name, present, len(counts), low, high)
    return column(unused_reason=reason, task=_task(name, counts, low, high))


def _mean(present: Array, low: float) -> float:
    """The mean, measured from the least value so that a constant comes back exactly."""
    return low + float((present - low).sum()) / len(present)


def _numbering(name: str, whole: Array, distinct: int, low: float, high: float) -> str:
    """The reason to leave out a column of whole numbers that are dates, row numbers or ids, or "".

    In a sorted file, such numbers would give the class away.
    """
    rows = len(whole)
    serial_days, digits = low > 10_000 and high < 80_000, low > 1800_00_00 and high < 2200_00_00
    if _DATE_NAME.search(name) and (serial_days or digits):
        return "date"
    if distinct == rows >= 5 and low in (0, 1) and (np.diff(whole) == 1).all():
        return ROW_NUMBER
    # Shuffled or filtered row numbers: measurements this dense would repeat.
    if distinct == rows >= 30 and 0 <= low <= rows / 10 and high <= 2 * rows:
        return ROW_NUMBER
    return id_reason(name, distinct, rows, [spell_number(high)])


def _task(name: str, counts: Array, low: float, high: float) -> Task:
    """Whether whole numbers, with these counts of each, label classes or measure something."""
    distinct, rows = len(counts), int(counts.sum())
    if distinct == 2 or (_CLASS_NAME.search(name) and distinct <= min(limits.CLASSES, rows / 2)):
        return "classify"
    numbered = low in (0, 1) and high - low + 1 == distinct
    may_count = low in (0, 1) and distinct > 5  # fewer may be classes, numbered by their size
    if may_count and (_thins_out(counts) or high > 1.5 * distinct):
        return "regress"
    if distinct <= 10 and rows >= distinct * (1.5 if numbered else 4):
        return "classify"
    balanced = counts.min() >= max(3, counts.max() / 4)
    return "classify" if numbered and balanced and distinct <= 50 else "regress"


def _thins_out(counts: Array) -> bool:
    """Whether the values get rarer, step by step, past an early peak, as counts of events do."""
    peak = int(counts.argmax())
    tail, rises = counts[peak:], (np.diff(counts[: peak + 1]) > 0).all()
    rebounds = tail[1:] > np.minimum.accumulate(tail)[:-1] + 3 * np.sqrt(tail[1:])
    return bool(rises and len(tail) > 3 and not rebounds.any() and tail[-1] < tail[0] / 8)


def label_column(
    name: str, codes: Array, labels: Sequence[str], kind: ColumnKind | None = None
) -> Column:
    """A column of labels. `codes` are (rows,) indexes into `labels`, or -1 where missing.

    Each of the labels must occur.
    """
    present = int(np.count_nonzero(codes >= 0))
    sample = labels[:: 1 + len(labels) // 100]
    against = cache(lambda: IDENTIFIER if is_about_people(name) else reason_against(name, sample))
    if kind is None:
        is_text = is_free_text(len(labels), present)
        if not is_text and len(labels) > _MOST_SHORT_LISTS:
            is_text = (_are_mostly_single(codes) or are_sentences(sample)) and not against()
        kind = "text" if is_text else "category"
    if not present:
        reason = "empty"
    elif kind == "date":
        reason = "date"
    elif len(labels) == 1 and len(codes) - present < 5:
        reason = "constant"
    elif kind == "text" and is_id_name(name):
        reason = ID
    elif kind == "text" and not against():
        reason = ""
    elif found := id_reason(name, len(labels), present, sample):
        reason = REPEATING_ID if found == ID else found
    elif kind == "text":
        is_serial = len(labels) == present and all(map(_SERIAL.fullmatch, sample))
        reason = ID if is_serial else against()
    else:
        most = max(limits.CATEGORIES_BY_DEFAULT, present // limits.ROWS_A_CATEGORY)
        reason = MANY_CATEGORIES if len(labels) > min(most, limits.CATEGORIES) else ""
    missing, labels = len(codes) - present, tuple(labels) if isinstance(labels, list) else labels
    return Column(
        name, kind, codes.astype(np.int32, copy=False), labels, missing, unused_reason=reason
    )


def is_free_text(distinct: int, present: int) -> bool:
    """Whether labels repeat too seldom to learn from."""
    return distinct == present >= 5 or distinct > max(20, present / 2)


def _are_mostly_single(codes: Array) -> bool:
    """Whether most labels occur once, as remarks do among many rows that only say "fine"."""
    counts = np.bincount(codes + 1)[1:]
    return 2 * int(np.count_nonzero(counts == 1)) > len(counts)


def array_column(name: str, block: Array, image_shape: tuple[int, ...] | None = None) -> Column:
    """A column whose cells are arrays. `block` is (rows, width), and is not copied."""
    missing = block.size - int(np.isfinite(block).sum()) if block.dtype.kind == "f" else 0
    return Column(name, "array", block, missing=missing, image_shape=image_shape, task="regress")


def token_column(
    name: str, tokens: Array, labels: Sequence[str], text: TextKind | None = None
) -> Column:
    """A column of token sequences. `tokens` are (rows, steps) positions in `labels`, or -1."""
    layout = SequenceLayout(steps=tokens.shape[1], text=text)
    return Column(name, "array", tokens.astype(np.int16), tuple(labels), sequence=layout)


def sequence_column(name: str, block: Array, layout: SequenceLayout) -> Column:
    """A column of sequences from (rows, steps, values), with NaN past the end of each."""
    return Column(name, "array", block.reshape(len(block), -1), sequence=layout, task="regress")


def block_column(name: str, block: Array) -> Column:
    """An array column from a block of (rows, ...). Three or more dimensions mean images."""
    image_shape = block.shape[1:] if block.ndim > 2 else None
    return array_column(name, block.reshape(len(block), -1), image_shape)
