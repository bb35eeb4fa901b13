"""What every panel shares."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

from pydantic import JsonValue
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QShowEvent
from PySide6.QtWidgets import QLayout, QMenu, QStackedLayout, QWidget

from talweg.data import Table
from talweg.values import Array
from talweg_app.controllers.session import Session
from talweg_app.document import Moment
from talweg_app.editor.canvas import Canvas
from talweg_app.theme import theme
from talweg_app.widgets.basics import Choice, Toggle, label
from talweg_app.widgets.layouts import column, holding
from talweg_app.workers import Query, Worker

PART_NAMES = {"train": "training", "validation": "validation"}
NO_NETWORK = "This needs the table, and a network with no red mark on it."
NO_DATA = "This needs the table, which is not loaded."


class PanelContext(NamedTuple):
    """All that a panel may use of the window."""

    session: Session
    canvas: Canvas
    canvas_actions: Sequence[QAction]  # for the buttons beneath it
    compare_menu: QMenu
    show_panel: Callable[[str], Any]  # by its title
    watch: Callable[[Worker, str], None]  # shows a worker's progress on the status line
    outlets: "Outlets"

    def send_row(self, table: Table | None, row: int) -> None:
        """Sends a row to the Predict panel, or to the Example panel for a picture or a sequence."""
        model = self.session.document.project.chosen_run
        if table and model and not model.snapshot.encoder.horizon:
            encoder = model.snapshot.encoder
            title = "Example" if encoder.picture or encoder.sequence else "Predict"
            self.show_panel(title).use_row(table, row)


class Outlets(Protocol):
    """The ways by which the model's results leave the window, and new rows come in."""

    menu: QMenu  # of the exports

    def choose_table(self) -> None: ...
    def choose_pictures(self) -> None: ...
    def save_predictions(self) -> None: ...
    def save_report(self) -> None: ...


class Panel(QWidget):
    """The base of all panels.

    It draws only while it is visible. When there is nothing to draw, it says what will fill it.
    """

    def __init__(self) -> None:
        super().__init__()
        self.moment = Moment()
        self.options: dict[str, Choice | Toggle] = {}  # saved with the project
        self.body = self.figure = QWidget()  # the figure is what exports as a picture
        self.placeholder = label(style="muted", wrap=True)
        self.placeholder.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.placeholder.setMargin(24)
        self._pages = QStackedLayout(self)
        self._pages.addWidget(self.placeholder)
        self._pages.addWidget(self.body)
        self._outdated = True
        theme().changed.connect(self.refresh)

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

    def columns(self) -> dict[str, Array]:
        """The numbers that are drawn, for export."""
        return {}

    def lay_out(self, controls: Sequence[QWidget | QLayout], *figure: QWidget | QLayout) -> None:
        self.figure = holding(column(*figure, spacing=2))
        layout = column(*controls, self.figure, margin=6, spacing=3)
        layout.setStretchFactor(self.figure, 1)
        self.body.setLayout(layout)

    @property
    def is_empty(self) -> bool:
        return self._pages.currentWidget() is self.placeholder

    def show_nothing(self, reason: str) -> None:
        """Forgets whatever it has worked out, and says what would fill it."""
        for query in self.findChildren(Query):
            query.forget()
        self.say(reason)

    def say(self, message: str) -> None:
        self.placeholder.setText(message)
        self._pages.setCurrentWidget(self.placeholder)

    def reveal(self) -> None:
        self._pages.setCurrentWidget(self.body)

    def add_options(self, **options: Choice | Toggle) -> None:
        self.options |= options
        for option in options.values():
            option.changed.connect(self.refresh)

    def view_state(self) -> dict[str, JsonValue]:
        return {name: option.value for name, option in self.options.items()}

    def restore_view(self, state: JsonValue) -> None:
        for name, option in self.options.items():
            option.show_value(state.get(name) if isinstance(state, dict) else None)
        self.refresh()

    def showEvent(self, event: QShowEvent) -> None:
        if self._outdated:
            self.refresh()


class ModelPanel(Panel):
    """A panel about the project's model. Looking at another run or epoch never redraws it."""

    def show_moment(self, moment: Moment) -> None:
        alone = Moment(
            chosen=moment.chosen,
            is_scored=moment.is_scored,
            chosen_data=moment.chosen_data,
        )
        super().show_moment(moment if moment.chosen_is_live else alone)
