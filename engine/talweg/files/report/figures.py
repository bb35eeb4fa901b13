"""The report's pictures, as SVG."""

import base64
import io
from collections.abc import Iterable, Mapping

import numpy as np
from PIL import Image

from talweg.analysis.decisions.answers import amount_format
from talweg.analysis.decisions.forecasting.chart import Chart
from talweg.analysis.decisions.importance import Importance
from talweg.analysis.decisions.what_if import Profiles, Slice
from talweg.analysis.drawing import (
    HEIGHT_STOPS,
    Range,
    date_ticks,
    envelope,
    log_height,
    padded_range,
    ramp,
    tick_text,
    ticks,
)
from talweg.analysis.evaluation.backtest import Backtest
from talweg.analysis.evaluation.scored import Scored
from talweg.analysis.images import shades
from talweg.analysis.surface.survey import Surface
from talweg.files.diagram import diagram_svg
from talweg.files.markup import Markup, tag
from talweg.network import Plan
from talweg.training import Snapshot
from talweg.values import Array

TRAIN, VALIDATION, TEST, MUTED = "#0072b2", "#d9730d", "#009e73", "#5f6b7c"
THETA = "#b5651d"
_LEFT, _TOP, _WIDTH, _HEIGHT = 56, 10, 290, 190
MOST_BARS = 15


def _text(
    x: float, y: float, words: str, anchor: str = "middle", most: int = 44, **more: str | float
) -> Markup:
    brief = words if len(words) <= most else f"{words[: most - 1]}…"
    return tag("text", brief, x=x, y=y, text_anchor=anchor, **more)


def _svg(box: Iterable[float], title: str, *inner: Markup, **more: str) -> Markup:
    view = " ".join(f"{x:.5g}" for x in box)
    usual = {"font_size": "11", "font_family": "system-ui, sans-serif", "fill": "#1d2430"}
    return tag("svg", *inner, viewBox=view, role="img", aria_label=title, **usual, **more)


def _png(pixels: Array, **place: str | float) -> Markup:
    Image.fromarray(pixels).save(content := io.BytesIO(), "PNG")
    link = f"data:image/png;base64,{base64.b64encode(content.getvalue()).decode()}"
    return tag("image", href=link, preserveAspectRatio="none", **place)


class _Plot:
    def __init__(self, x: Range, y: Range) -> None:
        self._ranges, self.marks = (x, y), list[Markup]()

    def places(self, points: Array) -> Array:
        low, high = np.array(self._ranges, float).T
        shares = ((points - low) / np.where(high > low, high - low, 1)).clip(0, 1)
        return np.asarray((_LEFT, _TOP + _HEIGHT) + shares * (_WIDTH, -_HEIGHT))

    def line(self, points: Array, color: str, width: float = 1.6, **more: str | float) -> None:
        """Draws a line through the points, with a gap at each row of NaN."""
        path, letter = [], "M"
        for x, y in self.places(points).tolist():
            path.append(f"{letter}{x:.1f} {y:.1f}" if x == x and y == y else "")
            letter = "L" if path[-1] else "M"
        self.marks.append(
            tag("path", d="".join(path), fill="none", stroke=color, stroke_width=width, **more)
        )

    def dots(self, points: Array, color: str, radius: float, **more: str | float) -> None:
        places = self.places(np.nan_to_num(points)).tolist()
        self.marks += (tag("circle", cx=x, cy=y, r=radius, fill=color, **more) for x, y in places)

    def figure(
        self,
        across: str,
        up: str,
        *caption: str,
        is_log: bool = False,
        named: Mapping[float, str] | None = None,
    ) -> Markup:
        (x, y), bottom = self._ranges, _TOP + _HEIGHT
        frame = [
            tag(
                "rect", x=_LEFT, y=_TOP, width=_WIDTH, height=_HEIGHT, fill="none", stroke="#d3d8e0"
            )
        ]
        for tick, words in (named or {tick: tick_text(tick) for tick in ticks(*x, 5)}).items():
            frame.append(_text(self.places(np.array([tick, y[0]]))[0], bottom + 14, words))
        for tick in ticks(*y, 6, logarithmic=is_log):
            height = self.places(np.array([x[0], tick]))[1] + 4
            frame.append(_text(_LEFT - 4, height, tick_text(10**tick if is_log else tick), "end"))
        frame.append(_text(_LEFT + _WIDTH / 2, bottom + 30, across, fill=MUTED))
        frame.append(
            _text(-_TOP - _HEIGHT / 2, 10, up, most=32, fill=MUTED, transform="rotate(-90)")
        )
        picture = _svg(
            (0, 0, _LEFT + _WIDTH + 20, bottom + 36), f"{up} over {across}", *self.marks, *frame
        )
        return tag("figure", picture, tag("figcaption", *caption))


