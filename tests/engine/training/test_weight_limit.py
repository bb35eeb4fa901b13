"""The limit on weights counts all the members of an ensemble."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

import talweg
from talweg.api.table_import import to_learn_from
from talweg.errors import SettingsError
from talweg.files import open_project
from talweg.network import checks
from talweg.network.templates import multilayer
from talweg.training import Run, run
from talweg.training.job import Job
from talweg.training.recipes import table_recipe
from talweg.training.tuning.rate_finder import try_rates
from talweg.training.tuning.variants import sweep
from tests.support.designs import dataset_of, design_of, run_of, trained

LARGE = design_of(multilayer([4000, 4000], "tanh", classify=True), members=10)


@pytest.fixture
def limit(monkeypatch):
    """Lowers the limit, so that networks at its edge are small enough to train."""

    def lower(weights):
        monkeypatch.setattr(checks, "MAX_WEIGHTS", weights)
        monkeypatch.setattr(run, "MAX_WEIGHTS", weights)
        monkeypatch.setattr(table_recipe, "_MOST_IN_A_LAYER", weights // 4)

    return lower


@pytest.mark.parametrize(
    "start",
    [
        lambda _: talweg.train("moons", hidden=[4000, 4000], members=10),
        lambda _: talweg.train("moons", hidden=[4000, 4000], members=10, epochs=0),
        lambda _: next(try_rates(LARGE, dataset_of(LARGE))),
        lambda model: Run.branching(LARGE, dataset_of(LARGE), model),
    ],
    ids=["train", "no epochs", "rate finder", "branch"],
)
def test_it_refuses_before_it_takes_the_memory(start):
    model = trained(design_of(members=10, epochs=1)).model()
    talweg.train("moons", hidden=2, epochs=0)  # so that importing is not counted
    tracemalloc.start()
    try:
        with pytest.raises(
            SettingsError, match=r"10 members have 160,\d+,\d+ .* at most 3 members"
        ):
            start(model)
        assert tracemalloc.get_traced_memory()[1] < 16_000_000  # a quarter of one member
    finally:
        tracemalloc.stop()


def test_the_limit_itself_is_allowed(limit):
    design = design_of(members=3)
    weights = run_of(design).weights.size
    limit(weights)
    run_of(design)
    limit(weights - 1)
    with pytest.raises(SettingsError, match="at most 2 members"):
        run_of(design)


def test_a_sweep_leaves_out_the_widths_that_are_too_large(limit):
    design = design_of(members=10)
    limit(1000)
    experiments = sweep(design, dataset_of(design), "hidden_units")
    assert [each.swept[1] for each in experiments] == [1, 2, 4, 8, 16]


def test_the_winner_of_a_search_has_as_many_members_as_fit(limit, tmp_path):
    def members_and_weights(network):
        network.save(tmp_path / "a.talweg", overwrite=True)
        snapshot = open_project(tmp_path / "a.talweg").snapshot
        return snapshot.count, snapshot.plan.weight_count

    _, weights = members_and_weights(talweg.train("iris", epochs=0))
    limit(3 * weights)
    assert members_and_weights(talweg.search("iris", trials=1, jobs=1)) == (3, weights)


def table_of_categories(columns, categories, rows):
    random = np.random.default_rng(0)
    labels = np.array([f"c{index}" for index in range(categories)])
    frame = pd.DataFrame(labels[random.integers(categories, size=(rows, columns))])
    return frame.add_prefix("x").assign(y=random.choice(["p", "q"], rows))


@pytest.mark.parametrize(
    ("columns", "categories", "rows", "weights"),
    [(20, 5, 300, 20_000), (40, 50, 1000, 20_000), (10, 300, 4000, 20_000)],
    ids=["fewer members", "narrower layers", "smaller embeddings"],
)
def test_the_default_stays_within_the_limit(limit, columns, categories, rows, weights):
    source, table, _ = to_learn_from(table_of_categories(columns, categories, rows), None, {})

    def default_size():
        design, dataset = Job(("y",)).set_up(source, table)
        return design.training.count * design.plan(dataset.encoder).weight_count

    assert default_size() > weights
    limit(weights)
    assert default_size() <= weights


def test_an_ensemble_saved_above_the_limit_still_opens_and_predicts(limit, tmp_path):
    network = talweg.train("iris", hidden=8, members=10, epochs=3)
    network.save(tmp_path / "a.talweg")
    limit(100)
    opened = talweg.load(tmp_path / "a.talweg")
    pd.testing.assert_frame_equal(opened.predict("iris"), network.predict("iris"))
