"""Sets Talweg up beside its source, then opens it.

    python3 app/start.py [arguments for talweg]
    python3 app/start.py --test [arguments for pytest]

It needs only Python 3.11 or later. Later starts skip whatever is already in place.
"""

import hashlib
import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def install_on_system(command: list[str]) -> bool:
    sudo = ["sudo"] if os.geteuid() and shutil.which("sudo") else []
    print("Installing system packages:", *sudo, *command, flush=True)
    if command[0] == "apt-get":
        subprocess.call([*sudo, "apt-get", "update", "-qq"])
    return subprocess.call([*sudo, *command]) == 0


def provide_libraries(*, for_tests: bool) -> None:
    from talweg_app import system  # found beside this script

    if absent := system.missing(for_tests=for_tests):
        command = system.install_command(absent)
        if not (command and install_on_system(command)):
            print("Could not install", ", ".join(absent), file=sys.stderr)


def provide_environment(extras: str) -> None:
    stamp = ENVIRONMENT / f"installed{extras}"
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    if stamp.exists() and stamp.read_text() == wanted and PYTHON.exists():
        return
    if importlib.util.find_spec("ensurepip") is None and shutil.which("apt-get"):
        install_on_system(["apt-get", "install", "-y", f"python3.{sys.version_info.minor}-venv"])
    print(f"Setting up in {ENVIRONMENT}. This takes a minute or two, once.", flush=True)
    subprocess.check_call([sys.executable, "-m", "venv", ENVIRONMENT])
    subprocess.check_call([PYTHON, "-m", "pip", "install", "--quiet", "-e", f".{extras}"], cwd=ROOT)
    stamp.write_text(wanted)


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036 - this is what tells the user so
        sys.exit("Talweg needs Python 3.11 or later.")
    testing = arguments[:1] == ["--test"]
    provide_libraries(for_tests=testing)
    try:
        provide_environment("[test]" if testing else "")
    except subprocess.CalledProcessError:
        sys.exit("Setting up failed, for the reason above. Put that right and run this again.")
    if testing:
        return subprocess.call([PYTHON, "-m", "pytest", "-n", "auto", *arguments[1:]], cwd=ROOT)
    command = [str(PYTHON), "-m", "talweg_app", *arguments]
    if os.name != "nt":
        os.execv(PYTHON, command)  # so that Ctrl+C reaches Talweg alone
    return subprocess.call(command)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
