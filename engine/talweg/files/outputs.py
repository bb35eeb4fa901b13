"""What a command may replace unasked: only what Talweg itself wrote, of the same kind."""

import csv
import hashlib
import io
import re
import zipfile
from collections.abc import Collection, Iterable
from pathlib import Path

from talweg.data import Source, TableFile
from talweg.errors import FileError
from talweg.files.atomic import check_writable
from talweg.files.diagram.drawing import SVG_OPENING
from talweg.files.load import open_project
from talweg.files.project import Project
from talweg.files.spreadsheet import WORKBOOK_MARK, as_text
from talweg.lessons.questions import Answers

SUFFIXES = {
    "project": ".talweg",
    "talweg": ".talweg",
    "predictions": ".csv",
    "forecast": ".csv",
    "grades": ".csv",
    "handout": ".talweg",
    "onnx": ".onnx",
    "numpy": ".py",
    "torch": ".py",
    "report": ".html",
    "svg": ".svg",
}
"""The file suffix for each kind of output."""

_TABLES = "predictions", "forecast", "grades"
_TABLE_SUFFIXES = {
    ".tsv",
    ".xlsx",
    ".xls",
    ".ods",
    ".arff",
    ".npz",
    ".gz",
    ".parquet",
    ".json",
    ".dta",
    ".zip",
}
_OPENING = b'"""A trained network with its preprocessing, exported from Talweg. It needs '
HTML_OPENING = (
    '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="generator" content="Talweg">'
)
_SEAL = b"\n# Talweg replaces this file only while all above has this SHA-256:\n# "
_UNTOUCHED = re.compile(
    f"{WORKBOOK_MARK}</dc:description><cp:lastModifiedBy></cp:lastModifiedBy>"
    r"<dcterms:created[^>]*>([^<]+)</dcterms:created><dcterms:modified[^>]*>\1<".encode()
)
_IN_WORDS = re.compile(r"reason_\d+|unfamiliar")  # columns of predictions that hold no number
_HEADS = {
    "report": re.compile(re.escape(HTML_OPENING.encode())),
    "svg": re.compile(re.escape(SVG_OPENING.encode())),
    "predictions": re.compile(rb"(\xef\xbb\xbf)?prediction"),
    "forecast": re.compile(rb"[^\n]*,prediction(,lower,upper)?\r?\n"),
    "onnx": re.compile(rb"\x08.\x12\x06Talweg", re.DOTALL),  # the version, and then the producer
    "numpy": re.compile(re.escape(_OPENING + b"only NumPy")),
    "torch": re.compile(re.escape(_OPENING + b"PyTorch")),
}


def sealed(code: bytes) -> bytes:
    """Exported code with its checksum, so that a user's edits to it are not written over."""
    return code + _SEAL + hashlib.sha256(code).hexdigest().encode() + b"\n"


def check_output(
    path: Path,
    kind: str,
    sources: Iterable[Path | Source],
    option: str,
    *,
    overwrite: bool,
    kept: Collection[str] = (),
) -> None:
    """Refuses, before any long work, a path at which something would be lost.

    Even `overwrite`, which `option` spells, spares the `sources` that are being read. Predictions
    are replaced if they hold no columns beside those that are `kept` this time.
    """
    check_writable(path)
    is_workbook = kind in _TABLES and path.suffix.lower() == ".xlsx"
    suffix, exists = ".xlsx" if is_workbook else SUFFIXES[kind], path.exists()
    for source in sources if exists else ():
        paths = [Path(file.path) for file in source.files] if isinstance(source, TableFile) else []
        for other in [source] if isinstance(source, Path) else paths:
            if other.exists() and path.samefile(other):
                raise FileError(
                    f"That would overwrite {other}, which is being read. Name another file."
                )
    if exists and overwrite:
        return
    if exists and path.stat().st_size and not _is_own(path, kind, kept):
        raise FileError(
            f"That would overwrite {path}, which is not Talweg's own output of this kind. Name "
            f"another file, or give {option}."
        )
    # A name that promises another kind of file is a slip.
    if path.suffix.lower() in {*SUFFIXES.values(), *_TABLE_SUFFIXES} - {suffix}:
        suffix += " or .xlsx" * (kind in _TABLES)
        raise FileError(f"This writes a {suffix} file, so its name cannot end in {path.suffix}.")


def _is_own(path: Path, kind: str, kept: Collection[str]) -> bool:
    try:
        if zipfile.is_zipfile(path) and kind in _TABLES:  # a spreadsheet signs what it saves
            with zipfile.ZipFile(path) as book:
                return _UNTOUCHED.search(book.read("docProps/core.xml")) is not None
        if kind == "grades":  # the lecturer may have added marks to it
            return False
        if kind == "handout":
            return _is_blank_handout(open_project(path))
        if kind not in _HEADS:
            return open_project(path).is_model_alone or kind == "project"
        with path.open("rb") as file:
            if not _HEADS[kind].match(head := file.read(1 << 20)):
                return False
            if kind in ("onnx", "report", "svg"):
                return True
            content = (head + file.read()).replace(b"\r\n", b"\n")
    except (OSError, FileError, KeyError, zipfile.BadZipFile):
        return False
    if kind in _TABLES:
        return _holds_only_predictions(content.decode("utf-8-sig", "replace"), kept)
    return sealed(content.rpartition(_SEAL)[0]) == content


def _is_blank_handout(project: Project) -> bool:
    lesson = project.lesson
    if lesson is None or not lesson.is_handout or project.runs or project.answers != Answers():
        return False
    return not any(page.own or any(each.own for each in page.setups) for page in lesson.pages)


def _holds_only_predictions(text: str, kept: Collection[str]) -> bool:
    """Whether a CSV text is Talweg's predictions: full rows of only its own and kept columns."""
    try:
        names, *rows = csv.reader(io.StringIO(text))
        own = [n for n in names if n not in map(as_text, kept) and not _IN_WORDS.fullmatch(n)]
        for row in rows:
            float(row[names.index(own[-1])] if len(row) == len(names) else "")
    except (csv.Error, ValueError, IndexError):
        return False
    return all(re.match("(prediction|lower|upper)(_|$)|probability_", name) for name in own)
