"""What holds for the whole window: names, the keyboard, the layout, and help."""

from PySide6.QtCore import QEvent, QObject, QPoint, Qt
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSlider,
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QDialog,
    QHeaderView,
    QLineEdit,
    QMessageBox,
    QScrollBar,
    QTabBar,
    QTreeWidget,
    QWidget,
)

from talweg_app.shipped import lessons

_CONTROLS = QAbstractButton, QAbstractSlider, QAbstractSpinBox, QComboBox, QLineEdit, QTabBar


def controls_in_sight(window):
    return {
        widget
        for widget in window.centralWidget().findChildren(QWidget)
        if isinstance(widget, (*_CONTROLS, QAbstractItemView))
        and not isinstance(widget, QScrollBar | QHeaderView)
        and not isinstance(widget.parent(), (*_CONTROLS, QAbstractItemView))
        and widget.isVisible()
        and widget.isEnabled()
    }


def test_every_control_has_a_name_and_is_reached_by_tab(user, own_table):
    window = user.window
    user.open(lessons()["batches"])
    user.open(own_table)
    user.pick(window.menus.view, "Reset the Layout")
    user.pick(window.menus.lessons, "Write")
    user.train(3)
    for turn in range(4):
        for tabs in (*window.workspace.groups, window.inspector):
            tabs.setCurrentIndex(turn % tabs.count())
        user.settle()
        controls, reached = controls_in_sight(window), set()
        for _ in range(len(controls) + 30):
            user.press("Tab")
            reached.add(QApplication.focusWidget())
        groups = [w.group() for w in reached if isinstance(w, QAbstractButton) and w.group()]
        reached.update(button for group in groups for button in group.buttons())  # by arrows
        assert [type(w) for w in controls if not w.accessibleName()] == []
        assert [w.accessibleName() for w in controls - reached] == []


def test_the_surface_is_explored_with_the_keyboard(user):
    user.train(5)
    plot = user.panel("Error surface").map
    (left, right), _ = plot.ranges
    plot.setFocus(Qt.FocusReason.TabFocusReason)
    user.press("Right", "=")
    assert plot.ranges[0][0] > left and plot.ranges[0][1] - plot.ranges[0][0] < right - left
    user.settle()
    user.press("Return")
    user.settle()
    assert user.window.trainer.moment.name == "Run 2 from the surface"


def test_the_layout_is_remembered_and_can_be_reset(launch):
    user = launch()
    handle, usual = user.window.workspace.handle(1), user.window.workspace.sizes()
    user.drag(user.at(handle), user.at(handle) + QPoint(0, 60))
    dragged = user.window.workspace.sizes()
    assert dragged[0] > usual[0] + 40
    user.window.close()
    user.wait(lambda: not user.window.isVisible())
    user = launch()
    assert user.window.workspace.sizes() == dragged
    user.pick(user.window.menus.view, "Show", "Palette")
    assert not user.window.node_palette.isVisible()
    user.pick(user.window.menus.view, "Reset the Layout")
    assert user.window.workspace.sizes() == usual and user.window.node_palette.isVisible()


def test_help_lists_the_shortcuts_and_tells_the_version(user):
    user.press("F1")
    dialog = user.dialog(QDialog)
    flags = Qt.MatchFlag.MatchRecursive
    assert dialog.findChild(QTreeWidget).findItems("Step", flags)[0].text(1) == "F6 or Ctrl+."
    dialog.close()
    user.pick(user.window.menus.help, "About")
    box = user.dialog(QMessageBox)
    assert "Talweg 0." in box.informativeText() and not box.iconPixmap().isNull()
    box.close()


def test_no_part_flashes_up_as_a_window_of_its_own(launch, qapp):
    class Watcher(QObject):
        def eventFilter(self, watched, event):
            if event.type() == QEvent.Type.Show and watched.isWidgetType() and watched.isWindow():
                shown.append(type(watched).__name__)
            return False

    shown, watcher = [], Watcher()
    qapp.installEventFilter(watcher)
    user = launch()
    user.train(2)
    for title in user.tabs:
        user.show(user.panel(title))
    qapp.removeEventFilter(watcher)
    assert shown == ["MainWindow"]
