"""Tells whether a table is a set of series, and which columns date them and tell them apart."""

import re
from collections.abc import Sequence

import numpy as np

from talweg.data.settings import DataSettings
from talweg.data.table import Column, Table
from talweg.errors import DataError
from talweg.series.calendar import gathering_calendar, regular_calendar
from talweg.series.fitting import is_additive, require_amounts
from talweg.series.times import companion_of, moments_in, time_columns_in
from talweg.values import Array

_MOST_OTHERS = 2  # inputs, in a table that is plainly series
_MOST_KEYS, _MOST_CANDIDATES, _FEWEST_PERIODS = 4, 12, 24
_CLASS_NAME = re.compile(r"(?i)class|label|category|type|rating|grade|status")


def amount_to_forecast(table: Table, target: str) -> str:
    """The target, or the last column of amounts if that one holds words or dates."""
    if table.column(target).kind == "number" and table.column(target) not in time_columns_in(table):
        return target
    times = time_columns_in(table)
    amounts = (c for c in reversed(table.columns) if c.kind == "number" and c not in times)
    return next((column.name for column in amounts if column.may_be_target), target)


def as_forecast(table: Table, settings: DataSettings, target: str) -> DataSettings:
    """The settings for a forecast, with the columns of the time and the series filled in."""
    times = [column for column in time_columns_in(table) if column.name != target]
    if not (settings.time or times):
        raise DataError(f"{table.title} has no column of dates, which a forecast needs.")
    require_amounts(table, target)
    time = table.column(settings.time) if settings.time else times[0]
    series = settings.series
    if series is None:
        barred = {target, *settings.known, *settings.ignored}
        others = [c for c in _beside_the_time(table, time) if c.name not in barred]
        series = tuple(column.name for column in _keys(table, time, others)[0])
    return settings.replace(forecast=True, split="auto", group=None, time=time.name, series=series)


def dates_or_names_series(table: Table, name: str, target: str) -> bool:
    """Whether a column would be a forecast's time, or would tell its series apart."""
    settings, column = as_forecast(table, DataSettings(), target), table.column(name)
    others = _beside_the_time(table, table.column(settings.time or ""))
    return column not in others or column.name in (settings.series or ())


def is_plainly_series(table: Table, settings: DataSettings, target: str) -> bool:
    """Whether a table has dates, amounts and little else, so that a forecast is what it is for."""
    amounts, times = table.column(target), time_columns_in(table)
    times = [table.column(settings.time)] if settings.time else times
    if not times or amounts in times or amounts.kind != "number" or table.test_start is not None:
        return False
    if any(column.kind == "array" or column.is_prose for column in table.columns):
        return False
    others = [c for c in _beside_the_time(table, times[0]) if c is not amounts and c not in times]
    others = [column for column in others if column.name not in settings.ignored]
    if sum(not column.unused_reason for column in others) > 3 * _MOST_KEYS:
        return False
    try:
        keys, is_one_each = _keys(table, times[0], others)
    except DataError:  # with nothing else to learn from, the forecast will say what is wrong
        return all(column.unused_reason for column in others)
    owners = _owners(keys, table.rows)
    inputs = [c for c in others if c not in keys and not c.unused_reason and _varies(c, owners)]
    if amounts.task == "classify" and (inputs or _holds_classes(amounts)):
        return False
    if not (keys or inputs):
        return is_one_each or times[0].kind != "number"
    moments = moments_in(table, times[0].name)[0]
    owners, moments = owners[~np.isnan(moments)], moments[~np.isnan(moments)]
    different = np.unique(moments)
    calendar = regular_calendar(different)
    is_regular = is_one_each and calendar is not None
    filled = np.unique(
        owners + 1j * (calendar or gathering_calendar(different)).periods_of(moments)
    )
    periods = np.median(np.unique(filled.real, return_counts=True)[1])  # of a usual series
    is_panel = is_regular and times[0].kind == "date" and periods > max(2, len(different) / 2)
    if is_panel and not inputs:
        return True  # if it is too short, the forecast will say how much it needs
    if periods < (_FEWEST_PERIODS if inputs or not is_regular else _FEWEST_PERIODS // 2):
        return False
    if is_regular:
        return len(inputs) <= _MOST_OTHERS
    # Transactions add up. Dated ages or heights are rather rows about people.
    return not inputs and times[0].kind == "date" and is_additive(target)


def _holds_classes(column: Column) -> bool:
    return bool(_CLASS_NAME.search(column.name)) or len(column.categories()[1]) <= 2


def _beside_the_time(table: Table, time: Column) -> list[Column]:
    dating = time, companion_of(table, time)
    return [c for c in table.columns if c not in dating and c.kind != "array"]


def _keys(table: Table, time: Column, others: Sequence[Column]) -> tuple[list[Column], bool]:
    """The fewest columns that leave one row for each series and moment, and whether any do.

    Where none do, the rows are transactions, and a lone column of categories parts them.
    """
    moments = moments_in(table, time.name)[0]
    different, ranks = np.unique(moments, return_inverse=True)
    labels = [c for c in others if c.kind in ("category", "text") and len(c.labels) > 1]
    whole = [c for c in others if c.span and all(end.is_integer() for end in c.span)]
    candidates = [c for c in labels + whole if len(c.categories()[1]) <= table.rows / 2]

    def repeats(keys: Sequence[Column]) -> int:
        return table.rows - len(np.unique(_owners(keys, table.rows) * len(different) + ranks))

    keys: list[Column] = []
    candidates, few = candidates[:_MOST_CANDIDATES], table.rows / 50
    while candidates and len(keys) < _MOST_KEYS and repeats(keys) > few:
        # A key leaves whole series, where a measurement leaves a row here and there.
        dense = [c for c in candidates if _is_dense(_owners([*keys, c], table.rows), ranks)]
        if not dense:
            break
        keys.append(min(dense, key=lambda column: repeats([*keys, column])))
        candidates.remove(keys[-1])
    is_regular = regular_calendar(different[~np.isnan(different)]) is not None
    if repeats(keys) <= few and (is_regular or keys):
        return sorted(keys, key=table.columns.index), True
    categories = [c for c in labels if c.kind == "category" and not c.unused_reason]
    is_parted = len(categories) == 1 and len(categories[0].labels) <= table.rows / 20
    return (categories if is_parted else []), False


def _owners(keys: Sequence[Column], rows: int) -> Array:
    """A number for each row, which is the same for rows that agree in these columns."""
    owners = np.zeros(rows, np.int64)
    for codes in (column.categories()[0] for column in keys):
        owners = np.unique(owners * (codes.max() + 2) + codes + 1, return_inverse=True)[1]
    return owners


def _is_dense(owners: Array, ranks: Array) -> bool:
    """Whether the series have rows at many of the moments between their first and their last."""
    first, last = np.full(owners.max() + 1, ranks.max()), np.zeros(owners.max() + 1, int)
    np.minimum.at(first, owners, ranks)
    np.maximum.at(last, owners, ranks)
    return bool(len(owners) > max(0.3 * (last - first + 1).sum(), 2 * len(first)))


def _varies(column: Column, owners: Array) -> bool:
    """Whether a column changes within some series. One that does not only describes them."""
    one_each = np.zeros(owners.max() + 1)
    one_each[owners] = values = np.nan_to_num(column.values)
    return bool((one_each[owners] != values).any())
