"""Finds values far from all the others: missing-value markers, typos and unfamiliar values."""

import re
from collections.abc import Collection, Iterable, Mapping

import numpy as np

from talweg.data.parsing.text import spell_number
from talweg.data.table import Column
from talweg.values import Array
from talweg.wording import counted, quoted, some_of

_NINES = re.compile(r"-?(9{2,}[78]?(\.(9+|25))?|8{3,}|7{3,}|3276[78]|65535|214748364[78])")
_MOST_MARKERS = 3
_CHANCE = 1e-4  # that a real tail leaves such a gap
_LEAST_LEAP, _SURE_LEAP = 3, 300


def far_limits(span: tuple[float, float] | None) -> tuple[float, float]:
    """The limits beyond which a value lies outside the training range by more than its width."""
    if span is None:
        return -np.inf, np.inf
    width = span[1] - span[0] or max(1.0, abs(span[0]))
    return span[0] - width, span[1] + width


def far_values(values: Array, limits: tuple[float, float]) -> Array:
    """The values beyond some limits, flattened."""
    low, high = limits
    if not values.size or (low <= float(values.min()) and float(values.max()) <= high):
        return np.empty(0)
    return np.asarray(values[(values < np.float64(low)) | (values > np.float64(high))])


def far_note(
    column: str, count: int, span: tuple[float, float] | None, example: float | None
) -> list[str]:
    """A note on values far outside the training range, if there are any."""
    if not count:
        return []
    ends = f" of {span[0]:.10g} to {span[1]:.10g}" if span else ""
    details = "" if example is None else f"{ends}, such as {example:.10g}"
    return [
        f"Column {quoted(column)}: {counted(count, 'value')} far outside the training "
        f"range{details}. Predictions there are unreliable."
    ]


def find_markers(column: Column, known: Mapping[float, Array]) -> tuple[float, ...]:
    """The repeated numbers, such as -999, that mean missing.

    They stand apart at an end. One that is `known` from other columns, with (rows,) whether those
    are missing, needs less proof, and none if it keeps to such rows more than chance would.
    """
    values = column.values
    shared = tuple(marker for marker, gaps in known.items() if _keeps_to(gaps, values, marker))
    return shared or _markers_at_ends(column, known)


def _keeps_to(gaps: Array, values: Array, marker: float) -> bool:
    """Whether a marker occurs mostly in the rows where other columns are missing (`gaps`).

    A column of few values never qualifies, since the marker may be a class there.
    """
    shared = int(gaps[own := values == marker].sum())
    is_telling = shared >= max(2, 0.9 * own.sum()) and gaps.mean() ** shared < 0.01
    return bool(is_telling and len(np.unique(values[~own])) > 5)


def _markers_at_ends(column: Column, known: Collection[float]) -> tuple[float, ...]:
    values = column.values
    if not any(map(_may_be_marker, column.span or ())):  # nearly every column
        return ()
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if max(-distinct[0], distinct[-1]) > 1e100:
        return ()
    could = [
        next((n for n, value in enumerate(side[:_MOST_MARKERS]) if not _may_be_marker(value)), 3)
        for side in (distinct, distinct[::-1])
    ]
    options = [(low, high) for low in range(could[0] + 1) for high in range(could[1] + 1)]
    for low, high in sorted(options, key=sum, reverse=True)[:-1]:
        others = distinct[low : max(low, len(distinct) - high)]
        places = [*range(low), *range(len(distinct) - high, len(distinct))]
        if len(others) > 1 and all(
            _is_marker(distinct[i], counts[i], others, known) for i in places
        ):
            return tuple(distinct[places].tolist())
    return ()


def _may_be_marker(value: float) -> bool:
    """Whether a value looks like a missing-value marker: nines, or a round negative number."""
    is_round = value in (-1, -9) or (-1e15 < value < 0 and value % 100 == 0)
    return is_round or bool(_NINES.fullmatch(spell_number(float(value))))


