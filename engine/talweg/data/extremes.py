"""Pointing out values that lie far from the others."""

import re
from collections.abc import Iterable

import numpy as np

from talweg.data.codes import ArrayCode, NumberCode
from talweg.data.table import Column, spell_number
from talweg.data.wording import counted, listed, quoted
from talweg.values import Array

_SPREADS = 10  # from the center, for pixels in columns of their own, which keep no span
_NINES = re.compile(r"-?9{2,}(\.9+)?")


def far_values(code: NumberCode | ArrayCode, values: Array) -> Array:
    """Those that miss the training range by more than its width, flattened."""
    if code.span:
        width = code.span[1] - code.span[0] or max(1.0, abs(code.span[0]))
        low, high = code.span[0] - width, code.span[1] + width
    elif isinstance(code, NumberCode) and (code.center, code.scale) != (0, 1):
        low, high = code.center - _SPREADS * code.scale, code.center + _SPREADS * code.scale
    else:
        return np.empty(0)
    if not values.size or (low <= float(values.min()) and float(values.max()) <= high):
        return np.empty(0)
    return np.asarray(values[(values < np.float64(low)) | (values > np.float64(high))])


def far_note(code: NumberCode | ArrayCode, count: int, example: float) -> list[str]:
    if not count:
        return []
    span = f" of {code.span[0]:.10g} to {code.span[1]:.10g}" if code.span else ""
    details = "" if code.kind == "date" else f"{span}, such as {example:.10g}"
    return [
        f"Column {quoted(code.column)}: {counted(count, 'value')} far outside the training "
        f"range{details}. Predictions there are unreliable."
    ]


def marker_notes(columns: Iterable[Column]) -> list[str]:
    """For numbers such as -999 that seem to mean missing. Only the user can say that they do."""
    names: dict[str, list[str]] = {}
    counts: dict[str, int] = {}
    for column in columns:
        for end in column.span if column.span and not column.unused_reason else ():
            if count := _marker_count(column.values, end):
                names.setdefault(marker := spell_number(end), []).append(column.name)
                counts[marker] = counts.get(marker, 0) + count
    return [
        f"{marker} stands far from the other values in {counted(counts[marker], 'cell')} of "
        f'{listed(group)}. If it means missing, list it in the reading option "missing".'
        for marker, group in names.items()
    ]


def _marker_count(values: Array, end: float) -> int:
    """How often the least or greatest value occurs, or 0 if it does not look like a marker."""
    nines = bool(_NINES.fullmatch(spell_number(end)))
    if not end or not (nines or end.is_integer()) or abs(end) > 1e100:
        return 0
    # A sample rules out nearly every column, so that few are gone through.
    for part in (values[:: 1 + len(values) // 2_000], values):
        others = np.unique(part[(part != end) & ~np.isnan(part)])
        if len(others) < (2 if nines else 5) or max(-others[0], others[-1]) > 1e100:
            return 0
        gap, width = np.abs(others - end).min(), others[-1] - others[0]
        odd_sign = end < 0 <= others[0] and gap > 3 * np.median(np.diff(others))
        if not (odd_sign or gap > width * (0.25 if nines else 3)):
            return 0
    count = int(np.count_nonzero(values == end))
    return count if count >= (2 if nines else 3) else 0
