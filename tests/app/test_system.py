"""The product as it is started and installed, in processes of its own."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from talweg import __version__
from talweg_app import system
from tests.support.screen import virtual_screen

ROOT = Path(__file__).parents[2]
STORY = "tests/app/window/test_files.py::test_the_main_story"
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it needs X11")


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def copy_folder(source, target):
    caches = shutil.ignore_patterns("__pycache__")
    shutil.copytree(source, target, ignore=caches, copy_function=shutil.copy)


@on_linux
def test_the_main_story_in_a_real_window():
    with virtual_screen() as environment:
        environment["TALWEG_TEST_PLATFORM"] = "xcb"
        assert "1 passed" in run(sys.executable, "-m", "pytest", STORY, cwd=ROOT, env=environment)


@on_linux
def test_without_a_display_it_says_what_to_do():
    unset = "DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"
    environment = {name: value for name, value in os.environ.items() if name not in unset}
    result = subprocess.run(
        [sys.executable, "-m", "talweg_app"], env=environment, capture_output=True, text=True
    )
    assert result.returncode == 1
    assert "no display" in result.stderr
    assert "Traceback" not in result.stderr


@on_linux
def test_missing_libraries_are_named_with_the_command_that_installs_them(monkeypatch):
    monkeypatch.setattr(system, "_loads", lambda library: "cursor" not in library)
    monkeypatch.setattr(shutil, "which", lambda program: program == "dnf")
    assert "sudo dnf install -y xcb-util-cursor\n" in system.display_advice("")


WITHOUT_METADATA = """
import importlib.metadata, runpy, sys

importlib.metadata.Distribution.discover = lambda **_: iter(())
sys.argv[1:] = ["--check-window"]
runpy.run_path("installer/entry.py", run_name="__main__")
"""


def test_about_and_the_crash_dialog_need_no_package_metadata(tmp_path):
    """As in a built app, which `installer/build.py` puts through the same check."""
    run(sys.executable, "-c", WITHOUT_METADATA, cwd=ROOT, env=os.environ | {"HOME": str(tmp_path)})


def test_the_windows_installer_finds_the_version():
    script = (ROOT / "installer/talweg.nsi").read_text("utf-8")
    file, before, after = re.search(
        r"!searchparse /file (\S+) `(.*)` VERSION `(.*)`", script
    ).groups()
    text = (ROOT / "installer" / file.replace("\\", "/")).read_text("utf-8")
    assert text.partition(before)[2].partition(after)[0] == __version__


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_installed_elsewhere_it_does_the_main_job(tmp_path, origin, reference):
    reference("pip")
    if origin == "git" and not shutil.which("git"):
        pytest.skip("needs git")
    source, work = tmp_path / "source", tmp_path / "work"
    for name in ("app", "engine", "resources", "docs"):
        copy_folder(ROOT / name, source / name)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, source)
    if origin == "wheel":
        run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", cwd=source)
        package = next((source / "dist").glob("*.whl"))
        assert package.name.startswith(f"talweg-{__version__}-")
    else:
        git = "git", "-c", "user.name=test", "-c", "user.email=test@example.org"
        for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "all"]):
            run(*git, *step, cwd=source)
        package = f"git+{source.as_uri()}"

    # The new environment borrows this one's libraries, but not its link to the checkout.
    venv.create(tmp_path / "env")
    paths = sysconfig.get_paths("venv", vars={"base": tmp_path / "env"})
    Path(paths["purelib"], "libraries.pth").write_text(sysconfig.get_path("purelib"))
    python, talweg = (Path(paths["scripts"], name) for name in ("python", "talweg"))
    options = "--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed"
    run(python, "-m", "pip", "install", *options, package)
    shutil.rmtree(source, ignore_errors=True)
    copy_folder(ROOT / "tests", work / "tests")
    assert paths["purelib"] in run(python, "-c", "import talweg; print(talweg.__file__)", cwd=work)

    result = run(talweg, "train", "penguins", "--out", "p.talweg", "--json", cwd=work)
    assert json.loads(result)["test"]["accuracy"] > 0.9
    assert "Gentoo" in run(talweg, "predict", "p.talweg", "penguins", cwd=work)
    if origin == "wheel":
        assert "1 passed" in run(python, "-m", "pytest", "--import-mode=importlib", STORY, cwd=work)
