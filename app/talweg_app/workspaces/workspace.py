"""Where the editor and the panels stand."""

from collections.abc import Sequence
from functools import partial

from pydantic import JsonValue
from PySide6.QtCore import QByteArray, QSettings, Qt, Signal
from PySide6.QtWidgets import QSplitter, QTabWidget, QWidget

from talweg_app.panels.panel import Panel
from talweg_app.widgets.basics import Action, tool_button
from talweg_app.widgets.layouts import holding, row
from talweg_app.workspaces.panel_tab import PanelTab


class PanelGroup(QTabWidget):
    export_wanted = Signal(object)  # a panel
    enlarging_toggled = Signal()

    def __init__(self, tabs: Sequence[PanelTab]) -> None:
        super().__init__()
        self.tabBar().setAccessibleName(", ".join(tab.title for tab in tabs))
        for tab in tabs:
            self.addTab(tab, tab.title)
        tip = "Save this as PNG, SVG or CSV."
        self.exporter = tool_button(Action(self, "Export", tip, self.export, icon_name="export"))
        tip, toggle = "Fill the window, or go back.", self.enlarging_toggled.emit
        self.enlarge = Action(self, "Enlarge", tip, toggle, icon_name="enlarge")
        self.setMinimumWidth(200)  # so that large text cannot push the window off the screen
        self.setCornerWidget(holding(row(self.exporter, tool_button(self.enlarge), spacing=0)))

    def export(self) -> None:
        tab = self.currentWidget()
        assert isinstance(tab, PanelTab)
        self.export_wanted.emit(tab.panel)


class Workspace(QSplitter):
    """The first group stands above, between two side bars. Any group can fill the whole."""

    export_wanted = Signal(object)  # a panel

    def __init__(self, left: QWidget, right: QWidget, groups: Sequence[Sequence[PanelTab]]) -> None:
        super().__init__(Qt.Orientation.Vertical, childrenCollapsible=False, handleWidth=6)
        self.tabs = {tab.title: tab for tabs in groups for tab in tabs}
        self.groups = [PanelGroup(tabs) for tabs in groups]
        self.side_bars = {"Palette": left, "Settings": right}
        self.closed: set[QWidget] = set()
        self._enlarged: PanelGroup | None = None
        self.editor_row = QSplitter(childrenCollapsible=False, handleWidth=6)
        self.panel_row = QSplitter(childrenCollapsible=False, handleWidth=6)
        for part in (left, self.groups[0], right):
            self.editor_row.addWidget(part)
        self.editor_row.setStretchFactor(1, 1)
        for group in self.groups[1:]:
            self.panel_row.addWidget(group)
        for group in self.groups:
            group.export_wanted.connect(self.export_wanted)
            group.enlarging_toggled.connect(partial(self._toggle_enlarged, group))
        self.addWidget(self.editor_row)
        self.addWidget(self.panel_row)
        self.reset_layout()
        for name, splitter in self._splitters.items():
            if isinstance(sizes := QSettings().value(name), QByteArray):
                splitter.restoreState(sizes)

    @property
    def _splitters(self) -> dict[str, QSplitter]:
        return {"rows": self, "editor_row": self.editor_row, "panel_row": self.panel_row}

    def remember_layout(self) -> None:
        for name, splitter in self._splitters.items():
            QSettings().setValue(name, splitter.saveState())

    def reset_layout(self) -> None:
        self.closed = set()
        self._enlarge(None)
        self.editor_row.setSizes([1, 10_000, 1])  # the sides get their least widths
        self.panel_row.setSizes([10_000] * self.panel_row.count())
        self.setSizes([10_000, 10_000])

    def group_of(self, title: str) -> PanelGroup:
        return next(group for group in self.groups if group.indexOf(self.tabs[title]) >= 0)

    def show_panel(self, title: str) -> Panel:
        group = self.group_of(title)
        group.setCurrentWidget(self.tabs[title])
        self.closed.discard(group)
        self._enlarge(group if self._enlarged is group else None)
        return self.tabs[title].panel

    def go_to(self, title: str) -> None:
        self.show_panel(title)
        self.group_of(title).tabBar().setFocus(Qt.FocusReason.TabFocusReason)

    def toggle(self, part: QWidget) -> None:
        """Closes or opens a side bar, or one of the lower groups."""
        self.closed ^= {part}
        self._enlarge(None)

    def view_state(self) -> JsonValue:
        bars = [name for name, bar in self.side_bars.items() if bar not in self.closed]
        tabs = [g.tabText(g.currentIndex()) for g in self.groups if g not in self.closed]
        return {
            "front": [*bars, *tabs],
            **{title: tab.view_state() for title, tab in self.tabs.items()},
        }

    def restore_view(self, state: JsonValue) -> None:
        """Whatever `front` does not name is closed."""
        state = state if isinstance(state, dict) else {}
        front = state.get("front")
        named = front if isinstance(front, list) else []
        self.closed = {bar for name, bar in self.side_bars.items() if named and name not in named}
        for group in self.groups:
            tabs = [index for index in range(group.count()) if group.tabText(index) in named]
            group.setCurrentIndex(max(tabs, default=0))
            if named and not tabs and group is not self.groups[0]:
                self.closed.add(group)
        for title, tab in self.tabs.items():
            tab.restore_view(state.get(title))
        self._enlarge(None)

    def _toggle_enlarged(self, group: PanelGroup) -> None:
        self._enlarge(None if self._enlarged else group)

    def _enlarge(self, enlarged: PanelGroup | None) -> None:
        self._enlarged, upper = enlarged, self.groups[0]
        self.editor_row.setVisible(enlarged in (None, upper))
        self.panel_row.setVisible(enlarged is not upper and not self.closed >= {*self.groups[1:]})
        for bar in self.side_bars.values():
            bar.setVisible(bar not in self.closed)
        for group in self.groups:
            group.setVisible(enlarged in (None, group) and group not in self.closed)
            group.enlarge.show_icon("shrink" if enlarged else "enlarge")
