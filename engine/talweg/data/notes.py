"""What Talweg decided or could not decide about some data, with the way to say otherwise."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self

from talweg.errors import DataError
from talweg.wording import quoted, some_of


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


class Routine(str):
    """A note on something that nearly every table needs. Several are shown as one line."""

    topic: str  # the same for all notes of one sort
    subject: str  # such as a column's name

    def __new__(cls, text: str, topic: str = "", subject: str = "") -> Self:
        note = super().__new__(cls, text)
        note.topic, note.subject = topic or text[0].lower() + text[1:-1], subject
        return note

    @classmethod
    def about(cls, column: str, topic: str, detail: str = "") -> Self:
        """A note on one column, which folds with others of the same topic."""
        detail = f" ({detail})" if detail else ""
        return cls(f"Column {quoted(column)}: {topic}{detail}.", topic, quoted(column) + detail)


def ranked(notes: Iterable[str]) -> list[str]:
    """The notes by importance: decisions, then other notes, then the routine ones in one line."""
    notes = sorted(dict.fromkeys(notes), key=lambda note: not isinstance(note, Decision))
    routine = [note for note in notes if isinstance(note, Routine)]
    topics: dict[str, list[str]] = {}
    for note in routine:
        topics.setdefault(note.topic, []).extend(filter(None, [note.subject]))
    parts = (f"{t}, in {some_of(each[:3], len(each))}" if each else t for t, each in topics.items())
    folded = [Routine(f"Routine: {'; '.join(parts)}.")] if len(routine) > 1 else routine
    return [*(note for note in notes if not isinstance(note, Routine)), *folded]


def with_reversal(note: str, spell: Callable[[str, Any], str]) -> str:
    """The note, and for a decision how to reverse it. `spell` writes one setting and its value."""
    if not (isinstance(note, Decision) and note.changes):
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
