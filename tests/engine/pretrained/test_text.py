"""A column of free text as an input, with a pretrained network and without."""

import runpy
import zipfile
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

import talweg
from talweg.data import table_from
from talweg.data.encoding import compact_rows
from talweg.data.parsing.ngrams import ngrams_of_word, pairs_of, words_of
from talweg.errors import SettingsError
from talweg.pretrained import models
from talweg.pretrained.choice import usual_model
from talweg_app.cli import main
from tests.support.exports import assert_same
from tests.support.pretrained import BAD, ENGLISH, GOOD, reviews

SYLLABLES = "ka lo mi ren tu sa vel do".split()
SURNAMES = ["".join(each).title() for each in permutations(SYLLABLES, 3)][::5][:60]


def code_of(network):
    return next((code for code in network._model.encoder.inputs if code.is_text), None)


@pytest.mark.parametrize(
    ("name", "form", "reason"),
    [
        ("a", "I did not like the {} at all", ""),
        ("a", "Write to {}@example.org if the parcel is late, or call us back today", ""),
        ("title", "The Last {}", ""),
        ("a", "这家店的{}很好吃，我们下次还会再来", ""),
        ("a", "Очень хороший товар, рекомендую {}", ""),
        ("a", "{}, Mr. Owen Harris", "names"),
        ("a", "Ludwig van {}", "names"),
        ("Passenger name", "mary ann {}", "names"),
        ("reviewerName", "Mary Ann {}", "names"),
        ("comment_author", "de {} the elder", "names"),
        ("a", "mary ann {}", "names"),
        ("a", "Rossi von {} <a@example.org>", "identifier"),
        ("job_address", "behind the old mill in {}", "addresses"),
        ("product_name", "Blue Cotton {}", ""),
        ("customer", "mary ann {}", "identifier"),
        ("a", "12 {} Street, Springfield", "addresses"),
        ("a", "{}straße 5, 10115 Berlin", "addresses"),
        ("ship_address", "behind the old mill in {}", "addresses"),
        ("a", "{}@example.org", "identifier"),
        ("a", "https://example.org/a/b/{}", "short texts that seldom repeat"),
        ("note_id", "see the note on {}", "id"),
    ],
)
def test_free_text_is_an_input_and_names_and_addresses_are_not(name, form, reason):
    table = table_from({"y": ["p", "q"] * 30, name: [form.format(each) for each in SURNAMES]})
    assert (table.column(name).unused_reason, table.default_target) == (reason, "y")


def test_remarks_among_many_stock_answers_are_text_and_no_categories():
    remarks = [f"the parcel for {name} came late" for name in SURNAMES]
    assert table_from({"remark": ["fine"] * 500 + remarks}).columns[0].is_prose
    assert table_from({"remark": remarks * 10}).columns[0].kind == "category"
    assert table_from({"remark": [f"{x}, and it was wet" for x in remarks] * 4}).columns[0].is_prose


def test_rows_with_one_text_stay_in_one_part():
    data = pd.concat([reviews(100)] * 2, ignore_index=True).assign(price=np.arange(200) ** 0.5)
    data["review"] += " as far as I can tell"
    rows = talweg.train(data, pretrained="none", epochs=1).rows
    assert not set(data.review[rows["test"]]) & set(data.review[rows["train"]])


def test_a_text_stays_if_it_helps_any_target_or_cannot_be_judged():
    data = reviews().assign(noise=np.random.default_rng(5).normal(size=300))
    settings = {"pretrained": "none", "epochs": 1}
    assert "review" in talweg.train(data, target=["noise", "mood"], **settings).inputs
    assert "review" in talweg.train(data[:40], target="mood", **settings).inputs


