"""Projects that each release wrote with `tests.support.old_projects`, against what it reported."""

import json
import runpy
import shutil

import numpy as np
import pandas as pd
import pytest

import talweg
from talweg.data import TableFile
from talweg.data.inference import assembly, body, rows
from talweg.data.linking import TableChanged, link_table, linked_table
from talweg.files import open_project
from talweg.files.migrations.replay import is_provisional
from tests.support.damage import FIXTURES as FORMAT_1
from tests.support.old_projects import EPOCHS, FILES, command, in_memory, reported

FIXTURES = FORMAT_1.parent
SAVED = sorted(FIXTURES.glob("format_*/sources/*.talweg"))
each_saved = pytest.mark.parametrize("path", SAVED, ids=lambda p: f"{p.parts[-3]}/{p.stem}")
FLOAT32 = {"rel": 1e-4, "abs": 1e-6}


def assert_as_reported(path, original):
    expected = json.loads(original.with_name("expected.json").read_text())[original.stem]
    given = FIXTURES / FILES[path.stem][0] if path.stem in FILES else in_memory()[path.stem][0]
    found = reported(path, given)
    assert found["losses"] == pytest.approx(expected["losses"], **FLOAT32)
    assert found["resumed"] == pytest.approx(expected["resumed"], **FLOAT32)
    if "folders" not in path.stem:  # hidden pictures are now skipped, and test pictures come last
        count = min(30, len(expected["predictions"]))  # version 1 predicted for footnotes too
        assert found["predictions"][:count] == pytest.approx(
            expected["predictions"][:count], **FLOAT32
        )


@each_saved
def test_it_predicts_scores_and_resumes_as_it_did(path, capsys):
    assert_as_reported(path, path)
    assert "could not be read exactly" not in capsys.readouterr().err


@each_saved
def test_saved_again_it_needs_no_migration(path, tmp_path):
    copy = tmp_path / path.name
    assert command("train", path, "--epochs", EPOCHS, "--out", copy)
    source = open_project(copy).design.source
    assert not is_provisional(source) or source.title == "Data from Python"
    assert_as_reported(copy, path)


def test_a_bound_stays_missing_for_version_1_in_an_export_too(tmp_path):
    network = talweg.load(FORMAT_1 / "sources" / "every_column.talweg")
    table = pd.read_csv(FIXTURES / FILES["every_column"][0], dtype=str, keep_default_na=False)
    network.export(tmp_path / "model.py", "numpy")
    exported = runpy.run_path(tmp_path / "model.py")["predict"](table.assign(lead="<0.5"))
    for bounded in (network.predict(table.assign(lead="<0.5")), exported):
        missing = network.predict(table.assign(lead=""))
        np.testing.assert_allclose(bounded["prediction"], missing["prediction"], rtol=1e-6)


def test_version_1_knows_its_table_with_other_line_ends_but_not_with_other_cells(tmp_path):
    for folder in ("format_1", "sources"):
        shutil.copytree(FIXTURES / folder, tmp_path / folder)
    table = tmp_path / "sources" / "bounded_target.csv"
    path = tmp_path / "format_1" / "sources" / "bounded_target.talweg"
    before = talweg.load(path).scores()
    table.write_bytes(table.read_bytes().replace(b"\n", b"\r\n"))
    assert talweg.load(path).scores() == before
    table.write_bytes(table.read_bytes() + b"1,2\r\n")
    with pytest.raises(TableChanged):
        talweg.load(path).scores()


@pytest.mark.parametrize("name", ["every_column", "total_row", "footnotes", "shared_marker"])
def test_a_stored_reading_is_replayed_whatever_the_rules_have_become(name, monkeypatch):
    source, table = link_table(TableFile(path=str(FIXTURES / FILES[name][0])))
    source = TableFile.model_validate_json(source.model_dump_json())
    for module, rule in [
        *((assembly, each) for each in ("are_labels", "holds_dates", "usual_markers")),
        *((assembly, each) for each in ("find_unit", "find_markers")),
        (rows, "_other_rows"),
        (body.Body, "_is_title"),
    ]:
        monkeypatch.setattr(module, rule, None)
    again = linked_table(source, {})
    assert (again.digest, again.readings) == (table.digest, table.readings)
