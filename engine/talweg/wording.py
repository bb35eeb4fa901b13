"""Quotes, lists and counts things in messages."""

import math
from collections.abc import Iterable, Sequence


def quoted(text: str) -> str:
    """The text in quotes, cut short if it is long."""
    return f'"{text}"' if len(text) <= 80 else f'"{text[:77]}..."'


def listed(texts: Iterable[str], most: int = 5) -> str:
    """The first few texts in quotes, and how many more there are."""
    texts = list(texts)
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(map(quoted, texts[:most])) + rest


def counted(count: int, noun: str) -> str:
    """A count with its noun, such as "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some_of(texts: Sequence[str], count: int) -> str:
    """The first few of `count` things, without quotes, and how many more there are."""
    return ", ".join(texts) + (f" and {count - len(texts):,} more" if count > len(texts) else "")


def roughly(number: float) -> str:
    """A large number to two digits, such as "4,700", or as a power of ten from a billion up."""
    if number < 1e9:
        return f"{float(f'{number:.2g}'):,.10g}"
    return "10" + str(round(math.log10(number))).translate(
        str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
    )


def megabytes(size: int) -> str:
    """A number of bytes as text, such as "12 MB"."""
    return f"{max(bool(size), round(size / 1e6)):,} MB"
