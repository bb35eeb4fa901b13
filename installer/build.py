"""Builds the app for this system, into dist/. `python3 app/start.py --build` runs it."""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import PyInstaller.__main__
from PIL import Image
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer

from installer.notices import faults_of
from talweg import __version__

HERE = Path(__file__).resolve().parent
BUILD, DIST = HERE.parent / "build", HERE.parent / "dist"


def draw_icons() -> None:
    image = QImage(1024, 1024, QImage.Format.Format_ARGB32)
    image.fill(0)
    with QPainter(image) as painter:
        QSvgRenderer(str(HERE.parent / "resources/talweg_resources/icons/talweg.svg")).render(
            painter
        )
    BUILD.mkdir(exist_ok=True)
    image.save(str(BUILD / "talweg.png"))
    Image.open(BUILD / "talweg.png").save(BUILD / "talweg.ico")


def check(system: str) -> None:
    """What works from the source can fail in the app, which holds only what PyInstaller found."""
    app = DIST / ("Talweg.app" if system == "darwin" else "Talweg")
    if faults := faults_of(app):
        sys.exit("\n".join(faults))
    programs = app / "Contents/MacOS" if system == "darwin" else app
    if subprocess.call([programs / "talweg", "--check-window"]):
        sys.exit("The built app failed the check of its window, for the reason above.")


def pack(system: str) -> None:
    stem = f"Talweg-{__version__}"
    if system == "win32":
        usual = Path(os.environ.get("PROGRAMFILES(X86)", ""), "NSIS")
        if not (nsis := shutil.which("makensis") or shutil.which("makensis", path=usual)):
            sys.exit("The app is in dist. With NSIS installed, run: makensis installer/talweg.nsi")
        subprocess.check_call([nsis, "-V2", HERE / "talweg.nsi"])
    elif system == "darwin":
        shutil.rmtree(disk := BUILD / "disk", ignore_errors=True)
        shutil.copytree(DIST / "Talweg.app", disk / "Talweg.app", symlinks=True)
        (disk / "Applications").symlink_to("/Applications")
        create = "hdiutil", "create", "-ov", "-format", "ULMO", "-volname", "Talweg", "-srcfolder"
        subprocess.check_call([*create, disk, DIST / f"{stem}-macos-{platform.machine()}.dmg"])
    else:
        archive = DIST / f"{stem}-linux-{platform.machine()}"
        shutil.make_archive(str(archive), "xztar", DIST, "Talweg")


if __name__ == "__main__":
    draw_icons()
    places = "--distpath", str(DIST), "--workpath", str(BUILD)
    PyInstaller.__main__.run([str(HERE / "talweg.spec"), "-y", "--log-level=WARN", *places])
    check(sys.platform)
    pack(sys.platform)
    print(f"Built in {DIST}.")