@pytest.mark.parametrize(
    ("form", "model"),
    [
        ("this is the worst {} that I have had", models.FOR_ENGLISH),
        ("red cotton shirt {}", models.FOR_ENGLISH),
        ("el {} que compre no funciona", models.FOR_OTHER_LANGUAGES),
        ("这家店的{}很好吃", models.FOR_OTHER_LANGUAGES),
    ],
)
def test_the_model_suits_the_language(form, model):
    (column,) = table_from({"text": [form.format(name) for name in SURNAMES]}).columns
    assert usual_model(column) == model.name


def test_the_n_grams_are_scikit_learns_tf_idf():
    data = reviews(200)[["review", "mood"]]
    network = talweg.train(data, pretrained="none", validation=0, test=0, epochs=1)
    code = code_of(network)

    def ngrams(text):
        return [*pairs_of(words_of(text)), *(x for w in words_of(text) for x in ngrams_of_word(w))]

    wanted = TfidfVectorizer(analyzer=ngrams, min_df=5, binary=True, norm=None).fit(data.review)
    assert tuple(wanted.get_feature_names_out()) == code.ngrams
    values = wanted.transform(data.review).toarray() * [
        1.7 if x[0] == " " else 1 for x in code.ngrams
    ]
    values /= np.linalg.norm(values, axis=1, keepdims=True)
    np.testing.assert_allclose(code.ngrams_in(data.review), values, atol=2e-4)


def test_text_is_used_only_where_it_helps(hub, caplog):
    data = reviews()
    data["price"] += np.arange(300) / 1e5  # so that no row repeats another without its review
    assert talweg.train(data).evaluate()["accuracy"] > 0.95
    data["mood"] = np.where(
        data.price + np.random.default_rng(1).normal(0, 5, 300) > 50, "good", "bad"
    )
    network = talweg.train(data)
    assert code_of(network) is None and "does not help on held-out rows" in caplog.text
    assert network.scores() == talweg.train(data.drop(columns="review")).scores()
    assert network.on_all_rows().inputs == ("price",)
    assert code_of(talweg.train(data, include="review", epochs=1))


def test_the_pretrained_network_is_used_only_where_it_adds_something(hub, caplog):
    rare = reviews(60)[["review", "mood"]]  # too few for n-grams to know every word
    assert code_of(talweg.train(rare)).kind == "pretrained_text"
    random = np.random.default_rng(0)
    unknown = reviews()[["review"]].assign(mood=random.choice(["zorp", "blix"], 300))
    unknown["review"] += " " + unknown.mood + "ish"
    assert code_of(talweg.train(unknown)).kind == "text" and "adds nothing" in caplog.text


@pytest.mark.parametrize("pretrained", ["none", ENGLISH])
def test_no_rare_word_and_no_address_reaches_a_file(hub, tmp_path, pretrained):
    data = reviews()
    data.loc[:3, "review"] += " says Quetzalcoatl"
    data.loc[10:60, "review"] += " mail jqx@wyvern.org or call 555 867 5309"
    data.loc[100:130, "review"] = "my secret zyzzyva was awful"  # one text, however often
    data.loc[140:148, "review"] = [f"ticket {n}: zyzzyva is ill" for n in range(9)]
    network = talweg.train(data, pretrained=pretrained)
    network.save(tmp_path / "a.talweg"), network.report(tmp_path / "a.html")
    network.export(tmp_path / "a.py", "numpy")
    with zipfile.ZipFile(tmp_path / "a.talweg") as archive:
        written = archive.read("talweg.json").decode()
    written += (tmp_path / "a.py").read_text("utf-8") + (tmp_path / "a.html").read_text("utf-8")
    assert "superb" in written
    assert not [x for x in ("quetz", "tzal", "jqx", "wyve", "<867", "zyzz") if x in written.lower()]
    texts = network._kept.card().background.rows[:, 1:][:, : code_of(network).words]
    assert np.ptp(texts, axis=0).max() == 0


def test_the_words_that_drive_one_answer_and_all(hub):
    network = talweg.train(reviews(), pretrained=ENGLISH)
    assert set(network.words().word[:10]) == {*GOOD, *BAD}
    row = {"review": ["The box was SUPERB, really"], "price": [50]}
    own = network.words(row).set_index("word")
    assert own.effect.idxmax() == "SUPERB" and set(own.toward) == {"good"}
    assert network.importance().index[0] == "review"
    assert network.predict(row, reasons=1).reason_1[0].startswith("review = The box was SUPERB")


