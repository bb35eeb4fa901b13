"""Beside the cells: what was decided on the way, and the options that decide otherwise."""

import html
from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QTextOption
from PySide6.QtWidgets import QFrame, QTabWidget, QTextBrowser

from talweg.data import Table, TableFile
from talweg.data.roles import Use
from talweg.data.wording import counted
from talweg_app.document import Document
from talweg_app.theme import colors
from talweg_app.widgets.basics import described
from talweg_app.widgets.layouts import STRETCH, Scrolling, column, holding
from talweg_app.widgets.read_options import ReadOptionsForm

_MOST_NOTES = 500
_WIDTH_EMS = 20


class Side(QTabWidget):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self._shown = ""
        self.notes = described(QTextBrowser(), "Notes", "What was skipped or decided on the way.")
        self.notes.setFrameShape(QFrame.Shape.NoFrame)
        self.notes.setWordWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        self.notes.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.notes.document().setDocumentMargin(6)
        self.form = ReadOptionsForm()
        self.form.edited.connect(document.read_with)
        self.form.refused.connect(document.refused)
        page = holding(column(self.form, STRETCH, margin=6))
        self.addTab(self.notes, "Notes")
        self.addTab(Scrolling(page), "Reading")
        self.tabBar().setAccessibleName("Notes, Reading")
        self.setTabToolTip(0, "What was skipped or decided on the way.")
        self.setTabToolTip(1, "The sheet, encoding, missing markers and more.")
        self.setMinimumWidth(_WIDTH_EMS * self.fontInfo().pixelSize())

    def show_table(self, table: Table, uses: Sequence[Use]) -> None:
        data, source, c = self._document.data, self._document.design.source, colors()
        has_options = isinstance(source, TableFile) and table.columns[0].kind != "array"
        self.setTabVisible(1, has_options)
        if isinstance(source, TableFile):
            self.form.show_value(source.options, table.sheets)
        warnings = [giveaway.note for giveaway in data.dataset.giveaways] if data.dataset else []
        later = data.dataset.notes if data.dataset else ()
        notes = [(str(data.problem), c.error)] if data.problem else []
        notes += [(note, c.warning) for note in warnings]
        notes += [(note, c.text) for note in (*table.notes, *later) if note not in warnings]
        self.setTabText(0, f"Notes ({len(notes):,})" if notes else "Notes")
        if notes[_MOST_NOTES:]:
            notes[_MOST_NOTES:] = [(f"And {len(notes) - _MOST_NOTES:,} more.", c.muted)]
        inputs = sum(use.role == "input" for use in uses)
        size = counted(table.rows, "row"), counted(len(uses), "column"), counted(inputs, "input")
        text = f"<p style='margin: 0; font-weight: 600'>{', '.join(size)}</p>" + "".join(
            f"<p style='margin: 5px 0 0 0; color: {color}'>{html.escape(note)}</p>"
            for note, color in notes or [("Nothing was skipped or changed.", c.muted)]
        )
        if text != self._shown:
            self._shown = text
            self.notes.setHtml(text)
