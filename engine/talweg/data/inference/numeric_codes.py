"""Columns that look like amounts but would lose their meaning as such."""

import re
from collections.abc import Collection

import numpy as np

from talweg.data.inference.grid import Cells, spread_sample
from talweg.data.inference.units import currencies
from talweg.data.parsing.numbers import is_number
from talweg.data.wording import listed, quoted

_DECIMAL = re.compile(r"[0-9]+[.,][0-9]*[1-9]0*")
_CODE_NAME = re.compile(r"(?i)zip|post|code|plz|fips")
_MOST_VERSIONS = 50


def code_width(texts: Collection[str]) -> int:
    """How many digits the numbers have, if all have the same three or more and nothing else."""
    width = 0
    for text in texts:
        if text.isascii() and text.isdigit():
            if len(text) < 3 or width not in (0, len(text)):
                return 0
            width = len(text)
        elif is_number(text):
            return 0
    return width


def are_labels(name: str, cells: Cells) -> tuple[bool, list[str]]:
    """Whether a column of numerals must stay as it is written, and notes."""
    if not (texts := list(cells.texts or ())):
        return False, []
    column = f"Column {quoted(name)}"
    advice = 'To read amounts, make it a number with the reading option "kinds".'
    if len(signs := currencies(texts)) > 1:
        return True, [
            f"{column} mixes the currencies {listed(signs)}, so it is not read as amounts. "
            "Convert them to one currency."
        ]
    if code_width(spread_sample(texts)) and code_width(texts):
        padded = [i for i, text in enumerate(texts) if text[:1] == "0" and text.isdigit()]
        # One padded cell is a slip, unless the column's name speaks of codes.
        if np.isin(cells.values, padded).sum() > (0 if _CODE_NAME.search(name) else 1):
            return True, [
                f"{column}: took {quoted(texts[padded[0]])} and its like as codes. {advice}"
            ]
    if not 1 < len(texts) <= _MOST_VERSIONS:
        return False, []
    spellings: dict[str, list[int]] = {}
    for position, text in enumerate(texts):
        if _DECIMAL.fullmatch(text):
            spellings.setdefault(text.rstrip("0"), []).append(position)
    twins = [positions for positions in spellings.values() if len(positions) > 1]
    if not twins:
        return False, []
    pair = " and ".join(sorted(quoted(texts[position]) for position in twins[0]))
    # Where two ways of rounding meet, most values come in both. Of versions, only a few do.
    is_rounding = len(twins) > 1 and 2 * len(twins) > len(spellings)
    if is_rounding or np.bincount(cells.values)[twins[0]].min() < 2:
        return False, [
            f"{column}: took {pair} as one number. If they differ, make it a category with the "
            'reading option "kinds".'
        ]
    return True, [f"{column}: took {pair} as different categories. {advice}"]
