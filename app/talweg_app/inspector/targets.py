"""Which columns an Output predicts, and whether as classes or as numbers."""

from functools import partial

from PySide6.QtWidgets import QMenu, QPushButton

from talweg.data import Column, one_class_of, task_of
from talweg.data.limits import CLASSES
from talweg.network.kinds import Output
from talweg.values import THE_INPUT
from talweg_app.document import Document
from talweg_app.widgets.basics import Choice, described, without_mnemonics
from talweg_app.widgets.form import Form

_MOST_LISTED = 200
_EVERY_CLASS = ""  # no class has an empty label


class TargetsEditor(Form):
    def __init__(self, document: Document) -> None:
        super().__init__(Output, [])
        self._document = document
        self._output_id = 0
        self._targets: tuple[str, ...] = ()
        self.first = described(
            Choice().shrinkable(),
            "Target",
            "The column to predict, or for an autoencoder the input.",
        )
        self.task = described(
            Choice({"classify": "Classes", "regress": "A number"}).shrinkable(),
            "Treat as",
            "Whether to classify the target, or to predict it as a number.",
        )
        self.one_class = described(
            Choice().shrinkable(), "Tell apart", "Every class, or one class against all the others."
        )
        self._classes: tuple[Column | None, tuple[str, ...]] = None, ()
        self.others = described(
            QPushButton(), "More targets", "Other columns of numbers for this Output to predict."
        )
        self._menu = QMenu(self)
        self._menu.aboutToShow.connect(self._list_others)
        self.others.setMenu(self._menu)
        self.add_row("Target", self.first)
        self.add_row("Treat as", self.task)
        self.add_row("Tell apart", self.one_class)
        self.add_row("More targets", self.others)
        self.first.activated.connect(self._choose_first)
        self.task.activated.connect(self._choose_task)
        self.one_class.activated.connect(self._choose_one_class)

    def show_output(self, output_id: int) -> None:
        document, table = self._document, self._document.data.table
        self._output_id = output_id
        head = document.report.heads.get(output_id)
        default = (table.default_target,) if table else head.targets if head else ("",)
        self._targets = document.graph.outputs[output_id].targets or default
        names = [c.name for c in table.columns if c.kind != "array"] if table else []
        self.first.offer({name: name for name in (*names, THE_INPUT, self._targets[0])})
        self.first.show_value(self._targets[0])
        self.setEnabled(table is not None)
        column = table.column(self._targets[0]) if table and self._targets[0] in names else None
        task = task_of(table, document.design.data, column.name) if table and column else "classify"
        self.task.show_value(task)
        self.show_row(self.task, column is not None and column.kind == "number")
        self.show_row(self.others, task == "regress" and len(names) > 2)
        self.others.setText(f"{len(self._targets) - 1} more" if len(self._targets) > 1 else "None")
        chosen = (
            one_class_of(table, document.design.data, column.name) if table and column else None
        )
        self._show_classes(column if task == "classify" else None, chosen)

    def _show_classes(self, column: Column | None, chosen: str | None) -> None:
        if column is not self._classes[0]:  # finding them reads the whole column
            self._classes = column, column.categories()[1][:CLASSES] if column else ()
        labels = (*self._classes[1], *filter(None, [chosen]))
        self.one_class.offer(
            {_EVERY_CLASS: "Every class"} | {label: f"{label} from the rest" for label in labels}
        )
        self.one_class.show_value(chosen or _EVERY_CLASS)
        self.show_row(self.one_class, len(labels) > 2 or chosen is not None)

    def _list_others(self) -> None:
        self._menu.clear()
        table = self._document.data.table
        numbers = [c.name for c in table.columns if c.kind == "number"] if table else []
        for name in [name for name in numbers if name != self._targets[0]][:_MOST_LISTED]:
            action = self._menu.addAction(without_mnemonics(name))
            action.setCheckable(True)
            action.setChecked(name in self._targets)
            action.triggered.connect(partial(self._toggle, name))

    def _toggle(self, name: str, *_: object) -> None:
        design, targets = self._document.design, self._targets
        if name in targets:
            design = design.with_targets(self._output_id, tuple(t for t in targets if t != name))
        else:
            design = design.with_targets(self._output_id, (*targets, name)).with_task(
                name, "regress"
            )
        self._document.edit("Change the targets", design)

    def _choose_first(self) -> None:
        if (self.first.value,) != self._targets[:1]:
            design = self._document.design.with_targets(self._output_id, (self.first.value,))
            self._document.edit("Change the target", design)

    def _choose_task(self) -> None:
        design = self._document.design.with_task(self._targets[0], self.task.currentData())
        self._document.edit("Change the task", design)

    def _choose_one_class(self) -> None:
        label = None if self.one_class.value == _EVERY_CLASS else self.one_class.value
        design = self._document.design.with_one_class(self._targets[0], label)
        self._document.edit("Change the classes", design)
