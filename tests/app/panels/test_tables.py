"""Bringing a table in: the Table panel, drop and paste, questions, and a test file."""

import pytest
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QCursor, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication

import talweg
from talweg.data import table_from
from tests.support.gui import LEFT, PLAIN
from tests.support.workbooks import workbook

AMBIGUOUS = "price;sold\n" + "".join(f"{n + 1}.250;{['no', 'yes'][n % 2]}\n" for n in range(20))
COPY, MOVE = Qt.DropAction.CopyAction, Qt.DropAction.MoveAction


@pytest.fixture
def panel(user, own_table):
    user.open(own_table)
    return user.panel("Table")


def written(folder, name, text):
    (folder / name).write_text(text)
    return folder / name


def shown(user, key):
    summary = user.panel("Table").columns()
    return dict(zip(summary["column"].tolist(), summary[key].tolist(), strict=True))


def first_row(user):
    cells = user.panel("Table").grid.cells
    return [cells.index(0, j).data() for j in range(cells.columnCount())]


def change_column(user, name, choice):
    panel = user.panel("Table")
    headings = user.show(panel.grid.headings)
    place = list(shown(user, "role")).index(name)
    left = headings.sectionViewportPosition(place)
    user.click(user.at(headings.viewport(), QPoint(left + 25, 10)))
    assert panel.menu.isVisible()
    user.pick(panel.menu, choice)
    user.settle()


def drop(user, *paths, onto=None):
    """As from a file manager that proposes to move. Gives the action that the window chose."""
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(path) for path in paths])
    point = QPointF(user.at(onto or user.canvas))
    entering = QDragEnterEvent(point, COPY | MOVE, data, LEFT, Qt.KeyboardModifier.ShiftModifier)
    dropping = QDropEvent(point, COPY | MOVE, data, LEFT, PLAIN)
    for event in (entering, dropping):
        QApplication.sendEvent(user.window.windowHandle(), event)
    user.settle()
    return dropping.dropAction()


def test_the_preview_shows_kinds_roles_gaps_and_balance(user, panel):
    assert panel.isVisible()
    assert list(shown(user, "kind").values()) == ["number", "category", "number", "category"]
    assert list(shown(user, "role").values()) == ["input", "input", "input", "target"]
    assert shown(user, "missing")["age"] == 11
    assert panel.bar.task.value == "classify"
    assert panel.bar.balance.classes == [("no", 0.5), ("yes", 0.5)]
    user.click(panel.bar.weigh)
    assert user.document.design.training.balance_classes


def test_roles_kinds_and_the_target_change_and_undo(user, panel):
    change_column(user, "region", "Unused")
    assert "region" not in [code.column for code in user.document.data.dataset.encoder.inputs]
    change_column(user, "score", "Read as Categories")
    assert shown(user, "kind")["score"] == "category"
    user.choose(panel.bar.target, "age")
    user.settle()
    assert (shown(user, "role")["age"], panel.bar.task.value) == ("target", "regress")
    assert user.train("3").encoder.targets[0].column == "age"
    user.press(*["Ctrl+Z"] * 4)
    user.settle()
    user.show(panel.grid)
    user.settle()
    assert list(shown(user, "role").values()) == ["input", "input", "input", "target"]
    assert shown(user, "kind")["score"] == "number"


def test_what_is_left_out_or_gives_the_target_away_is_shown(user, tmp_path):
    rows = "".join(
        f"{n + 1},14.62,{n * 7 % 13 + n % 2 * 8},{n % 2 * 5},{'ab'[n % 2]}\n" for n in range(60)
    )
    user.open(written(tmp_path, "leak.csv", "n,flat,x,code,y\n" + rows))
    assert list(shown(user, "reason").values())[:2] == ["row number", "constant"]
    assert shown(user, "reason")["code"] == "gives the target away"
    user.follow_link(user.panel("Table").side.notes, "Use anyway")
    assert 'exactly from "code"' in user.panel("Table").side.notes.toPlainText()
    change_column(user, "code", "Unused")
    assert "exactly from" not in user.panel("Table").side.notes.toPlainText()


def test_a_missing_marker_is_typed(user, panel):
    user.fill(panel.side.form.editors["missing"], "south")
    user.settle()
    assert shown(user, "missing")["region"] == 40


def test_another_sheet_is_chosen(user, tmp_path):
    sheets = {
        name: {"A1": name, "B1": "y"}
        | {f"{c}{n}": n * n % 7 + 0.5 for n in range(2, rows) for c in "AB"}
        for name, rows in (("large", 30), ("small", 12))
    }
    (tmp_path / "book.xlsx").write_bytes(workbook(**sheets))
    user.open(tmp_path / "book.xlsx")
    assert list(shown(user, "kind")) == ["large", "y"]
    user.choose(user.panel("Table").side.form.editors["sheet"], "small")
    user.settle()
    assert list(shown(user, "kind")) == ["small", "y"]


@pytest.mark.parametrize("place", ["Network", "Curves"])
def test_a_dropped_file_is_opened_and_never_moved(user, own_table, place):
    assert drop(user, own_table, onto=user.panel(place)) == COPY
    assert user.document.design.source.title == "own.csv"
    assert user.panel("Table").isVisible()


def test_two_dropped_files_are_refused(user, own_table):
    before = user.document.design
    drop(user, own_table, own_table)
    assert "one file at a time" in user.banner
    assert user.document.design == before


