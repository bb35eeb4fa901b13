"""Drawing a data set of two inputs."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QButtonGroup, QToolButton, QWidget

from talweg.data import Drawn
from talweg.data.builtin.drawn import Stroke, erased, sprayed
from talweg.data.sources import DRAWN_CLASSES, MOST_DRAWN
from talweg_app.document import Document
from talweg_app.theme import colors, theme
from talweg_app.widgets.basics import Caption, button, described
from talweg_app.widgets.layouts import STRETCH, column, row
from talweg_app.widgets.sketchpad import Sketchpad

_ERASER = len(DRAWN_CLASSES)


class _Field(Sketchpad):
    def __init__(self) -> None:
        super().__init__("Points", "Drag here to draw data of your own. Use two classes or more.")
        self.drawing = Drawn.model_construct()

    def paint_drawing(self, painter: QPainter) -> bool:
        used, radius = sorted({label for *_, label in self.drawing.points}), 3.2 * theme().scale
        painter.setPen(Qt.PenStyle.NoPen)
        for x, y, label in self.drawing.points:
            painter.setBrush(QColor(colors().of_class(used.index(label))))  # as in the other panels
            painter.drawEllipse(self.pixel(x, y), radius, radius)
        return bool(used)


class PointsPage(QWidget):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.field, self.caption, self.pens = _Field(), Caption(), QButtonGroup(self)
        for index, name in enumerate([*DRAWN_CLASSES, "Eraser"]):
            tip = "Rub points out." if index == _ERASER else f"Draw points of class {name}."
            choice = described(QToolButton(), name, tip)
            choice.setText(f" {name} ")
            choice.setCheckable(True)
            choice.setObjectName("pen")
            choice.setChecked(index == 0)
            self.pens.addButton(choice, index)
        self.clear = button("Clear", "Remove every point.", self._clear)
        controls = row(*self.pens.buttons(), STRETCH, self.clear, spacing=2)
        self.setLayout(column(controls, self.field, self.caption, spacing=3))
        self.field.stroking.connect(self.refresh)
        self.field.stroked.connect(self._finish)

    def refresh(self) -> None:
        self.field.drawing = drawing = self._with(self.field.stroke)
        self.field.update()
        self.clear.setEnabled(bool(count := len(drawing.points)))
        if count >= MOST_DRAWN:
            self.caption.say((f"You can draw at most {count:,} points.", colors().warning))
        elif len({label for *_, label in drawing.points}) == 1:
            self.caption.say("Now choose another letter, and draw a second class.")
        else:
            self.caption.say(
                f"{count:,} points. Press Train, and watch Predictions." if count else ""
            )

    def _with(self, stroke: Stroke) -> Drawn:
        source, pen = self._document.design.source, self.pens.checkedId()
        drawing = source if isinstance(source, Drawn) else Drawn.model_construct()
        if not stroke:
            return drawing
        return erased(drawing, stroke) if pen == _ERASER else sprayed(drawing, stroke, pen)

    def _finish(self, stroke: Stroke) -> None:
        if (drawing := self._with(stroke)) != self._with([]):
            self._document.draw("Erase" if self.pens.checkedId() == _ERASER else "Draw", drawing)

    def _clear(self) -> None:
        self._document.draw("Clear the drawing", Drawn())
