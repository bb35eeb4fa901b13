"""Geometry that several pictures share."""

import math
from collections.abc import Sequence

import numpy as np

from talweg.compute.parallel import OneBlasThread
from talweg.network.kinds import Activation
from talweg.values import Array

Range = tuple[float, float]
# Lightness rises steadily, from deep water to dry ground, so it reads in gray too.
HEIGHT_STOPS = "#141c45", "#1f4680", "#23799a", "#43a79b", "#9ccb94", "#f0e6b0"
_DATE_STEPS = [
    (unit, every)
    for unit, steps in {
        "h": (1, 3, 6, 12),
        "D": (1, 2, 7, 14),
        "M": (1, 2, 3, 6),
        "Y": (1, 2, 5, 10, 20, 50, 100, 500),
    }.items()
    for every in steps
]


def padded_range(values: Array, margin: float, least: float = 0) -> Range:
    """The values' range, padded on each side by `margin` times their spread, or by `least`."""
    low, high = float(values.min()), float(values.max())
    pad = max(margin * (high - low), least) if high > low else least or 1
    return low - pad, high + pad


def tick_text(number: float) -> str:
    """A number for an axis, such as 0.5, 246k or 32M."""
    for least, size, suffix in ((1e6, 1e6, "M"), (1e4, 1e3, "k")):
        if least <= abs(number) < 1e9 and len(text := f"{number / size:.6g}") <= 5:
            return text + suffix
    return f"{number + 0:.6g}".replace("e-0", "e-").replace("e+0", "e").replace("-", "−")


def level_lines(x: Array, y: Array, z: Array, levels: Array | list[float]) -> Array:
    """Contours of z, (y, x), as (points, 2) with NaN after each line."""
    # Imported late: it is slow, and start-up does not need it.
    from contourpy import contour_generator

    contours = contour_generator(x, y, z, line_type="ChunkCombinedNan")
    gap = np.full((1, 2), np.nan)
    found = [np.asarray(c) for level in levels for c in contours.lines(level)[0] if c is not None]
    return np.concatenate([np.empty((0, 2)), *(part for line in found for part in (line, gap))])


def activation_sketch(op: Activation) -> Array:
    """An activation's curve from −3 to 3, as (points, 2) scaled to the unit square."""
    along = np.linspace(0, 1, 61)
    values = drawable(op.curve(6 * along - 3))
    return np.column_stack([along, (values - values.min()) / (np.ptp(values) or 1)])


def activation_curves(op: Activation) -> tuple[Array, Array, Array]:
    """Signals from −4 to 4, with θ and θ′ at each. Both are NaN where θ has no value."""
    signals = np.linspace(-4, 4, 161)
    values, slopes = op.curve(signals), op.slopes(signals)
    has_value = np.abs(values) < 1e30
    slopes = np.where(has_value & (np.abs(slopes) < 1e30), slopes, np.nan)
    return signals, np.where(has_value, values, np.nan), slopes


def drawable(values: Array) -> Array:
    """The values, with 0 wherever a typed formula is undefined or too large to draw."""
    return np.where(np.abs(values) < 1e30, values, 0)


def envelope(x: Array, y: Array, most: int) -> tuple[Array, Array]:
    """A curve thinned to about `most` of its own points, keeping its ends, peaks and dips."""
    if len(x) <= most:
        return x, y
    size = 1 << int(np.ceil(np.log2(2 * len(x) / most)))  # groups stay put as the curve grows
    whole = len(y) - len(y) % size
    groups, starts = y[:whole].reshape(-1, size), np.arange(0, whole, size)
    kept = np.zeros(len(y), bool)
    kept[starts + groups.argmin(1)] = kept[starts + groups.argmax(1)] = kept[[0, -1]] = True
    if whole < len(y):
        kept[whole + y[whole:].argmin()] = kept[whole + y[whole:].argmax()] = True
    return x[places := kept.nonzero()[0]], y[places]


def log_height(errors: Array) -> Array:
    """The log₁₀ of errors, for drawing.

    Zero lies a little below the least positive error, and overflow at the top.
    """
    if errors.size and errors.min() > 0 and errors.max() < np.inf:  # the usual case
        return np.asarray(np.log10(errors))
    usable = errors[(errors > 0) & (errors < np.inf)]
    low, high = (usable.min() / 2, usable.max()) if usable.size else (1e-9, 1)
    heights: Array = np.log10(np.clip(np.nan_to_num(errors, nan=high), low, high))
    return heights


