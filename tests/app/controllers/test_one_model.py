"""The window keeps one model, and one job, to a project."""

import threading

import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import QPoint

import talweg
from talweg.files import open_project
from talweg_app.document import data_store
from tests.support.misleading import rare


def click_run(user, index):
    runs = user.show(user.panel("Runs")).list
    y = runs.visualItemRect(runs.topLevelItem(index)).center().y()
    user.click(user.at(runs.viewport(), QPoint(40, y)))
    user.settle()


def marks(user):
    runs = user.show(user.panel("Runs")).list
    user.settle()
    return [runs.topLevelItem(i).text(1).partition(";")[0] for i in range(runs.topLevelItemCount())]


def test_looking_and_rewinding_change_no_answer(user, own_table, tmp_path):
    user.open(own_table)
    first = user.train(2)
    user.fill(user.setting("seed"), 1)
    second = user.train(30)
    click_run(user, 0)
    user.window.trainer.rewind(0)
    assert user.snapshot is first and marks(user)[1] == "★ model"
    user.pick(user.window.menus.file, "Predict for a File")
    user.name_file(own_table)
    user.click(user.panel("New rows").save)
    user.name_file(tmp_path / "out.csv")
    user.save(path := tmp_path / "a.talweg")
    assert np.array_equal(open_project(path).model().weights, second.kept.weights)
    found, wanted = pd.read_csv(tmp_path / "out.csv"), talweg.load(path).predict(own_table)
    np.testing.assert_allclose(found["probability_yes"], wanted["probability_yes"])

    click_run(user, 0)
    user.click(user.panel("Runs").choose)
    assert marks(user)[0] == "★ model"
    assert user.show(user.panel("Scores")).title.text().endswith("Run 1")


def test_runs_on_other_rows_or_by_another_measure_are_marked(user):
    user.train(2)
    user.click(user.setting("balance_classes"))
    user.train()
    user.fill(user.window.inspector.data.settings.editors["seed"], 1)
    user.train()
    assert marks(user)[:3] == ["other rows", "other rows", "★ model"]
    user.window.session.runs.choose(1)
    assert marks(user)[:3] == ["other measure", "★ model", "other rows"]


def test_a_sweep_goes_by_validation_and_leaves_the_model_alone(user):
    user.click(user.setting("early_stopping"))
    own = user.train(150)
    user.pick(user.window.compare_menu, "Sweep the Hidden")
    user.settle()
    swept = [run.snapshot for run in user.document.project.runs[1:]]
    assert user.snapshot is min(swept, key=lambda run: run.history["validation_loss"][-1])
    assert user.document.project.chosen_run.snapshot is own
    user.accept_offer("Make it the model")
    assert user.document.project.chosen_run.snapshot is user.snapshot


@pytest.mark.parametrize("start", ["new", "saved"])
def test_a_table_starts_a_new_project_with_the_default_network(user, own_table, tmp_path, start):
    if start == "new":
        user.press("Ctrl+N")
    else:
        user.train(2)
        user.save(tmp_path / "old.talweg")
    user.open(own_table)
    assert user.chain[0] == "Table inputs"
    assert user.chain[1:] == ["Dense", "SiLU", "Dense", "SiLU", "Dense", "Softmax", "Output"]
    assert (user.document.path, user.document.project.runs) == (None, ())
    assert user.document.design.training.members == 10
    assert not user.document.modified


def test_a_table_saved_again_is_the_same_and_scores_need_no_table(user, own_table, tmp_path):
    user.open(own_table)
    user.train(3)
    user.save(path := tmp_path / "a.talweg")
    own_table.write_bytes(own_table.read_bytes().replace(b"\n", b"\r\n").replace(b",", b";"))
    user.press("Ctrl+N")
    user.open(path)
    user.open(own_table)
    assert user.document.path == path and user.document.data.dataset and user.snapshot.epoch == 3
    panel = user.show(user.panel("Scores"))
    user.settle()
    name, score, *_ = panel.tables.row_text(0)
    own_table.unlink()
    user.press("Ctrl+N")
    user.open(path)
    assert user.show(panel).tables.row_text(0)[:2] == [name, score]


def test_a_button_trains_the_design_on_other_rows(user, own_table, tmp_path):
    user.open(own_table)
    user.show(user.canvas)
    user.fill(user.node_field("Dense 1", "units"), 5)
    user.train(3)
    pd.read_csv(own_table)[:80].to_csv(other := tmp_path / "next.csv", index=False)
    user.click(user.window.inspector.data.other_rows)
    user.name_file(other)
    first, second = (run.snapshot for run in user.document.project.runs)
    assert (first.plan.size, second.epoch) == (second.plan.size, 3)
    assert second.design.source.title == "next.csv"


def test_train_waits_for_a_table_that_is_being_read(user, own_table, monkeypatch):
    go, link = threading.Event(), data_store.link_table
    monkeypatch.setattr(data_store, "link_table", lambda *given: go.wait() and link(*given))
    user.click(user.window.toolbar.full_speed)
    user.press("Ctrl+T")
    user.name_file(own_table, settle=False)
    user.click(user.window.toolbar.train_button)
    assert not user.window.trainer.running
    go.set()
    user.wait(lambda: user.snapshot and user.snapshot.epoch)
    assert user.snapshot.design.source.title == "own.csv"


def test_a_rare_class_is_never_shown_by_accuracy_alone(user, tmp_path):
    rare(np.random.default_rng(0), 3000, 5).to_csv(tmp_path / "rare.csv", index=False)
    user.open(tmp_path / "rare.csv")
    user.train(3)
    assert "AUC 0." in user.panel("Predictions").caption.text()
    assert "trivial 0.50" in user.panel("Predictions").caption.text()
    assert user.panel("Curves").measure.count() == 1
    panel = user.show(user.panel("Scores"))
    user.settle()
    rows = [panel.tables.row_text(index) for index in range(3)]
    assert [row[0] for row in rows] == ["Test AUC", "Test avg. precision", "Test recall"]
    assert rows[0][-2] == "0.500"
