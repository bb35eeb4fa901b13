from itertools import combinations
from xml.etree import ElementTree

import pytest

import talweg
from talweg import Layer
from talweg.api.layers import graph_of
from talweg.files.diagram import DiagramStyle, diagram_svg
from talweg.network import DataShape
from talweg.network.groups.editing import grouped
from talweg.network.layout.geometry import Box
from tests.support.graphs import graph_around, random_graph

SVG, NUMBER = "{http://www.w3.org/2000/svg}", DataShape(1, {"y": 0}, "y")


def texts(svg):
    return [each.text for each in ElementTree.fromstring(svg).iter(f"{SVG}text")]


def test_it_shows_shapes_kernels_counts_and_the_skip():
    maps = Layer("input").then("dense", units=64).then("reshape", channels=1, height=8)
    body = maps.then("conv_block", filters=6, kernel=3, padding=1).then("dense", units=4)
    graph = graph_of(body.then("residual", times=8).then("dense").then("output"))
    words = " | ".join(texts(diagram_svg(graph, NUMBER)))
    for wanted in ("3 × 3", "6 × 8 × 8", "6 × 4 × 4", "Residual block  × 8", "32 units", "| + |"):
        assert wanted in words
    assert "+" not in texts(diagram_svg(graph.mute(graph.skips), NUMBER))


@pytest.mark.parametrize("direction", ["across", "down"])
@pytest.mark.parametrize("seed", range(5))
def test_all_is_on_the_page_and_no_cards_overlap(seed, direction):
    graph = random_graph(seed)
    graph = grouped(graph, graph.card_order[3:9])
    root = ElementTree.fromstring(diagram_svg(graph, NUMBER, DiagramStyle(direction)))
    sides = (
        [float(r.get(k)) for k in ("x", "y", "width", "height")] for r in root.iter(f"{SVG}rect")
    )
    page, *boxes = (Box(x, y, x + w, y + h) for x, y, w, h in sides)
    assert Box.around([page, *boxes]) == page
    for a, b in combinations(boxes, 2):
        assert not a.overlaps(b) or Box.around([a, b]) == a  # a frame comes before its members


def test_for_print_it_has_only_grays():
    svg = diagram_svg(graph_around("repeats"), NUMBER, DiagramStyle(colors="print"))
    colors = {e.get(k, "") for e in ElementTree.fromstring(svg).iter() for k in ("fill", "stroke")}
    assert all(c[1:3] == c[3:5] == c[5:] for c in colors if c.startswith("#"))


def test_the_file_the_report_and_a_notebook_have_one_drawing_with_names_as_text(tmp_path):
    hidden = Layer("input").then("dense", units=3, name="<b>&\x01").then("tanh")
    network = talweg.train("sine", graph=hidden.then("dense").then("output"), epochs=1)
    network.export(tmp_path / "net.svg")
    network.report(tmp_path / "report.html")
    svg = (tmp_path / "net.svg").read_text(encoding="utf-8").strip()
    assert "<b>& " in texts(svg)
    svg = svg.partition(">")[2]  # on a page, its opening tag also limits its width
    assert svg in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert svg in network._repr_html_()
