"""The examples and lessons that come with Talweg."""

from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from talweg.errors import FileError
from talweg.files import SUFFIX, Project, is_project, open_project
from talweg.files.homework import handout
from talweg.platforms import real_path

SHIPPED = Path(str(files("talweg_resources"))).resolve()
# A wheel carries the manual, and a checkout has it at the top.
MANUAL = SHIPPED / "docs" if (SHIPPED / "docs").is_dir() else SHIPPED.parents[1] / "docs"
LICENSES = SHIPPED / "licenses"  # only in a built app, which alone holds other people's libraries


class Part(NamedTuple):
    """A part of the course: the names of its lessons in teaching order, and then its homework."""

    title: str
    names: tuple[str, ...]

    @property
    def homework(self) -> str:
        return self.names[-1]


def _part(title: str, names: str) -> Part:
    return Part(title, tuple(names.split()))


COURSE = (
    _part(
        "Neurons and layers", "perceptron xor smooth backpropagation hidden-units homework-neurons"
    ),
    _part("Training", "learning-rate batches momentum schedules race minima homework-training"),
    _part("Deep networks", "plateaus normalization residual many-classes homework-depth"),
    _part(
        "Generalization", "overfitting test-set l1-and-l2 dropout ensembles homework-generalization"
    ),
    _part("Pictures", "digits convolution shifted-digits autoencoder homework-pictures"),
    _part(
        "Sequences and language",
        "embeddings memory gates attention tiny-gpt transfer-learning forecast homework-sequences",
    ),
)


def examples() -> dict[str, Path]:
    return {path.stem: path for path in sorted(SHIPPED.glob(f"examples/*{SUFFIX}"))}


def lessons() -> dict[str, Path]:
    """The lessons' paths by name, in the order of their numbers on the command line."""
    paths = sorted(SHIPPED.glob(f"lessons/*{SUFFIX}"))
    return {path.stem.partition("-")[2]: path for path in paths}


def as_opened(path: Path) -> Project:
    """A file as the window opens it. A homework of the course opens as a student's copy."""
    project = open_project(path)
    return handout(project) if path in (lessons()[part.homework] for part in COURSE) else project


def thumbnail_of(lesson: Path, *, dark: bool) -> Path:
    return lesson.with_name(f"{lesson.stem}-{'dark' if dark else 'light'}.png")


def shipped_path(kind: str, name: str) -> Path:
    """The path of an example or a lesson, given its name or its number."""
    known = lessons() if kind == "lesson" else examples()
    numbered = {str(number): path for number, path in enumerate(known.values(), 1)}
    if path := (known | numbered).get(name.strip().lower().replace("_", "-").replace(" ", "-")):
        return path
    raise FileError(f"There is no {kind} “{name}”. The {kind}s are: {', '.join(known)}.")


def lesson_path(text: str) -> Path:
    """The lesson that a command's argument means: a file, or the name or number of a lesson."""
    return network_path(text) or shipped_path("lesson", text)


def network_path(text: str) -> Path | None:
    """The network that a command's argument means, or None if it means data."""
    kind, colon, name = text.partition(":")
    if colon and kind in ("example", "lesson"):
        return shipped_path(kind, name)
    return real_path(text) if is_project(Path(text)) else None
