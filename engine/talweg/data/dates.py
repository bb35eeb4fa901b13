"""Dates and times as people write them. They become numbers only when someone uses them."""

import re
from collections.abc import Iterable

import numpy as np

from talweg.data.refusals import Ambiguous, Answer
from talweg.data.table import Column, Notation
from talweg.data.wording import quoted
from talweg.values import Array

_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_DAY = r"(?:0?[1-9]|[12]\d|3[01])"
_YEAR = r"(?:1[6-9]\d\d|2[01]\d\d)"
_CLOCK = r"(\d\d?)(?::|\.(?=\d\d\.\d\d))([0-5]\d)(?:[:.]([0-5]\d(?:\.\d+)?))?\s*([ap]m)?"
_DAY_AND_MONTH = rf"({_DAY})[-/.] ?({_DAY})[-/.] ?(?:{_YEAR}|\d\d)"
_CALENDAR = "|".join(
    (
        rf"{_YEAR}[-/.]{_DAY}[-/.]{_DAY}",
        rf"{_YEAR}[-/](?:0[1-9]|1[0-2])",
        _DAY_AND_MONTH,
        rf"{_DAY}(?:st|nd|rd|th|\.)?[-/ ]?{_MONTH}[-/, ]*(?:{_YEAR}|\d\d)",
        rf"{_MONTH}[- ](?:{_DAY}(?:st|nd|rd|th)?[-, ]+)?{_YEAR}",
    )
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_ZONE = r"(?: ?(?:z|utc|gmt|[+-]\d\d(?::?\d\d)?))?"
_DATE = re.compile(
    rf"{_WEEKDAY}(?:{_CALENDAR})(?:[t, ]+(?P<time>{_CLOCK}){_ZONE})?|{_CLOCK}", re.IGNORECASE
)
_TIME = re.compile(_CLOCK, re.IGNORECASE)
_EITHER_ORDER = re.compile(_DAY_AND_MONTH + r"(?!\d)")


def is_date(text: str) -> bool:
    return bool(_DATE.fullmatch(text))


def date_order(texts: Iterable[str]) -> Notation:
    """Settled by the first date with a day past 12."""
    for match in filter(None, map(_EITHER_ORDER.match, texts)):
        if max(int(match[1]), int(match[2])) > 12:
            return "day first" if int(match[1]) > 12 else "month first"
    return ""


def turned_around(text: str) -> str:
    """The date with its day and month in the other order."""
    match = _EITHER_ORDER.match(text)
    if not match:
        return text
    return match[2] + text[match.end(1) : match.start(2)] + match[1] + text[match.end(2) :]


def days_of(column: Column, usual: Notation = "") -> Array:
    """(rows,) days since 1970, NaN where missing. A time alone is a share of a day."""
    import pandas as pd

    order = column.notation or date_order(column.labels) or usual
    for match in filter(None, map(_EITHER_ORDER.match, () if order else column.labels)):
        if int(match[1]) != int(match[2]):
            raise Ambiguous(
                f"In column {quoted(column.name)}, {quoted(match[0])} could have the day or the "
                'month first. Say which with the reading option "day_first".',
                [Answer("Day first", "day_first", True), Answer("Month first", "day_first", False)],
            )
    days = np.full(len(column.labels) + 1, np.nan)  # the last serves position -1
    texts = pd.Series(column.labels, dtype=object)
    times = texts.map(_TIME.fullmatch).dropna()
    days[times.index] = [_share_of_day(match) for match in times]
    dates = texts[texts.map(is_date).astype(bool)].drop(times.index)
    dates = dates.map(_with_colons)
    # Told that days come first, pandas would also turn 2024-01-02 around.
    turned = dates.map(lambda text: order == "day first" and not text[:4].isdigit()).astype(bool)
    for day_first, part in ((True, dates[turned]), (False, dates[~turned])):
        moments = pd.to_datetime(
            part, format="mixed", dayfirst=day_first, utc=True, errors="coerce"
        )
        days[part.index] = (moments - pd.Timestamp(0, unit="s", tz="UTC")) / pd.Timedelta(days=1)
    return np.asarray(days[column.values])


def _with_colons(date: str) -> str:
    """pandas cannot read a time such as 18.30.00."""
    match = _DATE.fullmatch(date)
    if not match or not match["time"]:
        return date
    start, end = match.span("time")
    return date[:start] + re.sub(r"[:.]", ":", date[start:end], count=2) + date[end:]


def _share_of_day(match: re.Match[str]) -> float:
    hour = int(match[1])
    if match[4]:
        hour = hour % 12 + 12 * (match[4].lower() == "pm")
    return (hour * 3600 + int(match[2]) * 60 + float(match[3] or 0)) / 86400
