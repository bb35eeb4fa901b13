"""Dates and times as people write them. They become numbers only when someone uses them."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date
from typing import Literal

import numpy as np
from numpy.typing import NDArray

_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_DAY = r"(?:0?[1-9]|[12]\d|3[01])"
_YEAR = r"(?:1[6-9]\d\d|2[01]\d\d)"
_CLOCK = r"(\d\d?)(?::|\.(?=\d\d\.\d\d))([0-5]\d)(?:[:.]([0-5]\d(?:\.\d+)?))?\s*([ap]m)?"
_YEAR_FIRST = rf"\d\d\. {_DAY}\. {_DAY}\.(?!\d)"  # 21. 3. 1., as in Korea
_DAY_AND_MONTH = rf"({_DAY})[-/.] ?({_DAY})[-/.] ?(?:{_YEAR}|\d\d)"
_CALENDAR = "|".join(
    (
        rf"{_YEAR}[-/.] ?{_DAY}[-/.] ?{_DAY}",
        rf"{_YEAR}[01]\d[0-3]\d(?=[t:_ ]\d)",  # without a time it is a number
        _YEAR_FIRST,
        rf"{_YEAR}[-/](?:0[1-9]|1[0-2])",
        _DAY_AND_MONTH,
        rf"{_DAY}(?:st|nd|rd|th|\.)?[-/ ]?{_MONTH}[-/, ]*(?:{_YEAR}|\d\d)",
        rf"{_MONTH}[- ](?:{_DAY}(?:st|nd|rd|th)?[-, ]+)?{_YEAR}",
    )
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_ZONE = (
    r" ?(?P<name>z|utc|[a-z]{2,3}t|msk)? ?(?P<zone>[+-]\d\d?(?::?\d\d)?)?(?: ?[(\[][^()]+[)\]])?"
)
_OFFSETS = {"bst": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "msk": 3, "ist": 5.5, "jst": 9}
_OFFSETS_WEST = {"edt": 4, "est": 5, "cdt": 5, "cst": 6, "mdt": 6, "mst": 7, "pdt": 7, "pst": 8}
_SERIAL = re.compile(r"[1-7]\d{4}(?:[.,]\d+)?")  # a spreadsheet's count of days, from 1927 on
_COMPACT = re.compile(rf"({_YEAR})(\d\d)(\d\d)")
_PACKED_CLOCK = r"(?<=\d{8}.)(?:[01]\d|2[0-4])(?:[0-5]\d){1,2}"  # 20240101T093000
_MOMENT = rf"(?P<day>{_CALENDAR})\.?(?:[t,:_ ]+(?P<time>{_CLOCK}|{_PACKED_CLOCK}){_ZONE})?"
_DATE = re.compile(rf"{_WEEKDAY}{_MOMENT}|{_CLOCK}", re.IGNORECASE)
_TIME = re.compile(_CLOCK, re.IGNORECASE)
_EITHER_ORDER = re.compile(rf"(?!{_YEAR_FIRST}){_DAY_AND_MONTH}(?!\d)")
_ISO_LINES = re.compile(rf"(?:{_YEAR}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?)?\n)*")
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_ISO_AT_ONCE = 5_000


class AmbiguousDate(ValueError):
    """A date such as 01/02/2024, where nothing says whether the day or the month is first."""

    def __init__(self, text: str) -> None:
        super().__init__(f"{text!r} could have the day or the month first: write it as 2024-12-31.")
        self.text = text


def is_date(text: str) -> bool:
    """Whether the text is a date, a time of day, or both."""
    return bool(_DATE.fullmatch(text))


def without_zone(text: str) -> str:
    """A moment as its own clock showed it, without the time zone."""
    match = _DATE.fullmatch(text)
    return text[: match.end("time")] if match and match["time"] else text


def date_order(texts: Iterable[str]) -> Literal["", "day first", "month first"]:
    """Whether the day or the month comes first, judged by the first date with a day past 12."""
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


def parse_dates(texts: Sequence[str], order: str = "") -> NDArray[np.float64]:
    """Days since 1970 for each text, NaN for what is no date. A time alone is a share of a day.

    A date that makes sense only in the other order is read in that one. So that a column of dates
    survives a spreadsheet, 45292 and 20240101 are dates here, though `is_date` does not say so.
    """
    days = np.empty(len(texts))
    for start in range(0, len(texts), _ISO_AT_ONCE):
        some = texts[start : start + _ISO_AT_ONCE]
        if _ISO_LINES.fullmatch("\n".join(some) + "\n"):
            with suppress(ValueError):  # a day that its month lacks
                moments = np.array(some, "datetime64[us]")
                days[start : start + len(some)] = moments.astype(np.int64) / 86_400e6
                continue
        days[start : start + len(some)] = [_days(text, order) for text in some]
    return days


def _days(text: str, order: str) -> float:
    text = text.removeprefix("0 days ")  # a workbook's duration, where a time of day is wanted
    if not (match := _DATE.fullmatch(text)):
        if _SERIAL.fullmatch(text):
            return float(text.replace(",", ".")) - 25_569
        return _calendar_day(text, "") if _COMPACT.fullmatch(text) else np.nan
    if not match["day"]:
        return _seconds(text) / 86_400
    seconds = _seconds(match["time"]) if match["time"] else 0
    if zone := (match["zone"] or "").replace(":", ""):
        hours, minutes = (zone[1:], 0) if len(zone) < 4 else (zone[1:-2], zone[-2:])
        seconds -= int(zone[0] + "1") * (int(hours) * 3600 + int(minutes) * 60)
    elif name := (match["name"] or "").lower():
        seconds -= 3600 * (_OFFSETS.get(name, 0) - _OFFSETS_WEST.get(name, 0))
    return (_calendar_day(match["day"], order) * 86_400 + seconds) / 86_400


def _seconds(clock: str) -> float:
    match = _TIME.fullmatch(":".join(re.findall("..", clock)) if clock.isdigit() else clock)
    assert match
    hour = int(match[1])
    if match[4]:
        hour = hour % 12 + (12 if match[4].lower() == "pm" else 0)
    return hour * 3600 + int(match[2]) * 60 + float(match[3] or 0)


def _calendar_day(text: str, order: str) -> float:
    digits = re.findall(r"\d+", _COMPACT.sub(r"\1-\2-\3", text))
    if name := re.search(_MONTH, text, re.IGNORECASE):
        year, month = int(digits[-1]), _MONTHS.index(name[0][:3].lower()) + 1
        day = int(digits[0]) if len(digits) > 1 else 1
    elif len(digits[0]) == 4 or (text.endswith(".") and not (order and len(digits[2]) == 2)):
        year, month, day = map(int, [*digits, "1"][:3])
    else:
        month, day, year = map(int, digits)
        if not order and month != day and max(month, day) <= 12:
            raise AmbiguousDate(text)
        if order == "day first":
            month, day = day, month
    if month > 12:
        month, day = day, month
    if year < 100:  # within fifty years of now
        earliest = date.today().year - 50
        year = earliest + (year - earliest) % 100
    try:
        return (date(year, month, day) - date(1970, 1, 1)).days
    except ValueError:
        return np.nan
