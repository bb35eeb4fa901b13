"""The words that matter most to a model, over all the rows.

A word acts through its n-grams and through the pretrained network, so no one weight tells its part.
Ridge regression of the model's own answers on the words in each text does.
"""

import re

import numpy as np

from talweg.analysis.media.occlusion import strengths
from talweg.compute.parallel import OneBlasThread
from talweg.data import Dataset
from talweg.data.encoding import TextEncoding
from talweg.progress import Progress, no_progress
from talweg.training import Model
from talweg.training.predictor import positive_classes
from talweg.values import Array

_MOST_ROWS, _MOST_WORDS, _PENALTY = 2000, 18, 5
_ONE_WORD = re.compile(r" (?![a-z]$)[^\W\d]\S*")  # but no lone letter, as that of "isn't"


def key_words(
    model: Model, dataset: Dataset, target: str, progress: Progress = no_progress
) -> dict[str, Array]:
    """A table of `column`, `word`, `toward` and `effect`, with the weightiest word first.

    The effect is what a word adds to the log-odds of the class `toward`, or to the amount. Like all
    the n-grams, a word is known only if several training texts have it.
    """
    encoder, rows = model.encoder, np.array(dataset.train.subsample(_MOST_ROWS).inputs)
    names, places = list[tuple[str, str]](), list[int]()
    typical = encoder.typical_row()
    for code, own in zip(encoder.inputs, encoder.slices, strict=True):
        if not isinstance(code, TextEncoding):
            rows[:, own] = typical[own]  # or a word would take credit for a column that it follows
            continue
        for place, ngram in enumerate(code.ngrams, own.start):
            if _ONE_WORD.fullmatch(ngram):
                names.append((code.column, ngram[1:]))
                places.append(place)
    answer, has = model.quick.answer(target, rows, progress), 1.0 * (rows[:, places] > 0)
    with OneBlasThread():
        centered, said = has - has.mean(0), strengths(answer)
        system = centered.T @ centered + _PENALTY * np.eye(len(places))
        effects = np.linalg.solve(system, centered.T @ said)
    labels = effects.argmax(1)
    if len(answer.classes) == 2:  # so that a sign always means the same
        labels[:] = positive_classes(dataset.class_shares(target))[0]
    effects = effects[np.arange(len(places)), labels]
    # A common word counts for more than a rare one, but not for so much that "the" leads.
    order = np.argsort(-np.abs(effects) * has.mean(0) ** 0.25, kind="stable")[:_MOST_WORDS]
    order = order[np.argsort(-np.abs(effects[order]), kind="stable")]
    column, word = np.array(names, object).reshape(-1, 2)[order].T
    toward = np.array(answer.classes or [target], object)[labels[order]]
    return {"column": column, "word": word, "toward": toward, "effect": effects[order]}
