import csv

import numpy as np
import pytest
from PySide6.QtWidgets import QApplication

from talweg.data import Bundled, load, table_from
from talweg.files import Project
from talweg.network.templates import multilayer
from tests.support.designs import PENGUINS, design_of


@pytest.fixture
def penguins(launch):
    user = launch(Project(design_of(source=PENGUINS, epochs=30)))
    user.train()
    return user


def view(user, title):
    user.choose(user.panel("Scores").view, title)
    user.settle()
    return user.panel("Scores")


def test_classes_are_scored_beside_both_baselines(penguins):
    user, panel = penguins, view(penguins, "Summary")
    dataset, model = user.document.data.dataset, user.snapshot.model()
    truth = dataset.test.targets["species"]
    right = np.mean(model.answers(dataset.test.inputs)[0].values == truth)
    name, network, _, linear, trees, svm, trivial, rows = panel.tables.row_text(0)
    assert (name, network, rows) == ("Test accuracy", f"{right:.1%}", str(len(truth)))
    assert trivial == f"{np.mean(truth == 0):.1%}"
    assert view(user, "Each class").tables.row_text(2)[:2] == ["Gentoo", str(sum(truth == 2))]
    assert panel.caption.text() == (
        f"Accuracy {network}   linear {linear}   trees {trees}   SVM {svm}   trivial {trivial}"
    )

    assert np.trace(view(user, "Confusion").matrix.counts) == round(right * len(truth))
    user.choose(panel.whose, "Trivial")
    assert [counts[0] for counts in panel.matrix.counts] == np.bincount(truth).tolist()
    assert view(user, "ROC").caption.text().endswith("trivial 0.500")
    assert panel.charts.isVisible()
    user.choose(panel.part, "Training")
    worst = view(user, "Worst rows").tables.row_text(0)
    assert int(worst[0]) - 1 in dataset.train.rows
    assert {bar.name for bar in user.panel("Drivers").bars.bars} == {
        code.column for code in model.encoder.inputs
    }


def test_numbers_get_residuals_and_images_get_pictures(launch):
    graph = multilayer([4], "tanh", classify=False)
    user = launch(Project(design_of(graph, Bundled(name="diabetes"), epochs=5)))
    user.train()
    panel = view(user, "Residuals")
    assert len(panel.charts.points["network"].data) == len(user.document.data.dataset.test)
    assert panel.caption.text().startswith("RMSE")
    user.use_data("Digits")
    assert panel.caption.text().startswith("As they were saved")
    user.train()
    assert view(user, "Worst rows").mistakes.isVisible()
    assert " → " in panel.mistakes.item(0).text()


def test_a_typed_row_gets_the_answer_that_it_would_get_in_a_file(penguins):
    user, panel = penguins, penguins.show(penguins.panel("Predict"))
    table, model = load(PENGUINS), user.snapshot.model()
    for name, field in panel.typed.fields.items():
        column = table.column(name)
        value = column.values[200]
        user.fill(field, column.labels[value] if column.labels else value)
    user.settle()
    expected = model.predict_table(table).answers[0]
    assert panel.answer.text() == f"species: {expected.spelled[200]}"
    assert [bar.share for bar in panel.bars.bars] == pytest.approx(expected.probabilities[200])

    user.fill(panel.typed.fields["island"], "Atlantis")
    user.fill(panel.typed.fields["body_mass_g"], "")
    user.settle()
    assert "Atlantis" in panel.notes.text()
    assert "1 missing cell" in panel.notes.text()


def test_a_file_is_predicted_and_saved_and_a_missing_column_is_named(penguins, tmp_path):
    user, panel = penguins, penguins.panel("New rows")
    rows = {code.column: ["", ""] for code in reversed(user.snapshot.encoder.inputs)}
    rows |= {"bill_length_mm": [35, 55], "island": ["Dream", "Biscoe"]}

    def predict_for(columns):
        with (tmp_path / "new.csv").open("w", newline="") as file:
            csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])
        user.pick(user.window.menus.file, "Predict for a File")
        user.name_file(tmp_path / "new.csv")

    predict_for(rows)
    assert panel.isVisible()
    assert panel.notes.text().startswith("Predicted 2 rows.")
    user.click(panel.save)
    user.name_file(tmp_path / "out.csv")
    expected = user.snapshot.model().predict_table(table_from(rows, user.snapshot.encoder))
    with (tmp_path / "out.csv").open() as file:
        saved = [float(line["probability_Gentoo"]) for line in csv.DictReader(file)]
    assert saved == pytest.approx(expected.columns()["probability_Gentoo"])

    del rows["island"]
    predict_for(rows)
    assert 'the network needs: "island"' in panel.notes.text()
    assert not panel.save.isEnabled()


@pytest.mark.parametrize(("rows", "copied"), [(10_000, 10_000), (10_002, 0)])
def test_predictions_are_copied_whole_or_not_at_all(penguins, tmp_path, rows, copied):
    user, panel = penguins, penguins.panel("New rows")
    names = [code.column for code in user.snapshot.encoder.inputs]
    line = ",".join("40" if name == "bill_length_mm" else "" for name in names)
    (tmp_path / "new.csv").write_text("\n".join([",".join(names), *[line] * rows]))
    user.pick(user.window.menus.file, "Predict for a File")
    user.name_file(tmp_path / "new.csv")
    QApplication.clipboard().clear()
    user.click(panel.cells)
    user.click(user.at(panel.cells.horizontalHeader().viewport()))
    user.press("Ctrl+C")
    assert len(QApplication.clipboard().text().splitlines()) == copied
    assert ("Up to 10,000 rows can be copied" in panel.notes.text()) == (not copied)


def test_the_model_is_exported_from_the_file_menu(launch, tmp_path):
    user = launch(Project(design_of(source=PENGUINS, epochs=3)))
    user.pick(user.window.menus.file, "Export the Model", "Python")
    assert "Press Train first" in user.banner
    user.train()
    user.pick(user.window.menus.file, "Export the Model", "Python")
    user.name_file(tmp_path / "model")
    assert user.banner == "Saved model.py."
    assert "Chinstrap" in (tmp_path / "model.py").read_text(encoding="utf-8")


def test_a_confusion_matrix_is_always_of_the_part_and_model_that_are_named(penguins):
    user, panel = penguins, view(penguins, "Confusion")
    user.choose(panel.whose, "Trees")
    user.choose(panel.part, "Training")  # on which the trees are not scored
    user.settle()
    assert np.sum(panel.matrix.counts) == len(user.document.data.dataset.train)
    assert panel.whose.value == "network"


def test_new_rows_are_not_scored_beside_a_run_that_is_gone(user, own_table):
    user.open(own_table)
    user.train(2)
    user.fill(user.setting("seed"), 1)
    user.train()
    user.pick(user.window.menus.file, "Predict for a File")
    user.name_file(own_table)
    panel = user.panel("New rows")
    user.choose(panel.beside, "Beside Run 1")
    user.settle()
    assert "Run 1" in panel.verdict.text()
    user.window.session.runs.delete([0])
    user.settle()
    assert "accuracy" in panel.verdict.text().lower() and "Run 1" not in panel.verdict.text()
