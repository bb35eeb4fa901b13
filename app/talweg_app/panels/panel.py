"""What every panel shares."""

from typing import ClassVar

from pydantic import JsonValue
from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QStackedLayout, QWidget

from talweg_app.document import Moment
from talweg_app.theme import theme
from talweg_app.widgets.basics import Choice, Toggle, label

LIVE_REST = 4.0
"""During training, a panel's worker rests this many times as long as it works."""

NO_DATA = "This needs the table, which is not loaded."


class Panel(QWidget):
    """Draws only while it is visible. When there is nothing to draw, it says what will fill it."""

    title: ClassVar[str]

    def __init__(self) -> None:
        super().__init__()
        self.moment = Moment()
        self.options: dict[str, Choice | Toggle] = {}  # saved with the project
        self.body = QWidget()
        self.placeholder = label(style="muted", wrap=True)
        self.placeholder.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.placeholder.setMargin(24)
        self._pages = QStackedLayout(self)
        self._pages.addWidget(self.placeholder)
        self._pages.addWidget(self.body)
        self._outdated = True
        self.setAccessibleName(self.title)
        theme().changed.connect(self._restyle)

    def show_moment(self, moment: Moment) -> None:
        if moment != self.moment:
            self.moment = moment
            self.refresh()

    def refresh(self) -> None:
        self._outdated = not self.isVisible()
        if not self._outdated:
            self.draw(self.moment)

    def draw(self, moment: Moment) -> None:
        raise NotImplementedError

    def recolor(self) -> None:
        """Takes up the theme's colors. A redraw follows."""

    def say(self, message: str) -> None:
        self.placeholder.setText(message)
        self._pages.setCurrentWidget(self.placeholder)

    def reveal(self) -> None:
        self._pages.setCurrentWidget(self.body)

    def add_options(self, **options: Choice | Toggle) -> None:
        self.options |= options
        for option in options.values():
            option.changed.connect(self.refresh)

    def view_state(self) -> JsonValue:
        return {name: option.value for name, option in self.options.items()}

    def restore_view(self, state: JsonValue) -> None:
        for name, option in self.options.items():
            option.show_value(state.get(name) if isinstance(state, dict) else None)
        self.refresh()

    def showEvent(self, event: QShowEvent) -> None:
        if self._outdated:
            self.refresh()

    def _restyle(self) -> None:
        self.recolor()
        self.refresh()
