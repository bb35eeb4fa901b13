"""One row, stepped forward and then backward through the network."""

import re
from functools import partial
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QSlider, QSpinBox

from talweg.analysis.sequences.flow import visible
from talweg.analysis.trace import Trace, TracePage, TraceRequest, page_of
from talweg.errors import SettingsError, TalwegError
from talweg.progress import Progress
from talweg.training import Model
from talweg.training.schedule import Schedule
from talweg_app.document import Moment
from talweg_app.panels.panel import NO_NETWORK, Panel, PanelContext
from talweg_app.theme import colors
from talweg_app.widgets.basics import Caption, Choice, button, described, label
from talweg_app.widgets.fields import TextBox, typed_number
from talweg_app.widgets.formulas import Formulas
from talweg_app.widgets.layouts import Scrolling, holding, row, wrapping_row
from talweg_app.workers import Query

_MOST_TYPED = 20
_MOST_OUTPUTS = 100


class _Asked(NamedTuple):
    row: int
    of: str
    typed: dict[str, str]
    step: int
    time: int | None  # the step of a sequence


class _Answer(NamedTuple):
    page: TracePage
    x: list[float]
    y: list[float]
    updated: Model | None  # on the last page
    outputs: dict[tuple[int, int], str]
    steps: int  # of the row, if it is a sequence


class TracePanel(Panel):
    def __init__(self, context: PanelContext) -> None:
        super().__init__()
        document, trainer = context.session.document, context.session.trainer
        self._canvas = context.canvas
        self._document, self._trainer = document, trainer
        self._query = Query[_Answer]("trace", self, partial(self._canvas.show_trace, None))
        self._typed: dict[str, str] = {}
        self._subject: object = None
        self._page_shown = 0
        self.row = described(QSpinBox(minimum=1, prefix="Row "), "Row", "Which training row.")
        self.time = QSpinBox(prefix="Time step ")
        self.time.setSpecialValueText("Last time step")
        described(self.time, "Time step", "Which step of the sequence the numbers are of.")
        tip = "as the network sees it, after any scaling. Type numbers of your own over it."
        self.fields = {
            name: described(TextBox(), name, f"The row's {name}, {tip}") for name in "xy"
        }
        self.of = described(Choice().shrinkable(), "Differentiate", "The error, or one output.")
        self.decimals = Choice({"4": ".0000", "6": ".000000", "2": ".00"})
        self.add_options(of=self.of, decimals=described(self.decimals, "Decimals", "How many."))
        self.step = described(QSlider(Qt.Orientation.Horizontal), "Step", "Any step.")
        self.step.setPageStep(1)
        self.back = button("Back", "The step before.", partial(self._turn, -1))
        self.next = button("Next", "The step after.", partial(self._turn, 1))
        tip = "Start a run from the weights after this one step of plain gradient descent."
        self.apply = button("Apply", tip, self._apply)
        self.formulas, self.caption = Formulas(), Caption()
        self._names = {name: label(name) for name in self.fields}
        given = row(
            *(x for name in "xy" for x in (self._names[name], self.fields[name])), spacing=4
        )
        given.setStretch(1, 3)
        given.setStretch(3, 2)
        self._given = holding(given)
        asking = wrapping_row(self.row, self._given, self.time, self.of, self.decimals, spacing=4)
        asking.setStretch(1, 1)
        turning = wrapping_row(self.caption, self.apply, self.step, self.back, self.next, spacing=4)
        self.step.setFixedWidth(5 * self.fontMetrics().height())
        self.lay_out([asking, turning], Scrolling(self.formulas, sideways=True))
        self.figure = self.formulas
        self.row.valueChanged.connect(self._choose_row)
        self.time.valueChanged.connect(self.refresh)
        self.step.valueChanged.connect(self.refresh)
        for name, field in self.fields.items():
            field.edited.connect(partial(self._type, name))
        document.design_changed.connect(self.refresh)  # for the learning rate
        document.replaced.connect(partial(self.row.setValue, 1))

    def draw(self, moment: Moment) -> None:
        dataset, design = moment.dataset, self._document.design
        if not (dataset and moment.has_network):
            self.show_nothing(NO_NETWORK)
            return
        if (subject := (dataset, design.graph.structure_key)) != self._subject:
            self._subject, self._typed, self._page_shown = subject, {}, 0
            self.step.setValue(0)
        self.row.setMaximum(len(dataset.train))
        weights = self._document.report.total_weights
        rate = Schedule(design.training, len(dataset.train), weights).learning_rate
        time = self.time.value() - 1 if self.time.value() else None
        asked = _Asked(
            self.row.value() - 1, self.of.value, dict(self._typed), self.step.value(), time
        )
        job = partial(_answer, moment, asked, rate)
        self._query.ask((moment, asked, rate), job, self._show, self._refuse, rest=moment.rest)

    @property
    def answer(self) -> _Answer | None:
        return self._query.answer

    def hideEvent(self, event: QHideEvent) -> None:
        self._query.forget()

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def _show(self, answer: _Answer) -> None:
        page, before = answer.page, self.of.value
        self.of.offer({"error": "∂ error"} | {_key(o): name for o, name in answer.outputs.items()})
        if self.of.value != before:  # a saved choice could not be shown until now
            self.refresh()
        for name, values in (("x", answer.x), ("y", answer.y)):
            for widget in (self._names[name], self.fields[name]):
                widget.setVisible(len(values) <= _MOST_TYPED)
            if self.fields[name].hasFocus() and self.fields[name].isModified():
                continue  # the user is typing
            self.fields[name].show_value(" ".join(f"{x:.6g}" for x in values[:_MOST_TYPED]))
            if not self.fields[name].hasFocus():
                self.fields[name].home(False)
        self._given.setVisible(not answer.steps)
        self.time.setVisible(bool(answer.steps))
        self.time.setMaximum(answer.steps)
        self.step.setMaximum(page.count - 1)
        self.back.setEnabled(page.number > 0)
        self.next.setEnabled(page.number < page.count - 1)
        self.apply.setVisible(answer.updated is not None)
        self.caption.say(f"{page.number + 1}/{page.count}  ", (page.title, colors().text))
        self.formulas.show_lines(page.lines, int(self.decimals.value))
        self._canvas.show_trace(page, follows=page.number != self._page_shown)
        self._page_shown = page.number
        self.reveal()

    def _refuse(self, problem: TalwegError) -> None:
        self._document.refuse(problem)
        if self._typed:
            self._typed = {}
            self.refresh()

    def _turn(self, by: int) -> None:
        self.step.setValue(self.step.value() + by)

    def _apply(self) -> None:
        if self.answer and self.answer.updated:
            self._trainer.set_by_hand(self.answer.updated)
            self.step.setValue(0)

    def _choose_row(self) -> None:
        self._typed = {}
        self.refresh()

    def _type(self, name: str, text: str) -> None:
        self._typed[name] = text
        self.refresh()


