"""The canvas during training, with many layers, and with the habits of other node editors."""

import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QNativeGestureEvent, QPointingDevice
from PySide6.QtWidgets import QApplication

from tests.support.gui import SHIFT

RIGHT = Qt.MouseButton.RightButton


def units(user, label):
    return user.graph[user.id_of(label)].op.units


def picture_of(user, label):
    body = user.scene.body_of(user.id_of(label))
    return user.canvas.grab(user.canvas.mapFromScene(body).boundingRect()).toImage()


def test_nodes_follow_training_and_rewinding(user):
    before = picture_of(user, "Dense 2")
    user.train(40)
    trained = picture_of(user, "Dense 2")
    user.window.trainer.rewind(0)
    user.settle()
    assert before != trained != picture_of(user, "Dense 2")


def test_a_typed_size_replaces_the_old_one(user):
    user.double_click(user.node("Dense 1"))
    user.type("24\n")
    assert units(user, "Dense 1") == 24


def test_selected_layers_are_edited_together(user):
    user.click(user.node("Dense 1"))
    user.click(user.node("Dense 2"), keys=SHIFT)
    user.type("5\n")
    assert (units(user, "Dense 1"), units(user, "Dense 2")) == (5, 5)


def test_double_clicking_the_palette_adds_one_node(user):
    count = len(user.graph.nodes)
    user.double_click(user.chip("dropout"))
    assert len(user.graph.nodes) == count + 1


def test_a_right_click_or_a_dropped_wire_adds_a_node(user):
    user.click(user.blank(), RIGHT)
    user.type("gelu\n")
    assert not user.graph[user.id_of("GELU")].inputs
    user.drag(user.outlet("ReLU 1"), user.blank(0.2))
    user.type("silu\n")
    assert user.graph[user.id_of("SiLU")].inputs == (user.id_of("ReLU 1"),)


def test_eight_hidden_layers_are_repeated_and_stay_legible(user):
    user.click(user.node("Dense 2"))
    user.click(user.node("ReLU 2"), keys=SHIFT)
    user.press("Ctrl+Shift+D")
    user.type("7\n")
    assert user.look_of("Block").op.caption == "× 7"
    user.press("Ctrl+Shift+J")
    user.settle()
    assert user.chain.count("ReLU") == 8
    assert user.canvas.transform().m11() >= 0.7
    seen = user.canvas.mapToScene(user.canvas.viewport().rect()).boundingRect()
    assert all(seen.contains(user.scene.body_of(node.id)) for node in user.graph.nodes)


def test_bypassed_nodes_take_no_part_and_are_saved_so(user, tmp_path):
    user.click(user.node("Dense 2"))
    user.click(user.node("ReLU 2"), keys=SHIFT)
    user.press("Ctrl+/")
    assert user.train(2).plan.size == 3 * 16 + 17 * 2
    user.save(tmp_path / "a.talweg")
    user.press("Ctrl+N")
    user.open(tmp_path / "a.talweg")
    assert sum(node.bypassed for node in user.graph.nodes) == 2


def test_an_activation_after_softmax_is_warned_of(user):
    user.drag(user.chip("relu"), user.wire("Softmax", "Output"))
    assert "squared error" in user.canvas.callout.text()


def test_a_pinch_zooms(user):
    before, middle = user.canvas.transform().m11(), QPointF(user.canvas.viewport().rect().center())
    zoom, pad = Qt.NativeGestureType.ZoomNativeGesture, QPointingDevice.primaryPointingDevice()
    pinch = QNativeGestureEvent(zoom, pad, 2, middle, middle, middle, -0.25, QPointF())
    QApplication.sendEvent(user.canvas.viewport(), pinch)
    assert user.canvas.transform().m11() == pytest.approx(0.75 * before, rel=0.05)


def test_an_activation_dragged_against_its_layer_makes_a_block(user):
    layer, activation = user.id_of("Dense 1"), user.id_of("ReLU 1")
    bodies = [user.scene.body_of(i) for i in (layer, activation)]
    step = QPointF(bodies[0].right() - bodies[1].left() + 6, 3)
    user.drag(user.node("ReLU 1"), user.node("ReLU 1", step))
    user.settle()
    first, second = (user.scene.body_of(i) for i in (layer, activation))
    assert abs(second.left() - first.right()) <= 1
    assert second.top() == first.top()
