"""What each column does, given the user's choices and what the columns show together."""

from collections.abc import Collection, Mapping, Sequence
from functools import cache
from typing import Literal, NamedTuple

from talweg.data.encoding.targets import Target
from talweg.data.guards.drift import time_columns
from talweg.data.guards.groups import Structure
from talweg.data.guards.leakage import Leak, LeakFinder
from talweg.data.ids import ID, IDENTIFIER, REPEATING_ID
from talweg.data.notes import Decision
from talweg.data.settings import DataSettings, input_columns
from talweg.data.table import Column, Table
from talweg.progress import Progress
from talweg.values import Array
from talweg.wording import listed

Role = Literal["input", "target", "unused"]
LEAK = "gives the target away"
NO_HELP = "its text does not help on held-out rows"
_IDS = ID, REPEATING_ID, IDENTIFIER


class Use(NamedTuple):
    """One column's role, and why it is unused or, in a forecast, what it serves as."""

    role: Role
    reason: str = ""


class Roles(NamedTuple):
    """Which columns are inputs, and why others are not."""

    inputs: tuple[Column, ...]
    left_out: dict[str, str]  # the reason, for each that the user did not leave out
    ids: tuple[Column, ...]  # whether used or not
    leaks: tuple[Leak, ...]  # among the inputs
    formulas: tuple[Leak, ...]  # that give a target exactly, and are all there is to learn
    groups: tuple[Column, ...]  # that say which rows are of one subject, the likeliest first
    times: tuple[Column, ...]  # that may say when a row was observed
    period: Column | None  # in a panel, the time at which each place has one row
    purposes: Mapping[str, str] = {}  # of a forecast's inputs

    def limited_to(self, used: Collection[str]) -> "Roles":
        """The roles without the texts that turned out not to help."""
        dropped = {column.name: NO_HELP for column in self.inputs if column.name not in used}
        inputs = tuple(column for column in self.inputs if column.name in used)
        return self._replace(inputs=inputs, left_out=self.left_out | dropped)

    @property
    def notes(self) -> list[str]:
        """What users are told of leaks, and of the columns that were left out."""
        names: dict[str, list[str]] = {}
        for name, reason in self.left_out.items():
            names.setdefault(reason, []).append(name)
        notes: list[str] = [leak.note for leak in (*self.leaks, *self.formulas)]
        for reason, group in names.items():
            text = f"Left out {listed(group)}: {reason}."
            if reason == LEAK:
                text = f"Left out {listed(group)}, from which the target follows exactly."
            way = "Use weekday, month, hour" if reason == "date" else "Use anyway"
            is_news = reason in (LEAK, NO_HELP, REPEATING_ID, "date")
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
    """Chooses the inputs. Ids and copies of the target are left out, unless included or `given`."""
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

    structure, times = Structure(others, targets[0], rows), time_columns(others)
    groups, period = structure.groups, structure.period_of_places(times)
    if groups and structure.is_id(groups[0]):
        period = None  # new rows will be of other subjects, and not of the same places again
    serials = structure.serial_numbers()
    leave_out([column.name for column in serials], ID)
    if groups and not (period or settings.time) and settings.split == "auto":
        # A label is of no use as an input where every test row has a new one.
        group = table.column(settings.group) if settings.group else groups[0]
        leave_out([column.name for column in structure.labels_of(group)], REPEATING_ID)
    finders = [LeakFinder(target, rows, progress) for target in targets]
    leaks_among = cache(lambda finder, columns: finder.leaks(columns))
    for finder in finders:
        while copies := {
            n for x in leaks_among(finder, tuple(inputs)) if x.is_copy for n in x.columns
        }:
            rest = [column for column in inputs if column.name not in copies]
            if not (finder.are_informative(rest) and leave_out(copies, LEAK)):
                break
    if given is not None:
        reasons |= {column.name: NO_HELP for column in inputs if column.is_prose}
        inputs = [column for column in others if column.name in given]
    found = [leak for finder in finders for leak in leaks_among(finder, tuple(inputs))]
    used = {column.name for column in inputs}
    return Roles(
        tuple(inputs),
        {name: reason for name, reason in reasons.items() if name not in used},
        tuple(c for c in others if c.unused_reason in _IDS or reasons.get(c.name) in _IDS),
        tuple(leak for leak in found if not leak.is_the_job),
        tuple(leak for leak in found if leak.is_the_job),
        tuple(groups),
        tuple(times),
        period,
    )


def uses_of(
    table: Table, settings: DataSettings, targets: Collection[str], roles: Roles | None = None
) -> list[Use]:
    """The role of each column. Until the `roles` are known, each column is judged alone."""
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
        else Use("input", roles.purposes.get(column.name, "") if roles else "")
        if column in inputs
        else Use("unused", reasons.get(column.name) or column.unused_reason or "your choice")
        for column in table.columns
    ]
