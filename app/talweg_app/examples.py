"""The networks that ship with Talweg."""

from importlib.resources import files
from pathlib import Path

from talweg.errors import FileError
from talweg.files import SUFFIX, is_project

SHIPPED = Path(str(files("talweg_resources"))).resolve()
_PREFIX = "example:"


def examples() -> dict[str, Path]:
    return {path.stem: path for path in sorted(SHIPPED.glob(f"examples/*{SUFFIX}"))}


def network_path(text: str) -> Path | None:
    """The network that a command's argument means, or None if it means data."""
    if not text.startswith(_PREFIX):
        return Path(text).resolve() if is_project(Path(text)) else None
    if path := examples().get(text.removeprefix(_PREFIX).lower()):
        return path
    raise FileError(f"There is no {text}. The examples are: {', '.join(examples())}.")
