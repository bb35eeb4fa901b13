"""Where each neuron, weight and picture of a diagram lies, and what lies under a point."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

from PySide6.QtCore import QLineF, QPointF, QRectF

from talweg.analysis.neurons.diagram import MOST_DRAWN, NeuronColumn
from talweg.network.plan import Weight

_MOST_EDGES = 600  # into one stack
_MOST_FIGURES = 8
_REACH = 4  # pixels
_LANE, _MOST_LANES = 9, 4  # beneath the columns, for skips


class Spot(NamedTuple):
    stack: int
    unit: int
    weight: Weight | None  # for a neuron of a Dense, its bias


@dataclass
class ColumnGeometry:
    """Where the neurons, heat map and pictures of one column lie."""

    heading: QRectF
    strip: QRectF
    neurons: list[QRectF]  # empty where the strip stands for them
    heat: QRectF | None = None  # units down, inputs across
    pictures: list[QRectF] = field(default_factory=list)


class Geometry:
    def __init__(self, stacks: tuple[NeuronColumn, ...], area: QRectF, line: float) -> None:
        self.stacks = stacks
        self._skips = _skip_levels(stacks)
        lanes = min(max(self._skips.values(), default=-1) + 1, _MOST_LANES)
        area = area.adjusted(0, 0, 0, -_LANE * (lanes + 1) if lanes else 0)
        self._lanes_top = area.bottom()
        by_depth = defaultdict(list)
        for index, stack in enumerate(stacks):
            by_depth[stack.depth].append(index)
        rooms = [
            2.5 if any(stacks[i].pictures is not None for i in by_depth[depth]) else 1
            for depth in range(1, len(by_depth))
        ]
        unit = area.width() / (sum(rooms) or 1)
        lefts = [area.left() + unit * x for x in (0, *accumulate(rooms))]
        places: dict[int, ColumnGeometry] = {}
        for depth, indexes in by_depth.items():
            sizes = [min(stacks[i].width, 12) + 3 for i in indexes]
            tops = [area.top() + area.height() * y / sum(sizes) for y in (0, *accumulate(sizes))]
            for index, top, bottom in zip(indexes, tops, tops[1:], strict=False):
                band = QRectF(lefts[depth] - unit / 2, top, unit, bottom - top)
                places[index] = _stack_place(stacks[index], band, line)
        self.places = [places[index] for index in range(len(stacks))]
        for stack, place in zip(stacks, self.places, strict=True):
            if stack.matrix is not None:
                self._place_weights(stack, place, lefts[stack.depth - 1], line)

    def edges(self, index: int) -> Iterator[tuple[int, int, QLineF]]:
        """Yields the edges into one column, each as the matrix's row, the unit, and the line."""
        stack, place = self.stacks[index], self.places[index]
        if place.heat or place.pictures:
            return
        offset = 0
        for origin, source in ((i, self.places[i]) for i in stack.sources):
            if origin in stack.skips:  # it is drawn beneath the columns that it passes
                offset = (offset + len(source.neurons)) % stack.width
            elif not (source.neurons and place.neurons):
                yield 0, 0, _between(source.strip, place.strip)
            elif stack.matrix is not None:
                for row, start in enumerate(source.neurons, 1):
                    for unit, end in enumerate(place.neurons):
                        yield row, unit, _between(start, end)
            else:  # unit by unit; Concatenate goes on where the last source ended
                for start, end in zip(source.neurons, place.neurons[offset:], strict=False):
                    yield 0, 0, _between(start, end)
                offset = (offset + len(source.neurons)) % stack.width

    def skips(self) -> Iterator[list[QPointF]]:
        """Yields the corners of each skip, from the foot of one column to that of its join."""
        for (source, join), level in self._skips.items():
            start, end = self.places[source].strip, self.places[join].strip
            lane = self._lanes_top + _LANE * (1 + min(level, _MOST_LANES - 1))
            left, right = start.center().x() + 2, end.center().x() - 2
            corners = (
                (left, start.bottom() + 2),
                (left, lane),
                (right, lane),
                (right, end.bottom() + 2),
            )
            yield [QPointF(*corner) for corner in corners]

    def spot_at(self, point: QPointF) -> Spot | None:
        nearest, found = float(_REACH), None
        for index, (stack, place) in enumerate(zip(self.stacks, self.places, strict=True)):
            if (cell := self._cell_at(stack, place, point)) is not None:
                weight = None if stack.matrix is None else Weight(stack.nodes[0], *cell)
                return Spot(index, cell[1], weight)
            for row, unit, line in self.edges(index):
                if row and (distance := _distance(point, line)) < nearest:
                    nearest, found = distance, Spot(index, unit, Weight(stack.nodes[0], row, unit))
        return found

    def outline_of(self, weight: Weight) -> QLineF | QRectF | None:
        for index, (stack, place) in enumerate(zip(self.stacks, self.places, strict=True)):
            if stack.nodes[0] != weight.node or stack.matrix is None or weight.unit >= stack.width:
                continue
            if place.neurons and not weight.row:
                return place.neurons[weight.unit]
            if weight.unit < len(place.pictures):
                return place.pictures[weight.unit]
            if heat := place.heat:
                x = heat.left() + heat.width() * (weight.row + 0.5) / len(stack.matrix)
                y = heat.top() + heat.height() * (weight.unit + 0.5) / stack.width
                return QRectF(x - 2, y - 2, 4, 4)
            return next((e[2] for e in self.edges(index) if e[:2] == weight[1:]), None)
        return None

    def _place_weights(
        self, stack: NeuronColumn, place: ColumnGeometry, after: float, line: float
    ) -> None:
        source = self.places[stack.sources[0]]
        left, top = after + source.strip.width() / 2 + 8, place.heading.bottom()
        bottom = 2 * place.strip.center().y() - top
        gap = QRectF(QPointF(left, top), QPointF(max(left + 1, place.strip.left() - 8), bottom))
        if stack.pictures is not None:
            place.pictures = _tiles(gap, len(stack.pictures), 1.6 * line)
            place.heading.setRight(place.strip.right())
            place.heading.setLeft(left)
        elif not 0 < len(source.neurons) * len(place.neurons) <= _MOST_EDGES:
            place.heat = QRectF(left, place.strip.top(), gap.width(), place.strip.height())

    @staticmethod
    def _cell_at(
        stack: NeuronColumn, place: ColumnGeometry, point: QPointF
    ) -> tuple[int, int] | None:
        """The matrix row and the unit under a point, if any."""
        for unit, box in enumerate(place.neurons):
            if box.adjusted(-box.width() / 3, 0, 0, 0).contains(point):
                return 0, unit
        for unit, box in enumerate(place.pictures):
            if box.contains(point) and stack.pictures is not None and stack.matrix is not None:
                height, width = stack.pictures.shape[1:]
                x, y = _cell_of(point, box, width, height)
                in_color = height * width < len(stack.matrix) - 1
                return 0 if in_color else 1 + y * width + x, unit
        if place.heat and place.heat.contains(point):
            rows, units = stack.heat_places
            x, y = _cell_of(point, place.heat, len(rows), len(units))
            return int(rows[x]), int(units[y])
        if not place.neurons and place.strip.contains(point):
            return 0, _cell_of(point, place.strip, 1, stack.width)[1]
        return None


