"""Where a table comes from, as values that can be saved."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field

from talweg.data.names import near_names
from talweg.data.options import ReadOptions
from talweg.data.parsing.text import folded
from talweg.data.reading import Reading
from talweg.errors import DataError
from talweg.values import FORMAT_VERSION, Value
from talweg.wording import listed

GeneratedName = Literal[
    "xor", "circles", "moons", "spirals", "blobs", "sine", "adding", "recall", "reverse", "sort"
]
SEQUENCE_TASKS = "adding", "recall", "reverse", "sort"
BundledName = Literal[
    "penguins",
    "iris",
    "wine",
    "breast-cancer",
    "diabetes",
    "digits",
    "digits-28",
    "digits-shifted",
    "digits-features",
    "names",
    "topics",
    "co2",
]
PublishedName = Literal[
    "mnist", "fashion-mnist", "usps", "usps-features", "baby-names", "shakespeare"
]
PICTURE_SUFFIXES = ".png", ".jpg", ".jpeg", ".webp", ".bmp", ".tif", ".tiff"


class Generated(Value):
    """Points or sequences made by a formula."""

    kind: Literal["generated"] = "generated"
    name: GeneratedName
    rows: int = Field(
        default=400, ge=10, le=100_000, title="Rows", description="How many rows to draw."
    )
    noise: float = Field(
        default=0.2,
        ge=0,
        le=1,
        title="Noise",
        description="How far points stray. At 0 the pattern is clean; at 1 it is nearly lost.",
    )
    length: int = Field(
        default=10, ge=2, le=1000, title="Length", description="The steps in each sequence."
    )
    seed: int = Field(
        default=0,
        ge=0,
        le=2**31 - 1,
        title="Seed",
        description="Another seed draws other points from the same pattern.",
    )

    def applies(self, field: str) -> bool:
        return field != ("noise" if self.name in SEQUENCE_TASKS else "length")

    @property
    def title(self) -> str:
        """Its name in menus."""
        return BUILT_IN[self.name].title


DRAWN_CLASSES = "ABCD"
MOST_DRAWN = 5000
_Coordinate = Annotated[float, Field(ge=-1, le=1)]
DrawnPoint = tuple[_Coordinate, _Coordinate, Annotated[int, Field(ge=0, lt=len(DRAWN_CLASSES))]]


class Drawn(Value):
    """Points that the user drew, each with its class."""

    kind: Literal["drawn"] = "drawn"
    points: tuple[DrawnPoint, ...] = Field(default=(), max_length=MOST_DRAWN)

    @property
    def title(self) -> str:
        """Its name in menus."""
        return "Drawing"


class Bundled(Value):
    """A small data set that ships with Talweg."""

    kind: Literal["bundled"] = "bundled"
    name: BundledName

    @property
    def title(self) -> str:
        """Its name in menus."""
        return BUILT_IN[self.name].title


class Published(Value):
    """A set that is too large to ship, and is downloaded on request."""

    kind: Literal["published"] = "published"
    name: PublishedName

    @property
    def title(self) -> str:
        """Its name in menus."""
        return BUILT_IN[self.name].title


class File(Value):
    """A path, the checksum of what was there, and how to read it."""

    path: str
    sha256: str = ""
    options: ReadOptions = Field(default_factory=ReadOptions)
    reading: Reading | None = None  # what was decided when it was first read with these options

    @property
    def title(self) -> str:
        """The file's name, without its folder."""
        return Path(self.path).name


class TableFile(File):
    """The user's own table or folder of pictures, with any separate file of test rows."""

    kind: Literal["file"] = "file"
    test: File | None = None  # holds the test rows
    cells: str = ""  # the table's digest, by which it is known again in other bytes
    is_folder: bool = False  # of pictures, as it was when it was linked
    # The format version whose rules first read it. The same bytes may give another table later.
    read_in: int = Field(default=FORMAT_VERSION, ge=1, le=FORMAT_VERSION)

    @property
    def files(self) -> tuple[File, ...]:
        """The table's own file, and that of its test rows if there is one."""
        return (self, self.test) if self.test else (self,)

    def with_files(self, change: Callable[[File], dict[str, Any]]) -> Self:
        """A copy in which the table's file and its test file get the fields `change` gives."""
        test = self.test and self.test.replace(**change(self.test))
        return self.replace(**change(self), test=test)


Source = Annotated[Generated | Drawn | Bundled | Published | TableFile, Field(discriminator="kind")]


@dataclass(frozen=True)
class BuiltIn:
    """A built-in data set as the menus describe it."""

    source: Generated | Bundled | Published
    title: str
    description: str
    credit: str = ""


# The sources are constructed unchecked, so that no schema is built at start-up.
def _generated(name: GeneratedName, title: str, description: str) -> BuiltIn:
    rows = 4000 if name in SEQUENCE_TASKS else 400
    return BuiltIn(Generated.model_construct(name=name, rows=rows), title, description)


def _bundled(name: BundledName, title: str, description: str, credit: str) -> BuiltIn:
    return BuiltIn(Bundled.model_construct(name=name), title, description, credit)


def _published(name: PublishedName, title: str, description: str, credit: str) -> BuiltIn:
    return BuiltIn(Published.model_construct(name=name), title, description, credit)


