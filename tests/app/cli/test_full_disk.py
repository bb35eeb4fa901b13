"""A full disk gives one plain message and a status of 1, and leaves nothing behind."""

import gc
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

from talweg.files import open_project
from tests.support.full_disk import files_in, on_linux, room_for

pytestmark = [
    on_linux,
    pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning"),
]
TRAIN = "train pets.csv --hidden 4 --epochs 1"


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    """The folder for temporary files, here and in new processes."""
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", None)
    return folder


def in_a_process(line, **streams):
    command = [sys.executable, "-m", "talweg_app", *line.split()]
    return subprocess.run(command, text=True, **{"stderr": subprocess.PIPE, **streams})


@pytest.mark.parametrize(
    "line",
    [
        "predict a pets.csv --out out.csv",
        "predict a pets.csv --out out.xlsx",
        "report a --out out.html",
        "export a --out out.onnx",
        "export a --to numpy --out out.py",
        "export a --to torch --out out.py",
        "export a --out out.talweg",
        f"{TRAIN} --out out.talweg",
    ],
)
def test_a_file_is_refused_wherever_the_room_runs_out(talweg, tmp_path, temporary, line):
    talweg(f"{TRAIN} --out a")
    assert talweg(line).status == 0
    size, before = Path(line.split()[-1]).stat().st_size, files_in(tmp_path)
    for room in (0, 100, size // 2, size * 9 // 10):
        tempfile.tempdir = None  # with no room at all, Python finds no temporary folder
        with room_for(room):
            status, _, said = talweg(line)
            gc.collect()
        assert status == 1 and said.count("Cannot") == 1
        assert said.splitlines()[-1].startswith("talweg: Cannot write out.")
        assert files_in(tmp_path) == before and not any(temporary.iterdir())


def test_a_workbook_names_the_temporary_folder_when_that_is_what_is_full(talweg, temporary):
    talweg("train digits --hidden 4 --epochs 1 --out a")
    talweg("predict a digits --out whole.xlsx")
    with room_for(2 * Path("whole.xlsx").stat().st_size):  # too little for its sheet, uncompressed
        status, _, said = talweg("predict a digits --out out.xlsx")
    assert status == 1 and "temporary files is full" in said
    assert not Path("out.xlsx").exists() and not any(temporary.iterdir())


def test_a_published_set_that_cannot_be_kept_leaves_no_part(talweg, tmp_path, real_data):
    before = files_in(tmp_path)
    with room_for(1000):
        status, _, said = talweg(f"train usps --data-folder {real_data} --out a")
    assert status == 1 and said.startswith("talweg: Cannot keep") and said.count("\n") == 1
    assert files_in(tmp_path) == before


def test_a_search_that_cannot_hand_its_data_to_its_processes_says_so(
    talweg, temporary, monkeypatch
):
    np.savetxt("large.csv", np.random.default_rng(0).normal(size=(12_000, 40)), "%.3f", ",")
    monkeypatch.setenv("JOBLIB_TEMP_FOLDER", str(temporary))
    with room_for(500_000):
        done = in_a_process("search large.csv --out a --trials 2 --jobs 2")
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert "temporary files is full" in done.stderr and not any(temporary.iterdir())


def test_a_project_is_saved_although_there_is_no_place_for_its_lock(talweg, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("pets.csv").resolve()))
    monkeypatch.setattr(tempfile, "tempdir", str(Path("pets.csv").resolve()))
    assert talweg(f"{TRAIN} --out a").status == 0


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize("line", ["--help", "inspect pets.csv --json", "predict a pets.csv"])
def test_full_standard_output_is_reported(talweg, line, unbuffered):
    talweg(f"{TRAIN} --out a")
    with Path("/dev/full").open("w") as full:
        done = in_a_process(line, stdout=full, env=os.environ | {"PYTHONUNBUFFERED": unbuffered})
    assert done.returncode == 1 and "Error" not in done.stderr
    assert done.stderr.endswith(
        "talweg: Cannot write to standard output: the disk is full. Free some space, or choose "
        "another place.\n"
    )


@pytest.mark.usefixtures("talweg")
@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_search_is_saved_although_its_log_is_on_a_full_disk(unbuffered):
    line = "search pets.csv --out a --trials 1 --jobs 1"
    with Path("/dev/full").open("w") as full:
        environment = os.environ | {"PYTHONUNBUFFERED": unbuffered}
        assert in_a_process(line, stdout=full, stderr=full, env=environment).returncode == 1
    assert open_project(Path("a")).snapshot.finished
