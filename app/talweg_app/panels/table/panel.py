"""Keeps the parts of the Table panel in step with the document."""

from functools import partial

import numpy as np
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QLineEdit, QMenu, QSplitter, QStackedLayout

from talweg.analysis.images import ClassPictures, pictures_by_class
from talweg.data import Dataset, Table, TableFile
from talweg.data.guards.roles import uses_of
from talweg.data.parsing.text import folded
from talweg.data.preview import Preview, preview
from talweg.values import Array
from talweg_app.document import Moment
from talweg_app.panels.panel import Panel, PanelContext
from talweg_app.panels.table.class_pictures import ClassGallery
from talweg_app.panels.table.column_menu import ColumnMenu
from talweg_app.panels.table.grid import TableView
from talweg_app.panels.table.model import kind_title
from talweg_app.panels.table.question import Question
from talweg_app.panels.table.side import Side
from talweg_app.panels.table.target_bar import TargetBar
from talweg_app.theme import colors
from talweg_app.widgets.basics import described
from talweg_app.widgets.layouts import Scrolling, column, holding, row
from talweg_app.workers import Query

_FEW_COLUMNS = 15  # so few columns need no search field


class TablePanel(Panel):
    def __init__(self, context: PanelContext) -> None:
        super().__init__()
        importer = context.session.importer
        self._importer, document = importer, importer.document
        self._document = document
        self._table: Table | None = None
        self._drawn: object = None
        self.bar, self.grid, self.side = TargetBar(document), TableView(), Side(importer)
        self.question, self.menu = Question(importer), ColumnMenu(importer, self)
        self.finder = described(
            QLineEdit(placeholderText="Find a column"),
            "Find a column",
            "Type part of its name. Enter goes to the next that matches.",
        )
        self.finder.setFixedWidth(6 * self.fontMetrics().height())
        self.gallery = ClassGallery()
        self._picturing = Query[list[ClassPictures]](
            "each class's pictures", self, partial(self.gallery.show_classes, ())
        )
        self._previewing = Query[Preview](
            "previewing a table", self, partial(self.bar.balance.show_preview, None)
        )
        self._pictures = Scrolling(self.gallery)
        self._pictures.hide()
        self.figure = holding(column(self._pictures, self.grid))
        halves = QSplitter(Qt.Orientation.Horizontal, handleWidth=6)
        halves.setStyleSheet("QSplitter::handle { background: transparent }")
        halves.addWidget(self.figure)
        halves.addWidget(self.side)
        halves.setCollapsible(0, False)
        halves.setStretchFactor(0, 1)
        halves.setSizes([10_000, 1])
        top = row(self.bar, self.finder)
        top.setAlignment(self.finder, Qt.AlignmentFlag.AlignTop)
        layout = column(top, halves, margin=6, spacing=4)
        layout.setStretchFactor(halves, 1)
        self._views = QStackedLayout(self.body)
        self._views.addWidget(holding(layout))
        self._views.addWidget(self.question)
        self.grid.menu_wanted.connect(self._offer_menu)
        self.grid.row_menu_wanted.connect(self._offer_row_menu)
        self.grid.margin.sent.connect(lambda row: context.send_row(self._table, row))
        self.row_menu = QMenu(self)
        self.finder.textEdited.connect(partial(self._find, 0))
        self.finder.returnPressed.connect(self._find_next)
        document.design_changed.connect(self.refresh)
        importer.refusal_changed.connect(self._draw_anew)

    def draw(self, moment: Moment) -> None:
        document, data = self._document, self._document.data
        if self._importer.refusal:
            self.question.refresh()
            self._views.setCurrentWidget(self.question)
            self.reveal()
        elif data.table is None:
            self.say(str(data.problem or "The table's columns appear here once it has been read."))
        else:
            design = document.design
            weighs = design.training.balance_classes
            self.grid.margin.sends = sends = not (
                moment.chosen_data is None or design.data.forecast
            )
            state = sends, data.table, data.dataset, data.problem, design.data_key, weighs, colors()
            if state != self._drawn:  # most moments are only another epoch
                self._drawn = state
                self._show(data.table)
            self._views.setCurrentIndex(0)
            self.reveal()

    def columns(self) -> dict[str, Array]:
        cells = self.grid.cells
        summary = {
            "column": [each.name for each in cells.columns],
            "kind": [kind_title(each) for each in cells.columns],
            "role": [use.role for use in cells.uses],
            "reason": [use.reason for use in cells.uses],
            "missing": [each.missing for each in cells.columns],
        }
        return {name: np.array(values) for name, values in summary.items()}

    def _draw_anew(self) -> None:
        self._drawn = None
        self.refresh()

    def _show(self, table: Table) -> None:
        design = self._document.design
        targets, settings = design.targets_in(table), design.data
        dataset = self._document.data.dataset
        uses = uses_of(
            table, settings, targets, dataset.roles if dataset and dataset.table is table else None
        )
        self._table = table
        self.grid.cells.show_table(table, uses, self._document.data.dataset)
        self.grid.redraw()
        self.bar.show_target(table, targets[0])
        if dataset and dataset.table is table:
            self.bar.show_split(dataset)
        self.side.show_table(table, uses)
        self.finder.setVisible(len(table.columns) > _FEW_COLUMNS)
        self._show_pictures(table, dataset if dataset and dataset.encoder.takes_pictures else None)
        wanted = table, targets[0], settings.tasks, settings.against_rest
        job = partial(preview, table, settings, targets[0])
        self._previewing.turn_to(wanted)
        self._previewing.ask(wanted, job, self._show_preview)

    def _show_pictures(self, table: Table, dataset: Dataset | None) -> None:
        """Shows the data's pictures in place of the cells, unless the cells are the pixels."""
        self._pictures.setVisible(dataset is not None)
        self.grid.setVisible(dataset is None or len(table.columns) > 3)
        self._picturing.turn_to(dataset)
        if dataset:
            self._picturing.ask(
                dataset,
                partial(pictures_by_class, dataset),
                self.gallery.show_classes,
                self._document.refuse,
            )

    def _show_preview(self, seen: Preview) -> None:
        self.grid.cells.preview = seen
        self.grid.redraw()
        self.bar.balance.show_preview(seen)

    def _offer_menu(self, section: int, at: QPoint) -> None:
        assert self._table
        self.menu.offer(
            self._table, self._table.columns[section], self.grid.cells.uses[section], at
        )

    def _offer_row_menu(self, row: int, at: QPoint) -> None:
        if isinstance(source := self._document.design.source, TableFile):
            self.row_menu.clear()
            for title, options in self.grid.cells.options_from(row, source.options).items():
                self.row_menu.addAction(title, partial(self._importer.read_with, options, title))
            self.row_menu.popup(at)

    def _find_next(self) -> None:
        self._find(self.grid.currentIndex().column() + 1, self.finder.text())

    def _find(self, start: int, text: str) -> None:
        columns, key = self.grid.cells.columns, folded(text)
        places = (*range(start, len(columns)), *range(start))
        found = next((place for place in places if key in columns[place].name.casefold()), None)
        if key and found is not None:
            self.grid.go_to(found)
