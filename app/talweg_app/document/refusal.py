"""A table that could not be read, kept so that the user can say how and try again."""

from collections.abc import Callable
from dataclasses import dataclass

from talweg.data import File, ReadOptions, TableFile
from talweg.data.refusals import Unreadable


@dataclass(frozen=True)
class Refusal:
    source: TableFile
    problem: Unreadable
    read: Callable[[TableFile], object]

    @property
    def file(self) -> File:
        """The one at fault."""
        return (self.problem.is_test_file and self.source.test) or self.source

    def retry(self, options: ReadOptions) -> None:
        self.read(self.source.with_files(lambda f: {"options": options} if f is self.file else {}))
