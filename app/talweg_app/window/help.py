"""The About box, and the list of shortcuts."""

from collections.abc import Iterator

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QMainWindow,
    QMenu,
    QMessageBox,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

from talweg_app.shipped import LICENSES
from talweg_app.theme import icon
from talweg_app.widgets.basics import described
from talweg_app.widgets.layouts import column
from talweg_app.window.files.crash_reporter import versions
from talweg_app.window.files.dialogs import message_box
from talweg_app.window.manual import show_licenses

_OUTSIDE_MENUS = {
    "Canvas": {
        "Add a node, or wire the selected one": "Type its name, or “wire”",
        "Select a neighbor; add it": "Arrows; Shift+arrows",
        "Move the selection": "Ctrl+arrows",
        "Open the node's settings; go back": "Enter; Esc",
        "Set its units or its rate": "Type the number",
        "Pan": "Space and drag",
    },
    "Panels": {
        "Next control; next tab": "Tab; arrows",
        "Error surface: pan; zoom; start from the middle": "Arrows; + and −; Enter",
        "3D: turn": "Arrows",
        "Draw: move; lower or lift the pen": "Arrows; Space",
        "Runs: show; rename; delete": "Space; F2; Delete",
        "Table: change a column; a row": "Enter; Shift+Space",
    },
}


def show_about(window: QWidget) -> None:
    box = message_box(window, "Talweg", QMessageBox.Icon.NoIcon)
    box.setWindowTitle("About Talweg")
    box.setIconPixmap(icon("talweg").pixmap(72))
    box.setInformativeText(
        "Draw a neural network, train it on real data, and see why it stalls.\n\n"
        "A talweg is the line along the bottom of a valley.\n\n"
        "It is free under the MIT license, and uses Qt under the LGPL, version 3. "
        f"The Data workspace credits each data set.\n\n{versions()}"
    )
    if LICENSES.is_dir():
        box.addButton(QMessageBox.StandardButton.Ok)
        licenses = box.addButton("Licenses…", QMessageBox.ButtonRole.HelpRole)
        licenses.clicked.connect(lambda: show_licenses(window))
    box.open()


def show_shortcuts(window: QMainWindow) -> None:
    """Lists the shortcuts. Those of the menus are read from the menus, so they cannot go stale."""
    tree = described(QTreeWidget(columnCount=2), "Shortcuts", "")
    tree.setHeaderHidden(True)
    menus = {_title(a): dict(_shortcuts_in(a)) for a in window.menuBar().actions()}
    for title, keys in (menus | _OUTSIDE_MENUS).items():
        if keys:
            heading = QTreeWidgetItem(tree, [title])
            heading.addChildren([QTreeWidgetItem(list(entry)) for entry in keys.items()])
    tree.expandAll()
    tree.resizeColumnToContents(0)
    dialog, buttons = QDialog(window), QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setWindowTitle("Keyboard Shortcuts")
    dialog.setLayout(column(tree, buttons, margin=10))
    dialog.resize(tree.columnWidth(0) + 15 * tree.fontMetrics().height(), window.height() * 4 // 5)
    buttons.rejected.connect(dialog.reject)
    dialog.show()


def _title(action: QAction) -> str:
    return action.iconText().strip()


def _shortcuts_in(action: QAction) -> Iterator[tuple[str, str]]:
    if isinstance(menu := action.menu(), QMenu):
        for each in menu.actions():
            yield from _shortcuts_in(each)
    elif keys := [k.toString(QKeySequence.SequenceFormat.NativeText) for k in action.shortcuts()]:
        yield _title(action), " or ".join([key for key in keys if key == keys[0] or "+" in key][:2])
