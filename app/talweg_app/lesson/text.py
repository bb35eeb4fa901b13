"""A page's text: Markdown, with formulas and the lesson's own pictures. It loads nothing else."""

import base64
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache, partial
from typing import NamedTuple

from PySide6.QtCore import QBuffer, QByteArray, QRectF, Qt, QUrl
from PySide6.QtGui import (
    QColor,
    QDesktopServices,
    QFont,
    QImage,
    QImageReader,
    QImageWriter,
    QPainter,
    QResizeEvent,
    QTextBlock,
    QTextBlockFormat,
    QTextCharFormat,
    QTextCursor,
    QTextDocument,
    QTextImageFormat,
)
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QFrame, QSizePolicy, QTextBrowser

from talweg.progress import Progress
from talweg_app.theme import colors
from talweg_app.widgets.basics import described, tooltip
from talweg_app.workers import Query

_Feature = QTextDocument.MarkdownFeature
_MARKDOWN = _Feature.MarkdownDialectGitHub | _Feature.MarkdownNoHTML
# Code and escaped signs come first, so that a dollar in them starts no formula. Nor does a price.
_FORMULA = re.compile(
    r"```[^`]*```|`[^`\n]+`|\\.|\$\$(?P<apart>[^$]{1,2000})\$\$"
    r"|\$(?P<inline>[^\s$](?:[^$\n]{0,1000}[^\s$\\])?)\$(?!\d)",
    re.DOTALL,
)
_LEAD = re.compile(r"\w{1,12}:(?=\s)")  # as in "Notice:"
_SCHEMES = "http", "https", "mailto"
_SHARPNESS, _AXIS = 3, 0.25  # a formula's pixels to a point, and its middle above the baseline
_STORED, _LARGEST = 1000, 4096  # pixels along a side


class _Formula(NamedTuple):
    latex: str
    is_apart: bool  # on a line of its own


class PageText(QTextBrowser):
    def __init__(self) -> None:
        super().__init__(openLinks=False)
        described(self, "The lesson's text", "")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)  # the page scrolls
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self._drawing = Query[dict[str, QImage]]("formulas and pictures", self)
        self._page, self._shown = ("", ""), object()
        self._formulas: dict[str, _Formula] = {}
        self._markdown = ""
        self.anchorClicked.connect(_open_link)
        self.highlighted.connect(lambda url: self.setToolTip(tooltip(url.toString())))

    def show_page(self, title: str, text: str, pictures: Mapping[str, str]) -> None:
        own = {name: content for name, content in pictures.items() if name in text}
        style = self.fontInfo().pixelSize(), colors().text
        if (title, text, own, style) == self._shown:
            return
        self._shown, self._page, self._formulas = (title, text, own, style), (title, text), {}
        self._markdown = _FORMULA.sub(self._set_aside, text)
        self._drawing.forget()
        self._lay_out({})
        if self._formulas or own:
            job = partial(_images, dict(self._formulas), own, *style)
            self._drawing.ask(self._shown, job, self._lay_out)

    def loadResource(self, type: int, name: QUrl | str) -> QImage:
        return QImage(1, 1, QImage.Format.Format_Alpha8)  # or Qt would look for a file

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if self._drawing.answer and event.size().width() != event.oldSize().width():
            self._lay_out(self._drawing.answer)

    def _set_aside(self, match: re.Match[str]) -> str:
        """Puts a picture's place where a formula stands, so that Markdown leaves it alone."""
        if not (latex := match["apart"] or match["inline"]):
            return match[0]
        name = f"formula:{len(self._formulas)}"
        self._formulas[name] = _Formula(latex.strip(), bool(match["apart"]))
        return f"\n\n![formula]({name})\n\n" if match["apart"] else f"![formula]({name})"

    def _lay_out(self, images: Mapping[str, QImage]) -> None:
        """Builds the document out of sight, where Qt does not yet go looking for its pictures."""
        document = QTextDocument(self)
        document.setDefaultFont(self.font())
        document.setDocumentMargin(2)
        document.setIndentWidth(self.fontMetrics().height())
        document.setMarkdown(f"### Title\n\n{self._markdown}", _MARKDOWN)
        heading = QTextCursor(document)
        heading.movePosition(heading.MoveOperation.EndOfBlock, heading.MoveMode.KeepAnchor)
        heading.insertText(self._page[0])
        for block in _blocks(document):
            _style(block)
        for cursor, wanted in reversed(list(_pictures_in(document))):
            self._put_picture(cursor, wanted, images)
        before = self.document()
        is_ours = before.parent() is self
        self.setDocument(document)
        if is_ours:
            before.deleteLater()
        document.documentLayout().documentSizeChanged.connect(self._fit)
        self._fit()

    def _fit(self) -> None:
        self.setFixedHeight(int(self.document().size().height()) + 2)

    def _put_picture(self, cursor: QTextCursor, wanted: str, images: Mapping[str, QImage]) -> None:
        formula, image = self._formulas.get(wanted), images.get(wanted)
        if formula and formula.is_apart:
            centered = QTextBlockFormat()
            centered.setAlignment(Qt.AlignmentFlag.AlignHCenter)
            cursor.mergeBlockFormat(centered)
        if image is None or image.isNull():
            words, plain = f"[{wanted[:80]} is not stored in this lesson]", QTextCharFormat()
            plain.setForeground(QColor(colors().muted))
            cursor.insertText(formula.latex if formula else words, plain)
            return
        name, size = f"talweg:{cursor.position()}", image.deviceIndependentSize()
        size *= min(1, (self.width() - 6) / size.width())
        own = QTextImageFormat()
        own.setName(name)
        own.setWidth(size.width())
        own.setHeight(size.height())
        own.setVerticalAlignment(QTextCharFormat.VerticalAlignment.AlignMiddle)
        smooth, sharp = Qt.TransformationMode.SmoothTransformation, size * self.devicePixelRatio()
        fitted = image.scaled(sharp.toSize(), Qt.AspectRatioMode.IgnoreAspectRatio, smooth)
        cursor.document().addResource(QTextDocument.ResourceType.ImageResource, QUrl(name), fitted)
        cursor.insertImage(own)


