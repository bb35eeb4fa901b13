"""The window: it builds the parts and wires them to the document."""

from functools import partial

from pydantic import JsonValue
from PySide6.QtCore import QEvent, QSettings, QSize, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QShowEvent
from PySide6.QtWidgets import QMainWindow

from talweg.files import Project
from talweg_app.document import Document, Experiments, Trainer
from talweg_app.editor.canvas import Canvas
from talweg_app.editor.palette import Palette
from talweg_app.inspector import Inspector
from talweg_app.panels.curves import CurvesPanel
from talweg_app.panels.predictions import PredictionsPanel
from talweg_app.panels.rates import RatesPanel
from talweg_app.panels.runs import RunsPanel
from talweg_app.panels.surface import SurfacePanel
from talweg_app.theme import icon, theme
from talweg_app.widgets.basics import Scrolling, column, holding, row, tool_button
from talweg_app.window.banner import Banner
from talweg_app.window.files import Files
from talweg_app.window.menus import Menus
from talweg_app.window.status import standing_notice
from talweg_app.window.toolbar import Toolbar
from talweg_app.window.workspace import Workspace
from talweg_app.workers import Lane, courtesy


class MainWindow(QMainWindow):
    def __init__(self, project: Project) -> None:
        super().__init__()
        theme().choose(str(QSettings().value("scheme", "system")))
        self._may_close = False
        self.document = document = Document(project, self)
        self.trainer = Trainer(document)
        self.experiments = Experiments(document, self.trainer)
        self.files = Files(self, document, self.trainer, self._view_state)
        self.toolbar = Toolbar(document, self.trainer, self.files)
        self.canvas = Canvas(document)
        self.node_palette = Palette(self.canvas)
        self.inspector = Inspector(document, self.experiments, self.canvas.graph_scene)
        self.curves, self.runs = CurvesPanel(), RunsPanel(document, self.trainer)
        self.surface, self.predictions = SurfacePanel(), PredictionsPanel()
        self.rates = RatesPanel(self.experiments)
        framed = (
            holding(row(part, margin=1), "card")
            for part in (Scrolling(self.node_palette), self.canvas)
        )
        self.workspace = Workspace(
            [*framed, self.inspector],
            [[self.curves, self.runs, self.rates], [self.surface], [self.predictions]],
        )
        self.banner = Banner()
        self.menus = menus = Menus(self)
        tools = [tool_button(action) for action in (menus.undo, menus.redo, menus.tidy, menus.fit)]
        page = column(row(self.toolbar, *tools, spacing=2), self.workspace, self.banner, margin=6)
        page.setStretchFactor(self.workspace, 1)
        self.setCentralWidget(holding(page))
        self.setWindowIcon(icon("talweg"))
        room = self.screen().availableSize()
        self.resize((room * 0.9).boundedTo(QSize(1600, 960)))
        if room.height() < 900:
            self.setWindowState(Qt.WindowState.WindowMaximized)
        self._connect()
        self._restore_view()
        self._refresh()
        self.canvas.setFocus()

    def tidy(self) -> None:
        self.canvas.edits.tidy()
        self.canvas.fit()

    def shut_down(self) -> None:
        """Stops and joins every worker."""
        self.trainer.stop()
        self.document.undo_stack.blockSignals(True)  # it would signal from its own destructor
        for lane in self.findChildren(Lane):
            lane.shut_down()

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.UpdateRequest:  # all painting happens within this event
            courtesy().hold()
        return super().event(event)

    def showEvent(self, event: QShowEvent) -> None:
        self.windowHandle().installEventFilter(courtesy())

    def closeEvent(self, event: QCloseEvent) -> None:
        event.setAccepted(self._may_close)
        if self._may_close:
            self.shut_down()
        else:
            self.files.once_safe(self._close_for_good)

    def _close_for_good(self) -> None:
        self._may_close = True
        QTimer.singleShot(0, self, self.close)  # Qt ignores a close from within a close

    def _connect(self) -> None:
        document, banner = self.document, self.banner
        for signal in (
            document.design_changed,
            document.runs_changed,
            document.saved_changed,
            self.trainer.changed,
        ):
            signal.connect(self._refresh)
        document.replaced.connect(banner.dismiss)
        document.opened.connect(self._restore_view)
        document.refused.connect(banner.tell)
        document.undo_stack.indexChanged.connect(banner.dismiss)
        self.trainer.started.connect(banner.dismiss)
        self.trainer.started.connect(self._leave_trials)
        self.experiments.began.connect(self._watch_experiment)
        self.files.saved.connect(banner.mention)
        self.canvas.node_opened.connect(self.inspector.open_node)
        self.inspector.escaped.connect(self.canvas.setFocus)
        document.data.reading_began.connect(partial(banner.watch, document.data.reading))
        banner.watch(document.data.preparing, "Preparing the data…")
        banner.watch(self.files.opening, "Opening…")

    def _watch_experiment(self, activity: str) -> None:
        self.banner.watch(self.experiments.lane, activity)
        self.workspace.show_panel(self.rates)

    def _leave_trials(self) -> None:
        if self.rates.isVisible():
            self.workspace.show_panel(self.curves)

    def _refresh(self) -> None:
        document, moment = self.document, self.trainer.moment
        self.setWindowTitle(f"{document.title}[*] – Talweg")
        self.setWindowModified(document.modified)
        self.toolbar.refresh()
        self.banner.stand(standing_notice(document, self.trainer, self.files))
        for panel in self.workspace.panels:
            panel.show_moment(moment)

    def _view_state(self) -> dict[str, JsonValue]:
        return {
            "canvas": self.canvas.view_state(),
            "selected": list(self.canvas.graph_scene.selected),
            "inspector": self.inspector.currentIndex(),
            "toolbar": self.toolbar.view_state(),
            "panels": self.workspace.view_state(),
        }

    def _restore_view(self) -> None:
        view = self.document.project.view
        selected, page = view.get("selected"), view.get("inspector")
        scene = self.canvas.graph_scene
        scene.select(i for i in scene.nodes if isinstance(selected, list) and i in selected)
        self.inspector.setCurrentIndex(next((i for i in range(3) if i == page), 0))
        self.canvas.restore_view(view.get("canvas"))
        self.toolbar.restore_view(view.get("toolbar"))
        self.workspace.restore_view(view.get("panels"))
