"""The preprocessing, in ONNX: one input for each column."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

import numpy as np
from onnx import TensorProto, ValueInfoProto, helper

from talweg.data import ArrayCode, CategoryCode, Encoder, InputCode, NumberCode, table_from
from talweg.data.conversion import MISSING, as_positions, missing_numbers
from talweg.data.markers import MISSING_AMONG_NUMBERS
from talweg.data.numerals import is_number, parse_numbers
from talweg.data.table import spell_number
from talweg.data.wording import listed
from talweg.files.exports.common import usual_markers
from talweg.files.exports.onnx_graph import OnnxGraph

_ROUNDING_BORNE = 2.5e-4  # of a column's spread: years and densities stay floats
_MEANINGS = {
    "number": "A number, or NaN if it is missing.",
    "date": "Days since 1970-01-01 UTC, or NaN if it is missing.",
    "category": "A category, or an empty string if it is missing.",
    "array": "Each row's numbers, unscaled and flattened, with NaN for any that is missing.",
}


def type_of(code: InputCode) -> int:
    """Float, unless floats cannot tell a column's values apart, as they cannot near 1e9."""
    if isinstance(code, CategoryCode):
        return TensorProto.STRING
    size, spread = np.abs(code.center), np.asarray(code.scale)
    rounding = np.spacing(size) * 2.0**28  # half the gap between floats of this size
    in_range = (np.maximum(size, spread) < 1e30) & (spread > 1e-30)
    fits = (in_range & (rounding <= _ROUNDING_BORNE * spread)).all()
    return TensorProto.FLOAT if fits else TensorProto.DOUBLE


def declared(code: InputCode, name: str) -> ValueInfoProto:
    width = code.width if isinstance(code, ArrayCode) else 1
    return helper.make_tensor_value_info(name, type_of(code), ["N", width], _MEANINGS[code.kind])


def input_notes(encoder: Encoder) -> Iterator[str]:
    if doubles := [c.column for c in encoder.inputs if type_of(c) == TensorProto.DOUBLE]:
        yield f"Give {listed(doubles)} as double (float64): a float would blur the values."
    if dates := [code.column for code in encoder.inputs if code.kind == "date"]:
        yield f"Give {listed(dates)} as days since 1970-01-01."


def encoded(graph: OnnxGraph, encoder: Encoder, names: Mapping[str, str]) -> str:
    """The network's inputs, (N, width) doubles. `names` has each column's input."""
    pieces, markers = [], missing_numbers(encoder.missing_markers)
    # Neighboring numbers go together, so that a wide table does not take thousands of operators.
    for _, run in groupby(encoder.inputs, lambda code: (type(code), type_of(code))):
        codes = list(run)
        if numbers := [code for code in codes if isinstance(code, NumberCode)]:
            joined = graph("Concat", *(names[code.column] for code in numbers), axis=1)
            pieces.append(_numbers(graph, joined, numbers, markers))
        for code in codes:
            if isinstance(code, CategoryCode):
                pieces.append(_categories(graph, names[code.column], code, encoder))
            elif isinstance(code, ArrayCode):
                values = graph.double(names[code.column])
                present = graph("Less", graph("Abs", values), np.inf)
                pieces.append(_scaled(graph, values, present, code.fill, code.center, code.scale))
    return graph("Concat", *pieces, axis=1)


def _scaled(graph: OnnxGraph, values: str, present: str, *scaling: Any) -> str:
    fill, center, scale = (np.array(numbers, np.float64) for numbers in scaling)
    return graph("Div", graph("Sub", graph("Where", present, values, fill), center), scale)


def _numbers(
    graph: OnnxGraph, given: str, codes: Sequence[NumberCode], markers: list[float]
) -> str:
    values = graph.double(given)
    present = graph("Less", graph("Abs", values), np.inf)
    with np.errstate(over="ignore"):  # a marker such as -999.9 arrives rounded as its column is
        rounded = np.array(markers, helper.tensor_dtype_to_np_dtype(type_of(codes[0])))
    for marker in rounded.tolist():
        present = graph("And", present, graph("Not", graph("Equal", values, marker)))
    scaling = zip(*((code.fill, code.center, code.scale) for code in codes), strict=True)
    scaled = _scaled(graph, values, present, *scaling)
    if not any(code.flags_missing for code in codes):
        return scaled
    both = graph("Concat", scaled, graph.double(graph("Not", present)), axis=1)
    order = [j for i, code in enumerate(codes) for j in (i, len(codes) + i)[: code.width]]
    return graph("Gather", both, np.array(order, np.int64), axis=1)


def _categories(graph: OnnxGraph, given: str, code: CategoryCode, encoder: Encoder) -> str:
    positions = {label: position for position, label in enumerate(code.labels)}
    others = sorted(_spellings(code, encoder) - positions.keys())
    column = table_from({code.column: others}, encoder).columns[0]
    found = as_positions(column, code.labels, usual_markers(encoder)).tolist()
    for spelling, place in zip(others, found, strict=True):
        if place >= 0 or (place == MISSING and code.flags_missing):
            positions[spelling] = place if place >= 0 else len(code.labels)
    position = graph(
        "LabelEncoder",
        given,
        domain="ai.onnx.ml",
        keys_strings=list(positions),
        values_int64s=list(positions.values()),
        default_int64=-1,
    )
    return graph.double(graph("Equal", position, np.arange(code.width, dtype=np.int64)))


def _spellings(code: CategoryCode, encoder: Encoder) -> set[str]:
    """ONNX compares strings only exactly, so the likely ways to write each are listed."""
    words = {*code.labels, *MISSING_AMONG_NUMBERS, "NaN", "NaT", *(encoder.missing_markers or ())}
    numbers = parse_numbers(sorted(filter(is_number, words))).tolist()
    words |= {spell(number) for number in numbers for spell in (spell_number, repr)}
    cases = {c for w in words for c in (w, w.lower(), w.upper(), w.title(), w.capitalize())}
    return {padded for word in cases for padded in (word, f" {word}", f"{word} ")}
