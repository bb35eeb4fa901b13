"""The preprocessing, in ONNX: one input for each column."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import accumulate, groupby, zip_longest

import numpy as np
from onnx import TensorProto, ValueInfoProto, helper

from talweg.data import ArrayEncoding, CategoryEncoding, Encoder, InputEncoding, NumberEncoding
from talweg.data.parsing.labels import MISSING, UNSEEN, label_positions
from talweg.data.parsing.missing import MISSING_AMONG_NUMBERS, missing_labels
from talweg.data.parsing.numbers import is_number, marker_numbers, parse_numbers
from talweg.data.parsing.text import folded, spell_number, tidied
from talweg.data.wording import listed
from talweg.files.exports.common import usual_markers
from talweg.files.exports.onnx_graph import OnnxGraph
from talweg.values import Array

_ROUNDING_BORNE = 2.5e-4  # of a column's spread: years and densities stay floats
_MOST_SPACES = 8
_MEANINGS = {
    "number": "A number, or NaN if it is missing.",
    "date": "Days since 1970-01-01 UTC, or NaN if it is missing.",
    "category": "A category, or an empty string if it is missing.",
    "array": "Each row's numbers, unscaled and flattened, with NaN for any that is missing.",
}


def type_of(code: InputEncoding) -> int:
    """Float, unless floats cannot tell a column's values apart, as they cannot near 1e9."""
    if isinstance(code, CategoryEncoding):
        return TensorProto.STRING
    size, spread = np.abs(code.center), np.asarray(code.scale)
    if isinstance(code, NumberEncoding) and code.log:
        size, spread = np.abs(code.log.origin), np.asarray(code.log.width)
    if isinstance(code, NumberEncoding) and "hour" in code.cycles:
        return TensorProto.DOUBLE
    rounding = np.spacing(size) * 2.0**28  # half the gap between floats of this size
    in_range = (np.maximum(size, spread) < 1e30) & (spread > 1e-30)
    fits = (in_range & (rounding <= _ROUNDING_BORNE * spread)).all()
    return TensorProto.FLOAT if fits else TensorProto.DOUBLE


def declared(code: InputEncoding, name: str) -> ValueInfoProto:
    """A column's input in the model's signature, (N, width)."""
    width = code.width if isinstance(code, ArrayEncoding) else 1
    return helper.make_tensor_value_info(name, type_of(code), ["N", width], _MEANINGS[code.kind])


def input_notes(encoder: Encoder) -> Iterator[str]:
    """What a caller must know about the inputs' types."""
    if doubles := [c.column for c in encoder.inputs if type_of(c) == TensorProto.DOUBLE]:
        yield f"Give {listed(doubles)} as double (float64): a float would blur the values."
    if dates := [code.column for code in encoder.inputs if code.kind == "date"]:
        yield f"Give {listed(dates)} as days since 1970-01-01."


def encoded(
    graph: OnnxGraph, encoder: Encoder, names: Mapping[str, str], *, numbered: bool = False
) -> tuple[str, list[str]]:
    """The network's inputs, (N, width) doubles; and for each category, (N, 1) whether it is unseen.

    `names` has each column's input. Where categories come `numbered`, they count from 0.
    """
    pieces, unseen, markers = [], [], marker_numbers(encoder.missing_markers)
    # Neighboring numbers go together, so that a wide table does not take thousands of operators.
    for _, run in groupby(
        encoder.inputs, lambda code: (type(code), type_of(code), *_treatment(code))
    ):
        codes = list(run)
        if numbers := [code for code in codes if isinstance(code, NumberEncoding)]:
            joined = graph("Concat", *(names[code.column] for code in numbers), axis=1)
            pieces.append(_numbers(graph, joined, numbers, markers))
        for code in codes:
            if isinstance(code, CategoryEncoding):
                position = (_numbered if numbered else _position)(
                    graph, names[code.column], code, encoder
                )
                places = np.arange(code.width, dtype=np.float64)
                if code.indexed:
                    counted = graph("Add", position, 1)
                    is_known = graph("Less", counted, code.categories + 1)
                    pieces.append(graph("Where", is_known, graph("Max", counted, 0), 0))
                else:
                    pieces.append(graph.real(graph("Equal", position, places)))
                unseen.append(graph("Equal", position, UNSEEN))
            elif isinstance(code, ArrayEncoding):
                values = graph.real(names[code.column])
                present = graph("Less", graph("Abs", values), np.inf)
                filled = graph("Where", present, values, np.array(code.fill))
                if code.colors_last:
                    order = code.in_planes(np.arange(code.width, dtype=np.int64)[None])[0]
                    filled = graph("Gather", filled, order, axis=1)
                centered = graph("Sub", filled, np.array(code.center))
                pieces.append(graph("Div", centered, np.array(code.scale)))
    return graph("Concat", *pieces, axis=1), unseen


