"""Cells and rows that could be taken for something they are not."""

import runpy

import numpy as np
import pytest

import talweg
from talweg.data import DataSettings, TableFile, load_for, prepare, table_from
from tests.support.workbooks import workbook

EVERY_ROW = DataSettings(validation=0, test=0, scale_inputs=False)


def csv_of(cells):
    return "x,y\n" + "".join(f"{cell},{'ab'[row % 2]}\n" for row, cell in enumerate(cells))


def encoder_of(table):
    return prepare(table, EVERY_ROW, ("y",)).encoder


def encoded(encoder, *cells):
    table = load_for(encoder, TableFile(path="new.csv"), content=csv_of(cells).encode())
    inputs, notes = encoder.encode(table)
    return inputs[:, 1].tolist(), " ".join((*table.notes, *notes))


@pytest.mark.parametrize(
    ("form", "cell", "value"),
    [
        *(("{}", cell, None) for cell in ("35k", "4o", "35 kg", "many")),
        *(("{} kg", cell, None) for cell in ("35 lb", "35 g", "$35", "35%")),
        *(("${}", cell, None) for cell in ("¥35", "C$35", "35 EUR")),
        *(("{} kg", cell, 35) for cell in ("35 kg", "35kg", "35")),
        *(("${}", cell, 35) for cell in ("$35", "35 USD", "35")),
        ("{}", "$35", 35),
    ],
)
def test_a_cell_may_carry_only_the_unit_of_training(read, form, cell, value):
    encoder = encoder_of(read(csv_of(map(form.format, (10, 20, 60)))))
    for others in ([], ["12"], [form.format(12)]):
        values, notes = encoded(encoder, cell, *others)
        assert values == [value or 20, *[12] * len(others)]
        assert ("is not a number" in notes and f'"{cell}"' in notes) == (value is None)
        assert "missing" not in notes
    typed = encoder.encode(table_from({"x": cell}, encoder))
    assert (typed.inputs[0, 1], len(typed.notes)) == (value or 20, value is None)


@pytest.mark.parametrize("form", ["{} kg", "${}"])
def test_a_unit_reaches_the_export_from_a_long_frame(form, tmp_path, caplog):
    amounts = np.arange(1_200) / 4
    network = talweg.train({"x": list(map(form.format, amounts)), "y": amounts}, epochs=1)
    network.export(tmp_path / "net.py", "numpy")
    exported = runpy.run_path(str(tmp_path / "net.py"))["predict"]
    expected = network.predict({"x": [7.0] * 2})["prediction"]
    for predict in (network.predict, exported):
        found = predict({"x": [form.format(7), "7"]})["prediction"]
        np.testing.assert_allclose(found, expected, rtol=1e-6)
    found, blank = exported({"x": ["7 lb", ""]})["prediction"]
    assert found == blank
    assert "7 lb" in caplog.text


@pytest.mark.parametrize(
    "subtotal",
    [",{} Total,,{}", ",Total {},,{}", "{},Subtotal,,{}", "9,{} total,9,{}", "{},Total,9,{}"],
)
def test_subtotals_are_skipped(read, cells, subtotal):
    groups = {"EU": ["3,EU,20,1.5", "4,EU,30,2"], "US": ["7,US,25,4", "8,US,35,8", "2,US,21,1"]}
    header, sums = "n,region,age,y", {"EU": 3.5, "US": 13}
    lines = [x for g, rows in groups.items() for x in (*rows, subtotal.format(g, sums[g]))]
    table = read("\n".join([header, *lines]))
    assert cells(table) == cells(read("\n".join([header, *groups["EU"], *groups["US"]])))
    assert any("Skipped 2 rows of totals" in note for note in table.notes)


@pytest.mark.parametrize("label", ["Total", "average", "Total Recall", "Shell Total"])
def test_a_category_that_sounds_like_a_total_stays(read, label):
    rows = ["Shell,1,5,2", "Shell,2,7,3", f"{label},4,,9", "BP,3,1,1", f"{label},6,2,7", "BP,5,5,5"]
    assert read("\n".join(["firm,a,b,y", *rows])).rows == 6


def test_values_far_outside_the_training_range_are_counted(read):
    table = read(csv_of(["0", "0.09", "0.4"]))
    values, notes = encoded(encoder_of(table), "9", "22", "0.5", "9%")
    assert values == [9, 22, 0.5, 0.09]
    assert '"x": 2 values far outside the training range of 0 to 0.4, such as 9.' in notes
    assert encoded(encoder_of(table), "0.7", "")[1].count("far outside") == 0

    scaled = prepare(table, EVERY_ROW.replace(scale_inputs=True), ("y",)).encoder
    spanless = scaled.replace(inputs=(scaled.inputs[0].replace(span=None),))
    assert "1 value far outside the training range, such as 9." in encoded(spanless, "9", "0.5")[1]


