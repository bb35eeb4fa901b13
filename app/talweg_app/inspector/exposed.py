"""The settings that a group exposes, and the list in which its author picks them."""

from collections.abc import Hashable, Sequence
from functools import partial

from PySide6.QtWidgets import QCheckBox, QLayout, QWidget

from talweg.errors import TalwegError
from talweg.network.groups.links import Setting, exposable, exposed_settings, with_exposed
from talweg.network.kinds import Kind
from talweg.network.templates import with_changes
from talweg_app.document import Document
from talweg_app.widgets.basics import described, without_mnemonics
from talweg_app.widgets.fields import TextBox
from talweg_app.widgets.form import Form
from talweg_app.widgets.layouts import Disclosure, column, holding, row


def _empty(layout: QLayout) -> None:
    while (item := layout.takeAt(0)) and (widget := item.widget()):
        widget.hide()
        widget.deleteLater()


class ExposedSettings(QWidget):
    """A field for each setting that a group exposes."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document, self._rows = document, column(spacing=4)
        self.forms: dict[str, Form] = {}  # by title
        self._built_for: object = None
        self.setLayout(self._rows)

    def show_group(self, group: int | None) -> None:
        graph = self._document.graph
        titled = {} if group is None else exposed_settings(graph, group)
        firsts = {title: own[0] for title, own in titled.items()}
        wanted = [(title, each, graph[each.node].op.kind) for title, each in firsts.items()]
        if wanted != self._built_for:
            self._built_for, self.forms = wanted, {}
            _empty(self._rows)
            for title, (node, field) in firsts.items():
                form = self.forms[title] = Form(type(graph[node].op), [field], {field: title})
                form.edited.connect(partial(self._edit, title, Setting(node, field)))
                form.refused.connect(self._document.refused)
                self._rows.addWidget(form)
        for title, form in self.forms.items():
            form.show_value(graph[firsts[title].node].op)
        self.setVisible(bool(firsts))

    def _edit(self, title: str, setting: Setting, _: str, op: Kind, streak: Hashable) -> None:
        document, change = self._document, {setting.field: getattr(op, setting.field)}
        try:
            graph = with_changes(document.graph, setting.node, change, document.data.shape)
        except TalwegError as refusal:
            document.refuse(refusal)
        else:
            document.edit_graph(f"Change {title.lower()}", graph, streak and setting)


class ExposureList(QWidget):
    """For nodes inside a group: which of their settings the group shows, and under what title."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document, self._rows = document, column(spacing=2)
        self._ids: Sequence[int] = ()
        self.rows: dict[str, tuple[QCheckBox, TextBox]] = {}  # by setting
        self.more = Disclosure("Show on the group", holding(self._rows))
        self.setLayout(column(self.more))

    def show_nodes(self, ids: Sequence[int]) -> None:
        graph, self._ids = self._document.graph, ids
        offered = exposable(graph, ids[0]) if ids and graph[ids[0]].parent is not None else {}
        if list(offered) != list(self.rows):
            _empty(self._rows)
            self.rows = {name: self._add_row(name, title) for name, title in offered.items()}
        for name, (tick, title) in self.rows.items():
            shown = dict(graph[ids[0]].exposed).get(name, "")
            tick.setText(without_mnemonics(offered[name]))
            tick.setChecked(bool(shown))
            title.show_value(shown)
            title.setVisible(bool(shown))
        self.setVisible(bool(offered))

    def _add_row(self, name: str, usual: str) -> tuple[QCheckBox, TextBox]:
        tick = described(
            QCheckBox(),
            f"Show {usual}",
            "Shows this setting on the group's own page, so that it can be changed without "
            "opening the group.",
        )
        title = described(
            TextBox(), f"Title of {usual}", "Settings with the same title change together."
        )
        tick.clicked.connect(lambda: self._expose(name, usual if tick.isChecked() else ""))
        title.edited.connect(partial(self._expose, name))
        self._rows.addWidget(holding(row(tick, title)))
        return tick, title

    def _expose(self, name: str, title: str) -> None:
        try:
            graph = with_exposed(self._document.graph, self._ids, name, title)
        except TalwegError as refusal:
            self._document.refuse(refusal)
            self.show_nodes(self._ids)
        else:
            self._document.edit_graph("Change the group's settings", graph)
