"""Intervals cover as often as they say, and the rivals are scikit-learn's own."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.svm import SVC

from talweg.analysis.evaluation.assessment import gap_between
from talweg.analysis.evaluation.baselines import baselines
from talweg.analysis.evaluation.scored import Scored
from talweg.data import DataSettings, Generated, Part, TargetEncoding, prepare, table_from
from talweg.training.predictor import Prediction, Threshold
from tests.support.designs import SINE, dataset_of, design_of, trained


@pytest.mark.parametrize("rows", [300, 20_000])
def test_an_interval_covers_the_true_rmse(rows):
    dataset, random, covered = dataset_of(design_of(source=SINE)), np.random.default_rng(0), []
    code = dataset.encoder.targets[0].replace(center=0, scale=1)
    for _ in range(30):
        part = Part(np.arange(rows), np.empty(0), {code.column: random.normal(size=rows)})
        low, high = Scored.on(Prediction(code, np.zeros(rows), None), dataset, part).intervals[
            "rmse"
        ]
        covered.append(low < 1 < high)
        assert high - low == pytest.approx(2 * 1.96 / (2 * rows) ** 0.5, rel=0.3)
    assert np.mean(covered) >= 0.85


def test_the_rows_of_a_group_count_as_one():
    random, who = np.random.default_rng(0), np.repeat(np.arange(200), 16)
    table = {"who": who, "x": random.normal(size=3200), "y": random.normal(size=200)[who]}
    dataset = prepare(table_from(table), DataSettings(group="who", test=0.5), ("y",))
    answer = Prediction(dataset.encoder.targets[0], np.zeros(len(dataset.test)), None)
    apart = replace(dataset, split=replace(dataset.split, kind="random"))
    widths = [
        np.ptp(Scored.on(answer, data, data.test).intervals["mae"]) for data in (dataset, apart)
    ]
    assert widths[0] / widths[1] == pytest.approx(4, rel=0.3)


def test_two_seeds_cannot_be_told_apart_but_an_untrained_run_can():
    source = Generated(name="moons", rows=600, noise=0.4)
    designs = [design_of(source=source, seed=s, epochs=n) for s, n in ((0, 15), (1, 15), (0, 0))]
    first, second, untrained = map(trained, designs)
    dataset = dataset_of(designs[0])
    assert "cannot be told apart" in gap_between(first, first, dataset).words("A", "B")
    assert "more squared error" in gap_between(untrained, second, dataset).words("A", "B")
    other = trained(design_of(source=source, data=DataSettings(seed=1), epochs=1))
    assert gap_between(first, other, dataset) is None


@pytest.mark.parametrize("pooled", [False, True])
def test_the_rivals_are_scikit_learns_on_the_networks_rows(pooled):
    design = design_of(source=Generated(name="blobs", rows=300, noise=0.8))
    dataset = dataset_of(design)
    found = {each.name: each.by_part["test"] for each in baselines(design, dataset, pooled)}
    rows, test = dataset.pool if pooled else dataset.train, dataset.test.inputs
    for name, theirs in (
        ("trees", HistGradientBoostingClassifier()),
        ("svm", SVC(break_ties=True)),
    ):
        theirs.fit(rows.inputs[:, 1:], rows.targets["class"])
        assert (found[name].answers(test)[0].values == theirs.predict(test[:, 1:])).all()


def on_noise(random, groups, size, share):
    """Each group has one class and nearly one probability, and the two have nothing in common."""
    units, code = np.arange(groups).repeat(size), TargetEncoding(column="y", classes=("a", "b"))
    truth = (random.random(groups) < share).astype(int)[units]
    chances = random.uniform(0.05, 0.95, groups)[units] + random.uniform(-0.05, 0.05, len(units))
    answer = Prediction(code, (chances > 0.5).astype(int), np.column_stack([1 - chances, chances]))
    answer = answer.cut_at(Threshold(target="y", label=1, chance=0.5, costs=(5, 1)))
    part = Part(np.arange(len(units)), np.empty((len(units), 0)), {"y": truth})
    return Scored(answer, part, np.array([1 - share, share]), units)


@pytest.mark.parametrize(("groups", "size", "share"), [(14, 5, 0.5), (150, 1, 0.25)])
def test_on_noise_every_interval_covers_chance_about_as_often_as_it_claims(groups, size, share):
    random, cost = np.random.default_rng(0), groups * size * (5 * share + 1 - share) / 2
    chance = {"auc": 0.5, "accuracy": 0.5, "recall": 0.5, "average_precision": share, "cost": cost}
    found = [on_noise(random, groups, size, share).intervals for _ in range(80)]
    for name, value in chance.items():
        assert np.mean([x[name][0] <= value <= x[name][1] for x in found if name in x]) > 0.87, name


@pytest.mark.parametrize(("classes", "size"), [(2, 1), (2, 4), (3, 1)])
def test_a_perfect_score_leaves_room_for_mistakes(classes, size):
    truth = np.arange(52 * classes) // 52
    code = TargetEncoding(column="y", classes=tuple("abc"[:classes]))
    part = Part(np.arange(len(truth)), np.empty((len(truth), 0)), {"y": truth})
    answer, shares = Prediction(code, truth, np.eye(classes)[truth]), np.full(classes, 1 / classes)
    found = Scored(answer, part, shares, np.arange(len(truth)) // size).intervals
    assert len(found) == 4 and all(0.7 < low < 0.99 and high == 1 for low, high in found.values())
