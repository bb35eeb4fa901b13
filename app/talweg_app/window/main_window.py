"""The window: it builds the parts and wires them to the document."""

from functools import partial

from pydantic import JsonValue
from PySide6.QtCore import QByteArray, QEvent, QSettings, QSize, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QShowEvent
from PySide6.QtWidgets import QMainWindow, QSplitter

from talweg.data import Drawn, TableFile
from talweg.files import KeptRun, Project
from talweg.network import Problem
from talweg_app.document import Doctor, Document, Experiments, RunList, Scoreboard, Trainer, Tutor
from talweg_app.document.starters import example
from talweg_app.editor.canvas import Canvas
from talweg_app.editor.palette import Palette
from talweg_app.inspector import Inspector
from talweg_app.lesson.column import LessonColumn
from talweg_app.theme import icon, theme
from talweg_app.widgets.basics import tool_button
from talweg_app.widgets.layouts import Scrolling, column, holding, row
from talweg_app.window.banner import Banner, Offer
from talweg_app.window.catalog import GROUPS
from talweg_app.window.compare_menu import compare_menu
from talweg_app.window.exports import Exports
from talweg_app.window.faults import Faults
from talweg_app.window.files import Files
from talweg_app.window.intake import Intake
from talweg_app.window.menus import Menus
from talweg_app.window.panel_tab import PanelTab
from talweg_app.window.pictures import Pictures
from talweg_app.window.recovery import Recovery, Slot
from talweg_app.window.status import standing_notice
from talweg_app.window.toolbar import Toolbar
from talweg_app.window.workspace import Workspace
from talweg_app.window.writer import Writer
from talweg_app.workers import Lane, courtesy


