"""A table of series made ready for training. Each example is a window and the horizon after it."""

from dataclasses import dataclass

import numpy as np

from talweg.data import Dataset, DataSettings, Encoder, Part, Table, TargetEncoding
from talweg.data.columns import number_column
from talweg.data.guards.fingerprints import fingerprints
from talweg.data.guards.roles import Roles
from talweg.data.notes import Decision, Routine
from talweg.data.split import TEST, TRAIN, UNUSED, VALIDATION, Split
from talweg.errors import DataError, SettingsError
from talweg.progress import Progress, no_progress, within
from talweg.series.encoding import SeriesEncoding
from talweg.series.fitting import fitted_encoding, gathering_notes, require_amounts
from talweg.series.histories import Histories, Windows
from talweg.series.records import Records
from talweg.values import Array
from talweg.wording import counted, listed, quoted

ACTUAL, SERIES, ORIGIN = "(actual)", "(series)", "(origin)"
"""What a part keeps beside its targets: the amounts that followed, and each window's place."""

_MOST_WINDOWS, _MOST_VALUES = 120_000, 12_000_000  # that train. A sample stands for more
_FARTHEST = 30  # a normalized target is cut off here, or one jump would own the error


@dataclass(frozen=True, eq=False)
class SeriesDataset(Dataset):
    """The windows of a forecast. A part's `rows` are the table's last rows before the origins."""

    histories: Histories
    code: SeriesEncoding


def windows_of(part: Part) -> Windows:
    """The series and the origin of each of a part's windows."""
    return Windows(part.targets[SERIES], part.targets[ORIGIN])


