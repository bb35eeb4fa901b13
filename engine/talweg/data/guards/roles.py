"""What each column does, given the user's choices and what the columns show together."""

from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

from talweg.data.encoding.targets import Target
from talweg.data.guards.leakage import Leak, find_leaks
from talweg.data.ids import ID, IDENTIFIER, REPEATING_ID, hidden_ids
from talweg.data.notes import Decision
from talweg.data.settings import DataSettings, input_columns
from talweg.data.table import MANY_CATEGORIES, Column, Table
from talweg.data.wording import listed
from talweg.progress import Progress
from talweg.values import Array

Role = Literal["input", "target", "unused"]
LEAK = "gives the target away"
_IDS = ID, REPEATING_ID, IDENTIFIER


class Use(NamedTuple):
    """One column's role, and why it is unused if it is."""

    role: Role
    reason: str = ""


class Roles(NamedTuple):
    """Which columns are inputs, and why others are not."""

    inputs: tuple[Column, ...]
    left_out: dict[str, str]  # the reason, for each that the user did not leave out
    ids: tuple[Column, ...]  # whether used or not
    leaks: tuple[Leak, ...]  # among the inputs

    @property
    def notes(self) -> list[str]:
        """What users are told of leaks, and of the columns that were left out."""
        names: dict[str, list[str]] = {}
        for name, reason in self.left_out.items():
            names.setdefault(reason, []).append(name)
        notes: list[str] = [leak.note for leak in self.leaks]
        for reason, group in names.items():
            text = f"Left out {listed(group)}: {reason}."
            if reason == LEAK:
                text = f"Left out {listed(group)}, from which the target follows exactly."
            way = "Use weekday, month, hour" if reason == "date" else "Use anyway"
            is_news = reason in (LEAK, REPEATING_ID, "date")
            notes.append(Decision(text, way, included=tuple(group)) if is_news else text)
        return notes


def assign_roles(
    table: Table,
    settings: DataSettings,
    targets: Sequence[Target],
    rows: Array,
    progress: Progress,
    given: Collection[str] | None = None,
) -> Roles:
    """Ids and exact leaks are no inputs while others remain, unless included or `given`."""
    names = tuple(target.name for target in targets)
    inputs = list(input_columns(table, settings, names))
    others = [column for column in table.columns if column.name not in names]
    included = {table.column(name).name for name in settings.included}
    reasons = {c.name: c.unused_reason for c in others if c.unused_reason}

    def leave_out(found: Collection[str], reason: str) -> bool:
        rest = [c for c in inputs if c.name not in found or c.name in included]
        if not rest or len(rest) == len(inputs):
            return False
        reasons.update({column.name: reason for column in inputs if column not in rest})
        inputs[:] = rest
        return True

    def leaks_among(columns: Sequence[Column]) -> list[Leak]:
        return [leak for target in targets for leak in find_leaks(columns, target, rows, progress)]

    unknown = [c for c in others if c.unused_reason in ("", "free text", MANY_CATEGORIES)]
    hidden = hidden_ids(
        [column for column in unknown if column.name not in included], targets[0].values, rows
    )
    leave_out([column.name for column in hidden], REPEATING_ID)
    leaks = leaks_among(inputs)
    while leave_out({name for leak in leaks if leak.exact for name in leak.columns}, LEAK):
        leaks = leaks_among(inputs)
    if given is not None and [column.name for column in inputs] != list(given):
        inputs = [column for column in others if column.name in given]
        leaks = leaks_among(inputs)
    used = {column.name for column in inputs}
    return Roles(
        tuple(inputs),
        {name: reason for name, reason in reasons.items() if name not in used},
        tuple(column for column in others if column.unused_reason in _IDS or column in hidden),
        tuple(leaks),
    )


def uses_of(
    table: Table, settings: DataSettings, targets: Collection[str], roles: Roles | None = None
) -> list[Use]:
    """One for each column. Until the `roles` are known, each column is judged alone."""
    known = set(table.names)
    ignored, included, named = (
        tuple(name for name in names if name in known)
        for names in (settings.ignored, settings.included, targets)
    )
    group = settings.group if settings.group in known else None
    settings = settings.replace(ignored=ignored, included=included, group=group)
    inputs = set(roles.inputs if roles else input_columns(table, settings, named))
    reasons = roles.left_out if roles else {}
    return [
        Use("target")
        if column.name in named
        else Use("input")
        if column in inputs
        else Use("unused", reasons.get(column.name) or column.unused_reason or "your choice")
        for column in table.columns
    ]
