"""The two questions that only the user can answer: what to predict, and for what rows or dates."""

from collections.abc import Hashable

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from talweg.data import Dataset, Table, task_of
from talweg.data.preview import Preview
from talweg.errors import TalwegError
from talweg.series import SeriesEncoding
from talweg.series.times import time_columns_in
from talweg.training import TrainingSettings
from talweg.wording import counted, quoted
from talweg_app.document import Document
from talweg_app.panels.table.column_menu import set_role
from talweg_app.theme import colors
from talweg_app.widgets.basics import Choice, Toggle, described, label, tooltip
from talweg_app.widgets.fields import NumberBox
from talweg_app.widgets.layouts import STRETCH, column, holding, row, wrapping_row

_MOST_NAMED = 30  # classes in a tooltip
_BAR = 5
_TASKS = {"classify": "classes", "regress": "a number", "forecast": "a forecast"}
_MOST_OFFERED = 3  # columns to split by, in each way


class Balance(QWidget):
    """One bar, divided among the classes. It is also the key to the histograms' colors."""

    def __init__(self) -> None:
        super().__init__()
        self.classes: list[tuple[str, float]] = []  # each with its share
        self.setAccessibleName("Class balance")
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)

    def show_preview(self, preview: Preview | None) -> None:
        pairs = list(zip(preview.classes, preview.class_counts, strict=True)) if preview else []
        total = sum(count for _, count in pairs)
        self.classes = [(name, count / total) for name, count in pairs]
        lines = [f"{name}: {counted(n, 'row')}, {n / total:.1%}" for name, n in pairs[:_MOST_NAMED]]
        text = "\n".join(lines) + ("\n…" if len(pairs) > _MOST_NAMED else "")
        self.setToolTip(tooltip(text))
        self.setAccessibleDescription(text)
        self.update()

    def sizeHint(self) -> QSize:
        return QSize(0, self.fontMetrics().height() + _BAR + 1)

    def paintEvent(self, event: QPaintEvent) -> None:
        c, metrics, left = colors(), self.fontMetrics(), 0.0
        with QPainter(self) as painter:
            for index, (_, share) in enumerate(self.classes):
                width = share * self.width()
                bar = QRectF(left, self.height() - _BAR, max(1, width - 1), _BAR)
                painter.fillRect(bar, QColor(c.of_class(index)))
                left += width
            room = QRectF(0, 0, self.width(), metrics.height())
            for words, color in self._key():
                painter.setPen(QColor(color))
                painter.drawText(room, Qt.AlignmentFlag.AlignVCenter, words)
                room.setLeft(room.left() + metrics.horizontalAdvance(words))

    def _key(self) -> list[tuple[str, str]]:
        """The legend's words and colors: as much about each class as there is room for."""
        c, metrics = colors(), self.fontMetrics()
        for with_shares in (True, False) if len(self.classes) <= _MOST_NAMED else ():
            key = []
            for index, (name, share) in enumerate(self.classes):
                name = metrics.elidedText(name, Qt.TextElideMode.ElideRight, 6 * metrics.height())
                figure = f"{_percent(share)}   " if with_shares else " "
                key += [("■ ", c.of_class(index)), (f"{name} ", c.text), (figure, c.muted)]
            if metrics.horizontalAdvance("".join(w for w, _ in key).rstrip()) <= self.width():
                return key
        shares = [share for _, share in self.classes]
        words = f"{len(shares):,} classes, {_percent(min(shares))} to {_percent(max(shares))}"
        return [(metrics.elidedText(words, Qt.TextElideMode.ElideRight, self.width()), c.muted)]


def _percent(share: float) -> str:
    if share < 0.001:
        return "<0.1%"
    return f"{min(share, 0.999):.1%}" if not 0.01 <= share <= 0.99 else f"{share:.0%}"


