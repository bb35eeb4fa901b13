"""Short versions of tests/benchmarks/books.py."""

import pytest

from tests.benchmarks import books


@pytest.fixture(autouse=True)
def published_sets(monkeypatch, real_data):
    monkeypatch.setenv("TALWEG_DATA", str(real_data))


def test_regularized_networks_find_the_ones_in_usps():
    rates = books.regularization(splits=5, iterations=100)
    assert rates["weight decay"][:, 1].mean() < 0.02
    assert rates["early stopping"][:, 1].mean() < 0.02


def test_conjugate_gradients_win_the_race_and_plain_descent_loses(reference):
    reference("scipy")
    means = {name: errors.mean() for name, errors in books.race(splits=4, iterations=150).items()}
    order = sorted(books.RACERS, key=means.get)
    assert (order[0], order[-1]) == ("conjugate gradients", "gradient descent")
    assert means["conjugate gradients"] < 1.15 * means[books.SCIPY]


def test_one_epoch_of_nielsens_cross_entropy_network_reads_nine_digits_in_ten():
    recipe = books.NIELSEN["784-30-10, cross-entropy"]._replace(epochs=1)
    assert books.nielsen(recipe, seed=0)[-1] > 0.89
