"""Items that mirror a graph, and which of them are selected."""

from collections.abc import Iterable, Mapping

from PySide6.QtCore import QObject, QPointF, QRectF, Signal
from PySide6.QtWidgets import QGraphicsScene

from talweg.analysis.neurons.previews import GraphPreview
from talweg.analysis.trace import TracePage
from talweg.network import Graph, Problem, Report, Wire
from talweg.network.axes import spelled
from talweg.network.layout import docked, is_blocked
from talweg_app.editor.node_item import BODY, INLET, NodeItem, look_of
from talweg_app.editor.tag_item import TagItem
from talweg_app.editor.wire_item import WireItem

_EXTENT = 1e6


class GraphScene(QGraphicsScene):
    selection_changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(-_EXTENT, -_EXTENT, 2 * _EXTENT, 2 * _EXTENT, parent)
        self.setItemIndexMethod(QGraphicsScene.ItemIndexMethod.NoIndex)
        self.graph = Graph()
        self.docks: dict[int, int] = {}  # the layer of each activation that sits against one
        self.nodes: dict[int, NodeItem] = {}
        self.wires: dict[Wire, WireItem] = {}
        self.tags: dict[Wire, list[TagItem]] = {}
        self.selected: frozenset[int] = frozenset()
        self.selected_wire: Wire | None = None
        self._marked_wire: Wire | None = None

    @property
    def only_selected(self) -> int | None:
        return min(self.selected) if len(self.selected) == 1 else None

    def mirror(self, graph: Graph, report: Report, findings: Iterable[Problem] = ()) -> None:
        self.graph, self.docks = graph, docked(graph)
        for node_id in self.nodes.keys() - graph.by_id.keys():
            self.removeItem(self.nodes.pop(node_id))
        for wire in self.wires.keys() - set(graph.wires):
            self.removeItem(self.wires.pop(wire))
            self._untag(wire)
        for node in graph.nodes:
            own = tuple(p for p in findings if p.node == node.id)
            look = look_of(graph, node.id, report, own, self.docks)
            if node.id not in self.nodes:
                self.nodes[node.id] = NodeItem(look)
                self.addItem(self.nodes[node.id])
            elif self.nodes[node.id].look != look:
                self.nodes[node.id].show_look(look)
            self.nodes[node.id].setPos(node.x, node.y)
        spans = {
            w: (graph[w.source].x, graph[w.target].x) for w in graph.wires if is_blocked(graph, w)
        }
        storeys: dict[Wire, int] = {}
        for wire, (start, end) in sorted(spans.items(), key=lambda item: item[1][1] - item[1][0]):
            under = (
                n
                for other, n in storeys.items()
                if spans[other][0] < end and start < spans[other][1]
            )
            storeys[wire] = 1 + max(under, default=0)
        for wire in graph.wires:
            if wire not in self.wires:
                self.wires[wire] = WireItem()
                self.addItem(self.wires[wire])
            self.wires[wire].show_caption(spelled(report.shapes.get(wire.source, ())))
            self.wires[wire].detours = storeys.get(wire, 0)
            self.wires[wire].setVisible(wire.target not in self.docks)
            self._route(wire)
        wire_remains = self.selected_wire in self.wires
        self.select(
            self.selected & graph.by_id.keys(), self.selected_wire if wire_remains else None
        )

    def select(self, ids: Iterable[int], wire: Wire | None = None) -> None:
        before = self.selected, self.selected_wire
        self.selected, self.selected_wire = frozenset(ids), wire
        for node_id, item in self.nodes.items():
            item.choose(node_id in self.selected)
        self._color_wires()
        if (self.selected, wire) != before:
            self.selection_changed.emit()

    def mark(self, wire: Wire | None) -> None:
        """Lights the wire that a dragged node would be spliced into."""
        if wire != self._marked_wire:
            self._marked_wire = wire
            self._color_wires()

    def show_previews(self, previews: GraphPreview | None) -> None:
        """Shows a run's state on the nodes and its gradients on the wires. None clears them."""
        for node_id, item in self.nodes.items():
            item.show_preview(previews.nodes.get(node_id) if previews else None)
        for wire, line in self.wires.items():
            line.show_strength(previews.strengths.get(wire) if previews else None)

    def with_docked(self, ids: Iterable[int]) -> set[int]:
        """These nodes, and the activations that sit against them."""
        ids = set(ids)
        return ids | {i for i, layer in self.docks.items() if layer in ids}

    def show_trace(self, page: TracePage | None) -> None:
        """Lights the page's node, and writes its numbers on the wires."""
        for node_id, item in self.nodes.items():
            item.light(page is not None and node_id == page.node)
        for wire in self.wires:
            self._untag(wire)
            sloped = abs(self.graph[wire.source].y - self.graph[wire.target].y) > BODY.bottom()
            for numbers in (page.values, page.gradients) if page else ():
                if page and wire in numbers:
                    tag = TagItem(
                        numbers[wire][:8].tolist(),
                        gradient=numbers is page.gradients,
                        sloped=sloped,
                    )
                    tag.setPos(self.wires[wire].middle)
                    self.tags.setdefault(wire, []).append(tag)
                    self.addItem(tag)

    def preview(self, positions: Mapping[int, QPointF]) -> None:
        """Moves items during a drag, ahead of the graph."""
        for node_id, position in positions.items():
            self.nodes[node_id].setPos(position)
        for wire in self.wires:
            if wire.source in positions or wire.target in positions:
                self._route(wire)

    def body_of(self, node_id: int) -> QRectF:
        return self.nodes[node_id].look.body.translated(
            self.graph[node_id].x, self.graph[node_id].y
        )

    def bounds(self) -> QRectF:
        whole = QRectF()
        for node_id in self.nodes:
            whole = whole.united(self.body_of(node_id))
        return whole

    def node_at(self, point: QPointF, margin: float = 0) -> int | None:
        """The node at a point, or the nearest one where several overlap."""
        x, y = point.x(), point.y()
        near = {
            node.id: abs(node.x - x) - self.nodes[node.id].look.body.right() + abs(node.y - y)
            for node in self.graph.nodes
            if abs(node.x - x) <= self.nodes[node.id].look.body.right() + margin
            and abs(node.y - y) <= BODY.bottom() + margin
        }
        return min(reversed(near), key=near.__getitem__, default=None)

    def wire_at(self, point: QPointF, reach: float) -> Wire | None:
        """The nearest wire within `reach` of a point, if any."""
        for radius in (reach / 4, reach / 2, reach):
            area = QRectF(point.x() - radius, point.y() - radius, 2 * radius, 2 * radius)
            for wire, item in self.wires.items():
                if item.isVisible() and item.touches(area):
                    return wire
        return None

    def _route(self, wire: Wire) -> None:
        source, target = self.nodes[wire.source], self.nodes[wire.target]
        self.wires[wire].run(source.outlet, target.pos() + INLET)
        for tag in self.tags.get(wire, ()):
            tag.setPos(self.wires[wire].middle)

    def _untag(self, wire: Wire) -> None:
        for tag in self.tags.pop(wire, ()):
            self.removeItem(tag)

    def _color_wires(self) -> None:
        for wire, item in self.wires.items():
            item.paint_in("accent" if wire in (self.selected_wire, self._marked_wire) else "muted")
