"""One class for each thing that a drag can mean. Points are in the scene's coordinates."""

from collections.abc import Container
from typing import Protocol

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QPen

from talweg.network import Wire
from talweg.network.graph import Node
from talweg.network.kinds import Activation, Kind
from talweg_app.editor.edits import Edits
from talweg_app.editor.node_item import INLET, OUTLET, Look, NodeItem
from talweg_app.editor.scene import GraphScene
from talweg_app.editor.wire_item import WireItem
from talweg_app.theme import colors, faded

_SPLICE_REACH = 30
_PORT_REACH = 14


class Stage(Protocol):
    """What a gesture needs of the canvas."""

    graph_scene: GraphScene
    edits: Edits

    def explain(self, node_id: int | None, reason: str = "") -> None: ...
    def pan_by(self, offset: QPointF) -> None: ...


class Gesture:
    """Changes only items until `finish`, which makes at most one edit."""

    def __init__(self, stage: Stage, start: QPointF) -> None:
        self.stage, self.scene, self.start = stage, stage.graph_scene, start

    def move(self, point: QPointF) -> None:
        raise NotImplementedError

    def clean_up(self) -> None:
        """Puts the items back as the graph has them. It comes before `finish`."""

    def finish(self, point: QPointF) -> None:
        """Not called if the gesture is canceled, or if the pointer never moved."""


class Pan(Gesture):
    def move(self, point: QPointF) -> None:
        self.stage.pan_by(self.start - point)


class BoxSelect(Gesture):
    def __init__(self, stage: Stage, start: QPointF) -> None:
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
    def __init__(self, stage: Stage, start: QPointF) -> None:
        super().__init__(stage, start)
        self._homes = {i: self.scene.nodes[i].pos() for i in self.scene.selected}
        only = self.scene.only_selected
        self._splices = only is not None and self.scene.graph.can_splice(only)
        self._wire: Wire | None = None

    def move(self, point: QPointF) -> None:
        places = self._places(point)
        self.scene.preview(places)
        if self._splices:
            self._wire = _wire_to_splice(self.scene, places[min(places)], self._homes)
            self.scene.mark(self._wire)

    def clean_up(self) -> None:
        self.scene.preview(self._homes)
        self.scene.mark(None)

    def finish(self, point: QPointF) -> None:
        places = {i: (round(p.x()), round(p.y())) for i, p in self._places(point).items()}
        self.stage.edits.move(places, self._wire)

    def _places(self, point: QPointF) -> dict[int, QPointF]:
        return {i: home + point - self.start for i, home in self._homes.items()}


class PlaceNew(Gesture):
    """A node on its way in from the palette."""

    def __init__(self, stage: Stage, start: QPointF, op: Kind) -> None:
        super().__init__(stage, start)
        self._op = op
        self._wire: Wire | None = None
        self._ghost = NodeItem(Look(op, op.title))
        self._ghost.setOpacity(0.8)
        self._ghost.setZValue(5)
        self.scene.addItem(self._ghost)

    def move(self, point: QPointF) -> None:
        self._ghost.setPos(point)
        if self._op.has_both_ports:
            self._wire = None if self._swapped(point) else _wire_to_splice(self.scene, point)
            self.scene.mark(self._wire)

    def clean_up(self) -> None:
        self.scene.removeItem(self._ghost)
        self.scene.mark(None)

    def finish(self, point: QPointF) -> None:
        if old := self._swapped(point):
            self.stage.edits.swap(old.id, self._op)
        else:
            self.stage.edits.add(self._op, (round(point.x()), round(point.y())), self._wire)

    def _swapped(self, point: QPointF) -> Node | None:
        """An activation dropped on the middle of another takes its place."""
        node_id = self.scene.node_at(point, -_SPLICE_REACH / 3)
        node = None if node_id is None else self.scene.graph[node_id]
        alike = node and isinstance(node.op, Activation) and isinstance(self._op, Activation)
        return node if alike else None


class DrawWire(Gesture):
    """From either kind of port. Pulling at the only wire of a plain inlet picks that wire up."""

    def __init__(self, stage: Stage, start: QPointF, node_id: int, *, from_outlet: bool) -> None:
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
        near, far = (OUTLET, INLET) if self._from_outlet else (INLET, OUTLET)
        if other is not None and not reason:
            point = self.scene.nodes[other].pos() + far
        fixed = self.scene.nodes[self._anchor].pos() + near
        self._item.run(*((fixed, point) if self._from_outlet else (point, fixed)))
        self._item.paint_in("error" if reason else "accent")
        self.stage.explain(other if reason else None, reason)

    def clean_up(self) -> None:
        self.scene.removeItem(self._item)
        self.stage.explain(None)
        if self._lifted:
            self.scene.wires[self._lifted].show()

    def finish(self, point: QPointF) -> None:
        _, wire = self._proposal(point)
        if wire and wire != self._lifted:
            self.stage.edits.connect(*wire, instead_of=self._lifted)
        elif self._lifted and not wire:
            self.stage.edits.disconnect(self._lifted)

    def _proposal(self, point: QPointF) -> tuple[int | None, Wire | None]:
        other = self.scene.node_at(point, _PORT_REACH)
        if other is None or (other == self._anchor and is_near(point, self.start)):
            return None, None
        return other, Wire(self._anchor, other) if self._from_outlet else Wire(other, self._anchor)


def _wire_to_splice(scene: GraphScene, point: QPointF, moving: Container[int] = ()) -> Wire | None:
    """Over a node it is that node's nearest wire, or the new one would hide the old."""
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
    op, local = scene.graph[node_id].op, point - scene.nodes[node_id].pos()
    if op.has_output and is_near(local, OUTLET):
        return node_id, True
    return (node_id, False) if op.max_inputs != 0 and is_near(local, INLET) else None
