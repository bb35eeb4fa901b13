import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from talweg.data import Bundled, DataSettings, Encoder, load, prepare, table_from
from talweg.errors import DataError, SettingsError

NOISE = np.random.default_rng(0).normal(size=200)
CLASSES = ["a", "b"] * 100


def prepared(columns, **settings):
    return prepare(table_from(columns), DataSettings(**settings), ("y",))


def parts(data):
    return data.train, data.validation, data.test


@given(sizes=st.lists(st.integers(1, 40), min_size=2, max_size=4), seed=st.integers(0, 99))
def test_every_row_lands_in_one_part_and_every_class_trains(sizes, seed):
    classes = np.repeat(np.arange(len(sizes)), sizes)
    data = prepared(
        {"x": NOISE[: len(classes)], "y": classes}, seed=seed, tasks=(("y", "classify"),)
    )
    assert sorted(np.concatenate([part.rows for part in parts(data)])) == list(range(len(classes)))
    assert set(data.train.targets["y"]) == set(classes)
    tested = np.bincount(data.test.targets["y"], minlength=len(sizes))
    assert np.abs(tested - 0.15 * np.array(sizes)).max() < 2


def test_amounts_are_stratified_and_scaled():
    data = prepared({"x": NOISE[::-1], "y": NOISE * 50 + 1000})
    deciles = np.argsort(np.argsort(NOISE)) // 20
    assert np.bincount(deciles[data.test.rows]).tolist() == [3] * 10
    code, values = data.encoder.target("y"), data.train.targets["y"]
    assert values.dtype == np.float32 and values.std() == pytest.approx(1)
    assert values * code.scale + code.center == pytest.approx(NOISE[data.train.rows] * 50 + 1000)


def test_held_out_rows_teach_the_encoder_nothing():
    x, words = NOISE.copy(), np.array(["p", "q", "r", "s"] * 50)
    before = prepared({"x": x, "word": words, "y": CLASSES})
    held = np.concatenate([before.validation.rows, before.test.rows])
    x[held], words[held] = x[held] + 1e6, "z"
    after = prepared({"x": x, "word": words, "y": CLASSES})
    assert after.encoder == before.encoder
    assert np.array_equal(after.train.inputs, before.train.inputs)


def test_copies_of_a_row_stay_together_unless_repeats_are_the_data():
    data = prepared({"id": range(400), "x": np.tile(NOISE, 2), "y": CLASSES * 2})
    assert set(data.train.rows % 200).isdisjoint(data.test.rows % 200)
    assert len(data.test) == 60
    gate = prepared({"a": [0, 0, 1, 1] * 25, "b": [0, 1, 0, 1] * 25, "y": [0, 1, 1, 0] * 25})
    assert len(np.unique(gate.train.inputs, axis=0)) == 4


@pytest.mark.parametrize("name", ["penguins", "diabetes", "digits"])
def test_a_stored_encoder_gives_the_same_bits(name):
    table = load(Bundled(name=name))
    first = prepare(table, DataSettings(), (table.default_target,))
    stored = Encoder.model_validate_json(first.encoder.model_dump_json())
    again = prepare(table, DataSettings(), (table.default_target,), encoder=stored)
    for a, b in zip(parts(first), parts(again), strict=True):
        assert a.inputs.flags.c_contiguous and a.inputs.dtype == np.float32
        assert (a.inputs[:, 0] == 1).all() and a.inputs.shape == (len(a), 1 + stored.width)
        assert a.inputs.tobytes() == b.inputs.tobytes()
        assert np.array_equal(*(part.targets[table.default_target] for part in (a, b)))


def test_no_target_is_an_input():
    data = prepare(load(Bundled(name="penguins")), DataSettings(), ("body_mass_g", "Sex"))
    assert {code.column for code in data.encoder.inputs}.isdisjoint({"body_mass_g", "sex"})
    assert sum(map(len, parts(data))) == 333
    assert data.train.targets["sex"].dtype == np.int64


def test_awkward_numbers_scale_cleanly():
    columns = {"flat": [14.62] * 200, "big": 1e9 + NOISE / 100, "huge": NOISE * 1e300}
    data = prepared({**columns, "y": CLASSES}, included=("flat",))
    noise = NOISE[data.train.rows]
    _, flat, big, huge = data.train.inputs.T
    assert not flat.any()
    for values in (big, huge):
        assert values == pytest.approx((noise - noise.mean()) / noise.std(), abs=1e-4)


def test_an_image_is_scaled_as_a_whole():
    data = prepare(load(Bundled(name="digits")), DataSettings(), ("digit",))
    assert data.train.inputs[:, 1:].std() == pytest.approx(1, abs=1e-4)
    assert np.abs(data.train.inputs).max() < 2


def test_in_order_keeps_the_future_for_the_test():
    data = prepared({"x": NOISE, "y": CLASSES}, split="in_order")
    assert np.concatenate([part.rows for part in parts(data)]).tolist() == list(range(200))
    assert [len(part) for part in parts(data)] == [140, 30, 30]


def test_five_rows_all_train_and_a_lone_counter_is_an_input():
    data = prepared({"x": [1, 2, 3, 4, 5], "y": [1.5, 4.1, 9.2, 16.3, 25.4]})
    assert [part.inputs.shape for part in parts(data)] == [(5, 2), (0, 2), (0, 2)]


def test_classes_keep_their_spelling(read):
    table = read("x,y\n" + "".join(f"{x},{y}\n" for x, y in enumerate(["+1", "-1", "02"] * 9)))
    assert prepare(table, DataSettings(), ("y",)).encoder.targets[0].classes == ("-1", "+1", "02")


def test_inputs_that_give_the_target_away_are_left_out():
    total = prepared({"a": NOISE, "b": NOISE**2, "c": NOISE**3, "y": NOISE + NOISE**2})
    assert total.encoder.feature_names == ("c",)
    telling = NOISE + 2 * (np.array(CLASSES) == CLASSES[0])
    renamed = prepared({"x": telling, "code": [7, 3] * 100, "y": CLASSES})
    assert renamed.encoder.feature_names == ("x",)
    alone = prepared({"a": NOISE, "b": NOISE**2, "y": NOISE + NOISE**2})
    assert alone.encoder.feature_names == ("a", "b")
    assert not prepared({"x": NOISE, "y": NOISE**2 - 1}).notes


@pytest.mark.parametrize(
    ("target", "settings", "message"),
    [
        (["a"] * 200, {}, 'always "a"'),
        ([None] * 200, {}, "is empty"),
        ([f"name {n}" for n in range(200)], {}, "too many for classes"),
        (CLASSES, {"tasks": (("y", "regress"),)}, "holds words"),
        (CLASSES, {"ignored": ("x",)}, "no input columns"),
        (CLASSES, {"ignored": ("z",)}, 'no column "z"'),
        (["a"] * 170 + ["b"] * 30, {"split": "in_order"}, "sorted by class"),
    ],
)
def test_refusals(target, settings, message):
    with pytest.raises(DataError, match=message):
        prepared({"x": NOISE, "y": target}, **settings)


def test_shares_must_leave_rows_to_train_on():
    with pytest.raises(SettingsError, match="less than 1"):
        DataSettings().replace(validation=0.5, test=0.5)


def test_a_table_without_inputs_is_told_so_and_not_to_check_its_separator():
    with pytest.raises(DataError, match='Its only column is "y"'):
        prepare(table_from({"y": np.arange(50) / 7}), DataSettings(), ("y",))
