"""Matching a cell to the categories that a network knows."""

from collections.abc import Collection, Sequence

from talweg.data.parsing.numbers import hours_in, is_number, parse_numbers
from talweg.data.parsing.text import folded

MISSING = -1
UNSEEN = -2


def label_positions(
    texts: Sequence[str], known: Sequence[str], markers: Collection[str]
) -> list[int]:
    """For each text, its position in `known`, or MISSING if it is a marker, or UNSEEN.

    A label is matched exactly, else apart from case and spaces, else by value: 1.0 is 01, and
    1 day, 2:00:00 is 26:00:00.
    """
    exact = {label: position for position, label in enumerate(known)}
    loose: dict[str | float, int] = {}
    strangers = [text for text in dict.fromkeys(texts) if text not in exact]
    for position, key in enumerate(_loose_keys(known) if strangers else ()):
        loose[key] = UNSEEN if key in loose else position
    for text, key in zip(strangers, _loose_keys(strangers), strict=True):
        exact[text] = loose.get(key, MISSING if not text or folded(text) in markers else UNSEEN)
    return [exact[text] for text in texts]


def _loose_keys(labels: Sequence[str]) -> list[str | float]:
    numerals = list(filter(is_number, labels))
    values = dict(zip(numerals, parse_numbers(numerals).tolist(), strict=True))
    hours = {label: hours_in(label) for label in labels if label.count(":") == 2}
    durations = {label: f"{count} hours" for label, count in hours.items() if count == count}
    return [values.get(label, durations.get(label) or folded(label)) for label in labels]
