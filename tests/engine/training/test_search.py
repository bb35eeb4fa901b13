"""A search repeats, sees no test row, and survives a cluster's losses."""

import os
import signal
import time

import joblib
import numpy as np
import pandas as pd
import pytest

import talweg
from talweg.data import Generated
from talweg.errors import SettingsError
from talweg.training.tuning.search import Budget, searching
from tests.support.designs import dataset_of, design_of

DESIGN = design_of(source=Generated(name="moons", rows=120, noise=0.4))


def table_of(board):
    return pd.DataFrame(board.columns())


@pytest.fixture(scope="module")
def alone():
    return [*searching(DESIGN, dataset_of(DESIGN), Budget(trials=7, jobs=1))][-1]


def test_poor_trials_are_dropped_and_the_default_never_is(alone):
    folds = table_of(alone).set_index("trial")["folds"]
    assert (folds[1], sorted(folds)) == (5, [2] * 4 + [5] * 3)
    assert alone.is_final and alone.winner.training.members == 10
    assert all(0 <= share <= 1 for share in alone.influences().values())


def test_processes_give_the_same_result(alone):
    *_, board = searching(DESIGN, dataset_of(DESIGN), Budget(trials=7, jobs=2))
    pd.testing.assert_frame_equal(table_of(board), table_of(alone), check_exact=True)
    assert board.winner == alone.winner


def test_a_dask_cluster_gives_the_same_result_although_a_worker_is_killed(alone, reference):
    with (
        reference("distributed").Client(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as client,
        joblib.parallel_config(backend="dask"),
    ):
        victim = next(iter(client.run(os.getpid).values()))
        for count, board in enumerate(searching(DESIGN, dataset_of(DESIGN), Budget(trials=7))):  # noqa: B007
            if count == 1:
                os.kill(victim, getattr(signal, "SIGKILL", signal.SIGTERM))
    pd.testing.assert_frame_equal(table_of(board), table_of(alone), check_exact=True)


def test_the_test_rows_take_no_part():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.normal(size=100), "z": random.normal(size=100)})
    frame["y"] = (frame["x"] + random.normal(size=100) > 0).map({True: "p", False: "q"})
    other = frame.copy()
    other.loc[85:, "y"] = other.loc[85:, "y"].map({"p": "q", "q": "p"})
    first, second = (talweg.search(f, trials=3, jobs=1, split="in_order") for f in (frame, other))
    pd.testing.assert_frame_equal(first.leaderboard, second.leaderboard)
    pd.testing.assert_frame_equal(first.predict(frame), second.predict(frame))


def test_with_no_time_left_the_default_wins():
    budget = Budget(seconds=1, jobs=1, started=time.monotonic() - 5)
    (board,) = searching(DESIGN, dataset_of(DESIGN), budget)
    assert (board.trials, board.winner.training.members) == ((), 5)


@pytest.mark.parametrize(
    "how", [{"seconds": 5, "trials": 5}, {"trials": 0}, {"epochs": 5}, {"validation": 0}]
)
def test_what_makes_no_sense_is_refused(how):
    with pytest.raises(SettingsError):
        talweg.search("iris", **how)
