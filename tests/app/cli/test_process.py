"""What only a real process can show."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from talweg.files import open_project
from tests.support.designs import assert_same_run

# Says when an epoch is done, so that the test need not guess how long starting takes.
ANNOUNCING = """
import sys
from talweg.training import Run
from talweg_app.cli import main

def announced(run, step=Run.__next__):
    if run.epoch == 2:
        print("training", file=sys.stderr, flush=True)
    return step(run)

Run.__next__ = announced
sys.exit(main())
"""

WITHOUT_QT = """
import sys
from talweg_app.cli import main

for line in "inspect pets.csv", "train pets.csv --out a --epochs 1", "predict a pets.csv":
    assert main(line.split()) == 0
assert not {"PySide6", "pyqtgraph"} & set(sys.modules)
"""


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot send Ctrl+C to one process")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_saves_a_file_that_resumes_exactly(talweg, name):
    train = "train moons --hidden 4 --batch-size 2 --no-early-stopping --json"
    command = [sys.executable, "-c", ANNOUNCING, *f"{train} --out a --epochs 999999".split()]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            assert b"training\n" in process.stderr
            process.send_signal(signal.Signals[name])
            out, err = process.communicate(timeout=60)
        finally:
            process.kill()
    assert process.returncode == 128 + signal.Signals[name]
    if name != "SIGHUP":
        assert json.loads(out)["ending"] == "interrupted"
        assert b"To go on" in err
    total = open_project(Path("a")).snapshot.epoch + 3
    talweg(f"train a --out a --epochs {total}")
    talweg(f"{train} --out whole --epochs {total}")
    assert_same_run(open_project(Path("a")).snapshot, open_project(Path("whole")).snapshot)


@pytest.mark.usefixtures("talweg")
def test_commands_import_no_qt_and_write_utf8_whatever_the_locale():
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run([sys.executable, "-c", WITHOUT_QT], capture_output=True, env=environment)
    assert done.returncode == 0, done.stderr
    assert "probability_猫" in done.stdout.decode()


def test_a_reader_that_stops_early_is_no_error(talweg):
    talweg("train digits --out a --hidden 4 --epochs 1")
    command = [sys.executable, "-m", "talweg_app", "predict", "a", "digits"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert b"Error" not in process.stderr.read()
    assert process.returncode == 0
