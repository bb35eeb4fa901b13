"""The neuron diagram, the trace, and drawing."""

import numpy as np
import pytest
from PySide6.QtCore import QPoint

from talweg.data import Drawn
from talweg.network.plan import Weight
from tests.support.digits import written
from tests.support.worked import one_row_by_hand, product_of_sums


def on_edge(user, stack, row, unit):
    diagram = user.panel("Neurons").diagram
    line = next(e[2] for e in diagram.layout_now.edges(stack) if e[:2] == (row, unit))
    return user.at(diagram, line.pointAt(0.7).toPoint())


def test_a_weight_is_read_changed_and_spanned_in_the_diagram(launch):
    user = launch(one_row_by_hand())
    panel = user.panel("Neurons")
    user.show(panel)
    user.settle()
    user.hover(on_edge(user, 2, 2, 0))
    assert "Dense 2: w2,1 = −3" in panel.caption.text()
    error, curve = panel.neuron_diagram.error, user.panel("Predictions").lines[0].yData.copy()
    user.click(on_edge(user, 2, 2, 0))
    user.fill(panel.value, 1)
    user.settle()
    assert user.snapshot.model().weight(Weight(4, 2, 0)) == 1
    assert panel.neuron_diagram.error != error
    user.switch_to("Build")
    user.settle()
    assert not np.allclose(user.panel("Predictions").lines[0].yData, curve)
    user.show(panel)
    user.settle()
    user.click(on_edge(user, 1, 1, 1))
    user.click(panel.span)
    user.settle()
    assert user.panel("Error surface").surface.plane.labels == ("Dense 2: w2,1", "Dense 1: w1,2")
    assert len(user.document.project.runs) == 1


def test_neurons_show_maps_for_two_inputs_and_pictures_for_images(user):
    panel = user.show(user.panel("Neurons"))
    user.settle()
    assert [stack.responses.shape[0] for stack in panel.neuron_diagram.stacks] == [2, 16, 16, 2]
    assert (panel.neuron_diagram.stacks[0].names, panel.neuron_diagram.stacks[-1].names) == (
        ("x1", "x2"),
        ("A", "B"),
    )
    user.use_data("Digits")
    user.show(user.panel("Network"))
    user.fill(user.node_field("Dense 2", "units"), 200)
    user.show(panel)
    user.settle()
    assert panel.neuron_diagram.stacks[1].pictures.shape == (16, 8, 8)
    assert panel.diagram.layout_now.places[2].heat is not None


def step_to(user, title):
    panel = user.panel("Trace")
    while panel.answer.page.title != title:
        user.click(panel.next)
        user.settle()


def test_the_books_row_is_traced_and_its_update_applied(launch):
    user = launch(one_row_by_hand())
    panel = user.show(user.panel("Trace"))
    user.settle()
    step_to(user, "Backward: Dense 1")
    assert "[−0.4408 0.875; −0.8817 1.7501]" in panel.formulas.accessibleDescription()
    assert [item.look.title for item in user.scene.nodes.values() if item.lit] == ["Dense 1"]
    assert [tag.lines for tag in user.scene.tags[2, 3]] == [["0.7", "1"], ["−0.441", "0.875"]]
    step_to(user, "Update")
    user.click(panel.apply)
    user.settle()
    assert user.snapshot.model().weight(Weight(2, 0, 0)) == pytest.approx(0.1440838, abs=1e-6)
    user.show(user.panel("Curves"))
    assert not user.scene.tags


def test_an_output_is_differentiated_for_a_typed_row(launch):
    user = launch(product_of_sums())
    panel = user.show(user.panel("Trace"))
    user.settle()
    user.choose(panel.of, "∂ output")
    user.fill(panel.fields["x"], "1 3")
    user.settle()
    step_to(user, "Sum at a fork: Input")
    assert "[4; 4] + [0; 4] = [4; 8]" in panel.formulas.accessibleDescription()
    user.fill(panel.fields["x"], "1")
    user.settle()
    assert user.banner == "x needs 2 numbers, not 1."


def draw(user, pad, stroke):
    first, *rest = (user.at(pad, pad.pixel(*place).toPoint()) for place in stroke)
    user.hold(first)
    for point in rest:
        user.hover(point)
    user.release(rest[-1] if rest else first + QPoint())
    user.settle()


def test_drawn_points_train_undo_and_are_saved(user, tmp_path):
    user.use_data("Noisy sine")
    user.use_data("Draw Your Own")
    page = user.panel("Draw").points
    draw(user, page.field, [(-0.8, -0.6), (-0.8, 0.6)])
    assert "at least two classes" in user.banner
    user.click(page.pens.button(2))
    draw(user, page.field, [(0.5, -0.6), (0.5, 0.6)])
    assert user.train(60).history["train_score"][-1] == 1
    assert user.snapshot.encoder.targets[0].classes == ("A", "C")
    drawing = user.document.design.source
    user.click(page.pens.button(4))
    draw(user, page.field, [(0.5, 0)])
    assert len(user.document.design.source.points) < len(drawing.points)
    user.press("Ctrl+Z")
    user.save(tmp_path / "drawn.talweg")
    user.press("Ctrl+N")
    user.open(tmp_path / "drawn.talweg")
    assert page.field.drawing == drawing and user.snapshot.epoch == 60


def test_points_can_be_drawn_with_the_keyboard(user):
    user.show(user.panel("Draw")).points.field.setFocus()
    user.press("Right", "Up", "Space", "Space")
    assert user.document.design.source == Drawn(points=((0.1, 0.1, 0),))


def test_a_drawn_digit_is_read(user):
    user.use_data("Digits")
    user.train(60)
    page = user.show(user.panel("Example"))
    user.settle()
    before = page.flow.stages[0].values
    draw(user, page.pad, written("0", 0.6, (0.3, 0.2))[0])
    assert page.caption.text() == "It reads 0"
    assert max(page.bars.bars, key=lambda bar: bar.share).name == "0"
    assert (page.flow.stages[0].values != before).any()
    user.click(page.clear)
    user.settle()
    assert "Its digit is" in page.caption.text()
