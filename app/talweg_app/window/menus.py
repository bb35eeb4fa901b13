"""The menu bar, and with it every shortcut."""

import sys
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QSettings
from PySide6.QtGui import QActionGroup, QKeySequence
from PySide6.QtWidgets import QMenu, QWidget

from talweg.files import open_project
from talweg_app.lesson.gallery import Gallery
from talweg_app.shipped import COURSE, MANUAL, examples, lessons
from talweg_app.theme import theme
from talweg_app.widgets.basics import Action, without_mnemonics
from talweg_app.window import menu_entry
from talweg_app.window.help import show_about, show_shortcuts
from talweg_app.window.manual import Reader, new_manual
from talweg_app.window.parts import WindowParts
from talweg_app.workspaces.catalog import WORKSPACES
from talweg_app.workspaces.workspace import OWN

Key = QKeySequence.StandardKey


class Menus:
    def __init__(self, window: WindowParts, paste: Callable[[], None]) -> None:
        self._window, self._paste = window, paste
        self._action = partial(Action, window)
        self._gallery: Gallery | None = None
        self.manual: Reader | None = None
        self.file = self._file_menu()
        self.edit = self._edit_menu()
        self.training = self._menu("T&raining")
        self.training.addActions([window.toolbar.train, window.toolbar.step, window.toolbar.reset])
        tip = "Start a new run from the weights that are shown."
        self.training.addAction(
            self._action("&Branch from Here", tip, window.trainer.branch, "Ctrl+B")
        )
        window.menuBar().addMenu(window.compare_menu)
        self.lessons = self._lessons_menu()
        self.view = self._view_menu()
        self.help = self._help_menu()

    def _menu(self, title: str) -> QMenu:
        menu = QMenu(title, self._window, toolTipsVisible=True)
        self._window.menuBar().addMenu(menu)
        return menu

    def _file_menu(self) -> QMenu:
        menu, action, files = self._menu("&File"), self._action, self._window.files
        menu.addAction(action("&New", "Start from a linear model.", files.new, Key.New))
        menu.addAction(
            action("&Open…", "Open a network or a table.", files.choose_network, Key.Open)
        )
        self.recent = menu.addMenu("Open &Recent")
        self.unsaved = menu.addMenu("Re&cover")
        shipped = menu.addMenu("&Examples")
        for name, path in examples().items():
            shipped.addAction(
                action(name.upper(), "A network to train.", partial(files.open, path))
            )
        menu.aboutToShow.connect(self._list_recent)
        data = self._window.toolbar.data
        menu.addActions([data.open_table, data.open_pictures])
        tip = "Keep this design, and train it on another table."
        menu.addAction(action("Train on Other Ro&ws…", tip, files.choose_other_rows))
        menu.addMenu(self._window.toolbar.data_menu)
        menu.addSeparator()
        menu.addAction(action("&Save", "Save the network and its runs.", files.save, Key.Save))
        menu.addAction(
            action(
                "Save &As…", "Save under another name.", files.save_as, Key.SaveAs, "Ctrl+Shift+S"
            )
        )
        menu.addSeparator()
        menu.addAction(self._window.exports.predict)
        menu.addAction(self._window.exports.report)
        menu.addMenu(self._window.exports.menu)
        menu.addMenu(self._export_menu())
        menu.addSeparator()
        menu.addAction(
            action("&Quit", "Close this window.", self._window.close, Key.Quit, "Ctrl+Q", Key.Close)
        )
        return menu

    def _export_menu(self) -> QMenu:
        menu = QMenu("Export a &Picture", self._window, toolTipsVisible=True)
        menu.aboutToShow.connect(partial(self._list_panels, menu))
        return menu

    def _list_panels(self, menu: QMenu) -> None:
        menu.clear()
        for group in filter(QWidget.isVisible, self._window.workspace.groups):
            menu.addAction(
                Action(menu, f"{group.front}…", "As a picture or as numbers.", group.export)
            )

    def _list_recent(self) -> None:
        self.recent.clear()
        files = self._window.files
        for path in files.recent:
            self.recent.addAction(
                Action(
                    self.recent, without_mnemonics(path.name), str(path), partial(files.open, path)
                )
            )
        self.recent.setEnabled(bool(files.recent))
        self.unsaved.clear()
        recovery = self._window.recovery
        for slot in recovery.orphans:
            recover = partial(recovery.recover, slot)
            self.unsaved.addAction(
                Action(self.unsaved, f"Unsaved Work of {slot.time}", "", recover)
            )
        self.unsaved.menuAction().setVisible(bool(recovery.orphans))

    def _edit_menu(self) -> QMenu:
        menu, action, window = self._menu("&Edit"), self._action, self._window
        stack, edits = window.document.undo_stack, window.canvas.edits
        self.undo = action(
            "&Undo", "Take back the last edit.", stack.undo, Key.Undo, icon_name="undo"
        )
        self.redo = action(
            "&Redo", "Make it again.", stack.redo, "Ctrl+Shift+Z", "Ctrl+Y", icon_name="redo"
        )
        self.tidy = action(
            "Tidy &Layout", "Line the nodes up.", window.tidy, "Ctrl+L", icon_name="tidy"
        )
        stack.indexChanged.connect(self._name_undo)
        self._name_undo()
        menu.addActions([self.undo, self.redo])
        menu.addSeparator()
        menu.addActions(
            [
                action("Cu&t", "Cut the selected nodes.", edits.cut, Key.Cut),
                action("&Copy", "Copy the selected nodes.", edits.copy, Key.Copy),
                action("&Paste", "Paste nodes, or cells as a table.", self._paste, Key.Paste),
                action("&Duplicate", "Copy and paste at once.", edits.duplicate, "Ctrl+D"),
                action(
                    "D&elete",
                    "Delete the selection, and wire its neighbors together.",
                    edits.delete,
                    "Del",
                    "Backspace",
                ),
                action("Select &All", "Select every node.", edits.select_all, Key.SelectAll),
            ]
        )
        canvas = window.canvas
        value = action(
            "Type Its &Value", "Its units or its rate. Or just type digits.", canvas.type_size
        )
        tip = (
            "Let the signal skip the selected nodes, or mute a wire into a join. Do it again to "
            "undo it."
        )
        own = [
            action("&Bypass or Mute", tip, edits.toggle_bypass, "Ctrl+/"),
            action(
                "Re&peat…",
                "Make the selection a group that runs several times in a row.",
                canvas.type_repeats,
                "Ctrl+Shift+D",
            ),
            action(
                "Share &Weights",
                "Let the selected layers share their weights, or stop sharing them.",
                edits.toggle_sharing,
                "Ctrl+K",
            ),
            action("&Group", "Make the selection into one node.", canvas.group_selection, "Ctrl+J"),
            action("U&ngroup", "Put a group's nodes in its place.", edits.ungroup, "Ctrl+Shift+J"),
        ]
        menu.addActions(own)
        menu.addMenu(groups := self._groups_menu())
        menu.addSeparator()
        menu.addAction(self.tidy)
        tip = "Replace the network and its training settings with the defaults for this data."
        menu.addAction(action("Use the De&fault Network", tip, window.document.restore_defaults))
        self.node = QMenu(window, toolTipsVisible=True)
        self.node.addActions([value, action("&Settings", "", window.canvas.node_opened.emit), *own])
        self.node.addMenu(groups)
        self.node.addSeparator()
        self.node.addActions(
            [a for a in menu.actions() if a.iconText() in ("Cut", "Copy", "Duplicate", "Delete")]
        )
        self.node.insertAction(value, enter := action("&Open", "", window.canvas.open_group))
        scene = window.canvas.graph_scene
        self.node.aboutToShow.connect(
            lambda: enter.setVisible(window.canvas.can_open(scene.only_selected))
        )
        window.canvas.menu_wanted.connect(self.node.popup)
        return menu

    def _groups_menu(self) -> QMenu:
        action, canvas, files = self._action, self._window.canvas, self._window.groups
        menu = QMenu("Gr&oups", self._window, toolTipsVisible=True)
        menu.addActions(
            [
                action("&Open the Group", "Or double-click it.", canvas.open_group, "Alt+Down"),
                action("&Close the Group", "Or press Esc.", canvas.close_group, "Alt+Up"),
                action("The &Next Repeat", "", partial(canvas.page_by, 1), "Alt+Right"),
                action("The Repeat &Before", "", partial(canvas.page_by, -1), "Alt+Left"),
            ]
        )
        menu.addSeparator()
        menu.addActions(
            [
                action("&Keep in the Palette", "To use it in any network.", files.keep),
                action("&Save as a File…", "Its nodes and settings, without weights.", files.save),
                action("&Add from a File…", "Add a group that someone saved.", files.choose),
            ]
        )
        return menu

    def _name_undo(self) -> None:
        stack = self._window.document.undo_stack
        self.undo.setEnabled(stack.canUndo())
        self.redo.setEnabled(stack.canRedo())
        self.undo.setText(f"&Undo {without_mnemonics(stack.undoText())}")
        self.redo.setText(f"&Redo {without_mnemonics(stack.redoText())}")

    def _lessons_menu(self) -> QMenu:
        menu, action, lesson = self._menu("&Lessons"), self._action, self._window.lesson
        window, tip = self._window, "A first course, from the perceptron on."
        menu.addAction(action("&Gallery…", tip, self.show_gallery, "Ctrl+G"))
        menu.addActions([lesson.running, lesson.back, lesson.next])
        menu.addSeparator()
        tip = "Put a text of your own beside the canvas. It is saved in the network's file."
        menu.addAction(write := action("&Write a Lesson", tip, lesson.write))
        copies = menu.addMenu("&Copy a Homework")
        for part in COURSE:
            tip, copy = "Open the lecturer's copy.", partial(self._copy_homework, part.homework)
            copies.addAction(action(part.title, tip, copy))
        menu.addActions([window.homework.hand_out, window.homework.grade])

        def enable() -> None:
            own = window.document.project.lesson
            write.setEnabled(not (own and own.is_handout))
            window.homework.hand_out.setEnabled(bool(own and not own.is_handout))
            window.homework.grade.setEnabled(bool(own and not own.is_handout and own.has_tasks))

        menu.aboutToShow.connect(enable)
        return menu

    def show_gallery(self) -> None:
        self._gallery = self._gallery or Gallery(self._window, self._window.files.open)
        self._gallery.present()

    def _copy_homework(self, name: str) -> None:
        files, lesson = self._window.files, self._window.lesson
        files.replace_project(open_project(lessons()[name]), None, lesson.write)

    def show_manual(self, page: str) -> None:
        self.manual = self.manual or new_manual(self._window)
        self.manual.open_page(MANUAL / f"{page}.md")

    def _help_menu(self) -> QMenu:
        menu, action, window = self._menu("&Help"), self._action, self._window
        menu.addAction(action("&Manual", "", partial(self.show_manual, "window"), "Shift+F1"))
        menu.addAction(action("&Tutorial", "", partial(self.show_manual, "tutorial")))
        menu.addAction(action("&Keyboard Shortcuts", "", partial(show_shortcuts, window), "F1"))
        menu.addAction(action("&Glossary", "", partial(self.show_manual, "glossary")))
        if sys.platform == "linux":  # elsewhere the installer does this
            tip = "List Talweg among your applications, and let it open .talweg files."
            listing = action("Show in the A&pplications Menu", tip, self._toggle_menu_entry)
            listing.setCheckable(True)
            menu.aboutToShow.connect(lambda: listing.setChecked(menu_entry.is_installed()))
            menu.addAction(listing)
        menu.addAction(action("&About Talweg", "", partial(show_about, window)))
        return menu

    def _toggle_menu_entry(self) -> None:
        try:
            (menu_entry.remove if menu_entry.is_installed() else menu_entry.install)()
        except OSError as error:
            self._window.document.refused.emit(f"The menu could not be changed: {error.strerror}.")

    def _add_layout(self, menu: QMenu) -> None:
        workspace, action = self._window.workspace, self._action
        for number, name in enumerate((*WORKSPACES, OWN), 1):
            switch = action(f"&{name}", "", partial(workspace.switch_to, name), f"Ctrl+{number}")
            (menu if name in WORKSPACES else self._window).addAction(switch)
        panels, parts = menu.addMenu("Go to a &Panel"), menu.addMenu("&Show")
        for title in workspace.tabs:
            panels.addAction(action(title, "", partial(workspace.go_to, title)))
        self._parts: dict[Action, str] = {}
        for name in workspace.side_bars:
            parts.addAction(toggle := action(f"&{name}", "", partial(workspace.toggle, name)))
            toggle.setCheckable(True)
            self._parts[toggle] = name
        parts.aboutToShow.connect(self._tick_parts)
        menu.addAction(action("&Reset the Layout", "Put the panels back.", workspace.reset_layout))

    def _tick_parts(self) -> None:
        for toggle, part in self._parts.items():
            toggle.setChecked(part not in self._window.workspace.closed)

    def _view_menu(self) -> QMenu:
        menu, action, canvas = self._menu("&View"), self._action, self._window.canvas
        self.fit = action(
            "&Fit the Network", "Show the whole network.", canvas.fit, "Ctrl+0", icon_name="fit"
        )
        menu.addAction(
            action(
                "Zoom &In",
                "Enlarge the canvas.",
                partial(canvas.zoom_by, 1.25),
                Key.ZoomIn,
                "Ctrl+=",
            )
        )
        menu.addAction(
            action("Zoom &Out", "Shrink the canvas.", partial(canvas.zoom_by, 0.8), Key.ZoomOut)
        )
        menu.addAction(self.fit)
        menu.addAction(
            action(
                "Go to the &Canvas",
                "Move the keyboard's focus to the canvas.",
                canvas.take_focus,
                "Ctrl+E",
            )
        )
        menu.addSeparator()
        schemes, group = menu.addMenu("Co&lors"), QActionGroup(menu)
        for name in ("system", "light", "dark"):
            choice = action(f"&{name.capitalize()}", "", partial(_choose_scheme, name))
            choice.setCheckable(True)
            choice.setChecked(name == QSettings().value("scheme", "system"))
            schemes.addAction(group.addAction(choice))
        tip = "Enlarge the text and lines, for a projector."
        menu.addAction(presenting := action("Pr&esentation", tip, _toggle_presenting, "F9"))
        presenting.setCheckable(True)
        menu.addSeparator()
        self._add_layout(menu)
        return menu


def _toggle_presenting() -> None:
    theme().present(theme().scale == 1)


def _choose_scheme(name: str) -> None:
    QSettings().setValue("scheme", name)
    theme().choose(name)
