from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from talweg.analysis.decisions.importance import importance_of
from talweg.analysis.evaluation.assessment import Assessment
from talweg.analysis.evaluation.baselines import baselines
from talweg.analysis.evaluation.metrics import truth_of
from talweg.analysis.evaluation.ranking import Ranking, Tally
from talweg.analysis.evaluation.worst_rows import worst_rows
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
    found = Assessment(run, dataset)
    return dataset, run.model(), {n: found.side_by_side(linear, n, target) for n in found.parts}


def test_scores_of_classes_agree_with_scikit_learn(reference):
    metrics = reference("sklearn.metrics")
    dataset, model, evaluations = judged(design_of(source=Bundled(name="digits"), epochs=8))
    for name, evaluation in evaluations.items():
        part = getattr(dataset, name)
        answer, truth = model.answers(part.inputs)[0], part.targets["digit"]
        ours = evaluation["network"]
        precision, recall, _, rows = metrics.precision_recall_fscore_support(
            truth, answer.values, zero_division=np.nan
        )
        np.testing.assert_allclose([ours.share_right(0), ours.share_right(1)], [precision, recall])
        np.testing.assert_array_equal(ours.counts.sum(1), rows)
        np.testing.assert_array_equal(ours.counts, metrics.confusion_matrix(truth, answer.values))
        areas = metrics.roc_auc_score(truth, answer.probabilities, multi_class="ovr", average=None)
        np.testing.assert_allclose([curve.area for curve in ours.rankings.values()], areas)

        trivial = evaluation["trivial"]
        commonest = np.bincount(dataset.train.targets["digit"]).argmax()
        assert trivial.scores["accuracy"] == np.mean(truth == commonest)
        assert {curve.area for curve in trivial.rankings.values()} == {0.5}
        assert evaluation["linear"].scores["accuracy"] > 0.9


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
        standing = evaluations["test"][who]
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
    curve = Ranking.of(np.array([0.9, 0.5, 0.5, 0.1]), np.array([True, True, False, False]))
    assert curve.roc.tolist() == [[0, 0], [0, 0.5], [0.5, 1], [1, 1]]
    assert curve.area == 0.875
    assert not Ranking.of(np.array([0.9, 0.5]), np.array([True, True])).is_mixed
    assert curve.caught(np.arange(5)).tolist() == [0, 1, 1.5, 2, 2]


def test_a_ranking_agrees_with_scikit_learn_and_its_tally_with_it(reference):
    metrics, random = reference("sklearn.metrics"), np.random.default_rng(0)
    chances = random.random(3000).round(4)
    ranking = Ranking.of(chances, truth := random.random(3000) < chances)
    assert ranking.area == pytest.approx(metrics.roc_auc_score(truth, chances))
    assert ranking.average_precision == pytest.approx(
        metrics.average_precision_score(truth, chances)
    )
    kept = Tally.of(ranking, [0.12345]).ranking()
    for cut in (0, 0.00021, 0.12345, 0.3, 0.999, 1):
        counts = metrics.confusion_matrix(truth, chances >= cut)
        np.testing.assert_array_equal(kept.counts(cut, 1), counts)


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
    worst = worst_rows(dataset, Assessment(run, dataset).network("train")["y"]).columns
    assert (worst["row"][0], round(worst["residual"][0])) == (8, 9)
    assert worst["a"][0] == dataset.table.column("a").values[7]
    assert worst["color"][0] in ("red", "blue")
    assert (np.diff(np.abs(worst["residual"])) <= 0).all()


def test_importance_is_twice_the_share_of_variance_that_an_independent_column_explains():
    dataset, run = planted()
    model, before = run.model(), dataset.train.inputs.copy()
    found = importance_of(Assessment(run, replace(dataset, test=dataset.train)), "y")
    lost = dict(zip(found.names, found.lost, strict=True))
    variance = truth_of(model.encoder.target("y"), dataset.train).var()
    expected = {"a": 18 / variance, "b": 2 / variance, "color": 2 / variance, "noise": 0}
    assert lost == pytest.approx(expected, rel=0.12, abs=1e-3)
    assert (found.names[0], found.names[-1]) == ("a", "noise")
    np.testing.assert_array_equal(dataset.train.inputs, before)


def test_images_come_with_the_worst_rows_and_with_importance():
    dataset = dataset_of(design := design_of(source=Bundled(name="digits"), epochs=8))
    found = Assessment(trained(design), dataset)
    worst = worst_rows(dataset, found.network("test")["digit"])
    original = dataset.table.column("X").values[worst.columns["row"] - 1].reshape(-1, 8, 8)
    np.testing.assert_allclose(worst.images, original / 16, atol=1e-6)
    image = importance_of(found, "digit").image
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
