"""A random user who replays from a seed.

Long work moves on only between two actions, and by a fixed number of steps. So the user meets runs
in every state, and what they meet never depends on the clock.
"""

import random
import shutil
import threading
from collections import Counter

from PySide6.QtCore import QPoint
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QDialog,
    QFileDialog,
    QLineEdit,
    QMessageBox,
    QSlider,
    QTabBar,
    QWidget,
)

from talweg.network.kinds import KINDS
from talweg_app.document import Moment
from talweg_app.shipped import lessons
from talweg_app.workers import Worker
from tests.support.damage import FIXTURES, NEWEST, damaged
from tests.support.gui import RIGHT

_TYPED = "0", "1", "3", "12", "0.5", "0,01", "-2", "1e3", "", "<b>x</b>", "1 2"
_KEYS = (
    *("Ctrl+Z", "Ctrl+Z", "Ctrl+Z", "Ctrl+Shift+Z", "Del", "Ctrl+D", "Ctrl+C", "Ctrl+V", "Ctrl+X"),
    *("Ctrl+A", "Ctrl+L", "Ctrl+0", "Left", "Right", "Up", "Down", "Tab", "Space", "Return", "Esc"),
    *("Ctrl+J", "Ctrl+Shift+J", "Ctrl+K", "Ctrl+/", "Alt+Down", "Alt+Up", "Alt+Right"),
    *("Ctrl+B", "Ctrl+R", "F6", "F7", "PgDown", "PgUp"),
)
_NODES = "dense 4", "conv 3", "residual 3", *(kind.title for kind in KINDS.values())
_DATA = "XOR", "Spirals", "Blobs", "Noisy sine", "Penguins", "Diabetes", "Digits", "Draw", "USPS"


_LONG = "training", "comparison", "lesson", "the final model"  # the workers' names
_STEPS = 60  # calls of `progress`, for each action


class Pacemaker:
    """Holds each thread that does long work, once it has used up its steps."""

    def __init__(self, monkeypatch):
        self._changed, self._is_open = threading.Condition(), False
        self._left, self._held = Counter(), set()
        monkeypatch.setattr("talweg_app.workers.worker.yield_to_gui", self._step)
        monkeypatch.setattr("talweg_app.workers.training_job.PUBLISH_EVERY", -1)
        monkeypatch.setattr(Moment, "live_rest", 0)

    def _step(self):
        if (name := threading.current_thread().name) in _LONG:
            with self._changed:
                while not (self._left[name] or self._is_open):
                    self._held.add(name)
                    self._changed.wait()
                self._left[name] -= 1

    def grant(self, steps):
        with self._changed:
            self._left, self._held = Counter(dict.fromkeys(_LONG, steps)), set()
            self._changed.notify_all()

    def holds(self, worker):
        return worker.objectName() in self._held

    def release(self):
        self._is_open = True
        self.grant(0)