def _key(words: str, color: str) -> Markup:
    return tag("b", words, style=f"color: {color}")


def graph_figure(plan: Plan) -> Markup:
    """The network's diagram, no wider than the page."""
    picture = diagram_svg(plan.drawn, plan.shape)
    return Markup(picture.replace(" role=", ' style="max-width: 100%; height: auto" role=', 1))


def curves_figure(run: Snapshot) -> Markup:
    """A plot of the training and validation loss, epoch by epoch."""
    epochs, parts = run.history["epoch"], {"train": TRAIN, "validation": VALIDATION}
    heights = {
        p: log_height(run.history[f"{p}_loss"]) for p in list(parts)[: 1 + run.has_validation]
    }
    y = padded_range(np.concatenate([*heights.values()]), 0.06)
    plot = _Plot((0, max(1, run.epoch)), y)
    plot.line(np.array([(run.kept.epoch, end) for end in y]), MUTED, 1, stroke_dasharray="4 3")
    for part, values in heights.items():
        plot.line(np.column_stack(envelope(epochs, values, 400)), parts[part])
    others = (" and ", _key("validation", VALIDATION)) if run.has_validation else ()
    caption = (
        "The error on the ",
        _key("training", TRAIN),
        *others,
        " rows. The dashed epoch was kept."
        if run.count == 1
        else " rows, as a mean. The dashed epoch is the latest that a member kept.",
    )
    return plot.figure("epoch", "error", *caption, is_log=True)


def surface_figure(surface: Surface) -> Markup:
    """A plot of the loss surface over the plane of the training path, with that path."""
    plot, path = _Plot(*surface.window), surface.tracks[0].places
    palette = ramp(np.array([[*bytes.fromhex(stop[1:])] for stop in HEIGHT_STOPS]), 256)
    pixels = palette[(255 * shades(surface.heights[::-1])).astype(int)]
    plot.marks.append(_png(pixels, x=_LEFT, y=_TOP, width=_WIDTH, height=_HEIGHT))
    plot.line(next(iter(surface.contours.values())), "#fff", 0.5, opacity=0.5)
    plot.line(path, "#fff")
    plot.dots(path[:1], "#fff", 4)
    plot.dots(
        path[[surface.tracks[0].index_near(surface.survey.snapshot.kept.epoch)]], VALIDATION, 4.5
    )
    errors = next(iter(surface.errors.values()))
    caption = f"The training error, from {errors.min():.2g} (dark) to {errors.max():.2g} (light)."
    return plot.figure(
        *surface.plane.labels,
        caption,
        " The path runs from the white dot, past the ",
        _key("kept weights", VALIDATION),
        ".",
    )


def fit_figures(scored: Scored, label: int, name: str) -> list[Markup]:
    """Plots of one class's ROC curve and of the calibration, or of actual against predicted."""
    if scored.residuals is not None:
        points = np.nan_to_num(np.column_stack([scored.residuals[:, 0], scored.residuals.sum(1)]))
        # Only their density is drawn, so that no row can be read off the picture.
        span = padded_range(points, 0.04)
        counts = np.histogram2d(points[:, 1], points[:, 0], 40, (span, span))[0][::-1, :, None]
        pixels = 255 - np.sqrt(counts / counts.max()) * (255 - np.array([*bytes.fromhex(TEST[1:])]))
        plot = _Plot(span, span)
        plot.marks.append(
            _png(
                pixels.astype(np.uint8),
                x=_LEFT,
                y=_TOP,
                width=_WIDTH,
                height=_HEIGHT,
                style="image-rendering: pixelated",
            )
        )
        plot.line(np.array([span, span]).T, MUTED, 1, stroke_dasharray="4 3")
        return [
            plot.figure(
                f"predicted {name}",
                "actual",
                "Darker cells hold more rows. On the dashed line, the answer is right.",
            )
        ]
    found, plots = [], [_Plot((0, 1), (0, 1)) for _ in range(2)]
    for plot in plots:
        plot.line(np.array([(0, 0), (1, 1)]), MUTED, 1, stroke_dasharray="4 3")
    if curve := scored.rankings.get(label):
        plots[0].line(curve.roc, TEST, 2)
        caption = f"The ROC curve of {name}, with an area of {curve.area:.3f}."
        found.append(plots[0].figure("false positive rate", "true positive rate", caption))
    if scored.calibration:
        plots[1].line(scored.calibration.points, TEST)
        plots[1].dots(scored.calibration.points, TEST, 3)
        caption = (
            f"Calibration: the probabilities are off by {scored.calibration.error:.1%} on average."
        )
        found.append(plots[1].figure("probability given", "share that came true", caption))
    return found


