"""Boosted trees and a kernel SVM from scikit-learn, on the network's rows, at a bounded cost."""

from collections.abc import Callable, Iterator
from itertools import count
from typing import Any

import numpy as np

from talweg.data import Dataset, Encoder, TargetEncoding
from talweg.data.encoding.compact_rows import Inputs
from talweg.pretrained import PhotoEncoding
from talweg.progress import Progress, no_progress
from talweg.training.predictor import Prediction, Predictor, Trivial
from talweg.values import Array

_TREE_VALUES, _MOST_TREE_ROWS = 30_000_000, 100_000  # the values are rows × inputs × classes
_KERNEL_WORK, _MOST_KERNEL_ROWS = 4_000_000_000, 3000  # the work is pairs of rows × inputs
_BROAD = 500  # inputs × classes, past which scanning the bins costs more than the rows do
_FEWEST_ROWS = 300
_MOST_CLASSES = 50
_AT_ONCE = 500  # rows that are answered between two calls of `progress`


class SklearnBaseline(Predictor):
    """One of scikit-learn's estimators for each target, fitted to at most `rows` training rows."""

    def __init__(self, dataset: Dataset, rows: int, estimator: Callable[[bool], Any]) -> None:
        self.encoder, self._train, self._estimator = dataset.encoder, dataset.train, estimator
        self.rows = min(len(dataset.train), max(_FEWEST_ROWS, rows))
        self._places = _places_in(dataset.encoder)
        self._fitted, self._trivial = dict[str, Any](), Trivial(dataset)

    def fit(self, progress: Progress = no_progress) -> "SklearnBaseline":
        """Learns, and returns itself."""
        from sklearn.compose import make_column_transformer
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import TargetEncoder
        from threadpoolctl import threadpool_limits

        train = self._train
        some = np.sort(np.random.default_rng(0).permutation(len(train))[: self.rows])
        places = zip(self.encoder.inputs, self.encoder.slices, strict=True)
        starts = [own.start for code, own in places if code.is_indexed]
        indexed = np.searchsorted(self._places, starts).tolist()
        for code in self.encoder.targets:
            progress()
            model, y = self._estimator(bool(code.classes)), train.targets[code.column][some]
            if indexed:  # the order of so many categories means nothing
                sort = "auto" if code.classes else "continuous"
                means = TargetEncoder(target_type=sort, cv=_plain_folds()), indexed
                model = make_pipeline(
                    make_column_transformer(means, remainder="passthrough"), model
                )
            if np.ptp(y):
                with threadpool_limits(1, "openmp"):
                    self._fitted[code.column] = model.fit(
                        np.vstack([*self._pieces(train.inputs[some])]), y
                    )
        return self

    def answers(self, inputs: Inputs, progress: Progress = no_progress) -> list[Prediction]:
        return [self._answer(code, inputs, progress) for code in self.encoder.targets]

    def _answer(self, code: TargetEncoding, inputs: Inputs, progress: Progress) -> Prediction:
        from threadpoolctl import threadpool_limits

        if (model := self._fitted.get(code.column)) is None:
            return self._trivial.guess(code, len(inputs))
        ask, pieces = model.decision_function if code.classes else model.predict, []
        with threadpool_limits(1, "openmp"):
            for piece in self._pieces(inputs):
                progress()
                pieces.append(ask(piece))
        found = np.concatenate(pieces)
        if not code.classes:
            return Prediction(code, code.amounts(found), None)
        signals = found if found.ndim > 1 else np.column_stack([0 * found, found])
        shares = np.zeros((len(inputs), len(code.classes)))
        shares[:, model.classes_] = np.exp(signals - signals.max(1, keepdims=True))
        return Prediction(code, shares.argmax(1), shares / shares.sum(1, keepdims=True))

    def _pieces(self, inputs: Inputs) -> Iterator[Array]:
        for start in range(0, len(inputs), _AT_ONCE):
            yield np.asarray(inputs[start : start + _AT_ONCE]).take(self._places, 1)


def _places_in(encoder: Encoder) -> Array:
    """The places in a row that these tools are given: none of a text's, and a photo's features."""
    places = np.arange(1 + encoder.width)
    pairs = zip(encoder.inputs, encoder.slices, strict=True)
    return np.concatenate(
        [
            places[own][code.feature_place if isinstance(code, PhotoEncoding) else slice(None)]
            for code, own in pairs
            if not code.is_text
        ]
    )


def _plain_folds() -> Any:
    from sklearn.model_selection import KFold

    return KFold(shuffle=True, random_state=0)


def boosted_trees(dataset: Dataset, progress: Progress = no_progress) -> SklearnBaseline | None:
    """Histogram gradient boosting at about its defaults. None for too many classes or inputs."""
    from sklearn import ensemble

    classes = max(len(code.classes) for code in dataset.encoder.targets)
    if classes > _MOST_CLASSES:
        return None
    rounds, breadth = count(), len(_places_in(dataset.encoder)) * (classes if classes > 2 else 1)

    def go_on(*_: object) -> int:
        """As a score that always rises, it lets `progress` be called after every round."""
        progress()
        return next(rounds)

    def estimator(classify: bool) -> Any:
        kind = "Classifier" if classify else "Regressor"
        return getattr(ensemble, f"HistGradientBoosting{kind}")(
            max_bins=255 if breadth <= _BROAD else 31,
            early_stopping=True,
            scoring=go_on,
            validation_fraction=None,
            random_state=0,
        )

    rows = _TREE_VALUES // breadth
    if 2 * rows < _FEWEST_ROWS:
        return None
    return SklearnBaseline(dataset, min(rows, _MOST_TREE_ROWS), estimator)


def kernel_svm(dataset: Dataset, progress: Progress = no_progress) -> SklearnBaseline | None:
    """An SVM with a Gaussian kernel, at its defaults. None if even a few rows cost too much."""
    from sklearn.svm import SVC, SVR

    answered = len(dataset.validation) + len(dataset.test) + _MOST_KERNEL_ROWS
    rows = _KERNEL_WORK // (answered * (len(_places_in(dataset.encoder)) + 10))
    if 2 * rows < _FEWEST_ROWS or any(
        len(t.classes) > _MOST_CLASSES for t in dataset.encoder.targets
    ):
        return None
    return SklearnBaseline(dataset, min(rows, _MOST_KERNEL_ROWS), lambda c: SVC() if c else SVR())
