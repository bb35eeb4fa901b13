"""A forecast from training to its file: honest scores, ranges, new history and exports."""

import json
import runpy
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import talweg
from talweg.analysis.decisions.forecasting.chart import chart_of, past_forecasts_of
from talweg.analysis.diagnosis.diagnoser import diagnose
from talweg.errors import DataError, SettingsError
from talweg.runtime.objective import Objective, error_at
from talweg.series.dataset import windows_of
from talweg_app.cli import main
from tests.support.exports import session_of
from tests.support.series import relative_error, sales, series

WHOLE = sales(84)
PAST = WHOLE[WHOLE.month < "2021"]
PLANNED = sales(84, promotion=0.5)


@pytest.fixture(scope="module")
def network():
    return talweg.train(PAST)


def test_each_series_is_forecast_from_all_its_history(network):
    found = network.forecast(interval=0.9)
    assert list(found) == ["store", "month", "prediction", "lower", "upper"]
    assert relative_error(found, WHOLE) < 0.035
    assert not len(network._kept.dataset().test) and "learned from all" in network.conclusion()
    assert (found.upper - found.lower).groupby(found.store).diff().dropna().min() > 0
    both = found.merge(WHOLE)
    assert both.sales.between(both.lower, both.upper).mean() > 0.75
    assert [each["fix"] for each in network.diagnosis()] == [None]


def past_forecasts(frame, **settings):
    known = talweg.train(frame, epochs=2, members=1, **settings)._kept.assessment()
    scored = known.network("test")["sales"]
    dates = known.dataset.code.calendar.dates_of(windows_of(scored.part).origins)
    return dates, scored.answer.values


@settings(max_examples=8)
@given(st.integers(0, 12), st.integers(0, 1000), st.sampled_from([-50, 0, 3, 1e6]))
def test_no_later_value_changes_the_forecast_made_at_a_date(place, seed, factor):
    random, frame = np.random.default_rng(seed), PLANNED.drop(index=[30, 150, 245])
    frame = frame.assign(visits=random.normal(9, 1, len(frame)))
    settings = {"target": "sales", "known": "promotion"}
    dates, before = past_forecasts(frame, **settings)
    date = np.unique(dates)[place]
    for name in ("sales", "visits"):
        frame[name] = frame[name].mask(
            frame.month > date, frame[name] * factor + random.random(len(frame))
        )
    after = past_forecasts(frame, **settings)[1]
    assert np.array_equal(after[dates <= date], before[dates <= date])
    assert not np.array_equal(after, before)


def test_the_scores_are_those_of_the_past_forecasts(network):
    known, past = network._kept.assessment(), network._kept.card().backtest
    windows, table = (
        windows_of(known.dataset.test),
        PAST.pivot(index="month", columns="store").sales,
    )
    ahead = windows.origins[:, None] - known.dataset.histories.first[0] + np.arange(1, 13)
    values = np.vstack([table, np.full((12, 3), np.nan)])
    misses = np.abs(
        values[ahead, windows.series[:, None]] - values[ahead - 12, windows.series[:, None]]
    )
    assert past.dates == 14
    np.testing.assert_allclose(past.by_distance["trivial"], np.nanmean(misses, 0), rtol=1e-4)
    assert network.scores(trivial=True)["test"]["mae"] == pytest.approx(np.nanmean(misses), 1e-4)
    histories, tested = past_forecasts_of(known)
    chart = chart_of(
        known.dataset.code, None, histories, network._kept.card().forecast, tested=tested
    )
    np.testing.assert_allclose(chart.history.values[-30:], table.sum(axis=1)[-30:])
    np.testing.assert_allclose(
        chart.forecast.values[1:], network.forecast().groupby("month").prediction.sum()
    )
    assert len(chart.past) == 2


def test_it_says_plainly_when_the_network_is_no_better():
    assert "does not beat Theta here" in talweg.train(PAST, epochs=0).conclusion()
    repeating = series(pd.date_range("2019", periods=60, freq="MS")).assign(
        amount=np.arange(60) % 12 * 1.5
    )
    assert "the same as last season here" in talweg.train(repeating).conclusion()


