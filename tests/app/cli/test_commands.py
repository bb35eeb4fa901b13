import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest

from talweg.files import open_project
from tests.support.designs import assert_same_run, trained

TRAIN = "train pets.csv --hidden 6 --learning-rate 0.03"


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def pets():
    return rows_of(Path("pets.csv").read_text(encoding="utf-8-sig"))


def snapshot_in(name):
    return open_project(Path(name)).snapshot


def test_inspect_describes_each_column(talweg):
    report = json.loads(talweg("inspect pets.csv --json").out)
    columns = {column.pop("name"): column for column in report["columns"]}
    assert (report["rows"], list(columns)) == (80, list(pets()[0]))
    assert columns["color"] == {"kind": "category", "used": True, "missing": 26, "mean": None}
    assert columns["size"]["mean"] == pytest.approx(np.mean([float(r["size"]) for r in pets()]))
    assert not columns["id"]["used"]
    assert "target: classify" in talweg("inspect pets.csv").out


def test_utf8_without_a_byte_order_mark_keeps_its_spelling(talweg):
    talweg(f"{TRAIN} --out a.talweg --epochs 1")
    assert "probability_猫" in talweg("predict a.talweg pets.csv").out


def test_training_classes_reports_what_predict_then_gives(talweg):
    status, out, _ = talweg(f"{TRAIN} --out a.talweg --epochs 30 --validation 0 --test 0 --json")
    report = json.loads(out)
    assert (status, report["task"], report["epochs"], report["best_epoch"]) == (
        0,
        "classify",
        30,
        30,
    )
    assert report["validation"] is report["test"] is None
    rows = rows_of(talweg("predict a.talweg pets.csv").out)
    assert set(rows[0]) == {"prediction", "probability_猫", "probability_big dog", "id"}
    pairs = list(zip(rows, [pet["pet"] for pet in pets()], strict=True))
    accuracy = np.mean([row["prediction"] == pet for row, pet in pairs])
    loss = -np.mean(np.log([float(row[f"probability_{pet}"]) for row, pet in pairs]))
    found = report["train"]["loss"], report["train"]["accuracy"]
    assert found == pytest.approx((loss, accuracy), rel=1e-4)
    assert accuracy > 0.9


def test_a_number_is_predicted_in_its_own_units(talweg):
    out = talweg(f"{TRAIN} --out a.talweg --target price --ignore pet --epochs 60 --json").out
    report = json.loads(out)
    assert report["task"] == "regress"
    assert all({"loss", "rmse", "r2"} <= set(report[p]) for p in ("train", "validation", "test"))
    assert talweg("predict a.talweg pets.csv --out p.csv")[:2] == (0, "")
    predicted = [float(row["prediction"]) for row in rows_of(Path("p.csv").read_text("utf-8-sig"))]
    np.testing.assert_allclose(predicted, [float(pet["price"]) for pet in pets()], rtol=0.06)


def test_predict_matches_columns_by_name_and_needs_no_training_table(talweg):
    assert "Kept the weights" in talweg(f"{TRAIN} --out a.talweg --epochs 2").out
    expected = talweg("predict a.talweg pets.csv --keep none").out
    lines = [f"{pet['price']},x,{pet['color']},{pet['size']}\n" for pet in pets()]
    Path("new.csv").write_text("".join(["price,extra,color,size\n", *lines]))
    Path("pets.csv").unlink()
    assert talweg("predict a.talweg new.csv").out == expected


def test_options_reach_the_engine_and_give_its_numbers(talweg):
    talweg(
        "train iris --out a.talweg --hidden 5,4 --activation leaky-relu --optimizer "
        "gradient-descent --learning-rate 0.01 --batch-size 7 --epochs 4 --weight-decay 0.2 "
        "--validation 0.2 --test 0.1 --no-early-stopping --seed 3"
    )
    snapshot = snapshot_in("a.talweg")
    assert snapshot.settings.model_dump(exclude_defaults=True) == {
        "optimizer": "gradient_descent",
        "learning_rate": 0.01,
        "batch_size": 7,
        "epochs": 4,
        "weight_decay": 0.2,
        "early_stopping": False,
        "seed": 3,
    }
    assert [layer.shape for layer in snapshot.plan.layers.values()] == [(5, 5), (6, 4), (5, 3)]
    assert (snapshot.train_rows, snapshot.design.graph[3].op.kind) == (104, "leaky_relu")
    assert_same_run(snapshot, trained(snapshot.design))


def test_epochs_is_the_total_when_resuming(talweg):
    talweg(f"{TRAIN} --out whole.talweg --epochs 9")
    talweg(f"{TRAIN} --out a.talweg --epochs 4")
    assert json.loads(talweg("train a.talweg --out a.talweg --epochs 9 --json").out)["epochs"] == 9
    assert_same_run(snapshot_in("a.talweg"), snapshot_in("whole.talweg"))
    assert "already ended" in talweg("train a.talweg --out a.talweg").err


