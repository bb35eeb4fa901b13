"""Files as they are published and typed. Each stands for its kind."""

import bz2
import io
import json
import locale
import lzma
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import talweg
from talweg.data import DataSettings, TableFile, limits, load, prepare, table_from
from talweg.data.encoding.conversion import days_of
from talweg.data.notes import Decision, ranked
from talweg.errors import DataError
from talweg.files.spreadsheet import save_table

FILES = Path(__file__).parents[3] / "fixtures" / "awkward"
GIRTH, HEIGHT, KIND = 4.1433, 37.4, ("birch", "pine")
TREES = {"girth": GIRTH, "height": HEIGHT, "kind": KIND}
# By column: a mean, or all the labels. None of these columns misses a cell.
EXPECTED = {
    "three-line-header.tab": (30, TREES),
    "survey-three-header-rows.csv": (30, {"Q1": HEIGHT, "Q3": ("No", "Yes")}),
    "title-with-comma.csv": (30, {"Year": 1994.5, "Value": GIRTH}),
    "merged-two-row-header.xlsx": (30, {"Men Rate": GIRTH, "Women Rate": 12.4867}),
    "survey-grouped-header.csv": (30, {"Rate each park North": 3, "Rate each park East": 2.8333}),
    "footnotes.xlsx": (30, {"Mills": HEIGHT, "Output": 12.4867}),
    "last-row-missing-value.csv": (58, {}),
    "blank-and-repeated-names.xlsx": (30, {"1": HEIGHT, "size": KIND, "3": GIRTH}),
    "two-integers.txt": (30, {"1": 212.2, "2": 359.5}),
    "fixed-width.txt": (30, TREES | {"site": ("Old Mill", "Ridge")}),
    "merged.xlsx": (60, {"region": ("East", "North", "South")}),
    "hidden.xlsx": (60, {"y": ("no", "yes")}),
    "chart-sheet.xlsb": (30, {"girth": GIRTH}),
    "bigdate.xlsx": (60, {"y": ("no", "yes")}),
    "durations.xlsx": (30, {"worked": 37.6417}),
    "padded-weights.csv": (30, {"weight": 149}),
    "below-limit.csv": (30, {"lead": 3.74}),
    "trailing_comment.arff": (60, {"class": ("no", "yes")}),
    "tabs.arff": (60, {"b": 0.5035, "class": ("no", "yes")}),
    "escname.arff": (60, {"owner's age": 0.4974, "share %": ("1", "2")}),
    "mixedquotes.arff": (60, {"b": ("it's", "New York")}),
    "records.json": (10, {"girth": 3.52, "kind": KIND}),
    **dict.fromkeys(["table.csv.zip", "table.csv.bz2", "table.parquet", "table.dta"], (30, TREES)),
}
FRAME = pd.DataFrame(
    {
        "x": [1.5, None, -2.25, 4, 8, 3.5, 7, 0.5],
        "city": ["Zürich", "Bern", None, "Bern"] * 2,
        "n": [3, 1200, 7, 4, 9, 12, 5, 6],
    }
)
CSV = FRAME.to_csv(index=False).encode()


def opened(name):
    return load(TableFile(path=str(FILES / name)))


@pytest.mark.parametrize("name", EXPECTED)
def test_it_reads_right(name):
    table, (rows, columns) = opened(name), EXPECTED[name]
    assert table.rows == rows
    for column, wanted in zip(map(table.column, columns), columns.values(), strict=True):
        assert (column.labels or round(column.mean, 4), column.missing) == (wanted, 0)


# The rows and columns, and by column its kind and how many cells it misses. Others miss none.
DIFFERING = {
    "header-three-rows-repeated.xlsx": (24, 10, {"People Citizens Men": ("number", 0)}),
    "header-year-over-labels.xlsx": (60, 7, {"Region": ("text", 40), "20 - 24": ("number", 0)}),
    "footer-first-cell.xlsx": (10, 5, {}),
    "total-row-with-dashes.csv": (2, 6, {"Quantity": ("number", 1), "Price": ("number", 1)}),
    "unit-with-few-bare.csv": (300, 3, {"power": ("number", 0)}),
    "unit-with-rare-other.csv": (300, 3, {"economy": ("number", 3)}),
    "date-with-pending.csv": (13, 3, {"Processed": ("date", 3)}),
    "date-compact-with-time.csv": (72, 3, {"time": ("date", 0)}),
    "date-dots-and-spaces.csv": (90, 3, {"day": ("date", 0)}),
    "codes-mostly-digits.csv": (200, 3, {"code": ("text", 0)}),
    "json-with-comment.json": (3, 2, {"a": ("number", 0)}),
    "parquet-delta-strings.parquet": (50, 2, {"town": ("category", 19)}),
    "last-row-missing-value.csv": (58, 2, {"level": ("number", 4)}),
}


