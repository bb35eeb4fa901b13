"""What stands beside a number: a unit, a currency or a percent sign."""

import re
from collections import Counter
from collections.abc import Sequence
from math import isnan

import numpy as np

from talweg.data.inference.grid import spread_sample
from talweg.data.parsing.dates import is_date
from talweg.data.parsing.numbers import (
    CURRENCY_SIGNS,
    HOURS,
    LAPS,
    currency_of,
    hours_in,
    is_number,
    parse_numbers,
)

_WITH_UNIT = re.compile(r"(.*[0-9])( [^\d\s]\S{0,11}|[a-z°µ][^\d\s]{0,4})")
# Beside 1.2k a bare 950 is not in thousands, and beside 4th a 1st is no stray.
_NO_UNIT = re.compile(r"[kKMB]|[mb]n|(?i:thousand|[mb]illion)s?|st|nd|rd|th")
_DURATION_NAME = re.compile(r"(?i)dur|dauer|elaps|work|length|spent|taken|hours|lap|total|finish")
_IN_MINUTES = re.compile(r"(?i)(?<![:m])m+(in)?:s|(?<![a-z])(lap|pace|split)")


def unit_of(name: str, tally: dict[str, int], sample: Sequence[str] = ()) -> str:
    """The unit of most rows that have a digit, or the one for durations. Times of day have none.

    `tally` has the rows of each text. A larger `sample` shows how durations are written.
    """
    total = sum(rows for text, rows in tally.items() if re.search(r"\d", text))
    timed = sum(rows for text, rows in tally.items() if not isnan(hours_in(text)))
    units = Counter({"": 0})
    for match in filter(None, map(_WITH_UNIT.fullmatch, tally)):
        if is_number(match[1]) and not is_number(match[0]):  # a sign is part of a number
            units[match[2].strip()] += tally[match[0]]
    unit, rows = units.most_common(1)[0]
    if rows >= timed:
        return unit if rows == total or (2 * rows > total and not _NO_UNIT.fullmatch(unit)) else ""
    hours = {text: x for text in (*tally, *sample) if not isnan(x := hours_in(text))}
    colons, whole = {text.count(":") for text in hours}, "".join(hours)
    # Only seconds are written with a fraction.
    is_short = colons == {1} and (_IN_MINUTES.search(name) or "." in whole)
    if (is_short or {1, 2} <= colons) and "d" not in whole:
        return LAPS if 2 * timed > total else ""
    is_clock = 12 <= max(hours.values()) < 24 and all(map(is_date, list(hours)[:20]))
    return "" if 2 * timed < total or (is_clock and not _DURATION_NAME.search(name)) else HOURS


def bare_among_percentages(texts: Sequence[str]) -> tuple[str, bool]:
    """A number that lacks the others' percent sign, and whether a bare 12 seems to mean 12%."""
    if "%" not in "".join(texts):
        return "", False
    signed = [text for text in texts if text.endswith("%")]
    bare = spread_sample([text for text in texts if not text.endswith("%")])
    figures, sizes = 100 * np.abs(parse_numbers(spread_sample(signed))), np.abs(parse_numbers(bare))
    if not (sizes > 0).any() or np.isnan(figures).all():  # 0 is 0%
        return "", False
    usual = np.median(figures[figures > 0]) if (figures > 0).any() else 10
    # A tenth lies halfway, by ratio, between the figure and its fraction.
    return bare[int(np.argmax(sizes > 0))], bool(np.median(sizes[sizes > 0]) > usual / 10)


def currencies(texts: Sequence[str]) -> list[str]:
    """The currencies that the numbers are written in."""
    whole, found = "|".join(texts), set[str]()
    for text in texts if any(sign in whole for sign in CURRENCY_SIGNS) else ():
        if (sign := currency_of(text)) and sign not in found and is_number(text):
            found.add(sign)
    return sorted(found)