def forecast_figure(chart: Chart, title: str) -> Markup:
    """A series' history, the past forecasts over it, and the forecast with its range."""
    plot = _Plot(*chart.ranges)
    if chart.bounds:
        days, (lower, upper) = chart.forecast.days, chart.bounds
        outline = plot.places(np.column_stack([np.r_[days, days[::-1]], np.r_[lower, upper[::-1]]]))
        corners = " ".join(
            f"{x:.1f},{y:.1f}" for x, y in outline[~np.isnan(outline[:, 1])].tolist()
        )
        plot.marks.append(tag("polygon", points=corners, fill=TRAIN, opacity=0.18))
    plot.line(np.column_stack(chart.history), "#1d2430", 1.2)
    for curve in chart.past:
        plot.line(np.column_stack(curve), TEST)
    plot.line(np.column_stack(chart.forecast), TRAIN, 2)
    return plot.figure(title, chart.subject, named=date_ticks(*chart.ranges[0], 4))


def distance_figure(past: Backtest, period: str) -> Markup:
    """The error at each distance ahead, beside those of the two simple forecasts."""
    errors = {who: np.array(each, float) for who, each in past.by_distance.items()}
    distances = np.arange(1, 1 + len(errors["network"]))
    plot = _Plot(padded_range(distances, 0.03), (0, 1.1 * np.nanmax([*errors.values()]) or 1))
    for who, color in (("trivial", MUTED), ("theta", THETA), ("network", TEST)):
        plot.line(points := np.column_stack([distances, errors[who]]), color, 2)
        plot.dots(points[~np.isnan(points[:, 1])], color, 2)
    caption = (
        *("The error of the ", _key("network", TEST), ", of ", _key("Theta", THETA)),
        *(" and of ", _key("the same as last season", MUTED), "."),
    )
    return plot.figure(f"{period}s ahead", past.measure.upper(), *caption)


def gains_figure(found: Mapping[str, Array], name: str) -> Markup:
    """The rows of one class that are caught, against the rows that are acted on."""
    plot = _Plot((0, found["top"][-1]), (0, found["caught"][-1]))
    plot.line(np.column_stack([found["top"], found["by_chance"]]), MUTED, 1, stroke_dasharray="4 3")
    plot.line(np.column_stack([found["top"], found["caught"]]), TEST, 2)
    return plot.figure("rows acted on", f"{name} caught", "The dashed line is for rows at random.")


def dependence_figure(curves: Profiles, one: Slice) -> Markup:
    """The mean answer along one input: a line for a number, and a bar for each category."""
    name, count = one.title, len(one.values)
    if not one.names:
        plot, step = _Plot((0, 1), curves.scale), -(-count // (3 if one.code.kind == "date" else 5))
        marks = (np.arange(0, count, step) / (count - 1)).tolist()
        plot.line(np.column_stack([np.linspace(0, 1, count), one.values]), TEST, 2)
        return plot.figure(name, curves.subject, named={x: one.mark_at(x) for x in marks})
    (low, high), form = curves.scale, amount_format(one.values, 3)
    low, bars = min(low, 0), [_text(183, 12, name, fill=MUTED)]
    for row, (label, value) in enumerate(zip(one.names, one.values.tolist(), strict=True)):
        y, length = 20 * row + 32, 150 * (value - low) / (high - low)
        bars += (
            _text(140, y + 4, label, "end", 21),
            _text(152 + length, y + 4, f"{value:{form}}", "start"),
        )
        bars.append(tag("rect", x=146, y=y - 6, width=length, height=12, fill=TEST))
    return tag("figure", _svg((0, 0, 366, 20 * count + 26), f"{curves.subject} by {name}", *bars))


def drivers_figure(found: Importance) -> Markup:
    """A bar for each of the most important columns, with its 95% interval."""
    count, marks = min(len(found.names), MOST_BARS), list[Markup]()
    unit = 380 / (float((found.lost + found.margins)[:count].max()) or 1)
    for row, (name, lost, margin) in enumerate(
        zip(found.names[:count], found.lost, found.margins, strict=False)
    ):
        y, (start, end) = 20 * row + 12, (220 + unit * max(0, lost + x) for x in (-margin, margin))
        marks += (
            _text(212, y + 4, name, "end", 32),
            _text(720, y + 4, f"{lost:z.3f} ± {margin:.3f}", "end"),
        )
        marks.append(tag("rect", x=220, y=y - 6, width=unit * max(0, lost), height=12, fill=TEST))
        marks.append(
            tag("path", d=f"M{start:.1f} {y - 3}v6m0 -3H{end:.1f}m0 -3v6", stroke="#1d2430")
        )
    return _svg((0, 0, 724, 20 * count + 4), "What drives the answers", *marks)
