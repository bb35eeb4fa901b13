"""Which files of a folder are pictures of which class, and which of them are for testing."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from talweg.data import limits
from talweg.data.names import find_name
from talweg.data.reading import FolderReading
from talweg.data.sources import PICTURE_SUFFIXES
from talweg.errors import DataError
from talweg.progress import Progress

_HIDDEN = ".", "__"
_PART_NAME = re.compile(
    r"(?i)(?<![a-z])(train(ing)?|val(id(ation)?)?|test(ing)?)(set|data)?(?![a-z])"
)

Steps = tuple[str, ...]  # the folders that lead to a file


class Entry(NamedTuple):
    """One file. Entries sort with the test pictures last."""

    is_test: bool
    name: str  # from the folder, with slashes
    label: str  # empty if it is of no class


def files_in(folder: Path, progress: Progress, *, hidden: bool = False) -> list[str]:
    """The paths of all files in a folder and its subfolders, relative to it and with slashes."""

    def refuse(error: OSError) -> None:
        raise DataError(f"{error.strerror}: {error.filename}") from None

    names: list[str] = []
    for at, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        progress()
        here, real = Path(at), Path(at).resolve()
        folders[:] = [
            name
            for name in folders
            if (hidden or not name.startswith(_HIDDEN))
            and not real.is_relative_to((here / name).resolve())  # a link that leads in a circle
        ]
        start = "".join(f"{step}/" for step in here.relative_to(folder).parts)
        names += [start + name for name in files if hidden or not name.startswith(".")]
        limits.check_limit(len(names), limits.PICTURES, "files")
    return names


def find_parts(names: Sequence[str]) -> tuple[tuple[str, bool], ...]:
    """The folders that hold a subfolder for each class, and whether each is for testing.

    Folders side by side that hold the same subfolders are the parts of a split.
    """
    pictures = [name for name in names if name.lower().endswith(PICTURE_SUFFIXES)] or names
    counts = Counter(tuple(name.split("/")[:-1]) for name in pictures)
    root = _unwrapped((), counts)
    tops = [_unwrapped((*root, name), counts) for name in _subfolders(root, counts)]
    classes = {top: {_tidy(name).casefold() for name in _subfolders(top, counts)} for top in tops}
    sizes = {top: sum(n for at, n in counts.items() if at[: len(top)] == top) for top in tops}
    whole = (("/".join(root), False),)
    if not (divided := [top for top in tops if len(classes[top]) > 1]):
        return whole
    main = max(divided, key=lambda top: ("train" in _part_name(top), sizes[top]))
    parts = [
        top
        for top in tops
        if (len(top) == len(main) or (top in divided and _part_name(top)))
        and 2 * len(classes[top] & classes[main]) > len(classes[top])
    ]
    # Structure allows both readings of cat/indoor beside dog/indoor. One part of a split is much
    # the largest, unless the names settle it, as they do for cat/train beside dog/train.
    named = sum(bool(_part_name(top)) for top in tops)
    is_uneven = sizes[main] >= 1.5 * min(sizes[top] for top in parts)
    is_split = len(parts) > max(1, len(tops) / 2 - 1) and (named or is_uneven)
    is_lone_part = _part_name(main) and (named > 1 or len(tops) < 3)
    if all(map(_PART_NAME.search, classes[main])) or not (is_split or is_lone_part):
        return whole
    others = [top for top in parts if top != main]
    tests = [top for top in others if "test" in _part_name(top)]
    tests = tests or sorted(others, key=lambda top: sizes[top])[:1]
    return tuple(("/".join(top), top in tests) for top in parts)


def _subfolders(parent: Steps, counts: Counter[Steps]) -> list[str]:
    depth = len(parent)
    return sorted({at[depth] for at in counts if at[:depth] == parent and len(at) > depth})


def _unwrapped(folder: Steps, counts: Counter[Steps]) -> Steps:
    """Looks inside a folder whose only subfolder has subfolders of its own."""
    while len(inner := _subfolders(folder, counts)) == 1 and _subfolders((*folder, *inner), counts):
        folder = (*folder, *inner)
    return folder


def _part_name(folder: Steps) -> str:
    """The word for a part of a split, such as "train" in seg_train, in the last folder with one."""
    found = _PART_NAME.findall(folder[-1]) or _PART_NAME.findall("/".join(folder[-2:]))
    return str(found[-1][0]).lower() if found else ""


def _tidy(name: str) -> str:
    """A name in Unicode NFC form, since macOS stores an accent apart from its letter."""
    return unicodedata.normalize("NFC", name)


def entries_of(names: Sequence[str], reading: FolderReading) -> list[Entry]:
    """An entry with its class for each file, sorted by name, with any test pictures last."""
    entries, labels = list[Entry](), defaultdict[bool, set[str]](set)
    parts = [(f"{part}/" if part else "", is_test) for part, is_test in reading.parts]
    for name in set(names).difference(reading.skipped):
        start, is_test = next((p for p in parts if name.startswith(p[0])), (name, False))
        label, slash, _ = name.removeprefix(start).partition("/")
        label = _tidy(label) if slash and not label.startswith(_HIDDEN) else ""
        entries.append(Entry(is_test, name, label))
        labels[is_test].add(label)
    # A test folder may spell a class in another letter case.
    known = sorted(labels[False])
    places = {label: find_name(label, known) for label in labels[True]}
    spelled = {label: known[place] for label, place in places.items() if place is not None}
    return sorted(e._replace(label=spelled.get(e.label, e.label)) for e in entries)
