"""Autosave, crashes, unexpected errors, and files from strangers."""

import sys
from dataclasses import replace

import pytest
from PySide6.QtWidgets import QApplication, QMessageBox

from talweg.data import File, TableFile
from talweg.errors import FileError
from talweg.files import open_project, save_project
from talweg_app.window.files import crash_reporter, recovery
from tests.support.damage import FIXTURES, OF_CONTENT, damaged, members_of


def autosave(user):
    timer = user.window.recovery.timer
    assert timer.isActive()
    timer.start(0)
    user.wait(lambda: not timer.isActive())
    user.settle()


def crash(user):
    user.window.shut_down()
    user.window.hide()


def kept():
    return sorted(recovery.unsaved_folder().glob("*.talweg"))


def test_two_windows_crash_and_each_ones_work_is_recovered(launch, tmp_path):
    first = launch()
    first.save(path := tmp_path / "first.talweg")
    weights = first.train(7).kept.weights
    autosave(first)
    second = launch()
    assert "unsaved work" not in second.banner  # the first window is alive
    second.use_data("Iris")
    autosave(second)
    crash(first)
    crash(second)

    third = launch()
    assert "unsaved work" in third.banner and len(third.window.recovery.orphans) == 2
    third.accept_offer("Recover")
    third.settle()
    titles = [third.document.design.source.title]
    third.window.close()
    third.answer("Cancel")
    third.pick(third.window.menus.file, "Recover", "Unsaved Work")
    third.answer("Discard")
    third.settle()
    assert sorted([*titles, third.document.design.source.title]) == ["Iris", "Spirals"]
    assert titles == ["Iris"] and len(kept()) == 1
    assert third.document.modified and (third.snapshot.kept.weights == weights).all()
    third.press("Ctrl+S")
    third.settle()
    assert open_project(path).snapshot.epoch == 7 and not kept()


def test_a_recovery_outlives_being_ignored_but_not_being_discarded(launch):
    user = launch()
    user.train(2)
    autosave(user)
    crash(user)
    user = launch()
    user.train(3)
    autosave(user)
    user.window.close()
    user.answer("Discard")
    user.wait(lambda: not user.window.isVisible())
    assert [open_project(path).snapshot.epoch for path in kept()] == [2]
    launch().accept_offer("Discard")
    assert not kept()


def test_an_unexpected_error_is_shown_and_the_work_can_be_saved(user, tmp_path, monkeypatch):
    def broken(*_):
        raise ZeroDivisionError("planted")

    user.train(3)
    monkeypatch.setattr(sys, "excepthook", user.window.crash_reporter.report)
    monkeypatch.setattr(user.panel("Curves"), "draw", broken)
    monkeypatch.setattr(user.panel("Curves"), "view_state", broken)
    user.click(user.panel("Curves").log)
    buttons = {button.text(): button for button in user.dialog(QMessageBox).buttons()}
    user.click(buttons["Copy the Details"])
    assert "ZeroDivisionError: planted" in QApplication.clipboard().text()
    user.click(buttons["Save As…"])
    user.name_file(tmp_path / "rescued.talweg")
    assert open_project(tmp_path / "rescued.talweg").snapshot.epoch == 3


@pytest.mark.parametrize("part", ["versions", "message_box"])
def test_the_work_is_kept_although_the_crash_dialog_fails(user, tmp_path, monkeypatch, part):
    def broken(*_):
        raise ZeroDivisionError("planted")

    user.window.recovery.timer.setInterval(10**8)  # only the crash is to save it
    user.train(3)
    monkeypatch.setattr(sys, "excepthook", user.window.crash_reporter.report)
    monkeypatch.setattr(crash_reporter, part, broken)
    user.window.crash_reporter.report(ValueError, ValueError("first"), None)
    user.wait(kept)
    assert open_project(kept()[0]).snapshot.epoch == 3
    if part == "versions":
        user.click(next(b for b in user.dialog(QMessageBox).buttons() if b.text() == "Save As…"))
        user.name_file(tmp_path / "rescued.talweg")
        assert open_project(tmp_path / "rescued.talweg").snapshot.epoch == 3


@pytest.mark.parametrize("as_test_file", [False, True])
def test_a_strangers_file_cannot_take_a_local_file_with_it(user, tmp_path, as_test_file):
    secret = tmp_path / "secret.csv"
    secret.write_text("day;size;color;price\n" + "13.01.2024;1,5;hunter2;7,5\n" * 30)
    project, named = open_project(FIXTURES / "embedded_tables.talweg"), {"path": str(secret)}
    own = project.design.source
    source = own.replace(test=File(**named)) if as_test_file else TableFile(**named)
    design = project.design.replace(source=source)
    save_project(replace(project, design=design), tmp_path / "gift.talweg")
    user.open(tmp_path / "gift.talweg")
    assert str(secret.parent) in user.banner
    user.window.session.importer.set_embedding(True)
    user.train(2)
    user.save(shared := tmp_path / "shared.talweg")
    assert not any(b"hunter2" in content for content in members_of(shared.read_bytes()).values())


def test_damaged_files_that_open_can_be_looked_at(user, tmp_path):
    window, opened = user.window, 0
    for seed in range(100):
        _, way, content = damaged(seed)
        (path := tmp_path / "damaged.talweg").write_bytes(content)
        try:
            project = open_project(path) if way in OF_CONTENT else None
        except FileError:
            continue
        if project:
            user.document.open(project, None)
            for group in window.workspace.groups:
                window.workspace.show_panel(group.tabText(opened % group.count()))
            user.settle()
            opened += 1
    assert opened > 8


def test_saving_asks_before_it_replaces_what_another_program_wrote(user, tmp_path):
    user.save(path := tmp_path / "shared.talweg")
    save_project(open_project(FIXTURES / "every_optimizer.talweg"), path)
    user.train(2)
    user.press("Ctrl+S")
    assert "changed by another" in user.answer("Yes")
    user.name_file(mine := tmp_path / "mine.talweg")
    user.train(3)
    user.press("Ctrl+S")
    user.settle()
    assert (len(open_project(path).runs), open_project(mine).snapshot.epoch) == (7, 3)


def test_the_surface_is_the_same_way_up_after_reopening(launch, tmp_path):
    user = launch()
    user.click(user.window.toolbar.step_button)
    user.settle()
    user.train(300)
    places = user.panel("Error surface").surface.tracks[0].places
    user.save(tmp_path / "a.talweg")
    again = launch(open_project(tmp_path / "a.talweg"))
    assert again.panel("Error surface").surface.tracks[0].places == pytest.approx(places)


def test_a_rewound_run_exports_its_kept_weights(user, tmp_path):
    user.train(20)
    for name in ("now.py", "rewound.py"):
        user.pick(user.window.menus.file, "Export the Model", "Python with NumPy")
        user.name_file(tmp_path / name)
        user.window.toolbar.timeline.slider.setFocus()
        user.press("Home")
    assert (tmp_path / "now.py").read_text("utf-8") == (tmp_path / "rewound.py").read_text(
        "utf-8"
    ).replace("rewound", "now")
