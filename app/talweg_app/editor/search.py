"""Typing on the canvas: adds a node, or wires the selected one to another."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QApplication, QFrame, QLineEdit, QListWidget, QWidget

from talweg.errors import SettingsError
from talweg.network import Wire
from talweg.network.graph import Position
from talweg.network.kinds import KINDS, Kind
from talweg_app.editor.edits import Edits
from talweg_app.editor.scene import GraphScene
from talweg_app.widgets.basics import described, label
from talweg_app.widgets.layouts import column

_SIZED = re.compile(r"(.*?)\s*(\d*[.,]?\d+)")  # a name and then a number, as in "dense 16"


class Search(QFrame):
    def __init__(self, canvas: QWidget, scene: GraphScene, edits: Edits) -> None:
        super().__init__(canvas)
        self._canvas, self._scene, self._edits = canvas, scene, edits
        self._at: Position = (0, 0)
        self._branch = False
        self._port: tuple[int, bool] | None = None
        self._commands: list[Callable[[], None]] = []
        self.field = described(QLineEdit(), "Search", "Try “dense 16”, “tanh” or “wire”.")
        self.field.setPlaceholderText("Try “dense 16”, “tanh” or “wire”")
        self.matches = described(QListWidget(), "Matches", "Click one, or press Enter.")
        self.matches.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        hint = label("Enter adds it after the selection.\nShift+Enter starts a branch.", "muted")
        self.setObjectName("card")
        self.setLayout(column(self.field, self.matches, hint, margin=6))
        self.field.textChanged.connect(self._list_matches)
        self.field.installEventFilter(self)
        self.matches.clicked.connect(self._choose)
        self.hide()

    def begin(self, text: str, at: Position, port: tuple[int, bool] | None = None) -> None:
        """Opens the search box.

        With `port`, a node and whether it is the outlet, the new node is wired to that.
        """
        self._at, self._port = at, port
        self.field.setText(text)
        self._list_matches()
        line = self.fontMetrics().height()
        self.resize(self.sizeHint().width(), min(12 * line, self._canvas.height() - 16))
        self.move((self._canvas.width() - self.width()) // 2, 8)
        self.show()
        self.raise_()
        self.field.setFocus()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.FocusOut:
            self.hide()
        if event.type() != QEvent.Type.KeyPress or not isinstance(event, QKeyEvent):
            return False
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._branch = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
            self._choose()
        elif event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            QApplication.sendEvent(self.matches, event)
        elif event.key() == Qt.Key.Key_Escape:
            self._canvas.setFocus()
        else:
            return False
        return True

    def _choose(self) -> None:
        index = self.matches.currentRow()
        if 0 <= index < len(self._commands):
            self._canvas.setFocus()
            self._commands[index]()
        self._branch = False

    def _list_matches(self) -> None:
        query = self.field.text().strip().lower()
        sized = _SIZED.fullmatch(query)
        found: list[tuple[str, Callable[[], None]]] = []
        for kind in KINDS.values():
            op = kind.model_validate({})
            if self._port and not (op.max_inputs != 0 if self._port[1] else op.has_output):
                continue
            if _matches(query, f"{kind.title} {op.kind.replace('_', ' ')}"):
                found.append((kind.title, partial(self._add, op)))
            elif sized and (size := kind.size_field) and _matches(sized[1], kind.title):
                with suppress(SettingsError):
                    op = op.replace(**{size: float(sized[2].replace(",", "."))})
                    found.append((f"{kind.title} ({size}: {sized[2]})", partial(self._add, op)))
        found.sort(key=lambda entry: not entry[0].lower().startswith(query))
        found += [entry for entry in self._wirings() if _matches(query, entry[0])]
        self._commands = [command for _, command in found]
        self.matches.clear()
        self.matches.addItems([title for title, _ in found] or ["Nothing matches"])
        self.matches.setCurrentRow(0 if found else -1)

    def _wirings(self) -> list[tuple[str, Callable[[], None]]]:
        graph, source = self._scene.graph, self._scene.only_selected
        if source is None or self._port or not graph[source].op.has_output:
            return []
        return [
            (
                f"Unwire from {graph.labels[n.id]}",
                partial(self._edits.disconnect, Wire(source, n.id)),
            )
            if source in n.inputs
            else (f"Wire to {graph.labels[n.id]}", partial(self._edits.connect, source, n.id))
            for n in sorted(graph.ordered, key=lambda node: source in node.inputs)
            if n.id != source and n.op.max_inputs != 0
        ]

    def _add(self, op: Kind) -> None:
        if self._port:
            self._edits.add_at_port(op, self._at, self._port)
        else:
            self._edits.add_after_selection(op, self._at, branch=self._branch)


def _matches(query: str, title: str) -> bool:
    """Whether each typed word begins a word of the title."""
    words = title.lower().split()
    return all(any(word.startswith(typed) for word in words) for typed in query.split())