def ticks(low: float, high: float, most: int, *, logarithmic: bool = False) -> list[float]:
    """Round tick values within a range. On a logarithmic axis, range and ticks are logarithms."""
    if not 0 < high - low < math.inf:
        return []
    if not logarithmic:
        power = 10 ** math.floor(math.log10((high - low) / most))
        step = next(m * power for m in (1, 2, 5, 10, 20) if (high - low) / (m * power) <= most)
        return [n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1)]
    if high - low < 0.7:
        return [math.log10(x) for x in ticks(10**low, 10**high, most)]
    decades = range(math.floor(low), math.ceil(high) + 1)
    for digits in ((1, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,)):
        found = [x for n in decades for d in digits if low <= (x := n + math.log10(d)) <= high]
        if len(found) <= most:
            return found
    return found[:: math.ceil(len(found) / most)]


def date_ticks(low: float, high: float, most: int) -> dict[float, str]:
    """Round dates within a range of days since 1970, each with its label."""
    moments = (1440 * np.array([low, high])).astype("M8[m]")
    for unit, every in _DATE_STEPS:
        first, last = moments.astype(f"M8[{unit}]").astype(int)
        if (last - first) / every <= most:
            break
    start = {"Y": 1970, "D": 3}.get(unit, 0)  # so that years are round, and weeks begin on Mondays
    counts = np.arange(first - (first + start) % every, last + 1, every).astype(f"M8[{unit}]")
    days, texts = counts.astype("M8[m]").astype(int) / 1440, np.datetime_as_string(counts).tolist()
    texts = [f"{text[5:10]} {text[11:]}:00" if unit == "h" else text for text in texts]
    return {day: text for day, text in zip(days.tolist(), texts, strict=True) if day >= low}


def steady_range(values: Array, before: Range | None) -> Range:
    """An axis range for the values. It stays as it was `before` while they fill enough of it."""
    finite = values[np.isfinite(values)]
    if not finite.size:
        return before or (0, 1)
    low, high = finite.min(), finite.max()
    if (
        before
        and before[0] <= low
        and high <= before[1]
        and high - low > (before[1] - before[0]) / 2
    ):
        return before
    return padded_range(finite, 0.15 if before else 0.06)


def evenly(x: Array, values: Array, count: int) -> Array:
    """Resamples `values`, (rows, len(x)), at even steps of x, to (rows, count).

    Each step takes the latest value at or before it.
    """
    return values[:, np.searchsorted(x, np.linspace(x[0], x[-1], count), "right") - 1]


def blend(shares: Array, palette: Array, opacity: float) -> Array:
    """RGBA bytes for (..., classes) probabilities: the likeliest class, fainter where unsure."""
    top = np.sort(shares, axis=-1)
    alpha = 255 * opacity * (top[..., -1:] - top[..., -2:-1])
    return np.concatenate([palette[shares.argmax(-1)], alpha], axis=-1).astype(np.uint8)


def ramp(stops: Array, count: int) -> Array:
    """A color ramp of (count, 3) bytes that passes evenly through (stops, 3) colors."""
    places = np.linspace(0, len(stops) - 1, count)
    channels = [np.interp(places, range(len(stops)), channel) for channel in stops.T]
    return np.column_stack(channels).astype(np.uint8)


def fan(stem: Array, curves: Sequence[Array], depth: float) -> tuple[list[Array], float, float]:
    """Trims curves of (2, points) that set out from a stem's end. Gives the right and bottom edges.

    A curve ends where it is `depth` below the stem. None goes on long after the last has made most
    of its descent, so that the stem and the fork stay in sight.
    """
    fork, bottom = stem[0, -1], stem[1].min() - depth
    right = fork + max(fork - stem[0, 0], 1)
    for x, y in curves:
        if (fall := stem[1].min() - max(y.min(), bottom)) > 0.1:
            right = max(right, x[np.argmax(y <= stem[1].min() - 0.9 * fall)] * 1.1)
    trimmed = []
    for x, y in curves:
        end = min(np.searchsorted(x, right, "right"), np.argmax(np.r_[y <= bottom, True]) + 1)
        trimmed.append(np.array([x, y.clip(bottom)])[:, : max(end, 1)])
    ends = np.hstack([stem, *trimmed])
    return trimmed, float(ends[0].max()), float(ends[1].min())


def components(values: Array, count: int) -> Array:
    """The rows' first principal components, (rows, count). Any that are lacking are 0."""
    centered = values - values.mean(0)
    with OneBlasThread():
        if centered.shape[1] <= len(centered):
            found = centered @ np.linalg.eigh(centered.T @ centered)[1][:, ::-1][:, :count]
        else:  # the smaller of the two matrices serves as well
            squares, directions = (
                x[..., ::-1][..., :count] for x in np.linalg.eigh(centered @ centered.T)
            )
            found = directions * np.sqrt(squares.clip(0))
    found = np.pad(found, [(0, 0), (0, count - found.shape[1])])
    return np.asarray(found * np.where((found**3).sum(0) < 0, -1, 1))  # no flips as it trains
