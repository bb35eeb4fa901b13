"""Stata's value labels name categories, or else only remark on a few values of a number."""

import io

import pandas as pd
import pytest

import talweg
from talweg.data import TableFile, load


def stata(columns, labels, version=118, **options):
    frame = pd.DataFrame(columns)
    frame.to_stata(
        file := io.BytesIO(), write_index=False, value_labels=labels, version=version, **options
    )
    return file.getvalue()


@pytest.mark.parametrize("version", [114, 118])
@pytest.mark.parametrize("times", [1, 1_000])
@pytest.mark.parametrize(
    ("values", "labels"),
    [
        ([*range(60, 88), 99, 99], {99: "refused"}),
        ([1, 2, 3, 4, 5] * 6, {1: "poor", 5: "great"}),
        ([1, 2, 3] * 10, {1: "low", 3: "high"}),
        ([0] * 27 + [5, 12, 40], {0: "none"}),
    ],
)
def test_a_partly_labeled_number_stays_a_number(read, cells, values, labels, times, version):
    table = read(stata({"x": values * times}, {"x": labels}, version))
    assert cells(table)["x"] == values * times
    assert all(f'"{value} = {label}"' in table.notes[0] for value, label in labels.items())


def test_a_labeled_value_can_be_listed_as_missing(read):
    content = stata({"x": [*range(60, 88), 99, 99]}, {"x": {99: "refused"}})
    assert read(content, missing=("99",)).column("x").missing == 2


@pytest.mark.parametrize(
    ("values", "labels", "meant"),
    [
        ([1, 2, None], {1: "male", 2: "female"}, ["male", "female", None]),
        ([1, 2, 3], {1: "yes", 2: "no", 3: "no"}, ["yes", "no", "no"]),
        ([1, 2], {1: "10", 2: "25"}, ["10", "25"]),
        ([1, 2] * 60 + [7], {1: "yes", 2: "no"}, ["yes", "no"] * 60 + ["7"]),
    ],
)
def test_labels_of_nearly_every_row_are_categories(read, cells, values, labels, meant):
    columns = {"remark": ["long text"] * len(values), "x": values}
    content = stata(columns, {"x": labels}, convert_strl=["remark"])
    table = read(content)
    assert cells(table) == columns | {"x": meant}
    again = load(TableFile(path="table.csv", reading=table.readings[0]), content=content)
    assert again.digest == table.digest


def test_each_row_predicts_as_it_was_trained(tmp_path):
    labels = {"scale": {1: "poor", 5: "great"}, "size": {1: "10", 2: "25"}, "y": {0: "none"}}
    frame = pd.DataFrame({"scale": [1, 2, 3, 4, 5] * 12, "size": [1, 2] * 30, "y": [0, 1, 2] * 20})
    (path := tmp_path / "survey.dta").write_bytes(stata(frame, labels))
    network = talweg.train(path, epochs=2)
    expected = network.predict(frame.replace({"size": labels["size"]}))
    for rows in (range(60), [0, 4, 5, 9], [0]):  # in the few, every value has a label
        path.write_bytes(stata(frame.iloc[list(rows)], labels))
        found = network.predict(path).filter(like="probability")
        assert found.to_numpy() == pytest.approx(expected[found.columns].to_numpy()[list(rows)])
