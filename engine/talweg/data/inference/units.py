"""What stands beside a number: a unit, a currency or a percent sign."""

import re
from collections.abc import Sequence

import numpy as np

from talweg.data.inference.grid import spread_sample
from talweg.data.parsing.dates import is_date
from talweg.data.parsing.missing import MISSING_AMONG_NUMBERS
from talweg.data.parsing.numbers import (
    CURRENCY_SIGNS,
    HOURS,
    LAPS,
    currency_of,
    hours_in,
    is_number,
    parse_numbers,
)
from talweg.data.parsing.text import folded

_WITH_UNIT = re.compile(r"(.*[0-9])( [^\d\s]\S{0,11}|[a-z°µ][^\d\s]{0,4})")
_DURATION_NAME = re.compile(r"(?i)dur|dauer|elaps|work|length|spent|taken|hours|lap|total|finish")
_IN_MINUTES = re.compile(r"(?i)(?<![:m])m+(in)?:s|(?<![a-z])(lap|pace|split)")


def unit_of(name: str, texts: Sequence[str]) -> str:
    """The unit that the cells share, or the one for durations. Times of day have none."""
    sample = [text for text in spread_sample(texts) if folded(text) not in MISSING_AMONG_NUMBERS]
    if (unit := _shared_unit(sample)) or not any(hours_in(text) >= 0 for text in sample[:20]):
        return unit
    hours, colons = np.array([hours_in(text) for text in sample]), {t.count(":") for t in sample}
    # Only seconds are written with a fraction.
    is_short = colons == {1} and (_IN_MINUTES.search(name) or any("." in t for t in sample))
    if (is_short or {1, 2} <= colons) and not any("d" in text for text in sample):
        return LAPS if np.mean(np.isnan(hours)) < 0.5 else ""
    is_clock = 12 <= np.nanmax(hours) < 24 and all(map(is_date, sample[:20]))
    return (
        ""
        if np.mean(np.isnan(hours)) > 0.5 or (is_clock and not _DURATION_NAME.search(name))
        else HOURS
    )


def _shared_unit(texts: Sequence[str]) -> str:
    """The one that every cell ends in, as 12 kg does. Signs are part of a number."""
    unit = ""
    for text in texts:
        if (match := _WITH_UNIT.fullmatch(text)) and not is_number(text):
            if unit not in ("", match[2].strip()) or not is_number(match[1]):
                return ""
            unit = match[2].strip()
        else:
            return ""
    return unit


def bare_among_percentages(texts: Sequence[str]) -> tuple[str, bool]:
    """A number without the sign that others have, and whether such are sized as the 12 in 12%."""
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
    """Those that the numbers are written in."""
    whole = "|".join(texts)
    if not any(sign in whole for sign in CURRENCY_SIGNS):
        return []
    found = set[str]()
    for text in texts:
        if (sign := currency_of(text)) and sign not in found and is_number(text):
            found.add(sign)
    return sorted(found)
