"""Decides how a table's series are gathered, split in time, and cut into windows.

The split goes by dates alone, and the season and the inputs are chosen on the training periods.
Only how the table is read, its step, and whether rows are summed depend on all the rows.
"""

import re

import numpy as np

from talweg.data.encoding.conversion import as_numbers
from talweg.data.notes import Decision
from talweg.data.reading import SequenceLayout
from talweg.data.settings import DataSettings
from talweg.data.table import Column, Table
from talweg.errors import DataError
from talweg.series.calendar import Calendar, gathering_calendar, regular_calendar
from talweg.series.encoding import MOST_CHANNELS, Channel, Gathering, SeriesEncoding
from talweg.series.histories import Histories
from talweg.series.records import Records
from talweg.series.times import companion_of, moments_in, time_columns_in
from talweg.values import Array
from talweg.wording import counted, quoted

_FEWEST_PERIODS, _MOST_LABELS = 10, 8
_HOURS_A_WEEK = 168
_NOT_ADDITIVE = re.compile(
    r"\w*(price|preis|temperatur|index)\w*|prix|precio|(rate|ratio|share|level|score|rating|stock)s?"
    r"|percent\w*|pct|%|avg|average|mean|median|temp|humid\w*|pressure|\w*speed|balance|inventory"
    r"|close|co2|ppm|conc|concentration|volt\w*|power|height|age"
)
_ADDITIVE = {"total", "sum", "count"}


def is_additive(target: str) -> bool:
    """Whether a column's values can be added up, as sales can and prices cannot, by its name."""
    words = re.findall(r"[^\W_]+|%", re.sub("(?<=[a-z])(?=[A-Z])", " ", target).lower())
    return bool(_ADDITIVE.intersection(words)) or not any(map(_NOT_ADDITIVE.fullmatch, words))


def require_amounts(table: Table, target: str) -> None:
    """Raises DataError unless a column holds numbers."""
    if table.column(target).kind != "number":
        raise DataError(f"Only numbers can be forecast, and {quoted(target)} holds none.")


def gathering_for(table: Table, settings: DataSettings, target: str) -> Gathering:
    """The calendar of a table's series, and what becomes of several rows in one period."""
    assert settings.time
    time = table.column(settings.time)
    days, notation = moments_in(table, time.name)
    is_dated = ~np.isnan(days) & ~np.isnan(as_numbers(table.column(target), "number"))
    if len(moments := np.unique(days[is_dated])) < 2:
        raise DataError(
            f"{quoted(target)} has values at {counted(len(moments), 'date')}, and a forecast needs "
            f"at least {_FEWEST_PERIODS}."
        )
    own = regular_calendar(moments)
    calendar = own or gathering_calendar(moments)
    if settings.step not in ("auto", calendar.name.replace(" ", "_")):
        calendar = Calendar.named(settings.step)
        if own and np.median(np.diff(calendar.periods_of(moments))) > 1:
            raise DataError(f"The table has a row for each {own.name}. Choose no shorter step.")
    gathering = Gathering(
        time=tuple(c.name for c in (time, companion_of(table, time)) if c),
        notation=notation,
        series=tuple(table.column(name).name for name in settings.series or ()),
        target=target,
        calendar=calendar,
        aggregate="mean",
    )
    records = Records.of(table, gathering, ())
    sizes = rows_a_period(records, calendar)
    has_several = sizes.mean() > 2 or (
        sizes.mean() > 1.05 and _mean_distinct(records, sizes) > 1.05
    )
    is_summed = has_several and is_additive(target)
    is_summed = is_summed if settings.aggregate == "auto" else settings.aggregate == "sum"
    are_transactions = is_summed and sizes.std() > 0.2 * sizes.mean()
    weekdays = {*calendar.periods_of(moments) % 7} if calendar.name == "day" else ()
    is_known = weekdays and len(moments) >= 28 and is_additive(target)
    return gathering.replace(
        aggregate="sum" if is_summed else "mean",
        gaps_are_zero=bool(are_transactions),
        closed_days=sorted({*range(7)} - {*weekdays}) if is_known else (),
        has_one_row_each=not (has_several or is_summed),
    )


def _mean_distinct(records: Records, sizes: Array) -> float:
    """How many different rows a period has. A row that stands twice must not double its period."""
    own = records.on(records.has_target)
    return len(np.unique(np.c_[own.owners, own.days, own.values[0]], axis=0)) / len(sizes)


def rows_a_period(records: Records, calendar: Calendar) -> Array:
    """How many rows with an amount each period of each series has, where it has any."""
    own = records.on(records.has_target)
    periods = calendar.periods_of(own.days)
    return np.unique(own.owners * (np.ptp(periods) + 1) + periods, return_counts=True)[1]


