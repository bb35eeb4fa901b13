import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from talweg.data import load
from talweg.files import open_project
from tests.support.mirror import cached


def trained(talweg, line):
    """The rows that the saved design trains on, and the report."""
    result = talweg(f"train {line} --out a.talweg --json --hidden 8")
    assert result.status == 0, result.err
    design = open_project(Path("a.talweg")).design
    return design.data_key.prepare(load(design.source)), json.loads(result.out)


def sizes(dataset):
    return len(dataset.train), len(dataset.validation), len(dataset.test)


@pytest.fixture
def images(talweg):
    """Dark and bright pictures: 60 to learn from, and 20 test rows of their own."""
    y = np.arange(80) % 2
    x = np.random.default_rng(0).integers(0, 128, (80, 8, 8)) + 128 * y[:, None, None]
    x = x.astype(np.uint8)
    np.savez("images.npz", X=x[:60], y=y[:60], X_test=x[60:], y_test=y[60:])
    return "images.npz --epochs 1"


def test_one_class_is_told_from_the_rest(talweg):
    trained(talweg, "penguins --target species --one-class Gentoo --epochs 60")
    header, *rows = talweg("predict a.talweg penguins").out.splitlines()
    assert header == "prediction,probability_not Gentoo,probability_Gentoo"
    assert sum(row.startswith("Gentoo") for row in rows) == pytest.approx(124, abs=5)


def test_learning_rows_leave_all_the_others_to_test(talweg):
    dataset, _ = trained(talweg, "pets.csv --learning-rows 30 --validation 0.2 --epochs 1")
    assert sizes(dataset) == (24, 6, 50)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", (60, 0, 20)),
        ("--pool", (68, 0, 12)),
        ("--test 0.5", (40, 0, 40)),
        ("--learning-rows 30", (30, 0, 20)),
        ("--learning-rows 30 --pool", (30, 0, 50)),
    ],
)
def test_a_set_keeps_its_own_test_rows_unless_pooled(talweg, images, options, expected):
    assert sizes(trained(talweg, f"{images} --validation 0 {options}")[0]) == expected


def test_pixels_are_standardized_or_run_from_0_to_1(talweg, images):
    standard, unit = (
        trained(talweg, f"{images} {option}")[0].train.inputs[:, 1:]
        for option in ("", "--pixels unit")
    )
    assert (standard.mean(), standard.std()) == pytest.approx((0, 1), abs=1e-4)
    assert (unit.min(), unit.max()) == pytest.approx((0, 1), abs=1e-6)


def test_a_set_is_taken_from_a_folder_once(talweg, real_data):
    shutil.copytree(real_data / "usps", "mine", copy_function=shutil.copy)
    line = "usps-features --one-class 1 --pool --learning-rows 500 --validation 0 --epochs 150"
    dataset, report = trained(talweg, f"{line} --data-folder mine")
    assert sizes(dataset) == (500, 0, 8798)
    assert report["test"]["accuracy"] > 0.95  # always answering "not 1" gives 0.86
    assert cached() == ["zip.test.gz", "zip.train.gz"]
    assert talweg("inspect usps-features").status == 0


def test_the_mnist_example_opens_with_its_data_from_a_folder(talweg, real_data):
    shutil.copytree(real_data / "mnist", "mine/mnist", copy_function=shutil.copy)
    options = "--data-folder mine --learning-rows 1200 --epochs 3 --out a.talweg --json"
    result = talweg(f"train example:mnist {options}")
    assert result.status == 0, result.err
    assert json.loads(result.out)["test"]["accuracy"] > 0.7


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("pets.csv --one-class horse", "horse"),
        ("pets.csv --learning-rows 30 --test 0.2", "no effect"),
        ("pets.csv --data-folder .", "is for sets such as MNIST"),
        ("usps --data-folder .", "zip.train"),
        ("mnist", "train-images-idx3-ubyte.gz"),
        ("example:mnist", "Add --download, or --data-folder"),
        ("example:mnist --one-class 1", "is for a new network"),
        ("example:nothing", "mnist"),
    ],
)
def test_what_cannot_be_done_is_explained(talweg, line, reason):
    result = talweg(f"train {line} --out a.talweg")
    assert result.status == 1
    assert reason in result.err
    assert not Path("a.talweg").exists()


@pytest.mark.parametrize("options", ["", "--split random --ignore z", "--target z --time year"])
def test_inspect_shows_every_decision_that_train_takes(talweg, options):
    random, (chick, age) = np.random.default_rng(0), np.divmod(np.arange(400), 10)
    y = np.exp(random.normal(size=40)[chick] + random.normal(0, 0.3, 400))
    frame = pd.DataFrame({"Chick": chick + 1, "year": 2000 + age, "copy": 2 * y})
    frame = frame.assign(z=y * np.exp(3 * random.normal(size=400)), w=y + random.normal(size=400))
    frame.assign(w=frame["w"].mask(frame.index == 5, 1e7), y=y).to_csv("t.csv", index=False)
    shown = json.loads(talweg(f"inspect t.csv --json {options}").out)
    trained = talweg(f"train t.csv --out t.talweg --epochs 1 --json {options}")
    said = trained.err.partition("Beyond plain training")[0].splitlines()
    assert len(shown["notes"]) > 2 and said == shown["notes"]
    found = json.loads(trained.out)
    used = [c["name"] for c in shown["columns"] if c["used"] and c["name"] not in shown["targets"]]
    assert (shown["split"], used) == (found["split"], found["inputs"])
