"""The real data sets that ship with Talweg. They are clean, so they open without pandas."""

import csv
import io
from importlib import resources

import numpy as np

from talweg.data.columns import array_column, block_column, label_column, number_column
from talweg.data.parsing.dates import is_date
from talweg.data.readers.characters import text_table
from talweg.data.sources import Bundled
from talweg.data.table import Column, Table


def read_bundled(source: Bundled) -> Table:
    """The table of a data set that ships with Talweg."""
    if source.name == "digits-features":
        return digit_features(read_bundled(Bundled(name="digits")), source.title)
    if source.name == "digits-shifted":
        return _shifted(read_bundled(Bundled(name="digits")), source.title)
    folder = resources.files("talweg_resources") / "datasets"
    if source.name == "names":
        return text_table(source.title, (folder / "names.txt").read_text(encoding="utf-8"), "lines")
    if source.name == "digits-28":
        return _digit_sheet((folder / "digits-28.png").read_bytes(), source.title)
    file = folder / f"{source.name}.csv"
    names, *rows = csv.reader(file.read_text(encoding="utf-8").splitlines())
    if source.name == "digits":
        block = np.array(rows, dtype=np.uint8)
        images = array_column("X", block[:, :-1].copy(), image_shape=(8, 8))
        return Table(source.title, (images, number_column("digit", block[:, -1].astype(float))))
    return Table(source.title, tuple(map(_column, names, zip(*rows, strict=True))))


def _column(name: str, cells: tuple[str, ...]) -> Column:
    if is_date(cells[0]):
        return label_column(name, np.arange(len(cells)), cells, "date")
    if not cells[0][0].isalpha():
        return number_column(name, np.array([float(cell or "nan") for cell in cells]))
    labels = sorted(set(cells) - {""})
    return label_column(name, np.array([labels.index(c) if c else -1 for c in cells]), labels)


def _digit_sheet(content: bytes, title: str) -> Table:
    """The digits of a picture in which each line has one of each, from 0 to 9."""
    from PIL import Image

    lines = np.asarray(Image.open(io.BytesIO(content))).reshape(-1, 28, 10, 28)
    pictures = lines.swapaxes(1, 2).reshape(-1, 28, 28)
    digits = number_column("digit", np.arange(len(pictures)) % 10.0)
    return Table(title, (block_column("X", pictures), digits))


def _shifted(digits: Table, title: str) -> Table:
    pixels, labels = digits.columns
    pages = np.zeros((digits.rows, 16, 16), np.uint8)
    places = np.random.RandomState(0).randint(9, size=(digits.rows, 2))  # its stream never changes
    for page, picture, (y, x) in zip(pages, pixels.values, places, strict=True):
        page[y : y + 8, x : x + 8] = picture.reshape(8, 8)
    return Table(title, (block_column("X", pages), labels))


def digit_features(digits: Table, title: str) -> Table:
    """A table of two features of each digit, its intensity and its crossings.

    Crossings count how often ink begins or ends, down an average column. They replace symmetry,
    since at 8 × 8 pixels a 1 is no more symmetric than other digits.
    """
    pixels, labels = digits.columns
    images = pixels.values.reshape(-1, 8, 8) / 16
    intensity = number_column("intensity", images.mean((1, 2)))
    crossings = number_column("crossings", np.abs(np.diff(images, axis=1)).sum(1).mean(1))
    return Table(title, (intensity, crossings, labels))
