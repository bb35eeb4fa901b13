import shutil

import numpy as np
import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication

from talweg.training.rows import was_trained_on
from tests.support.gui import LEFT, PLAIN
from tests.support.pictures import CLASSES, bars_folder


def drop(user, path, point):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(path))])
    for kind in (QDragEnterEvent, QDropEvent):
        QApplication.sendEvent(
            user.window, kind(QPointF(point), Qt.DropAction.CopyAction, data, LEFT, PLAIN)
        )
    user.settle()


@pytest.fixture
def seeing(user, tmp_path):
    drop(user, bars_folder(tmp_path / "job" / "bars", 120), user.blank())
    return user


def test_a_dropped_folder_is_shown_trained_looked_into_and_predicted(seeing, tmp_path):
    user, table = seeing, seeing.panel("Table")
    assert table.gallery.isVisible() and not table.grid.isVisible()
    assert [(s.title, s.size) for s in table.gallery.gallery] == [(name, 40) for name in CLASSES]
    user.switch_to("Build")
    assert user.window.node_palette.chips["convolution"].isVisible()
    assert "16 × 6 × 6" in [wire.caption for wire in user.scene.wires.values()]
    user.train(12)
    user.double_click(user.node("Conv block"))
    assert user.scene.nodes[user.id_of("Convolution")].state.preview.tiles.shape == (8, 12, 12)

    panel = user.show(user.panel("Example"))
    user.settle()
    box = panel.flow.boxes()[0][1][3]
    user.hover(user.at(panel.flow, (box.topLeft() + QPointF(1.5, 1.5)).toPoint()))
    user.settle()
    assert panel.about.text().startswith("Convolution, map 4")
    assert (panel.seen.patches, len(panel.exciting.images)) == ([((0, 1), (0, 1))], 8)

    new = bars_folder(tmp_path / "new", 9, seed=1)
    drop(user, new / "upright" / "002.png", user.at(panel.flow))
    assert panel.caption.text().startswith("It reads upright   From 002.png")
    predict = user.show(user.panel("New rows"))
    drop(user, new, user.at(predict))
    assert predict.columns()["prediction"].tolist() == np.repeat(CLASSES, 3).tolist()


def test_a_project_finds_its_folder_after_both_have_moved(seeing, tmp_path):
    seeing.train(2)
    seeing.save(tmp_path / "job" / "a.talweg")
    shutil.move(tmp_path / "job", tmp_path / "moved")
    seeing.open(tmp_path / "moved" / "a.talweg")
    assert was_trained_on(seeing.snapshot, seeing.document.data.dataset)


def test_typing_conv_adds_a_convolution_and_an_output_can_take_the_input(user):
    user.use_data("Digits")
    user.click(user.node("Input"))
    user.type("conv 4\n")
    assert user.look_of("Convolution").lines[0] == "4 filters"
    user.click(user.node("Dense 2"))
    user.type("2\n")
    user.click(user.node("Output"))
    user.choose(user.window.inspector.node.targets.first, "(the input)")
    user.settle()
    assert user.chain[-2:] == ["Dense", "Output"]
    user.train(3)
    panel = user.show(user.panel("Predictions"))
    assert len(panel.rebuilt.images) == 16 and panel.rebuilt.isVisible()
    for title in user.tabs.keys() - {"Threshold", "Predict"}:  # of no use here
        user.show(user.panel(title))
        user.settle()
