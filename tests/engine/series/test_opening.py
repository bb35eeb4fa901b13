"""Which tables are series, their calendar, and how rows become periods."""

import numpy as np
import pandas as pd
import pytest

import talweg
from talweg.errors import DataError, SettingsError
from talweg.series.fitting import is_additive
from talweg_app.cli import main
from tests.support.series import prepared, sales, series


def dates(step, count=60, start="2019-01-01"):
    return pd.date_range(start, periods=count, freq=step)


MONTHS = dates("MS")


@pytest.mark.parametrize(
    ("cells", "period", "season", "following"),
    [
        (dates("h", 200), "hour", 24, "2019-01-09 08:00"),
        (dates("6h"), "6-hour period", 4, "2019-01-16 00:00"),
        (dates("D"), "day", 7, "2019-03-02"),
        (dates("B", 59), "working day", 5, "2019-03-25"),
        (dates("W-FRI"), "week", 52, "2020-02-28"),
        (dates("2W-MON"), "2-week period", 26, "2021-04-26"),
        (dates("ME", 61), "month", 12, "2024-02-29"),
        (MONTHS + pd.Timedelta(days=14), "month", 12, "2024-01-15"),
        (dates("QE"), "quarter", 4, "2034-03-31"),
        (dates("YS", 30), "year", 1, "2049-01-01"),
        (range(1990, 2020), "year", 1, "2020-01-01"),
        (2019 + np.arange(60) / 12, "month", 12, "2024-01-01"),
        (MONTHS.strftime("%Y%m").astype(int), "month", 12, "2024-01-01"),
        (dates("D").strftime("%Y%m%d").astype(int), "day", 7, "2019-03-02"),
        (dates("QS").to_period("Q").strftime("Q%q %Y"), "quarter", 4, "2034-01-01"),
        (dates("W-MON").strftime("%G-W%V"), "week", 52, "2020-03-02"),
        *(
            (MONTHS.strftime(form), "month", 12, "2024-01-01")
            for form in ("%d/%m/%Y", "%m/%d/%Y", "%Y-%m", "%b-%y", "%B %Y", "%m/%Y", "%YM%m")
        ),
    ],
)
def test_the_step_and_the_season_are_found(cells, period, season, following):
    data = prepared(series(cells).sample(frac=1, random_state=0))
    calendar = data.code.calendar
    assert (calendar.name, data.code.season) == (period, season)
    assert calendar.iso(data.histories.last[0] + 1) == following
    assert data.histories.lengths.tolist() == [len(cells)]


def test_a_year_and_a_month_date_the_rows_together():
    frame = sales()
    apart = frame.assign(year=frame.month.dt.year, month=frame.month.dt.strftime("%b"))
    data = prepared(apart[["year", "month", "store", "sales"]])
    assert data.code.gathering.time == ("year", "month")
    assert np.array_equal(data.train.inputs, prepared(frame).train.inputs)


def test_hours_take_a_week_as_their_season_where_weekends_differ():
    frame = series(hours := dates("h", 24 * 70))
    assert (
        prepared(frame.assign(amount=frame.amount + 30 * (hours.day_of_week > 4))).code.season
        == 168
    )


VISITS = sales(120).assign(
    month=pd.Timestamp("2020") + pd.to_timedelta(np.random.default_rng(0).random(360) * 200, "D")
)


def with_noise(frame, count):
    random = np.random.default_rng(0)
    return pd.concat(
        [pd.DataFrame(random.normal(size=(len(frame), count))).add_prefix("x"), frame], axis=1
    )


@pytest.mark.parametrize(
    ("frame", "keys"),
    [
        (sales(), ("store",)),
        (sales()[["sales", "month", "store"]], ("store",)),
        (sales(stores=(7, 8, 9)), ("store",)),
        (
            sales().assign(region=lambda x: x.store == "west")[
                ["region", "month", "store", "sales"]
            ],
            ("store",),
        ),
        (
            pd.concat([sales().assign(item=x) for x in "ab"])[["month", "item", "store", "sales"]],
            ("item", "store"),
        ),
        (with_noise(sales(), 2), ("store",)),
        (with_noise(sales(), 3), None),
        (sales(2, [f"s{n}" for n in range(40)]), None),
        (pd.concat(sales(60, [f"s{n}"])[3 * n :][:4] for n in range(18)), None),
        (VISITS, ("store",)),
        (VISITS.rename(columns={"sales": "height"}), None),
        (sales().assign(sales=lambda x: x.sales > 200), None),
        (sales().rename(columns={"month": "born"}), None),
        (with_noise(series(MONTHS[np.random.default_rng(0).integers(60, size=400)]), 1), None),
    ],
)
def test_only_plain_series_become_a_forecast(frame, keys):
    data = prepared(frame)
    assert (data.code.gathering.series if data.encoder.horizon else None) == keys


def test_any_dated_table_can_be_made_one_and_none_must_be():
    assert prepared(with_noise(sales(), 5), task="forecast").code.units == 6
    assert prepared(with_noise(sales(), 5), horizon=3).encoder.horizon == 3
    assert not prepared(sales(), task="regress").encoder.horizon
    assert not prepared(sales(), split="random").encoder.horizon
    with pytest.raises(DataError, match="no column of dates"):
        talweg.train("iris", task="forecast")
    with pytest.raises(SettingsError, match="horizon has no effect"):
        prepared(sales(), task="regress", horizon=3)


def transactions(last="2021-12-31 23:00"):
    random, start = np.random.default_rng(0), pd.Timestamp("2019-01-01")
    moments = start + (pd.Timestamp(last) - start) * random.random(5000)
    return series(pd.DatetimeIndex(moments).floor("min"))


