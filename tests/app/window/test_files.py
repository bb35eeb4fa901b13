import zipfile

import numpy as np
import pytest
from PySide6.QtCore import QPoint

from talweg.files import open_project
from tests.support.gui import MIDDLE


def test_the_main_story(launch, tmp_path):
    user, path = launch(), tmp_path / "penguins.talweg"
    user.use_data("Penguins")
    user.drag(user.chip("dense"), user.blank(0.35))
    user.drag(user.chip("tanh"), user.blank(0.55))
    user.drag(user.outlet("ReLU 2"), user.inlet("Dense 4"))
    for source, target in [("Dense 4", "tanh"), ("tanh", "Dense 3")]:
        user.drag(user.outlet(source), user.inlet(target))
    assert user.chain[4:8] == ["ReLU", "Dense", "tanh", "Dense"]
    user.drag(user.blank(0.1, 0.1), user.blank(0.1, 0.1) + QPoint(20, 10), MIDDLE)
    trained = user.train()
    assert trained.best.epoch > 0
    assert f"Kept the weights of epoch {trained.best.epoch:,}" in user.banner
    user.choose(user.panel("Curves").measure, "Accuracy")
    user.click(user.node("tanh"))
    user.show(user.window.inspector.data)
    seen = what_is_seen(user)
    user.press("Ctrl+Q")
    assert "Save the changes" in user.answer("Save")
    user.name_file(path)
    user.wait(lambda: not user.window.isVisible())

    user = launch()
    user.pick(user.window.menus.file, "Open Recent", "penguins")
    user.settle()
    assert user.window.windowTitle().startswith("penguins")
    assert not user.window.isWindowModified()
    assert what_is_seen(user) == seen
    assert np.array_equal(user.snapshot.kept.weights, trained.kept.weights)


def what_is_seen(user):
    window = user.window
    return {
        "nodes": {item.look: user.node(item.look.title) for item in user.scene.nodes.values()},
        "curve": user.panel("Curves").lines["validation"].yData.tolist(),
        "surface": user.panel("Error surface").surface.errors["train"].round(5).tolist(),
        "front": [user.scene.selected, window.inspector.data.isVisible()],
        "matrix": user.panel("Predictions").matrix.counts,
        "words": [user.banner, window.toolbar.data.text(), window.toolbar.timeline.caption.text()],
    }


@pytest.fixture
def saved(launch, own_table, tmp_path):
    user = launch()
    user.open(own_table)
    user.train(epochs=8)
    user.save(tmp_path / "own.talweg")
    return user


def test_a_table_of_ones_own_trains_and_is_only_referred_to(saved):
    assert "own.csv" in saved.window.toolbar.data.text()
    assert saved.look_of("Output").lines[0] == "bought"
    assert "missing cells" in saved.show(saved.panel("Table")).side.notes.toPlainText()
    assert saved.look_of("Dense 1").lines[0] == "40 units"
    assert not open_project(saved.document.path).embedded


def test_without_its_table_a_file_shows_its_curves_and_offers_to_locate_it(
    saved, launch, own_table
):
    moved = own_table.rename(own_table.with_name("moved.csv"))
    user = launch()
    user.open(saved.document.path)
    assert "no longer in" in user.banner
    assert len(user.panel("Curves").lines["train"].xData) == 9
    assert user.panel("Curves").plot.isVisible()
    user.accept_offer("Locate")
    user.name_file(moved)
    assert user.train().epoch > 8
    assert len(user.document.project.runs) == 1
    user.press("Ctrl+S")
    user.settle()
    assert open_project(user.document.path).design.source.path == str(moved)


def test_a_changed_table_is_noticed(saved, launch, own_table):
    own_table.write_text(own_table.read_text() + "\n5,north,1,no")
    user = launch()
    user.open(saved.document.path)
    assert "has changed" in user.banner
    user.accept_offer("Use it as it is now")
    user.settle()
    assert user.document.data.table.rows == 121
    assert len(user.document.project.runs) == 1


def test_an_embedded_table_travels_with_the_file(saved, launch, own_table):
    saved.click(saved.window.inspector.data.embed)
    saved.settle()
    saved.press("Ctrl+S")
    saved.settle()
    own_table.unlink()
    user = launch()
    user.open(saved.document.path)
    assert user.train().epoch > 8


def test_a_bad_file_leaves_open_work_untouched(saved, tmp_path):
    for complaint in ("damaged", "not a Talweg network", "newer Talweg"):
        bad, project = tmp_path / "bad.talweg", saved.document.project
        bad.write_bytes(
            saved.document.path.read_bytes()[:900] if complaint == "damaged" else b"a,b"
        )
        if complaint == "newer Talweg":
            with zipfile.ZipFile(bad, "w") as archive:
                archive.writestr("talweg.json", '{"format": "talweg", "version": 99}')
        saved.open(bad)
        assert complaint in saved.answer("Ok")
        assert saved.document.project is project


def test_a_name_with_a_dot_still_gets_the_suffix(user, tmp_path):
    user.show(user.panel("Runs"))
    user.save(tmp_path / "rate 0.01")
    user.press("Ctrl+N")
    user.open(tmp_path / "rate 0.01.talweg")
    assert user.panel("Runs").isVisible()


def test_unsaved_work_is_asked_about(user):
    user.train(epochs=3)
    user.press("Ctrl+N")
    user.answer("Cancel")
    assert user.snapshot.epoch == 3
    user.press("Ctrl+N")
    user.answer("Discard")
    user.settle()
    assert user.chain == ["Input", "Dense", "Softmax", "Output"]
    assert not user.window.isWindowModified()


def test_saving_in_mid_run_resumes_exactly(user, launch, tmp_path):
    user.start_training()
    user.press("Ctrl+S")
    user.name_file(tmp_path / "mid.talweg", settle=False)
    user.wait(lambda: "Saved" in user.banner)
    user.click(user.window.toolbar.full_speed)
    user.settle()
    whole = user.snapshot
    later = launch()
    later.open(tmp_path / "mid.talweg")
    assert later.snapshot.epoch < whole.epoch
    assert np.array_equal(later.train().last.weights, whole.last.weights)


def test_an_unreadable_table_changes_nothing(user, tmp_path):
    design, empty = user.document.design, tmp_path / "empty.csv"
    empty.write_text("")
    user.open(empty)
    assert "empty.csv" in user.banner
    assert user.document.design == design
