import re
import runpy
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import talweg
from talweg.analysis.decisions.predicted_rows import predicted_rows
from talweg.analysis.evaluation.assessment import Assessment
from talweg.analysis.evaluation.baselines import baselines
from talweg.files import open_project
from talweg.files.spreadsheet import save_table
from talweg.network import Graph
from talweg.network.kinds import Dense, Input, Output
from talweg.network.kinds.joins import Concatenate
from talweg.progress import no_progress
from talweg.training.rows import model_for
from tests.support.customers import customers
from tests.support.saved import reopened

OLD, NEW = customers(2000), customers(4000, seed=1)
INPUTS = ["months", "calls", "plan", "noise"]


@pytest.fixture
def churn():
    return talweg.train(OLD, target="left", ignore=["spend"], hidden=[8], epochs=40)


@pytest.fixture(scope="module", params=[{"hidden": [16]}, {"members": 3}], ids=["one", "ensemble"])
def spending(request):
    return talweg.train(OLD, target="spend", ignore=["left"], epochs=40, **request.param)


def test_ids_stand_beside_the_answers_and_other_columns_on_request(churn):
    rows = NEW.iloc[::-7]
    assert churn.predict(rows)["customer_id"].equals(rows["customer_id"])
    assert list(churn.predict(rows, keep=())) == ["prediction", "probability_no", "probability_yes"]
    assert churn.predict(rows, keep="all")[list(NEW)].equals(rows)
    assert churn.predict(rows, keep=rows.columns[:2]).iloc[:, -2:].equals(rows.iloc[:, :2])
    with pytest.raises(talweg.TalwegError, match="no column"):
        churn.predict(rows, keep=["age"])


def test_explanations_stand_under_the_index_of_their_rows(churn):
    for count in (2, np.int64(2)):
        assert list(churn.explain(NEW.iloc[5:], count).index) == [5, 6]


def test_new_rows_are_scored_as_scikit_learn_scores_them(churn):
    found, said = churn.evaluate(NEW), churn.predict(NEW)
    truth, chances = NEW["left"] == "yes", said["probability_yes"]
    assert found["rows"] == len(NEW)
    assert found["accuracy"] == pytest.approx(np.mean(said["prediction"] == NEW["left"]))
    assert found["auc"] == pytest.approx(metrics.roc_auc_score(truth, chances))
    assert found["loss"] == pytest.approx(metrics.log_loss(truth, chances), rel=1e-4)
    with pytest.raises(talweg.TalwegError, match="left"):
        churn.evaluate(NEW[INPUTS])
    with pytest.raises(talweg.TalwegError, match="evaluate"):
        churn.scores(NEW)


def test_two_models_stand_side_by_side(churn):
    blind = talweg.train(OLD, target="left", ignore=["spend", "calls"], hidden=[8], epochs=40)
    both = churn.compare(blind, NEW)
    assert both.loc["auc"].tolist() == [churn.evaluate(NEW)["auc"], blind.evaluate(NEW)["auc"]]
    assert "cannot be told apart" not in both.attrs["verdict"]
    assert "cannot be told apart" in churn.compare(churn, NEW).attrs["verdict"]


def test_drift_names_the_columns_that_moved_and_no_others(churn):
    assert all(churn.drift(customers(size, size)).empty for size in (5, 30, 200, 3000))
    moved = churn.drift(NEW.assign(months=NEW["months"] + 20, plan="plus"))
    assert dict(zip(moved["column"], moved["way"], strict=True)) == {
        "plan": 'more "plus"',
        "months": "higher",
    }


def test_a_threshold_from_costs_is_the_cheapest_on_the_validation_rows(churn):
    rows = OLD.loc[churn.rows["validation"]]
    chances, truth = churn.predict(rows)["probability_yes"], rows["left"] == "yes"

    def cost(cut):
        return 5 * sum(truth & (chances < cut)) + sum(~truth & (chances >= cut))

    assert cost(churn.set_threshold(costs=(5, 1))) == min(map(cost, [*chances, 1.1]))


def test_the_threshold_is_saved_scored_and_exported(churn, tmp_path, reference):
    before = churn.scores()["test"]["recall"]
    churn.set_threshold(0.2)
    assert churn.scores()["test"]["recall"] > before
    churn.save(tmp_path / "a.talweg")
    loaded, rows = talweg.load(tmp_path / "a.talweg"), NEW[:300]
    said = loaded.predict(rows)
    wanted = np.where(said["probability_yes"] >= 0.2, "yes", "no").tolist()
    assert said["prediction"].tolist() == wanted
    assert loaded.predict(rows, threshold=0.5)["prediction"].tolist() != wanted

    for library in ("numpy", "torch"):
        reference(library)
        loaded.export(path := tmp_path / f"{library}_model.py", library)
        assert list(runpy.run_path(path)["predict"](rows)["prediction"]) == wanted
    loaded.export(tmp_path / "a.onnx", "onnx")
    session = reference("onnxruntime").InferenceSession(tmp_path / "a.onnx")
    inputs = {n: rows[[n]].to_numpy(object if n == "plan" else np.float32) for n in INPUTS}
    assert list(session.run(["prediction"], inputs)[0]) == wanted
    loaded.export(tmp_path / "small.talweg", "talweg")
    assert talweg.load(tmp_path / "small.talweg").threshold == 0.2


