import numpy as np
import pandas as pd
import pytest

import talweg
from talweg import Layer, TalwegError

X = np.random.default_rng(0).normal(size=(120, 3))


def train(*data, **settings):
    return talweg.train(*data, **{"epochs": 5, **settings})


@pytest.fixture
def frame():
    columns = {
        "size": X[:, 0],
        "region": ["NA", "EU", None] * 40,
        "zip": pd.Categorical([10, 20] * 60),
        "count": pd.array([1, 2, None, 7] * 30, "Int64"),
        "y": np.where(X[:, 0] > 0, "up", "down"),
    }
    return pd.DataFrame(columns, index=range(500, 620))


def test_a_saved_network_carries_its_data_and_predicts_the_same(frame, tmp_path):
    network = train(frame)
    network.save(tmp_path / "saved.talweg")
    loaded = talweg.load(tmp_path / "saved.talweg")
    assert (loaded.inputs, loaded.targets) == (("size", "region", "zip", "count"), ("y",))
    assert loaded.scores() == network.scores()
    pd.testing.assert_frame_equal(loaded.predict(frame), network.predict(frame))
    with pytest.raises(TalwegError, match="Name another file"):
        loaded.export(tmp_path / "saved.talweg", "numpy")


def test_a_frame_trains_as_its_file_does(frame, tmp_path):
    frame.to_csv(tmp_path / "frame.csv", index=False)
    from_file = train(tmp_path / "frame.csv", kinds={"zip": "category"})
    assert from_file.scores() == train(frame).scores()
    assert from_file.scores() == train(frame.drop(columns="y"), frame["y"]).scores()


def test_a_row_gets_one_answer_in_any_form(frame):
    network = train(frame)
    batch = network.predict(frame[frame.columns[::-1]])
    assert batch.index.equals(frame.index)
    row = frame.iloc[3]
    for form in (row, row.to_dict(), [row.to_dict()], frame[3:4], row.tolist()[:-1]):
        (found,) = network.predict(form)["probability_up"]
        assert found == pytest.approx(batch["probability_up"].iloc[3], abs=1e-12)


@pytest.mark.parametrize("labels", [[3, 7], [False, True], ["01", "02"], ["a", "b"]])
def test_classes_come_back_as_they_were_given(labels):
    y = np.array(labels)[(X[:, 0] > 0).astype(int)]
    assert (train(X, y, epochs=60).predict(X)["prediction"] == y).mean() > 0.8


def test_a_frames_numbered_columns_keep_their_numbers():
    numbered = pd.DataFrame(X)
    network = train(numbered, target=1)
    assert (network.inputs, network.targets) == (("0", "2"), ("1",))
    for form in (numbered.drop(columns=1), X, X[:, [0, 2]]):
        pd.testing.assert_frame_equal(network.predict(form), network.predict(numbered))


def test_one_input_and_one_image(frame):
    by_name = train(frame["size"], frame["y"]).predict(frame["size"])
    assert by_name.index.equals(frame.index)
    assert len(train(X[:, 0], X[:, 1]).predict([1.0, 2.0])) == 2
    images = X.reshape(60, 2, 3)
    network = train(images, np.arange(60) % 2)
    pd.testing.assert_frame_equal(network.predict(images[0]), network.predict(images[:1]))


def test_a_graph_with_two_outputs(frame):
    shared = Layer("input").then("dense", units=4).then("tanh")
    classes = shared.then("dense").then("softmax").then("output", targets="y")
    network = train(frame, graph=[classes, shared.then("dense").then("output", targets="size")])
    assert list(network.predict(frame))[::3] == ["prediction", "prediction_size"]
    assert "rmse" in network.scores("size")["test"]


def test_notes_are_logged(frame, caplog):
    train(frame[["size", "y"]], hidden=0)
    assert not caplog.text
    train(frame).predict(frame.assign(region="Mars"))
    assert "Mars" in caplog.text


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda f: train(f, epoch=3), 'mean "epochs"'),
        (lambda f: train(f, f["y"]), "Both the data and y"),
        (lambda f: train(f[["size"]], f["y"][::-1]), "different orders"),
        (lambda f: train(X, [1, 2]), "120 rows, but y has 2"),
        (lambda f: train(X, target=1), "Name columns by text"),
        (lambda f: train(f, hidden=4, graph=Layer("input")), "when a graph is given"),
        (lambda f: train(f).predict(f.drop(columns="zip")), 'needs: "zip"'),
        (lambda f: Layer("dense", size=3), 'no setting "size"'),
    ],
)
def test_refusals(frame, call, message):
    with pytest.raises(TalwegError, match=message):
        call(frame)


def test_a_column_name_given_as_y_points_to_target(frame):
    with pytest.raises(TalwegError, match="give target='y'"):
        train(frame, "y")


def test_a_frame_with_thousands_reads_as_its_file_does(tmp_path):
    (tmp_path / "old.csv").write_text("pay,rate,y\n30000,1,a\n41000,0,b\n35000,3,a\n52000,2,b\n")
    (tmp_path / "new.csv").write_text('pay,rate\n"34,830",0.5\n')
    network = train(tmp_path / "old.csv")
    expected = network.predict({"pay": 34830, "rate": 0.5})
    for data in (tmp_path / "new.csv", pd.read_csv(tmp_path / "new.csv")):
        pd.testing.assert_frame_equal(network.predict(data), expected)


def test_what_was_decided_about_a_frame_is_logged_once(frame, caplog):
    train(frame.assign(code=["01067", "80331"] * 60, fee=["$5", "¥700"] * 60), target="y")
    assert caplog.text.count("as categories") == caplog.text.count("mixes the currencies") == 1
