"""At the default settings, a score holds on fresh rows."""

import json

import numpy as np
import pandas as pd
import pytest

import talweg
from talweg.analysis.diagnosis import diagnose
from talweg.data import DataSettings, TableFile, load, prepare, table_from
from talweg.data.notes import Decision
from talweg.errors import DataError
from talweg.training.summary import summary
from tests.support.misleading import customers, cut, plain, r2, rare, spoiled, walks
from tests.support.saved import reopened


@pytest.fixture(params=[1, 2])
def random(request):
    return np.random.default_rng(request.param)


def prepared(frame, target="y", **settings):
    return prepare(table_from(frame), DataSettings(**settings), (target,))


def findings_of(network):
    return diagnose(reopened(network).run.snapshot, reopened(network).dataset())


@pytest.mark.parametrize(
    ("column", "rows", "value", "words"),
    [
        ("a", 7, 999_999, "999999 in row 8"),
        ("a", [7, 70, 700], -4321, "-4321 in row 8, -4321 in row 71, -4321 in row 701"),
        ("y", 7, 50_000, "Set aside 1 row"),
        ("y", [7, 900], [5_000, -9_000], "5000 in row 8, -9000 in row 901"),
        ("a", slice(None, None, 10), -999, "Read -999 as missing"),
        ("y", slice(None, None, 20), -999, "Read -999 as missing"),
    ],
)
def test_wild_cells_and_markers_do_no_harm(random, caplog, column, rows, value, words):
    table, fresh = spoiled(random, column, rows, value)
    assert r2(talweg.train(table), fresh) > 0.95
    assert words in caplog.text


def test_a_marker_of_training_is_missing_when_predicting(random):
    table, fresh = spoiled(random, "a", slice(None, None, 10), -999)
    network = talweg.train(table, epochs=2)
    pd.testing.assert_frame_equal(*(network.predict(fresh[:3].assign(a=a)) for a in (-999, np.nan)))


def test_a_long_tailed_input(random):
    table, z = plain(random, 6000), random.normal(size=6000)
    table, fresh = cut(table.assign(a=np.exp(8 + 3 * z), y=z + 0.3 * table["b"] + 0.1 * table["e"]))
    assert r2(talweg.train(table), fresh) > 0.97


def test_a_target_in_proportion_to_a_long_tail_keeps_it(random):
    x = np.exp(1.5 * random.normal(size=2000))
    assert prepared({"x": x, "y": 3 * x + random.normal(size=2000)}).encoder.inputs[0].log is None


@pytest.mark.parametrize("mostly_zero", [False, True])
def test_amounts_keep_their_sign_and_their_large_values(mostly_zero):
    found = []
    for seed in range(4):
        table = plain(np.random.default_rng(seed), 8000)
        claims = np.exp(10 + table["c"] + 0.3 * table["e"]) * (table["b"] > 1.3)
        table, fresh = cut(table.assign(y=claims if mostly_zero else np.exp(table["y"] / 10)), 3000)
        network = talweg.train(table)
        assert network.predict(fresh)["prediction"].min() >= 0
        assert (reopened(network).dataset().split.parts >= 0).all()
        found.append(r2(network, fresh))
    assert np.mean(found) > 0.75


def test_large_targets_that_an_input_explains_are_kept(random):
    table = plain(random, 2000).assign(plan="basic")
    table.loc[::200, ["plan", "y"]] = "enterprise", 9000
    assert (prepared(table).split.parts >= 0).all()


@pytest.mark.parametrize(
    ("name", "spell"),
    [
        ("customer", "user{}@example.org".format),
        ("contact", "user{}@example.org".format),
        ("patient_id", int),
        ("who", "C{:04}".format),
        ("holder", lambda n: "".join(chr(97 + int(digit)) for digit in f"{n:03}")),
        ("ref", lambda n: 5000 + n),
    ],
)
@pytest.mark.parametrize("ignored", [False, True])
def test_a_repeating_id_is_no_input_and_its_rows_stay_together(random, name, spell, ignored):
    table = customers(random, name, spell)[0]
    data = prepared(table, ignored=(name,) if ignored else ())
    assert (data.split.kind, data.split.column) == ("group", name)
    assert data.encoder.feature_names == tuple("abcdefgh")
    assert pd.Series(data.split.parts).groupby(table[name]).nunique().max() == 1
    assert len(data.test) == 300


