"""The ways that a table comes in: opened, dropped on the window, or pasted."""

from pathlib import Path

from PySide6.QtCore import QEvent, QMimeData, QObject, QPoint, Qt
from PySide6.QtGui import QCursor, QDropEvent, QGuiApplication

from talweg.data import ReadOptions, TableFile
from talweg.data.sources import PICTURE_SUFFIXES
from talweg.files import is_project
from talweg_app.window.parts import WindowParts

PASTED = "Pasted cells"
_DRAGGING = QEvent.Type.DragEnter, QEvent.Type.DragMove, QEvent.Type.Drop


class TableImport(QObject):
    def __init__(self, window: WindowParts) -> None:
        super().__init__(window)
        self._window, self._document = window, window.document
        self._importer = window.session.importer
        window.setAcceptDrops(True)
        window.installEventFilter(self)
        self._importer.table_read.connect(self._show_table)
        self._importer.refusal_changed.connect(self._follow_refusal)
        window.inspector.data.other_rows_wanted.connect(window.files.choose_other_rows)
        window.inspector.data.test_file_wanted.connect(window.files.choose_test_file)

    def paste(self) -> None:
        """Pastes nodes, or else cells from a spreadsheet, or a file from the file manager."""
        if self._window.canvas.edits.paste():
            return
        data = QGuiApplication.clipboard().mimeData()
        if data and _holds_table(data):
            self._take(data, QCursor.pos())
        else:
            self._document.refused.emit(
                "There is nothing to paste. Copy some nodes, or two or more rows of a spreadsheet."
            )

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() not in _DRAGGING or not isinstance(event, QDropEvent):
            return False
        # A move would tell the program that it came from to delete the original.
        may_copy = bool(event.possibleActions() & Qt.DropAction.CopyAction)
        if may_copy and not event.source() and _holds_table(event.mimeData()):
            event.setDropAction(Qt.DropAction.CopyAction)
            event.accept()
            if event.type() == QEvent.Type.Drop:
                self._take(event.mimeData(), self._window.mapToGlobal(event.position().toPoint()))
        else:
            event.ignore()
        return True

    def _take(self, data: QMimeData, pointer: QPoint) -> None:
        """Takes in a dropped or pasted table.

        On the Results page it is rows to predict for, and elsewhere data or one example.
        """
        paths, workspace = _paths(data), self._window.workspace
        places = workspace.page, workspace.tabs["Predict"], workspace.tabs["New rows"]
        pointed_at = any(
            w.isVisible() and w.rect().contains(w.mapFromGlobal(pointer)) for w in places
        )
        predicting = pointed_at and self._document.project.chosen is not None
        dataset = self._document.data.dataset
        if len(paths) > 1:
            self._document.refused.emit(
                "Open one file at a time. A file of test rows can then be added under Data."
            )
        elif paths and predicting and not is_project(paths[0]):
            self._window.exports.predict_for(TableFile(path=str(paths[0])))
        elif (
            paths
            and paths[0].suffix.lower() in PICTURE_SUFFIXES
            and dataset
            and dataset.encoder.takes_pictures
        ):
            self._window.workspace.show_panel("Example").use(TableFile(path=str(paths[0])))  # type: ignore[attr-defined]
        elif paths:
            self._window.files.open(paths[0])
        else:
            text = data.text()
            from_a_sheet = data.hasHtml() and "\t" in text
            options = ReadOptions(separator="\t" if from_a_sheet else None)
            content = text.encode(errors="replace")
            take = self._window.exports.predict_for if predicting else self._importer.choose_data
            take(TableFile(path=PASTED, options=options), content)

    def _show_table(self) -> None:
        self._window.workspace.show_panel("Table")

    def _follow_refusal(self) -> None:
        if self._importer.refusal:
            self._show_table()
        else:
            self._window.banner.dismiss()


def _paths(data: QMimeData) -> list[Path]:
    return [Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile()]


def _holds_table(data: QMimeData) -> bool:
    return bool(_paths(data)) or (not data.hasUrls() and len(data.text().strip().splitlines()) > 1)
