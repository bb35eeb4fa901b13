"""A tab whose panel is built when it is first wanted, so that the window opens quickly."""

from collections.abc import Callable
from itertools import pairwise

from pydantic import JsonValue
from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QPaintEvent, QShowEvent
from PySide6.QtWidgets import QStackedLayout, QTabWidget, QWidget

from talweg_app.document import Moment
from talweg_app.panels.panel import Panel


class PanelTab(QWidget):
    def __init__(self, title: str, build: Callable[[], Panel]) -> None:
        super().__init__()
        self.title, self._build = title, build
        self._panel: Panel | None = None
        self._moment = Moment()  # these two are held until the panel is built
        self._view: JsonValue = None
        self._layout = QStackedLayout(self)

    @property
    def panel(self) -> Panel:
        if self._panel is None:
            self._panel = panel = self._build()
            panel.setAccessibleName(self.title)
            panel.show_moment(self._moment)
            panel.restore_view(self._view)
            self._moment = Moment()
            self._layout.addWidget(panel)
            self._join_tab_order(panel)
        return self._panel

    def show_moment(self, moment: Moment) -> None:
        if self._panel:
            self._panel.show_moment(moment)
        else:
            self._moment = moment

    def view_state(self) -> JsonValue:
        return self._panel.view_state() if self._panel else self._view

    def restore_view(self, state: JsonValue) -> None:
        self._view = state
        if self._panel:
            self._panel.restore_view(state)

    def showEvent(self, event: QShowEvent) -> None:
        if self._panel:  # it may have moved to another group
            self._join_tab_order(self._panel)
        if self.window().windowHandle().isExposed():
            self._build_now()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._panel is None:  # the first frame does not wait for the plotting library
            QTimer.singleShot(1, self, self._build_now)

    def _build_now(self) -> None:
        self.panel.show()

    def _join_tab_order(self, panel: Panel) -> None:
        """Puts a panel's controls after its tab in the focus order. Qt would put them last."""
        tabs = (stack := self.parentWidget()) and stack.parentWidget()
        if not isinstance(tabs, QTabWidget):
            return
        order: list[QWidget] = [tabs.tabBar()]
        widget = panel.nextInFocusChain()
        while widget and widget is not panel:
            if panel.isAncestorOf(widget) and widget.focusPolicy() & Qt.FocusPolicy.TabFocus:
                order.append(widget)
            widget = widget.nextInFocusChain()
        for before, after in pairwise(order):
            QWidget.setTabOrder(before, after)
