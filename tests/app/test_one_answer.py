"""However a model is asked, it gives the same answers and scores. A new feature adds its row."""

import io
import json
import runpy
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

import talweg
from tests.support.customers import customers
from tests.support.exports import by_onnx
from tests.support.old_projects import command
from tests.support.pictures import bars_folder


class Case(NamedTuple):
    settings: dict
    costs: tuple | None = None
    on_all_rows: bool = False


CLASSES = {"target": ["left"], "ignore": "spend", "hidden": 8}
AMOUNT = {"target": ["spend"], "ignore": "left", "hidden": 8}
CASES = {
    "classes": Case(CLASSES),
    "amounts": Case(AMOUNT),
    "several targets": Case({"target": ["left", "spend"], "hidden": 8}),
    "balanced": Case(CLASSES | {"balance_classes": True}),
    "balanced, of three": Case({"target": ["plan"], "hidden": 8, "balance_classes": True}),
    "with costs": Case(CLASSES, costs=(200, 40)),
    "ensemble": Case({"target": ["left"], "ignore": "spend", "members": 3}),
    "on all rows": Case(CLASSES, costs=(200, 40), on_all_rows=True),
    "pictures": Case({}),
}


def as_options(settings):
    for name, value in settings.items():
        yield f"--{name.replace('_', '-')}"
        yield from () if value is True else [",".join(value) if name == "target" else value]


def assert_same_answers(found, wanted):
    for name in wanted.filter(regex="^(prediction|probability|reason)"):
        if wanted[name].dtype.kind == "f":
            np.testing.assert_allclose(
                np.ravel(found[name]), wanted[name], 1e-4, 1e-5, err_msg=name
            )
        else:
            assert list(np.ravel(found[name])) == list(wanted[name]), name


def assert_same_scores(found, wanted):
    assert {name: found[name] for name in wanted} == pytest.approx(wanted, rel=1e-4)


@pytest.mark.parametrize("name", CASES)
def test_every_way_of_asking_gives_the_same(name, launch, tmp_path, reference):
    case, saved, is_pictures = CASES[name], tmp_path / "model.talweg", name == "pictures"
    old, new = tmp_path / "old.csv", tmp_path / "new.csv"
    if is_pictures:
        old, new = bars_folder(tmp_path / "old", 60), bars_folder(tmp_path / "new", 12, seed=1)
    else:
        (table := customers(500)).to_csv(old, index=False)
        customers(60, seed=1).to_csv(new, index=False)
    network = talweg.train(old, epochs=8, **case.settings)
    command("train", old, "--out", saved, "--epochs", 8, *as_options(case.settings))
    if case.costs:
        network.set_threshold(costs=case.costs)
        command("threshold", saved, "--costs", *case.costs)
    scores = network.evaluate()
    if not is_pictures:
        assert_same_scores(network.evaluate(table.loc[network.rows["test"]]), scores)
    if "left" in network.targets:
        held = json.loads(command("threshold", saved, "--json"))
        assert held["threshold"] == network.threshold
        assert abs(held["recall"] - network.scores()["validation"]["recall"]) < 0.2
    if case.on_all_rows:
        network = network.on_all_rows()
        command("train", saved, "--all-rows", "--out", saved)
    reasons = 0 if is_pictures else 3
    answers, new_scores = network.predict(new, reasons=reasons), network.evaluate(new)

    written = command("predict", saved, new, "--reasons", reasons)
    assert_same_answers(pd.read_csv(io.StringIO(written)), answers)
    assert_same_scores(json.loads(command("evaluate", saved, "--json")), scores)
    assert_same_scores(json.loads(command("evaluate", saved, new, "--json")), new_scores)

    network.export(tmp_path / "alone.talweg")
    for loaded in map(talweg.load, (saved, tmp_path / "alone.talweg")):
        assert_same_answers(loaded.predict(new, reasons=reasons), answers)
        assert_same_scores(loaded.evaluate(), scores)
        assert_same_scores(loaded.evaluate(new), new_scores)

    user = launch()
    user.open(saved)
    user.switch_to("Results")
    user.settle()
    shown, rows = user.panel("Scores"), user.panel("New rows")
    assert shown.conclusion.text() == network.conclusion()
    own = shown.evaluations["test"].predictors["network"].scores
    assert_same_scores(scores, own)
    if not is_pictures:
        user.click(user.show(rows.reasons))
    rows.use_file(talweg.data.TableFile(path=str(new)))
    user.settle()
    assert_same_answers(rows.columns(), answers)

    reference("torch")
    plain = answers.drop(columns=answers.filter(like="reason"))
    if is_pictures:
        pixels = talweg.data.load(talweg.data.TableFile(path=str(new))).column("picture")
        cells = {"picture": pixels.values.reshape(-1, *pixels.image_shape)}
    else:
        cells = pd.read_csv(new).to_dict("list")
    for to in ("numpy", "torch"):
        network.export(path := tmp_path / f"{to}_model.py", to)
        assert_same_answers(runpy.run_path(str(path))["predict"](cells), plain)
    network.export(tmp_path / "model.onnx")
    if not is_pictures:
        assert_same_answers(by_onnx(tmp_path / "model.onnx", cells), plain)


@pytest.mark.parametrize(
    "name", ["classes", "amounts", "balanced", "balanced, of three", "ensemble"]
)
def test_an_estimator_answers_as_the_same_network_does(name):
    settings = dict(CASES[name].settings)
    X, new = (customers(500, seed).drop(columns="customer_id") for seed in (0, 1))
    X, y = X.drop(columns=settings.pop("ignore", [])), X[settings.pop("target")[0]]
    X, new = X.drop(columns=y.name), new[X.columns.drop(y.name)]
    kind = talweg.TalwegRegressor if name == "amounts" else talweg.TalwegClassifier
    estimator = kind(epochs=8, settings=settings).fit(X, y)
    said = talweg.train(X, y, test=0, epochs=8, **settings).predict(new)["prediction"]
    assert estimator.predict(new).tolist() == pytest.approx(said.tolist())
    if name != "amounts":
        assert estimator.classes_[estimator.predict_proba(new).argmax(1)].tolist() == said.tolist()
