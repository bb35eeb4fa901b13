"""Matches the names that users type with those in a table."""

import difflib
import unicodedata
from collections.abc import Sequence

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
