"""Arranges cards in columns along the flow, and wraps those into rows that fill some room.

It tries several arrangements and keeps the one that can be shown largest. Plain ones get a head
start: a single row, columns that are not split, and rows that end where only one wire leads on.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, pairwise
from statistics import fmean
from typing import NamedTuple

from talweg.network.layout.geometry import GAP_ACROSS, GAP_DOWN, Box
from talweg.network.node import Position

READABLE_ZOOM = 0.62  # names can still be read, when cards show nothing else
_MARGINS = 40, 32  # around the whole, in all
_BETWEEN_ROWS, _LANE, _MOST_LANES = 42, 8, 3  # a lane is room for one more wire
_WRAPPED, _SPLIT, _TANGLED = 0.9, 0.75, 0.7  # what is left of an arrangement's worth
_MOST_WIDTHS = 40

Size = tuple[float, float]


class _Column(NamedTuple):
    heights: dict[int, float]  # of its cards' centers
    box: Box  # across, it is relative to those centers
    crossing: int  # the values that pass from it, or from before it, to a later column


class _Arrangement(NamedTuple):
    rank: tuple[bool, float, float]
    positions: dict[int, Position]


def zoom_to_fit(size: Size, room: Size) -> float:
    """The zoom at which something of this size, with its margins, just fits."""
    return min(room[0] / (size[0] + _MARGINS[0]), room[1] / (size[1] + _MARGINS[1]))


def arranged(
    sources: Mapping[int, Sequence[int]],
    extents: Mapping[int, Box],
    room: Size,
    heights: Mapping[int, float],
) -> dict[int, Position]:
    """A position for each card. `sources` are in topological order. Unwired cards come last.

    Cards that share a column keep the order of their `heights`.
    """
    feeding = {source for own in sources.values() for source in own}
    wired = {card: own for card, own in sources.items() if own or card in feeding}
    loose = [card for card in sources if card not in wired]
    tallest = max(map(len, _columns(wired, len(wired))), default=1)
    best = _Arrangement((False, -1, 0), {})
    for most in [tallest, *(n for n in (8, 4, 3, 2, 1) if n < tallest)]:
        columns = _stacked(_columns(wired, most), wired, extents, heights, is_split=most < tallest)
        for positions, size, handicap in _wrappings(columns, loose, extents, room):
            zoom = zoom_to_fit(size, room)
            worth = min(zoom, 1) * handicap * (_SPLIT if most < tallest else 1)
            if (rank := (zoom >= READABLE_ZOOM, round(worth, 3), zoom)) > best.rank:
                best = _Arrangement(rank, positions)
    return best.positions


def _columns(sources: Mapping[int, Sequence[int]], most: int) -> list[list[int]]:
    """Each card in the first column after its sources that has fewer than `most` cards."""
    columns: list[list[int]] = []
    place: dict[int, int] = {}
    for card in _branch_by_branch(sources):
        index = max((place[i] + 1 for i in sources[card]), default=0)
        while index < len(columns) and len(columns[index]) >= most:
            index += 1
        columns += [[]] if index == len(columns) else []
        columns[index].append(card)
        place[card] = index
    needed_at = {
        i: place[card] for card in sorted(place, key=lambda i: -place[i]) for i in sources[card]
    }
    for card in (card for card, own in sources.items() if not own):  # it stands by its first use
        if len(later := columns[needed_at[card] - 1]) < most and len(columns[place[card]]) > 1:
            columns[place[card]].remove(card)
            later.append(card)
    return columns


def _branch_by_branch(sources: Mapping[int, Sequence[int]]) -> list[int]:
    """A topological order that finishes each branch before it starts the next."""
    feeding = {source for own in sources.values() for source in own}
    order: dict[int, None] = {}
    waiting = [(card, False) for card in reversed(list(sources)) if card not in feeding]
    while waiting:
        card, is_ready = waiting.pop()
        if is_ready:
            order[card] = None
        elif card not in order:
            waiting += [(card, True), *((i, False) for i in reversed(sources[card]))]
    return list(order)


def _stacked(
    columns: list[list[int]],
    sources: Mapping[int, Sequence[int]],
    extents: Mapping[int, Box],
    heights: Mapping[int, float],
    *,
    is_split: bool,
) -> list[_Column]:
    """Sets each card as near the height of what feeds it as its neighbors allow."""
    place = {card: index for index, cards in enumerate(columns) for card in cards}
    last_use = {
        i: place[card] for card in sorted(place, key=place.__getitem__) for i in sources[card]
    }
    changes = [0] * len(columns)
    for card, last in last_use.items():
        changes[place[card]] += 1
        changes[last] -= 1
    found, levels = [], dict[int, float]()
    for cards, crossing in zip(columns, accumulate(changes), strict=True):
        fed = {i: fmean(levels[s] for s in sources[i]) for i in cards if sources[i]}
        wanted = {i: fed.get(i, fmean(fed.values()) if fed else 0) for i in cards}
        own, floor = dict[int, float](), -float("inf")
        for card in sorted(cards, key=lambda i: (wanted[i], heights[i])):
            packed = floor - extents[card].top
            own[card] = packed if is_split and own else max(wanted[card], packed)
            floor = own[card] + extents[card].bottom + GAP_DOWN
        excess = fmean(own.values()) - (0 if is_split else fmean(wanted.values()))
        levels |= (own := {card: round(y - excess) for card, y in own.items()})
        box = Box.around(extents[card].moved(0, y) for card, y in own.items())
        found.append(_Column(own, box, crossing))
    return found


def _wrappings(
    columns: list[_Column], loose: list[int], extents: Mapping[int, Box], room: Size
) -> Iterator[tuple[dict[int, Position], Size, float]]:
    """The columns wrapped at several widths: the positions, their size, and their handicap."""
    unwired = [_Column({card: 0}, extents[card], 0) for card in loose]
    widths = list(accumulate(column.box.width + GAP_ACROSS for column in (*columns, *unwired)))
    if len(widths) > _MOST_WIDTHS:  # only those that give about the room's shape are worth a try
        height = fmean(column.box.height for column in (*columns, *unwired)) + _BETWEEN_ROWS
        ideal = (widths[-1] * height * room[0] / room[1]) ** 0.5
        widths = [ideal * share / 10 for share in range(7, 16)]
    is_tangled = any(column.crossing > 1 for column in columns)
    for width in widths:
        for may_tangle in (False, True) if is_tangled else (False,):
            rows = _rows(columns, width, may_tangle=may_tangle)
            handicap = _WRAPPED if len(rows) > 1 else 1
            handicap *= _TANGLED if any(row[-1].crossing > 1 for row in rows) else 1
            yield *_placed(rows + _rows(unwired, width, may_tangle=True)), handicap


def _rows(columns: list[_Column], width: float, *, may_tangle: bool) -> list[list[_Column]]:
    """Rows of about this width, which unless they `may_tangle` end where one wire leads on."""
    edges = [0, *accumulate(column.box.width + GAP_ACROSS for column in columns)]
    ends = [n for n, column in enumerate(columns, 1) if may_tangle or column.crossing <= 1]
    starts = [0]
    for end, following in pairwise(ends):
        if edges[following] - edges[starts[-1]] > width + 0.5:
            starts.append(end)
    return [columns[a:b] for a, b in pairwise([*starts, len(columns)]) if a < b]


def _placed(rows: list[list[_Column]]) -> tuple[dict[int, Position], Size]:
    positions: dict[int, Position] = {}
    top = bottom = widest = 0.0
    for number, row in enumerate(rows):
        box = Box.around(column.box for column in row)
        lanes = _LANE * min(_MOST_LANES, max(max(column.crossing for column in row) - 1, 0))
        drop = bottom + _BETWEEN_ROWS + lanes - box.top if number else 0
        top, bottom = top if number else box.top - lanes, drop + box.bottom
        left = start = rows[0][0].box.left
        for column in row:
            x = left - column.box.left
            positions |= {card: (x, y + drop) for card, y in column.heights.items()}
            left += column.box.width + GAP_ACROSS
        widest = max(widest, left - GAP_ACROSS - start)
    return positions, (widest, bottom - top)
