# PyInstaller's description of the app, for all three systems. build.py runs it.
import sys
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_submodules

from installer.notices import FOLDER, libraries_of, write_notices
from talweg import __version__

ROOT = Path(SPECPATH).parent
ICON = str(ROOT / "build" / "talweg.png")
# Windows has its own of these. Under Wine they are stand-ins, which must not be shipped.
OF_WINDOWS = "icuuc", "bcryptprimitives", "mscms", "ucrtbase", "api-ms-win"
# The window draws without OpenGL, speaks English alone, and uses none of Arrow's servers.
UNUSED = (
    *("opengl32sw", "qt/translations", "pyside6/translations", "_flight"),
    *("pyarrow/include", "pyarrow/src", "pyarrow/tests", "sklearn/datasets/", "libqgtk3"),
    *("libgtk-3", "libgdk", "libatk", "libatspi", "libcairo", "libpango"),  # for libqgtk3 alone
    *("pyqtgraph/examples", ".pyx", ".pxd", ".pyi", ".pxi"),
)


def wanted(entry):
    name = Path(entry[0]).as_posix().lower()
    return not (Path(name).name.startswith(OF_WINDOWS) or any(part in name for part in UNUSED))


found = Analysis(
    [str(ROOT / "installer" / "entry.py")],
    pathex=[str(ROOT / name) for name in ("engine", "app", "resources")],
    hiddenimports=["talweg_resources", "ziamath.fonts", "ziafont.fonts", *collect_submodules("talweg", lambda name: "standalone." not in name), *collect_submodules("talweg_app")],
    datas=[
        *collect_data_files("talweg", include_py_files=True),  # exports copy some of its source
        *(file for name in ("talweg_resources", "ziamath", "ziafont", "latex2mathml") for file in collect_data_files(name)),
        (str(ROOT / "docs"), "talweg_resources/docs"),
        (str(ROOT / "LICENSE"), "."),
    ],
    # readline is under the GPL, and only an interactive Python would use it.
    excludes=["readline", "tkinter", "setuptools", "pyarrow.flight", "PySide6.QtNetwork"],
)
code = PYZ(found.pure)
window, command = (
    EXE(code, found.scripts, exclude_binaries=True, name=name, console=console, icon=ICON)
    for name, console in (("talweg-window", False), ("talweg", True))
)
files = list(filter(wanted, found.binaries + found.datas))
notices = ROOT / "build" / "licenses"
sources = (Path(source) for _, source, kind in (*files, *found.pure, *code.dependencies) if source and kind != "SYMLINK")
write_notices(libraries_of(sources), notices)
files += [(f"{FOLDER}/{text.name}", str(text), "DATA") for text in notices.iterdir()]
folder = COLLECT(command, window, files, name="Talweg")

if sys.platform == "darwin":
    kind = "org.talweg.network"
    BUNDLE(
        folder,
        name="Talweg.app",
        icon=ICON,
        bundle_identifier="org.talweg.Talweg",
        version=__version__,
        info_plist={
            "CFBundleExecutable": "talweg-window",
            "LSBackgroundOnly": False,
            "LSMinimumSystemVersion": "14.0",
            "CFBundleDocumentTypes": [
                {
                    "CFBundleTypeName": "Talweg network",
                    "CFBundleTypeRole": "Editor",
                    "LSHandlerRank": "Owner",
                    "LSItemContentTypes": [kind],
                }
            ],
            "UTExportedTypeDeclarations": [
                {
                    "UTTypeIdentifier": kind,
                    "UTTypeConformsTo": ["public.data"],
                    "UTTypeTagSpecification": {"public.filename-extension": ["talweg"]},
                }
            ],
        },
    )