def known(data):
    return data.histories.values[0, : data.histories.lengths[0]]


def test_transactions_are_summed_and_prices_averaged():
    frame = transactions()
    data = prepared(frame)
    daily = frame.resample("D", on="date").amount
    np.testing.assert_allclose(known(data), daily.sum()[: len(known(data))])
    assert (known(data) == 0).any() and 'Summed "amount" over the rows of each day' in data.notes[1]
    data = prepared(frame.rename(columns={"amount": "unit price"}), step="month")
    np.testing.assert_allclose(known(data), frame.resample("MS", on="date").amount.mean())
    assert data.notes[1].startswith("Averaged") and data.notes[1].changes == {"aggregate": "sum"}


def test_a_row_that_stands_twice_does_not_double_its_period():
    frame = sales()
    assert np.array_equal(
        prepared(pd.concat([frame, frame[40:41]])).train.inputs, prepared(frame).train.inputs
    )


@pytest.mark.parametrize(
    ("frame", "settings", "last"),
    [
        (transactions("2021-12-12"), {"step": "month"}, "2021-11-01"),
        (transactions(), {"step": "month"}, "2021-12-01"),
        (series(dates("D", 200)), {"step": "week"}, "2019-07-08"),
        (series([*dates("ME", 40), pd.Timestamp("2022-05-11")]), {}, "2022-04-30"),
        (series(dates("D", 50).repeat([40] * 49 + [6])), {}, "2019-02-18"),
    ],
)
def test_an_unfinished_last_period_is_left_out(frame, settings, last):
    data = prepared(frame, **settings)
    assert data.code.calendar.iso(data.histories.last[0]) == last


def test_a_short_history_is_told_how_much_is_needed():
    with pytest.raises(DataError, match=r"at least 24 months\. .* has 15\. .* at most 7"):
        prepared(series(MONTHS[:15]))
    with pytest.raises(DataError, match="at least 10"):
        prepared(series(MONTHS[:1].repeat(5)), task="forecast")
    assert len(talweg.train(series(MONTHS[:24])).forecast(interval=0.9)) == 12


def test_a_file_as_people_save_it_gives_the_same_forecast(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    frame, found = sales(), []
    frame.to_csv("clean.csv", index=False)
    text = frame[::-1].to_csv(index=False, sep=";", decimal=",", date_format="%d.%m.%Y")
    (tmp_path / "messy.csv").write_text(f"Sales report\n\n{text}\n\n")
    for name in ("clean", "messy"):
        assert main(["train", f"{name}.csv", "--out", f"{name}.talweg"]) == 0
        found.append(talweg.load(f"{name}.talweg").forecast())
    pd.testing.assert_frame_equal(*found)


def test_a_few_months_of_many_stores_are_told_that_too():
    with pytest.raises(DataError, match=r"at least 24 months\. .* has 4"):
        prepared(sales(4, [f"s{n}" for n in range(40)]))


@pytest.mark.parametrize("zone", ["Europe/Berlin", "Asia/Tokyo", "America/Chicago"])
def test_a_time_zone_moves_no_date(zone, tmp_path):
    frame = series(MONTHS.tz_localize(zone))
    frame.to_csv(tmp_path / "a.csv", index=False)
    for data in (frame, tmp_path / "a.csv"):
        assert talweg.train(data, epochs=0).forecast().date[0] == pd.Timestamp("2024-01-01")


@pytest.mark.parametrize("form", ["%H:%M", "%H.%M.%S", None])
def test_hours_may_stand_in_a_column_of_their_own(form):
    frame = series(hours := dates("h", 300))
    own = {"Time": hours.strftime(form)} if form else {"hr": hours.hour}
    apart = pd.DataFrame({"date": hours.strftime("%Y-%m-%d"), **own, "amount": frame.amount})
    assert np.array_equal(prepared(apart).train.inputs, prepared(frame).train.inputs)


def test_one_series_that_stops_within_a_month_is_not_taken_for_a_collapse():
    days = dates("D", 1096)
    frame = pd.concat([series(days).assign(shop="a"), series(days[:-22]).assign(shop="b")])
    data = prepared(frame[["date", "shop", "amount"]], step="month")
    assert [*map(data.code.calendar.iso, data.histories.last)] == ["2021-12-01", "2021-11-01"]


def test_a_shop_that_is_closed_on_sundays_sells_nothing_then():
    days = dates("D", 200)
    found = talweg.train(series(days[days.day_of_week < 6])).forecast()
    is_sunday = found.date.dt.day_of_week == 6
    assert found.prediction[is_sunday].max() < 2 and found.prediction[~is_sunday].min() > 40


def test_a_mistyped_year_is_named():
    with pytest.raises(DataError, match="dated 2091-01-01, long after the others end at 2023-12"):
        prepared(series([*MONTHS, pd.Timestamp("2091")]))


@pytest.mark.parametrize("name", ["registrations", "operations", "total_price", "postage", "usage"])
def test_what_adds_up_is_told_by_whole_words(name):
    assert is_additive(name)
    assert not any(map(is_additive, ["unitPrice", "Temperature (C)", "exchange_rate", "CO2"]))


def test_a_last_column_that_names_no_series_stays_the_target():
    frame = series(dates("D", 200)).assign(weather=np.resize(["sun", "rain", "fog"], 200))
    assert talweg.train(frame, epochs=1).targets == ("weather",)


def test_an_index_of_dates_dates_the_series():
    frame = series(MONTHS)
    network, indexed = talweg.train(frame), frame.set_index("date").amount.rename_axis(None)
    pd.testing.assert_frame_equal(talweg.train(indexed).forecast(), network.forecast())
    pd.testing.assert_frame_equal(network.forecast(indexed), network.forecast())
