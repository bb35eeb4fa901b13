"""A trained model, with its preprocessing and class names, in forms that need no Talweg."""

import importlib
from pathlib import Path
from typing import NamedTuple

from talweg.errors import SettingsError
from talweg.files.atomic import save_bytes
from talweg.files.exports.common import Exported
from talweg.training import Model


class Format(NamedTuple):
    title: str
    suffix: str


FORMATS = {
    "onnx": Format("ONNX", ".onnx"),
    "numpy": Format("Python with NumPy", ".py"),
    "torch": Format("PyTorch module", ".py"),
}


def export_model(model: Model, format: str, path: Path) -> tuple[str, ...]:
    """Gives notes to show the user. If it fails, any file that was there is untouched."""
    if format not in FORMATS:
        raise SettingsError(f"There is no export “{format}”. Choose: {', '.join(FORMATS)}.")
    writer = importlib.import_module(f"{__name__}.to_{format}")  # onnx is slow to import
    exported: Exported = writer.exported(model)
    save_bytes(exported.content, path)
    return exported.notes
