"""Colors and icons, in a light and a dark scheme."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path

from PySide6.QtCore import QObject, QRectF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QFont,
    QFontInfo,
    QGuiApplication,
    QIcon,
    QPainter,
    QPalette,
    QPixmap,
)
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QApplication


@dataclass(frozen=True)
class Colors:
    window: str
    card: str
    canvas: str
    border: str
    text: str
    muted: str
    accent: str
    on_accent: str
    error: str
    warning: str
    hint: str
    # The three parts of the split keep these color-blind-safe hues everywhere.
    train: str
    validation: str
    test: str
    layers: str
    activations: str
    joins: str
    tables: str
    pictures: str
    sequences: str
    forecasts: str
    groups: str
    # The sign of a weight or a signal: in the red, or in the black.
    negative: str
    positive: str
    plateau: str
    classes: tuple[str, ...]
    runs: tuple[str, ...]

    def of(self, name: str) -> str:
        """The color of a severity, a part of the split or a section of the palette."""
        color: str = getattr(self, name.lower())
        return color

    def of_class(self, index: int) -> str:
        return self.classes[index % len(self.classes)]

    def of_run(self, index: int) -> str:
        return self.runs[index % len(self.runs)]


LIGHT = Colors(
    window="#eef0f4",
    card="#ffffff",
    canvas="#f8f9fb",
    border="#d3d8e0",
    text="#1d2430",
    muted="#5f6b7c",
    accent="#2563c9",
    on_accent="#ffffff",
    error="#c62f3b",
    warning="#a86500",
    hint="#2563c9",
    train="#0072b2",
    validation="#d9730d",
    test="#009e73",
    layers="#4263c7",
    activations="#12897c",
    joins="#9a4dbd",
    tables="#a9713c",
    pictures="#b83f84",
    sequences="#4c8a1e",
    forecasts="#b5651d",
    groups="#56657d",
    negative="#d03a2f",
    positive="#22303f",
    plateau="#c2419a",
    runs=("#332288", "#cc6677", "#8a8a1f", "#3fa7c9", "#882255", "#117733", "#a9713c", "#777777"),
    classes=(
        *("#8a4fc7", "#139e93", "#d4a017", "#d1467a", "#5b8c2a"),
        *("#b3261e", "#7a5c3e", "#dd7fd3", "#6b7280", "#b5b52e"),
    ),
)
DARK = Colors(
    window="#171a21",
    card="#232833",
    canvas="#1b1f28",
    border="#394150",
    text="#e4e8ef",
    muted="#9aa5b6",
    accent="#6ba3ff",
    on_accent="#0d1524",
    error="#ff7b83",
    warning="#f0b54a",
    hint="#6ba3ff",
    train="#56b4e9",
    validation="#f0a030",
    test="#2fc79a",
    layers="#8aa4f5",
    activations="#45c7b7",
    joins="#cb92e8",
    tables="#d9ab7e",
    pictures="#f08cc0",
    sequences="#9ccf6a",
    forecasts="#f0a868",
    groups="#a9b7cf",
    negative="#ff6b5e",
    positive="#e8eef7",
    plateau="#ff7ad9",
    runs=("#a79bff", "#f29aa8", "#d5d56a", "#99e0f5", "#dd6fa6", "#6fcf8f", "#d9ab7e", "#bbbbbb"),
    classes=(
        *("#b88af0", "#35cdbf", "#ecc94b", "#f57ba7", "#94c95b"),
        *("#f0705f", "#c4a484", "#f3c0ec", "#a7afbd", "#dcdc78"),
    ),
)

_PRESENTING = 1.3
_ICONS = Path(str(files("talweg_resources"))) / "icons"
_STYLE = """
QSplitter::handle {{ background: {window}; }}
QTabWidget::pane {{ border: 1px solid {border}; background: {card}; top: -1px; }}
QTabBar::tab {{ padding: 4px 9px; color: {muted}; border-bottom: 2px solid transparent; }}
QTabBar::tab:selected {{ color: {text}; border-bottom: 2px solid {accent}; }}
#workspaces::tab {{ padding: 5px 8px; font-weight: 600; }}
QTabBar::tab:hover, QTabBar::tab:selected:focus {{ color: {accent}; }}
QToolButton {{ icon-size: {icon}px; }}
QCheckBox::indicator, QAbstractItemView::indicator {{ width: {box}px; height: {box}px;
    border: 1px solid {muted}; border-radius: 3px; background: {card}; }}
QCheckBox::indicator:checked, QAbstractItemView::indicator:checked {{ background: {accent};
    border-color: {accent}; image: url("{tick}"); }}
