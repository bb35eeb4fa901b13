"""Gathers the license of every library in a built app, and checks that none is left out."""

import re
import shutil
import subprocess
import sys
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

FOLDER = "talweg_resources/licenses"  # inside the app
_TEXTS = Path(__file__).resolve().parent / "licenses"
_OURS = {"talweg", "talweg_app", "talweg_resources"}
_NOTICE = re.compile(r"(?i)licen[cs]e|copying|notice|copyright")
_BINARY = re.compile(r"(?i)\.(so(\.[\d.]+)?|dll|dylib|pyd)$")

# Wheels that lack the texts that they are licensed under, or those of the fonts that they hold.
_SUPPLIED = {
    "pyside6-essentials": ["Qt", "LGPL-3", "GPL-3", "ICU"],
    "shiboken6": ["Qt", "LGPL-3", "GPL-3"],
    "tokenizers": ["Apache-2.0"],
    "latex2mathml": ["latex2mathml"],
    "ziamath": ["STIX", "OFL-1.1"],
    "ziafont": ["DejaVu"],
}


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _texts_of(package: metadata.Distribution) -> list[Path]:
    own = (
        Path(str(file.locate()))
        for file in package.files or ()
        if _NOTICE.search(str(file)) and file.suffix not in (".py", ".pyc", ".h")
    )
    supplied = (_TEXTS / f"{name}.txt" for name in _SUPPLIED.get(_normal(package.name), ()))
    return [*supplied, *filter(Path.is_file, own)]


def _system_package(library: Path) -> tuple[str, list[Path]] | None:
    """The Debian package that holds a library, with its notice and the licenses that this cites."""
    if not shutil.which("dpkg-query"):
        return None
    search = ["dpkg-query", "--search", f"*/{library.resolve().name}"]
    name = subprocess.run(search, capture_output=True, text=True, check=False).stdout.split(":")[0]
    if not name:
        return None
    notice = Path("/usr/share/doc", name, "copyright")
    cited = re.findall(r"/usr/share/common-licenses/[\w.-]*\w", notice.read_text("utf-8"))
    return name, [notice, *filter(Path.is_file, map(Path, sorted(set(cited))))]


def _python_texts() -> list[Path]:
    places = Path(sys.base_prefix), Path(re.__file__).parents[1]
    return [text for place in places for text in place.glob("LICENSE*.txt")][:1]


def libraries_of(sources: Iterable[Path]) -> dict[str, list[Path]]:
    """The libraries that these files come from, each with its license texts.

    A binary of unknown origin is listed under its own name, with no text.
    """
    owners = {
        Path(str(file.locate())).resolve(): package
        for package in metadata.distributions()
        if package.name not in _OURS
        for file in package.files or ()
    }
    found = {"Python": _python_texts()}
    for source in sorted({each.resolve() for each in sources}):
        if package := owners.get(source):
            found[package.name] = found.get(package.name) or _texts_of(package)
        elif _BINARY.search(source.name):
            if system := _system_package(source):
                found.update([system])
            elif not source.is_relative_to(Path(sys.base_prefix).resolve()):
                found[source.name] = []
    return found


def write_notices(libraries: dict[str, list[Path]], folder: Path) -> None:
    """Writes one text file for each library. It stops the build if one has no license text."""
    if lacking := sorted(name for name, texts in libraries.items() if not texts):
        sys.exit(f"No license text was found for {', '.join(lacking)}. See installer/notices.py.")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for name, texts in libraries.items():
        parts = dict.fromkeys(text.read_text("utf-8", "replace").strip() for text in texts)
        (folder / f"{name}.txt").write_text(f"\n\n{'=' * 72}\n\n".join(parts), "utf-8")


def faults_of(app: Path) -> list[str]:
    """What is wrong with a built app's notices, judged by the files that it really holds."""
    notices = {_normal(text.stem) for text in app.rglob(f"{FOLDER}/*.txt")}
    packages = metadata.packages_distributions()
    faults = []
    for file in (each for each in app.rglob("*") if _BINARY.search(each.name)):
        if "readline" in file.name:
            faults.append(f"{file.name} is under the GPL, and must be left out.")
        for owners in (packages.get(part, []) for part in file.relative_to(app).parts[:3]):
            if owners and not notices & {*map(_normal, owners), *_OURS & {*owners}}:
                faults.append(f"{owners[0]} has no notice.")
    if not {"python", "pyside6-essentials"} <= notices:
        faults.append("Python and Qt each need a notice.")
    return sorted(set(faults))
