"""The data set, and the controls of training."""

from pydantic import JsonValue
from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QPushButton, QSlider, QWidget

from talweg_app.controllers.session import Session
from talweg_app.theme import colors, icon, theme
from talweg_app.widgets.basics import Action, Toggle, described, label, tool_button
from talweg_app.widgets.keys import commit_typing
from talweg_app.widgets.layouts import row
from talweg_app.window.data_button import DataButton
from talweg_app.window.files.project_files import Files
from talweg_app.window.timeline import Timeline

_PACES = 1, 2, 5, 10, 20, 40, 80, 150, 300, 1000  # epochs a second
_DEFAULT_PACE = _PACES.index(40)


class Toolbar(QWidget):
    def __init__(self, session: Session, files: Files) -> None:
        super().__init__()
        self._document, self._trainer = session.document, session.trainer
        self.data = DataButton(session.importer, files)
        self.data_menu = self.data.sets

        self.train = Action(
            self, "&Train", "Start, pause or go on.", self._toggle, "F5", "Ctrl+Return"
        )
        self.step = Action(
            self, "&Step", "Train for one epoch.", self._step, "F6", "Ctrl+.", icon_name="step"
        )
        self.reset = Action(
            self,
            "&Reset",
            "Go back to fresh weights. The run stays under Compare.",
            self._trainer.reset,
            "Ctrl+R",
            icon_name="reset",
        )
        self.train_button = described(QPushButton(), "Train", "")
        self.train_button.setObjectName("primary")
        self.train_button.setToolTip(self.train.toolTip())
        self.train_button.clicked.connect(self.train.trigger)
        self.step_button, self.reset_button = (
            tool_button(a, with_text=True) for a in (self.step, self.reset)
        )

        self.pace = described(
            QSlider(Qt.Orientation.Horizontal),
            "Pace",
            "Limits the epochs per second, so that you can watch. It never changes the results.",
        )
        self.pace.setRange(0, len(_PACES) - 1)
        self.pace.setPageStep(1)
        self.pace.setFixedWidth(72)
        self.pace_caption = label(style="muted")
        self.full_speed = Toggle("Full speed", "Train as fast as this computer can.")
        self.timeline = Timeline(self._trainer)
        self.setLayout(
            row(
                *(self.data, self.train_button, self.step_button, self.reset_button),
                *(self.pace, self.pace_caption, self.full_speed),
                self.timeline,
            )
        )
        self.layout().setStretchFactor(self.timeline, 1)  # type: ignore[union-attr]
        self.pace.valueChanged.connect(self._set_pace)
        self.full_speed.toggled.connect(self._set_pace)
        self._shown: object = None
        theme().changed.connect(self.refresh)
        self.restore_view(None)

    def view_state(self) -> JsonValue:
        return {"pace": self.pace.value(), "full_speed": self.full_speed.value}

    def restore_view(self, state: JsonValue) -> None:
        state = state if isinstance(state, dict) else {}
        pace = state.get("pace")
        self.pace.setValue(
            pace if isinstance(pace, int) and 0 <= pace < len(_PACES) else _DEFAULT_PACE
        )
        self.full_speed.show_value(state.get("full_speed"))
        self._set_pace()

    def refresh(self) -> None:
        document, running = self._document, self._trainer.running
        snapshot = document.snapshot
        self.timeline.refresh()
        resumable = None if running else self._trainer.resumable
        ended = resumable is not None and resumable.ending is not None and not resumable.halt
        text = "Pause" if running else "Train more" if ended else "Train"
        shown = text, document.design.source.title, snapshot is None, colors(), theme().scale
        if shown == self._shown:
            return
        self._shown, metrics = shown, self.fontMetrics()
        self.train.setText("&Pause" if running else f"&{text}")
        self.train_button.setText(text)
        self.train_button.setAccessibleName(text)
        self.train_button.setIcon(icon("pause" if running else "play", colors().on_accent))
        self.train_button.setIconSize(QSize(metrics.height(), metrics.height()))
        self.train_button.setMinimumWidth(
            metrics.horizontalAdvance("Train more") + 3 * metrics.height()
        )
        self.pace_caption.setMinimumWidth(metrics.horizontalAdvance("1000/s"))
        self.data.show_title(document.design.source.title)
        style = Qt.ToolButtonStyle  # on a projector, their words would not fit the row
        for tool in (self.step_button, self.reset_button):
            tool.setToolButtonStyle(
                style.ToolButtonTextBesideIcon if theme().scale == 1 else style.ToolButtonIconOnly
            )
        self.step.setEnabled(not running)
        self.reset.setEnabled(running or snapshot is not None)

    def _toggle(self) -> None:
        commit_typing()
        if self._trainer.running:
            self._trainer.pause()
        else:
            self._trainer.train()

    def _step(self) -> None:
        commit_typing()
        self._trainer.train(once=True)

    def _set_pace(self) -> None:
        pace = _PACES[self.pace.value()]
        self.pace.setEnabled(not self.full_speed.value)
        self.pace_caption.setText("" if self.full_speed.value else f"{pace}/s")
        self._trainer.set_pace(None if self.full_speed.value else pace)
