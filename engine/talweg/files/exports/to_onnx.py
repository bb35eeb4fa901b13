"""The ONNX export. It computes in doubles as Talweg does, but on pictures in floats."""

import json
from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np
from onnx import TensorProto, ValueInfoProto, helper

from talweg.data import Encoder
from talweg.data.encoding.arrays import ArrayEncoding
from talweg.errors import SettingsError
from talweg.files.exports import onnx_inputs
from talweg.files.exports.common import (
    Exported,
    ExportedTarget,
    edges_of,
    flat_value,
    holder_of,
    inner_nodes,
    mask_of,
    targets_of,
    value_names,
)
from talweg.files.exports.onnx_graph import OnnxGraph, Operand
from talweg.files.exports.onnx_photos import is_unfamiliar
from talweg.files.exports.onnx_tracing import Traced
from talweg.network import Node, Plan
from talweg.pretrained import PhotoEncoding
from talweg.series import SeriesEncoding
from talweg.series.windows import encoded_windows, in_units
from talweg.training import Model
from talweg.values import Array
from talweg.wording import listed, quoted

# Older than the library's own, so that older runtimes read the file too.
_IR_VERSION, _OPSETS = 8, {"": 17, "ai.onnx.ml": 2}
_UNITS = np.array([1], np.int64)  # the axis


def exported(model: Model) -> Exported:
    """Exports a model as an ONNX file with an input for each column."""
    encoder, targets = model.encoder, targets_of(model)
    if isinstance(encoder.sequence, SeriesEncoding):
        return _forecaster(model, encoder.sequence)
    outputs: dict[str, tuple[int, list[str | int]]] = {}
    for code, head, _, suffix, *_ in targets:
        if head.rebuilds:
            outputs["reconstruction"] = TensorProto.DOUBLE, ["N", head.width]
            continue
        if head.is_sequence:
            outputs[f"prediction{suffix}"] = TensorProto.INT64, ["N", model.plan.steps]
            outputs[f"probabilities{suffix}"] = (
                TensorProto.DOUBLE,
                ["N", model.plan.steps, head.width],
            )
            continue
        kind = TensorProto.STRING if code.classes else TensorProto.DOUBLE
        outputs[f"prediction{suffix}"] = kind, ["N"]
        if code.classes:
            outputs[f"probabilities{suffix}"] = TensorProto.DOUBLE, ["N", len(code.classes)]
    columns = [code.column for code in encoder.inputs]
    if categories := [code.column for code in encoder.inputs if code.categories]:
        outputs["unseen"] = TensorProto.BOOL, ["N", len(categories)]
    if encoder.inputs[0].takes_photos:
        outputs["unfamiliar"] = TensorProto.BOOL, ["N"]
    graph = OnnxGraph([*outputs, *columns])
    inputs = {c: graph.unused(f"{c}_input") if c in outputs else c for c in columns}

    graph.scope = "encode"
    features, unseen = onnx_inputs.encoded(graph, encoder, inputs)
    if unseen:
        graph("Concat", *unseen, axis=1, out="unseen")
    if isinstance(first := encoder.inputs[0], PhotoEncoding):
        is_unfamiliar(graph, first, features, out="unfamiliar")
    values = _mean_outputs(graph, model, features)
    for target in targets:
        h = values[target.head.source]
        if target.head.rebuilds:
            graph("Identity", h, out="reconstruction")
        elif target.head.is_sequence:
            shape = np.array([-1, model.plan.steps, target.head.width], np.int64)
            shares = graph("Reshape", h, shape, out=f"probabilities{target.suffix}")
            graph("ArgMax", shares, axis=2, keepdims=0, out=f"prediction{target.suffix}")
        elif target.code.classes:
            graph(
                "Identity",
                shares := _probabilities(graph, h, target),
                out=f"probabilities{target.suffix}",
            )
            labels = np.array(target.code.classes, object)
            graph(
                "Gather",
                labels,
                _chosen(graph, h, shares, target),
                out=f"prediction{target.suffix}",
            )
        else:
            amounts = _amount(graph, h, target)
            graph("Squeeze", amounts, _UNITS, out=f"prediction{target.suffix}")
    shapes = {
        c.column: c.image_shape
        for c in encoder.inputs
        if isinstance(c, ArrayEncoding) and c.image_shape
    }
    content = _serialized(
        graph,
        [onnx_inputs.declared(code, inputs[code.column]) for code in encoder.inputs],
        [helper.make_tensor_value_info(name, *form) for name, form in outputs.items()],
        _class_names(targets)
        | _token_names(encoder)
        | {name: x for name, x in (("unseen", categories), ("shapes", shapes)) if x},
    )
    renamed = (
        f"The input for {quoted(column)} is called {quoted(name)}, since an output has its name."
        for column, name in inputs.items()
        if name != column
    )
    return Exported(content, (*onnx_inputs.input_notes(encoder), *renamed))


