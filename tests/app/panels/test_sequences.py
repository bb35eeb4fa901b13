"""Networks with memory and attention, as a user meets them."""

from PySide6.QtCore import QPointF

from talweg.api.layers import Layer, graph_of
from talweg.network import Wire
from tests.support.sequences import WORDS


def shown(user, title):
    user.show(panel := user.panel(title))
    user.settle()
    return panel


def point_at(user, widget, box, across, down):
    place = box.topLeft() + QPointF(across * box.width(), down * box.height())
    user.hover(user.at(widget, place.toPoint()))


def test_sequences_get_a_loop_and_a_palette_and_a_table_gets_its_layers_back(user):
    chips = user.window.node_palette.chips
    assert not chips["lstm"].isVisible()
    user.use_data("Adding")
    assert user.chain == ["Input", "GRU", "Last step", "Dense", "Output"]
    assert chips["lstm"].isVisible()
    assert user.look_of("GRU").is_loop
    user.click(user.node("GRU"))
    user.type("lstm 8\n")
    assert user.look_of("LSTM").lines[0].endswith("× 8")
    user.use_data("Moons")
    assert "LSTM" not in user.chain
    assert not user.document.report.errors


def test_a_loop_is_opened_unrolled_and_trained_with_a_gate_muted(user):
    user.use_data("Adding")
    user.double_click(user.node("GRU"))
    user.click(user.canvas.path.unrolled)
    titles = [item.look.title for item in user.canvas.unrolled.graph_scene.nodes.values()]
    assert {"Step 1", "Step 2", "Step 3", "In 3"} <= set(titles)
    user.click(user.blank())
    assert "Switch off Unrolled" in user.banner
    user.click(user.canvas.path.unrolled)
    (sigmoid,) = user.graph.consumers[user.id_of("Reset gate")]
    wire = user.scene.wires[Wire(sigmoid, user.graph.consumers[sigmoid][0])]
    user.click(user.on_canvas(wire.switch))
    plan = user.train(1).plan
    assert "Reset gate" not in [plan.graph.labels[i] for i in plan.layers]
    health = shown(user, "Health")
    assert health.measure.currentText() == "Gradient through time"
    assert len(health.columns()["steps back"]) == plan.steps
    example = shown(user, "Example")
    point_at(user, example.steps, example.steps.boxes()[1][-1], 0.01, 0.01)
    assert example.about.text().startswith("Update gate, unit 1, at step 1: 0.")
    trace = shown(user, "Trace")
    user.click(trace.time)
    user.press("Up", "Up", "Up")
    user.settle()
    assert "step 3" in trace.caption.text()


def test_pointing_shows_what_a_token_attends_to_and_why(user):
    user.use_data("Reverse digits")
    user.train(4)
    example = shown(user, "Example")
    tokens, _, heads, _ = example.steps.boxes()
    point_at(user, example.steps, tokens, 0.05, 0.5)
    assert "(1) attends to" in example.about.text()
    point_at(user, example.steps, heads[1], 0.95, 0.05)
    assert "head 2: the query of" in example.about.text()
    assert "(10) score" in example.about.text()
    assert "✓" in shown(user, "Predictions").writing.text.toPlainText()


def test_a_text_is_opened_learned_and_written_and_its_samples_rewind(user, tmp_path):
    (tmp_path / "words.txt").write_text("\n".join(a + b for a in WORDS for b in WORDS[:12]))
    user.open(tmp_path / "words.txt")
    user.train(12)
    writing = shown(user, "Predictions").writing
    user.click(writing.start)
    user.type("s")
    user.settle()
    late = writing.text.toPlainText().split("\n")
    assert all(word.startswith("s") for word in late)
    assert writing.bars.bars[0].name == "t"
    user.window.toolbar.timeline.slider.setValue(0)
    user.settle()
    assert writing.text.toPlainText().split("\n") != late
    user.type("?")
    user.settle()
    assert "never had" in writing.caption.text()
    user.click(writing.shows_map)
    user.settle()
    assert {"a", "b", "↵"} <= {item.toPlainText() for item in writing.letters}
    assert "nats" in shown(user, "Scores").conclusion.text()
    rows = shown(user, "New rows")
    assert rows.cells.row_text(0)[-1].endswith("↵")
    user.switch_to("Data")


def test_a_long_table_is_gathered_from_the_reading_options(user, tmp_path):
    lines = (f"r{n},{t},{(t * n) % 7},{'ab'[n % 2]}" for n in range(60) for t in range(4))
    (tmp_path / "long.csv").write_text("\n".join(["run,time,level,kind", *lines]))
    user.open(tmp_path / "long.csv")
    user.choose(shown(user, "Table").side.form.editors["sequence_id"], "run")
    user.settle()
    user.choose(shown(user, "Table").side.form.editors["order"], "time")
    user.settle()
    assert "GRU" in user.chain
    assert user.train(1).encoder.sequence.layout.channels == ("level",)


def test_a_cell_of_ones_own_is_wired_back_to_its_state_and_trains(user):
    user.use_data("Adding")
    x = Layer("input")
    cell = x.then("concatenate", Layer("state")).then("dense", units=4).then("tanh")
    user.document.edit_graph("Draw", graph_of(cell.then("last_step").then("dense").then("output")))
    user.canvas.fit()
    user.scene.settle()
    assert "Draw a wire back" in user.look_of("State").problems[0].message
    user.drag(user.outlet("tanh"), user.inlet("State"))
    assert len(user.train(1).plan.loops) == 1
