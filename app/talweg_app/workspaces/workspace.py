"""The window's working area. One set of frames is refilled for each workspace."""

from collections.abc import Sequence
from functools import partial

from pydantic import JsonValue
from PySide6.QtCore import QByteArray, QEvent, QSettings, Qt, QTimer, Signal
from PySide6.QtWidgets import QApplication, QSplitter, QTabBar, QTabWidget, QWidget

from talweg_app.panels.panel import Panel
from talweg_app.widgets.basics import Action, tool_button, tooltip
from talweg_app.widgets.layouts import STRETCH, Scrolling, column, holding, row
from talweg_app.workspaces.catalog import WORKSPACES, Arrangement, arrangement_of
from talweg_app.workspaces.panel_tab import PanelTab

_ANY_SIZE = 2**24 - 1  # Qt's own limit
_WIDEST_PAGE = 100  # in lines of text; a wider one is hard to read across
OWN = "Page"  # for the panels of a lesson's page, a saved view or the experiments


class PanelGroup(QTabWidget):
    export_wanted = Signal(object)  # a panel
    enlarging_toggled = Signal()

    def __init__(self) -> None:
        super().__init__()
        tip = "Save this as a picture or as numbers, or copy it."
        self.exporter = tool_button(Action(self, "Export", tip, self.export, icon_name="export"))
        tip, toggle = "Fill the window, or go back.", self.enlarging_toggled.emit
        self.enlarge = Action(self, "Enlarge", tip, toggle, icon_name="enlarge")
        self.setMinimumWidth(200)  # so that large text cannot push the window off the screen
        self.setCornerWidget(holding(row(self.exporter, tool_button(self.enlarge), spacing=0)))

    @property
    def front(self) -> str:
        return self.tabText(self.currentIndex())

    def fill(self, tabs: Sequence[PanelTab], front: PanelTab | None) -> None:
        """Sets the group's tabs.

        It must be hidden meanwhile, or each tab's panel would be built.
        """
        if [self.widget(index) for index in range(self.count())] != tabs:
            self.clear()
            for tab in tabs:
                self.addTab(tab, tab.title)
            self.tabBar().setAccessibleName(", ".join(tab.title for tab in tabs))
        self.setCurrentIndex(tabs.index(front) if front else 0)

    def export(self) -> None:
        tab = self.currentWidget()
        assert isinstance(tab, PanelTab)
        self.export_wanted.emit(tab.panel)