def _forecaster(model: Model, code: SeriesEncoding) -> Exported:
    """A forecast's file. It has an input for the history of the target and of each channel."""
    names = [f"{name}_input" if name == "prediction" else name for name in code.layout.channels]
    graph, sizes = (
        OnnxGraph(["prediction", *names]),
        dict(zip(names, code.periods_read, strict=True)),
    )
    graph.scope = "encode"
    histories = [Traced(graph, name, np.ones((2, size))) for name, size in sizes.items()]
    settings: Any = code.window_settings
    rows = encoded_windows(histories, **settings)
    (h,) = _mean_outputs(graph, model, rows.name).values()
    amounts = in_units(Traced(graph, h, np.ones((2, code.horizon))), rows, any_sign=code.any_sign)
    graph("Identity", amounts.name, out="prediction")
    inputs, outputs = (
        [helper.make_tensor_value_info(name, TensorProto.DOUBLE, ["N", n]) for name, n in x.items()]
        for x in (sizes, {"prediction": code.horizon})
    )
    note = (
        f"Give each series' last {code.calendar.spelled(code.memory)} as doubles, oldest first and "
        "with NaN where a value is unknown."
    )
    ahead = f" An input that is known in advance has {code.horizon} more." * bool(code.known)
    return Exported(
        _serialized(graph, inputs, outputs, {"step": code.calendar.name}), (note + ahead,)
    )


