"""The rows as points in the space of one layer. Pointing at one shows its picture or its cells."""

from functools import partial

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QBrush, QColor, QImage
from PySide6.QtWidgets import QSizePolicy

from talweg.analysis.neurons.row_map import RowMap, layers_to_map, row_in_brief, row_map
from talweg.progress import Progress
from talweg.values import Array
from talweg_app.document import Moment
from talweg_app.panels.panel import NO_NETWORK, Panel, PanelContext
from talweg_app.theme import colors, theme
from talweg_app.widgets.basics import Caption, Choice, described, label
from talweg_app.widgets.color_bar import HEIGHT_COLORS
from talweg_app.widgets.images import Picture, photo_of, rgb
from talweg_app.widgets.layouts import STRETCH, column, holding, row, wrapping_row
from talweg_app.widgets.plot import NOTHING, Plot, pen
from talweg_app.workers import Query

_WAYS = {"components": "Principal components", "neighbors": "Keep neighbors (t-SNE)"}
_MOST_NAMED = 12  # classes


class MapPanel(Panel):
    def __init__(self, context: PanelContext) -> None:
        super().__init__()
        self._mapping = Query[tuple[dict[int, str], RowMap]]("the map", self)
        self._pointing = Query[tuple[str, Array | None]]("a row in brief", self, self._clear_row)
        self._send_row = context.send_row
        self.layer = described(
            Choice(), "Layer", "The layer whose outputs decide where each row lies on the map."
        )
        self.layer.setSizeAdjustPolicy(Choice.SizeAdjustPolicy.AdjustToContents)
        tip = "t-SNE keeps similar rows together, but its longer distances mean nothing."
        self.way = described(Choice(_WAYS), "Way", tip)
        self.plot, self.caption = Plot("Map of the rows"), Caption()
        self.dots, self.ring = self.plot.dots(), self.plot.dots(2)
        self.picture, self.words = Picture("The row's picture"), label(wrap=True)
        self.words.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.words.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self._beside = holding(column(self.picture, self.words))
        halves = row(self.plot, self._beside, spacing=8)
        halves.setStretch(0, 3)
        halves.setStretch(1, 1)
        self.lay_out([wrapping_row(self.layer, self.way, STRETCH, spacing=4)], halves, self.caption)
        self.add_options(way=self.way)
        self.layer.changed.connect(self._choose_layer)
        self.plot.hovered.connect(self._point_at)
        self.plot.clicked.connect(self._send)
        self._chosen: int | None = None

    @property
    def shown(self) -> RowMap | None:
        return self._mapping.answer[1] if self._mapping.answer else None

    def draw(self, moment: Moment) -> None:
        if not (moment.has_network and moment.dataset):
            self.show_nothing(NO_NETWORK)
            return
        # t-SNE takes seconds, and would jump about from epoch to epoch.
        asked = moment, self._chosen, self.way.value == "neighbors" and not moment.live
        self._pointing.turn_to(moment.dataset)
        self._mapping.turn_to(moment.dataset)
        self._mapping.ask(asked, partial(_mapped, *asked), self._show, rest=moment.rest)
        if self._mapping.answer is None:
            self.say("Placing the rows…")

    def columns(self) -> dict[str, Array]:
        return self.shown.columns() if self.shown else {}

    def _choose_layer(self) -> None:
        self._chosen = int(self.layer.value)
        self.refresh()

    def _show(self, both: tuple[dict[int, str], RowMap]) -> None:
        (layers, found), c = both, colors()
        self.layer.offer({str(node): title for node, title in layers.items()})
        self.layer.show_value(str(self._chosen if self._chosen in layers else next(iter(layers))))
        names = [c.of_class(index) for index in range(len(found.classes))]
        brushes = [QBrush(QColor(*each)) for each in (rgb(*names) if names else HEIGHT_COLORS)]
        marks = found.marks if names else ((len(brushes) - 1) * found.marks).astype(int)
        tints = [brushes[mark] for mark in marks]
        self.dots.setData(pos=found.places, size=7 * theme().scale, brush=tints, pen=None)
        self.ring.setData(NOTHING, NOTHING)
        self.plot.name_axes(*found.axes)
        self.plot.frame(*found.ranges)
        key = [(f"● {name}  ", tint) for name, tint in zip(found.classes, names, strict=True)]
        self.caption.say(*key[:_MOST_NAMED], "" if key else "A lighter point has a larger target.")
        self.reveal()

    def _point_at(self, point: QPointF | None) -> None:
        if point is None or not (found := self.shown) or not (dataset := self.moment.dataset):
            return
        position, rim = found.nearest(point.x(), point.y()), pen(colors().text, 2)
        self.ring.setData(
            pos=found.places[[position]], size=14 * theme().scale, brush=None, pen=rim
        )
        self._pointing.ask(
            int(found.part.rows[position]),
            lambda _: row_in_brief(dataset, found.part, position),
            self._show_row,
            lambda problem: self.words.setText(str(problem)),
        )

    def _show_row(self, brief: tuple[str, Array | None]) -> None:
        self.words.setText(brief[0])
        self.picture.setVisible(brief[1] is not None)
        self.picture.show_image(QImage() if brief[1] is None else photo_of(brief[1]))

    def _clear_row(self) -> None:
        self._show_row(("Point at a row to see it.", None))

    def _send(self, point: QPointF) -> None:
        if (found := self.shown) and self.moment.dataset:
            position = found.nearest(point.x(), point.y())
            self._send_row(self.moment.dataset.table, int(found.part.rows[position]))


def _mapped(
    moment: Moment, chosen: int | None, by_neighbors: bool, progress: Progress
) -> tuple[dict[int, str], RowMap]:
    assert moment.dataset
    layers = layers_to_map((model := moment.model()).plan)
    node = chosen if chosen is not None and chosen in layers else next(iter(layers))
    return layers, row_map(model, moment.dataset, node, progress, by_neighbors=by_neighbors)
