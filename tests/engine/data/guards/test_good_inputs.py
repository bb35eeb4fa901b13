"""A guard finds repeated measurements and leaks, and throws away nothing that predicts."""

import numpy as np
import pandas as pd
import pytest

import talweg
from talweg.data import DataSettings, TableFile, load, prepare, table_from
from tests.support.misleading import cut, plain, r2


@pytest.fixture(params=[1, 2])
def random(request):
    return np.random.default_rng(request.param)


def prepared(frame, **settings):
    return prepare(table_from(frame), DataSettings(**settings), ("y",))


def inputs_of(data):
    return [code.column for code in data.encoder.inputs]


def rides(random, rows=1000):
    km, minutes = random.uniform(1, 20, (2, rows)).round(1)
    weekday = random.choice(["Mon", "Tue", "Sat"], rows)
    return pd.DataFrame({"km": km, "minutes": minutes, "weekday": weekday})


def test_the_inputs_of_a_formula_stay_and_the_formula_is_named(random, caplog):
    table = rides(random, 3000).eval("y = 3 + 1.8 * km + 0.25 * minutes").round(2)
    table, fresh = cut(table, 1000)
    assert r2(talweg.train(table), fresh) > 0.99
    assert 'found: 3 + 1.8 × "km" + 0.25 × "minutes"' in caplog.text
    assert "flatter" not in caplog.text


@pytest.mark.parametrize(
    "formula", ["km + minutes", "km - minutes", "(km + minutes) / 2", "5 * km"]
)
def test_plain_parts_are_left_out_only_if_the_others_still_predict(random, formula):
    table = rides(random).eval(f"y = {formula}")
    assert inputs_of(data := prepared(table)) == ["km", "minutes", "weekday"]
    assert data.roles.leaks
    table["estimate"] = table["y"] + random.normal(0, table["y"].std(), len(table))
    assert "km" not in inputs_of(prepared(table))


@pytest.mark.parametrize("is_sorted", [False, True])
@pytest.mark.parametrize("noise", [0.05, 1])
def test_codes_that_drive_the_target_are_an_input(random, is_sorted, noise):
    code = random.integers(0, 100, 3000)
    table = plain(random, 3000).assign(part=[f"E{number}" for number in code])
    table["y"] = random.normal(0, 5, 100)[code] + noise * random.normal(size=3000)
    data = prepared(table.sort_values("part") if is_sorted else table)
    assert ("part" in inputs_of(data), data.split.kind) == (True, "random")


def measured(random, subject, occasion, count=40, first=1):
    who, when = np.divmod(np.arange(count * 10), 10)
    level = random.normal(size=count)[who]
    y = level + 0.1 * when + random.normal(0, 0.2, len(who))
    return pd.DataFrame({subject: who + 1, occasion: when + first, "x": level + y, "y": y}).assign(
        x=lambda t: t["x"] + random.normal(size=len(t))
    )


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("occasion", ["Time", "week", "year"])
def test_repeated_measurements_stay_together(random, occasion, shuffled):
    table = measured(random, "Chick", occasion)
    data = prepared(table.sample(frac=1, random_state=0) if shuffled else table)
    assert (data.split.kind, data.split.column, inputs_of(data)) == (
        "group",
        "Chick",
        [occasion, "x"],
    )
    assert "Chick" in inputs_of(prepared(table, split="random"))


def test_a_row_for_each_place_and_date_is_split_by_time_and_keeps_the_place(random):
    table = measured(random, "state", "year", first=1990)
    data = prepared(table.assign(state="S" + table["state"].astype(str)))
    assert (data.split.kind, data.split.column) == ("time", "year")
    assert "state" in inputs_of(data)


@pytest.mark.parametrize("name", ["dose", "age"])
def test_an_amount_that_the_rows_are_sorted_by_is_no_id(random, name):
    for table in (
        measured(random, name, "day"),
        plain(random, 200).assign(**{name: range(30, 230)}),
    ):
        table["y"] = np.sqrt(table[name]) + random.normal(0, 0.3, len(table))
        assert name in inputs_of(prepared(table))


def test_serial_numbers_are_no_input(random):
    serials = 526_301_100 + random.integers(1, 9000, 500).cumsum()
    assert prepared(plain(random, 500).assign(PID=serials)).roles.left_out == {"PID": "id"}


