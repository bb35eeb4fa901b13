"""Finds each wire a way around the cards, and each wire's label a place of its own.

A wire is a plain curve where nothing is in its way. Otherwise it takes the cheapest path of
horizontal and vertical stretches, along the lanes that lie beside cards and other wires.
"""

import heapq
import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from talweg.network.layout.geometry import Box
from talweg.network.node import Position, Wire

_CLEARANCE, _MARGIN, _LANE = 10, 4, 6  # from a card to a lane and at the least, and between lanes
_CORNER = 9
_BEND, _LABEL = 30, 400  # what a path pays, besides its length
_OVER_ANOTHER, _ALONE, _BELOW = 3, 0.1, 0.02  # what it pays for each unit of length
_NEARBY, _FEW_DETOURS = 120, 15
_LETTER, _LINE = 6.6, 14  # a label's size
_ALONG = np.linspace(0, 1, 13)[:, None]

Curve = tuple[Position, Position, Position, Position]
"""A cubic Bézier curve: its start, two control points, and its end."""


class Route(NamedTuple):
    """The way of one wire."""

    curves: tuple[Curve, ...]
    pieces: tuple[Box, ...]  # small boxes that together cover it
    middle: Position  # of its longest stretch
    corners: tuple[Position, ...] = ()  # of a detour, with both its ends
    label: Box | None = None

    @property
    def is_detour(self) -> bool:
        """Whether it leads around something."""
        return bool(self.corners)

    @property
    def switch(self) -> Position:
        """The place for a button that is plainly this wire's, although others share its way."""
        if len(self.corners) < 5 or self.corners[-1][1] - self.corners[0][1] < _NEARBY / 2:
            return self.middle
        (x, top), (_, bottom) = self.corners[-3:-1]  # it comes down from an earlier row
        return x, min(top + 14, bottom)


def plain_route(start: Position, end: Position) -> Route:
    """A curve that leaves and arrives level, whatever is in its way."""
    across, down = end[0] - start[0], abs(end[1] - start[1])
    reach = max(across / 2, min(down / 2, across)) if across > 0 else min(90, (down - across) / 2)
    curve = start, (start[0] + reach, start[1]), (end[0] - reach, end[1]), end
    points = [start, end]
    if down or across < 0:
        (a, b, c, d), t = np.array(curve), _ALONG
        points = ((1 - t) ** 3 * a + 3 * t * (1 - t) * ((1 - t) * b + t * c) + t**3 * d).tolist()
    return Route((curve,), _pieces(points), ((start[0] + end[0]) / 2, (start[1] + end[1]) / 2))


def routes(
    boxes: Iterable[Box],
    ends: Mapping[Wire, tuple[Position, Position]],
    labels: Mapping[Wire, str] = {},
    earlier: Mapping[Wire, Route] = {},
    feedback: Collection[Wire] = (),
) -> dict[Wire, Route]:
    """A route for each wire, from its ends. A label that has no free place is left out.

    Where there are many detours, those `earlier` ones that still serve are kept, to save time.
    Wires of `feedback` go round beneath all the cards.
    """
    cards = _Obstacles(boxes)
    found = {wire: plain_route(*own) for wire, own in ends.items()}
    blocked = [
        wire
        for wire, (start, end) in ends.items()
        if end[0] <= start[0] or cards.meet(box.grown(-0.5, _MARGIN) for box in found[wire].pieces)
    ]
    plain = {wire: found[wire] for wire in sorted(found.keys() - set(blocked))}
    router = _Router(cards, _Obstacles(_label_places(plain, labels, cards).values()), feedback)
    reusable = earlier if len(blocked) > _FEW_DETOURS else {}
    for wire in sorted(blocked, key=lambda wire: math.dist(*ends[wire])):  # short ones lie inside
        kept = _still_clear(reusable.get(wire), *ends[wire], cards)
        if points := kept or router.path(wire, *ends[wire]):
            router.take(wire, points)
            found[wire] = _rounded(points)
    places = _label_places(found, labels, cards)
    return {wire: route._replace(label=places.get(wire)) for wire, route in found.items()}


def _still_clear(
    route: Route | None, start: Position, end: Position, cards: "_Obstacles"
) -> list[Position]:
    """The corners of an earlier detour, moved along with its ends, if nothing is in its way."""
    if route is None or not route.corners:
        return []
    dx, dy = start[0] - route.corners[0][0], start[1] - route.corners[0][1]
    moved = [(x + dx, y + dy) for x, y in route.corners]
    is_clear = not cards.meet(piece.grown(_MARGIN, _MARGIN) for piece in _pieces(moved[1:-1]))
    stubs = (piece.grown(-0.5, _MARGIN) for piece in (*_pieces(moved[:2]), *_pieces(moved[-2:])))
    return moved if moved[-1] == end and is_clear and not cards.meet(stubs) else []


