"""The scenes that `tests.benchmarks.window` times. Each prints its figures as JSON."""

import json
import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PySide6.QtCore import QEvent, QEventLoop, QObject, QPoint, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from talweg.data import Bundled, DataSettings, Generated, Published, TableFile
from talweg.data.linking import link_table
from talweg.files import Project
from talweg.network.kinds import KINDS, Dense, Input, Output, Softmax
from talweg.network.templates import chain
from talweg.training import Run
from talweg.training.job import Job
from talweg.training.recipes.picture_recipe import picture_trunk
from talweg_app.cli.commands.window import start_application
from talweg_app.workers import Worker
from tests.benchmarks.common import data_folder
from tests.benchmarks.workloads import WORKLOADS

_SECONDS = 10
_folder = tempfile.TemporaryDirectory()


def design_and_table(name):
    """The tiny workload gets two spirals, so that Predictions has a boundary to draw."""
    if name == "names":
        source, table = link_table(Bundled(name="names"))
        design = Job(training={"epochs": 10**4, "early_stopping": False}).set_up(source, table)[0]
        return design, table
    if name == "convolution":
        data_folder()  # which tells Talweg where MNIST is
        workload, source = WORKLOADS["digits"], Published(name="mnist")
        source, table = link_table(source)
        data = DataSettings(learning_rows=5000)
        dataset = workload.design(source).replace(data=data).data_key.prepare(table)
        graph = chain([*picture_trunk(dataset), Dense(), Softmax(), Output()])
        return workload.design(source).replace(graph=graph, data=data), table
    workload = WORKLOADS.get(name.partition(",")[0], WORKLOADS["tiny"])
    source = Generated(name="spirals", rows=550)
    if workload.layers[0] > 2:
        x, y = workload.arrays()
        np.savez(path := Path(_folder.name, "rows.npz"), X=x, y=y)
        source = TableFile(path=str(path))
    source, table = link_table(source)
    design = workload.design(source)
    if name == "200 nodes":
        body = [Dense(units=4), KINDS["tanh"]()] * 98
        graph = chain([Input(), *body, Dense(), Softmax(), Output()])
        places = {node.id: (132 * (i % 20), 104 * (i // 20)) for i, node in enumerate(graph.nodes)}
        design = design.replace(graph=graph.move(places))
    if name.endswith("L-BFGS"):
        design = design.replace(training=design.training.replace(optimizer="lbfgs"))
    return design, table


def alone(name):
    """Epochs a second with no window, and so with both cores."""
    design, table = design_and_table(name)
    run = Run(design, design.data_key.prepare(table))
    next(run)
    started = time.perf_counter()
    while time.perf_counter() - started < _SECONDS / 3:
        next(run)
    return (run.epoch - 1) / (time.perf_counter() - started)


def wait(seconds):
    loop = QEventLoop()
    timer = QTimer(interval=round(1000 * seconds), timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(loop.quit)
    timer.start()
    loop.exec()


def wait_until(condition, step=0.002):
    while not condition():
        wait(step)


def training(design):
    from talweg_app.window.main_window import MainWindow

    window = MainWindow(Project(design))
    window.toolbar.full_speed.setChecked(True)
    window.show()
    window.trainer.train()
    wait_until(lambda: window.document.snapshot)
    return window


class Watch(QObject):
    """Gaps between the ticks of a 5 ms timer, and paints of the curves that show a new epoch."""

    def __init__(self, window):
        super().__init__()
        self._window, self._drawn, self._ticks = window, set(), []
        self._curves = window.workspace.show_panel("Curves")

    def eventFilter(self, watched, event):
        if event.type() == QEvent.Type.Paint:
            self._drawn.add(self._curves.moment.snapshot.epoch)
        return False

    def measure(self):
        window, timer = self._window, QTimer(interval=5, timerType=Qt.TimerType.PreciseTimer)
        timer.timeout.connect(lambda: self._ticks.append(time.perf_counter()))
        self._curves.plot.viewport().installEventFilter(self)
        first, started = window.document.snapshot.epoch, time.perf_counter()
        wait(_SECONDS / 2)
        seconds = time.perf_counter() - started
        updates, epochs = len(self._drawn), window.document.snapshot.epoch - first
        timer.start()  # only now, since its 200 ticks a second slow the training down themselves
        wait(_SECONDS / 2)
        self._curves.plot.viewport().removeEventFilter(self)
        assert window.trainer.running
        return {
            "gap": 1000 * np.quantile(np.diff(self._ticks), 0.99),
            "updates": updates / seconds,
            "epochs": epochs / seconds,
        }


def drag_a_node(window):
    """In circles, at 60 moves a second, until the process that it gives is ended."""
    canvas = window.canvas
    node = canvas.graph_scene.nodes[len(canvas.graph_scene.nodes) // 2]
    home = canvas.viewport().mapToGlobal(canvas.mapFromScene(node.pos()))
    moves = ["mousemove", home.x(), home.y(), "sleep", 0.1, "mousedown", 1]
    for step in range(60 * (_SECONDS + 3)):
        x, y = (round(60 * turn(step / 10)) for turn in (math.cos, math.sin))
        moves += ["mousemove", home.x() + x, home.y() + y, "sleep", 0.016]
    start, hand = node.pos(), subprocess.Popen(["xdotool", *map(str, moves)])
    wait_until(lambda: node.pos() != start)
    return hand


def fluid(name, how=""):
    window = training(design_and_table(name)[0])
    if how == "paced":
        window.trainer.set_pace(150)
    wait(2)
    hand = drag_a_node(window) if how == "drag" else None
    seen = Watch(window).measure()
    if hand:
        hand.terminate()
        subprocess.run(["xdotool", "mouseup", "1"], check=True)
    window.shut_down()
    return seen


def dragging(name):
    """Frames a second, and the slowest of each hundred in ms, as a trained node is dragged."""
    window, frames = training(design_and_table(name)[0]), []
    wait(1)
    window.trainer.pause()
    wait(2)
    wait_until(lambda: not any(worker.busy for worker in window.findChildren(Worker)))
    canvas = window.canvas
    handle, node = window.windowHandle(), canvas.graph_scene.nodes[110]
    home = canvas.viewport().mapTo(window, canvas.mapFromScene(node.pos()))
    QTest.mousePress(handle, Qt.MouseButton.LeftButton, pos=home)
    for step in range(600):
        started = time.perf_counter()
        offset = QPoint(*(round(60 * turn(step / 10)) for turn in (math.cos, math.sin)))
        QTest.mouseMove(handle, home + offset)
        for _ in range(2):  # the scene notes what has changed, and then the view paints that
            QApplication.processEvents()
        frames.append(time.perf_counter() - started)
    window.shut_down()
    return len(frames) / sum(frames), 1000 * np.quantile(frames, 0.99)


def idle():
    window = training(design_and_table("tiny")[0])
    wait(1)
    window.trainer.pause()
    wait(8)  # past the autosave
    wait_until(lambda: not any(worker.busy for worker in window.findChildren(Worker)))
    before = time.process_time()
    wait(_SECONDS)
    share = (time.process_time() - before) / _SECONDS
    window.shut_down()
    return share


def answers(name):
    """Pause until the run rests, Reset until it is set aside, Close until its threads are gone."""
    design, taken = design_and_table(name)[0], []

    def timed(action, is_done):
        wait(0.7 + 0.13 * len(taken) % 0.5)
        assert window.trainer.running
        started = time.perf_counter()
        action()
        wait_until(is_done)
        taken.append(1000 * (time.perf_counter() - started))

    def close():
        window.close()
        box = next(w for w in window.children() if w.inherits("QMessageBox"))
        box.button(box.StandardButton.Discard).click()

    for _ in range(5):
        window = training(design)
        timed(window.toolbar.train.trigger, lambda w=window: not w.trainer.running)
        window.trainer.train()
        timed(window.toolbar.reset.trigger, lambda w=window: not w.document.snapshot)
        window.trainer.train()
        wait_until(lambda w=window: w.document.snapshot)
        timed(close, lambda w=window: not w.isVisible())
    return np.reshape(taken, (-1, 3)).max(0).tolist()


def long():
    window, found = training(design_and_table("tiny")[0]), []
    for epoch in (100_000, 1_000_000):
        wait_until(lambda epoch=epoch: window.document.snapshot.epoch >= epoch, 1)
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        memory = pages * os.sysconf("SC_PAGE_SIZE") / 1e6
        found.append({"epoch": epoch, "memory": memory, **Watch(window).measure()})
    window.shut_down()
    return found


if __name__ == "__main__":
    scenes = {each.__name__: each for each in (alone, fluid, dragging, idle, answers, long)}
    if sys.argv[1] != "alone":
        start_application().setQuitOnLastWindowClosed(False)
    print(json.dumps(scenes[sys.argv[1]](*sys.argv[2:])))
