"""Changing what a column does, and what it is read as."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QPoint
from PySide6.QtGui import QActionGroup
from PySide6.QtWidgets import QMenu, QWidget

from talweg.data import Column, Table, TableFile
from talweg.data.guards.roles import Role, Use
from talweg.data.options import CellKind
from talweg.errors import TalwegError
from talweg.series.times import time_columns_in
from talweg_app.controllers.importing import Importer
from talweg_app.document import Document
from talweg_app.widgets.basics import tooltip

_ROLES: dict[Role, tuple[str, str]] = {
    "input": ("&Input", "The network sees this column."),
    "target": ("&Target", "The network learns to predict this column."),
    "unused": ("&Unused", "The network does not see this column."),
}
_KINDS: dict[CellKind | None, tuple[str, str]] = {
    None: ("Read &Automatically", "Judge its kind from its cells."),
    "number": ("Read as &Numbers", "Cells that hold no number become missing."),
    "category": ("Read as &Categories", "Each different value gets an input of its own."),
    "date": ("Read as &Dates", "As an input, a date is a count of days."),
    "text": ("Read as Te&xt", "Words and sentences. Names and addresses stay out."),
}
_SPLITS = {
    "group": (
        "Split by Its &Groups",
        "Rows with the same value are never divided between training and testing.",
    ),
    "time": (
        "Split by Its Ti&me",
        "The oldest rows are used for training, and the latest for testing.",
    ),
}
_IN_SERIES = {
    "known": ("&Known in Advance", "Its future values are known, as a planned promotion's are."),
    "series": ("Tells the &Series Apart", "Each of its values has a series of its own."),
}


def set_role(document: Document, table: Table, name: str, role: Role) -> None:
    try:
        document.edit(f"Make {name} {role}", document.design.with_role(table, name, role))
    except TalwegError as refusal:
        document.refuse(refusal)


class ColumnMenu(QMenu):
    def __init__(self, importer: Importer, parent: QWidget) -> None:
        super().__init__(parent, toolTipsVisible=True)
        self._importer, document = importer, importer.document
        self._document = document
        self._roles, self._kinds, self._splits = (QActionGroup(self) for _ in range(3))

    def offer(self, table: Table, column: Column, use: Use, at: QPoint) -> None:
        document, source = self._document, self._document.design.source
        self.clear()
        for role, words in _ROLES.items():
            choose = partial(set_role, document, table, column.name, role)
            self._add(*words, choose, self._roles, checked=role == use.role)
        if isinstance(source, TableFile) and all(c.kind != "array" for c in table.columns):
            self.addSeparator()
            chosen = source.options.kind_of(column.name)
            for kind, words in _KINDS.items():
                options = source.options.with_kind(column.name, kind)
                read = partial(
                    self._importer.read_with, options, f"Change the kind of {column.name}"
                )
                self._add(*words, read, self._kinds, checked=kind == chosen)
        self.addSeparator()
        if use.role != "target" and document.design.data.forecast:
            self._offer_series_roles(column)
        elif use.role != "target":
            for way, words in _SPLITS.items():
                if way == "group" or column.kind in ("date", "number"):
                    is_set = getattr(document.design.data, way) == column.name
                    self._add(
                        *words,
                        partial(self._split_by, way, column.name),
                        self._splits,
                        checked=is_set,
                    )
            only = partial(self._use_only, table, column.name)
            self._add("Use &Only This Input", "Then add the others that you want.", only)
        self._add("&Reset All Inputs", "Use the columns that are used by default.", self._reset)
        self.popup(at)

    def _offer_series_roles(self, column: Column) -> None:
        design = self._document.design

        def change(title: str, **changes: object) -> None:
            self._document.edit(
                title.replace("&", ""), design.replace(data=design.data.replace(**changes))
            )

        if column.name == design.data.time:
            return
        for field, (title, tip) in _IN_SERIES.items():
            names = {name: tuple(getattr(design.data, name) or ()) for name in _IN_SERIES}
            changes = {
                name: tuple(n for n in own if n != column.name) for name, own in names.items()
            }
            changes[field] += () if column.name in names[field] else (column.name,)
            action = self.addAction(title, partial(change, title, **changes))
            action.setToolTip(tooltip(tip))
            action.setCheckable(True)
            action.setChecked(column.name in names[field])
        if self._document.data.table and column in time_columns_in(self._document.data.table):
            dating = partial(change, f"Date the series by {column.name}", time=column.name)
            self._add("&Dates the Series", "Use this column as the time.", dating)
        self.addSeparator()

    def _add(
        self,
        title: str,
        tip: str,
        chosen: Callable[[], object],
        group: QActionGroup | None = None,
        *,
        checked: bool = False,
    ) -> None:
        action = self.addAction(title)
        action.setToolTip(tooltip(tip))
        if group:
            action.setCheckable(True)
            group.addAction(action).setChecked(checked)
        if not checked:
            action.triggered.connect(lambda: chosen())

    def _split_by(self, way: str, name: str) -> None:
        design = self._document.design
        self._document.edit(
            f"Split by {name}", design.replace(data=design.data.with_changes({way: name}))
        )

    def _use_only(self, table: Table, name: str) -> None:
        design = self._document.design
        kept = {name, *design.targets_in(table)}
        others = [other for other in table.names if other not in kept]
        data = design.data.replace(ignored=others, included=(name,))
        self._document.edit(f"Use only {name}", design.replace(data=data))

    def _reset(self) -> None:
        design = self._document.design
        data = design.data.replace(ignored=(), included=())
        self._document.edit("Reset the inputs", design.replace(data=data))
