"""What the user can do to the graph. Each is one step of undo."""

from collections.abc import Callable, Hashable, Iterable, Mapping

from pydantic import ValidationError
from PySide6.QtCore import QMimeData
from PySide6.QtGui import QGuiApplication

from talweg.errors import TalwegError
from talweg.network import Graph, Wire, layout
from talweg.network.graph import Position
from talweg.network.kinds import Kind
from talweg.network.templates import typed_to_fit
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
        """Adds a node into the selected wire, after the selected node, or unwired near `at`."""
        after, wire = self._scene.only_selected, self._scene.selected_wire
        self._edit(
            f"Add {op.title}", lambda g: layout.insert(g, op, wire or after, at, branch=branch)
        )

    def swap(self, node_id: int, op: Kind) -> None:
        """Replaces a node's operation, and that of the other activations selected with it."""
        graph, selected = self._document.graph, self._scene.selected
        alike = [i for i in selected if node_id in selected and graph[i].op.is_activation]
        self._update(f"Swap in {op.title}", {i: {"op": op} for i in (node_id, *alike)})

    def dock(self, activation: Kind | int, layer: int) -> None:
        """Docks an activation against a layer: a new activation, or an existing one by its id."""
        if isinstance(activation, int):
            self._edit("Join into a block", lambda g: layout.dock(g, activation, layer))
        else:
            self._edit(
                f"Add {activation.title}",
                lambda g: layout.dock(g.add(activation), g.next_id, layer),
            )

    def add_at_port(self, op: Kind, at: Position, port: tuple[int, bool]) -> None:
        """Adds a node and wires it to `port`: a node's id, and whether the port is its outlet."""

        def added(graph: Graph) -> Graph:
            ends = port[0], graph.next_id
            return graph.add(op, at).connect(*(ends if port[1] else ends[::-1]))

        self._edit(f"Add {op.title}", added)

    def set_size(self, node_id: int, size: float) -> None:
        """Sets the main value of a node, and of the selected nodes of its kind."""

        def sized(graph: Graph) -> Graph:
            kind, report = graph[node_id].op, self._document.report
            for i in {node_id, *(i for i in self._scene.selected if graph[i].op.kind == kind.kind)}:
                own = {"follow_data": False} if i in report.followers else {}
                graph = graph.update(i, op=graph[i].op.replace(**own, **{kind.size_field: size}))
                graph = typed_to_fit(graph, i, self._document.data.shape)
            return graph

        self._edit(f"Change {self._document.graph[node_id].op.size_field}", sized)

    def toggle_bypass(self) -> None:
        graph = self._document.graph
        nodes = [
            graph[i]
            for i in self._scene.with_docked(self._scene.selected)
            if graph[i].op.can_be_bypassed
        ]
        if not nodes:
            self._document.refused.emit("Select a node with one input and one output to bypass.")
        wanted = not all(node.bypassed for node in nodes)
        self._update(
            "Bypass" if wanted else "End the bypass", {n.id: {"bypassed": wanted} for n in nodes}
        )

    def repeat(self, times: float) -> None:
        ids = self._scene.with_docked(self._scene.selected)
        self._edit("Repeat", lambda graph: layout.tidy(graph.repeat(ids, int(times))))

    def _update(self, text: str, changes: Mapping[int, Mapping[str, object]]) -> None:
        if changes:
            self._edit(text, lambda graph: graph.changed(changes))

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
        ids = frozenset(self._scene.with_docked(self._scene.selected))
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
        """Pastes nodes from the clipboard, and returns whether it held any."""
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
        """Makes an undoable edit of the graph, and selects any nodes that it adds."""
        before = self._document.graph
        try:
            after = change(before)
        except TalwegError as refusal:
            self._document.refuse(refusal)
            return
        self._document.edit_graph(text, after, streak)
        if added := after.by_id.keys() - before.by_id.keys():
            self._scene.select(added)
