from talweg.files import open_project
from talweg_app.lesson.gallery import Gallery
from talweg_app.shipped import lessons


def click_row(user, row):
    table = user.window.lesson.table
    user.click(user.at(table.viewport(), table.visualRect(table.model().index(row, 0)).center()))
    user.settle()


def test_a_lesson_is_opened_from_the_gallery_run_and_left_without_a_question(user):
    window, lesson = user.window, user.window.lesson
    user.press("Ctrl+G")
    tiles = user.dialog(Gallery).tiles
    user.settle()
    assert not any(tile.icon().pixmap(50).isNull() for tile in tiles.values())
    user.click(tiles["plateaus"])
    user.settle()
    assert lesson.text.toPlainText().startswith("Saturation") and user.panel("Health").isVisible()
    assert lesson.table.row_text(0) == ["Large weights", "–", "–"]
    for _ in range(2):
        user.click(lesson.run)
        user.settle()
    assert lesson.table.row_text(0)[2] == "saturation" and "saturated" in user.banner
    assert [run.name for run in user.document.project.runs] == ["Large weights", "Small weights"]
    click_row(user, 1)
    assert window.trainer.moment.name == "Small weights"
    assert user.look_of("Dense 1").op.initial == "auto"
    user.click(lesson.turners[1])
    user.settle()
    assert user.panel("Neurons").isVisible() and not user.panel("Health").isVisible()
    user.press("Ctrl+G")
    assert user.dialog(Gallery).tiles["plateaus"].text().strip() == "Plateaus (1/4)"
    user.press("Escape", "Ctrl+N")
    assert (
        not lesson.isVisible()
        and window.node_palette.isVisible()
        and user.panel("Error surface").isVisible()
    )


def test_every_page_opens_with_a_sound_network_and_the_panels_that_it_names(user):
    window = user.window
    for path in lessons().values():
        user.open(path)
        for page in user.document.project.lesson.pages:
            assert window.trainer.obstacle() == ""
            shown = {title for title, tab in window.workspace.tabs.items() if tab.isVisible()}
            assert shown == set(page.view["front"]) - {"Settings", "Palette"}
            user.press("PgDown")
            user.settle()
        assert not user.document.modified


def test_a_page_of_restarts_says_that_all_of_them_are_shown(user):
    user.open(next(path for name, path in lessons().items() if "minima" in name))
    user.click(user.window.lesson.run)
    user.settle()
    shown = sum(run.shown for run in user.document.project.runs)
    assert f"Over {shown} repeats; the panels show them all." in user.window.lesson.data.text()


def test_a_lecturer_writes_a_lesson_on_a_table_and_hands_it_out(user, own_table, tmp_path):
    window, editor = user.window, user.window.lesson.editor
    user.open(own_table)
    user.fill(user.setting("epochs"), 5)
    user.click(window.inspector.data.embed)
    user.pick(window.menus.lessons, "Write")
    user.type("Buyers\n")
    user.click(editor.text)
    user.type("Try: <b>this</b>")
    user.click(editor.add)
    user.type("Default\n")
    user.pick(editor.figures.menu(), "Weights")
    user.pick(editor.more.menu(), "Delete This Page")
    assert not window.lesson.isVisible()
    user.press("Ctrl+E", "Ctrl+Z")
    user.use_data("Moons")
    user.save(path := tmp_path / "buyers.talweg")
    own_table.unlink()
    user.press("Ctrl+N")
    user.open(path)
    user.press("F7")
    user.settle()
    assert open_project(path).lesson.title == "Buyers"
    assert "Try: <b>this</b>" in window.lesson.text.toPlainText()
    name, *_, weights = window.lesson.table.row_text(0)
    assert (name, weights) == ("Default ✎", f"{user.snapshot.last.weights.size:,}")


def test_presenting_enlarges_text_and_lines_and_still_fits(user):
    window = user.window
    user.open(lessons()["race"])
    user.train(5)
    train = window.toolbar.height()
    line, width = (
        window.lesson.text.fontMetrics().height(),
        user.panel("Curves").lines["train"].pen.widthF(),
    )
    user.press("F9")
    user.settle()
    assert window.lesson.text.fontMetrics().height() > 1.25 * line
    assert user.panel("Curves").lines["train"].pen.widthF() > 1.25 * width
    assert window.toolbar.height() > train
    assert window.minimumSizeHint().width() <= 1366 and window.minimumSizeHint().height() <= 740
    user.press("F9")
    assert window.lesson.text.fontMetrics().height() == line


def test_the_panels_show_the_training_while_a_page_runs(user):
    user.open(lessons()["batches"])
    user.click(user.window.lesson.run)
    user.wait(lambda: (run := user.window.trainer.moment.run) and 0 < run.epoch < 100)
    curves = user.panel("Curves")
    user.wait(lambda: len(curves.lines["train"].xData) and curves.lines["train"].isVisible())
    assert user.window.session.lessons.worker.busy
    user.settle()


def test_a_kernel_slides_by_itself_and_follows_the_pointer(user):
    user.open(lessons()["convolution"])
    view = user.panel("Example").arithmetic
    user.wait(lambda: view.working is not None)
    first = view.working.unit
    user.wait(lambda: view.working.unit != first)
    user.click(user.panel("Example").slides)
    user.hover(user.at(view, view.boxes()["output"].center().toPoint()))
    user.wait(lambda: 13 <= view.working.unit.y <= 14 and 13 <= view.working.unit.x <= 14)
    assert [name for name, _ in view.sum_lines()] == ["their sum", "bias", "="]
