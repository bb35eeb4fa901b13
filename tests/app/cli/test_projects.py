"""A project keeps its runs, has one model, and gives away no rows."""

import json
import shutil
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import talweg as api
from talweg.errors import FileError
from talweg.files import open_project, save_project
from talweg.training import Run
from talweg_app.cli import safekeeping
from tests.support.damage import FIXTURES
from tests.support.designs import assert_same_run
from tests.support.misleading import customers, plain

TRAIN = "train pets.csv --ignore price --hidden 4 --out a.talweg --epochs"


def project(name="a.talweg"):
    return open_project(Path(name))


def names(name="a.talweg"):
    return [run.name for run in project(name).runs]


def everything_in(name):
    if not zipfile.is_zipfile(name):
        return Path(name).read_bytes()
    with zipfile.ZipFile(name) as archive:
        return b"".join(map(archive.read, archive.namelist()))


def test_training_onto_a_project_keeps_its_runs_and_becomes_the_model(talweg):
    answers = []
    for epochs in (1, 1, 9):
        assert talweg(f"{TRAIN} {epochs}").status == 0
        answers.append(talweg("predict a.talweg pets.csv").out)
    assert (names(), project().chosen) == (["Run 1", "Run 2", "Run 3"], 2)
    renamed = project().with_changed_run(0, name="first")
    save_project(replace(renamed, current=0), Path("a.talweg"))  # as a click in the window does
    assert talweg("predict a.talweg pets.csv").out == answers[2] != answers[0]
    assert talweg("predict a.talweg pets.csv --run First").out == answers[0]
    assert '"first", "Run 2"' in talweg("predict a.talweg pets.csv --run 7").err
    talweg(f"{TRAIN} 1 --overwrite")
    assert names() == ["Run 1"]


def test_a_diverged_run_does_not_replace_the_model(talweg):
    talweg("train sine --out a.talweg --epochs 2")
    result = talweg("train sine --out a.talweg --optimizer gradient-descent --learning-rate 500")
    assert "The model is still Run 1" in result.err


def test_what_another_process_saves_meanwhile_survives(talweg, monkeypatch):
    talweg(f"{TRAIN} 2")
    step = Run.__next__

    def meanwhile(run):
        monkeypatch.setattr(Run, "__next__", step)
        talweg("train a.talweg --out a.talweg --epochs 4")
        talweg(f"{TRAIN} 3")
        return step(run)

    monkeypatch.setattr(Run, "__next__", meanwhile)
    talweg("train a.talweg --out a.talweg --epochs 6")
    assert [run.snapshot.epoch for run in project().runs] == [4, 3, 6]


def test_a_long_run_is_saved_along_the_way_and_is_none_the_worse(talweg, monkeypatch):
    talweg(f"{TRAIN} 6 --batch-size 20".replace("a.talweg", "whole.talweg"))
    monkeypatch.setattr(safekeeping, "SAVE_EVERY", 0)
    step, saved = Run.__next__, set()

    def watched(run):
        if Path("a.talweg").exists():
            saved.add(project().snapshot.epoch)
        return step(run)

    monkeypatch.setattr(Run, "__next__", watched)
    talweg(f"{TRAIN} 6 --batch-size 20")
    assert (saved, names()) == (set(range(7)), ["Run 1"])
    assert_same_run(project().snapshot, project("whole.talweg").snapshot)


def test_running_out_of_memory_keeps_the_run(talweg, monkeypatch):
    step = Run.__next__
    monkeypatch.setattr(
        Run, "__next__", lambda run: np.empty(1 << 58) if run.epoch == 3 else step(run)
    )
    result = talweg(f"{TRAIN} 9")
    assert (result.status, project().snapshot.epoch) == (1, 3)
    assert "not enough memory" in result.err


