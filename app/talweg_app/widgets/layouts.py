"""Rows, columns and scrolling pages."""

from typing import NamedTuple

from PySide6.QtCore import QEvent, QObject, QRect, QSize, Qt, Signal
from PySide6.QtWidgets import (
    QBoxLayout,
    QHBoxLayout,
    QLayout,
    QLayoutItem,
    QScrollArea,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from talweg_app.widgets.basics import Caption, Choice, described

STRETCH = None
_LINE_GAP = 2


def row(*items: QWidget | QLayout | None, margin: int = 0, spacing: int = 6) -> QBoxLayout:
    return _filled(QHBoxLayout(), items, margin, spacing)


def column(*items: QWidget | QLayout | None, margin: int = 0, spacing: int = 6) -> QBoxLayout:
    return _filled(QVBoxLayout(), items, margin, spacing)


def _filled(
    layout: QBoxLayout, items: tuple[QWidget | QLayout | None, ...], margin: int, spacing: int
) -> QBoxLayout:
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(spacing)
    for item in items:
        if item is STRETCH:
            layout.addStretch(1)
        elif isinstance(item, QLayout):
            layout.addLayout(item)
        elif item is not None:
            takes_the_rest = isinstance(item, Caption) and isinstance(layout, QHBoxLayout)
            layout.addWidget(item, takes_the_rest)
    return layout


def wrapping_row(*items: QWidget | QLayout | None, spacing: int = 6) -> QBoxLayout:
    """A row that goes on in further lines where it is too narrow, so that nothing is cut off."""
    return _filled(_WrappingRow(), items, 0, spacing)


class _Cell(NamedTuple):
    item: QLayoutItem
    width: int  # the least that shows all of it
    stretch: int


class _WrappingRow(QHBoxLayout):
    def hasHeightForWidth(self) -> bool:
        return True

    def heightForWidth(self, width: int) -> int:
        return sum(_height(line) + _LINE_GAP for line in self._lines(width)) - _LINE_GAP

    def minimumHeightForWidth(self, width: int) -> int:
        return self.heightForWidth(width)

    def minimumSize(self) -> QSize:
        cells = self._cells()
        return QSize(max((x.item.minimumSize().width() for x in cells), default=0), _height(cells))

    def setGeometry(self, area: QRect) -> None:
        QLayout.setGeometry(self, area)
        top, gap = area.top(), self.spacing()
        for line in self._lines(area.width()):
            spare = area.width() + gap - sum(cell.width + gap for cell in line if cell.width)
            left, shares = area.left(), sum(cell.stretch for cell in line) or 1
            for item, least, stretch in line:
                width = min(least + max(0, spare) * stretch // shares, area.width())
                item.setGeometry(QRect(left, top, width, _height(line)))
                left += width + gap * bool(least)
            top += _height(line) + _LINE_GAP

    def _cells(self) -> list[_Cell]:
        items = ((self.itemAt(index), self.stretch(index)) for index in range(self.count()))
        return [
            _Cell(item, _needed_width(item, stretch), stretch)
            for item, stretch in items
            if item and (item.spacerItem() or not item.isEmpty())
        ]

    def _lines(self, width: int) -> list[list[_Cell]]:
        lines, used = [list[_Cell]()], 0
        for cell in self._cells():
            if used and cell.width and used + cell.width > width:
                lines.append([])
                used = 0
            lines[-1].append(cell)
            used += cell.width + self.spacing() * bool(cell.width)
        return lines


def _needed_width(item: QLayoutItem, stretch: int) -> int:
    if isinstance(widget := item.widget(), Choice | Caption):
        return widget.needed_width
    return (item.minimumSize() if stretch else item.sizeHint()).width()


def _height(line: list[_Cell]) -> int:
    return max((cell.item.sizeHint().height() for cell in line), default=0)


def holding(layout: QLayout, style: str = "") -> QWidget:
    widget = QWidget()
    widget.setObjectName(style)
    widget.setLayout(layout)
    return widget


class Scrolling(QScrollArea):
    """A scroll area, never narrower than `least_ems`.

    Unless it scrolls `sideways`, it is never narrower than its page either.
    """

    def __init__(self, page: QWidget, least_ems: int = 0, *, sideways: bool = False) -> None:
        super().__init__(widgetResizable=True)
        self._page, self._least_ems, self._sideways = page, least_ems, sideways
        page.setObjectName("page")
        page.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        if not sideways:
            self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setWidget(page)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.LayoutRequest:  # the page's least width may have changed
            self.updateGeometry()
        return super().eventFilter(watched, event)

    def minimumSizeHint(self) -> QSize:
        page = 0 if self._sideways else self._page.minimumSizeHint().width()
        needed = page + self.verticalScrollBar().sizeHint().width()
        return QSize(max(needed, self._least_ems * self.fontInfo().pixelSize()), 60)

    def sizeHint(self) -> QSize:
        return self.minimumSizeHint()


class Disclosure(QWidget):
    """A heading that opens and closes, and with it any content beneath it."""

    toggled = Signal()

    def __init__(self, title: str, content: QWidget | None = None) -> None:
        super().__init__()
        self._title, self._content, self.is_open = title, content, True
        self.heading = described(QToolButton(autoRaise=True), title, "Show or hide these.")
        self.heading.clicked.connect(self._toggle)
        self.setLayout(column(self.heading, *filter(None, [content]), spacing=4))
        self._toggle()

    def _toggle(self) -> None:
        self.is_open = not self.is_open
        if self._content:
            self._content.setVisible(self.is_open)
        self.heading.setText(f"{'▾' if self.is_open else '▸'} {self._title}")
        self.toggled.emit()
