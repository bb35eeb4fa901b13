"""A form built from a value's field declarations."""

import math
from collections.abc import Collection, Iterable, Mapping
from functools import partial
from typing import Any, get_args

from pydantic.fields import FieldInfo
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QFormLayout, QWidget

from talweg.errors import TalwegError
from talweg.values import Value
from talweg_app.widgets.basics import Choice, described, label, tooltip, without_mnemonics
from talweg_app.widgets.fields import NumberBox, TextBox

Editor = QCheckBox | Choice | NumberBox | TextBox


class Form(QWidget):
    """Shows the fields that apply. It changes nothing itself: it proposes a new value."""

    edited = Signal(str, object, object)  # what to call the edit, the new value, its streak
    refused = Signal(str)
    drafted = Signal(object)  # while text is typed: the value that it would give, or what is wrong

    def __init__(
        self, kind: type[Value], names: Iterable[str] | None = None, titles: Mapping[str, str] = {}
    ) -> None:
        super().__init__()
        self.editors: dict[str, Editor] = {}
        self._value: Value | None = None
        self._automatic: Mapping[str, float] = {}
        self._hidden: Collection[str] = ()
        self._rows = QFormLayout(self)
        self._rows.setContentsMargins(0, 0, 0, 0)
        self._rows.setVerticalSpacing(4)
        self._rows.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        for name in kind.model_fields if names is None else names:
            field = kind.model_fields[name]
            if field.title and (editor := self._editor(name, field)):
                title = titles.get(name, field.title)
                self.editors[name] = described(editor, title, field.description or "")
                if isinstance(editor, QCheckBox):
                    editor.setText(without_mnemonics(title))
                if isinstance(editor, QCheckBox) or title.endswith("="):
                    self._rows.addRow(editor)
                else:
                    self.add_row(title, editor)

    def add_row(self, title: str, editor: QWidget, position: int = -1) -> None:
        caption = label(title)
        caption.setToolTip(editor.toolTip() or tooltip(title))
        caption.setMinimumWidth(self.fontMetrics().horizontalAdvance("Validation share"))
        self._rows.insertRow(position, caption, editor)

    def show_row(self, editor: QWidget, shown: bool) -> None:
        self._rows.setRowVisible(editor, shown)

    def show_value(
        self, value: Value, automatic: Mapping[str, float] = {}, hidden: Collection[str] = ()
    ) -> None:
        self._value, self._automatic, self._hidden = value, automatic, hidden
        for name, editor in self.editors.items():
            self.show_row(editor, value.applies(name) and name not in hidden)
            if isinstance(editor, QCheckBox):
                editor.setChecked(getattr(value, name))
            elif isinstance(editor, NumberBox):
                editor.show_value(getattr(value, name), automatic.get(name))
            else:
                editor.show_value(str(getattr(value, name)))
                if isinstance(editor, TextBox) and editor.isModified():
                    self._draft(name, editor.text())

    def _editor(self, name: str, field: FieldInfo) -> Editor | None:
        propose = partial(self._propose, name)
        options = get_args(field.annotation)
        types = {field.annotation, *options}
        extra: Any = field.json_schema_extra or {}
        if "labels" in extra or (options and all(isinstance(x, str) for x in options)):
            plain = {x: x.replace("_", " ").capitalize() for x in options}
            choice = Choice(extra.get("labels", plain)).shrinkable()
            choice.changed.connect(lambda: propose(choice.value))
            return choice
        if field.annotation == bool | None:
            answers = {"None": None, "True": True, "False": False}
            choice = Choice({"None": "Automatic", "True": "Yes", "False": "No"}).shrinkable()
            choice.changed.connect(lambda: propose(answers[choice.value]))
            return choice
        if field.annotation is bool:
            box = QCheckBox()
            box.clicked.connect(lambda: propose(box.isChecked()))
            return box
        if field.annotation is str:
            text = TextBox()
            text.edited.connect(propose)
            text.textEdited.connect(partial(self._draft, name))
            return text
        if not types & {int, float}:
            return None
        limits = {
            k: v
            for m in field.metadata
            for k in ("ge", "le")
            if (v := getattr(m, k, None)) is not None
        }
        low, high = limits.get("ge", -math.inf), limits.get("le", math.inf)
        optional = type(None) in types
        if int in types:
            step = None if optional or low >= 10 else 1.0
        else:
            step = 0.05 if high <= 10 or high == math.inf else None
        number = NumberBox(whole=int in types, optional=optional, step=step, bounds=(low, high))
        number.edited.connect(propose)
        number.refused.connect(self._refuse)
        return number

    def _draft(self, name: str, text: str) -> None:
        assert self._value
        try:
            self.drafted.emit(self._value.replace(**{name: text.strip()}))
        except TalwegError as error:
            self.drafted.emit(str(error))

    def _propose(self, name: str, new: object, stepped: bool = False) -> None:
        assert self._value
        try:
            value = self._value.replace(**{name: new})
        except TalwegError as error:
            if isinstance(editor := self.editors[name], TextBox):  # one typo must not cost it all
                editor.setModified(True)
                self.refused.emit(str(error))
            else:
                self._refuse(str(error))
        else:
            title = type(value).model_fields[name].title or name
            self.edited.emit(f"Change {title.lower()}", value, name if stepped else None)

    def _refuse(self, reason: str) -> None:
        assert self._value
        self.show_value(self._value, self._automatic, self._hidden)
        self.refused.emit(reason)
