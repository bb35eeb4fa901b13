from itertools import islice

import numpy as np
import pytest

from talweg.analysis.decisions.importance import importance
from talweg.analysis.evaluation.baselines import baselines
from talweg.analysis.evaluation.comparison import evaluate, roc
from talweg.analysis.evaluation.metrics import truth_of
from talweg.analysis.images import pictures_of
from talweg.data import Bundled, DataSettings, prepare, table_from
from talweg.network.templates import multilayer
from talweg.training import Run
from tests.support.designs import dataset_of, design_of, trained
from tests.support.pictures import bars


def judged(design):
    dataset, run = dataset_of(design), trained(design)
    target = dataset.encoder.targets[0].column
    linear = list(islice(baselines(design, dataset, pooled=False), 1))
    return dataset, run.model(), evaluate(run, linear, dataset, target)


def test_scores_of_classes_agree_with_scikit_learn(reference):
    metrics = reference("sklearn.metrics")
    dataset, model, evaluations = judged(design_of(source=Bundled(name="digits"), epochs=8))
    for name, evaluation in evaluations.items():
        part = getattr(dataset, name)
        answer, truth = model.answers(part.inputs)[0], part.targets["digit"]
        ours = evaluation.predictors["network"]
        precision, recall, _, rows = metrics.precision_recall_fscore_support(
            truth, answer.values, zero_division=np.nan
        )
        np.testing.assert_allclose([ours.precision, ours.recall], [precision, recall])
        np.testing.assert_array_equal(evaluation.class_rows, rows)
        np.testing.assert_array_equal(ours.counts, metrics.confusion_matrix(truth, answer.values))
        areas = metrics.roc_auc_score(truth, answer.probabilities, multi_class="ovr", average=None)
        np.testing.assert_allclose([curve.area for curve in ours.rocs.values()], areas)

        trivial = evaluation.predictors["trivial"]
        commonest = np.bincount(dataset.train.targets["digit"]).argmax()
        assert trivial.scores["accuracy"] == np.mean(truth == commonest)
        assert {curve.area for curve in trivial.rocs.values()} == {0.5}
        assert evaluation.predictors["linear"].scores["accuracy"] > 0.9


def test_scores_of_numbers_are_in_the_targets_units_and_the_baseline_is_ridge(reference):
    metrics, linear = reference("sklearn.metrics"), reference("sklearn.linear_model")
    graph = multilayer([4], "tanh", classify=False)
    dataset, model, evaluations = judged(design_of(graph, Bundled(name="diabetes"), epochs=20))
    column = dataset.table.columns[-1]
    learned, truth = (column.values[part.rows] for part in (dataset.train, dataset.test))
    ridge = linear.Ridge(0.5).fit(dataset.train.inputs[:, 1:].astype(float), learned)
    for who, predicted in {
        "network": model.answers(dataset.test.inputs)[0].values,
        "linear": ridge.predict(dataset.test.inputs[:, 1:]),
        "trivial": np.full(len(truth), learned.mean()),
    }.items():
        standing = evaluations["test"].predictors[who]
        assert standing.scores == pytest.approx(
            {
                "rmse": metrics.root_mean_squared_error(truth, predicted),
                "mae": metrics.mean_absolute_error(truth, predicted),
                "r2": metrics.r2_score(truth, predicted),
            },
            abs=1e-3,
        )
        np.testing.assert_allclose(standing.residuals[:, 1], truth - predicted, atol=1e-2)


def test_tied_shares_make_one_slanting_step():
    curve = roc(np.array([0.9, 0.5, 0.5, 0.1]), np.array([True, True, False, False]))
    assert curve.points.tolist() == [[0, 0], [0, 0.5], [0.5, 1], [1, 1]]
    assert curve.area == 0.875
    assert roc(np.array([0.9, 0.5]), np.array([True, True])) is None


def planted():
    """y = 3 a + b, the color adds 2, `noise` nothing, and row 8 is far off."""
    random = np.random.default_rng(0)
    a, b, noise = random.normal(size=(3, 1500))
    color = random.choice(["red", "blue"], 1500)
    y = 3 * a + b + 2 * (color == "red")
    y[7] += 9
    table = table_from({"noise": noise, "color": color, "b": b, "a": a, "y": y})
    dataset = prepare(table, DataSettings(split="in_order"), ("y",))
    design = design_of(multilayer([], "tanh", classify=False), optimizer="lbfgs", epochs=50)
    return dataset, Run(design, dataset).finish()


def test_the_worst_row_is_shown_with_its_number_and_its_own_cells():
    dataset, run = planted()
    worst = evaluate(run, (), dataset, "y")["train"].worst.columns
    assert (worst["row"][0], round(worst["residual"][0])) == (8, 9)
    assert worst["a"][0] == dataset.table.column("a").values[7]
    assert worst["color"][0] in ("red", "blue")
    assert (np.diff(np.abs(worst["residual"])) <= 0).all()


def test_importance_is_twice_the_share_of_variance_that_an_independent_column_explains():
    dataset, run = planted()
    model, before = run.model(), dataset.train.inputs.copy()
    found = importance(model, dataset, "train", "y")
    lost = dict(zip(found.names, found.lost, strict=True))
    variance = truth_of(model.encoder.target("y"), dataset.train).var()
    expected = {"a": 18 / variance, "b": 2 / variance, "color": 2 / variance, "noise": 0}
    assert lost == pytest.approx(expected, rel=0.12, abs=1e-3)
    assert (found.names[0], found.names[-1]) == ("a", "noise")
    np.testing.assert_array_equal(dataset.train.inputs, before)


def test_images_come_with_the_worst_rows_and_with_importance():
    dataset, model, evaluations = judged(design_of(source=Bundled(name="digits"), epochs=8))
    worst = evaluations["test"].worst
    original = dataset.table.column("X").values[worst.columns["row"] - 1].reshape(-1, 8, 8)
    np.testing.assert_allclose(worst.images, original / 16, atol=1e-6)
    image = importance(model, dataset, "test", "digit").image
    assert image.shape == (8, 8)
    assert image[:, 0].max() < 0.05 < image[:, 2:6].max()


@pytest.mark.parametrize("axis", [1, 3])
def test_colors_are_shown_as_they_were_wherever_they_stand(axis):
    x, y = bars(30)
    dataset = prepare(table_from({"X": np.moveaxis(x, 3, axis), "y": y}), DataSettings(), ("y",))
    shown = pictures_of(dataset.encoder, dataset.train.inputs[:, 1:])
    np.testing.assert_allclose(
        shown, x[dataset.train.rows] / x[dataset.train.rows].max(), atol=1e-6
    )
