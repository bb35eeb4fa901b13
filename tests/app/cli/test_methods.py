import json
from pathlib import Path

import numpy as np
import pytest

from talweg.files import open_project


def saved(talweg, options, source="pets.csv"):
    result = talweg(f"train {source} --out a.talweg --json {options}")
    assert result.status == 0, result.err
    return open_project(Path("a.talweg")).snapshot, json.loads(result.out)


@pytest.mark.parametrize(
    "options",
    [
        "--optimizer perceptron",
        "--optimizer variable-rate --rate-growth 1.05 --rate-shrink 0.5",
        "--optimizer gradient-descent --schedule step --step-every 5 --step-factor 0.9",
        "--schedule cosine --batch-size 4 --batch-growth 1.2 --dropout 0.1",
        "--hidden 0 --loss hinge --weight-decay 0.1 --decay-biases --optimizer lbfgs",
        "--output-activation sigmoid --loss squared --initial glorot --balance-classes",
        "--find-learning-rate",
    ],
)
def test_each_method_learns(talweg, options):
    assert saved(talweg, f"{options} --epochs 60")[1]["train"]["accuracy"] > 0.9


def test_each_output_has_its_own_loss_and_weight(talweg):
    options = "--target pet --target price --loss price=absolute --output-weight price=0.25"
    snapshot, report = saved(talweg, options)
    found = [(head.loss.name, head.weight) for head in snapshot.plan.heads]
    assert found == [("cross_entropy", 1), ("absolute", 0.25)]
    assert report["targets"]["price"]["train"]["r2"] > 0.8


def test_weights_are_typed_spread_and_frozen(talweg):
    options = "--hidden 2 --weights 1=0.5,-1;1,2;3,4 --freeze 1 --initial 2=7 --epochs 3"
    snapshot, _ = saved(talweg, options, "xor")
    first, second = snapshot.plan.layers.values()
    assert first.of(snapshot.last.vector).tolist() == [[0.5, -1], [1, 2], [3, 4]]
    assert (second.op.initial, second.op.spread) == ("normal", 7)


def test_a_trained_layer_can_be_frozen(talweg):
    before, _ = saved(talweg, "--hidden 128,64 --epochs 5")
    after, _ = saved(talweg, "--freeze 1 --keep-weights", "a.talweg")
    same = [
        np.array_equal(layer.of(after.last.vector), before.plan.layers[i].of(before.kept.vector))
        for i, layer in after.plan.layers.items()
    ]
    assert same == [True, False, False]
    assert open_project(Path("a.talweg")).runs[-1].fork == before.kept.epoch


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("--optimizer steepest-descent --dropout 0.2", "changes the error at random"),
        ("--freeze 7", "numbered 1, 2, 3"),
        ("--weights 1=1,2", "typed weights must be"),
        ("--weights 1=x", "Weights cannot be x"),
        ("--initial xavier", "Initial weights cannot be xavier"),
        ("--loss size=hinge", "No Output predicts"),
        ("--keep-weights", "needs a NETWORK"),
        ("--step-every 3", "no effect"),
    ],
)
def test_what_makes_no_sense_is_explained(talweg, options, reason):
    result = talweg(f"train pets.csv --out a.talweg {options}")
    assert result.status == 1
    assert reason in result.err
    assert not Path("a.talweg").exists()
