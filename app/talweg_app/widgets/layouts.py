"""Rows, columns and scrolling pages."""

from PySide6.QtCore import QEvent, QObject, QSize, Qt, Signal
from PySide6.QtWidgets import (
    QBoxLayout,
    QHBoxLayout,
    QLayout,
    QScrollArea,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from talweg_app.widgets.basics import Caption, described

STRETCH = None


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
