"""Items that mirror one level of a graph, and which of them are selected."""

from collections.abc import Iterable, Mapping
from itertools import pairwise

from PySide6.QtCore import (
    QEasingCurve,
    QLineF,
    QObject,
    QPointF,
    QRectF,
    Qt,
    QVariantAnimation,
    Signal,
)
from PySide6.QtGui import QPainterPath, QPen
from PySide6.QtWidgets import QGraphicsScene

from talweg.analysis.neurons.previews import GraphPreview
from talweg.analysis.trace import TracePage
from talweg.network import Graph, Problem, Report, Wire
from talweg.network.axes import spelled
from talweg.network.groups.level import Level
from talweg.network.layout.geometry import CARD, Box, Sheet
from talweg.network.layout.routing import Route, plain_route, routes
from talweg_app.editor.items.looks import looks_of, rect_of
from talweg_app.editor.items.node_item import NodeItem
from talweg_app.editor.items.tag_item import TagItem
from talweg_app.editor.items.wire_item import SWITCH, WireItem
from talweg_app.theme import colors, faded
from talweg_app.widgets.basics import tooltip

_EXTENT = 1e6
_GLIDE_MS = 160
_MOST_REROUTED = 6  # wires, in each frame of a drag
_SWITCH_TIP = tooltip("Click the dot to mute this wire, or to unmute it.")


