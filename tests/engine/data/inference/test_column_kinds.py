import numpy as np
import pandas as pd
import pytest

from talweg.data import DataSettings, table_from, task_of
from talweg.data.encoding.conversion import days_of
from talweg.errors import DataError

NOISE = np.random.default_rng(0).normal(size=60)


@pytest.mark.parametrize(
    ("name", "values", "kind", "reason"),
    [
        ("n", range(1, 61), "number", "row number"),
        ("n", np.argsort(NOISE), "number", "row number"),
        ("year", range(1960, 2020), "number", ""),
        ("CustomerID", range(500, 1100, 10), "number", "id"),
        ("humid", range(500, 1100, 10), "number", ""),
        ("x", [14.62] * 60, "number", "constant"),
        ("x", [1, None] * 30, "number", ""),
        ("x", [None] * 60, "category", "empty"),
        ("x", [f"remark {n} of many" for n in range(60)], "text", ""),
        ("x", ["31 Jan 2024", "2024-02-01"] * 30, "date", "date"),
        ("order date", [45322, 45400] * 30, "number", "date"),
        ("x", [*NOISE[1:], "oops"], "number", ""),
        ("x", ["0", "1", "2", "3+"] * 15, "category", ""),
        ("x", [True, False] * 30, "category", ""),
        ("x", pd.Categorical([1, 2] * 30), "category", ""),
        ("x", pd.date_range("2024-01-01", periods=60), "date", "date"),
    ],
)
def test_kinds_and_what_is_left_out(name, values, kind, reason):
    column = table_from({name: values}).columns[0]
    assert (column.kind, column.unused_reason) == (kind, reason)


@pytest.mark.parametrize(
    ("values", "task"),
    [
        ([0, 1, 2] * 20, "classify"),
        ([-0.5, 0.5] * 30, "classify"),
        (list(range(26)) * 5, "classify"),
        (["a", "b"] * 30, "classify"),
        (NOISE, "regress"),
        (np.round(NOISE * 10 + 40), "regress"),
        ([120, 250, 310, 480, 520], "regress"),
    ],
)
def test_tasks(values, task):
    table = table_from({"y": values})
    assert task_of(table, DataSettings(), "y") == task
    assert task_of(table, DataSettings(tasks=(("Y", "regress"),)), "y") == "regress"


def test_na_is_a_category_or_missing_by_its_company(read, cells):
    assert cells(read("region,x\nNA,1\nEU,NA\nNA,2\n"))["region"] == ["NA", "EU", "NA"]
    assert cells(read("region,x\nNA,1\nEurope,2\n"))["region"] == ["NA", "Europe"]
    assert cells(read("pet,x\ncat,1\nNA,NA\ndog,2\n"))["pet"] == ["cat", None, "dog"]
    assert cells(read("sick,x\nyes,1\nNA,2\nno,3\n"))["sick"] == ["yes", None, "no"]


def test_letter_case_is_meant_in_short_symbols():
    genes, answers = table_from({"a": ["AA", "Aa", "aa"], "b": ["no", "No", "No"]}).columns
    assert (genes.labels, answers.labels) == (("AA", "Aa", "aa"), ("No",))


@pytest.mark.parametrize(
    "dates",
    [
        ("2024-01-31", "2024-02-01"),
        ("31/01/2024", "01/02/2024"),
        ("1/31/2024", "2/1/24"),
        ("31.01.2024", "2024-02-01T00:00:00Z"),
        ("31.01.2024 00.00.00", "1-2-2024 12.00.00 AM"),
        ("31 Jan 2024", "February 1, 2024"),
    ],
)
def test_date_spellings(dates):
    assert days_of(table_from({"day": dates}).columns[0]).tolist() == [19753, 19754]


def test_an_ambiguous_date_is_refused_only_when_used(read):
    content = "day,x\n01/02/2024,1\n"
    column = read(content).column("day")
    with pytest.raises(DataError, match="day_first"):
        days_of(column)
    assert days_of(read(content, day_first=True).column("day")).tolist() == [19754]


def test_arrays_keep_their_dtype_and_do_not_follow_the_caller():
    images = np.ones((4, 2, 3), np.uint8)
    table = table_from({"X": images, "y": [0, 1, 0, 1]})
    images[:] = 0
    block = table.column("X")
    assert (block.values.dtype, block.image_shape, block.values.sum()) == (np.uint8, (2, 3), 24)
    assert table_from(np.eye(2)).names == ("1", "2")
    with pytest.raises(DataError, match="equal length"):
        table_from({"a": [1], "b": [1, 2]})