class _Obstacles:
    def __init__(self, boxes: Iterable[Box]) -> None:
        self.boxes = np.array(list(boxes), float).reshape(-1, 4)

    def within(self, area: Box) -> list[Box]:
        left, top, right, bottom = self.boxes.T
        inside = (
            (left < area.right) & (area.left < right) & (top < area.bottom) & (area.top < bottom)
        )
        return [Box(*box) for box in self.boxes[inside].tolist()]

    def meet(self, pieces: Iterable[Box]) -> bool:
        own = list(pieces)
        return any(box.overlaps(piece) for box in self.within(Box.around(own)) for piece in own)


def _label_places(
    found: Mapping[Wire, Route], labels: Mapping[Wire, str], cards: _Obstacles
) -> dict[Wire, Box]:
    """Each label beneath its wire or above it, or else beneath the cards on both sides."""
    if not labels:
        return {}
    wires = _Obstacles(piece.grown(1, 1) for route in found.values() for piece in route.pieces)
    places: dict[Wire, Box] = {}
    for wire, route in found.items():
        half, (x, y) = _LETTER * len(labels.get(wire, "")) / 2, route.middle
        is_level = max(p.bottom for p in route.pieces) - min(p.top for p in route.pieces) < _LINE
        for drop in (5, -5 - _LINE, *((49,) if is_level else (16, -16 - _LINE))) if half else ():
            box = Box(x - half, y + drop, x + half, y + drop + _LINE)
            if not (
                cards.meet([box]) or wires.meet([box]) or any(map(box.overlaps, places.values()))
            ):
                places[wire] = box
                break
    return places


