from itertools import combinations

import pytest
from PySide6.QtCore import QPoint

from talweg import Layer
from talweg.api.layers import graph_of
from talweg.network.kinds import KINDS
from talweg.network.layout.tidying import tidy
from talweg.network.templates import multilayer
from talweg_app.window.files.diagram_dialog import DiagramDialog
from tests.support.gui import SHIFT


def show(user, graph):
    user.document.edit_graph("Draw", graph)
    user.canvas.fit()
    user.scene.settle()


def residual(times=3):
    hidden = Layer("input").then("dense", units=4).then("tanh").then("residual", times=times)
    return graph_of(hidden.then("dense").then("softmax").then("output"))


def select(user, *labels):
    user.click(user.blank(0.99, 0.99))
    for label in labels:
        user.click(user.node(label), keys=SHIFT)


@pytest.fixture
def block(user):
    """Two hidden layers, of which the second is a group called Block."""
    show(user, tidy(multilayer([4, 4], "tanh", classify=True)))
    select(user, "Dense 2", "tanh 2")
    user.press("Ctrl+J")
    user.type("Block\n")
    return user


def test_a_group_is_made_named_opened_left_and_taken_apart(block):
    user = block
    assert user.chain == ["Input", "Dense", "tanh", "Block", "Dense", "Softmax", "Output"]
    user.double_click(user.node("Block"))
    assert (user.chain, user.canvas.path.here.text()) == (["In", "Dense", "tanh", "Out"], "Block")
    user.click(user.canvas.path.steps[0])
    assert not user.canvas.path.isVisible()
    user.press("Ctrl+Shift+J")
    assert user.chain == ["Input", *["Dense", "tanh"] * 2, "Dense", "Softmax", "Output"]
    user.press("Ctrl+Z")
    assert "Block" in user.chain


def test_an_edit_inside_changes_every_repeat_and_an_exposed_width_is_set_from_outside(block):
    user, page = block, block.window.inspector.node
    user.click(user.node("Block"))
    user.type("3\n")
    assert user.look_of("Block").op.caption == "× 3"
    user.press("Alt+Down")
    user.click(user.node("tanh 2"))
    user.type("dropout\n")
    user.click(user.node("Dense 2"))
    user.click(page.exposure.more.heading)
    user.click(page.exposure.rows["units"][0])
    user.click(user.canvas.path.steps[0])
    [form] = page.exposed.forms.values()
    user.fill(form.editors["units"], 6)
    plan = user.train(2).plan
    assert [plan.units[i] for i in plan.neurons] == [4, 6, 6, 6, 2]
    assert [node.op.kind for node in plan.nodes].count("dropout") == 3


def test_paging_through_the_repeats_shows_each_ones_state(user):
    show(user, residual())
    user.train(3)
    assert user.scene.nodes[user.id_of("Residual block")].state.preview
    user.double_click(user.node("Residual block"))
    user.press("Alt+Left", "Alt+Left")
    first = user.scene.nodes[user.id_of("Dense 2")].state.preview
    user.click(user.canvas.path.on)
    assert user.canvas.path.repeat.text() == "repeat 2 of 3"
    assert user.scene.nodes[user.id_of("Dense 2")].state.preview not in (None, first)


def test_a_closed_group_shows_a_problem_inside_it(block):
    user = block
    user.double_click(user.node("Block"))
    user.click(user.wire("In", "Dense 2"))
    user.press("Delete", "Esc", "Esc")
    assert user.look_of("Block").problems[0].message.startswith("Dense 2: ")
    assert user.canvas.callout.isVisible()


def test_one_click_mutes_a_skip_and_another_brings_it_back(user):
    show(user, graph := residual())
    user.double_click(user.node("Residual block"))
    [skip] = graph.skips
    for is_muted in (True, False):
        user.click(user.on_canvas(user.scene.wires[skip].switch))
        assert user.scene.wires[skip].is_muted is is_muted
        assert len(user.graph.active.skips) == (0 if is_muted else 3)