@pytest.mark.parametrize("name", DIFFERING)
def test_a_few_cells_or_rows_that_differ_change_no_others(name):
    table, (rows, width, columns) = opened(name), DIFFERING[name]
    assert (table.rows, len(table.columns)) == (rows, width)
    found = {c.name: (c.kind, c.missing) for c in table.columns if c.missing or c.name in columns}
    assert found == columns


def test_the_values_beside_cells_that_differ():
    assert [c.missing for c in opened("marker-shared-by-row.csv").columns] == [20] * 4
    assert opened("codes-mostly-digits.csv").column("code").unused_reason == "id"
    assert '"23.5 km/kg"' in " ".join(opened("unit-with-rare-other.csv").notes)
    assert opened("header-year-over-labels.xlsx").lines.header == 0
    survey = opened("second-header-over-words.csv")
    assert (survey.rows, len(survey.columns)) == (60, 5)
    assert not any("Response" in column.labels for column in survey.columns)
    hours, days = (
        days_of(opened(f"date-{name}.csv").columns[0]) - 18_687  # since March 1, 2021
        for name in ("compact-with-time", "dots-and-spaces")
    )
    np.testing.assert_allclose(24 * hours, range(72), atol=1e-6)
    assert days.tolist() == list(range(90))


def test_a_forms_timestamp_is_a_date():
    assert opened("form-timestamp.csv").column("Timestamp").kind == "date"


def test_blank_and_repeated_names_read_the_same_with_a_stated_header(read, cells):
    content = (FILES / "blank-and-repeated-names.xlsx").read_bytes()
    assert cells(read(content, header=True)) == cells(read(content))
    assert len(read(content).columns) == 4


def test_impossible_dates_and_durations_are_missing_and_counted():
    table = opened("bigdate.xlsx")
    assert [(c.kind, c.missing) for c in table.columns[:2]] == [("date", 3), ("number", 1)]
    assert '"d" (3 cells)' in ranked(table.notes)[-1]


def test_arff_dates_follow_their_declared_formats():
    assert [days_of(c)[0] for c in opened("datefmt.arff").columns[:3]] == [18262, 18262, 18628]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("@attribute y real\n@data\n1,2,{5}", "row weights"),
        ("@attribute y real\n@data\n{0 1}, {5}", "row weights"),
        ("@attribute bag relational\n@attribute f real\n@end bag\n@data\n1,'2'", "relational"),
    ],
)
def test_what_arff_has_and_talweg_lacks_is_refused_by_name(read, lines, message):
    with pytest.raises(DataError, match=message):
        read(f"@relation r\n@attribute x real\n{lines}\n")


BODY = [f"Town {n},{(n * 37) % 90 + 0.5},{'north' if n % 3 else 'south'}" for n in range(1, 700)]
TITLES = ["", "Mills, by town", "Exported:,2024-01-31", "Table 3,,", "# made by a script", ",,"]
HEADERS = [
    [],
    [",t,"],
    [",-,"],
    ["Name of the town,Output in tons,Part of the land"],
    ["s,c,d", ",,class"],
]
NOTES = ["Source: the census", "Total,1234,", "Notes:,,", "* Figures are rounded, as ever, to tons"]


@given(
    titles=st.lists(st.sampled_from(TITLES), max_size=4),
    more=st.sampled_from(HEADERS),
    rows=st.sampled_from([20, 150, 699]),
    last=st.sampled_from(["Town Z,.,north", "Town Z,,", "Town Z,closed,east", ",3.5,"]),
    notes=st.lists(st.sampled_from([*NOTES, ""]), max_size=3, unique=True),
)
def test_what_stands_around_a_table_changes_nothing(read, cells, titles, more, rows, last, notes):
    body = [*BODY[:rows], last]
    gap = [""] if titles else []
    table = read("\n".join([*titles, *gap, "town,output,part", *more, *body, *notes]))
    assert table.rows == rows + 1
    assert cells(table) == cells(read("\n".join(["town,output,part", *body])))


