"""How fluid the window is, on a virtual screen of 1366 × 768. Each scene is a process of its own.

python -m tests.benchmarks.window [fluid] [answers] [start] [long]
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time

from tests.benchmarks.common import print_machine, print_table
from tests.support.screen import virtual_screen

_ON_FIRST_PAINT = """
import os
from PySide6.QtCore import QEvent, QObject, QTimer
from PySide6.QtWidgets import QApplication
def check():
    os._exit(0) if is_ready() else QTimer.singleShot(5, check)
def is_ready():
    return True
class Watcher(QObject):
    def eventFilter(self, watched, event):
        if event.type() == QEvent.Type.Expose and watched.isExposed():
            QTimer.singleShot(0, check)
        return False
def watched_exec(_, loop=QApplication.exec):
    watcher = Watcher()
    for window in QApplication.topLevelWindows():
        window.installEventFilter(watcher)
    loop()
QApplication.exec = watched_exec
"""
_STARTS = {
    "A bare plot window": "import pyqtgraph as pg; app = pg.mkQApp(); plot = pg.PlotWidget(); "
    "plot.plot([1, 2]); plot.showMaximized(); app.exec()",
    "Talweg": "from talweg_app.cli import main; main([])",
    "Talweg, with the data drawn": """
def is_ready():
    window = next(w for w in QApplication.topLevelWidgets() if w.inherits("QMainWindow"))
    return window.workspace.tabs["Predictions"].panel.scene is not None
from talweg_app.cli import main; main([])""",
}


def scene(environment, *arguments):
    command = sys.executable, "-m", "tests.benchmarks.window_scenes", *arguments
    return json.loads(subprocess.check_output(command, env=environment))


def fluid(environment):
    def row(title, workload, *how):
        alone = [scene(environment, "alone", workload)]
        seen = scene(environment, "fluid", workload, *how)
        alone.append(scene(environment, "alone", workload))
        share = seen["epochs"] / statistics.fmean(alone)
        return (
            title,
            f"{seen['gap']:.0f}",
            f"{seen['updates']:.1f}",
            f"{seen['epochs']:.4g}",
            f"{share:.2f}",
        )

    header = "At full speed", "99% of gaps, ms", "Plot updates/s", "Epochs/s", "Of the speed alone"
    scenes = [
        *(("tiny", "tiny"), ("tiny, dragging a node", "tiny", "drag")),
        ("tiny, limited to 150 epochs a second", "tiny", "paced"),
        *(("digits", "digits"), ("digits, dragging a node", "digits", "drag")),
        ("convolution, on 5,000 of MNIST", "convolution"),
        ("a GRU on the bundled names", "names"),
        ("200 nodes, dragging one", "200 nodes", "drag"),
    ]
    print_table(header, (row(*each) for each in scenes))
    frames, slowest = scene(environment, "dragging", "200 nodes")
    print(f"Dragging one of 200 nodes: {frames:.0f} frames/s, 99% within {slowest:.1f} ms")
    print(f"Processor time while idle: {scene(environment, 'idle'):.2%} of a core\n")


def answers(environment):
    rows = (
        [name, *(f"{ms:.0f}" for ms in scene(environment, "answers", name))]
        for name in ("tiny", "digits", "wide", "wide, L-BFGS")
    )
    print_table(["Longest of 5, ms", "Pause", "Reset", "Close"], rows)


def start(environment):
    times = {name: [] for name in _STARTS}
    environment = environment | {"PYTHONDONTWRITEBYTECODE": ""}  # the first round compiles
    for _ in range(10):
        for name, code in _STARTS.items():
            started = time.perf_counter()
            command = sys.executable, "-c", _ON_FIRST_PAINT + code
            subprocess.run(command, env=environment, check=True)
            times[name].append(time.perf_counter() - started)
    medians = {name: statistics.median(taken[1:]) for name, taken in times.items()}
    bare = next(iter(medians.values()))
    rows = ([name, f"{seconds:.2f}", f"{seconds / bare:.2f}"] for name, seconds in medians.items())
    print_table(["To the first painted window", "Seconds", "Ratio"], rows)


def long(environment):
    rows = (
        [f"{m['epoch']:,}", f"{m['memory']:.0f}", f"{m['gap']:.0f}", f"{m['updates']:.1f}"]
        for m in scene(environment, "long")
    )
    print_table(["A tiny run, at epoch", "Memory, MB", "99% of gaps, ms", "Plot updates/s"], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (fluid, answers, start, long)}
    if not set(sys.argv[1:]) <= set(parts):
        sys.exit(__doc__)
    print_machine()
    with virtual_screen() as screen, tempfile.TemporaryDirectory() as home:
        for name in sys.argv[1:] or parts:
            parts[name](screen | {"XDG_CONFIG_HOME": home, "XDG_DATA_HOME": home})
