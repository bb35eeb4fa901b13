"""Texts, arrays and long tables, from the file to the answer."""

import math
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import talweg
from talweg.analysis.diagnosis.diagnoser import diagnose
from talweg.analysis.sequences.flow import embedding_map
from talweg.analysis.sequences.sampling import Prompt, next_chances, samples
from talweg.api.layers import graph_of
from talweg.data import Bundled, Generated, ReadOptions, TableFile, load
from talweg.errors import DataError, SettingsError
from talweg.training import Run
from talweg.training.job import Job
from talweg.training.recipes.defaults import Architecture
from tests.support.sequences import WORDS, waves

STORY = " ".join(f"The {a} and the {b} went home, and slept." for a in WORDS for b in WORDS[:4])


def set_up(source, **job):
    return Job(**job).set_up(source, load(source))


@pytest.fixture(scope="module")
def namer():
    design, dataset = set_up(Bundled(name="names"), training={"epochs": 4})
    return Run(design, dataset).finish().model()


@pytest.mark.parametrize(
    ("ending", "encoding"), [("\r\n", "utf-8-sig"), ("\r", "utf-8"), (" \n\n", "utf-16")]
)
def test_a_list_reads_the_same_however_it_was_saved(tmp_path, ending, encoding):
    (tmp_path / "a.txt").write_bytes(ending.join(WORDS).encode(encoding))
    table = load(TableFile(path=str(tmp_path / "a.txt")))
    assert [table.column("next").cell(row) for row in range(table.rows)] == [f"{w}↵" for w in WORDS]


def test_no_test_text_lies_in_a_training_window(tmp_path):
    (tmp_path / "a.txt").write_text(STORY)
    _, dataset = set_up(TableFile(path=str(tmp_path / "a.txt"), options=ReadOptions(context=20)))
    given, following = dataset.table.columns
    pieces = [given.cell(row)[0] + following.cell(row) for row in range(dataset.table.rows)]
    assert STORY.startswith("".join(pieces))
    assert len("".join(pieces)) >= len(STORY) - 1
    assert dataset.train.rows.max() < dataset.validation.rows.min()
    assert dataset.validation.rows.max() < dataset.test.rows.min()


def test_the_trivial_score_is_that_of_the_letters_shares_and_n_grams_beat_it():
    network = talweg.train("names", epochs=1)
    column = load(Bundled(name="names")).column("next")
    seen, tested = ("".join(map(column.cell, network.rows[part])) for part in ("train", "test"))
    counts = Counter(seen)
    wanted = -np.mean([math.log(counts[letter] / len(seen)) for letter in tested])
    assert network.scores(trivial=True)["test"]["nats"] == pytest.approx(wanted, abs=2e-3)
    counted = float(network.conclusion().partition("n-grams, gives ")[2][:5])
    assert 1.8 < counted < wanted - 0.5


def test_samples_follow_the_probabilities_and_their_seed(namer):
    prompt = Prompt(start="ma", count=2000, length=1)
    drawn = Counter(text[2:] or "\n" for text in samples(namer, prompt))
    shares = [drawn[token] / 2000 for token in namer.encoder.tokens.tokens]
    np.testing.assert_allclose(shares, next_chances(namer, prompt), atol=0.04)
    assert samples(namer, Prompt(count=3)) == samples(namer, Prompt(count=9))[:3]
    assert len(set(samples(namer, Prompt(temperature=0)))) == 1
    with pytest.raises(SettingsError, match="never had"):
        samples(namer, Prompt(start="Ω"))


def test_the_vowels_find_each_other(namer):
    places = {token: np.array(place) for token, place in embedding_map(namer).items()}
    vowels, others = "aeio", "bcdfglmnprst"
    within = [np.linalg.norm(places[a] - places[b]) for a in vowels for b in vowels if a < b]
    across = [np.linalg.norm(places[a] - places[b]) for a in vowels for b in others]
    assert np.mean(within) < np.mean(across)


def recordings(count=80):
    """Each rises or falls, which only the order of its steps can tell."""
    random, rows = np.random.default_rng(0), []
    for number in range(count):
        values = np.sort(random.normal(size=random.integers(4, 9)))[:: 1 if number % 2 else -1]
        rows += [(f"r{number}", t, x, "up" if number % 2 else "down") for t, x in enumerate(values)]
    return pd.DataFrame(rows, columns=["recording", "time", "level", "trend"])


def test_a_long_table_is_gathered_in_order_whatever_the_order_of_its_rows(tmp_path):
    table = recordings().sample(frac=1, random_state=0)
    table.to_csv(tmp_path / "a.csv", index=False, sep=";", decimal=",")
    network = talweg.train(
        tmp_path / "a.csv", target="trend", sequence_id="Recording", order="time"
    )
    assert network.evaluate()["accuracy"] > 0.9
    network.save(tmp_path / "a.talweg")
    answers = talweg.load(tmp_path / "a.talweg").predict(recordings(6).drop(columns="trend"))
    assert list(answers["prediction"]) == ["down", "up"] * 3


