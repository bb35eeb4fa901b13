"""Periods of equal length, such as months, and the step that some dates keep to."""

from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import Field

from talweg.values import Array, Value
from talweg.wording import counted

Unit = Literal["hour", "day", "working_day", "month"]
_A_MONDAY, _SECOND = 4, 1 / 86_400  # as days since 1970
_DAYS_A_MONTH = 30.44


class _Step(NamedTuple):
    unit: Unit
    every: int
    days: float
    season: int


_STEPS = {
    "hour": _Step("hour", 1, 1 / 24, 24),
    "day": _Step("day", 1, 1, 7),
    "working_day": _Step("working_day", 1, 1, 5),
    "week": _Step("day", 7, 7, 52),
    "month": _Step("month", 1, _DAYS_A_MONTH, 12),
    "quarter": _Step("month", 3, 91.3, 4),
    "year": _Step("month", 12, 365.25, 1),
}
_MULTIPLES: dict[Unit, tuple[int, ...]] = {
    "month": (1, 2, 3, 4, 6, 12, 24, 60, 120),
    "day": (1, 7, 14),
    "hour": (1, 2, 3, 4, 6, 8, 12),
}


class Calendar(Value):
    """Numbers the periods. Each is `every` units long, and period 0 is dated at unit `anchor`."""

    unit: Unit
    every: int = Field(default=1, ge=1, le=120)
    anchor: int = 0  # in units since 1970
    lead: int = Field(default=0, ge=0)  # how many units before its date a period begins
    day: int = Field(default=1, ge=1, le=31)  # of the month, in its dates. 31 stands for the last

    @classmethod
    def named(cls, step: str) -> Self:
        """The calendar of a step such as "week", with each period dated at its start."""
        unit, every, *_ = _STEPS[step]
        return cls(unit=unit, every=every, anchor=_A_MONDAY if step == "week" else 0)

    @property
    def name(self) -> str:
        """What one period is called, such as "month" or "2-week period"."""
        for name, step in reversed(_STEPS.items()):
            if step.unit == self.unit and self.every % step.every == 0:
                count, words = self.every // step.every, name.replace("_", " ")
                return words if count == 1 else f"{count}-{words} period"
        raise AssertionError(self)

    def spelled(self, count: int) -> str:
        """A number of periods in words, such as "12 months"."""
        return counted(count, self.name)

    @property
    def season(self) -> int:
        """How many periods a day, a week or a year has: the cycle to expect."""
        weeks = self.every // 7 if self.unit == "day" else 0
        whole = 52 if weeks else _STEPS[self.unit].season
        return max(1, whole // (weeks or self.every))

    def periods_of(self, days: Array) -> Array:
        """The period of each moment, which is given as days since 1970."""
        return np.asarray((_units_of(days, self.unit) - self.anchor + self.lead) // self.every)

    def dates_of(self, periods: Array) -> Array:
        """The date of each period, as datetime64."""
        units = np.asarray(periods, np.int64) * self.every + self.anchor
        if self.unit == "working_day":
            return np.asarray(np.busday_offset(_dates(0 * units), units))
        if self.unit != "month":
            return units.astype("M8[h]").astype("M8[m]") if self.unit == "hour" else _dates(units)
        first, following = ((units + n).astype("M8[M]").astype("M8[D]") for n in (0, 1))
        day = np.timedelta64(1, "D")
        return np.asarray(np.minimum(first + (self.day - 1) * day, following - day))

    def days_of(self, periods: Array) -> Array:
        """The date of each period, as days since 1970."""
        return np.asarray(self.dates_of(periods).astype("M8[m]").astype(np.int64) / 1440)

    def iso(self, period: int) -> str:
        """One period's date, for a message."""
        return str(self.dates_of(np.array(period))).replace("T", " ")


def _dates(days: Array) -> Array:
    return np.asarray(days, np.int64).astype("M8[D]")


def _units_of(days: Array, unit: Unit) -> Array:
    whole = np.floor((days + _SECOND) * (24 if unit == "hour" else 1)).astype(np.int64)
    if unit == "working_day":
        return np.asarray(np.busday_count("1970-01-01", _dates(whole)))
    return _dates(whole).astype("M8[M]").astype(np.int64) if unit == "month" else whole


def regularity(moments: Array) -> float:
    """The share of the gaps between some rising moments that are about the usual one."""
    gaps = np.diff(moments)
    return float(np.mean(np.abs(gaps / np.median(gaps) - 1) < 0.15)) if len(gaps) else 0


def regular_calendar(moments: Array) -> Calendar | None:
    """The calendar that has at most one of some rising moments in a period, and few empty ones."""
    if len(moments) < 2:
        return None
    gap = float(np.quantile(np.diff(moments), 0.4, method="lower"))
    for unit, multiples in _MULTIPLES.items():
        for every in multiples:
            if abs(gap / (every * _STEPS[unit].days) - 1) < 0.15:
                found = _fitted(unit, every, moments)
                is_one_each = len(np.unique(found.periods_of(moments))) > 0.97 * len(moments)
                is_exact = unit != "hour" or regularity(moments) > 0.7
                if is_one_each and is_exact and _share_filled(found, moments) > 0.4:
                    return found
    return None


def _fitted(unit: Unit, every: int, moments: Array) -> Calendar:
    """The calendar whose dates are the usual ones among the moments."""
    dates = _dates(np.floor(moments + _SECOND))
    if (unit, every) == ("day", 1) and len(dates) >= 10 and np.is_busday(dates).all():
        return Calendar(unit="working_day")
    anchor = int(np.bincount(_units_of(moments, unit) % every).argmax())
    day = int(np.median((dates - dates.astype("M8[M]")).astype(int))) + 1
    day = 1 if unit != "month" else 31 if day > 28 else day
    # A weekly row that a holiday has moved by a day stays in its week.
    return Calendar(unit=unit, every=every, anchor=anchor, lead=every // 2, day=day)


def _share_filled(calendar: Calendar, moments: Array) -> float:
    periods = np.unique(calendar.periods_of(moments))
    return float(np.mean(np.diff(periods) == 1)) if len(periods) > 1 else 1


def gathering_calendar(moments: Array) -> Calendar:
    """The finest calendar in which nearly all periods have one of some irregular moments."""
    if len(moments) > 2 and np.median(np.diff(moments)) < 1 / 24 and regularity(moments) > 0.7:
        return Calendar.named("hour")  # they are a meter's readings
    for step in ("day", "week", "month", "quarter"):
        found = (
            _fitted("day", 1, np.unique(moments // 1)) if step == "day" else Calendar.named(step)
        )
        if _share_filled(found, moments) > 0.8:
            return found
    return Calendar.named("year")
