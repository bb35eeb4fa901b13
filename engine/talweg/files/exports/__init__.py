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
VARIANTS = {
    "onnx-numbers": Format("ONNX, numbers only", ".onnx"),
    "talweg": Format("Talweg model alone", ".talweg"),
}


def require_format(format: str, *, numbers_only: bool = False) -> str:
    """The name of the export that is meant. Raises SettingsError for an unknown format."""
    if numbers_only and format != "onnx":
        raise SettingsError("Only an ONNX export can be of numbers only.")
    if format not in FORMATS | VARIANTS:
        raise SettingsError(f"There is no export “{format}”. Choose: {', '.join(FORMATS)}, talweg.")
    return "onnx-numbers" if numbers_only else format


def format_named_by(path: Path) -> str:
    """The format that a file's suffix implies. Raises SettingsError if it implies no single one."""
    if (suffix := path.suffix.lower()) not in (".onnx", ".talweg"):
        raise SettingsError(f"Say which export {path.name} is to be: {', '.join(FORMATS)}, talweg.")
    return suffix[1:]


def export_run(project: Project, run: str | None, format: str, path: Path) -> tuple[str, ...]:
    """Exports the chosen run, or a named one. The format "talweg" is a small project file."""
    if format != "talweg":
        return export_model(project.model(run), format, path)
    save_project(project.alone(run), path)
    return ()


def export_model(model: Model, format: str, path: Path) -> tuple[str, ...]:
    """Writes an export, and returns notes for the user. If it fails, an existing file is kept."""
    require_format(format)
    library, _, variant = format.partition("-")
    writer = importlib.import_module(f"{__name__}.to_{library}")  # onnx is slow to import
    exported: Exported = (writer.numbers_only if variant else writer.exported)(model)
    save_bytes(exported.content, path)
    return exported.notes
