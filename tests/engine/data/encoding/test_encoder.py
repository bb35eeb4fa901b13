import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError

from talweg.data import (
    Bundled,
    DataSettings,
    Encoder,
    TableFile,
    load,
    load_for,
    prepare,
    table_from,
)
from talweg.errors import DataError

HEADER = "size;grade;region;y"
ROWS = ["1,234;01;NA;a", "2,5;2;EU;b", ";3+;EU;a", "-200;3+;;b", "4;2;average;a", "7,25;01;EU;b"]
EVERY_ROW = DataSettings(validation=0, test=0, scale_inputs=False)


@pytest.fixture(scope="module")
def encoder(read):
    return prepare(read("\n".join([HEADER, *ROWS]), missing=("-200",)), EVERY_ROW, ("y",)).encoder


def encoded(encoder, *lines):
    content = "\n".join(lines).encode()
    return encoder.encode(load_for(encoder, TableFile(path="new.csv"), content=content))


def test_a_hand_worked_row(encoder):
    row = encoded(encoder, HEADER, ROWS[3]).inputs[0]
    lit = {name: x for name, x in zip(encoder.feature_names, row[1:], strict=True) if x}
    assert lit == {"size": 3.25, "grade = 3+": 1, "region missing": 1}


@pytest.mark.parametrize("position", range(len(ROWS)))
def test_a_row_alone_encodes_as_in_a_batch(encoder, position):
    expected = encoded(encoder, HEADER, *ROWS).inputs[[position]]
    size, grade, region, _ = ROWS[position].split(";")
    for lines in (
        [HEADER, ROWS[position]],
        [ROWS[position]],
        [f"{size};{grade};{region}"],
        ["REGION\textra\t Grade\tsize", f"{region}\t1,000\t{grade}\t{size}"],
    ):
        assert np.array_equal(encoded(encoder, *lines).inputs, expected), lines


def test_every_row_with_a_value_gives_one_row(encoder):
    lines = ["region;size;grade", "EU;1;2", ";;", "", "EU;;", "average;3;2", ";;"]
    assert encoded(encoder, *lines).inputs[:, 1].tolist() == [1, 3.25, 3]


def test_unseen_and_missing_cells_are_counted(encoder):
    inputs, notes = encoded(encoder, HEADER, "oops;9;EU;", "1;9;EU;", ";1.0;eu;")
    assert '"size": 1 missing cell' in notes[0]
    assert '"size": 1 cell that is not a number ("oops")' in notes[1]
    assert '2 cells with a category that training never saw ("9")' in notes[2]
    assert inputs[:, 2:5].tolist() == [[0, 0, 0], [0, 0, 0], [1, 0, 0]]
    assert len(notes) == 3


def test_a_missing_column_is_named(encoder):
    with pytest.raises(DataError, match=r'needs: "grade"\.'):
        encoded(encoder, "size,region", "1,EU")
    with pytest.raises(DataError, match="2 columns and no header"):
        encoded(encoder, "1;EU")


def test_data_in_memory_encodes_as_a_file_does(encoder):
    frame = pd.DataFrame({"region": ["NA", None], "grade": [1, "3+"], "size": [1.234, -200]})
    expected = encoded(encoder, HEADER, ROWS[0], ROWS[3]).inputs
    assert np.array_equal(encoder.encode(table_from(frame)).inputs, expected)
    row = table_from([1.234, "01", "NA"], encoder)
    assert np.array_equal(encoder.encode(row).inputs, expected[:1])


def test_headerless_files_line_up_when_the_target_came_first(read):
    encoder = prepare(read("a,1,10\nb,2,30\na,4,20\n"), EVERY_ROW, ("1",)).encoder
    for line in ("b,5,50", ",5,50", "5,50"):
        assert encoded(encoder, line).inputs.tolist() == [[1, 5, 50]]


def test_a_date_is_read_in_the_order_that_training_showed(read):
    table = read("day,y\n31/01/2024,a\n01/03/2024,b\n")
    encoder = prepare(table, EVERY_ROW.replace(included=("day",), calendar=False), ("y",)).encoder
    assert encoded(encoder, "day", "01/02/2024").inputs.tolist() == [[1, 19754]]


def test_images_may_come_as_a_block_or_as_columns():
    table = load(Bundled(name="digits"))
    encoder = prepare(table, DataSettings(), ("digit",)).encoder
    block, expected = table.column("X").values[:3], encoder.encode(table).inputs[:3]
    for other in (
        table_from(block),
        table_from(block, encoder),
        table_from(block.reshape(3, 8, 8)),
    ):
        assert np.array_equal(encoder.encode(other).inputs, expected)


@pytest.mark.parametrize(
    "inputs",
    [
        [],
        [{"kind": "number", "column": "x", "scale": 0}],
        [{"kind": "number", "column": "y"}],
        [{"kind": "category", "column": "x", "labels": ["a", "a"]}],
        [{"kind": "array", "column": "x", "width": 4, "image_shape": [3, 3]}],
        [{"kind": "array", "column": "x", "width": 4, "center": [0, 0]}],
    ],
)
def test_an_inconsistent_encoder_is_rejected(inputs):
    with pytest.raises(ValidationError):
        Encoder.model_validate({"inputs": inputs, "targets": [{"column": "y"}]})