def test_unknown_periods_add_nothing_to_the_error_or_its_gradient():
    run = (kept := talweg.train(PAST, loss="squared", members=1, epochs=1)._kept.assessment()).run
    examples, weights = run.examples(kept.dataset), run.last.vector.astype(float)
    (said,), wanted = run.model().outputs(examples.inputs), examples.answers[0]
    assert np.isnan(wanted).any()
    assert error_at(run.plan, weights, examples) == pytest.approx(np.nanmean((said - wanted) ** 2))
    step = np.random.default_rng(0).normal(0, 1e-6, len(weights))
    errors = [error_at(run.plan, weights + sign * step, examples) for sign in (1, -1)]
    gradient = Objective(run.plan, weights, examples).full_gradient()
    assert gradient @ step == pytest.approx((errors[0] - errors[1]) / 2, rel=1e-4)


def test_what_is_never_negative_is_never_forecast_so():
    falling = series(pd.date_range("2019", periods=48, freq="MS"))
    falling["amount"] += np.linspace(300, -40, 48)
    assert talweg.train(falling).forecast(interval=0.9)[["prediction", "lower"]].min().tolist() == [
        0,
        0,
    ]
    assert talweg.train(falling, any_sign=True).forecast().prediction.min() < 0
    assert talweg.train(falling.assign(amount=falling.amount - 100)).forecast().prediction.max() < 0


def test_series_that_are_mostly_zeros_keep_their_mean():
    frame = sales(60, [f"part {n}" for n in range(12)])
    frame["sales"] = np.random.default_rng(0).poisson(0.3, len(frame)) * (frame.store != "part 0")
    found = talweg.train(frame).forecast().groupby("store").prediction.mean()
    assert found["part 0"] == 0 and 0.2 < found.mean() < 0.4


def test_series_may_differ_in_length_and_have_gaps():
    is_new, is_closed = PAST.store == "west", PAST.store == "south"
    frame = PAST[~(is_new & (PAST.month < "2020-11")) & ~(is_closed & (PAST.month >= "2020"))]
    found = talweg.train(frame.drop(index=[20, 65, 66])).forecast()
    starts = found.groupby("store").month.min().dt.strftime("%Y-%m").to_dict()
    assert starts == {"north": "2021-01", "south": "2020-01", "west": "2021-01"}
    assert relative_error(found[found.store != "west"], WHOLE) < 0.05


def test_known_inputs_shape_the_forecast_and_others_serve_only_from_the_past():
    is_past = PLANNED.month < "2021"
    network = talweg.train(PLANNED[is_past], known="promotion")
    with pytest.raises(DataError, match='needs "promotion" from 2021-01-01 to 2021-12-01'):
        network.forecast()
    found = network.forecast(PLANNED[~is_past].drop(columns="sales"))
    assert relative_error(found, PLANNED) < 0.04
    with_plans = PLANNED.assign(sales=PLANNED.sales.where(is_past))
    pd.testing.assert_frame_equal(
        talweg.train(with_plans, known="promotion").forecast(), found, rtol=0.02
    )
    blind = talweg.train(with_plans).forecast()
    pd.testing.assert_frame_equal(blind, talweg.train(PLANNED[is_past]).forecast())
    assert relative_error(blind, PLANNED) > 0.1


def test_next_months_file_may_hold_all_the_history_or_only_its_own(network, tmp_path):
    newer = WHOLE[WHOLE.month < "2021-02"]
    wanted = network.forecast(newer)
    assert wanted.month.min() == pd.Timestamp("2021-02")
    latest = newer[newer.month == "2021"].rename(columns=str.upper)
    latest.assign(STORE=latest.STORE.str.title()).to_csv(tmp_path / "a.csv", index=False)
    pd.testing.assert_frame_equal(network.forecast(tmp_path / "a.csv"), wanted)
    for _ in range(2):
        network.save(tmp_path / "a.talweg")
    alone = talweg.load(tmp_path / "a.talweg")
    assert len(alone._project.runs) == 2 and alone.conclusion() == network.conclusion()
    pd.testing.assert_frame_equal(alone.forecast(interval=0.8), network.forecast(interval=0.8))
    pd.testing.assert_frame_equal(alone.forecast(newer), wanted)
    with pytest.raises(DataError, match="at least 13 months"):
        alone.forecast(tmp_path / "a.csv")
    network.save(tmp_path / "b.talweg", data=True)
    pd.testing.assert_frame_equal(talweg.load(tmp_path / "b.talweg").forecast(latest), wanted)