def test_pasted_cells_train_and_are_saved_with_the_network(user, own_table, tmp_path):
    QApplication.clipboard().setText("one word")
    user.press("Ctrl+V")
    assert "nothing to paste" in user.banner
    QApplication.clipboard().setText(own_table.read_text().replace(",", "\t").replace(".", ","))
    user.press("Ctrl+V")
    user.settle()
    assert user.document.data.table.column("score").values[1] == 1.25
    user.train("3")
    user.save(tmp_path / "pasted.talweg")
    assert set(talweg.load(tmp_path / "pasted.talweg").scores()) == {"train", "validation", "test"}


@pytest.mark.parametrize(("answer", "value"), [(0, 1.25), (1, 1250)])
def test_an_ambiguous_file_asks_what_is_meant(user, tmp_path, answer, value):
    user.open(written(tmp_path, "prices.csv", AMBIGUOUS))
    question = user.panel("Table").question
    assert '"1.250" could be' in question.message.text()
    assert question.beginning.toPlainText().startswith("price;sold")
    user.click(question.answers.buttons[answer])
    user.settle()
    assert not question.isVisible()
    assert user.document.data.table.column("price").values[0] == value


def test_a_question_is_canceled_or_the_file_corrected(user, panel, tmp_path):
    path = written(tmp_path, "prices.csv", AMBIGUOUS)
    drop(user, path)
    user.click(panel.question.cancel)
    user.settle()
    assert user.document.design.source.title == "own.csv" and panel.grid.isVisible()
    drop(user, path)
    path.write_text(AMBIGUOUS.replace("250", "25"))
    user.click(panel.question.again)
    user.settle()
    assert first_row(user) == ["1.25", "no"]


def test_a_test_file_is_added_after_a_question_and_removed(user, tmp_path):
    user.open(written(tmp_path, "train.csv", AMBIGUOUS.replace(".250", "7")))
    page = user.window.inspector.data
    user.click(page.test_file)
    user.name_file(written(tmp_path, "test.csv", "sold;price\nno;1.250\nyes;2.250\n"))
    user.click(user.panel("Table").question.answers.buttons[1])
    user.settle()
    data = user.document.data
    assert data.table.column("price").values[data.dataset.test.rows].tolist() == [1250, 2250]
    assert page.test_file.text() == "Test file: test.csv"
    user.click(page.no_test_file)
    user.settle()
    assert data.table.rows == 20


def test_an_ambiguous_file_to_predict_for_asks_too(user, tmp_path):
    user.open(written(tmp_path, "train.csv", AMBIGUOUS.replace(".250", "7")))
    user.train("3")
    panel, model = user.panel("New rows"), user.snapshot.model()

    def assert_predicted_for(*prices):
        user.settle()
        expected = model.predict_table(table_from({"price": prices}, model.encoder)).columns()
        assert panel.cells.isVisible()
        assert panel.columns()["probability_yes"] == pytest.approx(expected["probability_yes"])

    user.pick(user.window.menus.file, "Predict for a File")
    user.name_file(written(tmp_path, "new.csv", "note;price\na;1.250\nb;2.250\n"))
    assert "could be" in panel.notes.text() and not panel.save.isEnabled()
    user.click(panel.answers.buttons[0])
    assert_predicted_for(1.25, 2.25)
    user.click(panel.how_to_read)
    user.choose(panel.form.editors["decimal"], "Comma: 1.234,5")
    assert_predicted_for(1250, 2250)


def test_rows_dropped_or_pasted_on_results_are_predicted(user, own_table, tmp_path):
    user.open(own_table)
    trained, panel = user.train(3), user.show(user.panel("New rows"))
    drop(user, written(tmp_path, "new.csv", "age,region,score\n30,north,1\n"), onto=panel)
    assert len(panel.columns()["prediction"]) == 1
    QApplication.clipboard().setText("age\tregion\tscore\n30\tnorth\t1\n9\tsouth\t2\n")
    QCursor.setPos(panel.mapToGlobal(panel.rect().center()))
    user.pick(user.window.menus.edit, "Paste")
    user.settle()
    assert len(panel.columns()["prediction"]) == 2 and user.snapshot is trained


def test_skipped_rows_stand_in_place_and_the_ends_move_by_pointing(user, tmp_path):
    rows = "".join(f"{n * 7 % 13}.5,{'ab'[n % 2]}\n" for n in range(30))
    user.open(written(tmp_path, "a.csv", f"Sales\n\nx,y\n{rows}Source: the shop\n"))
    panel = user.panel("Table")
    cells = panel.grid.cells

    def point_at(row, choice):
        margin = user.show(panel.grid.verticalHeader())
        user.click(user.at(margin.viewport(), QPoint(8, margin.sectionViewportPosition(row) + 5)))
        user.pick(panel.row_menu, choice)
        user.settle()
        return user.document.data.table

    assert [cells.index(row, 0).data() for row in (0, 1, 2, 32)] == [
        *("Sales", "x", "0.5", "Source: the shop")
    ]
    gray = [cells.index(row, 0).data(Qt.ItemDataRole.ForegroundRole) for row in (0, 2)]
    assert (gray[0] is not None, gray[1]) == (True, None)
    assert point_at(5, "The Data Ends Here").rows == 4
    assert point_at(3, "The Data Starts Here").rows == 3
    assert point_at(2, "The Header Is This Row").names == ("0.5", "a")
    user.press(*["Ctrl+Z"] * 3)
    user.settle()
    assert user.document.data.table.rows == 30
