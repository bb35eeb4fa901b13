"""The examples and lessons that come with Talweg."""

from importlib.resources import files
from pathlib import Path

from talweg.errors import FileError
from talweg.files import SUFFIX, is_project
from talweg.platforms import real_path

SHIPPED = Path(str(files("talweg_resources"))).resolve()
# A wheel carries the manual, and a checkout has it at the top.
MANUAL = SHIPPED / "docs" if (SHIPPED / "docs").is_dir() else SHIPPED.parents[1] / "docs"


def examples() -> dict[str, Path]:
    return {path.stem: path for path in sorted(SHIPPED.glob(f"examples/*{SUFFIX}"))}


def lessons() -> dict[str, Path]:
    """The lessons' paths by name, in teaching order, which their file names begin with."""
    paths = sorted(SHIPPED.glob(f"lessons/*{SUFFIX}"))
    return {path.stem.partition("-")[2]: path for path in paths}


def thumbnail_of(lesson: Path, *, dark: bool) -> Path:
    return lesson.with_name(f"{lesson.stem}-{'dark' if dark else 'light'}.png")


def shipped_path(kind: str, name: str) -> Path:
    """The path of an example or a lesson, given its name or its number."""
    known = lessons() if kind == "lesson" else examples()
    numbered = {str(number): path for number, path in enumerate(known.values(), 1)}
    if path := (known | numbered).get(name.strip().lower().replace("_", "-").replace(" ", "-")):
        return path
    raise FileError(f"There is no {kind} “{name}”. The {kind}s are: {', '.join(known)}.")


def network_path(text: str) -> Path | None:
    """The network that a command's argument means, or None if it means data."""
    kind, colon, name = text.partition(":")
    if colon and kind in ("example", "lesson"):
        return shipped_path(kind, name)
    return real_path(text) if is_project(Path(text)) else None