def numbers_only(model: Model) -> Exported:
    """Exports ONNX with one float input and output, for runtimes without strings or doubles."""
    if model.encoder.horizon:
        raise SettingsError("A forecast needs doubles. Export it as the usual ONNX file.")
    graph, encoder, targets = OnnxGraph(["input", "output"]), model.encoder, targets_of(model)
    graph.scope, graph.dtype = "encode", np.float32
    features, shape = onnx_inputs.from_one_input(graph, encoder, "input")
    values, pieces, names = _mean_outputs(graph, model, features), [], list[str]()
    for target in targets:
        h, classes = values[target.head.source], target.code.classes
        if target.head.rebuilds:
            pieces.append(h)
            names += (f"prediction_{name}" for name in encoder.feature_names)
        elif target.head.is_sequence:
            pieces.append(h)
            steps = range(1, model.plan.steps + 1)
            names += (
                f"probability_{token} at step {n}" for n in steps for token in target.code.tokens
            )
        else:
            pieces.append((_probabilities if classes else _amount)(graph, h, target))
            names += [f"probability{target.suffix}_{c}" for c in classes] or [
                f"prediction{target.suffix}"
            ]
    graph("Concat", *pieces, axis=1, out="output")
    labels = {code.column: code.choices for code in encoder.inputs if code.categories}
    content = _serialized(
        graph,
        [helper.make_tensor_value_info("input", TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info("output", TensorProto.FLOAT, ["N", len(names)])],
        {"inputs": [code.column for code in encoder.inputs], "categories": labels, "outputs": names}
        | _class_names(targets)
        | _token_names(encoder),
    )
    blurred = [c.column for c in encoder.inputs if onnx_inputs.type_of(c) == TensorProto.DOUBLE]
    notes = {
        f"Give each category of {listed(labels)} as its place, from 0, in the metadata.": labels,
        f"float32 rounds the values of {listed(blurred)}, "
        "so predictions may differ slightly.": blurred,
        "It gives probabilities alone. Their threshold is in the metadata.": any(
            map(model.threshold_for, model.plan.targets)
        ),
    }
    return Exported(content, tuple(note for note, applies in notes.items() if applies))


def _token_names(encoder: Encoder) -> dict[str, object]:
    return {"tokens": encoder.tokens.tokens} if encoder.tokens else {}


def _class_names(targets: Sequence[ExportedTarget]) -> dict[str, object]:
    found: dict[str, object] = {
        f"classes{t.suffix}": own for t in targets if (own := t.code.classes or t.code.tokens)
    }
    for code, _, _, suffix, _, cut in targets:
        found |= {f"threshold{suffix}": {code.classes[cut.label]: cut.chance}} if cut else {}
    return found


def _serialized(
    graph: OnnxGraph,
    inputs: list[ValueInfoProto],
    outputs: list[ValueInfoProto],
    metadata: Mapping[str, object],
) -> bytes:
    nodes, constants = graph.used_for(output.name for output in outputs)
    domains = {"", *(node.domain for node in nodes)}
    proto = helper.make_model(
        helper.make_graph(nodes, "network", inputs, outputs, constants),
        ir_version=_IR_VERSION,
        opset_imports=[helper.make_opsetid(name, _OPSETS[name]) for name in sorted(domains)],
        producer_name="Talweg",
    )
    helper.set_model_props(proto, {name: json.dumps(value) for name, value in metadata.items()})
    return bytes(proto.SerializeToString())


def _mean_outputs(graph: OnnxGraph, model: Model, features: str) -> dict[int, str]:
    """Adds every member's network. Returns the members' mean output, by each head's source node."""
    usual = graph.dtype
    if turns := model.plan.is_spatial and usual != np.float32:  # runtimes convolve only floats
        graph.dtype = np.float32
        features = graph.real(features)
    members = [_network(graph, member, features) for member in model.members]
    graph.scope, graph.dtype, values = "decode", usual, {}
    for source in members[0]:
        total = reduce(partial(graph, "Add"), (member[source] for member in members))
        total = graph.real(total) if turns else total
        values[source] = graph("Div", total, len(members)) if len(members) > 1 else total
    return values


def _network(graph: OnnxGraph, model: Model, inputs: str) -> dict[int, str]:
    plan, names = model.plan, value_names(model.plan)
    values: dict[str, Operand] = {"x": inputs}
    terms = {node.id: term for node, _, term in inner_nodes(plan, names)}
    arrays: dict[int, dict[str, Operand]] = {}
    if mask := mask_of(plan):
        values["mask"] = graph.term_anew(mask, values)

    def stored(array: Array) -> Operand:
        """Weights keep the precision that they were trained in, and a loop stores them once."""
        if graph.dtype == np.float64:
            return graph.real(array)
        return (
            graph("Identity", array.astype(np.float32)) if plan.loops else array.astype(np.float32)
        )

    def add(node: Node, known: dict[str, Operand]) -> None:
        graph.scope = names[node.id]
        if node.id in plan.layers:
            if (holder := holder_of(plan, node.id)) not in arrays:
                own = plan.parameters_of(holder, model.vector)
                arrays[holder] = {name: stored(array) for name, array in own.items()}
            known |= arrays[holder]
        known[names[node.id]] = graph.term_anew(terms[node.id], known)

    for stage in plan.stages:
        if stage in plan.loops:
            values |= _unrolled(graph, plan, stage, names, values, add)
        elif stage[0].id in terms:
            add(stage[0], values)
    return {
        h.source: graph.term_anew(flat_value(plan, names, h.source), values) for h in plan.heads
    }


def _unrolled(
    graph: OnnxGraph,
    plan: Plan,
    loop: Sequence[Node],
    names: Mapping[int, str],
    values: Mapping[str, Operand],
    add: Callable[[Node, dict[str, Operand]], None],
) -> dict[str, Operand]:
    """Adds a loop's nodes once for each step, which every runtime can run. Returns its results."""
    (entries, exits), states = edges_of(plan, loop), [node for node in loop if node.op.is_delay]

    def reshaped(value: Operand, *shape: int) -> str:
        return graph("Reshape", value, np.array([-1, *shape], np.int64))

    given = {i: reshaped(values[names[i]], plan.steps, plan.units[i]) for i in entries}
    known: dict[str, Operand] = {
        names[state.id]: graph("MatMul", values["mask"], np.zeros(plan.shapes[state.id]))
        for state in states
    }
    results: dict[int, list[Operand]] = {i: [] for i in exits}
    for step in range(plan.steps):
        known |= {
            names[i]: graph("Gather", x, np.array(step, np.int64), axis=1) for i, x in given.items()
        }
        for node in loop[len(states) :]:
            add(node, known)
        for i, own in results.items():
            own.append(known[names[i]])
        known |= {names[state.id]: known[names[state.inputs[0]]] for state in states}
    return {
        names[i]: reshaped(graph("Concat", *own, axis=1), plan.units[i])
        for i, own in results.items()
    }


def _amount(graph: OnnxGraph, h: str, target: ExportedTarget) -> str:
    """Adds the nodes that give a numeric target in its own units, (N, 1)."""
    own = graph("Slice", h, *np.array([[target.unit], [target.unit + 1], [1]], np.int64))
    amounts = graph("Add", graph("Mul", own, target.code.scale), target.code.center)
    for operator, edge in (("Max", target.code.floor), ("Min", target.code.ceiling)):
        amounts = amounts if edge is None else graph(operator, amounts, edge)
    return amounts


def _probabilities(graph: OnnxGraph, h: str, target: ExportedTarget) -> str:
    """Adds the nodes that turn outputs into class probabilities, as `Head.probabilities` does."""
    low = target.head.low
    shares = graph("Min", graph("Max", graph("Div", graph("Sub", h, low), 1 - low), 0), 1)
    if target.head.width == 1:
        shares = graph("Concat", graph("Sub", 1, shares), shares, axis=1)
    else:  # where all are 0, all count alike
        shares = graph(
            "Add", shares, graph("Sub", 1, graph("Sign", graph("ReduceSum", shares, _UNITS)))
        )
    if target.priors:
        shares = graph("Mul", shares, np.array(target.priors))
    return graph("Div", shares, graph("ReduceSum", shares, _UNITS))


def _chosen(graph: OnnxGraph, h: str, shares: str, target: ExportedTarget) -> str:
    """Adds the nodes that choose the class as `Model` does: by threshold or greatest output."""
    if cut := target.threshold:
        own = graph("Gather", shares, np.array(cut.label, np.int64), axis=1)
        is_it = graph("GreaterOrEqual", own, cut.chance)
        return graph("Cast", is_it if cut.label else graph("Not", is_it), to=TensorProto.INT64)
    if target.head.width > 1:
        return graph("ArgMax", h, axis=1, keepdims=0)
    above = graph("Greater", graph("Squeeze", h, _UNITS), (1 + target.head.low) / 2)
    return graph("Cast", above, to=TensorProto.INT64)
