"""The manual, from the files that come with Talweg."""

import re

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QDialog, QListWidget, QTextBrowser, QWidget

from talweg_app.shipped import MANUAL
from talweg_app.widgets.basics import described
from talweg_app.widgets.layouts import row

_PAGES = (
    "tutorial",
    "churn",
    "window",
    "data",
    "diagnosis",
    "lessons",
    "export",
    "methods",
    "command-line",
    "api",
)


class Manual(QDialog):
    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self.setWindowTitle("Talweg Manual")
        self.contents = described(QListWidget(), "Contents", "")
        self.contents.setFixedWidth(11 * self.fontMetrics().height())
        for page in _PAGES:
            self.contents.addItem(self._text_of(page).partition("\n")[0].lstrip("# "))
        self.text = described(QTextBrowser(openLinks=False), "The manual's text", "")
        self.text.setSearchPaths([str(MANUAL)])
        self.text.document().setDocumentMargin(16)
        self.setLayout(row(self.contents, self.text, margin=6))
        self.resize(window.width() * 2 // 3, window.height() * 5 // 6)
        self.contents.itemSelectionChanged.connect(self._turn)
        self.text.anchorClicked.connect(self._follow)

    def open_page(self, page: str, anchor: str = "") -> None:
        self.contents.blockSignals(True)
        self.contents.setCurrentRow(_PAGES.index(page) if page in _PAGES else -1)
        self.contents.blockSignals(False)
        self._page = page
        self.text.setMarkdown(self._text_of(page))
        self.show()
        self.raise_()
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

    @staticmethod
    def _text_of(page: str) -> str:
        return (MANUAL / f"{page}.md").read_text("utf-8")

    def _turn(self) -> None:
        self.open_page(_PAGES[self.contents.currentRow()])

    def _follow(self, link: QUrl) -> None:
        page = link.path().removesuffix(".md") or self._page
        if link.scheme() == "https":
            QDesktopServices.openUrl(link)
        elif (MANUAL / f"{page}.md").is_file():
            self.open_page(page, link.fragment())
