"""The selected node's settings."""

from collections.abc import Hashable
from itertools import pairwise

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractSpinBox, QLineEdit, QWidget

from talweg.errors import TalwegError
from talweg.network import Node
from talweg.network.groups.links import sharers, with_settings
from talweg.network.kinds import Kind, Neurons, Output, Reader
from talweg.network.templates import with_changes
from talweg_app.document import Document
from talweg_app.editor.canvas import Canvas
from talweg_app.inspector.activation_curves import ActivationCurves
from talweg_app.inspector.columns import ColumnsButton
from talweg_app.inspector.exposed import ExposedSettings, ExposureList
from talweg_app.inspector.targets import TargetsEditor
from talweg_app.inspector.weights_table import WeightsTable
from talweg_app.widgets.basics import label
from talweg_app.widgets.form import Form
from talweg_app.widgets.layouts import STRETCH, column


class NodePage(QWidget):
    def __init__(self, document: Document, canvas: Canvas) -> None:
        super().__init__()
        scene = canvas.graph_scene
        self._document, self._scene = document, scene
        self.title = label(style="heading", wrap=True)
        self.summary, self.problems = label(style="muted", wrap=True), label(wrap=True)
        self.targets = TargetsEditor(document)
        self.weights, self.columns = WeightsTable(), ColumnsButton(document)
        self.naming = Form(Node, ["name"])
        self.forms: dict[str, Form] = {}  # by kind, each built when first needed
        self._settings = column(spacing=0)
        self.curves = ActivationCurves()
        self.exposed, self.exposure = ExposedSettings(document), ExposureList(document)
        parts = self.title, self.summary, self.targets, self.exposed, self._settings, self.curves
        rest = self.columns, self.weights, self.naming, self.exposure, self.problems, STRETCH
        self.setLayout(column(*parts, *rest, margin=8, spacing=4))
        self.naming.edited.connect(self._rename)
        self.weights.edited.connect(self._type_weights)
        self.columns.chosen.connect(self._choose_columns)
        self.naming.refused.connect(document.refused)
        self.weights.refused.connect(document.refused)
        document.design_changed.connect(self._refresh)
        scene.selection_changed.connect(self._refresh)
        canvas.findings_changed.connect(self._refresh)
        canvas.level_changed.connect(self._refresh)
        self._refresh()

    @property
    def has_nodes(self) -> bool:
        return bool(self._nodes)

    @property
    def _node(self) -> Node | None:
        return next(iter(self._nodes), None)

    @property
    def _nodes(self) -> list[Node]:
        """The selected nodes that are edited together: those of the first kind with settings."""
        graph = self._document.graph
        nodes = [node for node in graph.ordered if node.id in self._scene.selected]
        inner = (n for n in nodes if n.op.has_both_ports or n.id in graph.groups)
        first = next((n for n in inner if len(type(n.op).model_fields) > 1), None)
        return (
            [n for n in nodes if first and n.op.kind == first.op.kind] if len(nodes) > 1 else nodes
        )

    def focus_first_field(self) -> None:
        if node := self._node:
            editors = [self.targets.first, *self.forms[node.op.kind].editors.values()]
            visible = (editor for editor in editors if editor.isVisibleTo(self))
            first = next(visible, self.naming.editors["name"])
            first.setFocus(Qt.FocusReason.TabFocusReason)
            if isinstance(first, QAbstractSpinBox | QLineEdit):
                first.selectAll()  # so that typing replaces the value

    def _refresh(self) -> None:
        node, report = self._node, self._document.report
        if node and node.op.kind not in self.forms:
            names = [name for name, field in type(node.op).model_fields.items() if field.title]
            names.sort(key=lambda name: name == "frozen")  # it comes last
            form = self.forms[node.op.kind] = Form(type(node.op), names)
            form.edited.connect(self._edit)
            form.refused.connect(self._document.refused)
            form.drafted.connect(self.curves.show_draft)
            self._settings.addWidget(form)
            order = [self.targets.first, *form.editors.values(), self.weights]
            for before, after in pairwise(order):
                QWidget.setTabOrder(before, after)
        for kind, form in self.forms.items():
            form.setVisible(node is not None and kind == node.op.kind)
        op = node.op if node else None
        self.naming.setVisible(len(self._nodes) == 1)
        self.columns.setVisible(isinstance(op, Reader))
        self.curves.show_draft(op)
        self.targets.setVisible(isinstance(op, Output))
        self.weights.setVisible(isinstance(op, Neurons) and op.initial == "typed")
        graph, ids = self._document.graph, [each.id for each in self._nodes]
        self.exposed.show_group(ids[0] if len(ids) == 1 and ids[0] in graph.groups else None)
        self.exposure.show_nodes(ids)
        if node is None or op is None:
            self.title.setText("No node selected")
            self.summary.setText("Click a node to see its settings here.")
            self.problems.clear()
            return
        formula, hidden, running = op.formula, set(), self._scene.level.running(node.id)
        if isinstance(op, Neurons):
            hidden = set() if running in report.followers else {"follow_data"}
            op = op.replace(units=report.units(running, op.units))
            self.weights.show_weights(op.typed, getattr(op, "kernel", 0))
        elif isinstance(op, Reader):
            self.columns.show_node(op)
        elif isinstance(op, Output):
            formula = report.heads[node.id].loss.formula if node.id in report.heads else formula
            hidden = (
                set() if len(self._document.graph.outputs) > 1 or op.weight != 1 else {"weight"}
            )
            self.targets.show_output(node.id)
        elif node.id in graph.groups and not graph.inlets(node.id):
            hidden = {"times"}
        count, own = len(self._nodes), self._document.graph.labels[node.id]
        self.title.setText(own if count == 1 else f"{count} × {op.title}, together")
        summary = getattr(op, "about", "") or op.summary
        self.summary.setText("\n".join(filter(None, [summary, formula, *self._notes(node.id)])))
        self._shown = op
        self.forms[op.kind].show_value(op, hidden=hidden)
        self.naming.show_value(node)
        item = self._scene.nodes.get(node.id)
        self.problems.setText("\n".join(p.message for p in item.look.problems[:3]) if item else "")

    def _notes(self, node_id: int) -> list[str]:
        """Whatever acts on a node's weights, and is not among its settings."""
        graph, notes = self._document.graph, []
        if others := sharers(graph, node_id):
            notes.append(
                f"It shares its weights with {', '.join(graph.labels[i] for i in others)}."
            )
        if self._document.design.training.applies("batches"):
            own = self._document.report.parameters.get(node_id, ())
            paced = (each for each in own if each.pace != 1)
            notes += [
                f"The learning rate of its {p.name} is {p.pace:g} times the usual." for p in paced
            ]
        return notes

    def _edit(self, text: str, op: Kind, streak: Hashable) -> None:
        """Gives every selected node the changed fields. Edits of one `streak` undo together."""
        node, shape = self._node, self._document.data.shape
        if node is None or op.kind != node.op.kind:
            return
        changes = {name: value for name, value in op if value != getattr(self._shown, name)}
        graph = self._document.graph
        try:
            for each in self._nodes:
                graph = with_changes(graph, each.id, changes, shape)
        except TalwegError as refusal:
            self._document.refuse(refusal)
            self._refresh()
        else:
            self._document.edit_graph(text, graph, streak and (node.id, streak))

    def _choose_columns(self, names: tuple[str, ...]) -> None:
        if node := self._node:
            graph = self._document.graph.update(node.id, op=node.op.replace(columns=names))
            self._document.edit_graph("Choose columns", graph)

    def _type_weights(self, weights: tuple[tuple[float, ...], ...]) -> None:
        if node := self._node:
            graph = with_settings(self._document.graph, node.id, {"typed": weights})
            self._document.edit_graph("Type a weight", graph)

    def _rename(self, text: str, node: Node) -> None:
        self._document.edit_graph(text, self._document.graph.update(node.id, name=node.name))
