"""The side bar beside the cells: the automatic decisions, and the options that change them."""

import html
from collections.abc import Sequence

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QTextOption
from PySide6.QtWidgets import QFrame, QTabWidget, QTextBrowser

from talweg.data import Table, TableFile
from talweg.data.guards.roles import Use
from talweg.data.notes import Decision, Routine, ranked
from talweg.wording import counted
from talweg_app.controllers.importing import Importer
from talweg_app.theme import colors
from talweg_app.widgets.basics import described
from talweg_app.widgets.layouts import STRETCH, Scrolling, column, holding
from talweg_app.widgets.read_options import ReadOptionsForm

_MOST_NOTES = 500
_WIDTH_EMS = 20


class Side(QTabWidget):
    def __init__(self, importer: Importer) -> None:
        super().__init__()
        self._importer, document = importer, importer.document
        self._document = document
        self._shown = ""
        self._listed: list[str] = []
        self.notes = described(QTextBrowser(), "Notes", "What was skipped or decided on the way.")
        self.notes.setFrameShape(QFrame.Shape.NoFrame)
        self.notes.setWordWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        self.notes.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.notes.document().setDocumentMargin(6)
        self.notes.setOpenLinks(False)
        self.notes.anchorClicked.connect(self._reverse)
        self.form = ReadOptionsForm()
        self.form.edited.connect(importer.read_with)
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
        has_options = (
            isinstance(source, TableFile)
            and not any(c.is_plain_array for c in table.columns)
            and not table.stored_digest
        )
        self.setTabVisible(1, has_options)
        if isinstance(source, TableFile):
            self.form.table = table
            self.form.show_value(source.options, table.sheets)
        warnings = [leak.note for leak in data.dataset.roles.leaks] if data.dataset else []
        later = data.dataset.notes if data.dataset else ()
        notes = [(str(data.problem), c.error)] if data.problem else []
        notes += [(note, c.warning) for note in warnings]
        others = ranked(note for note in (*table.notes, *later) if note not in warnings)
        notes += [(note, c.muted if isinstance(note, Routine) else c.text) for note in others]
        self._listed = [note for note, _ in notes]
        self.setTabText(0, f"Notes ({len(notes):,})" if notes else "Notes")
        if notes[_MOST_NOTES:]:
            notes[_MOST_NOTES:] = [(f"And {len(notes) - _MOST_NOTES:,} more.", c.muted)]
        inputs = sum(use.role == "input" for use in uses)
        size = counted(table.rows, "row"), counted(len(uses), "column"), counted(inputs, "input")
        text = f"<p style='margin: 0; font-weight: 600'>{', '.join(size)}</p>" + "".join(
            f"<p style='margin: 5px 0 0 0; color: {color}'>{_linked(note, index)}</p>"
            for index, (note, color) in enumerate(
                notes or [("Nothing was skipped or changed.", c.muted)]
            )
        )
        if text != self._shown:
            self._shown = text
            self.notes.setHtml(text)

    def _reverse(self, link: QUrl) -> None:
        if isinstance(note := self._listed[int(link.fragment())], Decision):
            self._importer.reverse(note)


def _linked(note: str, index: int) -> str:
    if not isinstance(note, Decision):
        return html.escape(note)
    link = f"<a href='#{index}' style='color: {colors().accent}'>{html.escape(note.reversal)}</a>"
    return f"{html.escape(note)} {link}"
