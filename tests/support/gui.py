"""A user: real mouse and key events, sent to the window as the system would send them."""

from pathlib import Path

from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QApplication,
    QFileDialog,
    QLineEdit,
    QMenu,
    QMessageBox,
    QScrollArea,
    QTabWidget,
)

from talweg_app.workers import Worker

LEFT, RIGHT, MIDDLE = (
    Qt.MouseButton.LeftButton,
    Qt.MouseButton.RightButton,
    Qt.MouseButton.MiddleButton,
)
PLAIN, SHIFT = Qt.KeyboardModifier.NoModifier, Qt.KeyboardModifier.ShiftModifier
PATIENCE_MS = 90_000


class User:
    """Points are in the window's coordinates. Nodes go by the labels on the canvas."""

    def __init__(self, window, qtbot):
        self.window, self._qtbot = window, qtbot
        self.document, self.canvas = window.document, window.canvas
        self.scene = window.canvas.graph_scene

    # What is seen

    @property
    def banner(self):
        return self.window.banner.words.text()

    @property
    def graph(self):
        return self.document.graph

    @property
    def snapshot(self):
        return self.document.snapshot

    @property
    def chain(self):
        """The kinds of the wired nodes on the canvas, in the order of the flow."""
        graph = self.scene.graph
        looks = (self.scene.nodes[i].look for i in graph.card_order if i in self.scene.nodes)
        return [look.title if look.is_group else look.op.title for look in looks if look.live]

    @property
    def tabs(self):
        """The tabs of all the panels that a model of a table has a use for."""
        return {t: tab for t, tab in self.window.workspace.tabs.items() if t != "Forecast"}

    def panel(self, title):
        return self.window.workspace.tabs[title].panel

    def id_of(self, label):
        ids = {item.look.title: i for i, item in reversed(self.scene.nodes.items())}
        assert label in ids, f"{label} is not among {list(ids)}"
        return ids[label]

    def look_of(self, label):
        return self.scene.nodes[self.id_of(label)].look

    def dialog(self, kind):
        def shown():
            return [w for w in QApplication.topLevelWidgets() if type(w) is kind and w.isVisible()]

        self.wait(shown)
        return shown()[0]

    # Where things are

    def at(self, widget, point=None):
        return widget.mapTo(widget.window(), widget.rect().center() if point is None else point)

    def on_canvas(self, point):
        self.show(self.canvas)
        return self.at(self.canvas.viewport(), self.canvas.mapFromScene(point))

    def node(self, label, offset=None):
        return self.on_canvas(
            self.scene.body_of(self.id_of(label)).center() + (offset or QPointF())
        )

    def inlet(self, label, rank=0):
        ports, body = self.graph.inlets(self.id_of(label)), self.scene.body_of(self.id_of(label))
        place = self.scene.sheet.inlet(ports[rank]) if ports else (body.left(), body.center().y())
        return self.on_canvas(QPointF(*place))

    def outlet(self, label, rank=0):
        ports, body = self.graph.outlets(self.id_of(label)), self.scene.body_of(self.id_of(label))
        place = self.scene.sheet.outlet(ports[rank]) if ports else (body.right(), body.center().y())
        return self.on_canvas(QPointF(*place))

    def wire(self, source, target):
        self.scene.settle()
        inlets = self.graph.inlets(self.id_of(target))
        wire = next(w for w in self.graph.wires_from(self.id_of(source)) if w.target in inlets)
        return self.on_canvas(self.scene.wires[wire].middle)

    def chip(self, kind):
        return self.at(self.show(self.window.node_palette.chips[kind]))

    def blank(self, across=0.5, down=0.85):
        size = self.canvas.viewport().size()
        point = QPoint(int(across * size.width()), int(down * size.height()))
        return self.at(self.canvas.viewport(), point)

    def on_plot(self, plot, x, y):
        return self.at(plot, plot.mapFromScene(plot.box.mapViewToScene(QPointF(x, y))))

    # What is done

    def wait(self, condition):
        self._qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE_MS)

    def settle(self):
        """Waits until no background work is left."""
        QApplication.processEvents()
        tabs = [tab for tab in self.window.workspace.tabs.values() if tab.isVisible()]
        self.wait(lambda: all(tab.layout().count() for tab in tabs))
        while busy := [worker for worker in self.window.findChildren(Worker) if worker.busy]:
            self.wait(lambda: not any(worker.busy for worker in busy))
        QApplication.processEvents()

    def switch_to(self, name):
        if name != self.window.workspace.name:
            bar = self.window.workspace.switcher
            index = next(i for i in range(bar.count()) if bar.tabText(i) == name)
            self.click_on(bar, self.at(bar, bar.tabRect(index).center()))

    def show(self, widget):
        """Clicks the tabs, and scrolls, to bring a widget into sight."""
        workspace, inspector = self.window.workspace, self.window.inspector
        for tab in workspace.tabs.values():
            if tab is widget or tab.isAncestorOf(widget):
                self.switch_to(workspace.home_of(tab.title))
        if inspector.isAncestorOf(widget) and not (
            inspector.isVisible() and workspace.name == "Page"
        ):
            is_data = inspector.data is widget or inspector.data.isAncestorOf(widget)
            self.switch_to("Data" if is_data else "Build")
        holders = [widget]
        while holders[0].parentWidget() and not holders[0].isWindow():
            holders.insert(0, holders[0].parentWidget())
        for holder in holders:
            if isinstance(holder, QTabWidget):
                pages = [i for i in range(holder.count()) if holder.widget(i) in holders]
                if pages and pages[0] != holder.currentIndex():
                    bar = holder.tabBar()
                    self.click_on(bar, self.at(bar, bar.tabRect(pages[0]).center()))
            elif isinstance(holder, QScrollArea):
                QApplication.processEvents()
                holder.ensureWidgetVisible(widget)
        QApplication.processEvents()
        assert widget.isVisible()
        return widget

    def click(self, target, button=LEFT, keys=PLAIN):
        if isinstance(target, QPoint):
            self.click_on(self.window, target, button, keys)
        elif target.inherits("QCheckBox"):
            self.click_on(target, self.at(self.show(target), QPoint(8, target.height() // 2)))
        else:
            self.click_on(target, self.at(self.show(target)), button, keys)

    def click_on(self, within, point, button=LEFT, keys=PLAIN):
        if not QApplication.activePopupWidget():
            self._focused()
        QTest.mouseClick(within.window().windowHandle(), button, keys, point)
        QApplication.processEvents()

    def double_click(self, point):
        self._focused()
        QTest.mouseDClick(self.window.windowHandle(), LEFT, PLAIN, point)
        QApplication.processEvents()

    def hover(self, point):
        QTest.mouseMove(self.window.windowHandle(), point)
        QApplication.processEvents()

    def drag(self, start, end, button=LEFT, *, release=True):
        self.hold(start, button)
        for share in (0.3, 0.7, 1):
            self.hover(start + (end - start) * share)
        if release:
            self.release(end, button)

    def hold(self, point, button=LEFT):
        QTest.mousePress(self.window.windowHandle(), button, PLAIN, point)

    def release(self, point, button=LEFT):
        QTest.mouseRelease(self.window.windowHandle(), button, PLAIN, point)
        QApplication.processEvents()

    def press(self, *shortcuts):
        for shortcut in shortcuts:
            QTest.keySequence(self._focused(), QKeySequence(shortcut))
            QApplication.processEvents()

    def type(self, text):
        for character in text:
            QTest.keyClick(self._focused(), Qt.Key.Key_Return if character == "\n" else character)
            QApplication.processEvents()

    def _focused(self):
        front = QApplication.activeModalWidget() or self.window
        if not front.isActiveWindow():
            self.wait(lambda: front.activateWindow() or front.isActiveWindow())
        return front.windowHandle()

    def fill(self, field, text):
        self.click(field)
        self.press("Ctrl+A", "Backspace")
        self.type(f"{text}\n")

    def choose(self, choice, title):
        """Steps through a combo box's list with the keyboard."""
        self.click(choice)
        view = choice.view()
        QTest.keyClick(view, Qt.Key.Key_Home)
        while view.currentIndex().data() != title:
            assert view.currentIndex().row() < choice.count() - 1, f"no {title}"
            QTest.keyClick(view, Qt.Key.Key_Down)
        QTest.keyClick(view, Qt.Key.Key_Return)
        self.wait(lambda: not view.isVisible())

    def pick(self, menu: QMenu, *titles):
        """Clicks through a menu and its submenus."""
        for title in titles:
            if not menu.isVisible():
                menu.popup(self.window.mapToGlobal(QPoint(20, 20)))
            titled = [a for a in menu.actions() if a.text().replace("&", "").startswith(title)]
            action = next((a for a in titled if a.text().replace("&", "") == title), titled[0])
            assert action.isEnabled()
            self.click_on(menu, menu.actionGeometry(action).center())
            menu = action.menu()
        QApplication.processEvents()

    def follow_link(self, browser, text):
        cursor = self.show(browser).document().find(text)
        cursor.setPosition(cursor.selectionStart() + 2)
        browser.setTextCursor(cursor)
        self.click(self.at(browser.viewport(), browser.cursorRect().center()))
        self.settle()

    def accept_offer(self, text):
        self.click(next(b for b in self.window.banner.buttons if b.text().startswith(text)))

    def answer(self, button):
        box = self.dialog(QMessageBox)
        text = box.text()
        self.click(box.button(getattr(QMessageBox.StandardButton, button)))
        return text

    def name_file(self, path: Path, *, settle=True):
        dialog = self.dialog(QFileDialog)
        field = dialog.findChild(QLineEdit, "fileNameEdit")
        field.setText(str(path))
        QTest.keyClick(field, Qt.Key.Key_Return)
        if settle:
            self.settle()

    def setting(self, name):
        page = self.window.inspector.training
        if page.form.editors[name].isHidden() and not page.more.is_open:
            self.click(page.more.heading)
        return page.form.editors[name]

    def node_field(self, label, name):
        self.click(self.node(label))
        return self.window.inspector.node.forms[self.look_of(label).op.kind].editors[name]

    def use_data(self, title):
        self.pick(self.window.toolbar.data_menu, title)
        self.settle()

    def open(self, path):
        self.press("Ctrl+O")
        self.name_file(path)

    def save(self, path):
        self.press("Ctrl+Shift+S")
        self.name_file(path)

    def train(self, epochs=None):
        """At full speed, to the end."""
        if epochs:
            self.fill(self.setting("epochs"), epochs)
        if not self.window.toolbar.full_speed.value:
            self.click(self.window.toolbar.full_speed)
        self.click(self.window.toolbar.train_button)
        self.settle()
        return self.snapshot

    def start_training(self):
        """At the default pace, until a few epochs have been drawn."""
        self.click(self.window.toolbar.train_button)
        self.wait(lambda: self.window.trainer.running and self.snapshot and self.snapshot.epoch > 2)
