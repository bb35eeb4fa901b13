import io
import json
from pathlib import Path

import pandas as pd
import pytest

from talweg import load
from tests.support.customers import customers

NEW = customers(300, seed=1)


@pytest.fixture
def run(talweg):
    customers().to_csv("old.csv", index=False)
    NEW.assign(note="=1+1", zip="00123").to_csv("new.csv", index=False)
    talweg("train old.csv --out m.talweg --ignore spend --hidden 8 --epochs 30")
    return talweg


def test_predictions_keep_ids_or_any_columns_as_they_were_written(run):
    said = pd.read_csv(io.StringIO(run("predict m.talweg new.csv").out))
    assert said["customer_id"].equals(NEW["customer_id"])
    for _ in range(2):  # it replaces its own output
        assert run("predict m.talweg new.csv --keep all --out out.xlsx").status == 0
    sheet = pd.read_excel("out.xlsx", engine="calamine", dtype={"zip": str})
    assert sheet["probability_yes"].tolist() == pytest.approx(said["probability_yes"].tolist())
    assert (sheet["note"][0], sheet["zip"][0]) == ("=1+1", "00123")
    assert sheet["months"].equals(NEW["months"])
    assert "age" in run("predict m.talweg new.csv --keep age").err


def test_the_command_line_gives_pythons_numbers(run):
    cut = json.loads(run("threshold m.talweg --costs 5 1 --json").out)["threshold"]
    network = load("m.talweg")
    assert network.threshold == cut < 0.5
    found, wanted = json.loads(run("evaluate m.talweg new.csv --json").out), network.evaluate(NEW)
    assert {name: found[name] for name in wanted} == pytest.approx(wanted)
    (row,) = json.loads(run("explain m.talweg new.csv --rows 1 --json").out)["rows"]
    given = row.pop("contributions") | row
    assert given == pytest.approx(network.explain(NEW, rows=1).iloc[0].to_dict())
    assert "told apart" in run("evaluate m.talweg new.csv --beside m.talweg").out


def test_a_report_needs_no_table_and_replaces_nothing_of_anothers(run):
    Path("old.csv").unlink()
    assert run("report m.talweg --out r.html").status == 0
    assert "AUC" in Path("r.html").read_text("utf-8")
    Path("r.html").write_text("mine")
    assert run("report m.talweg --out r.html").status == 1
    assert Path("r.html").read_text() == "mine"
