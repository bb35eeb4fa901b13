"""For the long version: TALWEG_TEST_ACTIONS=10000 pytest tests/app/test_random_user.py"""

import os
import shutil

from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QApplication

from talweg_app.theme import theme
from tests.support.monkey import Monkey

SEED, ACTIONS = (
    int(os.environ.get(f"TALWEG_TEST_{n}", x)) for n, x in [("SEED", 0), ("ACTIONS", 150)]
)


def states_of(monkey, actions, qtbot):
    states = []
    try:
        with qtbot.capture_exceptions() as crashes:
            for _ in range(actions):
                monkey.act()
                if crashes:
                    raise AssertionError(f"After {len(states)}: {monkey.done[-8:]}") from crashes[
                        0
                    ][1]
                states.append(monkey.state)
    finally:
        window = monkey.user.window
        monkey.pacemaker.release()
        window.trainer.stop()
        for worker in (window.session.comparisons.worker, window.session.lessons.worker):
            worker.give_up()
        monkey.user.settle()  # no job hangs; `launch` checks for threads
        window.shut_down()
        window.hide()
        theme().present(False)
        QApplication.clipboard().clear()
    return states


def test_a_random_user_meets_no_crash_and_replays_from_the_seed(
    launch, tmp_path, own_table, qtbot, monkeypatch
):
    runs = []
    for actions in (ACTIONS, ACTIONS // 5):
        QSettings().clear()
        shutil.rmtree(tmp_path / ".unsaved", ignore_errors=True)  # or it would be offered
        (folder := tmp_path / str(actions)).mkdir()
        runs.append(states_of(Monkey(launch, folder, own_table, SEED, monkeypatch), actions, qtbot))
    assert runs[1] == runs[0][: len(runs[1])]
    assert {"train", "scrub", "change_data", "open"} <= {state[0] for state in runs[0]}
