"""The course that comes with Talweg: its parts, and each lesson with a picture."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QDialog, QToolButton, QWidget

from talweg.files import open_project
from talweg.lessons.schema import Lesson
from talweg.progress import Progress
from talweg_app.lesson.progress import forget_progress, pages_done
from talweg_app.shipped import COURSE, lessons, thumbnail_of
from talweg_app.theme import DARK, colors, theme
from talweg_app.widgets.basics import button, described, label, without_mnemonics
from talweg_app.widgets.layouts import STRETCH, Scrolling, column, holding, row, wrapping_row
from talweg_app.workers import Worker

THUMBNAIL = QSize(200, 120)
_SHOWN = QSize(140, 84)


class Gallery(QDialog):
    def __init__(self, parent: QWidget, chosen: Callable[[Path], object]) -> None:
        super().__init__(parent)
        self.setWindowTitle("Lessons")
        self._chosen, self._paths = chosen, lessons()
        self._lessons: dict[str, Lesson] = {}
        self.tiles = {name: self._tile(name) for part in COURSE for name in part.names}
        self.headings = [label(style="heading") for _ in COURSE]
        page = column(margin=8, spacing=4)
        for part, heading in zip(COURSE, self.headings, strict=True):
            page.addWidget(heading)
            page.addLayout(wrapping_row(*(self.tiles[name] for name in part.names), STRETCH))
        self._page = Scrolling(holding(page))
        self.forget = button("Clear the ticks", "Forget which pages were done.", self._forget)
        self.forget.setAutoDefault(False)
        words = "Click a lesson to open it. A page counts as done once you have run it."
        self.setLayout(
            column(row(label(words, "muted"), STRETCH, self.forget), self._page, margin=10)
        )
        Worker("listing the lessons", self).request(_read_lessons, self._fill)

    def present(self) -> None:
        self.resize(QSize(1290, 900).boundedTo(self.screen().availableSize() * 0.95))
        self._fill(self._lessons)
        self.open()

    def _tile(self, name: str) -> QToolButton:
        tile = QToolButton(autoRaise=True)
        tile.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextUnderIcon)
        tile.setCursor(Qt.CursorShape.PointingHandCursor)
        tile.clicked.connect(partial(self._open, name))
        return tile

    def _fill(self, found: dict[str, Lesson]) -> None:
        self._lessons, size = found, _SHOWN * theme().scale
        done = {name: pages_done(lesson) for name, lesson in found.items()}
        whole = {name for name, count in done.items() if count == len(found[name].pages)}
        for number, (part, heading) in enumerate(zip(COURSE, self.headings, strict=True), 1):
            count = len(whole.intersection(part.names))
            tally = f"  ({count} of {len(part.names)} done)" if count else ""
            heading.setText(f"Part {number}: {part.title}{tally}")
        for name, lesson in found.items():
            tile, title = self.tiles[name], lesson.title.partition(":")[0]
            begun = f" ({done[name]}/{len(lesson.pages)})" if done[name] else ""
            text = f"✓ {title}" if name in whole else title + begun
            tile.setText(without_mnemonics(self._in_two_lines(text, size.width())))
            tile.setIcon(QIcon(str(thumbnail_of(self._paths[name], dark=colors() is DARK))))
            tile.setIconSize(size)
            tile.setFixedSize(size + QSize(8, 2 * self.fontMetrics().height() + 12))
            number = list(self._paths).index(name) + 1
            titles = (page.title for page in lesson.pages)
            described(tile, text, "\n".join([*titles, "", f"Lesson {number}, {name}"]))

    def _in_two_lines(self, text: str, width: int) -> str:
        words = text.split()
        count = len(words)
        while count > 1 and self.fontMetrics().horizontalAdvance(" ".join(words[:count])) > width:
            count -= 1
        return f"{' '.join(words[:count])}\n{' '.join(words[count:])}"

    def _forget(self) -> None:
        forget_progress()
        self._fill(self._lessons)

    def _open(self, name: str) -> None:
        self.accept()
        self._chosen(self._paths[name])


def _read_lessons(_: Progress) -> dict[str, Lesson]:
    return {name: open_project(path).lesson or Lesson() for name, path in lessons().items()}