def test_a_second_header_row_is_no_class_in_a_table_of_words(read):
    rows = [f"{'ab'[n % 2]}x,{'cd'[n % 3 % 2]}y" for n in range(40)]
    table = read("\n".join(["Q1,Q2", "Do you cycle?,Do you swim?", *rows]))
    assert (table.names, table.rows) == (("Q1", "Q2"), 40)


def test_options_move_the_header_and_the_ends(read):
    content = "\n".join(["town,output,part", ",t,", *BODY, "Total,9,"])
    assert read(content).lines.skipped.keys() == {0, 1, 701}
    assert read(content, header_rows=1, skip_footer=0).rows == 701
    for count in (3, 400):
        assert read(content, skip_footer=count).rows == 700 - count


@pytest.mark.parametrize(
    ("written", "hours"),
    [
        (["3:45:00", "0:30:00", "26:00:00"], [3.75, 0.5, 26]),
        (["3:45", "0:30", "-1:15"], [3.75, 0.5, -1.25]),
        (["45:00", "1:30:00", "30:00"], [0.75, 1.5, 0.5]),
        (["3h 45m", "30m", "PT2H"], [3.75, 0.5, 2]),
        (["1 day, 2:00:00", "0 days 13:30:00", "0:06:00"], [26, 13.5, 0.1]),
        (pd.to_timedelta([13.5, 1, 30], "h"), [13.5, 1, 30]),
    ],
)
def test_a_duration_is_an_amount_of_hours(written, hours):
    np.testing.assert_allclose(table_from({"t": written}).columns[0].values, hours)


def test_a_duration_can_be_the_target_and_a_time_of_day_is_none():
    times = [f"{n % 11}:{n % 6}0:00" for n in range(60)]
    assert talweg.train({"x": range(0, 180, 3), "t": times}, epochs=1).scores()["test"]["rmse"] > 0
    assert table_from({"t": ["09:00:00", "18:30:00"]}).columns[0].kind == "date"


@pytest.mark.parametrize(
    "moment",
    ["2024/02/01 2:00:00 PM GMT+2", "2024-02-01 07:00 EST", "2024-02-01T17:30:00+05:30[Asia/Pune]"],
)
def test_time_zones(moment):
    assert days_of(table_from({"t": [moment]}).columns[0]).tolist() == [19754.5]


def test_bounds_beside_a_few_values_are_categories():
    assert table_from({"age": ["<18", ">65", "40"] * 9}).columns[0].kind == "category"


def test_serial_dates_predict_as_the_same_days_do():
    network = talweg.train(FILES / "dates-train.csv", include="day", epochs=3)
    days = {"day": ["2023-01-03", "2023-06-17", "2023-11-18"], "girth": [5] * 3}
    serials = network.predict(FILES / "dates-as-serials.csv")
    pd.testing.assert_frame_equal(serials, network.predict(days))


def written(save):
    save(file := io.BytesIO())
    return file.getvalue()


def zipped(**files):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


FORMATS = {
    **{
        f"JSON by {orient}": FRAME.to_json(orient=orient)
        for orient in ("records", "columns", "index", "split")
    },
    "JSON Lines": FRAME.to_json(orient="records", lines=True),
    "JSON lists": json.dumps(FRAME.to_dict("list")),
    "JSON in a wrapper": f'{{"count": 8, "result": {{"rows": {FRAME.to_json(orient="records")}}}}}',
    "Parquet": written(FRAME.to_parquet),
    "Stata": written(lambda file: FRAME.to_stata(file, write_index=False, version=118)),
    "JSON with comments": "/* by hand */\n# twice\n[ // rows\n"
    + FRAME.to_json(orient="records")[1:],
    "zip of a folder": zipped(**{"keyword/data.csv": CSV, "word/": "", "LICENSE-MIT": "x" * 999}),
    "zip of licenses": zipped(**{"licenses_issued.csv": CSV, "LICENSE.txt": "x" * 999, "a": "b"}),
    "xz": lzma.compress(CSV),
    "bz2": bz2.compress(CSV),
    "zip": zipped(**{"README.txt": "x" * 999, "__MACOSX/._t.csv": "x" * 999, "t.csv": CSV}),
}


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_cells_of_the_csv_and_has_its_limit(read, cells, monkeypatch, name):
    assert cells(read(FORMATS[name])) == cells(read(CSV))
    for limit in ("CELLS", "SHEET_CELLS"):
        monkeypatch.setattr(limits, limit, 10)
    with pytest.raises(DataError, match="more than 10 "):
        read(FORMATS[name])


