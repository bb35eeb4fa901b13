"""Above each column: its name, role, kind, histogram and missing count."""

from PySide6.QtCore import QRect, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QFont, QFontMetrics, QMouseEvent, QPainter
from PySide6.QtWidgets import QHeaderView, QWidget

from talweg.data import Column
from talweg.data.guards.roles import Use
from talweg.data.preview import Histogram
from talweg_app.panels.table.model import TableModel, kind_title
from talweg_app.theme import colors, faded
from talweg_app.widgets.basics import LEFT, RIGHT
from talweg_app.widgets.cells import SEND

_PAD = 7
_WIDEST_BAR = 22
_USUAL_WIDTH = 7.8  # in lines of text
_MOST_FITTED = 200


def _brief(end: float | str) -> str:
    if isinstance(end, str):
        return end
    return format(end + 0, ",.0f" if 1e3 <= abs(end) < 1e7 else ".3g").replace("-", "−")


def _write(
    painter: QPainter, room: QRectF, text: str, color: str, side: Qt.AlignmentFlag = LEFT
) -> int:
    """Draws text, elided to fit, and returns the width that it took."""
    metrics = painter.fontMetrics()
    text = metrics.elidedText(text, Qt.TextElideMode.ElideRight, int(room.width()))
    painter.setPen(QColor(color))
    painter.drawText(room, side, text)
    return metrics.horizontalAdvance(text)


class ColumnHeadings(QHeaderView):
    chosen = Signal(int)

    def __init__(self, model: TableModel, parent: QWidget) -> None:
        super().__init__(Qt.Orientation.Horizontal, parent)
        self._model = model
        self._pressed = -1
        self.setAccessibleName("Columns")

    def sizeHint(self) -> QSize:
        line = self.fontMetrics().height()
        return QSize(0, 3 * self._small_line + line + round(1.6 * line) + 14)

    def sectionSizeFromContents(self, section: int) -> QSize:
        """A column's size, from its name and kind, so that no cell is read."""
        line, name = self.fontMetrics().height(), self._model.columns[section].name
        needed = QFontMetrics(self._bold).horizontalAdvance(name[:60]) + 2 * _PAD + line
        if self._model.columns[section].is_prose:
            return QSize(20 * line, self.sizeHint().height())
        return QSize(
            min(max(needed, round(_USUAL_WIDTH * line)), 12 * line), self.sizeHint().height()
        )

    def fit(self) -> None:
        """Fits the first columns' widths.

        The rest get the usual width, since each change lays all the columns out.
        """
        self.setDefaultSectionSize(round(_USUAL_WIDTH * self.fontMetrics().height()))
        for section in range(min(self.count(), _MOST_FITTED)):
            self.resizeSection(section, self.sectionSizeFromContents(section).width())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        resizing = self.cursor().shape() == Qt.CursorShape.SplitHCursor
        self._pressed = -1 if resizing else self.logicalIndexAt(event.position().toPoint())
        super().mousePressEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        if 0 <= self._pressed == self.logicalIndexAt(event.position().toPoint()):
            self.chosen.emit(self._pressed)

    def paintSection(self, painter: QPainter, rect: QRect, section: int) -> None:
        c, model = colors(), self._model
        column, use = model.columns[section], model.uses[section]
        gives_away = column.name in model.giveaways
        painter.save()
        painter.fillRect(rect, QColor(c.card))
        if gives_away or use.role == "target":
            painter.fillRect(rect, faded(c.warning if gives_away else c.accent, 0.08))
        painter.fillRect(QRect(rect.right(), rect.top(), 1, rect.height()), QColor(c.border))
        painter.fillRect(QRect(rect.left(), rect.bottom(), rect.width(), 1), QColor(c.border))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        line, small = self.fontMetrics().height(), self._small_line
        top = rect.top() + 2.0

        def next_line(height: float, gap: float = 0) -> QRectF:
            nonlocal top
            top += gap + height
            return QRectF(rect.left() + _PAD, top - height, rect.width() - 2 * _PAD, height)

        room = next_line(line)
        painter.setFont(self._bold)
        name_color = c.muted if use.role == "unused" else c.text
        _write(painter, room.adjusted(0, 0, -small / 2 - 2, 0), column.name, name_color)
        painter.setFont(self._small)
        _write(painter, room, "▾", c.muted, RIGHT)
        self._paint_role(painter, next_line(small + 1, 1), column, use)
        plot, ends = next_line(round(1.6 * line), 5), next_line(small, 1)
        if model.preview:
            histogram = model.preview.histograms[section]
            self._paint_bars(painter, plot, histogram, dim=bool(use.reason))
            self._paint_ends(painter, ends, column, histogram)
        _write(painter, plot, use.reason, c.text, Qt.AlignmentFlag.AlignCenter)
        missing = f"{column.missing:,} missing" if column.missing else "none missing"
        room = next_line(small)
        if gives_away:
            room.setLeft(room.left() + _write(painter, room, "⚠ reveals target", c.warning) + 5)
            missing *= bool(column.missing)
        _write(painter, room, missing, c.warning if column.missing else c.muted)
        painter.restore()

    @property
    def _bold(self) -> QFont:
        font = QFont(self.font())
        font.setWeight(QFont.Weight.DemiBold)
        return font

    @property
    def _small(self) -> QFont:
        font = QFont(self.font())
        font.setPixelSize(round(0.85 * self.fontInfo().pixelSize()))
        return font

    @property
    def _small_line(self) -> int:
        return QFontMetrics(self._small).height()

    def _paint_role(self, painter: QPainter, room: QRectF, column: Column, use: Use) -> None:
        c = colors()
        fill, color = {
            "target": (QColor(c.accent), c.on_accent),
            "input": (faded(c.accent, 0.14), c.accent),
            "unused": (faded(c.muted, 0.16), c.muted),
        }[use.role]
        pill = QRectF(room)
        pill.setWidth(min(room.width(), painter.fontMetrics().horizontalAdvance(use.role) + 10))
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(fill)
        painter.drawRoundedRect(pill, 4, 4)
        _write(painter, pill, use.role, color, Qt.AlignmentFlag.AlignCenter)
        _write(painter, room.adjusted(pill.width() + 5, 0, 0, 0), kind_title(column), c.muted)

    def _paint_bars(self, painter: QPainter, room: QRectF, bars: Histogram, *, dim: bool) -> None:
        c, stacks = colors(), bars.counts.tolist()
        painter.fillRect(QRectF(room.left(), room.bottom(), room.width(), 1), QColor(c.border))
        if not (tallest := max(map(sum, stacks), default=0)):
            return
        classes = len(stacks[0]) - 1
        hues = [*map(c.of_class, range(classes)), c.muted if classes else c.accent]
        tints = [faded(c.muted, 0.2) if dim else faded(hue, 0.85) for hue in hues]
        step = room.width() / len(stacks)
        width = min(step - (1 if step < 10 else 3), _WIDEST_BAR)
        for place, stack in enumerate(stacks):
            left, bottom = round(room.left() + (place + 0.5) * step - width / 2), room.bottom()
            scale = max(room.height() / tallest, 1.5 / max(1, sum(stack)))  # a lone outlier shows
            for count, color in zip(stack, tints, strict=True):
                bottom -= count * scale
                painter.fillRect(QRectF(left, bottom, max(1, round(width)), count * scale), color)

    def _paint_ends(self, painter: QPainter, room: QRectF, column: Column, bars: Histogram) -> None:
        muted = colors().muted
        if bars.ends:
            low, high = map(_brief, bars.ends)
            if low == high and bars.ends[0] != bars.ends[1] and column.kind != "date":
                low, high = f"{bars.ends[0]:.10g}", f"{bars.ends[1]:.10g}"
            taken = _write(painter, room, high, muted, RIGHT) if low != high else 0
            _write(painter, room.adjusted(0, 0, -taken - 4, 0), low, muted)
        elif bars.labels:
            names = ", ".join(bars.labels)
            fits = painter.fontMetrics().horizontalAdvance(names[:200]) <= room.width()
            whole = fits and len(bars.labels) == len(column.labels)
            _write(painter, room, names if whole else f"{len(column.labels):,} different", muted)


