"""Photos and text at the defaults, and the frozen pass beside PyTorch's.

python -m tests.benchmarks.pretrained [photos] [text] [speed] [labels]

It downloads the two usual models, and keeps their features in a cache of its own.
"""

import logging
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline, make_union

import talweg
from talweg.pretrained import models
from talweg.pretrained.frozen_pass import frozen_pass
from talweg.progress import no_progress
from tests.benchmarks.common import data_folder, interleaved_medians, print_machine, print_table

TUNING, HELD_OUT = ("banking", "movies", "questions"), ("products", "subjectivity")


def clothing(scratch, each):
    """A folder with the first photos of each class by name, and all the test photos."""
    whole, folder = data_folder() / "photos/clothing", scratch / f"clothing{each}"
    if not folder.exists():
        shutil.copytree(whole / "test", folder / "test")
        for own in (whole / "train").iterdir():
            (folder / "train" / own.name).mkdir(parents=True)
            for file in sorted(own.iterdir())[:each]:
                shutil.copy(file, folder / "train" / own.name)
    return folder


def photos(scratch):
    command = [sys.executable, "-m", "talweg_app", "train", clothing(scratch, 20), "--overwrite"]
    seconds = []
    for _ in range(2):
        started = time.perf_counter()
        subprocess.run([*command, "--out", scratch / "a.talweg"], check=True, capture_output=True)
        seconds.append(f"{time.perf_counter() - started:.1f}")
    print_table(["Seconds for 20 of each class", "Again"], [seconds])
    rows = []
    for each in (5, 20, 50):
        trained = (talweg.train(clothing(scratch, each), seed=seed) for seed in range(3))
        rows.append([each, *(f"{x.scores()['test']['accuracy']:.1%}" for x in trained)])
    print_table(["Photos of each class", "Seed 0", "Seed 1", "Seed 2"], rows)


def texts_of(name):
    return (pd.read_csv(data_folder() / f"text/{name}.{part}.csv") for part in ("train", "test"))


def text(_):
    rows = []
    for name in (*TUNING, *HELD_OUT):
        learn, test = texts_of(name)
        ngrams = make_union(
            TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True),
            TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 4), sublinear_tf=True),
        )
        peer = make_pipeline(ngrams, LogisticRegression(C=10, max_iter=1000))
        peers = 1 - peer.fit(learn.text, learn.label).score(test.text, test.label)
        trained = (talweg.train(learn, test=0, pretrained=each) for each in ("auto", "none"))
        rows.append([name, peers, *((1 - x.evaluate(test)["accuracy"]) / peers for x in trained)])
    for title, names in (("tuning", TUNING), ("held out", HELD_OUT), ("all", TUNING + HELD_OUT)):
        own = [row[1:] for row in rows if row[0] in names]
        rows.append([f"geometric mean, {title}", *np.exp(np.log(own).mean(0))])
    header = ["Set", "The peer's error", "Error over it", "With no download"]
    print_table(header, ([name, *(f"{x:.3f}" for x in own)] for name, *own in rows))


def speed(_):
    import torch
    from transformers import AutoModel

    files = sorted(data_folder().glob("photos/clothing/test/*/00.jpg"))
    pictures = [np.array(Image.open(file).convert("RGB").resize((224, 224))) for file in files * 2]
    found = []
    for known in (models.FOR_PHOTOS, models.FOR_ENGLISH):
        reference = models.reference_to(known.name)
        own, peer = frozen_pass(reference), AutoModel.from_pretrained(reference.folder()).eval()
        if reference.backbone.takes_pictures:
            rows, lengths = pictures, [257] * len(pictures)
            batches = torch.tensor(np.array(rows)).permute(0, 3, 1, 2).float().split(4)
        else:  # texts of one length run together, so neither side pads
            tokens = own.transformer.tokens_of(next(texts_of("movies")).text[:800], 128)
            rows, lengths = [*map(np.array, tokens)], [*map(len, tokens)]
            alike = (torch.tensor([x for x in tokens if len(x) == n]) for n in set(lengths))
            batches = [batch for same in alike for batch in same.split(32)]

        def ours(own=own, rows=rows, lengths=lengths):
            own.run_each(lengths, rows.__getitem__, 0, lambda *_: None, no_progress)

        def theirs(peer=peer, batches=batches):
            with torch.inference_mode():
                return [peer(batch) for batch in batches]

        taken = interleaved_medians({"ours": ours, "theirs": theirs}, 5)
        ratio, pace = taken["theirs"] / taken["ours"], len(rows) / taken["ours"]
        found.append([known.purpose, f"{ratio:.2f}", f"{pace:.0f}"])
    print_table(["Model", "Times as fast as PyTorch", "Rows a second"], found)


def labels(scratch):
    """Gives one photo in twenty a wrong class, and leaves two classes out of training."""
    rows = []
    for each in (20, 50):
        folder = shutil.copytree(clothing(scratch, each) / "train", scratch / f"wrong{each}")
        random, classes = np.random.default_rng(0), sorted(folder.iterdir())
        for n, file in enumerate(random.choice(sorted(folder.glob("*/*")), each // 2, False)):
            file.rename(random.choice([c for c in classes if c != file.parent]) / f"wrong{n}.jpg")
        is_wrong = talweg.train(folder).doubtful_labels().file.str.contains("wrong")
        rows.append([each, each // 2, is_wrong.sum(), (~is_wrong).sum()])
    print_table(["Photos of each class", "Wrong labels", "Found", "Others listed"], rows)
    rows = []
    for pair in (("hat", "shoes"), ("skirt", "shorts")):
        folder, whole = scratch / "".join(pair), clothing(scratch, 20)
        shutil.copytree(whole / "train", folder, ignore=shutil.ignore_patterns(*pair))
        found = talweg.train(folder).predict(whole / "test")
        is_new = found.file.str.startswith(pair)
        rows.append(
            [" and ".join(pair), *(f"{found.unfamiliar[x].mean():.0%}" for x in (is_new, ~is_new))]
        )
    print_table(["Left out of training", "Marked as unfamiliar", "Of the other classes"], rows)


def main():
    print_machine()
    logging.getLogger("talweg").setLevel(logging.ERROR)
    for known in (models.FOR_PHOTOS, models.FOR_ENGLISH):
        models.download(known.name)
    parts = {part.__name__: part for part in (photos, text, speed, labels)}
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TALWEG_CACHE"] = scratch
        for name in sys.argv[1:] or parts:
            parts[name](Path(scratch))


if __name__ == "__main__":
    main()