def fitted_encoding(table: Table, settings: DataSettings, target: str) -> SeriesEncoding:
    """Learns the encoding. Raises DataError if the history is too short."""
    gathering = gathering_for(table, settings, target)
    calendar, records = gathering.calendar, Records.of(table, gathering, ())
    histories = Histories.of(records, gathering, 0)
    # The series of a typical row, so that a few new or closed ones change nothing.
    length, end = (
        int(np.quantile(x, 0.5, weights=histories.lengths, method="inverted_cdf"))
        for x in (histories.lengths, histories.last)
    )
    horizon = settings.horizon or _usual_horizon(calendar, settings.season, length)
    if length < (needed := max(2 * horizon, _FEWEST_PERIODS)):
        shorter = f", or forecast at most {length // 2} ahead" * (length >= _FEWEST_PERIODS)
        raise DataError(
            f"To forecast {calendar.spelled(horizon)} ahead and test that, Talweg needs a history "
            f"of at least {calendar.spelled(needed)}. {table.title} has {length:,}. Give a longer "
            f"history{shorter}. To predict each row alone, make the task a number (regress)."
        )
    cutoffs = _cutoffs(settings, horizon, length, end if settings.test else histories.last.max())
    season = settings.season or _season(histories, calendar, cutoffs[0])
    lookback = settings.lookback or min(2 * max(horizon, season, 4), 1000)
    usual = np.clip(8 * season, 112 if calendar.unit != "month" else 40, 4 * _HOURS_A_WEEK)
    memory = max(lookback, 2 * season, min(int(usual), int(histories.lengths.max()) + horizon))
    trains = calendar.periods_of(records.days) <= cutoffs[0]
    channels = _channels(table, settings, gathering, records.on(trains))
    return SeriesEncoding(
        column=gathering.time[0],
        layout=SequenceLayout(steps=lookback, channels=(target, *(c.name for c in channels))),
        gathering=gathering,
        channels=channels,
        season=season,
        horizon=horizon,
        memory=memory,
        any_sign=settings.any_sign,
        cutoffs=cutoffs,
    )


def _usual_horizon(calendar: Calendar, season: int | None, length: int) -> int:
    season = season or calendar.season
    if season == 52 and length < 3 * season:  # a test of a whole year would leave too little
        return 13
    return season if season > 1 else 3


def _cutoffs(settings: DataSettings, horizon: int, length: int, end: int) -> tuple[int, int]:
    """The test takes a horizon and two more periods if it can, so that it has several dates."""
    test = max(round(settings.test * length), min(horizon + 2, max(horizon, length // 3)))
    test = min(test, length - 4) if settings.test else 0
    validation = min(int(np.ceil(settings.validation * length)), (length - test) // 2)
    return int(end - test - validation), int(end - test)


def _season(histories: Histories, calendar: Calendar, last: int) -> int:
    """The calendar's season. Hours take a week instead, if last week is the better guide."""
    week, trained = (
        7 * calendar.season,
        histories.ends._replace(origins=histories.last.clip(None, last)),
    )
    if calendar.unit != "hour" or (trained.origins - histories.first).max() < 4 * week:
        return calendar.season
    x = histories.around(trained.on(slice(200)), 1 - 12 * week, 1)
    daily, weekly = (np.abs(x[:, week:] - x[:, week - n : -n]) for n in (calendar.season, week))
    return week if np.nansum(weekly - daily) < 0 else calendar.season


def _channels(
    table: Table, settings: DataSettings, gathering: Gathering, training: Records
) -> tuple[Channel, ...]:
    """The other columns that change within a series. Those known in advance come first."""
    known, included, ignored = (
        [table.column(name) for name in names]
        for names in (settings.known, settings.included, settings.ignored)
    )
    own = [table.column(n) for n in (*gathering.time, *gathering.series, gathering.target)]
    for column in known:
        if column in own or column.kind not in ("number", "category"):
            raise DataError(
                f"{quoted(column.name)} cannot be known in advance. Only another column of numbers "
                "or categories can."
            )
    usual = [c for c in table.columns if not c.unused_reason and c not in time_columns_in(table)]
    columns = (c for c in dict.fromkeys(known + usual + included) if c not in own + ignored)
    found = (x for column in columns for x in _channels_of(column, training, column in known))
    return tuple(found)[:MOST_CHANNELS]


def _channels_of(column: Column, training: Records, is_known: bool) -> list[Channel]:
    if column.kind not in ("number", "category"):
        return []
    values = column.values[training.rows]
    is_present = ~np.isnan(values) if column.kind == "number" else values >= 0
    one_each, owners = np.zeros(training.owners.max() + 1), training.owners[is_present]
    one_each[owners] = values = values[is_present]
    if (one_each[owners] == values).all():
        return []
    own = Channel(column=column.name, is_known=is_known)
    if column.kind == "number":
        return [own.replace(is_flag=bool(np.isin(values, (0, 1)).all()))]
    counts = np.bincount(values)  # the commonest category is what the others are set against
    others = [i for i in np.argsort(-counts, kind="stable")[1 : 1 + _MOST_LABELS] if counts[i]]
    return [own.replace(label=column.labels[i], is_flag=True) for i in others]


def gathering_notes(records: Records, gathering: Gathering) -> list[str]:
    """Says what became of several rows in one period, or of none."""
    name, period = quoted(gathering.target), gathering.calendar.name
    if (sizes := rows_a_period(records, gathering.calendar)).max() == 1:
        closed = f"Some days of the week never have a row, so {name} counts as 0 on them."
        return [closed] if gathering.closed_days else []
    if gathering.aggregate == "sum":
        text = f"Summed {name} over the rows of each {period}."
        text += f" A {period} without rows counts as 0." * gathering.gaps_are_zero
        return [Decision(text, "Average them", aggregate="mean")]
    where = f"each {period}" if sizes.mean() > 1.05 else f"a {period} that has several"
    return [Decision(f"Averaged {name} over the rows of {where}.", "Sum them", aggregate="sum")]
