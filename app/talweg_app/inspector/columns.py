"""Which of the data's columns an Input or an Embedding takes."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QMenu, QPushButton

from talweg.network.kinds import Input, Reader
from talweg_app.document import Document
from talweg_app.widgets.basics import described, without_mnemonics

_MOST_LISTED = 500


class ColumnsButton(QPushButton):
    chosen = Signal(object)  # a tuple of names

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self._op: Reader = Input()
        described(self, "Columns", "Choose the columns that this node takes.")
        self.list = QMenu(self)
        self.list.aboutToShow.connect(self._fill)
        self.setMenu(self.list)

    def show_node(self, op: Reader) -> None:
        self._op = op
        self.setText(f"Columns: {len(op.columns)} chosen" if op.columns else "Choose columns")

    def _fill(self) -> None:
        self.list.clear()
        shape, own = self._document.data.shape, self._op.columns
        self.list.addAction("The Usual Ones", partial(self.chosen.emit, ())).setEnabled(bool(own))
        self.list.addSeparator()
        places = self._op.readable(shape.places) if shape else ()
        names = [p.column for p in places if p.categories or self._op.takes_numbers]
        for name in list(dict.fromkeys([*names[:_MOST_LISTED], *own])):
            toggled = tuple(n for n in own if n != name) if name in own else (*own, name)
            action = self.list.addAction(
                without_mnemonics(name), partial(self.chosen.emit, toggled)
            )
            action.setCheckable(True)
            action.setChecked(name in own)