class _Router:
    """Searches a grid of lanes with A*. It remembers the stretches that wires have taken."""

    def __init__(self, cards: _Obstacles, labels: _Obstacles, feedback: Collection[Wire]) -> None:
        self._cards, self._labels, self._feedback = cards, labels, feedback
        self._whole = Box.around(Box(*box) for box in cards.boxes.tolist())
        # For each axis, by the position across it: where along it a wire runs, and which.
        self._taken: list[dict[float, list[tuple[float, float, Wire]]]] = [
            defaultdict(list) for _ in "xy"
        ]

    def path(self, wire: Wire, start: Position, end: Position) -> list[Position]:
        """The corners of a wire's way, or none if cards that overlap shut it in."""
        first, last = (start[0] + _CLEARANCE, start[1]), (end[0] - _CLEARANCE, end[1])
        if any(self._cards.within(Box(*at, *at).grown(_MARGIN, _MARGIN)) for at in (first, last)):
            return []
        span = Box.around(_pieces([first, last]))
        for area in (span, Box.around([span, self._whole]))[wire in self._feedback :]:
            if steps := self._search(wire, first, last, area.grown(_NEARBY, _NEARBY)):
                return _corners([start, *steps, end])
        return []

    def take(self, wire: Wire, corners: list[Position]) -> None:
        """Notes a wire's way, for later ones to avoid."""
        for a, b in pairwise(corners):
            axis = int(a[0] == b[0])
            low, high = sorted((a[axis], b[axis]))
            self._taken[axis][a[1 - axis]].append((low, high, wire))

    def _lanes(self, axis: int, ends: Iterable[float], near: list[Box], area: Box) -> list[float]:
        """The positions on one axis at which a wire may run along the other."""
        found = {*ends, *(box[axis] - _CLEARANCE for box in near)}
        found |= {box[axis + 2] + _CLEARANCE for box in near}
        low, high = area[1 - axis], area[3 - axis]
        for at, stretches in self._taken[1 - axis].items():
            is_near = area[axis] <= at <= area[axis + 2]
            if is_near and any(start < high and low < end for start, end, _ in stretches):
                found |= {at - _LANE, at, at + _LANE}
        return sorted(at for at in found if area[axis] <= at <= area[axis + 2])

    def _search(self, wire: Wire, first: Position, last: Position, area: Box) -> list[Position]:
        near = self._cards.within(area.grown(_MARGIN, _MARGIN))
        xs, ys = (self._lanes(axis, (first[axis], last[axis]), near, area) for axis in (0, 1))
        # The toll for the step from each crossing to the next one right, and to the next one down.
        tolls = np.zeros((2, len(xs), len(ys)))
        grown = [box.grown(_MARGIN, _MARGIN) for box in near]
        for boxes, toll in ((self._labels.within(area), _LABEL), (grown, math.inf)):
            for box in boxes:
                x0, y0 = (
                    np.searchsorted(xs, box.left, "right"),
                    np.searchsorted(ys, box.top, "right"),
                )
                x1, y1 = np.searchsorted(xs, box.right), np.searchsorted(ys, box.bottom)
                tolls[0, max(0, x0 - 1) : x1, y0:y1] = tolls[1, x0:x1, max(0, y0 - 1) : y1] = toll
        grid, costs = (xs, ys), tolls.tolist()
        haste = 1 + _ALONE + len(xs) * len(ys) / 4000  # on a large grid, any good way will do
        start, goal = ((xs.index(x), ys.index(y)) for x, y in (first, last))
        before: dict[tuple[int, int, int], tuple[int, int, int] | None] = {}
        waiting: list[tuple[float, float, tuple[int, int, int], tuple[int, int, int] | None]]
        waiting = [(0, 0, (*start, 0), None)]
        while waiting:
            _, credit, state, previous = heapq.heappop(waiting)
            if state in before:
                continue
            before[state], (i, j, heading) = previous, state
            if (i, j) == goal:
                return [(xs[a], ys[b]) for a, b, _ in _traced(before, state)][::-1]
            for axis, a, b in ((0, i + 1, j), (0, i - 1, j), (1, i, j - 1), (1, i, j + 1)):
                if not (0 <= a < len(xs) and 0 <= b < len(ys)) or (a, b, axis) in before:
                    continue
                if (toll := costs[axis][min(a, i)][min(b, j)]) == math.inf:
                    continue
                low = min((a, b)[axis], state[axis])
                ends, at = grid[axis][low : low + 2], grid[1 - axis][(b, a)[axis]]
                rate = 1 + self._surcharge(wire, axis, at, *ends)
                rate += _BELOW * (axis == 0 and at > last[1])  # so that a skip passes above
                cost = -credit + toll + rate * (ends[1] - ends[0]) + _BEND * (axis != heading)
                left = abs(xs[a] - last[0]) + abs(ys[b] - last[1])
                heapq.heappush(waiting, (cost + haste * left, -cost, (a, b, axis), state))
        return []

    def _surcharge(self, wire: Wire, axis: int, at: float, low: float, high: float) -> float:
        """Wires from one node run together where they can, and unrelated ones never do."""
        if wire in self._feedback and axis == 0 and at < self._whole.bottom:
            return 2 * _OVER_ANOTHER
        others = [
            w for start, end, w in self._taken[axis].get(at, ()) if start < high and low < end
        ]
        if any(w.source != wire.source and w.target != wire.target for w in others):
            return _OVER_ANOTHER
        return 0 if any(w.source == wire.source for w in others) else _ALONE


def _traced(
    before: Mapping[tuple[int, int, int], tuple[int, int, int] | None],
    state: tuple[int, int, int] | None,
) -> Iterator[tuple[int, int, int]]:
    while state:
        yield state
        state = before[state]


def _corners(points: list[Position]) -> list[Position]:
    """A path without the points at which it goes straight on."""
    kept = points[:1]
    for point, following in pairwise(points[1:]):
        if not any(kept[-1][axis] == point[axis] == following[axis] for axis in (0, 1)):
            kept.append(point)
    return [*kept, points[-1]]


def _pieces(points: Iterable[Position]) -> tuple[Box, ...]:
    return tuple(
        Box(min(a[0], b[0]), min(a[1], b[1]), max(a[0], b[0]), max(a[1], b[1]))
        for a, b in pairwise(points)
    )


def _rounded(points: list[Position]) -> Route:
    """The route along some corners, each of them rounded."""

    def toward(corner: Position, other: Position) -> Position:
        share = min(0.5, _CORNER / math.dist(corner, other))
        return corner[0] + share * (other[0] - corner[0]), corner[1] + share * (
            other[1] - corner[1]
        )

    curves, at = list[Curve](), points[0]
    for previous, corner, following in zip(points, points[1:], points[2:], strict=False):
        entry, leaving = toward(corner, previous), toward(corner, following)
        curves += (at, at, entry, entry), (entry, corner, corner, leaving)
        at = leaving
    curves.append((at, at, points[-1], points[-1]))
    a, b = max(pairwise(points), key=lambda ends: math.dist(*ends))
    return Route(
        tuple(curves), _pieces(points), ((a[0] + b[0]) / 2, (a[1] + b[1]) / 2), tuple(points)
    )
