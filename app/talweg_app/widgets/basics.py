"""Labels, buttons and choices. Text that comes through here is never taken as markup."""

import html
import re
from collections.abc import Callable, Mapping
from typing import TypeVar

from PySide6.QtCore import QRect, QRectF, QSize, Qt, QTimer, Signal
from PySide6.QtGui import (
    QAction,
    QColor,
    QKeySequence,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QShowEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QLabel,
    QPushButton,
    QSizePolicy,
    QToolButton,
    QWidget,
)

from talweg_app.theme import colors, icon, theme

W = TypeVar("W", bound=QWidget)
Shortcut = str | QKeySequence.StandardKey
_LEAST_TEXT = 9  # pixels
LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


def tooltip(text: str) -> str:
    return f"<qt>{html.escape(text)}</qt>".replace("\n", "<br>") if text else ""


def without_mnemonics(text: str) -> str:
    return text.replace("&", "&&")


def described(widget: W, name: str, tip: str) -> W:
    """Names a control for screen readers, and explains it to everyone."""
    widget.setAccessibleName(name)
    widget.setToolTip(tooltip(tip))
    return widget


def label(text: str = "", style: str = "", *, wrap: bool = False) -> QLabel:
    result = QLabel(text)
    result.setTextFormat(Qt.TextFormat.PlainText)
    result.setObjectName(style)
    result.setWordWrap(wrap)
    return result


def button(text: str, tip: str, clicked: Callable[[], object]) -> QPushButton:
    result = described(QPushButton(without_mnemonics(text)), text, tip)
    result.clicked.connect(lambda: clicked())
    return result


class Action(QAction):
    """A command whose icon follows the theme."""

    def __init__(
        self,
        parent: QWidget,
        text: str,
        tip: str,
        triggered: Callable[[], object],
        *shortcuts: Shortcut,
        icon_name: str = "",
    ) -> None:
        super().__init__(text, parent)
        keys = [
            key
            for shortcut in shortcuts
            for key in (
                [QKeySequence(shortcut)]
                if isinstance(shortcut, str)
                else QKeySequence.keyBindings(shortcut)
            )
        ]
        self.setShortcuts(list(dict.fromkeys(keys)))  # a repeated key would be ambiguous
        first = f" ({keys[0].toString(QKeySequence.SequenceFormat.NativeText)})" if keys else ""
        self.setToolTip(tooltip(tip + first))
        self.triggered.connect(lambda: triggered())
        self.setIconVisibleInMenu(False)
        self.show_icon(icon_name)
        theme().changed.connect(self._draw_icon)

    def show_icon(self, name: str) -> None:
        self._icon_name = name
        self._draw_icon()

    def _draw_icon(self) -> None:
        if self._icon_name:
            self.setIcon(icon(self._icon_name))


def tool_button(action: QAction, *, with_text: bool = False) -> QToolButton:
    result = QToolButton(autoRaise=True)
    result.setDefaultAction(action)
    result.setAccessibleName(action.iconText())
    result.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    if with_text:
        result.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    return result


