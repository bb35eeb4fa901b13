"""The path back from an open group, and the buttons that page through its repeats."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QToolButton, QWidget

from talweg.network.groups.level import Level
from talweg.network.topology import MAX_NESTING
from talweg_app.widgets.basics import Toggle, described, label, without_mnemonics
from talweg_app.widgets.layouts import row

_WIDEST = 150  # of one name, in pixels


class Breadcrumbs(QFrame):
    left_to = Signal(int)  # how many groups stay open
    paged = Signal(int)  # by how many repeats

    def __init__(self, canvas: QWidget) -> None:
        super().__init__(canvas)
        self.setObjectName("card")
        tip = "Go back to this level. Esc goes back by one."
        self.steps = [_button("Go back", tip) for _ in range(MAX_NESTING)]
        for depth, step in enumerate(self.steps):
            step.clicked.connect(partial(self._leave, depth))
        self.here, self.repeat = label(style="heading"), label(style="muted")
        self.back = _button("The repeat before", "The repeat before (Alt+Left)", "◂")
        self.on = _button("The next repeat", "The next repeat (Alt+Right)", "▸")
        tip = "Show a copy of the cell for each of the first steps. All share the same weights."
        self.unrolled = Toggle("Unrolled", tip)
        self.here.setContentsMargins(0, 0, 8, 0)
        self.back.clicked.connect(lambda: self.paged.emit(-1))
        self.on.clicked.connect(lambda: self.paged.emit(1))
        self.setLayout(
            row(
                *self.steps,
                self.here,
                self.back,
                self.repeat,
                self.on,
                self.unrolled,
                margin=1,
                spacing=2,
            )
        )
        self.layout().setContentsMargins(2, 1, 8, 1)  # type: ignore[union-attr]
        self.move(6, 4)
        self.hide()

    def show_level(self, level: Level) -> None:
        self.setVisible(level.group is not None)
        self.unrolled.setVisible(has_loop := level.group in level.graph.loop_groups)
        self.unrolled.setChecked(has_loop and self.unrolled.value)
        if level.group is None:
            return
        elided, middle = self.fontMetrics().elidedText, Qt.TextElideMode.ElideMiddle
        names = ["Network", *(elided(level.graph.labels[i], middle, _WIDEST) for i in level.path)]
        for depth, step in enumerate(self.steps):
            step.setVisible(depth < len(level.path))
            step.setText(f"{without_mnemonics(names[min(depth, len(level.path))])}  ›")
        times, shown = level.graph.groups[level.group].times, level.repeats[-1]
        self.here.setText(names[-1])
        self.repeat.setText(f"repeat {shown + 1} of {times}")
        for pager in (self.back, self.repeat, self.on):
            pager.setVisible(times > 1)
        self.back.setEnabled(shown > 0)
        self.on.setEnabled(shown < times - 1)
        self.layout().activate()  # type: ignore[union-attr]
        self.adjustSize()

    def _leave(self, depth: int, _: bool = False) -> None:
        self.left_to.emit(depth)


def _button(name: str, tip: str, text: str = "") -> QToolButton:
    button = described(QToolButton(autoRaise=True), name, tip)
    button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    button.setText(text)
    return button