@pytest.mark.parametrize("chance", [-0.1, 1.5, float("nan")])
def test_a_threshold_that_is_no_probability_is_refused(churn, chance):
    with pytest.raises(talweg.TalwegError):
        churn.set_threshold(chance)
    assert churn.threshold is None


def test_ranges_cover_their_share_and_widen_with_the_error(spending, tmp_path):
    spending.save(tmp_path / "a.talweg")
    said = talweg.load(tmp_path / "a.talweg").predict(NEW, interval=0.9)
    inside, widths = (
        NEW["spend"].between(said["lower"], said["upper"]),
        said["upper"] - said["lower"],
    )
    dear = NEW["months"] > 30
    assert 0.86 < inside.mean() < 0.94
    assert inside[dear].mean() > 0.83
    assert widths[dear].mean() > 1.8 * widths[~dear].mean()
    with pytest.raises(talweg.TalwegError, match="can cover at most"):
        spending.predict(NEW, interval=0.99999)


def test_a_range_under_a_split_by_time_comes_with_a_warning(caplog):
    network = talweg.train(OLD, target="spend", split="in_order", hidden=[4], epochs=3)
    network.predict(NEW, interval=0.9)
    assert "drift" in caplog.text


def test_importance_tells_a_driver_from_noise_by_its_error_bar(churn):
    found = churn.importance()
    assert found.index[0] == "calls"
    assert found["auc_lost"]["calls"] > 3 * found["margin"]["calls"]
    assert abs(found["auc_lost"]["noise"]) < 0.02


def test_the_report_stands_alone_keeps_text_as_text_and_holds_no_row(tmp_path):
    frame = OLD.rename(columns={"calls": "<script>alert(1)</script>"})
    network = talweg.train(frame, target="left", ignore=["spend"], hidden=[4], epochs=10)
    network.report(path := tmp_path / "report.html")
    page = path.read_text("utf-8")
    assert f"{network.scores()['test']['auc']:.3f}" in page
    assert "&lt;script&gt;alert(1)" in page and "<script" not in page and "<b>pro" not in page
    assert not re.search(r"""(src|href)=["'](?!data:|#)""", page)
    assert "C0-" not in page and str(tmp_path) not in page
    network.report(path, rows=True)
    assert len(path.read_text("utf-8")) > len(page)
    assert "<svg" in network._repr_html_() and "<script" not in network._repr_html_()


def test_a_network_gives_its_history_and_the_rows_of_each_part():
    frame = OLD.set_index("customer_id")
    network = talweg.train(frame, target="left", hidden=[4], epochs=5, early_stopping=False)
    assert network.history.index.tolist() == list(range(6))
    assert sorted(name for part in network.rows.values() for name in part) == sorted(frame.index)
    assert network.evaluate(frame.loc[network.rows["test"]]) == pytest.approx(network.evaluate())


def test_an_explanation_names_its_class_or_keeps_to_one(churn):
    rows = NEW[:30]
    said, found = churn.predict(rows), churn.explain(rows, label="yes")
    assert churn.explain(rows)["subject"].tolist() == said["prediction"].tolist()
    assert found["output"].tolist() == pytest.approx(said["probability_yes"].tolist())
    assert found["calls"].corr(rows["calls"]) > 0.8


@pytest.mark.parametrize("form", ["series", "dict", "lists", "records", "parquet", "csv"])
def test_a_long_id_keeps_every_digit(churn, form, tmp_path):
    frame = NEW[:1].assign(customer_id=12345678901234567)
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_csv(tmp_path / "a.csv", index=False)
    given = {
        "series": frame.iloc[0],
        "dict": frame.iloc[0].to_dict(),
        "lists": frame.to_dict("list"),
        "records": frame.to_dict("records"),
    }
    for keep in ("ids", "all"):
        found = churn.predict(given.get(form, tmp_path / f"a.{form}"), keep=keep)
        assert str(found["customer_id"].iloc[0]) == "12345678901234567"


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_kept_columns_are_saved_as_they_were_written(churn, suffix, tmp_path):
    months, left = ["unknown", "12.5", "<5", "NA", "", "7"], ["yes", "YES", "NA", "?", "", "no"]
    NEW[:6].assign(months=months, left=left).to_csv(tmp_path / "a.csv", index=False)
    found, path = churn.predict(tmp_path / "a.csv", keep="all"), tmp_path / f"b.{suffix}"
    assert found["months"][[1, 5]].tolist() == [12.5, 7]
    save_table({name: found[name].to_numpy() for name in found}, path)
    read = pd.read_csv if suffix == "csv" else partial(pd.read_excel, engine="calamine")
    back = read(path, dtype=str, keep_default_na=False)
    assert (back["months"].tolist(), back["left"].tolist()) == (months, left)


