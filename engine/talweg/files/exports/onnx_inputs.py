"""The preprocessing, in ONNX: one input for each column."""

from collections.abc import Iterator, Mapping
from itertools import accumulate, groupby

import numpy as np
from onnx import TensorProto, ValueInfoProto, helper

from talweg.data import ArrayEncoding, CategoryEncoding, Encoder, Encoding, NumberEncoding
from talweg.data.encoding.base import Batch
from talweg.data.parsing.labels import MISSING, UNSEEN, label_positions
from talweg.data.parsing.missing import MISSING_AMONG_NUMBERS, missing_labels
from talweg.data.parsing.numbers import is_number, parse_numbers
from talweg.data.parsing.text import folded, spell_number, tidied
from talweg.errors import SettingsError
from talweg.files.exports.common import usual_markers
from talweg.files.exports.onnx_graph import OnnxGraph
from talweg.files.exports.onnx_photos import encoded_photos, shape_of_photos
from talweg.pretrained import PhotoEncoding
from talweg.wording import listed

_MOST_SPACES = 8


def type_of(code: Encoding) -> int:
    """The type of a column's input: strings for categories, and otherwise floats or doubles."""
    if code.categories:
        return TensorProto.STRING
    return TensorProto.DOUBLE if code.needs_doubles else TensorProto.FLOAT


def declared(code: Encoding, name: str) -> ValueInfoProto:
    """A column's input in the model's signature, (N, width)."""
    shape: list[str | int] = ["N", code.values_in_cell]
    shape = shape_of_photos(code) if isinstance(code, PhotoEncoding) else shape
    return helper.make_tensor_value_info(name, type_of(code), shape, code.meaning)


def input_notes(encoder: Encoder) -> Iterator[str]:
    """What a caller must know about the inputs' types."""
    if doubles := [c.column for c in encoder.inputs if type_of(c) == TensorProto.DOUBLE]:
        yield (
            f"Give {listed(doubles)} as double (float64): float32 would round the values too much."
        )
    if isinstance(code := encoder.inputs[0], PhotoEncoding):
        yield (
            "Give each photo as {} × {} pixels from 0 to 255. Fit it within that frame in its own "
            "proportions, and fill the rest with the color (124, 116, 104).".format(*code.frame)
        )
    if dates := [code.column for code in encoder.inputs if code.kind == "date"]:
        yield f"Give {listed(dates)} as days since 1970-01-01."


def encoded(
    graph: OnnxGraph, encoder: Encoder, names: Mapping[str, str], *, numbered: bool = False
) -> tuple[str, list[str]]:
    """The network's inputs, (N, width) doubles; and for each category, (N, 1) whether it is unseen.

    `names` has each column's input. Where categories come `numbered`, they count from 0.
    """
    if texts := [code.column for code in encoder.inputs if code.is_text]:
        raise SettingsError(
            f"ONNX cannot cut the text of {listed(texts)} into words as Talweg does. Export to "
            "NumPy or PyTorch, which can."
        )
    if isinstance(only := encoder.inputs[0], PhotoEncoding):
        return encoded_photos(graph, only, names[only.column]), []
    pieces, unseen = [], []
    for batch, _, _ in encoder.batches:
        if isinstance(first := batch.codes[0], CategoryEncoding):
            x = (_numbered if numbered else _position)(graph, names[first.column], first, encoder)
            unseen.append(graph("Equal", x, UNSEEN))
        else:
            x = _numbers(graph, batch, names)
        pieces.append(graph.term_of(batch.term, x))
    inputs = graph("Concat", *pieces, axis=1)
    order = np.argsort(np.concatenate([placed.places for placed in encoder.batches]))
    is_in_order = (np.diff(order) > 0).all()
    return inputs if is_in_order else graph(
        "Gather", inputs, order.astype(np.int64), axis=1
    ), unseen


def _numbers(graph: OnnxGraph, batch: Batch[Encoding], names: Mapping[str, str]) -> str:
    """A batch's inputs side by side, with any bare percentages as fractions."""
    runs = ([names[code.column] for code in run] for _, run in groupby(batch.codes, type_of))
    x = graph("Concat", *(graph.real(graph("Concat", *run, axis=1)) for run in runs), axis=1)
    if isinstance(batch.codes[0], NumberEncoding) and batch.each("percent_from").min() < np.inf:
        is_percent = graph("Greater", graph("Abs", x), batch.each("percent_from"))
        return graph("Where", is_percent, graph("Div", x, 100), x)
    return x


def _position(graph: OnnxGraph, given: str, code: CategoryEncoding, encoder: Encoder) -> str:
    """(N, 1) each cell's place among the labels: one past the last if missing, or UNSEEN."""
    spellings, own = (
        sorted(_spellings(code, encoder)),
        missing_labels(encoder.missing_markers or ()),
    )
    texts = ["" if folded(text) in own else tidied(text) for text in spellings]
    found = label_positions(texts, code.labels, usual_markers(encoder))
    positions = dict(zip(spellings, found, strict=True))
    positions |= {label: position for position, label in enumerate(code.labels)}
    known = {
        text: len(code.labels) if place == MISSING else place
        for text, place in positions.items()
        if place != UNSEEN
    }
    found_places = graph(
        "LabelEncoder",
        given,
        domain="ai.onnx.ml",
        keys_strings=list(known),
        values_int64s=list(known.values()),
        default_int64=UNSEEN,
    )
    return graph.real(found_places)


def _numbered(graph: OnnxGraph, given: str, code: CategoryEncoding, encoder: Encoder) -> str:
    return graph("Where", graph("Less", graph("Abs", given), np.inf), given, len(code.labels))


def from_one_input(graph: OnnxGraph, encoder: Encoder, name: str) -> tuple[str, list[str | int]]:
    """The network's inputs from one array of floats, and the shape that it must have."""
    first = encoder.inputs[0]
    if encoder.picture and isinstance(first, ArrayEncoding):
        planar = Batch([first.replace(colors_last=False)], None)
        return graph.term_of(planar.term, graph("Flatten", name)), ["N", *encoder.picture]
    if isinstance(first, PhotoEncoding):
        return encoded_photos(graph, first, name), shape_of_photos(first)
    widths = [code.values_in_cell for code in encoder.inputs]
    columns = {
        code.column: graph("Slice", name, *np.array([[end - width], [end], [1]], np.int64))
        for code, width, end in zip(encoder.inputs, widths, accumulate(widths), strict=True)
    }
    return encoded(graph, encoder, columns, numbered=True)[0], ["N", sum(widths)]


def _spellings(code: CategoryEncoding, encoder: Encoder) -> set[str]:
    """The likely spellings of labels and missing markers, since ONNX matches strings exactly."""
    words = {*code.labels, *MISSING_AMONG_NUMBERS, "NaN", "NaT", *(encoder.missing_markers or ())}
    numbers = parse_numbers(sorted(filter(is_number, words))).tolist()
    words |= {spell(number) for number in numbers for spell in (spell_number, repr)}
    cases = {c for w in words for c in (w, w.lower(), w.upper(), w.title(), w.capitalize())}
    likely = {
        f"{before}{word}{after}" for word in cases for before in ("", " ") for after in ("", " ")
    }
    # The reader of text files drops the spaces that begin a cell, without a trace.
    seen = (*code.spellings, *code.labels, *(f"{label} " for label in code.labels))
    return likely | {" " * count + text for text in seen for count in range(_MOST_SPACES + 1)}