def _skip_levels(stacks: tuple[NeuronColumn, ...]) -> dict[tuple[int, int], int]:
    """For each skip's two columns, how many shorter ones it has to pass beneath."""
    spans = {(i, j): (stacks[i].depth, s.depth) for j, s in enumerate(stacks) for i in s.skips}
    levels: dict[tuple[int, int], int] = {}
    for skip, (start, end) in sorted(spans.items(), key=lambda item: item[1][1] - item[1][0]):
        inner = (
            n for other, n in levels.items() if spans[other][0] < end and start < spans[other][1]
        )
        levels[skip] = 1 + max(inner, default=-1)
    return levels


def has_figures(stack: NeuronColumn) -> bool:
    """Whether a layer is small enough to work by hand, and so has its numbers written on it."""
    return stack.matrix is not None and stack.matrix[1:].size <= _MOST_FIGURES


def _stack_place(stack: NeuronColumn, band: QRectF, line: float) -> ColumnGeometry:
    body, middle = band.adjusted(0, line + 2, 0, -2), band.center().x()
    step = min(body.height() / stack.width, 6 * line)
    drawn = stack.width <= MOST_DRAWN and not stack.has_maps and step >= 7
    side = min(step - max(1, step / 4 - 3), band.width() / 3, 3.6 * line) if drawn else 8
    if drawn and has_figures(stack) and step > 2 * line:
        side = min(side, step - (2 * line if stack.width > 1 else 0))  # room for the bias beneath
        side = max(side, line)
    height, files = step * stack.width if drawn else body.height(), 1
    if drawn and stack.responses is not None and side < 2 * line and band.width() > 9 * step:
        files, step = 2, body.height() / (stack.width + 1)  # staggered, maps are twice as large
        side = 2 * step - 3
    wide = files * (side + 2) - 2
    strip = QRectF(middle - wide / 2, body.center().y() - height / 2, wide, height)
    top = strip.top() + (files * step - side) / 2
    neurons = [
        QRectF(strip.left() + unit % files * (side + 2), top + step * unit, side, side)
        for unit in range(stack.width if drawn else 0)
    ]
    return ColumnGeometry(QRectF(band.left(), band.top(), band.width(), line), strip, neurons)


def _tiles(area: QRectF, count: int, least: float) -> list[QRectF]:
    """Square tiles, as large as fit an area. If they would be too small, only the first ones."""
    side = max(
        least,
        *(min(area.width() / n, area.height() / math.ceil(count / n)) for n in range(1, count + 1)),
    )
    across, down = (max(1, int(size / side + 1e-9)) for size in (area.width(), area.height()))
    left = area.center().x() - side * min(across, count) / 2
    return [
        QRectF(
            left + side * (i % across), area.top() + side * (i // across), 0.9 * side, 0.9 * side
        )
        for i in range(min(count, across * down))
    ]


def _between(start: QRectF, end: QRectF) -> QLineF:
    return QLineF(start.right(), start.center().y(), end.left(), end.center().y())


def _cell_of(point: QPointF, box: QRectF, across: int, down: int) -> tuple[int, int]:
    x, y = (point.x() - box.left()) / box.width(), (point.y() - box.top()) / box.height()
    return min(int(x * across), across - 1), min(int(y * down), down - 1)


def _distance(point: QPointF, line: QLineF) -> float:
    if not line.x1() <= point.x() <= line.x2() or not line.length():
        return math.inf
    offset = point - line.p1()
    return abs(offset.x() * line.dy() - offset.y() * line.dx()) / line.length()
