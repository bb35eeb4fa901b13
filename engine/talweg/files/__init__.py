"""The .talweg file, and what else Talweg writes."""

from talweg.files.project import KeptRun, Project
from talweg.files.reading import is_project, open_project
from talweg.files.schema import SUFFIX
from talweg.files.writing import save_project

__all__ = ["SUFFIX", "KeptRun", "Project", "is_project", "open_project", "save_project"]