def prepare_series(
    table: Table,
    settings: DataSettings,
    targets: tuple[str, ...],
    progress: Progress = no_progress,
    encoder: Encoder | None = None,
) -> SeriesDataset:
    """Splits series in time, and encodes their windows. A run's own `encoder` is used as it is."""
    _refuse_what_does_not_apply(table, settings, targets)
    progress(0.0)
    target = table.column(targets[0]).name
    encoder = encoder or _encoder(table, fitted_encoding(table, settings, target))
    code = encoder.sequence
    assert isinstance(code, SeriesEncoding)
    records = Records.of(table, code.gathering, code.channels)
    histories = Histories.of(records, code.gathering, code.horizon)
    trained, validated = code.cutoffs
    ends = trained, validated, int(histories.last.max()) if settings.test else validated
    most = max(2000, min(_MOST_WINDOWS, _MOST_VALUES // max(code.memory, code.width)))
    each = [
        _training_windows(histories, code, most),
        _held_windows(histories, trained, validated, most // 8),
        _held_windows(histories, validated, ends[2], most // 2),
    ]
    each = [_with_answers(histories, x, code.horizon, e) for x, e in zip(each, ends, strict=True)]
    windows = Windows(*map(np.concatenate, zip(*each, strict=True)))
    inputs = histories.encoded(code, windows, np.float32, within(progress, 0.1, 0.9))
    sizes = [len(own.series) for own in each]
    if not sizes[0]:
        raise DataError(f"Too few periods of {quoted(target)} are left to learn from.")
    actual = _following(histories, windows, code.horizon, np.repeat(ends, sizes)[:, None])
    center, scale = inputs[:, -3:-2], inputs[:, -2:-1]
    scaled = (actual - center) / np.where(scale > 0, scale, np.nan)
    answers = {target: scaled.clip(-_FARTHEST, _FARTHEST).astype(np.float32), ACTUAL: actual}
    answers |= {SERIES: windows.series, ORIGIN: windows.origins}
    rows, edges = histories.rows[histories.places_of(windows)], np.cumsum([0, *sizes])
    train, validation, test, pool = (
        Part(rows[own], inputs[own], {name: values[own] for name, values in answers.items()})
        for own in (slice(edges[a], edges[b]) for a, b in ((0, 1), (1, 2), (2, 3), (0, 2)))
    )
    roles = _roles(table, settings, code)
    notes = *_notes(table, records, histories, code, settings), *roles.notes
    split, nothing = _split(table, records, code), np.empty(0, int)
    return SeriesDataset(
        encoder, train, validation, pool, split, test, table, roles, nothing, notes, histories, code
    )


def _refuse_what_does_not_apply(
    table: Table, settings: DataSettings, targets: tuple[str, ...]
) -> None:
    if len(targets) > 1:
        raise SettingsError(
            "A forecast has one target. Train another network for each further one."
        )
    require_amounts(table, targets[0])
    if targets[0] in (settings.time, *(settings.series or ())):
        raise DataError(
            f"{quoted(targets[0])} holds the dates or the names of the series. Choose another "
            "target."
        )
    if table.test_start is not None:
        raise SettingsError("A forecast is tested on its own latest periods. Remove the test file.")
    if settings.seen:
        raise SettingsError(
            "A forecast cannot keep its weights on another table, since they may have learned "
            "from the periods that would now test them. Train from fresh weights instead."
        )


def _encoder(table: Table, code: SeriesEncoding) -> Encoder:
    target = TargetEncoding(column=code.gathering.target, horizon=code.horizon)
    return Encoder(inputs=(code,), targets=(target,), columns=table.names)


def _between(starts: Array, stops: Array) -> Windows:
    """For each series, a window at every period from its start to before its stop."""
    counts = (stops - starts).clip(0)
    series = np.repeat(np.arange(len(counts)), counts)
    return Windows(series, np.arange(len(series)) + (starts - counts.cumsum() + counts)[series])


def _training_windows(histories: Histories, code: SeriesEncoding, most: int) -> Windows:
    stops = histories.last.clip(None, code.cutoffs[0])
    # A window with less of a past is unlike those that the forecast will be made from.
    least = min(max(2 * code.season, 4), (stops - histories.first).max() // 2)
    windows = _between(histories.first + max(0, least - 1), stops)
    if (count := len(windows.series)) <= most:
        return windows
    return windows.on(np.sort(np.random.default_rng(0).choice(count, most, replace=False)))


def _held_windows(histories: Histories, start: int, stop: int, most: int) -> Windows:
    """The windows from one cutoff to the next. If they are too many, it takes every few dates."""
    windows = _between((histories.first + 1).clip(start), histories.last.clip(None, stop))
    # An odd stride is less likely to meet the same point of the season each time.
    stride = (len(windows.series) // most + 1) | (len(windows.series) > most)
    return windows.on((windows.origins - start) % stride == 0)


def _following(histories: Histories, windows: Windows, horizon: int, last: Array | int) -> Array:
    """The amounts after each window, (windows, horizon), with NaN past the `last` period."""
    is_within = windows.origins[:, None] + np.arange(1, 1 + horizon) <= last
    return np.where(is_within, histories.around(windows, 1, 1 + horizon), np.nan)


def _with_answers(histories: Histories, windows: Windows, horizon: int, last: int) -> Windows:
    return windows.on(np.isfinite(_following(histories, windows, horizon, last)).sum(1) > 0)


def _split(table: Table, records: Records, code: SeriesEncoding) -> Split:
    own, parts = records.on(records.has_target), np.full(table.rows, UNUSED, np.int8)
    places = np.searchsorted(code.cutoffs, code.calendar.periods_of(own.days))
    parts[own.rows] = np.array([TRAIN, VALIDATION, TEST])[places]
    key, days = (*code.gathering.series, code.gathering.target), np.full(table.rows, np.nan)
    days[records.rows] = records.days
    prints = fingerprints([number_column(code.column, days), *map(table.column, key)])
    return Split("time", code.column, parts, ((code.column, *key),), prints[None])


def _roles(table: Table, settings: DataSettings, code: SeriesEncoding) -> Roles:
    purposes = dict.fromkeys(code.gathering.time, "the time")
    purposes |= dict.fromkeys(code.gathering.series, "the series")
    purposes |= {c.column: "known in advance" if c.is_known else "its past" for c in code.channels}
    chosen = {*purposes, code.gathering.target, *settings.ignored}
    left_out = {
        column.name: column.unused_reason or "it tells nothing more about the series"
        for column in table.columns
        if column.name not in chosen
    }
    left_out |= {name: "another date" for name, reason in left_out.items() if reason == "date"}
    inputs = tuple(map(table.column, purposes))
    return Roles(inputs, left_out, (), (), (), (), inputs[:1], None, purposes)


def _notes(
    table: Table,
    records: Records,
    histories: Histories,
    code: SeriesEncoding,
    settings: DataSettings,
) -> list[str]:
    calendar, (trained, validated) = code.calendar, code.cutoffs
    text = f"Forecasts {quoted(code.gathering.target)} {calendar.spelled(code.horizon)} ahead"
    text += f", for {len(histories):,} series" * (len(histories) > 1)
    text += f", with a season of {calendar.spelled(code.season)}" * (code.season > 1)
    notes: list[str] = [Decision(f"{text}.", "Predict each row alone", forecast=False)]
    notes += *gathering_notes(records, code.gathering), *histories.notes
    if settings.test:
        notes.append(
            f"The network learns from the periods up to {calendar.iso(trained)}, and is tested on "
            f"forecasts made from {calendar.iso(validated)} on."
        )
    if past := list(dict.fromkeys(c.column for c in code.channels if not c.is_known)):
        text = f"The forecast uses only the past values of {listed(past)}."
        notes.append(Decision(text, "They are known in advance", known=(*settings.known, *past)))
    if settings.test:
        try:
            notes += histories.notes_on_the_future(code)
        except DataError as lack:
            notes.append(str(lack))
    if undated := table.rows - len(records.rows):
        notes.append(Routine(f"Left out {counted(undated, 'row')} without a date."))
    return notes
