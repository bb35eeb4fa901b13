import random

import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication

from talweg.network.kinds import KINDS
from talweg_app.document.starters import blank
from tests.support.gui import MIDDLE, SHIFT


@pytest.fixture
def user(launch):
    return launch(blank())


def test_dropping_a_node_on_a_wire_splices_it_in(user):
    user.drag(user.chip("dense"), user.wire("Input", "Dense"))
    assert "no activation" in user.canvas.callout.text()
    user.drag(user.chip("tanh"), user.wire("Dense 1", "Dense 2"))
    assert user.chain == ["Input", "Dense", "tanh", "Dense", "Softmax", "Output"]
    assert user.look_of("Dense 1").lines == ("8 units", "24 parameters")
    assert [item.caption for item in user.scene.wires.values()].count("8") == 2
    assert not user.canvas.callout.isVisible()


def test_a_loose_node_says_so_until_it_is_dragged_onto_a_wire(user):
    user.drag(user.chip("relu"), user.blank())
    assert user.canvas.callout.isVisible()
    assert "Nothing feeds it" in user.canvas.callout.text()
    user.drag(user.node("ReLU"), user.wire("Input", "Dense"))
    assert user.chain[:3] == ["Input", "ReLU", "Dense"]
    assert not user.look_of("ReLU").problems


def test_wires_make_a_skip_connection(user):
    user.drag(user.chip("tanh"), user.wire("Input", "Dense"))
    user.drag(user.chip("concatenate"), user.wire("tanh", "Dense"))
    assert "at least 2 inputs" in user.banner
    user.drag(user.outlet("Input"), user.inlet("Concatenate"))
    assert user.look_of("Concatenate").lines == ("4 wide",)
    assert user.train(epochs=3).epoch == 3


def test_a_cycle_is_refused_with_the_reason(user):
    user.drag(user.chip("add"), user.wire("Input", "Dense"))
    before, end = user.graph, user.inlet("Add")
    user.drag(user.outlet("Softmax"), end, release=False)
    assert "cycle" in user.canvas.callout.text()
    user.release(end)
    assert user.graph == before
    assert "Add already leads to Softmax" in user.banner


def test_pulling_a_wire_off_its_port_deletes_it(user):
    user.drag(user.inlet("Output"), user.blank())
    assert user.chain == ["Output"]
    user.drag(user.inlet("Output"), user.outlet("Softmax"))
    assert len(user.chain) == 4


def test_deleting_a_node_heals_the_chain(user):
    user.click(user.node("Softmax"))
    user.press("Del")
    assert user.chain == ["Input", "Dense", "Output"]
    user.press("Ctrl+Z")
    assert user.chain == ["Input", "Dense", "Softmax", "Output"]
    user.press("Ctrl+Shift+Z")
    assert user.chain == ["Input", "Dense", "Output"]


def test_a_branching_network_is_built_by_keyboard_alone(user):
    user.press("Right")
    user.type("dense 2\ntanh\nadd\n")
    user.press("Left", "Left", "Left")
    user.type("wire add\n")
    assert user.chain == ["Input", "Dense", "tanh", "Add", "Dense", "Softmax", "Output"]
    assert not user.document.report.problems
    user.press("F6")
    user.settle()
    assert user.snapshot.epoch == 1


@pytest.mark.parametrize("section", dict.fromkeys(kind.section for kind in KINDS.values()))
def test_every_kind_is_in_the_palette_and_the_inspector(user, section):
    if data := {"Pictures": "Digits", "Sequences": "Adding", "Forecasts": "Carbon"}.get(section):
        user.use_data(data)
    for kind in (name for name in KINDS if KINDS[name].section == section):
        user.drag(user.chip(kind), user.blank())
        assert user.graph[user.scene.only_selected].op.kind == kind
        assert KINDS[kind].summary in user.window.inspector.node.summary.text()
        assert user.window.inspector.node.isVisible()
        user.press("Ctrl+Z")


def test_box_select_move_copy_paste_and_duplicate(user):
    user.drag(user.node("Dense", QPointF(-20, -45)), user.node("Softmax", QPointF(20, 45)))
    assert user.scene.selected == {user.id_of("Dense"), user.id_of("Softmax")}
    user.drag(user.node("Dense"), user.node("Dense") + QPoint(0, 40))
    assert user.graph[user.id_of("Softmax")].y == user.graph[user.id_of("Dense")].y > 0
    user.press("Ctrl+C", "Ctrl+V", "Ctrl+D")
    assert (len(user.scene.nodes), len(user.scene.wires)) == (8, 5)
    bodies = [user.scene.body_of(i) for i in user.scene.nodes]
    assert not any(a.intersects(b) for i, a in enumerate(bodies) for b in bodies[:i])
    user.click(user.node("Input"), keys=SHIFT)
    assert len(user.scene.selected) == 3