def test_other_settings_start_a_new_run_and_keep_the_old_one(talweg):
    talweg(f"{TRAIN} --out a.talweg --epochs 2")
    assert "new run" in talweg("train a.talweg --out a.talweg --seed 5").err
    assert [run.snapshot.settings.seed for run in open_project(Path("a.talweg")).runs] == [0, 5]


def test_a_moved_table_can_be_located_or_embedded(talweg):
    talweg(f"{TRAIN} --out a.talweg --epochs 2")
    Path("pets.csv").rename("moved.csv")
    assert "--table" in talweg("train a.talweg --out a.talweg").err
    assert talweg("train a.talweg --out a.talweg --table moved.csv --embed").status == 0
    Path("moved.csv").unlink()
    assert talweg("train a.talweg --out a.talweg --epochs 3").status == 0
    assert snapshot_in("a.talweg").epoch == 3


def test_divergence_is_reported_beside_valid_json(talweg):
    line = "train sine --out a.talweg --optimizer gradient-descent --learning-rate 100 --json"
    _, out, err = talweg(line)
    assert json.loads(out, parse_constant=pytest.fail)["ending"] == "diverged"
    assert "learning rate, 100" in err


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("train absent.csv --out new", "no file or built-in set"),
        ("train pets.csv --out new --target pett", 'Did you mean "pet"'),
        ("train pets.csv --out new --task regress", "holds words"),
        ("train pets.csv --out new --hidden 4,x", "whole numbers"),
        ("train pets.csv --out new --hidden 4,0", "Units cannot be 0"),
        ("train pets.csv --out new --hidden 16000,16000", "the limit is"),
        pytest.param(f"train iris --out new --hidden {'1,' * 1000}1", "2,000 nodes", id="deep"),
        ("train pets.csv --out new --activation swish", "no activation"),
        ("train pets.csv --out new --optimizer newton", "Choose one of"),
        ("train pets.csv --out new --optimizer perceptron --hidden 4", "one layer only"),
        ("train pets.csv --out new --optimizer lbfgs --batch-size 4", "has no effect"),
        ("train pets.csv --out new --loss best", "Loss cannot be best"),
        ("train pets.csv --out new --learning-rate nan", "Learning rate cannot be nan"),
        ("train pets.csv --out new --validation 0.6 --test 0.6", "less than 1"),
        ("train pets.csv --out new --table pets.csv", "--table"),
        ("train iris --out new --missing 0", "--missing"),
        ("train pets.csv --out pets.csv", "would overwrite"),
        ("train pets.csv --out absent/new", "folder does not exist"),
        ("train pets.csv --out a.talweg --epochs -1", "Epoch limit"),
        ("train a.talweg --out new --hidden 3", "for a new network"),
        ("train a.talweg --out new --missing 0", "--missing is for a new network"),
        ("train pets.csv", "--out"),
        ("predict pets.csv pets.csv --out new", "not a Talweg network"),
        ("predict a.talweg iris --out new", "lacks 3 columns"),
        ("predict a.talweg pets.csv --out a.talweg", "would overwrite"),
        ("predict a.talweg pets.csv --out pets.csv", "would overwrite"),
        ("inspect a.talweg", "a.talweg"),
        ("inspect pets.csv --kind size", "COLUMN=KIND"),
    ],
)
def test_a_refusal_is_plain_and_writes_nothing(talweg, line, words):
    if "a.talweg" in line:
        talweg(f"{TRAIN} --out a.talweg --epochs 1")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    status, out, err = talweg(line)
    assert status in (1, 2)
    assert (out, words in err) == ("", True), err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_the_default_reports_its_uncertainty_and_a_second_run_is_compared(talweg):
    first = json.loads(talweg("train pets.csv --out a.talweg --members 3 --epochs 9 --json").out)
    low, high = first["intervals"]["test"]["accuracy"]
    assert first["members"] == 3 and low < first["test"]["accuracy"] <= high
    assert first["cross_validation"]["accuracy"].keys() == {"mean", "spread"}
    second = talweg("train pets.csv --out a.talweg --members 3 --epochs 10")
    assert "cross-validated" in second.out and "95% interval" in second.out
    assert "Run 2" in second.err and "Run 1" in second.err


def test_search_saves_its_winner(talweg):
    found = json.loads(talweg("search pets.csv --out a.talweg --trials 2 --jobs 1 --json").out)
    assert [len(found["trials"]), found["members"]] == [2, 10]
    assert talweg("predict a.talweg pets.csv").status == 0
    assert talweg("search pets.csv --out b.talweg --trials 2 --seconds 3").status == 1


def test_members_count_toward_the_weight_limit(talweg):
    status, _, said = talweg("train pets.csv --out a --hidden 4000,4000 --members 10")
    assert status == 1 and "the limit is 50,000,000. Use at most 3 members" in said
    assert not Path("a").exists()
