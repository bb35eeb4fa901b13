"""Painting into an SVG file that looks the same in every program."""

import re
from collections.abc import Callable
from functools import partial
from xml.etree import ElementTree

from PySide6.QtCore import QBuffer, QPoint, QPointF, QRect, QSize
from PySide6.QtGui import QImage, QPainter, QTransform
from PySide6.QtSvg import QSvgGenerator

_GEOMETRY = "d", "points"
_PAIR = re.compile(r"(-?[\d.]+(?:e[-+]?\d+)?),(-?[\d.]+(?:e[-+]?\d+)?)")


def painted_svg(draw: Callable[[QPainter], None], size: QSize) -> bytes:
    """The SVG that Qt writes for a drawing. Only version 1.1 clips a plot's lines to its frame."""
    drawing, buffer = QSvgGenerator(QSvgGenerator.SvgVersion.Svg11), QBuffer()
    drawing.setOutputDevice(buffer)
    drawing.setSize(size)
    drawing.setViewBox(QRect(QPoint(), size))
    drawing.setResolution(QImage(1, 1, QImage.Format.Format_Mono).logicalDpiX())
    with QPainter(drawing) as painter:
        draw(painter)
    return bytes(buffer.data().data())


def portable(svg: bytes) -> bytes:
    """The SVG without features that only some programs understand. Any thread may call it."""
    ElementTree.register_namespace("", "http://www.w3.org/2000/svg")
    ElementTree.register_namespace("xlink", "http://www.w3.org/1999/xlink")
    root = ElementTree.fromstring(svg)
    for element in root.iter():
        if family := element.get("font-family"):  # the system's own, which others may not have
            element.set("font-family", f"'{family}', Helvetica, Arial, 'DejaVu Sans', sans-serif")
        if element.get("stroke", "none") != "none" and any(map(_keeps_its_width, element)):
            _move_to_page(element)
    return bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True))


def _keeps_its_width(shape: ElementTree.Element) -> bool:
    is_line = any(name in shape.attrib for name in _GEOMETRY)
    return is_line and shape.get("vector-effect") == "non-scaling-stroke"


def _move_to_page(group: ElementTree.Element) -> None:
    """Converts a group's lines to page coordinates.

    Qt leaves lines in the data's units, and asks that their width not be scaled with them. Many
    programs ignore that request, and draw the lines as wide as the plot.
    """
    matrix = group.attrib.pop("transform")
    a, b, c, d, e, f = map(float, matrix.removeprefix("matrix(").removesuffix(")").split(","))
    on_page = partial(_mapped, QTransform(a, b, c, d, e, f))
    for shape in group:
        if not _keeps_its_width(shape):
            shape.set("transform", f"{matrix} {shape.get('transform', '')}".strip())
            continue
        del shape.attrib["vector-effect"]
        for name in shape.attrib.keys() & _GEOMETRY:
            shape.set(name, _PAIR.sub(on_page, shape.attrib[name]))


def _mapped(transform: QTransform, pair: re.Match[str]) -> str:
    point = transform.map(QPointF(float(pair[1]), float(pair[2])))
    return f"{point.x():.2f},{point.y():.2f}"
