import numpy as np
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from talweg_app.document.starters import example


def table(user):
    runs = user.show(user.panel("Runs")).list
    user.settle()
    items = map(runs.topLevelItem, range(runs.topLevelItemCount()))
    return [[item.text(place) for place in range(5)] for item in items]


def click_run(user, index, x=60):
    runs = user.show(user.panel("Runs")).list
    y = runs.visualItemRect(runs.topLevelItem(index)).center().y()
    user.click(user.at(runs.viewport(), QPoint(x, y)))


def test_rewinding_shows_that_moment_everywhere_and_changes_nothing(user):
    snapshot, window = user.train(epochs=100), user.window
    picture, project = user.panel("Predictions").image.image.copy(), user.document.project
    user.drag(*(user.on_plot(user.panel("Curves").plot, epoch, -0.3) for epoch in (60, 20)))
    user.settle()
    assert window.toolbar.timeline.caption.text() == "Epoch 20 of 100"
    assert not np.array_equal(user.panel("Predictions").image.image, picture)
    dot = user.panel("Error surface").map.points.data[-1]
    assert (dot["x"], dot["y"]) == tuple(user.panel("Error surface").surface.tracks[0].places[20])
    window.toolbar.timeline.slider.setFocus()
    user.press("Right")
    assert "Looking at epoch 21" in user.banner
    assert user.document.project is project

    user.fill(user.setting("learning_rate"), 0.05)
    user.accept_offer("Branch from here")
    user.settle()
    assert np.array_equal(user.snapshot.path[0].weights, snapshot.path[21].weights)
    assert [row[:2] for row in table(user)[:2]] == [
        ["Run 1", "η auto"],
        ["Run 2 from epoch 21", "★ model; η 0.05"],
    ]


def test_rewinding_during_training_lets_it_go_on(user):
    user.start_training()
    user.window.toolbar.timeline.slider.setFocus()
    user.press("Home")
    reached = user.snapshot.epoch
    user.wait(lambda: user.snapshot.epoch > reached + 3)
    assert user.panel("Curves").caption.text().startswith("Epoch 0 ")
    user.accept_offer("Back to the present")
    assert "Training" in user.banner


def test_runs_are_named_shown_deleted_restored_and_saved(user, launch, tmp_path):
    user.train(epochs=10)
    user.fill(user.node_field("Dense 1", "units"), 5)
    user.train()
    rows = table(user)
    assert [row[1] for row in rows] == [
        "2-16-16-2 ReLU Softmax",
        "★ model; 2-5-16-2 ReLU Softmax",
        "the baseline",
    ]
    assert all(float(cell) > 0 for row in rows for cell in row[2:])
    click_run(user, 0, x=10)
    click_run(user, 1)
    assert len(user.panel("Curves").others.drawn) == 2
    assert len(user.panel("Error surface").map.paths.drawn) == 1
    user.press("F2")
    user.type("<b>small")
    QTest.keyClick(QApplication.focusWidget(), Qt.Key.Key_Return)
    user.settle()
    user.save(tmp_path / "runs.talweg")
    user.panel("Runs").list.setFocus()
    user.press("Del")
    assert len(user.scene.nodes) == 8
    assert "Deleted <b>small" in user.banner
    user.accept_offer("Bring back")
    click_run(user, 0)
    user.click(user.panel("Runs").restore)
    assert user.look_of("Dense 1").lines[0] == "16 units"

    later = launch()
    later.open(tmp_path / "runs.talweg")
    assert [row[0] for row in table(later)] == ["Run 1", "<b>small", "Linear model"]
    assert len(later.panel("Curves").others.drawn) == 2


def test_a_race_and_restarts_share_one_surface(user):
    user.fill(user.setting("epochs"), 15)
    for action, count in [("Race", 7), ("Restart from 3", 3)]:
        user.pick(user.window.compare_menu, action)
        user.settle()
        assert len(user.panel("Error surface").map.paths.drawn) == count
    assert [row[0] for row in table(user)[-4:-1]] == ["Seed 0", "Seed 1", "Seed 2"]


def test_a_sweep_is_plotted_and_its_best_value_can_be_used(user):
    user.fill(user.setting("epochs"), 15)
    user.pick(user.window.compare_menu, "Sweep the Hidden")
    user.settle()
    panel = user.panel("Sweep")
    drawn = panel.columns()
    assert panel.plot.isVisible()
    user.click(panel.use)
    best = drawn["hidden_units"][drawn["validation_loss"].argmin()]
    assert user.look_of("Dense 2").lines[0] == f"{best:g} units"


def test_the_list_scrolls_to_the_run_that_is_shown(user):
    user.fill(user.setting("epochs"), 2)
    user.pick(user.window.compare_menu, "Restart from 30")
    user.settle()
    user.show(user.panel("Runs"))
    rows = user.panel("Runs").list
    for index in (29, 0):
        user.window.session.runs.look_at(index)
        user.settle()
        assert rows.viewport().rect().intersects(rows.visualItemRect(rows.topLevelItem(index)))


def test_an_experiment_can_be_canceled(user):
    user.click(user.setting("early_stopping"))
    user.fill(user.setting("epochs"), 10**8)
    user.pick(user.window.compare_menu, "Restart from 3")
    user.wait(user.window.banner.progress.isVisible)
    user.accept_offer("Cancel")
    user.settle()
    assert not user.document.project.runs


def test_a_rewound_epoch_never_outlives_its_run(user):
    first = user.train(epochs=10)
    user.fill(user.node_field("Dense 1", "units"), 5)
    user.train()
    user.window.trainer.rewind(3)
    user.document.change(current=0)
    user.settle()
    moment = user.window.trainer.moment
    assert moment.rewound is None and moment.checkpoint is first.kept


def test_a_race_leaves_the_next_projects_curves_alone(user):
    user.train(2)
    user.choose(clock := user.panel("Curves").clock, "Seconds")
    user.pick(user.window.compare_menu, "Race")
    user.settle()
    user.document.open(example(), None)
    user.settle()
    user.train(2)
    assert clock.value == "epoch"