def test_a_score_near_chance_says_so(random):
    network = talweg.train(customers(random)[0])
    assert network.scores()["test"]["accuracy"] < 0.72
    assert (findings_of(network)[0].cause, findings_of(network)[0].is_fault) == (
        "near_chance",
        True,
    )


@pytest.mark.parametrize("name", ["city", "state", "store_id", "Town"])
def test_a_place_stays_an_input(random, name):
    table, place = plain(random, 2000), random.integers(0, 120, 2000)
    table.insert(0, name, [f"{name}{number}" for number in place])
    data = prepared(table.assign(y=table["y"] + random.normal(0, 9, 120)[place]))
    assert (data.split.kind, data.encoder.inputs[0].column) == ("random", name)


def test_drifting_rows_are_split_by_time_in_any_order(random):
    table = walks(random).sample(frac=1, random_state=0)
    network = talweg.train(table)
    data, dates = reopened(network).dataset(), table["date"].to_numpy()
    assert (data.split.kind, data.split.column) == ("time", "date")
    assert dates[data.train.rows].max() < dates[data.validation.rows].min()
    assert dates[data.validation.rows].max() < dates[data.test.rows].min()
    assert network.scores()["test"]["r2"] < 0.3


def test_a_tie_that_changes_with_time_is_drift(random):
    table = plain(random, 2000).assign(day=pd.date_range("2015", periods=2000))
    table["y"] = table["b"] * np.linspace(2, -2, 2000) + 0.3 * table["e"]
    assert prepared(table).split.kind == "time"


@pytest.mark.parametrize("rows", [60, 400, 5000])
def test_a_date_without_drift_keeps_the_random_split(rows):
    for seed in range(20):
        table = plain(np.random.default_rng(seed), rows)
        assert (
            prepared(table.assign(day=pd.date_range("2015", periods=rows))).split.kind == "random"
        )


def test_every_decision_is_reversed_by_its_own_changes(random):
    table = customers(random)[0].assign(
        y=lambda t: np.exp(t["b"]) + 0.01, z=np.exp(3 * random.normal(size=2000))
    )
    table["total"], table.loc[5, "c"] = 2 * table["y"], 1e7
    decisions = [note for note in prepared(table).notes if isinstance(note, Decision)]
    assert len(decisions) == 6
    for decision in decisions:
        settings = DataSettings().with_changes(decision.changes)
        assert decision not in prepare(table_from(table), settings, ("y",)).notes


def test_a_rare_class_leads_with_the_scores_that_matter(random, reference):
    metrics, table = reference("sklearn.metrics"), rare(random, 10_000, 6)
    network = talweg.train(table)
    test = table.iloc[reopened(network).dataset().test.rows]
    found, answers = network.scores()["test"], network.predict(test)
    assert list(found) == ["loss", "auc", "average_precision", "recall", "accuracy"]
    assert list(found.values())[1:4] == pytest.approx(
        [
            metrics.roc_auc_score(test["y"], answers["probability_1"]),
            metrics.average_precision_score(test["y"], answers["probability_1"]),
            metrics.recall_score(test["y"], answers["prediction"]),
        ],
        abs=1e-3,
    )
    trivial = network.scores(trivial=True)["test"]
    assert (trivial["auc"], trivial["average_precision"]) == pytest.approx((0.5, test["y"].mean()))


def test_balanced_classes_still_give_the_real_rates(random):
    table, fresh = cut(rare(random, 15_000, 2.5), 5000)
    answers = talweg.train(table, balance_classes=True).predict(fresh)
    assert answers["probability_1"].mean() == pytest.approx(fresh["y"].mean(), abs=0.02)
    assert answers["prediction"][fresh["y"] == 1].mean() > 0.7


@pytest.mark.parametrize(
    "leak",
    [lambda t: t["y"] + np.sin(t["y"] * 1e3) / 5, lambda t: t["y"] ** 3, lambda t: t["y"].round()],
)
def test_a_near_leak_is_a_fault(random, leak):
    network = talweg.train(plain(random, 1000).assign(hint=leak), target="y", epochs=60)
    finding = findings_of(network)[0]
    assert (finding.cause, finding.is_fault) == ("leak", True)
    assert finding.fix.applied_to(reopened(network).run.snapshot.design).data.ignored == ("hint",)