def _answer(moment: Moment, asked: _Asked, rate: float, _: Progress) -> _Answer:
    assert moment.dataset
    model = moment.model()
    outputs = _outputs_of(model)
    of = next((pair for pair in outputs if _key(pair) == asked.of), None)
    x, y = (_numbers(text) if (text := asked.typed.get(name)) else None for name in "xy")
    trace = Trace(
        model, moment.dataset, TraceRequest(asked.row, of, x, y, moment.balanced, asked.time)
    )
    page = page_of(trace, asked.step, rate)
    updated = trace.updated(rate)[0] if page.node is None else None
    return _Answer(
        page,
        trace.x.tolist(),
        np.concatenate(trace.targets).tolist(),
        updated,
        outputs,
        trace.steps,
    )


def _outputs_of(model: Model) -> dict[tuple[int, int], str]:
    """A title for each head and unit."""
    heads, titles = model.plan.heads, {}
    for index, head in enumerate(heads):
        code = model.encoder.target(head.targets[0])
        names = tuple(map(visible, code.tokens)) or code.unit_names[-head.width :] or head.targets
        for unit, name in enumerate(names[:_MOST_OUTPUTS]):
            titles[index, unit] = "∂ output" + (f" {name}" if head.width + len(heads) > 2 else "")
    return titles


def _key(output: tuple[int, int]) -> str:
    return f"{output[0]} {output[1]}"


def _numbers(text: str) -> tuple[float, ...]:
    """The numbers in a typed list.

    A comma separates them only before a space, since it may be a decimal mark.
    """
    try:
        return tuple(map(typed_number, re.split(r",?[\s;]+", text.strip("[]() "))))
    except ValueError:
        raise SettingsError(
            f"“{text}” is not a list of numbers. Put spaces between them."
        ) from None
