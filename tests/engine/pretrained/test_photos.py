"""Photos through a pretrained network, from the folder to the exports."""

import runpy
import shutil

import numpy as np
import pytest
from PIL import Image

import talweg
from talweg.analysis.media.neighbors import nearest_photos
from talweg.analysis.media.occlusion import region_effects
from talweg.errors import DataError
from talweg.pretrained import cache
from talweg.pretrained.choice import usual_grid
from tests.support.exports import assert_same, session_of
from tests.support.pretrained import COLORS, photo, photo_folder

pytestmark = pytest.mark.usefixtures("hub")


@pytest.fixture
def photos(tmp_path):
    return photo_folder(tmp_path / "photos")


def test_a_photo_keeps_its_proportions(photos):
    network = talweg.train(photos)
    (code,) = network._model.encoder.inputs
    assert code.frame == (14 * 4, 18 * 4) and network.evaluate()["accuracy"] == 1
    Image.new("RGB", (300, 100), "white").save(photos / "wide.png")
    table = talweg.api.table_import.to_predict_on(photos / "wide.png", network._snapshot)
    is_white = (code.cell(table.column("picture"), 0) == 255).all(2)
    assert (is_white.any(0).sum(), is_white.any(1).sum()) == (56, 19)
    assert usual_grid(np.array([[3, 4], [4, 3]] * 5)) == (16, 16)


def test_a_photo_unlike_any_is_marked_and_files_arrays_and_images_agree(photos, tmp_path, caplog):
    network, random = talweg.train(photos), np.random.default_rng(1)
    new = [photo(random, COLORS["green"]), Image.new("RGB", (72, 96), "yellow")]
    (folder := tmp_path / "new").mkdir()
    for number, image in enumerate(new):
        image.save(folder / f"{number}.png")
    found = network.predict(folder)
    assert found.unfamiliar.tolist() == [False, True] and found.prediction[0] == "green"
    assert "Marked 1 photo as unfamiliar" in caplog.text
    for given in (np.array(new), np.array(new[0])):
        same = network.predict(given).probability_red
        np.testing.assert_allclose(same, found.probability_red[: len(same)], atol=1e-5)
    with pytest.raises(DataError, match="from 0 to 255"):
        network.predict(np.array(new) / 255)


def test_the_regions_the_neighbors_and_a_wrong_label(tmp_path):
    photos = photo_folder(tmp_path, 30)
    shutil.move(photos / "red/00.png", photos / "blue/wrong.png")
    network = talweg.train(photos, test=0)
    assert network.doubtful_labels()[["file", "predicted"]].values.tolist() == [
        ["blue/wrong.png", "red"]
    ]
    model, dataset = network._model, network._kept.dataset()
    (code,), row = model.encoder.inputs, dataset.table.column("file").labels.index("green/03.png")
    label = model.encoder.targets[0].classes.index("green")
    effects = region_effects(model, code.cell(dataset.table.column("picture"), row), label)
    assert effects[:2, :2].min() > 3 * effects[4:, 4:].clip(0).max()
    near = nearest_photos(dataset, model.encoder.encode(dataset.table).inputs[row])
    assert near.rows[0] == row and set(near.targets) == {"green"}


@pytest.mark.parametrize("unfrozen", [0, 1])
def test_every_export_predicts_as_talweg_does(photos, tmp_path, reference, unfrozen):
    reference("torch")
    network = talweg.train(photos, unfrozen=unfrozen, epochs=3)
    Image.new("RGB", (200, 90), "yellow").save(photos / "red/odd.jpg")
    found = network.predict(photos).iloc[[0, 15, -1]]
    paths = [photos / name for name in found.pop("file")]
    wanted = {
        name: found[name].to_numpy(object if name == "prediction" else None) for name in found
    }
    assert wanted["unfamiliar"][-1]
    for to in ("numpy", "torch"):
        network.export(path := tmp_path / f"as_{to}.py", to)
        exported = runpy.run_path(str(path))
        assert "talweg" not in "".join(x for x in path.read_text().split("\n") if "import " in x)
        assert_same(exported["predict"](paths), wanted, 1e-4)
    pixels = np.array([exported["INPUTS"][0].pixels(path) for path in paths], np.float32)
    network.export(tmp_path / "a.onnx"), network.export(tmp_path / "b.onnx", numbers_only=True)
    said, chances, flags = session_of(tmp_path / "a.onnx").run(None, {"picture": pixels})
    columns = {f"probability_{name}": x for name, x in zip(sorted(COLORS), chances.T, strict=True)}
    assert_same({"prediction": said, **columns, "unfamiliar": flags}, wanted, 1e-4)
    (numbers,) = session_of(tmp_path / "b.onnx").run(None, {"input": pixels})
    np.testing.assert_allclose(numbers, chances, atol=1e-3)


def test_embedded_photos_serve_without_their_folder(photos, tmp_path):
    network = talweg.train(photos)
    network.save(path := tmp_path / "a.talweg", data=True)
    wanted = network._kept.dataset().test.inputs
    shutil.rmtree(photos), cache.clear_cache()
    np.testing.assert_allclose(talweg.load(path)._kept.dataset().test.inputs, wanted, atol=1e-4)


@pytest.mark.parametrize(
    "settings", [{}, {"unfrozen": 1, "epochs": 2}, {"hidden": 8, "epochs": 30}]
)
def test_the_older_features_work_with_it(photos, tmp_path, settings):
    network = talweg.train(photos, **settings)
    network.save(path := tmp_path / "a.talweg")
    again = talweg.load(path)
    assert again.predict(photos).equals(network.predict(photos))
    assert "same pretrained features" in again.conclusion() and again.diagnosis()
    again.report(tmp_path / "a.html", rows=True), again.export(tmp_path / "a.svg")
    assert "dinov2-small reads" in (tmp_path / "a.html").read_text("utf-8")
    assert "Pretrained" in (tmp_path / "a.svg").read_text("utf-8")
    assert len(again.on_all_rows().predict(photos, reasons=1)) == 36 and again.drift(photos).empty


def test_a_graph_decides_whether_it_is_used(photos):
    def trained(first):
        graph = first.then("dense").then("softmax").then("output")
        return talweg.train(photos, graph=graph, epochs=2)._model.encoder.inputs[0].kind

    assert trained(talweg.Layer("pretrained", unfrozen=1).then("dropout")) == "photo"
    assert trained(talweg.Layer("input")) == "array"