def _is_marker(value: float, count: int, others: Array, known: Collection[float]) -> bool:
    """Whether a repeated extreme value lies far enough from the others to mean missing.

    A cap such as 99999 at the end of a long tail is near enough to be a real amount.
    """
    nines = bool(_NINES.fullmatch(spell_number(float(value))))
    if count < (2 if nines else 3) or (not nines and len(others) < 5):
        return False
    if value > 0 and np.mean([spell_number(x)[-1] == "9" for x in others[:50].tolist()]) > 0.5:
        return False  # a price, among 19 and 49.99
    gap = np.abs(others - value).min()
    has_odd_sign = value < 0 <= others[0] and gap > 3 * np.median(np.diff(others))
    # A lone -100, or -1 among fractions, may be a total loss.
    is_usual = nines or value in known or (value != -100 and (others == np.rint(others)).all())
    return bool((has_odd_sign and is_usual) or gap > 3 * (others[-1] - others[0]))


def medians(block: Array) -> Array:
    """The median of each row of (columns, n), ignoring NaN. A row of only NaN gives 0."""
    ordered, counts = np.sort(block, 1), (~np.isnan(block)).sum(1, keepdims=True)
    middle = np.take_along_axis(ordered, np.hstack([(counts - 1) // 2, counts // 2]), 1)
    return np.where(counts[:, 0] > 0, middle[:, 0] / 2 + middle[:, 1] / 2, 0.0)


def may_have_outliers(block: Array) -> Array:
    """A quick test on each row of (columns, n). It misses none that `outlier_bounds` finds."""
    distances = np.abs(block / 2 - medians(block)[:, None] / 2)
    near = np.fmax.reduce(distances, 1, initial=0) / _LEAST_LEAP
    most = min(block.shape[1] - 1, max(2, block.shape[1] // 20))
    return np.asarray((near > 0) & (np.count_nonzero(distances >= near[:, None], 1) <= most))


def outlier_bounds(values: Array) -> tuple[float, float] | None:
    """The bounds outside which a few values are outliers, or None if there are no outliers.

    In a tail, each distance from the median exceeds the next by a factor whose logarithm is about
    exponential. Its mean comes from the distances further in (Hill, 1975), so a long tail needs a
    much longer leap.
    """
    values = values[~np.isnan(values)] / 2  # halves, whose differences cannot overflow
    if len(values) < 20:
        return None
    center, most = float(np.median(values)), max(2, len(values) // 20)
    distances, counts = np.unique(np.abs(values - center), return_counts=True)
    logs = np.log(distances[distances > 0])[::-1]
    beyond = counts[::-1].cumsum()[: len(logs) - 1]
    leaps = -np.diff(logs)
    for last in np.flatnonzero((beyond <= most) & (leaps > np.log(_LEAST_LEAP)))[::-1]:
        tail = logs[last + 1 :][: 1 + min(50, (len(logs) + 2) // 4)]
        needed = np.log(_SURE_LEAP)
        if steps := len(tail) - 1:
            likely = steps * (_CHANCE ** (-1 / steps) - 1) * (tail[:-1] - tail[-1]).mean()
            needed = np.clip(likely, np.log(_LEAST_LEAP), needed)
        # Many such rows, or any among mostly zeros, are as a real tail would leave them.
        if counts[0] > len(values) / 2 and not distances[0]:
            needed = np.log(_SURE_LEAP)
        elif beyond[last] > most / 5 + 2:
            needed = max(needed, np.log(_SURE_LEAP / 10))
        if leaps[last] > needed:
            reach = float(np.exp(tail[0] + needed))
            return 2 * (center - reach), 2 * (center + reach)
    return None


def outside(values: Array, fences: tuple[float, float] | None) -> Array:
    """Whether each value lies beyond the fences."""
    low, high = fences or (-np.inf, np.inf)
    return np.asarray((values < low) | (values > high))


def are_explained(wild: Array, inputs: Iterable[Column]) -> bool:
    """Whether some input singles out these rows too, which shows that their targets are real."""
    for column in inputs if len(wild) > 1 else ():
        values, own = column.values, column.values[wild]
        if column.kind == "category":
            alike = int(np.isin(values, own).sum())
        elif column.kind == "number" and not np.isnan(own).any():
            alike = min(int((values >= own.min()).sum()), int((values <= own.max()).sum()))
        else:
            continue
        if (alike / len(values)) ** len(wild) < _CHANCE / 10 and alike <= 5 * len(wild):
            return True
    return False


def cells_named(values: Array, rows: Array) -> str:
    """Lists cells as in "999999 in row 8", with rows counted from 1 below the header."""
    first = np.argsort(rows)[:10]
    return some_of([f"{values[i]:.10g} in row {rows[i] + 1:,}" for i in first], len(rows))