def test_an_image_on_another_scale_is_pointed_out():
    encoder = encoder_of(table_from({"X": np.eye(4), "y": ["a", "b"] * 2}))
    assert encoder.encode(table_from(np.eye(4), encoder)).notes == ()
    (note,) = encoder.encode(table_from(255 * np.eye(4), encoder)).notes
    assert "4 values far outside the training range of 0 to 1, such as 255" in note


@pytest.mark.parametrize(
    ("written", "meant", "note"),
    [
        (["12%", "10", "8%"], [12, 10, 8], 'read "10" as 10%'),
        (["12%", "0.1", "8%"], [0.12, 0.1, 0.08], 'read "0.1" as a fraction'),
        (["12%", "0", "8%"], [0.12, 0, 0.08], ""),
        (["$5", "¥700", "$6"], None, 'mixes the currencies "$", "¥"'),
        (["$5", "7 USD", "6"], [5, 7, 6], ""),
        (["1.1", "1.10", "2.1"] * 2, None, '"1.1" and "1.10" as different'),
        (["1.5", "1.50", "2.5", "2.50"] * 2, [1.5, 1.5, 2.5, 2.5] * 2, "as one number"),
        (["1", "1.0", "0"] * 2, [1, 1, 0] * 2, ""),
        (["01067", "10115", "80331"] * 2, None, '"01067" as categories'),
        ([f"{n:05}" for n in range(9_950, 10_050)], None, "as categories"),
        ([*map(str, range(10_000, 30_000)), "01067", "04109"], None, '"01067"'),
        (["120", "095", "130"], [120, 95, 130], ""),
        (["08", "09", "10"], [8, 9, 10], ""),
    ],
)
def test_numerals_keep_their_meaning(read, cells, written, meant, note):
    for table in (read(csv_of(written)), table_from({"x": written, "y": range(len(written))})):
        assert cells(table)["x"] == (meant or written)
        notes = " ".join(each for each in table.notes if each.startswith('Column "x"'))
        assert note in notes
        assert bool(note) == bool(notes)


def test_a_column_in_percent_is_predicted_on_in_percent(read):
    encoder = encoder_of(read(csv_of(["12%", "10", "8%"])))
    assert encoded(encoder, "9%")[0] == encoded(encoder, "9")[0] == [9]


@pytest.mark.parametrize("marker", ["-200", "-999", "9999", "-999.9", "-1"])
def test_a_far_repeated_marker_is_missing_until_the_user_says_otherwise(read, marker):
    content = csv_of([*range(600, 2_000, 20), *[marker] * 4])
    table = read(content)
    (note,) = table.notes
    assert note.startswith(f'Read {marker} as missing in "x"')
    assert table.column("x").missing == 4
    assert read(content, **note.changes).column("x").missing == 0
    told = read(content, missing=(marker,))
    assert (told.column("x").missing, told.notes) == (4, ())


@pytest.mark.parametrize(
    "values",
    [
        [*range(1, 9), 24] * 5,
        [*range(-1, 30)] * 3,
        [0] * 9 + [*range(50, 70)],
        [*range(100)] * 3,
        [-1, 1] * 9,
    ],
)
def test_ordinary_ends_are_not_taken_for_markers(read, values):
    assert read(csv_of(values)).notes == ()


@pytest.mark.parametrize(
    "content",
    [
        b"x,y\n1,a\n,\n5,b\n",
        b"x\n1\n\n5\n",
        workbook(s={"A1": "x", "B1": "y", "A2": 1, "B2": "a", "A4": 5, "B4": "b"}),
    ],
    ids=["separators", "one column", "sheet"],
)
def test_an_empty_row_gets_no_prediction(read, content):
    encoder = encoder_of(read(csv_of([1, 3, 8])))
    table = load_for(encoder, TableFile(path="new"), content=content)
    assert encoder.encode(table).inputs[:, 1].tolist() == [1, 5]
    assert "Skipped 1 empty row." in table.notes


def test_an_amount_taken_as_classes_is_pointed_out_and_has_no_giveaway():
    table = table_from(dict(zip("xzy", np.random.default_rng(0).normal(size=(3, 80)), strict=True)))
    data = prepare(table, EVERY_ROW.replace(tasks=(("y", "classify"),)), ("y",))
    assert data.roles.leaks == ()
    assert any("80 classes in 80 rows, so it looks like a quantity" in n for n in data.notes)
    assert prepare(table, EVERY_ROW, ("y",)).notes == ()
