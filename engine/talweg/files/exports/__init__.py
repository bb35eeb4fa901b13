"""A trained model, with its preprocessing and class names, in forms that need no Talweg."""

import importlib
from pathlib import Path
from typing import NamedTuple

from talweg.errors import SettingsError
from talweg.files.atomic import save_bytes
from talweg.files.diagram import DiagramStyle, diagram_svg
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
_CHOICES = ", ".join([*FORMATS, "talweg", "svg"])


def require_format(format: str, *, numbers_only: bool = False) -> str:
    """The name of the export that is meant. Raises SettingsError for an unknown format."""
    if numbers_only and format != "onnx":
        raise SettingsError("Only an ONNX export can be of numbers only.")
    if format not in (*FORMATS, *VARIANTS, "svg"):
        raise SettingsError(f"There is no export “{format}”. Choose: {_CHOICES}.")
    return "onnx-numbers" if numbers_only else format


def format_named_by(path: Path) -> str:
    """The format that a file's suffix implies. Raises SettingsError if it implies no single one."""
    if (suffix := path.suffix.lower()) not in (".onnx", ".talweg", ".svg"):
        raise SettingsError(f"Say which export {path.name} is to be: {_CHOICES}.")
    return suffix[1:]


def export_run(
    project: Project, run: str | None, format: str, path: Path, style: DiagramStyle | None = None
) -> tuple[str, ...]:
    """Exports the chosen run, or a named one.

    The format "talweg" is a small project file. "svg" is a diagram in some `style`, which a project
    without a run has too.
    """
    if style not in (None, DiagramStyle()) and format != "svg":
        raise SettingsError("Only a diagram has a direction and colors. Export to svg.")
    if format == "svg":
        plan = project.model(run).plan if run or project.runs else None
        graph, shape = (plan.drawn, plan.shape) if plan else (project.design.graph, None)
        save_bytes(diagram_svg(graph, shape, style or DiagramStyle()).encode(), path)
    elif format == "talweg":
        save_project(project.alone(run), path)
    else:
        return export_model(project.model(run), format, path)
    return ()


def export_model(model: Model, format: str, path: Path) -> tuple[str, ...]:
    """Writes an export, and returns notes for the user. If it fails, an existing file is kept."""
    require_format(format)
    library, _, variant = format.partition("-")
    writer = importlib.import_module(f"{__name__}.to_{library}")  # onnx is slow to import
    exported: Exported = (writer.numbers_only if variant else writer.exported)(model)
    save_bytes(exported.content, path)
    return exported.notes
