"""Keeping a group in the palette, and handing it on as a file."""

import re
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from talweg.errors import FileError
from talweg.files.group_files import group_alone, open_group, save_group
from talweg.network import Graph
from talweg.network.groups.library import GROUP_SUFFIX, group_of
from talweg_app.document import Document
from talweg_app.editor.canvas import Canvas
from talweg_app.editor.shelf import name_of
from talweg_app.window.files import dialogs
from talweg_app.window.files.project_files import GROUPS
from talweg_app.window.files.writer import Writer


class GroupFiles(QObject):
    def __init__(self, window: QWidget, document: Document, canvas: Canvas, writer: Writer) -> None:
        super().__init__(window)
        self._window, self._document, self._canvas, self._writer = window, document, canvas, writer

    def _chosen(self) -> Graph | None:
        """The selected group, or else the open one."""
        scene = self._canvas.graph_scene
        group = (
            scene.only_selected if scene.only_selected in scene.graph.groups else scene.level.group
        )
        if group is None:
            self._document.refused.emit("Select a group first. Edit > Group makes one.")
            return None
        return group_alone(scene.graph, group)

    def keep(self) -> None:
        if (group := self._chosen()) is None:
            return
        shelf, name = self._canvas.shelf, name_of(group)
        if shelf.kept.get(shelf.path_for(name), group) == group:
            self._keep(group)
        else:
            question = f"The palette has another group called “{name}”. Replace it?"
            dialogs.ask(self._window, question, {dialogs.Button.Yes: partial(self._keep, group)})

    def _keep(self, group: Graph) -> None:
        try:
            self._canvas.shelf.keep(group)
        except FileError as problem:
            self._document.refuse(problem)
        else:
            self._writer.saved.emit(f"{name_of(group)} is now in the palette, under Groups.")

    def save(self) -> None:
        if (group := self._chosen()) is None:
            return

        def write(path: Path) -> None:
            self._writer.write(partial(save_group, group, group_of(group), path), path)

        name = "-".join(re.findall(r"\w+", name_of(group))) or "group"
        dialogs.choose_file(self._window, "Save a group", GROUPS, write, name + GROUP_SUFFIX)

    def choose(self) -> None:
        dialogs.choose_file(self._window, "Add a group", GROUPS, self.add)

    def add(self, path: Path) -> None:
        try:
            self._canvas.add(open_group(path))
        except FileError as problem:
            self._document.refuse(problem)
