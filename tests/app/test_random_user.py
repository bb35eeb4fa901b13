"""For the long version: TALWEG_TEST_ACTIONS=10000 pytest tests/app/test_random_user.py"""

import os

from tests.support.monkey import Monkey


def test_a_random_user_meets_no_crash_hang_or_leaked_thread(launch, tmp_path, own_table, qtbot):
    monkey = Monkey(launch, tmp_path, own_table, int(os.environ.get("TALWEG_TEST_SEED", 0)))
    with qtbot.capture_exceptions() as crash_reporter:
        for _ in range(int(os.environ.get("TALWEG_TEST_ACTIONS", 400))):
            monkey.act()
            if crash_reporter:
                raise AssertionError(
                    f"After {len(monkey.done)}: {monkey.done[-8:]}"
                ) from crash_reporter[0][1]
    window = monkey.user.window
    window.trainer.stop()
    for worker in (window.session.experiments.worker, window.session.lessons.worker):
        worker.give_up()
    monkey.user.settle()  # no job hangs; `launch` checks for threads
    assert {"train", "scrub", "change_data", "open"} <= set(monkey.done)
