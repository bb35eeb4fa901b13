"""A column that is nearly all of one kind is of that kind. Its other cells are strays."""

import re
from collections.abc import Collection

import numpy as np

from talweg.data.inference.grid import Cells, spread_sample
from talweg.data.inference.texts import MANY, lengths, picked
from talweg.data.inference.units import currencies, unit_of
from talweg.data.parsing.dates import is_date, parse_dates
from talweg.data.parsing.numbers import is_number, without_unit
from talweg.wording import listed, quoted

_ADDRESS = re.compile(r"\.".join([r"(?:25[0-5]|2[0-4]\d|1?\d?\d)"] * 4))  # IPv4, and no billions
_DECIMAL = re.compile(r"[0-9]+[.,][0-9]*[1-9]0*")
_CODE_NAME = re.compile(r"(?i)zip|post|code|plz|fips")
_LETTERED = re.compile(r"(?=.*[0-9])(?=.*[A-Za-z])[\w-]+")
_FEW_VALUES, _FEW_WORDS, _MOST_VERSIONS = 10, 3, 50


def _is_nearly_all(tally: dict[str, int], values: Collection[str], *, may_be_labels: bool) -> bool:
    """Whether the texts of a tally that are not among its `values` are only strays."""
    rows = sum(tally[text] for text in values)
    strays, words = sum(tally.values()) - rows, len(tally) - len(values)
    if may_be_labels and len(values) <= _FEW_VALUES:  # in 0, 1, 2, 3+ the word is a category too
        return rows > 0 and strays <= max(rows >= 4, len(values) / 5, rows / 100)
    # A word such as "pending" may fill many rows, since it says why they have no value.
    is_remark = words <= _FEW_WORDS and (len(values) > _FEW_VALUES or strays < rows)
    return rows > 0 and (is_remark or strays <= rows / 5)


def holds_numbers(name: str, cells: Cells, markers: frozenset[str]) -> bool:
    """Whether the cells are numbers, apart from strays."""
    if cells.texts is None:
        return True
    tally = cells.tally(markers, re.compile(r"[^a-z]{0,4}\d").match)  # few words start so
    if len(tally) > 3 and all(map(_ADDRESS.fullmatch, tally)):
        return False
    pairs = zip(tally, without_unit(list(tally), unit_of(name, tally)), strict=True)
    numbers = [text for text, bare in pairs if is_number(bare)]
    exact = [text for text in numbers if text[0] not in "<>≤≥"]  # among few, <5 is a category
    return _is_nearly_all(tally, numbers if len(exact) > _FEW_VALUES else exact, may_be_labels=True)


def holds_dates(cells: Cells, markers: frozenset[str]) -> bool:
    """Whether the cells are dates, apart from strays."""
    tally = cells.tally(markers, is_date)
    return _is_nearly_all(tally, list(filter(is_date, tally)), may_be_labels=False)


def strays_among_dates(cells: Cells) -> list[str]:
    """The texts that are no dates. Among very many, only those of an unusual length are tried."""
    if len(texts := cells.texts or ()) > MANY:
        usual = [len(text) for text in spread_sample(texts)[::10] if is_date(text)]
        texts = picked(texts, np.flatnonzero(~np.isin(lengths(texts), usual)))
    return [text for text in texts if not is_date(text) and np.isnan(parse_dates([text])[0])]


def code_width(texts: Collection[str]) -> int:
    """How many digits the numbers have, if all have the same three or more and nothing else."""
    widths = {len(text) for text in texts if text.isascii() and text.isdigit()}
    has_others = (is_number(text) for text in texts if not text.isalnum())  # 12e45 may be a code
    return min(widths) if len(widths) == 1 and min(widths) >= 3 and not any(has_others) else 0


def are_labels(name: str, cells: Cells) -> tuple[bool, str]:
    """Whether numerals would lose their meaning as amounts, and the words for a note on that."""
    texts = list(cells.texts or ())
    advice = 'To read amounts, make it a number with the reading option "kinds".'
    if len(signs := currencies(texts)) > 1:
        cause = f"it mixes the currencies {listed(signs)}, so it is not read as amounts"
        return True, f"{cause}. Convert them to one currency."
    if code_width(spread_sample(texts)) and (width := code_width(texts)):
        padded = [i for i, text in enumerate(texts) if text[:1] == "0" and text.isdigit()]
        codes = [t for t in texts if (len(t) == width or width > 4) and _LETTERED.fullmatch(t)]
        # Two lettered cells are slips. So is a padded one, unless the name speaks of codes.
        slips = 0 if _CODE_NAME.search(name) else 1
        if len(codes) > 2 or np.isin(cells.values, padded).sum() > slips:
            example = texts[padded[0]] if padded else codes[0]
            return True, f"read values such as {quoted(example)} as categories. {advice}"
    spellings: dict[str, list[int]] = {}
    for position, text in enumerate(texts if len(texts) <= _MOST_VERSIONS else ()):
        if _DECIMAL.fullmatch(text):
            spellings.setdefault(text.rstrip("0"), []).append(position)
    if not (twins := [positions for positions in spellings.values() if len(positions) > 1]):
        return False, ""
    pair = " and ".join(sorted(quoted(texts[position]) for position in twins[0]))
    # Where two ways of rounding meet, most values come in both. Of versions, only a few do.
    is_rounding = len(twins) > 1 and 2 * len(twins) > len(spellings)
    if is_rounding or np.bincount(cells.values)[twins[0]].min() < 2:
        advice = 'If they differ, make it a category with the reading option "kinds".'
        return False, f"took {pair} as one number. {advice}"
    return True, f"took {pair} as different categories. {advice}"
