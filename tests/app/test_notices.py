"""The licenses that go into a built app."""

from importlib import metadata
from pathlib import Path

import numpy
import PySide6
import pytest
import tokenizers

from installer.notices import FOLDER, faults_of, libraries_of, write_notices


@pytest.fixture
def app(tmp_path):
    """A stand-in for a built app, with the notices of the libraries that it holds."""
    sources = [Path(module.__file__) for module in (numpy, PySide6, tokenizers)]
    sources.append(metadata.distribution("PySide6_Essentials").files[0].locate())
    write_notices(libraries_of(map(Path, sources)), tmp_path / "_internal" / FOLDER)
    add(tmp_path, "numpy/core.so")
    return tmp_path


def add(app, name):
    (file := app / "_internal" / name).parent.mkdir(exist_ok=True)
    file.touch()


def test_qts_notice_has_the_lgpl_and_says_where_the_source_is(app):
    text = (app / "_internal" / FOLDER / "PySide6_Essentials.txt").read_text("utf-8")
    assert "GNU LESSER GENERAL PUBLIC LICENSE" in text and "download.qt.io" in text
    assert faults_of(app) == []


def test_a_library_without_a_notice_fails_and_so_does_readline(app):
    add(app, "scipy/linalg.so")
    add(app, "libreadline.so.8")
    assert faults_of(app) == [
        "libreadline.so.8 is under the GPL, and must be left out.",
        "scipy has no notice.",
    ]


def test_a_binary_of_unknown_origin_stops_the_build(tmp_path):
    with pytest.raises(SystemExit, match="libunheardof"):
        write_notices(libraries_of([tmp_path / "libunheardof.so.1"]), tmp_path / "out")
