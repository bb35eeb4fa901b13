import errno
import io
import json
import os
import re
import shutil
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from talweg.data import TableFile, table_from
from talweg.data.linking import TableChanged, TableMissing, link_table, linked_table
from talweg.errors import FileError
from talweg.files import Project, is_project, open_project, save_project
from talweg.progress import Canceled
from talweg.training import Run
from tests.support.designs import (
    PENGUIN_CLASSES,
    PENGUIN_NUMBERS,
    PENGUINS,
    SINE,
    Interrupter,
    assert_same_run,
    design_of,
    run_of,
    trained,
)
from tests.support.graphs import random_graph

TABLE = "size,color,kind\n" + "".join(
    f"{i * 0.37:.2f},{['red', 'blue', 'green'][i % 3]},{['small', 'große'][i > 20]}\n"
    for i in range(40)
)


@pytest.fixture(scope="module")
def project():
    """Two runs. The second was retuned, then paused in mid-epoch."""
    design = design_of(random_graph(1, PENGUIN_CLASSES, PENGUIN_NUMBERS), PENGUINS)
    design = design.replace(graph=design.graph.update(2, name="<b>é</b>"))
    progress = Interrupter()
    run = run_of(design, progress=progress)
    next(run)
    run.retune(design.training.replace(weight_decay=0.5))
    progress.after(12)
    with pytest.raises(Canceled):
        run.finish()
    first = trained(design_of(optimizer="lbfgs", epochs=3))
    return Project(design, view={"zoom": [1.5, None]}).with_run(first).with_run(run.snapshot())


@pytest.fixture
def saved(project, tmp_path):
    save_project(project, tmp_path / "net.talweg")
    return tmp_path / "net.talweg"


@pytest.fixture
def linked(tmp_path):
    """A project on work/data/table.csv, saved as work/net.talweg."""
    path = tmp_path / "work" / "data" / "table.csv"
    path.parent.mkdir(parents=True)
    path.write_text(TABLE, encoding="utf-8")
    source, table = link_table(TableFile(path=str(path)))
    design = design_of(source=source, epochs=3)
    project = Project(design).with_run(Run(design, design.data_key.prepare(table)).finish())
    save_project(project, tmp_path / "work" / "net.talweg")
    return project, tmp_path / "work" / "net.talweg", path


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewrite(path, changes):
    contents = members(path) | changes
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in contents.items():
            if content is not None:
                archive.writestr(name, content)


def npy(array):
    np.save(out := io.BytesIO(), array)
    return out.getvalue()


def test_everything_survives_saving_and_opening(project, saved):
    opened = open_project(saved)
    assert (opened.design, opened.current, opened.view) == (project.design, 1, project.view)
    for found, wanted in zip(opened.runs, project.runs, strict=True):
        a, b = found.snapshot, wanted.snapshot
        assert (found.name, a.design, a.encoder) == (wanted.name, b.design, b.encoder)
        assert_same_run(a, b)
        np.testing.assert_array_equal(a.history.rows, b.history.rows)
        np.testing.assert_equal(a.resume_state.optimizer, b.resume_state.optimizer)
        np.testing.assert_equal(a.resume_state.weights, b.resume_state.weights)
        np.testing.assert_equal(a.resume_state.remaining, b.resume_state.remaining)
    save_project(opened, again := saved.with_name("again"))
    assert members(again) == members(saved)
    assert is_project(again)


def test_the_manual_names_every_array_and_the_fields_of_a_file_and_a_run(saved, linked):
    manual = (Path(__file__).parents[3] / "docs" / "file-format.md").read_text(encoding="utf-8")
    names = set()
    for contents in map(members, (saved, linked[1])):
        manifest = json.loads(contents["talweg.json"])
        names.update(manifest, *manifest["runs"])
        names.update(Path(name).stem for name in contents if "/optimizer/" not in name)
    assert names <= set(re.findall(r"\w+", manual))


def test_an_untrained_project_opens_but_cannot_predict(tmp_path):
    save_project(Project(design_of()), tmp_path / "a")
    with pytest.raises(FileError, match="not been trained"):
        open_project(tmp_path / "a").model()


def test_a_diverged_run_can_be_saved(tmp_path):
    snapshot = trained(design_of(source=SINE, optimizer="gradient_descent", learning_rate=1e6))
    save_project(Project(snapshot.design).with_run(snapshot), tmp_path / "a")
    assert open_project(tmp_path / "a").snapshot.ending == "diverged"


def test_a_table_is_linked_by_relative_path_and_moves_with_its_folder(linked, tmp_path):
    _, path, _ = linked
    contents = members(path)
    assert json.loads(contents["talweg.json"])["design"]["source"]["path"] == "data/table.csv"
    assert not any(tmp_path.name.encode() in c or b"0.37,blue" in c for c in contents.values())
    shutil.move(path.parent, tmp_path / "moved")
    assert linked_table(open_project(tmp_path / "moved" / path.name).design.source, {}).rows == 40


