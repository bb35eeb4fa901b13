"""Grading homework from Python."""

import os
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from talweg.api.network import log
from talweg.files import homework, open_project
from talweg.progress_bar import ProgressBar

_Path = str | os.PathLike[str]


def grade(lesson: _Path, files: _Path | Iterable[_Path]) -> pd.DataFrame:
    """The sheet of `talweg grade`, with a row for each file that was handed in.

    `lesson` is the lecturer's own copy. Each of `files` is a file, or a folder of them.
    """
    own = Path(lesson).expanduser()
    several = [files] if isinstance(files, str | os.PathLike) else files
    with ProgressBar() as bar:
        sheet = homework.grade(open_project(own), own, [Path(x).expanduser() for x in several], bar)
    for note in sheet.notes:
        log.warning("%s", note)
    columns = {
        name: [None if x == "" else x for x in cells] for name, cells in sheet.columns.items()
    }
    return pd.DataFrame(columns)
