import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_regression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_estimator

from talweg import TalwegClassifier, TalwegRegressor
from tests.support.customers import customers

FRAME = customers()
X = FRAME[["months", "calls", "plan", "noise"]]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("kind", [TalwegClassifier, TalwegRegressor])
def test_scikit_learns_own_checks_pass(kind):
    assert {check["status"] for check in check_estimator(kind())} <= {"passed", "skipped"}


def test_words_and_gaps_go_through_a_pipeline_and_cross_validation():
    pipeline = make_pipeline(FunctionTransformer(), TalwegClassifier(epochs=30, members=2))
    assert cross_val_score(pipeline, X, FRAME["left"], cv=3, scoring="roc_auc").min() > 0.8


def test_a_grid_search_finds_the_setting_that_learns():
    grid = {"learning_rate": [1e-7, 0.02]}
    search = GridSearchCV(TalwegRegressor(hidden=[8], epochs=30), grid, cv=2).fit(X, FRAME["spend"])
    assert search.best_params_ == {"learning_rate": 0.02} and search.best_score_ > 0.85


@pytest.mark.parametrize("classes", [["a", "A "], ["NA", "?"], [1, 2], [False, True], ["01", "1"]])
def test_classes_come_back_as_they_went_in(classes):
    y = np.array(classes)[(X["months"] > 30).astype(int)]
    assert TalwegClassifier(hidden=[4], epochs=60).fit(X, y).score(X, y) > 0.9


@pytest.mark.parametrize("informative", [1, 6])
def test_a_frame_does_as_well_as_its_array(informative):
    x, y = make_regression(500, 6, n_informative=informative, random_state=0)
    for given in (x, pd.DataFrame(x).add_prefix("x")):
        assert TalwegRegressor().fit(given[:400], y[:400]).score(given[400:], y[400:]) > 0.97


@pytest.mark.parametrize("as_frame", [False, True])
def test_no_guard_drops_a_column_or_a_row(as_frame):
    random = np.random.default_rng(0)
    y = np.r_[random.normal(size=195), 1e6, -999, -999, -999, -999]
    x = pd.DataFrame({"id": np.arange(200), "user": np.arange(200) // 4, "copy": 2 * y, "one": 1})
    network = TalwegRegressor(epochs=1).fit(x if as_frame else x.to_numpy(), y).network_
    assert network.inputs == (tuple(x) if as_frame else ("X",))
    assert sum(map(len, network.rows.values())) == 200


@pytest.mark.parametrize(
    "labels",
    [
        ["1e3", "1000"],
        ["1", "01"],
        ["a", "A"],
        ["nan", "NA", "null"],
        [*"123456789", "x"],
        [9, 999],
    ],
)
@pytest.mark.parametrize("as_frame", [False, True])
def test_every_label_is_a_class_of_its_own(labels, as_frame):
    places = np.arange(200) % len(labels)
    x = np.eye(len(labels))[places]
    x, y = pd.DataFrame(x) if as_frame else x, np.array(labels)[places]
    assert (TalwegClassifier(hidden=16, epochs=60).fit(x, y).predict(x) == y).all()
