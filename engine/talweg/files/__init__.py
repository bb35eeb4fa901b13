"""The .talweg file, and what else Talweg writes."""

from talweg.files.load import is_project, open_project
from talweg.files.project import KeptRun, Project
from talweg.files.save import save_project
from talweg.files.schema import SUFFIX

__all__ = ["SUFFIX", "KeptRun", "Project", "is_project", "open_project", "save_project"]
