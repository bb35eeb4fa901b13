"""Explanations are measured from the training rows, and need neither the table nor a real row."""

import itertools
import re

import numpy as np
import pandas as pd
import pytest

import talweg
from talweg.files import open_project
from tests.support.customers import customers
from tests.support.saved import reopened

OLD, NEW = customers(2000), customers(300, seed=1)
INPUTS = ["months", "calls", "plan", "noise"]


@pytest.fixture(scope="module", params=[{"hidden": [16]}, {"members": 3}], ids=["one", "ensemble"])
def churn(request):
    return talweg.train(OLD, target="left", ignore=["spend"], epochs=25, **request.param)


def test_contributions_are_near_the_shapley_values_over_all_training_rows(churn):
    learned, rows = OLD.loc[churn.rows["train"], INPUTS], NEW[:4]
    found = churn.explain(rows, label="yes")
    for (_, row), (_, own) in zip(rows.iterrows(), found.iterrows(), strict=True):
        worth = {
            frozenset(some): churn.predict(learned.assign(**row[[*some]]))["probability_yes"].mean()
            for count in range(5)
            for some in itertools.combinations(INPUTS, count)
        }
        exact = dict.fromkeys(INPUTS, 0)
        for order in itertools.permutations(INPUTS):
            for turn, name in enumerate(order):
                before, after = (worth[frozenset(order[: turn + more])] for more in (0, 1))
                exact[name] += (after - before) / 24
        assert own[INPUTS].to_dict() == pytest.approx(exact, abs=0.04)
        assert own["base"] == pytest.approx(worth[frozenset()], abs=1e-6)
        assert own["base"] + own[INPUTS].sum() == pytest.approx(own["output"])


def test_the_commonest_category_gets_its_share_of_the_answer(churn):
    usual = OLD.loc[churn.rows["train"], "plan"].mode()[0]
    found = churn.explain(NEW[(NEW["plan"] == usual) & (NEW["calls"] > 1)], label="yes")["plan"]
    assert (found * (1 if usual == "basic" else -1)).min() > 0.01


@pytest.mark.parametrize("width", [40, 300])
def test_a_linear_models_contributions_are_its_terms_about_their_means(width):
    X = np.random.default_rng(0).normal(size=(1000, width))
    frame = pd.DataFrame(X).add_prefix("x").assign(y=X[:, :40] @ np.arange(40) + X[:, 0] ** 2)
    network = talweg.train(frame, target="y", hidden=[], epochs=30)
    found, mean = network.explain(frame, rows=1).iloc[0], frame.loc[network.rows["train"]].mean()
    without = pd.DataFrame([frame.iloc[0].to_dict() | {n: mean[n]} for n in network.inputs])
    terms = found["output"] - network.predict(without)["prediction"].to_numpy()
    own = found[list(network.inputs)].to_numpy(float)
    assert np.linalg.norm(own - terms) < 0.15 * np.linalg.norm(terms)


def test_a_file_explains_alike_without_its_table_and_holds_no_real_row(churn, tmp_path):
    churn.export(tmp_path / "alone.talweg")
    pd.testing.assert_frame_equal(
        talweg.load(tmp_path / "alone.talweg").explain(NEW[:3]), churn.explain(NEW)[:3], atol=1e-6
    )
    stored = open_project(tmp_path / "alone.talweg").runs[0].scores.background.rows
    real = reopened(churn).dataset().pool.inputs
    assert np.abs(stored[:, None] - real).max(2).min() > 1e-4


def test_reasons_are_the_largest_contributions_in_words(churn):
    said, exact = churn.predict(NEW[:20], reasons=2), churn.explain(NEW[:20], label="yes")[INPUTS]
    for place in range(20):
        largest = exact.iloc[place].sort_values(key=abs, ascending=False)
        for number, (name, size) in enumerate(largest[:2].items(), 1):
            found = re.fullmatch(
                r"(\w+) = (.+) \(([+-]\d\.\d\d)\)", said[f"reason_{number}"][place]
            )
            assert (found[1], float(found[3])) == (name, pytest.approx(size, abs=0.0051))
            assert name != "plan" or found[2] == NEW["plan"][place]


def test_dependence_is_the_mean_prediction_at_each_value(churn):
    found, learned = churn.dependence("plan"), OLD.loc[churn.rows["train"]]
    assert set(found["value"]) == set(OLD["plan"])
    for plan, mean in zip(found["value"], found["prediction"], strict=True):
        exact = churn.predict(learned.assign(plan=plan))["probability_yes"].mean()
        assert mean == pytest.approx(exact, abs=0.035)