class Monkey:
    def __init__(self, launch, folder, table, seed, monkeypatch):
        self.pacemaker, self._seed = Pacemaker(monkeypatch), seed
        self._launch, self._folder, self._table = launch, folder, table
        self._choose, self.user = random.Random(seed), launch()
        self.done, self._wanted = [], table
        for saved in (FIXTURES, NEWEST):
            shutil.copytree(saved, folder / "files", dirs_exist_ok=True, copy_function=shutil.copy)

    def act(self):
        actions = {
            self.train: 10,
            self.key: 16,
            self.control: 22,
            self.tab: 12,
            self.poke: 14,
            self.add_node: 4,
            self.rewire: 3,
            self.scrub: 5,
            self.read_results: 5,
            self.change_data: 3,
            self.open: 3,
            self.menu: 5,
            self.save: 1,
            self.close: 0.3,
        }
        self._choose.seed(f"{self._seed} {len(self.done)}")
        action = self._choose.choices(list(actions), list(actions.values()))[0]
        self.done.append(action.__name__)
        action()
        self._answer_dialogs()
        self._catch_up()
        drawn = {node: item.look.title for node, item in self.user.scene.nodes.items()}
        labels, cards = (
            self.user.graph.labels,
            self.user.graph.children(self.user.scene.level.group),
        )
        assert drawn == {card: labels[card] for card in cards}, self.done[-8:]

    @property
    def state(self):
        """What a replay must repeat."""
        project = self.user.document.project
        runs = [(run.name, run.snapshot.epoch) for run in project.runs]
        return self.done[-1], self.user.window.workspace.name, project.design.graph, runs

    def _catch_up(self):
        window = self.user.window

        def is_at_rest():
            self._answer_dialogs()
            tabs = (tab for tab in window.workspace.tabs.values() if tab.isVisible())
            workers = (w for w in window.findChildren(Worker) if not self.pacemaker.holds(w))
            return all(tab.layout().count() for tab in tabs) and not any(w.busy for w in workers)

        if window.banner.words.text().startswith("Trying networks"):  # a search goes by the clock
            window.session.comparisons.worker.give_up()
        for steps in (0, _STEPS):
            self.pacemaker.grant(steps)
            self.user.wait(is_at_rest)
            window.trainer.collect()
            self.user.wait(is_at_rest)
        self.pacemaker.grant(0)

    def train(self):
        self.user.press("F5")

    def key(self):
        self.user.press(self._choose.choice(_KEYS))

    def control(self):
        kinds = QAbstractButton, QComboBox, QAbstractSpinBox, QLineEdit, QSlider
        widget = self._any(lambda w: isinstance(w, kinds))
        if isinstance(widget, QComboBox) and widget.count():
            widget.setFocus()
            self.user.press(*[self._choose.choice(["Up", "Down"])] * self._choose.randint(1, 3))
        elif isinstance(widget, QAbstractSpinBox | QLineEdit):
            widget.setFocus()
            self.user.press("Ctrl+A", "Backspace")
            self.user.type(self._choose.choice(_TYPED) + "\n")
        else:
            self.user.click(self._somewhere_in(widget))

    def tab(self):
        self.user.click(self._somewhere_in(self._any(lambda w: isinstance(w, QTabBar))))

    def poke(self):
        panel = self._choose.choice(
            [p for p in self.user.window.workspace.tabs.values() if not p.visibleRegion().isEmpty()]
        )
        start, end = self._somewhere_in(panel), self._somewhere_in(panel)
        self.user.hover(start)
        if (chance := self._choose.random()) < 0.5:
            self.user.drag(start, end)
        else:
            self.user.click(start, *[RIGHT] * (chance > 0.95))

    def add_node(self):
        self.user.press("Ctrl+E", "Right")
        self.user.type(self._choose.choice(_NODES) + "\n")

    def rewire(self):
        user, window = self.user, self.user.window
        window.workspace.show_panel("Network")  # a text field may keep Ctrl+E to itself
        if labels := [item.look.title for item in user.scene.nodes.values()]:
            start, end = self._choose.choices(labels, k=2)
            user.drag(
                self._choose.choice([user.outlet, user.inlet, user.node])(start), user.node(end)
            )

    def scrub(self):
        slider = self.user.window.toolbar.timeline.slider
        slider.setFocus()
        self.user.press(self._choose.choice(["Home", "End", "Left", "Right"]))
        self.user.drag(self._somewhere_in(slider), self._somewhere_in(slider))

    def read_results(self):
        self.user.press("Ctrl+5")
        bar = self.user.window.workspace.page.verticalScrollBar()
        bar.setValue(self._choose.randint(0, bar.maximum()))

    def change_data(self):
        self.user.pick(self.user.window.toolbar.data_menu, self._choose.choice(_DATA))

    def open(self):
        (broken := self._folder / "broken.talweg").write_bytes(damaged(len(self.done))[2])
        saved = sorted(self._folder.glob("files/*.talweg"))
        self._wanted = self._choose.choice(
            [self._table, *[broken] * 3, *saved, *lessons().values()]
        )
        self.user.press("Ctrl+O")

    def menu(self):
        menus = self.user.window.menus
        menu = self._choose.choice(
            [
                menus.edit,
                menus.training,
                menus.lessons,
                menus.view,
                menus.help,
                self.user.window.compare_menu,
            ]
        )
        menu.aboutToShow.emit()  # which enables its actions
        actions = [a for a in menu.actions() if a.text() and a.isEnabled() and not a.menu()]
        actions = [a for a in actions if "Applications" not in a.text()]  # it changes the desktop
        self.user.pick(menu, self._choose.choice(actions).text().replace("&", ""))

    def save(self):
        self.user.press("Ctrl+S")

    def close(self):
        self.user.window.close()
        for _ in range(3):
            self._answer_dialogs()
            self.user.wait(lambda: not self.user.window.files.saving.busy)
            QApplication.processEvents()
        if not self.user.window.isVisible():
            self.user = self._launch()

    def _any(self, fits):
        widgets = self.user.window.centralWidget().findChildren(QWidget)
        in_sight = (w for w in widgets if w.isVisible() and not w.visibleRegion().isEmpty())
        return self._choose.choice([w for w in in_sight if w.isEnabled() and fits(w)])

    def _somewhere_in(self, widget):
        x, y = (self._choose.randrange(max(1, size)) for size in widget.size().toTuple())
        return self.user.at(widget, QPoint(x, y))

    def _answer_dialogs(self):
        while True:
            QApplication.processEvents()
            dialogs = [d for d in self.user.window.findChildren(QDialog) if d.isVisible()]
            if popup := QApplication.activePopupWidget():
                actions = [a for a in popup.actions() if a.isEnabled() and not a.menu()]
                popup.close()
                if actions and self._choose.random() < 0.5:
                    self._choose.choice(actions).trigger()
            elif not dialogs:
                return
            elif isinstance(dialog := dialogs[-1], QMessageBox):
                self._choose.choice(dialog.buttons()).click()
            elif isinstance(dialog, QFileDialog) and dialog.defaultSuffix():
                name = f"files/{len(self.done)}-{self._choose.random()}.{dialog.defaultSuffix()}"
                self.user.name_file(self._folder / name, settle=False)
            elif isinstance(dialog, QFileDialog) and not dialog.property("answered"):
                dialog.setProperty("answered", True)
                self.user.name_file(self._wanted, settle=False)
            else:
                dialog.reject()
