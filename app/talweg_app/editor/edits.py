"""What the user can do to the graph. Each is one step of undo."""

from collections.abc import Callable, Hashable, Iterable, Mapping

from pydantic import ValidationError
from PySide6.QtCore import QMimeData
from PySide6.QtGui import QGuiApplication

from talweg.errors import TalwegError
from talweg.network import Graph, Wire, layout
from talweg.network.graph import Position
from talweg.network.kinds import Kind
from talweg_app.document import Document
from talweg_app.editor.scene import GraphScene

_NODES_TYPE = "application/x-talweg-nodes+json"


class Edits:
    def __init__(self, document: Document, scene: GraphScene) -> None:
        self._document, self._scene = document, scene

    def add(self, op: Kind, at: Position, into: Wire | None = None) -> None:
        def added(graph: Graph) -> Graph:
            new = graph.add(op, at)
            return layout.splice_with_room(new, graph.next_id, into) if into else new

        self._edit(f"Add {op.title}", added)

    def add_after_selection(self, op: Kind, at: Position, *, branch: bool = False) -> None:
        """Into the selected wire, or after the selected node, or else unwired near `at`."""
        after, wire = self._scene.only_selected, self._scene.selected_wire
        self._edit(
            f"Add {op.title}", lambda g: layout.insert(g, op, wire or after, at, branch=branch)
        )

    def swap(self, node_id: int, op: Kind) -> None:
        self._edit(f"Swap in {op.title}", lambda graph: graph.update(node_id, op=op))

    def connect(self, source: int, target: int, instead_of: Wire | None = None) -> None:
        self._edit(
            "Draw a wire",
            lambda g: (g.disconnect(instead_of) if instead_of else g).connect(source, target),
        )

    def disconnect(self, wire: Wire) -> None:
        self._edit("Delete a wire", lambda graph: graph.disconnect(wire))

    def move(self, positions: Mapping[int, Position], into: Wire | None = None) -> None:
        def moved(graph: Graph) -> Graph:
            new = graph.move(positions)
            return layout.splice_with_room(new, min(positions), into) if into else new

        self._edit("Splice in" if into else "Move", moved)

    def nudge(self, dx: float, dy: float) -> None:
        ids = self._scene.selected
        self._edit("Move", lambda g: g.move({i: (g[i].x + dx, g[i].y + dy) for i in ids}), ids)

    def delete(self) -> None:
        if wire := self._scene.selected_wire:
            self.disconnect(wire)
        elif ids := self._scene.selected:
            feeding = [i for i in self._document.graph[min(ids)].inputs if i not in ids]
            self._edit("Delete", lambda graph: graph.remove(ids))
            self._scene.select(feeding[:1] if len(ids) == 1 else ())  # typing carries on there

    def tidy(self) -> None:
        self._edit("Tidy the layout", layout.tidy)

    def select_all(self) -> None:
        self._scene.select(self._scene.nodes)

    def copy(self) -> None:
        if self._scene.selected:
            data = QMimeData()
            data.setData(_NODES_TYPE, self._selection().model_dump_json().encode())
            QGuiApplication.clipboard().setMimeData(data)

    def cut(self) -> None:
        self.copy()
        self.delete()

    def paste(self) -> bool:
        """Whether the clipboard held nodes."""
        data = QGuiApplication.clipboard().mimeData()
        if not data or not data.hasFormat(_NODES_TYPE):
            return False
        try:
            self._paste("Paste", Graph.model_validate_json(bytes(data.data(_NODES_TYPE).data())))
        except ValidationError:
            self._document.refused.emit("The nodes on the clipboard come from a newer Talweg.")
        return True

    def duplicate(self) -> None:
        self._paste("Duplicate", self._selection())

    def _selection(self) -> Graph:
        return self._document.graph.extract(self._scene.selected)

    def _paste(self, text: str, fragment: Graph) -> None:
        places: Iterable[Position] = [(node.x, node.y) for node in fragment.nodes]
        self._edit(
            text, lambda graph: graph.paste(fragment, (0, layout.drop_to_room(graph, places)))
        )

    def _edit(self, text: str, change: Callable[[Graph], Graph], streak: Hashable = None) -> None:
        """Any nodes that the change adds become the selection."""
        before = self._document.graph
        try:
            after = change(before)
        except TalwegError as refusal:
            self._document.refuse(refusal)
            return
        self._document.edit_graph(text, after, streak)
        if added := after.by_id.keys() - before.by_id.keys():
            self._scene.select(added)