def test_the_command_line(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    PAST.to_csv("a.csv", index=False), WHOLE.to_csv("b.csv", index=False)
    asked = "--task forecast --time month --series store --horizon 6".split()
    assert main(["train", "a.csv", "--out", "a.talweg", *asked, "--json"]) == 0
    said = json.loads(capsys.readouterr().out)
    assert (said["task"], said["horizon"], len(said["backtest"]["by_distance"]["theta"])) == (
        "forecast",
        6,
        6,
    )
    for out in ("f.csv", "f.csv", "f.xlsx"):
        assert main(["forecast", "a.talweg", "--interval", "0.9", "--out", out]) == 0
    wanted = talweg.train(PAST, horizon=6).forecast(interval=0.9)
    for found in (
        pd.read_csv("f.csv", parse_dates=["month"]),
        pd.read_excel("f.xlsx", engine="calamine"),
    ):
        pd.testing.assert_frame_equal(found, wanted, check_dtype=False)
    assert main(["forecast", "a.talweg", "--out", "b.csv"]) == 1
    assert main(["train", "a.talweg", "--data", "b.csv", "--out", "a.talweg"]) == 0
    capsys.readouterr()
    assert main(["forecast", "a.talweg"]) == 0
    assert capsys.readouterr().out.splitlines()[1].startswith("north,2022-01-01,")
    assert main(["report", "a.talweg", "--out", "a.html", "--rows"]) == 0
    page = (tmp_path / "a.html").read_text("utf-8")
    assert "total of 3 series" in page and "2022-06-01" in page and "months ahead" in page
    assert (
        main(["train", "a.talweg", "--data", "a.csv", "--keep-weights", "--out", "a.talweg"]) == 1
    )


@pytest.mark.parametrize("architecture", [None, "gru", "transformer"])
def test_the_exports_forecast_as_talweg_does(architecture, tmp_path, reference):
    torch, is_past = reference("torch"), PLANNED.month < "2021"
    frame = PLANNED.assign(
        sales=PLANNED.sales.where(is_past & (PLANNED.index % 19 > 0)),
        promotion=PLANNED.promotion.map({0: "no", 1: "yes"}),
        visits=np.random.default_rng(0).normal(9, 1, len(PLANNED)),
    )
    network = talweg.train(
        frame, target="sales", known="promotion", architecture=architecture, epochs=2
    )
    wanted = network.forecast().prediction.to_numpy().reshape(3, 12)
    table = {
        name: frame[name].to_numpy().reshape(3, 84) for name in ("sales", "promotion", "visits")
    }
    table |= {name: table[name][:, :72] for name in ("sales", "visits")}
    for to in ("numpy", "torch"):
        network.export(path := tmp_path / f"as_{to}.py", to)
        exported = runpy.run_path(str(path))
        np.testing.assert_allclose(exported["predict"](table)["prediction"], wanted, rtol=1e-6)
    for wrong in (table | {"promotion": table["promotion"][:, :72]}, frame):
        with pytest.raises(ValueError, match=r"12 more for the periods|one history for each"):
            exported["predict"](wrong)
    targets = exported["encode_targets"](table | {"future": wanted})
    assert exported["loss"](
        exported["Network"]().eval(), exported["encode"](table), targets
    ) < torch.tensor(0.2)
    network.export(tmp_path / "a.onnx")
    session, given = session_of(tmp_path / "a.onnx"), {}
    table["promotion=yes"] = 1.0 * (table["promotion"] == "yes")
    for each in session.get_inputs():
        padded = np.pad(table[each.name], [(0, 0), (99, 0)], constant_values=np.nan)
        given[each.name] = padded[:, -each.shape[1] :].copy()
    np.testing.assert_allclose(session.run(None, given)[0], wanted, rtol=1e-6)


def test_a_drawn_graph_forecasts_with_or_without_theta():
    memory = talweg.Layer("input").then("gru", units=8).then("last_step").then("dense")
    beside = memory.then("add", talweg.Layer("theta")).then("output")
    assert relative_error(talweg.train(PAST, graph=beside).forecast(), WHOLE) < 0.06
    assert len(talweg.train(PAST, graph=memory.then("output"), task="forecast").forecast()) == 36
    with pytest.raises(talweg.TalwegError, match="needs a forecast"):
        talweg.train(PAST, graph=beside, task="regress")


@pytest.mark.parametrize(
    "use",
    [
        *(
            lambda n, name=name: getattr(n, name)(PAST)
            for name in ("predict", "explain", "evaluate", "drift")
        ),
        *(
            lambda n, name=name: getattr(n, name)()
            for name in ("importance", "dependence", "gains", "doubtful_labels", "generate")
        ),
        lambda n: n.set_threshold(0.5),
        lambda n: n.forecast(interval=2),
        lambda n: n.forecast(PAST.drop(columns="store")),
        lambda n: talweg.search(PAST, trials=1),
        lambda n: talweg.train("iris", epochs=1).forecast(),
    ],
)
def test_what_a_forecast_cannot_do_is_refused(network, use):
    with pytest.raises((DataError, SettingsError)):
        use(network)


def test_a_damaged_forecast_in_a_file_is_refused(network, tmp_path):
    network.save(tmp_path / "a.talweg")
    with (
        zipfile.ZipFile(tmp_path / "a.talweg") as old,
        zipfile.ZipFile(tmp_path / "b.talweg", "w") as new,
    ):
        for name in old.namelist():
            new.writestr(
                name, old.read(name).replace(b'"north",', b"") if "json" in name else old.read(name)
            )
    with pytest.raises(talweg.TalwegError, match="damaged"):
        talweg.load(tmp_path / "b.talweg")


@pytest.mark.parametrize("years", [20, 40, 60])
def test_a_default_forecast_of_a_short_series_is_not_called_unfinished(years):
    walk = 100 + np.random.default_rng(years).normal(1, 3, years).cumsum()
    network = talweg.train({"year": np.arange(1950, 1950 + years), "amount": walk})
    assert {each["cause"] for each in network.diagnosis()} == {"converged"}


def test_a_flat_stretch_does_not_make_the_range_absurd():
    frame = series(pd.date_range("2015", periods=72, freq="MS"))
    frame.loc[:63, "amount"] = 40
    found = talweg.train(frame).forecast(interval=0.9)
    assert (found.upper - found.lower).max() < 100


def test_a_new_series_gets_a_wide_range_and_one_that_a_file_lacks_goes_on(network, caplog):
    latest = WHOLE[WHOLE.month == "2021"].replace({"store": {"west": "east"}})
    found = network.forecast(latest, interval=0.9)
    widths = ((found.upper - found.lower) / found.prediction).groupby(found.store).mean()
    assert list(widths.index) == ["east", "north", "south", "west"] and widths.idxmax() == "east"
    assert "end sooner" in caplog.text and "hardly a season" in caplog.text


def test_daily_rows_are_not_averaged_as_if_they_were_months(network):
    days = pd.DataFrame({"month": pd.date_range("2021", periods=59), "store": "north", "sales": 5})
    with pytest.raises(DataError, match="several rows for each month"):
        network.forecast(days)


def test_the_final_forecast_has_the_inputs_that_were_tested():
    frame = PLANNED.assign(promotion=PLANNED.promotion * (PLANNED.month > "2021-06"))
    assert len(talweg.train(frame, known="promotion", epochs=1).forecast()) == 36


def test_the_diagnosis_is_of_the_run_that_was_tested():
    stalled = talweg.train(PAST, learning_rate=1000.0, members=1)
    known = stalled._kept.assessment()
    wanted = [finding.record for finding in diagnose(known.run, known.dataset)]
    assert stalled.diagnosis() == wanted


def test_training_a_finished_forecast_again_adds_no_run(network, tmp_path):
    network.save(path := tmp_path / "a.talweg", data=True)
    assert main(["train", str(path), "--out", str(path), "--run", "Run 1"]) == 0
    assert [run.name for run in talweg.load(path)._project.runs] == ["Run 1", "Run 2 on all rows"]
