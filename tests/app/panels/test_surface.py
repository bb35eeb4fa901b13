import csv
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from PySide6.QtCore import QPoint
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QApplication

from talweg.analysis.surface.survey import PLANES
from talweg.files import open_project
from talweg_app.panels.surface.panel import _FINE
from talweg_app.window.files.figure_dialog import FigureDialog


@pytest.fixture
def panel(user):
    user.train(epochs=60)
    return user.panel("Error surface")


@pytest.mark.parametrize("title", PLANES.values())
def test_each_plane_shows_the_path_in_both_views(user, panel, title, monkeypatch):
    monkeypatch.setattr("talweg_app.panels.surface.panel._FINE", _FINE)  # `launch` lowers it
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


def test_panels_export_as_png_svg_and_csv(user, panel, tmp_path):
    for name in ("Curves", "Error surface", "Predictions", "Profile", "Runs", "Health"):
        shown = user.show(user.panel(name))
        user.settle()
        exporter = user.window.workspace.group_of(shown.accessibleName()).exporter
        size = shown.figure.size()
        for suffix in ("png", "svg", "csv"):
            user.click(exporter)
            user.click(user.dialog(FigureDialog).save)
            user.name_file(tmp_path / f"{name}.{suffix}")
        picture = QImage(str(tmp_path / f"{name}.png"))
        assert picture.size() == size * 2
        assert len(set(np.frombuffer(picture.constBits(), np.uint32))) > 20
        assert ElementTree.parse(tmp_path / f"{name}.svg").findall(".//{*}text")
        header, *rows = csv.reader((tmp_path / f"{name}.csv").read_text("utf-8-sig").splitlines())
        assert header == list(shown.columns())
        assert len(rows) > 1


@pytest.mark.parametrize("name", ["Curves", "Error surface", "Predictions"])
def test_an_svg_looks_like_the_png_without_help_from_vector_effects(user, panel, tmp_path, name):
    shown = user.show(user.panel(name))
    user.settle()
    for suffix in ("png", "svg"):
        user.click(user.window.workspace.group_of(shown.accessibleName()).exporter)
        user.click(user.dialog(FigureDialog).save)
        user.name_file(tmp_path / f"a.{suffix}")
    plain = (tmp_path / "a.svg").read_bytes().replace(b"non-scaling-stroke", b"none")
    wanted = QImage(str(tmp_path / "a.png"))
    drawn = QImage(wanted.size(), wanted.format())
    with QPainter(drawn) as painter:
        QSvgRenderer(plain).render(painter)
    a, b = (np.frombuffer(image.constBits(), np.uint8).astype(int) for image in (drawn, wanted))
    assert (abs(a - b) > 60).mean() < 0.03
    assert plain.count(b"<image") <= 3  # the land, its tint and its bar; dots are shapes


def test_a_figure_is_copied_at_a_chosen_size_in_other_colors(user, panel):
    curves = user.show(user.panel("Curves"))
    wide, before = curves.figure.width(), curves.grab().toImage().pixelColor(3, 3)
    user.click(user.window.workspace.group_of("Curves").exporter)
    dialog = user.dialog(FigureDialog)
    dialog.across.setValue(800)
    dialog.down.setValue(500)
    user.choose(dialog.scheme, "Dark")
    user.click(dialog.copy)
    picture = QApplication.clipboard().image()
    assert (picture.width(), picture.height()) == (1600, 1000)
    assert picture.pixelColor(1590, 4).lightness() < 80
    part = picture.copy(1200, 0, 400, 1000)  # which must outlive its bits
    corner = np.frombuffer(part.constBits().tobytes(), np.uint32)
    assert len(set(corner)) > 20  # the plot has grown into it
    assert (curves.figure.width(), curves.grab().toImage().pixelColor(3, 3)) == (wide, before)


def test_a_figure_is_saved_as_a_pdf_of_its_own_size(user, panel, tmp_path):
    size = user.show(user.panel("Curves")).figure.size()
    user.click(user.window.workspace.group_of("Curves").exporter)
    user.click(user.dialog(FigureDialog).save)
    user.name_file(tmp_path / "a.pdf")
    content = (tmp_path / "a.pdf").read_bytes()
    box = re.search(rb"/MediaBox \[0 0 ([\d.]+) ([\d.]+)", content)
    assert [float(x) / 0.75 for x in box.groups()] == pytest.approx(size.toTuple(), abs=1.5)
    assert b"/Font" in content


def test_a_branch_forks_where_it_began_and_is_saved_so(user, panel, tmp_path):
    user.window.trainer.rewind(10)
    fork = user.window.trainer.moment.checkpoint.epoch
    user.press("Ctrl+B")
    user.wait(lambda: len(user.document.project.runs) == 2 and not user.window.trainer.running)
    user.settle()
    assert user.panel("Curves").lines["train"].xData[0] == fork > 0
    assert panel.surface.survey.snapshot.is_same_run(user.snapshot)
    user.save(tmp_path / "a.talweg")
    assert [run.fork for run in open_project(tmp_path / "a.talweg").runs] == [0, fork]
