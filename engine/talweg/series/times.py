"""Reads a column as moments in time, however its dates, quarters or years are written."""

import re
from dataclasses import replace

import numpy as np

from talweg.data.encoding.conversion import days_of
from talweg.data.guards.drift import is_time_name, is_trait_name
from talweg.data.notes import Ambiguous
from talweg.data.parsing.dates import is_date, parse_dates, without_zone
from talweg.data.reading import Notation
from talweg.data.table import Column, Table
from talweg.errors import DataError
from talweg.series.calendar import regularity
from talweg.values import Array
from talweg.wording import quoted

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_YEAR, _MONTH = r"(?P<year>[12]\d\d\d)", rf"(?P<name>{'|'.join(_MONTHS)})[a-z]*\.?"
_PERIODS = [
    re.compile(form)
    for form in (
        rf"{_YEAR}\W*q(?P<quarter>[1-4])",
        rf"q(?P<quarter>[1-4])\W*{_YEAR}",
        rf"{_YEAR}(?:\W*m|[-/.])(?P<month>0?[1-9]|1[0-2])",
        rf"(?P<month>0?[1-9]|1[0-2])[-/.]{_YEAR}",
        rf"{_YEAR}\W*{_MONTH}",
        rf"{_MONTH}\W*(?P<year>\d\d|[12]\d\d\d)",
        rf"{_YEAR}\W*w(?P<week>[0-4]?\d|5[0-3])",
        _YEAR,
    )
]
_PART_OF_A_YEAR = re.compile(r"(?i)(month|mo|monat|mes|mois)|quarter|qtr|quartal")
_HOUR_NAME = re.compile(r"(?i)hours?|hr|stunde|hora|heure")
_YEAR_NAME = re.compile(r"(?i)jahr|año|ann[ée]e|anno|ds")


def time_columns_in(table: Table) -> list[Column]:
    """The columns that could date a series, with true dates first."""
    found = [c for c in table.columns if _tells_time(c) and not is_trait_name(c.name)]
    return sorted(found, key=lambda column: column.kind != "date")


def _tells_time(column: Column) -> bool:
    if column.kind == "array" or column.unused_reason in ("empty", "constant"):
        return False
    if column.kind == "date":  # but not a time of day alone
        return bool(np.abs(parse_dates(column.labels[:1], "day first")[0]) > 1)
    if column.kind == "number":
        is_named = is_time_name(column.name) or _YEAR_NAME.fullmatch(column.name)
        return bool(is_named) and _numbers_as_days(np.array(column.span)) is not None
    return all(_period_as_day(label) is not None for label in column.labels[:50])


def companion_of(table: Table, column: Column) -> Column | None:
    """Any column of months or quarters beside a column of years, or of hours beside whole days."""
    if column.kind == "date":
        if (parse_dates([*map(without_zone, column.labels[:50])], "day first") % 1 > 0).any():
            return None
        return next((c for c in table.columns if c is not column and _is_time_of_day(c)), None)
    if not (column.span and column.span[1] <= 2200 and column.span[1].is_integer()):
        return None
    named = (c for c in table.columns if _PART_OF_A_YEAR.fullmatch(c.name) and c is not column)
    return next((each for each in named if not np.isnan(_months_in(each)).all()), None)


def _is_time_of_day(column: Column) -> bool:
    if column.kind == "date":
        return bool(0 <= parse_dates(column.labels[:1], "day first")[0] <= 1)
    is_hour = _HOUR_NAME.fullmatch(column.name) and column.span
    return bool(is_hour and is_hour[0] in (0, 1) and is_hour[1] in (23, 24))


