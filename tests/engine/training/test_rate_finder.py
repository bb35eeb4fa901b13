import numpy as np
import pytest

from talweg.data import Bundled
from talweg.errors import SettingsError
from talweg.training.recipes.defaults import plain_graph, plain_training
from talweg.training.tuning.rate_finder import RATES, try_rates
from tests.support.designs import MOONS, SINE, dataset_of, design_of, trained


@pytest.mark.parametrize("source", [MOONS, SINE])
@pytest.mark.parametrize("optimizer", ["adam", "gradient_descent"])
@pytest.mark.parametrize("seed", range(2))
def test_the_suggested_rate_beats_much_larger_and_smaller_ones(source, optimizer, seed):
    settings = {"optimizer": optimizer, "seed": seed, "epochs": 150, "early_stopping": False}
    design = design_of(source=source, **settings)
    *earlier, trials = try_rates(design, dataset_of(design))
    assert [len(step.errors) for step in earlier] == list(range(1, len(RATES)))

    def final_error(rate):
        run = trained(design_of(source=source, learning_rate=rate, **settings))
        return np.inf if run.halt else run.history["train_loss"][-10:].mean()

    rate = trials.suggestion
    assert final_error(rate) < min(final_error(100 * rate), final_error(rate / 30))


@pytest.mark.parametrize("name", ["wine", "penguins", "iris"])
@pytest.mark.parametrize("seed", range(2))
def test_a_wild_rate_that_happens_to_separate_the_classes_is_not_suggested(name, seed):
    design = design_of(source=Bundled(name=name))
    dataset = dataset_of(design)
    training = plain_training(dataset).replace(seed=seed)
    *_, trials = try_rates(design.replace(graph=plain_graph(dataset), training=training), dataset)
    assert 0.0003 <= trials.suggestion <= 0.03


def test_an_optimizer_without_a_rate_says_so():
    design = design_of(optimizer="lbfgs")
    with pytest.raises(SettingsError, match="L-BFGS has no learning rate"):
        next(try_rates(design, dataset_of(design)))
