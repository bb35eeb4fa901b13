"""The lessons that come with Talweg, each with a picture."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QDialog, QListWidget, QListWidgetItem, QWidget

from talweg.files import open_project
from talweg.lessons.schema import Lesson
from talweg.progress import Progress
from talweg_app.shipped import lessons, thumbnail_of
from talweg_app.theme import DARK, colors
from talweg_app.widgets.basics import described, label, tooltip
from talweg_app.widgets.layouts import column
from talweg_app.workers import Worker

THUMBNAIL = QSize(200, 120)
_SHOWN, _ACROSS = QSize(180, 108), 6


class Gallery(QDialog):
    def __init__(self, parent: QWidget, chosen: Callable[[Path], object]) -> None:
        super().__init__(parent)
        self.setWindowTitle("Lessons")
        self._chosen, self._paths = chosen, list(lessons().values())
        self.list = described(QListWidget(), "Lessons", "")
        self.list.setViewMode(QListWidget.ViewMode.IconMode)
        self.list.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.list.setMovement(QListWidget.Movement.Static)
        self.list.setWordWrap(True)
        self.list.setIconSize(_SHOWN)
        self.list.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        self.list.itemClicked.connect(self._open)
        self.list.itemActivated.connect(self._open)
        words = "Click a lesson to open it. Its figures are worked out when you press Run."
        self.setLayout(column(label(words, "muted"), self.list, margin=10))
        Worker("listing the lessons", self).request(_read_lessons, self._fill)

    def present(self) -> None:
        cell = _SHOWN + QSize(24, 2 * self.fontMetrics().height() + 14)
        self.list.setGridSize(cell)
        wanted = QSize(_ACROSS * cell.width() + 36, 3 * cell.height() + 70)
        self.resize(wanted.boundedTo(self.screen().availableSize() * 0.95))
        self._draw_pictures()
        self.open()

    def _fill(self, found: list[Lesson]) -> None:
        for number, lesson in enumerate(found, 1):
            item = QListWidgetItem(f"{number}. {lesson.title}", self.list)
            item.setToolTip(tooltip("\n".join(page.title for page in lesson.pages)))
        self.list.setCurrentRow(0)
        self._draw_pictures()

    def _draw_pictures(self) -> None:
        for index in range(self.list.count()):
            picture = thumbnail_of(self._paths[index], dark=colors() is DARK)
            icon = QIcon(str(picture))
            icon.addFile(str(picture), mode=QIcon.Mode.Selected)  # or Qt would tint it
            self.list.item(index).setIcon(icon)
            self.list.item(index).setSizeHint(self.list.gridSize() - QSize(8, 6))
        self.list.doItemsLayout()

    def _open(self, item: QListWidgetItem) -> None:
        if self.isVisible():  # where one click activates, both signals come
            self.accept()
            self._chosen(self._paths[self.list.row(item)])


def _read_lessons(_: Progress) -> list[Lesson]:
    return [open_project(path).lesson or Lesson() for path in lessons().values()]
