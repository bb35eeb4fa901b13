"""The search for the best network: its trials, the best first, and which settings mattered."""

from talweg.training.tuning.search import Budget
from talweg.values import Array
from talweg_app.document import Moment
from talweg_app.panels.panel import Panel, PanelContext
from talweg_app.theme import colors
from talweg_app.widgets.bars import Bar, Bars
from talweg_app.widgets.basics import Caption, Choice, button, described, label
from talweg_app.widgets.cells import CellsView, figure
from talweg_app.widgets.layouts import column, row, wrapping_row

_BUDGETS = {
    "minute": ("1 minute", Budget(seconds=60)),
    "five": ("5 minutes", Budget(seconds=300)),
    "half": ("30 minutes", Budget(seconds=1800)),
    "few": ("6 trials", Budget(trials=6)),
    "many": ("40 trials", Budget(trials=40)),
}


class SearchPanel(Panel):
    def __init__(self, context: PanelContext) -> None:
        super().__init__()
        self._experiments = comparisons = context.session.comparisons
        titles = {key: title for key, (title, _) in _BUDGETS.items()}
        self.budget = described(
            Choice(titles),
            "Budget",
            "A search with a fixed number of trials always gives the same result.",
        )
        self.add_options(budget=self.budget)
        tip = "Try other depths, widths, activations, embeddings, dropout, rates and decay."
        self.start = button("Find the best network", tip, self._start)
        tip = "End the search now, and train the network that leads. Undo brings yours back."
        self.use = button("Train the best so far", tip, comparisons.use_winner)
        tip = "The error is on held-out rows. Poor trials are dropped after two folds."
        self.cells, self.caption = CellsView("Leaderboard", tip), Caption()
        self.bars = Bars("What mattered")
        self.bars.setToolTip("How much each setting mattered to the trials' errors.")
        board = row(self.cells, column(label("What mattered", "muted"), self.bars, spacing=0))
        board.setStretch(0, 7)
        board.setStretch(1, 3)
        self.lay_out([wrapping_row(self.start, self.budget, self.use, self.caption)], board)
        comparisons.board_changed.connect(self.refresh)
        comparisons.worker.busy_changed.connect(self.refresh)

    def draw(self, moment: Moment) -> None:
        board, c = self._experiments.board, colors()
        self.start.setEnabled(not self._experiments.worker.busy)
        self.use.setVisible(bool(board and board.leader and not board.is_final))
        self.caption.say((board.summary, c.text) if board else "Test rows take no part.")
        trials = board.trials if board else ()
        leader = board and board.leader
        texts = {name: [figure(x, 4) for x in own] for name, own in self.columns().items()}
        if trials:
            texts["trial"] = [f"{t.number}{' (default)' if t.number == 1 else ''}" for t in trials]
        self.cells.show_columns(texts, [c.accent if t is leader else c.text for t in trials])
        shares = board.influences() if board and len(trials) > 2 else {}
        self.bars.show_bars([Bar(name, x, f"{x:.0%}", c.accent) for name, x in shares.items()])
        self.reveal()

    def columns(self) -> dict[str, Array]:
        return self._experiments.board.columns() if self._experiments.board else {}

    def _start(self) -> None:
        self._experiments.search(_BUDGETS[self.budget.value][1])
