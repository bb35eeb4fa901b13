"""A row gets one answer: alone or beside others, from a file or a frame, here or in an export."""

import csv
import io
import runpy
import threading

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from threadpoolctl import threadpool_info, threadpool_limits

import talweg
from talweg.compute.parallel import OneBlasThread
from talweg.data import TableFile, load_for, table_from
from talweg.errors import DataError
from tests.support.exports import session_of
from tests.support.saved import reopened

ROWS = np.arange(90)
TRAINING = {
    "plain": [f"{n * 0.37:.2f}" for n in ROWS],
    "whole": [str(1000 + n * 71 % 5000) for n in ROWS],
    "comma": [f"{n * 13.7 % 900:.1f}".replace(".", ",") for n in ROWS],
    "share": [f"{n * 7 % 90}%" for n in ROWS],
    "money": [["${}", "({})", "-${}", "USD {}"][n % 4].format(n * 11 % 97) for n in ROWS],
    "mass": [f"{n * 3 % 50} kg" for n in ROWS],
    "marked": ["-999" if n % 9 == 0 else str(n * 5 % 41) for n in ROWS],
    "tail": [f"{np.exp(n * 17 % 90 / 6):.4f}" for n in ROWS],
    "day": [f"{n % 28 + 1:02}/{n * 5 % 12 + 1:02}/2024" for n in ROWS],
    "iso": [f"2024-{n * 7 % 12 + 1:02}-{n % 28 + 1:02}" for n in ROWS],
    "city": [["New York", "new  york ", "Bern", "NA", "7"][n % 5] for n in ROWS],
    "y": [f"{np.sin(n) + 2:.3f}" for n in ROWS],
}
DIGITS = st.sampled_from(
    ["51", "0.51", "0,5", "1,234", "1.234", "1.234,5", "1,234.5", "-999", "2e1"]
)
DRESS = st.sampled_from(["{}", "{}%", "({})", "-${}", "USD {}", "{} kg", "{} lb", " {} ", "€{}"])
NUMBERS = st.builds(str.format, DRESS, DIGITS) | st.sampled_from(["", "n/a", "oops"])
DATES = st.builds(
    str.format,
    st.sampled_from(["{}/{}/2024", "2024-{:02}-{:02}", "{}.{}.24 18:30", "{} Feb 2024", ""]),
    st.integers(1, 14),
    st.integers(1, 14),
)
WORDS = st.sampled_from(
    [" New York ", "NEW YORK", "Bern", "na", "NA", "7.0", "07", "?", "", "Oslo"]
)
CELLS = {"day": DATES, "iso": DATES, "city": WORDS}
INPUTS = list(TRAINING)[:-1]


def as_file(columns, separator):
    out = io.StringIO()
    csv.writer(out, delimiter=separator).writerows([columns, *zip(*columns.values(), strict=True)])
    return out.getvalue().encode()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("one answer")
    (folder / "train.csv").write_bytes(as_file(TRAINING, ","))
    network = talweg.train(folder / "train.csv", include=["day", "iso"], split="random", epochs=3)
    network.save(folder / "net.talweg")
    network.export(folder / "net.py", "numpy")
    network.export(folder / "net.onnx", "onnx")
    return folder


@pytest.fixture(scope="module")
def encoder(folder):
    return reopened(talweg.load(folder / "net.talweg")).model.encoder


@pytest.fixture(scope="module")
def exported(folder):
    return runpy.run_path(str(folder / "net.py"))


def rows_with(name, cells):
    return {other: TRAINING[other][1 : 1 + len(cells)] for other in INPUTS} | {name: cells}


