"""What Talweg tells the user that it decided, with the way to decide otherwise."""

from collections.abc import Callable, Mapping
from typing import Any, Self


class Decision(str):
    """A note on a default that changes the result, and the settings that reverse it.

    `changes` holds fields of `DataSettings` or of `ReadOptions`. Names add to `included`.
    """

    reversal: str  # for a button
    changes: Mapping[str, object]

    def __new__(cls, text: str, reversal: str = "", **changes: object) -> Self:
        note = super().__new__(cls, text)
        note.reversal, note.changes = reversal, changes
        return note


def with_reversal(note: str, spell: Callable[[str, Any], str]) -> str:
    """The note, and for a decision how to reverse it. `spell` writes one setting and its value."""
    if not isinstance(note, Decision):
        return note
    return f"{note} To reverse that: {' '.join(spell(*change) for change in note.changes.items())}"
