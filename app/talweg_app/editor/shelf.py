"""The groups on offer: those that come with Talweg, and those that the user keeps."""

import hashlib
from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import QObject, QStandardPaths, Signal

from talweg.errors import FileError
from talweg.files.group_files import open_group, save_group
from talweg.network import Graph
from talweg.network.groups.library import GROUP_SUFFIX, group_of, shipped_groups


def name_of(group: Graph) -> str:
    return group.labels[group_of(group)]


class Shelf(QObject):
    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        data = QStandardPaths.StandardLocation.AppLocalDataLocation
        self._folder = Path(QStandardPaths.writableLocation(data), "groups")
        self.kept: dict[Path, Graph] = {}
        self._read()

    @property
    def groups(self) -> list[Graph]:
        return [*shipped_groups().values(), *self.kept.values()]

    def path_for(self, name: str) -> Path:
        """Where a group of this name is kept. Not every name can be a file's."""
        return self._folder / f"{hashlib.sha256(name.encode()).hexdigest()[:16]}{GROUP_SUFFIX}"

    def keep(self, group: Graph) -> None:
        """Keeps a group, in the place of any of the same name. It may raise FileError."""
        with suppress(OSError):  # saving says what is wrong
            self._folder.mkdir(parents=True, exist_ok=True)
        save_group(group, group_of(group), self.path_for(name_of(group)))
        self._read()

    def forget(self, path: Path) -> None:
        with suppress(OSError):  # it then stays in view
            path.unlink()
        self._read()

    def _read(self) -> None:
        found = {}
        for path in self._folder.glob(f"*{GROUP_SUFFIX}"):
            with suppress(FileError):  # such as one from a newer Talweg, which stays for that
                found[path] = open_group(path)
        self.kept = dict(sorted(found.items(), key=lambda entry: name_of(entry[1]).casefold()))
        self.changed.emit()
