import pytest
from PySide6.QtWidgets import QTextBrowser

from talweg.data import TableFile
from talweg.data.linking import link_table
from talweg.files import Project
from talweg_app.window.manual import Reader


def in_sight(user):
    return {title for title, tab in user.window.workspace.tabs.items() if tab.isVisible()}


def test_each_workspace_is_reached_by_key_and_by_click(user):
    assert in_sight(user) == {"Network", "Curves", "Error surface", "Predictions"}
    user.press("Ctrl+1")
    assert in_sight(user) == {"Table"}
    user.switch_to("Results")
    assert in_sight(user) == {"Scores"}  # the rest of the page waits for a model
    user.press("Ctrl+2")
    assert user.canvas.isVisible() and user.window.node_palette.isVisible()


@pytest.mark.parametrize("titles", [["Neurons", "Sweep", "Health", "Scores"], ["Table"]])
def test_a_view_shows_the_panels_that_it_names(user, titles):
    workspace = user.window.workspace
    workspace.restore_view({"front": ["Settings", *titles]})
    user.settle()
    assert in_sight(user) == set(titles)
    bar = workspace.switcher
    assert bar.tabRect(0).left() >= 0 and bar.tabRect(bar.currentIndex()).right() <= bar.width()


def test_the_first_screen_offers_the_tutorial(user):
    user.accept_offer("Tutorial")
    manual = user.dialog(Reader)
    assert "Train" in manual.findChild(QTextBrowser).toPlainText()
    manual.close()


def test_train_waits_for_a_table_that_is_still_being_read(user, tmp_path):
    rows = "".join(f"{i % 7},{i % 5},{'ab'[i % 2]}\n" for i in range(60))
    (path := tmp_path / "a.csv").write_text("u,v,y\n" + rows)
    design = user.document.design.replace(source=link_table(TableFile(path=str(path)))[0])
    user.document.open(Project(design), None)
    assert not user.document.report.errors
    user.window.trainer.train(once=True)
    user.wait(lambda: user.document.snapshot and user.snapshot.epoch == 1)
