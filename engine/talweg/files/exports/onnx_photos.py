"""A pretrained network for photos, in ONNX. The file holds its weights, and runs it in floats."""

import numpy as np

from talweg.files.exports.common import inner_nodes, value_names
from talweg.files.exports.onnx_graph import OnnxGraph, Operand
from talweg.formulas.terms import Term
from talweg.network.kinds.gelu import GELU
from talweg.network.kinds.normalization import LayerNorm
from talweg.pretrained import PhotoEncoding
from talweg.pretrained.frozen_pass import BLOCK_INPUT, block_plan, frozen_pass
from talweg.pretrained.transformer import PIXEL_MEANS, PIXEL_SPREADS


def shape_of_photos(code: PhotoEncoding) -> list[str | int]:
    """The shape of the input."""
    return ["N", code.frame[1], code.frame[0], 3]


def encoded_photos(graph: OnnxGraph, code: PhotoEncoding, photos: str) -> str:
    """Adds the nodes that turn photos into the network's inputs, (N, width)."""
    usual, graph.dtype, graph.scope = graph.dtype, np.float32, "pretrained"
    backbone, transformer = code.backbone, frozen_pass(code.model).transformer
    states = kept = _embedded(graph, code, photos)
    for block in range(backbone.blocks):
        states = _through_block(graph, code, states, block)
        kept = states if block < backbone.blocks - code.unfrozen else kept
    last_norm = LayerNorm(epsilon=backbone.epsilon).export(Term("x"))
    states = graph.term_anew(last_norm, {"x": states, **transformer.arrays_of("layernorm")})
    states = _reshaped(graph, states, code.steps, backbone.units)
    class_token = graph("Gather", states, np.array(code.steps - 1, np.int64), axis=1)
    raw = graph("Concat", class_token, graph("ReduceMean", states, axes=[1], keepdims=0), axis=1)
    inputs = graph("Div", graph("Sub", raw, np.array(code.center)), code.feature_scales)
    if code.unfrozen:
        row = graph("Concat", inputs, _reshaped(graph, kept, code.state_values - 1), axis=1)
        inputs = graph("Pad", row, np.array([0, 0, 0, 1], np.int64), code.steps)
    graph.dtype, graph.scope = usual, "encode"
    return graph.real(inputs)


def is_unfamiliar(graph: OnnxGraph, code: PhotoEncoding, inputs: str, out: str) -> None:
    """Adds the output that says whether each photo is unlike any in training."""
    assert code.familiarity
    features = graph("Slice", inputs, *np.array([[0], [code.backbone.features], [1]], np.int64))
    raw = graph("Add", graph("Mul", features, code.feature_scales), np.array(code.center))
    products = graph("MatMul", raw, code.familiarity.matrix(code.backbone.features))
    nearest, length = (
        graph(way, x, axes=[1], keepdims=0)
        for way, x in (("ReduceMax", products), ("ReduceL2", raw))
    )
    graph("Less", graph("Div", nearest, length), code.familiarity.least_cosine, out=out)


def _embedded(graph: OnnxGraph, code: PhotoEncoding, photos: str) -> str:
    """What the first block gets, (N × steps, units)."""
    transformer = frozen_pass(code.model).transformer
    side = transformer.patch_side
    across, down = (length // side for length in code.frame)
    pixels = graph("Div", graph("Sub", photos, np.array(PIXEL_MEANS)), np.array(PIXEL_SPREADS))
    squares = _reshaped(graph, pixels, down, side, across, 3 * side)
    squares = graph("Transpose", squares, perm=[0, 1, 3, 2, 4])
    matrix, added = transformer.patch_layer(down, across)
    steps = graph("MatMul", _reshaped(graph, squares, down * across, len(matrix)), matrix)
    steps = graph("Pad", steps, np.array([0, 0, 0, 0, 1, 0], np.int64))
    return _reshaped(graph, graph("Add", steps, added), code.backbone.units)


def _through_block(graph: OnnxGraph, code: PhotoEncoding, states: str, block: int) -> str:
    plan, own = block_plan(code.backbone, code.steps)
    names, layers = value_names(plan) | {BLOCK_INPUT: "x"}, frozen_pass(code.model).layers_of(block)
    values: dict[str, Operand] = {"x": states, "mask": graph.real(np.ones((1, code.steps)))}
    for node, _, term in inner_nodes(plan, names):
        if isinstance(node.op, GELU):  # runtimes have the error function for floats, and fuse it
            s = values[names[node.inputs[0]]]
            erf = graph("Erf", graph("Div", s, 2**0.5))
            values[names[node.id]] = graph("Mul", graph("Mul", s, graph("Add", erf, 1)), 0.5)
        elif node.id in own:
            values[names[node.id]] = graph.term_anew(term, {**values, **layers[node.name]})
    return str(values[names[own[-1]]])


def _reshaped(graph: OnnxGraph, values: str, *shape: int) -> str:
    return graph("Reshape", values, np.array([-1, *shape], np.int64))
