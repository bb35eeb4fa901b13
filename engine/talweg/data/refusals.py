"""Refusals that a reading option may settle, with what the user needs to choose one."""

from collections.abc import Sequence
from typing import NamedTuple

from talweg.errors import DataError


class Answer(NamedTuple):
    title: str
    option: str  # a field of ReadOptions
    value: object


class Ambiguous(DataError):
    """The file can be read in more than one way, and nothing in it says which."""

    def __init__(self, message: str, answers: Sequence[Answer] = ()) -> None:
        super().__init__(message)
        self.answers = answers


class Unreadable(Ambiguous):
    """The file opens, but its content makes no table with these options."""

    sheets: Sequence[str] = ()
    beginning = ""  # of a text file
    is_test_file = False
