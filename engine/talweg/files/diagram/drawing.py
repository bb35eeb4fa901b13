"""Draws a diagram's blocks as SVG, in the small part of the standard that every program reads."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from talweg.errors import SettingsError
from talweg.files.diagram.blocks import LINE, TEXT_SIZE, TITLE_SIZE, Block, Blocks
from talweg.files.markup import Markup, tag
from talweg.network import DataShape, Graph, check
from talweg.network.layout.geometry import Box
from talweg.network.layout.routing import Route
from talweg.network.node import Position

SVG_OPENING = '<svg xmlns="http://www.w3.org/2000/svg" aria-label="A network drawn by Talweg"'
_INK, _FAINT, _MARGIN, _ARROW = "#1d2430", "#4c5666", 12, 7
_FONTS = "Helvetica, Arial, 'DejaVu Sans', sans-serif"
# The fill and the outline of each section's nodes.
_COLORS = {
    "Forecasts": ("#fbeede", "#b5651d"),
    "Layers": ("#e3e9fa", "#4263c7"),
    "Activations": ("#dcf2ef", "#12897c"),
    "Joins": ("#f1e5f7", "#9a4dbd"),
    "Tables": ("#f5ebe0", "#a9713c"),
    "Pictures": ("#f8e3ee", "#b83f84"),
    "Sequences": ("#e6f2dc", "#4c8a1e"),
    "Groups": ("#f7f8fa", "#7b8494"),
}
_GRAYS = {"Activations": "#ffffff", "Joins": "#ffffff", "Groups": "none"}


class DiagramStyle(NamedTuple):
    """Which way a diagram runs, and whether it is in color or in grays for print."""

    direction: Literal["across", "down"] = "across"
    colors: Literal["color", "print"] = "color"


USUAL_STYLE = DiagramStyle()


def diagram_svg(graph: Graph, shape: DataShape | None, style: DiagramStyle = USUAL_STYLE) -> Markup:
    """A network as an SVG document. Without the data's shape, it shows the sizes that are known."""
    if style.direction not in ("across", "down") or style.colors not in ("color", "print"):
        raise SettingsError(
            "A diagram runs “across” or “down”, and its colors are “color” or “print”."
        )
    whole = Blocks(graph, check(graph, shape), down=style.direction == "down").whole()
    pen = _Pen(style)
    page = pen.box(whole.extent.grown(_MARGIN, _MARGIN), (0, 0))
    return tag(
        "svg",
        tag("rect", **_rectangle(page), fill="#ffffff"),
        *pen.inside(whole, (0, 0)),
        xmlns="http://www.w3.org/2000/svg",
        aria_label="A network drawn by Talweg",
        role="img",
        viewBox=f"{page.left:.1f} {page.top:.1f} {page.width:.0f} {page.height:.0f}",
        width=round(page.width),
        height=round(page.height),
        font_family=_FONTS,
    )


def _rectangle(box: Box) -> dict[str, float]:
    return {"x": box.left, "y": box.top, "width": box.width, "height": box.height}


class _Pen:
    def __init__(self, style: DiagramStyle) -> None:
        self._is_down, self._is_gray = style.direction == "down", style.colors == "print"

    def point(self, point: Position, origin: Position) -> Position:
        x, y = point[0] + origin[0], point[1] + origin[1]
        return (y, x) if self._is_down else (x, y)

    def box(self, box: Box, origin: Position) -> Box:
        return Box(
            *self.point((box.left, box.top), origin), *self.point((box.right, box.bottom), origin)
        )

    def inside(self, frame: Block, origin: Position) -> Iterator[Markup]:
        for (x, y), block in frame.members:
            yield from self._block(block, (origin[0] + x, origin[1] + y))
        for route, has_arrow in frame.wires:
            yield from self._wire(route, origin, has_arrow=has_arrow)

    def _block(self, block: Block, origin: Position) -> Iterator[Markup]:
        box, (fill, stroke) = self.box(block.outline, origin), _COLORS[block.section]
        if self._is_gray:
            fill, stroke = _GRAYS.get(block.section, "#e6e6e6"), "#000000"
        x, y = (box.left + box.right) / 2, (box.top + box.bottom) / 2
        if block.is_symbol:
            yield tag("circle", cx=x, cy=y, r=box.width / 2, fill=fill, stroke=stroke)
            yield self._text(block.lines[0], (x, y + 5), 16, "middle")
        elif block.ports:
            yield tag(
                "rect", **_rectangle(box), rx=9, fill=fill, stroke=stroke, stroke_dasharray="5 3"
            )
            if self._is_down:
                yield from self._lines(block.lines, (box.left - 8, y), "end", emphasized=2)
            else:
                yield self._text(
                    "  ".join(block.lines), (box.left + 2, box.top - 6), TITLE_SIZE, "start"
                )
            yield from self.inside(block, origin)
        else:
            yield tag("rect", **_rectangle(box), rx=5, fill=fill, stroke=stroke)
            yield from self._lines(block.lines, (x, y), "middle")

    def _lines(
        self, lines: list[str], at: Position, anchor: str, emphasized: int = 1
    ) -> Iterator[Markup]:
        for index, line in enumerate(lines):
            y = at[1] + LINE * (index - (len(lines) - 1) / 2) + 4.3
            yield self._text(
                line, (at[0], y), TITLE_SIZE if index < emphasized else TEXT_SIZE, anchor
            )

    def _text(self, text: str, at: Position, size: int, anchor: str) -> Markup:
        is_title = size > TEXT_SIZE
        return tag(
            "text",
            "".join(letter if letter.isprintable() else " " for letter in text),
            x=at[0],
            y=at[1],
            font_size=size,
            font_weight="bold" if size == TITLE_SIZE else "normal",
            text_anchor=anchor,
            fill="#000000" if self._is_gray else _INK if is_title else _FAINT,
        )

    def _wire(self, route: Route, origin: Position, *, has_arrow: bool) -> Iterator[Markup]:
        def spelled(*points: Position) -> str:
            return " ".join("{:.1f} {:.1f}".format(*self.point(each, origin)) for each in points)

        ink = "#000000" if self._is_gray else _FAINT
        path = f"M{spelled(route.curves[0][0])}" + "".join(
            f"C{spelled(*c[1:])}" for c in route.curves
        )
        yield tag("path", d=path, fill="none", stroke=ink, stroke_width=1.2)
        if has_arrow:
            x, y = route.curves[-1][3]
            head = spelled((x, y), (x - _ARROW, y - 3), (x - _ARROW, y + 3))
            yield tag("path", d=f"M{head}z", fill=ink)
