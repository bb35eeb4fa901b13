"""talweg search"""

import time
from argparse import Namespace
from contextlib import suppress
from functools import partial

from talweg.data import Dataset
from talweg.errors import SettingsError
from talweg.progress_bar import ProgressBar
from talweg.training import Design
from talweg.training.search import Budget, Leaderboard, searching
from talweg_app.cli.commands import train
from talweg_app.cli.terminal import note, print_table
from talweg_app.shipped import network_path

_SHOWN = 10  # trials


def run(arguments: Namespace) -> int:
    budget = Budget(arguments.seconds, arguments.trials, arguments.jobs, time.monotonic())
    budget.check()
    if network_path(arguments.source):
        raise SettingsError("A search starts from DATA, and not from a saved network.")
    return train.run(arguments, partial(_winner, budget, as_json=arguments.json))


def _winner(
    budget: Budget, design: Design, dataset: Dataset, *, as_json: bool
) -> tuple[Design, dict[str, object]]:
    board = Leaderboard((), None, design)
    with ProgressBar() as bar, suppress(KeyboardInterrupt):  # the best so far is then trained
        for board in searching(design, dataset, budget, bar):  # noqa: B007
            pass
    columns = {name: values.tolist() for name, values in board.columns().items()}
    rows = list(zip(*columns.values(), strict=True))
    if rows and not as_json:
        spelled = ([x if isinstance(x, str) else f"{x:.4g}" for x in row] for row in rows[:_SHOWN])
        print_table(
            [list(columns), *([f"{r[0]} (default)", *r[1:]] if r[0] == "1" else r for r in spelled)]
        )
        print()
    note(f"{board.summary} Training it with {board.winner.training.members} members.")
    trials = [dict(zip(columns, row, strict=True)) for row in rows]
    winner = board.leader.number if board.leader else 1
    return board.winner, {"trials": trials, "winner": winner, "influences": board.influences()}