@pytest.mark.parametrize(
    "line",
    [
        "predict a.talweg pets.csv --out out.csv",
        "export a.talweg --to numpy --out out.py",
        "export a.talweg --to torch --out out.py",
        "export a.talweg --to onnx --out out.onnx",
        "export a.talweg --to talweg --out out.talweg",
    ],
)
def test_an_output_replaces_only_its_own_kind(talweg, line):
    talweg(f"{TRAIN} 1")
    out = Path(line.split()[-1])
    assert talweg(line).status == talweg(line).status == 0
    own = out.read_bytes()
    others = {
        ".csv": own + b"checked by Ann,,\n",
        ".py": own.replace(b"import", b"import ", 1),
        ".onnx": b"mine",
    }
    out.write_bytes(other := others.get(out.suffix, Path("a.talweg").read_bytes()))
    assert (talweg(line).status, out.read_bytes()) == (1, other)
    assert talweg(f"{line} --overwrite").status == 0
    assert out.read_bytes() != other


def test_save_replaces_only_a_network(talweg):
    network = api.train("pets.csv", epochs=1)
    network.save("a.talweg")
    network.save("a.talweg")
    Path("notes").write_text("mine")
    with pytest.raises(FileError, match="overwrite=True"):
        network.save("notes")
    network.save("notes", overwrite=True)
    assert names("notes") == names() == ["Run 1"]


def test_save_joins_the_runs_of_a_project_that_it_did_not_write(talweg):
    talweg(f"{TRAIN} 2")
    loaded = api.load("a.talweg")
    talweg(f"{TRAIN} 3")
    loaded.save("a.talweg")
    assert (len(names()), project().chosen) == (2, 0)
    api.train("pets.csv", epochs=4).save("a.talweg")
    assert [run.snapshot.epoch for run in project().runs] == [2, 3, 4]


def test_a_table_is_the_same_when_its_cells_are(talweg):
    talweg(f"{TRAIN} 2")
    frame = pd.read_csv("pets.csv")
    frame.to_csv(
        "pets.csv", sep=";", decimal=",", index=False, lineterminator="\r\n", encoding="utf-16"
    )
    assert talweg("train a.talweg --out a.talweg --epochs 4").status == 0
    talweg(f"{TRAIN} 1")
    first, second = (run.snapshot for run in project().runs)
    assert (first.epoch, first.design.data_key) == (4, second.design.data_key)
    frame.assign(size=frame["size"] + 1).to_csv("pets.csv", index=False)
    assert "has changed" in talweg("train a.talweg --out a.talweg").err


def test_a_table_of_format_1_may_change_its_line_ends(talweg):
    shutil.copy(FIXTURES / "linked_table.talweg", "old.talweg")
    Path("table.csv").write_bytes((FIXTURES / "table.csv").read_bytes().replace(b"\n", b"\r\n"))
    assert talweg("train old.talweg --out old.talweg --epochs 9").status == 0
    assert len(names("old.talweg")) == len(names(FIXTURES / "linked_table.talweg"))


def test_scores_are_there_without_the_table(talweg):
    reported = json.loads(talweg(f"{TRAIN} 2 --json").out)
    talweg("export a.talweg --to talweg --out alone.talweg")
    Path("pets.csv").unlink()
    assert api.load("a.talweg").scores()["test"] == reported["test"]
    assert api.load("alone.talweg").scores()["test"] == reported["test"]


def test_the_same_design_trains_on_other_rows(talweg):
    talweg(f"{TRAIN} 2")
    frame = pd.read_csv("pets.csv")
    frame[frame.columns[::-1]][:60].assign(extra=np.arange(60) % 7).to_csv("next.csv", index=False)
    report = json.loads(talweg("train a.talweg --data next.csv --out a.talweg --json").out)
    assert (list(report["targets"]), sorted(report["inputs"])) == (["pet"], ["color", "size"])
    assert [run.snapshot.train_rows for run in project().runs] == [56, 42]
    frame.drop(columns="size").to_csv("next.csv", index=False)
    assert 'lacks "size"' in talweg("train a.talweg --data next.csv --out a.talweg").err