class TargetBar(QWidget):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self._table: Table | None = None
        self._is_dated = False
        self.target = described(Choice().shrinkable(), "Target", "The column to predict.")
        self.task = described(
            Choice(_TASKS),
            "Task",
            "Whether to classify the target, predict it as a number, or forecast it over time.",
        )
        self.balance = Balance()
        field = TrainingSettings.model_fields["balance_classes"]
        self.weigh = Toggle("Balance classes", field.description or "")
        self.new_rows = described(
            Choice(),
            "New rows",
            "The test rows are chosen to be like them, so that the scores hold for them.",
        )
        self.new_rows.setSizeAdjustPolicy(Choice.SizeAdjustPolicy.AdjustToContents)
        self.horizon = NumberBox(whole=True, optional=True, step=1, bounds=(1, 500))
        described(self.horizon, "Periods ahead", "Leave it empty for one season.")
        self.horizon.setFixedWidth(6 * self.fontMetrics().height())
        self.period = label()
        asked = "What do you want to predict?", "What will new rows be like?", "How far ahead?"
        questions = [label(text) for text in asked]
        width = max(question.sizeHint().width() for question in questions)
        for question in questions:
            question.setMinimumWidth(width)
        parts = questions[0], self.target, label("as"), self.task, self.balance, self.weigh
        first = wrapping_row(*parts)
        first.setStretch(parts.index(self.balance), 1)
        self._second = holding(wrapping_row(questions[1], self.new_rows, STRETCH))
        self._ahead = holding(row(questions[2], self.horizon, self.period, STRETCH))
        self._second.hide()
        self.setLayout(column(first, self._second, self._ahead, spacing=4))
        self.horizon.edited.connect(self._choose_horizon)
        self.new_rows.changed.connect(self._choose_new_rows)
        self.target.changed.connect(self._choose_target)
        self.task.changed.connect(self._choose_task)
        self.weigh.changed.connect(self._choose_weighing)

    def show_target(self, table: Table, name: str) -> None:
        design, known = self._document.design, name in table.names
        if table is not self._table or self.target.findData(name) < 0:
            self._second.setVisible(table is self._table and not self._second.isHidden())
            self._table, self._is_dated = table, bool(time_columns_in(table))
            self.period.setText("periods")
            names = [column.name for column in table.columns if column.kind != "array"]
            names = names[1:] if table.originals is not None else names  # pictures' file names
            self.target.setMinimumContentsLength(min(24, max(10, *map(len, names), len(name))))
            self.target.offer({each: each for each in (*names, name)})
        self.target.show_value(name)
        task = task_of(table, design.data, name) if known else "classify"
        is_forecast = design.data.forecast
        self.task.offer(
            {k: x for k, x in _TASKS.items() if k != "forecast" or self._is_dated or is_forecast}
        )
        self.task.show_value("forecast" if is_forecast else task)
        self._ahead.setVisible(is_forecast)
        self._second.setVisible(not (is_forecast or self._second.isHidden()))
        self.horizon.show_value(design.data.horizon, None)
        self.task.setEnabled(is_forecast or (known and table.column(name).kind == "number"))
        self.weigh.setVisible(task == "classify")
        self.weigh.show_value(design.training.balance_classes)

    def show_split(self, dataset: Dataset) -> None:
        """Shows the choice of split, but only for a table with groups or dates."""
        if isinstance(code := dataset.encoder.sequence, SeriesEncoding):
            self.horizon.show_value(code.horizon, None)
            self.period.setText(f"{code.calendar.name}s")
            return
        roles, split = dataset.roles, dataset.split
        ways = [("group", each.name) for each in roles.groups[:_MOST_OFFERED]]
        ways += [("time", each.name) for each in roles.times[:_MOST_OFFERED]]
        ways += [(split.kind, split.column)] if split.column else []
        titles = {"random:": "More rows like these"}
        for kind, name in ways:
            shown = quoted(name if len(name) <= 40 else f"{name[:39]}…")
            titles[f"{kind}:{name}"] = (
                f"Rows from another {shown}" if kind == "group" else f"Later rows, by {shown}"
            )
        if split.kind == "in_order":
            titles["in_order:"] = "Rows that follow the last one"
        self.new_rows.offer(titles)
        self.new_rows.show_value(f"{split.kind}:{split.column or ''}")
        self._second.setVisible(bool(ways))

    def _choose_new_rows(self) -> None:
        kind, _, name = self.new_rows.value.partition(":")
        design = self._document.design
        data = design.data.with_changes({kind: name} if name else {"split": kind})
        self._document.edit("Change the split", design.replace(data=data))

    def _choose_target(self) -> None:
        assert self._table
        set_role(self._document, self._table, self.target.value, "target")
        self.show_target(self._table, self._document.design.targets_in(self._table)[0])

    def _choose_horizon(self, horizon: int | None, streak: Hashable = None) -> None:
        design = self._document.design
        data = design.data.replace(horizon=horizon)
        self._document.edit("Change how far ahead", design.replace(data=data), streak)

    def _choose_task(self) -> None:
        assert self._table
        design, target = self._document.design, self.target.value
        try:
            if self.task.value == "forecast":
                self._document.edit("Make it a forecast", design.with_forecast(self._table))
            else:
                self._document.edit(
                    "Change the task", design.with_task(target, self.task.currentData())
                )
        except TalwegError as problem:
            self._document.refuse(problem)
            self.show_target(self._table, target)

    def _choose_weighing(self) -> None:
        design = self._document.design
        training = design.training.replace(balance_classes=self.weigh.value)
        self._document.edit("Change balance classes", design.replace(training=training))
