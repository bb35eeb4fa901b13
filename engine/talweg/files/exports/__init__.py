"""A trained model, with its preprocessing and class names, in forms that need no Talweg."""

import importlib
from pathlib import Path
from typing import NamedTuple

from talweg.errors import SettingsError
from talweg.files.atomic import save_bytes
from talweg.files.exports.common import Exported
from talweg.files.project import Project
from talweg.files.save import save_project
from talweg.training import Model


class Format(NamedTuple):
    """An export's title and file suffix."""

    title: str
    suffix: str


FORMATS = {
    "onnx": Format("ONNX", ".onnx"),
    "numpy": Format("Python with NumPy", ".py"),
    "torch": Format("PyTorch module", ".py"),
}
ALONE = Format("Talweg model alone", ".talweg")


def require_format(format: str) -> None:
    """Refuses an unknown one."""
    if format not in (*FORMATS, "talweg"):
        raise SettingsError(f"There is no export “{format}”. Choose: {', '.join(FORMATS)}, talweg.")


def export_run(project: Project, run: str | None, format: str, path: Path) -> tuple[str, ...]:
    """Exports the chosen run, or a named one. The format "talweg" is a small project file."""
    if format != "talweg":
        return export_model(project.model(run), format, path)
    save_project(project.alone(run), path)
    return ()


def export_model(model: Model, format: str, path: Path) -> tuple[str, ...]:
    """Gives notes to show the user. If it fails, any file that was there is untouched."""
    require_format(format)
    writer = importlib.import_module(f"{__name__}.to_{format}")  # onnx is slow to import
    exported: Exported = writer.exported(model)
    save_bytes(exported.content, path)
    return exported.notes
