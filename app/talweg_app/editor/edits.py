"""What the user can do to the graph. Each is one step of undo."""

from collections.abc import Callable, Hashable, Mapping
from functools import partial, reduce

from pydantic import ValidationError
from PySide6.QtCore import QMimeData
from PySide6.QtGui import QGuiApplication

from talweg.errors import TalwegError
from talweg.network import Graph, Wire
from talweg.network.graph import Piece
from talweg.network.groups import editing, links
from talweg.network.kinds import Kind
from talweg.network.layout import placing
from talweg.network.layout.arranging import Size
from talweg.network.layout.tidying import is_automatic, kept_tidy, tidy_level
from talweg.network.node import Position
from talweg.network.templates import with_changes, with_widths_kept
from talweg_app.document import Document
from talweg_app.editor.items.looks import look_alone
from talweg_app.editor.scene import GraphScene

_NODES_TYPE = "application/x-talweg-nodes+json"
_NUDGE = 16

CANNOT_EDIT = (
    "A pretrained network cannot be edited, since its weights fit only these nodes. Press Esc to "
    "go back."
)


class Edits:
    """Edits the level that the canvas shows. `room` gives the size of the canvas."""

    def __init__(self, document: Document, scene: GraphScene, room: Callable[[], Size]) -> None:
        self._document, self._scene, self._room = document, scene, room

    @property
    def _group(self) -> int | None:
        return self._scene.level.group

    def add(self, piece: Piece, at: Position, into: Wire | None = None) -> None:
        def added(graph: Graph) -> Graph:
            return _placed(graph.add(piece, at, self._group), [graph.next_id], into)

        self._edit(_adding(piece), added, reflows=into is not None)

    def add_after_selection(self, piece: Piece, at: Position, *, branch: bool = False) -> None:
        """Adds a card into the selected wire, after the selected card, or unwired near `at`."""
        after = self._scene.selected_wire or self._scene.only_selected
        insert = partial(placing.insert, piece=piece, after=after, near=at, branch=branch)
        self._edit(_adding(piece), partial(insert, group=self._group), reflows=after is not None)

    def swap(self, node_id: int, op: Kind) -> None:
        """Replaces a node's operation, and that of the other activations selected with it."""
        graph, selected = self._document.graph, self._scene.selected
        alike = [i for i in selected if node_id in selected and graph[i].op.is_activation]
        swapped = partial(reduce, lambda g, i: links.with_op(g, i, op), [node_id, *alike])
        self._edit(f"Swap in {op.title}", swapped)

    def dock(self, activation: Kind | int, layer: int) -> None:
        """Docks an activation against a layer: a new activation, or an existing one by its id."""
        if isinstance(activation, int):
            self._edit("Join into a block", lambda g: placing.dock(g, activation, layer))
        else:
            self._edit(
                f"Add {activation.title}",
                lambda g: placing.dock(g.add(activation, group=self._group), g.next_id, layer),
            )

    def add_at_port(self, piece: Piece, at: Position, port: tuple[int, bool]) -> None:
        """Adds a card and wires it to `port`: a node's id, and whether a wire leaves it there."""

        def added(graph: Graph) -> Graph:
            card, graph = graph.next_id, graph.add(piece, at, self._group)
            ends = (
                (port[0], graph.inlets(card)[0]) if port[1] else (graph.outlets(card)[0], port[0])
            )
            return _placed(graph.connect(*ends), [card])

        self._edit(_adding(piece), added)

    def set_size(self, node_id: int, size: float) -> None:
        """Sets the main value of a node, and of the selected nodes of its kind."""
        kind = self._document.graph[node_id].op

        def sized(graph: Graph) -> Graph:
            for i in {node_id, *(i for i in self._scene.selected if graph[i].op.kind == kind.kind)}:
                graph = with_changes(graph, i, {kind.size_field: size}, self._document.data.shape)
            return graph

        self._edit(f"Change {kind.size_title.lower()}", sized)

    def toggle_bypass(self) -> None:
        """Bypasses the selected cards, or mutes the selected wire. A second time, it ends that."""
        if wire := self._scene.selected_wire:
            self.toggle_mute(wire)
            return
        graph = self._document.graph
        cards = map(graph.__getitem__, self._scene.with_docked(self._scene.selected))
        nodes = [
            n
            for n in cards
            if n.op.can_be_bypassed or (n.id in graph.groups and graph.inlets(n.id))
        ]
        if not nodes:
            self._document.refused.emit(
                "Select a node with one input to bypass it, or a wire into a join to mute it."
            )
        wanted = not all(node.bypassed for node in nodes)
        self._update(
            "Bypass" if wanted else "End the bypass", {n.id: {"bypassed": wanted} for n in nodes}
        )

    def toggle_mute(self, wire: Wire) -> None:
        wanted = not self._document.graph.is_muted(wire)
        self._edit(
            "Mute a wire" if wanted else "Unmute a wire", lambda g: g.mute([wire], muted=wanted)
        )

    def toggle_sharing(self) -> None:
        """Lets the selected layers share their weights, or stops that if they do."""
        graph, ids = self._document.graph, self._scene.selected
        letters = {
            graph.tie_letters.get(i) for i in ids if graph[i].op.is_layer or i in graph.tie_letters
        }
        if len(letters) == 1 and None not in letters:
            self._edit("Stop sharing weights", partial(links.untied, ids=ids))
        else:
            self._edit("Share weights", partial(links.tied, ids=ids))

    def group(self) -> int | None:
        """Makes the selection into a group, and returns its id."""
        new, ids = self._document.graph.next_id, self._scene.with_docked(self._scene.selected)
        self._edit("Group", lambda g: self._tidy_within(editing.grouped(g, ids), new), reflows=True)
        return new if new in self._document.graph else None

    def repeat(self, times: float) -> None:
        new, ids = self._document.graph.next_id, self._scene.with_docked(self._scene.selected)
        self._edit(
            "Repeat",
            lambda g: self._tidy_within(editing.repeated(g, ids, times), new),
            reflows=True,
        )

    def _tidy_within(self, graph: Graph, group: int) -> Graph:
        """Lays a new group's inside out, unless the user had placed its cards by hand."""
        is_tidy = group in graph and is_automatic(self._document.graph, self._group, self._room())
        return tidy_level(graph, group, self._room()) if is_tidy else graph

    def ungroup(self) -> None:
        if groups := sorted(self._scene.selected & self._document.graph.groups.keys()):
            self._edit("Ungroup", partial(reduce, editing.ungrouped, groups), reflows=True)
        else:
            self._document.refused.emit("Select a group to ungroup.")

    def rename(self, node_id: int, name: str) -> None:
        self._update("Rename", {node_id: {"name": name, "number": None}})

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
            return _placed(graph.move(positions), list(positions), into)

        self._edit("Splice in" if into else "Move", moved)

    def nudge(self, across: int, down: int) -> None:
        """Moves the selection a little in one direction, and past any card in its way."""

        def nudged(graph: Graph) -> Graph:
            steps = {i: (graph[i].x + _NUDGE * across, graph[i].y + _NUDGE * down) for i in ids}
            return placing.cleared(graph.move(steps), ids, [(across, down)])

        if ids := frozenset(self._scene.with_docked(self._scene.selected)):
            self._edit("Move", nudged, ids)

    def delete(self) -> None:
        if wire := self._scene.selected_wire:
            self.disconnect(wire)
        elif ids := self._scene.selected:
            feeding = [i for i in self._document.graph.card_sources[min(ids)] if i not in ids]
            self._edit("Delete", lambda graph: graph.remove(ids), reflows=True)
            if not self._scene.selected and len(ids) == 1:
                self._scene.select(feeding[:1])  # typing carries on there

    def tidy(self) -> None:
        self._edit("Tidy the layout", lambda graph: tidy_level(graph, self._group, self._room()))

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
        def pasted(graph: Graph) -> Graph:
            new = graph.paste(fragment, (0, 0), self._group)
            return placing.cleared(
                new, [i for i in new.children(self._group) if i not in graph], placing.DOWN
            )

        if fragment.nodes:
            self._edit(text, pasted)

    def _edit(
        self,
        text: str,
        change: Callable[[Graph], Graph],
        streak: Hashable = None,
        *,
        reflows: bool = False,
    ) -> None:
        """Makes an undoable edit that leaves no cards overlapping, and selects any that it adds.

        With `reflows`, a level that was tidy stays so.
        """
        if self._scene.level.is_picture:
            self._document.refused.emit(CANNOT_EDIT)
            return
        before, group = self._document.graph, self._group
        try:
            after = with_widths_kept(before, change(before), self._document.data.shape)
            after = placing.separated(after, group)
            after = kept_tidy(before, after, group, self._room()) if reflows else after
        except TalwegError as refusal:
            self._document.refuse(refusal)
            return
        self._document.edit_graph(text, after, streak)
        if added := set(after.children(group)) - set(before.children(group)):
            self._scene.select(added)


def _adding(piece: Piece) -> str:
    return f"Add {look_alone(piece).title}"


def _placed(graph: Graph, cards: list[int], into: Wire | None = None) -> Graph:
    """Finds room for cards that were put down: in a wire, or else as near as they can stay."""
    return (
        placing.splice_with_room(graph, min(cards), into) if into else placing.cleared(graph, cards)
    )