@pytest.mark.parametrize("name", INPUTS)
@given(data=st.data())
def test_no_row_depends_on_another_and_the_export_agrees(name, encoder, exported, data):
    cells = data.draw(st.lists(CELLS.get(name, NUMBERS), min_size=2, max_size=4))
    rows, alone = rows_with(name, cells), []
    for index in range(len(cells)):
        row = {column: values[index : index + 1] for column, values in rows.items()}
        try:
            alone.append(encoder.encode(table_from(row, encoder)).inputs[0, 1:])
        except DataError:
            with pytest.raises(ValueError, match="could"):
                exported["features"](row)
            with pytest.raises(DataError, match="could"):
                encoder.encode(table_from(rows, encoder))
            return
    content = as_file(rows, data.draw(st.sampled_from(",;\t")))
    for table in (
        table_from(rows, encoder),
        load_for(encoder, TableFile(path="new"), content=content),
    ):
        np.testing.assert_allclose(encoder.encode(table).inputs[:, 1:], alone, rtol=1e-12)
    np.testing.assert_allclose(exported["features"](rows), alone, rtol=1e-12)


@pytest.mark.parametrize(
    ("name", "cells", "values"),
    [
        ("day", ["02/10/2024", "01/13/2024"], [19998, 19735]),
        ("share", ["51%", "51", "0.51", "250%"], [0.51, 0.51, 0.51, 2.5]),
        ("money", ["(51)", "-$51", "USD 51", "51"], [-51, -51, 51, 51]),
        ("whole", ["1,234", "1.234", "12,5"], [1234, 1234, 12.5]),
        ("comma", ["1,234", "1.5"], [1.234, 1.5]),
    ],
)
def test_cells_mean_what_they_meant_in_training(encoder, name, cells, values):
    inputs = encoder.encode(table_from(rows_with(name, cells), encoder)).inputs[:, 1:]
    code = next(code for code in encoder.inputs if code.column == name)
    assert code.from_input(inputs[:, encoder.feature_names.index(name)]) == pytest.approx(values)


def test_the_export_answers_for_the_training_table_itself(folder, exported):
    wanted = talweg.load(folder / "net.talweg").predict(folder / "train.csv")["prediction"]
    np.testing.assert_allclose(exported["predict"](TRAINING)["prediction"], wanted, atol=1e-9)


def test_onnx_knows_the_spellings_of_training_and_reports_others(folder):
    cities = ["New York", " New York ", "new  york ", "   new  york ", "Oslo", ""]
    numbers = {name: [3, 51, -999, np.nan, 2e5, 0.5] for name in INPUTS if name not in CELLS}
    days = pd.to_datetime(["2024-03-01"] * 6)
    wanted = talweg.load(folder / "net.talweg").predict(
        numbers | {"day": days, "iso": days, "city": cities}
    )
    feed = numbers | {"day": [19783] * 6, "iso": [19783] * 6}
    feed = {name: np.array(values, np.float32)[:, None] for name, values in feed.items()}
    found, unseen = session_of(folder / "net.onnx").run(
        None, feed | {"city": np.array(cities, object)[:, None]}
    )
    np.testing.assert_allclose(found, wanted["prediction"], rtol=1e-6)
    assert unseen[:, 0].tolist() == [False, False, False, False, True, False]


def test_strings_in_memory_stay_strings():
    x = np.linspace(-1, 1, 60)
    for labels in (["1", "2"], ["?", "N/A"], ["False", "True"], [1, 2], [False, True]):
        y = [labels[int(value > 0)] for value in x]
        for network in (talweg.train({"x": x, "y": y}), talweg.train(x[:, None], y)):
            found = network.predict(np.array([[-1.0], [1.0]]))["prediction"].tolist()
            assert (found, type(found[0])) == (labels, type(labels[0]))


def test_blas_stays_on_one_thread_until_the_last_context_ends(monkeypatch):
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if "numpy" in pool["filepath"]}

    monkeypatch.setattr(OneBlasThread, "_open", 0)  # a window of another test holds one for good
    entered, may_leave = threading.Event(), threading.Event()

    def other():
        with OneBlasThread():
            entered.set()
            may_leave.wait()

    with threadpool_limits(2, "blas"):
        before, thread = threads(), threading.Thread(target=other)
        thread.start()
        entered.wait()
        with OneBlasThread():
            may_leave.set()
            thread.join()
            assert threads() <= {1}
        assert threads() == before
