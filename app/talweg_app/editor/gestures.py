"""One class for each thing that a drag can mean. Points are in the scene's coordinates."""

from collections.abc import Container
from dataclasses import replace
from typing import Protocol

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QPen

from talweg.network import Wire
from talweg.network.graph import Piece
from talweg.network.kinds import Kind
from talweg.network.layout.geometry import DOCK, DOCKED_CARD
from talweg.network.layout.routing import plain_route
from talweg.network.node import Node
from talweg_app.editor.edits import Edits
from talweg_app.editor.items.looks import look_alone
from talweg_app.editor.items.node_item import NodeItem
from talweg_app.editor.items.wire_item import WireItem
from talweg_app.editor.scene import GraphScene
from talweg_app.theme import colors, faded

_SPLICE_REACH = 30
_PORT_REACH = 14
_DOCK_REACH = 14
_TOUCHING = 26  # from the docked place, where the edges of two whole nodes nearly meet


class GestureHost(Protocol):
    """What a gesture needs of the canvas."""

    graph_scene: GraphScene
    edits: Edits

    def explain(self, node_id: int | None, reason: str = "") -> None: ...
    def pan_by(self, offset: QPointF) -> None: ...
    def offer_node(self, point: QPointF, port: tuple[int, bool] | None = None) -> None: ...


class Gesture:
    """One drag on the canvas.

    It changes only items until `finish`, which makes at most one edit.
    """

    def __init__(self, stage: GestureHost, start: QPointF) -> None:
        self.stage, self.scene, self.start = stage, stage.graph_scene, start

    def move(self, point: QPointF) -> None:
        raise NotImplementedError

    def clean_up(self) -> None:
        """Removes whatever it has drawn. It comes before `finish`."""

    def finish(self, point: QPointF) -> None:
        """Makes the edit.

        It is not called if the gesture is canceled, or the pointer never moved.
        """


class Pan(Gesture):
    def move(self, point: QPointF) -> None:
        self.stage.pan_by(self.start - point)


class BoxSelect(Gesture):
    def __init__(self, stage: GestureHost, start: QPointF) -> None:
        super().__init__(stage, start)
        self._already = self.scene.selected
        pen = QPen(QColor(colors().accent), 0)
        self._box = self.scene.addRect(QRectF(start, start), pen, faded(colors().accent, 0.12))
        self._box.setZValue(5)

    def move(self, point: QPointF) -> None:
        area = QRectF(self.start, point).normalized()
        self._box.setRect(area)
        inside = {i for i in self.scene.nodes if area.intersects(self.scene.body_of(i))}
        self.scene.select(self._already | inside)

    def clean_up(self) -> None:
        self.scene.removeItem(self._box)


class MoveNodes(Gesture):
    def __init__(self, stage: GestureHost, start: QPointF) -> None:
        super().__init__(stage, start)
        self._homes = {
            i: self.scene.nodes[i].pos() for i in self.scene.with_docked(self.scene.selected)
        }
        self._only = only = self.scene.only_selected
        self._layer: int | None = None
        self._splices = only is not None and self.scene.graph.can_splice(only)
        self._wire: Wire | None = None

    def move(self, point: QPointF) -> None:
        places = self._places(point)
        if (only := self._only) is not None:
            self._layer = _layer_to_dock_at(
                self.scene, places[only], self.scene.graph[only].op, only
            )
            places |= {} if self._layer is None else {only: _dock_of(self.scene, self._layer)}
        self.scene.preview(places)
        if self._splices:
            self._wire = _wire_to_splice(self.scene, places[min(places)], self._homes)
            self.scene.mark(self._wire)

    def clean_up(self) -> None:
        self.scene.mark(None)

    def finish(self, point: QPointF) -> None:
        if self._only is not None and self._layer is not None:
            self.stage.edits.dock(self._only, self._layer)
            return
        places = {i: (round(p.x()), round(p.y())) for i, p in self._places(point).items()}
        self.stage.edits.move(places, self._wire)

    def _places(self, point: QPointF) -> dict[int, QPointF]:
        return {i: home + point - self.start for i, home in self._homes.items()}


class PlaceNew(Gesture):
    """A node on its way in from the palette."""

    def __init__(self, stage: GestureHost, start: QPointF, piece: Piece) -> None:
        super().__init__(stage, start)
        self._piece, self._look = piece, look_alone(piece)
        self._op = self._look.op
        self._wire: Wire | None = None
        self._ghost = NodeItem(self._look)
        self._ghost.setOpacity(0.8)
        self._ghost.setZValue(5)
        self.scene.addItem(self._ghost)

    def move(self, point: QPointF) -> None:
        layer = _layer_to_dock_at(self.scene, point, self._op)
        docked = replace(self._look, is_docked=True, extent=DOCKED_CARD)
        self._ghost.show_look(self._look if layer is None else docked)
        self._ghost.setPos(point if layer is None else _dock_of(self.scene, layer))
        if all(self._look.ports):
            self._wire = None if self._swapped(point) else _wire_to_splice(self.scene, point)
            self.scene.mark(self._wire)

    def clean_up(self) -> None:
        self.scene.removeItem(self._ghost)
        self.scene.mark(None)

    def finish(self, point: QPointF) -> None:
        if old := self._swapped(point):
            self.stage.edits.swap(old.id, self._op)
        elif (layer := _layer_to_dock_at(self.scene, point, self._op)) is not None:
            self.stage.edits.dock(self._op, layer)
        else:
            self.stage.edits.add(self._piece, (round(point.x()), round(point.y())), self._wire)

    def _swapped(self, point: QPointF) -> Node | None:
        """The activation at this point that the dragged activation would replace, if any."""
        node_id = self.scene.node_at(point, -_SPLICE_REACH / 3)
        node = None if node_id is None else self.scene.graph[node_id]
        alike = node and node.op.is_activation and self._op.is_activation
        return node if alike else None


