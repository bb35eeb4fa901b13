import numpy as np
import pytest

from talweg.analysis.evaluation.predictions import compare, fit_over, scene_of
from talweg.analysis.evaluation.scorecard import scorecard
from talweg.data import DataSettings, table_from
from tests.support.designs import BLOBS, PENGUINS, SINE, dataset_of, design_of, trained


def fitted(source, **settings):
    design = design_of(source=source, epochs=20, learning_rate=0.05, **settings)
    return dataset_of(design), trained(design)


def test_two_inputs_give_a_map_whose_boundary_is_where_classes_tie():
    dataset, snapshot = fitted(BLOBS)
    scene, model = scene_of(dataset), snapshot.model()
    picture = fit_over(scene, model)
    x1 = dataset.table.column("x1").values
    np.testing.assert_allclose(scene.train.x, x1[dataset.train.rows], atol=1e-6)

    def shares(x, y):
        return model.predict_table(table_from({"x1": x, "x2": y})).answers[0].probabilities

    (left, right), (bottom, top) = scene.ranges
    np.testing.assert_allclose(
        picture.values[[0, -1], [-1, 0]], shares([right, left], [bottom, top])
    )
    on_boundary = np.sort(shares(*picture.boundary[~np.isnan(picture.boundary[:, 0])].T))
    assert len(on_boundary) > 80
    assert np.abs(on_boundary[:, -1] - on_boundary[:, -2]).max() < 0.05


def test_one_input_gives_the_fitted_curve_in_the_datas_units():
    dataset, snapshot = fitted(SINE)
    scene, model = scene_of(dataset), snapshot.model()
    curve = fit_over(scene, model)
    expected = model.predict_table(table_from({"x": curve.x})).answers[0].values
    np.testing.assert_allclose(curve.y[:, 0], expected)
    y = dataset.table.column("y").values
    np.testing.assert_allclose(scene.validation.y, y[dataset.validation.rows], atol=1e-6)


@pytest.mark.parametrize(("share", "part"), [(0.15, "validation"), (0, "train")])
def test_more_inputs_give_a_confusion_matrix_that_agrees_with_the_curves(share, part):
    dataset, snapshot = fitted(PENGUINS, data=DataSettings(validation=share))
    comparison = compare(dataset, snapshot.model())
    assert scene_of(dataset) is None
    [truth] = getattr(dataset, part).targets.values()
    np.testing.assert_array_equal(comparison.counts.sum(1), np.bincount(truth))
    accuracy = snapshot.history.at(snapshot.kept.epoch, f"{part}_score")
    assert np.trace(comparison.counts) / len(truth) == pytest.approx(accuracy)


def test_regression_scores_are_in_the_targets_units():
    dataset, snapshot = fitted(SINE)
    rows = dataset.validation.rows
    y = dataset.table.column("y").values[rows]
    misses = snapshot.model().predict_table(dataset.table).answers[0].values[rows] - y
    part = scorecard(snapshot, dataset).parts["validation"]
    loss, scores = part.loss, part.network
    r2 = 1 - np.mean(misses**2) / y.var()
    expected = {"rmse": np.sqrt(np.mean(misses**2)), "mae": np.abs(misses).mean(), "r2": r2}
    assert scores["y"] == pytest.approx(expected, abs=1e-5)
    on_the_curve = snapshot.history.at(snapshot.kept.epoch, "validation_loss")
    assert np.float32(loss) == pytest.approx(on_the_curve, rel=2e-7)  # that one is in float32
    assert snapshot.history.at(snapshot.kept.epoch, "validation_score") == pytest.approx(
        r2, abs=1e-5
    )