def test_shared_layers_are_marked_and_change_together(user):
    show(user, tidy(multilayer([4, 4, 4], "tanh", classify=True)))
    select(user, "Dense 2", "Dense 3")
    user.press("Ctrl+K")
    assert [user.look_of(f"Dense {n}").tie for n in (1, 2, 3)] == ["", "A", "A"]
    assert not user.scene.ties.path().isEmpty()
    assert user.train(2), user.banner
    assert user.snapshot.plan.size == 3 * 4 + 5 * 4 + 5 * 2


def test_a_group_is_kept_in_the_palette_and_handed_on_as_a_file(block, tmp_path):
    user, menu = block, block.window.menus.node
    user.click(user.node("Block"))
    user.pick(menu, "Groups", "Keep in the Palette")
    user.pick(menu, "Groups", "Save as a File")
    user.name_file(tmp_path / "block.talweg-group")
    [chip] = user.window.node_palette.kept_chips
    user.click(chip)
    user.pick(menu, "Groups", "Add from a File")
    user.name_file(tmp_path / "block.talweg-group")
    assert user.chain[3:6] == ["Block 1", "Block 2", "Block 3"]


def test_a_count_past_the_limit_is_refused_and_changes_nothing(block):
    before = block.graph
    block.click(block.node("Block"))
    block.type("999\n")
    assert "at most 2,000 nodes" in block.banner
    assert block.graph == before


def test_a_node_dropped_on_the_wire_between_two_rows_covers_nothing(user):
    show(user, tidy(multilayer([8] * 8, "tanh", classify=True)))
    assert user.canvas.visible_area().contains(user.scene.bounds())
    assert not user.scene.shows_names_only
    wire = next(w for w, item in user.scene.wires.items() if item.route.is_detour)
    user.drag(user.chip("dropout"), user.on_canvas(user.scene.wires[wire].middle) + QPoint(0, 1))
    user.wait(lambda: all(i.x() == user.graph[n].x for n, i in user.scene.nodes.items()))
    assert user.graph[user.graph[wire.target].inputs[0]].op == KINDS["dropout"]()
    bodies = [user.scene.body_of(i) for i in user.scene.nodes]
    assert not any(a.intersects(b) for a, b in combinations(bodies, 2))
    assert user.canvas.visible_area().contains(user.scene.bounds())


@pytest.mark.parametrize(
    ("name", "start"), [("a.svg", b"<svg"), ("a.pdf", b"%PDF"), ("a.png", b"\x89PNG")]
)
def test_the_network_is_exported_as_a_diagram(user, tmp_path, name, start):
    show(user, residual(8))
    user.click(user.window.workspace.group_of("Network").exporter)
    dialog = user.dialog(DiagramDialog)
    user.choose(dialog.direction, "Down")
    user.wait(dialog.save.isEnabled)
    assert "× 8" in dialog.svg.decode()
    user.click(dialog.save)
    user.name_file(tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start)


def test_a_recipes_settings_are_named_and_one_click_makes_training_plain(user):
    user.use_data("Digits")
    user.document.restore_defaults()
    page = user.show(user.window.inspector.training.also).parent()
    assert all(x in page.also.text() for x in ("decoupled decay 0.05", "label smoothing", "cycle"))
    user.click(page.plain)
    assert not (page.also.isVisible() or user.document.design.training.unusual)


def test_a_layer_keeps_its_width_when_the_skip_that_set_it_is_deleted(user):
    wide = Layer("input").then("dense", units=5)
    show(
        user,
        graph_of(wide.then("dense").then("add", wide).then("dense").then("softmax").then("output")),
    )
    user.click(user.node("Add"))
    user.press("Delete")
    assert user.look_of("Dense 2").lines[0] == "5 units"


def test_a_bypassed_group_is_not_taken_apart(user):
    show(user, residual())
    user.click(user.node("Residual block"))
    user.canvas.edits.toggle_bypass()
    user.press("Ctrl+Shift+J")
    assert user.graph.groups
    assert "is bypassed" in user.banner
