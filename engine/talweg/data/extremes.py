"""Pointing out values that lie far from the others."""

import numpy as np

from talweg.data.codes import ArrayCode, NumberCode
from talweg.data.wording import counted, quoted
from talweg.values import Array

_SPREADS = 10  # from the center, for a code that has no span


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