def test_saving_elsewhere_keeps_the_link(linked, tmp_path):
    save_project(open_project(linked[1]), tmp_path / "up.talweg")
    assert Path(open_project(tmp_path / "up.talweg").design.source.path).samefile(linked[2])


@pytest.mark.parametrize("problem", [TableMissing, TableChanged])
def test_without_its_table_a_file_still_opens_and_predicts(linked, problem):
    project, path, table = linked
    table.unlink()
    if problem is TableChanged:
        table.write_text(TABLE.replace("0.37", "0.38"), encoding="utf-8")
    opened = open_project(path)
    with pytest.raises(problem, match=r"table\.csv"):
        linked_table(opened.design.source, opened.embedded)
    assert_same_run(opened.snapshot, project.snapshot)
    rows = table_from({"color": ["red", "blue"], "size": [0.5, 14.0]})
    found, wanted = (p.model().predict_table(rows).columns() for p in (opened, project))
    assert list(found) == ["prediction", "probability_große", "probability_small"]
    np.testing.assert_equal(found, wanted)


def test_an_embedded_table_stands_in_for_the_file_and_is_checked(linked):
    project, path, table = linked
    sha = project.design.source.sha256
    save_project(replace(project, embedded={sha: table.read_bytes(), "unused": b"x"}), path)
    table.unlink()
    opened = open_project(path)
    assert list(opened.embedded) == [sha]
    assert linked_table(opened.design.source, opened.embedded).rows == 40
    rewrite(path, {f"tables/{sha}": b"a,b\n"})
    with pytest.raises(FileError, match="table was altered"):
        open_project(path)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"talweg.json": None}, "not a Talweg network"),
        ({"talweg.json": "[]"}, "not a Talweg network"),
        ({"talweg.json": '{"format": "talweg", "version": 4}'}, "newer Talweg"),
        ({"talweg.json": '{"format": "talweg", "version": 1}'}, "damaged"),
        ({"talweg.json": "{"}, "damaged"),
        ({"talweg.json": "[" * 100_000}, "damaged"),
        ({"runs/0/checkpoints.npy": None}, "is missing"),
        ({"runs/0/checkpoints.npy": npy(np.zeros(3))}, "wrong shape"),
        ({"runs/0/checkpoints.npy": npy(np.full((4, 27), np.nan))}, "not all finite"),
        ({"runs/0/checkpoints.npy": npy(np.array([{}]))}, "wrong type"),
        ({"runs/0/history.npy": npy(np.zeros((0, 7)))}, "history"),
        ({"runs/1/remaining_rows.npy": npy(np.array([10**6]))}, "out of range"),
    ],
    ids=range(12),
)
def test_a_damaged_foreign_or_newer_file_is_refused_in_words(saved, changes, words):
    rewrite(saved, changes)
    with pytest.raises(FileError, match=words):
        open_project(saved)


def test_what_is_no_whole_zip_is_refused_in_words(saved):
    for content, words in [(saved.read_bytes()[:999], "cut short"), (b"a,b", "not a Talweg")]:
        saved.write_bytes(content)
        with pytest.raises(FileError, match=words):
            open_project(saved)
    for name in ("absent.talweg", "long" * 100):
        with pytest.raises(FileError, match=name):
            open_project(saved.with_name(name))


def test_a_damaged_array_header_is_refused_in_words(linked):
    path, name = linked[1], "runs/0/checkpoints.npy"
    array = members(path)[name]
    for old, new in [(b"}", b" "), (b"'<f4'", b"'<,4'"), (b"'shape'", b"b'hape'"), (b"(", b"[")]:
        rewrite(path, {name: array.replace(old, new, 1)})
        with pytest.raises(FileError, match="damaged"):
            open_project(path)


def test_a_flipped_bit_is_refused_or_harmless(linked):
    project, path, _ = linked
    whole, random, refused = path.read_bytes(), np.random.default_rng(0), 0
    for place in random.integers(len(whole), size=150):
        damaged = bytearray(whole)
        damaged[place] ^= 1 << int(random.integers(8))
        path.write_bytes(damaged)
        try:
            assert_same_run(open_project(path).snapshot, project.snapshot)
        except FileError:
            refused += 1
    assert refused > 75


@pytest.mark.parametrize("failing", [(np.lib.format, "write_array"), (os, "fsync")])
def test_a_failed_save_leaves_the_old_file_and_no_litter(project, saved, failing, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "")

    before = saved.read_bytes()
    monkeypatch.setattr(*failing, full)
    with pytest.raises(FileError, match="disk is full"):
        save_project(replace(project, view={}), saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]