@pytest.mark.parametrize("how", [{"members": 3}, {"hidden": [6]}, "skip"], ids=str)
@pytest.mark.parametrize("part", ["validation", "test"])
def test_swapping_a_column_gives_what_the_whole_network_would(how, part):
    frame = OLD.assign(town=[f"t{i % 150}" for i in range(len(OLD))])
    if how == "skip":  # the columns meet in two layers
        graph = Graph().add(Input()).add(Dense(units=3)).add(Concatenate())
        graph = graph.add(Dense(units=1)).add(Output())
        for source, to in ((1, 2), (1, 3), (2, 3), (3, 4), (4, 5)):
            graph = graph.connect(source, to)
        how = {"graph": graph}
    kept = reopened(talweg.train(frame, target="spend", ignore=["left"], epochs=3, **how))
    model = model_for(kept.run.snapshot, kept.dataset(), part)
    inputs, spans = getattr(kept.dataset(), part).inputs, model.encoder.slices
    found = model.answers_with_substitutes(inputs, inputs[::-1], spans, no_progress)
    for span, (answer,) in zip(spans, found, strict=True):
        swapped = inputs.copy()
        swapped[:, span] = inputs[::-1, span]
        assert answer.values == pytest.approx(model.answers(swapped)[0].values, rel=1e-9)


def test_usual_words_for_a_gap_and_dates_are_kept_too(churn, tmp_path):
    rows = NEW[:40].astype({"months": str}).assign(since=pd.Timestamp("2024-01-31"))
    rows.loc[[1, 2], "months"] = "unknown", "n/a"
    rows.to_csv(tmp_path / "a.csv", index=False)
    found = churn.predict(tmp_path / "a.csv", keep="all")
    assert found["months"][1:3].tolist() == ["unknown", "n/a"]
    save_table({name: found[name].to_numpy() for name in found}, tmp_path / "b.xlsx", ["since"])
    assert (pd.read_excel(tmp_path / "b.xlsx", engine="calamine")["since"] == rows["since"]).all()


def test_the_test_rows_keep_their_cells_and_a_serial_code_is_an_id(tmp_path):
    frame = OLD.drop(columns="customer_id").assign(
        parcel=[f"P-{7 * i:05}" for i in range(len(OLD))], months=OLD["months"].map("${}".format)
    )
    frame.to_csv(tmp_path / "a.csv", index=False)
    network = talweg.train(tmp_path / "a.csv", target="left", hidden=[2], epochs=1)
    assert network.predict(frame[:1])["parcel"].tolist() == ["P-00000"]
    run, data = reopened(network).run, reopened(network).dataset()
    found = predicted_rows(run.snapshot, None, data.table, None, no_progress, data.test.rows)
    assert found.answers.columns["months"].tolist() == frame["months"][data.test.rows].tolist()
    order = found.order_by(list(found.shown).index("months"), falling=False)
    assert OLD["months"][data.test.rows[order]].is_monotonic_increasing


def test_costs_are_saved_and_each_baseline_answers_at_its_own_best_cut(churn, tmp_path):
    churn.set_threshold(costs=(200, 10))
    run, data = reopened(churn).run.snapshot, reopened(churn).dataset()
    rivals = list(baselines(run.design, data, False))
    for who, scored in Assessment(run, data).side_by_side(rivals, "validation", "left").items():
        chances, left = scored.answer.probabilities[:, 1], scored.truth == 1
        costs = [
            np.where(chances >= x, 10 * ~left, 200 * left).sum() for x in np.arange(1001) / 1000
        ]
        assert next(iter(scored.scores)) == "cost"
        assert scored.scores["cost"] <= min(costs) * (1.15 if who == "network" else 1), who
    churn.save(tmp_path / "a.talweg")
    assert open_project(tmp_path / "a.talweg").snapshot.threshold.costs == (200, 10)


def test_an_export_takes_its_format_from_its_name(churn, tmp_path):
    churn.export(tmp_path / "alone.talweg")
    assert open_project(tmp_path / "alone.talweg").is_model_alone
    with pytest.raises(talweg.TalwegError, match="Say which"):
        churn.export(tmp_path / "either.py")