def _treatment(code: InputEncoding) -> tuple[object, ...]:
    """A date with cycles is treated alone."""
    if not isinstance(code, NumberEncoding):
        return ()
    return code.log is None, code.cycles and code.column


def _numbers(
    graph: OnnxGraph, given: str, codes: Sequence[NumberEncoding], markers: list[float]
) -> str:
    values = graph.real(given)
    present = graph("Less", graph("Abs", values), np.inf)

    def each(setting: Callable[[NumberEncoding], float]) -> Array:
        return np.array([setting(code) for code in codes], np.float64)

    for own in zip_longest(*([*markers, *code.markers] for code in codes), fillvalue=np.inf):
        with np.errstate(over="ignore"):  # a marker such as -999.9 arrives rounded as its column is
            rounded = np.array(own, helper.tensor_dtype_to_np_dtype(type_of(codes[0])))
        present = graph("And", present, graph("Not", graph("Equal", values, rounded.astype(float))))
    if any(code.figures_above for code in codes):
        is_figure = graph(
            "Greater", graph("Abs", values), each(lambda c: c.figures_above or np.inf)
        )
        values = graph("Where", is_figure, graph("Div", values, 100), values)
    if any(code.fences for code in codes):
        low, high = np.array([code.fences or (-np.inf, np.inf) for code in codes]).T.copy()
        wild = graph("Or", graph("Less", values, low), graph("Greater", values, high))
        present = graph("And", present, graph("Not", wild))
    values = graph("Where", present, values, each(lambda code: code.fill))
    if logs := [(code.log.origin, code.log.width) for code in codes if code.log]:
        origins, widths = np.array(logs).T.copy()
        u = graph("Div", graph("Sub", values, origins), widths)
        values = graph("Mul", graph("Sign", u), graph("Log", graph("Add", graph("Abs", u), 1)))
    scaled = graph("Div", graph("Sub", values, each(lambda c: c.center)), each(lambda c: c.scale))
    if codes[0].cycles:
        frequencies, phases = codes[0].waves
        waves = graph("Sin", graph("Add", graph("Mul", scaled, frequencies), phases))
        flags = [graph.real(graph("Not", present))] if codes[0].flags_missing else []
        return graph("Concat", scaled, *flags, waves, axis=1)
    if not any(code.flags_missing for code in codes):
        return scaled
    both = graph("Concat", scaled, graph.real(graph("Not", present)), axis=1)
    order = [j for i, code in enumerate(codes) for j in (i, len(codes) + i)[: code.width]]
    return graph("Gather", both, np.array(order, np.int64), axis=1)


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
        centered = graph("Sub", graph("Flatten", name), np.array(first.center))
        return graph("Div", centered, np.array(first.scale)), ["N", *encoder.picture]
    widths = [code.width if isinstance(code, ArrayEncoding) else 1 for code in encoder.inputs]
    columns = {
        code.column: graph("Slice", name, *np.array([[end - width], [end], [1]], np.int64))
        for code, width, end in zip(encoder.inputs, widths, accumulate(widths), strict=True)
    }
    return encoded(graph, encoder, columns, numbered=True)[0], ["N", sum(widths)]


def _spellings(code: CategoryEncoding, encoder: Encoder) -> set[str]:
    """ONNX compares strings only exactly, so training's ways to write each are listed, and more."""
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
