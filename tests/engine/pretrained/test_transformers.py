"""The frozen pass and the unfrozen blocks, against the `transformers` library."""

import os

import numpy as np
import pandas as pd
import pytest
from huggingface_hub import constants
from PIL import Image

import talweg
from talweg.compute.parallel import using_cores
from talweg.network.expansion import is_inner
from talweg.network.kinds.pretrained import Pretrained
from talweg.pretrained import models
from talweg.pretrained.frozen_pass import frozen_pass
from talweg.pretrained.transformer import PIXEL_MEANS, PIXEL_SPREADS
from talweg.progress import no_progress
from tests.support.mirror import use_hub
from tests.support.pretrained import model_folder, photo_files, photo_folder, reviews, text_files

USERS_CACHE = constants.HF_HUB_CACHE


def ours(model, rows):
    found = np.zeros((len(rows), model.backbone.features))

    def keep(positions, features, _):
        found[positions] = features

    lengths = [len(row) for row in rows]
    frozen_pass(model).run_each(lengths, lambda i: np.asarray(rows[i]), 0, keep, no_progress)
    return found


def theirs(reference, model, rows):
    torch, library = reference("torch"), reference("transformers")
    network, found = library.AutoModel.from_pretrained(model.folder()).eval(), []
    for row in map(np.asarray, rows):
        is_picture = row.ndim == 3
        given = ((row - PIXEL_MEANS) / PIXEL_SPREADS).transpose(2, 0, 1) if is_picture else row
        given = torch.tensor(given[None], dtype=torch.float32 if is_picture else torch.long)
        with torch.no_grad():
            said = network(given, output_hidden_states=True)
        last, early = said.last_hidden_state[0], said.hidden_states[model.backbone.blocks // 2][0]
        found.append(torch.cat([last[0] if is_picture else early.mean(0), last.mean(0)]).numpy())
    return np.array(found)


def test_tiny_models_match_and_the_published_ones_do(reference, tmp_path, monkeypatch, real_data):
    """One test, since the library takes seconds to import. The published ones are downloaded."""
    names = [str(model_folder(tmp_path / f.__name__, f())) for f in (photo_files, text_files)]
    if os.environ.get("CI") or os.environ.get("TALWEG_TEST_DOWNLOADS"):
        use_hub(monkeypatch, USERS_CACHE)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        for name in (published := [models.FOR_PHOTOS.name, models.FOR_ENGLISH.name]):
            models.download(name)
        names += published
    files = sorted(real_data.glob("photos/clothing/test/*/00.jpg"))[:2]
    texts = pd.read_csv(real_data / "text/banking.test.csv").text[:12]
    for model in map(models.reference_to, names):
        if model.backbone.takes_pictures:
            rows = [np.array(Image.open(file).resize((84, 112))) for file in files]
        else:
            rows = frozen_pass(model).transformer.tokens_of([*texts, "", "word " * 500], 128)
        np.testing.assert_allclose(
            ours(model, rows), theirs(reference, model, rows), atol=1e-4, rtol=0
        )


def test_cores_change_no_bit(tmp_path):
    model = models.reference_to(str(model_folder(tmp_path, text_files())))
    rows = frozen_pass(model).transformer.tokens_of(reviews().review, 128)
    with using_cores(1):
        alone = ours(model, rows)
    with using_cores(3):
        assert np.array_equal(ours(model, rows), alone)


@pytest.mark.parametrize("unfrozen", [1, 2])
@pytest.mark.parametrize("is_text", [True, False])
def test_unfrozen_blocks_start_as_the_frozen_ones_and_then_learn(tmp_path, is_text, unfrozen):
    folder = model_folder(tmp_path / "model", text_files() if is_text else photo_files())
    data = reviews(80)[["review", "mood"]] if is_text else photo_folder(tmp_path / "photos", 6)
    network = talweg.train(data, pretrained=folder, unfrozen=unfrozen, epochs=3)
    run, rows = network._snapshot, network._kept.dataset().train.inputs
    (node,) = (node.id for node in run.design.graph.nodes if isinstance(node.op, Pretrained))
    frozen = rows[:, 1:][:, run.encoder.inputs[0].feature_place]
    at_first, at_last = (
        run.model(x).outputs(rows, nodes=[node])[0].T for x in (run.start, run.last)
    )
    np.testing.assert_allclose(at_first, frozen, atol=2e-4)
    assert np.abs(at_last - frozen).max() > 2e-3
    attending = [
        i for i in run.plan.layers if is_inner(i) and run.plan.graph[i].op.kind == "attention"
    ]
    assert len(attending) == unfrozen
