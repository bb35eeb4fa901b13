"""Where the editor and the panels stand."""

from collections.abc import Sequence
from functools import partial

from pydantic import JsonValue
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QSplitter, QTabWidget, QToolButton, QWidget

from talweg_app.panels.panel import Panel
from talweg_app.widgets.basics import Action, holding, row, tool_button


class Workspace(QSplitter):
    """The editor above, and groups of tabbed panels below. Any group can fill the whole."""

    export_wanted = Signal(object)  # a panel

    def __init__(self, editor: Sequence[QWidget], groups: Sequence[Sequence[Panel]]) -> None:
        super().__init__(Qt.Orientation.Vertical, childrenCollapsible=False, handleWidth=6)
        self.panels = [panel for group in groups for panel in group]
        self.editor_row = QSplitter(childrenCollapsible=False, handleWidth=6)
        self.panel_row = QSplitter(childrenCollapsible=False, handleWidth=6)
        for part in editor:
            self.editor_row.addWidget(part)
        self.editor_row.setStretchFactor(1, 1)
        self.groups: list[QTabWidget] = []
        self.exporters: list[QToolButton] = []
        self._enlargers: list[Action] = []
        self._enlarged: QTabWidget | None = None
        for panels in groups:
            tabs = QTabWidget()
            tabs.tabBar().setAccessibleName(", ".join(panel.title for panel in panels))
            for panel in panels:
                tabs.addTab(panel, panel.title)
            toggle = partial(self._toggle_enlarged, tabs)
            action = Action(
                self, "Enlarge", "Fill the window, or go back.", toggle, icon_name="enlarge"
            )
            tip, wanted = "Save this as PNG, SVG or CSV.", partial(self.export, tabs)
            export = Action(self, "Export", tip, wanted, icon_name="export")
            self.exporters.append(tool_button(export))
            tabs.setCornerWidget(holding(row(self.exporters[-1], tool_button(action), spacing=0)))
            self.panel_row.addWidget(tabs)
            self.groups.append(tabs)
            self._enlargers.append(action)
        self.addWidget(self.editor_row)
        self.addWidget(self.panel_row)
        self.reset_layout()

    def reset_layout(self) -> None:
        self._enlarge(None)
        self.editor_row.setSizes([1, 10_000, 1])  # the sides get their least widths
        self.panel_row.setSizes([10_000] * len(self.groups))
        self.setSizes([10_000, 10_000])

    def show_panel(self, panel: Panel) -> None:
        for tabs in self.groups:
            if tabs.indexOf(panel) >= 0:
                tabs.setCurrentWidget(panel)
                if self._enlarged:
                    self._enlarge(tabs)

    def view_state(self) -> JsonValue:
        return {
            "front": [tabs.tabText(tabs.currentIndex()) for tabs in self.groups],
            **{panel.title: panel.view_state() for panel in self.panels},
        }

    def restore_view(self, state: JsonValue) -> None:
        state = state if isinstance(state, dict) else {}
        front = state.get("front")
        for tabs in self.groups:
            tabs.setCurrentIndex(0)
        for panel in self.panels:
            panel.restore_view(state.get(panel.title))
            if isinstance(front, list) and panel.title in front:
                self.show_panel(panel)

    def export(self, tabs: QTabWidget) -> None:
        self.export_wanted.emit(tabs.currentWidget())

    def _toggle_enlarged(self, tabs: QTabWidget) -> None:
        self._enlarge(None if self._enlarged else tabs)

    def _enlarge(self, enlarged: QTabWidget | None) -> None:
        self._enlarged = enlarged
        self.editor_row.setVisible(enlarged is None)
        for tabs, action in zip(self.groups, self._enlargers, strict=True):
            tabs.setVisible(enlarged in (None, tabs))
            action.show_icon("shrink" if enlarged else "enlarge")