class RowHeadings(QHeaderView):
    """Each row's number, and a mark in the color of its part of the split."""

    sent = Signal(int)

    def __init__(self, model: TableModel, parent: QWidget) -> None:
        super().__init__(Qt.Orientation.Vertical, parent)
        self._model = model
        self.sends = False  # whether each row has an arrow that sends it to Predict
        self.setAccessibleName("Rows")
        self.setSectionsClickable(True)
        self.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)

    def sizeHint(self) -> QSize:
        return QSize(
            self.fontMetrics().horizontalAdvance(f"{self._model.rowCount():,}") + 16 + self._arrow,
            0,
        )

    @property
    def _arrow(self) -> int:
        return self.fontMetrics().height() if self.sends else 0

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        point = event.position().toPoint()
        row = (
            self._model.data_row(section) if (section := self.logicalIndexAt(point)) >= 0 else None
        )
        if row is not None and point.x() < self._arrow:
            self.blockSignals(True)  # it is no click on the row's number
        super().mouseReleaseEvent(event)
        if self.blockSignals(False):
            self.sent.emit(row)

    def paintSection(self, painter: QPainter, rect: QRect, section: int) -> None:
        c, dataset, row = colors(), self._model.dataset, self._model.data_row(section)
        painter.save()
        painter.fillRect(rect, QColor(c.card))
        if dataset and row is not None and (part := dataset.part_of(row)):
            mark = QRect(rect.right() - 3, rect.top() + 1, 3, rect.height() - 2)
            painter.fillRect(mark, faded(c.of(part), 0.8))
        _write(
            painter,
            QRectF(rect.adjusted(0, 0, -8, 0)),
            "–" if row is None else f"{row + 1:,}",
            c.muted,
            RIGHT,
        )
        if self.sends and row is not None:
            _write(painter, QRectF(rect.adjusted(5, 0, 0, 0)), SEND, c.accent, LEFT)
        painter.restore()