class GraphScene(QGraphicsScene):
    selection_changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(-_EXTENT, -_EXTENT, 2 * _EXTENT, 2 * _EXTENT, parent)
        self.setItemIndexMethod(QGraphicsScene.ItemIndexMethod.NoIndex)
        self.level = Level(Graph())
        self.sheet = Sheet(self.graph)
        self.nodes: dict[int, NodeItem] = {}
        self.wires: dict[Wire, WireItem] = {}
        self.tags: dict[Wire, list[TagItem]] = {}
        self.selected: frozenset[int] = frozenset()
        self.selected_wire: Wire | None = None
        self.shows_names_only = False
        self.ties = self.addPath(QPainterPath())  # dashes between nodes that share weights
        self.ties.setZValue(-2)
        self._marked_wire: Wire | None = None
        self._members: dict[int, list[int]] = {}
        self._running: dict[Wire, list[Wire]] = {}
        self._routes: dict[Wire, Route] = {}
        self._routed: object = None  # what those were found for
        self._previews: GraphPreview | None = None
        self._page: TracePage | None = None
        self._starts: dict[int, QPointF] = {}  # of the cards that glide
        self._glide = QVariantAnimation(self, startValue=0.0, endValue=1.0, duration=_GLIDE_MS)
        self._glide.setEasingCurve(QEasingCurve.Type.OutCubic)
        self._glide.valueChanged.connect(self._show_glide)
        self._glide.finished.connect(self.settle)

    @property
    def graph(self) -> Graph:
        return self.level.graph

    @property
    def only_selected(self) -> int | None:
        return min(self.selected) if len(self.selected) == 1 else None

    def mirror(self, level: Level, report: Report, findings: Iterable[Problem] = ()) -> None:
        """Shows a level. Cards that were on view already glide to their new places."""
        if level.path != self.level.path:
            self._drop(set(self.nodes), set(self.wires))
        graph, self.level = level.graph, level
        self.sheet, self._members = Sheet(graph, level.group), level.members()
        wires = graph.wires_in(level.group)
        self._running = {wire: level.running_wires(wire) for wire in wires}
        self._drop(self.nodes.keys() - self.sheet.boxes.keys(), self.wires.keys() - set(wires))
        for card, look in looks_of(level, self.sheet, self._members, report, findings).items():
            if card not in self.nodes:
                self.nodes[card] = NodeItem(look)
                self.nodes[card].setPos(graph[card].x, graph[card].y)
                self.nodes[card].show_name_only(self.shows_names_only)
                self.addItem(self.nodes[card])
            elif self.nodes[card].look != look:
                self.nodes[card].show_look(look)
        self._mirror_wires(wires, report)
        self.show_previews(self._previews)
        self.glide_home()
        wire_remains = self.selected_wire in self.wires
        self.select(self.selected & self.nodes.keys(), self.selected_wire if wire_remains else None)

    def _drop(self, cards: Iterable[int], wires: Iterable[Wire]) -> None:
        for card in cards:
            self.removeItem(self.nodes.pop(card))
        for wire in wires:
            self.removeItem(self.wires.pop(wire))
            self._untag(wire)

    def _mirror_wires(self, wires: list[Wire], report: Report) -> None:
        graph, sheet = self.graph, self.sheet
        switched = graph.skips | graph.gates | set(filter(graph.is_muted, wires))
        labeled = {w.source: w for w in reversed(sheet.wires) if w not in switched}  # one for each
        shapes = {w: report.shapes.get(self.level.origin(i) or -1, ()) for i, w in labeled.items()}
        captions = {wire: spelled(shape) for wire, shape in shapes.items()}
        asked = list(sheet.boxes.values()), {w: sheet.ends(w) for w in sheet.wires}, captions
        back = [wire for wire in wires if graph[wire.target].op.is_delay]
        if asked != self._routed:
            self._routed, self._routes = asked, routes(*asked, self._routes, back)
        for wire in wires:
            if wire not in self.wires:
                self.wires[wire] = WireItem()
                self.addItem(self.wires[wire])
            item, is_muted = self.wires[wire], graph.is_muted(wire)
            item.show_state(captions.get(wire, ""), is_muted=is_muted, has_switch=wire in switched)
            item.setToolTip(_SWITCH_TIP if wire in switched else "")

    def glide_home(self) -> None:
        """Starts any cards that are out of place toward where the graph has them."""
        places = {card: item.pos() for card, item in self.nodes.items()}
        self._glide.stop()
        self._starts = {i: at for i, at in places.items() if at != self._home(i)}
        if self._starts and any(view.isVisible() for view in self.views()):
            self._glide.start()
            self._show_glide(0)
        else:
            self.settle()

    def settle(self) -> None:
        """Puts every item where the graph has it, at once."""
        self._glide.stop()
        self._starts = {}
        for card, item in self.nodes.items():
            item.setPos(self._home(card))
        for wire, line in self.wires.items():
            line.run(self._routes.get(wire) or plain_route(*self.sheet.ends(wire)))
            line.setVisible(wire in self._routes)  # not between a layer and its docked activation
        self._draw_ties()
        self.show_trace(self._page)

    def repaint(self) -> None:
        for item in self.items():
            item.update()
        self.update()

    def _home(self, card: int) -> QPointF:
        return QPointF(self.graph[card].x, self.graph[card].y)

    def _show_glide(self, share: float) -> None:
        on_the_way = {i: at + (self._home(i) - at) * share for i, at in self._starts.items()}
        self.preview(on_the_way, reroutes=False)
        for wire, line in self.wires.items():  # a detour comes back once its way is clear
            line.setVisible(wire in self._routes and not self._routes[wire].is_detour)
            if line.route is None:
                line.run(plain_route(*self.sheet.ends(wire)))

    def preview(self, positions: Mapping[int, QPointF], *, reroutes: bool = True) -> None:
        """Moves items ahead of the graph, as during a drag."""
        graph, sheet = (
            self.graph,
            self.sheet.with_positions({i: (p.x(), p.y()) for i, p in positions.items()}),
        )
        for card, position in positions.items():
            self.nodes[card].setPos(position)
        stretched = {}
        for wire in {w for i in positions for w in (*graph.wires_into(i), *graph.wires_from(i))}:
            start, end = graph.source_card(wire.source), graph.target_card(wire.target)
            if reroutes and start in positions and end in positions:
                self.wires[wire].setPos(positions[start] - self._home(start))
            elif wire in self.wires:
                stretched[wire] = sheet.ends(wire)
        if reroutes and len(stretched) <= _MOST_REROUTED:
            found = routes(sheet.boxes.values(), stretched)
        else:
            found = {wire: plain_route(*ends) for wire, ends in stretched.items()}
        for wire, route in found.items():
            self.wires[wire].run(route)
            for tag in self.tags.get(wire, ()):
                tag.setPos(self.wires[wire].middle)
        if not graph.tie_letters.keys().isdisjoint(positions):
            self._draw_ties()

    def _draw_ties(self) -> None:
        path, tied = QPainterPath(), [i for i in self.graph.tie_letters if i in self.nodes]
        for a, b in pairwise(
            sorted(tied, key=lambda i: (self.graph[i].tie or 0, self.graph.depths[i]))
        ):
            if self.graph[a].tie == self.graph[b].tie:
                start, end = (self.nodes[i].pos() + QPointF(-20, CARD.top - 10) for i in (a, b))
                path.moveTo(start)
                path.cubicTo(start + QPointF(0, -24), end + QPointF(0, -24), end)
        self.ties.setPen(QPen(faded(colors().joins, 0.8), 1.4, Qt.PenStyle.DashLine))
        self.ties.setPath(path)

    def select(self, ids: Iterable[int], wire: Wire | None = None) -> None:
        before = self.selected, self.selected_wire
        ids, wire = ((), None) if self.level.is_picture else (ids, wire)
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

    def show_names_only(self, is_far: bool) -> None:
        if is_far != self.shows_names_only:
            self.shows_names_only = is_far
            for item in self.nodes.values():
                item.show_name_only(is_far)

    def show_previews(self, previews: GraphPreview | None) -> None:
        """Shows a run's state on the nodes and its gradients on the wires. None clears them."""
        self._previews, strengths = previews, previews.strengths if previews else {}
        own_row = self._page.maps if self._page else {}  # a traced row replaces the first
        shown = GraphPreview(previews.nodes if previews else {}, strengths).with_maps(own_row)
        for card, item in self.nodes.items():
            item.show_preview(shown.of_card(self._members[card]))
        for wire, line in self.wires.items():
            own = (strengths[each] for each in self._running[wire] if each in strengths)
            line.show_strength(max(own, default=None))

    def troubled_member(self, card: int) -> int | None:
        """The running node in a closed group that its badge or its preview speaks of."""
        if problems := self.nodes[card].look.problems:
            return problems[0].node
        shown, own = self.nodes[card].state.preview, self._previews.nodes if self._previews else {}
        return next((i for i in own if own[i] is shown), None) if shown and shown.trouble else None

    def with_docked(self, ids: Iterable[int]) -> set[int]:
        """These nodes, and the activations that sit against them."""
        ids = set(ids)
        return ids | {i for i, layer in self.sheet.docks.items() if layer in ids}

    def show_trace(self, page: TracePage | None) -> None:
        """Lights the page's node, and writes its numbers on the wires."""
        before, self._page = self._page, page
        lit = self.level.card_of(page.node) if page else None
        if any(each and each.maps for each in (before, page)):
            self.show_previews(self._previews)
        for card, item in self.nodes.items():
            item.light(card == lit)
        labels = [rect_of(route.label) for route in self._routes.values() if route.label]
        for wire, line in self.wires.items():
            self._untag(wire)
            for numbers, is_gradient in page.along(self._running[wire]) if page else ():
                start, end = self.sheet.ends(wire)
                sloped = abs(start[1] - end[1]) > CARD.bottom or line.has_switch
                tag = TagItem(
                    numbers,
                    gradient=is_gradient,
                    sloped=sloped,
                    raised=line.has_switch,
                )
                tag.setPos(line.middle)
                tag.keep_clear_of(labels)
                self.tags.setdefault(wire, []).append(tag)
                self.addItem(tag)

    def body_of(self, card: int) -> QRectF:
        return rect_of(self.sheet.boxes[card])

    def bounds(self) -> QRectF:
        """The area of all the cards, with the wires and their labels."""
        wires = (box for r in self._routes.values() for box in (*r.pieces, r.label) if box)
        return rect_of(Box.around([*self.sheet.boxes.values(), *wires]))

    def node_at(self, point: QPointF, margin: float = 0) -> int | None:
        """The card at a point, or the nearest one where several are within `margin`."""
        x, y = point.x(), point.y()
        near = {
            card: max(left - x, x - right) + abs(y - (top + bottom) / 2)
            for card, (left, top, right, bottom) in self.sheet.boxes.items()
            if left - margin <= x <= right + margin and top - margin <= y <= bottom + margin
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

    def switch_at(self, point: QPointF) -> Wire | None:
        """The wire whose mute button is at a point, if any."""
        switches = ((wire, item.switch) for wire, item in self.wires.items() if item.has_switch)
        return next((w for w, at in switches if QLineF(at, point).length() <= SWITCH + 2), None)

    def _untag(self, wire: Wire) -> None:
        for tag in self.tags.pop(wire, ()):
            self.removeItem(tag)

    def _color_wires(self) -> None:
        for wire, item in self.wires.items():
            usual = "sequences" if self.graph[wire.target].op.is_delay else "muted"
            item.paint_in("accent" if wire in (self.selected_wire, self._marked_wire) else usual)
