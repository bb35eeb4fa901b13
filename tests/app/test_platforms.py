"""What differs on Windows and macOS, acted out on any system."""

import errno
import ntpath
import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QWidget

from talweg.files import open_project
from talweg.files.atomic import save_bytes
from talweg.platforms import real_path
from talweg_app.widgets.keys import keeps_keys
from tests.app.test_system import ROOT, run

obstacle = runpy.run_path(ROOT / "app" / "start.py")["obstacle"]


@pytest.mark.parametrize(
    ("machine", "words"),
    [
        (((3, 8), "linux", "x86_64", "2.36"), "Python 3.11 to 3.15, and this is 3.8"),
        (((3, 16), "win32", "amd64", ""), "this is 3.16"),
        (((3, 12), "darwin", "arm64", "13.6.1"), "macOS 14 or later"),
        (((3, 12), "linux", "x86_64", "2.31"), "glibc 2.34 or later"),
        (((3, 12), "linux", "aarch64", "2.36"), "glibc 2.39 or later"),
        (((3, 12), "linux", "x86_64", ""), "has none"),
        (((3, 12), "win32", "arm64", ""), "x86-64, also on ARM"),
        (((3, 12), "linux", "riscv64", "2.41"), "riscv64"),
    ],
)
def test_a_machine_without_wheels_is_told_why(machine, words):
    assert words in obstacle(*machine)


def test_machines_with_wheels_are_let_through():
    systems = ("win32", "amd64", ""), ("darwin", "arm64", "14.0"), ("linux", "x86_64", "2.34")
    assert not any(obstacle((3, minor), *each) for minor in (11, 15) for each in systems)


def test_arrows_work_with_the_keypad_modifier_that_macos_adds(qtbot):
    qtbot.addWidget(widget := QWidget())
    pressed = []
    keeps_keys(widget, {"Left": lambda: pressed.append("left")})
    QTest.keyClick(widget, Qt.Key.Key_Left, Qt.KeyboardModifier.KeypadModifier)
    assert pressed == ["left"]


def test_a_mapped_drive_does_not_become_a_network_path(monkeypatch, tmp_path):
    with monkeypatch.context() as patch:
        patch.setattr(os.path, "realpath", lambda path: ntpath.join(r"\\server\share", "a.csv"))
        found = real_path(tmp_path / "a.csv")
    assert found == tmp_path / "a.csv"


def test_a_save_outlasts_a_scanner_that_holds_the_file(monkeypatch, tmp_path):
    refusals, replace = [PermissionError(errno.EACCES, "in use")] * 2, Path.replace

    def held(draft, target):
        if refusals:
            raise refusals.pop()
        return replace(draft, target)

    monkeypatch.setattr(Path, "replace", held)
    save_bytes(b"whole", tmp_path / "a")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"whole"]


_DOUBLE_CLICK = """
import os, sys
from PySide6.QtCore import QTimer
from PySide6.QtGui import QFileOpenEvent
from talweg_app.cli import main
from talweg_app.window.main_window import MainWindow

def shown(window):
    def report():
        print(window.document.title, flush=True)
        os._exit(0)

    window.document.opened.connect(report)
    QTimer.singleShot(0, lambda: qApp.sendEvent(qApp, QFileOpenEvent(sys.argv[1])))

MainWindow.show = shown
main([])
"""


def test_a_file_open_event_opens_the_file(tmp_path):
    file = ROOT / "tests" / "fixtures" / "format_1" / "untrained.talweg"
    folders = dict.fromkeys(("XDG_CONFIG_HOME", "XDG_DATA_HOME"), str(tmp_path))
    said = run(sys.executable, "-c", _DOUBLE_CLICK, file, env=os.environ | folders, timeout=60)
    assert "untrained" in said


_CTRL_C = """
import os, signal, subprocess, sys, time
start, out = sys.argv[1:]
script = (
    f"import runpy, sys; main = runpy.run_path({start!r})['main'];"
    "main.__globals__['provide_python'] = lambda *_: sys.executable; sys.exit(main(sys.argv[1:]))"
)
endless = "train spirals --hidden 8 --epochs 100000000 --no-early-stopping --out".split()
signal.signal(signal.SIGINT, lambda *_: None)
child = subprocess.Popen([sys.executable, "-c", script, *endless, out])
while child.poll() is None and not os.path.exists(out):  # it saves as it goes
    time.sleep(0.2)
os.kill(0, signal.CTRL_C_EVENT)
sys.exit(child.wait())
"""


@pytest.mark.skipif(os.name != "nt", reason="elsewhere start.py becomes Talweg")
def test_ctrl_c_through_the_starter_lets_talweg_save(tmp_path):
    command = sys.executable, "-c", _CTRL_C, ROOT / "app" / "start.py", tmp_path / "a.talweg"
    assert subprocess.call(command, creationflags=subprocess.CREATE_NEW_CONSOLE, timeout=150) == 130
    assert open_project(tmp_path / "a.talweg").snapshot.epoch > 0
