"""Faults that users report against other tools. Each goes from a file to a network."""

import numpy as np
import pytest

import talweg
from talweg.data import DataSettings, prepare
from talweg.errors import DataError

X = np.random.default_rng(0).normal(size=300).round(4)
SIGN = np.where(X > 0, "up", "down")


@pytest.fixture
def learn(read, tmp_path):
    """Gives the table, its dataset and the predictions for its own rows, which must be finite."""

    def learn(include=(), **columns):
        rows = [columns, *zip(*columns.values(), strict=True)]
        text = "".join(",".join(map(str, row)) + "\n" for row in rows)
        (path := tmp_path / "table.csv").write_text(text)
        table = read(text)
        data = prepare(table, DataSettings(included=include), ("y",))
        network = talweg.train(path, include=include, hidden=8, epochs=40, learning_rate=0.03)
        predicted = network.predict(path)
        assert len(predicted) == len(rows) - 1
        assert np.isfinite(predicted.select_dtypes("number")).all(axis=None)
        return table, data, predicted

    return learn


def test_integer_labels_are_classes(learn):
    _, data, predicted = learn(x=X, y=np.digitize(X, [-0.5, 0.5]) + 1)
    assert data.encoder.target("y").classes == ("1", "2", "3")
    assert set(predicted["prediction"]) == {1, 2, 3}


def test_the_category_na_is_not_missing(learn):
    table, _, predicted = learn(("region",), region=np.where(X > 0, "NA", "EU"), x=X[::-1], y=SIGN)
    assert table.column("region").missing == 0
    assert predicted["prediction"].tolist() == SIGN.tolist()


def test_rows_sorted_by_class_put_every_class_in_every_part(learn):
    _, data, _ = learn(x=np.sort(X), y=["a"] * 140 + ["b"] * 140 + ["c"] * 20)
    for part in (data.train, data.validation, data.test):
        assert set(part.targets["y"]) == {0, 1, 2}


def test_a_class_with_one_row_trains(learn):
    _, data, predicted = learn(x=X, y=["rare", *SIGN[1:]])
    assert 0 in data.train.rows
    assert "probability_rare" in predicted


def test_a_constant_is_left_out_or_scaled_to_zero(learn):
    columns = {"flat": [14.62] * 300, "x": X, "y": SIGN}
    assert learn(**columns)[1].encoder.feature_names == ("x",)
    assert not learn(("flat",), **columns)[1].train.inputs[:, 1].any()


def test_a_stray_word_leaves_a_column_numeric(learn):
    table, data, _ = learn(x=[*X[:150], "broken", *X[151:]], y=SIGN)
    assert (table.column("x").kind, data.encoder.width) == ("number", 1)
    assert any('"broken"' in note for note in table.notes)


def test_small_differences_near_a_billion_survive(learn):
    _, _, predicted = learn(x=1e9 + X, y=1e9 + 2 * X)
    assert np.abs(predicted["prediction"] - (1e9 + 2 * X)).mean() < 0.3  # float32 steps by 64


def test_rows_without_a_target_are_counted_and_left_out(learn):
    _, data, _ = learn(x=X, y=["", "?", "", *SIGN[3:]])
    used = np.concatenate([part.rows for part in (data.train, data.validation, data.test)])
    assert sorted(used) == list(range(3, 300))
    assert any("3 rows with no value" in note for note in data.notes)


def test_infinite_values_are_counted_as_missing(learn):
    table, data, _ = learn(x=["inf", "-Infinity", "1e999", *X[3:]], y=[*X[:-1], "inf"])
    assert [column.missing for column in table.columns] == [3, 1]
    assert any("3 missing cells" in note for note in data.notes)


def test_one_class_is_refused_by_name(learn):
    with pytest.raises(DataError, match='always "up"'):
        learn(x=X, y=["up"] * 300)


@pytest.mark.parametrize("y", [list("ababa"), [1.5, 4.1, 9.2, 16.3, 25.4]])
def test_five_rows_all_train(learn, y):
    assert len(learn(x=X[:5], y=y)[1].train) == 5
