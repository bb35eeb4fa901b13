import csv

import numpy as np
import pytest

from talweg.files.spreadsheet import save_table


def written(columns, tmp_path):
    save_table(columns, tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "  =A1", "\t=A1", "\r=A1"])
def test_no_cell_or_header_can_become_a_formula(text, tmp_path):
    assert written({text: np.array([text], object)}, tmp_path) == [[f"'{text}"], [f"'{text}"]]


def test_other_text_and_signed_numbers_stay_as_spelled(tmp_path):
    texts = ["-1", "+1", "-0.5", "-", "<=50K", 'a "b", c', "猫", "a\r=b", "a\n=b"]
    assert written({"x": np.array(texts, object)}, tmp_path)[1:] == [[text] for text in texts]


def test_numbers_keep_twelve_digits_and_a_gap_stays_a_row(tmp_path):
    rows = written({"x": np.array([-1 / 3, np.nan, 2e20])}, tmp_path)
    assert rows[1:] == [["-0.333333333333"], [""], ["2e+20"]]
