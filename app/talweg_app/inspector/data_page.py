"""Where the data comes from, and how it is split."""

from collections.abc import Hashable
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCheckBox, QSizePolicy, QWidget

from talweg.data import BUILT_IN, DataSettings, Drawn, Generated, Source, TableFile
from talweg.series import SeriesEncoding
from talweg_app.controllers.importing import Importer
from talweg_app.widgets.basics import (
    Action,
    button,
    described,
    label,
    tool_button,
    without_mnemonics,
)
from talweg_app.widgets.form import Form
from talweg_app.widgets.layouts import STRETCH, column, holding, row


class DataPage(QWidget):
    test_file_wanted = Signal()
    other_rows_wanted = Signal()

    def __init__(self, importer: Importer) -> None:
        super().__init__()
        self._document = document = importer.document
        self._has_pixels = False
        self.about, self.notes = label(wrap=True), label(style="muted", wrap=True)
        self.generator = Form(Generated, ("rows", "length", "noise", "seed"))
        self.settings = Form(DataSettings)
        self.embed = described(
            QCheckBox("Save the table inside the file"),
            "Embed the table",
            "Whoever gets the network file then gets the columns in use too. Otherwise the file "
            "only notes where the table is.",
        )
        self.test_file = button(
            "Use a test file…",
            "Test on the rows of a second file with the same columns.",
            self.test_file_wanted.emit,
        )
        self.test_file.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        tip = "Keep this design, and train it on another table, such as next month's."
        self.other_rows = button("Train on other rows…", tip, self.other_rows_wanted.emit)
        self.other_rows.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        remove = partial(importer.choose_test_file, None)
        tip = "Take the test rows from the table itself."
        self.no_test_file = tool_button(
            Action(self, "Remove the test file", tip, remove, icon_name="close")
        )
        self._testing = holding(row(self.test_file, self.no_test_file, spacing=2))
        parts = (
            self.about,
            self.other_rows,
            self._testing,
            self.generator,
            self.settings,
            self.embed,
            self.notes,
        )
        self.setLayout(column(*parts, STRETCH, margin=8, spacing=4))
        self.generator.edited.connect(self._edit_source)
        self.settings.edited.connect(self._edit_settings)
        self.generator.refused.connect(document.refused)
        self.settings.refused.connect(document.refused)
        self.embed.clicked.connect(importer.set_embedding)
        document.design_changed.connect(self._refresh)
        document.saved_changed.connect(self._refresh)
        self._refresh()

    def _edit_source(self, text: str, source: Generated, streak: Hashable) -> None:
        self._document.edit(
            text, self._document.design.replace(source=source), streak and (streak,)
        )

    def _edit_settings(self, text: str, settings: DataSettings, streak: Hashable) -> None:
        if settings.split != self._document.design.data.split:
            settings = settings.with_changes({"split": settings.split})
        self._document.edit(text, self._document.design.replace(data=settings), streak)

    def _show_test_file(self, source: Source, has_test: bool) -> None:
        test = source.test if isinstance(source, TableFile) else None
        self._testing.setVisible(isinstance(source, TableFile) and bool(test or not has_test))
        self.no_test_file.setVisible(test is not None)
        metrics = self.fontMetrics()
        title = f"Test file: {test.title}" if test else "Use a test file…"
        title = metrics.elidedText(title, Qt.TextElideMode.ElideMiddle, 11 * metrics.height())
        self.test_file.setText(without_mnemonics(title))
        self.embed.setText(f"Save the {'tables' if test else 'table'} inside the file")

    def _refresh(self) -> None:
        document = self._document
        source, dataset = document.design.source, document.data.dataset
        self.generator.setVisible(isinstance(source, Generated))
        if isinstance(source, Generated):
            self.generator.show_value(source)
        if dataset:  # the row holds still while the data is prepared again
            self._has_pixels = dataset.encoder.has_pixels
        settings, table = document.design.data, document.data.table
        columns = table.columns if table else ()
        has_test = table is not None and table.test_start is not None
        idle = {
            "own_test": not has_test,
            "test": has_test and settings.own_test,
            "pixels": not self._has_pixels,
            "horizon": True,  # it is asked for above the table
            "seed": settings.forecast,
            "calendar": not any(c.kind == "date" for c in columns),
            "sequences": not any(c.is_plain_array for c in columns),
            # The data's notes switch these settings, so they show only for switching back.
            "log_scale": settings.log_scale,
            "keep_outliers": not settings.keep_outliers,
            "any_sign": not settings.any_sign,
        }
        code = dataset.encoder.sequence if dataset else None
        found = (
            {"season": code.season, "lookback": code.layout.steps}
            if isinstance(code, SeriesEncoding)
            else {}
        )
        self.settings.show_value(settings, found, [name for name in idle if idle[name]])
        self._show_test_file(source, has_test or settings.forecast)
        self.other_rows.setVisible(isinstance(source, TableFile))
        self.embed.setVisible(isinstance(source, TableFile))
        self.embed.setChecked(document.embeds_table)
        self.embed.setEnabled(document.data.table is not None)
        notes = []
        if isinstance(source, TableFile):
            self.about.setText(source.title)
        elif isinstance(source, Drawn):
            self.about.setText("The points that you drew, in the Draw panel.")
        else:
            self.about.setText(BUILT_IN[source.name].description)
            notes = [f"From {credit}."] if (credit := BUILT_IN[source.name].credit) else []
        if dataset:
            sizes = (
                f"{len(dataset.train):,} {dataset.encoder.example}s for training, "
                f"{len(dataset.validation):,} for validation and {len(dataset.test):,} for "
                "testing."
            )
            self.notes.setText("\n".join([sizes, *notes]))
        elif document.data.problem or isinstance(source, TableFile):
            self.notes.setText(str(document.data.problem or ""))
