"""Files of each format version, which every later release must open. Never rewrite them."""

import pandas as pd
import pytest

import talweg
from talweg.data import TableFile, load_for
from talweg.files import open_project
from talweg.lessons.runner import run_page
from talweg.network.kinds import KINDS
from talweg.training import Run
from tests.support.damage import ALL_SAVED, FIXTURES, NEWEST

TRAINED = [path for path in ALL_SAVED if path.with_suffix(".predictions.csv").exists()]
each_trained = pytest.mark.parametrize("path", TRAINED, ids=lambda p: f"{p.parent.name}/{p.stem}")


@each_trained
def test_it_predicts_as_it_did(path):
    model = open_project(path).model()
    rows = load_for(model.encoder, TableFile(path=str(path.with_suffix(".rows.csv"))))
    found = pd.DataFrame(model.predict_table(rows).columns())
    words = dict.fromkeys(found.select_dtypes(exclude="number"), str)
    expected = pd.read_csv(path.with_suffix(".predictions.csv"), dtype=words)
    # Convolutions predict in float32, whose rounding depends on the processor.
    precision = 1e-5 if model.plan.is_spatial else 1e-9
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, rtol=precision)


@each_trained
def test_each_of_its_runs_goes_on(path, request, monkeypatch):
    project = open_project(path)
    if any(source.kind == "published" for source in project.sources):
        monkeypatch.setenv("TALWEG_DATA", str(request.getfixturevalue("real_data")))
    for snapshot in (run.snapshot for run in project.runs):
        design, table = snapshot.design, project.table_of(snapshot.design.source)
        longer = design.replace(training=design.training.replace(epochs=snapshot.epoch + 1))
        dataset = snapshot.dataset(table)
        history = Run.following(longer, dataset, snapshot).finish().history
        assert history["train_loss"][:-1].tolist() == snapshot.history["train_loss"].tolist()


def test_a_lesson_and_an_untrained_network_open_whole():
    project = open_project(FIXTURES / "lesson_with_a_drawing.talweg")
    lesson = project.lesson
    assert (lesson.title, lesson.pages[0].text) == ("Two clouds", "Press: Run.")
    assert [list(each.figures) for each in run_page(lesson.pages[0], project.table_of)] == [
        ["train_wrong"]
    ]
    assert len(open_project(FIXTURES / "untrained.talweg").design.graph.nodes) == 6


def test_a_threshold_ranges_and_every_kind_of_node_are_among_them():
    assert talweg.load(NEWEST / "ensemble_with_a_threshold.talweg").threshold == 0.3
    assert open_project(NEWEST / "threshold_from_costs.talweg").snapshot.threshold.costs == (5, 1)
    amounts = NEWEST / "ranges_in_time.talweg"
    found = talweg.load(amounts).predict(amounts.with_suffix(".rows.csv"), interval=0.8)
    expected = pd.read_csv(amounts.with_suffix(".ranges.csv"))
    pd.testing.assert_frame_equal(found[list(expected)], expected)
    runs = (run for path in ALL_SAVED for run in open_project(path).runs)
    saved = {n.op.kind for run in runs for n in run.snapshot.design.graph.nodes}
    assert len(saved) == 32 and saved <= set(KINDS)  # all that the releases had
