"""talweg search"""

import signal
import time
from argparse import Namespace
from contextlib import ExitStack, suppress

from talweg.data import Dataset
from talweg.errors import SettingsError
from talweg.progress import Canceled
from talweg.progress_bar import ProgressBar
from talweg.training import Design
from talweg.training.tuning.search import Budget, Leaderboard, searching
from talweg_app.cli.commands import train
from talweg_app.cli.terminal import Interrupts, note, print_table
from talweg_app.shipped import network_path

_SHOWN = 10  # trials


def run(arguments: Namespace) -> int:
    budget = Budget(arguments.seconds, arguments.trials, arguments.jobs, time.monotonic())
    budget.check()
    if network_path(arguments.source):
        raise SettingsError("A search starts from DATA, and not from a saved network.")
    interrupts = Interrupts()

    def find(design: Design, dataset: Dataset) -> tuple[Design, dict[str, object]]:
        # Training takes over a signal that is caught from here on, and saves the winner at once.
        until_saved.enter_context(interrupts)
        board = _last_board(design, dataset, budget, interrupts)
        if interrupts.caught == signal.SIGINT:  # Ctrl+C ends only the trials
            interrupts.caught = 0
        more = _report(board, as_json=arguments.json)
        if interrupts.caught:
            note(
                f"The search was interrupted. {board.summary} Saving the best network so far in "
                f"{arguments.out}, where talweg train can go on with it."
            )
        else:
            note(f"{board.summary} Training it with {board.winner.training.members} members.")
        return board.winner, more

    with ExitStack() as until_saved:
        return train.run(arguments, find)


def _last_board(
    design: Design, dataset: Dataset, budget: Budget, interrupts: Interrupts
) -> Leaderboard:
    """The leaderboard at the end of the search, or at the signal that ends it early."""

    def progress(share: float = 0) -> None:
        if interrupts.caught:
            raise Canceled
        bar(share)

    board = Leaderboard((), None, design)
    with ProgressBar() as bar, suppress(Canceled):
        for board in searching(design, dataset, budget, progress):  # noqa: B007
            pass
    return board


def _report(board: Leaderboard, *, as_json: bool) -> dict[str, object]:
    """Prints the best trials, and gives what the search adds to the JSON."""
    columns = {name: values.tolist() for name, values in board.columns().items()}
    rows = list(zip(*columns.values(), strict=True))
    if rows and not as_json:
        spelled = ([x if isinstance(x, str) else f"{x:.4g}" for x in row] for row in rows[:_SHOWN])
        print_table(
            [list(columns), *([f"{r[0]} (default)", *r[1:]] if r[0] == "1" else r for r in spelled)]
        )
        print()
    trials = [dict(zip(columns, row, strict=True)) for row in rows]
    winner = board.leader.number if board.leader else 1
    return {"trials": trials, "winner": winner, "influences": board.influences()}
