"""Matching what users type, and quoting, listing and counting it in messages."""

import difflib
import unicodedata
from collections.abc import Iterable, Sequence

from talweg.data.parsing.text import folded


def are_tidy(texts: Sequence[str]) -> bool:
    """A quick proof, for many texts at once, that `tidied` would change none. It may miss some."""
    whole = " ".join(["|", *filter(None, texts), "|"])
    return "  " not in whole and whole.isprintable() and unicodedata.is_normalized("NFC", whole)


def find_name(name: str, names: Sequence[str]) -> int | None:
    """The position of the exact name, else of the only one that folds to the same."""
    if name in names:
        return names.index(name)
    key = folded(name)
    matches = [position for position, other in enumerate(names) if folded(other) == key]
    return matches[0] if len(matches) == 1 else None


def near_names(name: str, names: Sequence[str]) -> list[str]:
    """The names that a mistyped one may have meant."""
    near = difflib.get_close_matches(folded(name), [folded(other) for other in names])
    return [other for other in names if folded(other) in near]


def quoted(text: str) -> str:
    """The text in quotes, cut short if it is long."""
    return f'"{text}"' if len(text) <= 80 else f'"{text[:77]}..."'


def listed(texts: Iterable[str], most: int = 5) -> str:
    """The first few texts in quotes, and how many more there are."""
    texts = list(texts)
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(map(quoted, texts[:most])) + rest


def counted(count: int, noun: str) -> str:
    """Such as "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some_of(texts: Sequence[str], count: int) -> str:
    """The first few of `count` things, which are not quoted."""
    return ", ".join(texts) + (f" and {count - len(texts):,} more" if count > len(texts) else "")