def test_pan_zoom_fit_and_tidy(user):
    start = user.node("Input")
    user.drag(user.blank(), user.blank() + QPoint(60, -20), MIDDLE)
    assert (user.node("Input") - start - QPoint(60, -20)).manhattanLength() <= 3
    zoom, under = user.canvas.zoom, user.node("Dense")
    place = QPointF(user.canvas.viewport().mapFrom(user.window, under))
    rest = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase
    wheel = QWheelEvent(place, place, QPoint(), QPoint(0, 240), *rest, False)
    QApplication.sendEvent(user.canvas.viewport(), wheel)
    assert user.canvas.zoom > zoom
    assert (user.node("Dense") - under).manhattanLength() <= 3
    user.press("Ctrl+0")
    assert user.node("Input") == start
    user.drag(user.node("Dense"), user.blank())
    user.press("Ctrl+L")
    assert user.graph == blank().design.graph


def test_inspector_edits_undo_and_bad_values_change_nothing(user):
    user.drag(user.chip("dense"), user.wire("Input", "Dense"))
    units = user.node_field("Dense 1", "units")
    user.fill(units, 20)
    assert user.look_of("Dense 1").lines[0] == "20 units"
    user.fill(units, 0)
    assert "Units cannot be 0" in user.banner
    assert units.text() == "20"
    user.press("Ctrl+Z")
    assert units.text() == "8"
    user.fill(user.setting("learning_rate"), "0,05")
    assert user.document.design.training.learning_rate == 0.05
    user.press("Ctrl+Z")
    assert user.setting("learning_rate").text() == ""


def test_a_name_is_text_and_never_markup(user):
    user.click(user.node("Dense"))
    user.fill(user.window.inspector.node.naming.editors["name"], "<b>&x")
    assert "&lt;b&gt;&amp;x" in user.scene.nodes[user.id_of("<b>&x")].toolTip()


def test_the_graph_follows_the_data(user):
    for title, inputs, last in [
        ("Iris", "4 values", 3),
        ("Diabetes", "10 values", 1),
        ("Digits", "1 × 8 × 8", 10),
    ]:
        user.use_data(title)
        assert user.look_of("Input").lines[0] == inputs
        assert user.look_of("Dense").lines[0].startswith(f"{last} unit")
        assert not user.document.report.problems


@pytest.mark.parametrize("seed", range(2))
def test_random_edits_undo_to_the_start_and_redo_to_the_end(user, seed):
    dice, start = random.Random(seed), user.document.design

    def label():
        return dice.choice([item.look.title for item in user.scene.nodes.values()])

    def anywhere():
        return user.blank(dice.uniform(0.05, 0.95), dice.uniform(0.05, 0.95))

    def somewhere_wired():
        wires = [[user.graph.labels[i] for i in wire] for wire in user.graph.wires]
        return user.wire(*dice.choice(wires)) if wires else anywhere()

    kinds = [name for name, kind in KINDS.items() if kind.section not in ("Pictures", "Sequences")]
    moves = [
        lambda: user.drag(user.chip(dice.choice(kinds)), somewhere_wired()),
        lambda: user.drag(user.outlet(label()), user.inlet(label())),
        lambda: user.drag(user.node(label()), anywhere()),
        lambda: user.drag(anywhere(), anywhere()),
        lambda: (user.click(user.node(label())), user.press(dice.choice(["Del", "Ctrl+D"]))),
        lambda: user.press(dice.choice(["Ctrl+X", "Ctrl+V", "Ctrl+L", "Ctrl+Z", "Ctrl+Y"])),
        lambda: user.fill(user.setting("weight_decay"), dice.randint(0, 9)),
        lambda: user.use_data(dice.choice(["XOR", "Noisy sine", "Wine"])),
    ]
    for _ in range(50):
        (dice.choice(moves) if user.scene.nodes else moves[0])()
        assert user.scene.graph == user.graph
    end, steps = user.document.design, user.document.undo_stack.index()
    user.press("Ctrl+E", *["Ctrl+Z"] * steps)
    assert steps > 10
    assert user.document.design == start
    assert set(user.scene.wires) == set(start.graph.wires)
    user.press(*["Ctrl+Y"] * steps)
    assert user.document.design == end


def test_a_node_dropped_on_another_goes_in_beside_it(user):
    user.drag(user.chip("tanh"), user.node("Dense", QPointF(-8, 0)))
    assert user.chain[:3] == ["Input", "tanh", "Dense"]


def test_a_second_output_takes_the_blame_and_the_next_number(user):
    first = user.id_of("Output")
    user.click(user.node("Input"))
    user.type("dense")
    user.press("Shift+Return")
    user.type("output\n")
    assert user.id_of("Output 1") == first
    assert "Another Output" in user.look_of("Output 2").problems[0].message


def test_an_activation_dropped_on_another_takes_its_place(user):
    user.drag(user.chip("sigmoid"), user.node("Softmax"))
    assert user.chain == ["Input", "Dense", "Sigmoid", "Output"]