@pytest.mark.parametrize(
    "change",
    [
        "--seed 1",
        "--test 0.4",
        "--validation 0.05",
        "--split in-order",
        "--learning-rows 90",
        "--data more.csv",
        "--data edited.csv",
        "--data more.csv --ignore e",
    ],
)
def test_weights_are_never_scored_on_rows_that_they_saw(talweg, change):
    more = plain(np.random.default_rng(0), 400)
    more[:300].to_csv("rows.csv", index=False)
    more.sample(frac=1, random_state=0).to_csv("more.csv", index=False, sep=";")
    more[::-1].round({"a": 1, "c": 2}).to_csv("edited.csv", index=False)
    talweg("train rows.csv --out a.talweg --epochs 1")
    for again in (
        change,
        "--data rows.csv --test 0.1 --split random".replace(
            "--test 0.1 ", "" if "learning" in change else "--test 0.1 "
        ),
    ):
        assert talweg(f"train a.talweg --out a.talweg --keep-weights {again}").status == 0
    trained, validated = set(), set()
    for run in project().runs:
        source, parts = run.snapshot.design.source, run.snapshot.split.parts
        y = pd.read_csv(source.path, sep=None, engine="python")["y"].round(9)
        assert not set(y[parts > 0]) & trained
        assert not set(y[parts == 2]) & validated
        trained, validated = trained | set(y[parts == 0]), validated | set(y[parts == 1])
    assert (project().runs[1].snapshot.split.parts == 2).any()


def test_no_id_or_unused_column_reaches_a_file(talweg):
    random = np.random.default_rng(0)
    frame = customers(random)[0].assign(
        ssn=random.integers(10**8, 10**9, 2000),
        remark="private" + pd.Series(range(2000)).mod(3).astype(str),
    )
    frame.to_csv("people.csv", index=False)
    network = api.train(frame, target="y", ignore="remark", epochs=2)
    network.save("plain.talweg")
    network.save("rows.talweg", data=True)
    talweg("train people.csv --target y --ignore remark --epochs 2 --embed --out embedded.talweg")
    for to, name in (("numpy", "n.py"), ("onnx", "n.onnx"), ("talweg", "n.talweg")):
        network.export(name, to)
    secrets = (
        b"example.org",
        b"private",
        str(frame["ssn"].max()).encode(),
        np.float64(frame["ssn"][0]).tobytes(),
    )
    for name in ("plain.talweg", "rows.talweg", "embedded.talweg", "n.py", "n.onnx", "n.talweg"):
        assert not any(secret in everything_in(name) for secret in secrets), name
    cell = frame["a"][:1].to_numpy().tobytes()
    assert cell in everything_in("rows.talweg") and cell not in everything_in("plain.talweg")

    Path("people.csv").unlink()
    for name in ("rows.talweg", "embedded.talweg"):
        talweg(f"train {name} --out {name} --epochs 3")
        report = json.loads(talweg(f"train {name} --out {name} --seed 1 --json").out)
        assert [run.snapshot.epoch for run in project(name).runs] == [3, 3]
        assert report["split"] == {"kind": "group", "column": "customer"}
    assert "data=True" in talweg("train plain.talweg --out plain.talweg").err


def test_a_project_is_small_and_a_model_alone_is_its_weights(talweg, real_data):
    for seed in range(3):
        talweg(
            f"train {real_data}/benchmark/ames.csv.gz --out a.talweg --seed {seed} --hidden 128,64"
        )
    assert Path("a.talweg").stat().st_size < 10e6
    talweg(f"train {real_data}/benchmark/ames.csv.gz --out a.talweg --epochs 4 --overwrite")
    # Three checkpoints, and three arrays to resume from, beside those for rewinding.
    assert Path("a.talweg").stat().st_size < 6.1 * project().model().weights.nbytes + 3.2e6
    talweg("export a.talweg --to talweg --out alone.talweg")
    assert Path("alone.talweg").stat().st_size < 1.1 * project().model().weights.nbytes
    rows = f"{real_data}/benchmark/ames.csv.gz"
    assert talweg(f"predict alone.talweg {rows}").out == talweg(f"predict a.talweg {rows}").out
    assert talweg("train alone.talweg --out more.talweg --epochs 1").status == 0
