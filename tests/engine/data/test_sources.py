import subprocess
import sys

import numpy as np
import pytest
from pydantic import TypeAdapter

from talweg.data import BUILT_IN, Bundled, Generated, Source, TableFile, load, source_for
from talweg.errors import DataError


@pytest.mark.parametrize(
    ("name", "rows", "columns", "target", "task"),
    [
        ("xor", 400, 3, "class", "classify"),
        ("blobs", 400, 3, "class", "classify"),
        ("sine", 400, 2, "y", "regress"),
        ("penguins", 344, 8, "species", "classify"),
        ("iris", 150, 5, "species", "classify"),
        ("wine", 178, 14, "cultivar", "classify"),
        ("breast-cancer", 569, 31, "diagnosis", "classify"),
        ("diabetes", 442, 11, "progression", "regress"),
        ("digits", 1797, 2, "digit", "classify"),
    ],
)
def test_built_in_sets(name, rows, columns, target, task):
    table = load(BUILT_IN[name].source)
    assert (table.rows, len(table.columns), table.default_target) == (rows, columns, target)
    assert table.column(target).task == task
    assert not any(column.unused_reason for column in table.columns)


@pytest.mark.parametrize("name", ["xor", "circles", "moons", "spirals", "blobs"])
def test_noise_blurs_every_pattern_alike(name):
    def neighbors_that_disagree(noise):
        x1, x2, classes = (c.values for c in load(Generated(name=name, noise=noise)).columns)
        distances = np.hypot(x1 - x1[:, None], x2 - x2[:, None]) + 9 * np.eye(len(x1))
        return np.mean(classes[distances.argmin(1)] != classes)

    assert neighbors_that_disagree(0) == 0
    assert 0.1 < neighbors_that_disagree(0.6) < 0.45


def test_the_seed_decides_the_points():
    first, again, other = (load(Generated(name="moons", seed=s)).columns[0] for s in (1, 1, 2))
    assert np.array_equal(first.values, again.values)
    assert not np.array_equal(first.values, other.values)


def test_sources_survive_json():
    adapter = TypeAdapter(Source)
    for source in [*(entry.source for entry in BUILT_IN.values()), TableFile(path="a/b.csv")]:
        assert adapter.validate_json(source.model_dump_json()) == source


def test_source_for_takes_paths_and_names(tmp_path):
    (tmp_path / "iris").write_text("a,b\n1,2\n")
    assert source_for(str(tmp_path / "iris")) == TableFile(path=str(tmp_path / "iris"))
    assert source_for("Breast_Cancer") == Bundled(name="breast-cancer")
    with pytest.raises(DataError, match='Did you mean "penguins"'):
        source_for("pengiuns")
    with pytest.raises(DataError, match="a subfolder for each class"):
        load(source_for(str(tmp_path)))


def test_columns_are_found_loosely_and_near_names_offered():
    table = load(Bundled(name="penguins"))
    assert table.column(" SPECIES ").name == "species"
    with pytest.raises(DataError, match='Did you mean "island"'):
        table.column("iland")


def test_built_in_sets_are_prepared_without_pandas():
    script = """
import sys
from talweg.data import *
for entry in BUILT_IN.values():
    if isinstance(entry.source, Published) or entry.source.name == "co2":  # which has dates
        continue
    table = load(entry.source)
    targets = (table.default_target,)
    encoder = prepare(table, DataSettings(), targets).encoder
    prepare(table, DataSettings(), targets, encoder=encoder)
sys.exit("pandas" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