def test_a_long_table_with_two_rows_at_one_time_is_refused():
    table = recordings().assign(time=lambda t: t["time"] // 2)
    with pytest.raises(DataError, match="two rows at time"):
        talweg.train(table, target="trend", sequence_id="recording", order="time")


def test_an_array_trains_and_a_shorter_one_is_predicted_as_if_padded():
    x = np.random.default_rng(0).normal(size=(300, 6, 2))
    network = talweg.train(x, x[:, -1, 0], architecture="gru", epochs=10)
    assert network.evaluate()["r2"] > 0.9
    padded = x[:5].copy()
    padded[:, 4:] = np.nan
    pd.testing.assert_frame_equal(network.predict(x[:5, :4]), network.predict(padded))
    with pytest.raises(DataError, match="at most 6"):
        network.predict(np.zeros((2, 7, 2)))
    with pytest.raises(DataError, match="1,000"):
        talweg.train(np.zeros((20, 1001, 1)), np.arange(20.0), architecture="rnn")


@pytest.mark.parametrize("name", ["adding", "recall", "reverse", "sort"])
def test_each_generated_task_is_learned_by_its_default_network(name):
    design, dataset = set_up(Generated(name=name, length=5, rows=1500), training={"epochs": 12})
    losses = Run(design, dataset).finish().history["validation_loss"]
    assert losses.min() < 0.1 * losses[0]


def test_the_diagnosis_tells_a_forgetful_loop_from_one_that_remembers():
    def kinds(architecture):
        source, shape = (
            Generated(name="adding", length=60, rows=1000),
            Architecture(architecture=architecture),
        )
        design, dataset = set_up(source, shape=shape, training={"epochs": 16})
        return str(diagnose(Run(design, dataset).finish(), dataset))

    assert "Use a GRU" in kinds("rnn")
    assert "vanish" not in kinds("gru")


def test_generated_sequences_have_the_length_that_was_chosen():
    assert load(Generated(name="sort", length=7)).columns[0].sequence.steps == 7


def test_a_long_tables_rows_are_named_by_id_and_a_slip_in_its_label_is_refused():
    table = recordings().assign(trend=lambda t: (t["trend"] == "up") * 1)
    options = {"target": "trend", "sequence_id": "recording", "order": "time", "epochs": 1}
    network = talweg.train(table, **options)
    assert sorted(x for part in network.rows.values() for x in part) == sorted(
        {*table["recording"]}
    )
    assert list(network.importance().index) == ["sequence"]
    with pytest.raises(SettingsError, match="sequences"):
        talweg.search(table, trials=2, target="trend", sequence_id="recording")
    with pytest.raises(DataError, match="part of the sequence"):
        talweg.train(table, **options | {"target": "level"})
    table.loc[2, "trend"] = 1
    with pytest.raises(DataError, match='changes in recording "r0'):
        talweg.train(table, **options)


def test_strings_are_scored_beside_their_targets_and_unknown_ones_are_not():
    network = talweg.train("recall", epochs=3)
    rows = pd.DataFrame({"digits": ["1234567890", "9876543210"], "first": [1, 9]})
    assert network.evaluate(rows)["rows"] == 2
    with pytest.raises(DataError, match="No row has a target"):
        talweg.train("names", epochs=0).evaluate({"text": ["ab"], "next": ["ΩΨΩ"]})


def test_one_short_sequence_gets_one_answer_and_opposite_shifts_count_as_drift():
    x = np.random.default_rng(0).normal(size=(200, 6, 2))
    network = talweg.train(x, x[:, -1, 0], architecture="rnn", epochs=1)
    assert len(network.predict(x[0, :4])) == 1
    assert (len(network.drift(x)), len(network.drift(x + np.array([5, -5])))) == (0, 1)


def test_arrays_of_unequal_lengths_are_sequences_and_a_long_table_is_offered_as_such(caplog):
    assert "GRU" in talweg.train(*waves().values(), epochs=0).graph.labels.values()
    talweg.train(recordings(), target="trend", group="recording", epochs=0)
    assert "sequence_id='recording'" in caplog.text


def test_an_exploding_gradient_is_named_and_clipped():
    graph = graph_of(
        talweg.Layer("input").then("rnn").then("last_step").then("dense").then("output")
    )
    layer = next(node for node in graph.nodes if node.op.kind == "dense")
    graph = graph.update(layer.id, op=layer.op.replace(initial="normal", spread=0.5))
    how = {"optimizer": "gradient_descent", "learning_rate": 0.01, "clip_norm": 0, "epochs": 6}
    design, dataset = set_up(
        Generated(name="adding", length=40, rows=500), graph=graph, training=how
    )
    assert "explodes through time" in str(diagnose(Run(design, dataset).finish(), dataset))


def test_kept_weights_go_on_with_shorter_items(tmp_path):
    (tmp_path / "a.txt").write_text("\n".join(WORDS))
    (tmp_path / "b.txt").write_text("\n".join(word for word in WORDS if len(word) < 5))
    design, first = set_up(TableFile(path=str(tmp_path / "a.txt")), training={"epochs": 1})
    other = design.data_key.prepare(
        load(TableFile(path=str(tmp_path / "b.txt"))), encoder=first.encoder
    )
    assert np.isfinite(Run(design, other).finish().history["train_loss"]).all()
