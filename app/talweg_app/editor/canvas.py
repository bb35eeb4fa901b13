"""The canvas: turns the mouse and the keyboard into gestures and edits."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QPoint, QPointF, QRect, Qt, Signal
from PySide6.QtGui import QFocusEvent, QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QApplication

from talweg.analysis.trace import TracePage
from talweg.network import Graph, Problem, Report
from talweg.network.expansion import repeats_of
from talweg.network.graph import Piece
from talweg.network.groups.level import Level
from talweg.network.groups.opening import opened_pretrained
from talweg.network.kinds.pretrained import Pretrained
from talweg.network.layout.arranging import Size
from talweg.network.layout.placing import neighbor
from talweg.network.layout.tidying import USUAL_ROOM
from talweg.pretrained import PretrainedEncoding
from talweg_app.document import Document
from talweg_app.editor import gestures
from talweg_app.editor.breadcrumbs import Breadcrumbs
from talweg_app.editor.callout import Callout
from talweg_app.editor.edits import CANNOT_EDIT, Edits
from talweg_app.editor.inline_field import InlineField
from talweg_app.editor.search import Search
from talweg_app.editor.shelf import Shelf
from talweg_app.editor.unrolled import UnrolledView
from talweg_app.editor.viewport import Viewport
from talweg_app.theme import theme

_ARROWS = {
    Qt.Key.Key_Left: (-1, 0),
    Qt.Key.Key_Right: (1, 0),
    Qt.Key.Key_Up: (0, -1),
    Qt.Key.Key_Down: (0, 1),
}
_ADDING = Qt.KeyboardModifier.ShiftModifier | Qt.KeyboardModifier.ControlModifier
_CONTROL = Qt.KeyboardModifier.ControlModifier


class _OpenedPretrained(NamedTuple):
    card: int
    op: Pretrained
    report: Report  # on the nodes inside it


class Canvas(Viewport):
    node_opened = Signal()  # the user wants the selected node's settings
    wanted = Signal()  # the canvas is about to be used, and must be in sight
    level_changed = Signal()  # a group was opened or closed, or another repeat is shown
    findings_changed = Signal()
    menu_wanted = Signal(QPoint)  # for the selection

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.edits, self.shelf = Edits(document, self.graph_scene, self._room_to_fill), Shelf(self)
        self.unrolled = UnrolledView(self)
        self.search = Search(self, self.graph_scene, self.edits, self.shelf)
        self.callout, self.field, self.path = Callout(self), InlineField(self), Breadcrumbs(self)
        self.field.refused.connect(document.refused)
        self.unrolled.refused.connect(document.refused)
        self.path.unrolled.changed.connect(self._mirror)
        self.path.left_to.connect(self._leave_to)
        self.path.paged.connect(self.page_by)
        self._gesture: gestures.Gesture | None = None
        self._pressed_at = QPoint()
        self._dragging = self._is_stale = self._space_held = self._ends_double_click = False
        self._before_click: frozenset[int] = frozenset()
        self._hovered: int | None = None
        self._opened: _OpenedPretrained | None = None
        self._explanation: Problem | None = None
        self._findings: tuple[Problem, ...] = ()
        self.setAccessibleName("Network canvas")
        self.setAcceptDrops(False)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        self.viewport().setMouseTracking(True)
        document.design_changed.connect(self._mirror)
        document.replaced.connect(self._forget)
        self.graph_scene.selection_changed.connect(self._selection_changed)
        self.moved.connect(self._place_callout)
        theme().changed.connect(self._repaint)
        self._mirror()

    def show_findings(self, findings: tuple[Problem, ...]) -> None:
        """Marks nodes with what training found, beside what the check found."""
        if findings != self._findings:
            self._findings = findings
            self._mirror()
            self.findings_changed.emit()

    def show_trace(self, page: TracePage | None, *, follows: bool = False) -> None:
        """Shows a trace's numbers. If it `follows`, it opens and closes groups to show its node."""
        self.graph_scene.show_trace(page)
        if page and page.node is not None and self._gesture is None:
            if follows:
                self._show_level(Level.around(self._document.graph, page.node))
            if (card := self.graph_scene.level.card_of(page.node)) is not None:
                self.keep_in_sight(self.graph_scene.body_of(card))

    def reveal(self, running: int) -> None:
        """Selects a running node, opening the groups around it at the right repeat."""
        self._show_level(level := Level.around(self._document.graph, running))
        if (card := level.card_of(running)) is not None:
            self.graph_scene.select([card])

    def open_group(self, group: int | None = None) -> None:
        """Opens a group, by default the selected one, at the repeat that has trouble if any has."""
        scene = self.graph_scene
        group = scene.only_selected if group is None else group
        if group is None or not self.can_open(group):
            self._document.refused.emit("Select a group to open.")
            return
        if group not in scene.graph.groups:
            self._open_pretrained(group)
            return
        troubled, depth = scene.troubled_member(group), len(scene.level.path)
        repeat = 0 if troubled is None else repeats_of(troubled, depth + 1)[depth]
        self._show_level(scene.level.opened(group, repeat))

    def can_open(self, card: int | None) -> bool:
        graph = self.graph_scene.graph
        return card is not None and (card in graph.groups or isinstance(graph[card].op, Pretrained))

    def _open_pretrained(self, card: int) -> None:
        document, op = self._document, self._document.graph[card].op
        data = document.data.dataset or document.snapshot
        codes = [
            c for c in (data.encoder.inputs if data else ()) if isinstance(c, PretrainedEncoding)
        ]
        assert isinstance(op, Pretrained)
        if code := next((c for c in codes if c.column in op.columns or not op.columns), None):
            level, report = opened_pretrained(
                code.model.title, code.backbone, code.steps, code.unfrozen
            )
            self._opened = _OpenedPretrained(card, op, report)
            self._show_level(level)
        else:
            document.refused.emit("Pretrained can be opened once it has read some photos or text.")

    def close_group(self) -> None:
        if path := self.graph_scene.level.path:
            self._leave_to(len(path) - 1)

    def page_by(self, steps: int) -> None:
        """Shows an earlier or a later repeat of the open group."""
        if (level := self.graph_scene.level).path:
            repeat = max(0, level.repeats[-1] + steps)
            self._show_level(replace(level, repeats=(*level.repeats[:-1], repeat)))

    def _leave_to(self, depth: int) -> None:
        level = self.graph_scene.level
        if level.is_picture and self._opened and not depth:
            self.reveal(self._opened.card)
            self.setFocus()
            return
        self._show_level(level.outer(depth))
        self.graph_scene.select(level.path[depth : depth + 1])
        self.setFocus()

    def group_selection(self) -> None:
        """Makes a group, and asks for its name in place."""
        self.take_focus()
        if (group := self.edits.group()) is not None:
            self.field.begin(
                "Name", "Group", self._on_screen(group), partial(self.edits.rename, group)
            )

    def _room_to_fill(self) -> Size:
        return self.room if self.isVisible() else USUAL_ROOM

    def explain(self, node_id: int | None, reason: str = "") -> None:
        self._explanation = None if node_id is None else Problem(node_id, "error", reason)
        self._place_callout()

    def take_focus(self) -> None:
        self.wanted.emit()
        self.setFocus()

    def add(self, piece: Piece) -> None:
        self.take_focus()
        self.edits.add_after_selection(piece, self._middle())

    def offer_node(self, point: QPointF, port: tuple[int, bool] | None = None) -> None:
        if self.graph_scene.level.is_picture:
            self._document.refused.emit(CANNOT_EDIT)
            return
        self.search.begin("", (round(point.x()), round(point.y())), port)

    def type_size(self, node_id: int | None = None, typed: str = "") -> None:
        """Opens a node's main value in place, or else its settings. By default a selected one's."""
        scene = self.graph_scene
        sized = (i for i in sorted(scene.selected) if scene.graph[i].op.size_field)
        node_id = next(sized, None) if node_id is None else node_id
        if node_id is None or not (field := (op := scene.graph[node_id].op).size_field):
            self.node_opened.emit()
            return
        size = (
            self._document.report.units(scene.level.running(node_id)) if field == "units" else None
        )
        accept = partial(self.field.as_number, partial(self.edits.set_size, node_id))
        self.field.begin(
            op.size_title, f"{size or getattr(op, field):g}", self._on_screen(node_id), accept
        )
        if typed:
            self.field.setText(typed)

    def type_repeats(self) -> None:
        if selected := self.graph_scene.selected:
            self.take_focus()
            accept = partial(self.field.as_number, self.edits.repeat)
            self.field.begin("Times in all", "", self._on_screen(max(selected)), accept)
        else:
            self._document.refused.emit("Select the nodes to repeat first.")

    def _on_screen(self, node_id: int) -> QRect:
        return self.mapFromScene(self.graph_scene.body_of(node_id)).boundingRect()

    def carry(self, piece: Piece, screen_point: QPoint) -> None:
        """Moves a new node that is being dragged in from the palette."""
        self.wanted.emit()
        point = self.mapToScene(self.viewport().mapFromGlobal(screen_point))
        if self._gesture is None:
            self.graph_scene.settle()
            self._gesture = gestures.PlaceNew(self, point, piece)
        self._gesture.move(point)

    def drop(self, screen_point: QPoint) -> None:
        place = self.viewport().mapFromGlobal(screen_point)
        self._end_gesture(
            self.mapToScene(place) if self.viewport().rect().contains(place) else None
        )
        self.setFocus()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self._gesture:
            return
        self._pressed_at, self._dragging = event.position().toPoint(), False
        point, scene = self.mapToScene(self._pressed_at), self.graph_scene
        scene.settle()
        adding = bool(event.modifiers() & _ADDING)
        is_for_looking = self._space_held or scene.level.is_picture
        if event.button() != Qt.MouseButton.LeftButton or is_for_looking:
            self._gesture = gestures.Pan(self, point)
        elif wire := scene.switch_at(point):
            self.edits.toggle_mute(wire)
        elif port := gestures.port_at(scene, point):
            self._gesture = gestures.DrawWire(self, point, port[0], from_outlet=port[1])
        elif self._select_at(point, adding=adding):
            self._gesture = gestures.MoveNodes(self, point) if scene.selected else None
        else:
            self._gesture = gestures.BoxSelect(self, point)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        place = event.position().toPoint()
        point = self.mapToScene(place)
        if self._gesture is None:
            on_port = gestures.port_at(self.graph_scene, point)
            shapes, on_switch = Qt.CursorShape, self.graph_scene.switch_at(point)
            usual = shapes.PointingHandCursor if on_switch else shapes.ArrowCursor
            self.viewport().setCursor(shapes.CrossCursor if on_port else usual)
            self._hovered = self.graph_scene.node_at(point)
        else:
            travel = (place - self._pressed_at).manhattanLength()
            self._dragging |= travel >= QApplication.startDragDistance() / 2
            if self._dragging:
                self._gesture.move(point)
        self._place_callout()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        point = self.mapToScene(event.position().toPoint())
        clicked = not (self._dragging or self._ends_double_click)
        self._ends_double_click = False
        self._end_gesture(None if clicked else point)
        if self._is_stale:
            self._mirror()
        if clicked and event.button() == Qt.MouseButton.RightButton:
            if self._select_at(point, adding=False):
                self.menu_wanted.emit(event.globalPosition().toPoint())
            else:
                self.offer_node(point)
        elif clicked and not event.modifiers() & _ADDING:
            node_id = self.graph_scene.node_at(point)
            if node_id is not None:
                self._before_click = self.graph_scene.selected
                self.graph_scene.select([node_id])
                self.graph_scene.selection_changed.emit()  # also if it was selected already

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        point = self.mapToScene(event.position().toPoint())
        is_plain = event.button() == Qt.MouseButton.LeftButton and not event.modifiers() & _ADDING
        if not is_plain or self.graph_scene.switch_at(point):
            self.mousePressEvent(event)
        elif (node_id := self.graph_scene.node_at(point)) is None:
            self.offer_node(point)
        elif self.can_open(node_id):
            self._ends_double_click = True
            self.open_group(node_id)
        elif self.graph_scene.level.is_picture:
            self._document.refused.emit(CANNOT_EDIT)
        else:
            self._ends_double_click = True
            self.graph_scene.select(
                self._before_click if node_id in self._before_click else [node_id]
            )
            self.type_size(node_id)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, scene = Qt.Key(event.key()), self.graph_scene
        if key == Qt.Key.Key_Space:
            self._space_held = True
        elif key == Qt.Key.Key_Escape and self._gesture:
            self._end_gesture(None)
        elif key == Qt.Key.Key_Escape and (scene.selected or scene.selected_wire):
            scene.select(())
        elif key == Qt.Key.Key_Escape:
            self.close_group()
        elif key in _ARROWS:
            self._arrow(*_ARROWS[key], event.modifiers())
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.node_opened.emit()
        elif scene.level.is_picture:
            event.ignore()
        elif event.text().isalpha() and not event.modifiers() & _CONTROL:
            self.search.begin(event.text(), self._middle())
        elif event.text().isdigit() and scene.selected and not event.modifiers() & _CONTROL:
            self.type_size(typed=event.text())
        else:
            event.ignore()

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space and not event.isAutoRepeat():
            self._space_held = False

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self._space_held = False
        super().focusOutEvent(event)

    def _arrow(self, dx: int, dy: int, modifiers: Qt.KeyboardModifier) -> None:
        scene = self.graph_scene
        if modifiers & _CONTROL:
            self.edits.nudge(dx, dy)
        elif (
            found := neighbor(scene.graph, scene.level.group, scene.selected, (dx, dy))
        ) is not None:
            extending = modifiers & Qt.KeyboardModifier.ShiftModifier
            scene.select({found, *scene.selected} if extending else [found])

    def _select_at(self, point: QPointF, *, adding: bool) -> bool:
        """Selects the node or wire at a point, and returns whether there is one."""
        scene, node_id = self.graph_scene, self.graph_scene.node_at(point)
        wire = scene.wire_at(point, 7 / self.zoom) if node_id is None else None
        if node_id is None:
            scene.select(scene.selected if adding and not wire else (), wire)
        elif adding:
            scene.select(scene.selected ^ {node_id})
        elif node_id not in scene.selected:
            scene.select([node_id])
        return node_id is not None or wire is not None

    def _end_gesture(self, point: QPointF | None) -> None:
        gesture, self._gesture = self._gesture, None
        if gesture:
            gesture.clean_up()
            if point is not None:
                gesture.finish(point)
            self.graph_scene.glide_home()
        self._dragging = False
        self._place_callout()

    def _middle(self) -> tuple[float, float]:
        middle = self.visible_area().center()
        return round(middle.x()), round(middle.y())

    def _forget(self) -> None:
        self._findings = ()
        self.graph_scene.mirror(Level(Graph()), Report())  # so that nothing glides, or stays open

    def _mirror(self) -> None:
        self._show_level(self.graph_scene.level)

    def _show_level(self, wanted: Level) -> None:
        scene, graph, opened = self.graph_scene, self._document.graph, self._opened
        if not (
            wanted.is_picture
            and opened
            and opened.card in graph
            and graph[opened.card].op == opened.op
        ):
            self._opened, wanted = None, replace(wanted, is_picture=False)
        level = wanted.of(wanted.graph if self._opened else graph)
        before, cards = scene.level, set(scene.nodes)
        if level.graph is not before.graph or level.path != before.path:
            self._end_gesture(None)  # it may hold nodes that an undo has just removed
            self.search.hide()
            self.field.cancel()
        self._is_stale = self._gesture is not None  # a drag is not disturbed by a new finding
        if not self._is_stale:
            scene.mirror(level, (self._opened or self._document).report, self._findings)
        self.path.show_level(level)
        self.covered = self.path.geometry().bottom() if level.path else 0
        self.unrolled.show_loop(level if self.path.unrolled.value else None, self.covered)
        if level.path != before.path:
            self.fit()
        elif self._gesture is None:
            self.keep_graph_in_sight(refits=cards != set(scene.nodes))
        if (level.path, level.repeats) != (before.path, before.repeats):
            self.level_changed.emit()
        self._place_callout()

    def _selection_changed(self) -> None:
        only = self.graph_scene.only_selected
        if only is not None and not QApplication.mouseButtons():
            self.keep_in_sight(self.graph_scene.body_of(only))
        self._place_callout()

    def _place_callout(self) -> None:
        """Spells out one problem: at the pointer, else at the selection, else the gravest."""
        scene = self.graph_scene
        problems = [
            replace(p, node=i) for i, item in scene.nodes.items() for p in item.look.problems
        ]
        problems.sort(key=lambda problem: problem.severity != "error")
        wanted = (
            p for card in (self._hovered, scene.only_selected) for p in problems if p.node == card
        )
        # A finding is spelled out on the status line, so its node is only marked.
        found = tuple(finding.message for finding in self._findings)
        problem = next(wanted, next((p for p in problems if not p.message.endswith(found)), None))
        if self._dragging:
            problem = self._explanation
        if (
            problem is None
            or problem.node is None
            or self.search.isVisible()
            or self.unrolled.isVisible()
        ):
            self.callout.hide()
            return
        near = [self._on_screen(i) for i in scene.nodes] if len(scene.nodes) < 300 else []
        is_asked = problem.node in (self._hovered, scene.only_selected)
        may_cover = is_asked or problem.severity == "error"
        place = self._on_screen(problem.node)
        self.callout.point_at(place, self.rect(), near, problem, may_cover=may_cover)

    def _repaint(self) -> None:
        if self._gesture is None:
            self.graph_scene.settle()
        self.graph_scene.repaint()
        self._place_callout()
