"""The one undo command: designs and lessons are values, so every edit swaps one for another."""

from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from PySide6.QtGui import QUndoCommand

T = TypeVar("T")


class Swap(QUndoCommand, Generic[T]):
    """Edits in a row with the same `streak`, such as one slider's steps, undo as one."""

    def __init__(
        self, text: str, old: T, new: T, apply: Callable[[T], None], streak: Hashable
    ) -> None:
        super().__init__(text)
        self._old, self._new, self._apply, self._streak = old, new, apply, streak

    def redo(self) -> None:
        self._apply(self._new)

    def undo(self) -> None:
        self._apply(self._old)

    def id(self) -> int:
        return -1 if self._streak is None else 1

    def mergeWith(self, other: QUndoCommand) -> bool:
        if not isinstance(other, Swap) or other._streak != self._streak:
            return False
        self._new = other._new
        self.setObsolete(self._new == self._old)
        return True