@pytest.mark.parametrize("name", ["Parquet", "Stata", "xz", "zip", "JSON by records"])
def test_a_file_that_is_cut_short_is_refused(read, name):
    with pytest.raises(DataError, match="damaged"):
        read(FORMATS[name][:-40] if name != "Stata" else FORMATS[name][:300])


def test_what_looks_like_a_comment_inside_a_json_string_stays(read, cells):
    content = '// note\n[{"a": "see // this \\" /* and */ #1", "b": 1}]'
    assert cells(read(content))["a"] == ['see // this " /* and */ #1']


def test_an_archive_of_several_tables_says_which_it_read(read):
    content = zipped(**{"train.csv": CSV, "test.csv": "a,b\n1,2\n"})
    assert 'Read "train.csv" in the archive, not "test.csv"' in read(content).notes[0]
    assert read(content, sheet="test.csv").names == ("a", "b")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ((FILES / "table.sav").read_bytes(), "SPSS.*save it as CSV"),
        ((FILES / "sparse.libsvm").read_bytes(), "LIBSVM"),
        (b"\x89PNG\r\n\x1a\n" + bytes(50), "a picture"),
        (zipped(**{"[Content_Types].xml": "", "word/document.xml": ""}), "a document"),
        (zipped(**{"ppt/slides/slide1.xml": ""}), "a document"),
        (b"<!DOCTYPE html><html><body>Not found</body></html>", "web page"),
        ("".join(f"a{n}~{n}~x\n" for n in range(30)), 'one column of text.*"separator"'),
    ],
    ids=lambda value: repr(value)[:12],
)
def test_what_is_no_table_is_named(read, content, message):
    with pytest.raises(DataError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("name", "page", "first"), [("cp1251", "cp1251", "город"), ("gbk", "cp936", "城市")]
)
def test_text_is_in_the_systems_code_page(monkeypatch, name, page, first):
    monkeypatch.setattr(locale, "getencoding", lambda: "utf-8")
    assert any('"encoding"' in note for note in opened(f"{name}.csv").notes)
    monkeypatch.setattr(locale, "getencoding", lambda: page)
    assert opened(f"{name}.csv").names[0] == first


def test_a_saved_csv_tells_excel_that_it_is_utf_8(tmp_path):
    save_table({"città": np.array(["é"])}, tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_bytes() == "\ufeffcittà\né\n".encode()


def test_a_wide_table_reads_as_its_columns_do_alone(read, cells):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 300)).round(4)).add_prefix("x")
    frame = frame.assign(x7=["NA", "EU"] * 30, x9=[None, *range(59)], x299=["1.0", "2.50"] * 30)
    whole = cells(read(frame.to_csv(index=False, na_rep="NA")))
    some = cells(read(frame[["x0", "x7", "x9", "x299"]].to_csv(index=False, na_rep="NA")))
    assert some == {name: whole[name] for name in some}


def test_a_long_column_of_different_texts_keeps_every_one(read):
    names = [f"name {n}" if n % 9_000 else "N/A" for n in range(30_000)]
    column = read("name,x\n" + "".join(f"{name},1\n" for name in names)).columns[0]
    assert [column.cell(row) or "N/A" for row in range(30_000)] == names


def test_numbers_in_a_block_predict_as_they_do_from_a_file(tmp_path):
    network = talweg.train(pd.concat([FRAME] * 5), target="n", task="regress", epochs=2)
    (tmp_path / "a.csv").write_bytes(CSV)
    expected = network.predict(tmp_path / "a.csv")
    pd.testing.assert_frame_equal(network.predict(FRAME[["n", "city", "x"]]), expected)
    one = network.predict({"x": 1.5, "city": "Zürich"})
    assert one["prediction"][0] == pytest.approx(expected["prediction"][0])


def test_notes_that_change_the_result_come_first_and_routine_ones_take_one_line(real_data):
    table = load(TableFile(path=str(real_data / "tables" / "AirQualityUCI.csv")))
    notes = *table.notes, *prepare(table, DataSettings(), ("C6H6(GT)",)).notes
    first, *others, last = ranked(notes)
    assert isinstance(first, Decision)
    assert last.startswith("Routine: ")
    assert len(others) + 2 < len(notes)
    assert not any("missing cell" in note for note in others)
