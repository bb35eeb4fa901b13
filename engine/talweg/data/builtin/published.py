"""The published sets: their files, how those are verified, and the tables that they make."""

import gzip
import hashlib
import io
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice

import numpy as np

from talweg.data.columns import block_column, label_column, number_column
from talweg.data.readers.characters import text_table
from talweg.data.readers.content import GZIP, PACKING_FAULTS
from talweg.data.readers.idx import array_at
from talweg.data.reading import TextKind
from talweg.data.sources import Published
from talweg.data.table import Table
from talweg.progress import Progress
from talweg.values import Array

MOST_BYTES = 50_000_000  # of any one file, packed or not


@dataclass(frozen=True)
class PublishedFile:
    """One file of a published data set, with its size in bytes and its checksum."""

    name: str
    size: int  # roughly, as downloaded
    sha256: str  # of what it holds, since copies are packed and spaced in different ways


@dataclass(frozen=True)
class Publication:
    """Where a published data set is found, and how its files are decoded."""

    title: str
    folder: str
    mirrors: tuple[str, ...]
    files: tuple[PublishedFile, ...]
    decode: Callable[[bytes, str, Progress], Array | None]

    @property
    def size(self) -> int:
        """The bytes to download."""
        return sum(file.size for file in self.files)

    def verified(self, file: PublishedFile, content: bytes, progress: Progress) -> Array | None:
        """The file's values, or None if they are not the published ones."""
        try:
            if content.startswith(GZIP):
                content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MOST_BYTES)
            return self.decode(content, file.sha256, progress)
        except (*PACKING_FAULTS, ValueError):
            return None


def _decode_mnist(content: bytes, sha256: str, progress: Progress) -> Array | None:
    progress()
    return array_at(content)[0] if hashlib.sha256(content).hexdigest() == sha256 else None


def _decode_text(content: bytes, sha256: str, progress: Progress) -> Array | None:
    return (
        np.frombuffer(content, np.uint8) if hashlib.sha256(content).hexdigest() == sha256 else None
    )


def _decode_usps(content: bytes, sha256: str, progress: Progress) -> Array | None:
    """Decodes a USPS file to the digit and the gray values, (rows, 1 + 256).

    Returns None if the checksum, which is of the values in thousandths, does not match.
    """
    lines, pieces = filter(bytes.strip, io.BytesIO(content)), []
    while piece := list(islice(lines, 200)):
        progress()
        pieces.append(np.loadtxt(piece, ndmin=2, comments=None))
    values = np.concatenate(pieces)
    if not (np.abs(values) < 10).all():
        return None
    thousandths = np.rint(values * 1000).astype("<i2")
    is_right = hashlib.sha256(thousandths.tobytes()).hexdigest() == sha256
    return thousandths / 1000 if is_right else None


MNIST = Publication(
    "MNIST",
    "mnist",
    (
        "https://ossci-datasets.s3.amazonaws.com/mnist/",
        "https://storage.googleapis.com/cvdf-datasets/mnist/",
    ),
    (
        PublishedFile(
            "train-images-idx3-ubyte.gz",
            9_912_000,
            "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
        ),
        PublishedFile(
            "train-labels-idx1-ubyte.gz",
            29_000,
            "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
        ),
        PublishedFile(
            "t10k-images-idx3-ubyte.gz",
            1_649_000,
            "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
        ),
        PublishedFile(
            "t10k-labels-idx1-ubyte.gz",
            5_000,
            "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
        ),
    ),
    _decode_mnist,
)
FASHION = Publication(
    "Fashion-MNIST",
    "fashion-mnist",
    (
        "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion/",
        "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/",
    ),
    (
        PublishedFile(
            "train-images-idx3-ubyte.gz",
            26_422_000,
            "c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888",
        ),
        PublishedFile(
            "train-labels-idx1-ubyte.gz",
            30_000,
            "bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9",
        ),
        PublishedFile(
            "t10k-images-idx3-ubyte.gz",
            4_422_000,
            "5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b",
        ),
        PublishedFile(
            "t10k-labels-idx1-ubyte.gz",
            5_000,
            "0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34",
        ),
    ),
    _decode_mnist,
)
_CLOTHES = (
    "T-shirt/top",
    "Trouser",
    "Pullover",
    "Dress",
    "Coat",
    "Sandal",
    "Shirt",
    "Sneaker",
    "Bag",
    "Ankle boot",
)
USPS = Publication(
    "USPS",
    "usps",
    ("https://hastie.su.domains/ElemStatLearn/datasets/",),
    (
        PublishedFile(
            "zip.train.gz",
            1_829_000,
            "2cc216e7da7dd0cd381c17183347bb4a9f06630c9512abdc6401a855ae8d575a",
        ),
        PublishedFile(
            "zip.test.gz",
            508_000,
            "74bb82c5a296d6087871338c6bb8058fdb0af287a5b31a17f025c74abaea877f",
        ),
    ),
    _decode_usps,
)
BABY_NAMES = Publication(
    "Baby names",
    "baby-names",
    ("https://raw.githubusercontent.com/karpathy/makemore/master/",),
    (
        PublishedFile(
            "names.txt", 228_000, "0a30b5557f192f32ab962680889aac5f6fda0f4cecf40a6d0b5694f58ea8cc4d"
        ),
    ),
    _decode_text,
)
SHAKESPEARE = Publication(
    "Shakespeare",
    "shakespeare",
    ("https://raw.githubusercontent.com/karpathy/char-rnn/master/data/tinyshakespeare/",),
    (
        PublishedFile(
            "input.txt",
            1_115_000,
            "86c4e6aa9db7c042ec79f339dcb96d42b0075e16b8fc2e86bf0ca57e2dc565ed",
        ),
    ),
    _decode_text,
)


def publication_of(source: Published) -> Publication:
    """The publication behind a source."""
    others = MNIST, FASHION, BABY_NAMES, SHAKESPEARE
    return next((each for each in others if each.folder == source.name), USPS)


def published_table(source: Published, arrays: list[Array]) -> Table:
    """The table of a published data set, from the verified `arrays` of its files, in order."""
    if source.name in ("baby-names", "shakespeare"):
        kind: TextKind = "lines" if source.name == "baby-names" else "running"
        return text_table(source.title, arrays[0].tobytes().decode(), kind)
    if source.name.endswith("mnist"):
        images, digits = np.concatenate(arrays[::2]), np.concatenate(arrays[1::2])
    else:
        rows = np.concatenate(arrays)
        images, digits = rows[:, 1:].reshape(-1, 16, 16), rows[:, 0]
    if source.name == "usps-features":
        mirrored = (np.abs(images - np.flip(images, axis)).mean((1, 2)) for axis in (1, 2))
        inputs = [
            number_column("intensity", (images.mean((1, 2)) + 1) / 2),
            number_column("symmetry", -4 * np.add(*mirrored)),
        ]
    else:
        inputs = [block_column("X", images)]
    if source.name == "fashion-mnist":
        target = label_column("item", digits, _CLOTHES)
    else:
        target = number_column("digit", digits.astype(np.float64))
    return Table(source.title, (*inputs, target), test_start=len(arrays[0]))
