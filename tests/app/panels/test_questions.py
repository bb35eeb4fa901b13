"""A new table opens on two questions, and an untouched network follows the answers."""

import numpy as np
import pandas as pd
import pytest

import talweg
from tests.support.saved import reopened


@pytest.fixture
def churn(tmp_path):
    random = np.random.default_rng(0)
    months = random.integers(1, 72, 300)
    left = np.where(random.logistic(size=300) > 0.05 * months - 1, "Yes", "No")
    charges = (months * random.uniform(20, 90, 300)).round(2)
    frame = pd.DataFrame({"churn": left, "months": months, "total_charges": charges})
    frame.to_csv(path := tmp_path / "customers.csv", index=False)
    return path


@pytest.fixture
def chicks(tmp_path):
    random = np.random.default_rng(0)
    chick, age = np.divmod(np.arange(300), 10)
    weight = 40 + age * random.uniform(4, 12, 30)[chick] + random.normal(size=300)
    frame = pd.DataFrame({"Chick": chick + 1, "year": 2000 + age, "weight": weight.round(1)})
    frame.to_csv(path := tmp_path / "chicks.csv", index=False)
    return path


def network_of(design):
    return [node.op for node in design.graph.nodes if node.op.kind != "output"], design.training


def default_for(path, **settings):
    design = reopened(talweg.train(path, epochs=1, **settings)).run.snapshot.design
    return network_of(design)[0], design.training.learning_rate


def shown_network(user):
    layers, training = network_of(user.document.design)
    return layers, training.learning_rate


def test_the_likely_target_is_chosen_and_the_second_question_is_not_asked_idly(user, churn):
    user.open(churn)
    bar = user.panel("Table").bar
    assert (bar.target.currentText(), bar.task.currentText()) == ("churn", "classes")
    assert bar.target.isVisible() and not bar.new_rows.isVisible()
    assert 'predict "churn"' in user.banner
    assert shown_network(user) == default_for(churn, target="churn")


def test_the_default_network_follows_the_target_in_one_step_of_undo(user, churn):
    user.open(churn)
    before = user.document.design
    user.choose(user.panel("Table").bar.target, "total_charges")
    user.settle()
    assert shown_network(user) == default_for(churn, target="total_charges")
    user.press("Ctrl+Z")
    user.settle()
    assert user.document.design == before


def test_a_network_that_was_touched_stays(user, churn):
    user.open(churn)
    user.fill(user.node_field("Dense 1", "units"), "7")
    training = user.document.design.training
    user.choose(user.panel("Table").bar.target, "total_charges")
    user.settle()
    assert user.graph[user.id_of("Dense 1")].op.units == 7
    assert user.document.design.training == training


def test_what_new_rows_will_be_like_decides_the_split(user, chicks):
    user.open(chicks)
    question = user.panel("Table").bar.new_rows
    assert question.isVisible() and question.currentText() == 'Rows from another "Chick"'
    for answer, way in {
        'Later rows, by "year"': ("time", "year"),
        "More rows like these": ("random", None),
        'Rows from another "Chick"': ("group", "Chick"),
    }.items():
        user.choose(question, answer)
        user.settle()
        split = user.document.data.dataset.split
        assert (split.kind, split.column, question.currentText()) == (*way, answer)