class Choice(QComboBox):
    """A drop-down list that shows titles and holds a value for each."""

    changed = Signal()  # emitted only when the user changes it

    def __init__(self, titles: Mapping[str, str] | None = None) -> None:
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self._awaited: object = None
        self.offer(titles or {})
        self.activated.connect(self._chosen)
        self.currentIndexChanged.connect(lambda _: self.updateGeometry())

    @property
    def needed_width(self) -> int:
        """The width that shows the chosen title, unless that is very long."""
        metrics = self.fontMetrics()
        return min(metrics.horizontalAdvance(self.currentText()), 14 * metrics.height()) + 30

    @property
    def value(self) -> str:
        """The chosen value, which is empty while nothing is offered."""
        return str(self.currentData() or "")

    def offer(self, titles: Mapping[str, str]) -> None:
        """Replaces the choices. The chosen value stays, if it is still among them."""
        if list(titles.items()) != [
            (self.itemData(i), self.itemText(i)) for i in range(self.count())
        ]:
            chosen = self._awaited if self._awaited in titles else self.currentData()
            self.clear()
            for value, title in titles.items():
                self.addItem(title, value)
            self.setCurrentIndex(max(0, self.findData(chosen)))

    def show_value(self, value: object) -> None:
        """Selects a value. One that is not among the choices is selected if it is offered later."""
        index = self.findData(value)
        self._awaited = value if index < 0 and isinstance(value, str) else None
        self.setCurrentIndex(max(0, index))

    def _chosen(self) -> None:
        self._awaited = None
        self.changed.emit()

    def shrinkable(self) -> "Choice":
        self.setSizeAdjustPolicy(self.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(5)
        return self

    def showPopup(self) -> None:
        self.view().setMinimumWidth(min(500, self.view().sizeHintForColumn(0) + 30))
        super().showPopup()

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # scrolling past it must not change it


class Toggle(QCheckBox):
    changed = Signal()  # emitted only when the user changes it

    def __init__(self, text: str, tip: str, *, on: bool = False) -> None:
        super().__init__(text)
        self._default = on
        self.setChecked(on)
        described(self, text, tip)
        self.clicked.connect(self.changed)

    @property
    def value(self) -> bool:
        return self.isChecked()

    def show_value(self, value: object) -> None:
        self.setChecked(value if isinstance(value, bool) else self._default)


class Caption(QWidget):
    """Colored words that may change on every frame without disturbing the layout.

    Words that do not fit get another line, which stays until the caption's width changes.
    """

    def __init__(self, most_lines: int = 3) -> None:
        super().__init__()
        self._parts: tuple[tuple[str, str], ...] = ()
        self._painted: object = ()
        self._lines, self._most_lines = 1, most_lines
        self._rest = QTimer(self, singleShot=True, interval=90)  # nobody reads faster
        self._rest.timeout.connect(self._catch_up)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    @property
    def needed_width(self) -> int:
        return max(self.minimumWidth(), 6 * self.fontMetrics().height() * bool(self.text()))

    def text(self) -> str:
        return "".join(words for words, _ in self._parts)

    def say(self, *parts: str | tuple[str, str]) -> None:
        """Sets the text. Each part is words, or words and their color."""
        self._parts = tuple((p, colors().muted) if isinstance(p, str) else p for p in parts)
        if not self._rest.isActive():
            self._catch_up()

    def _catch_up(self) -> None:
        if self._painted != self._parts:
            self._painted = self._parts
            self.setToolTip(tooltip(self.text()))
            self._make_room(self._lines if self.text() else 1)
            self.update()
            self._rest.start()

    def _make_room(self, least: int) -> None:
        lines = min(max(least, len(self.wrapped())), self._most_lines) if self.isVisible() else 1
        if lines != self._lines:
            self._lines = lines
            self.updateGeometry()

    def wrapped(self) -> list[list[tuple[str, str]]]:
        """The parts on each line. A part is broken only if no line could hold it."""
        advance, room = self.fontMetrics().horizontalAdvance, self.width() - 2
        if advance(self.text().rstrip()) <= room:
            return [list(self._parts)]
        lines, used = [list[tuple[str, str]]()], 0
        for part, color in self._parts:
            is_short = advance(part.strip()) <= room / 2
            for words in [part] if is_short else re.findall(r"\s*\S+\s*", part):
                if used and used + advance(words.rstrip()) > room:
                    lines.append([])
                    words, used = words.lstrip(), 0
                lines[-1].append((words, color))
                used += advance(words)
        return lines

    def sizeHint(self) -> QSize:
        return QSize(0, self._lines * self.fontMetrics().height() + 2)

    def showEvent(self, event: QShowEvent) -> None:
        self._make_room(1)

    def resizeEvent(self, event: QResizeEvent) -> None:
        if event.size().width() != event.oldSize().width():
            self._make_room(1)

    def paintEvent(self, event: QPaintEvent) -> None:
        metrics, lines, last = self.fontMetrics(), self.wrapped(), self._lines - 1
        lines[last:] = [[part for line in lines[last:] for part in line]]
        with QPainter(self) as painter:
            for index, line in enumerate(lines):
                room = QRect(2, 1 + index * metrics.height(), self.width() - 2, metrics.height())
                for words, color in line:
                    fitted = metrics.elidedText(
                        words.rstrip(), Qt.TextElideMode.ElideRight, room.width()
                    )
                    painter.setPen(QColor(color))
                    painter.drawText(room, Qt.AlignmentFlag.AlignVCenter, fitted)
                    room.setLeft(room.left() + metrics.horizontalAdvance(words))


def write_to_fit(painter: QPainter, area: QRectF, text: str, align: Qt.AlignmentFlag) -> None:
    """Writes some lines in a smaller font if they are too wide, and only then shortens them."""
    painter.save()
    lines, font = text.split("\n"), painter.font()
    if (wide := max(map(painter.fontMetrics().horizontalAdvance, lines))) > area.width():
        size = int(painter.fontInfo().pixelSize() * area.width() / wide)
        font.setPixelSize(max(size, _LEAST_TEXT))
        painter.setFont(font)
    metrics, middle = painter.fontMetrics(), Qt.TextElideMode.ElideMiddle
    lines = [metrics.elidedText(line, middle, int(area.width()) + 1) for line in lines]
    painter.drawText(area, align, "\n".join(lines))
    painter.restore()
