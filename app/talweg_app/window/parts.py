"""The window's parts, before its menus and signals join them."""

from functools import partial

from pydantic import JsonValue
from PySide6.QtWidgets import QMainWindow

from talweg.files import Project
from talweg_app.controllers.session import Session
from talweg_app.editor.canvas import Canvas
from talweg_app.editor.palette import Palette
from talweg_app.inspector import Inspector
from talweg_app.lesson.column import LessonColumn
from talweg_app.panels.panel import Panel, PanelContext
from talweg_app.widgets.basics import Action
from talweg_app.widgets.layouts import Scrolling, holding, row
from talweg_app.window.banner import Banner
from talweg_app.window.compare_menu import compare_menu
from talweg_app.window.files.crash_reporter import CrashReporter
from talweg_app.window.files.dialogs import choose_file
from talweg_app.window.files.exports import Exports
from talweg_app.window.files.groups import GroupFiles
from talweg_app.window.files.homework import Homework
from talweg_app.window.files.pictures import Pictures
from talweg_app.window.files.project_files import PICTURES, Files
from talweg_app.window.files.recovery import Recovery
from talweg_app.window.files.writer import Writer
from talweg_app.window.toolbar import Toolbar
from talweg_app.workspaces.catalog import PANELS, build_panel
from talweg_app.workspaces.panel_tab import PanelTab
from talweg_app.workspaces.workspace import Workspace


class WindowParts(QMainWindow):
    def __init__(self, project: Project) -> None:
        super().__init__()
        self.session = session = Session(project, self)
        self.document = document = session.document
        self.trainer = session.trainer
        self.compare_menu = compare_menu(self, session.comparisons, self.show_experiments)
        self.banner, self.writer = Banner(), Writer(self)
        self.pictures = Pictures(self, document, self.writer)
        self.files = Files(self, session, self._view_state)
        self.toolbar = Toolbar(session, self.files)
        self.canvas = Canvas(document)
        self.groups = GroupFiles(self, document, self.canvas, self.writer)
        self.files.group_chosen.connect(self.groups.add)
        self.node_palette = Palette(self.canvas)
        self.inspector = Inspector(session, self.canvas)
        self.workspace = Workspace(
            holding(row(Scrolling(self.node_palette), margin=1), "card"),
            self.inspector,
            [PanelTab(title, partial(self._build, module)) for title, module in PANELS.items()],
        )
        self.workspace.switched.connect(self.inspector.suit)
        self.inspector.suit(self.workspace.name)
        self.canvas_actions: list[Action] = []  # the menus add them
        self.exports = Exports(self, document, self.workspace, self.writer)
        self.recovery = Recovery(document, self.files)
        self.crash_reporter = CrashReporter(self, self.files, self.recovery)
        choose = partial(choose_file, self, "Add a picture", PICTURES)
        self.lesson = LessonColumn(document, session.lessons, self.workspace.view_state, choose)
        self.homework = Homework(self, document, self.writer)

    def tidy(self) -> None:
        self.canvas.edits.tidy()
        self.canvas.fit()

    def show_experiments(self) -> None:
        self.workspace.show_together(["Experiments", "Error surface", "Network"], ("Settings",))

    def _build(self, module: str) -> Panel:
        calls = self.workspace.show_panel, self.banner.watch, self.exports
        return build_panel(
            module,
            PanelContext(self.session, self.canvas, self.canvas_actions, self.compare_menu, *calls),
        )

    def _view_state(self) -> dict[str, JsonValue]:
        return {
            "canvas": self.canvas.view_state(),
            "selected": list(self.canvas.graph_scene.selected),
            "inspector": self.inspector.currentIndex(),
            "toolbar": self.toolbar.view_state(),
            "panels": self.workspace.view_state(),
            "page": self.document.place.page,
            "row": self.document.place.row,
        }

    def _restore_view(self) -> None:
        view, taught = self.document.project.view, self.document.page
        selected, page = view.get("selected"), view.get("inspector")
        scene = self.canvas.graph_scene
        scene.select(i for i in scene.nodes if isinstance(selected, list) and i in selected)
        self.canvas.restore_view(view.get("canvas"))
        self.toolbar.restore_view(view.get("toolbar"))
        self.workspace.restore_view(view.get("panels", taught.view if taught else None))
        if isinstance(page, int) and 0 <= page < 3 and self.inspector.isTabVisible(page):
            self.inspector.setCurrentIndex(page)
        self.lesson.refresh()