class DrawWire(Gesture):
    """Draws a wire from either kind of port.

    Pulling at the only wire of a plain inlet picks that wire up.
    """

    def __init__(
        self, stage: GestureHost, start: QPointF, node_id: int, *, from_outlet: bool
    ) -> None:
        super().__init__(stage, start)
        node = self.scene.graph[node_id]
        self._lifted: Wire | None = None
        if not from_outlet and node.op.max_inputs == 1 and node.inputs:
            self._lifted = Wire(node.inputs[0], node_id)
            node_id, from_outlet = node.inputs[0], True
        self._anchor, self._from_outlet = node_id, from_outlet
        self._item = WireItem()
        self._item.setZValue(5)
        self.scene.addItem(self._item)

    def move(self, point: QPointF) -> None:
        if self._lifted:
            self.scene.wires[self._lifted].hide()
        other, wire = self._proposal(point)
        reason = self.scene.graph.refusal(*wire) if wire and wire != self._lifted else ""
        if wire and not reason:
            point = _port_of(self.scene, wire[self._from_outlet], outlet=not self._from_outlet)
        fixed = _port_of(self.scene, self._anchor, outlet=self._from_outlet)
        start, end = (fixed, point) if self._from_outlet else (point, fixed)
        self._item.run(plain_route((start.x(), start.y()), (end.x(), end.y())))
        self._item.paint_in("error" if reason else "accent")
        self.stage.explain(other if reason else None, reason)

    def clean_up(self) -> None:
        self.scene.removeItem(self._item)
        self.stage.explain(None)
        if self._lifted:
            self.scene.wires[self._lifted].show()

    def finish(self, point: QPointF) -> None:
        other, wire = self._proposal(point)
        if wire and wire != self._lifted:
            self.stage.edits.connect(*wire, instead_of=self._lifted)
        elif self._lifted and not wire:
            self.stage.edits.disconnect(self._lifted)
        elif other is None and not is_near(point, self.start):
            self.stage.offer_node(point, (self._anchor, self._from_outlet))

    def _proposal(self, point: QPointF) -> tuple[int | None, Wire | None]:
        """The card at a point, and the wire to its nearest port of the sort that is wanted."""
        scene, graph = self.scene, self.scene.graph
        card = scene.node_at(point, _PORT_REACH)
        own = (graph.source_card if self._from_outlet else graph.target_card)(self._anchor)
        if card is None or (card == own and is_near(point, self.start)):
            return None, None
        ports = (graph.inlets if self._from_outlet else graph.outlets)(card)
        heights = {i: _port_of(scene, i, outlet=not self._from_outlet).y() for i in ports}
        other = min(heights, key=lambda i: abs(heights[i] - point.y()), default=card)
        return card, Wire(self._anchor, other) if self._from_outlet else Wire(other, self._anchor)


def _port_of(scene: GraphScene, port: int, *, outlet: bool) -> QPointF:
    return QPointF(*(scene.sheet.outlet if outlet else scene.sheet.inlet)(port))


def _dock_of(scene: GraphScene, layer: int) -> QPointF:
    return scene.nodes[layer].pos() + QPointF(DOCK, 0)


def _layer_to_dock_at(
    scene: GraphScene, point: QPointF, op: Kind, moving: int | None = None
) -> int | None:
    """The layer at whose right edge an activation is held, if it can be that layer's own."""
    graph = scene.graph
    for node in map(graph.__getitem__, scene.nodes if op.is_activation else ()):
        fed, offset = graph.consumers[node.id], point - _dock_of(scene, node.id)
        is_free = len(fed) <= 1 and node.id not in scene.sheet.docks.values()
        is_own = fed == [moving] or (is_free and (moving is None or graph.can_splice(moving)))
        # A new one is held by its middle, and the middle of a wire means a splice.
        reach = (-DOCK / 2 - _DOCK_REACH, -DOCK / 4) if moving is None else (-DOCK / 2, _TOUCHING)
        if (
            node.op.is_layer
            and is_own
            and reach[0] < offset.x() < reach[1]
            and abs(offset.y()) < 30
        ):
            return node.id
    return None


def _wire_to_splice(scene: GraphScene, point: QPointF, moving: Container[int] = ()) -> Wire | None:
    """The wire that a node dropped here would be spliced into.

    Over another node it looks further for a wire, or the new node would hide the old.
    """
    covered = scene.node_at(point)
    covers = covered is not None and covered not in moving
    return scene.wire_at(point, _SPLICE_REACH) or (
        scene.wire_at(point, 2 * _SPLICE_REACH) if covers else None
    )


def is_near(point: QPointF, other: QPointF) -> bool:
    return (point - other).manhattanLength() <= _PORT_REACH


def port_at(scene: GraphScene, point: QPointF) -> tuple[int, bool] | None:
    """The node whose port is here, and whether that port is its outlet."""
    if (card := scene.node_at(point, _PORT_REACH)) is None:
        return None
    look, graph = scene.nodes[card].look, scene.graph
    ports = [(i, True) for i in graph.outlets(card) if not look.has_docked]
    ports += [(i, False) for i in graph.inlets(card) if not look.is_docked]
    distances = {p: (point - _port_of(scene, p[0], outlet=p[1])).manhattanLength() for p in ports}
    near = (port for port in ports if distances[port] <= _PORT_REACH)
    return min(near, key=distances.__getitem__, default=None)
