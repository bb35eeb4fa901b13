"""Whether a column of text helps, judged by cross-validation among the training rows.

A quick forest learns the target from the other columns. Ridge regression then tries to predict
what the forest missed from the text. That takes a second, where two networks would take minutes.
"""

from typing import Any

import numpy as np

from talweg.compute.parallel import OneBlasThread
from talweg.data.encoding.encoder import Encoder
from talweg.data.encoding.targets import Target
from talweg.data.encoding.text import TextEncoding, texts_at
from talweg.data.table import Column, Table
from talweg.progress import Progress
from talweg.values import Array

MOST_ROWS = 10_000
_MOST_DIRECTIONS, _FOLDS, _PENALTIES = 8, 4, (2, 20)
_MOST_SOLVED_EXACTLY = 2000  # rows
_LEAST_GAIN = 0.01  # of the squared error that the other columns leave


def unexplained(others: Encoder | None, table: Table, target: Target, rows: Array) -> Array:
    """What the `others` leave of the target in rows that they did not learn, (rows, directions)."""
    wanted = target.values[rows, None].astype(float)
    wanted = 1.0 * (wanted == np.unique(wanted)) if target.classes else wanted
    wanted = wanted - wanted.mean(0)
    wanted = wanted @ np.linalg.eigh(wanted.T @ wanted)[1][:, -_MOST_DIRECTIONS:]
    if others is None:
        return np.asarray(wanted)
    from sklearn.ensemble import RandomForestRegressor

    inputs = others.encode(table, np.float32, rows).inputs[:, 1:]
    forest = RandomForestRegressor(
        50, min_samples_leaf=3, max_features=min(20, -(-others.width // 2)), random_state=0
    )
    forest.set_params(oob_score=True).fit(inputs, wanted[:, 0] if wanted.shape[1] == 1 else wanted)
    return np.asarray(wanted - forest.oob_prediction_.reshape(wanted.shape))


def ngrams_of(code: TextEncoding, column: Column, rows: Array, progress: Progress) -> Any:
    """The n-grams of some rows, as a sparse matrix."""
    from scipy import sparse

    pieces = []
    for some in np.array_split(rows, 1 + len(rows) // 200):
        progress()
        pieces.append(sparse.csr_array(code.ngrams_in(texts_at(column, some))))
    return sparse.vstack(pieces, "csr")


def gains(ngrams: Any, features: Array | None, missed: Array, progress: Progress) -> Array:
    """How much of each row's squared error a text takes away, when that row is held out."""
    from sklearn.linear_model import Ridge

    folds, found = np.arange(len(missed)) % _FOLDS, np.zeros((len(_PENALTIES), *missed.shape))
    with OneBlasThread():
        is_exact = len(missed) <= _MOST_SOLVED_EXACTLY
        products: Any = (ngrams @ ngrams.T).toarray() if is_exact else 0
        products += 0 if features is None else features @ features.T
        for index, penalty in enumerate(_PENALTIES):
            for held in (folds == fold for fold in range(_FOLDS)):
                progress()
                if is_exact:
                    system = products[~held][:, ~held] + penalty * np.eye((~held).sum())
                    said = products[held][:, ~held] @ np.linalg.solve(system, missed[~held])
                else:
                    said = Ridge(penalty).fit(ngrams[~held], missed[~held]).predict(ngrams[held])
                found[index, held] = said.reshape(-1, missed.shape[1])
    each = (missed**2 - (missed - found) ** 2).sum(2)
    return np.asarray(each[each.sum(1).argmax()])


def is_real(gain: Array, missed: Array) -> bool:
    """Whether some gains are worth having, and more than chance would give."""
    least = max(2 * gain.std() / len(gain) ** 0.5, _LEAST_GAIN * (missed**2).sum(1).mean())
    return bool(gain.mean() > least)
