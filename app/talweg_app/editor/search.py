"""Typing on the canvas: adds a node, or wires the selected one to another."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QApplication, QFrame, QLineEdit, QListWidget, QWidget

from talweg.errors import TalwegError
from talweg.network import Wire
from talweg.network.graph import Piece
from talweg.network.groups.library import configured
from talweg.network.kinds import KINDS, Kind
from talweg.network.kinds.structure import In, Out
from talweg.network.node import Position
from talweg_app.editor.edits import Edits
from talweg_app.editor.items.looks import look_alone
from talweg_app.editor.scene import GraphScene
from talweg_app.editor.shelf import Shelf
from talweg_app.widgets.basics import described, label
from talweg_app.widgets.layouts import column

_SIZED = re.compile(r"(.*?)\s*(\d*[.,]?\d+)")  # a name and then a number, as in "dense 16"


class Search(QFrame):
    def __init__(self, canvas: QWidget, scene: GraphScene, edits: Edits, shelf: Shelf) -> None:
        super().__init__(canvas)
        self._shelf = shelf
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
        ports = (In(), Out()) if self._scene.level.path else ()
        pieces: list[Piece] = [kind.model_validate({}) for kind in KINDS.values()]
        pieces += *self._shelf.groups, *ports
        for piece in pieces:
            look = look_alone(piece)
            if self._port and not look.ports[not self._port[1]]:
                continue
            if _matches(query, f"{look.title} {look.op.kind.replace('_', ' ')}"):
                found.append((look.title, partial(self._add, piece)))
            elif (
                sized
                and (size := "units" if look.is_loop else look.op.size_field)
                and _matches(sized[1], look.title)
            ):
                with suppress(TalwegError):
                    change = {size: float(sized[2].replace(",", "."))}
                    own = (
                        piece.replace(**change)
                        if isinstance(piece, Kind)
                        else configured(piece, change)
                    )
                    found.append((f"{look.title} ({size}: {sized[2]})", partial(self._add, own)))
        found.sort(key=lambda entry: not entry[0].lower().startswith(query))
        found += [entry for entry in self._wirings() if _matches(query, entry[0])]
        self._commands = [command for _, command in found]
        self.matches.clear()
        self.matches.addItems([title for title, _ in found] or ["Nothing matches"])
        self.matches.setCurrentRow(0 if found else -1)

    def _wirings(self) -> list[tuple[str, Callable[[], None]]]:
        graph, card = self._scene.graph, self._scene.only_selected
        if card is None or self._port:
            return []
        others = [i for i in graph.card_order if i in self._scene.nodes and i != card]
        found: list[tuple[str, Callable[[], None]]] = []
        for wire in (
            Wire(a, b) for a in graph.outlets(card) for i in others for b in graph.inlets(i)
        ):
            target, where = graph[wire.target], graph.labels[graph.target_card(wire.target)]
            ports = (
                i
                for i in wire
                if i in graph.ports and i not in self._scene.nodes and graph.numbers[i]
            )
            where += "".join(f", {graph.labels[port]}" for port in ports)
            if wire.source not in target.inputs:
                found.append((f"Wire to {where}", partial(self._edits.connect, *wire)))
                continue
            found.append((f"Unwire from {where}", partial(self._edits.disconnect, wire)))
            if target.op.is_join:
                verb = "Unmute" if graph.is_muted(wire) else "Mute"
                found.append(
                    (f"{verb} the wire to {where}", partial(self._edits.toggle_mute, wire))
                )
        return sorted(found, key=lambda entry: not entry[0].startswith("Wire"))

    def _add(self, piece: Piece) -> None:
        if self._port:
            self._edits.add_at_port(piece, self._at, self._port)
        else:
            self._edits.add_after_selection(piece, self._at, branch=self._branch)


def _matches(query: str, title: str) -> bool:
    """Whether each typed word begins a word of the title."""
    words = title.lower().split()
    return all(any(word.startswith(typed) for word in words) for typed in query.split())