def moments_in(table: Table, name: str, usual: Notation = "") -> tuple[Array, Notation]:
    """Each row's moment as days since 1970, with NaN where missing, and the order of its dates."""
    column = table.column(name)
    if column.kind == "date":
        days, notation = _dates_in(column, usual)
        if hours := companion_of(table, column):
            days = days + (hours.days if hours.kind == "date" else hours.values / 24)
        return days, notation
    if column.kind == "number" and column.span:
        if companion := companion_of(table, column):
            return _month_starts((column.values - 1970) * 12 + _months_in(companion)), ""
        if (read := _numbers_as_days(column.values)) is not None:
            return read, ""
    elif column.kind != "array" and column.labels:
        if all(map(is_date, column.labels)):
            return _dates_in(column, usual)
        found = np.array([*map(_period_as_day, column.labels), None], float)
        if np.isnan(found[column.values]).mean() < 0.5:
            return found[column.values], ""
    raise DataError(
        f"Column {quoted(column.name)} holds no dates. A forecast needs dates such as 2024-01-31, "
        "2024-01, 2024 Q1 or 2024."
    )


def _dates_in(column: Column, usual: Notation) -> tuple[Array, Notation]:
    # In UTC, midnight on the first of a month in Berlin would belong to the month before.
    if any(without_zone(label) != label for label in column.labels[:50]):
        column = replace(column, labels=tuple(map(without_zone, column.labels)))
    try:
        return days_of(column, usual), column.notation or usual
    except Ambiguous:  # 01/02/2024 and 01/03/2024 are a month apart, if that makes them regular
        ways: tuple[Notation, ...] = "day first", "month first"
        readings = [replace(column, notation=way).days for way in ways]
        scores = [regularity(np.unique(days[~np.isnan(days)])) for days in readings]
        if scores[0] == scores[1]:
            raise
        best = int(np.argmax(scores))
        return readings[best], ways[best]


def _month_starts(months: Array) -> Array:
    """Months since 1970 as days since 1970. NaN stays."""
    days = np.nan_to_num(months).astype(np.int64).astype("M8[M]").astype("M8[D]").astype(float)
    return np.where(np.isnan(months), np.nan, days)


def _numbers_as_days(numbers: Array) -> Array | None:
    """Years, 2024.25, 202403, 20240331, a spreadsheet's days, or seconds since 1970."""
    low, high = np.nanmin(numbers), np.nanmax(numbers)
    if low >= 1000 and high <= 2200:
        return _month_starts(np.rint((numbers - 1970) * 12))
    if low > 1800_00 and high < 2200_00 and not (np.abs(numbers % 100 - 6.5) > 5.5).any():
        return _month_starts((numbers // 100 - 1970) * 12 + numbers % 100 - 1)
    if (low > 10_000 and high < 80_000) or (low > 1800_00_00 and high < 2200_00_00):
        different, places = np.unique(numbers, return_inverse=True)
        return parse_dates([f"{number:.12g}" for number in different.tolist()])[places]
    return numbers / 86_400 if low > 3e8 and high < 5e9 else None


def _months_in(column: Column) -> Array:
    """Each row's first month within its year, from 0, by a column of months or of quarters."""
    match = _PART_OF_A_YEAR.fullmatch(column.name)
    length = 1 if match and match[1] else 3
    codes, labels = column.categories()
    words = [label.casefold().removeprefix("q")[:3] for label in labels]
    numbers = [_MONTHS.index(x) + 1 if x in _MONTHS else x if x.isdecimal() else 0 for x in words]
    months = (np.array([*numbers, 0], float) - 1) * length
    return np.where((months >= 0) & (months < 12), months, np.nan)[codes]


def _period_as_day(text: str) -> float | None:
    """The first day of a period such as "2024 Q1", "Jan-24" or "2024-W05"."""
    if not (match := next(filter(None, (x.fullmatch(text.casefold()) for x in _PERIODS)), None)):
        return None
    parts, year = match.groupdict(), int(match["year"])
    year = year if year > 99 else 1970 + (year - 70) % 100
    if week := parts.get("week"):  # by ISO 8601, the 4th of January lies in the first
        fourth = np.datetime64(f"{year}-01-04").astype(int)
        return float(fourth - (fourth + 3) % 7 + 7 * (int(week) - 1))
    month = int(parts.get("month") or 3 * int(parts.get("quarter") or 1) - 2)
    month = _MONTHS.index(parts["name"]) + 1 if "name" in parts else month
    return float(_month_starts(np.array((year - 1970) * 12.0 + month - 1)))
