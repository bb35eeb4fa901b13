import csv
from xml.etree import ElementTree

import numpy as np
import pytest
from PySide6.QtCore import QPoint
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer

from talweg.analysis.surface.survey import PLANES


@pytest.fixture
def panel(user):
    user.train(epochs=60)
    return user.panel("Error surface")


@pytest.mark.parametrize("title", PLANES.values())
def test_each_plane_shows_the_path_in_both_views(user, panel, title):
    user.choose(panel.kind, title)
    user.choose(panel.errors, "Both: validation lines")
    user.click(panel.flat)
    user.settle()
    assert PLANES[panel.surface.survey.kind] == title
    assert panel.map.image.image.shape == panel.map.flat.image.shape == (61, 61)
    assert len(panel.map.points.data) == 3
    assert "validation lines" in panel.caption.text()
    user.click(panel.solid)
    user.settle()
    before, middle = panel.terrain.grab().toImage(), user.at(panel.terrain)
    user.drag(middle, middle + QPoint(80, 10))
    user.settle()
    assert panel.terrain.isVisible()
    assert panel.terrain.grab().toImage() != before


def test_the_caption_says_when_flat_has_nothing_to_tint(user, panel):
    assert "flat" not in panel.caption.text()
    user.click(panel.flat)
    user.settle()
    panel.surface.flat[:] = False
    panel.refresh()
    user.settle()
    assert "Nothing in view is flat" in panel.caption.text()


def test_the_two_weights_can_be_picked(user, panel):
    user.choose(panel.kind, "Two weights")
    panel.pickers[1].unit.stepUp()
    user.settle()
    assert panel.surface.plane.labels == ("Dense 1: w1,1", "Dense 1: w2,2")
    assert panel.pickers[1].text() == "Dense 1: w2,2"


def test_pointing_at_the_path_gives_the_true_error(user, panel):
    user.hover(user.on_plot(panel.map, *panel.surface.tracks[0].places[0]))
    user.settle()
    true = user.snapshot.history["train_loss"][0]
    assert panel.caption.text().startswith(f"Epoch 0: true error {true:.4g}, on the plane")


def test_panning_recomputes_and_fit_goes_back(user, panel):
    window, middle = panel.surface.window, user.at(panel.map)
    user.drag(middle, middle + QPoint(60, 0))
    user.settle()
    assert panel.surface.window[0][0] < window[0][0]
    assert panel.surface.window == panel.map.ranges
    assert len(user.document.project.runs) == 1
    panel.fit.trigger()
    user.settle()
    assert panel.surface.window == window


def test_a_click_starts_a_run_from_there_on_the_same_land(user, panel):
    surface = panel.surface
    place = np.mean(surface.window, axis=1)
    user.click(user.on_plot(panel.map, *place))
    user.settle()
    assert user.document.project.runs[1].name == "Run 2 from the surface"
    assert panel.surface.plane is surface.plane
    assert len(panel.map.paths.drawn) == 2
    np.testing.assert_allclose(panel.surface.tracks[0].places[0], place, atol=0.05)


def test_the_profile_shows_the_bracket_and_the_barrier(user):
    panel = user.panel("Profile")
    user.choose(user.setting("optimizer"), "Conjugate gradients")
    user.train(epochs=30)
    user.show(panel)
    user.settle()
    assert "the line search's bracket" in panel.caption.text()
    assert len(panel.bracket.data) == 3
    user.fill(user.setting("seed"), 1)
    user.train()
    user.choose(panel.towards, "From Run 2 to Run 1")
    user.settle()
    assert "Barrier" in panel.caption.text()


@pytest.mark.parametrize(
    "name", ["Curves", "Error surface", "Predictions", "Profile", "Runs", "Health"]
)
def test_panels_export_as_png_svg_and_csv(user, panel, tmp_path, name):
    shown = user.show(user.panel(name))
    user.settle()
    exporter = user.window.workspace.group_of(shown.accessibleName()).exporter
    for suffix in ("png", "svg", "csv"):
        user.click(exporter)
        user.name_file(tmp_path / f"a.{suffix}")
    picture = QImage(str(tmp_path / "a.png"))
    assert picture.size() == shown.figure.size() * 2
    assert len(set(np.frombuffer(picture.constBits(), np.uint32))) > 20
    assert ElementTree.parse(tmp_path / "a.svg").findall(".//{*}text")
    header, *rows = csv.reader((tmp_path / "a.csv").read_text("utf-8").splitlines())
    assert header == list(shown.columns())
    assert len(rows) > 1


@pytest.mark.parametrize("name", ["Curves", "Error surface", "Predictions"])
def test_an_svg_looks_like_the_png_without_help_from_vector_effects(user, panel, tmp_path, name):
    shown = user.show(user.panel(name))
    user.settle()
    for suffix in ("png", "svg"):
        user.click(user.window.workspace.group_of(shown.accessibleName()).exporter)
        user.name_file(tmp_path / f"a.{suffix}")
    plain = (tmp_path / "a.svg").read_bytes().replace(b"non-scaling-stroke", b"none")
    wanted = QImage(str(tmp_path / "a.png"))
    drawn = QImage(wanted.size(), wanted.format())
    with QPainter(drawn) as painter:
        QSvgRenderer(plain).render(painter)
    a, b = (np.frombuffer(image.constBits(), np.uint8).astype(int) for image in (drawn, wanted))
    assert (abs(a - b) > 60).mean() < 0.03
    assert plain.count(b"<image") <= 3  # the land, its tint and its bar; dots are shapes


def test_the_canvas_exports_as_a_drawing(user, tmp_path):
    user.pick(user.window.menus.file, "Export a Picture", "The Upper")
    user.name_file(tmp_path / "a.svg")
    texts = [text.text for text in ElementTree.parse(tmp_path / "a.svg").findall(".//{*}text")]
    assert {"Dense 2", "272 parameters"} <= set(texts)
