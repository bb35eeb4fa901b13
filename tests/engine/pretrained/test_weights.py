"""Where the weights come from, and the cache of what they give."""

import json
import zipfile

import numpy as np
import pytest

import talweg
from talweg.data.linking import link_table
from talweg.data.sources import TableFile
from talweg.errors import DataError, SettingsError
from talweg.pretrained import cache, frozen_pass, models
from talweg.progress import Canceled, TimeLeft
from talweg.training.job import Job
from talweg_app.cli import main
from tests.support.mirror import use_hub
from tests.support.pretrained import (
    ENGLISH,
    PHOTOS,
    model_folder,
    photo_files,
    photo_folder,
    reviews,
    text_files,
)


@pytest.fixture
def photos(tmp_path):
    return photo_folder(tmp_path / "photos")


@pytest.fixture
def rows_run(monkeypatch):
    """How many rows each frozen pass was asked for."""
    counts, usual = [], frozen_pass.FrozenPass.run_each

    def counting(self, lengths, *more):
        counts.append(len(lengths))
        usual(self, lengths, *more)

    monkeypatch.setattr(frozen_pass.FrozenPass, "run_each", counting)
    return counts


def test_the_command_line_says_what_it_fetches_once_and_sends_nothing(
    hub, photos, tmp_path, capsys, monkeypatch
):
    monkeypatch.setenv("HF_TOKEN", "hf_secret")
    command = ["train", str(photos), "--out", str(tmp_path / "a.talweg"), "--overwrite"]
    assert main(command) == 0
    said = capsys.readouterr().err
    assert f"Downloading {PHOTOS} from the Hugging Face Hub (88 MB, Apache 2.0 license)." in said
    assert {method for method, _, _ in hub.requests} == {"HEAD", "GET"}
    assert not any(word in repr(hub.requests) for word in ("secret", "photos", "uthorization"))
    hub.requests.clear()
    assert main(command) == 0
    assert "Downloading" not in capsys.readouterr().err and not hub.requests


def test_offline_it_trains_without_them_and_says_what_that_costs(photos, caplog):
    network = talweg.train(photos, epochs=1)
    assert "out of reach" in caplog.text and "four times as many mistakes" in caplog.text
    assert network._model.encoder.picture == (3, 64, 48)
    with pytest.raises(DataError, match="Cannot download"):
        talweg.train(photos, pretrained=PHOTOS)


def test_none_and_tiny_pictures_fetch_nothing(hub, photos, caplog):
    talweg.train(photos, pretrained="none", epochs=1)
    talweg.train("digits", epochs=1)
    assert not hub.requests and "pretrained" not in caplog.text


def test_a_project_refers_to_the_weights_and_opening_never_downloads(
    hub, photos, tmp_path, monkeypatch, capsys
):
    network = talweg.train(photos)
    network.save(path := tmp_path / "a.talweg")
    with zipfile.ZipFile(path) as archive:
        (code,) = json.loads(archive.read("talweg.json"))["runs"][0]["preprocessing"]["inputs"]
    assert code["model"]["checksums"] == list(models.KNOWN[PHOTOS].checksums)
    assert network._model.plan.size == (1 + 32) * 3
    wanted = network.predict(photos)
    use_hub(monkeypatch, tmp_path / "another computer", f"http://127.0.0.1:{hub.server_port}")
    frozen_pass.frozen_pass.cache_clear(), cache.clear_cache(), hub.requests.clear()
    with pytest.raises(DataError, match=f"run: talweg pretrained {PHOTOS}"):
        talweg.load(path).predict(photos)
    assert not hub.requests
    assert main(["pretrained", str(path)]) == 0
    found = talweg.load(path).predict(photos)
    np.testing.assert_allclose(found.probability_red, wanted.probability_red, atol=1e-5)


def test_weights_must_match_their_checksum(hub, photos, tmp_path):
    sound = hub.models[PHOTOS][models.WEIGHTS]
    hub.models[PHOTOS][models.WEIGHTS] = sound[:-1] + b"!"
    with pytest.raises(DataError, match="damaged"):
        models.download(PHOTOS)
    hub.models[PHOTOS][models.WEIGHTS] = sound
    models.download(PHOTOS)
    folder = model_folder(tmp_path / "own", photo_files())
    network = talweg.train(photos, pretrained=folder)
    (folder / models.WEIGHTS).write_bytes(sound + b" ")
    frozen_pass.frozen_pass.cache_clear(), cache.clear_cache()
    with pytest.raises(DataError, match="checksum differs"):
        network.predict(photos)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"config.json": b'{"model_type": "llama"}'}, "runs DINOv2 models"),
        ({"config.json": b"{"}, "runs DINOv2 models"),
        ({"model.safetensors": b"no tensors"}, "are damaged"),
        ({"model.safetensors": text_files()["model.safetensors"]}, "are damaged"),
        (text_files(), "is for text"),
    ],
)
def test_a_folder_that_does_not_serve_is_refused(photos, tmp_path, change, words):
    with pytest.raises(DataError, match=words):
        talweg.train(photos, pretrained=model_folder(tmp_path / "own", photo_files() | change))


def test_what_cannot_be_done_is_refused_in_plain_words(hub, photos, tmp_path):
    with pytest.raises(DataError, match="no pretrained model in"):
        talweg.train(photos, pretrained=tmp_path / "nowhere")
    with pytest.raises(DataError, match="no public model"):
        talweg.train(photos, pretrained="nobody/nothing")
    with pytest.raises(SettingsError, match="At most 2 blocks"):
        talweg.train(photos, unfrozen=3)
    with pytest.raises(SettingsError, match="needs photos or a column of free text"):
        talweg.train("iris", pretrained=ENGLISH)
    with pytest.raises(SettingsError, match="train the default"):
        talweg.search(reviews()[["review", "mood"]], trials=1)


def test_each_row_runs_once_even_after_canceling(hub, photos, rows_run):
    linked = link_table(TableFile(path=str(photos)))

    def cancel_once_something_is_kept(share=0):
        if rows_run and share > 0.3:
            raise Canceled

    with pytest.raises(Canceled):
        Job().set_up(*linked, cancel_once_something_is_kept)
    rows_run.clear()
    first = Job().set_up(*linked)[1]
    assert 0 < sum(rows_run) < 30
    rows_run.clear()
    assert np.array_equal(Job().set_up(*linked)[1].test.inputs, first.test.inputs)
    assert not rows_run
    assert main(["pretrained", "--clear-cache"]) == 0
    Job().set_up(*linked)
    assert sum(rows_run) == 36


def test_the_cache_is_bounded_and_outlives_damage(monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", 500_000)
    keys = [bytes([number]) for number in range(200)]
    for key in keys:
        cache.store({key: np.full(2000, key[0])})
    kept = cache.look_up(keys)
    assert keys[0] not in kept and kept[keys[-1]][0] == 199 and cache.cache_size() < 600_000
    cache.cache_path().write_bytes(b"no database" * 1000)
    assert cache.look_up(keys) == {}
    cache.store({b"a": np.ones(2)})
    assert list(cache.look_up([b"a"])) == [b"a"]


def test_the_time_left_follows_the_recent_pace(monkeypatch):
    clock = iter(range(1000))
    monkeypatch.setattr("talweg.progress.time.monotonic", lambda: next(clock))
    left = TimeLeft()
    words = [left.words(0.5 + second / 1200) for second in range(61)]
    assert (words[0], words[-1]) == ("", "About 9 minutes left.")
