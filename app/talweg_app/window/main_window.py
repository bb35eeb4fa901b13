"""The window: it lays out the parts and wires them to the document."""

from dataclasses import replace
from functools import partial

from pydantic import JsonValue
from PySide6.QtCore import QByteArray, QElapsedTimer, QEvent, QSettings, QSize, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QShowEvent
from PySide6.QtWidgets import QSplitter

from talweg.data import Drawn, TableFile
from talweg.files import KeptRun, Project
from talweg.network import Problem
from talweg_app.document.starters import example
from talweg_app.theme import icon, theme
from talweg_app.widgets.basics import tool_button
from talweg_app.widgets.layouts import column, holding, row, wrapping_row
from talweg_app.window.banner import Offer
from talweg_app.window.files.recovery import Slot
from talweg_app.window.menus import Menus
from talweg_app.window.parts import WindowParts
from talweg_app.window.status import standing_notice
from talweg_app.window.table_import import TableImport
from talweg_app.workers import Worker, gui_priority
from talweg_app.workspaces.catalog import section_lines

_REFRESH_MS = 120


class MainWindow(WindowParts):
    def __init__(self, project: Project) -> None:
        super().__init__(project)
        self._may_close = False
        self._since_refresh = QElapsedTimer()
        self._catching_up = QTimer(self, singleShot=True, interval=_REFRESH_MS)
        self._catching_up.timeout.connect(self._refresh)
        self._curves_before_race: JsonValue = None
        self.table_import = TableImport(self)
        self.menus = menus = Menus(self, self.table_import.paste)
        self._welcome = (
            Offer("Lessons", "A first course, from the perceptron on.", menus.show_gallery),
            Offer(
                "Tutorial", "A first network, step by step.", partial(menus.show_manual, "tutorial")
            ),
            Offer("Open a table…", "Train on a file of your own.", self.files.choose_table),
        )
        self.canvas_actions += menus.tidy, menus.fit
        tools = holding(row(*map(tool_button, (menus.undo, menus.redo)), spacing=2))
        theme().changed.connect(self._make_room)
        self._undo_buttons = tools
        top = wrapping_row(self.workspace.switcher, self.toolbar, tools, spacing=2)
        top.setStretchFactor(self.toolbar, 1)
        middle = QSplitter(childrenCollapsible=False, handleWidth=6)
        middle.addWidget(self.lesson)
        middle.addWidget(self.workspace)
        middle.setStretchFactor(1, 1)
        middle.setSizes([1, 10_000])
        page = column(top, middle, self.banner, margin=6)
        page.setStretchFactor(middle, 1)
        self.setCentralWidget(holding(page))
        self.setWindowIcon(icon("talweg"))
        self.workspace.show_panel("Network")
        # This comes last, since a style sheet makes every change of parent slow.
        theme().choose(str(QSettings().value("scheme", "system")))
        self._place_on_screen()
        self._connect()
        self._restore_view()
        self._refresh()
        self.canvas.setFocus()
        self._offer_recovery()

    def _make_room(self) -> None:
        """On a projector the toolbar needs the whole row, and the keys still undo."""
        self._undo_buttons.setVisible(theme().scale == 1)

    def shut_down(self) -> None:
        """Stops every worker."""
        self.trainer.stop()
        self.document.undo_stack.blockSignals(True)  # it would signal from its own destructor
        Worker.shut_down_all(self)
        self.recovery.finish(work_is_safe=self._may_close or not self.document.modified)

    def rescue(self) -> None:
        """For a process that must end now: leaves any unsaved work to be recovered."""
        self.trainer.stop()
        Worker.shut_down_all(self)
        self.recovery.save_at_once()

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.UpdateRequest:  # all painting happens within this event
            gui_priority().hold()
        return super().event(event)

    def showEvent(self, event: QShowEvent) -> None:
        self.windowHandle().installEventFilter(gui_priority())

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
            document.saved_changed,
            document.lesson_changed,
            document.answers_changed,
            document.turned,
            self.trainer.changed,
            self.session.diagnosis.changed,
            self.session.scores.changed,
        ):
            signal.connect(self._refresh)
        document.runs_changed.connect(self._follow_runs)
        document.replaced.connect(banner.dismiss)
        document.replaced.connect(self._leave_race)
        document.opened.connect(self._restore_view)
        document.refused.connect(banner.tell)
        document.undo_stack.indexChanged.connect(banner.dismiss)
        self.trainer.started.connect(banner.dismiss)
        self.trainer.started.connect(self._leave_trials)
        self.session.comparisons.began.connect(self._watch_experiment)
        self.session.runs.deleted.connect(self._offer_undelete)
        self.workspace.export_wanted.connect(self.pictures.export_panel)
        self.writer.saved.connect(banner.mention)
        self.writer.noted.connect(partial(banner.tell, tone="hint"))
        self.writer.refused.connect(banner.tell)
        self.session.lessons.view_wanted.connect(self._show_page)
        document.turned.connect(lambda _: self.canvas.fit())
        self.toolbar.data.drawing_wanted.connect(self._start_drawing)
        self.files.saved.connect(banner.mention)
        self.canvas.wanted.connect(self._show_canvas)
        self.canvas.node_opened.connect(self._open_node)
        self.inspector.escaped.connect(self.canvas.take_focus)
        document.data.reading_began.connect(partial(banner.watch, document.data.reading))
        banner.watch(document.data.preparing, "Preparing the data…")
        banner.watch(self.session.lessons.worker, "Running the page…")
        banner.watch(self.homework.grading, "Grading…")
        banner.watch(self.files.opening, "Opening…")
        banner.watch(self.exports.reporting, "Writing the report…")

    def _watch_experiment(self, kind: str, activity: str) -> None:
        self.banner.dismiss()
        self.banner.watch(self.session.comparisons.worker, activity)
        if kind == "rates":
            self.workspace.show_panel("Rate")
        else:
            front = {"sweep": ["Runs", "Sweep"], "search": ["Search", "Curves"]}
            self.workspace.switch_to("Compare", front.get(kind, ["Runs", "Curves"]))
        if kind == "race":
            curves = self.workspace.tabs["Curves"]
            self._curves_before_race = self._curves_before_race or curves.view_state()
            curves.restore_view({"clock": "passes", "parts": "train"})

    def _offer_undelete(self, runs: tuple[KeptRun, ...]) -> None:
        back = Offer(
            "Bring back", "Put it in the list again.", partial(self.session.runs.add, runs)
        )
        what = runs[0].name if len(runs) == 1 else f"{len(runs)} runs"
        self.banner.tell(f"Deleted {what}.", "muted", (back,))

    def _start_drawing(self) -> None:
        if isinstance(self.document.design.source, TableFile):  # that job stays as it is
            self.files.replace_project(example(), then=self._start_drawing)
            return
        if not isinstance(self.document.design.source, Drawn):
            self.document.draw("Start a drawing", Drawn())
        self.workspace.show_together(["Draw", "Predictions", "Curves"])

    def _show_page(self, view: JsonValue) -> None:
        self.workspace.restore_view(view)
        self.canvas.fit()

    def _open_node(self) -> None:
        if not self.inspector.isVisible():
            self.workspace.closed.discard("Settings")
            self.workspace.switch_to("Build", ["Network"])
        self.inspector.open_node()

    def _show_canvas(self) -> None:
        self.workspace.show_panel("Network")

    def _leave_race(self) -> None:
        if self._curves_before_race:
            self.workspace.tabs["Curves"].restore_view(self._curves_before_race)
            self._curves_before_race = None

    def _leave_trials(self) -> None:
        self._leave_race()
        if any(self.workspace.tabs[title].isVisible() for title in ("Rate", "Sweep")):
            self.workspace.show_panel("Curves")
        elif self.workspace.name == "Data":  # nothing there would move
            self.workspace.switch_to("Build")

    def _follow_runs(self) -> None:
        """At full speed, only the curves follow every frame. The rest would slow the training."""
        moment = self.trainer.moment
        if moment.full_speed and not self._since_refresh.hasExpired(_REFRESH_MS):
            self.workspace.tabs["Curves"].show_moment(moment)
            self._catching_up.start()
        else:
            self._refresh()

    def _refresh(self) -> None:
        self._since_refresh.start()
        self._catching_up.stop()
        document, moment = self.document, self.trainer.moment
        self.setWindowTitle(f"{document.title}[*] – Talweg")
        if document.modified != self.isWindowModified():  # each call goes to the window system
            self.setWindowModified(document.modified)
        self.toolbar.refresh()
        self.node_palette.suit(document.data.shape)
        self.banner.stand(
            standing_notice(self.session, self.files, self._welcome, self.show_experiments)
        )
        faults = [f for f in self.session.diagnosis.findings[:1] if moment.shows_run and f.is_fault]
        self.canvas.show_findings(tuple(Problem(f.node, "warning", f.message) for f in faults))
        self.workspace.fit_page(section_lines(moment.chosen))
        if not moment.member:  # experiments are run on the first member
            moment = replace(moment, ways=self.session.diagnosis.ways)
        for tab in self.workspace.tabs.values():
            tab.show_moment(moment)
