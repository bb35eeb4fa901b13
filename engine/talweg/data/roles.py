"""What each column does, given the user's choices."""

from collections.abc import Collection
from typing import Literal, NamedTuple

from talweg.data.settings import DataSettings, input_columns
from talweg.data.table import Table

Role = Literal["input", "target", "unused"]


class Use(NamedTuple):
    role: Role
    reason: str = ""  # why it is unused


def uses_of(table: Table, settings: DataSettings, targets: Collection[str]) -> list[Use]:
    """One for each column. Names that the table lacks are passed over."""
    known = set(table.names)
    ignored, included, named = (
        tuple(name for name in names if name in known)
        for names in (settings.ignored, settings.included, targets)
    )
    settings = settings.replace(ignored=ignored, included=included)
    inputs = set(input_columns(table, settings, named))
    return [
        Use("target")
        if column.name in named
        else Use("input")
        if column in inputs
        else Use("unused", column.unused_reason or "your choice")
        for column in table.columns
    ]