@pytest.mark.parametrize(
    "settings", [{"pretrained": "none"}, {"pretrained": ENGLISH}, {"unfrozen": 1}]
)
def test_the_exports_predict_as_talweg_does(hub, tmp_path, reference, settings):
    reference("torch")
    network = talweg.train(reviews(120), epochs=2, **settings)
    texts = ["it was  GREAT!", None, "awful " * 2000, "未知 🙂 café", "'); import os #", "12"]
    rows = {"review": texts, "price": [40.0] * 6}
    found = network.predict(rows)
    wanted = {
        name: found[name].to_numpy(object if name == "prediction" else None) for name in found
    }
    for to in ("numpy", "torch"):
        network.export(path := tmp_path / f"as_{to}.py", to)
        assert_same(runpy.run_path(str(path))["predict"](rows), wanted, 1e-4)
    with pytest.raises(SettingsError, match="ONNX cannot cut the text"):
        network.export(tmp_path / "a.onnx")


@pytest.mark.parametrize("pretrained", ["none", ENGLISH])
def test_a_long_text_is_cut_with_a_note(hub, caplog, pretrained):
    network = talweg.train(reviews(100)[["review", "mood"]], pretrained=pretrained, epochs=2)
    found = network.predict(["it was great " * 400 + end for end in ("", "awful " * 900)])
    assert (
        found.probability_good[0] == found.probability_good[1] and "5,000 characters" in caplog.text
    )


def test_rows_kept_sparse_train_to_the_same_bits(hub, monkeypatch):
    data = reviews().assign(second=reviews(seed=1).review, shop=["a", "b", "c"] * 100)
    settings = {"target": "mood", "include": "second", "pretrained": ENGLISH, "epochs": 2}
    dense = talweg.train(data, **settings)
    monkeypatch.setattr(compact_rows, "MOST_AS_FLOATS", 0)
    sparse = talweg.train(data, **settings)
    assert isinstance(sparse._kept.dataset().train.inputs, compact_rows.SparseRows)
    assert np.array_equal(sparse._model.weights, dense._model.weights)
    assert sparse.conclusion() == dense.conclusion() and sparse.words().word[0] in GOOD + BAD


def test_ranges_thresholds_the_search_and_the_estimators_take_text(hub):
    data = reviews()
    amounts = 10.0 * (data.mood == "good") + data.price / 10
    network = talweg.train(data[["review", "price"]], amounts)
    found = network.predict(new := reviews(seed=2), interval=0.9)
    truth = 10.0 * (new.mood == "good") + new.price / 10
    assert 0.8 < np.mean((found.lower <= truth) & (truth <= found.upper)) < 0.98
    assert network.evaluate()["r2"] > 0.9
    assert talweg.search(data, trials=2, jobs=1).set_threshold(costs=(5, 1)) < 0.9
    fitted = talweg.TalwegClassifier().fit(data[["review"]], data.mood)
    assert fitted.score(new[["review"]], new.mood) > 0.95


def test_a_file_of_bare_texts_is_predicted_and_explained(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    reviews()[["mood", "review"]].to_csv("a.csv", index=False)
    pd.DataFrame({"Review": ["great, really; my box", "it was awful", "5"]}).to_csv(
        "b.csv", index=False
    )
    assert main(["train", "a.csv", "--out", "a.talweg", "--pretrained", "none"]) == 0
    assert main(["predict", "a.talweg", "b.csv", "--out", "c.csv"]) == 0
    assert pd.read_csv("c.csv").prediction.tolist()[:2] == ["good", "bad"]
    assert main(["explain", "a.talweg", "b.csv"]) == 0
    assert "that count most: awful (+" in capsys.readouterr().out
