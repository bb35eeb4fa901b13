"""A reader for the texts that come with Talweg: the manual, and its libraries' licenses."""

import re
from collections.abc import Mapping
from pathlib import Path

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QDesktopServices, QImage, QTextDocument
from PySide6.QtWidgets import QDialog, QListWidget, QTextBrowser, QWidget

from talweg_app.shipped import LICENSES, MANUAL
from talweg_app.widgets.basics import described
from talweg_app.widgets.layouts import row

_GUIDE = "tutorial window diagnosis churn tables photos text forecasts sequences lessons glossary"
_REFERENCE = "data methods command-line api export"
_MARGIN = 16


class Reader(QDialog):
    def __init__(self, window: QWidget, title: str, pages: Mapping[str, Path]) -> None:
        """`pages` are Markdown or plain text files, by their titles in the list of contents."""
        super().__init__(window)
        self.setWindowTitle(title)
        self._paths = list(pages.values())
        self.contents = described(QListWidget(), "Contents", "")
        self.contents.setFixedWidth(13 * self.fontMetrics().height())
        self.contents.addItems(list(pages))
        self.text = described(QTextBrowser(openLinks=False), title, "")
        self.text.document().setDocumentMargin(_MARGIN)
        self.setLayout(row(self.contents, self.text, margin=6))
        self.resize(window.width() * 3 // 4, window.height() * 5 // 6)
        self.contents.itemSelectionChanged.connect(self._turn)
        self.text.anchorClicked.connect(self._follow)

    def open_page(self, path: Path, anchor: str = "") -> None:
        self.contents.blockSignals(True)
        self.contents.setCurrentRow(self._paths.index(path) if path in self._paths else -1)
        self.contents.blockSignals(False)
        self._path, text = path, path.read_text("utf-8")
        self.show()
        self.raise_()
        if path.suffix != ".md":
            self.text.setPlainText(text)
            return
        self.text.setMarkdown(text)
        for name in re.findall(r"!\[.*?]\((.*?)\)", text):
            self._fit_picture(name)
        # Qt's Markdown gives headings no anchors.
        block = self.text.document().begin()
        while anchor and block.isValid():
            if (
                block.blockFormat().headingLevel()
                and re.sub(r"[^\w ]", "", block.text().lower()).replace(" ", "-") == anchor
            ):
                top = self.text.document().documentLayout().blockBoundingRect(block).top()
                self.text.verticalScrollBar().setValue(round(top))
            block = block.next()

    def _fit_picture(self, name: str) -> None:
        ratio, document = self.devicePixelRatio(), self.text.document()
        width = round((self.text.width() - 4 * _MARGIN) * ratio)
        picture = QImage(str(self._path.parent / name))
        picture = picture.scaledToWidth(width, Qt.TransformationMode.SmoothTransformation)
        picture.setDevicePixelRatio(ratio)
        document.addResource(QTextDocument.ResourceType.ImageResource, QUrl(name), picture)
        document.markContentsDirty(0, document.characterCount())

    def _turn(self) -> None:
        self.open_page(self._paths[self.contents.currentRow()])

    def _follow(self, link: QUrl) -> None:
        path = self._path.parent / link.path() if link.path() else self._path
        if link.scheme() == "https":
            QDesktopServices.openUrl(link)
        elif path.is_file():
            self.open_page(path, link.fragment())


def new_manual(window: QWidget) -> Reader:
    paths = [MANUAL / f"{name}.md" for name in f"{_GUIDE} {_REFERENCE}".split()]
    titled = {path.read_text("utf-8").partition("\n")[0].lstrip("# "): path for path in paths}
    return Reader(window, "Talweg Manual", titled)


def show_licenses(window: QWidget) -> None:
    paths = sorted(LICENSES.glob("*.txt"), key=lambda path: path.name.lower())
    reader = Reader(window, "Licenses", {path.stem: path for path in paths})
    reader.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    reader.open_page(next((path for path in paths if "PySide6" in path.name), paths[0]))
