"""The training rows beside the network's answers: for a gate, its truth table."""

from functools import partial

from talweg.analysis.evaluation.worst_rows import first_rows
from talweg.progress import Progress
from talweg.values import Array
from talweg_app.document import Moment
from talweg_app.panels.panel import NO_NETWORK, Panel, PanelContext
from talweg_app.widgets.cells import CellsView
from talweg_app.workers import Query


class AnswersPanel(Panel):
    def __init__(self, context: PanelContext) -> None:
        super().__init__()
        self._query = Query[dict[str, Array]]("answers", self)
        self.cells = CellsView("Answers", "The first training rows, with what the network says.")
        self.cells.sent.connect(lambda row: self._send(context, row))
        self.lay_out([], self.cells)

    def draw(self, moment: Moment) -> None:
        if moment.has_network:
            self._query.ask(moment, partial(_answers, moment), self._show, rest=moment.rest)
        else:
            self.show_nothing(NO_NETWORK)

    def columns(self) -> dict[str, Array]:
        return self._query.answer or {}

    def _send(self, context: PanelContext, row: int) -> None:
        if dataset := self.moment.dataset:
            context.send_row(dataset.table, int(dataset.train.rows[row]))

    def _show(self, columns: dict[str, Array]) -> None:
        self.cells.show_columns(columns)
        self.cells.offer_sending(self.moment.chosen_data is not None)
        self.reveal()


def _answers(moment: Moment, progress: Progress) -> dict[str, Array]:
    assert moment.dataset
    return first_rows(moment.dataset, moment.model(), progress)