def _open_link(url: QUrl) -> None:
    if url.scheme() in _SCHEMES:  # any other could start a program
        QDesktopServices.openUrl(url)


def _blocks(document: QTextDocument) -> Iterator[QTextBlock]:
    return map(document.findBlockByNumber, range(document.blockCount()))


def _style(block: QTextBlock) -> None:
    """Sets a paragraph's spacing, and its first word in bold if that has a colon."""
    cursor, spacing = QTextCursor(block), QTextBlockFormat()
    is_tight = block.textList() or cursor.currentTable() or block.blockFormat().nonBreakableLines()
    spacing.setTopMargin(1 if is_tight or not block.blockNumber() else 7)
    spacing.setBottomMargin(0)
    cursor.mergeBlockFormat(spacing)
    if block.blockNumber() and not is_tight and (lead := _LEAD.match(block.text())):
        bold = QTextCharFormat()
        bold.setFontWeight(QFont.Weight.Bold)
        bold.setForeground(QColor(colors().accent))
        cursor.setPosition(block.position() + lead.end(), QTextCursor.MoveMode.KeepAnchor)
        cursor.mergeCharFormat(bold)


def _pictures_in(document: QTextDocument) -> Iterator[tuple[QTextCursor, str]]:
    """A cursor around each picture, and the name that the text gives it."""
    for block in _blocks(document):
        for span in block.textFormats():
            for offset in range(span.length) if span.format.isImageFormat() else ():
                cursor, start = QTextCursor(document), block.position() + span.start + offset
                cursor.setPosition(start)
                cursor.setPosition(start + 1, QTextCursor.MoveMode.KeepAnchor)
                yield cursor, span.format.toImageFormat().name()


def _images(
    formulas: Mapping[str, _Formula],
    pictures: Mapping[str, str],
    size: int,
    color: str,
    progress: Progress,
) -> dict[str, QImage]:
    """Draws the formulas and decodes the pictures, on a worker's thread."""
    found = {name: _decoded(content) for name, content in pictures.items()}
    for name, formula in formulas.items():
        progress()
        found[name] = _typeset(formula, 1.15 * size, color)
    return found


def _decoded(content: str) -> QImage:
    buffer = QBuffer()
    buffer.setData(QByteArray.fromBase64(content.encode()))
    reader = QImageReader(buffer)
    is_plain = bytes(reader.format().data()) in (b"png", b"jpeg")  # an SVG could name other files
    fits = max(reader.size().width(), reader.size().height()) <= _LARGEST
    return reader.read() if is_plain and fits else QImage()


@lru_cache(maxsize=500)
def _typeset(formula: _Formula, size: float, color: str) -> QImage:
    """A formula, with its main line halfway up. It is null if the LaTeX cannot be read."""
    import ziamath

    ziamath.config.svg2 = False  # Qt reads SVG 1
    try:
        drawn = ziamath.Latex(formula.latex, size, color=color, inline=not formula.is_apart)
        renderer = QSvgRenderer(drawn.svg().encode())
    except Exception:  # it has no error class of its own
        return QImage()
    box = renderer.viewBoxF()  # the baseline is at 0
    above, below = -box.top() - _AXIS * size, box.bottom() + _AXIS * size
    reach = (above, below) if formula.is_apart else (max(above, below),) * 2
    width, height = (int(_SHARPNESS * side) + 1 for side in (box.width(), sum(reach)))
    if not 0 < min(width, height) <= max(width, height) <= _LARGEST:
        return QImage()
    image = QImage(width, height, QImage.Format.Format_ARGB32_Premultiplied)
    image.fill(0)
    image.setDevicePixelRatio(_SHARPNESS)
    with QPainter(image) as painter:
        renderer.render(painter, QRectF(0, reach[0] - above, box.width(), box.height()))
    return image


def stored_picture(path: str) -> str:
    """A picture's file as a lesson stores it, at a size that suits a page. "" if it is none."""
    reader = QImageReader(path)
    reader.setAutoTransform(True)
    if (image := reader.read()).isNull():
        return ""
    if max(image.width(), image.height()) > _STORED:
        smooth = Qt.TransformationMode.SmoothTransformation
        image = image.scaled(_STORED, _STORED, Qt.AspectRatioMode.KeepAspectRatio, smooth)
    buffer, is_photo = QBuffer(), path.lower().endswith((".jpg", ".jpeg"))
    QImageWriter(buffer, b"jpeg" if is_photo else b"png").write(image)
    return base64.b64encode(buffer.data().data()).decode()