class Workspace(QSplitter):
    """The area that holds the groups of panels. Any group can be enlarged to fill it."""

    export_wanted = Signal(object)  # a panel
    switched = Signal(str)

    def __init__(self, left: QWidget, right: QWidget, tabs: Sequence[PanelTab]) -> None:
        super().__init__(Qt.Orientation.Vertical, childrenCollapsible=False, handleWidth=6)
        self.tabs = {tab.title: tab for tab in tabs}
        self.side_bars = {"Palette": left, "Settings": right}
        self.name, self.arrangements = "", dict(WORKSPACES)
        self.groups: list[PanelGroup] = []  # those in use
        self.closed: set[str] = set()  # the side bars that are closed
        self._fronts: dict[str, list[str]] = {}  # by workspace, as it was left
        self._enlarged: PanelGroup | None = None
        self._upper, self._lower = (
            [PanelGroup() for _ in range(2)],
            [PanelGroup() for _ in range(3)],
        )
        self.upper_row = QSplitter(childrenCollapsible=False, handleWidth=6)
        self.lower_row = QSplitter(childrenCollapsible=False, handleWidth=6)
        for part in (left, *self._upper, right):
            self.upper_row.addWidget(part)
            self.upper_row.setStretchFactor(self.upper_row.count() - 1, part in self._upper)
        for group in self._lower:
            self.lower_row.addWidget(group)
        self._sections = [PanelGroup() for _ in WORKSPACES["Results"].page]
        self._lines: dict[str, int] = {}  # of the sections that apply
        self._sheet = holding(column(*self._sections, spacing=8))
        centered = row(STRETCH, self._sheet, STRETCH, spacing=0)
        centered.setStretch(1, 1000)
        self.page = Scrolling(holding(centered), sideways=True)
        self.page.setFrameShape(Scrolling.Shape.NoFrame)
        for group in (*self._upper, *self._lower, *self._sections):
            group.export_wanted.connect(self.export_wanted)
            group.enlarging_toggled.connect(partial(self._toggle_enlarged, group))
        self.addWidget(self.upper_row)
        self.addWidget(self.lower_row)
        self.addWidget(self.page)
        self._waiting_room = QWidget(self.upper_row.widget(0), visible=False)
        for tab in tabs:
            tab.setParent(self._waiting_room)
        self.switcher = QTabBar(drawBase=False, expanding=False, usesScrollButtons=False)
        self.switcher.setObjectName("workspaces")
        self.switcher.setAccessibleName("Workspaces")
        for index, name in enumerate((*WORKSPACES, OWN)):
            tip = (
                WORKSPACES[name].tip if name in WORKSPACES else "The panels that were chosen here."
            )
            self.switcher.setTabToolTip(
                self.switcher.addTab(name), tooltip(f"{tip} (Ctrl+{index + 1})")
            )
        self.switcher.setTabVisible(len(WORKSPACES), False)
        self.switcher.currentChanged.connect(
            lambda index: self.switch_to(self.switcher.tabText(index))
        )
        self.switch_to("Build")

    def switch_to(self, name: str, front: Sequence[str] = ()) -> None:
        """Switches to a workspace, with the named tabs in front, or else those last in front."""
        if name not in self.arrangements or (name == self.name and not front):
            return
        if self.name:
            self._fronts[self.name] = [group.front for group in self.groups]
            self.remember_layout()
        self.name, arrangement = name, self.arrangements[name]
        wanted = [*front, *self._fronts.get(name, ())]
        self.groups = self._upper[: len(arrangement.upper)] + self._lower[: len(arrangement.lower)]
        self.groups += self._sections[: len(arrangement.page)]
        self.page.hide()
        self.upper_row.hide()
        self.lower_row.hide()
        for group, titles in zip(self.groups, arrangement.groups, strict=True):
            first = next((self.tabs[title] for title in wanted if title in titles), None)
            group.fill([self.tabs[title] for title in titles], first)
        self.switcher.blockSignals(True)
        self.switcher.setTabVisible(len(WORKSPACES), OWN in self.arrangements)
        self.switcher.adjustSize()  # or Qt would scroll the first tab out of sight
        self.switcher.updateGeometry()
        self.switcher.setCurrentIndex([*WORKSPACES, OWN].index(name))
        self.switcher.blockSignals(False)
        self.switched.emit(name)
        self._enlarge(None)
        self._share_out(arrangement)
        for key, splitter in self._splitters.items():
            if isinstance(sizes := QSettings().value(key), QByteArray):
                splitter.restoreState(sizes)

    @property
    def _splitters(self) -> dict[str, QSplitter]:
        """The splitters whose sizes are saved, by their settings keys.

        A page's own workspace always starts afresh.
        """
        parts = {"rows": self, "upper": self.upper_row, "lower": self.lower_row}
        is_fixed = self.name == OWN or self.arrangements[self.name].page
        return {} if is_fixed else {f"{self.name}/{key}": x for key, x in parts.items()}

    def remember_layout(self) -> None:
        for key, splitter in (
            self._splitters.items() if self.isVisible() and not self._enlarged else ()
        ):
            QSettings().setValue(key, splitter.saveState())

    def reset_layout(self) -> None:
        self.closed = set()
        for name in WORKSPACES:
            QSettings().remove(name)
        self._enlarge(None)
        self._share_out(self.arrangements[self.name])

    def _share_out(self, arrangement: Arrangement) -> None:
        self.upper_row.setSizes([1, 12_000, 8_000, 1])  # the sides get their least widths
        self.lower_row.setSizes([10_000] * 3)
        self.setSizes(
            [round(20_000 * arrangement.share), round(20_000 * (1 - arrangement.share)), 20_000]
        )

    def group_of(self, title: str) -> PanelGroup | None:
        return next((group for group in self.groups if group.indexOf(self.tabs[title]) >= 0), None)

    def home_of(self, title: str) -> str:
        """The workspace that has a panel: this one if it does, and else the first that does."""
        names = (self.name, *self.arrangements)
        return next(
            n for n in names if any(title in group for group in self.arrangements[n].groups)
        )

    def show_panel(self, title: str) -> Panel:
        if group := self.group_of(title):
            group.setCurrentWidget(self.tabs[title])
            self._enlarge(group if self._enlarged is group else None)
        else:
            self.switch_to(self.home_of(title), [title])
        if (group := self.group_of(title)) in self._sections:
            QTimer.singleShot(0, self, partial(self._scroll_to, group))  # once it is laid out
        return self.tabs[title].panel

    def fit_page(self, lines: dict[str, int]) -> None:
        """Gives the page's sections their heights, and hides the others."""
        if lines != self._lines:
            self._lines = lines
            is_idle = any(g is self._enlarged and g.front not in lines for g in self._sections)
            self._enlarge(None if is_idle else self._enlarged)

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.FontChange and self.name:  # heights are in lines
            self._enlarge(self._enlarged)
        super().changeEvent(event)

    def _scroll_to(self, section: QWidget) -> None:
        QApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
        self.page.verticalScrollBar().setValue(section.y())

    def show_together(self, titles: list[str], bars: tuple[str, ...] = ()) -> None:
        """Shows these panels side by side, in a workspace that has just those or in a new one."""
        for name, each in WORKSPACES.items():
            places = zip(titles, each.groups, strict=False)
            if (
                len(titles) == len(each.groups)
                and bars == each.bars
                and all(t in g for t, g in places)
            ):
                self.switch_to(name, titles)
                return
        self.arrangements[OWN] = arrangement_of(titles, bars)
        self.switch_to(OWN, titles)

    def go_to(self, title: str) -> None:
        self.show_panel(title)
        if group := self.group_of(title):
            group.tabBar().setFocus(Qt.FocusReason.TabFocusReason)

    def toggle(self, bar: str) -> None:
        """Closes or opens a side bar."""
        self.closed ^= {bar}
        self._enlarge(None)

    def view_state(self) -> JsonValue:
        bars = [bar for bar in self.arrangements[self.name].bars if bar not in self.closed]
        return {
            "front": [*bars, *(group.front for group in self.groups)],
            **{title: tab.view_state() for title, tab in self.tabs.items()},
        }

    def restore_view(self, state: JsonValue) -> None:
        """Restores a saved view. Its `front` names the side bars and the panels to show."""
        state = state if isinstance(state, dict) else {}
        named = front if isinstance(front := state.get("front"), list) else []
        titles = list(dict.fromkeys(t for t in named if isinstance(t, str) and t in self.tabs))
        for title, tab in self.tabs.items():
            tab.restore_view(state.get(title))
        self.closed = set()
        self.arrangements.pop(OWN, None)
        self.page.verticalScrollBar().setValue(0)
        if titles:
            self.show_together(titles, tuple(bar for bar in self.side_bars if bar in named))
        else:
            self.switch_to("Build", [group[0] for group in WORKSPACES["Build"].groups])

    def _toggle_enlarged(self, group: PanelGroup) -> None:
        self._enlarge(None if self._enlarged else group)

    def _enlarge(self, enlarged: PanelGroup | None) -> None:
        self._enlarged, shown = enlarged, [enlarged] if enlarged else self.groups
        for name, bar in self.side_bars.items():
            bar.setVisible(name in self.arrangements[self.name].bars and name not in self.closed)
        for group in (*self._upper, *self._lower, *self._sections):
            is_idle = group in self._sections and group.front not in self._lines
            group.setVisible(group in shown and not is_idle)
            group.enlarge.show_icon("shrink" if enlarged else "enlarge")
        line = self.fontMetrics().height()
        for group in self._sections:
            group.setFixedHeight(0 if enlarged else self._lines.get(group.front, 0) * line)
            if enlarged or self._lines.keys() <= {group.front}:  # alone, it fills the page
                group.setMaximumHeight(_ANY_SIZE)
        self._sheet.setMaximumWidth(_ANY_SIZE if enlarged else _WIDEST_PAGE * line)
        self.upper_row.setVisible(any(group in shown for group in self._upper))
        self.lower_row.setVisible(any(group in shown for group in self._lower))
        self.page.setVisible(any(group in shown for group in self._sections))
