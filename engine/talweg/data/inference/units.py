"""What stands beside a number: a unit, a currency or a percent sign."""

import re

import numpy as np

from talweg.data.inference.grid import spread_sample
from talweg.data.parsing.missing import MISSING_AMONG_NUMBERS
from talweg.data.parsing.numbers import CURRENCY_SIGNS, currency_of, is_number, parse_numbers
from talweg.data.parsing.text import folded

_WITH_UNIT = re.compile(r"(.*[0-9])( [^\d\s]\S{0,11}|[a-z°µ][^\d\s]{0,4})")


def shared_unit(texts: list[str]) -> str:
    """The unit that every cell ends in, as 12 kg does. Signs are part of a number."""
    unit = ""
    for text in spread_sample(texts):
        if (match := _WITH_UNIT.fullmatch(text)) and not is_number(text):
            if unit not in ("", match[2].strip()) or not is_number(match[1]):
                return ""
            unit = match[2].strip()
        elif folded(text) not in MISSING_AMONG_NUMBERS:
            return ""
    return unit


def bare_among_percentages(texts: list[str]) -> tuple[str, bool]:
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


def currencies(texts: list[str]) -> list[str]:
    """Those that the numbers are written in."""
    whole = "|".join(texts)
    if not any(sign in whole for sign in CURRENCY_SIGNS):
        return []
    found = set[str]()
    for text in texts:
        if (sign := currency_of(text)) and sign not in found and is_number(text):
            found.add(sign)
    return sorted(found)
