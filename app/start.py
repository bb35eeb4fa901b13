"""Sets Talweg up beside its source, then opens it.

    python3 app/start.py [arguments for talweg]
    python3 app/start.py --test [arguments for pytest]
    python3 app/start.py --build

Later starts skip whatever is already in place. This file must also run on a Python that is too old
for Talweg, in order to say so.
"""

from __future__ import annotations

import hashlib
import importlib.util
import os
import platform
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PYTHONS = (3, 11), (3, 15)  # the first and last for which every library has wheels
_ON_WINDOWS = os.name == "nt"


def obstacle(python: tuple[int, ...], system: str, machine: str, release: str) -> str:
    """Why no wheels serve this machine, if so. `release` is that of macOS or of glibc."""
    if not PYTHONS[0] <= python <= PYTHONS[1]:
        first, last, own = (".".join(map(str, each)) for each in (*PYTHONS, python))
        return f"Talweg needs Python {first} to {last}, and this is {own}. Get one from python.org."
    if machine not in ("x86_64", "amd64") and (
        system == "win32" or machine not in ("arm64", "aarch64")
    ):
        also = "also on ARM" if system == "win32" else "or for ARM"
        return f"Talweg needs a 64-bit Python for x86-64, {also}. This one is for {machine}."
    name, least = {
        "darwin": ("macOS", (14,)),
        "linux": ("glibc", (2, 39) if machine == "aarch64" else (2, 34)),
    }.get(system, ("", ()))
    if tuple(map(int, re.findall(r"\d+", release))) < least:
        wanted = ".".join(map(str, least))
        return (
            f"Talweg's Qt needs {name} {wanted} or later, and this system has {release or 'none'}."
        )
    return ""


def own_obstacle() -> str:
    machine = platform.machine().lower()
    if _ON_WINDOWS:  # that of Python itself, which may be emulated
        machine = "amd64" if "amd64" in sys.version.lower() else "another processor"
    elif sys.maxsize < 2**32:
        machine = "32 bits"
    release = platform.mac_ver()[0] or platform.libc_ver()[1]
    return obstacle(sys.version_info[:2], sys.platform, machine, release)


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


def provide_python(environment: Path, extras: str) -> str:
    python = environment / ("Scripts/python.exe" if _ON_WINDOWS else "bin/python")
    stamp = environment / f"installed{extras}"
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    if not (stamp.exists() and stamp.read_text() == wanted and python.exists()):
        if importlib.util.find_spec("ensurepip") is None and shutil.which("apt-get"):
            install_on_system(["apt-get", "install", "-y", f"python3.{sys.version_info[1]}-venv"])
        print(f"Setting up in {environment}. This takes a minute or two, once.", flush=True)
        subprocess.check_call([sys.executable, "-m", "venv", environment])
        pip = str(python), "-m", "pip", "install", "--quiet", "--only-binary=:all:"
        subprocess.check_call([*pip, "-e", f".{extras}"], cwd=ROOT)
        stamp.write_text(wanted)
    return str(python)


def main(arguments: list[str]) -> int:
    if reason := own_obstacle():
        sys.exit(reason)
    task = arguments[0][2:] if arguments[:1] in (["--test"], ["--build"]) else ""
    provide_libraries(for_tests=task == "test")
    # A build has an environment of its own, so that no other library finds its way in.
    environment = ROOT / "build" / "environment" if task == "build" else ROOT / ".venv"
    try:
        python = provide_python(environment, f"[{task}]" if task else "")
    except subprocess.CalledProcessError:
        sys.exit("Setting up failed, for the reason above. Put that right and run this again.")
    if task:
        tests = ["-m", "pytest", "-n", "auto", "--dist", "worksteal"]
        job = tests if task == "test" else ["-m", "installer.build"]
        return subprocess.call([python, *job, *arguments[1:]], cwd=ROOT)
    command = [python, "-m", "talweg_app", *arguments]
    if not _ON_WINDOWS:
        os.execv(python, command)
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl+C reaches Talweg too, which saves and ends
    return subprocess.call(command)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