BUILT_IN: dict[str, BuiltIn] = {
    entry.source.name: entry
    for entry in (
        _generated("xor", "XOR", "Opposite corners share a class, so no line can separate them."),
        _generated("circles", "Circles", "One class in a ring around the other."),
        _generated("moons", "Moons", "Two half circles that hook into each other."),
        _generated("spirals", "Spirals", "Two arms wound together: hard for a small network."),
        _generated("blobs", "Blobs", "Three clusters that straight lines can separate."),
        _generated("sine", "Noisy sine", "A curve to fit, from one input."),
        _generated("adding", "Adding problem", "Add the two marked numbers of a sequence."),
        _generated("recall", "Recall", "After a sequence of digits, say which came first."),
        _generated("reverse", "Reverse digits", "Write a sequence of digits backward."),
        _generated("sort", "Sort digits", "Write a sequence of digits in rising order."),
        _bundled(
            "names",
            "Names",
            "Learn to make up first names, from 5,163 real ones, a letter at a time.",
            "the US Census Bureau, 1990 (public domain)",
        ),
        _bundled(
            "topics",
            "Topics",
            "Tell what 160 short sentences are about: food, sport, travel or weather.",
            "a language model, which wrote and labeled them for Talweg",
        ),
        _bundled(
            "co2",
            "Carbon dioxide",
            "Forecast the CO₂ in the air at Mauna Loa, from 44 years of monthly means.",
            "Keeling and Whorf; Scripps Institution of Oceanography (public domain)",
        ),
        _bundled(
            "penguins",
            "Penguins",
            "Tell three species apart from the measurements of 344 penguins.",
            "Horst, Hill and Gorman; Palmer Station LTER (CC0)",
        ),
        _bundled(
            "iris",
            "Iris",
            "Tell three species apart from the petals and sepals of 150 flowers.",
            "Fisher; UCI Machine Learning Repository",
        ),
        _bundled(
            "wine",
            "Wine",
            "Tell three cultivars apart from the chemistry of 178 wines.",
            "Forina and others; UCI Machine Learning Repository",
        ),
        _bundled(
            "breast-cancer",
            "Breast cancer",
            "Tell benign from malignant in 569 samples, from the shapes of cell nuclei.",
            "Wolberg, Street and Mangasarian; UCI Machine Learning Repository",
        ),
        _bundled(
            "diabetes",
            "Diabetes",
            "Predict how far the disease advances in a year, for 442 patients.",
            "Efron, Hastie, Johnstone and Tibshirani",
        ),
        _bundled(
            "digits",
            "Digits",
            "Read 1,797 handwritten digits of 8 × 8 pixels.",
            "Alpaydin; UCI Machine Learning Repository",
        ),
        _bundled(
            "digits-28",
            "Digits 28 × 28",
            "Read 3,000 of MNIST's handwritten digits, with no download.",
            "LeCun and Cortes, from NIST's data (CC BY-SA 3.0)",
        ),
        _bundled(
            "digits-shifted",
            "Digits shifted",
            "The digits of 8 × 8 pixels, each at a random place on 16 × 16 pixels.",
            "Alpaydin; UCI Machine Learning Repository",
        ),
        _bundled(
            "digits-features",
            "Digits features",
            "Tell the 8 × 8 digits apart from two numbers: intensity and crossings.",
            "Alpaydin; UCI Machine Learning Repository",
        ),
        _published(
            "mnist",
            "MNIST",
            "Read 70,000 handwritten digits of 28 × 28 pixels.",
            "LeCun and Cortes, with data from NIST",
        ),
        _published(
            "fashion-mnist",
            "Fashion-MNIST",
            "Sort 70,000 pictures of clothes, of 28 × 28 pixels, into ten kinds.",
            "Xiao, Rasul and Vollgraf; Zalando Research (MIT license)",
        ),
        _published(
            "usps",
            "USPS",
            "Read 9,298 digits of 16 × 16 pixels, scanned from envelopes.",
            "the US Postal Service; Le Cun and others, 1990",
        ),
        _published(
            "usps-features",
            "USPS features",
            "Tell 9,298 digits apart from two numbers: intensity and symmetry.",
            "the US Postal Service; Le Cun and others, 1990",
        ),
        _published(
            "baby-names",
            "Baby names",
            "Learn to make up first names, from 32,033 real ones.",
            "the US Social Security Administration, by way of Karpathy's makemore",
        ),
        _published(
            "shakespeare",
            "Shakespeare",
            "Learn to write a play, from a million characters of them.",
            "William Shakespeare, by way of Karpathy's char-rnn",
        ),
    )
}


def source_for(text: str) -> Source:
    """The source that the command line's DATA means: a file, else a built-in set, else a folder."""
    path = os.path.expanduser(text)  # noqa: PTH111 - Path.expanduser raises on "~$book.xlsx"
    is_folder = os.path.isdir(path)  # noqa: PTH112 - Path raises on a name that is too long
    if os.path.exists(path) and not is_folder:  # noqa: PTH110
        return TableFile(path=path)
    key = folded(text.replace("-", " ").replace("_", " "))
    for name, entry in BUILT_IN.items():
        if key in (name.replace("-", " "), folded(entry.title)):
            return entry.source
    if is_folder:
        return TableFile(path=path)
    near = near_names(text, list(BUILT_IN))
    hint = f"Did you mean {listed(near)}? " if near else ""
    raise DataError(
        f'There is no file or built-in set called "{text}". {hint}'
        f"The built-in sets are {', '.join(BUILT_IN)}."
    )
