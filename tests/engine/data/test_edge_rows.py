"""A real first or last row stays, and a header or a total does not become one."""

import json

import numpy as np
import pandas as pd
import pytest

import talweg
from talweg.data import TableFile, load

BODY = [f"S{i},{7 * i % 23},{5 * i % 17}" for i in range(30)]


@pytest.fixture
def read(tmp_path):
    def read(*lines):
        (path := tmp_path / "table.csv").write_text("\n".join(lines), encoding="utf-8")
        return load(TableFile(path=str(path)))

    return read


def names(table):
    return [column.name for column in table.columns]


@pytest.mark.parametrize(
    "row",
    [
        "S80,ND,ND",
        "Albania,:,:",
        "Source Code,201,147",
        "Note 10,899,120",
        "note it was warm,3,4",
        "#14,3,4",
        "#f5a6a6,3,4",
        "S31,4",
        "S32,K,33",
    ],
)
@pytest.mark.parametrize("times", [1, 4])
def test_an_odd_row_of_data_stays_at_either_end(read, row, times):
    for lines in ([row] * times + BODY, BODY + [row] * times):
        table = read("sample,pb,cd", *lines)
        assert (table.rows, names(table)) == (30 + times, ["sample", "pb", "cd"])


def test_rare_answers_in_the_first_row_are_no_header(read):
    answers = ["Always,Good,Agree", "Often,Fair,Neutral", "Often,Good,Neutral"] * 10
    assert read("q1,q2,q3", "Never,Poor,Disagree", *answers).rows == 31


@pytest.mark.parametrize(
    "header", ["who,5mg,10mg", "who,1st,2nd", "who,1/22/20,1/23/20", "who,08:00,12:00"]
)
def test_values_of_another_kind_are_names(read, header):
    table = read(header, *BODY)
    assert (table.rows, names(table)) == (30, header.split(","))


@pytest.mark.parametrize(
    ("above", "expected"),
    [
        ([",2010,2022"], ["1", "2010", "2022"]),
        (["Area,Men,Men", ",2022,2023"], ["Area", "Men 2022", "Men 2023"]),
        (["who,# of rooms,b"], ["who", "# of rooms", "b"]),
        (["who,a,b", "---,---:,---:"], ["who", "a", "b"]),
    ],
)
def test_header_rows(read, above, expected):
    table = read(*above, *BODY)
    assert (table.rows, names(table)) == (30, expected)


def test_an_instruments_settings_are_no_header(read):
    above = ["Instrument,UV-1800", "Slit,1.0", "Operator,Ann", "Wavelength,Abs"]
    table = read(*above, *(f"{400 + i},0.{7 * i % 23}" for i in range(30)))
    assert (table.rows, names(table)) == (30, ["Wavelength", "Abs"])


@pytest.mark.parametrize("label", ["All regions", "", "Total général"])
def test_exact_sums_are_a_total_under_any_label(read, label):
    sums = [sum(int(row.split(",")[j]) for row in BODY) for j in (1, 2)]
    total = f"{label},{sums[0]},{sums[1]}"
    assert read("a,b,c", *BODY, total).rows == read("a,b,c", total, *BODY).rows == 30
    # One sum is enough only under a label that speaks of a total.
    assert read("a,b,c", *BODY, f"{label},{sums[0]},3").rows == (30 if "Total" in label else 31)


def test_the_separator_that_the_header_fits_wins(read):
    table = read("id,pos,y", *(f"{i},9;{i % 7};1;1,{i * 3 % 11}" for i in range(30)))
    assert names(table) == ["id", "pos", "y"]


@pytest.mark.parametrize(
    ("name", "cell", "seconds"), [("t", "1:13.5", 73.5), ("time (mm:ss)", "56:52", 3412)]
)
def test_minutes_and_seconds(read, name, cell, seconds):
    table = read(f"{name},y", *(f"{cell},{i % 7}" for i in range(20)))
    assert table.columns[0].mean * 3600 == pytest.approx(seconds, rel=1e-4)


@pytest.mark.parametrize(
    "content",
    [
        [["name", "pop"], ["A", "903"], ["B", "836"]],
        [{"page": 1}, [{"name": "A", "pop": 903}, {"name": "B", "pop": 836}]],
    ],
)
def test_json_as_statistics_offices_write_it(read, content):
    table = read(json.dumps(content))
    assert (table.rows, names(table)) == (2, ["name", "pop"])


def test_every_row_to_predict_from_gets_an_answer(tmp_path):
    rows = [f"{('Bern', 'Graz')[i % 2]},{20 + i * 7 % 90},{i % 5},{i * 3 % 50}" for i in range(60)]
    (path := tmp_path / "homes.csv").write_text("\n".join(["city,size,rooms,price", *rows]))
    network = talweg.train(path, target="price", epochs=2)
    body = ["Bern,50,2", "Graz,80,3", "Graz,70,1"]
    named = [f"{name},{row}" for name, row in zip(["A", "B", "Source Lane"], body, strict=True)]
    for lines, count in [
        (["city,size,rooms", *body, "Bern,50"], 4),
        (["Bern,,", *body], 4),
        (["name,city,size,rooms", *named], 3),
    ]:
        path.write_text("\n".join(lines))
        assert len(network.predict(path)) == count, lines


def test_an_instruments_settings_are_no_rows(read):
    settings = "TITLE,sample", "XUNITS,NANOMETERS", "NPOINTS,30", "FIRSTX,400", "XYDATA"
    table = read(*settings, *(f"{400 + i},0.{7 * i % 23}" for i in range(30)))
    assert table.columns[0].values.tolist() == list(range(400, 430))


def test_a_first_row_that_happens_to_rise_is_data(read):
    first = "0.01,0.11,0.25,0.3,0.42,0.52,0.64,0.73,0.82,0.93,0.95"
    rows = [",".join(f"0.{(7 * i + 13 * j * j) % 97}" for j in range(11)) for i in range(30)]
    assert read(first, *rows).rows == 31
    assert read(",".join(str(400 + j * j) for j in range(11)), *rows).rows == 30


def test_a_frame_as_pandas_prints_it(read):
    frame = pd.DataFrame({"a": np.arange(20) * 1.5, "c": ["x", "y"] * 10, "b": [True, False] * 10})
    frame.insert(2, "t", pd.date_range("2024-01-01", periods=20))
    table = read(frame.to_string())
    assert names(table)[1:] == ["a", "c", "t", "b"]
    assert table.column("a").values.tolist() == frame["a"].tolist()


def test_network_addresses_are_no_billions(read):
    table = read("ip,y", *(f"192.168.{100 + i}.{200 - i},{i}" for i in range(30)))
    assert table.column("ip").kind != "number"
