"""Learning each input's code from the training rows alone."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from talweg.data import limits
from talweg.data.encoding.conversion import as_numbers
from talweg.data.encoding.encodings import (
    CYCLE_DAYS,
    ArrayEncoding,
    CategoryEncoding,
    Cycle,
    InputEncoding,
    LogScale,
    NumberEncoding,
    has_colors_last,
)
from talweg.data.encoding.outliers import may_be_wild, medians, outside, wild_fences
from talweg.data.encoding.pixels import Scaling
from talweg.data.parsing.labels import label_positions
from talweg.data.settings import DataSettings
from talweg.data.table import Column
from talweg.data.wording import quoted
from talweg.errors import DataError
from talweg.progress import Progress
from talweg.values import Array

_VALUES_AT_ONCE = 1 << 20  # in float64
_AS_IT_IS = DataSettings.model_construct(scale_inputs=False, keep_outliers=True)
_LONG_TAIL = 3.5  # root mean square over median of the distances from the middle; 1.5 if normal
_ROWS_JUDGED = 5_000
_MOST_ONE_HOT = 64


def fit_inputs(
    columns: Sequence[Column],
    rows: Array,
    settings: DataSettings,
    pixels: Mapping[Column, Scaling],
    amounts: Array | None,
    progress: Progress,
) -> tuple[InputEncoding, ...]:
    """`pixels` have the scaling that they share. `amounts` are the rows' target, if numeric."""
    codes: dict[Column, InputEncoding] = {}
    numbers = [column for column in columns if column.kind in ("number", "date")]
    step = max(1, _VALUES_AT_ONCE // len(columns[0].values))
    for are_pixels in (False, True):
        own = [column for column in numbers if (column in pixels) == are_pixels]
        for some in (own[start : start + step] for start in range(0, len(own), step)):
            progress(len(codes) / len(columns))
            fitted = _fit_numbers(some, rows, _AS_IT_IS if are_pixels else settings, amounts)
            codes.update(zip(some, fitted, strict=True))
    for column in columns:
        progress(len(codes) / len(columns))
        if column.kind == "array":
            shared = pixels.get(column)
            codes[column] = (
                _fit_picture(column, rows, shared)
                if shared
                else _fit_array(column, rows, settings.scale_inputs)
            )
        elif column not in codes:
            codes[column] = _fit_category(column, rows)
        elif shared := pixels.get(column):  # one that was always blank has no range of its own
            codes[column] = codes[column].replace(
                center=shared.center, scale=shared.scale, span=None
            )
    return tuple(codes[column] for column in columns)


def _fit_picture(column: Column, rows: Array, shared: Scaling) -> ArrayEncoding:
    return ArrayEncoding(
        column=column.name,
        width=column.values.shape[1],
        image_shape=column.image_shape,
        center=shared.center,
        scale=shared.scale,
        fill=shared.mean,
        span=_span(column, rows),
        colors_last=has_colors_last(column.image_shape),
        paper=_paper(column, rows),
        levels=column.levels,
    )


def center_and_scale(values: Array) -> tuple[float, float]:
    """The mean and standard deviation of (n,) finite values. A constant scales to exactly 0."""
    centers, scales = centers_and_scales(values[None])
    return float(centers[0]), float(scales[0])


def centers_and_scales(block: Array) -> tuple[Array, Array]:
    """As `center_and_scale`, for each row of (columns, n)."""
    low, high = block.min(1), block.max(1)
    # Dividing by a power of two is exact, and keeps the squares in range.
    unit = np.ldexp(1.0, np.frexp(np.maximum(-low, high))[1] - 1)
    small = block / unit[:, None]
    centers, spreads = small.mean(1) * unit, small.std(1)
    # Differences in the last digit or two, as between 0.1 + 0.2 and 0.3, are not a signal.
    scales = np.where((spreads > 1e-15) & (spreads * unit > 0), spreads * unit, np.maximum(1, unit))
    return np.where(low == high, low, centers), np.where(
        low == high, np.maximum(1, np.abs(low)), scales
    )


def _fit_numbers(
    columns: Sequence[Column], rows: Array, settings: DataSettings, amounts: Array | None
) -> Iterator[NumberEncoding]:
    """Many columns at a time, so that a wide table costs no more for each cell."""
    everything = np.stack([as_numbers(column, column.kind) for column in columns])
    is_number = np.array([column.kind == "number" for column in columns])
    values = np.ascontiguousarray(everything[:, rows])  # (columns, rows)
    absent, wild = np.isnan(values), np.zeros(len(columns), int)
    fences: dict[int, tuple[float, float] | None] = {}
    logs: dict[int, LogScale | None] = {}
    # Slips are looked for in every row: one among the validation rows would spoil the stopping.
    for j in (
        ()
        if settings.keep_outliers
        else np.flatnonzero(is_number & may_be_wild(everything)).tolist()
    ):
        fences[j] = wild_fences(everything[j])
        is_wild = outside(values[j], fences[j])
        absent[j] |= is_wild
        wild[j] = is_wild.sum()
    values[absent] = np.nan
    fills = medians(values)
    if settings.scale_inputs and settings.log_scale:
        for j in np.flatnonzero(is_number & _may_have_long_tail(values, fills)).tolist():
            known = ~absent[j]
            logs[j] = _log_scale(values[j, known], None if amounts is None else amounts[known])
    np.copyto(values, fills[:, None], where=absent)
    spans = list(zip(values.min(1).tolist(), values.max(1).tolist(), strict=True))
    for j, log in logs.items():
        values[j] = log.apply(values[j]) if log else values[j]
    centers, scales = centers_and_scales(values)
    # That a value is missing can matter, but a few gaps are too little to learn it from.
    flagged = (absent.sum(1) >= max(5, 0.02 * len(rows))) | (wild >= 5)
    for j, column in enumerate(columns):
        yield NumberEncoding(
            kind="number" if is_number[j] else "date",
            column=column.name,
            center=centers[j] if settings.scale_inputs else 0.0,
            scale=scales[j] if settings.scale_inputs else 1.0,
            fill=fills[j],
            flags_missing=flagged[j],
            notation=column.notation,
            unit=column.unit,
            span=spans[j],
            log=logs.get(j),
            markers=column.markers,
            missing_sorts=column.missing_sorts,
            fences=fences.get(j),
            figures_above=(2 * max(map(abs, spans[j])) or None) if column.percentages else None,
            cycles=_cycles(values[j]) if column.kind == "date" and settings.calendar else (),
        )


def _may_have_long_tail(values: Array, middles: Array) -> Array:
    """(columns,) a quick test that passes every column for which `_log_scale` could find one."""
    with np.errstate(over="ignore"):
        distances = np.abs(values - middles[:, None])
        squares = np.nansum(distances**2, 1) / np.maximum(1, (~np.isnan(values)).sum(1))
        return np.asarray(np.sqrt(squares) > 0.6 * _LONG_TAIL * medians(distances))


def _cycles(days: Array) -> tuple[Cycle, ...]:
    """Those that the dates go around at least once, and within which they differ."""
    return tuple(
        cycle
        for cycle, length in CYCLE_DAYS.items()
        if np.ptp(days) >= 0.9 * length and np.ptp(days % length) > 1e-6
    )


def _log_scale(values: Array, amounts: Array | None) -> LogScale | None:
    """For a tail so long that most values would be scaled to one spot: the most normal one."""
    if len(values) < 30 or np.abs(values).max() > 1e100:
        return None
    some = slice(None, None, 1 + len(values) // _ROWS_JUDGED)
    ordered = np.sort(values[some])
    middle = float(ordered[len(ordered) // 2])
    distances = np.abs(values[values != middle] - middle)
    if np.count_nonzero(np.diff(ordered)) < 20:
        return None
    spread = np.sqrt(np.mean(distances**2))
    is_tail = distances.max() > spread * min(5, len(values) ** 0.5 / 3)  # and not a second cluster
    if spread <= _LONG_TAIL * np.median(distances) or not is_tail:
        return None
    shares = (np.arange(len(ordered)) + 0.5) / len(ordered)
    normal = shares**0.14 - (1 - shares) ** 0.14  # Tukey's stand-in for the normal quantiles
    candidates = [
        LogScale(origin=origin, width=width)
        for origin in dict.fromkeys([0.0, float(ordered[0]), middle, float(ordered[-1])])
        for width in np.quantile(np.abs(ordered[ordered != origin] - origin), [0.01, 0.1, 0.5, 0.8])
    ]
    best = max(candidates, key=lambda log: _likeness(log.apply(ordered), normal))
    # A target in proportion to the column would have to undo the logarithm.
    if amounts is None:
        return best
    plain, logged = (_likeness(each, amounts) for each in (values, best.apply(values)))
    return None if plain > max(0.3, logged) else best


def standardized(values: Array) -> Array:
    """(n,) finite values at mean 0 and spread 1."""
    center, scale = center_and_scale(values)
    return values / scale - center / scale


def _likeness(first: Array, second: Array) -> float:
    return abs(float(np.mean(standardized(first) * standardized(second))))


def _fit_category(column: Column, rows: Array) -> CategoryEncoding:
    counts = np.bincount(column.values[rows] + 1, minlength=len(column.labels) + 1)
    seen = np.flatnonzero(counts[1:])
    if len(seen) > limits.CATEGORIES:
        raise DataError(
            f"Column {quoted(column.name)} has more than {limits.CATEGORIES:,} categories, which "
            "is Talweg's limit. Leave it out, or group its values."
        )
    labels = sorted(column.labels[position] for position in seen.tolist())
    places = zip(column.variants, label_positions(column.variants, labels, ()), strict=True)
    return CategoryEncoding(
        column=column.name,
        labels=tuple(labels),
        flags_missing=bool(counts[0]),
        spellings=tuple(text for text, place in places if place >= 0),
        indexed=len(labels) > _MOST_ONE_HOT,
        commonest=labels.index(column.labels[int(counts[1:].argmax())]) if labels else 0,
    )


def _fit_array(column: Column, rows: Array, scale: bool) -> ArrayEncoding:
    width = column.values.shape[1]
    pieces = np.array_split(rows, 1 + len(rows) * width // _VALUES_AT_ONCE)

    def average(power: int, origin: Array) -> Array:
        total, count = np.zeros(()), np.zeros(())
        for piece in pieces:
            block = np.subtract(column.values[piece], origin, dtype=np.float64)
            finite = np.isfinite(block)
            total = total + (block**power).sum(0, where=finite)
            count = count + finite.sum(0)
        return np.asarray(total / np.maximum(count, 1))

    mean = average(1, np.zeros(()))
    code = ArrayEncoding(
        column=column.name, width=width, fill=tuple(mean.tolist()), span=_span(column, rows)
    )
    if not scale:
        return code
    spread = np.sqrt(average(2, mean))
    spread = np.where(spread > 1e-12 * np.abs(mean), spread, np.maximum(1, np.abs(mean)))
    return code.replace(center=code.fill, scale=tuple(spread.tolist()))


def _span(column: Column, rows: Array) -> tuple[float, float] | None:
    ends = []
    for piece in np.array_split(rows, 1 + len(rows) * column.values.shape[1] // _VALUES_AT_ONCE):
        block = column.values[piece]
        block = block[np.isfinite(block)] if column.missing else block
        ends += [float(block.min()), float(block.max())] if block.size else []
    return (min(ends), max(ends)) if ends else None


def _paper(column: Column, rows: Array) -> float | None:
    if not column.image_shape or len(column.image_shape) != 2 or column.missing:
        return None
    pictures = column.values[rows[:: 1 + len(rows) // 500]].reshape(-1, *column.image_shape)
    corners = pictures[:, [0, -1]][..., [0, -1]]
    usual = float(np.median(corners))
    return usual if np.mean(corners == usual) > 0.9 else None
