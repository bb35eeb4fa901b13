"""What Talweg says about a model holds, and gives no row away."""

import pickle
import re
import runpy
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import talweg
from talweg.network.kinds import KINDS, Dense, Input, Output
from talweg.network.templates import chain
from tests.support.customers import customers
from tests.support.saved import reopened

OLD, NEW = customers(1200).drop(columns="spend"), customers(500, seed=1)
QUICK = {"members": 2, "epochs": 10}


def report_of(network, tmp_path, **options):
    network.report(tmp_path / "report.html", **options)
    return (tmp_path / "report.html").read_text("utf-8")


def test_with_costs_the_report_leads_with_them_and_judges_by_them(tmp_path):
    network = talweg.train(OLD, **QUICK)
    network.set_threshold(costs=(200, 40))
    test = OLD.loc[network.rows["test"]]
    left, said = test["left"] == "yes", network.predict(test)["prediction"] == "yes"
    cost = 200 * (left & ~said).sum() + 40 * (said & ~left).sum()
    assert network.evaluate()["cost"] == network.evaluate(test)["cost"] == cost
    page = report_of(network, tmp_path)
    lead = re.search('class="lead">([^<]*)', page)[1]
    assert f"cost {cost:,}, against {200 * left.sum():,} for doing nothing" in lead
    assert "accuracy" not in lead and "clearly worse" not in page
    order = ["Whom to act on", "Which way", "<h2>Scores", "Appendix", "The error on the"]
    assert sorted(order, key=page.index) == order


def test_the_top_rows_catch_and_cost_what_sorting_them_gives():
    network = talweg.train(OLD, **QUICK)
    network.set_threshold(costs=(200, 40))
    left = NEW["left"][network.predict(NEW)["probability_yes"].nlargest(70).index] == "yes"
    missed = (NEW["left"] == "yes").sum() - left.sum()
    found = network.gains(NEW, top=70).loc[70]
    assert (found["caught"], found["cost"]) == (left.sum(), 200 * missed + 40 * (~left).sum())


@pytest.mark.parametrize(
    "named",
    [
        {"optimizer": "adam"},
        {"loss": "cross-entropy", "output_activation": "softmax"},
        {"activation": "silu", "dropout": 0},
        {"validation": 0.15, "test": 0.15, "split": "auto", "seed": 0, "early_stopping": True},
    ],
)
def test_naming_a_default_changes_nothing(named):
    usual, own = (talweg.train(OLD[:300], epochs=2, **each) for each in ({}, named))
    pd.testing.assert_frame_equal(own.predict(NEW), usual.predict(NEW))


def test_naming_an_activation_changes_only_that():
    usual, own = (talweg.train(OLD[:300], epochs=1, activation=x) for x in (None, "tanh"))
    kinds = [[node.op.kind for node in each.graph.nodes] for each in (usual, own)]
    assert [kind.replace("silu", "tanh") for kind in kinds[0]] == kinds[1]
    assert reopened(own).run.snapshot.settings == reopened(usual).run.snapshot.settings


def test_the_score_with_wild_test_rows_stands_beside_the_one_without(tmp_path):
    table = customers(800).drop(columns=["left", "customer_id"])
    table.loc[[760, 790], "spend"] = 9e6, 7e6
    network = talweg.train(table, split="in_order", **QUICK)
    found, test = network.evaluate(), table[network.rows["test"].min() :]
    said = network.predict(test)["prediction"]
    assert found["rmse"] < 1000
    assert found["rmse_with_wild"] == pytest.approx(
        metrics.root_mean_squared_error(test.spend, said)
    )
    assert found["r2_with_wild"] == pytest.approx(metrics.r2_score(test["spend"], said))
    assert "with the outliers" in network.conclusion()
    assert "RMSE with outliers" in report_of(network, tmp_path)


def noise(seed):
    """90 people, whose inputs say who they are and nothing about their class."""
    random = np.random.default_rng(seed)
    who = np.arange(90).repeat(4)
    table = pd.DataFrame(random.normal(size=(90, 4))[who] + 0.1 * random.normal(size=(360, 4)))
    return table.add_prefix("x").assign(patient=who, y=random.choice(["a", "b"], 90)[who])


def test_on_noise_the_cross_validated_score_is_chance():
    networks = [talweg.train(noise(seed), target="y", epochs=25) for seed in range(12)]
    assert np.mean([each.cross_validation()["auc"][0] for each in networks]) < 0.54
    assert not any("validation" in each.intervals() for each in networks)


def test_rows_that_are_merely_alike_were_not_met_in_training(caplog):
    def table(seed, **more):
        return customers(1500, seed).drop(columns=["spend", "noise"]).round({"months": 0})

    plain = talweg.train(table(0).drop(columns="customer_id"), epochs=1)
    plain.evaluate(table(1))
    known = talweg.train(OLD, epochs=1)
    known.evaluate(OLD.assign(customer_id=OLD["customer_id"] + "-next"))
    assert "was trained on" not in caplog.text
    known.evaluate(OLD.loc[known.rows["train"][:50]])
    assert "was trained on 50" in caplog.text


