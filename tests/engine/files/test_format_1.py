"""Files saved in format version 1, which every later release must open. Never rewrite them."""

import pandas as pd
import pytest

from talweg.data import TableFile, load_for
from talweg.data.linking import linked_table
from talweg.files import open_project
from talweg.lessons.runner import run_page
from talweg.training import Run
from tests.support.damage import FIXTURES

TRAINED = sorted(path.name.partition(".")[0] for path in FIXTURES.glob("*.predictions.csv"))


@pytest.mark.parametrize("name", TRAINED)
def test_it_predicts_as_it_did(name):
    model = open_project(FIXTURES / f"{name}.talweg").model()
    rows = load_for(model.encoder, TableFile(path=str(FIXTURES / f"{name}.rows.csv")))
    found = pd.DataFrame(model.predict_table(rows).columns())
    words = dict.fromkeys(found.select_dtypes(exclude="number"), str)
    expected = pd.read_csv(FIXTURES / f"{name}.predictions.csv", dtype=words)
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, rtol=1e-9)


@pytest.mark.parametrize("name", TRAINED)
def test_each_of_its_runs_goes_on(name, request, monkeypatch):
    project = open_project(FIXTURES / f"{name}.talweg")
    if any(source.kind == "published" for source in project.sources):
        monkeypatch.setenv("TALWEG_DATA", str(request.getfixturevalue("real_data")))
    for snapshot in (run.snapshot for run in project.runs):
        design, table = snapshot.design, linked_table(snapshot.design.source, project.embedded)
        longer = design.replace(training=design.training.replace(epochs=snapshot.epoch + 1))
        dataset = design.data_key.prepare(table, encoder=snapshot.encoder)
        history = Run.following(longer, dataset, snapshot).finish().history
        assert history["train_loss"][:-1].tolist() == snapshot.history["train_loss"].tolist()


def test_a_lesson_and_an_untrained_network_open_whole():
    lesson = open_project(FIXTURES / "lesson_with_a_drawing.talweg").lesson
    assert (lesson.title, lesson.pages[0].text) == ("Two clouds", "Press: Run.")
    assert [list(each.figures) for each in run_page(lesson.pages[0], {})] == [["train_wrong"]]
    assert len(open_project(FIXTURES / "untrained.talweg").design.graph.nodes) == 6