def test_a_first_name_makes_no_group(random):
    data = prepared(
        plain(random, 2000).assign(firstname=[f"N{chr(65 + i % 50)}" for i in range(2000)])
    )
    assert data.split.kind == "random"


def test_the_date_of_hiring_is_not_when_a_row_was_observed(real_data):
    table = load(TableFile(path=str(real_data / "text" / "salaries.csv")))
    assert prepare(table, DataSettings(), (table.default_target,)).split.kind == "random"


@pytest.mark.parametrize(
    ("counts", "task"),
    [
        ({0: 451, 1: 34, 2: 17, 3: 19, 7: 42, 12: 38}, "regress"),
        (dict(enumerate([4141, 782, 174, 30, 24, 9, 12, 12, 5, 1])), "regress"),
        (dict(enumerate([90, 140, 300, 250, 160, 90, 40, 20])), "regress"),
        (dict(enumerate([210, 280, 35, 3, 9, 17, 40], 1)), "classify"),
        (dict(enumerate([232, 25, 161])), "classify"),
        (dict.fromkeys(range(10), 50), "classify"),
    ],
)
def test_counts_are_amounts_and_codes_are_classes(counts, task):
    assert (
        table_from({"y": np.repeat(list(counts), list(counts.values()))}).column("y").task == task
    )


def test_an_input_that_nearly_settles_the_target_is_named(random):
    table = plain(random, 1500)
    grades = pd.qcut(table["y"], 30, labels=[f"G{number}" for number in range(30)]).astype(str)
    accepted = random.random(1500) < 0.78
    spent = np.where(accepted & (random.random(1500) < 0.99), random.exponential(99, 1500), 0)
    for leaky in (table.assign(hint=grades), table.assign(hint=spent, y=accepted)):
        assert [leak.columns for leak in prepared(leaky).roles.leaks] == [("hint",)]


def test_a_column_of_one_value_and_blanks_is_not_the_default_target():
    path = __file__.rpartition("engine")[0] + "fixtures/awkward/default-target-one-value.csv"
    assert load(TableFile(path=path)).default_target == "satisfied"


def grid(**axes):
    return pd.MultiIndex.from_product(axes.values(), names=axes).to_frame(index=False)


def designed_tables(random):
    yield grid(x=range(-20, 21), t=range(20)).eval("y = sin(x / 2) * exp(-t / 20)")
    yield grid(a=range(-20, 21), b=range(-20, 21)).eval("y = a * b")
    trial = grid(treatment=[f"drug {letter}" for letter in "ABCDEFGHIJKL"], time=range(1, 9))
    yield trial.assign(y=random.normal(0, 5, 12).repeat(8) + random.normal(size=96))
    ages = pd.DataFrame(
        {"age": np.sort(random.integers(18, 80, 900)), "x": random.normal(size=900)}
    )
    yield ages.eval("y = x * (age - 49)")
    spectrum = pd.DataFrame({"wavelength": range(400, 700), "x": random.normal(size=300)})
    yield spectrum.eval("y = exp(-((wavelength - 550) / 6) ** 2) + 0.02 * x")
    for name in ("humid", "reynolds_number"):
        values = np.sort(random.choice(100_000, 200, replace=False))
        yield pd.DataFrame({name: values, "x": random.normal(size=200)}).eval(
            f"y = {name}**0.5 + x"
        )
    parts = pd.DataFrame(random.normal(size=(100, 4)), columns=["mass", "length", "cost", "y"])
    parts = parts.assign(part=[f"E{i}" for i in range(100)]).sample(
        3000, replace=True, random_state=0
    )
    yield parts.assign(x=random.normal(size=3000)).eval("y = y + x")


def test_a_grid_a_sweep_and_a_sorted_amount_are_no_ids(random):
    for table in designed_tables(random):
        data = prepared(table)
        assert set(inputs_of(data)) == set(table) - {"y"}
        assert data.split.kind == "random"


def test_the_rows_are_not_split_by_the_class_to_predict(random):
    with pytest.raises(talweg.TalwegError, match="cannot be split by the target"):
        prepared(rides(random).rename(columns={"weekday": "y"}), group="y")
