"""Talweg's default as scikit-learn estimators."""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from talweg.api.network import log
from talweg.api.training import train
from talweg.data import Column, Task, table_from
from talweg.errors import TalwegError
from talweg.values import Array


@contextmanager
def _as_estimator() -> Iterator[None]:
    """A context that raises ValueError, as scikit-learn expects, and logs no notes for each fit."""
    level = log.level
    log.setLevel(level or logging.ERROR)
    try:
        yield
    except TalwegError as error:
        raise ValueError(str(error)) from error
    finally:
        log.setLevel(level)


def _without_lone_texts(X: pd.DataFrame) -> pd.DataFrame:
    """The frame without texts that only one row has, such as names, which predict nothing."""
    for name in X.select_dtypes(exclude=["number", "bool", "datetime"]).columns:
        is_lone = ~X[name].astype(str).duplicated(keep=False)
        if is_lone.sum() > max(20, len(X) / 2) and _holds_names(table_from(X[[name]]).columns[0]):
            rest = X.drop(columns=name)
            X = rest if is_lone.all() and rest.size else X.assign(**{name: X[name].mask(is_lone)})
    return X


def _holds_names(column: Column) -> bool:
    return column.kind == "text" and not column.is_prose


def _free_texts(X: pd.DataFrame) -> list[str]:
    words = X.select_dtypes(exclude=["number", "bool", "datetime"])
    return [c.name for c in table_from(words).columns if c.is_prose] if words.size else []


class _Estimator(BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        *,
        hidden: int | Sequence[int] | None = None,
        activation: str | None = None,
        dropout: float | None = None,
        members: int | None = None,
        epochs: int | None = None,
        learning_rate: float | None = None,
        batch_size: int | None = None,
        weight_decay: float | None = None,
        random_state: Any = 0,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        """Stores the settings. None is automatic; `settings` has others for `talweg.train`."""
        self.hidden, self.activation, self.dropout = hidden, activation, dropout
        self.members, self.epochs, self.learning_rate = members, epochs, learning_rate
        self.batch_size, self.weight_decay = batch_size, weight_decay
        self.random_state, self.settings = random_state, settings

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _inputs(self, X: Any, *, reset: bool) -> pd.DataFrame | Array:
        """Validates X. A DataFrame, or an array of objects, keeps its text columns."""
        if isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "OU":
            has_words = any(isinstance(cell, str) for cell in X.flat)
            X = pd.DataFrame(X).infer_objects() if has_words else X
        if reset:
            self._by_name = isinstance(X, pd.DataFrame)
        if not isinstance(X, pd.DataFrame):
            X = check_array(X, dtype=float, ensure_all_finite="allow-nan", estimator=self)
        validate_data(self, X, reset=reset, skip_check_array=True)
        if not self._by_name:
            return np.asarray(X, float)
        names = getattr(self, "feature_names_in_", [f"x{i}" for i in range(self.n_features_in_)])
        return pd.DataFrame(X).set_axis(names, axis=1).reset_index(drop=True)

    def _target(self, y: Any, **checks: Any) -> Array:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        return np.asarray(
            column_or_1d(check_array(y, ensure_2d=False, input_name="y", **checks), warn=True)
        )

    def _fit(self, X: pd.DataFrame | Array, y: Array, task: Task) -> Self:
        check_consistent_length(X, y)
        if len(y) < 2:
            raise ValueError("One sample is too few to learn from: n_samples = 1.")
        own = self.get_params()
        more, seed = own.pop("settings") or {}, own.pop("random_state")
        seed = seed if isinstance(seed, int) else int(check_random_state(seed).randint(2**31))
        answers = pd.Series(y, name="the target") if self._by_name else y
        # The caller has chosen the columns and rows, and has others to test on.
        own |= {"seed": seed, "test": 0, "keep_outliers": True, "markers": False}
        own |= {} if more.keys() & {"group", "time"} else {"split": "random"}
        if isinstance(X, pd.DataFrame):
            lone = set(X) - set(X := _without_lone_texts(X))
            more = {
                **more,
                "ignore": [n for n in np.ravel(more.get("ignore", ())) if n not in lone],
            }
            judged = _free_texts(X)  # which is used only if it helps
            own["include"] = [name for name in table_from(X.head(2)).names if name not in judged]
        with _as_estimator():
            self.network_ = train(X, answers, task=task, **{**own, **more})
        return self

    def _answers(self, X: Any) -> pd.DataFrame:
        check_is_fitted(self, "network_")
        inputs = self._inputs(X, reset=False)
        with _as_estimator():
            return self.network_.predict(inputs, keep=())


class TalwegClassifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """Predicts classes, from arrays or from DataFrames with words and gaps.

    After `fit`, `network_` is the trained `Network`, to save, explain or export.
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Trains on the given rows, of which some are held out for validation."""
        X, y = self._inputs(X, reset=True), self._target(y, dtype=None)
        check_classification_targets(y)
        self.classes_, places = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2 <= len(y):
            raise ValueError("There is only one class, and so nothing to learn.")
        names = [str(label) for label in self.classes_]
        # The classes keep their names unless Talweg could read two alike, or one as a gap.
        is_distinct = len({name.casefold() for name in names}) == len(names)
        are_words = is_distinct and all(re.fullmatch(r"[^\W\d]\w*", name) for name in names)
        is_plain = are_words or all(re.fullmatch("0|[1-9][0-9]{0,14}", name) for name in names)
        self._labels = names if is_plain else [f"class{place}" for place in range(len(names))]
        return self._fit(X, np.array(self._labels, object)[places], "classify")

    def predict_proba(self, X: Any) -> Array:
        """The probability of each class, (rows, classes), in the order of `classes_`.

        Balanced classes, or a threshold, weight them as scikit-learn's `class_weight` would, so
        that the greatest is the one that `predict` gives.
        """
        chances = self._answers(X)[[f"probability_{name}" for name in self._labels]].to_numpy()
        chances = chances * [self.network_.class_weights[name] for name in self._labels]
        return np.asarray(chances / chances.sum(1, keepdims=True))

    def predict(self, X: Any) -> Array:
        """The likeliest class of each row, or that of the network's own threshold."""
        said = self._answers(X)["prediction"].astype(str)
        return np.asarray(self.classes_[pd.Index(self._labels).get_indexer(pd.Index(said))])


class TalwegRegressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    """Predicts an amount, from arrays or from DataFrames with words and gaps.

    After `fit`, `network_` is the trained `Network`, to save, explain or export.
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Trains on the given rows, of which some are held out for validation."""
        return self._fit(self._inputs(X, reset=True), self._target(y, dtype=float), "regress")

    def predict(self, X: Any) -> Array:
        """The prediction for each row, (rows,), in the target's own units."""
        return self._answers(X)["prediction"].to_numpy()
