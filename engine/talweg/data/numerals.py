"""Numbers as people write them: 1,234.5 or 1.234,5 or $12 or 5%."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from talweg.data.table import Notation
from talweg.values import Array

_SYMBOLS, _CODES = "$€£¥₹₩₽", ("USD", "EUR", "GBP", "CHF")
CURRENCY_SIGNS = (*_SYMBOLS, *_CODES)
CURRENCY = rf"(?:[A-Z]{{0,2}}[{_SYMBOLS}]|{'|'.join(_CODES)})"
_ORNAMENT = re.compile(rf"^'|^=\"|\"$|\s*{CURRENCY}\s*|\s*%$")
_LOOKALIKES = str.maketrans("−–－０１２３４５６７８９．，", "---0123456789.,")
_SPACES = r"\s'’"


def _grammar(mark: str, group: str) -> re.Pattern[str]:
    # In threes, or as in India: 12,34,567.
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{group}][0-9]{{2}})*(?:[{group}{_SPACES}][0-9]{{3}})+"
    digits = rf"(?:[0-9]+|{grouped})(?:[{mark}][0-9]*)?|[{mark}][0-9]+"
    return re.compile(rf"[+-]?(?:{digits})(?:[eE][+-]?[0-9]+)?")


_GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}
_GROUPING = {".": re.compile(rf"[,{_SPACES}]"), ",": re.compile(rf"[.{_SPACES}]")}
_PLAIN = {mark: re.compile(rf"-?[0-9]+(?:[{mark}][0-9]+)?") for mark in ".,"}
_EITHER_WAY = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")


def _bare(text: str) -> str:
    """The text without currency or percent signs, and with an ordinary minus in front."""
    text = _ORNAMENT.sub("", text.strip().translate(_LOOKALIKES))
    if text[:1] == "(" and text[-1] == ")":  # as accountants write a loss
        return "-" + text[1:-1]
    return "-" + text[:-1] if text[-1:] == "-" else text


def is_number(text: str) -> bool:
    bare = _bare(text)
    return any(grammar.fullmatch(bare) for grammar in _GRAMMARS.values())


def first_ambiguous(texts: Iterable[str]) -> str | None:
    """The first text whose value depends on which mark is the decimal one."""
    return next((text for text in texts if _EITHER_WAY.fullmatch(_bare(text))), None)


def decimal_mark(texts: Iterable[str]) -> Notation:
    """The mark that most of the texts need, or none when either would do."""
    lead = 0
    for bare in map(_bare, texts):
        lead += bool(_GRAMMARS["."].fullmatch(bare)) - bool(_GRAMMARS[","].fullmatch(bare))
    return "." if lead > 0 else "," if lead < 0 else ""


def _plain(text: str, marks: str) -> str:
    bare = _bare(text)
    for mark in marks:
        if _GRAMMARS[mark].fullmatch(bare):
            return _GROUPING[mark].sub("", bare).replace(",", ".")
    return ""


def parse_numbers(texts: Sequence[str], notation: Notation = "") -> Array:
    """(len(texts),) float64, NaN for what is not a finite number.

    A text that makes sense only with the other decimal mark is read with that one.
    """
    if not texts:
        return np.empty(0)
    # pandas rounds the last digit as its CSV parser does, which float() may not.
    import pandas as pd

    marks = ",." if notation == "," else ".,"
    is_plain = _PLAIN[marks[0]].fullmatch
    plain = np.array(
        [text.replace(",", ".") if is_plain(text) else _plain(text, marks) for text in texts],
        dtype=object,
    )
    numbers = np.array(pd.to_numeric(plain, errors="coerce"), dtype=np.float64)
    if "%" in "".join(texts):
        numbers[[text.rstrip().endswith("%") for text in texts]] /= 100
    numbers[np.isinf(numbers)] = np.nan
    return numbers
