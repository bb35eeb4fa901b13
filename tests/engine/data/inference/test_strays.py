"""A few cells or rows that differ from the rest, in tables of any length and in any format."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

import talweg
from talweg.data import TableFile, load
from talweg.data.encoding.conversion import days_of
from talweg.data.notes import Routine
from talweg.data.parsing.dates import is_date, parse_dates

SHAPES = [(30, "csv"), (30, "xlsx"), (3_000, "xlsx"), (30_000, "csv")]
HEADER = ["name", "trade", "age", "pay", "score"]


def content_of(rows, form):
    if form == "csv":
        csv.writer(text := io.StringIO()).writerows(rows)
        return text.getvalue().encode()
    with xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        for place, row in enumerate(rows):
            sheet.write_row(place, 0, row)
    return file.getvalue()


@pytest.fixture(params=SHAPES, ids=lambda shape: f"{shape[0]} {shape[1]}")
def shape(request):
    return request.param


@pytest.fixture
def count(shape):
    return shape[0]


@pytest.fixture
def table_of(shape):
    """Reads rows, and checks that the stored reading gives the same table again."""

    def table_of(*rows):
        content = content_of(rows, shape[1])
        table = load(TableFile(path="table"), content=content)
        again = load(TableFile(path="table", reading=table.readings[0]), content=content)
        assert again.digest == table.digest
        return table

    return table_of


@pytest.fixture
def column_of(table_of):
    """Reads cells as a column, and gives it with the notes that are not routine."""

    def column_of(cells):
        table = table_of(["x", "y"], *([cell, row % 7] for row, cell in enumerate(cells)))
        assert table.rows == len(cells)
        return table.columns[0], " ".join(n for n in table.notes if not isinstance(n, Routine))

    return column_of


@pytest.fixture
def body(count):
    random = np.random.default_rng(0)
    names = ["".join(word).title() for word in random.choice(list("bdegilmnoru"), (count, 8))]
    trades = random.choice(["smith", "baker", "tailor"], count).tolist()
    numbers = random.integers(20, 900, (count, 3)).tolist()
    return [[name, trade, *own] for name, trade, own in zip(names, trades, numbers, strict=True)]


def amounts(count):
    return [10.5 + 37 * row % 9_973 for row in range(count)]


@pytest.mark.parametrize(
    ("unit", "stray", "value"),
    [
        (" bhp", "0", 0),
        ("kg", "12", 12),
        (" months", "1 month", 1),
        (" kmpl", "23.5 km/kg", np.nan),
        (" m", "1.2 km", np.nan),
        (" kg", "not weighed", np.nan),
    ],
)
def test_a_column_has_the_unit_of_nearly_all_its_rows(column_of, count, unit, stray, value):
    cells, meant = [f"{x}{unit}" for x in amounts(count)], amounts(count)
    for row in (0, count // 2, count - 1):
        cells[row], meant[row] = stray, value
    column, notes = column_of(cells)
    np.testing.assert_array_equal(column.values, meant)
    assert column.unit == unit.strip()
    assert f'"{stray}"' in notes or stray == "1 month"


@pytest.mark.parametrize(
    "cells",
    [
        ["1st", "2nd", "3rd", *(f"{n}th" for n in range(4, 19))],
        ["950", *(f"{n}.5k" for n in range(14))],
        [f"{n} {('kg', 'lb')[n % 2]}" for n in range(30)],
        ["0", "1", "2", "3+"],
        ["128 GB", "256 GB", "512 GB", "1 TB"],
    ],
    ids=lambda cells: cells[0],
)
def test_cells_that_are_no_strays_keep_a_column_as_written(column_of, count, cells):
    column, _ = column_of((cells * count)[:count])
    assert (column.kind != "number", column.missing) == (True, 0)


def test_strays_are_counted_by_rows(column_of, count):
    """Many different words in a few rows are strays, and a few in many rows are not."""
    cells = amounts(count)
    cells[::10] = [f"see note {row}" for row in range(count // 10)]
    assert column_of(cells)[0].missing == count // 10
    cells = ["red", "green", "blue", "gray", "pink"] * (count // 5)
    cells[::3] = amounts(count // 3)
    assert column_of(cells)[0].kind != "number"


@pytest.mark.parametrize(
    ("form", "step"),
    [("%d-%b-%Y", "D"), ("%Y-%m-%d %H:%M", "h"), ("%Y%m%d:%H%M", "h"), ("%Y. %m. %d.", "D")],
)
@pytest.mark.parametrize("words", [["Pending"] * 3, ["TBD", "soon", "week 12"]], ids=" ".join)
def test_words_among_dates_are_missing_and_named(column_of, count, form, step, words):
    moments = pd.date_range("2021-03-01", periods=count, freq=step)
    cells, meant = list(moments.strftime(form)), (moments - pd.Timestamp(0)) / pd.Timedelta("1D")
    meant = meant.to_numpy(copy=True)
    for row, word in zip((0, 17, count - 1), words, strict=True):
        cells[row], meant[row] = word, np.nan
    column, notes = column_of(cells)
    assert (column.kind, column.missing) == ("date", 3)
    np.testing.assert_allclose(days_of(column), meant, rtol=1e-12)
    assert all(f'"{word}"' in notes for word in words)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("20210301:0930", "2021-03-01 09:30"),
        ("20210301T093015Z", "2021-03-01 09:30:15"),
        ("20210301_093015", "2021-03-01 09:30:15"),
        ("20210301 09:30", "2021-03-01 09:30"),
        ("21. 3. 1.", "2021-03-01"),
        ("21. 3. 15.", "2021-03-15"),
        ("21. 3. 15. 9:30", "2021-03-15 09:30"),
        ("2021. 3. 1.", "2021-03-01"),
        ("21. 3. 2020.", "2020-03-21"),
        ("21.03.20.", "2020-03-21"),
    ],
)
def test_date_spellings(written, meant):
    assert is_date(written)
    assert parse_dates([written]) == pytest.approx(parse_dates([meant]), rel=1e-12)


@pytest.mark.parametrize("text", ["20210301", "20210301-0001", "20210301:9999", "1. 2. 3."])
def test_what_only_resembles_a_date_is_none(text):
    assert not is_date(text)


@pytest.mark.parametrize("form", ["{:04}cdax", "C{:08}", "{:06}e1"])
def test_codes_that_are_mostly_digits_stay_as_written(column_of, count, form):
    cells = [str(10_000_000 + 2_711 * row) for row in range(count)]
    cells[3::10] = map(form.format, range(count // 10))
    column, notes = column_of(cells)
    assert (column.kind, column.unused_reason, column.missing) == ("text", "id", 0)
    assert "as categories" in notes


@pytest.mark.parametrize(("marker", "least"), [(-200, -19), (-999, -1_500)])
def test_a_marker_that_whole_rows_share_is_missing_in_every_column(table_of, count, marker, least):
    rows = [[900 + 7 * row % 300, least + 31 * row % 1_900, row % 3 - 1] for row in range(count)]
    rows = [[a, b + (b == marker), c] for a, b, c in rows]
    for row in rows[5::10]:
        row[:2] = marker, marker
    table = table_of(["a", "b", "c"], *rows)
    assert [column.missing for column in table.columns] == [count // 10, count // 10, 0]


def test_a_marker_of_other_rows_stays_a_number(table_of, count):
    rows = [[900 + 7 * row % 300, -500 + 31 * row % 299] for row in range(count)]
    for row in range(0, count, 10):
        rows[row][0] = rows[row + 1][1] = -200
    assert table_of(["a", "b"], *rows).column("b").missing == 0


@pytest.mark.parametrize(
    ("heads", "last_name"),
    [
        (
            [
                ["Who", "Job", "All", "All", "All"],
                ["Who", "Job", "Old", "New", "New"],
                ["Who", "Job", "Men", "Men", "Women"],
            ],
            "All New Women",
        ),
        ([["Who", "Job", 2018, 2018, 2018], ["Who", "Job", "All", "20 - 24", "100+"]], "100+"),
        ([["Who", "Job", 2018, 2018, 2019], ["", "", "Men", "Women", "Men"]], "2019 Men"),
        ([["Who", "Job", 50, 50, 75], ["Who", "Job", "left", "right", "left"]], "75 left"),
        ([["", "", 2018, "", 2019], ["Who", "Job", "low", "high", "low"]], "2019 low"),
        ([["Who", "Job", 1990, 2005, 2010]], "2010"),
    ],
)
def test_header_rows_that_repeat_names_or_hold_numbers(table_of, body, heads, last_name):
    table = table_of(*heads, *body)
    assert (table.rows, table.names[-1]) == (len(body), last_name)
    assert not any(column.missing for column in table.columns)


@pytest.mark.parametrize(
    ("second", "first_column"),
    [(["", "Response", "Response"], 0), (["", "Choose", "Pick"], 0), (["Antwort"] * 2, 1)],
)
def test_a_second_header_over_words_is_no_class(table_of, count, second, first_column):
    rows = [
        [71_000 + 3 * n, ("Yes", "No")[n % 2], ("City", "Town")[n % 3 % 2]] for n in range(count)
    ]
    header, *rows = (row[first_column:] for row in (["id", "Cycle?", "Area"], *rows))
    table = table_of(header, second, *rows)
    assert (table.rows, table.column("Area").labels) == (count, ("City", "Town"))


@pytest.mark.parametrize(
    "notes",
    [
        [["Checked"], ["", "by the office on Monday"], ["", "", "and", "again"]],
        [["Approved"]],
        [["Remarks"], ["All the figures were rounded"]],
        [["", "", "", "provisional"]],
    ],
    ids=lambda notes: "".join(notes[0]),
)
def test_last_rows_that_agree_with_no_other_are_notes(table_of, body, notes):
    table = table_of(HEADER, *body, *([*row, *[""] * (5 - len(row))] for row in notes))
    assert table.rows == len(body)
    assert "".join(notes[0]) in " ".join(table.notes)


def test_a_last_row_of_one_cell_stays_if_it_agrees_with_another(table_of, body):
    blanks = [""] * 4
    assert table_of(HEADER, *sorted(body), ["Zimbabwe", *blanks]).rows == len(body) + 1
    assert table_of(HEADER, *body, ["", "smith", "", "", ""]).rows == len(body) + 1
    body[9][1:] = blanks
    assert table_of(HEADER, *body, ["Chad", *blanks]).rows == len(body) + 1


@pytest.mark.parametrize("form", ["{}", "${:,}.00"])
def test_a_total_at_either_end_is_no_data(table_of, body, form):
    sums = [form.format(sum(row[j] for row in body)) for j in (2, 3, 4)]
    body = [[*row[:2], *map(form.format, row[2:])] for row in body]
    for total in (
        ["Everyone", "", *sums],
        ["Account Total", "--", "--", sums[1], "--"],
        ["Portfolio Total", "all", form.format(7), sums[1], form.format(3)],
    ):
        assert table_of(HEADER, *body, total).rows == len(body)
    assert table_of(HEADER, ["Everyone", "", *sums], *body).rows == len(body)
    assert table_of(HEADER, *body, ["Total Recall", *body[0][1:]]).rows == len(body) + 1


def test_first_rows_that_agree_with_others_are_data(table_of, count):
    pairs = [["lived", "yes"]] * (count - 9) + [["died", "no"]] * 9
    assert table_of(*pairs).rows == count
    full = [[1600 + n, f"King {n % 5}", *(n * j % 17 for j in range(3, 11))] for n in range(count)]
    sparse = [[*row[:4], *[""] * 6] for row in full[:3]]
    assert table_of(*sparse, *full[3:]).rows == count


def test_rows_to_predict_on_stay_and_are_read_as_in_training(tmp_path):
    rows = [[f"n{n}", f"{x} kg", n % 9, x + n % 9] for n, x in enumerate(amounts(60))]
    (path := tmp_path / "a.csv").write_bytes(content_of([["who", "x", "z", "y"], *rows], "csv"))
    network = talweg.train(path, epochs=1)
    new = [["who", "x", "z"], ["b", "9 kg", 1], ["a", "9", 1], ["c", "9 lb", 1], ["d", "", 1]]
    path.write_bytes(content_of([*new, ["Checked", "", ""]], "csv"))
    with_unit, bare, other, blank, _ = network.predict(path)["prediction"]
    assert with_unit == bare != other == blank
