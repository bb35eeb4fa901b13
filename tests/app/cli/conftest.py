from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from talweg_app.cli import main


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def talweg(tmp_path, monkeypatch, capsys):
    """Runs a command line in a folder that holds pets.csv."""
    monkeypatch.chdir(tmp_path)
    sizes = np.random.default_rng(0).uniform(1, 9, 80).round(3)
    lines = ["id,size,color,price,pet"]
    for i, size in enumerate(sizes):
        color, pet = ["red", "blue", ""][i % 3], ["猫", "big dog"][int(size > 5)]
        lines.append(f"{i + 1},{size},{color},{1000 + 50 * size + i % 7:.2f},{pet}")
    Path("pets.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")

    def run(line):
        try:
            status = main(line.split())
        except SystemExit as stop:
            status = stop.code
        return Result(status, *capsys.readouterr())

    return run
