"""Whatever ends a search ends its worker processes too, and the command saves what it has found."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from talweg.files import open_project
from talweg.training import Design

pytestmark = pytest.mark.skipif(os.name == "nt", reason="uses POSIX signals and process groups")

# Acts once a search is under way, so that no test has to guess how long starting takes.
PLANTED = """
import multiprocessing, os, signal, sys
from pathlib import Path
from talweg.training.tuning import search

def searching(*arguments, whole=search.searching):
    for board in whole(*arguments):
        if board.leader and len(board.trials) > 2 and not Path("winner").exists():
            assert len(workers := multiprocessing.active_children()) == 2
            Path("winner").write_text(board.winner.model_dump_json())
            {act}
        yield board

search.searching = searching
"""
COMMAND = """
from talweg_app.cli import main
sys.exit(main("search pets.csv --out a --trials 9999 --jobs 2".split()))
"""
SCRIPT = """
import talweg
talweg.search("pets.csv", trials=9999, jobs=2)
"""
WINDOW = """
from talweg_app.cli.commands.window import serve, start_application
from talweg_app.document.starters import example
from talweg_app.window.main_window import MainWindow

application, window = start_application(), MainWindow(example())
window.session.comparisons.search(search.Budget(trials=9999, jobs=2))
serve(application, window)
"""
WORKBOOK = """
import os, signal, sys, xlsxwriter
from talweg_app.cli import main

xlsxwriter.Workbook.close = lambda _: os.kill(os.getpid(), signal.SIGTERM)
sys.exit(main("predict a pets.csv --out out.xlsx".split()))
"""


def ended(code):
    """Its status and what it said, once every process that shares its standard error is gone."""
    (temporary := Path("temporary").resolve()).mkdir()
    own = dict.fromkeys(("TMPDIR", "JOBLIB_TEMP_FOLDER"), str(temporary))
    with subprocess.Popen(
        [sys.executable, "-c", code],
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | own | {"HOME": str(Path.cwd())},
        start_new_session=True,
    ) as process:
        try:
            said = process.communicate(timeout=120)[1]  # a forgotten worker waits for 300 seconds
        finally:
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
    assert "Traceback" not in said and not any(temporary.iterdir()), said
    return process.returncode, said


@pytest.mark.parametrize(
    ("name", "to"), [("SIGTERM", "os.getpid()"), ("SIGTERM", "0"), ("SIGHUP", "0")]
)
def test_an_interrupted_search_saves_its_leader_for_training(talweg, name, to):
    """A signal to 0 reaches the workers too, as that of a terminal or a job scheduler does."""
    status, said = ended(PLANTED.format(act=f"os.kill({to}, signal.{name})") + COMMAND)
    assert status == 128 + signal.Signals[name] and "Warning" not in said
    assert "Saving the best network so far in a, where talweg train can go on" in said
    assert talweg("train a --out a").status == 0
    (run,) = open_project(Path("a")).runs
    winner = Design.model_validate_json(Path("winner").read_text())
    assert run.snapshot.finished
    assert (run.snapshot.design.graph, run.snapshot.settings) == (winner.graph, winner.training)


@pytest.mark.usefixtures("talweg")
def test_ctrl_c_ends_the_trials_and_trains_the_leader():
    status, _ = ended(PLANTED.format(act="os.kill(os.getpid(), signal.SIGINT)") + COMMAND)
    assert status == 0 and open_project(Path("a")).snapshot.finished


@pytest.mark.usefixtures("talweg")
@pytest.mark.parametrize(
    ("caller", "name"),
    [(SCRIPT, "SIGTERM"), (WINDOW, "SIGTERM"), (COMMAND, "SIGKILL")],
    ids=["script", "window", "command"],
)
def test_the_workers_end_with_their_caller(caller, name):
    status, _ = ended(PLANTED.format(act=f"os.kill(os.getpid(), signal.{name})") + caller)
    assert status == -signal.Signals[name]


@pytest.mark.usefixtures("talweg")
def test_a_worker_that_the_system_kills_is_reported_plainly():
    status, said = ended(PLANTED.format(act="os.kill(workers[0].pid, signal.SIGKILL)") + COMMAND)
    assert status == 1 and "Search again with fewer jobs." in said


def test_a_command_that_is_ended_while_it_writes_leaves_no_partial_file(talweg):
    talweg("train pets.csv --hidden 4 --epochs 1 --out a")
    status, said = ended(WORKBOOK)
    assert status == 143 and said.endswith("talweg: interrupted.\n")
    assert not [*Path().glob("*out.xlsx*")]
