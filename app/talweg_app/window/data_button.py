"""The button that names the data in use, and its menu of other data."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QMenu, QPushButton, QWidget

from talweg.data import BUILT_IN, Published, download_size, is_available
from talweg.pretrained.cache import cache_size, clear_cache
from talweg.wording import megabytes
from talweg_app.controllers.importing import Importer
from talweg_app.theme import icon, theme
from talweg_app.widgets.basics import Action, described, without_mnemonics
from talweg_app.window.files.dialogs import choose_folder
from talweg_app.window.files.project_files import Files

FOLDER_TIP = "If you have its files already. Talweg checks them and keeps a copy."


class DataButton(QPushButton):
    drawing_wanted = Signal()

    def __init__(self, importer: Importer, files: Files) -> None:
        super().__init__()
        described(self, "Data", "Choose a built-in set, or open a table.")
        self.sets = QMenu("&Built-in Data", self, toolTipsVisible=True)
        self._published: dict[Published, Action] = {}
        kind = None
        for entry in BUILT_IN.values():
            if entry.source.kind != kind:
                self.sets.addSeparator()
            kind, choose = entry.source.kind, partial(importer.choose_data, entry.source)
            self.sets.addAction(action := Action(self, entry.title, entry.description, choose))
            if isinstance(entry.source, Published):
                self._published[entry.source] = action
        folders = QMenu("From a &Folder", self, toolTipsVisible=True)
        for source in self._published:
            use = partial(use_folder, self, importer, source)
            folders.addAction(Action(self, f"{source.title}…", FOLDER_TIP, use))
        self.sets.addMenu(folders)
        self.open_table = Action(
            self,
            "Open a &Table…",
            "Start a new project on a table, an array or a text of your own.",
            files.choose_table,
            "Ctrl+T",
        )
        self.sets.addSeparator()
        tip = "Start a new project on a folder that has a subfolder for each class."
        self.open_pictures = Action(self, "Open P&ictures…", tip, files.choose_pictures)
        self.sets.addActions([self.open_table, self.open_pictures])
        tip = "Start a data set of two inputs, in the Draw panel."
        self.sets.addAction(Action(self, "&Draw Your Own", tip, self.drawing_wanted.emit))
        tip = "Delete what pretrained networks have made of your photos and texts."
        self.clear_cache = Action(self, "&Clear the Cache", tip, partial(_clear_cache, importer))
        self.sets.addSeparator()
        self.sets.addAction(self.clear_cache)
        self.sets.aboutToShow.connect(self._mark_downloads)
        self.setMenu(self.sets)

    def show_title(self, title: str) -> None:
        metrics = self.fontMetrics()
        is_tight = theme().scale > 1  # on a projector, the toolbar has no room to spare
        room = (7 if is_tight else 9) * metrics.height()
        title = without_mnemonics(metrics.elidedText(title, Qt.TextElideMode.ElideMiddle, room))
        self.setText(f" {title} " if is_tight else f" Data: {title} ")
        self.setIcon(icon("table"))
        self.setMinimumWidth(self.sizeHint().width())

    def _mark_downloads(self) -> None:
        self.clear_cache.setText(
            f"&Clear the Cache of Features ({megabytes(size := cache_size())})"
        )
        self.clear_cache.setVisible(size > 0)
        for source, action in self._published.items():
            cost = "" if is_available(source) else f" (download {download_size(source)})"
            action.setText(source.title + cost)


def _clear_cache(importer: Importer) -> None:
    document = importer.document
    document.data.reading_began.emit("Clearing the cache…")
    document.data.reading.request(lambda _: clear_cache(), lambda _: None, document.refuse)


def use_folder(parent: QWidget, importer: Importer, source: Published) -> None:
    title = f"The folder that holds {source.title}"
    choose_folder(parent, title, lambda path: importer.choose_data(source, folder=path))
