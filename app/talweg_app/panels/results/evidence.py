"""What drove one answer, marked in the row itself: its words, or its photo's regions."""

import html
from typing import NamedTuple

import numpy as np
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QTextBrowser, QWidget

from talweg.analysis.images import shades
from talweg.analysis.media.neighbors import Neighbors, nearest_photos
from talweg.analysis.media.occlusion import MarkedText, marked_texts, region_effects
from talweg.data import Dataset, Table
from talweg.progress import Progress
from talweg.training import Model
from talweg.values import Array
from talweg_app.theme import colors, faded
from talweg_app.widgets.basics import Caption, described
from talweg_app.widgets.cells import figure
from talweg_app.widgets.gallery import PictureGrid
from talweg_app.widgets.images import photo_of, spotlight_on
from talweg_app.widgets.layouts import column, holding, row

_STRONGEST = 0.45  # the opacity behind the word with the largest effect


class Regions(NamedTuple):
    picture: Array
    effects: Array
    neighbors: Neighbors | None  # without the table, there are none


Evidence = list[MarkedText] | Regions


def evidence_for(
    model: Model, table: Table, inputs: Array, label: int, data: Dataset | None, progress: Progress
) -> Evidence:
    """Works out the evidence for the one row of a table, which `inputs` are encoded from."""
    if not (code := model.encoder.inputs[0]).takes_photos:
        return marked_texts(model, table, 0, label, progress)
    pixels = np.asarray(code.cell(table.columns[0], 0))
    neighbors = nearest_photos(data, inputs) if data and data.encoder == model.encoder else None
    return Regions(pixels / 255, region_effects(model, pixels, label, progress), neighbors)


class EvidenceView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        tip = "Each word is tinted by how far the answer moves when that word is taken away."
        self.words = described(QTextBrowser(), "Words", tip)
        tip = "The brighter a region is, the further the answer falls when it is covered."
        self.regions = PictureGrid("Regions", tip)
        self.neighbors = PictureGrid("Nearest photos", "As the pretrained network sees them.")
        self.title, self._nearest_title = Caption(), Caption()
        self._nearest = holding(column(self._nearest_title, self.neighbors, spacing=2))
        self._own = column(self.title, self.words, self.regions, spacing=2)
        self.setLayout(row(holding(self._own), self._nearest, spacing=16))
        self.show_evidence([], "")

    def show_evidence(self, found: Evidence, subject: str) -> None:
        c, is_photo = colors(), isinstance(found, Regions)
        self.words.setVisible(not is_photo)
        self.regions.setVisible(is_photo)
        self._nearest.setVisible(isinstance(found, Regions) and found.neighbors is not None)
        key = ("Words. ", c.text), ("■ for  ", c.positive), ("■ against  ", c.negative), subject
        lit = ("Regions. ", c.text), f"The bright regions are evidence for {subject}."
        self.title.say(*(lit if is_photo else key) if found else ())
        if not isinstance(found, Regions):
            self.words.setHtml("".join(_marked(text, len(found) > 1) for text in found))
            return
        lit_up = spotlight_on(found.picture, shades(found.effects.clip(0)))
        self.regions.show_images([photo_of(found.picture), lit_up])
        if near := found.neighbors:
            titles = [figure(target, 4) for target in near.targets]
            self.neighbors.show_images([photo_of(each) for each in near.pictures], titles=titles)
            self._nearest_title.say(("The nearest training photos.", c.text))


def _marked(found: MarkedText, is_named: bool) -> str:
    c, most = colors(), max(map(abs, found.effects), default=0) or 1
    pieces, done = [f"<b>{html.escape(found.column)}:</b> " * is_named], 0
    for (start, stop), effect in zip(found.spans, found.effects, strict=True):
        tint = faded(c.positive if effect > 0 else c.negative, _STRONGEST * abs(effect) / most)
        word, style = (
            html.escape(found.text[start:stop]),
            f"background: {tint.name(QColor.NameFormat.HexArgb)}",
        )
        pieces += html.escape(found.text[done:start]), f"<span style='{style}'>{word}</span>"
        done = stop
    return f"<p style='font-size: large; line-height: 130%'>{''.join(pieces)}</p>"
