import numpy as np
import pytest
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
