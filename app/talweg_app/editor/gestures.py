"""One class for each thing that a drag can mean. Points are in the scene's coordinates."""

from collections.abc import Container
from typing import Protocol

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QPen

from talweg.network import Wire
from talweg.network.graph import Node
from talweg.network.kinds import Kind
from talweg.network.layout import DOCK
from talweg_app.editor.edits import Edits
from talweg_app.editor.node_item import INLET, Look, NodeItem
from talweg_app.editor.scene import GraphScene
from talweg_app.editor.wire_item import WireItem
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
        """Puts the items back as the graph has them. It comes before `finish`."""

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
        self.scene.preview(self._homes)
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

    def __init__(self, stage: GestureHost, start: QPointF, op: Kind) -> None:
        super().__init__(stage, start)
        self._op = op
        self._wire: Wire | None = None
        self._ghost = NodeItem(Look(op, op.title))
        self._ghost.setOpacity(0.8)
        self._ghost.setZValue(5)
        self.scene.addItem(self._ghost)

    def move(self, point: QPointF) -> None:
        layer = _layer_to_dock_at(self.scene, point, self._op)
        self._ghost.show_look(Look(self._op, self._op.title, is_docked=layer is not None))
        self._ghost.setPos(point if layer is None else _dock_of(self.scene, layer))
        if self._op.has_both_ports:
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
            self.stage.edits.add(self._op, (round(point.x()), round(point.y())), self._wire)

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
        if other is not None and not reason:
            point = _port_of(self.scene, other, outlet=not self._from_outlet)
        fixed = _port_of(self.scene, self._anchor, outlet=self._from_outlet)
        self._item.run(*((fixed, point) if self._from_outlet else (point, fixed)))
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
        other = self.scene.node_at(point, _PORT_REACH)
        if other is None or (other == self._anchor and is_near(point, self.start)):
            return None, None
        return other, Wire(self._anchor, other) if self._from_outlet else Wire(other, self._anchor)


def _port_of(scene: GraphScene, node_id: int, *, outlet: bool) -> QPointF:
    return scene.nodes[node_id].outlet if outlet else scene.nodes[node_id].pos() + INLET


def _dock_of(scene: GraphScene, layer: int) -> QPointF:
    return scene.nodes[layer].pos() + QPointF(DOCK, 0)


def _layer_to_dock_at(
    scene: GraphScene, point: QPointF, op: Kind, moving: int | None = None
) -> int | None:
    """The layer at whose right edge an activation is held, if it can be that layer's own."""
    graph = scene.graph
    for node in graph.nodes if op.is_activation else ():
        fed, offset = graph.consumers[node.id], point - _dock_of(scene, node.id)
        is_free = len(fed) <= 1 and node.id not in scene.docks.values()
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
    node_id = scene.node_at(point, _PORT_REACH)
    if node_id is None:
        return None
    item, op = scene.nodes[node_id], scene.graph[node_id].op
    if op.has_output and not item.look.has_docked and is_near(point, item.outlet):
        return node_id, True
    has_inlet = op.max_inputs != 0 and not item.look.is_docked
    return (node_id, False) if has_inlet and is_near(point, item.pos() + INLET) else None