def test_losing_to_the_linear_model_is_a_fault(random):
    x = random.normal(size=(300, 60))
    frame = pd.DataFrame(x).assign(y=x @ random.normal(size=60) + random.normal(0, 0.3, 300))
    assert findings_of(talweg.train(frame, weight_decay=0))[0].cause == "behind_linear"


def test_classes_of_one_row_are_named():
    data = prepared({"x": np.arange(42) / 7, "y": ["yes", "no"] * 20 + ["yse", "maybe"]})
    assert any('only one row of "maybe", "yse"' in note for note in data.notes)


def test_too_many_classes_are_refused_and_no_other_column_takes_their_place(random):
    table = plain(random, 5005).assign(kind=[f"{n % 1001}" for n in range(5005)])
    with pytest.raises(DataError, match="1,001 different values"):
        talweg.train(table.assign(kind="k" + table["kind"]))


def test_divergence_at_a_huge_rate_blames_the_rate():
    network = talweg.train("diabetes", optimizer="gradient_descent", learning_rate=500)
    assert "learning rate, 500" in summary(reopened(network).run.snapshot)
    assert findings_of(network)[0].cause == "rate_too_large"


def test_real_tables(real_data):
    def of(name, target=None):
        table = load(TableFile(path=str(real_data / "tables" / name)))
        return prepare(table, DataSettings(), (target or table.default_target,))

    bikes, air, adult = (
        of("bike-sharing-day.csv"),
        of("AirQualityUCI.csv", "C6H6(GT)"),
        of("adult.data"),
    )
    assert (bikes.split.kind, bikes.split.column) == ("time", "dteday")
    assert not {"casual", "registered"} & set(bikes.encoder.feature_names)
    assert air.encoder.targets[0].amounts(air.train.targets["C6H6(GT)"]).min() > 0
    gains = next(code for code in adult.encoder.inputs if code.column == "11")
    assert (gains.span[1], gains.fences, gains.markers) == (99_999, None, ())


def test_the_benchmark_tables_lose_no_column_and_no_row(real_data):
    for entry in json.loads((real_data / "benchmark" / "index.json").read_text()):
        table = load(TableFile(path=str(real_data / "benchmark" / entry["file"])))
        settings = DataSettings(tasks=((entry["target"], entry["task"]),))
        data = prepare(table, settings, (entry["target"],))
        assert len(data.encoder.inputs) == len(table.columns) - 1, entry["file"]
        assert (data.split.kind, data.split.parts.min()) == ("random", 0)
        assert not any(column.markers for column in table.columns)
        fenced = {code.column for code in data.encoder.inputs if getattr(code, "fences", None)}
        assert fenced <= {"DBH", "y"}  # a trunk 420 m thick, and a 2-carat diamond 59 mm wide


@pytest.mark.parametrize("loss", [-1, -100])
def test_a_total_loss_is_no_marker(random, loss):
    gains = np.where(random.random(600) < 0.4, loss, -loss * random.uniform(0.05, 1.5, 600))
    assert table_from({"y": gains}).column("y").missing == 0


def test_many_slips_are_set_aside_and_rare_large_claims_are_not(random):
    table = plain(random, 600)
    table.loc[::50, "y"] *= 1000
    assert (prepared(table).split.parts < 0).sum() == 12
    claims = np.where(random.random(600) < 0.2, random.uniform(100, 900, 600), 0)
    claims[::150] = random.uniform(35_000, 88_000, 4)
    assert (prepared(table.assign(y=claims)).split.parts >= 0).all()


def test_addresses_among_other_words_are_no_input(random):
    contacts = ["Ann <ann@corp.example>", "bo@corp.example", "unknown", "none"] * 50
    assert "owner" in prepared(plain(random, 200).assign(owner=contacts)).roles.left_out


def test_drift_among_groups_is_a_fault_and_years_in_order_are_time(random):
    table = walks(random)[:1200].assign(customer=np.arange(1200) % 60)
    assert talweg.train(table, target="y").diagnosis()[0]["cause"] == "drift"
    yearly = walks(random).drop(columns="date").assign(year=1980 + np.arange(2400) // 60)
    assert prepared(yearly).split.column == "year"
