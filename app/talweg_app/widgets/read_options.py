"""What the user can say about a file where the reader would otherwise decide."""

import re
from collections.abc import Mapping, Sequence
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFormLayout, QWidget

from talweg.data import ReadOptions, Table
from talweg.data.notes import Interpretation
from talweg.errors import TalwegError
from talweg_app.widgets.basics import Choice, button, described, label, without_mnemonics
from talweg_app.widgets.fields import NumberBox, TextBox
from talweg_app.widgets.layouts import STRETCH, row

_CHOICES: dict[str, Mapping[object, str]] = {
    "sheet": {},
    "encoding": {
        "utf_8": "UTF-8",
        "utf_16": "UTF-16",
        "utf_16_le": "UTF-16, unmarked",
        "cp1252": "Western (Windows-1252)",
        "mac_roman": "Western (Mac)",
        "cp850": "Western (DOS)",
        "cp1250": "Central European (Windows-1250)",
        "iso8859_2": "Central European (ISO 8859-2)",
        "cp1251": "Cyrillic (Windows-1251)",
        "koi8_r": "Cyrillic (KOI8-R)",
        "cp1253": "Greek",
        "cp1254": "Turkish",
        "cp1255": "Hebrew",
        "cp1256": "Arabic",
        "cp1257": "Baltic",
        "cp1258": "Vietnamese",
        "cp874": "Thai",
        "cp932": "Japanese (Shift JIS)",
        "euc_jp": "Japanese (EUC)",
        "gb18030": "Chinese (GB)",
        "cp950": "Chinese (Big5)",
        "cp949": "Korean",
    },
    "separator": {
        ",": "Comma",
        ";": "Semicolon",
        "\t": "Tab",
        " ": "Spaces",
        "|": "Bar",
        ":": "Colon",
        "~": "Tilde",
        "^": "Caret",
    },
    "header": {True: "The first row", False: "None"},
    "decimal": {".": "Point: 1,234.5", ",": "Comma: 1.234,5"},
    "day_first": {True: "Yes: 31/12", False: "No: 12/31"},
    "markers": {True: "Mean missing", False: "Are numbers"},
    "text": {"lines": "An item on each line", "running": "Running text"},
    "sequence_id": {},
    "order": {},
}
_COUNTS = {
    "skip_rows": (0, 500),
    "header_rows": (1, 100),
    "skip_footer": (0, 10**9),
    "context": (2, 1000),
}
_OF_COLUMNS = "sequence_id", "order"
_MOST_ANSWERS = 2
_BETWEEN_MARKERS = re.compile(r";|,(?!\d)|(?<!\d),")  # the comma in -200,0 is a decimal one


class InterpretationButtons(QWidget):
    """A button for each way in which an ambiguous file may be meant."""

    chosen = Signal(str, object)  # a field of ReadOptions, and its value

    def __init__(self) -> None:
        super().__init__()
        self._offered: Sequence[Interpretation] = ()
        self.buttons = [button("", "", partial(self._choose, i)) for i in range(_MOST_ANSWERS)]
        self.setLayout(row(*self.buttons, STRETCH))
        self.offer(())

    def offer(self, answers: Sequence[Interpretation]) -> None:
        self._offered = answers
        self.setHidden(not answers)
        for index, control in enumerate(self.buttons):
            control.setVisible(index < len(answers))
        for control, answer in zip(self.buttons, answers, strict=False):
            described(control, answer.title, "Read the file this way.")
            control.setText(without_mnemonics(answer.title))

    def _choose(self, index: int) -> None:
        self.chosen.emit(self._offered[index].option, self._offered[index].value)


class ReadOptionsForm(QWidget):
    """A form for how a file is read. It changes nothing itself, but proposes new options."""

    edited = Signal(object)  # ReadOptions
    refused = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self._options = ReadOptions()
        self._sheets: Sequence[str] = ()
        self.table: Table | None = None  # as it was last read, for the choices that name a column
        self._offered: dict[str, list[object]] = {}
        self._choices = {name: Choice().shrinkable() for name in _CHOICES}
        self._counts = {
            name: NumberBox(whole=True, optional=True, step=1, bounds=bounds)
            for name, bounds in _COUNTS.items()
        }
        self._missing = TextBox()
        self._missing.setPlaceholderText("auto: ?; N/A; NaN…")
        self.editors: dict[str, QWidget] = {
            **self._choices,
            **self._counts,
            "missing": self._missing,
        }
        self._rows = QFormLayout(self)
        self._rows.setContentsMargins(0, 0, 0, 0)
        self._rows.setVerticalSpacing(3)
        self._rows.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        for name, field in ReadOptions.model_fields.items():
            if editor := self.editors.get(name):
                title, tip = field.title or name, field.description or ""
                tip += " Put semicolons between several." if editor is self._missing else ""
                self._rows.addRow(label(title), described(editor, title, tip))
        for name, choice in self._choices.items():
            choice.changed.connect(partial(self._choose, name))
        for name, box in self._counts.items():
            box.edited.connect(lambda rows, _, name=name: self._propose(name, rows))
            box.refused.connect(self._refuse)
        self._missing.edited.connect(self._type_markers)
        self.show_value(self._options)

    def show_value(self, options: ReadOptions, sheets: Sequence[str] = ()) -> None:
        """Shows the options.

        With `sheets` the file is a workbook, which has no encoding or separator.
        """
        self._options, self._sheets, table = options, sheets, self.table
        own = table.columns if table else ()
        columns = [x for c in own for x in (c.sequence.channels if c.sequence else [c.name])]
        for name, choice in self._choices.items():
            titles: dict[object, str] = {None: "None" if name in _OF_COLUMNS else "Automatic"}
            named = sheets if name == "sheet" else columns if name in _OF_COLUMNS else ()
            titles.update(_CHOICES[name])
            titles.update((each, each) for each in named)
            value = getattr(options, name)
            titles.setdefault(value, str(value))
            self._offered[name] = list(titles)
            choice.offer({str(place): title for place, title in enumerate(titles.values())})
            choice.setCurrentIndex(self._offered[name].index(value))
        fits = {"sheet": sheets, "encoding": not sheets, "separator": not sheets}
        fits |= {"text": table and not sheets, "sequence_id": table}
        as_read = options.replace(text=table.text) if table and table.text else options
        for name, editor in self.editors.items():
            is_set = getattr(options, name) is not None
            self._rows.setRowVisible(
                editor, is_set or bool(fits.get(name, True) and as_read.applies(name))
            )
        for name, box in self._counts.items():
            box.show_value(getattr(options, name))
        self._missing.show_value("; ".join(marker or '""' for marker in options.missing or ()))

    def _choose(self, name: str) -> None:
        self._propose(name, self._offered[name][self._choices[name].currentIndex()])

    def _type_markers(self, text: str) -> None:
        typed = filter(None, map(str.strip, _BETWEEN_MARKERS.split(text)))
        self._propose("missing", tuple(marker.strip('"') for marker in typed) or None)

    def _propose(self, name: str, value: object) -> None:
        try:
            options = self._options.with_option(name, value)
        except TalwegError as error:
            self._refuse(str(error))
        else:
            if options != self._options:
                self.edited.emit(options)

    def _refuse(self, reason: str) -> None:
        self.show_value(self._options, self._sheets)
        self.refused.emit(reason)
