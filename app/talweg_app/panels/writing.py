"""What a network that answers with tokens writes, and how it places those tokens."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QLineEdit, QPlainTextEdit, QSlider, QWidget

from talweg.analysis.drawing import padded_range
from talweg.analysis.evaluation.worst_rows import first_rows
from talweg.analysis.sequences.flow import embedding_map, visible
from talweg.analysis.sequences.sampling import Prompt, next_chances, samples
from talweg.errors import TalwegError
from talweg.progress import Progress
from talweg.values import Array
from talweg_app.document import Moment
from talweg_app.theme import colors
from talweg_app.widgets.bars import Bar, Bars
from talweg_app.widgets.basics import Caption, Toggle, described, label
from talweg_app.widgets.layouts import column, row
from talweg_app.widgets.plot import Plot
from talweg_app.workers import Query

_ITEMS, _LENGTH, _MOST_PLACED = 16, 240, 200
_VOWELS = frozenset("aeiouAEIOU")


class _Written(NamedTuple):
    lines: list[str]
    chances: dict[str, float]  # of each next token
    places: dict[str, tuple[float, float]]


class Writing(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._query = Query[_Written]("writing", self)
        self.start = described(QLineEdit(), "Start", "How every sample begins.")
        self.start.setPlaceholderText("Beginning")
        self.temperature = QSlider(Qt.Orientation.Horizontal)
        self.temperature.setRange(0, 20)  # in tenths
        self.temperature.setPageStep(2)
        self.temperature.setValue(10)
        described(
            self.temperature, "Temperature", Prompt.model_fields["temperature"].description or ""
        )
        self._hot = label("Temperature")
        self.shows_map = Toggle("Embeddings", "Tokens that the network treats alike lie together.")
        self.text = described(QPlainTextEdit(readOnly=True), "Samples", "")
        fixed = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont).family()
        self.text.setStyleSheet(f'font-family: "{fixed}"')  # its size follows the window's
        self.text.setFrameShape(QPlainTextEdit.Shape.NoFrame)
        self.bars, self.map, self.caption = (
            Bars("The next character"),
            Plot("Embeddings"),
            Caption(),
        )
        self.map.name_axes("first principal component", "second")
        self.letters: list[pg.TextItem] = []
        controls, halves = (
            row(self.shows_map, self.start, self._hot, self.temperature),
            row(self.text, self.bars, self.map),
        )
        for index, share in enumerate((3, 2, 5)):
            halves.setStretch(index, share)
        self.setLayout(column(controls, halves, self.caption, spacing=3))
        for signal in (
            self.start.textChanged,
            self.temperature.valueChanged,
            self.shows_map.changed,
        ):
            signal.connect(lambda *_: self.changed.emit())

    def draw(self, moment: Moment) -> None:
        assert moment.dataset
        is_text, is_map = moment.dataset.encoder.targets[0].is_next, self.shows_map.value
        for widget in (self.start, self._hot, self.temperature, self.bars):
            widget.setVisible(is_text and not is_map)
        self.text.setVisible(not is_map)
        self.map.setVisible(is_map)
        prompt = Prompt(start=self.start.text(), temperature=self._heat)
        self._query.turn_to((prompt, is_map, moment.dataset))
        job = partial(_written, moment, None if is_map else prompt)
        self._query.ask(moment, job, self._show, self._refuse, rest=moment.rest)

    @property
    def _heat(self) -> float:
        return self.temperature.value() / 10

    def columns(self) -> dict[str, Array]:
        if not (found := self._query.answer):
            return {}
        if not found.places:
            return {"text": np.array(found.lines, object)}
        x, y = np.array(list(found.places.values())).T
        return {"token": np.array(list(found.places), object), "x": x, "y": y}

    def _show(self, found: _Written) -> None:
        c, text = colors(), "\n".join(found.lines)
        if text != self.text.toPlainText():
            self.text.setPlainText(text)
        likeliest = sorted(found.chances.items(), key=lambda each: -each[1])
        self.bars.show_bars([Bar(x, share, f"{share:.0%}", c.sequences) for x, share in likeliest])
        self._show_places(dict(list(found.places.items())[:_MOST_PLACED]))
        if not self.shows_map.value:
            heat = f"Samples and the next character, at temperature {self._heat:g}."
            self.caption.say(heat if found.chances else "Training rows, and the network's answers.")
        elif found.places:
            self.caption.say(
                "Each token's embedding. ", ("Vowels" * bool(_VOWELS & {*found.places}), c.error)
            )
        else:
            self.caption.say("This network has no Tokens node, and so no embeddings.")

    def _show_places(self, places: dict[str, tuple[float, float]]) -> None:
        missing = len(places) - len(self.letters)
        self.letters += [self.map.add(pg.TextItem(anchor=(0.5, 0.5))) for _ in range(missing)]
        for item in self.letters[len(places) :]:
            item.setText("")
        for item, (token, place) in zip(self.letters, places.items(), strict=False):
            item.setText(token, colors().error if token in _VOWELS else colors().text)
            item.setPos(*place)
        if places:
            self.map.frame(*(padded_range(each, 0.1) for each in np.array(list(places.values())).T))

    def _refuse(self, problem: TalwegError) -> None:
        self.bars.show_bars([])
        self.text.clear()
        self.caption.say((str(problem), colors().error))


def _written(moment: Moment, prompt: Prompt | None, progress: Progress) -> _Written:
    """Without a prompt it gives the embeddings. It runs on a worker."""
    assert moment.dataset
    model = moment.model()
    code = model.encoder.targets[0]
    if prompt is None:
        return _Written([], {}, embedding_map(model))
    if not code.is_next:
        given, wanted, answers = list(first_rows(moment.dataset, model, progress).values())[-3:]
        rows = zip(given, wanted, answers, strict=True)
        return _Written([f"{x} → {y} {'✓' if y == right else '✗'}" for x, right, y in rows], {}, {})
    is_list = moment.dataset.table.text == "lines"
    lines = samples(model, prompt.replace(count=_ITEMS if is_list else 1, length=_LENGTH), progress)
    chances = zip(map(visible, code.tokens), next_chances(model, prompt).tolist(), strict=True)
    return _Written(lines, dict(chances), {})
