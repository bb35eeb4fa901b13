"""Where both programs of a built app start: `talweg`, and `talweg-window` without a console."""

import multiprocessing
import os
import re
import runpy
import sys
from pathlib import Path

_LOKY = "joblib.externals.loky.backend"


def serve_a_search(arguments: list[str]) -> None:
    """joblib starts its processes as if this program were Python. Such a one never returns."""
    if sys.platform == "win32" and arguments[:1] == ["--multiprocessing-fork"]:
        from joblib.externals.loky.backend import popen_loky_win32

        popen_loky_win32.main(int(arguments[1]), int(os.environ["TALWEG_PARENT"]))
    elif arguments[:2] == ["-m", f"{_LOKY}.popen_loky_posix"]:
        del sys.argv[1:3]
        runpy.run_module(arguments[1], run_name="__main__")
    elif call := re.search(rf"-c from {_LOKY}.resource_tracker .*\((\d+)", " ".join(arguments)):
        from joblib.externals.loky.backend import resource_tracker

        resource_tracker.main(int(call[1]))
    else:
        multiprocessing.freeze_support()
        os.environ["TALWEG_PARENT"] = str(os.getpid())  # which joblib leaves out of the arguments
        return
    sys.exit()


def set_on_path(*, wanted: bool) -> None:
    """For the Windows installer, whose own strings are too short to hold a long PATH whole."""
    if sys.platform == "win32":
        import winreg

        folder = str(Path(sys.executable).parent)
        with winreg.CreateKey(winreg.HKEY_CURRENT_USER, "Environment") as key:
            try:
                before = winreg.QueryValueEx(key, "Path")[0].split(";")
            except FileNotFoundError:
                before = []
            after = [each for each in before if each and each != folder] + [folder] * wanted
            winreg.SetValueEx(key, "Path", 0, winreg.REG_EXPAND_SZ, ";".join(after))


def show_refusal(reason: str) -> None:
    from talweg_app.cli.commands.window import start_application
    from talweg_app.window.files.dialogs import warn

    application = start_application()
    warn(None, reason.removeprefix("talweg: "))
    application.exec()


if __name__ == "__main__":
    for name in ("stdin", "stdout", "stderr"):  # without a console, Windows gives none
        if getattr(sys, name) is None:
            setattr(sys, name, Path(os.devnull).open("r+", encoding="utf-8"))  # noqa: SIM115
    serve_a_search(sys.argv[1:])
    if sys.argv[1:] in (["--add-to-path"], ["--remove-from-path"]):
        set_on_path(wanted=sys.argv[1] == "--add-to-path")
    elif sys.argv[1:] == ["--check-window"]:
        from talweg_app.cli.window_check import check_window

        sys.exit(check_window())
    else:
        from talweg_app.cli import main

        is_window = Path(sys.executable).stem == "talweg-window"
        sys.exit(main(complain=show_refusal) if is_window else main())
