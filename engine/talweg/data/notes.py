"""What Talweg decided or could not decide about some data, with the way to say otherwise."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Self

from talweg.errors import DataError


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


class Interpretation(NamedTuple):
    """One way to read something ambiguous, and the option that chooses it."""

    title: str
    option: str  # a field of ReadOptions
    value: object


class Ambiguous(DataError):
    """The file can be read in more than one way, and nothing in it says which."""

    def __init__(self, message: str, answers: Sequence[Interpretation] = ()) -> None:
        super().__init__(message)
        self.answers = answers


class Unreadable(Ambiguous):
    """The file opens, but its content makes no table with these options."""

    sheets: Sequence[str] = ()
    beginning = ""  # of a text file
    is_test_file = False
