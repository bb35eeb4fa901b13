"""A button that names one weight, with a small form behind it to choose another."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFormLayout, QMenu, QPushButton, QSizePolicy, QSpinBox, QWidgetAction

from talweg.network.plan import Plan, Weight
from talweg_app.widgets.basics import Choice, described, without_mnemonics
from talweg_app.widgets.layouts import holding


class WeightPicker(QPushButton):
    picked = Signal()

    def __init__(self, name: str) -> None:
        super().__init__()
        described(self, name, "Choose the weight for this axis.")
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.layer = described(Choice(), "Layer", "The layer that holds the weight.")
        self.source = described(QSpinBox(), "From input", "Which of the layer's inputs it weighs.")
        self.unit = described(QSpinBox(minimum=1), "To unit", "The neuron that it belongs to.")
        self.source.setSpecialValueText("bias")
        form = QFormLayout()
        for editor in (self.layer, self.source, self.unit):
            form.addRow(editor.accessibleName(), editor)
        menu = QMenu(self)
        menu.addAction(action := QWidgetAction(menu))
        action.setDefaultWidget(holding(form))
        menu.aboutToShow.connect(self.layer.setFocus)
        self.setMenu(menu)
        self._plan: Plan | None = None
        self.layer.changed.connect(self._edited)
        self.source.valueChanged.connect(self._edited)
        self.unit.valueChanged.connect(self._edited)

    @property
    def weight(self) -> Weight:
        return Weight(int(self.layer.value), self.source.value(), self.unit.value() - 1)

    def show_weight(self, plan: Plan, weight: Weight) -> None:
        self._plan = None  # the changes that follow are not the user's
        self.layer.offer({str(i): plan.graph.labels[i] for i in plan.layers})
        self.layer.show_value(str(weight.node))
        self._limit(plan)
        self.source.setValue(weight.row)
        self.unit.setValue(weight.unit + 1)
        self.setText(without_mnemonics(plan.name_of(weight)))
        self._plan = plan

    def _limit(self, plan: Plan) -> None:
        rows, units = plan.layers[int(self.layer.value)].shape
        self.source.setMaximum(rows - 1)
        self.unit.setMaximum(units)

    def _edited(self) -> None:
        if plan := self._plan:
            self._plan = None
            self._limit(plan)
            self._plan = plan
            self.picked.emit()
