from pathlib import Path

import pytest


@pytest.mark.parametrize(
    "line",
    [
        "train pets.csv --epochs 1 --out other.csv",
        "train pets.csv --epochs 1 --out notes",
        "predict n.talweg pets.csv --out other.xlsx",
        "predict n.talweg pets.csv --out other.talweg",
        "export n.talweg --to numpy --out other.onnx",
    ],
)
def test_a_slip_in_out_destroys_nothing(talweg, line):
    assert talweg("train pets.csv --epochs 1 --out n.talweg").status == 0
    (other := Path(line.split()[-1])).write_text("precious")
    result = talweg(line)
    assert (result.status, other.read_text()) == (1, "precious")
    assert "--overwrite" in result.err
