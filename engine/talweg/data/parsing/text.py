"""A cell as text, without what nobody meant to type."""

import unicodedata
from datetime import timedelta

import numpy as np

_INVISIBLE = dict.fromkeys(map(ord, "\0\u200b\ufeff"))


def tidied(text: str) -> str:
    """The text without stray spaces, invisible marks or detached accents."""
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", text).translate(_INVISIBLE)
    return " ".join(text.split())


def folded(text: str) -> str:
    """The text as it is compared: tidied, and in one letter case."""
    return tidied(text).casefold()


def spell_number(number: float) -> str:
    """The shortest text that gives the number back."""
    return repr(number + 0.0).removesuffix(".0")


def cell_text(value: object) -> str:
    """Any value as a file would hold it. It is empty for None, NaN and their like."""
    if isinstance(value, str):
        return value
    if (text := str(value)) in ("None", "nan", "NaN", "NaT", "<NA>"):
        return ""
    if isinstance(value, timedelta):  # with its days, so that it is no time of day
        return f"{value.days} days {timedelta(0, value.seconds, value.microseconds)}"
    if not isinstance(value, (float, np.floating)):
        return text
    whole, _, fraction = (text := text.removesuffix(".0")).lstrip("-").partition(".")
    like_thousands = len(fraction) == 3 and len(whole) <= 3 and whole != "0"
    return text + "0" if like_thousands else text  # 1.2340 can be read in one way only