class MainWindow(QMainWindow):
    def __init__(self, project: Project) -> None:
        super().__init__()
        self._may_close = False
        self._curves_before_race: JsonValue = None
        self.document = document = Document(project, self)
        self.trainer = Trainer(document)
        self.experiments = Experiments(document, self.trainer)
        self.run_list, self.doctor = RunList(document, self.trainer), Doctor(document, self.trainer)
        self.scoreboard = Scoreboard(document, self.trainer)
        self.compare_menu = compare_menu(self, self.experiments)
        self.writer = Writer(self)
        self.pictures = Pictures(self, self.writer)
        self.files = Files(self, document, self.trainer, self._view_state)
        self.toolbar = Toolbar(document, self.trainer, self.files)
        self.canvas = Canvas(document)
        self.node_palette = Palette(self.canvas)
        self.inspector = Inspector(document, self.experiments, self.canvas.graph_scene)
        self.workspace = Workspace(
            holding(row(Scrolling(self.node_palette), margin=1), "card"),
            self.inspector,
            [[PanelTab(t, partial(build, self)) for t, build in group.items()] for group in GROUPS],
        )
        self.exports = Exports(self, document, self.workspace, self.writer)
        self.tutor, self.recovery = (
            Tutor(document, self.trainer, self.run_list),
            Recovery(document, self.files),
        )
        self.faults = Faults(self, self.files, self.recovery)
        self.lesson = LessonColumn(document, self.tutor, self.workspace.view_state)
        self.banner = Banner()
        self.intake = Intake(self)
        self.menus = menus = Menus(self)
        tools = [tool_button(action) for action in (menus.undo, menus.redo, menus.tidy, menus.fit)]
        middle = QSplitter(childrenCollapsible=False, handleWidth=6)
        middle.addWidget(self.lesson)
        middle.addWidget(self.workspace)
        middle.setStretchFactor(1, 1)
        middle.setSizes([1, 10_000])
        page = column(row(self.toolbar, *tools, spacing=2), middle, self.banner, margin=6)
        page.setStretchFactor(middle, 1)
        self.setCentralWidget(holding(page))
        self.setWindowIcon(icon("talweg"))
        self.workspace.show_panel("Network")
        # Last, since a style sheet makes every change of parent dear.
        theme().choose(str(QSettings().value("scheme", "system")))
        self._place_on_screen()
        self._connect()
        self._restore_view()
        self._refresh()
        self.canvas.setFocus()
        self._offer_recovery()

    def tidy(self) -> None:
        self.canvas.edits.tidy()
        self.canvas.fit()

    def shut_down(self) -> None:
        """Stops and joins every worker."""
        self.trainer.stop()
        self.document.undo_stack.blockSignals(True)  # it would signal from its own destructor
        Lane.shut_down_all(self)
        self.recovery.finish(work_is_safe=self._may_close or not self.document.modified)

    def rescue(self) -> None:
        """For a process that must end now: leaves any unsaved work to be recovered."""
        self.trainer.stop()
        Lane.shut_down_all(self)
        self.recovery.save_at_once()

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.UpdateRequest:  # all painting happens within this event
            courtesy().hold()
        return super().event(event)

    def showEvent(self, event: QShowEvent) -> None:
        self.windowHandle().installEventFilter(courtesy())

    def closeEvent(self, event: QCloseEvent) -> None:
        event.setAccepted(self._may_close)
        if self._may_close:
            QSettings().setValue("geometry", self.saveGeometry())
            self.workspace.remember_layout()
            self.hide()
            self.shut_down()
        else:
            self.files.once_safe(self._close_for_good)

    def _place_on_screen(self) -> None:
        remembered = QSettings().value("geometry")
        if not (isinstance(remembered, QByteArray) and self.restoreGeometry(remembered)):
            room = self.screen().availableSize()
            self.resize((room * 0.9).boundedTo(QSize(1600, 960)))
            if room.height() < 900:
                self.setWindowState(Qt.WindowState.WindowMaximized)

    def _offer_recovery(self) -> None:
        for slot in self.recovery.orphans[:1]:
            offers = (
                Offer("Recover it", "Open it here.", partial(self.recovery.recover, slot)),
                Offer("Discard it", "Delete it for good.", partial(self._discard, slot)),
            )
            text = f"Talweg ended with unsaved work, last kept on {slot.time}."
            self.banner.tell(f"{text} It stays under File > Recover.", "warning", offers)

    def _discard(self, slot: Slot) -> None:
        self.recovery.discard(slot)
        self._offer_recovery()

    def _close_for_good(self) -> None:
        self._may_close = True
        QTimer.singleShot(0, self, self.close)  # Qt ignores a close from within a close

    def _connect(self) -> None:
        document, banner = self.document, self.banner
        for signal in (
            document.design_changed,
            document.runs_changed,
            document.saved_changed,
            document.lesson_changed,
            self.trainer.changed,
            self.doctor.changed,
        ):
            signal.connect(self._refresh)
        document.replaced.connect(banner.dismiss)
        document.opened.connect(self._restore_view)
        document.refused.connect(banner.tell)
        document.undo_stack.indexChanged.connect(banner.dismiss)
        self.trainer.started.connect(banner.dismiss)
        self.trainer.started.connect(self._leave_trials)
        self.experiments.began.connect(self._watch_experiment)
        self.run_list.deleted.connect(self._offer_undelete)
        self.workspace.export_wanted.connect(self.pictures.export_panel)
        self.writer.saved.connect(banner.mention)
        self.writer.noted.connect(partial(banner.tell, tone="hint"))
        self.writer.refused.connect(banner.tell)
        self.tutor.edits_set_aside.connect(self._offer_edits_back)
        self.tutor.turned.connect(self._show_page)
        self.toolbar.data.drawing_wanted.connect(self._start_drawing)
        self.files.saved.connect(banner.mention)
        self.canvas.wanted.connect(self._show_canvas)
        self.canvas.node_opened.connect(self.inspector.open_node)
        self.inspector.escaped.connect(self.canvas.take_focus)
        document.data.reading_began.connect(partial(banner.watch, document.data.reading))
        banner.watch(document.data.preparing, "Preparing the data…")
        banner.watch(self.tutor.lane, "Running the page…")
        banner.watch(self.files.opening, "Opening…")

    def _watch_experiment(self, kind: str, activity: str) -> None:
        self.banner.dismiss()
        self.banner.watch(self.experiments.lane, activity)
        for title in {"rates": ["Rate"], "sweep": ["Sweep"]}.get(kind, ["Runs", "Curves"]):
            self.workspace.show_panel(title)
        if kind == "race":
            curves = self.workspace.tabs["Curves"]
            self._curves_before_race = self._curves_before_race or curves.view_state()
            curves.restore_view({"clock": "passes", "parts": "train"})

    def _offer_undelete(self, runs: tuple[KeptRun, ...]) -> None:
        back = Offer("Bring back", "Put it in the list again.", partial(self.run_list.add, runs))
        what = runs[0].name if len(runs) == 1 else f"{len(runs)} runs"
        self.banner.tell(f"Deleted {what}.", "muted", (back,))

    def _offer_edits_back(self) -> None:
        back = Offer("Bring them back", "The same as Undo.", self.document.undo_stack.undo)
        text = "The lesson's own network replaced your changes. To try changes, press Train."
        self.banner.tell(text, "hint", (back,))

    def _start_drawing(self) -> None:
        if isinstance(self.document.design.source, TableFile):  # that job stays as it is
            self.files.replace_project(example(), then=self._start_drawing)
            return
        if not isinstance(self.document.design.source, Drawn):
            self.document.draw("Start a drawing", Drawn())
        self.workspace.show_panel("Draw")
        self.workspace.show_panel("Predictions")

    def _show_page(self, view: JsonValue) -> None:
        self.workspace.restore_view(view)
        self.canvas.fit()

    def _show_canvas(self) -> None:
        self.workspace.show_panel("Network")

    def _leave_trials(self) -> None:
        if self._curves_before_race:
            self.workspace.tabs["Curves"].restore_view(self._curves_before_race)
            self._curves_before_race = None
        if any(self.workspace.tabs[title].isVisible() for title in ("Rate", "Sweep")):
            self.workspace.show_panel("Curves")

    def _refresh(self) -> None:
        document, moment = self.document, self.trainer.moment
        self.setWindowTitle(f"{document.title}[*] – Talweg")
        self.setWindowModified(document.modified)
        self.toolbar.refresh()
        self.banner.stand(
            standing_notice(
                document, self.trainer, self.files, self.run_list, self.doctor, self.experiments
            )
        )
        faults = [f for f in self.doctor.findings[:1] if moment.shows_run and f.is_fault]
        self.canvas.show_findings(tuple(Problem(f.node, "warning", f.message) for f in faults))
        for tab in self.workspace.tabs.values():
            tab.show_moment(moment)

    def _view_state(self) -> dict[str, JsonValue]:
        return {
            "canvas": self.canvas.view_state(),
            "selected": list(self.canvas.graph_scene.selected),
            "inspector": self.inspector.currentIndex(),
            "toolbar": self.toolbar.view_state(),
            "panels": self.workspace.view_state(),
            "page": self.tutor.number,
            "row": self.tutor.chosen,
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
        self.tutor.resume_at(view.get("page"), view.get("row"))
