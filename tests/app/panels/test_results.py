import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import QPoint

import talweg
from talweg.data import TableFile
from talweg.data.linking import link_table
from talweg.files import Project
from talweg.network.templates import multilayer
from talweg_app.shipped import lessons
from tests.support.customers import customers
from tests.support.designs import design_of

NEW = customers(200, seed=1)


@pytest.fixture
def analyst(user, tmp_path):
    customers().drop(columns="spend").to_csv(tmp_path / "old.csv", index=False)
    NEW.assign(months=NEW["months"] + 40).to_csv(tmp_path / "new.csv", index=False)
    user.open(tmp_path / "old.csv")
    user.train(15)
    user.switch_to("Results")
    user.settle()
    return user


def test_the_threshold_is_dragged_and_the_matrix_and_the_file_follow(analyst, tmp_path):
    user, panel = analyst, analyst.show(analyst.panel("Threshold"))
    found = panel.matrix.counts[1][1]
    end = user.on_plot(panel.plot, 0.95, 0.45)
    user.drag(user.on_plot(panel.plot, 0.5, 0.8), end, release=False)
    assert panel.matrix.counts[1][1] > found
    user.release(end)
    user.save(tmp_path / "a.talweg")
    cut = talweg.load(tmp_path / "a.talweg").threshold
    assert cut < 0.3 and f"of {cut:g} or more" in panel.caption.text()
    user.fill(panel.alarm, 20)
    user.settle()
    assert user.snapshot.threshold.chance > 0.5


def test_new_rows_are_scored_sorted_saved_and_sent_to_predict(analyst, tmp_path):
    user, panel = analyst, analyst.panel("New rows")
    user.pick(user.window.menus.file, "Predict for a File")
    user.name_file(tmp_path / "new.csv")
    assert "AUC" in panel.verdict.text() and '"months" (higher)' in panel.verdict.text()

    header = panel.cells.horizontalHeader()
    names = [panel.cells.model().headerData(i, header.orientation()) for i in range(header.count())]
    x = header.sectionViewportPosition(names.index("probability_yes")) + 15
    user.click(user.at(header.viewport(), QPoint(x, 6)))
    user.settle()
    panel.refresh()  # as a change of theme does, which must keep the order
    user.click(panel.save)
    user.name_file(tmp_path / "out.xlsx")
    saved = pd.read_excel(tmp_path / "out.xlsx", engine="calamine")
    assert saved["probability_yes"].is_monotonic_decreasing and set(NEW) < set(saved)
    assert saved["customer_id"][0] in panel.cells.row_text(0)

    user.click(user.at(user.show(panel.cells).verticalHeader().viewport(), QPoint(5, 5)))
    user.settle()
    predict = user.panel("Predict")
    assert predict.typed.fields["calls"].text() == str(saved["calls"][0])
    assert predict.explanation.subject == "yes"
    assert predict.explanation.output == pytest.approx(saved["probability_yes"][0], abs=1e-5)
    assert predict.why.bars[0].name == "calls"


def test_dragging_a_curve_changes_the_row_and_its_answer(analyst):
    user, panel = analyst, analyst.panel("Predict")
    user.show(panel.what_if)
    box = next(box for each, box in panel.what_if.boxes() if each.code.column == "calls")
    chances = []
    for x in (box.left(), box.right()):
        ends = (user.at(panel.what_if, QPoint(int(at), int(box.center().y()))) for at in (x, x))
        user.drag(*ends)
        user.settle()
        chances.append(panel.columns()["probability_yes"][0])
    assert chances[1] > chances[0] + 0.3
    assert float(panel.typed.fields["calls"].text()) > 5


def test_the_report_is_saved_from_the_page(analyst, tmp_path):
    panel = analyst.panel("Scores")
    analyst.click(panel.report)
    analyst.name_file(tmp_path / "report")
    assert panel.tables.row_text(0)[1] in (tmp_path / "report.html").read_text("utf-8")
    assert " to " in panel.tables.row_text(0)[2]  # the interval


def test_amounts_get_a_range_and_no_threshold(launch, tmp_path):
    customers().drop(columns="left").to_csv(path := tmp_path / "spend.csv", index=False)
    graph = multilayer([4], "relu", classify=False)
    user = launch(Project(design_of(graph, link_table(TableFile(path=str(path)))[0], epochs=30)))
    user.train()
    user.switch_to("Results")
    user.settle()
    said = user.panel("New rows").columns()
    assert np.all(said["lower"] <= said["prediction"]) and np.all(
        said["prediction"] <= said["upper"]
    )
    assert "90% range" in user.panel("Predict").answer.text()
    assert "90% range held for" in user.panel("New rows").verdict.text()
    assert not user.panel("Threshold").isVisible()


def test_the_baselines_are_cut_at_the_models_threshold(analyst):
    scores, cut = analyst.panel("Scores"), analyst.panel("Threshold")
    analyst.fill(cut.value, 0)
    analyst.settle()
    judged = scores.evaluations["test"].predictors
    assert {judged[name].scores["recall"] for name in ("network", "linear", "trees")} == {1}


def test_a_lessons_ensemble_shows_its_members_behind_their_mean_on_a_small_screen(user):
    user.open(list(lessons().values())[13])
    user.window.session.lessons.run()
    user.settle()
    panel = user.panel("Predictions")
    members = [line.yData for line in panel.members.drawn]
    assert len(members) == 10 and panel.lines[0].yData == pytest.approx(sum(members) / 10)
    user.fill(user.setting("epochs"), 1500)
    user.train()
    user.window.trainer.rewind(1200)
    user.settle()
    assert user.window.minimumSizeHint().width() <= 1366


def test_results_begin_with_a_conclusion_that_follows_the_costs(analyst):
    scores, cut = analyst.panel("Scores"), analyst.panel("Threshold")
    assert (
        "On 90 test rows" in scores.conclusion.text() and "usual tools" in scores.conclusion.text()
    )
    assert scores.conclusion.text().startswith(analyst.window.banner.notice.text)
    analyst.fill(cut.miss, 200)
    analyst.fill(cut.alarm, 40)
    analyst.settle()
    title, cost = scores.tables.row_text(0)[:2]
    assert title == "Test cost" and f"cost {cost}, against" in scores.conclusion.text()
    analyst.choose(scores.view, "Whom to act on")
    analyst.fill(scores.top, 20)
    assert scores.caption.text().startswith("The top 20 of 90 rows catch")


def test_drivers_show_which_way_and_set_the_order_of_the_what_if_curves(analyst):
    drivers, predict = analyst.show(analyst.panel("Drivers")), analyst.panel("Predict")
    curves = {each.code.column: each for each in drivers.curves.profiles.slices}
    assert curves["calls"].values[-1] > curves["calls"].values[0] + 0.3
    assert set(curves["plan"].names) == set(NEW["plan"])
    assert [each.code.column for each, _ in predict.what_if.boxes()] == list(curves)
    assert predict.row_title.text().startswith("Row ") and "customer_id" in predict.row_title.text()


def test_one_button_trains_a_final_model_that_keeps_the_scores(analyst):
    scores = analyst.panel("Scores")
    before, design = scores.tables.row_text(0), analyst.window.document.design
    analyst.click(analyst.show(scores.all_rows))
    analyst.settle()
    assert scores.title.text().endswith("on all rows") and not scores.all_rows.isVisible()
    assert "earlier scores of Run 1" in scores.conclusion.text()
    assert scores.tables.row_text(0) == before and analyst.window.document.design == design
    assert not analyst.panel("Drivers").is_empty and not analyst.panel("Threshold").is_empty
