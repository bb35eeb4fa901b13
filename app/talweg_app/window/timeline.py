"""The epoch that is shown, and a slider to go back to any that was kept."""

from bisect import bisect_left

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSizePolicy, QSlider, QWidget

from talweg_app.controllers.training import Trainer
from talweg_app.theme import colors
from talweg_app.widgets.basics import Caption, Choice, described
from talweg_app.widgets.layouts import row

_ENOUGH_STEPS = 50


class Timeline(QWidget):
    def __init__(self, trainer: Trainer) -> None:
        super().__init__()
        self._trainer = trainer
        self._epochs: list[int] = []  # one for each step of the slider
        self.caption = Caption(most_lines=1)
        self.caption.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        tip = "Drag to see an earlier epoch in every panel. Looking never changes the run."
        self.slider = described(QSlider(Qt.Orientation.Horizontal), "Epoch", tip)
        self.slider.setMinimumWidth(60)
        self.slider.valueChanged.connect(self._scrub)
        tip = "Which member of the ensemble the panels show. Curves and Results cover all members."
        self.member = described(Choice(), "Member", tip)
        self.member.changed.connect(lambda: trainer.show_member(int(self.member.value)))
        self.member.hide()
        self.setLayout(layout := row(self.member, self.caption, self.slider))
        layout.setStretch(1, 0)
        self.setContentsMargins(10, 0, 10, 0)

    def refresh(self) -> None:
        moment = self._trainer.moment
        snapshot, point = moment.snapshot, moment.checkpoint
        if (count := moment.ensemble.count if moment.ensemble else 0) != self.member.count():
            self.member.offer({str(index): f"Member {index + 1}" for index in range(count)})
            self.member.show_value(str(moment.member))
            self.member.setVisible(count > 0)
        last = snapshot.epoch if snapshot else 0
        shown = point.epoch if point else 0
        words = f"Epoch {shown:,}" + (f" of {last:,}" if shown != last else "")
        self.caption.say((words, colors().accent if moment.rewound else colors().text))
        widest = f"Epoch {last:,} of {last:,}".translate(str.maketrans("123456789", "0" * 9))
        self.caption.setFixedWidth(self.fontMetrics().horizontalAdvance(widest) + 4)
        self.slider.setEnabled(last > 0)
        if self.slider.isSliderDown():  # a live run must not move it under the pointer
            return
        is_at_end = self.slider.value() == self.slider.maximum() > _ENOUGH_STEPS
        if (
            is_at_end
            and moment.full_speed
            and not moment.rewound
            and last < 1.02 * self._epochs[-1]
        ):
            return  # it would be painted again, to look the same
        run = moment.run
        self._epochs = [each.epoch for each in run.path] if run else [0]
        self.slider.blockSignals(True)
        self.slider.setMaximum(len(self._epochs) - 1)
        self.slider.setValue(bisect_left(self._epochs, shown))
        self.slider.blockSignals(False)

    def _scrub(self, step: int) -> None:
        at_present = self._trainer.running and step == self.slider.maximum()
        self._trainer.rewind(None if at_present else self._epochs[step])
