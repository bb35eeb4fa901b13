import json
from pathlib import Path

import pytest

from talweg import load
from talweg.files import open_project


def test_train_prints_the_diagnosis_and_gives_it_as_json(talweg):
    line = "train moons --hidden 8 --learning-rate 0.000001 --epochs 60"
    (finding,) = json.loads(talweg(f"{line} --out a.talweg --json").out)["diagnosis"]
    assert (list(finding), finding["cause"]) == (["cause", "message", "fix"], "rate_too_small")
    assert f"{finding['message']} Fix: {finding['fix']}." in talweg(f"{line} --out b.talweg").out


def test_fix_trains_a_new_run_and_is_refused_once_nothing_is_wrong(talweg):
    line = "train moons --hidden 6 --activation tanh --learning-rate 0.00001 --epochs 60"
    stalled = json.loads(talweg(f"{line} --out a.talweg --json").out)
    same = load("a.talweg").fixed()
    fixed = json.loads(talweg("train a.talweg --fix --out a.talweg --json").out)
    assert fixed["train"]["loss"] < stalled["train"]["loss"] / 10
    assert fixed["validation"]["loss"] == pytest.approx(same.scores()["validation"]["loss"])
    assert [run.fork for run in open_project(Path("a.talweg")).runs] == [0, 60]
    talweg("train blobs --hidden 6 --out b.talweg")
    assert "offers no fix" in talweg("train b.talweg --fix --out b.talweg").err
    assert "needs a NETWORK" in talweg("train moons --fix --out c.talweg").err
