"""An ensemble and a search, as the window shows them."""

import numpy as np

from talweg.training.tuning.search import Budget
from talweg_app.panels import search


def test_a_table_trains_as_an_ensemble_that_every_panel_shows(user, own_table):
    user.press("Ctrl+T")
    user.name_file(own_table)
    assert user.chain[0] == "Table inputs"
    run, timeline = user.train(6), user.window.toolbar.timeline
    assert len(user.panel("Curves").members.drawn) == 2 * run.count == 2 * timeline.member.count()
    user.choose(timeline.member, "Member 3")
    user.settle()
    shown = user.panel("Error surface").surface.survey.snapshot
    np.testing.assert_array_equal(shown.last.vector, run.last.weights[2])
    for title in user.tabs:
        user.show(user.tabs[title])
        user.settle()
    user.choose(user.show(user.panel("Scores")).view, "All scores")
    table = user.panel("Scores").columns()
    assert {"Trees", "SVM", "Linear"} <= table.keys()
    said = dict(zip(table["Score"], table["95% interval"], strict=True))
    assert " to " in said["Test accuracy"] and "±" in said["Cross-validated accuracy"]


def test_a_start_from_the_surface_moves_one_member_and_runs_are_compared(user):
    user.fill(user.setting("members"), 3)
    first, surface = user.train(4), user.panel("Error surface")
    user.click(user.at(surface.map))
    user.settle()
    moved = (user.snapshot.start.weights != first.kept.weights).any(1)
    assert moved.tolist() == [True, False, False]
    runs = user.show(user.panel("Runs"))
    user.settle()
    assert "Run 1" in runs.verdict.text() and "validation rows" in runs.verdict.text()


def test_an_input_takes_the_columns_that_are_ticked(user):
    user.click(user.node("Input"))
    user.pick(user.window.inspector.node.columns.list, "x2")
    assert user.look_of("Input").lines == ("1 value", "x2")
    assert user.train(2).plan.layers[2].shape == (2, 16)


def test_the_winner_of_a_search_is_an_ordinary_run_that_undo_takes_back(user, monkeypatch):
    monkeypatch.setitem(search._BUDGETS, "minute", ("1 minute", Budget(trials=3, jobs=1)))
    user.use_data("Iris")
    before, panel = user.document.design, user.show(user.panel("Search"))
    user.click(user.window.toolbar.full_speed)
    user.click(panel.start)
    user.wait(lambda: user.snapshot and user.snapshot.ending)
    assert len(panel.columns()["trial"]) == 3 and len(panel.bars.bars) == 9
    assert user.snapshot.count == 10 and user.snapshot.design == user.document.design
    user.press("Ctrl+Z")
    assert user.document.design == before


def test_a_search_can_be_stopped_for_its_best_so_far(user, monkeypatch):
    monkeypatch.setitem(search._BUDGETS, "minute", ("1 minute", Budget(trials=999, jobs=1)))
    user.use_data("Iris")
    panel = user.show(user.panel("Search"))
    user.click(panel.start)
    user.wait(panel.use.isVisible)
    user.click(panel.use)
    user.wait(lambda: user.snapshot)
    assert user.snapshot.count == 5 and panel.start.isEnabled()


def test_members_above_the_weight_limit_are_refused_but_a_run_of_them_is_shown(user, monkeypatch):
    user.fill(user.setting("members"), 3)
    first = user.train(2)
    monkeypatch.setattr("talweg.training.run.MAX_WEIGHTS", 2 * first.plan.weight_count)
    assert user.train(4) is first and "Use at most 2 members" in user.banner
    for tab in user.tabs.values():
        user.show(tab)
        user.settle()
