"""Talweg's menu entry, icon and file type on a Linux desktop, for the present user alone."""

import re
import sys
from pathlib import Path

from PySide6.QtCore import QProcess, QStandardPaths

from talweg_app.shipped import SHIPPED

_TYPE = "application/x-talweg"
_ENTRY = """[Desktop Entry]
Type=Application
Name=Talweg
Comment=Draw a neural network, train it, and see why it stalls
Exec={command} %f
Icon=talweg
Categories=Education;ComputerScience;
MimeType={type};
"""
_FILE_TYPE = f"""<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="{_TYPE}">
    <comment>Talweg network</comment>
    <icon name="talweg"/>
    <glob pattern="*.talweg"/>
  </mime-type>
</mime-info>
"""


def _home() -> Path:
    return Path(
        QStandardPaths.writableLocation(QStandardPaths.StandardLocation.GenericDataLocation)
    )


def _quoted(argument: str) -> str:
    """An argument of an Exec line, which is unescaped twice: as a value, and as a command."""
    escaped = re.sub(r'(["`$\\])', r"\\\1", argument)
    return '"' + escaped.replace("\\", "\\\\").replace("%", "%%") + '"'


def _files() -> dict[Path, str]:
    if getattr(sys, "frozen", False):
        command = _quoted(str(Path(sys.executable).with_name("talweg-window")))
    else:
        command = f"{_quoted(sys.executable)} -m talweg_app"
    icon = (SHIPPED / "icons/talweg.svg").read_text("utf-8")
    return {
        _home() / "applications/talweg.desktop": _ENTRY.format(command=command, type=_TYPE),
        _home() / "icons/hicolor/scalable/apps/talweg.svg": icon,
        _home() / "mime/packages/talweg.xml": _FILE_TYPE,
    }


def is_installed() -> bool:
    """Whether the menu has an entry that starts this copy of Talweg."""
    return all(path.is_file() and path.read_text("utf-8") == x for path, x in _files().items())


def install() -> None:
    for path, text in _files().items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")
    _tell_the_desktop()


def remove() -> None:
    for path in _files():
        path.unlink(missing_ok=True)
    _tell_the_desktop()


def _tell_the_desktop() -> None:
    QProcess.startDetached("update-mime-database", [str(_home() / "mime")])
    QProcess.startDetached("update-desktop-database", [str(_home() / "applications")])