QCheckBox::indicator:disabled {{ background: {border}; border-color: {border}; }}
QScrollBar {{ background: transparent; }}
QScrollBar:vertical {{ width: 8px; }}
QScrollBar:horizontal {{ height: 8px; }}
QScrollBar::handle {{ background: {border}; border-radius: 3px; margin: 1px; }}
QScrollBar::handle:vertical {{ min-height: 24px; }}
QScrollBar::handle:horizontal {{ min-width: 24px; }}
QScrollBar::handle:hover {{ background: {muted}; }}
QScrollBar::add-line, QScrollBar::sub-line {{ width: 0; height: 0; }}
QScrollBar::add-page, QScrollBar::sub-page {{ background: none; }}
QLineEdit {{ background: {card}; border: 1px solid {border}; border-radius: 3px; padding: 2px; }}
QLineEdit:focus {{ border-color: {accent}; }}
QAbstractSpinBox QLineEdit, QComboBox QLineEdit {{ border: none; padding: 0; }}
QTableView, QTreeView, QListView {{ border: 1px solid {border}; }}
QTreeView::item {{ padding: 2px 0; }}
QHeaderView {{ background: {card}; }}
QHeaderView::up-arrow, QHeaderView::down-arrow {{ subcontrol-position: top center;
    width: 9px; height: 6px; }}
QHeaderView::section {{ background: {card}; color: {muted}; border: none; padding: 2px 5px;
    border-bottom: 1px solid {border}; }}
QScrollArea, #page {{ background: {card}; border: none; }}
#card {{ background: {card}; border: 1px solid {border}; }}
#muted {{ color: {muted}; }}
#heading, #lead {{ font-weight: 600; }}
#lead {{ padding: 6px 0 10px; }}
#primary {{ background: {accent}; color: {on_accent}; border: 1px solid {accent};
    border-radius: 5px; padding: 3px 10px; font-weight: 600; }}
#primary:focus {{ border-color: {text}; }}
#primary:disabled {{ background: {border}; border-color: {border}; color: {muted}; }}
#pen:checked {{ background: {accent}; color: {on_accent}; border: none; border-radius: 3px; }}
QToolTip {{ background: {card}; color: {text}; border: 1px solid {border}; padding: 4px; }}
"""


class Theme(QObject):
    """The current color scheme, which follows the system's unless the user chooses one."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.colors = LIGHT
        self.choice, self._is_applied = "system", False
        self.scale = 1.0  # the scale of text and lines
        self._font = QApplication.font()
        QApplication.setStyle("Fusion")
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._apply)

    def choose(self, choice: str) -> None:
        """Sets the color scheme: system, light or dark."""
        if choice != self.choice or not self._is_applied:  # restyling every widget is slow
            self.choice = choice
            self._apply()

    def present(self, enlarged: bool) -> None:
        """Enlarges text and lines for a projector, or restores them."""
        self.scale, font = _PRESENTING if enlarged else 1.0, QFont(self._font)
        font.setPointSizeF(self.scale * QFontInfo(self._font).pointSizeF())
        QApplication.setFont(font if enlarged else self._font)
        self._apply()

    def _apply(self) -> None:
        system_is_dark = QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
        dark = {"dark": True, "light": False}.get(self.choice, system_is_dark)
        self.colors, self._is_applied = DARK if dark else LIGHT, True
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        application.setPalette(_palette(self.colors))
        tick = _ICONS / f"tick-{'dark' if dark else 'light'}.svg"
        sizes = {"icon": round(16 * self.scale), "box": round(13 * self.scale)}
        application.setStyleSheet(_STYLE.format(**vars(self.colors), **sizes, tick=tick.as_posix()))
        self.changed.emit()


@cache
def theme() -> Theme:
    return Theme()


def colors() -> Colors:
    return theme().colors


def faded(color: str, opacity: float) -> QColor:
    result = QColor(color)
    result.setAlphaF(opacity)
    return result


def icon(name: str, color: str | None = None) -> QIcon:
    return _icon(name, color or colors().text)


@cache
def _icon(name: str, color: str) -> QIcon:
    drawing = (_ICONS / f"{name}.svg").read_bytes()
    renderer = QSvgRenderer(drawing.replace(b"currentColor", color.encode()))
    result = QIcon()
    for side in (18, 36, 128):
        pixmap = QPixmap(side, side)
        pixmap.fill(Qt.GlobalColor.transparent)
        with QPainter(pixmap) as painter:
            renderer.render(painter, QRectF(0, 0, side, side))
        result.addPixmap(pixmap)
    return result


def _palette(c: Colors) -> QPalette:
    palette, role = QPalette(QColor(c.card), QColor(c.window)), QPalette.ColorRole
    texts = role.WindowText, role.Text, role.ButtonText, role.ToolTipText
    for roles, color in (
        (texts, c.text),
        ((role.Base, role.ToolTipBase), c.card),
        ((role.AlternateBase,), c.canvas),
        ((role.Highlight, role.Link, role.Accent), c.accent),
        ((role.HighlightedText,), c.on_accent),
        ((role.PlaceholderText,), c.muted),
        ((role.Mid,), c.border),
    ):
        for each in roles:
            palette.setColor(each, QColor(color))
    for each in texts:
        palette.setColor(QPalette.ColorGroup.Disabled, each, faded(c.muted, 0.6))
    return palette