def test_a_loaded_model_takes_a_threshold_and_costs_without_its_table(tmp_path):
    network = talweg.train(OLD, **QUICK)
    network.save(tmp_path / "a.talweg")
    loaded = talweg.load(tmp_path / "a.talweg")
    for choice in ({"threshold": 0.3}, {"costs": (200, 40)}, {}):
        assert loaded.set_threshold(**choice) == network.set_threshold(**choice)
        assert loaded.evaluate() == pytest.approx(network.evaluate())
        assert loaded.scores(trivial=True) == network.scores(trivial=True)
        assert loaded.intervals() == network.intervals()


def test_a_frozen_batch_norm_stays_frozen_while_pytorch_trains(reference, tmp_path):
    torch = reference("torch")
    graph = chain([Input(), Dense(units=4), KINDS["batch_norm"](frozen=True), Dense(), Output()])
    talweg.train(NEW[["months", "spend"]], graph=graph, epochs=1).export(tmp_path / "m.py", "torch")
    module, x = runpy.run_path(str(tmp_path / "m.py"))["Network"](), torch.randn(9, 1)
    before = module.eval()(x)
    assert torch.equal(module.train()(x), before) and torch.equal(module.eval()(x), before)


def test_a_final_model_learns_the_latest_rows_and_keeps_the_earlier_scores(tmp_path):
    table = customers(1000).drop(columns=["left", "customer_id"])
    table.loc[880:, "plan"], table.loc[880:, "spend"] = "new", table["spend"][880:] + 500
    network = talweg.train(table, split="in_order", members=2, epochs=30)
    (final := network.on_all_rows()).save(tmp_path / "final.talweg")
    latest = table[880:]
    assert "held for only" in report_of(network, tmp_path)
    assert final.evaluate(latest)["mae"] < 0.5 * network.evaluate(latest)["mae"]
    for each in (final, talweg.load(tmp_path / "final.talweg")):
        assert len(each.rows["train"]) == 1000 and each.evaluate() == network.evaluate()
        assert "earlier scores" in each.conclusion()
    new = customers(1500, seed=2)
    found = final.predict(new, interval=0.9)
    assert 0.85 < new["spend"].between(found["lower"], found["upper"]).mean() < 0.97
    assert "earlier scores" in report_of(final, tmp_path)
    with pytest.raises(talweg.TalwegError, match="already"):
        final.on_all_rows()


def test_a_final_model_keeps_the_threshold_that_balancing_set():
    table = OLD.sort_values("calls", ignore_index=True)
    network = talweg.train(table, split="in_order", balance_classes=True, **QUICK)
    final = network.on_all_rows()
    assert final.threshold == network.threshold and final.evaluate() == network.evaluate()


def marked_table():
    """Every cell of the unused columns is marked, and so are rare and wild cells of inputs."""
    table = (
        customers(600).drop(columns="left").assign(secret=lambda t: "MARK" + t.index.astype(str))
    )
    table["customer_id"] = "MARK" + table["customer_id"]
    table.loc[:29, "plan"] = [f"Rare Person {number}" for number in range(30)]
    table.loc[[40, 41], "months"], table.loc[50, "spend"] = 7654321.0, 98765432.0
    return table.astype({"calls": object}).assign(
        calls=lambda t: t["calls"].mask(t.index == 9, "MARK")
    )


def test_the_report_quotes_no_cell_and_with_rows_no_unused_column(tmp_path):
    marked_table().to_csv(tmp_path / "table.csv", index=False)
    network = talweg.train(tmp_path / "table.csv", target="spend", ignore="secret", **QUICK)
    assert not re.search(r"MARK|Rare Person|7[.,]?654|9[.,]?876", report_of(network, tmp_path))
    page = report_of(network, tmp_path, rows=True)
    assert "most wrong" in page and "MARK" not in page


def test_no_file_and_no_pickled_estimator_holds_an_unused_cell(tmp_path):
    table = marked_table().drop(columns="calls")
    settings = {"ignore": ["secret", "customer_id"]}
    estimator = talweg.TalwegRegressor(**QUICK).fit(table, table.pop("spend"))
    outputs = [content := pickle.dumps(estimator)]
    assert table["noise"].dropna().to_numpy()[:1].tobytes() not in content
    np.testing.assert_array_equal(pickle.loads(content).predict(table), estimator.predict(table))
    network = talweg.train(
        marked_table().drop(columns="calls"), target="spend", **settings, **QUICK
    )
    network.save(tmp_path / "with rows.talweg", data=True)
    for name, to in (("m.onnx", None), ("m.py", "numpy"), ("m.talweg", None)):
        network.export(tmp_path / name, to)
    for path in tmp_path.glob("*.*"):
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                outputs += map(archive.read, archive.namelist())
        outputs.append(path.read_bytes())
    assert not any(b"MARK" in each.replace(b"MARKERS", b"") for each in outputs)
