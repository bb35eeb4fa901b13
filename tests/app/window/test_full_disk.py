"""On a full disk the window says so, keeps the work, and leaves nothing behind."""

import pytest
from PySide6.QtWidgets import QMessageBox

from talweg.files import open_project
from talweg_app.window.files import recovery
from talweg_app.window.files.figure_dialog import FigureDialog
from tests.support.full_disk import on_linux, room_for

pytestmark = on_linux


@pytest.fixture
def folder(user, tmp_path):
    user.window.recovery.timer.setInterval(10**8)  # so that autosave does not speak in between
    user.train(3)
    (folder := tmp_path / "full").mkdir()
    return folder


def test_figures_exports_and_the_project_are_refused_plainly(user, folder):
    def refused(name):
        with room_for(10):
            user.name_file(folder / name)
        return f"Cannot write {folder / name}: the disk has no room"

    for name in ("a.png", "a.svg", "a.pdf", "a.csv"):
        user.pick(user.window.menus.file, "Export a Picture", "Curves")
        user.click(user.dialog(FigureDialog).save)
        assert refused(name) in user.banner
    user.pick(user.window.menus.file, "Export the Model", "Python with NumPy")
    assert refused("a.py") in user.banner
    user.pick(user.window.menus.file, "Save a Report")
    assert refused("a.html") in user.banner
    user.press("Ctrl+Shift+S")
    assert refused("a.talweg") in user.dialog(QMessageBox).text()
    user.dialog(QMessageBox).close()
    assert user.document.modified and not any(folder.iterdir())


@pytest.mark.usefixtures("folder")
@pytest.mark.parametrize("room", [0, 1000])
def test_autosave_says_that_it_fails_and_works_again_once_there_is_room(user, room):
    with room_for(room):
        user.window.recovery.save_now()
        user.settle()
    assert user.banner.startswith("Autosave is not working")
    assert {path.suffix for path in recovery.unsaved_folder().iterdir()} <= {".lock"}
    user.window.recovery.save_now()
    user.settle()
    (saved,) = recovery.unsaved_folder().glob("*.talweg")
    assert open_project(saved).snapshot.epoch == 3
